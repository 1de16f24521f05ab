/* The portable calls on a simulated driver: the rules of each handle type, and failures at every step. */
#include "support/simulated.h"
#include "support/thread.h"

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc square = {.width = 256, .height = 256, .format = XH_FORMAT_RGBA8_UNORM};
static const uint32_t handle_kinds[] = {SIM_VK_MEMORY_FD, SIM_VK_MEMORY_WIN32};

static xh_allocation *texture_on(xh_allocator *allocator, const xh_allocation_desc *desc)
{
    xh_allocation *texture = NULL;
    assert_ok(xh_create_texture(allocator, &square, desc, &texture));
    return texture;
}

static uint8_t *texels_of(sim_vk *gpu, const xh_allocation *texture)
{
    return sim_vk_image_bytes(gpu, xh_vk_image(texture), (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT, 0, 0});
}

static void a_handle_names_one_allocation_alone(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_allocation *before = texture_on(t.from, NULL);
    xh_allocation *images[] = {texture_on(t.from, &shared), texture_on(t.from, &shared)};
    xh_allocation *after = texture_on(t.from, NULL);
    for (int i = 0; i < 2; i++)
        memset(texels_of(t.from_gpu, images[i]), 0x40 + i, 256 * KIB);
    for (int i = 0; i < 2; i++) {
        const sim_vk_memory_facts memory = sim_vk_inspect(t.from_gpu, xh_vk_memory(images[i]));
        xh_share_record record;
        assert_ok(xh_export(images[i], &record));
        assert_true(memory.resources == 1 && memory.size == 256 * KIB && record.offset == 0);
        assert_true(record.memory_size == memory.size && record.memory_type == memory.type);
        xh_allocation *view = NULL;
        assert_ok(xh_import(t.to, &record, NULL, &view));
        xh_close_record(&record);
        assert_same_bytes(texels_of(t.to_gpu, view), texels_of(t.from_gpu, images[i]), 256 * KIB);
        assert_int_equal(texels_of(t.to_gpu, view)[1000], 0x40 + i);
        xh_free(view);
    }
    xh_free(before), xh_free(after);
    xh_defrag *defrag = NULL;
    xh_defrag_pass pass;
    assert_ok(xh_begin_defrag(t.from, &(xh_defrag_desc){.move_pinned = true, .move_addressed = true}, &defrag));
    assert_ok(xh_begin_defrag_pass(defrag, &pass));
    assert_true(pass.finished && xh_end_defrag(defrag).moves == 0);
    xh_free(images[0]), xh_free(images[1]);
    close_twins(&t);
}

typedef struct exporters {
    xh_allocation *texture;
    xh_share_record records[8];
} exporters;

static void export_one(void *context, uint32_t index)
{
    exporters *all = context;
    (void)xh_export(all->texture, &all->records[index]);
}

static void an_nt_handle_is_fetched_once(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_WIN32);
    exporters all = {.texture = texture_on(t.from, &shared)};
    const uint32_t handles = count_open_handles();
    run_on_threads(8, export_one, &all);
    assert_int_equal(count_open_handles(), handles + 1 + 8);
    for (uint32_t i = 0; i < 8; i++) {
        assert_int_equal(all.records[i * 3 % 8].handle_type, XH_HANDLE_OPAQUE_WIN32);
        xh_close_record(&all.records[i * 3 % 8]);
    }
    assert_ok(xh_export(all.texture, &all.records[0]));
    assert_int_equal(sim_calls(&t.from_gpu->driver, "vkGetMemoryWin32HandleKHR"), 1);
    xh_free(all.texture);
    assert_true(is_open(all.records[0].handle));
    xh_close_record(&all.records[0]);
    close_twins(&t);
}

static void a_failed_export_leaves_the_record_empty(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_allocation *texture = texture_on(t.from, &shared);
    xh_share_record record;
    sim_refuse_calls(&t.from_gpu->driver, "vkGetMemoryFdKHR", 0, 1, SIM_OUT_OF_HOST_MEMORY);
    assert_int_equal(xh_export(texture, &record), XH_ERROR_OUT_OF_HOST_MEMORY);
    assert_int_equal(record.handle_type, XH_HANDLE_NONE);
    assert_true(record.handle == 0 && record.memory_size == 0 && record.texture.width == 0);
    xh_free(texture);
    close_twins(&t);
}

static void an_import_only_borrows_the_handle(void **state)
{
    (void)state;
    static const char *const failing[] = {"no call", "vkAllocateMemory", "vkBindImageMemory2"};
    for (size_t kind = 0; kind < COUNT_OF(handle_kinds); kind++) {
        const twins t = open_twins(handle_kinds[kind]);
        xh_allocation *texture = texture_on(t.from, &shared), *view = NULL;
        xh_share_record record;
        assert_ok(xh_export(texture, &record));
        const uint32_t handles = count_open_handles();
        for (size_t i = 0; i < COUNT_OF(failing); i++) {
            sim_refuse_calls(&t.to_gpu->driver, failing[i], 0, 1, SIM_OUT_OF_DEVICE_MEMORY);
            assert_int_equal(xh_import(t.to, &record, NULL, &view), i == 0 ? XH_OK : XH_ERROR_OUT_OF_DEVICE_MEMORY);
            assert_int_equal(sim_calls(&t.to_gpu->driver, "vkAllocateMemory"), i + 1);
            xh_free(view);
            assert_true(is_open(record.handle));
            assert_int_equal(count_open_handles(), handles);
        }
        xh_close_record(&record);
        xh_free(texture);
        close_twins(&t);
    }
}

static void sharing_is_dedicated_on_both_sides(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    t.from_gpu->config.dedicated_only = t.to_gpu->config.dedicated_only = true;
    xh_allocation *texture = texture_on(t.from, &shared), *view = NULL;
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    assert_ok(xh_import(t.to, &record, NULL, &view));
    assert_true(t.from_gpu->last_memory.dedicated && t.to_gpu->last_memory.dedicated && record.dedicated);
    assert_int_equal(xh_get_info(view).offset, 0);
    xh_free(view);

    const xh_allocation_desc placed = {.shared = true, .placement = XH_PLACEMENT_SUBALLOCATED};
    assert_fails(xh_create_texture(t.from, &square, &placed, &view), XH_ERROR_CONFLICT, "shared");
    assert_fails(xh_import(t.to, &record, &placed, &view), XH_ERROR_CONFLICT, "shared");
    record.dedicated = false;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_INVALID_RECORD, "record.dedicated");
    xh_close_record(&record);
    xh_free(texture);
    close_twins(&t);
}

static void an_opaque_import_repeats_the_exporters_memory(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_share_record record = export_memory(&t, 4 * MIB, 2);
    record.kind = XH_KIND_BUFFER;
    record.buffer = (xh_buffer_desc){.size = MIB, .usage = XH_BUFFER_VERTEX};
    xh_allocation *first = NULL, *last = NULL, *none = NULL;
    assert_ok(xh_import(t.to, &record, NULL, &first));
    const sim_vk_memory_facts memory = t.to_gpu->last_memory;
    assert_true(memory.size == 4 * MIB && memory.type == 2 && !memory.dedicated);
    record.offset = 3 * MIB;
    assert_ok(xh_import(t.to, &record, NULL, &last));
    const xh_allocation_info info = xh_get_info(last);
    assert_true(info.offset == 3 * MIB && info.size == MIB && info.block_size == 4 * MIB);
    sim_vk_buffer_bytes(t.to_gpu, xh_vk_buffer(last))[5] = 0x77;
    assert_int_equal(sim_vk_memory_bytes(t.to_gpu, xh_vk_memory(first))[3 * MIB + 5], 0x77);

    record.offset = 3 * MIB + 256;
    assert_fails(xh_import(t.to, &record, NULL, &none), XH_ERROR_OUT_OF_RANGE, "offset");
    record.offset = UINT64_MAX - 255;
    assert_fails(xh_import(t.to, &record, NULL, &none), XH_ERROR_OUT_OF_RANGE, "offset");
    record.offset = 3;
    assert_fails(xh_import(t.to, &record, NULL, &none), XH_ERROR_INVALID_RECORD, "record.offset");
    record.offset = 0;
    record.device.device_uuid[0]++;
    assert_fails(xh_import(t.to, &record, NULL, &none), XH_ERROR_DEVICE_MISMATCH, "device_uuid");
    assert_int_equal(sim_calls(&t.to_gpu->driver, "vkAllocateMemory"), 2);
    xh_close_record(&record);
    xh_free(first), xh_free(last);
    close_twins(&t);
}

static void a_d3d12_resource_takes_its_type_from_the_driver(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_WIN32);
    xh_share_record exported = export_memory(&t, MIB, 2);
    xh_share_record record = {.handle_type = XH_HANDLE_D3D12_RESOURCE,
                              .handle = exported.handle,
                              .device = exported.device,
                              .kind = XH_KIND_TEXTURE,
                              .texture = square};
    t.to_gpu->config.image_types = 0x6;
    t.to_gpu->config.handle_memory_types = 0x1;
    xh_allocation *view = NULL;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_NO_SUITABLE_MEMORY, "0x6");
    record.device.luid[7]++;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_DEVICE_MISMATCH, "luid");
    record.device.luid[7]--;
    assert_int_equal(sim_calls(&t.to_gpu->driver, "vkAllocateMemory"), 0);

    /* A driver that answers nothing leaves the choice to the image. */
    for (uint32_t types = 0; types <= 0x4; types += 0x4) {
        t.to_gpu->config.handle_memory_types = types;
        assert_ok(xh_import(t.to, &record, NULL, &view));
        assert_int_equal(t.to_gpu->last_memory.type, types != 0 ? 2 : 1);
        assert_true(t.to_gpu->last_memory.dedicated);
        xh_free(view);
    }
    xh_close_record(&exported);
    close_twins(&t);
}

static void a_dma_buf_is_measured(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD | SIM_VK_DMA_BUF);
    xh_share_record exported = export_memory(&t, MIB, 3);
    xh_share_record record = {.handle_type = XH_HANDLE_DMA_BUF,
                              .handle = exported.handle,
                              .kind = XH_KIND_BUFFER,
                              .buffer = {.size = 2 * MIB}};
    xh_allocation *view = NULL;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_OUT_OF_RANGE, "dma-buf");
    record.buffer.size = MIB;
    t.to_gpu->config.handle_memory_types = 1 << 3;
    assert_ok(xh_import(t.to, &record, NULL, &view));
    assert_int_equal(xh_get_info(view).memory_type, 3);
    xh_free(view);
    record.kind = XH_KIND_TEXTURE;
    record.texture = square;
    assert_fails(xh_import(t.to, &record, NULL, &view), XH_ERROR_INVALID_RECORD, "plane_count");
    xh_close_record(&exported);
    close_twins(&t);
}

static void the_query_gives_the_drivers_reason(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_share_support support;
    t.from_gpu->config.external_features = VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    assert_ok(xh_can_share_texture(t.from, t.to, &square, &support));
    assert_true(!support.first_can_create && support.second_can_create && !support.gpu_fence);
    xh_allocation *first = NULL, *second = NULL;
    assert_ok(xh_create_texture_pair(t.from, t.to, &square, NULL, &first, &second));
    assert_true(t.from_gpu->last_memory.imported);
    xh_free(first), xh_free(second);
    t.to_gpu->config.external_features = VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT;
    const xh_texture_desc not_asked_before = {.width = 4, .height = 4, .format = XH_FORMAT_R8_UNORM};
    assert_fails(xh_can_share_texture(t.from, t.to, &not_asked_before, &support), XH_ERROR_UNSUPPORTED,
                 "cannot export");
    assert_fails(xh_can_share_buffer(t.from, t.to, &(xh_buffer_desc){.size = 4}, NULL), XH_ERROR_UNSUPPORTED, "buffer");

    sim_vk_config config = sim_vk_config_of(SIM_INTEL_ARC);
    config.features |= SIM_VK_MEMORY_FD;
    sim_vk *stranger_gpu = sim_vk_create(&config);
    xh_allocator *stranger = sim_vk_allocator(stranger_gpu, NULL);
    assert_fails(xh_can_share_texture(stranger, t.to, &square, NULL), XH_ERROR_DEVICE_MISMATCH, "device_uuid");
    sim_vk_close(stranger_gpu, stranger);
    close_twins(&t);
}

static xh_queue *queue_on(sim_vk *gpu, xh_allocator *allocator)
{
    xh_queue *queue = NULL;
    assert_ok(xh_vk_create_queue(allocator, &(xh_vk_queue_desc){.queue = sim_vk_queue(gpu, 0, 0)}, &queue));
    return queue;
}

static void a_gpu_fence_holds_the_queue_and_a_cpu_fence_the_caller(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        const twins t = open_twins(SIM_VK_MEMORY_FD | (on_gpu ? SIM_VK_SEMAPHORE_FD : 0));
        xh_queue *writer = queue_on(t.from_gpu, t.from), *reader = queue_on(t.to_gpu, t.to);
        xh_handover_item written = {.state = XH_STATE_UNDEFINED}, read = {.state = XH_STATE_READ};
        xh_handover_desc release = {&written, 1, NULL, 1, MILLISECOND}, acquire = {&read, 1, NULL, 1, MILLISECOND};
        assert_ok(xh_create_texture_pair(t.from, t.to, &square, NULL, &written.allocation, &read.allocation));
        assert_ok(xh_create_fence_pair(t.from, t.to, NULL, &release.fence, &acquire.fence));
        assert_int_equal(xh_is_gpu_fence(acquire.fence), on_gpu);

        sim_vk_set_pace(t.from_gpu, SIM_VK_HELD), sim_vk_set_pace(t.to_gpu, SIM_VK_HELD);
        assert_int_equal(xh_release(writer, &release), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_int_equal(xh_acquire(reader, &acquire), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_int_equal(sim_vk_run(t.to_gpu, 9), 0);
        if (on_gpu)
            assert_fails(xh_signal_fence(release.fence, 1), XH_ERROR_IN_USE, "on its way");
        assert_int_equal(sim_vk_run(t.from_gpu, 9), 1);
        sim_vk_set_pace(t.from_gpu, SIM_VK_AT_SUBMIT);
        if (!on_gpu) {
            release.item_count = 0;
            assert_ok(xh_release(writer, &release));
            assert_ok(xh_acquire(reader, &acquire));
        }
        assert_int_equal(sim_vk_run(t.to_gpu, 9), 1);
        assert_true(t.from_gpu->releases == 1 && t.to_gpu->acquires == 1);
        const VkImageSubresource first = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0};
        assert_int_equal(sim_vk_image_layout(t.from_gpu, xh_vk_image(written.allocation), first),
                         VK_IMAGE_LAYOUT_GENERAL);
        assert_int_equal(sim_vk_image_layout(t.to_gpu, xh_vk_image(read.allocation), first),
                         VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
        xh_destroy_queue(writer), xh_destroy_queue(reader);
        xh_destroy_fence(release.fence), xh_destroy_fence(acquire.fence);
        xh_free(written.allocation), xh_free(read.allocation);
        close_twins(&t);
    }
}

static xh_result share_everything(const twins *t)
{
    xh_allocation *texture = NULL, *view = NULL, *buffer = NULL, *mirror = NULL;
    xh_fence *first = NULL, *second = NULL;
    xh_result result = xh_create_texture_pair(t->from, t->to, &square, NULL, &texture, &view);
    if (result == XH_OK)
        result = xh_create_buffer(t->from, &(xh_buffer_desc){.size = 100},
                                  &(xh_allocation_desc){.shared = true, .access = XH_ACCESS_READ}, &buffer);
    if (result == XH_OK)
        result = xh_share(buffer, t->to, &mirror);
    if (result == XH_OK)
        result = xh_create_fence_pair(t->from, t->to, NULL, &first, &second);
    xh_destroy_fence(first), xh_destroy_fence(second);
    xh_free(texture), xh_free(view), xh_free(buffer), xh_free(mirror);
    return result;
}

static void no_failed_driver_call_leaks_a_handle(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 8; variant++) {
        const sim_outcome outcome = (variant & 4) != 0 ? SIM_OUT_OF_DEVICE_MEMORY : SIM_DEVICE_LOST;
        uint64_t skipped = 0;
        for (bool was_refused = true; was_refused; skipped++) {
            const twins t = open_twins(handle_kinds[variant & 1] | SIM_VK_SEMAPHORE_FD);
            sim_driver *driver = (variant & 2) != 0 ? &t.from_gpu->driver : &t.to_gpu->driver;
            sim_refuse_calls(driver, NULL, skipped, 1, outcome);
            const xh_result result = share_everything(&t);
            was_refused = driver->refusals != 0;
            assert_true(result == XH_OK || was_refused);
            assert_int_equal(count_open_handles(), t.handles);
            sim_refuse_calls(driver, NULL, 0, 0, outcome);
            if (!driver->lost)
                assert_ok(share_everything(&t));
            close_twins(&t);
        }
        assert_true(skipped > 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_handle_names_one_allocation_alone),
        cmocka_unit_test(an_nt_handle_is_fetched_once),
        cmocka_unit_test(a_failed_export_leaves_the_record_empty),
        cmocka_unit_test(an_import_only_borrows_the_handle),
        cmocka_unit_test(sharing_is_dedicated_on_both_sides),
        cmocka_unit_test(an_opaque_import_repeats_the_exporters_memory),
        cmocka_unit_test(a_d3d12_resource_takes_its_type_from_the_driver),
        cmocka_unit_test(a_dma_buf_is_measured),
        cmocka_unit_test(the_query_gives_the_drivers_reason),
        cmocka_unit_test(a_gpu_fence_holds_the_queue_and_a_cpu_fence_the_caller),
        cmocka_unit_test(no_failed_driver_call_leaks_a_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
