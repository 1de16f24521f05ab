/* The workarounds for Windows drivers, and rules that only Microsoft's documents tell. */
#include "support/d3d12_fixture.h"

#define AMD 0x1002
#define INTEL 0x8086
#define NVIDIA 0x10DE
#define DRIVER(a, b, c, d) ((uint64_t)(a) << 48 | (uint64_t)(b) << 32 | (uint64_t)(c) << 16 | (d))

typedef struct adapter {
    const char *name;
    uint32_t vendor, device;
    uint64_t driver;
    bool commits_2d, commits_the_rest, zeroes_textures;
} adapter;

static const adapter adapters[] = {
    {"Intel(R) HD Graphics 530", INTEL, 0x1912, .zeroes_textures = true},
    {"Intel(R) UHD Graphics 630", INTEL, 0x3E92, .commits_2d = true, .zeroes_textures = true},
    {"Intel(R) Iris(R) Plus Graphics", INTEL, 0x8A52, .commits_2d = true, .zeroes_textures = true},
    {"Intel(R) Iris(R) Xe Graphics", INTEL, 0x9A49, .commits_2d = true, .commits_the_rest = true},
    {"Intel(R) UHD Graphics 770", INTEL, 0x4680},
    {"Intel(R) HD Graphics", INTEL, 0x0046},
    {"AMD Radeon RX 6800", AMD, 0x73BF, DRIVER(31, 0, 24033, 1003), .commits_2d = true},
    {"AMD Radeon RX 6800", AMD, 0x73BF, DRIVER(32, 0, 13031, 8020), .commits_2d = true},
    {"AMD Radeon RX 6800", AMD, 0x73BF, DRIVER(32, 0, 13031, 8021)},
    {"AMD with a driver that does not tell", AMD, 0x73BF, .commits_2d = true},
    {"NVIDIA with the device ID of an Intel", NVIDIA, 0x3E92},
};

static sim_fixture start_on(const adapter *a, xh_d3d12_runtime runtime, bool no_workarounds)
{
    sim_d3d12_config config = sim_d3d12_config_of(SIM_D3D12_TIER_2);
    config.adapter_name = a->name;
    config.vendor_id = a->vendor;
    config.device_id = a->device;
    config.driver_version = a->driver;
    config.runtime = runtime;
    sim_fixture f = {.gpu = sim_d3d12_create(&config)};
    xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(f.gpu);
    desc.no_adapter_workarounds = no_workarounds;
    assert_ok(xh_d3d12_create_allocator(&desc, &f.allocator));
    return f;
}

static bool is_committed(const xh_allocation *allocation)
{
    return facts_of(allocation).is_committed;
}

static bool is_zeroed(const xh_allocation *allocation)
{
    return (facts_of(allocation).heap.desc.Flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED) == 0;
}

/* Twice, as the second of a kind takes the fast path. */
static void expect(sim_fixture f, adapter wanted)
{
    const xh_allocation_desc dedicated = {.placement = XH_PLACEMENT_DEDICATED};
    for (int round = 0; round < 2; round++) {
        assert_int_equal(is_committed(add_texture(&f, SQUARE(64, SAMPLED), DEFAULTS)), wanted.commits_2d);
        assert_int_equal(is_committed(add_texture(&f, SQUARE(64, TARGET), DEFAULTS)), wanted.commits_2d);
        assert_int_equal(is_committed(add_native(&f, native_texture(64, 0), DEFAULTS)), wanted.commits_2d);
        assert_int_equal(is_committed(add_texture(&f, SQUARE(16, SAMPLED, .depth = 4), DEFAULTS)),
                         wanted.commits_the_rest);
        assert_int_equal(is_committed(add_buffer(&f, KIB, XH_BUFFER_VERTEX, DEFAULTS)), wanted.commits_the_rest);
        assert_int_equal(is_zeroed(add_texture(&f, SQUARE(64, SAMPLED), dedicated)), wanted.zeroes_textures);
        assert_false(is_zeroed(add_buffer(&f, KIB, XH_BUFFER_VERTEX, dedicated)));
        free_kept(&f);
    }
    finish(&f);
}

static void each_adapter_gets_the_workarounds_of_its_driver(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(adapters); i++)
        expect(start_on(&adapters[i], XH_D3D12_RUNTIME_WINDOWS, false), adapters[i]);
}

static void they_can_be_turned_off_and_apply_to_windows_alone(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(adapters); i++) {
        expect(start_on(&adapters[i], XH_D3D12_RUNTIME_WINDOWS, true), (adapter){0});
        expect(start_on(&adapters[i], XH_D3D12_RUNTIME_VKD3D_PROTON, false), (adapter){0});
    }
}

static void who_asks_for_a_heap_still_gets_one(void **state)
{
    (void)state;
    sim_fixture f = start_on(&adapters[3], XH_D3D12_RUNTIME_WINDOWS, false);
    assert_false(is_committed(add_texture(&f, SQUARE(64, TARGET), WITH(.placement = XH_PLACEMENT_SUBALLOCATED))));
    assert_false(is_committed(add_texture(&f, SQUARE(64, TARGET), WITH(.can_alias = true))));
    const xh_allocation_desc slice = {.placement = XH_PLACEMENT_SLICE};
    const xh_allocation *first = add_buffer(&f, 256, XH_BUFFER_VERTEX, slice);
    assert_ptr_equal(xh_d3d12_resource(add_buffer(&f, 256, XH_BUFFER_VERTEX, slice)), xh_d3d12_resource(first));
    finish(&f);
}

/* Whatever the processor: the documentation of Map knows no exception for ARM. */
static void cached_memory_needs_no_coherent_uma(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_UMA);
    assert_string_equal(type_name(&f, add_buffer(&f, KIB, 0, WITH(.access = XH_ACCESS_READ))), "READBACK");
    finish(&f);
}

static void castable_formats_need_enhanced_barriers_too(void **state)
{
    (void)state;
    sim_d3d12_config config = sim_d3d12_config_of(SIM_D3D12_NEWEST);
    config.lacks_enhanced_barriers = true;
    sim_fixture f = start_with(config, NULL);
    assert_false(xh_d3d12_get_capabilities(f.allocator)->castable_formats);
    xh_d3d12_resource_desc desc = native_texture(16, 0);
    desc.castable_formats = &(const DXGI_FORMAT){DXGI_FORMAT_R32_UINT};
    desc.castable_format_count = 1;
    xh_allocation *texture = NULL;
    assert_fails(xh_d3d12_create_resource(f.allocator, &desc, NULL, &texture), XH_ERROR_UNSUPPORTED,
                 "enhanced barriers");
    finish(&f);
}

/* The system would round any other size up, unseen by the counts and of no use to anybody. */
static void a_heap_is_a_multiple_of_its_alignment(void **state)
{
    (void)state;
    for (int model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start((sim_d3d12_model)model);
        for (uint32_t i = 1; i <= 40; i++) {
            add_buffer(&f, i * 300 * KIB, XH_BUFFER_VERTEX, DEFAULTS);
            add_buffer(&f, i * 30 * KIB, 0, WITH(.access = XH_ACCESS_WRITE));
            add_texture(&f, SQUARE(i * 30, TARGET), DEFAULTS);
            add_texture(&f, SQUARE(i * 30, SAMPLED), DEFAULTS);
        }
        for (size_t i = 0; i < f.kept_count; i++) {
            const D3D12_HEAP_DESC heap = facts_of(f.kept[i]).heap.desc;
            assert_true(is_committed(f.kept[i]) || heap.SizeInBytes % heap.Alignment == 0);
        }
        finish(&f);
    }
}

static void a_size_that_has_wrapped_in_the_driver_is_not_believed(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    f.gpu->config.wraps_sizes = true;
    xh_allocation *texture = NULL;
    const xh_texture_desc desc = SQUARE(16000, SAMPLED, .layers = 5, .format = XH_FORMAT_RGBA8_UNORM);
    assert_fails(xh_create_texture(f.allocator, &desc, NULL, &texture), XH_ERROR_TOO_LARGE, "bytes");
    finish(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_adapter_gets_the_workarounds_of_its_driver),
        cmocka_unit_test(they_can_be_turned_off_and_apply_to_windows_alone),
        cmocka_unit_test(who_asks_for_a_heap_still_gets_one),
        cmocka_unit_test(cached_memory_needs_no_coherent_uma),
        cmocka_unit_test(castable_formats_need_enhanced_barriers_too),
        cmocka_unit_test(a_heap_is_a_multiple_of_its_alignment),
        cmocka_unit_test(a_size_that_has_wrapped_in_the_driver_is_not_believed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
