/* Which heap type a description gets, and how the allocator lives within what the device grants. */
#include "support/d3d12_fixture.h"
#include "support/thread.h"

static void each_intent_gets_its_heap_type(void **state)
{
    (void)state;
    static const struct {
        sim_d3d12_model model;
        xh_buffer_usage usage;
        xh_access access;
        xh_location location;
        const char *expected;
    } choices[] = {
        {SIM_D3D12_TIER_2, XH_BUFFER_VERTEX, XH_ACCESS_NONE, XH_LOCATION_AUTO, "DEFAULT"},
        {SIM_D3D12_TIER_2, 0, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "UPLOAD"},
        {SIM_D3D12_TIER_2, XH_BUFFER_UNIFORM, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "UPLOAD"},
        {SIM_D3D12_TIER_2, 0, XH_ACCESS_READ, XH_LOCATION_AUTO, "READBACK"},
        {SIM_D3D12_TIER_2, XH_BUFFER_STORAGE, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "CUSTOM_WRITE_COMBINE"},
        {SIM_D3D12_TIER_2, XH_BUFFER_COPY_DESTINATION, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "CUSTOM_WRITE_COMBINE"},
        {SIM_D3D12_TIER_2, XH_BUFFER_VERTEX, XH_ACCESS_READ, XH_LOCATION_AUTO, "CUSTOM_WRITE_BACK"},
        {SIM_D3D12_TIER_2, XH_BUFFER_VERTEX, XH_ACCESS_WRITE_OR_STAGE, XH_LOCATION_AUTO, "DEFAULT"},
        {SIM_D3D12_NEWEST, XH_BUFFER_COPY_SOURCE, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "UPLOAD"},
        {SIM_D3D12_NEWEST, XH_BUFFER_UNIFORM, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "GPU_UPLOAD"},
        {SIM_D3D12_NEWEST, XH_BUFFER_UNIFORM, XH_ACCESS_WRITE, XH_LOCATION_HOST, "UPLOAD"},
        {SIM_D3D12_NEWEST, XH_BUFFER_VERTEX, XH_ACCESS_WRITE_OR_STAGE, XH_LOCATION_AUTO, "GPU_UPLOAD"},
        {SIM_D3D12_NEWEST, XH_BUFFER_VERTEX, XH_ACCESS_NONE, XH_LOCATION_AUTO, "DEFAULT"},
        {SIM_D3D12_UMA, XH_BUFFER_VERTEX, XH_ACCESS_NONE, XH_LOCATION_AUTO, "DEFAULT"},
        {SIM_D3D12_UMA, XH_BUFFER_VERTEX, XH_ACCESS_WRITE_OR_STAGE, XH_LOCATION_AUTO, "CUSTOM_WRITE_COMBINE"},
        {SIM_D3D12_COHERENT_UMA, XH_BUFFER_STORAGE, XH_ACCESS_WRITE_OR_STAGE, XH_LOCATION_AUTO, "CUSTOM_WRITE_BACK"},
        {SIM_D3D12_COHERENT_UMA, 0, XH_ACCESS_WRITE, XH_LOCATION_AUTO, "UPLOAD"},
        {SIM_D3D12_COHERENT_UMA, 0, XH_ACCESS_READ, XH_LOCATION_AUTO, "READBACK"},
    };
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        sim_fixture f = start(choices[i].model);
        const xh_allocation_desc desc = {.access = choices[i].access, .location = choices[i].location};
        const xh_allocation *buffer = add_buffer(&f, 64 * KIB, choices[i].usage, desc);
        assert_string_equal(type_name(&f, buffer), choices[i].expected);
        assert_int_equal(xh_get_info(buffer).mappable, strcmp(choices[i].expected, "DEFAULT") != 0);
        finish(&f);
    }
}

static void check_buffer_works(xh_allocation *buffer, xh_buffer_usage usage, xh_access access)
{
    const sim_d3d12_resource_facts facts = facts_of(buffer);
    const D3D12_HEAP_TYPE type = facts.heap.desc.Properties.Type;
    if (type == D3D12_HEAP_TYPE_UPLOAD)
        assert_true(access == XH_ACCESS_WRITE && !(usage & XH_BUFFER_COPY_DESTINATION));
    if (type == D3D12_HEAP_TYPE_READBACK)
        assert_true(access == XH_ACCESS_READ && !(usage & ~(xh_buffer_usage)XH_BUFFER_COPY_DESTINATION));
    if (usage & XH_BUFFER_STORAGE)
        assert_true(facts.desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS);
    const uint64_t offset = xh_get_info(buffer).buffer_offset;
    if (usage & XH_BUFFER_UNIFORM)
        assert_true(xh_gpu_address(buffer) % 256 == 0 && offset + 256 <= facts.desc.Width);
    if (access == XH_ACCESS_WRITE || access == XH_ACCESS_READ) {
        assert_ok(xh_write(buffer, 90, &usage, sizeof usage));
        assert_memory_equal(sim_d3d12_bytes(xh_d3d12_resource(buffer)) + offset + 90, &usage, sizeof usage);
    }
}

/* The second pass refuses DEFAULT and GPU_UPLOAD heaps, the third UPLOAD, and the fourth READBACK. */
static void every_portable_buffer_has_a_home_in_which_it_works(void **state)
{
    (void)state;
    static const uint32_t refused[] = {0, 0x21, 0x2, 0x4};
    for (uint32_t run = 0; run < SIM_D3D12_MODEL_COUNT * COUNT_OF(refused); run++) {
        sim_fixture f = start((sim_d3d12_model)(run / COUNT_OF(refused)));
        f.gpu->driver.refused_types = refused[run % COUNT_OF(refused)];
        for (xh_buffer_usage usage = 0; usage < 2 * XH_BUFFER_ADDRESS; usage += usage < 64 ? 1 : 32) {
            for (uint32_t way = 0; way < 4 * 3 * 4; way++) {
                const xh_allocation_desc desc = {.access = (xh_access)(way % 4),
                                                 .location = (xh_location)(way / 4 % 3),
                                                 .placement = (xh_placement)(way / 12)};
                check_buffer_works(add_buffer(&f, 100, usage, desc), usage, desc.access);
            }
            free_kept(&f);
        }
        finish(&f);
    }
}

static void the_device_is_described_from_its_adapter(void **state)
{
    (void)state;
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        const sim_d3d12_config *config = &f.gpu->config;
        const xh_device_info *info = xh_get_device_info(f.allocator);
        assert_int_equal(info->heap_count, config->uma ? 1 : 2);
        for (uint32_t heap = 0; heap < info->heap_count; heap++)
            assert_int_equal(info->heaps[heap].size, config->has_adapter ? config->heap_sizes[heap] : 0);
        assert_int_equal(info->has_budget, config->has_adapter);
        assert_int_equal(info->has_priority, config->version >= 1);
#ifdef _WIN32
        assert_string_equal(info->name, config->has_adapter ? "Sim\xC2\xAE" : "Direct3D 12 device");
#endif
        const xh_d3d12_capabilities *capabilities = xh_d3d12_get_capabilities(f.allocator);
        assert_int_equal(capabilities->heap_tier, config->heap_tier);
        assert_int_equal(capabilities->cache_coherent_uma, config->cache_coherent_uma);
        assert_int_equal(capabilities->tight_alignment, config->tight_alignment);
        assert_int_equal(capabilities->enhanced_barriers, config->options12);
        assert_int_equal(xh_d3d12_memory_types(f.allocator, XH_D3D12_HEAP_TYPE_GPU_UPLOAD) != 0,
                         config->gpu_upload_heap);
        finish(&f);
    }
}

static void budgets_come_from_dxgi_and_steer_allocations(void **state)
{
    (void)state;
    sim_d3d12_config config = sim_d3d12_config_of(SIM_D3D12_NEWEST);
    config.budgets[0] = 48 * MIB;
    config.outside_usage[0] = 16 * MIB;
    sim_fixture f = start_with(config, NULL);
    assert_int_equal(xh_get_budget(f.allocator, 0).budget, 48 * MIB);
    assert_int_equal(xh_get_budget(f.allocator, 0).usage, 16 * MIB);
    assert_int_equal(xh_get_budget(f.allocator, 1).budget, 16 * GIB);

    enum {
        COUNT = 20000
    };
    xh_allocation **buffers = checked_calloc(COUNT, sizeof *buffers);
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .within_budget = true};
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(xh_create_buffer(f.allocator, &(xh_buffer_desc){4 * KIB, XH_BUFFER_UNIFORM}, &desc, &buffers[i]));
    assert_string_equal(type_name(&f, buffers[0]), "GPU_UPLOAD");
    assert_string_equal(type_name(&f, buffers[COUNT - 1]), "UPLOAD");
    assert_true(f.gpu->driver.peak_heap_bytes[0] <= 32 * MIB);
    assert_true(f.gpu->driver.memories_created < 32);
    for (size_t i = 0; i < COUNT; i++)
        xh_free(buffers[i]);
    free(buffers);
    finish(&f);
}

static void a_small_request_survives_when_a_block_does_not_fit(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    f.gpu->driver.refuse_above = 2 * MIB;
    assert_string_equal(type_name(&f, add_buffer(&f, MIB, XH_BUFFER_VERTEX, DEFAULTS)), "DEFAULT");
    f.gpu->driver.refuse_above = 0;
    f.gpu->driver.refused_heaps = 1;
    assert_contains(type_name(&f, add_buffer(&f, 4 * MIB, XH_BUFFER_VERTEX, DEFAULTS)), "CUSTOM");
    xh_allocation *failed = NULL;
    assert_fails(xh_create_buffer(f.allocator, &(xh_buffer_desc){4 * MIB, XH_BUFFER_VERTEX},
                                  &WITH(.required = XH_MEMORY_DEVICE_LOCAL), &failed),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    assert_fails(xh_create_texture(f.allocator, &SQUARE(1024, .format = XH_FORMAT_RGBA8_UNORM), NULL, &failed),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    finish(&f);
}

static void a_pool_by_intent_moves_to_a_heap_type_that_has_room(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_NEWEST);
    const uint32_t gpu_upload = xh_d3d12_memory_types(f.allocator, XH_D3D12_HEAP_TYPE_GPU_UPLOAD);
    f.gpu->driver.refused_types = gpu_upload;
    xh_pool_desc desc = {.buffer = &(xh_buffer_desc){256, XH_BUFFER_UNIFORM},
                         .access = XH_ACCESS_WRITE,
                         .block_size = 4 * MIB,
                         .min_blocks = 1};
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &desc, &pool));
    assert_string_equal(type_name(&f, add_buffer(&f, 256, XH_BUFFER_UNIFORM, WITH(.pool = pool))), "UPLOAD");
    desc.memory_types = gpu_upload;
    assert_fails(xh_create_pool(f.allocator, &desc, &pool), XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    finish(&f);
}

static void impossible_sizes_never_reach_the_runtime(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    const uint64_t calls = f.gpu->driver.calls;
    xh_allocation *failed = NULL;
    assert_fails(xh_create_buffer(f.allocator, &(xh_buffer_desc){2048 * GIB, 0}, NULL, &failed), XH_ERROR_TOO_LARGE,
                 "");
    assert_fails(xh_create_buffer(f.allocator, &(xh_buffer_desc){UINT64_C(1) << 63, XH_BUFFER_UNIFORM}, NULL, &failed),
                 XH_ERROR_TOO_LARGE, "");
    const xh_d3d12_resource_desc huge = native_buffer(UINT64_MAX - 7);
    assert_fails(xh_d3d12_create_resource(f.allocator, &huge, NULL, &failed), XH_ERROR_TOO_LARGE, "Width");
    assert_fails(xh_create_texture(f.allocator, &SQUARE(16385, .format = XH_FORMAT_R8_UNORM), NULL, &failed),
                 XH_ERROR_TOO_LARGE, "width");
    assert_fails(
        xh_create_texture(f.allocator, &SQUARE(4, .format = XH_FORMAT_R8_UNORM, .layers = 2049), NULL, &failed),
        XH_ERROR_TOO_LARGE, "layers");
    assert_int_equal(f.gpu->driver.calls, calls);
    finish(&f);
}

static void memory_starts_small_and_a_steady_load_creates_no_heap(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    assert_int_equal(f.gpu->driver.live_bytes, 0);
    add_buffer(&f, 256, XH_BUFFER_VERTEX, DEFAULTS);
    add_buffer(&f, 256, 0, WITH(.access = XH_ACCESS_WRITE));
    assert_true(f.gpu->driver.live_bytes <= 16 * MIB);
    uint64_t settled = 0;
    for (int frame = 0; frame < 100; frame++) {
        settled = frame <= 4 ? f.gpu->driver.memories_created : settled;
        for (int i = 0; i < 64; i++)
            add_buffer(&f, MIB, XH_BUFFER_VERTEX, DEFAULTS);
        free_kept(&f);
    }
    assert_int_equal(f.gpu->driver.memories_created, settled);
    xh_trim(f.allocator);
    assert_int_equal(f.gpu->driver.live_memories, 0);
    finish(&f);
}

static void create_and_free_a_large_buffer(void *allocator)
{
    xh_allocation *large = NULL;
    (void)xh_create_buffer(allocator, &(xh_buffer_desc){GIB, 0}, &WITH(.access = XH_ACCESS_WRITE), &large);
    xh_free(large);
}

static void a_slow_runtime_stalls_no_other_thread(void **state)
{
    (void)state;
    static const char *const slow_calls[] = {"CreateCommittedResource", "ReleaseCommitted"};
    for (size_t i = 0; i < COUNT_OF(slow_calls); i++) {
        sim_fixture f = start(SIM_D3D12_TIER_2);
        add_buffer(&f, 4 * KIB, 0, WITH(.access = XH_ACCESS_WRITE));
        sim_park(&f.gpu->driver, slow_calls[i]);
        test_thread *thread = thread_start(create_and_free_a_large_buffer, f.allocator);
        assert_true(sim_wait_until_parked(&f.gpu->driver));
        assert_ok(xh_write(add_buffer(&f, 4 * KIB, 0, WITH(.access = XH_ACCESS_WRITE)), 0, "data", 4));
        free_kept(&f);
        assert_true(sim_unpark(&f.gpu->driver));
        thread_join(thread);
        finish(&f);
    }
}

static void priorities_reach_committed_resources_and_heaps(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    xh_allocation *buffer = add_buffer(&f, MIB, 0, WITH(.priority = XH_PRIORITY_HIGH));
    assert_int_equal(facts_of(buffer).heap.priority, D3D12_RESIDENCY_PRIORITY_HIGH);
    buffer = add_buffer(&f, MIB, 0, WITH(.priority = XH_PRIORITY_HIGH, .placement = XH_PLACEMENT_DEDICATED));
    assert_int_equal(facts_of(buffer).heap.priority, D3D12_RESIDENCY_PRIORITY_HIGH);
    assert_ok(xh_set_priority(buffer, XH_PRIORITY_LOWEST));
    assert_int_equal(facts_of(buffer).heap.priority, D3D12_RESIDENCY_PRIORITY_MINIMUM);

    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .priority = XH_PRIORITY_LOW},
                             &pool));
    const xh_allocation *pooled = add_buffer(&f, KIB, 0, WITH(.pool = pool));
    assert_int_equal(facts_of(pooled).heap.priority, D3D12_RESIDENCY_PRIORITY_LOW);
    assert_ok(xh_set_pool_priority(pool, XH_PRIORITY_HIGHEST));
    assert_int_equal(facts_of(pooled).heap.priority, D3D12_RESIDENCY_PRIORITY_MAXIMUM);
    finish(&f);

    f = start(SIM_D3D12_PLAIN);
    buffer = add_buffer(&f, MIB, 0, WITH(.priority = XH_PRIORITY_HIGH, .placement = XH_PLACEMENT_DEDICATED));
    assert_fails(xh_set_priority(buffer, XH_PRIORITY_LOW), XH_ERROR_UNSUPPORTED, "");
    finish(&f);
}

static void a_heap_is_evicted_with_its_last_allocation_and_counts_stay_even(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    xh_allocation *first = add_buffer(&f, KIB, 0, DEFAULTS);
    xh_allocation *second = add_buffer(&f, KIB, 0, DEFAULTS);
    xh_allocation *committed = add_buffer(&f, KIB, 0, WITH(.placement = XH_PLACEMENT_DEDICATED));
    assert_ok(xh_evict(first));
    assert_int_equal(facts_of(second).heap.residency, 1);
    assert_ok(xh_evict(second));
    assert_ok(xh_evict(committed));
    assert_ok(xh_evict(committed));
    assert_int_equal(f.gpu->evicted_memories, 2);
    assert_int_equal(facts_of(add_buffer(&f, KIB, 0, DEFAULTS)).heap.residency, 1);

    sim_refuse_calls(&f.gpu->driver, "MakeResident", 0, 1, SIM_OUT_OF_DEVICE_MEMORY);
    assert_fails(xh_make_resident(committed), XH_ERROR_OUT_OF_DEVICE_MEMORY, "MakeResident");
    assert_int_equal(facts_of(committed).heap.residency, 0);
    for (size_t i = 0; i < f.kept_count; i++) {
        assert_ok(xh_make_resident(f.kept[i]));
        assert_int_equal(facts_of(f.kept[i]).heap.residency, 1);
    }
    finish(&f);
}

static void slices_end_the_64_kib_for_each_buffer(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    const xh_allocation_desc slice = {.access = XH_ACCESS_WRITE, .placement = XH_PLACEMENT_SLICE};
    xh_allocation *first = add_buffer(&f, 1000, XH_BUFFER_UNIFORM, slice);
    const uint64_t calls = f.gpu->driver.calls;
    for (int i = 0; i < 200; i++) {
        xh_allocation *next = add_buffer(&f, 1000, XH_BUFFER_UNIFORM, slice);
        assert_ptr_equal(xh_d3d12_resource(next), xh_d3d12_resource(first));
        assert_ok(xh_write(next, 0, &i, sizeof i));
        assert_true(xh_get_info(next).buffer_offset < MIB);
    }
    assert_int_equal(f.gpu->driver.calls, calls);
    finish(&f);
}

static void guard_bytes_lie_inside_the_resource(void **state)
{
    (void)state;
    for (int tight = 0; tight < 2; tight++) {
        const sim_d3d12_model model = tight ? SIM_D3D12_NEWEST : SIM_D3D12_TIER_2;
        sim_fixture f = start_with(sim_d3d12_config_of(model), &(xh_allocator_settings){.debug.guard_bytes = 16});
        xh_allocation *buffer = add_buffer(&f, 64 * KIB, 0, WITH(.access = XH_ACCESS_WRITE, .name = "full page"));
        add_buffer(&f, 64 * KIB, 0, WITH(.access = XH_ACCESS_WRITE));
        assert_int_equal(facts_of(buffer).desc.Width, 64 * KIB + 16);
        assert_ok(xh_check_guards(f.allocator));
        sim_d3d12_bytes(xh_d3d12_resource(buffer))[64 * KIB + 15] ^= 1;
        assert_fails(xh_check_guards(f.allocator), XH_ERROR_CORRUPTED, "full page");
        finish(&f);
    }
}

static xh_result create_one_of_each(sim_fixture *f)
{
    const xh_allocation_desc descs[] = {
        {.access = XH_ACCESS_WRITE, .mapped = true},
        {.access = XH_ACCESS_READ, .mapped = true, .priority = XH_PRIORITY_HIGH},
        {.access = XH_ACCESS_WRITE, .placement = XH_PLACEMENT_SLICE},
        {.placement = XH_PLACEMENT_DEDICATED, .can_alias = true, .priority = XH_PRIORITY_LOW},
    };
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        xh_allocation *buffer = NULL;
        const xh_result result = xh_create_buffer(f->allocator, &(xh_buffer_desc){KIB, 0}, &descs[i], &buffer);
        keep(f, buffer);
        if (result != XH_OK)
            return result;
    }
    return XH_OK;
}

static void any_refused_call_leaks_nothing_and_gives_its_own_result(void **state)
{
    (void)state;
    for (sim_outcome outcome = SIM_OUT_OF_DEVICE_MEMORY; outcome <= SIM_UNKNOWN_ERROR; outcome++) {
        bool was_refused = true;
        for (uint64_t skipped = 0; was_refused; skipped++) {
            sim_fixture f = {.gpu = sim_d3d12_open(SIM_D3D12_TIER_2)};
            sim_refuse_calls(&f.gpu->driver, NULL, skipped, 1, outcome);
            const xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(f.gpu);
            xh_result result = xh_d3d12_create_allocator(&desc, &f.allocator);
            if (result == XH_OK)
                result = create_one_of_each(&f);
            was_refused = f.gpu->driver.refusals > 0;
            if (outcome == SIM_DEVICE_LOST && was_refused)
                assert_int_equal(result, XH_ERROR_DEVICE_LOST);
            else if (outcome == SIM_UNKNOWN_ERROR)
                assert_true(result == XH_OK || result == XH_ERROR_DRIVER);
            else
                assert_true(result == XH_OK || result == XH_ERROR_OUT_OF_HOST_MEMORY ||
                            result == XH_ERROR_OUT_OF_DEVICE_MEMORY);
            sim_refuse_calls(&f.gpu->driver, NULL, 0, 0, outcome);
            if (f.allocator && !f.gpu->driver.lost)
                assert_ok(create_one_of_each(&f));
            finish(&f);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_intent_gets_its_heap_type),
        cmocka_unit_test(every_portable_buffer_has_a_home_in_which_it_works),
        cmocka_unit_test(the_device_is_described_from_its_adapter),
        cmocka_unit_test(budgets_come_from_dxgi_and_steer_allocations),
        cmocka_unit_test(a_small_request_survives_when_a_block_does_not_fit),
        cmocka_unit_test(a_pool_by_intent_moves_to_a_heap_type_that_has_room),
        cmocka_unit_test(impossible_sizes_never_reach_the_runtime),
        cmocka_unit_test(memory_starts_small_and_a_steady_load_creates_no_heap),
        cmocka_unit_test(a_slow_runtime_stalls_no_other_thread),
        cmocka_unit_test(priorities_reach_committed_resources_and_heaps),
        cmocka_unit_test(a_heap_is_evicted_with_its_last_allocation_and_counts_stay_even),
        cmocka_unit_test(slices_end_the_64_kib_for_each_buffer),
        cmocka_unit_test(guard_bytes_lie_inside_the_resource),
        cmocka_unit_test(any_refused_call_leaks_nothing_and_gives_its_own_result),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
