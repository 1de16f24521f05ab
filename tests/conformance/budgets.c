/* Budgets, caps, pressure, reserving ahead, priority and residency. */
#include "support/checks.h"

/* Keeps allocations from spilling into another heap. */
static const xh_allocation_desc local = {.required = XH_MEMORY_DEVICE_LOCAL};

static xh_allocator_settings capped(uint64_t bytes)
{
    xh_allocator_settings settings = {0};
    for (uint32_t heap = 0; heap < XH_MAX_HEAPS; heap++)
        settings.heap_caps[heap] = bytes;
    return settings;
}

static void usage_follows_the_blocks(fixture *r)
{
    const uint32_t heap = choice_for(r, &local).heap;
    const xh_device_info *device = xh_get_device_info(r->allocator);
    xh_refresh_budget(r->allocator);
    const xh_budget before = xh_get_budget(r->allocator, heap);
    if (device->heaps[heap].size > 0)
        assert_in_range(before.budget, 1, device->heaps[heap].size);
    xh_allocation *buffer = fixture_buffer(r, 200 * MIB, 0, &local);
    const xh_budget after = xh_get_budget(r->allocator, heap);
    if (device->has_budget) /* other processes may move the driver's figure */
        assert_true(after.usage >= 200 * MIB);
    else
        assert_int_equal(after.usage, all_counts(r).block_bytes);
    xh_free(buffer);
}

/* Allocates 1 MiB buffers until that fails, and returns their number. */
static size_t exhaust(const fixture *r, const xh_allocation_desc *desc, xh_allocation **buffers, size_t most,
                      xh_result expected)
{
    for (size_t count = 0; count < most; count++) {
        const xh_result result = try_buffer(r, MIB, desc, &buffers[count]);
        if (result != XH_OK) {
            assert_fails(result, expected, "");
            return count;
        }
    }
    fail_msg("%s", "the memory never ran out");
    return most;
}

static void a_cap_is_filled_but_never_passed(fixture *r)
{
    const xh_allocator_settings settings = capped(21 * MIB);
    fixture_restart(r, &settings);
    const xh_memory_choice choice = choice_for(r, &local);
    const uint32_t heap = choice.heap;
    const xh_allocation_desc desc = {.memory_types = 1U << choice.memory_type};
    assert_int_equal(xh_get_budget(r->allocator, heap).budget, 21 * MIB);
    xh_allocation *buffers[32];
    const size_t count = exhaust(r, &desc, buffers, COUNT_OF(buffers), XH_ERROR_OUT_OF_DEVICE_MEMORY);
    assert_in_range(count, 20, 21);
    assert_true(xh_get_counts(r->allocator, heap).block_bytes <= 21 * MIB);

    /* The empty blocks must make way for one large resource. */
    free_all(buffers, count);
    xh_allocation *large = fixture_buffer(r, 20 * MIB, 0, &desc);
    assert_true(xh_get_counts(r->allocator, heap).block_bytes <= 21 * MIB);
    xh_free(large);
}

static void within_budget_fails_rather_than_exceeds(fixture *r)
{
    xh_allocation *buffer = fixture_buffer(r, MIB, 0, &(xh_allocation_desc){.within_budget = true});
    xh_free(buffer);
    xh_trim(r->allocator);

    const xh_device_info *device = xh_get_device_info(r->allocator);
    const uint32_t heap = choice_for(r, &local).heap;
    const uint64_t size = xh_get_budget(r->allocator, heap).budget + 16 * MIB;
    skip_unless(size < device->heaps[heap].size && size <= device->max_allocation_size,
                "no single allocation can exceed this device's budget");
    assert_fails(
        try_memory(r, size, &(xh_allocation_desc){.required = XH_MEMORY_DEVICE_LOCAL, .within_budget = true}, &buffer),
        XH_ERROR_OVER_BUDGET, "budget");
    assert_int_equal(all_counts(r).block_count, 0);
}

typedef struct cache {
    xh_allocation *entries[4];
    size_t evicted;
    xh_pressure last;
} cache;

static bool evict_oldest(void *context, const xh_pressure *pressure)
{
    cache *streaming = context;
    streaming->last = *pressure;
    if (streaming->evicted == COUNT_OF(streaming->entries))
        return false;
    xh_free(streaming->entries[streaming->evicted++]);
    return true;
}

static void pressure_lets_the_engine_evict_and_the_allocation_retry(fixture *r)
{
    cache streaming = {0};
    xh_allocator_settings settings = capped(17 * MIB);
    settings.context = &streaming;
    settings.on_pressure = evict_oldest;
    fixture_restart(r, &settings);
    const xh_allocation_desc own = {.required = XH_MEMORY_DEVICE_LOCAL, .placement = XH_PLACEMENT_DEDICATED};
    for (size_t i = 0; i < COUNT_OF(streaming.entries); i++)
        streaming.entries[i] = fixture_buffer(r, 4 * MIB, 0, &own);
    assert_int_equal(streaming.evicted, 0);

    xh_allocation *wanted = fixture_buffer(r, 8 * MIB, 0, &own), *hopeless;
    assert_int_equal(streaming.evicted, 2);
    assert_int_equal(streaming.last.heap, xh_get_info(wanted).heap);
    assert_int_equal(streaming.last.size, 8 * MIB);
    const xh_allocation_desc same_type = {.memory_types = 1U << xh_get_info(wanted).memory_type};
    assert_fails(try_buffer(r, 12 * MIB, &same_type, &hopeless), XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    assert_int_equal(streaming.evicted, 4);
    xh_free(wanted);
}

static void reserved_room_is_used_without_the_driver(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.max_empty_bytes = 1});
    const xh_allocation_desc no_waiting = {.no_new_block = true};
    xh_allocation *buffers[64];
    assert_fails(try_buffer(r, MIB, &no_waiting, buffers), XH_ERROR_NO_SPACE, "no_new_block");

    xh_requirements room;
    assert_ok(xh_get_buffer_requirements(r->allocator, &(xh_buffer_desc){.size = MIB}, &room));
    room.size = 24 * MIB;
    assert_ok(xh_reserve(r->allocator, &room, NULL));
    const xh_counts reserved = all_counts(r);
    assert_in_range(reserved.block_bytes, 24 * MIB, 63 * MIB);
    assert_int_equal(reserved.allocation_count, 0);
    for (int frame = 0; frame < 2; frame++) {
        const size_t count = exhaust(r, &no_waiting, buffers, COUNT_OF(buffers), XH_ERROR_NO_SPACE);
        assert_true(count >= 24);
        fixture_fill(r, buffers[count - 1], 1);
        fixture_check(r, buffers[count - 1], 1);
        free_all(buffers, count);
        assert_int_equal(all_counts(r).block_count, reserved.block_count);
    }
    assert_int_equal(xh_trim(r->allocator), reserved.block_bytes);
}

static void a_reservation_that_fails_keeps_nothing(fixture *r)
{
    xh_allocator_settings settings = capped(16 * MIB);
    settings.block_size = 4 * MIB;
    fixture_restart(r, &settings);
    const xh_requirements room = {.size = 100 * MIB, .contents = XH_CONTENTS_BUFFERS};
    assert_fails(xh_reserve(r->allocator, &room, &local), XH_ERROR_OUT_OF_DEVICE_MEMORY, "");
    assert_int_equal(all_counts(r).block_count, 0);
}

static void a_priority_is_given_and_changed(fixture *r)
{
    const xh_result expected = xh_get_device_info(r->allocator)->has_repriority ? XH_OK : XH_ERROR_UNSUPPORTED;
    xh_allocation *urgent = fixture_buffer(
        r, KIB, 0, &(xh_allocation_desc){.priority = XH_PRIORITY_HIGHEST, .placement = XH_PLACEMENT_DEDICATED});
    xh_pool *pool = new_pool(r, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .priority = XH_PRIORITY_LOW});
    xh_allocation *pooled = fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.pool = pool});
    fixture_fill(r, urgent, 1);
    fixture_fill(r, pooled, 2);

    assert_fails(xh_set_priority(urgent, XH_PRIORITY_LOWEST), expected, "");
    assert_fails(xh_set_pool_priority(pool, XH_PRIORITY_HIGH), expected, "");
    if (expected == XH_OK) {
        assert_fails(xh_set_priority(pooled, XH_PRIORITY_HIGH), XH_ERROR_CONFLICT, "");
        assert_fails(xh_set_priority(urgent, (xh_priority)3), XH_ERROR_INVALID_ARGUMENT, "priority");
    }
    fixture_check(r, urgent, 1);
    fixture_check(r, pooled, 2);
    xh_free(pooled);
    xh_free(urgent);
}

static void evicted_memory_comes_back_with_its_contents(fixture *r)
{
    xh_allocation *buffers[] = {fixture_buffer(r, MIB, 0, NULL), fixture_buffer(r, MIB, 0, NULL),
                                fixture_buffer(r, MIB, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED})};
    const xh_result expected = xh_get_device_info(r->allocator)->has_residency ? XH_OK : XH_ERROR_UNSUPPORTED;
    assert_int_equal(expected == XH_OK, r->api == XH_API_D3D12);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        fixture_fill(r, buffers[i], i);
        assert_fails(xh_evict(buffers[i]), expected, "");
        assert_fails(xh_evict(buffers[i]), expected, "");
    }
    xh_allocation *newcomer = fixture_buffer(r, KIB, 0, NULL);
    fixture_fill(r, newcomer, 9);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        assert_fails(xh_make_resident(buffers[i]), expected, "");
        fixture_check(r, buffers[i], i);
        assert_fails(xh_evict(buffers[i]), expected, "");
    }
    free_all(buffers, COUNT_OF(buffers));
    fixture_check(r, newcomer, 9);
    xh_free(newcomer);
}

FIXTURE_MAIN(FIXTURE_TEST(usage_follows_the_blocks), FIXTURE_TEST(a_cap_is_filled_but_never_passed),
             FIXTURE_TEST(within_budget_fails_rather_than_exceeds),
             FIXTURE_TEST(pressure_lets_the_engine_evict_and_the_allocation_retry),
             FIXTURE_TEST(reserved_room_is_used_without_the_driver),
             FIXTURE_TEST(a_reservation_that_fails_keeps_nothing), FIXTURE_TEST(a_priority_is_given_and_changed),
             FIXTURE_TEST(evicted_memory_comes_back_with_its_contents))
