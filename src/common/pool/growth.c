#include "common/pool/growth.h"

#include "common/pool/counters.h"
#include "common/pool/label.h"
#include "common/pool/suballocate.h"
#include "common/util/error.h"

enum {
    SKIPPED_REQUESTS = 64,
    /* How long a thread waits for the block that another is creating, rather than add one more. */
    PATIENCE_MS = 100,
};

static bool is_at_max_blocks_locked(const xh_pool *pool)
{
    return pool->blocks.count + pool->pending_blocks >= pool->config.max_blocks;
}

/* Creates a block with the lock released meanwhile, halving its size down to `least` while it is refused, and inserts
 * it. A record is then prepared for one allocation. */
static xh_result add_block_locked(xh_pool *pool, uint64_t size, uint64_t least, xh_budget_rule rule, xh_block **block)
{
    if (is_at_max_blocks_locked(pool))
        return XH_FAIL(XH_ERROR_NO_SPACE, "desc.pool is full at its max_blocks of %" PRIu32 ": %s",
                       pool->config.max_blocks, xh_label_of_pool(&pool->config));
    const uint64_t granularity = xh_block_granularity(&pool->config);
    xh_memory_order order = xh_block_order_locked(pool, size);
    least = xh_align_up(least, granularity);
    pool->pending_blocks++;
    pool->pending_size = order.size;
    xh_release_lock(&pool->lock);
    xh_result result = xh_create_block(pool, &order, rule, block);
    while ((result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_OVER_BUDGET) && order.size > least) {
        order.size = xh_max(xh_align_down(order.size / 2, xh_max(granularity, XH_MAX_PADDING)), least);
        result = xh_create_block(pool, &order, rule, block);
    }
    xh_acquire_lock(&pool->lock);
    if (result == XH_OK && !xh_ranges_prepare(&pool->ranges)) {
        xh_release_lock(&pool->lock);
        xh_destroy_blocks(*block);
        xh_acquire_lock(&pool->lock);
        result = XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    pool->pending_blocks--;
    if (result == XH_OK)
        xh_insert_block_locked(pool, *block);
    return result;
}

/* Growing for an allocation. */

void xh_note_refusal(xh_pool *pool)
{
    const xh_heap *heap = xh_heap_at(pool->config.allocator, pool->config.heap);
    xh_acquire_lock(&pool->lock);
    pool->refusal.requests = SKIPPED_REQUESTS;
    pool->refusal.block_bytes = xh_load_u64(&heap->block_bytes);
    pool->refusal.limit = xh_load_u64(&heap->limit);
    xh_release_lock(&pool->lock);
}

void xh_forget_refusal(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->refusal.requests = 0;
    xh_release_lock(&pool->lock);
}

static bool should_skip_locked(xh_pool *pool)
{
    const xh_heap *heap = xh_heap_at(pool->config.allocator, pool->config.heap);
    if (pool->refusal.requests == 0 || pool->refusal.block_bytes != xh_load_u64(&heap->block_bytes) ||
        pool->refusal.limit != xh_load_u64(&heap->limit))
        return false;
    pool->refusal.requests--;
    return true;
}

/* Allocates from the blocks that other threads are creating, as they arrive. */
static xh_result await_blocks_locked(xh_pool *pool, xh_growth *growth)
{
    const uint64_t deadline = xh_coarse_now_ms() + PATIENCE_MS;
    for (uint32_t round = 0;; round++) {
        const xh_result result =
            xh_allocate_counted_locked(pool, &growth->footprint, XH_SHORT_SEARCH, &growth->allocation);
        if (result != XH_ERROR_NO_SPACE || pool->pending_blocks == 0)
            return result;
        const bool is_worth_waiting = growth->footprint.size <= pool->pending_size && xh_coarse_now_ms() < deadline;
        if (!is_worth_waiting && !is_at_max_blocks_locked(pool))
            return result;
        xh_back_off_locked(pool, round);
    }
}

static xh_result allocate_in_new_block_locked(xh_pool *pool, xh_growth *growth)
{
    const xh_pool_config *config = &pool->config;
    const xh_footprint *footprint = &growth->footprint;
    const uint64_t size = xh_next_block_size(config, pool->blocks.bytes, footprint->size);
    const uint64_t least = config->is_custom && config->block_size != 0
                               ? size
                               : xh_max(footprint->size, growth->is_last_resort ? 1 : XH_MIN_WORTHWHILE_BLOCK);
    xh_block *block = NULL;
    const xh_result result = add_block_locked(pool, size, least, growth->rule, &block);
    if (result != XH_OK)
        return result;
    growth->is_in_new_block = true;
    if (config->algorithm == XH_ALGORITHM_LINEAR) {
        pool->current = block;
        return xh_allocate_counted_locked(pool, footprint, XH_SHORT_SEARCH, &growth->allocation);
    }
    growth->allocation =
        xh_note_allocated_locked(pool, xh_ranges_allocate_at(&pool->ranges, &block->span.head, 0, footprint->size));
    xh_count_allocation(&pool->counters, footprint->counted_size);
    return XH_OK;
}

xh_result xh_grow_pool(xh_pool *pool, xh_growth *growth)
{
    xh_acquire_lock(&pool->lock);
    growth->was_skipped = !growth->is_last_resort && should_skip_locked(pool);
    xh_result result = growth->was_skipped ? XH_ERROR_OUT_OF_DEVICE_MEMORY : await_blocks_locked(pool, growth);
    if (result == XH_ERROR_NO_SPACE)
        result = allocate_in_new_block_locked(pool, growth);
    xh_release_lock(&pool->lock);
    return result;
}

xh_memory_order xh_block_order(xh_pool *pool, uint64_t size)
{
    xh_acquire_lock(&pool->lock);
    const xh_memory_order order = xh_block_order_locked(pool, size);
    xh_release_lock(&pool->lock);
    return order;
}

xh_result xh_allocate_dedicated(xh_pool *pool, const xh_memory_order *order, xh_request *request, xh_growth *growth)
{
    xh_block *block = NULL;
    const xh_result result = xh_create_block(pool, order, growth->rule, &block);
    if (result != XH_OK)
        return result;
    block->is_dedicated = true;
    block->dedicated_to = order->owner != NULL ? request->resource : 0;
    xh_acquire_lock(&pool->lock);
    xh_range *range = xh_ranges_prepare(&pool->ranges) ? xh_insert_block_locked(pool, block) : NULL;
    if (range != NULL) {
        range->offset = request->supplied_offset;
        range->size -= range->offset;
        xh_count_allocation(&pool->counters, growth->footprint.counted_size);
    }
    xh_release_lock(&pool->lock);
    if (range == NULL) {
        xh_abandon(block->allocator, request);
        xh_destroy_blocks(block);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    growth->allocation = (xh_allocation *)range;
    growth->is_in_new_block = true;
    return XH_OK;
}

/* Growing ahead of time. */

/* Large enough for anything that is sub-allocated, unless less is lacking. */
static uint64_t reserved_block_size_locked(const xh_pool *pool, uint64_t lacking)
{
    const uint64_t wanted = xh_min(xh_align_up(lacking, XH_MAX_PADDING), xh_max_suballocation(&pool->config));
    return xh_max(xh_next_block_size(&pool->config, pool->blocks.bytes, 1), wanted);
}

static void undo_reservation_locked(xh_pool *pool, uint32_t reservation, xh_block **unwanted)
{
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        if (block->reservation == reservation && block->allocation_count == 0)
            xh_drop_block_locked(pool, block, unwanted);
    }
}

xh_result xh_reserve_blocks(xh_pool *pool, uint64_t free_bytes, uint32_t block_count, xh_budget_rule rule)
{
    xh_result result = XH_OK;
    xh_acquire_lock(&pool->lock);
    const uint32_t reservation = ++pool->reservations;
    const uint64_t total = pool->allocated_bytes + free_bytes;
    uint64_t lacking = total - xh_min(pool->blocks.bytes, total);
    while (result == XH_OK && (lacking != 0 || pool->blocks.count < block_count)) {
        const uint64_t size = reserved_block_size_locked(pool, lacking);
        xh_block *block = NULL;
        result = add_block_locked(pool, size, size, rule, &block);
        if (result == XH_OK)
            block->reservation = reservation;
        lacking -= xh_min(size, lacking);
    }
    xh_block *unwanted = NULL;
    if (result != XH_OK)
        undo_reservation_locked(pool, reservation, &unwanted);
    else if (free_bytes != 0)
        pool->reserved_bytes = xh_max(pool->reserved_bytes, total);
    xh_release_lock(&pool->lock);
    xh_destroy_blocks(unwanted);
    return result;
}

xh_result xh_add_spare_block(xh_pool *pool, uint64_t size)
{
    xh_block *block = NULL;
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    const xh_result result = add_block_locked(pool, size, size, XH_BUDGET_KEEP, &block);
    if (result == XH_OK)
        xh_keep_block_locked(pool, block, &unwanted);
    xh_release_lock(&pool->lock);
    xh_destroy_blocks(unwanted);
    return result;
}

uint64_t xh_free_bytes_of(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    const uint64_t bytes = pool->blocks.bytes - pool->allocated_bytes;
    xh_release_lock(&pool->lock);
    return bytes;
}
