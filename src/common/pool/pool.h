/* A pool's life, and allocating from the blocks that it has. The caller holds no lock. */
#ifndef XH_COMMON_POOL_H
#define XH_COMMON_POOL_H

#include "common/pool/config.h"
#include "common/pool/record.h"

/* A pool that is not registered yet, with its own copy of the name. Null if host memory ran out. */
xh_pool *xh_new_pool(const xh_pool_config *config, xh_priority priority);

/* False if host memory ran out, and the old name then stays. */
bool xh_rename_pool(xh_pool *pool, const char *name);

/* Frees a pool that is not registered and has no allocation, with its blocks. */
void xh_delete_pool(xh_pool *pool);

/* The fast path, for a pool whose max_cached_size is not 0. Rounds the size, allocates in constant time from a thread
 * cache or the existing blocks, and counts the allocation. Null if that found nothing. */
xh_allocation *xh_pool_allocate(xh_pool *pool, uint64_t size, uint64_t alignment, uint64_t counted_size);

/* Allocates exactly the footprint from the existing blocks of any pool, flushing the caches if need be, and counts it.
 * XH_ERROR_NO_SPACE, with no message, if the pool should grow. An exhaustive search says so only if nothing fits. */
xh_result xh_search_pool(xh_pool *pool, const xh_footprint *footprint, bool is_exhaustive, xh_allocation **allocation);

/* Frees an allocation's range, into a thread cache if it can, and uncounts it. */
void xh_pool_free(xh_allocation *allocation);

/* The same, but never into a cache. A block that this leaves empty goes to the driver at once, unless it is reserved.
 * Gives that block's size, or 0. */
uint64_t xh_pool_free_with_block(xh_allocation *allocation, bool is_counted);

/* Returns the pool's empty blocks to the driver, but for min_blocks, and gives their bytes. Ends its reservation. */
uint64_t xh_trim_pool(xh_pool *pool);

#endif
