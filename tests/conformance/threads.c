/* Many threads on one allocator and a real driver. */
#include "support/checks.h"

enum {
    THREADS = 4,
    SLOTS = 128,
    STEPS = 1500,
};

/* Threads swap allocations through these slots, so most are freed by a thread that did not make them. */
typedef struct exchange {
    fixture *fixture;
    test_mutex *lock;
    xh_allocation *slots[SLOTS];
    uint64_t seed;
    int64_t failures;
} exchange;

static uint64_t stamp_of(const xh_allocation *allocation)
{
    return (uintptr_t)xh_get_info(allocation).user_data;
}

static xh_result create_stamped(const fixture *r, rng *random, xh_allocation **allocation)
{
    static const xh_placement placements[] = {XH_PLACEMENT_AUTO, XH_PLACEMENT_AUTO, XH_PLACEMENT_SLICE};
    const uint64_t stamp = rng_below(random, UINT32_MAX), size = rng_size(random, 16, 128 * KIB);
    xh_allocation_desc desc = {.name = stamp % 2 ? "worker" : NULL, .user_data = (void *)(uintptr_t)stamp};
    switch (rng_below(random, 8)) {
    case 0:
        return xh_create_texture(r->allocator, &(xh_texture_desc){32, 32, .format = XH_FORMAT_RGBA8_UNORM}, &desc,
                                 allocation);
    case 1:
        return try_memory(r, size, &desc, allocation);
    default:
        break;
    }
    desc.access = XH_ACCESS_WRITE;
    desc.mapped = stamp % 3 == 0;
    desc.placement = stamp % 50 ? placements[rng_below(random, COUNT_OF(placements))] : XH_PLACEMENT_DEDICATED;
    xh_result result = try_buffer(r, size, &desc, allocation);
    if (result == XH_OK)
        result = xh_write(*allocation, 0, &stamp, sizeof stamp);
    return result == XH_OK ? xh_write(*allocation, size - sizeof stamp, &stamp, sizeof stamp) : result;
}

static bool is_intact(xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    uint64_t first = 0, last = 0;
    return !info.mappable || (xh_read(allocation, 0, &first, sizeof first) == XH_OK &&
                              xh_read(allocation, info.size - sizeof last, &last, sizeof last) == XH_OK &&
                              first == stamp_of(allocation) && last == first);
}

static void churn(void *context, uint32_t index)
{
    exchange *shared = context;
    rng random = {shared->seed + index};
    for (int step = 0; step < STEPS; step++) {
        xh_allocation *fresh;
        if (create_stamped(shared->fixture, &random, &fresh) != XH_OK)
            counter_add(&shared->failures, 1);
        const uint64_t slot = rng_below(&random, SLOTS);
        mutex_lock(shared->lock);
        xh_allocation *old = shared->slots[slot];
        shared->slots[slot] = fresh;
        mutex_unlock(shared->lock);
        if (!is_intact(old))
            counter_add(&shared->failures, 1);
        xh_free(old);
        if (step % 200 == 0) {
            xh_trim(shared->fixture->allocator);
            xh_get_budget(shared->fixture->allocator, 0);
            all_counts(shared->fixture);
        }
    }
}

static void threads_that_come_and_go_free_each_others_allocations(fixture *r)
{
    exchange shared = {.fixture = r, .lock = mutex_create()};
    for (shared.seed = 0; shared.seed < 200; shared.seed += 100) {
        run_on_threads(THREADS, churn, &shared);
        assert_int_equal(shared.failures, 0);
        assert_disjoint(r, shared.slots, SLOTS);
        assert_int_equal(all_counts(r).allocation_count, SLOTS);
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (!xh_get_info(shared.slots[i]).mappable)
            continue;
        uint64_t seen_by_gpu;
        fixture_read_buffer(r, shared.slots[i], 0, &seen_by_gpu, sizeof seen_by_gpu);
        assert_int_equal(seen_by_gpu, stamp_of(shared.slots[i]));
    }
    free_all(shared.slots, SLOTS);
    xh_trim(r->allocator);
    assert_int_equal(all_counts(r).block_bytes, 0);
    mutex_destroy(shared.lock);
}

static void write_own_part(void *context, uint32_t index)
{
    exchange *shared = context;
    for (uint32_t step = 0; step <= STEPS; step++) {
        const uint32_t value = step * (index + 1);
        void *data;
        if (xh_map(shared->slots[0], &data) != XH_OK ||
            xh_write(shared->slots[0], index * KIB, &value, sizeof value) != XH_OK ||
            xh_unmap(shared->slots[0]) != XH_OK)
            counter_add(&shared->failures, 1);
    }
}

static void threads_map_and_write_one_buffer(fixture *r)
{
    exchange shared = {
        .slots = {fixture_buffer(r, THREADS * KIB, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE})}};
    run_on_threads(THREADS, write_own_part, &shared);
    assert_int_equal(shared.failures, 0);
    assert_null(xh_get_info(shared.slots[0]).mapped);
    for (uint32_t i = 0; i < THREADS; i++) {
        uint32_t value;
        fixture_read_buffer(r, shared.slots[0], i * KIB, &value, sizeof value);
        assert_int_equal(value, STEPS * (i + 1));
    }
    xh_free(shared.slots[0]);
}

static void fail_differently(void *context, uint32_t index)
{
    (void)index;
    exchange *shared = context;
    xh_allocation *buffer;
    if (xh_last_error()[0] != '\0' ||
        try_buffer(shared->fixture, KIB, &(xh_allocation_desc){.alignment = 3}, &buffer) == XH_OK ||
        !strstr(xh_last_error(), "alignment"))
        counter_add(&shared->failures, 1);
}

static void each_thread_has_its_own_last_error(fixture *r)
{
    exchange shared = {.fixture = r};
    xh_allocation *buffer;
    assert_fails(try_buffer(r, 0, NULL, &buffer), XH_ERROR_INVALID_ARGUMENT, "size");
    run_on_threads(THREADS, fail_differently, &shared);
    assert_int_equal(shared.failures, 0);
    assert_null(strstr(xh_last_error(), "alignment"));
}

FIXTURE_MAIN(FIXTURE_TEST(threads_that_come_and_go_free_each_others_allocations),
             FIXTURE_TEST(threads_map_and_write_one_buffer), FIXTURE_TEST(each_thread_has_its_own_last_error))
