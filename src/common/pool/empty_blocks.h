/* Which empty blocks are kept. Each heap keeps those that were emptied last, whichever pool they belong to, up to its
 * max_empty_bytes. So the blocks that a frame uses again and again stay, and those of an unloaded level go. */
#ifndef XH_COMMON_EMPTY_BLOCKS_H
#define XH_COMMON_EMPTY_BLOCKS_H

#include "common/pool/blocks.h"

/* Whether min_blocks or xh_reserve keeps this block when it is empty. Such a block does not count against the heap. */
bool xh_is_reserved_locked(const xh_pool *pool, const xh_block *block);

/* Keeps a block that has just become empty, or moves it to the chain *unwanted. */
void xh_keep_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted);

/* Takes a block off its heap's list, if it is on it. */
void xh_stop_keeping_locked(xh_block *block);

/* Moves an empty block to the chain *unwanted, unless it is reserved. */
void xh_drop_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted);

/* After a free in a linear pool that limits its empty blocks: drops them, if that block is now a quarter free. */
void xh_shrink_linear_pool_locked(xh_pool *pool, const xh_block *freed_in, xh_block **unwanted);

/* Returns a heap's oldest empty blocks to the driver while it has too many, but only so many that the call stays
 * short. Gives their bytes. No lock may be held. */
uint64_t xh_return_excess_blocks(xh_allocator *allocator, uint32_t heap);

static inline xh_empty_list *xh_empty_list_of(const xh_block *block)
{
    return &block->allocator->pools->empty_blocks[block->heap];
}

#endif
