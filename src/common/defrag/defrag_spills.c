#include "common/defrag/defrag_spills.h"

#include "common/allocation/spill.h"
#include "common/defrag/defrag_moves.h"
#include "crossheap/budget.h"

/* The list cannot grow during a walk. What spills after it was sized is left to the next run. */
static bool list_if_spilled(void *context, xh_allocation *allocation)
{
    xh_array *list = context;
    if (xh_is_spilled(allocation) && list->count < list->capacity)
        *XH_PUSH(list, xh_allocation *) = allocation;
    return true;
}

static xh_result list_spills(xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_spill_list *spills = &work->spills;
    if (!XH_RESERVE(defrag->host, &spills->allocations, xh_allocation *, (uint32_t)xh_record_count(work->pool)))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_visit_live(work->pool, NULL, list_if_spilled, &spills->allocations);
    spills->is_listed = true;
    xh_refresh_budget(defrag->allocator);
    return XH_OK;
}

/* After one size has found no room, only those of at most half as much are tried, so the driver refuses few calls. */
static bool is_worth_trying(const xh_spill_list *spills, const xh_allocation *allocation)
{
    const uint64_t refused_size = spills->refused_sizes[xh_wanted_type(allocation)];
    return refused_size == 0 || allocation->range.size <= refused_size / 2;
}

/* The record may have been freed or reused since it was listed. False if it is not to move now. */
static bool claim_spill_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation)
{
    const uint32_t status = xh_load_u32(&allocation->status);
    if (!xh_may_move(defrag, allocation, status) || !xh_is_spilled(allocation) ||
        !is_worth_trying(&work->spills, allocation))
        return false;
    defrag->is_pass_full = !xh_has_room_in_pass(defrag, allocation);
    return !defrag->is_pass_full && xh_claim_move_locked(defrag, work, allocation, status);
}

/* Gives whether any block went back to the driver. */
static bool drop_empty_blocks(xh_defrag *defrag, uint32_t heap)
{
    const uint64_t freed_before = defrag->totals.blocks_freed;
    for (const xh_defrag_pool *work = defrag->first_pool; work != NULL; work = work->next) {
        if (xh_config_of(work->pool)->heap == heap)
            xh_drop_empty_blocks(defrag, work->pool);
    }
    return defrag->totals.blocks_freed != freed_before;
}

static xh_result find_destination(xh_defrag *defrag, const xh_allocation *allocation, xh_allocation **destination)
{
    const xh_result result = xh_allocate_in_wanted_type(allocation, destination);
    const uint32_t heap = defrag->allocator->device.info.memory_types[xh_wanted_type(allocation)].heap;
    return xh_is_shortage(result) && drop_empty_blocks(defrag, heap)
               ? xh_allocate_in_wanted_type(allocation, destination)
               : result;
}

/* The claim comes first: it keeps the allocation in place while the driver creates a block with no lock held. */
static xh_result move_next_spill(xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_spill_list *spills = &work->spills;
    xh_allocation *allocation = *XH_ITEM(&spills->allocations, xh_allocation *, spills->next);
    if (!xh_reserve_moves(defrag, 1))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_begin_walk(work->pool);
    const bool is_claimed = claim_spill_locked(defrag, work, allocation);
    xh_end_walk(work->pool);
    spills->next += !defrag->is_pass_full;
    if (!is_claimed)
        return XH_OK;
    xh_allocation *destination = NULL;
    const xh_result result = find_destination(defrag, allocation, &destination);
    if (result == XH_OK) {
        xh_set_destination(defrag, destination);
        return XH_OK;
    }
    spills->refused_sizes[xh_wanted_type(allocation)] = allocation->range.size;
    xh_withdraw_claim(defrag);
    return xh_is_shortage(result) ? XH_OK : result;
}

xh_result xh_advance_spills(xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_spill_list *spills = &work->spills;
    const xh_result result = spills->is_listed ? move_next_spill(defrag, work) : list_spills(defrag, work);
    spills->is_done = spills->is_listed && spills->next == spills->allocations.count;
    return result;
}
