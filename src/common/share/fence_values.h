/* Which values a side may use on a fence. A wait ends when the fence reaches its value or any higher one, whoever
 * signals that. So each side remembers the values that its own releases signal or skip, and never waits for those.
 * This needs nothing from the peer, which may be another process or another API. */
#ifndef XH_COMMON_FENCE_VALUES_H
#define XH_COMMON_FENCE_VALUES_H

#include "crossheap/base.h"

/* One for each turn that the two sides have taken. fence.h states this limit to users. */
#define XH_OWN_RANGE_COUNT 128

typedef struct xh_value_range {
    uint64_t first;
    uint64_t last;
} xh_value_range;

typedef struct xh_fence_values {
    uint64_t initial;  /* 0 for an imported fence */
    uint64_t acquired; /* the highest so far */
    uint64_t released; /* likewise */
    uint64_t own_count;
    xh_value_range own[XH_OWN_RANGE_COUNT]; /* a ring of the latest */
} xh_fence_values;

/* Checks the value of a release, and gives the values that it would take the fence through. */
xh_result xh_check_release_value(const xh_fence_values *values, uint64_t reached, uint64_t value,
                                 xh_value_range *passed);
void xh_note_release_value(xh_fence_values *values, xh_value_range passed);

xh_result xh_check_acquire_value(const xh_fence_values *values, uint64_t value);

#endif
