/* The virtual allocator's state: one span, and a lock unless the user promised to need none. */
#ifndef XH_COMMON_VIRTUAL_H
#define XH_COMMON_VIRTUAL_H

#include "common/platform.h"
#include "common/ranges.h"

struct xh_virtual_range {
    xh_range range;
};

struct xh_virtual {
    xh_lock lock;
    bool single_threaded;
    uint64_t taken_units;
    xh_host_allocator host;
    xh_span span;
    xh_ranges ranges;
};

static inline void xh_lock_virtual(xh_virtual *space)
{
    if (!space->single_threaded)
        xh_acquire_lock(&space->lock);
}

static inline void xh_unlock_virtual(xh_virtual *space)
{
    if (!space->single_threaded)
        xh_release_lock(&space->lock);
}

#endif
