#include "common/pool/suballocate.h"

#include "common/pool/counters.h"

void xh_note_block_in_use_locked(xh_pool *pool, xh_block *block, uint64_t range_size)
{
    xh_stop_keeping_locked(block);
    pool->empty_bytes -= xh_span_size(&block->span);
    pool->demand.peak_use = xh_max(pool->demand.peak_use, xh_use_locked(pool));
    pool->demand.largest_size = xh_max(pool->demand.largest_size, xh_min(range_size, XH_USUAL_BLOCK_SIZE));
}

/* The free bytes of the pool's other blocks, leaving out the empty ones. */
static uint64_t free_elsewhere_locked(const xh_pool *pool, const xh_block *block)
{
    return xh_use_locked(pool) - pool->allocated_bytes - (xh_span_size(&block->span) - block->allocated_bytes);
}

void xh_note_sparse_block_locked(xh_pool *pool, xh_block *block, xh_deferred_work *work)
{
    const uint64_t size = xh_span_size(&block->span);
    if (block->is_dedicated) {
        xh_remove_block_locked(pool, block, &work->unwanted_blocks);
    } else if (block->allocation_count == 0) {
        pool->empty_bytes += size;
        xh_store_u32(&block->is_draining, 1);
        xh_keep_block_locked(pool, block, &work->unwanted_blocks);
    } else if (xh_load_u32(&block->is_draining) == 0 && free_elsewhere_locked(pool, block) >= size / 2) {
        xh_store_u32(&block->is_draining, 1);
        work->flushes_caches = true;
    }
}

/* Both bounds are a factor of two away from those at which draining starts, so that a block does not go back and forth.
 */
void xh_review_draining_locked(const xh_pool *pool, xh_block *block)
{
    const uint64_t quarter = xh_span_size(&block->span) / 4;
    if (block->allocated_bytes >= quarter || free_elsewhere_locked(pool, block) < quarter)
        xh_store_u32(&block->is_draining, 0);
}

/* Tries the block that served last, then the others in turn. */
static xh_range *allocate_linear_locked(xh_pool *pool, const xh_footprint *footprint)
{
    xh_block *block = pool->current != NULL ? pool->current : pool->blocks.first;
    for (uint32_t i = 0; i < pool->blocks.count; i++) {
        xh_range *range = xh_ranges_allocate_linear(&pool->ranges, &block->span, footprint->size, footprint->alignment,
                                                    footprint->from_top);
        if (range != NULL) {
            pool->current = block;
            return range;
        }
        block = block->next != NULL ? block->next : pool->blocks.first;
    }
    return NULL;
}

xh_result xh_allocate_counted_locked(xh_pool *pool, const xh_footprint *footprint, size_t search_limit,
                                     xh_allocation **allocation)
{
    if (!xh_ranges_prepare(&pool->ranges))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_range *range = pool->config.algorithm == XH_ALGORITHM_GENERAL
                          ? xh_ranges_allocate(&pool->ranges, footprint->size, footprint->alignment, search_limit)
                          : allocate_linear_locked(pool, footprint);
    if (range == NULL)
        return XH_ERROR_NO_SPACE;
    *allocation = xh_note_allocated_locked(pool, range);
    xh_count_allocation(&pool->counters, footprint->counted_size);
    return XH_OK;
}
