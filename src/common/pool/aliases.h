/* The records of aliases. They stand in no block's list of ranges, but in a list of their host's. */
#ifndef XH_COMMON_ALIASES_H
#define XH_COMMON_ALIASES_H

#include "common/pool/record.h"

/* A record with extra data for a new alias of `host`. It is not live. Null if host memory ran out. */
xh_allocation *xh_add_alias(xh_allocation *host, uint64_t offset, uint64_t size);

/* Removes a freed alias. Gives its host if that was only waiting for this, and must now be freed; else null. */
xh_allocation *xh_remove_alias(xh_allocation *alias);

/* Whether a freed host still has aliases. If so, it waits for the last of them. */
bool xh_host_must_wait(xh_allocation *host);

/* An alias is not among its pool's allocations, but keeps its host there. */
static inline const xh_allocation *xh_owner_of_range(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_ALIAS) != 0 ? xh_extra_of(allocation)->host : allocation;
}

/* These two need a walk of the pool; see walk.h. */
static inline xh_allocation *xh_first_alias(const xh_allocation *host)
{
    const xh_extra *extra = xh_extra_of(host);
    return extra != NULL ? extra->first_alias : NULL;
}

static inline xh_allocation *xh_next_alias(const xh_allocation *alias)
{
    return (xh_allocation *)alias->range.after;
}

#endif
