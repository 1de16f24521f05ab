/* The options that let a description say what VMA's can: properties alone, mapping where it is possible, priorities,
 * bounds on blocks, and a chain for one allocation. */
#include "support/vulkan_fixture.h"

enum {
    NV_HOST_ONLY = 0,
    NV_VRAM = 1,
    NV_HOST = 3,
    NV_CACHED = 4,
    NV_BAR = 5,
};

static sim_fixture start(sim_vk_model model, uint32_t features, const xh_allocator_settings *settings)
{
    sim_vk_config config = sim_vk_config_of(model);
    config.features = features;
    config.max_allocation_count = 4096;
    return sim_fixture_start(&config, settings);
}

static uint32_t found_type(sim_fixture *f, const xh_allocation_desc *desc)
{
    uint32_t found = 0;
    assert_ok(xh_find_memory_type(f->allocator, 0, desc, &found));
    /* The second finds a block, and so takes the fast path. */
    for (int i = 0; i < 2; i++)
        assert_int_equal(xh_get_info(keep_buffer(f, KIB, 0, desc)).memory_type, found);
    return found;
}

static void properties_alone_can_rank_the_types(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    const xh_location any = XH_LOCATION_ANY;
    assert_int_equal(found_type(&f, DESC(.location = any)), NV_HOST_ONLY);
    assert_int_equal(found_type(&f, DESC(.location = any, .preferred = XH_MEMORY_DEVICE_LOCAL)), NV_VRAM);
    assert_int_equal(found_type(&f, DESC(.location = any, .preferred = XH_MEMORY_DEVICE_LOCAL, .memory_types = 0x38)),
                     NV_BAR);
    assert_int_equal(found_type(&f, DESC(.location = any, .access = XH_ACCESS_READ)), NV_HOST);
    assert_int_equal(found_type(&f, DESC(.access = XH_ACCESS_READ, .avoided = XH_MEMORY_HOST_CACHED)), NV_HOST);
    assert_int_equal(found_type(&f, DESC(.avoided = XH_MEMORY_DEVICE_LOCAL)), NV_HOST_ONLY);
    uint32_t type = 0;
    assert_fails(xh_find_memory_type(f.allocator, 0, DESC(.avoided = 0x200), &type), XH_ERROR_INVALID_ARGUMENT,
                 "avoided");
    assert_fails(xh_find_memory_type(f.allocator, 1 << NV_VRAM, DESC(.access = XH_ACCESS_READ), &type),
                 XH_ERROR_NO_SUITABLE_MEMORY, "desc.access");
    sim_fixture_stop(&f);
}

static void reading_takes_cached_memory_wherever_it_would_rather_live(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    assert_int_equal(found_type(&f, DESC(.access = XH_ACCESS_READ, .location = XH_LOCATION_DEVICE)), NV_CACHED);
    assert_int_equal(found_type(&f, DESC(.access = XH_ACCESS_READ, .preferred = XH_MEMORY_DEVICE_LOCAL)), NV_BAR);
    sim_fixture_stop(&f);
}

static void a_native_choice_is_what_creation_takes(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    const VkBufferUsageFlags usages[] = {VK_BUFFER_USAGE_TRANSFER_SRC_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    for (size_t i = 0; i < COUNT_OF(usages); i++) {
        const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = KIB, .usage = usages[i]};
        xh_memory_choice choice;
        xh_allocation *buffer = NULL;
        assert_ok(xh_vk_choose_buffer_memory(f.allocator, &info, DESC(.access = XH_ACCESS_WRITE), &choice));
        assert_ok(xh_vk_create_buffer(f.allocator, &info, DESC(.access = XH_ACCESS_WRITE), &buffer));
        assert_int_equal(choice.memory_type, i == 0 ? NV_HOST : NV_BAR);
        assert_int_equal(xh_get_info(keep(&f, buffer)).memory_type, choice.memory_type);
    }
    sim_fixture_stop(&f);
}

static void mapped_and_mappable_leave_the_choice_alone(void **state)
{
    (void)state;
    const sim_vk_model models[] = {SIM_NV_BAR, SIM_MALI};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const bool is_visible = models[i] == SIM_MALI;
        sim_fixture f = start(models[i], 0, NULL);
        xh_allocation *plain = keep_buffer(&f, KIB, 0, NULL);
        xh_allocation *mapped = keep_buffer(&f, KIB, 0, DESC(.mapped = true));
        xh_allocation *mappable = keep_buffer(&f, KIB, 0, DESC(.mappable = true));
        assert_int_equal(xh_get_info(mapped).memory_type, xh_get_info(plain).memory_type);
        assert_int_equal(xh_get_info(mappable).memory_type, xh_get_info(plain).memory_type);
        assert_int_equal(xh_get_info(mapped).mapped != NULL, is_visible);
        assert_null(xh_get_info(mappable).mapped);
        assert_int_equal(xh_write(mappable, 0, "x", 1), is_visible ? XH_OK : XH_ERROR_NOT_MAPPABLE);
        assert_ok(xh_flush(mapped, 0, XH_WHOLE_SIZE));
        assert_ok(xh_invalidate_ranges(&(xh_mapped_range){plain, 0, KIB}, 1));
        assert_fails(xh_flush(plain, 1, KIB), XH_ERROR_OUT_OF_RANGE, "offset");
        sim_fixture_stop(&f);
    }
}

static void equal_priorities_share_a_block(void **state)
{
    (void)state;
    enum {
        COUNT = 5000
    };
    xh_allocation **buffers = (xh_allocation **)checked_calloc(COUNT, sizeof *buffers);
    for (int has_priority = 0; has_priority < 2; has_priority++) {
        sim_fixture f = start(SIM_NV_BAR, has_priority ? SIM_VK_PRIORITY : 0, NULL);
        for (size_t i = 0; i < COUNT; i++)
            assert_ok(
                xh_create_buffer(f.allocator, &(xh_buffer_desc){256}, DESC(.priority = XH_PRIORITY_HIGH), &buffers[i]));
        assert_int_equal(f.driver->live_memories, 1);
        assert_true(memory_of(&f, buffers[0]).priority == (has_priority ? 0.75F : 0.5F));
        assert_true(memory_of(&f, keep_buffer(&f, 256, 0, NULL)).priority == 0.5F);
        assert_int_equal(f.driver->live_memories, 1 + has_priority);
        char *json = NULL;
        assert_ok(xh_dump(f.allocator, XH_DUMP_MAP, &json));
        assert_int_equal(strstr(json, " - High priority\"") != NULL, has_priority);
        xh_free_dump(json);
        for (size_t i = 0; i < COUNT; i++)
            xh_free(buffers[i]);
        sim_fixture_stop(&f);
    }
    free((void *)buffers);
}

static void max_block_size_is_only_a_ceiling(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, &(xh_allocator_settings){.max_block_size = 256 * MIB});
    for (int i = 0; i < 3; i++)
        keep_buffer(&f, KIB, 0, NULL);
    assert_int_equal(f.driver->live_bytes, 4 * MIB);
    sim_fixture_stop(&f);

    f = start(SIM_NV_BAR, 0, &(xh_allocator_settings){.max_block_size = MIB});
    for (int i = 0; i < 9; i++)
        keep_buffer(&f, 300 * KIB, 0, NULL);
    assert_int_equal(f.driver->largest_request, MIB);
    assert_int_equal(xh_get_info(keep_buffer(&f, 2 * MIB, 0, NULL)).placement, XH_PLACEMENT_DEDICATED);
    sim_fixture_stop(&f);
}

static void a_pool_limits_its_empty_blocks_and_can_be_renamed(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    xh_pool *pool = NULL;
    assert_ok(
        xh_create_pool(f.allocator, &(xh_pool_desc){.block_size = MIB, .max_empty_blocks = 2, .name = "a"}, &pool));
    xh_allocation *pages[5];
    assert_ok(xh_allocate_pages(f.allocator, &(xh_requirements){MIB}, DESC(.pool = pool), COUNT_OF(pages), pages));
    xh_reset_pool(pool);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 2);
    assert_ok(xh_set_pool_name(pool, "a longer name"));
    assert_ok(xh_set_pool_name(pool, xh_get_pool_info(pool).name + 2));
    assert_string_equal(xh_get_pool_info(pool).name, "longer name");
    assert_ok(xh_set_pool_name(pool, NULL));
    assert_string_equal(xh_get_pool_info(pool).name, "");
    assert_ok(xh_destroy_pool(pool));

    const xh_pool_desc linear = {.algorithm = XH_ALGORITHM_LINEAR, .min_block_size = 8 * MIB, .max_empty_blocks = 1};
    assert_ok(xh_create_pool(f.allocator, &linear, &pool));
    assert_ok(xh_allocate_pages(f.allocator, &(xh_requirements){2 * MIB}, DESC(.pool = pool), COUNT_OF(pages), pages));
    xh_free(pages[4]);
    assert_int_equal(xh_get_pool_info(pool).counts.block_bytes, 16 * MIB);
    xh_free(pages[3]);
    assert_int_equal(xh_get_pool_info(pool).counts.block_bytes, 8 * MIB);
    assert_ok(xh_allocate(f.allocator, &(xh_requirements){KIB}, DESC(.pool = pool, .placement = XH_PLACEMENT_DEDICATED),
                          &pages[3]));
    assert_int_equal(xh_get_info(pages[3]).block_size, KIB);
    xh_reset_pool(pool);
    assert_ok(xh_destroy_pool(pool));
    assert_fails(xh_create_pool(f.allocator, &(xh_pool_desc){.block_size = MIB, .min_block_size = MIB}, &pool),
                 XH_ERROR_CONFLICT, "min_block_size");
    sim_fixture_stop(&f);
}

static void one_allocation_can_have_a_chain(void **state)
{
    (void)state;
    sim_fixture f =
        start(SIM_NV_BAR, SIM_VK_MEMORY_WIN32 | SIM_VK_PRIORITY, &(xh_allocator_settings){.debug.guard_bytes = 16});
    const VkMemoryPriorityAllocateInfoEXT priority = {VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT, NULL, 0.1F};
    const VkExportMemoryAllocateInfo chain = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, &priority,
                                              VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT};
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(f.allocator, &(xh_requirements){KIB}, DESC(.memory_next = &chain), &memory));
    const sim_vk_memory_facts made = memory_of(&f, keep(&f, memory));
    assert_true(made.export_types == chain.handleTypes && made.priority == 0.1F && made.size == KIB);
    assert_int_equal(memory_of(&f, keep_buffer(&f, KIB, 0, NULL)).export_types, 0);
    assert_fails(
        xh_allocate(f.allocator, &(xh_requirements){KIB}, DESC(.memory_next = &chain, .no_new_block = true), &memory),
        XH_ERROR_CONFLICT, "desc.memory_next");

    /* An import uses its descriptor up, so there is no second attempt. */
    f.driver->refused_heaps = 1;
    const uint64_t calls = sim_calls(f.driver, "vkAllocateMemory");
    assert_fails(xh_allocate(f.allocator, &(xh_requirements){KIB}, DESC(.memory_next = &chain), &memory),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    assert_int_equal(sim_calls(f.driver, "vkAllocateMemory"), calls + 1);
    sim_fixture_stop(&f);
}

static void sparse_resources_have_requirements(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8G8B8A8_UNORM,
                               .extent = {16384, 16384, 1},
                               .mipLevels = 1,
                               .arrayLayers = 8,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    xh_requirements needs;
    assert_ok(xh_vk_get_image_requirements(f.allocator, &image, &needs));
    assert_true(needs.size == 8 * GIB && needs.alignment == 512 && needs.contents == XH_CONTENTS_TEXTURES);
    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                       .flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT, .size = 64 * GIB,
                                       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    assert_ok(xh_vk_get_buffer_requirements(f.allocator, &buffer, &needs));
    assert_true(needs.size == 64 * GIB && needs.contents == XH_CONTENTS_BUFFERS);
    image.mipLevels = 0;
    assert_fails(xh_vk_get_image_requirements(f.allocator, &image, &needs), XH_ERROR_INVALID_ARGUMENT, "mipLevels");
    sim_fixture_stop(&f);
}

static void a_detached_resource_outlives_its_allocation(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_NV_BAR, 0, NULL);
    xh_allocation *allocation = NULL;
    assert_ok(xh_create_buffer(f.allocator, &(xh_buffer_desc){KIB}, NULL, &allocation));
    VkBuffer buffer = xh_vk_buffer(allocation);
    assert_ok(xh_vk_detach_resource(allocation));
    assert_true(xh_get_info(allocation).kind == XH_KIND_MEMORY && xh_vk_buffer(allocation) == VK_NULL_HANDLE);
    xh_free(allocation);
    assert_int_equal(f.driver->live_objects, 1);
    SIM_VK_CALL(f.gpu, DestroyBuffer)(f.gpu->device, buffer, NULL);
    assert_fails(xh_vk_detach_resource(keep_buffer(&f, KIB, 0, DESC(.placement = XH_PLACEMENT_SLICE))),
                 XH_ERROR_CONFLICT, "slice");
    sim_fixture_stop(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(properties_alone_can_rank_the_types),
        cmocka_unit_test(reading_takes_cached_memory_wherever_it_would_rather_live),
        cmocka_unit_test(a_native_choice_is_what_creation_takes),
        cmocka_unit_test(mapped_and_mappable_leave_the_choice_alone),
        cmocka_unit_test(equal_priorities_share_a_block),
        cmocka_unit_test(max_block_size_is_only_a_ceiling),
        cmocka_unit_test(a_pool_limits_its_empty_blocks_and_can_be_renamed),
        cmocka_unit_test(one_allocation_can_have_a_chain),
        cmocka_unit_test(sparse_resources_have_requirements),
        cmocka_unit_test(a_detached_resource_outlives_its_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
