/* Finding memory when no cached range will do: existing blocks, then a new one, a smaller one, the next-best type. */
#include <string.h>

#include "common/error.h"
#include "common/plan.h"

enum {
    MAX_PRESSURE_CALLS = 64,
    REST_REQUESTS = 64,
    /* How long a thread waits for the block that another is creating, rather than add one more. */
    GROWTH_PATIENCE_MS = 100,
    MAX_SQUEEZES = 16,
    MANY_COLLISIONS = 64,
};

/* In the first round no block is smaller, or a full heap would end up as thousands of memory objects. */
#define MIN_WORTHWHILE_BLOCK XH_MIB

#define ROOMY_POOL_BYTES (64 * XH_MIB)

typedef struct search {
    xh_allocator *allocator;
    xh_request *request;
    const xh_plan *plan;
    bool is_last_round; /* every suitable type has been tried within its budget */
    xh_budget_rule rule;
    xh_pool *pool;
    xh_footprint footprint;
    bool is_resting;
    bool wants_little;
    xh_allocation *found;
    bool is_fresh;
    uint32_t pressure_calls;
    uint32_t declined_heaps; /* for which the pressure callback had nothing to free */
} search;

static XH_THREAD_LOCAL bool is_in_pressure_callback;

static xh_result accept_locked(search *state, xh_allocation *allocation)
{
    if (allocation == NULL)
        return XH_ERROR_NO_SPACE;
    xh_tally_add(&state->pool->tally, 1, state->footprint.counted_size);
    state->found = allocation;
    return XH_OK;
}

static xh_result take_locked(search *state)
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
static bool should_squeeze_locked(search *state)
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
static xh_result move_in_locked(search *state, xh_block *block)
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

static xh_result dedicate(search *state)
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

static xh_result create_largest_block(const search *state, xh_memory_order order, xh_block **block)
{
    xh_pool *pool = state->pool;
    const uint64_t granularity = xh_block_granularity(pool);
    uint64_t least = xh_max(state->footprint.size, state->is_last_round ? 1 : MIN_WORTHWHILE_BLOCK);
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

static xh_result add_block_and_unlock(search *state, bool is_short)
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
static xh_result top_up_ahead(search *state)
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
static xh_result take_existing(search *state)
{
    xh_pool *pool = state->pool;
    xh_footprint *footprint = &state->footprint;
    if (xh_is_shelved(pool, footprint->size) && !state->is_last_round) {
        state->found = xh_take_cached(pool, footprint->size, footprint->alignment, footprint->counted_size);
        if (state->found != NULL)
            return XH_OK;
        footprint->size = xh_step_size(xh_class_for(footprint->size), XH_CLASS_STEP_BITS);
    } else if (pool->is_elastic && !state->is_last_round) {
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

/* Spares the driver and the pressure callback a question from each small allocation that spills. */
static void start_rest(xh_pool *pool)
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
static xh_result await_growth_locked(search *state)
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

static xh_result grow(search *state)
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
static bool should_dedicate(const search *state)
{
    const xh_plan *plan = state->plan;
    if (plan->prefers_dedication)
        return false; /* it has just failed */
    return xh_plan_dedicates(plan, state->pool) ||
           (state->is_last_round && plan->may_dedicate && plan->size >= MIN_WORTHWHILE_BLOCK / 2 &&
            xh_has_spare_objects(state->allocator));
}

/* A sliver is better than asking the engine for room, or than a worse memory type. */
static xh_result grow_or_take_sliver(search *state)
{
    xh_pool *pool = state->pool;
    const xh_result result = grow(state);
    if (!xh_is_shortage(result) || !pool->is_elastic)
        return result;
    xh_acquire_lock(&pool->lock);
    xh_ranges_offer_slivers(&pool->ranges);
    const xh_result second_result = take_locked(state);
    xh_release_lock(&pool->lock);
    return second_result != XH_ERROR_NO_SPACE ? second_result : result;
}

static xh_result try_pool(search *state)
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

static bool ask_engine(search *state)
{
    const xh_allocator_settings *settings = &state->allocator->settings;
    const uint32_t heap = state->pool->heap;
    if (settings->on_pressure == NULL || is_in_pressure_callback || state->pressure_calls == MAX_PRESSURE_CALLS ||
        (state->declined_heaps >> heap & 1) != 0)
        return false;
    state->pressure_calls++;
    is_in_pressure_callback = true;
    const bool has_freed = settings->on_pressure(settings->context, &(xh_pressure){heap, state->plan->size});
    is_in_pressure_callback = false;
    state->declined_heaps |= has_freed ? 0U : 1U << heap;
    return has_freed;
}

/* A request that gets no second attempt must not lose its only one to empty blocks. */
static void make_room_ahead(const search *state)
{
    xh_allocator *allocator = state->allocator;
    const xh_heap *heap = &allocator->heaps[state->pool->heap];
    const uint64_t size = xh_max(state->plan->size, state->request->supplied_size);
    if (xh_is_out_of_objects(allocator))
        xh_trim_heap(allocator, XH_ALL_HEAPS);
    else if (!xh_fits_cap(heap, size) || !xh_fits_budget(heap, size))
        xh_trim_heap(allocator, state->pool->heap);
}

/* Tries one memory type, making room in its heap between attempts. */
static xh_result try_type(search *state, uint32_t memory_type)
{
    state->pool = xh_plan_pool(state->allocator, state->plan, memory_type);
    if (state->pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (state->request->single_attempt) {
        make_room_ahead(state);
        return try_pool(state);
    }
    for (;;) {
        xh_result result = try_pool(state);
        if (!xh_is_shortage(result) || result == XH_ERROR_NO_SPACE || state->is_resting)
            return result;
        if (xh_trim_heap(state->allocator, result == XH_ERROR_TOO_MANY_OBJECTS ? XH_ALL_HEAPS : state->pool->heap) !=
            0) {
            result = try_pool(state);
            if (!xh_is_shortage(result))
                return result;
        }
        if (!ask_engine(state)) {
            if (state->plan->may_suballocate && state->footprint.size <= MIN_WORTHWHILE_BLOCK)
                start_rest(state->pool);
            return result;
        }
    }
}

static xh_result run_first_round(search *state)
{
    const xh_ranking *ranking = &state->plan->ranking;
    xh_result result = XH_ERROR_NO_SPACE;
    for (uint32_t i = 0; i < ranking->count && xh_is_shortage(result); i++)
        result = try_type(state, ranking->order[i]);
    return result;
}

xh_result xh_explain_shortage(const xh_allocator *allocator, const xh_plan *plan, uint64_t size, xh_result result,
                              const char *reason)
{
    const uint8_t best = plan->ranking.order[0];
    return XH_FAIL(result, "no room for %" PRIu64 " bytes in memory type %d (heap %" PRIu32 ")%s: %s", size, best,
                   allocator->device.info.memory_types[best].heap, plan->ranking.count > 1 ? " or any other" : "",
                   reason);
}

/* A failure is explained by what the best type said. */
static xh_result run_last_round(search *state)
{
    const xh_plan *plan = state->plan;
    state->is_last_round = true;
    state->rule = plan->desc->within_budget ? XH_BUDGET_KEEP : XH_BUDGET_EXCEED;
    const xh_result best_result = try_type(state, plan->ranking.order[0]);
    if (!xh_is_shortage(best_result))
        return best_result;
    char reason[XH_MESSAGE_SIZE];
    memcpy(reason, xh_last_error(), sizeof reason);
    for (uint32_t i = 1; i < plan->ranking.count && !state->request->single_attempt; i++) {
        const xh_result result = try_type(state, plan->ranking.order[i]);
        if (!xh_is_shortage(result))
            return result;
    }
    return xh_explain_shortage(state->allocator, plan, plan->size, best_result, reason);
}

xh_result xh_find_memory(xh_allocator *allocator, xh_request *request, const xh_plan *plan, xh_allocation **allocation,
                         bool *is_fresh)
{
    search state = {.allocator = allocator, .request = request, .plan = plan, .rule = XH_BUDGET_KEEP};
    xh_result result = request->single_attempt ? XH_ERROR_NO_SPACE : run_first_round(&state);
    if (xh_is_shortage(result))
        result = run_last_round(&state);
    if (result != XH_OK)
        return result;
    if (state.is_fresh && state.pool->memory_type != plan->ranking.order[0])
        xh_log(allocator, XH_LOG_INFO, "memory type %d is full, so a block was made in type %" PRIu32,
               plan->ranking.order[0], state.pool->memory_type);
    state.found->size = plan->counted_size;
    state.found->alignment_log2 = (uint8_t)xh_lowest_bit(state.footprint.alignment);
    *allocation = state.found;
    *is_fresh = state.is_fresh;
    return XH_OK;
}
