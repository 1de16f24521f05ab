/* Which blocks to keep, and how much of each. The first try keeps the least that could hold everything, and each
 * failure doubles the slack. */
#include "common/defrag/defrag_plan.h"

#include <stdlib.h>

#include "common/defrag/defrag_packing.h"
#include "common/util/arithmetic.h"

/* As shares of the allocations' bytes. */
enum {
    EASY_SLACK_SHARE = 512, /* a tighter fit seldom works, and costs many moves */
    WORTHWHILE_SHARE = 256,
    JOINING_SLACK_SHARE = 64,
    LEAST_GAIN_SHARE = 16, /* joining less free space than this is not worth a round */
};

typedef struct layout {
    xh_defrag_block *const *ranking;
    uint32_t count;
    uint64_t allocated_bytes;
    uint64_t occupied_bytes; /* the sizes of the blocks that are not empty now */
    uint64_t kept_bytes;     /* the sizes of those that the plan keeps */
} layout;

static int by_falling_density(const void *left, const void *right)
{
    const xh_defrag_block *a = *(const xh_defrag_block *const *)left;
    const xh_defrag_block *b = *(const xh_defrag_block *const *)right;
    if (a->density != b->density)
        return (a->density < b->density) - (a->density > b->density);
    return (a->block_id > b->block_id) - (a->block_id < b->block_id);
}

static bool rank_blocks(const xh_host_allocator *host, xh_defrag_snapshot *snapshot)
{
    snapshot->ranking.count = 0;
    if (!XH_RESERVE(host, &snapshot->ranking, xh_defrag_block *, snapshot->blocks.count))
        return false;
    for (uint32_t i = 0; i < snapshot->blocks.count; i++) {
        xh_defrag_block *block = XH_ITEM(&snapshot->blocks, xh_defrag_block, i);
        block->density = (double)block->allocated_bytes / (double)block->size + (block->fixed_end != 0 ? 1.0 : 0.0);
        *XH_PUSH(&snapshot->ranking, xh_defrag_block *) = block;
    }
    qsort(snapshot->ranking.items, snapshot->ranking.count, sizeof(xh_defrag_block *), by_falling_density);
    return true;
}

static layout start_layout(const xh_defrag_snapshot *snapshot)
{
    layout plan = {.ranking = snapshot->ranking.items, .count = snapshot->ranking.count};
    for (uint32_t i = 0; i < plan.count; i++) {
        const xh_defrag_block *block = plan.ranking[i];
        plan.allocated_bytes += block->allocated_bytes;
        plan.occupied_bytes += block->allocated_bytes != 0 ? block->size : 0;
    }
    return plan;
}

static void keep(layout *plan, xh_defrag_block *block, bool is_kept)
{
    plan->kept_bytes -= block->kept_size;
    block->kept_size = is_kept ? block->size : 0;
    plan->kept_bytes += block->kept_size;
}

/* The largest block that the plan could do without, and of those the emptiest. */
static xh_defrag_block *find_surplus(const layout *plan, uint64_t room)
{
    xh_defrag_block *largest = NULL;
    for (uint32_t i = 0; i < plan->count; i++) {
        xh_defrag_block *block = plan->ranking[i];
        if (block->kept_size != 0 && block->fixed_end == 0 && block->size <= plan->kept_bytes - room &&
            (largest == NULL || block->size >= largest->size))
            largest = block;
    }
    return largest;
}

/* Keeps blocks whose sizes add up to just over `room`, the fullest first. */
static void choose_blocks(layout *plan, uint64_t room)
{
    xh_defrag_block *smallest_left = NULL;
    plan->kept_bytes = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        xh_defrag_block *block = plan->ranking[i];
        block->kept_size = 0;
        if (block->fixed_end != 0 || plan->kept_bytes + block->size <= room)
            keep(plan, block, true);
        else if (smallest_left == NULL || block->size < smallest_left->size)
            smallest_left = block;
    }
    if (plan->kept_bytes >= room || smallest_left == NULL)
        return;
    keep(plan, smallest_left, true);
    for (xh_defrag_block *block = find_surplus(plan, room); block != NULL; block = find_surplus(plan, room))
        keep(plan, block, false);
}

/* Takes the room that is not needed off the ends of the emptiest blocks. Gives how much of their use that cuts off. */
static uint64_t cut_ends(const layout *plan, uint64_t room)
{
    uint64_t excess = plan->kept_bytes - xh_min(room, plan->kept_bytes);
    uint64_t gain = 0;
    for (uint32_t i = plan->count; i-- > 0 && excess != 0;) {
        xh_defrag_block *block = plan->ranking[i];
        const uint64_t cut = xh_min(excess, block->kept_size - block->fixed_end);
        if (cut == 0)
            continue;
        block->kept_size -= cut;
        excess -= cut;
        gain += block->used_end - xh_min(block->kept_size, block->used_end);
    }
    return gain;
}

/* Sets each kept_size and gives their sum, or 0 if that would be no better than the present layout. */
static uint64_t choose_room(layout *plan, xh_plan_rules rules, uint64_t slack)
{
    choose_blocks(plan, plan->allocated_bytes + slack);
    const bool frees_blocks = plan->kept_bytes < plan->occupied_bytes;
    for (uint32_t i = 0; i < plan->count && !frees_blocks; i++)
        keep(plan, plan->ranking[i], plan->ranking[i]->allocated_bytes != 0);
    uint64_t gain = 0;
    if (rules.joins_free_space && rules.moves_within_block)
        gain = cut_ends(plan, plan->allocated_bytes + xh_max(slack, plan->allocated_bytes / JOINING_SLACK_SHARE));
    if (!frees_blocks && gain <= plan->allocated_bytes / LEAST_GAIN_SHARE)
        return 0;
    uint64_t room = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        room += plan->ranking[i]->kept_size;
    return room;
}

/* Starts with no slack only if that saves a block of some size, as when equal allocations fill equal blocks. */
static uint64_t first_slack(layout *plan)
{
    const uint64_t easy_slack = plan->allocated_bytes / EASY_SLACK_SHARE;
    choose_blocks(plan, plan->allocated_bytes + easy_slack);
    return plan->kept_bytes - plan->allocated_bytes > plan->allocated_bytes / WORTHWHILE_SHARE ? 0 : easy_slack;
}

/* Doubling must not skip the last chance to free a block, which is to free only the smallest. */
static uint64_t next_slack(const layout *plan, uint64_t slack, uint64_t unplaced_size)
{
    const uint64_t doubled = xh_max(xh_max(2 * slack, plan->allocated_bytes / EASY_SLACK_SHARE), unplaced_size / 2) + 1;
    const uint64_t free_bytes = plan->occupied_bytes - plan->allocated_bytes;
    uint64_t last_chance = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        const xh_defrag_block *block = plan->ranking[i];
        if (block->allocated_bytes != 0 && block->fixed_end == 0 && block->size <= free_bytes)
            last_chance = xh_max(last_chance, free_bytes - block->size);
    }
    return slack < last_chance ? xh_min(doubled, last_chance) : doubled;
}

bool xh_try_plan(const xh_host_allocator *host, xh_defrag_snapshot *snapshot, xh_plan_rules rules,
                 xh_plan_effort *effort, xh_array *steps)
{
    steps->count = 0;
    effort->is_over = snapshot->allocations.count == 0;
    if (effort->is_over)
        return true;
    const bool is_first = effort->failed_room == 0;
    if (is_first && !rank_blocks(host, snapshot))
        return false;
    layout plan = start_layout(snapshot);
    const uint64_t slack = is_first ? first_slack(&plan) : effort->slack;
    const uint64_t room = choose_room(&plan, rules, slack);
    uint64_t unplaced_size = room != 0 && room == effort->failed_room ? 1 : 0;
    const bool has_memory =
        room == 0 || unplaced_size != 0 || xh_pack_blocks(host, snapshot, rules, steps, &unplaced_size);
    if (has_memory)
        *effort = (xh_plan_effort){.slack = next_slack(&plan, slack, unplaced_size),
                                   .failed_room = room,
                                   .is_over = unplaced_size == 0,
                                   .is_tight = is_first || plan.kept_bytes - plan.allocated_bytes <=
                                                               plan.allocated_bytes / LEAST_GAIN_SHARE};
    return has_memory;
}
