/* The search through the memory types: each within its budget, making room between attempts, and then past it. */
#include "common/allocation/search.h"

#include <string.h>

#include "common/util/error.h"

enum {
    MAX_PRESSURE_CALLS = 64
};

static XH_THREAD_LOCAL bool is_in_pressure_callback;

static bool ask_engine(xh_search *state)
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
static void make_room_ahead(const xh_search *state)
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
static xh_result try_type(xh_search *state, uint32_t memory_type)
{
    state->pool = xh_plan_pool(state->allocator, state->plan, memory_type);
    if (state->pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (state->request->single_attempt) {
        make_room_ahead(state);
        return xh_search_pool(state);
    }
    for (;;) {
        xh_result result = xh_search_pool(state);
        if (!xh_is_shortage(result) || result == XH_ERROR_NO_SPACE || state->is_resting)
            return result;
        if (xh_trim_heap(state->allocator, result == XH_ERROR_TOO_MANY_OBJECTS ? XH_ALL_HEAPS : state->pool->heap) !=
            0) {
            result = xh_search_pool(state);
            if (!xh_is_shortage(result))
                return result;
        }
        if (!ask_engine(state)) {
            if (state->plan->may_suballocate && state->footprint.size <= XH_MIN_WORTHWHILE_BLOCK)
                xh_start_rest(state->pool);
            return result;
        }
    }
}

static xh_result run_first_round(xh_search *state)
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
static xh_result run_last_round(xh_search *state)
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
    xh_search state = {.allocator = allocator, .request = request, .plan = plan, .rule = XH_BUDGET_KEEP};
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
