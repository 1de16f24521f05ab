/* What the Vulkan backend owes the driver: versions, features, dedication, addresses and limits. */
#include "support/vulkan_fixture.h"

#include "support/thread.h"

#define EVERY_PRIVATE_FEATURE                                                                                          \
    (SIM_VK_ADDRESS | SIM_VK_MAINTENANCE4 | SIM_VK_BUDGET | SIM_VK_PRIORITY | SIM_VK_PAGEABLE | SIM_VK_TIMELINE |      \
     SIM_VK_SYNCHRONIZATION2)

static void every_version_works_with_its_features_on_and_off(void **state)
{
    (void)state;
    for (uint32_t variant = 0; variant < 8; variant++) {
        const bool on = variant % 2;
        sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
        config.api_version = VK_MAKE_API_VERSION(0, 1, 1 + variant / 2, 0);
        config.features = on ? EVERY_PRIVATE_FEATURE : 0;
        sim_fixture f = sim_fixture_start(&config, NULL);
        const xh_device_info *device = xh_get_device_info(f.allocator);
        assert_string_equal(device->name, config.name);
        assert_int_equal(device->max_allocation_size, 4094 * MIB);
        assert_int_equal(device->has_addresses, on);
        assert_int_equal(device->has_budget, on);
        assert_int_equal(device->has_priority, on);
        assert_int_equal(device->has_repriority, on);
        keep_texture(&f, RGBA(.width = 100, .height = 100, .mips = XH_ALL_MIPS), DESC(.priority = XH_PRIORITY_HIGH));
        xh_allocation *buffer = keep_buffer(&f, KIB, on ? XH_BUFFER_ADDRESS : 0, NULL);
        assert_int_equal(xh_gpu_address(buffer) != 0, on);
        sim_fixture_stop(&f);
    }
}

static void the_lower_of_the_two_versions_counts(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.api_version = VK_API_VERSION_1_1;
    config.features = EVERY_PRIVATE_FEATURE;
    sim_vk *gpu = sim_vk_create(&config);
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    desc.api_version = SIM_VK_API_1_4;
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    assert_true(xh_get_device_info(allocator)->has_addresses);
    xh_destroy_allocator(allocator);
    sim_vk_destroy(gpu);
}

static void a_missing_entry_point_is_named(void **state)
{
    (void)state;
    static const char *const names[] = {"vkGetDeviceProcAddr", "vkGetPhysicalDeviceProperties2", "vkAllocateMemory",
                                        "vkBindImageMemory2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
        sim_vk_override(gpu, names[i], NULL);
        const xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
        xh_allocator *allocator = NULL;
        assert_fails(xh_vk_create_allocator(&desc, &allocator), XH_ERROR_UNSUPPORTED, names[i]);
        sim_vk_destroy(gpu);
    }
}

static void preferred_dedication_is_followed_unless_overruled(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.prefer_dedicated_from = 64 * KIB;
    sim_fixture f = sim_fixture_start(&config, NULL);
    const xh_texture_desc *texture = RGBA(.width = 129, .height = 129);
    assert_false(memory_of(&f, keep_buffer(&f, 63 * KIB, 0, NULL)).dedicated);
    assert_true(memory_of(&f, keep_buffer(&f, 64 * KIB + 1, 0, NULL)).dedicated);
    assert_true(memory_of(&f, keep_texture(&f, texture, NULL)).dedicated);
    assert_false(memory_of(&f, keep_texture(&f, texture, DESC(.placement = XH_PLACEMENT_SUBALLOCATED))).dedicated);
    assert_false(memory_of(&f, keep_texture(&f, texture, DESC(.no_new_block = true))).dedicated);
    /* Memory that names one resource could hold no alias. */
    assert_false(memory_of(&f, keep_texture(&f, texture, DESC(.can_alias = true))).dedicated);

    /* A preference gives way when the driver has no memory object left to give. */
    f.driver->refused_heaps = 0x7;
    assert_int_equal(xh_get_info(keep_texture(&f, texture, NULL)).placement, XH_PLACEMENT_SUBALLOCATED);
    sim_fixture_stop(&f);
}

static void required_dedication_is_binding(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_HOST_POINTER;
    config.require_dedicated = true;
    sim_fixture f = sim_fixture_start(&config, NULL);
    const VkExternalMemoryBufferCreateInfo external = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, NULL,
                                                       VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 1000,
                               .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    xh_allocation *allocation = NULL;
    /* What the driver said of the same buffer without the chain must not be reused. */
    assert_ok(xh_vk_create_buffer(f.allocator, &info, NULL, &allocation));
    assert_false(memory_of(&f, keep(&f, allocation)).dedicated);
    info.pNext = &external;
    assert_ok(xh_vk_create_buffer(f.allocator, &info, NULL, &allocation));
    assert_true(memory_of(&f, keep(&f, allocation)).dedicated);
    assert_fails(xh_vk_create_buffer(f.allocator, &info, DESC(.placement = XH_PLACEMENT_SUBALLOCATED), &allocation),
                 XH_ERROR_CONFLICT, "of its own");

    VkBuffer own = VK_NULL_HANDLE;
    assert_int_equal(SIM_VK_CALL(f.gpu, CreateBuffer)(f.gpu->device, &info, NULL, &own), VK_SUCCESS);
    assert_fails(xh_vk_bind_buffer(keep_memory(&f, REQUIREMENTS(MIB, 256), NULL), 0, own, NULL), XH_ERROR_CONFLICT,
                 "dedicated");
    assert_ok(xh_vk_allocate_for_buffer(f.allocator, own, NULL, &allocation));
    assert_ok(xh_vk_bind_buffer(keep(&f, allocation), 0, own, NULL));
    SIM_VK_CALL(f.gpu, DestroyBuffer)(f.gpu->device, own, NULL);

    f.driver->refused_heaps = 0x7;
    assert_fails(xh_vk_create_buffer(f.allocator, &info, NULL, &allocation), XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");
    sim_fixture_stop(&f);
}

static void any_memory_that_may_hold_a_buffer_has_the_address_flag(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_INTEL_ARC);
    config.features |= SIM_VK_ADDRESS;
    sim_fixture f = sim_fixture_start(&config, NULL);
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.texture = RGBA(.width = 4, .height = 4)}, &pool));
    const xh_allocation_desc descs[] = {
        {0}, {.placement = XH_PLACEMENT_DEDICATED}, {.placement = XH_PLACEMENT_SLICE}, {.pool = pool}};
    keep_texture(&f, RGBA(.width = 4, .height = 4), NULL);
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        keep_buffer(&f, KIB, XH_BUFFER_VERTEX, &descs[i]);
        assert_int_not_equal(xh_gpu_address(keep_buffer(&f, KIB, XH_BUFFER_ADDRESS, &descs[i])), 0);
    }
    const xh_allocation_desc roomy = {.placement = XH_PLACEMENT_DEDICATED, .can_alias = true};
    xh_allocation *hosts[] = {keep_memory(&f, REQUIREMENTS(MIB), &roomy),
                              keep_texture(&f, RGBA(.width = 64, .height = 64), &roomy)};
    sim_allow_aliasing(true);
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        xh_allocation *alias = NULL;
        assert_ok(xh_alias_buffer(hosts[i], 256, BUFFER(KIB, XH_BUFFER_ADDRESS), &alias));
        assert_int_equal(xh_gpu_address(keep(&f, alias)) % (64 * KIB), 256);
    }
    sim_allow_aliasing(false);
    sim_fixture_stop(&f);
}

static void addresses_need_their_feature(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    xh_allocation *refused = NULL;
    assert_fails(xh_create_buffer(f.allocator, BUFFER(KIB, XH_BUFFER_ADDRESS), NULL, &refused), XH_ERROR_UNSUPPORTED,
                 "");
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = KIB,
                                     .usage = VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    assert_fails(xh_vk_create_buffer(f.allocator, &info, NULL, &refused), XH_ERROR_UNSUPPORTED, "");
    sim_fixture_stop(&f);
}

static void sizes_past_the_limit_are_refused_before_the_driver_hears(void **state)
{
    (void)state;
    static const uint64_t sizes[] = {2 * GIB + 1, 3 * GIB, UINT64_C(1) << 63, UINT64_MAX - 7, UINT64_MAX, 0};
    sim_fixture f = sim_fixture_open(SIM_AMD_WINDOWS);
    const uint64_t calls = f.driver->calls;
    xh_allocation *refused = NULL;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const xh_result expected = sizes[i] ? XH_ERROR_TOO_LARGE : XH_ERROR_INVALID_ARGUMENT;
        for (xh_placement placement = XH_PLACEMENT_AUTO; placement <= XH_PLACEMENT_SLICE; placement++) {
            const xh_allocation_desc desc = {.placement = placement};
            assert_fails(xh_create_buffer(f.allocator, BUFFER(sizes[i]), &desc, &refused), expected, "size");
            if (placement != XH_PLACEMENT_SLICE)
                assert_fails(xh_allocate(f.allocator, REQUIREMENTS(sizes[i], 256), &desc, &refused), expected, "size");
        }
    }
    assert_int_equal(f.driver->calls, calls);
    assert_fails(xh_create_texture(f.allocator, RGBA(.width = 16384, .height = 16384, .layers = 3), NULL, &refused),
                 XH_ERROR_TOO_LARGE, "");
    assert_int_equal(sim_calls(f.driver, "vkAllocateMemory"), 0);
    assert_int_equal(xh_get_counts(f.allocator, XH_ALL_HEAPS).allocation_count, 0);

    keep_buffer(&f, 2 * GIB, 0, NULL);
    keep_memory(&f, REQUIREMENTS(2 * GIB), DESC(.placement = XH_PLACEMENT_SUBALLOCATED));
    sim_fixture_stop(&f);
}

static sim_fixture start_with_few_objects(uint32_t count)
{
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.max_allocation_count = count;
    config.prefer_dedicated_from = 64 * KIB;
    return sim_fixture_start(&config, NULL);
}

static void the_count_of_memory_objects_is_never_passed(void **state)
{
    (void)state;
    sim_fixture f = start_with_few_objects(8);
    const xh_allocation_desc alone = {.placement = XH_PLACEMENT_DEDICATED};
    xh_allocation *allocation = NULL;
    /* An empty block gives up its place. */
    assert_ok(xh_create_buffer(f.allocator, BUFFER(KIB), DESC(.access = XH_ACCESS_READ), &allocation));
    xh_free(allocation);
    keep_buffer(&f, KIB, XH_BUFFER_VERTEX, NULL);
    for (int i = 0; i < 7; i++)
        keep_buffer(&f, KIB, XH_BUFFER_VERTEX, &alone);
    assert_fails(xh_create_buffer(f.allocator, BUFFER(KIB), &alone, &allocation), XH_ERROR_TOO_MANY_OBJECTS, "8");
    keep_buffer(&f, 64 * KIB, XH_BUFFER_VERTEX, NULL);
    sim_fixture_stop(&f);
}

static void preferred_dedication_leaves_objects_for_blocks(void **state)
{
    (void)state;
    sim_fixture f = start_with_few_objects(4096);
    for (int i = 0; i < 10000; i++)
        keep_buffer(&f, 64 * KIB, XH_BUFFER_VERTEX, NULL);
    assert_in_range(f.driver->live_memories, 1, 4000);
    sim_fixture_stop(&f);
}

static void grab_objects(void *context, uint32_t index)
{
    (void)index;
    const sim_fixture *f = context;
    for (int round = 0; round < 300; round++) {
        xh_allocation *held[3] = {0};
        for (size_t i = 0; i < COUNT_OF(held); i++)
            xh_allocate(f->allocator, REQUIREMENTS(KIB), DESC(.placement = XH_PLACEMENT_DEDICATED), &held[i]);
        thread_yield();
        for (size_t i = 0; i < COUNT_OF(held); i++)
            xh_free(held[i]);
    }
}

static void threads_together_respect_the_count(void **state)
{
    (void)state;
    sim_fixture f = start_with_few_objects(4);
    run_on_threads(4, grab_objects, &f);
    assert_true(f.driver->memories_created >= 4);
    sim_fixture_stop(&f);
}

static void an_unsupported_format_is_refused_before_an_image_is_made(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.unsupported_format = VK_FORMAT_BC7_UNORM_BLOCK;
    sim_fixture f = sim_fixture_start(&config, NULL);
    xh_allocation *refused = NULL;
    for (int again = 0; again < 2; again++)
        assert_fails(
            xh_create_texture(f.allocator, &(xh_texture_desc){64, 64, .format = XH_FORMAT_BC7_UNORM}, NULL, &refused),
            XH_ERROR_UNSUPPORTED_FORMAT, "BC7_UNORM");
    assert_fails(xh_create_texture(f.allocator, RGBA(.width = 16385, .height = 1), NULL, &refused), XH_ERROR_TOO_LARGE,
                 "width");
    assert_int_equal(sim_calls(f.driver, "vkCreateImage"), 0);
    sim_fixture_stop(&f);
}

static VKAPI_ATTR void *VKAPI_CALL allocate_counted(void *live, size_t size, size_t alignment,
                                                    VkSystemAllocationScope scope)
{
    (void)alignment, (void)scope;
    ++*(int *)live;
    return malloc(size);
}

static VKAPI_ATTR void VKAPI_CALL free_counted(void *live, void *memory)
{
    --*(int *)live;
    free(memory);
}

static void the_drivers_callbacks_reach_creation_and_destruction_alike(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    int live = 0;
    desc.driver_callbacks = &(VkAllocationCallbacks){&live, allocate_counted, .pfnFree = free_counted};
    sim_fixture f = {gpu, &gpu->driver};
    assert_ok(xh_vk_create_allocator(&desc, &f.allocator));
    keep_buffer(&f, KIB, 0, NULL);
    keep_buffer(&f, KIB, 0, DESC(.placement = XH_PLACEMENT_SLICE));
    keep_texture(&f, RGBA(.width = 4, .height = 4), DESC(.placement = XH_PLACEMENT_DEDICATED));
    assert_int_equal(live, 6); /* three resources, each with a memory object */
    sim_fixture_stop(&f);
    assert_int_equal(live, 0);
}

static void a_resource_that_needs_a_new_block_is_created_only_once(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    const uint64_t probes = sim_calls(f.driver, "vkCreateBuffer");
    const VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 40 * MIB,
                                       .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    const VkImageCreateInfo image = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                     .imageType = VK_IMAGE_TYPE_2D,
                                     .format = VK_FORMAT_R8G8B8A8_UNORM,
                                     .extent = {4096, 3000, 1},
                                     .mipLevels = 1,
                                     .arrayLayers = 1,
                                     .samples = VK_SAMPLE_COUNT_1_BIT,
                                     .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    for (int i = 0; i < 2; i++) {
        const xh_allocation_desc *desc = i ? DESC(.name = "named") : NULL;
        xh_allocation *native = NULL;
        keep_buffer(&f, 40 * MIB, XH_BUFFER_VERTEX, desc);
        keep_texture(&f, RGBA(.width = 4096, .height = 3000, .depth = (uint32_t)i, .samples = (uint32_t)i), desc);
        assert_ok(xh_vk_create_buffer(f.allocator, &buffer, desc, &native));
        keep(&f, native);
        assert_ok(xh_vk_create_image(f.allocator, &image, desc, &native));
        keep(&f, native);
    }
    assert_int_equal(f.driver->live_memories, 8);
    assert_int_equal(sim_calls(f.driver, "vkCreateBuffer") - probes, 4);
    assert_int_equal(sim_calls(f.driver, "vkCreateImage"), 4);
    sim_fixture_stop(&f);
}

static void a_pools_chain_reaches_each_of_its_blocks(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_HOST_POINTER | SIM_VK_ADDRESS | SIM_VK_PRIORITY;
    sim_fixture f = sim_fixture_start(&config, NULL);
    const VkExportMemoryAllocateInfo chain = {VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, NULL,
                                              VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
    xh_pool *pool = NULL;
    assert_ok(xh_vk_create_pool(f.allocator, &(xh_pool_desc){0}, &chain, &pool));
    for (uint64_t size = KIB; size <= GIB; size *= 16)
        assert_int_equal(memory_of(&f, keep_memory(&f, REQUIREMENTS(size), DESC(.pool = pool))).export_types,
                         chain.handleTypes);
    assert_int_equal(memory_of(&f, keep_memory(&f, REQUIREMENTS(KIB), NULL)).export_types, 0);
    sim_fixture_stop(&f);
}

static void shared_memory_takes_no_alias(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_MEMORY_WIN32;
    sim_fixture f = sim_fixture_start(&config, NULL);
    xh_allocation *alias = NULL;
    assert_fails(xh_alias_buffer(keep_memory(&f, REQUIREMENTS(MIB), DESC(.shared = true)), 0, BUFFER(KIB), &alias),
                 XH_ERROR_CONFLICT, "shared");
    sim_fixture_stop(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_version_works_with_its_features_on_and_off),
        cmocka_unit_test(the_lower_of_the_two_versions_counts),
        cmocka_unit_test(a_missing_entry_point_is_named),
        cmocka_unit_test(preferred_dedication_is_followed_unless_overruled),
        cmocka_unit_test(required_dedication_is_binding),
        cmocka_unit_test(any_memory_that_may_hold_a_buffer_has_the_address_flag),
        cmocka_unit_test(addresses_need_their_feature),
        cmocka_unit_test(sizes_past_the_limit_are_refused_before_the_driver_hears),
        cmocka_unit_test(the_count_of_memory_objects_is_never_passed),
        cmocka_unit_test(preferred_dedication_leaves_objects_for_blocks),
        cmocka_unit_test(threads_together_respect_the_count),
        cmocka_unit_test(an_unsupported_format_is_refused_before_an_image_is_made),
        cmocka_unit_test(the_drivers_callbacks_reach_creation_and_destruction_alike),
        cmocka_unit_test(a_resource_that_needs_a_new_block_is_created_only_once),
        cmocka_unit_test(a_pools_chain_reaches_each_of_its_blocks),
        cmocka_unit_test(shared_memory_takes_no_alias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
