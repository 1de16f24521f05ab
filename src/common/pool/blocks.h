/* Blocks on their way from the driver into a pool, and back. */
#ifndef XH_COMMON_BLOCKS_H
#define XH_COMMON_BLOCKS_H

#include "common/pool/internal.h"

/* The order for an ordinary block of the pool. */
xh_memory_order xh_block_order_locked(const xh_pool *pool, uint64_t size);

/* Gets a block from the driver. It is not in the pool yet. No lock may be held. */
xh_result xh_create_block(xh_pool *pool, const xh_memory_order *order, xh_budget_rule rule, xh_block **block);

/* Destroys a chain of blocks that are in no pool's list, and gives their bytes. No lock may be held. Their pool may be
 * gone by now. */
uint64_t xh_destroy_blocks(xh_block *first);

/* A guess at the driver's time to create or destroy a block of the pool, from its recent speed. */
uint64_t xh_expected_driver_ns(const xh_pool *pool, uint64_t size);

/* Needs xh_ranges_prepare. For a dedicated block, gives its one range. */
xh_range *xh_insert_block_locked(xh_pool *pool, xh_block *block);

/* Moves a block that holds nothing, and is not in its heap's list of empty blocks, to the chain *unwanted. */
void xh_remove_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted);

/* The work of one driver call, in bytes. On NVIDIA's driver, a call's fixed part takes as long as 8 MiB do. */
static inline uint64_t xh_driver_work(uint64_t size)
{
    return size + 8 * XH_MIB;
}

#endif
