/* Packs a model of the kept blocks. Residents that must leave are placed largest first, each in the gap that fits it
 * best. One that fits no gap drives out smaller ones, which then find places of their own. So a step only ever waits
 * for smaller residents, and waiting cannot go round in a circle. */
#include "common/defrag/defrag_plan.h"
#include "common/suballoc/ranges.h"

enum {
    CLASS_STEP_BITS = 3,
    CLASS_COUNT = 64 << CLASS_STEP_BITS,
    STAGE_COUNT = 8,
};

/* A resident in the model. It is the user_data of its old place, or of what is left of that, and of its new one. */
typedef struct tenant {
    const xh_range *new_place;
    uint32_t next_homeless;
    uint16_t yields_above; /* the size class that another must pass to drive it out */
    bool is_leaving;
} tenant;

typedef struct model_site {
    xh_span span;
    uint32_t stage; /* of the steps that leave it */
} model_site;

typedef struct model {
    const xh_site *sites;
    const xh_resident *residents;
    xh_site *const *ranking;
    uint32_t site_count;
    uint32_t step_counts[STAGE_COUNT];
    bool is_out_of_memory;
    model_site *modelled;
    tenant *tenants; /* one for each resident */
    /* The homeless of each size class, as lists of resident numbers plus one. */
    uint32_t first_homeless[CLASS_COUNT];
    uint32_t homeless_count;
    uint32_t top_class; /* no homeless resident is in a higher one */
    /* The search for a window goes on from here within a class, which keeps it linear. */
    uint32_t unsearched_sites;
    xh_range *searched_to;
    xh_ranges ranges;
} model;

static uint32_t class_of(const xh_resident *resident)
{
    return xh_size_step(resident->size, CLASS_STEP_BITS);
}

static uint32_t stage_of(const model *m, uint32_t resident)
{
    return m->modelled[m->residents[resident].site].stage;
}

static void make_homeless(model *m, uint32_t resident)
{
    const uint32_t size_class = class_of(&m->residents[resident]);
    uint32_t *first = &m->first_homeless[size_class];
    m->top_class = (uint32_t)xh_max(m->top_class, size_class);
    m->homeless_count++;
    m->tenants[resident].is_leaving = true;
    m->tenants[resident].next_homeless = *first;
    *first = resident + 1;
    m->step_counts[stage_of(m, resident)]++;
}

static bool prepare(model *m)
{
    m->is_out_of_memory = m->is_out_of_memory || !xh_ranges_prepare(&m->ranges);
    return !m->is_out_of_memory;
}

static xh_range *take_at(model *m, xh_range *before, uint64_t offset, uint64_t size, tenant *taker)
{
    xh_range *range = xh_ranges_allocate_at(&m->ranges, before, offset, size);
    range->user_data = taker;
    return range;
}

static void model_one_site(model *m, uint32_t index)
{
    const xh_site *site = &m->sites[index];
    xh_span *span = &m->modelled[index].span;
    if (site->kept_size != 0 && prepare(m))
        xh_ranges_add_span(&m->ranges, span, site->kept_size);
    for (uint32_t i = site->first_resident; i < site->first_resident + site->resident_count; i++) {
        const xh_resident *resident = &m->residents[i];
        m->tenants[i].yields_above = (uint16_t)(resident->allocation != NULL ? class_of(resident) : CLASS_COUNT);
        if (resident->offset + resident->size > site->kept_size)
            make_homeless(m, i);
        if (resident->offset < site->kept_size && prepare(m)) {
            const uint64_t size = xh_min(resident->size, site->kept_size - resident->offset);
            take_at(m, span->tail.before, resident->offset, size, &m->tenants[i]);
        }
    }
}

/* Where a resident would start if all that follows `before` were cleared. */
static uint64_t window_offset(const xh_range *before, const xh_resident *resident)
{
    return xh_align_up(xh_range_end(before), UINT64_C(1) << resident->alignment_log2);
}

/* The range before the first stretch after `from` that can be cleared for a resident, or null. New places
 * are never cleared, as those who have one are in no lower class. */
static xh_range *find_window(xh_range *from, const xh_resident *resident)
{
    const uint32_t size_class = class_of(resident);
    xh_range *before = from;
    for (xh_range *next = from->after;; next = next->after) {
        const uint64_t offset = window_offset(before, resident);
        if (xh_range_fits(offset, resident->size, next->offset))
            return before;
        if (next->after == NULL)
            return NULL;
        if (((const tenant *)next->user_data)->yields_above >= size_class || xh_range_end(next) <= offset)
            before = next;
    }
}

static xh_range *clear_window(model *m, xh_range *before, const xh_resident *resident)
{
    const uint64_t offset = window_offset(before, resident);
    const uint64_t end = offset + resident->size;
    tenant *last = NULL;
    uint64_t last_end = 0;
    while (before->after->offset < end) {
        last = before->after->user_data;
        last_end = xh_range_end(before->after);
        if (!last->is_leaving)
            make_homeless(m, (uint32_t)(last - m->tenants));
        xh_ranges_free(&m->ranges, before->after);
    }
    xh_range *window = xh_ranges_allocate_at(&m->ranges, before, offset, resident->size);
    /* Left as a gap, this could be given to the very resident that stands on it. */
    if (last_end > end && prepare(m))
        take_at(m, window, end, last_end - end, last);
    return window;
}

/* Searches the emptiest sites first, as they have least to drive out. */
static xh_range *make_room(model *m, const xh_resident *resident)
{
    for (; m->unsearched_sites != 0; m->unsearched_sites--, m->searched_to = NULL) {
        const xh_site *site = m->ranking[m->unsearched_sites - 1];
        if (site->kept_size < resident->size)
            continue;
        xh_range *from = m->searched_to != NULL ? m->searched_to : &m->modelled[site - m->sites].span.head;
        xh_range *before = find_window(from, resident);
        if (before != NULL) {
            m->searched_to = clear_window(m, before, resident);
            return m->searched_to;
        }
    }
    return NULL;
}

/* Gives the size of the first that finds no place, or 0. */
static uint64_t house_all(model *m, bool may_drive_out)
{
    for (uint32_t size_class = m->top_class + 1; m->homeless_count != 0 && size_class-- > 0;) {
        m->unsearched_sites = may_drive_out ? m->site_count : 0;
        m->searched_to = NULL;
        for (uint32_t next = m->first_homeless[size_class]; next != 0 && prepare(m);
             next = m->tenants[next - 1].next_homeless) {
            const xh_resident *resident = &m->residents[next - 1];
            xh_range *range = xh_ranges_allocate(&m->ranges, resident->size, UINT64_C(1) << resident->alignment_log2,
                                                 XH_SHORT_SEARCH);
            range = range != NULL ? range : make_room(m, resident);
            if (range == NULL)
                return resident->size;
            m->homeless_count--;
            range->user_data = &m->tenants[next - 1];
            m->tenants[next - 1].new_place = range;
        }
    }
    return 0;
}

/* Moves within kept sites come first, since others wait for them; then those from the emptiest sites. */
static void set_stages(model *m)
{
    uint32_t emptied_count = 0;
    for (uint32_t i = 0; i < m->site_count; i++)
        emptied_count += m->sites[i].kept_size == 0;
    const uint32_t sites_per_stage = emptied_count / (STAGE_COUNT - 1) + 1;
    for (uint32_t i = m->site_count, seen = 0; i-- > 0;) {
        const xh_site *site = m->ranking[i];
        if (site->kept_size == 0)
            m->modelled[site - m->sites].stage = 1 + seen++ / sites_per_stage;
    }
}

static bool list_steps(const xh_host_allocator *host, const model *m, xh_array *steps)
{
    uint32_t next_step[STAGE_COUNT];
    uint32_t count = 0;
    for (uint32_t stage = 0; stage < STAGE_COUNT; count += m->step_counts[stage++])
        next_step[stage] = count;
    if (!XH_RESERVE(host, steps, xh_step, count))
        return false;
    steps->count = count;
    for (uint32_t i = 0; i < m->site_count; i++) {
        if (m->sites[i].kept_size == 0)
            continue;
        for (xh_range *range = xh_next_range(&m->modelled[i].span.head); range != NULL; range = xh_next_range(range)) {
            const tenant *taker = range->user_data;
            const uint32_t resident = (uint32_t)(taker - m->tenants);
            if (taker->new_place == range)
                *XH_ITEM(steps, xh_step, next_step[stage_of(m, resident)]++) = (xh_step){resident, i, range->offset};
        }
    }
    return true;
}

static uint64_t largest_site_size(const model *m)
{
    uint64_t size = 0;
    for (uint32_t i = 0; i < m->site_count; i++)
        size = xh_max(size, m->sites[i].size);
    return size;
}

bool xh_pack_sites(const xh_host_allocator *host, const xh_survey *survey, xh_plan_rules rules, xh_array *steps,
                   uint64_t *unplaced_size)
{
    model whole = {.sites = survey->sites.items,
                   .residents = survey->residents.items,
                   .ranking = survey->ranking.items,
                   .site_count = survey->sites.count};
    model *m = &whole;
    m->modelled = xh_host_allocate_array(host, m->site_count, sizeof *m->modelled);
    m->tenants = xh_host_allocate_array(host, survey->residents.count, sizeof *m->tenants);
    m->is_out_of_memory = m->modelled == NULL || m->tenants == NULL;
    xh_ranges_init(&m->ranges, XH_ALGORITHM_GENERAL, sizeof(xh_range), host);
    xh_ranges_limit_size(&m->ranges, largest_site_size(m));
    if (rules.is_staged && !m->is_out_of_memory)
        set_stages(m);
    for (uint32_t i = 0; i < m->site_count && !m->is_out_of_memory; i++)
        model_one_site(m, i);
    *unplaced_size = house_all(m, rules.moves_within_block);
    const bool has_memory = !m->is_out_of_memory && (*unplaced_size != 0 || list_steps(host, m, steps));
    xh_ranges_clear(&m->ranges);
    xh_host_free(host, m->tenants);
    xh_host_free(host, m->modelled);
    return has_memory;
}
