/* A run and its passes. */
#include "common/defrag/defrag.h"

#include "common/defrag/defrag_copy.h"
#include "common/defrag/defrag_moves.h"
#include "common/defrag/defrag_remake.h"
#include "common/defrag/defrag_rounds.h"
#include "common/defrag/defrag_spills.h"
#include "common/pool/registry.h"
#include "common/queue/queue.h"
#include "common/util/error.h"

static xh_result check_desc(const xh_allocator *allocator, const xh_defrag_desc *desc)
{
    if (desc->pool != NULL && xh_config_of(desc->pool)->allocator != allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.pool belongs to another allocator");
    if (desc->queue != NULL && desc->queue->allocator != allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.queue belongs to another allocator");
    if (desc->marked && desc->queue != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "desc.queue is set, but only their owner can remake the resources of desc.marked");
    if (desc->pool != NULL && xh_config_of(desc->pool)->algorithm != XH_ALGORITHM_GENERAL)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.pool is linear, so its allocations must keep their order");
    return XH_OK;
}

static uint32_t blocking_status(const xh_defrag_desc *desc)
{
    const uint32_t any_map = ~((uint32_t)XH_STATUS_ONE_MAP - 1);
    return XH_STATUS_FIXED | XH_STATUS_ALIASED | XH_STATUS_EVICTED | (desc->move_pinned ? 0U : XH_STATUS_PINNED) |
           (desc->move_addressed ? 0U : any_map);
}

static xh_result add_pool(xh_defrag *defrag, xh_pool *pool)
{
    xh_defrag_pool *work = xh_host_allocate(defrag->host, sizeof *work);
    if (work == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (!xh_claim_pool(pool)) {
        xh_host_free(defrag->host, work);
        return XH_FAIL(XH_ERROR_IN_USE, "a pool of memory type %" PRIu32 " is being defragmented already",
                       xh_config_of(pool)->memory_type);
    }
    *work = (xh_defrag_pool){
        .next = defrag->first_pool, .pool = pool, .snapshot_block_id = UINT64_MAX, .has_spills = xh_has_spills(pool)};
    defrag->first_pool = work;
    return XH_OK;
}

/* Blocks with native options may be exported or protected, and only the caller knows. */
static xh_result add_all_pools(xh_defrag *defrag)
{
    for (xh_pool *pool = xh_next_pool(defrag->allocator, NULL); pool != NULL;
         pool = xh_next_pool(defrag->allocator, pool)) {
        const xh_pool_config *config = xh_config_of(pool);
        const bool takes_part = config->algorithm == XH_ALGORITHM_GENERAL && config->options.pointer == NULL &&
                                !(config->is_custom && defrag->desc.only_default_pools);
        const xh_result result = takes_part ? add_pool(defrag, pool) : XH_OK;
        if (result != XH_OK) {
            xh_leave_pool(pool);
            return result;
        }
    }
    return XH_OK;
}

xh_result xh_begin_defrag(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag **defrag)
{
    if (defrag == NULL)
        return XH_FAIL_NULL("defrag");
    *defrag = NULL;
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    xh_defrag_desc resolved = desc != NULL ? *desc : (xh_defrag_desc){0};
    resolved.max_bytes = resolved.max_bytes != 0 ? resolved.max_bytes : UINT64_MAX;
    resolved.max_moves = resolved.max_moves != 0 ? resolved.max_moves : UINT32_MAX;
    xh_result result = check_desc(allocator, &resolved);
    if (result != XH_OK)
        return result;
    xh_defrag *run = xh_host_allocate(&allocator->settings.host, sizeof *run);
    if (run == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    run->allocator = allocator;
    run->host = &allocator->settings.host;
    run->desc = resolved;
    xh_retain_queue(resolved.queue);
    run->blocking_status = blocking_status(&resolved);
    result = resolved.pool != NULL ? add_pool(run, resolved.pool) : add_all_pools(run);
    if (result == XH_OK)
        *defrag = run;
    else
        (void)xh_end_defrag(run);
    return result;
}

static void release_pass(xh_defrag *defrag)
{
    xh_release_moves(defrag);
    xh_free(defrag->scratch);
    defrag->scratch = NULL;
    defrag->ticket = (xh_ticket){0};
}

static void give_up_pass(xh_defrag *defrag)
{
    for (uint32_t i = 0; i < defrag->claims.count; i++)
        XH_ITEM(&defrag->claims, xh_defrag_claim, i)->is_wanted = false;
    xh_swap_moves(defrag);
}

static bool has_work_in_phase(const xh_defrag *defrag, const xh_defrag_pool *work)
{
    if (defrag->phase == XH_RUN_RETURNING_SPILLS)
        return work->has_spills && !work->spills.is_done;
    return work->has_spills == (defrag->phase == XH_RUN_COMPACTING_SPILL_POOLS) && work->phase != XH_ROUND_NONE;
}

static xh_result plan_pool(xh_defrag *defrag, xh_defrag_pool *work)
{
    const xh_defrag_desc *desc = &defrag->desc;
    xh_result result = XH_OK;
    work->has_claims = false;
    xh_suspend_caches(work->pool);
    for (bool can_go_on = true; can_go_on && result == XH_OK && !defrag->is_pass_full;) {
        if (defrag->phase == XH_RUN_RETURNING_SPILLS) {
            result = xh_advance_spills(defrag, work);
            can_go_on = !work->spills.is_done;
        } else {
            result = xh_advance_round(defrag, work, &can_go_on);
        }
        defrag->is_pass_full = defrag->is_pass_full || (desc->should_stop != NULL && desc->should_stop(desc->context));
    }
    xh_resume_caches(work->pool);
    return result;
}

/* A phase ends only once all its moves are released, so no snapshot holds a record that then changes pools. */
static xh_result plan_phase(xh_defrag *defrag, bool *is_over)
{
    xh_result result = XH_OK;
    bool has_work = false;
    for (xh_defrag_pool *work = defrag->first_pool; work != NULL && result == XH_OK; work = work->next) {
        if (has_work_in_phase(defrag, work) && !defrag->is_pass_full)
            result = plan_pool(defrag, work);
        has_work = has_work || has_work_in_phase(defrag, work);
    }
    *is_over = result == XH_OK && !has_work && defrag->claims.count == 0;
    return result;
}

static xh_result plan_pass(xh_defrag *defrag)
{
    xh_result result = XH_OK;
    defrag->moves.count = 0;
    defrag->pass_bytes = 0;
    defrag->is_pass_full = false;
    for (bool is_over = true; is_over && defrag->phase != XH_RUN_FINISHED;) {
        result = plan_phase(defrag, &is_over);
        defrag->phase = (xh_run_phase)(defrag->phase + is_over);
    }
    /* This comes before any copy, because flushing a guard also flushes the last bytes of the contents. */
    for (uint32_t i = 0; i < defrag->claims.count && defrag->allocator->is_debugging && result == XH_OK; i++) {
        const xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, i);
        result = xh_copy_guard(claim->allocation, claim->destination);
    }
    return result;
}

xh_result xh_begin_defrag_pass(xh_defrag *defrag, xh_defrag_pass *pass)
{
    if (pass == NULL)
        return XH_FAIL_NULL("pass");
    *pass = (xh_defrag_pass){0};
    if (defrag == NULL)
        return XH_FAIL_NULL("defrag");
    if (defrag->is_in_pass)
        return XH_FAIL(XH_ERROR_IN_USE, "the last pass has not ended");
    const xh_queue *queue = defrag->ticket.queue;
    xh_result result = queue != NULL ? xh_await(defrag->ticket, queue->settings.timeout_ns) : XH_OK;
    if (result != XH_OK)
        return result;
    release_pass(defrag);
    xh_poll_pending(defrag->allocator);
    result = plan_pass(defrag);
    if (result != XH_OK) {
        give_up_pass(defrag);
        release_pass(defrag);
        return result;
    }
    const bool is_finished = defrag->phase == XH_RUN_FINISHED;
    defrag->is_in_pass = !is_finished;
    *pass = (xh_defrag_pass){defrag->moves.items, defrag->moves.count, is_finished};
    return XH_OK;
}

/* If host memory runs out, a refused allocation may be listed again. The limit on rounds still ends the run. */
static void remember_refusals(xh_defrag *defrag)
{
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        const uint64_t key = (uintptr_t)XH_ITEM(&defrag->claims, xh_defrag_claim, i)->allocation;
        if (XH_ITEM(&defrag->moves, xh_move, i)->refuse && xh_reserve_table(defrag->host, &defrag->refused))
            xh_add_to_table(&defrag->refused, key, 0);
    }
}

xh_result xh_end_defrag_pass(xh_defrag *defrag, xh_ticket *ticket)
{
    if (ticket != NULL)
        *ticket = (xh_ticket){0};
    if (defrag == NULL)
        return XH_FAIL_NULL("defrag");
    if (!defrag->is_in_pass)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "defrag has no pass to end");
    const bool caller_copies = defrag->desc.queue == NULL;
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, i);
        xh_move *move = XH_ITEM(&defrag->moves, xh_move, i);
        move->refuse |= caller_copies && claim->destination->kind != claim->allocation->kind;
        claim->is_wanted = !move->refuse && xh_is_move_valid(defrag, claim, move);
    }
    if (caller_copies)
        xh_commit_moves(defrag);
    const xh_result result = caller_copies ? XH_OK : xh_copy_moves(defrag);
    if (result == XH_OK) {
        remember_refusals(defrag);
        xh_swap_moves(defrag);
    } else {
        give_up_pass(defrag);
    }
    if (defrag->ticket.queue == NULL)
        release_pass(defrag);
    if (ticket != NULL)
        *ticket = defrag->ticket;
    return result;
}

static void remove_first_pool(xh_defrag *defrag)
{
    xh_defrag_pool *work = defrag->first_pool;
    defrag->first_pool = work->next;
    xh_pool *pool = work->pool;
    /* Not sooner, so that compacting never makes a pass wait for the driver. */
    if (work->phase == XH_ROUND_NONE)
        xh_drop_empty_blocks(defrag, pool);
    xh_unclaim_pool(pool);
    xh_host_free(defrag->host, work->snapshot.blocks.items);
    xh_host_free(defrag->host, work->snapshot.allocations.items);
    xh_host_free(defrag->host, work->snapshot.ranking.items);
    xh_host_free(defrag->host, work->steps.items);
    xh_host_free(defrag->host, work->spills.allocations.items);
    xh_host_free(defrag->host, work);
}

xh_defrag_totals xh_end_defrag(xh_defrag *defrag)
{
    if (defrag == NULL)
        return (xh_defrag_totals){0};
    if (defrag->is_in_pass)
        give_up_pass(defrag);
    xh_drain(defrag->ticket);
    release_pass(defrag);
    while (defrag->first_pool != NULL)
        remove_first_pool(defrag);
    const xh_defrag_totals totals = defrag->totals;
    const xh_host_allocator *host = defrag->host;
    xh_release_queue(defrag->desc.queue);
    xh_host_free(host, defrag->refused.slots);
    xh_host_free(host, defrag->moves.items);
    xh_host_free(host, defrag->claims.items);
    xh_host_free(host, defrag);
    return totals;
}
