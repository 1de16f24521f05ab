/* Priority and residency. Both belong to whole memory objects. */
#include "common/allocation/describe.h"
#include "common/allocation/extra.h"
#include "common/allocation/pending.h"
#include "common/pool/pool.h"
#include "crossheap/budget.h"

static xh_result check_priority(const xh_allocator *allocator, xh_priority priority)
{
    if (priority < XH_PRIORITY_LOWEST || priority > XH_PRIORITY_HIGHEST)
        return XH_FAIL_UNKNOWN("priority", priority);
    if (!allocator->device.info.has_repriority)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device cannot change a priority; see xh_device_info.has_repriority");
    return XH_OK;
}

xh_result xh_set_priority(xh_allocation *allocation, xh_priority priority)
{
    xh_result result = xh_check_handle(allocation, "change");
    if (result == XH_OK)
        result = check_priority(xh_allocator_of(allocation), priority);
    if (result != XH_OK)
        return result;
    xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_block *block = xh_block_of(allocation);
    if (!block->is_dedicated)
        return XH_FAIL(XH_ERROR_CONFLICT, "allocation \"%s\" shares its block, so it has no priority of its own",
                       xh_name_of(allocation));
    return allocator->backend->set_priority(allocator, &block->memory, priority);
}

/* Stops at the first failure. */
static xh_result apply_priority_locked(xh_pool *pool, xh_priority priority)
{
    xh_result result = XH_OK;
    for (const xh_block *block = pool->blocks.first; block != NULL && result == XH_OK; block = block->next)
        result = pool->allocator->backend->set_priority(pool->allocator, &block->memory, priority);
    return result;
}

xh_result xh_set_pool_priority(xh_pool *pool, xh_priority priority)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    xh_result result = check_priority(pool->allocator, priority);
    if (result != XH_OK)
        return result;
    xh_acquire_lock(&pool->lock);
    /* A block on its way from the driver has the old priority, and is not in the list yet. */
    for (uint32_t round = 0; pool->pending_blocks != 0; round++) {
        xh_release_lock(&pool->lock);
        xh_back_off(round);
        xh_acquire_lock(&pool->lock);
    }
    result = apply_priority_locked(pool, priority);
    if (result == XH_OK)
        pool->priority = priority;
    else
        (void)apply_priority_locked(pool, pool->priority);
    xh_release_lock(&pool->lock);
    return result;
}

static xh_result check_residency(const xh_allocation *allocation, const char *action)
{
    const xh_result result = xh_check_handle(allocation, action);
    if (result != XH_OK)
        return result;
    if (!xh_allocator_of(allocation)->device.info.has_residency)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device manages residency itself; see xh_device_info.has_residency");
    if ((allocation->traits & XH_TRAIT_ALIAS) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "allocation is an alias: %s the memory that it lives in", action);
    return XH_OK;
}

/* Says whether that leaves the whole block to be evicted, and marks it so. */
static bool count_eviction(xh_allocation *allocation, bool is_evicted)
{
    xh_block *block = xh_block_of(allocation);
    const uint32_t before =
        xh_change_status(allocation, is_evicted ? XH_STATUS_EVICTED : 0U, is_evicted ? 0U : XH_STATUS_EVICTED);
    if (((before & XH_STATUS_EVICTED) != 0) == is_evicted)
        return false;
    xh_acquire_lock(&block->pool->lock);
    block->evicted_count += is_evicted ? 1 : UINT64_MAX;
    const bool evicts_block = block->evicted_count == block->taken_count && xh_load_u32(&block->is_evicted) == 0;
    if (evicts_block)
        xh_store_u32(&block->is_evicted, 1);
    xh_release_lock(&block->pool->lock);
    return evicts_block;
}

xh_result xh_evict(xh_allocation *allocation)
{
    xh_result result = check_residency(allocation, "evict");
    if (result != XH_OK)
        return result;
    xh_block *block = xh_block_of(allocation);
    xh_allocator *allocator = block->pool->allocator;
    /* Defragmentation claims nothing that is fixed, which holds it off until the allocation is marked as evicted. */
    const uint32_t status = xh_change_status(allocation, XH_STATUS_FIXED, 0);
    const uint32_t borrowed = XH_STATUS_FIXED & ~status;
    result =
        (status & XH_STATUS_MOVING) == 0
            ? xh_finish_pending(allocation, XH_PENDING_ANY_ACCESS, NULL)
            : XH_FAIL(XH_ERROR_IN_USE, "allocation \"%s\" is being moved by defragmentation", xh_name_of(allocation));
    if (result != XH_OK) {
        xh_change_status(allocation, 0, borrowed);
        return result;
    }
    /* Cached ranges would count as residents. */
    if (!block->is_dedicated)
        xh_empty_lanes(block->pool);
    xh_mutex_lock(&allocator->paging_mutex);
    if (count_eviction(allocation, true)) {
        result = allocator->backend->set_resident(allocator, &block->memory, false);
        if (result != XH_OK) {
            xh_store_u32(&block->is_evicted, 0);
            count_eviction(allocation, false);
        }
    }
    xh_mutex_unlock(&allocator->paging_mutex);
    xh_change_status(allocation, 0, borrowed);
    return result;
}

static xh_result wake_block_with_mutex(xh_block *block)
{
    if (xh_load_u32(&block->is_evicted) == 0)
        return XH_OK;
    xh_allocator *allocator = block->pool->allocator;
    const xh_result result = allocator->backend->set_resident(allocator, &block->memory, true);
    if (result == XH_OK)
        xh_store_u32(&block->is_evicted, 0);
    return result;
}

xh_result xh_wake_block(xh_block *block)
{
    xh_mutex *mutex = &block->pool->allocator->paging_mutex;
    xh_mutex_lock(mutex);
    const xh_result result = wake_block_with_mutex(block);
    xh_mutex_unlock(mutex);
    return result;
}

xh_result xh_make_resident(xh_allocation *allocation)
{
    xh_result result = check_residency(allocation, "make resident");
    if (result != XH_OK)
        return result;
    xh_mutex *mutex = &xh_allocator_of(allocation)->paging_mutex;
    xh_mutex_lock(mutex);
    result = wake_block_with_mutex(xh_block_of(allocation));
    if (result == XH_OK)
        count_eviction(allocation, false);
    xh_mutex_unlock(mutex);
    return result;
}
