/* The account of memory objects against each heap's budget and cap, and the device's limit on their number. */
#ifndef XH_COMMON_LEDGER_H
#define XH_COMMON_LEDGER_H

#include "common/device/state.h"

typedef enum xh_budget_rule {
    XH_BUDGET_KEEP,
    XH_BUDGET_EXCEED,
} xh_budget_rule;

void xh_open_ledger(xh_allocator *allocator);

/* Books a memory object before the driver is asked for it. Fails with XH_ERROR_TOO_MANY_OBJECTS,
 * XH_ERROR_OUT_OF_DEVICE_MEMORY (the cap) or XH_ERROR_OVER_BUDGET. */
xh_result xh_charge(xh_allocator *allocator, uint32_t heap, uint64_t size, xh_budget_rule rule);
void xh_refund(xh_allocator *allocator, uint32_t heap, uint64_t size);

/* Whether `size` more bytes stay within the budget, by the driver's last answer. Takes no lock. */
bool xh_fits_budget(const xh_heap *heap, uint64_t size);
bool xh_fits_cap(const xh_heap *heap, uint64_t size);

static inline bool xh_is_out_of_objects(const xh_allocator *allocator)
{
    return xh_load_u32(&allocator->memory_object_count) >= allocator->device.info.max_memory_objects;
}

/* A mere preference for dedication does not get the last quarter of the device's memory objects. */
static inline bool xh_has_spare_objects(const xh_allocator *allocator)
{
    return xh_load_u32(&allocator->memory_object_count) < allocator->device.info.max_memory_objects / 4 * 3;
}

/* Whether a result means that less memory, or other memory, might still be had. */
static inline bool xh_is_shortage(xh_result result)
{
    return result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_OVER_BUDGET ||
           result == XH_ERROR_TOO_MANY_OBJECTS || result == XH_ERROR_NO_SPACE;
}

#endif
