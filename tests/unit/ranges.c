/* The sub-allocator against a plain list of what is allocated, with its invariants checked after every step. */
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
    xh_range *allocated[SLOTS];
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
static size_t check_free_lists(const xh_tlsf *tlsf)
{
    size_t listed = 0;
    assert_true(tlsf->first[0] == &tlsf->end && tlsf->end.free_size == 0);
    for (uint32_t bin = 1; bin < XH_BIN_COUNT; bin++) {
        const bool is_filled = tlsf->first[bin] != &tlsf->end;
        if (is_filled != (tlsf->filled[bin / 64] >> (bin % 64) & 1))
            fail_msg("the bits of bin %u are wrong", bin);
        for (xh_range *const *link = &tlsf->first[bin]; *link != &tlsf->end; link = &(*link)->next, listed++)
            assert_true((*link)->listed_at == link && xh_bin_of((*link)->free_size) == bin);
    }
    return listed;
}

/* Gives the number of its free ranges that must be listed. */
static size_t check_links(const xh_span *span, xh_algorithm algorithm)
{
    size_t free_ranges = 0;
    for (const xh_range *range = &span->head; range != &span->tail; range = range->after) {
        assert_true(range->after->before == range && range->after->span == span);
        assert_int_equal(range->free_size,
                         algorithm == XH_ALGORITHM_GENERAL ? range->after->offset - xh_range_end(range) : 0);
        free_ranges += range->free_size != 0;
    }
    return free_ranges;
}

static void check(const world *w)
{
    size_t free_ranges = 0;
    for (size_t s = 0; s < SPANS; s++) {
        free_ranges += check_links(&w->spans[s], w->ranges.algorithm);
        uint64_t expected = 0, found = 0, end = 0;
        for (size_t i = 0; i < SLOTS; i++)
            expected += w->allocated[i] && w->allocated[i]->span == &w->spans[s];
        for (const xh_range *range = xh_next_range(&w->spans[s].head); range; range = xh_next_range(range), found++) {
            assert_true(range->offset >= end && xh_range_fits(range->offset, range->size, xh_span_size(&w->spans[s])));
            assert_ptr_equal(w->allocated[((const record *)range)->owners_word], range);
            end = range->offset + range->size;
        }
        assert_int_equal(found, expected);
    }
    assert_int_equal(w->ranges.tlsf ? check_free_lists(w->ranges.tlsf) : 0, free_ranges);
}

static void hold(world *w, size_t slot, xh_range *range)
{
    w->allocated[slot] = range;
    if (range)
        ((record *)range)->owners_word = slot;
}

static void free_slot(world *w, size_t slot)
{
    const int64_t calls = w->host.calls;
    if (w->allocated[slot])
        xh_ranges_free_in(&w->ranges, w->allocated[slot]->span, w->allocated[slot]);
    w->allocated[slot] = NULL;
    assert_int_equal(w->host.calls, calls);
}

static void destroy_world(world *w)
{
    for (size_t i = 0; i < SLOTS; i++)
        free_slot(w, i);
    check(w);
    for (size_t i = 0; i < SPANS; i++) {
        assert_true(xh_span_is_empty(&w->spans[i]));
        xh_ranges_remove_span(&w->ranges, &w->spans[i]);
    }
    assert_int_equal(w->ranges.tlsf ? check_free_lists(w->ranges.tlsf) : 0, 0);
    assert_int_equal(w->ranges.used_records, 0);
    xh_ranges_clear(&w->ranges);
    assert_int_equal(w->host.live, 0);
    free(w);
}

static bool some_free_range_fits(const world *w, uint64_t size, uint64_t alignment)
{
    for (size_t s = 0; s < SPANS; s++) {
        uint64_t start = 0;
        for (const xh_range *range = &w->spans[s].head; range;) {
            range = xh_next_range(range);
            if (xh_range_fits(xh_align_up(start, alignment), size, range ? range->offset : xh_span_size(&w->spans[s])))
                return true;
            start = range ? range->offset + range->size : 0;
        }
    }
    return false;
}

static void allocate_anywhere(world *w, size_t slot)
{
    const uint64_t span_size = xh_span_size(&w->spans[0]), size = rng_size(&w->random, 1, span_size);
    const uint64_t alignment = UINT64_C(1) << rng_below(&w->random, xh_highest_bit(span_size) + 1);
    const bool thorough = rng_below(&w->random, 2), fits = some_free_range_fits(w, size, alignment);
    xh_range *range = xh_ranges_allocate(&w->ranges, size, alignment, thorough ? SIZE_MAX : XH_SHORT_SEARCH);
    if (range)
        assert_true(range->size == size && range->offset % alignment == 0);
    else if (thorough)
        assert_false(fits);
    else if (size < XH_MAX_SIZE / 4 && alignment < XH_MAX_SIZE / 4)
        assert_false(some_free_range_fits(w, 2 * (size + alignment), 1));
    hold(w, slot, range);
}

static void allocate_at_offset(world *w, size_t slot)
{
    xh_range *before = &w->spans[rng_below(&w->random, SPANS)].head;
    while (before && (before->free_size == 0 || rng_below(&w->random, 3) == 0))
        before = before->after;
    if (!before)
        return;
    const uint64_t size = rng_size(&w->random, 1, before->free_size);
    const uint64_t offset = xh_range_end(before) + rng_below(&w->random, before->free_size - size + 1);
    hold(w, slot, xh_ranges_allocate_at(&w->ranges, before, offset, size));
    assert_true(w->allocated[slot]->offset == offset && w->allocated[slot]->size == size);
}

static void shuffle_records(world *w, size_t slot)
{
    xh_range *range = w->allocated[slot], *other = w->allocated[rng_below(&w->random, SLOTS)];
    const xh_range was = *range;
    if (other && other != range) {
        xh_range_swap(range, other);
    } else {
        other = xh_ranges_new_record(&w->ranges);
        xh_range_replace(range, other);
        xh_ranges_free_record(&w->ranges, range);
        hold(w, slot, other);
    }
    assert_true(other->span == was.span && other->offset == was.offset && other->size == was.size);
}

static void general_ranges_never_overlap_and_miss_no_free_range(void **state)
{
    (void)state;
    static const uint64_t span_sizes[] = {7, 100, 4097, 50331648, UINT64_C(1) << 40, XH_MAX_SIZE};
    for (uint64_t seed = 0; seed < 4 * COUNT_OF(span_sizes); seed++) {
        world *w = create_world(XH_ALGORITHM_GENERAL, seed, span_sizes[seed % COUNT_OF(span_sizes)]);
        for (int step = 0; step < 1500; step++) {
            const size_t slot = rng_below(&w->random, SLOTS);
            const bool unusual = rng_below(&w->random, 4) == 0;
            assert_true(xh_ranges_prepare(&w->ranges));
            if (w->allocated[slot])
                (unusual ? shuffle_records : free_slot)(w, slot);
            else
                (unusual ? allocate_at_offset : allocate_anywhere)(w, slot);
            check(w);
        }
        destroy_world(w);
    }
}

static void allocate_linear(world *w, size_t slot, bool two_ended)
{
    xh_span *span = &w->spans[rng_below(&w->random, SPANS)];
    const uint64_t size = rng_size(&w->random, 1, xh_span_size(span));
    const uint64_t alignment = UINT64_C(1) << rng_below(&w->random, 1 + xh_highest_bit(xh_span_size(span)));
    const bool was_empty = xh_span_is_empty(span);
    xh_range *range =
        xh_ranges_allocate_linear(&w->ranges, span, size, alignment, two_ended && rng_below(&w->random, 2));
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
            free_slot(w, slot);
            check(w);
            if (rng_below(&w->random, 4))
                allocate_linear(w, slot, seed >= 12);
            check(w);
        }
        destroy_world(w);
    }
}

static void an_allocated_span_never_reaches_the_free_lists(void **state)
{
    (void)state;
    world *w = create_world(XH_ALGORITHM_GENERAL, 0, 100);
    xh_span own;
    assert_true(xh_ranges_prepare(&w->ranges));
    xh_range *whole = xh_ranges_add_allocated_span(&w->ranges, &own, 1000);
    assert_true(whole->offset == 0 && whole->size == 1000);
    assert_int_equal(check_links(&own, XH_ALGORITHM_GENERAL), 0);
    assert_true(xh_ranges_prepare(&w->ranges));
    assert_null(xh_ranges_allocate(&w->ranges, 500, 1, SIZE_MAX));
    xh_ranges_free(&w->ranges, whole);
    xh_ranges_remove_span(&w->ranges, &own);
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
        cmocka_unit_test(general_ranges_never_overlap_and_miss_no_free_range),
        cmocka_unit_test(linear_ranges_never_overlap_in_any_order_of_freeing),
        cmocka_unit_test(an_allocated_span_never_reaches_the_free_lists),
        cmocka_unit_test(size_steps_rise_and_stay_within_the_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
