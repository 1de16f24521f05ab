/* When a pool adds a block, and of which size. The calls ending in _locked need the pool's lock. */
#ifndef XH_COMMON_GROWTH_H
#define XH_COMMON_GROWTH_H

#include "common/device/state.h"

/* Whether the sizes of both its blocks and its ranges are the library's choice. */
static inline bool xh_is_elastic(const xh_pool *pool)
{
    return pool->block_size == 0 && pool->max_cached_size != 0;
}

/* The largest memory object that the pool's heap can supply. */
uint64_t xh_max_memory_size(const xh_pool *pool);

/* Its blocks are a multiple of this. */
uint64_t xh_block_granularity(const xh_pool *pool);

/* The largest size that the pool puts in a block when the choice is the library's. */
uint64_t xh_max_suballocation(const xh_pool *pool);

/* The size that the pool's next block would like, to hold `needed` bytes. */
uint64_t xh_next_block_size_locked(const xh_pool *pool, uint64_t needed);

/* The same for a request that found no room. If there is room but it is scattered, the pool is not growing, and a small
 * top-up spares both the memory and the driver's time for a full block. So it does when memory `is_short`. */
uint64_t xh_plan_growth_locked(xh_pool *pool, uint64_t needed, bool is_short);

/* The same for a reservation that still lacks so many bytes. */
uint64_t xh_plan_reserve_locked(const xh_pool *pool, uint64_t lacking);

/* Whether a request should get a top-up although there is room, because it would break up one of the last gaps that
 * hold the pool's costly_size. A driver's time grows with the block, so a small top-up now is a shorter stall than a
 * large one later. */
bool xh_prefers_top_up_locked(const xh_pool *pool, uint64_t size);

#endif
