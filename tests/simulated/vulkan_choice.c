/* Which memory type a description gets on real devices' tables, and where it goes when that is full. */
#include "support/vulkan_fixture.h"

#define SPECIAL (XH_MEMORY_LAZY | XH_MEMORY_PROTECTED | XH_MEMORY_DEVICE_COHERENT | XH_MEMORY_DEVICE_UNCACHED)
#define WRITTEN DESC(.access = XH_ACCESS_WRITE)

static void staging_stays_out_of_video_memory_and_uniforms_go_there(void **state)
{
    (void)state;
    static const uint32_t expected[][4] = {
        {SIM_NV_BAR, 3, 5, 3}, {SIM_NV_REBAR, 2, 4, 2}, {SIM_AMD_WINDOWS, 1, 2, 1}, {SIM_INTEL_ARC, 1, 3, 1}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        sim_fixture f = sim_fixture_open((sim_vk_model)expected[i][0]);
        const xh_allocation_desc on_host = {.access = XH_ACCESS_WRITE, .location = XH_LOCATION_HOST};
        assert_int_equal(type_of(&f, keep_buffer(&f, 64 * MIB, XH_BUFFER_COPY_SOURCE, WRITTEN)), expected[i][1]);
        assert_int_equal(type_of(&f, keep_buffer(&f, 256, 0, WRITTEN)), expected[i][1]);
        assert_int_equal(type_of(&f, keep_buffer(&f, 64 * KIB, XH_BUFFER_UNIFORM, WRITTEN)), expected[i][2]);
        assert_int_equal(type_of(&f, keep_buffer(&f, 64 * KIB, XH_BUFFER_UNIFORM, &on_host)), expected[i][3]);
        sim_fixture_stop(&f);
    }
}

static void a_heap_is_never_asked_for_more_than_it_has(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    assert_int_equal(type_of(&f, keep_buffer(&f, 512 * MIB, XH_BUFFER_VERTEX, WRITTEN)), 3);
    assert_int_equal(type_of(&f, keep_buffer(&f, 214 * MIB + 1, XH_BUFFER_VERTEX, WRITTEN)), 3);
    assert_int_equal(type_of(&f, keep_buffer(&f, 609460056, XH_BUFFER_STORAGE, NULL)), 1);
    xh_allocation *refused = NULL;
    assert_fails(xh_allocate(f.allocator, REQUIREMENTS(.size = 215 * MIB, .memory_types = 1 << 5), NULL, &refused),
                 XH_ERROR_TOO_LARGE, "size");
    assert_false(f.driver->asked_types & 1 << 5);
    sim_fixture_stop(&f);
}

static void a_block_size_above_the_heap_still_works(void **state)
{
    (void)state;
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    sim_fixture f = sim_fixture_start(&config, &(xh_allocator_settings){.block_size = 8 * GIB});
    keep_buffer(&f, KIB, XH_BUFFER_UNIFORM, WRITTEN);
    keep_buffer(&f, KIB, XH_BUFFER_VERTEX, NULL);
    sim_fixture_stop(&f);
}

static void a_full_heap_overflows_into_blocks_of_the_next(void **state)
{
    (void)state;
    /* The heap is full by its budget, by the driver's refusal, or by its cap. */
    for (int bound = 0; bound < 4; bound++) {
        sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
        config.max_allocation_count = 4096;
        config.features |= SIM_VK_BUDGET;
        config.budgets[2] = bound < 2 ? 32 * MIB : 0;
        sim_fixture f =
            sim_fixture_start(&config, &(xh_allocator_settings){.heap_caps = {[2] = bound == 3 ? 32 * MIB : 0}});
        if (bound == 2)
            f.driver->heap_limits[2] = 32 * MIB;
        const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .within_budget = bound == 0};
        uint32_t in_type[VK_MAX_MEMORY_TYPES] = {0};
        for (int i = 0; i < 20000; i++)
            in_type[type_of(&f, keep_buffer(&f, 4 * KIB, XH_BUFFER_UNIFORM, &desc))]++;
        assert_in_range(in_type[5], 4096, 8192);
        assert_int_equal(in_type[3] + in_type[5], 20000);
        assert_in_range(f.driver->peak_heap_bytes[2], 1, 32 * MIB);
        assert_in_range(f.driver->live_memories, 2, 31);
        assert_in_range(sim_calls(f.driver, "vkAllocateMemory"), 2, 2000);
        sim_fixture_stop(&f);
    }
}

static void a_pool_by_intent_moves_on_and_one_of_an_exact_type_fails(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    f.driver->refused_types = 1 << 5;
    xh_pool_desc desc = {
        .buffer = BUFFER(256, XH_BUFFER_UNIFORM), .access = XH_ACCESS_WRITE, .block_size = 4 * MIB, .min_blocks = 1};
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &desc, &pool));
    assert_int_equal(xh_get_pool_info(pool).memory_type, 3);
    assert_int_equal(type_of(&f, keep_buffer(&f, 256, XH_BUFFER_UNIFORM, DESC(.pool = pool))), 3);
    assert_int_equal(f.driver->live_bytes, 4 * MIB);

    desc.memory_types = 1 << 5;
    assert_fails(xh_create_pool(f.allocator, &desc, &pool), XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");

    /* The first type gives one block of the two, and must get it back. */
    f.driver->refused_types = 0;
    f.driver->heap_limits[2] = 6 * MIB;
    desc.memory_types = 0;
    desc.min_blocks = 2;
    assert_ok(xh_create_pool(f.allocator, &desc, &pool));
    assert_int_equal(xh_get_pool_info(pool).memory_type, 3);
    assert_int_equal(f.driver->heap_bytes[2], 0);
    sim_fixture_stop(&f);
}

static void readback_is_cached_where_it_can_be_and_works_everywhere(void **state)
{
    (void)state;
    static const uint32_t expected[SIM_VK_MODEL_COUNT] = {
        [SIM_NV_BAR] = 4,    [SIM_NV_REBAR] = 3, [SIM_AMD_WINDOWS] = 3, [SIM_AMD_APU] = 3,     [SIM_INTEL_IGPU] = 2,
        [SIM_INTEL_ARC] = 2, [SIM_MALI] = 1,     [SIM_ADRENO] = 6,      [SIM_RASPBERRY_PI] = 0};
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_fixture f = sim_fixture_open(model);
        xh_allocation *buffer = keep_buffer(&f, 4 * KIB, 0, DESC(.access = XH_ACCESS_READ));
        assert_int_equal(type_of(&f, buffer), expected[model]);
        assert_int_equal((xh_get_info(buffer).properties & XH_MEMORY_HOST_COHERENT) == 0, model == SIM_MALI);
        memcpy(sim_vk_buffer_bytes(f.gpu, xh_vk_buffer(buffer)) + 1001, "result", 7);
        char text[7] = "";
        assert_ok(xh_read(buffer, 1001, text, sizeof text));
        assert_string_equal(text, "result");
        sim_fixture_stop(&f);
    }
}

static void staging_is_decided_by_the_heaps_and_not_by_the_kind_of_device(void **state)
{
    (void)state;
    for (int discrete = 0; discrete < 2; discrete++) {
        sim_vk_config config = sim_vk_config_of(SIM_AMD_APU);
        config.type = discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
        config.buffer_types = 0x1;
        sim_fixture f = sim_fixture_start(&config, NULL);
        const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE_OR_STAGE, .mapped = true};
        xh_allocation *buffer = keep_buffer(&f, 16 * MIB, XH_BUFFER_VERTEX, &desc), *refused = NULL;
        assert_int_equal(type_of(&f, buffer), 0);
        assert_false(xh_get_info(buffer).mappable);
        assert_null(xh_get_info(buffer).mapped);
        assert_fails(xh_write(buffer, 0, "x", 1), XH_ERROR_NOT_MAPPABLE, "");
        assert_int_equal(type_of(&f, keep_memory(&f, REQUIREMENTS(.size = 16 * MIB, .memory_types = 0x1), &desc)), 0);
        assert_fails(xh_create_buffer(f.allocator, BUFFER(MIB, XH_BUFFER_VERTEX), WRITTEN, &refused),
                     XH_ERROR_NO_SUITABLE_MEMORY, "");
        sim_fixture_stop(&f);
    }
}

static void write_or_stage_takes_device_memory_on_every_device(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_fixture f = sim_fixture_open(model);
        const xh_allocation_info info =
            xh_get_info(keep_buffer(&f, MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE_OR_STAGE)));
        assert_true(info.properties & XH_MEMORY_DEVICE_LOCAL);
        assert_int_equal(info.mappable, (info.properties & XH_MEMORY_HOST_VISIBLE) != 0);
        assert_true(info.mappable || model == SIM_NV_BAR || model == SIM_AMD_WINDOWS || model == SIM_AMD_APU);
        sim_fixture_stop(&f);
    }
}

static void types_of_a_disabled_feature_are_never_tried(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_AMD_WINDOWS);
    f.driver->refused_heaps = 1 << 2;
    assert_int_equal(type_of(&f, keep_buffer(&f, MIB, XH_BUFFER_VERTEX, WRITTEN)), 1);
    xh_allocation *refused = NULL;
    assert_fails(xh_allocate(f.allocator, REQUIREMENTS(.size = MIB, .memory_types = 0xF0), NULL, &refused),
                 XH_ERROR_NO_SUITABLE_MEMORY, "");
    assert_fails(
        xh_allocate(f.allocator, REQUIREMENTS(.size = MIB), DESC(.required = XH_MEMORY_DEVICE_COHERENT), &refused),
        XH_ERROR_NO_SUITABLE_MEMORY, "");
    keep_memory(&f, REQUIREMENTS(.size = MIB), DESC(.preferred = XH_MEMORY_DEVICE_COHERENT));
    assert_false(f.driver->asked_types & 0xF0F0);
    sim_fixture_stop(&f);
}

static uint32_t types_with(const sim_fixture *f, xh_memory_properties any)
{
    const xh_device_info *device = xh_get_device_info(f->allocator);
    uint32_t types = 0;
    for (uint32_t i = 0; i < device->memory_type_count; i++)
        types |= (uint32_t)((device->memory_types[i].properties & any) != 0) << i;
    return types;
}

static void special_types_are_no_last_resort_even_when_enabled(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_vk_config config = sim_vk_config_of(model);
        config.features |= SIM_VK_DEVICE_COHERENT | SIM_VK_PROTECTED;
        /* One more type, with a property from the future. */
        const uint32_t exotic = config.memory.memoryTypeCount++;
        config.memory.memoryTypes[exotic] = (VkMemoryType){0x4000000F, 0};
        sim_fixture f = sim_fixture_start(&config, NULL);
        const uint32_t special = types_with(&f, SPECIAL) | 1U << exotic;
        assert_int_equal(types_with(&f, XH_MEMORY_EXOTIC), 1U << exotic);
        f.driver->refused_types = ~special;
        xh_allocation *refused = NULL;
        for (xh_access access = XH_ACCESS_NONE; access <= XH_ACCESS_WRITE_OR_STAGE; access++)
            assert_fails(xh_create_buffer(f.allocator, BUFFER(MIB, XH_BUFFER_VERTEX), DESC(.access = access), &refused),
                         XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");
        assert_fails(xh_create_texture(f.allocator, RGBA(.width = 64, .height = 64), NULL, &refused),
                     XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");
        assert_int_equal(f.driver->asked_types, ~special & ((1U << exotic) - 1));
        sim_fixture_stop(&f);
    }
}

static void a_tile_heap_is_never_chosen_by_default(void **state)
{
    (void)state;
    const VkMemoryHeapFlags tile_memory = 0x8; /* VK_MEMORY_HEAP_TILE_MEMORY_BIT_QCOM */
    sim_vk_config config = sim_vk_config_of(SIM_ADRENO);
    config.memory.memoryHeaps[1].flags |= tile_memory;
    config.memory.memoryTypes[0].heapIndex = 1;
    sim_fixture f = sim_fixture_start(&config, NULL);
    f.driver->refused_heaps = 1 << 0;
    xh_allocation *refused = NULL;
    assert_fails(xh_allocate(f.allocator, REQUIREMENTS(.size = MIB), NULL, &refused), XH_ERROR_OUT_OF_DEVICE_MEMORY,
                 "heap");
    assert_false(f.driver->asked_types & 1);
    sim_fixture_stop(&f);
}

static void special_types_are_given_to_those_who_ask(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_AMD_WINDOWS);
    config.features |= SIM_VK_DEVICE_COHERENT;
    sim_fixture f = sim_fixture_start(&config, NULL);
    const xh_memory_properties both = XH_MEMORY_DEVICE_COHERENT | XH_MEMORY_DEVICE_UNCACHED;
    assert_int_equal(type_of(&f, keep_buffer(&f, KIB, XH_BUFFER_STORAGE, DESC(.required = both))), 4);
    assert_int_equal(type_of(&f, keep_buffer(&f, KIB, XH_BUFFER_STORAGE, DESC(.preferred = both))), 4);
    /* Every device-coherent type is uncached too, so asking for the one must admit the other. */
    assert_int_equal(type_of(&f, keep_buffer(&f, KIB, XH_BUFFER_STORAGE, DESC(.required = XH_MEMORY_DEVICE_COHERENT))),
                     4);
    sim_fixture_stop(&f);

    config = sim_vk_config_of(SIM_INTEL_IGPU);
    config.features |= SIM_VK_PROTECTED;
    f = sim_fixture_start(&config, NULL);
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .flags = VK_BUFFER_CREATE_PROTECTED_BIT,
                                     .size = KIB, .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    xh_allocation *secret = NULL;
    assert_ok(xh_vk_create_buffer(f.allocator, &info, NULL, &secret));
    assert_int_equal(type_of(&f, keep(&f, secret)), 3);
    sim_fixture_stop(&f);
}

static void transient_targets_take_lazy_memory_only_where_there_is_some(void **state)
{
    (void)state;
    const xh_texture_desc *transient =
        RGBA(.width = 2048, .height = 1024, .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_TRANSIENT);
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.image_types = 0x5;
    sim_fixture f = sim_fixture_start(&config, NULL);
    const xh_allocation *target = keep_texture(&f, transient, NULL);
    assert_int_equal(type_of(&f, target), 2);
    assert_int_equal(xh_get_info(target).placement, XH_PLACEMENT_DEDICATED);
    assert_int_equal(memory_of(&f, target).size, 8 * MIB);
    f.driver->refused_types = 1 << 2;
    assert_int_equal(type_of(&f, keep_texture(&f, transient, NULL)), 0);
    sim_fixture_stop(&f);

    f = sim_fixture_open(SIM_NV_BAR);
    target = keep_texture(&f, transient, NULL);
    assert_int_equal(type_of(&f, target), 1);
    assert_int_equal(xh_get_info(target).placement, XH_PLACEMENT_SUBALLOCATED);
    sim_fixture_stop(&f);

    config = sim_vk_config_of(SIM_ADRENO);
    config.image_types = 0x181;
    f = sim_fixture_start(&config, NULL);
    assert_int_equal(type_of(&f, keep_texture(&f, RGBA(.width = 64, .height = 64), NULL)), 0);
    f.driver->refused_types = 1 << 0;
    xh_allocation *refused = NULL;
    assert_fails(xh_create_texture(f.allocator, RGBA(.width = 2048, .height = 1024), NULL, &refused),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");
    assert_int_equal(f.driver->asked_types, 1 << 0);
    sim_fixture_stop(&f);
}

static void a_request_fits_wherever_its_own_size_does(void **state)
{
    (void)state;
    static const uint64_t cases[][2] = {{2 * MIB, MIB}, {MIB, MIB}, {3 * MIB + 512, 3 * MIB + 512}, {4 * KIB, 256}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int suballocated = 0; suballocated < 2; suballocated++) {
            sim_fixture f = sim_fixture_open(SIM_NV_BAR);
            f.driver->refuse_above = cases[i][0];
            const xh_allocation_desc desc = {.placement = suballocated ? XH_PLACEMENT_SUBALLOCATED : XH_PLACEMENT_AUTO};
            for (int again = 0; again < 20; again++)
                assert_int_equal(xh_get_info(keep_buffer(&f, cases[i][1], XH_BUFFER_VERTEX, &desc)).heap, 0);
            sim_fixture_stop(&f);
        }
    }
}

static void spilling_to_the_host_can_be_forbidden(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    f.driver->refused_heaps = 1 << 0 | 1 << 2;
    xh_allocation *refused = NULL;
    assert_fails(xh_create_buffer(f.allocator, BUFFER(4 * MIB, XH_BUFFER_VERTEX),
                                  DESC(.required = XH_MEMORY_DEVICE_LOCAL), &refused),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap");
    assert_int_equal(f.driver->live_memories + (uint64_t)f.driver->live_objects, 0);
    const xh_allocation_info spilt = xh_get_info(keep_buffer(&f, 4 * MIB, XH_BUFFER_VERTEX, NULL));
    assert_int_equal(spilt.heap, 1);
    assert_false(spilt.mappable);

    /* A refusal is not held against the heap for long. */
    f.driver->refused_heaps = 0;
    assert_int_equal(
        xh_get_info(keep_buffer(&f, 4 * MIB, XH_BUFFER_VERTEX, DESC(.required = XH_MEMORY_DEVICE_LOCAL))).heap, 0);
    sim_fixture_stop(&f);
}

static void assert_chosen(const xh_memory_choice *choice, const xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    assert_int_equal(choice->memory_type, info.memory_type);
    assert_int_equal(choice->heap, info.heap);
    assert_int_equal(choice->properties, info.properties);
    assert_int_equal(choice->placement, info.placement);
    assert_int_equal(choice->mappable, info.mappable);
    assert_true(strlen(choice->reason) > 10 && !strchr(choice->reason, '\n'));
}

static void the_announced_choice_is_made_on_every_device(void **state)
{
    (void)state;
    static const uint64_t sizes[] = {256, 3 * MIB, 300 * MIB};
    for (uint32_t i = 0; i < SIM_VK_MODEL_COUNT * 4 * 3 * COUNT_OF(sizes); i++) {
        sim_fixture f = sim_fixture_open((sim_vk_model)(i / 36));
        const xh_allocation_desc desc = {.access = (xh_access)(i % 4), .location = (xh_location)(i / 4 % 3)};
        const uint64_t size = sizes[i / 12 % 3];
        xh_memory_choice choice;
        assert_ok(xh_choose_buffer_memory(f.allocator, BUFFER(size, XH_BUFFER_UNIFORM), &desc, &choice));
        assert_int_equal(sim_calls(f.driver, "vkAllocateMemory"), 0);
        assert_chosen(&choice, keep_buffer(&f, size, XH_BUFFER_UNIFORM, &desc));
        assert_ok(xh_choose_memory(f.allocator, REQUIREMENTS(.size = size), &desc, &choice));
        assert_chosen(&choice, keep_memory(&f, REQUIREMENTS(.size = size), &desc));
        const xh_texture_desc *texture = RGBA(.width = 64, .height = 64, .layers = (uint32_t)(size / MIB + 1));
        assert_ok(xh_choose_texture_memory(f.allocator, texture, DESC(.location = desc.location), &choice));
        assert_chosen(&choice, keep_texture(&f, texture, DESC(.location = desc.location)));
        sim_fixture_stop(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(staging_stays_out_of_video_memory_and_uniforms_go_there),
        cmocka_unit_test(a_heap_is_never_asked_for_more_than_it_has),
        cmocka_unit_test(a_block_size_above_the_heap_still_works),
        cmocka_unit_test(a_full_heap_overflows_into_blocks_of_the_next),
        cmocka_unit_test(a_pool_by_intent_moves_on_and_one_of_an_exact_type_fails),
        cmocka_unit_test(readback_is_cached_where_it_can_be_and_works_everywhere),
        cmocka_unit_test(staging_is_decided_by_the_heaps_and_not_by_the_kind_of_device),
        cmocka_unit_test(write_or_stage_takes_device_memory_on_every_device),
        cmocka_unit_test(types_of_a_disabled_feature_are_never_tried),
        cmocka_unit_test(special_types_are_no_last_resort_even_when_enabled),
        cmocka_unit_test(a_tile_heap_is_never_chosen_by_default),
        cmocka_unit_test(special_types_are_given_to_those_who_ask),
        cmocka_unit_test(transient_targets_take_lazy_memory_only_where_there_is_some),
        cmocka_unit_test(a_request_fits_wherever_its_own_size_does),
        cmocka_unit_test(spilling_to_the_host_can_be_forbidden),
        cmocka_unit_test(the_announced_choice_is_made_on_every_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
