#include "common/pool/empty_blocks.h"

/* No call starts to return another block once it has given the driver this much work: about half a millisecond. */
#define MAX_WORK_IN_ONE_CALL (64 * XH_MIB)

bool xh_is_reserved_locked(const xh_pool *pool, const xh_block *block)
{
    return pool->blocks.count <= pool->config.min_blocks ||
           pool->blocks.bytes - xh_span_size(&block->span) < pool->reserved_bytes;
}

/* By default one block is kept whatever its size, or a pool of large blocks would call the driver in every frame. */
static bool keeps_any_one_block(const xh_allocator *allocator)
{
    return allocator->settings.max_empty_bytes == 0;
}

/* This and the next need the list's lock. */
static void set_list_bytes(xh_empty_list *list, const xh_block *block, uint64_t bytes)
{
    const bool is_exempt = list->oldest == list->newest && keeps_any_one_block(block->allocator);
    xh_store_u64(&list->bytes, bytes);
    xh_store_u32(&list->has_excess, !is_exempt && bytes > xh_heap_at(block->allocator, block->heap)->max_empty_bytes);
}

static void unlink_block(xh_empty_list *list, xh_block *block)
{
    *(block->older_empty != NULL ? &block->older_empty->newer_empty : &list->oldest) = block->newer_empty;
    *(block->newer_empty != NULL ? &block->newer_empty->older_empty : &list->newest) = block->older_empty;
    block->is_kept = false;
    block->pool->kept_count--;
    set_list_bytes(list, block, xh_load_u64(&list->bytes) - xh_span_size(&block->span));
}

void xh_keep_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted)
{
    if (xh_is_reserved_locked(pool, block))
        return;
    const xh_heap *heap = xh_heap_at(block->allocator, block->heap);
    const uint64_t size = xh_span_size(&block->span);
    const bool is_at_limit = pool->config.max_empty_blocks != 0 && pool->kept_count >= pool->config.max_empty_blocks;
    if (is_at_limit || !xh_fits_budget(heap, 0, XH_BUDGET_KEEP_REPORTED) ||
        (size > heap->max_empty_bytes && !keeps_any_one_block(block->allocator))) {
        xh_remove_block_locked(pool, block, unwanted);
        return;
    }
    xh_empty_list *list = xh_empty_list_of(block);
    xh_acquire_lock(&list->lock);
    block->is_kept = true;
    pool->kept_count++;
    block->older_empty = list->newest;
    block->newer_empty = NULL;
    *(list->newest != NULL ? &list->newest->newer_empty : &list->oldest) = block;
    list->newest = block;
    set_list_bytes(list, block, xh_load_u64(&list->bytes) + size);
    xh_release_lock(&list->lock);
}

void xh_stop_keeping_locked(xh_block *block)
{
    if (!block->is_kept)
        return;
    xh_empty_list *list = xh_empty_list_of(block);
    xh_acquire_lock(&list->lock);
    unlink_block(list, block);
    xh_release_lock(&list->lock);
}

void xh_drop_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted)
{
    xh_stop_keeping_locked(block);
    if (!xh_is_reserved_locked(pool, block))
        xh_remove_block_locked(pool, block, unwanted);
}

void xh_shrink_linear_pool_locked(xh_pool *pool, const xh_block *freed_in, xh_block **unwanted)
{
    if (freed_in->allocation_count == 0 || freed_in->allocated_bytes > xh_span_size(&freed_in->span) / 4 * 3)
        return;
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL && pool->kept_count != 0; block = next) {
        next = block->next;
        if (block->is_kept)
            xh_drop_block_locked(pool, block, unwanted);
    }
}

/* Takes the oldest block off a list that has too many, and gives it with its pool locked. Null if there is no excess.
 */
static xh_block *take_oldest_and_lock(xh_empty_list *list)
{
    for (uint32_t round = 0;; round++) {
        xh_acquire_lock(&list->lock);
        xh_block *block = xh_load_u32(&list->has_excess) != 0 ? list->oldest : NULL;
        /* This is against the order of the locks, so it may only try. */
        const bool is_locked = block != NULL && xh_try_lock(&block->pool->lock);
        if (is_locked)
            unlink_block(list, block);
        xh_release_lock(&list->lock);
        if (is_locked || block == NULL)
            return block;
        xh_back_off(round);
    }
}

uint64_t xh_return_excess_blocks(xh_allocator *allocator, uint32_t heap)
{
    xh_empty_list *list = &allocator->pools->empty_blocks[heap];
    xh_block *unwanted = NULL;
    for (uint64_t work = 0; work < MAX_WORK_IN_ONE_CALL && xh_load_u32(&list->has_excess) != 0;) {
        xh_block *block = take_oldest_and_lock(list);
        if (block == NULL)
            break;
        xh_drop_block_locked(block->pool, block, &unwanted);
        work += unwanted == block ? xh_driver_work(xh_span_size(&block->span)) : 0;
        xh_release_lock(&block->pool->lock);
    }
    return xh_destroy_blocks(unwanted);
}
