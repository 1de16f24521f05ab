/* Counts memory objects against each heap's budget and cap, and against the device's limit on their number. */
#ifndef XH_COMMON_BUDGET_H
#define XH_COMMON_BUDGET_H

#include "common/device/device.h"

/* Written under the budgets' lock. The atomics may be read without it. */
typedef struct xh_heap {
    uint64_t size; /* or the cap if that is less, so that a cap acts as a smaller heap. UINT64_MAX if unknown */
    uint64_t cap;
    uint64_t max_empty_bytes;
    xh_atomic_u64 block_count;
    xh_atomic_u64 block_bytes;
    xh_atomic_u64 budget;        /* reported or estimated; UINT64_MAX if unknown */
    xh_atomic_u64 limit;         /* the budget if the driver reported it, else the heap's size */
    xh_atomic_u64 outside_bytes; /* the driver's usage less block_bytes when it was last asked; may wrap below 0 */
} xh_heap;

struct xh_budgets {
    xh_lock lock; /* no other is taken while it is held */
    xh_atomic_u32 memory_object_count;
    xh_atomic_u64 block_bytes; /* of all heaps */
    xh_atomic_u64 expiry_ms;   /* of the driver's last answer */
    xh_heap heaps[XH_MAX_HEAPS];
};

typedef enum xh_budget_rule {
    XH_BUDGET_KEEP,          /* stay within the budget, even if it is an estimate */
    XH_BUDGET_KEEP_REPORTED, /* stay within a budget that the driver reported; without one, fill the heap */
    XH_BUDGET_EXCEED,
} xh_budget_rule;

void xh_start_budgets(xh_allocator *allocator);

/* Counts a memory object before the driver is asked for it. Fails with XH_ERROR_TOO_MANY_OBJECTS,
 * XH_ERROR_OUT_OF_DEVICE_MEMORY (the cap) or XH_ERROR_OVER_BUDGET. */
xh_result xh_charge(xh_allocator *allocator, uint32_t heap, uint64_t size, xh_budget_rule rule);
void xh_refund(xh_allocator *allocator, uint32_t heap, uint64_t size);

/* Whether `size` more bytes keep to the rule, by the driver's last answer. They take no lock. */
bool xh_fits_budget(const xh_heap *heap, uint64_t size, xh_budget_rule rule);
bool xh_fits_cap(const xh_heap *heap, uint64_t size);

static inline bool xh_is_estimated(const xh_heap *heap)
{
    return xh_load_u64(&heap->budget) < xh_load_u64(&heap->limit);
}

/* A description tries each memory type under the first rule, and if all are full, under the last. What is marked never
 * comes back from a spill, so a budget is no reason for one. */
static inline xh_budget_rule xh_first_budget_rule(const xh_allocation_desc *desc)
{
    if (desc->within_budget)
        return XH_BUDGET_KEEP;
    return desc->marked ? XH_BUDGET_EXCEED : XH_BUDGET_KEEP_REPORTED;
}

static inline xh_budget_rule xh_last_budget_rule(const xh_allocation_desc *desc)
{
    return desc->within_budget ? XH_BUDGET_KEEP : XH_BUDGET_EXCEED;
}

static inline const xh_heap *xh_heap_at(const xh_allocator *allocator, uint32_t heap)
{
    return &allocator->budgets->heaps[heap];
}

static inline bool xh_is_out_of_objects(const xh_allocator *allocator)
{
    return xh_load_u32(&allocator->budgets->memory_object_count) >= allocator->device.info.max_memory_objects;
}

/* A mere preference for dedication does not get the last quarter of the device's memory objects. */
static inline bool xh_has_spare_objects(const xh_allocator *allocator)
{
    return xh_load_u32(&allocator->budgets->memory_object_count) < allocator->device.info.max_memory_objects / 4 * 3;
}

/* Whether a result means that less memory, or other memory, might still be had. */
static inline bool xh_is_shortage(xh_result result)
{
    return result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_OVER_BUDGET ||
           result == XH_ERROR_TOO_MANY_OBJECTS || result == XH_ERROR_NO_SPACE;
}

#endif
