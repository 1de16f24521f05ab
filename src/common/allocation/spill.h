/* An allocation spills when its heap is full and it lands in another. It remembers the device memory that it wanted, so
 * that defragmentation can bring it back. */
#ifndef XH_COMMON_SPILL_H
#define XH_COMMON_SPILL_H

#include "common/allocation/plan.h"
#include "common/pool/record.h"

/* The XH_TRAIT_SPILLED bits for a range that the search has found: 0 unless it spilled and could come back. Tells the
 * pool if so. */
uint32_t xh_record_spill(const xh_plan *plan, const xh_allocation *found);

/* The memory type that a spilled allocation wanted. */
static inline uint32_t xh_wanted_type(const xh_allocation *allocation)
{
    return (uint32_t)(allocation->traits & XH_TRAIT_SPILLED) / XH_TRAIT_ONE_SPILL - 1;
}

/* False again once it has moved to that type. */
static inline bool xh_is_spilled(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_SPILLED) != 0 &&
           xh_wanted_type(allocation) != xh_block_of(allocation)->memory_type;
}

/* Allocates and counts a resident range like a spilled allocation's, in the type that it wanted. It stays within the
 * budget, and does not ask the engine to make room. The allocation must not move or be freed meanwhile. */
xh_result xh_allocate_in_wanted_type(const xh_allocation *spilled, xh_allocation **found);

#endif
