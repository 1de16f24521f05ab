/* Heap tiers, alignments, zeroing, and how often the runtime is asked. */
#include "support/d3d12_fixture.h"
#include "support/random.h"
#include "support/thread.h"

static uint32_t class_of(const xh_allocation *allocation)
{
    return facts_of(allocation).heap.desc.Flags & (D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS);
}

static bool is_tight(const xh_allocation *allocation)
{
    return (facts_of(allocation).desc.Flags & XH_D3D12_RESOURCE_FLAG_TIGHT) != 0;
}

static bool is_zeroed(const xh_allocation *allocation)
{
    return (facts_of(allocation).heap.desc.Flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED) == 0;
}

static void tier_1_keeps_each_class_in_its_own_heap(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    assert_int_equal(class_of(add_buffer(&f, 64 * KIB, XH_BUFFER_VERTEX, DEFAULTS)),
                     D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS);
    assert_int_equal(class_of(add_texture(&f, SQUARE(512, SAMPLED), DEFAULTS)),
                     D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES);
    assert_int_equal(class_of(add_texture(&f, SQUARE(512, TARGET), DEFAULTS)),
                     D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES);
    assert_int_equal(sim_calls(&f.gpu->driver, "CreateHeap"), 3);

    const uint64_t calls = f.gpu->driver.calls;
    xh_allocation *bare = NULL;
    assert_int_not_equal(xh_allocate(f.allocator, &(xh_requirements){.size = MIB}, NULL, &bare), XH_OK);
    assert_contains(xh_last_error(), "contents");
    assert_int_equal(f.gpu->driver.calls, calls);
    finish(&f);
}

static void only_heaps_for_buffers_or_targets_are_aligned_to_4_mib(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_1);
    assert_int_equal(facts_of(add_texture(&f, SQUARE(512, SAMPLED), DEFAULTS)).heap.desc.Alignment, 64 * KIB);
    assert_int_equal(facts_of(add_texture(&f, SQUARE(512, TARGET), DEFAULTS)).heap.desc.Alignment, 4 * MIB);
    assert_int_equal(facts_of(add_buffer(&f, 100, XH_BUFFER_VERTEX, DEFAULTS)).heap.desc.Alignment, 4 * MIB);
    assert_int_equal(xh_get_info(add_texture(&f, SQUARE(512, SAMPLED), WITH(.alignment = MIB))).offset % MIB, 0);
    finish(&f);
}

static void tier_2_mixes_classes_in_one_heap(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    add_buffer(&f, 64 * KIB, XH_BUFFER_VERTEX, DEFAULTS);
    add_texture(&f, SQUARE(512, SAMPLED), DEFAULTS);
    add_texture(&f, SQUARE(512, TARGET), DEFAULTS);
    xh_allocation *bare = NULL;
    assert_ok(xh_allocate(f.allocator, &(xh_requirements){.size = 64 * KIB}, NULL, &bare));
    assert_ptr_equal(xh_d3d12_heap(keep(&f, bare)), xh_d3d12_heap(f.kept[0]));
    assert_int_equal(sim_calls(&f.gpu->driver, "CreateHeap"), 1);
    finish(&f);
}

static void tight_alignment_is_used_only_where_it_is_legal(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_NEWEST);
    assert_int_equal(xh_get_info(add_texture(&f, SQUARE(64, SAMPLED), DEFAULTS)).size, 16 * KIB);
    xh_d3d12_resource_desc swizzled = native_texture(64, 0);
    swizzled.resource.Layout = D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE;
    assert_false(is_tight(add_native(&f, swizzled, DEFAULTS)));
    xh_d3d12_resource_desc buffer = native_buffer(256);
    buffer.resource.Flags = D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER;
    assert_false(is_tight(add_native(&f, buffer, DEFAULTS)));
    buffer = native_buffer(256);
    buffer.resource.Alignment = 64 * KIB;
    assert_false(is_tight(add_native(&f, buffer, DEFAULTS)));
    /* As GetDesc describes a tight buffer. */
    buffer.resource.Alignment = 64;
    buffer.resource.Flags = XH_D3D12_RESOURCE_FLAG_TIGHT;
    assert_true(is_tight(add_native(&f, buffer, DEFAULTS)));
    free_kept(&f);
    xh_trim(f.allocator);

    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    for (int i = 0; i < 100; i++) {
        xh_allocation *little = add_buffer(&f, 256, XH_BUFFER_UNIFORM, DEFAULTS);
        const uint64_t address = xh_gpu_address(little);
        assert_true(is_tight(little));
        assert_int_equal(address % 256, 0);
        lowest = address < lowest ? address : lowest;
        highest = address > highest ? address : highest;
    }
    assert_true(highest + 256 - lowest < 64 * KIB);
    finish(&f);
}

static void tight_buffers_share_no_page_with_small_textures(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_NEWEST);
    for (int i = 0; i < 50; i++) {
        const xh_allocation *buffer = add_buffer(&f, 300, XH_BUFFER_VERTEX, DEFAULTS);
        const xh_allocation *texture = add_texture(&f, SQUARE(16, SAMPLED), DEFAULTS);
        assert_ptr_not_equal(xh_d3d12_heap(buffer), xh_d3d12_heap(texture));
    }
    finish(&f);
}

static void tight_alignment_can_be_declined_and_is_dropped_for_a_driver_that_pads(void **state)
{
    (void)state;
    for (int pads = 0; pads < 2; pads++) {
        sim_fixture f = {.gpu = sim_d3d12_open(SIM_D3D12_NEWEST)};
        f.gpu->config.tight_padding = pads ? 16 : 0;
        xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(f.gpu);
        desc.no_tight_alignment = !pads;
        assert_ok(xh_d3d12_create_allocator(&desc, &f.allocator));
        assert_false(xh_d3d12_get_capabilities(f.allocator)->tight_alignment);
        assert_false(is_tight(add_buffer(&f, 256, XH_BUFFER_VERTEX, DEFAULTS)));
        finish(&f);
    }
}

static void small_textures_get_4_kib_and_large_ones_are_not_probed(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    const xh_texture_desc little[] = {
        SQUARE(64, SAMPLED),      {.width = 256, .dimension = XH_DIMENSION_1D}, SQUARE(16, .depth = 16),
        SQUARE(128, .layers = 8), SQUARE(256, .format = XH_FORMAT_BC7_UNORM),
    };
    for (size_t i = 0; i < COUNT_OF(little); i++)
        assert_int_equal(facts_of(add_texture(&f, little[i], DEFAULTS)).desc.Alignment, 4 * KIB);
    assert_int_equal(f.gpu->small_probes, COUNT_OF(little));

    const xh_texture_desc large[] = {SQUARE(1024, SAMPLED), {.width = 1024, .height = 4}, SQUARE(32, TARGET)};
    for (size_t i = 0; i < COUNT_OF(large); i++)
        assert_int_equal(facts_of(add_texture(&f, large[i], DEFAULTS)).offset % (64 * KIB), 0);
    assert_int_equal(f.gpu->small_probes, COUNT_OF(little));
    finish(&f);
}

static void a_declined_small_alignment_falls_back(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    f.gpu->config.declines_small_alignment = true;
    const xh_allocation *texture = add_texture(&f, SQUARE(32, SAMPLED), DEFAULTS);
    assert_int_equal(facts_of(texture).desc.Alignment, 0);
    assert_int_equal(xh_get_info(texture).size, 64 * KIB);
    finish(&f);
}

static void multisampled_targets_are_aligned_as_the_device_needs(void **state)
{
    (void)state;
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        const xh_allocation_desc placed = {.placement = XH_PLACEMENT_SUBALLOCATED};
        add_texture(&f, SQUARE(32, TARGET), placed);
        const sim_d3d12_resource_facts large =
            facts_of(add_texture(&f, (xh_texture_desc){.width = 1920, .height = 1080, .samples = 4, TARGET}, placed));
        assert_int_equal(large.offset % (4 * MIB), 0);
        assert_int_equal(large.heap.desc.Alignment, 4 * MIB);
        const xh_allocation *little = add_texture(&f, SQUARE(64, .samples = 4, TARGET), placed);
        assert_int_equal(xh_get_info(little).size, f.gpu->config.small_msaa_alignment ? 64 * KIB : 4 * MIB);
        finish(&f);
    }
}

static void a_larger_alignment_reaches_the_gpu_address(void **state)
{
    (void)state;
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        add_buffer(&f, 100, XH_BUFFER_VERTEX, DEFAULTS);
        for (uint64_t alignment = 512; alignment <= 4 * MIB; alignment *= 2) {
            assert_int_equal(xh_gpu_address(add_buffer(&f, 100, 0, WITH(.alignment = alignment))) % alignment, 0);
            const xh_allocation_desc dedicated = {.alignment = alignment, .placement = XH_PLACEMENT_DEDICATED};
            assert_int_equal(xh_gpu_address(add_buffer(&f, 100, 0, dedicated)) % alignment, 0);
        }
        finish(&f);
    }
}

static void only_placed_targets_need_a_clear(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    const xh_allocation_desc dedicated = {.placement = XH_PLACEMENT_DEDICATED};
    assert_true(xh_get_info(add_texture(&f, SQUARE(64, TARGET), DEFAULTS)).needs_clear);
    assert_false(xh_get_info(add_texture(&f, SQUARE(64, SAMPLED), DEFAULTS)).needs_clear);
    const xh_allocation *committed = add_texture(&f, SQUARE(64, TARGET), dedicated);
    assert_true(facts_of(committed).is_committed && is_zeroed(committed));
    assert_false(xh_get_info(committed).needs_clear);
    assert_null(xh_d3d12_heap(committed));

    const xh_allocation *host =
        add_texture(&f, SQUARE(64, TARGET), WITH(.placement = XH_PLACEMENT_DEDICATED, .can_alias = true));
    assert_true(xh_get_info(host).needs_clear && xh_d3d12_heap(host));
    xh_d3d12_resource_desc unzeroed = native_texture(64, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    unzeroed.heap_flags = D3D12_HEAP_FLAG_CREATE_NOT_ZEROED;
    assert_true(xh_get_info(add_native(&f, unzeroed, DEFAULTS)).needs_clear);
    finish(&f);
}

static void heaps_are_not_zeroed_unless_the_caller_or_the_runtime_insists(void **state)
{
    (void)state;
    for (int variant = 0; variant < 3; variant++) {
        sim_fixture f = {.gpu = sim_d3d12_open(variant == 2 ? SIM_D3D12_TIER_1 : SIM_D3D12_TIER_2)};
        xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(f.gpu);
        desc.zero_new_heaps = variant == 1;
        assert_ok(xh_d3d12_create_allocator(&desc, &f.allocator));
        assert_int_equal(is_zeroed(add_buffer(&f, 100, 0, DEFAULTS)), variant != 0);
        assert_int_equal(is_zeroed(add_buffer(&f, 100, 0, WITH(.placement = XH_PLACEMENT_DEDICATED))), variant != 0);
        finish(&f);
    }
}

static void a_known_resource_costs_one_call_to_create_and_one_to_free(void **state)
{
    (void)state;
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        uint64_t calls = 0;
        for (uint32_t round = 0; round < 2; round++) {
            calls = f.gpu->driver.calls;
            for (uint32_t i = 1; i <= 100; i++) {
                add_texture(&f, SQUARE(i, SAMPLED), DEFAULTS);
                add_buffer(&f, 100 * i + round, XH_BUFFER_VERTEX, DEFAULTS);
                free_kept(&f);
            }
        }
        const uint64_t others =
            sim_calls(&f.gpu->driver, "QueryVideoMemoryInfo") + sim_calls(&f.gpu->driver, "CreateHeap");
        assert_in_range(f.gpu->driver.calls - calls, 400, 400 + others);
        finish(&f);
    }
}

typedef struct churn {
    xh_allocator *allocator;
    int64_t wrong;
} churn;

/* More descriptions than the cache holds, so that slots are overwritten while other threads read them. */
static void measure_many(void *context, uint32_t index)
{
    churn *shared = context;
    for (uint32_t i = 0; i < 30000; i++) {
        const uint32_t n = (i * 2654435761U + index) % 3000;
        const xh_texture_desc texture = {
            .width = 128 * (2 + n % 60), .height = 128, .layers = 1 + n / 60, .format = XH_FORMAT_RGBA8_UNORM};
        xh_requirements needs = {0};
        const xh_result result = xh_get_texture_requirements(shared->allocator, &texture, &needs);
        counter_add(&shared->wrong, result != XH_OK || needs.size != UINT64_C(512) * texture.width * texture.layers);
    }
}

static void remembered_sizes_stay_right_among_threads(void **state)
{
    (void)state;
    sim_fixture f = start(SIM_D3D12_TIER_2);
    churn shared = {.allocator = f.allocator};
    run_on_threads(4, measure_many, &shared);
    assert_int_equal(shared.wrong, 0);
    finish(&f);
}

static xh_texture_desc random_texture(rng *random)
{
    const xh_dimension dimension = (xh_dimension)(XH_DIMENSION_1D + rng_below(random, 4));
    const uint32_t width = 1 + (uint32_t)rng_below(random, UINT64_C(4) << rng_below(random, 8));
    const uint32_t height = 1 + (uint32_t)rng_below(random, UINT64_C(4) << rng_below(random, 8));
    return (xh_texture_desc){
        .width = width,
        .height = dimension == XH_DIMENSION_1D     ? 1
                  : dimension == XH_DIMENSION_CUBE ? width
                                                   : height,
        .depth = dimension == XH_DIMENSION_3D ? 1 + (uint32_t)rng_below(random, 40) : 1,
        .mips = rng_below(random, 2) ? XH_ALL_MIPS : 1,
        .samples = rng_below(random, 2) ? 1 : 1U << rng_below(random, 5),
        .format = (xh_format)(1 + rng_below(random, XH_FORMAT_ETC2_RGB8_UNORM)),
        .usage = (xh_texture_usage)(rng_below(random, 2) | 1U << rng_below(random, 4)),
        .dimension = dimension,
    };
}

static void no_portable_texture_breaks_a_rule(void **state)
{
    (void)state;
    rng random = {24};
    for (sim_d3d12_model model = 0; model < SIM_D3D12_MODEL_COUNT; model++) {
        sim_fixture f = start(model);
        uint32_t created = 0;
        for (int i = 0; i < 10000; i++) {
            const xh_texture_desc texture = random_texture(&random);
            xh_allocation *allocation = NULL;
            const xh_result result = xh_create_texture(f.allocator, &texture, NULL, &allocation);
            assert_true(result == XH_OK || result == XH_ERROR_UNSUPPORTED_FORMAT || result == XH_ERROR_CONFLICT ||
                        result == XH_ERROR_INVALID_ARGUMENT);
            sim_assert_no_violation(&f.gpu->driver);
            created += result == XH_OK;
            if (f.kept_count == 100)
                free_kept(&f);
            keep(&f, allocation);
        }
        assert_true(created > 2000);
        finish(&f);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tier_1_keeps_each_class_in_its_own_heap),
        cmocka_unit_test(only_heaps_for_buffers_or_targets_are_aligned_to_4_mib),
        cmocka_unit_test(tier_2_mixes_classes_in_one_heap),
        cmocka_unit_test(tight_alignment_is_used_only_where_it_is_legal),
        cmocka_unit_test(tight_buffers_share_no_page_with_small_textures),
        cmocka_unit_test(tight_alignment_can_be_declined_and_is_dropped_for_a_driver_that_pads),
        cmocka_unit_test(small_textures_get_4_kib_and_large_ones_are_not_probed),
        cmocka_unit_test(a_declined_small_alignment_falls_back),
        cmocka_unit_test(multisampled_targets_are_aligned_as_the_device_needs),
        cmocka_unit_test(a_larger_alignment_reaches_the_gpu_address),
        cmocka_unit_test(only_placed_targets_need_a_clear),
        cmocka_unit_test(heaps_are_not_zeroed_unless_the_caller_or_the_runtime_insists),
        cmocka_unit_test(a_known_resource_costs_one_call_to_create_and_one_to_free),
        cmocka_unit_test(remembered_sizes_stay_right_among_threads),
        cmocka_unit_test(no_portable_texture_breaks_a_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
