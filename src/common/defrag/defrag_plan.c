/* Which blocks to keep, and how much of each. The first try keeps the least that could hold everything, and each
 * failure doubles the slack. */
#include "common/defrag/defrag_plan.h"

#include <stdlib.h>

#include "common/util/arithmetic.h"

/* As shares of the residents' bytes. */
enum {
    EASY_SLACK_SHARE = 512, /* a tighter fit seldom works, and costs many moves */
    WORTHWHILE_SHARE = 256,
    JOINING_SLACK_SHARE = 64,
    LEAST_GAIN_SHARE = 16, /* joining less free space than this is not worth a round */
};

typedef struct layout {
    xh_site *const *ranking;
    uint32_t count;
    uint64_t taken_bytes;
    uint64_t occupied_bytes; /* the sizes of the blocks that are not empty now */
    uint64_t kept_bytes;     /* the sizes of those that the plan keeps */
} layout;

static int by_falling_density(const void *left, const void *right)
{
    const xh_site *a = *(const xh_site *const *)left;
    const xh_site *b = *(const xh_site *const *)right;
    if (a->density != b->density)
        return (a->density < b->density) - (a->density > b->density);
    return (a->block_id > b->block_id) - (a->block_id < b->block_id);
}

static bool rank_sites(const xh_host_allocator *host, xh_survey *survey)
{
    survey->ranking.count = 0;
    if (!XH_RESERVE(host, &survey->ranking, xh_site *, survey->sites.count))
        return false;
    for (uint32_t i = 0; i < survey->sites.count; i++) {
        xh_site *site = XH_ITEM(&survey->sites, xh_site, i);
        site->density = (double)site->taken_bytes / (double)site->size + (site->fixed_end != 0 ? 1.0 : 0.0);
        *XH_PUSH(&survey->ranking, xh_site *) = site;
    }
    qsort(survey->ranking.items, survey->ranking.count, sizeof(xh_site *), by_falling_density);
    return true;
}

static layout start_layout(const xh_survey *survey)
{
    layout plan = {.ranking = survey->ranking.items, .count = survey->ranking.count};
    for (uint32_t i = 0; i < plan.count; i++) {
        const xh_site *site = plan.ranking[i];
        plan.taken_bytes += site->taken_bytes;
        plan.occupied_bytes += site->taken_bytes != 0 ? site->size : 0;
    }
    return plan;
}

static void keep(layout *plan, xh_site *site, bool is_kept)
{
    plan->kept_bytes -= site->kept_size;
    site->kept_size = is_kept ? site->size : 0;
    plan->kept_bytes += site->kept_size;
}

/* The largest block that the plan could do without, and of those the emptiest. */
static xh_site *find_surplus(const layout *plan, uint64_t room)
{
    xh_site *largest = NULL;
    for (uint32_t i = 0; i < plan->count; i++) {
        xh_site *site = plan->ranking[i];
        if (site->kept_size != 0 && site->fixed_end == 0 && site->size <= plan->kept_bytes - room &&
            (largest == NULL || site->size >= largest->size))
            largest = site;
    }
    return largest;
}

/* Keeps blocks whose sizes add up to just over `room`, the fullest first. */
static void choose_blocks(layout *plan, uint64_t room)
{
    xh_site *smallest_left = NULL;
    plan->kept_bytes = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        xh_site *site = plan->ranking[i];
        site->kept_size = 0;
        if (site->fixed_end != 0 || plan->kept_bytes + site->size <= room)
            keep(plan, site, true);
        else if (smallest_left == NULL || site->size < smallest_left->size)
            smallest_left = site;
    }
    if (plan->kept_bytes >= room || smallest_left == NULL)
        return;
    keep(plan, smallest_left, true);
    for (xh_site *site = find_surplus(plan, room); site != NULL; site = find_surplus(plan, room))
        keep(plan, site, false);
}

/* Takes the room that is not needed off the ends of the emptiest blocks. Gives how much of their use that cuts off. */
static uint64_t cut_ends(const layout *plan, uint64_t room)
{
    uint64_t excess = plan->kept_bytes - xh_min(room, plan->kept_bytes);
    uint64_t gain = 0;
    for (uint32_t i = plan->count; i-- > 0 && excess != 0;) {
        xh_site *site = plan->ranking[i];
        const uint64_t cut = xh_min(excess, site->kept_size - site->fixed_end);
        if (cut == 0)
            continue;
        site->kept_size -= cut;
        excess -= cut;
        gain += site->used_end - xh_min(site->kept_size, site->used_end);
    }
    return gain;
}

/* Sets each kept_size and gives their sum, or 0 if that would be no better than the layout of now. */
static uint64_t choose_room(layout *plan, xh_plan_rules rules, uint64_t slack)
{
    choose_blocks(plan, plan->taken_bytes + slack);
    const bool frees_blocks = plan->kept_bytes < plan->occupied_bytes;
    for (uint32_t i = 0; i < plan->count && !frees_blocks; i++)
        keep(plan, plan->ranking[i], plan->ranking[i]->taken_bytes != 0);
    uint64_t gain = 0;
    if (rules.joins_free_space && rules.moves_within_block)
        gain = cut_ends(plan, plan->taken_bytes + xh_max(slack, plan->taken_bytes / JOINING_SLACK_SHARE));
    if (!frees_blocks && gain <= plan->taken_bytes / LEAST_GAIN_SHARE)
        return 0;
    uint64_t room = 0;
    for (uint32_t i = 0; i < plan->count; i++)
        room += plan->ranking[i]->kept_size;
    return room;
}

/* None at all only if that saves a block that matters, as it does when equal allocations fill equal blocks. */
static uint64_t first_slack(layout *plan)
{
    const uint64_t easy_slack = plan->taken_bytes / EASY_SLACK_SHARE;
    choose_blocks(plan, plan->taken_bytes + easy_slack);
    return plan->kept_bytes - plan->taken_bytes > plan->taken_bytes / WORTHWHILE_SHARE ? 0 : easy_slack;
}

/* Doubling must not leap over the last chance to free a block, which is to free only the smallest. */
static uint64_t next_slack(const layout *plan, uint64_t slack, uint64_t unplaced_size)
{
    const uint64_t doubled = xh_max(xh_max(2 * slack, plan->taken_bytes / EASY_SLACK_SHARE), unplaced_size / 2) + 1;
    const uint64_t free_bytes = plan->occupied_bytes - plan->taken_bytes;
    uint64_t last_chance = 0;
    for (uint32_t i = 0; i < plan->count; i++) {
        const xh_site *site = plan->ranking[i];
        if (site->taken_bytes != 0 && site->fixed_end == 0 && site->size <= free_bytes)
            last_chance = xh_max(last_chance, free_bytes - site->size);
    }
    return slack < last_chance ? xh_min(doubled, last_chance) : doubled;
}

bool xh_try_plan(const xh_host_allocator *host, xh_survey *survey, xh_plan_rules rules, xh_plan_effort *effort,
                 xh_array *steps)
{
    steps->count = 0;
    effort->is_over = survey->residents.count == 0;
    if (effort->is_over)
        return true;
    const bool is_first = effort->failed_room == 0;
    if (is_first && !rank_sites(host, survey))
        return false;
    layout plan = start_layout(survey);
    const uint64_t slack = is_first ? first_slack(&plan) : effort->slack;
    const uint64_t room = choose_room(&plan, rules, slack);
    uint64_t unplaced_size = room != 0 && room == effort->failed_room ? 1 : 0;
    const bool has_memory =
        room == 0 || unplaced_size != 0 || xh_pack_sites(host, survey, rules, steps, &unplaced_size);
    if (has_memory)
        *effort = (xh_plan_effort){.slack = next_slack(&plan, slack, unplaced_size),
                                   .failed_room = room,
                                   .is_over = unplaced_size == 0,
                                   .is_tight = is_first || plan.kept_bytes - plan.taken_bytes <=
                                                               plan.taken_bytes / LEAST_GAIN_SHARE};
    return has_memory;
}
