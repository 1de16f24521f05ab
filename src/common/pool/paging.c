#include "common/pool/paging.h"

#include "common/pool/thread_cache.h"

/* Stops at the first failure. */
static xh_result apply_priority_locked(const xh_pool *pool, xh_priority priority)
{
    xh_result result = XH_OK;
    for (const xh_block *block = pool->blocks.first; block != NULL && result == XH_OK; block = block->next)
        result = block->allocator->backend->set_priority(block->allocator, &block->memory, priority);
    return result;
}

xh_result xh_prioritize_blocks(xh_pool *pool, xh_priority priority)
{
    xh_acquire_lock(&pool->lock);
    /* A block on its way from the driver has the old priority, and is not in the list yet. */
    for (uint32_t round = 0; pool->pending_blocks != 0; round++)
        xh_back_off_locked(pool, round);
    const xh_result result = apply_priority_locked(pool, priority);
    if (result == XH_OK)
        pool->priority = priority;
    else
        (void)apply_priority_locked(pool, pool->priority);
    xh_release_lock(&pool->lock);
    return result;
}

xh_result xh_count_eviction(xh_block *block)
{
    xh_pool *pool = block->pool;
    xh_allocator *allocator = block->allocator;
    /* Cached ranges would count as allocations that are still in use. */
    if (!block->is_dedicated)
        xh_flush_caches(pool);
    xh_mutex_lock(&allocator->pools->paging_mutex);
    xh_acquire_lock(&pool->lock);
    const bool evicts_block = ++block->evicted_count == block->allocation_count && xh_load_u32(&block->is_evicted) == 0;
    if (evicts_block)
        xh_store_u32(&block->is_evicted, 1);
    xh_release_lock(&pool->lock);
    const xh_result result = evicts_block ? allocator->backend->set_resident(allocator, &block->memory, false) : XH_OK;
    if (result != XH_OK) {
        xh_store_u32(&block->is_evicted, 0);
        xh_uncount_eviction(block);
    }
    xh_mutex_unlock(&allocator->pools->paging_mutex);
    return result;
}

void xh_uncount_eviction(xh_block *block)
{
    xh_acquire_lock(&block->pool->lock);
    block->evicted_count--;
    xh_release_lock(&block->pool->lock);
}

xh_result xh_make_block_resident(xh_block *block)
{
    xh_allocator *allocator = block->allocator;
    xh_result result = XH_OK;
    xh_mutex_lock(&allocator->pools->paging_mutex);
    if (xh_load_u32(&block->is_evicted) != 0)
        result = allocator->backend->set_resident(allocator, &block->memory, true);
    if (result == XH_OK)
        xh_store_u32(&block->is_evicted, 0);
    xh_mutex_unlock(&allocator->pools->paging_mutex);
    return result;
}
