/* The virtual allocator, through its public calls. */
#include "support/counting_host.h"
#include "support/random.h"
#include "support/test.h"
#include "support/thread.h"

#include <crossheap/dump.h>
#include <crossheap/virtual.h>

#define REQUEST(...) (&(xh_virtual_request){__VA_ARGS__})

static xh_virtual *create(uint64_t size, xh_algorithm algorithm)
{
    xh_virtual *space = NULL;
    assert_ok(xh_create_virtual(&(xh_virtual_desc){size, algorithm}, &space));
    return space;
}

static xh_virtual_range *take_at(xh_virtual *space, const xh_virtual_request *request, uint64_t expected)
{
    xh_virtual_range *range = NULL;
    uint64_t offset = 0;
    assert_ok(xh_virtual_allocate(space, request, &range, &offset));
    assert_int_equal(offset, expected);
    return range;
}

static void assert_no_space(xh_virtual *space, const xh_virtual_request *request)
{
    xh_virtual_range *range = NULL;
    assert_fails(xh_virtual_allocate(space, request, &range, NULL), XH_ERROR_NO_SPACE, "");
}

/* It is one free range again if all of it can be taken at once. */
static void assert_whole_and_destroy(xh_virtual *space)
{
    const xh_counts counts = xh_virtual_get_counts(space);
    assert_int_equal(counts.allocation_count + counts.allocation_bytes, 0);
    take_at(space, REQUEST(counts.block_bytes), 0);
    xh_destroy_virtual(space);
}

static bool overlap(const xh_virtual_range *a, const xh_virtual_range *b)
{
    const xh_virtual_info first = xh_virtual_get_info(a), second = xh_virtual_get_info(b);
    return first.offset < second.offset + second.size && second.offset < first.offset + first.size;
}

static void a_gap_too_small_by_a_little_is_passed_over(void **state)
{
    (void)state;
    xh_virtual *space = create(50331648, XH_ALGORITHM_GENERAL);
    xh_virtual_range *ranges[3];
    assert_ok(xh_virtual_allocate(space, REQUEST(576, 2), &ranges[0], NULL));
    assert_ok(xh_virtual_allocate(space, REQUEST(648, 2), &ranges[1], NULL));
    xh_virtual_free(space, ranges[0]);
    assert_ok(xh_virtual_allocate(space, REQUEST(720, 2), &ranges[2], NULL));
    assert_false(overlap(ranges[1], ranges[2]));
    xh_virtual_free(space, ranges[1]);
    xh_virtual_free(space, ranges[2]);
    assert_whole_and_destroy(space);
}

static uint64_t near_a_power(uint32_t index)
{
    return (UINT64_C(1) << (index / 3 + 1)) - 1 + index % 3;
}

static void sizes_around_every_power_of_two_fit_exactly(void **state)
{
    (void)state;
    const uint32_t count = 3 * 63 - 1; /* up to 2^63 */
    for (uint32_t i = 0; i < 2 * count; i++) {
        const uint64_t total = near_a_power(i / 2);
        xh_virtual *space = create(total, (xh_algorithm)(i % 2));
        for (uint32_t j = 0; j < count; j++) {
            const uint64_t size = near_a_power(j);
            xh_virtual_range *first = NULL, *rest = NULL;
            if (size > total) {
                assert_fails(xh_virtual_allocate(space, REQUEST(size), &first, NULL), XH_ERROR_TOO_LARGE, "size");
                continue;
            }
            first = take_at(space, REQUEST(size), 0);
            assert_no_space(space, REQUEST(total - size + 1));
            if (size < total)
                rest = take_at(space, REQUEST(total - size), size);
            xh_virtual_free(space, first);
            xh_virtual_free(space, rest);
        }
        assert_whole_and_destroy(space);
    }
}

static bool run_is_free(const bool *used, uint64_t offset, uint64_t size)
{
    return memchr(used + offset, true, size) == NULL;
}

static bool any_run_is_free(const bool *used, uint64_t total, const xh_virtual_request *request)
{
    for (uint64_t offset = 0; offset + request->size <= total; offset += request->alignment) {
        if (run_is_free(used, offset, request->size))
            return true;
    }
    return false;
}

static void churn_against_a_bitmap(xh_algorithm algorithm, uint64_t seed)
{
    enum {
        TOTAL = 3001
    };
    bool used[TOTAL] = {0};
    xh_virtual_range *slots[150] = {0};
    xh_counts expected = {1, TOTAL};
    rng random = {seed};
    xh_virtual *space = NULL;
    assert_ok(xh_create_virtual(&(xh_virtual_desc){TOTAL, algorithm, .single_threaded = seed % 2}, &space));
    for (int step = 0; step < 5000; step++) {
        xh_virtual_range **slot = &slots[rng_below(&random, COUNT_OF(slots))];
        const xh_virtual_request request = {rng_size(&random, 1, 400), UINT64_C(1) << rng_below(&random, 7),
                                            algorithm == XH_ALGORITHM_LINEAR && rng_below(&random, 3) == 0, slot};
        uint64_t offset = 0;
        if (*slot) {
            const xh_virtual_info info = xh_virtual_get_info(*slot);
            assert_ptr_equal(info.user_data, slot);
            memset(used + info.offset, false, info.size);
            expected.allocation_count--, expected.allocation_bytes -= info.size;
            xh_virtual_free(space, *slot);
            *slot = NULL;
        } else if (xh_virtual_allocate(space, &request, slot, &offset) == XH_OK) {
            assert_true(offset % request.alignment == 0 && offset + request.size <= TOTAL);
            assert_true(run_is_free(used, offset, request.size));
            memset(used + offset, true, request.size);
            expected.allocation_count++, expected.allocation_bytes += request.size;
        } else if (algorithm == XH_ALGORITHM_GENERAL) {
            assert_false(any_run_is_free(used, TOTAL, &request));
        }
        const xh_counts counts = xh_virtual_get_counts(space);
        assert_memory_equal(&counts, &expected, sizeof counts);
    }
    xh_virtual_reset(space);
    assert_whole_and_destroy(space);
}

static void random_use_agrees_with_a_bitmap(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++)
        churn_against_a_bitmap(seed < 6 ? XH_ALGORITHM_GENERAL : XH_ALGORITHM_LINEAR, seed);
}

/* With so many ranges, giving one back is put off for a few calls, which must never show. */
static void a_crowded_space_gives_back_every_range_when_it_is_needed(void **state)
{
    (void)state;
    enum {
        COUNT = 6000
    };
    xh_virtual *space = create(COUNT * 10, XH_ALGORITHM_GENERAL);
    xh_virtual_range **ranges = checked_calloc(COUNT, sizeof *ranges);
    for (uint64_t i = 0; i < COUNT; i++)
        ranges[i] = take_at(space, REQUEST(10), i * 10);
    for (uint64_t i = 0; i < 300; i += 3) {
        xh_virtual_free(space, ranges[i]);
        xh_virtual_free(space, ranges[i + 1]);
        ranges[i] = take_at(space, REQUEST(20), i * 10);
        ranges[i + 1] = NULL;
        assert_no_space(space, REQUEST(1));
    }
    xh_virtual_free(space, ranges[COUNT - 1]);
    assert_int_equal(xh_virtual_get_counts(space).allocation_bytes, COUNT * 10 - 10);
    xh_virtual_free(space, ranges[COUNT - 2]);
    assert_int_equal(xh_virtual_get_statistics(space).largest_free_range, 20);
    for (uint64_t i = 0; i < COUNT - 2; i++)
        xh_virtual_free(space, ranges[i]);
    take_at(space, REQUEST(10), 0);
    xh_virtual_reset(space);
    free(ranges);
    assert_whole_and_destroy(space);
}

static void a_stack_reuses_its_top_and_not_its_middle(void **state)
{
    (void)state;
    xh_virtual *space = create(100, XH_ALGORITHM_LINEAR);
    take_at(space, REQUEST(10), 0);
    xh_virtual_range *middle = take_at(space, REQUEST(30, 16), 16), *top = take_at(space, REQUEST(30), 46);
    xh_virtual_free(space, middle);
    assert_no_space(space, REQUEST(25));
    xh_virtual_free(space, top);
    take_at(space, REQUEST(90), 10);
    xh_virtual_reset(space);
    assert_whole_and_destroy(space);
}

static void a_double_stack_meets_in_the_middle(void **state)
{
    (void)state;
    xh_virtual *space = create(100, XH_ALGORITHM_LINEAR);
    take_at(space, REQUEST(10, 8, true), 88);
    xh_virtual_range *upper = take_at(space, REQUEST(28, 1, true), 60), *lower = take_at(space, REQUEST(60), 0);
    assert_no_space(space, REQUEST(3));
    assert_no_space(space, REQUEST(3, 1, true));
    xh_virtual_free(space, upper);
    take_at(space, REQUEST(8, 1, true), 80);
    xh_virtual_free(space, lower);
    take_at(space, REQUEST(80, 1, true), 0);
    xh_destroy_virtual(space);
}

static void a_ring_serves_for_ever_while_its_load_fits(void **state)
{
    (void)state;
    /* Wrapping wastes less than one request, and each request less than its alignment. */
    xh_virtual *space = create(17 * (100 + 8), XH_ALGORITHM_LINEAR);
    xh_virtual_range *ring[16] = {0};
    rng random = {5};
    uint64_t end = 0, wraps = 0;
    for (size_t step = 0; step < 20000; step++) {
        xh_virtual_range **slot = &ring[step % COUNT_OF(ring)];
        const uint64_t size = 1 + rng_below(&random, 100);
        uint64_t offset = 0;
        xh_virtual_free(space, *slot);
        assert_ok(xh_virtual_allocate(space, REQUEST(size, 8), slot, &offset));
        assert_true(offset == 0 || offset == (end + 7) / 8 * 8);
        for (size_t i = 0; i < COUNT_OF(ring); i++)
            assert_true(&ring[i] == slot || !overlap(ring[i], *slot));
        wraps += offset == 0;
        end = offset + size;
    }
    assert_true(wraps > 500);
    xh_destroy_virtual(space);
}

static void a_request_larger_than_a_ring_leaves_it_whole(void **state)
{
    (void)state;
    xh_virtual *space = create(MIB, XH_ALGORITHM_LINEAR);
    xh_virtual_free(space, take_at(space, REQUEST(256 * KIB), 0));
    static const uint64_t sizes[] = {MIB + 1, 2 * MIB, 80 * MIB, UINT64_MAX};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        xh_virtual_range *range = NULL;
        assert_fails(xh_virtual_allocate(space, REQUEST(sizes[i / 2], 256, i % 2), &range, NULL), XH_ERROR_TOO_LARGE,
                     "size");
    }
    assert_whole_and_destroy(space);
}

static void bad_input_names_its_field(void **state)
{
    (void)state;
    xh_virtual *space = NULL;
    xh_virtual_range *range = NULL;
    assert_fails(xh_create_virtual(NULL, &space), XH_ERROR_INVALID_ARGUMENT, "desc");
    assert_fails(xh_create_virtual(&(xh_virtual_desc){0}, &space), XH_ERROR_INVALID_ARGUMENT, "size");
    assert_fails(xh_create_virtual(&(xh_virtual_desc){UINT64_MAX}, &space), XH_ERROR_TOO_LARGE, "size");
    assert_fails(xh_create_virtual(&(xh_virtual_desc){1, (xh_algorithm)2}, &space), XH_ERROR_INVALID_ARGUMENT,
                 "algorithm");
    space = create(100, XH_ALGORITHM_GENERAL);
    assert_fails(xh_virtual_allocate(space, REQUEST(0), &range, NULL), XH_ERROR_INVALID_ARGUMENT, "size");
    assert_fails(xh_virtual_allocate(space, REQUEST(1, 48), &range, NULL), XH_ERROR_INVALID_ARGUMENT, "alignment");
    assert_fails(xh_virtual_allocate(space, REQUEST(1, 1, true), &range, NULL), XH_ERROR_CONFLICT, "from_top");
    assert_fails(xh_virtual_allocate(space, NULL, &range, NULL), XH_ERROR_INVALID_ARGUMENT, "request");
    assert_fails(xh_virtual_allocate(NULL, REQUEST(1), &range, NULL), XH_ERROR_INVALID_ARGUMENT, "space");
    assert_fails(xh_virtual_allocate(space, REQUEST(1), NULL, NULL), XH_ERROR_INVALID_ARGUMENT, "range");
    range = take_at(space, REQUEST(1, UINT64_C(1) << 63), 0);
    assert_no_space(space, REQUEST(1, UINT64_C(1) << 63));
    xh_virtual_set_user_data(space, range, space);
    assert_ptr_equal(xh_virtual_get_info(range).user_data, space);
    xh_virtual_free(space, range);
    xh_virtual_free(space, NULL), xh_virtual_reset(NULL), xh_destroy_virtual(NULL);
    assert_whole_and_destroy(space);
}

static void running_out_of_host_memory_changes_nothing(void **state)
{
    (void)state;
    for (xh_algorithm algorithm = XH_ALGORITHM_GENERAL; algorithm <= XH_ALGORITHM_LINEAR; algorithm++) {
        counting_host host = {0};
        const xh_virtual_desc desc = {GIB, algorithm, .host = counting_host_allocator(&host)};
        xh_virtual *space = NULL;
        for (int64_t skipped = 0; !space; skipped++) {
            assert_int_equal(host.live, 0);
            counting_host_refuse(&host, skipped, 1);
            const xh_result result = xh_create_virtual(&desc, &space);
            assert_int_equal(result, space ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY);
        }
        for (uint64_t taken = 0; taken < 5000; taken++) {
            xh_virtual_range *range = NULL;
            counting_host_refuse(&host, 0, 1);
            const xh_result result = xh_virtual_allocate(space, REQUEST(3, 4), &range, NULL);
            if (result != XH_OK) {
                assert_int_equal(result, XH_ERROR_OUT_OF_HOST_MEMORY);
                assert_int_equal(xh_virtual_get_counts(space).allocation_count, taken);
                take_at(space, REQUEST(3, 4), 4 * taken);
            }
        }
        assert_in_range(host.refusals, 2, 100);
        xh_destroy_virtual(space);
        assert_int_equal(host.live, 0);
    }
}

typedef struct shared_space {
    xh_virtual *space;
    uint8_t owners[4096];
    int64_t clashes;
} shared_space;

static void mark_ranges(void *context, uint32_t index)
{
    shared_space *shared = context;
    rng random = {index};
    for (int step = 0; step < 5000; step++) {
        const uint64_t size = 1 + rng_below(&random, 64);
        xh_virtual_range *range = NULL;
        uint64_t offset = 0;
        if (xh_virtual_allocate(shared->space, REQUEST(size), &range, &offset) != XH_OK) {
            counter_add(&shared->clashes, 1);
            return;
        }
        memset(shared->owners + offset, (int)index, size);
        if (step % 64 == 0)
            thread_yield();
        counter_add(&shared->clashes, shared->owners[offset] != index || shared->owners[offset + size - 1] != index);
        xh_virtual_free(shared->space, range);
    }
}

static void threads_never_get_the_same_units(void **state)
{
    (void)state;
    shared_space shared = {create(sizeof shared.owners, XH_ALGORITHM_GENERAL)};
    run_on_threads(4, mark_ranges, &shared);
    assert_int_equal(shared.clashes, 0);
    assert_whole_and_destroy(shared.space);
}

static void a_little_padding_is_used_before_the_space_is_full(void **state)
{
    (void)state;
    xh_virtual *space = NULL;
    xh_virtual_range *range = NULL;
    uint64_t offset = 0;
    assert_ok(xh_create_virtual(&(xh_virtual_desc){.size = 1024}, &space));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 500}, &range, NULL));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 512, .alignment = 512}, &range, NULL));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 12}, &range, &offset));
    assert_int_equal(offset, 500);
    xh_destroy_virtual(space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_little_padding_is_used_before_the_space_is_full),
        cmocka_unit_test(a_gap_too_small_by_a_little_is_passed_over),
        cmocka_unit_test(sizes_around_every_power_of_two_fit_exactly),
        cmocka_unit_test(random_use_agrees_with_a_bitmap),
        cmocka_unit_test(a_crowded_space_gives_back_every_range_when_it_is_needed),
        cmocka_unit_test(a_stack_reuses_its_top_and_not_its_middle),
        cmocka_unit_test(a_double_stack_meets_in_the_middle),
        cmocka_unit_test(a_ring_serves_for_ever_while_its_load_fits),
        cmocka_unit_test(a_request_larger_than_a_ring_leaves_it_whole),
        cmocka_unit_test(bad_input_names_its_field),
        cmocka_unit_test(running_out_of_host_memory_changes_nothing),
        cmocka_unit_test(threads_never_get_the_same_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
