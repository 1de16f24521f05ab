/* The sub-allocator against a plain list of what is taken, with its invariants checked after every step. */
#include "common/suballoc/ranges.h"
#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"

enum {
    SPANS = 3,
    SLOTS = 60,
};

typedef struct record {
    xh_range range;
    uint64_t owners_word;
} record;

typedef struct world {
    counting_host host;
    xh_host_allocator callbacks;
    xh_ranges ranges;
    xh_span spans[SPANS];
    xh_range *taken[SLOTS];
    rng random;
} world;

static world *create_world(xh_algorithm algorithm, uint64_t seed, uint64_t span_size)
{
    world *w = checked_calloc(1, sizeof *w);
    w->callbacks = counting_host_allocator(&w->host);
    w->random.state = seed;
    xh_ranges_init(&w->ranges, algorithm, sizeof(record), &w->callbacks);
    for (size_t i = 0; i < SPANS; i++) {
        assert_true(xh_ranges_prepare(&w->ranges));
        xh_ranges_add_span(&w->ranges, &w->spans[i], span_size - i * (span_size / 7));
    }
    return w;
}

/* Gives the number of ranges that they list. */
static size_t check_bins(const xh_bins *bins)
{
    size_t listed = 0;
    assert_true(bins->first[0] == &bins->end && bins->end.gap == 0);
    for (uint32_t bin = 1; bin < XH_BIN_COUNT; bin++) {
        const bool is_filled = bins->first[bin] != &bins->end;
        if (is_filled != (bins->filled[bin / 64] >> (bin % 64) & 1))
            fail_msg("the bits of bin %u are wrong", bin);
        for (xh_range *const *link = &bins->first[bin]; *link != &bins->end; link = &(*link)->next, listed++)
            assert_true((*link)->listed_at == link && xh_bin_holding((*link)->gap) == bin);
    }
    for (xh_range *const *link = &bins->first[XH_SLIVER_BIN]; *link != &bins->end; link = &(*link)->next, listed++)
        assert_true((*link)->listed_at == link && (*link)->gap != 0);
    return listed;
}

/* Gives the number of its gaps that must be listed. */
static size_t check_links(const xh_span *span, xh_algorithm algorithm)
{
    size_t gaps = 0;
    for (const xh_range *range = &span->head; range != &span->tail; range = range->after) {
        assert_true(range->after->before == range && range->after->span == span);
        assert_int_equal(range->gap,
                         algorithm == XH_ALGORITHM_GENERAL ? range->after->offset - xh_range_end(range) : 0);
        gaps += range->gap != 0;
    }
    return gaps;
}

static void check(const world *w)
{
    size_t gaps = 0;
    for (size_t s = 0; s < SPANS; s++) {
        gaps += check_links(&w->spans[s], w->ranges.algorithm);
        uint64_t expected = 0, found = 0, end = 0;
        for (size_t i = 0; i < SLOTS; i++)
            expected += w->taken[i] && w->taken[i]->span == &w->spans[s];
        for (const xh_range *range = xh_next_taken(&w->spans[s].head); range; range = xh_next_taken(range), found++) {
            assert_true(range->offset >= end && xh_range_fits(range->offset, range->size, xh_span_size(&w->spans[s])));
            assert_ptr_equal(w->taken[((const record *)range)->owners_word], range);
            end = range->offset + range->size;
        }
        assert_int_equal(found, expected);
    }
    assert_int_equal(w->ranges.bins ? check_bins(w->ranges.bins) : 0, gaps);
}

static void hold(world *w, size_t slot, xh_range *range)
{
    w->taken[slot] = range;
    if (range)
        ((record *)range)->owners_word = slot;
}

static void give(world *w, size_t slot)
{
    const int64_t calls = w->host.calls;
    if (w->taken[slot])
        xh_ranges_give_to(&w->ranges, w->taken[slot]->span, w->taken[slot]);
    w->taken[slot] = NULL;
    assert_int_equal(w->host.calls, calls);
}

static void destroy_world(world *w)
{
    for (size_t i = 0; i < SLOTS; i++)
        give(w, i);
    check(w);
    for (size_t i = 0; i < SPANS; i++) {
        assert_true(xh_span_is_empty(&w->spans[i]));
        xh_ranges_remove_span(&w->ranges, &w->spans[i]);
    }
    assert_int_equal(w->ranges.bins ? check_bins(w->ranges.bins) : 0, 0);
    assert_int_equal(w->ranges.used_records, 0);
    xh_ranges_clear(&w->ranges);
    assert_int_equal(w->host.live, 0);
    free(w);
}

static bool some_gap_fits(const world *w, uint64_t size, uint64_t alignment)
{
    for (size_t s = 0; s < SPANS; s++) {
        uint64_t start = 0;
        for (const xh_range *range = &w->spans[s].head; range;) {
            range = xh_next_taken(range);
            if (xh_range_fits(xh_align_up(start, alignment), size, range ? range->offset : xh_span_size(&w->spans[s])))
                return true;
            start = range ? range->offset + range->size : 0;
        }
    }
    return false;
}

static void take_anywhere(world *w, size_t slot)
{
    const uint64_t span_size = xh_span_size(&w->spans[0]), size = rng_size(&w->random, 1, span_size);
    const uint64_t alignment = UINT64_C(1) << rng_below(&w->random, xh_highest_bit(span_size) + 1);
    const bool thorough = rng_below(&w->random, 2), fits = some_gap_fits(w, size, alignment);
    xh_ranges_offer_slivers(&w->ranges);
    xh_range *range = xh_ranges_take(&w->ranges, size, alignment, thorough ? SIZE_MAX : XH_QUICK_SEARCH);
    if (range)
        assert_true(range->size == size && range->offset % alignment == 0);
    else if (thorough)
        assert_false(fits);
    else if (size < XH_MAX_SIZE / 4 && alignment < XH_MAX_SIZE / 4)
        assert_false(some_gap_fits(w, 2 * (size + alignment), 1));
    hold(w, slot, range);
}

static void take_leaving_a_sliver(world *w, size_t slot)
{
    const uint64_t size = rng_size(&w->random, 1, xh_span_size(&w->spans[0]));
    const uint64_t alignment = UINT64_C(1) << rng_below(&w->random, xh_highest_bit(size) + 1);
    xh_range *range = xh_ranges_take_first(&w->ranges, size, alignment, size, rng_below(&w->random, 2));
    if (range) {
        assert_true(range->size == size && range->offset % alignment == 0);
        assert_int_equal(w->ranges.bins->first[XH_SLIVER_BIN] == range, range->gap != 0 && range->gap <= size);
    }
    hold(w, slot, range);
}

static void take_in_a_gap(world *w, size_t slot)
{
    xh_range *before = &w->spans[rng_below(&w->random, SPANS)].head;
    while (before && (before->gap == 0 || rng_below(&w->random, 3) == 0))
        before = before->after;
    if (!before)
        return;
    const uint64_t size = rng_size(&w->random, 1, before->gap);
    const uint64_t offset = xh_range_end(before) + rng_below(&w->random, before->gap - size + 1);
    hold(w, slot, xh_ranges_take_at(&w->ranges, before, offset, size));
    assert_true(w->taken[slot]->offset == offset && w->taken[slot]->size == size);
}

static void shuffle_records(world *w, size_t slot)
{
    xh_range *range = w->taken[slot], *other = w->taken[rng_below(&w->random, SLOTS)];
    const xh_range was = *range;
    if (other && other != range) {
        xh_range_swap(range, other);
    } else {
        other = xh_ranges_take_record(&w->ranges);
        xh_range_replace(range, other);
        xh_ranges_give_record(&w->ranges, range);
        hold(w, slot, other);
    }
    assert_true(other->span == was.span && other->offset == was.offset && other->size == was.size);
}

static void general_ranges_never_overlap_and_miss_no_gap(void **state)
{
    (void)state;
    static const uint64_t span_sizes[] = {7, 100, 4097, 50331648, UINT64_C(1) << 40, XH_MAX_SIZE};
    for (uint64_t seed = 0; seed < 4 * COUNT_OF(span_sizes); seed++) {
        world *w = create_world(XH_ALGORITHM_GENERAL, seed, span_sizes[seed % COUNT_OF(span_sizes)]);
        for (int step = 0; step < 1500; step++) {
            const size_t slot = rng_below(&w->random, SLOTS);
            const bool unusual = rng_below(&w->random, 4) == 0;
            assert_true(xh_ranges_prepare(&w->ranges));
            if (w->taken[slot])
                (unusual ? shuffle_records : give)(w, slot);
            else if (step % 100 < 40)
                take_leaving_a_sliver(w, slot);
            else
                (unusual ? take_in_a_gap : take_anywhere)(w, slot);
            check(w);
        }
        destroy_world(w);
    }
}

static void take_linear(world *w, size_t slot, bool two_ended)
{
    xh_span *span = &w->spans[rng_below(&w->random, SPANS)];
    const uint64_t size = rng_size(&w->random, 1, xh_span_size(span));
    const uint64_t alignment = UINT64_C(1) << rng_below(&w->random, 1 + xh_highest_bit(xh_span_size(span)));
    const bool was_empty = xh_span_is_empty(span);
    xh_range *range = xh_ranges_take_linear(&w->ranges, span, size, alignment, two_ended && rng_below(&w->random, 2));
    assert_true(range ? range->size == size && range->offset % alignment == 0 && range->span == span : !was_empty);
    hold(w, slot, range);
}

static void linear_ranges_never_overlap_in_any_order_of_freeing(void **state)
{
    (void)state;
    static const uint64_t span_sizes[] = {9, 1000, UINT64_C(1) << 33, XH_MAX_SIZE};
    for (uint64_t seed = 0; seed < 24; seed++) {
        world *w = create_world(XH_ALGORITHM_LINEAR, seed, span_sizes[seed % COUNT_OF(span_sizes)]);
        for (size_t step = 0; step < 1500; step++) {
            /* In turn, slots make a ring. */
            const size_t slot = seed % 3 ? rng_below(&w->random, seed % 3 == 1 ? 8 : SLOTS) : step % 20;
            assert_true(xh_ranges_prepare(&w->ranges));
            give(w, slot);
            check(w);
            if (rng_below(&w->random, 4))
                take_linear(w, slot, seed >= 12);
            check(w);
        }
        destroy_world(w);
    }
}

static void a_taken_span_never_reaches_the_bins(void **state)
{
    (void)state;
    world *w = create_world(XH_ALGORITHM_GENERAL, 0, 100);
    xh_span own;
    assert_true(xh_ranges_prepare(&w->ranges));
    xh_range *whole = xh_ranges_add_taken_span(&w->ranges, &own, 1000);
    assert_true(whole->offset == 0 && whole->size == 1000);
    assert_int_equal(check_links(&own, XH_ALGORITHM_GENERAL), 0);
    assert_true(xh_ranges_prepare(&w->ranges));
    assert_null(xh_ranges_take(&w->ranges, 500, 1, SIZE_MAX));
    xh_ranges_give(&w->ranges, whole);
    xh_ranges_remove_span(&w->ranges, &own);
    destroy_world(w);
}

static xh_range *take_through(world *w, xh_stash *stash)
{
    const bool is_open = xh_open_stash(&w->ranges, stash, false);
    assert_true(xh_ranges_prepare(&w->ranges));
    xh_range *range = xh_ranges_take(&w->ranges, 1, 1, SIZE_MAX);
    if (is_open)
        xh_close_stash(&w->ranges, stash);
    return range;
}

static void give_through(world *w, xh_stash *stash, xh_range *range)
{
    const bool is_open = xh_open_stash(&w->ranges, stash, true);
    xh_ranges_give(&w->ranges, range);
    if (is_open)
        xh_close_stash(&w->ranges, stash);
}

static void stashes_keep_records_apart_and_never_pile_them_up(void **state)
{
    (void)state;
    world *w = create_world(XH_ALGORITHM_GENERAL, 0, 1000);
    xh_stash first = {0}, second = {0};
    for (size_t i = 0; i < 20; i++)
        hold(w, i, take_through(w, i % 2 ? &first : &second));
    for (size_t i = 2; i < 20; i++)
        assert_int_equal((uintptr_t)w->taken[i] - (uintptr_t)w->taken[i - 2], w->ranges.record_size);
    for (size_t i = 0; i < 100000; i++) {
        give_through(w, &second, w->taken[i % 20]);
        hold(w, i % 20, take_through(w, &first));
    }
    assert_in_range(w->ranges.record_count + first.count + second.count, 20, 4000);

    /* Their records are gone once the ranges are cleared. */
    xh_ranges_clear(&w->ranges);
    memset(w->taken, 0, sizeof w->taken);
    assert_true(xh_ranges_prepare(&w->ranges));
    for (size_t i = 0; i < SPANS; i++)
        xh_ranges_add_span(&w->ranges, &w->spans[i], 1000);
    hold(w, 0, take_through(w, &second));
    assert_in_range(second.count, 1, 100);
    destroy_world(w);
}

static void size_steps_rise_and_stay_within_the_bins(void **state)
{
    (void)state;
    uint32_t previous = 0;
    for (uint32_t power = 2; power < 64; power++) {
        for (uint64_t size = (UINT64_C(1) << power) - 1; size <= (UINT64_C(1) << power) + 1; size++) {
            const uint32_t step = xh_size_step(size, XH_BIN_STEP_BITS);
            assert_in_range(step, previous, XH_BIN_COUNT - 2);
            assert_in_range(size, xh_step_size(step, XH_BIN_STEP_BITS), xh_step_size(step + 1, XH_BIN_STEP_BITS) - 1);
            previous = step;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(general_ranges_never_overlap_and_miss_no_gap),
        cmocka_unit_test(linear_ranges_never_overlap_in_any_order_of_freeing),
        cmocka_unit_test(a_taken_span_never_reaches_the_bins),
        cmocka_unit_test(stashes_keep_records_apart_and_never_pile_them_up),
        cmocka_unit_test(size_steps_rise_and_stay_within_the_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
