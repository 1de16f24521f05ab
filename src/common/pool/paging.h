/* The priority and residency of a pool's blocks. The caller holds no lock. */
#ifndef XH_COMMON_PAGING_H
#define XH_COMMON_PAGING_H

#include "common/pool/record.h"

/* Changes all the blocks, present and future, or none. */
xh_result xh_prioritize_blocks(xh_pool *pool, xh_priority priority);

/* Counts one more of a block's allocations as evicted, and evicts the block if that was the last. After a failure it is
 * not counted. */
xh_result xh_count_eviction(xh_block *block);

/* Counts one fewer. */
void xh_uncount_eviction(xh_block *block);

/* Makes a block resident, if it is not. */
xh_result xh_make_block_resident(xh_block *block);

#endif
