/* The less usual imports on a simulated driver: short of room, from a doubtful record, from another program. */
#include "support/simulated.h"

static void empty_blocks_make_room_for_an_import(void **state)
{
    (void)state;
    twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_destroy_allocator(t.to);
    t.to = sim_vk_allocator(t.to_gpu, &(xh_allocator_settings){.heap_caps = {8 * MIB, 8 * MIB, 8 * MIB}});
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(t.to, &(xh_requirements){.size = KIB, .memory_types = 1 << 1}, NULL, &memory));
    xh_free(memory);
    assert_true(t.to_gpu->driver.live_bytes != 0);
    xh_share_record record = export_memory(&t, 8 * MIB, 1);
    assert_ok(xh_import(t.to, &record, NULL, &memory));
    xh_free(memory);
    xh_close_record(&record);
    close_twins(&t);
}

static void the_native_usage_decides_whether_memory_has_addresses(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD | SIM_VK_ADDRESS);
    xh_allocation *buffer = NULL, *view = NULL;
    assert_ok(xh_create_buffer(t.from, &(xh_buffer_desc){MIB, XH_BUFFER_ADDRESS}, &(xh_allocation_desc){.shared = true},
                               &buffer));
    xh_share_record record;
    assert_ok(xh_export(buffer, &record));
    record.buffer.usage = 0;
    assert_ok(xh_import(t.to, &record, NULL, &view));
    assert_true(t.to_gpu->last_memory.addressable);
    xh_close_record(&record);
    xh_free(view), xh_free(buffer);
    close_twins(&t);
}

static void flags_that_do_not_suit_the_image_never_reach_the_driver(void **state)
{
    (void)state;
    static const VkImageCreateFlags unsuitable[] = {
        VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT,
        VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT,
        VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT,
        VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT | VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT,
    };
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_texture(t.from, &(xh_texture_desc){.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM},
                                &(xh_allocation_desc){.shared = true}, &texture));
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    for (size_t i = 0; i < COUNT_OF(unsuitable); i++) {
        record.vulkan.flags = unsuitable[i];
        assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_INVALID_RECORD, "record.vulkan.flags");
    }
    assert_int_equal(sim_calls(&t.to_gpu->driver, "vkCreateImage"), 0);
    xh_close_record(&record);
    xh_free(texture);
    close_twins(&t);
}

static void a_shared_texture_cannot_be_mapped_either(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_allocation *texture = NULL;
    assert_fails(xh_create_texture(t.from,
                                   &(xh_texture_desc){.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM},
                                   &(xh_allocation_desc){.access = XH_ACCESS_WRITE, .shared = true}, &texture),
                 XH_ERROR_NOT_MAPPABLE, "desc.access");
    close_twins(&t);
}

static VkBufferMemoryBarrier last_barrier;

static VKAPI_ATTR void VKAPI_CALL keep_barrier(VkCommandBuffer commands, VkPipelineStageFlags from,
                                               VkPipelineStageFlags to, VkDependencyFlags flags, uint32_t memory_count,
                                               const VkMemoryBarrier *memories, uint32_t buffer_count,
                                               const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                               const VkImageMemoryBarrier *images)
{
    (void)commands, (void)from, (void)to, (void)flags, (void)memory_count, (void)memories, (void)image_count;
    (void)images;
    assert_int_equal(buffer_count, 1);
    last_barrier = buffers[0];
}

static void a_dma_buf_is_handed_to_a_foreign_queue_where_the_device_knows_one(void **state)
{
    (void)state;
    for (int has_foreign = 0; has_foreign < 2; has_foreign++) {
        twins t = open_twins(SIM_VK_MEMORY_FD | SIM_VK_DMA_BUF);
        sim_vk_config config = t.to_gpu->config;
        config.extra_extension = has_foreign ? VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME : NULL;
        sim_vk_close(t.to_gpu, t.to);
        t.to_gpu = sim_vk_create(&config);
        sim_vk_override(t.to_gpu, "vkCmdPipelineBarrier", (PFN_vkVoidFunction)keep_barrier);
        t.to = sim_vk_allocator(t.to_gpu, NULL);
        xh_share_record record = export_memory(&t, MIB, 3);
        record = (xh_share_record){
            .handle_type = XH_HANDLE_DMA_BUF, .handle = record.handle, .kind = XH_KIND_BUFFER, .buffer = {.size = MIB}};
        t.to_gpu->config.handle_memory_types = 1 << 3;
        xh_allocation *view = NULL;
        assert_ok(xh_import(t.to, &record, NULL, &view));
        const uint32_t other = has_foreign ? VK_QUEUE_FAMILY_FOREIGN_EXT : VK_QUEUE_FAMILY_EXTERNAL;
        VkCommandBuffer commands = (VkCommandBuffer)&last_barrier;
        if (!has_foreign) {
            assert_fails(xh_vk_record_acquire(commands, 0, view, VK_IMAGE_LAYOUT_GENERAL), XH_ERROR_UNSUPPORTED,
                         "VK_EXT_queue_family_foreign");
            xh_free(view);
            record.device = xh_get_device_id(t.from);
            assert_ok(xh_import(t.to, &record, NULL, &view));
        }
        assert_ok(xh_vk_record_acquire(commands, 0, view, VK_IMAGE_LAYOUT_GENERAL));
        assert_true(last_barrier.srcQueueFamilyIndex == other && last_barrier.srcAccessMask == 0);
        assert_ok(xh_vk_record_release(commands, 0, view, VK_IMAGE_LAYOUT_GENERAL));
        assert_true(last_barrier.dstQueueFamilyIndex == other && last_barrier.dstAccessMask == 0);
        xh_free(view);
        xh_close_record(&record);
        close_twins(&t);
    }
}

static void a_buffer_takes_its_place_in_a_d3d12_heap(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_WIN32);
    xh_share_record record = export_memory(&t, 4 * MIB, 1);
    record.handle_type = XH_HANDLE_D3D12_HEAP;
    record.kind = XH_KIND_BUFFER;
    record.buffer.size = MIB;
    record.offset = 3 * MIB + 64 * KIB;
    xh_allocation *view = NULL;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_OUT_OF_RANGE, "reach past");
    record.offset = 1;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_INVALID_RECORD, "record.offset");
    record.offset = 3 * MIB;
    assert_ok(xh_import(t.to, &record, NULL, &view));
    xh_close_record(&record);
    assert_true(t.to_gpu->last_memory.size == 4 * MIB && !t.to_gpu->last_memory.dedicated);
    assert_int_equal(xh_get_info(view).offset, 3 * MIB);
    assert_ptr_equal(sim_vk_buffer_bytes(t.to_gpu, xh_vk_buffer(view)),
                     sim_vk_memory_bytes(t.to_gpu, xh_vk_memory(view)) + 3 * MIB);
    xh_free(view);
    close_twins(&t);
}

static void a_d3d11_texture_is_imported_as_dedicated(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_WIN32);
    xh_share_record record = export_memory(&t, MIB, 1);
    record.handle_type = XH_HANDLE_D3D11_TEXTURE;
    record.memory_size = 0;
    record.kind = XH_KIND_TEXTURE;
    record.texture = (xh_texture_desc){.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *view = NULL;
    assert_ok(xh_import(t.to, &record, NULL, &view));
    xh_close_record(&record);
    assert_true(t.to_gpu->last_memory.imported && t.to_gpu->last_memory.dedicated);
    xh_free(view);
    close_twins(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_blocks_make_room_for_an_import),
        cmocka_unit_test(the_native_usage_decides_whether_memory_has_addresses),
        cmocka_unit_test(flags_that_do_not_suit_the_image_never_reach_the_driver),
        cmocka_unit_test(a_shared_texture_cannot_be_mapped_either),
        cmocka_unit_test(a_dma_buf_is_handed_to_a_foreign_queue_where_the_device_knows_one),
        cmocka_unit_test(a_buffer_takes_its_place_in_a_d3d12_heap),
        cmocka_unit_test(a_d3d11_texture_is_imported_as_dedicated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
