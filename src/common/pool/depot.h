/* Where the lanes of a pool leave what they cannot hold, and look first when they run dry: whole bundles of one size
 * class, moved with no look at their ranges (the depot of Bonwick and Adams, 2001).
 *
 * That puts off merging, so the depot takes ranges only where merging would gain little: in a long run of frees
 * that leaves live allocations scattered among them, while the pool has room. The pool's lock guards it. */
#ifndef XH_COMMON_DEPOT_H
#define XH_COMMON_DEPOT_H

#include "common/pool/pool.h"

enum {
    XH_CLASS_STEP_BITS = 4, /* rounding up to a class adds 2% on average */
    XH_MAX_CACHED_LOG2 = 20,
    XH_CLASS_COUNT = ((XH_MAX_CACHED_LOG2 - XH_CLASS_STEP_BITS + 1) << XH_CLASS_STEP_BITS) + 1,
};

#define XH_MAX_CACHED_SIZE (UINT64_C(1) << XH_MAX_CACHED_LOG2)

struct xh_depot {
    uint32_t range_count;
    uint32_t next_to_drain; /* a class */

    uint32_t streak;        /* of offers, with no shelf running dry in between */
    uint64_t checked_bytes; /* the most that was taken outside the depot, since the last look at the blocks */
    uint32_t looks_left;    /* 0: it is closed until use rises */
    uint64_t stocked[(XH_CLASS_COUNT + 63) / 64]; /* a bit for each class that has a bundle */
    xh_allocation *bundles[XH_CLASS_COUNT];
};

/* Makes sure that the pool has one. False if host memory ran out. No lock may be held. */
bool xh_create_depot(xh_pool *pool);

/* Offers it a bundle: a list of `count` ranges, linked through xh_allocation.next. If it declines, it may also give
 * some of its own back to the pool. */
bool xh_deposit_locked(xh_pool *pool, uint32_t size_class, xh_allocation *first, uint32_t count,
                       xh_aftermath *aftermath);

/* Null if it has none of the class. */
xh_allocation *xh_withdraw_locked(xh_pool *pool, uint32_t size_class, uint32_t *count);

#endif
