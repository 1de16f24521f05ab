/* Taking ranges from a pool's blocks, giving them back, and which empty blocks are kept. */
#include "common/pool/pool.h"

void xh_collide_at_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->collisions++;
    xh_fit_shelves_locked(pool);
}

static xh_range *take_linear_locked(xh_pool *pool, const xh_footprint *footprint)
{
    /* The current block, then the others in turn. */
    xh_block *block = pool->current != NULL ? pool->current : pool->blocks.first;
    for (uint32_t i = 0; i < pool->blocks.count; i++) {
        xh_range *range = xh_ranges_take_linear(&pool->ranges, &block->span, footprint->size, footprint->alignment,
                                                footprint->from_top);
        if (range != NULL) {
            pool->current = block;
            return range;
        }
        block = block->next != NULL ? block->next : pool->blocks.first;
    }
    return NULL;
}

static XH_ALWAYS_INLINE xh_allocation *note_taken_locked(xh_pool *pool, xh_range *range)
{
    xh_block *block = (xh_block *)range->span;
    if (XH_UNLIKELY(block->counts_as_empty)) {
        block->counts_as_empty = false;
        xh_add_u64(&pool->allocator->heaps[pool->heap].empty_bytes, 0 - xh_span_size(&block->span));
    }
    block->taken_count++;
    pool->taken_bytes += range->size;
    pool->peak_bytes = xh_max(pool->peak_bytes, pool->taken_bytes);
    return (xh_allocation *)range;
}

xh_allocation *xh_pool_note_taken_locked(xh_pool *pool, xh_range *range)
{
    return note_taken_locked(pool, range);
}

xh_allocation *xh_pool_take_locked(xh_pool *pool, const xh_footprint *footprint, size_t search_limit)
{
    xh_range *range = pool->ranges.algorithm == XH_ALGORITHM_GENERAL
                          ? xh_ranges_take(&pool->ranges, footprint->size, footprint->alignment, search_limit)
                          : take_linear_locked(pool, footprint);
    return range != NULL ? note_taken_locked(pool, range) : NULL;
}

xh_allocation *xh_pool_take(xh_pool *pool, uint64_t size, uint64_t alignment, uint64_t counted_size)
{
    xh_visit_pool(pool);
    /* The pool holds more ranges than ever, so their sizes may have changed too. */
    if (XH_UNLIKELY(pool->ranges.spare_records == NULL))
        xh_fit_shelves_locked(pool);
    xh_range *range = NULL;
    xh_footprint footprint = {.size = size};
    if (XH_LIKELY(xh_is_elastic(pool)))
        xh_pad_footprint(&footprint);
    if (XH_LIKELY(xh_ranges_prepare(&pool->ranges) &&
                  (pool->costly_size == 0 || !xh_prefers_top_up_locked(pool, footprint.size)))) {
        range = xh_ranges_take_first(&pool->ranges, footprint.size, alignment, footprint.max_sliver, false);
        if (XH_UNLIKELY(range == NULL))
            range = xh_ranges_take(&pool->ranges, footprint.size, alignment, XH_QUICK_SEARCH);
    }
    if (XH_LIKELY(range != NULL)) {
        note_taken_locked(pool, range);
        xh_tally_add(&pool->tally, 1, counted_size);
    }
    xh_release_lock(&pool->lock);
    return (xh_allocation *)range;
}

bool xh_is_reserved_locked(const xh_pool *pool, const xh_block *block)
{
    return pool->blocks.count <= pool->min_blocks ||
           pool->blocks.bytes - xh_span_size(&block->span) < pool->floor_bytes;
}

static bool try_to_keep_locked(xh_pool *pool, xh_block *block)
{
    xh_heap *heap = &pool->allocator->heaps[pool->heap];
    const uint64_t size = xh_span_size(&block->span);
    if (!xh_fits_budget(heap, 0))
        return false;
    const uint64_t others = xh_add_u64(&heap->empty_bytes, size);
    /* By default one block is kept whatever its size, or a pool of large blocks would call the driver every frame. */
    const bool is_first = others == 0 && pool->allocator->settings.max_empty_bytes == 0;
    block->counts_as_empty = is_first || others + size <= heap->max_empty_bytes;
    if (!block->counts_as_empty)
        xh_add_u64(&heap->empty_bytes, 0 - size);
    return block->counts_as_empty;
}

/* A few cached ranges could keep many blocks from emptying, so the lanes are emptied each time that use halves. */
static bool has_shrunk_locked(const xh_pool *pool)
{
    return pool->taken_bytes < pool->peak_bytes / 2 && pool->lanes_in_use &&
           pool->blocks.bytes > pool->allocator->heaps[pool->heap].max_empty_bytes;
}

static XH_ALWAYS_INLINE void give_locked(xh_pool *pool, xh_allocation *allocation, bool drop_block,
                                         xh_aftermath *aftermath)
{
    xh_block *block = xh_block_of(allocation);
    pool->taken_bytes -= block->is_dedicated ? 0 : allocation->range.size;
    pool->loading_bytes = 0;
    xh_ranges_give_to(&pool->ranges, &block->span, &allocation->range);
    if (XH_UNLIKELY(--block->taken_count == 0)) {
        if (block->is_dedicated || drop_block ||
            !(xh_is_reserved_locked(pool, block) || try_to_keep_locked(pool, block))) {
            /* A top-up that is not kept would be made again in each frame. */
            pool->costly_size = block->is_dedicated ? pool->costly_size : 0;
            xh_remove_block_locked(pool, block, &aftermath->unwanted_blocks);
        }
    }
    aftermath->should_empty_lanes |= has_shrunk_locked(pool);
}

void xh_pool_give_locked(xh_pool *pool, xh_allocation *allocation, xh_aftermath *aftermath)
{
    give_locked(pool, allocation, false, aftermath);
}

static bool has_work(const xh_aftermath *aftermath)
{
    return aftermath->unwanted_blocks != NULL || aftermath->should_empty_lanes;
}

void xh_pool_unlock(xh_pool *pool, const xh_aftermath *aftermath)
{
    if (XH_UNLIKELY(has_work(aftermath)))
        xh_add_u32(&pool->settlers, 1);
    xh_release_lock(&pool->lock);
}

void xh_pool_settle(xh_pool *pool, const xh_aftermath *aftermath)
{
    if (XH_LIKELY(!has_work(aftermath)))
        return;
    xh_destroy_blocks(aftermath->unwanted_blocks);
    if (aftermath->should_empty_lanes)
        xh_empty_lanes(pool);
    xh_add_u32(&pool->settlers, UINT32_MAX);
}

static XH_NEVER_INLINE void release_and_unlock(xh_pool *pool, xh_allocation *allocation, bool drop_block)
{
    xh_aftermath aftermath = {0};
    const xh_block *block = xh_block_of(allocation);
    xh_tally_subtract(&pool->tally, 1, allocation->size);
    give_locked(pool, allocation, drop_block, &aftermath);
    if (pool->depot_bytes != 0)
        xh_watch_depot_locked(pool, block, &aftermath);
    xh_pool_unlock(pool, &aftermath);
    xh_pool_settle(pool, &aftermath);
}

static XH_NEVER_INLINE void collide_and_release(xh_pool *pool, xh_allocation *allocation, bool drop_block)
{
    xh_collide_at_pool(pool);
    release_and_unlock(pool, allocation, drop_block);
}

void xh_pool_release(xh_pool *pool, xh_allocation *allocation, bool drop_block)
{
    if (XH_UNLIKELY(!xh_try_lock(&pool->lock))) {
        collide_and_release(pool, allocation, drop_block);
        return;
    }
    xh_block *block = xh_block_of(allocation);
    const uint64_t taken_bytes = pool->taken_bytes - allocation->range.size;
    if (XH_UNLIKELY(block->taken_count == 1 || pool->ranges.algorithm != XH_ALGORITHM_GENERAL ||
                    pool->depot_bytes != 0 || (taken_bytes < pool->peak_bytes / 2 && pool->lanes_in_use))) {
        release_and_unlock(pool, allocation, drop_block);
        return;
    }
    /* The usual case has no aftermath. */
    pool->taken_bytes = taken_bytes;
    pool->loading_bytes = 0;
    block->taken_count--;
    xh_tally_subtract(&pool->tally, 1, allocation->size);
    xh_ranges_give(&pool->ranges, &allocation->range);
    xh_release_lock(&pool->lock);
}

static uint64_t block_bytes_of(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    const uint64_t bytes = pool->blocks.bytes;
    xh_release_lock(&pool->lock);
    return bytes;
}

uint64_t xh_trim_pool(xh_pool *pool)
{
    const uint64_t bytes_before = block_bytes_of(pool);
    xh_empty_lanes(pool);
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    const uint64_t dropped_meanwhile = bytes_before - xh_min(pool->blocks.bytes, bytes_before);
    pool->floor_bytes = 0;
    pool->costly_size = 0;
    xh_ranges_offer_slivers(&pool->ranges);
    pool->rest.requests = 0;
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        if (block->taken_count == 0 && !xh_is_reserved_locked(pool, block))
            xh_remove_block_locked(pool, block, &unwanted);
    }
    if (pool->ranges.used_records == 0 && pool->blocks.count == 0)
        xh_ranges_clear(&pool->ranges);
    xh_release_lock(&pool->lock);
    return dropped_meanwhile + xh_destroy_blocks(unwanted);
}

static void push_if_live(xh_allocation *allocation, xh_allocation **list)
{
    if (xh_is_live(allocation)) {
        allocation->next = *list;
        *list = allocation;
    }
}

static void collect_live_locked(const xh_block_list *blocks, xh_allocation **list)
{
    for (const xh_block *block = blocks->first; block != NULL; block = block->next) {
        for (xh_range *range = xh_next_taken(&block->span.head); range != NULL; range = xh_next_taken(range)) {
            const xh_extra *extra = xh_extra_of((xh_allocation *)range);
            push_if_live((xh_allocation *)range, list);
            for (xh_allocation *alias = extra != NULL ? extra->first_alias : NULL; alias != NULL;
                 alias = (xh_allocation *)alias->range.after)
                push_if_live(alias, list);
        }
    }
}

uint64_t xh_free_all(xh_pool *pool, void (*visit)(const xh_allocation *allocation))
{
    xh_allocation *list = NULL;
    xh_acquire_lock(&pool->lock);
    collect_live_locked(&pool->blocks, &list);
    collect_live_locked(&pool->dedicated, &list);
    pool->current = NULL;
    xh_release_lock(&pool->lock);
    uint64_t count = 0;
    for (; list != NULL; count++) {
        xh_allocation *allocation = list;
        list = list->next;
        if (visit != NULL)
            visit(allocation);
        xh_free(allocation);
    }
    return count;
}
