/* Allocating and freeing the ranges of a locked pool. */
#ifndef XH_COMMON_SUBALLOCATE_H
#define XH_COMMON_SUBALLOCATE_H

#include "common/pool/empty_blocks.h"

/* What must wait until no lock is held. Start from {0}. */
typedef struct xh_deferred_work {
    xh_block *unwanted_blocks;
    bool flushes_caches;
} xh_deferred_work;

/* The seldom-run halves of the functions below. */
void xh_note_block_in_use_locked(xh_pool *pool, xh_block *block, uint64_t range_size);
void xh_note_sparse_block_locked(xh_pool *pool, xh_block *block, xh_deferred_work *work);

/* Allocates from the existing blocks, and counts the allocation. XH_ERROR_NO_SPACE, with no message, if they are full.
 */
xh_result xh_allocate_counted_locked(xh_pool *pool, const xh_footprint *footprint, size_t search_limit,
                                     xh_allocation **allocation);

/* Lets the thread caches have a draining block's ranges again, if it has filled up or the pool now needs it. */
void xh_review_draining_locked(const xh_pool *pool, xh_block *block);

/* Accounts for a range that was just allocated from pool->ranges. */
static XH_ALWAYS_INLINE xh_allocation *xh_note_allocated_locked(xh_pool *pool, xh_range *range)
{
    xh_block *block = (xh_block *)range->span;
    block->allocated_bytes += range->size;
    pool->allocated_bytes += range->size;
    if (XH_UNLIKELY(block->allocation_count++ == 0))
        xh_note_block_in_use_locked(pool, block, range->size);
    return (xh_allocation *)range;
}

/* For the general algorithm, in constant time. Null if the blocks are full, or host memory ran out. This and
 * xh_free_range_locked leave the counters to the caller. */
static XH_ALWAYS_INLINE xh_allocation *xh_allocate_range_locked(xh_pool *pool, uint64_t size, uint64_t alignment)
{
    if (XH_UNLIKELY(!xh_ranges_prepare(&pool->ranges)))
        return NULL;
    xh_range *range = xh_ranges_allocate_first(&pool->ranges, size, alignment);
    if (XH_UNLIKELY(range == NULL))
        range = xh_ranges_allocate(&pool->ranges, size, alignment, XH_SHORT_SEARCH);
    return XH_LIKELY(range != NULL) ? xh_note_allocated_locked(pool, range) : NULL;
}

/* At most an eighth of it is in use. That is true of every empty block, and of every dedicated one that is freed. */
static inline bool xh_is_sparse(const xh_block *block)
{
    return block->allocated_bytes <= xh_span_size(&block->span) / 8;
}

static XH_ALWAYS_INLINE void xh_free_range_locked(xh_pool *pool, xh_allocation *allocation, xh_deferred_work *work)
{
    xh_block *block = xh_block_of(allocation);
    const uint64_t size = block->is_dedicated ? 0 : allocation->range.size;
    block->allocation_count--;
    block->allocated_bytes -= size;
    pool->allocated_bytes -= size;
    xh_ranges_free_in(&pool->ranges, &block->span, &allocation->range);
    if (XH_UNLIKELY(xh_is_sparse(block)))
        xh_note_sparse_block_locked(pool, block, work);
}

#endif
