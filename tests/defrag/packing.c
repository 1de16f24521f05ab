/* How tightly seeded mixtures end up. The simulated drivers check every new place for overlap and granularity. */
#include "support/sim_fixture.h"

typedef struct mixture {
    uint64_t bytes;
    uint64_t smallest;
    uint64_t largest;
    uint32_t texture_percent;
    uint32_t pinned_percent;
} mixture;

static xh_allocation *create_member(const sim_fixture *s, const mixture *mix, rng *random)
{
    const uint64_t size = rng_size(random, mix->smallest, mix->largest);
    const xh_allocation_desc desc = {.placement = XH_PLACEMENT_SUBALLOCATED,
                                     .pinned = rng_below(random, 100) < mix->pinned_percent,
                                     .alignment = rng_below(random, 16) == 0 ? 4096 : 0};
    xh_allocation *item = NULL;
    if (rng_below(random, 100) < mix->texture_percent) {
        const xh_texture_desc texture = {512, (uint32_t)(size / 2048 + 1), .format = XH_FORMAT_RGBA8_UNORM};
        assert_ok(xh_create_texture(s->allocator, &texture, &desc, &item));
    } else {
        assert_ok(xh_create_buffer(s->allocator, &(xh_buffer_desc){size, XH_BUFFER_VERTEX}, &desc, &item));
    }
    return item;
}

/* Fills mix->bytes, then frees a random three quarters. */
static allocation_set scatter(const sim_fixture *s, const mixture *mix, uint64_t seed)
{
    rng random = {seed};
    allocation_set c = {checked_calloc(1000000, sizeof(xh_allocation *)), 0};
    while (xh_get_counts(s->allocator, XH_ALL_HEAPS).block_bytes < mix->bytes)
        c.items[c.count++] = create_member(s, mix, &random);
    for (size_t i = 0; i < c.count; i++) {
        if (rng_below(&random, 4) != 0) {
            xh_free(c.items[i]);
            c.items[i] = NULL;
        }
    }
    mark_set(s, &c);
    return c;
}

static xh_statistics statistics_of(const sim_fixture *s)
{
    static xh_allocator_statistics statistics;
    assert_ok(xh_get_statistics(s->allocator, &statistics));
    return statistics.total;
}

SIM_FIXTURE_TEST(mixtures_end_with_little_more_than_they_need, 0)
{
    const mixture mixtures[] = {
        {2 * GIB, 4 * KIB, 16 * MIB, 50, 0}, {2 * GIB, 256, 4 * MIB, 0, 0}, {GIB, MIB, 2 * MIB, 100, 0}};
    for (uint64_t seed = 0; seed < 2 * COUNT_OF(mixtures); seed++) {
        allocation_set c = scatter(s, &mixtures[seed / 2], seed);
        const xh_defrag_totals totals =
            defragment(s->allocator, DEFRAG(.max_bytes = seed % 2 * 32 * MIB), copy_like_the_gpu, s);
        const xh_statistics after = statistics_of(s);
        assert_true(after.free_bytes < after.counts.block_bytes / (mixtures[seed / 2].smallest < MIB ? 25 : 10));
        assert_true(totals.bytes_moved < after.counts.block_bytes);
        check_marks(s, &c);
        free_set(&c);
        xh_trim(s->allocator);
    }
}

SIM_FIXTURE_TEST(any_mixture_keeps_its_contents_and_never_grows, .block_size = 8 * MIB)
{
    for (uint64_t seed = 0; seed < 24; seed++) {
        rng random = {seed};
        const uint64_t largest = rng_size(&random, 64 * KIB, 7 * MIB);
        const mixture mix = {rng_size(&random, 8 * MIB, 96 * MIB), rng_size(&random, 16, largest), largest,
                             (uint32_t)rng_below(&random, 100), (uint32_t)rng_below(&random, 2) * 5};
        allocation_set c = scatter(s, &mix, seed);
        const xh_counts before = xh_get_counts(s->allocator, XH_ALL_HEAPS);
        const xh_defrag_desc desc = {.max_moves = (uint32_t)rng_below(&random, 9), .only_empty_blocks = seed % 4 == 0};
        const xh_defrag_totals totals = defragment(s->allocator, &desc, copy_like_the_gpu, s);
        const xh_counts after = xh_get_counts(s->allocator, XH_ALL_HEAPS);
        assert_true(after.block_bytes + totals.bytes_freed <= before.block_bytes);
        assert_int_equal(after.allocation_count, before.allocation_count);
        assert_int_equal(after.allocation_bytes, before.allocation_bytes);
        check_marks(s, &c);
        free_set(&c);
        xh_trim(s->allocator);
    }
}

SIM_FIXTURE_TEST(free_space_within_a_block_is_joined, .block_size = 64 * MIB)
{
    allocation_set c = create_buffer_set(s->allocator, 64, MIB, NULL);
    thin_out(&c, 2);
    mark_set(s, &c);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL).moves, 16);
    assert_int_equal(statistics_of(s).largest_free_range, 32 * MIB);
    assert_int_equal(defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL).moves, 0);
    check_marks(s, &c);
    free_set(&c);
}

SIM_FIXTURE_TEST(small_ones_make_way_for_one_that_fits_no_gap, .block_size = 16 * MIB)
{
    allocation_set lesser = create_buffer_set(s->allocator, 256, 64 * KIB, NULL);
    allocation_set large = create_buffer_set(s->allocator, 1, 6 * MIB, NULL);
    thin_out(&lesser, 2);
    xh_set_pinned(lesser.items[lesser.count - 1], true);
    mark_set(s, &lesser);
    mark_set(s, &large);
    defragment(s->allocator, DEFRAG(.queue = s->queue), NULL, NULL);
    assert_int_equal(block_count(s->allocator), 1);
    check_marks(s, &lesser);
    check_marks(s, &large);
    free_set(&lesser);
    free_set(&large);
}

SIM_FIXTURE_TEST(a_hundred_thousand_slices_are_packed_in_small_passes, 0)
{
    allocation_set c = create_buffer_set(s->allocator, 200000, 256, DESC(.placement = XH_PLACEMENT_SLICE));
    thin_out(&c, 2);
    mark_set(s, &c);
    defragment(s->allocator, DEFRAG(.max_moves = 16), copy_like_the_gpu, s);
    const xh_statistics after = statistics_of(s);
    assert_true(after.free_bytes < after.counts.block_bytes / 16);
    check_marks(s, &c);
    free_set(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixtures_end_with_little_more_than_they_need),
        cmocka_unit_test(any_mixture_keeps_its_contents_and_never_grows),
        cmocka_unit_test(free_space_within_a_block_is_joined),
        cmocka_unit_test(small_ones_make_way_for_one_that_fits_no_gap),
        cmocka_unit_test(a_hundred_thousand_slices_are_packed_in_small_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
