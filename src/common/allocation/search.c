/* The search has two rounds. The first tries each suitable memory type within its heap's budget, and the last tries
 * each again with nothing held back. Within a type, the order is: the existing blocks, a new block, a smaller one; then
 * the same after making room in the heap. */
#include "common/allocation/search.h"

#include <string.h>

#include "common/allocation/pending.h"
#include "common/pool/growth.h"
#include "common/pool/pool.h"
#include "common/pool/registry.h"
#include "common/util/error.h"

enum {
    MAX_PRESSURE_CALLS = 64
};

#define MIN_LARGE_SIZE (4 * XH_MIB)

typedef struct search {
    xh_allocator *allocator;
    xh_request *request;
    const xh_plan *plan;
    xh_pool *pool;
    xh_growth growth; /* also holds the round, and the result */
    uint32_t pressure_calls;
    uint32_t declined_heaps; /* for which the pressure callback had nothing to free */
} search;

static XH_THREAD_LOCAL bool is_in_pressure_callback;

/* Within one pool. */

static xh_result dedicate(search *state)
{
    xh_request *request = state->request;
    const xh_plan *plan = state->plan;
    const xh_allocation_desc *desc = plan->desc;
    const bool is_visible = (xh_config_of(state->pool)->properties & XH_MEMORY_HOST_VISIBLE) != 0;
    xh_memory_order order = xh_block_order(state->pool, plan->size);
    order.alignment = state->growth.footprint.alignment;
    order.priority = desc->priority != XH_PRIORITY_NORMAL ? desc->priority : order.priority;
    order.options.pointer = desc->memory_next != NULL ? desc->memory_next : order.options.pointer;
    order.map = xh_plan_is_mappable(plan, request, state->pool) || (is_visible && plan->is_for_cpu && desc->can_alias);
    const bool has_resource = request->kind != XH_KIND_MEMORY || request->resource != 0;
    if (request->supply != NULL || (has_resource && !desc->can_alias)) {
        order.owner = request;
        order.size = request->supplied_size != 0 ? request->supplied_size : request->requirements.size;
    }
    return xh_allocate_dedicated(state->pool, &order, request, &state->growth);
}

/* When memory is short, what is not small gets exactly its size, and returns it when it is freed. In a block, a later
 * small allocation could keep all of it. */
static bool should_dedicate(const search *state)
{
    enum {
        LARGE_SHARE_OF_HEAP = 256
    };
    const xh_plan *plan = state->plan;
    if (plan->prefers_dedication)
        return false; /* it has just failed */
    if (xh_plan_dedicates(plan, state->pool))
        return true;
    if (!plan->may_dedicate || plan->size < XH_MIN_WORTHWHILE_BLOCK / 2 || !xh_has_spare_objects(state->allocator))
        return false;
    const xh_heap *heap = xh_heap_at(state->allocator, xh_config_of(state->pool)->heap);
    const bool is_nearly_full = xh_load_u64(&heap->block_bytes) + plan->size > heap->size / 4 * 3;
    const bool is_large = plan->size >= xh_max(heap->size / LARGE_SHARE_OF_HEAP, MIN_LARGE_SIZE);
    return state->growth.is_last_resort || (is_nearly_full && is_large);
}

/* XH_ERROR_NO_SPACE, with no message, if the existing blocks are full. */
static xh_result use_existing_blocks(search *state)
{
    const xh_pool_config *config = xh_config_of(state->pool);
    xh_growth *growth = &state->growth;
    xh_footprint *footprint = &growth->footprint;
    if (config->max_cached_size != 0 && !growth->is_last_resort) {
        growth->allocation =
            xh_pool_allocate(state->pool, footprint->size, footprint->alignment, footprint->counted_size);
        if (growth->allocation != NULL)
            return XH_OK;
        footprint->size = xh_rounded_size(config, footprint->size);
    }
    const bool is_exhaustive = growth->is_last_resort || state->plan->desc->no_new_block;
    return xh_search_pool(state->pool, footprint, is_exhaustive, &growth->allocation);
}

static xh_result try_pool(search *state)
{
    const xh_plan *plan = state->plan;
    xh_growth *growth = &state->growth;
    growth->footprint = xh_footprint_in(xh_config_of(state->pool), plan->size, plan->alignment, plan->contents);
    growth->footprint.counted_size = plan->counted_size;
    growth->footprint.from_top = plan->desc->from_top;
    growth->was_skipped = false;
    if (!plan->may_suballocate)
        return dedicate(state);
    if (plan->prefers_dedication) {
        const xh_result result = dedicate(state);
        if (!xh_is_shortage(result))
            return result;
    }
    const xh_result result = use_existing_blocks(state);
    if (result != XH_ERROR_NO_SPACE)
        return result;
    if (plan->desc->no_new_block)
        return XH_FAIL(XH_ERROR_NO_SPACE, "the existing blocks are full, and desc.no_new_block is set");
    return should_dedicate(state) ? dedicate(state) : xh_grow_pool(state->pool, growth);
}

/* Within one memory type. */

static bool ask_engine(search *state, uint32_t heap)
{
    const xh_allocator_settings *settings = &state->allocator->settings;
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
static void make_room_ahead(const search *state, uint32_t heap_index)
{
    xh_allocator *allocator = state->allocator;
    const xh_heap *heap = xh_heap_at(allocator, heap_index);
    const uint64_t size = xh_max(state->plan->size, state->request->supplied_size);
    if (xh_is_out_of_objects(allocator))
        xh_trim_heap(allocator, XH_ALL_HEAPS);
    else if (!xh_fits_cap(heap, size) || !xh_fits_budget(heap, size, XH_BUDGET_KEEP))
        xh_trim_heap(allocator, heap_index);
}

static xh_result try_making_room(search *state, uint32_t heap)
{
    for (;;) {
        xh_result result = try_pool(state);
        if (!xh_is_shortage(result) || result == XH_ERROR_NO_SPACE || state->growth.was_skipped)
            return result;
        /* Trimming also flushes the thread caches, so it may make room even where it returns no block. */
        if (xh_trim_heap(state->allocator, result == XH_ERROR_TOO_MANY_OBJECTS ? XH_ALL_HEAPS : heap) != 0)
            result = try_pool(state);
        else if (state->plan->may_suballocate && use_existing_blocks(state) == XH_OK)
            result = XH_OK;
        if (!xh_is_shortage(result) || !ask_engine(state, heap))
            return result;
    }
}

/* A budget that is no reason to spill is still one to make room: a reported one always, and an estimated one if the
 * engine can be asked. */
static xh_budget_rule rule_for_making_room(const search *state, uint32_t heap, xh_budget_rule rule)
{
    if (rule == XH_BUDGET_KEEP || state->growth.is_last_resort)
        return rule;
    const bool asks_at_estimate =
        state->allocator->settings.on_pressure != NULL && xh_is_estimated(xh_heap_at(state->allocator, heap));
    return asks_at_estimate ? XH_BUDGET_KEEP : XH_BUDGET_KEEP_REPORTED;
}

static xh_result try_type(search *state, uint32_t memory_type, xh_budget_rule rule)
{
    state->pool = xh_plan_pool(state->allocator, state->plan, memory_type);
    if (state->pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const uint32_t heap = xh_config_of(state->pool)->heap;
    state->growth.rule = rule;
    if (state->request->single_attempt) {
        make_room_ahead(state, heap);
        return try_pool(state);
    }
    state->growth.rule = rule_for_making_room(state, heap, rule);
    xh_result result = try_making_room(state, heap);
    if (state->growth.rule != rule && result == XH_ERROR_OVER_BUDGET) {
        state->growth.rule = rule;
        result = try_making_room(state, heap);
    }
    if (xh_is_shortage(result) && result != XH_ERROR_NO_SPACE && !state->growth.was_skipped &&
        state->plan->may_suballocate && state->growth.footprint.size <= XH_MIN_WORTHWHILE_BLOCK)
        xh_note_refusal(state->pool);
    return result;
}

/* The rounds. */

static xh_result run_first_round(search *state)
{
    const xh_ranking *ranking = &state->plan->ranking;
    xh_result result = XH_ERROR_NO_SPACE;
    for (uint32_t i = 0; i < ranking->count && xh_is_shortage(result); i++)
        result = try_type(state, ranking->order[i], xh_first_budget_rule(state->plan->desc));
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
    const xh_budget_rule rule = xh_last_budget_rule(plan->desc);
    state->growth.is_last_resort = true;
    const xh_result best_result = try_type(state, plan->ranking.order[0], rule);
    if (!xh_is_shortage(best_result))
        return best_result;
    char reason[XH_MESSAGE_SIZE];
    memcpy(reason, xh_last_error(), sizeof reason);
    for (uint32_t i = 1; i < plan->ranking.count && !state->request->single_attempt; i++) {
        const xh_result result = try_type(state, plan->ranking.order[i], rule);
        if (!xh_is_shortage(result))
            return result;
    }
    return xh_explain_shortage(state->allocator, plan, plan->size, best_result, reason);
}

static xh_allocation *record_found(const search *state)
{
    xh_allocation *found = state->growth.allocation;
    found->size = state->plan->counted_size;
    found->alignment_log2 = (uint8_t)xh_lowest_bit(state->growth.footprint.alignment);
    return found;
}

xh_result xh_find_memory(xh_allocator *allocator, xh_request *request, const xh_plan *plan, xh_allocation **allocation,
                         bool *is_in_new_block)
{
    search state = {.allocator = allocator, .request = request, .plan = plan};
    xh_result result = request->single_attempt ? XH_ERROR_NO_SPACE : run_first_round(&state);
    if (xh_is_shortage(result)) {
        /* The caller may have waited for the GPU by other means, and counts on what it has freed. */
        xh_poll_pending(allocator);
        result = run_last_round(&state);
    }
    if (result != XH_OK)
        return result;
    xh_allocation *found = record_found(&state);
    const uint32_t memory_type = xh_block_of(found)->memory_type;
    if (state.growth.is_in_new_block && memory_type != plan->ranking.order[0])
        xh_log(allocator, XH_LOG_INFO, "memory type %d is full, so a block was made in type %" PRIu32,
               plan->ranking.order[0], memory_type);
    *allocation = found;
    *is_in_new_block = state.growth.is_in_new_block;
    return XH_OK;
}

xh_result xh_find_spare_memory(xh_allocator *allocator, const xh_plan *plan, xh_allocation **allocation)
{
    xh_request request = {.kind = XH_KIND_MEMORY};
    search state = {.allocator = allocator, .request = &request, .plan = plan, .growth.rule = XH_BUDGET_KEEP_REPORTED};
    state.pool = xh_plan_pool(allocator, plan, plan->ranking.order[0]);
    if (state.pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    /* Another program may have freed memory since, which only the driver can tell. */
    xh_forget_refusal(state.pool);
    const xh_result result = try_pool(&state);
    *allocation = state.growth.allocation != NULL ? record_found(&state) : NULL;
    return result;
}
