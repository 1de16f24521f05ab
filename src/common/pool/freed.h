/* debug.track_frees: a pool keeps the records of its last frees, with their names, so that a stale handle is reported.
 */
#ifndef XH_COMMON_FREED_H
#define XH_COMMON_FREED_H

#include "common/pool/record.h"

/* Gives an allocation that is not live yet, but has extra data, a spare record. False if host memory ran out. */
bool xh_track_allocation(xh_allocation *allocation);

/* Frees a tracked allocation's range, and keeps its record. */
void xh_free_tracked(xh_allocation *allocation);

/* Keeps a freed record that is in no span. Needs the pool's lock. */
void xh_remember_freed_locked(xh_pool *pool, xh_allocation *allocation);

#endif
