/* The search within one pool: its existing blocks, then a new one, a smaller one, or memory of the request's own. */
#include "common/allocation/search.h"
#include "common/util/error.h"

enum {
    REST_REQUESTS = 64,
    /* How long a thread waits for the block that another is creating, rather than add one more. */
    GROWTH_PATIENCE_MS = 100,
    MAX_SQUEEZES = 16,
    MANY_COLLISIONS = 64,
};

#define ROOMY_POOL_BYTES (64 * XH_MIB)

static xh_result accept_locked(xh_search *state, xh_allocation *allocation)
{
    if (allocation == NULL)
        return XH_ERROR_NO_SPACE;
    xh_tally_add(&state->pool->tally, 1, state->footprint.counted_size);
    state->found = allocation;
    return XH_OK;
}

static xh_result take_locked(xh_search *state)
{
    xh_pool *pool = state->pool;
    if (!xh_ranges_prepare(&pool->ranges))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    return accept_locked(
        state, xh_pool_take_locked(pool, &state->footprint, state->is_last_round ? SIZE_MAX : XH_QUICK_SEARCH));
}

/* The lanes are emptied before a pool grows, so they live on its slack. If that keeps happening there is too little
 * slack for them, and the pool gets more: a block if threads collide, else a top-up if that is little beside its size.
 */
static bool should_squeeze_locked(xh_search *state)
{
    xh_pool *pool = state->pool;
    if (!pool->lanes_in_use)
        return false;
    const bool is_crowded = pool->collisions >= MANY_COLLISIONS;
    const bool can_afford =
        pool->blocks.bytes >= ROOMY_POOL_BYTES && state->footprint.size <= pool->max_cached_size / 16;
    pool->squeezes += is_crowded || can_afford;
    pool->collisions = 0;
    if (state->is_last_round || pool->squeezes <= MAX_SQUEEZES)
        return true;
    state->wants_little = !is_crowded;
    return false;
}

/* Puts a new block in the pool and takes its start, or its end for the upper stack. */
static xh_result move_in_locked(xh_search *state, xh_block *block)
{
    xh_pool *pool = state->pool;
    const xh_footprint *footprint = &state->footprint;
    if (!xh_ranges_prepare(&pool->ranges))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_range *range = xh_insert_block_locked(pool, block, xh_span_size(&block->span));
    state->is_fresh = true;
    if (block->is_dedicated) {
        range->offset = state->request->supplied_offset;
        range->size -= range->offset;
        return accept_locked(state, (xh_allocation *)range);
    }
    if (pool->ranges.algorithm == XH_ALGORITHM_LINEAR) {
        pool->current = block;
        return accept_locked(state, xh_pool_take_locked(pool, footprint, XH_QUICK_SEARCH));
    }
    range = xh_ranges_take_at(&pool->ranges, &block->span.head, 0, footprint->size);
    xh_unlist_gap(pool->ranges.bins, range);
    xh_list_gap_or_sliver(pool->ranges.bins, range, range->gap, footprint->max_sliver);
    return accept_locked(state, xh_pool_note_taken_locked(pool, range));
}

static xh_result dedicate(xh_search *state)
{
    xh_pool *pool = state->pool;
    xh_request *request = state->request;
    const xh_plan *plan = state->plan;
    xh_acquire_lock(&pool->lock);
    xh_memory_order order = xh_block_order_locked(pool, plan->size);
    xh_release_lock(&pool->lock);
    order.alignment = state->footprint.alignment;
    order.priority = plan->desc->priority != XH_PRIORITY_NORMAL ? plan->desc->priority : order.priority;
    order.map = xh_plan_is_mappable(plan, request, pool) || (order.map && plan->wants_mapping && plan->desc->can_alias);
    const bool has_resource = request->kind != XH_KIND_MEMORY || request->resource != 0;
    if (request->supply != NULL || (has_resource && !plan->desc->can_alias)) {
        order.owner = request;
        order.size = request->supplied_size != 0 ? request->supplied_size : request->needs.size;
    }
    xh_block *block = NULL;
    xh_result result = xh_create_block(pool, &order, state->rule, &block);
    if (result != XH_OK)
        return result;
    block->is_dedicated = true;
    block->dedicated_to = order.owner != NULL ? request->resource : 0;
    xh_acquire_lock(&pool->lock);
    result = move_in_locked(state, block);
    xh_release_lock(&pool->lock);
    if (result != XH_OK) {
        xh_abandon(state->allocator, request);
        xh_destroy_blocks(block);
    }
    return result;
}

static xh_result create_largest_block(const xh_search *state, xh_memory_order order, xh_block **block)
{
    xh_pool *pool = state->pool;
    const uint64_t granularity = xh_block_granularity(pool);
    uint64_t least = xh_max(state->footprint.size, state->is_last_round ? 1 : XH_MIN_WORTHWHILE_BLOCK);
    if (pool->is_custom && pool->block_size != 0)
        least = order.size;
    least = xh_align_up(least, granularity);
    for (;;) {
        const xh_result result = xh_create_block(pool, &order, state->rule, block);
        if ((result != XH_ERROR_OUT_OF_DEVICE_MEMORY && result != XH_ERROR_OVER_BUDGET) || order.size <= least)
            return result;
        order.size = xh_max(xh_align_down(order.size / 2, xh_max(granularity, XH_MAX_PADDING)), least);
    }
}

static xh_result add_block_and_unlock(xh_search *state, bool is_short)
{
    xh_pool *pool = state->pool;
    const xh_memory_order order =
        xh_block_order_locked(pool, xh_plan_growth_locked(pool, state->footprint.size, is_short));
    pool->pending_blocks++;
    xh_release_lock(&pool->lock);

    xh_block *block = NULL;
    xh_result result = create_largest_block(state, order, &block);
    xh_acquire_lock(&pool->lock);
    pool->pending_blocks--;
    if (result == XH_OK)
        result = move_in_locked(state, block);
    else
        pool->costly_size = 0; /* memory is too short to keep gaps free */
    xh_release_lock(&pool->lock);
    if (result != XH_OK)
        xh_destroy_blocks(block);
    return result;
}

/* XH_ERROR_NO_SPACE unless the pool would rather add a top-up than use the room that it has. */
static xh_result top_up_ahead(xh_search *state)
{
    xh_pool *pool = state->pool;
    if (state->plan->desc->no_new_block || xh_plan_dedicates(state->plan, pool))
        return XH_ERROR_NO_SPACE;
    xh_acquire_lock(&pool->lock);
    if (pool->pending_blocks != 0 || !xh_prefers_top_up_locked(pool, state->footprint.size)) {
        xh_release_lock(&pool->lock);
        return XH_ERROR_NO_SPACE;
    }
    return add_block_and_unlock(state, false);
}

/* XH_ERROR_NO_SPACE, with no message, if the existing blocks are full. */
static xh_result take_existing(xh_search *state)
{
    xh_pool *pool = state->pool;
    xh_footprint *footprint = &state->footprint;
    if (xh_is_shelved(pool, footprint->size) && !state->is_last_round) {
        state->found = xh_take_cached(pool, footprint->size, footprint->alignment, footprint->counted_size);
        if (state->found != NULL)
            return XH_OK;
        footprint->size = xh_step_size(xh_class_for(footprint->size), XH_CLASS_STEP_BITS);
    } else if (xh_is_elastic(pool) && !state->is_last_round) {
        state->found = xh_pool_take(pool, footprint->size, footprint->alignment, footprint->counted_size);
        if (state->found != NULL)
            return XH_OK;
        xh_pad_footprint(footprint);
        const xh_result result = top_up_ahead(state);
        if (!xh_is_shortage(result))
            return result;
    }
    xh_acquire_lock(&pool->lock);
    if (state->is_last_round || state->plan->desc->no_new_block)
        xh_ranges_offer_slivers(&pool->ranges);
    xh_aftermath aftermath = {0};
    xh_result result = take_locked(state);
    if (result == XH_ERROR_NO_SPACE) {
        /* xh_reserve has counted them as room, and while nothing is freed no holes would merge. */
        if (pool->floor_bytes != 0 || pool->loading_bytes != 0)
            xh_ranges_offer_slivers(&pool->ranges);
        xh_empty_depot_locked(pool, &aftermath);
        result = take_locked(state);
    }
    if (result == XH_ERROR_NO_SPACE && should_squeeze_locked(state)) {
        xh_release_lock(&pool->lock);
        xh_empty_lanes(pool);
        xh_acquire_lock(&pool->lock);
        result = take_locked(state);
    }
    xh_pool_unlock(pool, &aftermath);
    xh_pool_settle(pool, &aftermath);
    return result;
}

static bool is_resting_locked(xh_pool *pool)
{
    const xh_heap *heap = &pool->allocator->heaps[pool->heap];
    if (pool->rest.requests == 0 || pool->rest.block_bytes != xh_load_u64(&heap->block_bytes) ||
        pool->rest.budget != xh_load_u64(&heap->budget))
        return false;
    pool->rest.requests--;
    return true;
}

void xh_start_rest(xh_pool *pool)
{
    const xh_heap *heap = &pool->allocator->heaps[pool->heap];
    xh_acquire_lock(&pool->lock);
    pool->rest.requests = REST_REQUESTS;
    pool->rest.block_bytes = xh_load_u64(&heap->block_bytes);
    pool->rest.budget = xh_load_u64(&heap->budget);
    xh_release_lock(&pool->lock);
}

static bool is_at_max_blocks_locked(const xh_pool *pool)
{
    return pool->blocks.count + pool->pending_blocks >= pool->max_blocks;
}

/* Takes from the blocks that other threads are creating, as they arrive. */
static xh_result await_growth_locked(xh_search *state)
{
    xh_pool *pool = state->pool;
    const uint64_t deadline = xh_coarse_now_ms() + GROWTH_PATIENCE_MS;
    xh_result result = take_locked(state);
    for (uint32_t round = 0; result == XH_ERROR_NO_SPACE && pool->pending_blocks != 0; round++) {
        if (!is_at_max_blocks_locked(pool) && xh_coarse_now_ms() >= deadline)
            break;
        xh_release_lock(&pool->lock);
        xh_back_off(round);
        xh_acquire_lock(&pool->lock);
        result = take_locked(state);
    }
    return result;
}

static xh_result grow(xh_search *state)
{
    xh_pool *pool = state->pool;
    xh_acquire_lock(&pool->lock);
    state->is_resting = !state->is_last_round && is_resting_locked(pool);
    xh_result result = state->is_resting ? XH_ERROR_OUT_OF_DEVICE_MEMORY : await_growth_locked(state);
    if (result != XH_ERROR_NO_SPACE || is_at_max_blocks_locked(pool)) {
        xh_release_lock(&pool->lock);
        if (result == XH_ERROR_NO_SPACE)
            xh_set_error("desc.pool is full at its max_blocks of %" PRIu32 ": \"%s\"", pool->max_blocks, pool->name);
        return result;
    }
    return add_block_and_unlock(state, state->is_last_round || state->wants_little);
}

/* Past the budget every byte counts, so what is not small gets exactly its size, and returns it when it is freed. */
static bool should_dedicate(const xh_search *state)
{
    const xh_plan *plan = state->plan;
    if (plan->prefers_dedication)
        return false; /* it has just failed */
    return xh_plan_dedicates(plan, state->pool) ||
           (state->is_last_round && plan->may_dedicate && plan->size >= XH_MIN_WORTHWHILE_BLOCK / 2 &&
            xh_has_spare_objects(state->allocator));
}

/* A sliver is better than asking the engine for room, or than a worse memory type. */
static xh_result grow_or_take_sliver(xh_search *state)
{
    xh_pool *pool = state->pool;
    const xh_result result = grow(state);
    if (!xh_is_shortage(result) || !xh_is_elastic(pool))
        return result;
    xh_acquire_lock(&pool->lock);
    xh_ranges_offer_slivers(&pool->ranges);
    const xh_result second_result = take_locked(state);
    xh_release_lock(&pool->lock);
    return second_result != XH_ERROR_NO_SPACE ? second_result : result;
}

xh_result xh_search_pool(xh_search *state)
{
    const xh_plan *plan = state->plan;
    state->footprint = xh_footprint_in(state->pool, plan->size, plan->alignment, plan->contents);
    state->footprint.counted_size = plan->counted_size;
    state->footprint.from_top = plan->desc->from_top;
    state->is_resting = false;
    if (!plan->may_suballocate)
        return dedicate(state);
    if (plan->prefers_dedication) {
        const xh_result result = dedicate(state);
        if (!xh_is_shortage(result))
            return result;
    }
    const xh_result result = take_existing(state);
    if (result != XH_ERROR_NO_SPACE)
        return result;
    if (plan->desc->no_new_block)
        return XH_FAIL(XH_ERROR_NO_SPACE, "the existing blocks are full, and desc.no_new_block is set");
    return should_dedicate(state) ? dedicate(state) : grow_or_take_sliver(state);
}
