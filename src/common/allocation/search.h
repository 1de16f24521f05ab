/* Finding memory when no cached range will do. */
#ifndef XH_COMMON_SEARCH_H
#define XH_COMMON_SEARCH_H

#include "common/allocation/plan.h"

/* In the first round no block is smaller, or a full heap would end up as thousands of memory objects. */
#define XH_MIN_WORTHWHILE_BLOCK XH_MIB

typedef struct xh_search {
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
} xh_search;

/* Tries state->pool, and on success sets state->found. */
xh_result xh_search_pool(xh_search *state);

/* Spares the driver and the pressure callback a question from each small allocation that spills. */
void xh_start_rest(xh_pool *pool);

#endif
