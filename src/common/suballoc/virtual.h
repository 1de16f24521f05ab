/* The virtual allocator's state: one span, and a lock unless the user promised to need none. */
#ifndef XH_COMMON_VIRTUAL_H
#define XH_COMMON_VIRTUAL_H

#include "common/os/platform.h"
#include "common/suballoc/ranges.h"

struct xh_virtual_range {
    xh_range range;
};

#define XH_FREE_QUEUE_LENGTH 8

struct xh_virtual {
    xh_lock lock;
    bool single_threaded;
    /* In a space with many ranges, the last few that were freed. They stay allocated while their neighbours are
     * prefetched. Entries may be null. */
    uint32_t oldest_in_queue;
    xh_range *free_queue[XH_FREE_QUEUE_LENGTH];
    uint64_t allocated_units;
    xh_host_allocator host;
    xh_span span;
    xh_ranges ranges;
};

static inline void xh_lock_virtual(xh_virtual *space)
{
    if (!space->single_threaded)
        xh_acquire_lock(&space->lock);
}

/* Locks the space for a look at it, with its free queue drained. */
void xh_settle_and_lock_virtual(xh_virtual *space);

static inline void xh_unlock_virtual(xh_virtual *space)
{
    if (!space->single_threaded)
        xh_release_lock(&space->lock);
}

#endif
