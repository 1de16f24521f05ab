/* One pool's rounds: the snapshot, and the steps of its plan. Neither holds the pool's lock for more than a batch. */
#include "common/defrag/defrag_rounds.h"

#include "common/defrag/defrag_moves.h"

/* Later rounds handle what the first could not know: refusals, and the work of other threads. Those may go on for
 * ever, so a run needs this limit to end. */
#define MAX_ROUNDS 8

static xh_block *block_of(const xh_range *range)
{
    return (xh_block *)range->span;
}

/* The record may have been recycled since it was seen, so only its status tells whether it is still in a block. */
static bool is_in_block_locked(const xh_range *range)
{
    const xh_allocation *allocation = (const xh_allocation *)range;
    return range != NULL && xh_is_live(allocation) && (allocation->traits & XH_TRAIT_ALIAS) == 0 &&
           !block_of(range)->is_dedicated;
}

/* A range at or before a place, or the head of the next block if that one is gone; null after the last block.
 * The list of blocks has falling ids. */
static xh_range *resume_locked(const xh_defrag_pool *work, uint64_t block_id, uint64_t offset)
{
    xh_block *block = xh_newest_block(work->pool, false);
    const xh_range *nearest = NULL;
    for (size_t i = 0; i < XH_COUNT_OF(work->bookmarks); i++) {
        const xh_range *mark = work->bookmarks[i];
        if (!is_in_block_locked(mark) || block_of(mark)->id < block_id)
            continue;
        if (block_of(mark)->id == block_id && mark->offset <= offset &&
            (nearest == NULL || mark->offset > nearest->offset))
            nearest = mark;
        block = block_of(mark)->id < block->id ? block_of(mark) : block;
    }
    if (nearest != NULL)
        return nearest->before->after;
    while (block != NULL && block->id > block_id)
        block = block->next;
    return block != NULL ? &block->span.head : NULL;
}

/* Says whether the range became the bookmark. One that is moving does not, as it will soon be elsewhere. */
static bool set_bookmark_locked(xh_defrag_pool *work, const xh_range *range)
{
    const uint32_t status = range->before == NULL ? 0 : xh_load_u32(&((const xh_allocation *)range)->status);
    const bool stays = (status & (XH_STATUS_LIVE | XH_STATUS_MOVING)) == XH_STATUS_LIVE;
    work->bookmarks[0] = stays ? range : work->bookmarks[0];
    return stays;
}

/* The snapshot. */

static void note_allocation(const xh_defrag *defrag, xh_defrag_snapshot *snapshot, xh_range *range)
{
    xh_allocation *allocation = (xh_allocation *)range;
    xh_defrag_block *block = XH_ITEM(&snapshot->blocks, xh_defrag_block, snapshot->blocks.count - 1);
    const bool may_move = xh_may_move(defrag, allocation, xh_load_u32(&allocation->status));
    *XH_PUSH(&snapshot->allocations, xh_defrag_allocation) =
        (xh_defrag_allocation){.handle = may_move ? allocation : NULL,
                               .offset = range->offset,
                               .size = range->size,
                               .block = snapshot->blocks.count - 1,
                               .alignment_log2 = may_move ? allocation->alignment_log2 : 0};
    block->allocation_count++;
    block->allocated_bytes += range->size;
    block->used_end = xh_range_end(range);
    block->fixed_end = may_move ? block->fixed_end : block->used_end;
}

/* Says whether it has reached the end. */
static bool snapshot_batch_locked(const xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_defrag_snapshot *snapshot = &work->snapshot;
    xh_range *range = resume_locked(work, work->snapshot_block_id, work->snapshot_offset);
    for (uint32_t visited = 0; range != NULL;) {
        const xh_block *block = block_of(range);
        if (range->after == NULL || xh_load_u32(&block->is_evicted) != 0) {
            range = block->next != NULL ? &block->next->span.head : NULL;
            continue;
        }
        if (block->id != work->snapshot_block_id) {
            if (snapshot->blocks.count == snapshot->blocks.capacity)
                return false;
            *XH_PUSH(&snapshot->blocks, xh_defrag_block) =
                (xh_defrag_block){.block_id = block->id,
                                  .size = xh_span_size(&block->span),
                                  .first_allocation = snapshot->allocations.count};
            work->snapshot_block_id = block->id;
            work->snapshot_offset = 0;
        }
        if (range->offset >= work->snapshot_offset) {
            if (range != &block->span.head)
                note_allocation(defrag, snapshot, range);
            work->snapshot_offset = xh_range_end(range);
            set_bookmark_locked(work, range);
            if (++visited == XH_DEFRAG_BATCH || snapshot->allocations.count == snapshot->allocations.capacity)
                return false;
        }
        range = range->after;
    }
    return true;
}

static uint32_t count_allocations(xh_pool *pool)
{
    uint64_t count = 0;
    xh_begin_walk(pool);
    for (const xh_block *block = xh_newest_block(pool, false); block != NULL; block = block->next)
        count += block->allocation_count;
    xh_end_walk(pool);
    return (uint32_t)count;
}

static xh_result snapshot_batch(const xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_defrag_snapshot *snapshot = &work->snapshot;
    const uint32_t expected = snapshot->allocations.capacity == 0 ? count_allocations(work->pool) : 0;
    if (!XH_RESERVE(defrag->host, &snapshot->blocks, xh_defrag_block, 1) ||
        !XH_RESERVE(defrag->host, &snapshot->allocations, xh_defrag_allocation, expected + 1))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_begin_walk(work->pool);
    if (snapshot_batch_locked(defrag, work))
        work->phase = XH_ROUND_PLANNING;
    xh_end_walk(work->pool);
    return XH_OK;
}

/* The plan. */

static xh_result try_plan(const xh_defrag *defrag, xh_defrag_pool *work)
{
    const xh_defrag_desc *desc = &defrag->desc;

    const bool is_one_buffer = xh_config_of(work->pool)->holds_slices && defrag->allocator->device.has_buffer_states;
    const xh_plan_rules rules = {
        .joins_free_space = !desc->only_empty_blocks,
        .moves_within_block = !is_one_buffer || desc->queue != NULL,
        .is_incremental = desc->max_bytes != UINT64_MAX || desc->max_moves != UINT32_MAX || desc->should_stop != NULL,
    };
    if (!xh_try_plan(defrag->host, &work->snapshot, rules, &work->effort, &work->steps))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    work->unmade_moves = work->steps.count;
    if (work->steps.count != 0)
        work->phase = XH_ROUND_STEPPING;
    else if (work->effort.is_over)
        work->phase = XH_ROUND_NONE;
    return XH_OK;
}

/* The steps. */

/* The step's allocation if it is still what the snapshot saw and may move, else null. */
static xh_allocation *check_step_locked(const xh_defrag *defrag, const xh_defrag_snapshot *snapshot,
                                        const xh_step *step, uint32_t *status)
{
    const xh_defrag_allocation *seen = XH_ITEM(&snapshot->allocations, xh_defrag_allocation, step->allocation);
    xh_allocation *allocation = seen->handle;
    *status = xh_load_u32(&allocation->status);
    const bool is_same =
        xh_may_move(defrag, allocation, *status) && allocation->range.offset == seen->offset &&
        allocation->range.size == seen->size && allocation->alignment_log2 == seen->alignment_log2 &&
        xh_block_of(allocation)->id == XH_ITEM(&snapshot->blocks, xh_defrag_block, seen->block)->block_id;
    return is_same ? allocation : NULL;
}

/* One hold of the pool's lock. */
typedef struct batch {
    uint32_t visited;
    xh_range *reached; /* by the last step, or null. Steps go by address, so the next place is seldom far beyond it */
} batch;

static xh_range *approach_locked(const xh_defrag_pool *work, const batch *held, uint64_t block_id, uint64_t offset)
{
    xh_range *range = held->reached;
    if (range != NULL && block_of(range)->id == block_id && range->offset <= offset)
        return range;
    return resume_locked(work, block_id, offset);
}

/* False if the step must be tried again, because the pass is full or the batch is used up. */
static bool take_step_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_step step, batch *held)
{
    uint32_t status = 0;
    xh_allocation *allocation = check_step_locked(defrag, &work->snapshot, &step, &status);
    if (allocation == NULL)
        return true;
    defrag->is_pass_full = !xh_has_room_in_pass(defrag, allocation);
    if (defrag->is_pass_full)
        return false;
    const uint64_t block_id = XH_ITEM(&work->snapshot.blocks, xh_defrag_block, step.block)->block_id;
    xh_range *range = approach_locked(work, held, block_id, step.offset);
    if (range == NULL || block_of(range)->id != block_id || xh_load_u32(&block_of(range)->is_evicted) != 0)
        return true;
    for (const xh_range *start = range; range->after->offset <= step.offset; range = range->after, held->visited++) {
        if (set_bookmark_locked(work, range) && range != start && held->visited >= XH_DEFRAG_BATCH)
            return false;
    }
    held->reached = range;
    if (xh_range_end(range) > step.offset || range->after->offset < step.offset + allocation->range.size) {
        *XH_ITEM(&work->steps, xh_step, work->waiting_steps++) = step;
        return true;
    }
    if (xh_claim_move_locked(defrag, work, allocation, status)) {
        xh_allocation *destination = xh_allocate_destination(allocation, range, step.offset);
        xh_set_destination(defrag, destination);
        held->reached = &destination->range;
        work->bookmarks[1] = &destination->range;
        work->bookmarks[2] = &allocation->range;
        work->has_claims = true;
    }
    return true;
}

static xh_result step_batch(xh_defrag *defrag, xh_defrag_pool *work)
{
    xh_pool *pool = work->pool;
    const uint32_t most = (uint32_t)xh_min(work->steps.count - work->next_step, defrag->desc.max_moves);
    if (!xh_reserve_moves(defrag, most))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_result result = XH_OK;
    xh_begin_walk(pool);
    for (batch held = {0}; held.visited < XH_DEFRAG_BATCH && work->next_step < work->steps.count; held.visited++) {
        result = xh_prepare_destination(pool) ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
        if (result != XH_OK || !take_step_locked(defrag, work, *XH_ITEM(&work->steps, xh_step, work->next_step), &held))
            break;
        work->next_step++;
    }
    xh_end_walk(pool);
    return result;
}

/* Steps that still wait get another sweep, unless this one changed nothing. */
static void end_sweep(xh_defrag_pool *work)
{
    work->steps.count = work->waiting_steps < work->steps.count ? work->waiting_steps : 0;
    work->next_step = 0;
    work->waiting_steps = 0;
    if (work->steps.count != 0)
        return;
    const bool is_tight = work->effort.is_tight && work->unmade_moves == 0;
    work->snapshot.blocks.count = 0;
    work->snapshot.allocations.count = 0;
    work->snapshot_block_id = UINT64_MAX;
    work->effort = (xh_plan_effort){0};
    work->phase = XH_ROUND_SNAPSHOT;
    if (is_tight || ++work->round == MAX_ROUNDS)
        work->phase = XH_ROUND_NONE;
}

xh_result xh_advance_round(xh_defrag *defrag, xh_defrag_pool *work, bool *can_go_on)
{
    xh_result result = XH_OK;
    *can_go_on = true;
    if (work->phase == XH_ROUND_SNAPSHOT)
        result = snapshot_batch(defrag, work);
    else if (work->phase == XH_ROUND_PLANNING)
        result = try_plan(defrag, work);
    else if (work->next_step < work->steps.count)
        result = step_batch(defrag, work);
    else if (!work->has_claims)
        end_sweep(work);
    else
        *can_go_on = false;
    *can_go_on = *can_go_on && work->phase != XH_ROUND_NONE && !defrag->is_pass_full;
    return result;
}
