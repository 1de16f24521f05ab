#include "common/device/budget.h"

#include "common/util/error.h"
#include "crossheap/budget.h"

enum {
    BUDGET_LIFE_MS = 100
};

#define DEFAULT_MAX_EMPTY_BYTES (256 * XH_MIB)

static uint64_t known_size(const xh_heap_info *heap)
{
    return heap->size != 0 ? heap->size : UINT64_MAX;
}

/* The rest is left to the display, the driver and other programs. */
static uint64_t estimated_budget(const xh_heap_info *heap)
{
    return heap->size != 0 ? heap->size / 5 * 4 + heap->size % 5 * 4 / 5 : UINT64_MAX;
}

void xh_start_budgets(xh_allocator *allocator)
{
    const xh_allocator_settings *settings = &allocator->settings;
    for (uint32_t i = 0; i < allocator->device.info.heap_count; i++) {
        const xh_heap_info *info = &allocator->device.info.heaps[i];
        xh_heap *heap = &allocator->budgets->heaps[i];
        heap->cap = settings->heap_caps[i] != 0 ? settings->heap_caps[i] : UINT64_MAX;
        heap->size = xh_min(known_size(info), heap->cap);
        heap->max_empty_bytes = settings->max_empty_bytes != 0 ? settings->max_empty_bytes
                                                               : xh_min(DEFAULT_MAX_EMPTY_BYTES, heap->size / 8);
        xh_store_u64(&heap->budget, estimated_budget(info));
        xh_store_u64(&heap->limit, known_size(info));
    }
}

static uint64_t usage_of(const xh_heap *heap)
{
    const uint64_t usage = xh_load_u64(&heap->outside_bytes) + xh_load_u64(&heap->block_bytes);
    return usage < XH_MAX_SIZE ? usage : 0;
}

static uint64_t bound_of(const xh_heap *heap, xh_budget_rule rule)
{
    return xh_load_u64(rule == XH_BUDGET_KEEP ? &heap->budget : &heap->limit);
}

bool xh_fits_budget(const xh_heap *heap, uint64_t size, xh_budget_rule rule)
{
    return rule == XH_BUDGET_EXCEED || xh_range_fits(usage_of(heap), size, bound_of(heap, rule));
}

bool xh_fits_cap(const xh_heap *heap, uint64_t size)
{
    return xh_range_fits(xh_load_u64(&heap->block_bytes), size, heap->cap);
}

void xh_refresh_budget(xh_allocator *allocator)
{
    if (allocator == NULL || !allocator->device.info.has_budget)
        return;
    xh_store_u64(&allocator->budgets->expiry_ms, xh_coarse_now_ms() + BUDGET_LIFE_MS);
    xh_driver_budget answers[XH_MAX_HEAPS] = {{0}};
    if (!allocator->backend->query_budget(allocator, answers))
        return;
    xh_acquire_lock(&allocator->budgets->lock);
    for (uint32_t i = 0; i < allocator->device.info.heap_count; i++) {
        const xh_heap_info *info = &allocator->device.info.heaps[i];
        xh_heap *heap = &allocator->budgets->heaps[i];
        const uint64_t budget = answers[i].budget;
        const uint64_t limit = xh_min(budget != 0 ? budget : UINT64_MAX, known_size(info));
        xh_store_u64(&heap->limit, limit);
        xh_store_u64(&heap->budget, budget != 0 ? limit : estimated_budget(info));
        xh_store_u64(&heap->outside_bytes, budget != 0 ? answers[i].usage - xh_load_u64(&heap->block_bytes) : 0);
    }
    xh_release_lock(&allocator->budgets->lock);
}

static void refresh_stale_budget(xh_allocator *allocator)
{
    if (allocator->device.info.has_budget && xh_coarse_now_ms() >= xh_load_u64(&allocator->budgets->expiry_ms))
        xh_refresh_budget(allocator);
}

xh_budget xh_get_budget(xh_allocator *allocator, uint32_t heap)
{
    if (allocator == NULL || heap >= allocator->device.info.heap_count)
        return (xh_budget){0};
    refresh_stale_budget(allocator);
    const xh_heap *state = &allocator->budgets->heaps[heap];
    const uint64_t budget = xh_min(xh_load_u64(&state->budget), state->cap);
    return (xh_budget){.budget = budget != UINT64_MAX ? budget : 0, .usage = usage_of(state)};
}

static xh_result check_limits(const xh_allocator *allocator, uint32_t heap, uint64_t size, xh_budget_rule rule)
{
    const xh_heap *state = &allocator->budgets->heaps[heap];
    const uint32_t max_objects = allocator->device.info.max_memory_objects;
    if (xh_is_out_of_objects(allocator))
        return XH_FAIL(XH_ERROR_TOO_MANY_OBJECTS, "the device allows only %" PRIu32 " memory objects", max_objects);
    if (!xh_fits_cap(state, size))
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY,
                       "heap %" PRIu32 " holds %" PRIu64 " bytes, and %" PRIu64 " more would pass its cap of %" PRIu64,
                       heap, xh_load_u64(&state->block_bytes), size, state->cap);
    if (!xh_fits_budget(state, size, rule))
        return XH_FAIL(XH_ERROR_OVER_BUDGET,
                       "heap %" PRIu32 " has %" PRIu64 " bytes in use, and %" PRIu64
                       " more would pass its budget of %" PRIu64,
                       heap, usage_of(state), size, bound_of(state, rule));
    return XH_OK;
}

/* The counts are read without the lock, but written only under it. `objects` is 1 or, modulo 2^64, -1. */
static void count_locked(xh_allocator *allocator, uint32_t heap, uint64_t objects, uint64_t size)
{
    xh_heap *state = &allocator->budgets->heaps[heap];
    xh_store_u32(&allocator->budgets->memory_object_count,
                 xh_load_u32(&allocator->budgets->memory_object_count) + (uint32_t)objects);
    xh_store_u64(&allocator->budgets->block_bytes, xh_load_u64(&allocator->budgets->block_bytes) + objects * size);
    xh_store_u64(&state->block_count, xh_load_u64(&state->block_count) + objects);
    xh_store_u64(&state->block_bytes, xh_load_u64(&state->block_bytes) + objects * size);
}

xh_result xh_charge(xh_allocator *allocator, uint32_t heap, uint64_t size, xh_budget_rule rule)
{
    refresh_stale_budget(allocator);
    xh_acquire_lock(&allocator->budgets->lock);
    const xh_result result = check_limits(allocator, heap, size, rule);
    if (result == XH_OK)
        count_locked(allocator, heap, 1, size);
    xh_release_lock(&allocator->budgets->lock);
    return result;
}

void xh_refund(xh_allocator *allocator, uint32_t heap, uint64_t size)
{
    xh_acquire_lock(&allocator->budgets->lock);
    count_locked(allocator, heap, UINT64_MAX, size);
    xh_release_lock(&allocator->budgets->lock);
}
