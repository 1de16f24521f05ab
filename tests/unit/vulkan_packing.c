/* xh_pack_transients on random render graphs. The simulated device only lends its granularity. */
#include "sim/vulkan.h"
#include "support/random.h"
#include "support/test.h"

static bool used_together(const xh_transient *a, const xh_transient *b)
{
    return a->first_use <= b->last_use && b->first_use <= a->last_use;
}

static bool may_be_neighbours(xh_contents a, xh_contents b)
{
    return a != XH_CONTENTS_ANY && b != XH_CONTENTS_ANY && (a == XH_CONTENTS_BUFFERS) == (b == XH_CONTENTS_BUFFERS);
}

static void check_packing(const xh_transient *items, size_t count, const xh_packing *packing, uint64_t granularity)
{
    for (const xh_transient *a = items; a < items + count; a++) {
        assert_true(a->group < packing->group_count);
        const xh_requirements *group = &packing->groups[a->group], *needs = &a->requirements;
        assert_true(a->offset % needs->alignment == 0 && group->alignment >= needs->alignment);
        assert_true(a->offset + needs->size <= group->size);
        assert_true(needs->memory_types == 0 || (group->memory_types && !(group->memory_types & ~needs->memory_types)));
        for (const xh_transient *b = items; b < a; b++) {
            const uint64_t page = may_be_neighbours(needs->contents, b->requirements.contents) ? 1 : granularity;
            assert_true(a->group != b->group || !used_together(a, b) ||
                        (a->offset + needs->size - 1) / page < b->offset / page ||
                        (b->offset + b->requirements.size - 1) / page < a->offset / page);
        }
    }
}

/* No packing can be smaller than the busiest pass. */
static uint64_t busiest_pass(const xh_transient *items, size_t count)
{
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t sum = 0;
        for (size_t j = 0; j < count; j++)
            sum += items[j].first_use <= items[i].first_use && items[i].first_use <= items[j].last_use
                       ? items[j].requirements.size
                       : 0;
        most = sum > most ? sum : most;
    }
    return most;
}

static void random_graphs_are_packed_safely_and_tightly(void **state)
{
    (void)state;
    static const uint32_t masks[] = {0, 0x3, 0x1, 0x2};
    for (uint64_t seed = 0; seed < 180; seed++) {
        sim_vk *gpu = sim_vk_open(seed % 3 == 0 ? SIM_INTEL_ARC : seed % 3 == 1 ? SIM_NV_BAR : SIM_MALI);
        xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
        rng random = {seed};
        const bool masked = seed % 2;
        xh_transient items[150];
        const size_t count = rng_size(&random, 1, COUNT_OF(items));
        for (size_t i = 0; i < count; i++) {
            const uint32_t first = (uint32_t)rng_below(&random, 40);
            const xh_requirements needs = {rng_size(&random, 1, 32 * MIB), UINT64_C(1) << rng_below(&random, 13),
                                           masked ? masks[rng_below(&random, 4)] : 0,
                                           (xh_contents)rng_below(&random, 4)};
            items[i] = (xh_transient){needs, first, first + (uint32_t)rng_size(&random, 1, 30) - 1};
        }
        xh_packing packing;
        assert_ok(xh_pack_transients(allocator, items, count, &packing));
        check_packing(items, count, &packing, gpu->config.granularity);
        assert_in_range(packing.group_count, 1, masked ? 2 : 1);
        if (!masked)
            assert_true(packing.groups[0].size <= busiest_pass(items, count) * 3 / 2 + count * 8 * KIB);
        assert_int_equal(gpu->driver.memories_created, 0);
        sim_vk_close(gpu, allocator);
    }
}

static void the_longest_chain_needs_room_for_two(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    xh_transient *items = checked_calloc(XH_MAX_TRANSIENTS + 1, sizeof *items);
    for (uint32_t i = 0; i <= XH_MAX_TRANSIENTS; i++)
        items[i] = (xh_transient){{MIB, 256, 0, XH_CONTENTS_TARGETS}, UINT32_MAX - i - 1, UINT32_MAX - i};
    xh_packing packing;
    assert_fails(xh_pack_transients(allocator, items, XH_MAX_TRANSIENTS + 1, &packing), XH_ERROR_TOO_LARGE, "count");
    assert_ok(xh_pack_transients(allocator, items, XH_MAX_TRANSIENTS, &packing));
    assert_int_equal(packing.group_count, 1);
    assert_int_equal(packing.groups[0].size, 2 * MIB);
    free(items);
    sim_vk_close(gpu, allocator);
}

static void bad_graphs_are_refused(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
    xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
    xh_packing packing;
    assert_fails(xh_pack_transients(allocator, &(xh_transient){{KIB}, 2, 1}, 1, &packing), XH_ERROR_INVALID_ARGUMENT,
                 "last_use");
    assert_fails(xh_pack_transients(allocator, &(xh_transient){{0}}, 1, &packing), XH_ERROR_INVALID_ARGUMENT, "size");
    assert_fails(xh_pack_transients(allocator, &(xh_transient){{KIB, 48}}, 1, &packing), XH_ERROR_INVALID_ARGUMENT,
                 "alignment");
    assert_fails(xh_pack_transients(allocator, NULL, 1, &packing), XH_ERROR_INVALID_ARGUMENT, "transients");
    /* Sizes, and then alignments, whose sum would wrap round. */
    const xh_requirements huge[] = {{UINT64_C(1) << 63, 1}, {1, UINT64_C(1) << 63}};
    for (size_t i = 0; i < COUNT_OF(huge); i++) {
        xh_transient items[3] = {{huge[i]}, {huge[i]}, {huge[i]}};
        const xh_result result = xh_pack_transients(allocator, items, 3, &packing);
        if (result == XH_OK)
            check_packing(items, 3, &packing, 1024);
        else
            assert_int_equal(result, XH_ERROR_TOO_LARGE);
    }
    sim_vk_close(gpu, allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_graphs_are_packed_safely_and_tightly),
        cmocka_unit_test(the_longest_chain_needs_room_for_two),
        cmocka_unit_test(bad_graphs_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
