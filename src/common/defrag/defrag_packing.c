/* Packs a model of the kept blocks. Allocations that must leave are placed largest first, each in the free range that
 * fits it best. One that fits nowhere displaces smaller ones, which are then placed in their turn. So a step only waits
 * for smaller allocations, and steps cannot wait for each other in a circle. */
#include "common/defrag/defrag_packing.h"

#include "common/suballoc/ranges.h"

enum {
    CLASS_STEP_BITS = 3,
    CLASS_COUNT = 64 << CLASS_STEP_BITS,
    GROUP_COUNT = 8,
};

/* One for each allocation. It is the user_data of its old range in the model, and of its new one. */
typedef struct placement_state {
    const xh_range *new_place;
    uint32_t next_unplaced;
    uint16_t displaced_above; /* only an allocation of a higher size class may displace it */
    bool is_leaving;
} placement_state;

typedef struct model_block {
    xh_span span;
    uint32_t group; /* steps out of it belong to this group, and groups are carried out in order */
} model_block;

typedef struct model {
    const xh_defrag_block *blocks;
    const xh_defrag_allocation *allocations;
    xh_defrag_block *const *ranking;
    uint32_t block_count;
    uint32_t step_counts[GROUP_COUNT];
    bool is_out_of_memory;
    model_block *model_blocks;
    placement_state *states; /* one for each allocation */
    /* The unplaced allocations of each size class, as lists of allocation numbers plus one. */
    uint32_t first_unplaced[CLASS_COUNT];
    uint32_t unplaced_count;
    uint32_t top_class; /* no unplaced allocation is in a higher one */
    /* The search for a window goes on from here within a class, which keeps it linear. */
    uint32_t unsearched_blocks;
    xh_range *searched_to;
    xh_ranges ranges;
} model;

static uint32_t class_of(const xh_defrag_allocation *allocation)
{
    return xh_size_step(allocation->size, CLASS_STEP_BITS);
}

static uint32_t group_of(const model *m, uint32_t allocation)
{
    return m->model_blocks[m->allocations[allocation].block].group;
}

static void mark_unplaced(model *m, uint32_t allocation)
{
    const uint32_t size_class = class_of(&m->allocations[allocation]);
    uint32_t *first = &m->first_unplaced[size_class];
    m->top_class = (uint32_t)xh_max(m->top_class, size_class);
    m->unplaced_count++;
    m->states[allocation].is_leaving = true;
    m->states[allocation].next_unplaced = *first;
    *first = allocation + 1;
    m->step_counts[group_of(m, allocation)]++;
}

static bool prepare(model *m)
{
    m->is_out_of_memory = m->is_out_of_memory || !xh_ranges_prepare(&m->ranges);
    return !m->is_out_of_memory;
}

static xh_range *allocate_at(model *m, xh_range *before, uint64_t offset, uint64_t size, placement_state *owner)
{
    xh_range *range = xh_ranges_allocate_at(&m->ranges, before, offset, size);
    range->user_data = owner;
    return range;
}

static void add_model_block(model *m, uint32_t index)
{
    const xh_defrag_block *block = &m->blocks[index];
    xh_span *span = &m->model_blocks[index].span;
    if (block->kept_size != 0 && prepare(m))
        xh_ranges_add_span(&m->ranges, span, block->kept_size);
    for (uint32_t i = block->first_allocation; i < block->first_allocation + block->allocation_count; i++) {
        const xh_defrag_allocation *allocation = &m->allocations[i];
        m->states[i].displaced_above = (uint16_t)(allocation->handle != NULL ? class_of(allocation) : CLASS_COUNT);
        if (allocation->offset + allocation->size > block->kept_size)
            mark_unplaced(m, i);
        if (allocation->offset < block->kept_size && prepare(m)) {
            const uint64_t size = xh_min(allocation->size, block->kept_size - allocation->offset);
            allocate_at(m, span->tail.before, allocation->offset, size, &m->states[i]);
        }
    }
}

/* Where an allocation would start if all that follows `before` were cleared. */
static uint64_t window_offset(const xh_range *before, const xh_defrag_allocation *allocation)
{
    return xh_align_up(xh_range_end(before), UINT64_C(1) << allocation->alignment_log2);
}

/* The range before the first stretch after `from` that can be cleared for an allocation, or null. New places
 * are never cleared, because their allocations are not in a lower size class. */
static xh_range *find_window(xh_range *from, const xh_defrag_allocation *allocation)
{
    const uint32_t size_class = class_of(allocation);
    xh_range *before = from;
    for (xh_range *next = from->after;; next = next->after) {
        const uint64_t offset = window_offset(before, allocation);
        if (xh_range_fits(offset, allocation->size, next->offset))
            return before;
        if (next->after == NULL)
            return NULL;
        if (((const placement_state *)next->user_data)->displaced_above >= size_class || xh_range_end(next) <= offset)
            before = next;
    }
}

static xh_range *clear_window(model *m, xh_range *before, const xh_defrag_allocation *allocation)
{
    const uint64_t offset = window_offset(before, allocation);
    const uint64_t end = offset + allocation->size;
    placement_state *last = NULL;
    uint64_t last_end = 0;
    while (before->after->offset < end) {
        last = before->after->user_data;
        last_end = xh_range_end(before->after);
        if (!last->is_leaving)
            mark_unplaced(m, (uint32_t)(last - m->states));
        xh_ranges_free(&m->ranges, before->after);
    }
    xh_range *window = xh_ranges_allocate_at(&m->ranges, before, offset, allocation->size);
    /* The rest of the displaced range stays allocated, or its own allocation could be told to move into it. */
    if (last_end > end && prepare(m))
        allocate_at(m, window, end, last_end - end, last);
    return window;
}

/* Searches the emptiest blocks first, as they have least to displace. */
static xh_range *make_room(model *m, const xh_defrag_allocation *allocation)
{
    for (; m->unsearched_blocks != 0; m->unsearched_blocks--, m->searched_to = NULL) {
        const xh_defrag_block *block = m->ranking[m->unsearched_blocks - 1];
        if (block->kept_size < allocation->size)
            continue;
        xh_range *from = m->searched_to != NULL ? m->searched_to : &m->model_blocks[block - m->blocks].span.head;
        xh_range *before = find_window(from, allocation);
        if (before != NULL) {
            m->searched_to = clear_window(m, before, allocation);
            return m->searched_to;
        }
    }
    return NULL;
}

/* Gives the size of the first that finds no place, or 0. */
static uint64_t place_all(model *m, bool may_displace)
{
    for (uint32_t size_class = m->top_class + 1; m->unplaced_count != 0 && size_class-- > 0;) {
        m->unsearched_blocks = may_displace ? m->block_count : 0;
        m->searched_to = NULL;
        for (uint32_t next = m->first_unplaced[size_class]; next != 0 && prepare(m);
             next = m->states[next - 1].next_unplaced) {
            const xh_defrag_allocation *allocation = &m->allocations[next - 1];
            xh_range *range = xh_ranges_allocate(&m->ranges, allocation->size,
                                                 UINT64_C(1) << allocation->alignment_log2, XH_SHORT_SEARCH);
            range = range != NULL ? range : make_room(m, allocation);
            if (range == NULL)
                return allocation->size;
            m->unplaced_count--;
            range->user_data = &m->states[next - 1];
            m->states[next - 1].new_place = range;
        }
    }
    return 0;
}

/* Moves within kept blocks come first, since others wait for them; then those from the emptiest blocks. */
static void set_groups(model *m)
{
    uint32_t emptied_count = 0;
    for (uint32_t i = 0; i < m->block_count; i++)
        emptied_count += m->blocks[i].kept_size == 0;
    const uint32_t blocks_per_group = emptied_count / (GROUP_COUNT - 1) + 1;
    for (uint32_t i = m->block_count, seen = 0; i-- > 0;) {
        const xh_defrag_block *block = m->ranking[i];
        if (block->kept_size == 0)
            m->model_blocks[block - m->blocks].group = 1 + seen++ / blocks_per_group;
    }
}

static bool list_steps(const xh_host_allocator *host, const model *m, xh_array *steps)
{
    uint32_t next_step[GROUP_COUNT];
    uint32_t count = 0;
    for (uint32_t group = 0; group < GROUP_COUNT; count += m->step_counts[group++])
        next_step[group] = count;
    if (!XH_RESERVE(host, steps, xh_step, count))
        return false;
    steps->count = count;
    for (uint32_t i = 0; i < m->block_count; i++) {
        if (m->blocks[i].kept_size == 0)
            continue;
        for (xh_range *range = xh_next_range(&m->model_blocks[i].span.head); range != NULL;
             range = xh_next_range(range)) {
            const placement_state *owner = range->user_data;
            const uint32_t allocation = (uint32_t)(owner - m->states);
            if (owner->new_place == range)
                *XH_ITEM(steps, xh_step, next_step[group_of(m, allocation)]++) =
                    (xh_step){allocation, i, range->offset};
        }
    }
    return true;
}

static uint64_t largest_block_size(const model *m)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < m->block_count; i++)
        size = xh_max(size, m->blocks[i].size);
    return size;
}

bool xh_pack_blocks(const xh_host_allocator *host, const xh_defrag_snapshot *snapshot, xh_plan_rules rules,
                    xh_array *steps, uint64_t *unplaced_size)
{
    model whole = {.blocks = snapshot->blocks.items,
                   .allocations = snapshot->allocations.items,
                   .ranking = snapshot->ranking.items,
                   .block_count = snapshot->blocks.count};
    model *m = &whole;
    m->model_blocks = xh_host_allocate_array(host, m->block_count, sizeof *m->model_blocks);
    m->states = xh_host_allocate_array(host, snapshot->allocations.count, sizeof *m->states);
    m->is_out_of_memory = m->model_blocks == NULL || m->states == NULL;
    xh_ranges_init(&m->ranges, XH_ALGORITHM_GENERAL, sizeof(xh_range), host);
    xh_ranges_limit_size(&m->ranges, largest_block_size(m));
    if (rules.is_incremental && !m->is_out_of_memory)
        set_groups(m);
    for (uint32_t i = 0; i < m->block_count && !m->is_out_of_memory; i++)
        add_model_block(m, i);
    *unplaced_size = place_all(m, rules.moves_within_block);
    const bool has_memory = !m->is_out_of_memory && (*unplaced_size != 0 || list_steps(host, m, steps));
    xh_ranges_clear(&m->ranges);
    xh_host_free(host, m->states);
    xh_host_free(host, m->model_blocks);
    return has_memory;
}
