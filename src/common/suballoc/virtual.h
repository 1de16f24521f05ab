/* The virtual allocator's state: one span, and a lock unless the user promised to need none. */
#ifndef XH_COMMON_VIRTUAL_H
#define XH_COMMON_VIRTUAL_H

#include "common/os/platform.h"
#include "common/suballoc/ranges.h"

struct xh_virtual_range {
    xh_range range;
};

#define XH_VIRTUAL_LEAVERS 8

struct xh_virtual {
    xh_lock lock;
    bool single_threaded;
    /* In a crowded space, the last few ranges that were freed. They are still taken while their neighbours are fetched
     * from memory. Entries may be null. */
    uint32_t oldest_leaver;
    xh_range *leavers[XH_VIRTUAL_LEAVERS];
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

/* Locks the space for a look at it, with all that was freed given back. */
void xh_settle_and_lock_virtual(xh_virtual *space);

static inline void xh_unlock_virtual(xh_virtual *space)
{
    if (!space->single_threaded)
        xh_release_lock(&space->lock);
}

#endif
