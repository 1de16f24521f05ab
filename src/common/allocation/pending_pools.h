/* Resetting and destroying a pool whose allocations have work pending. */
#ifndef XH_COMMON_ALLOCATION_PENDING_POOLS_H
#define XH_COMMON_ALLOCATION_PENDING_POOLS_H

#include "common/allocation/handle.h"

/* Before a pool is reset: takes from their owners the allocations that wait for a deferred free. */
void xh_disown_deferred_frees(xh_pool *pool);

/* Unlists a pool and deletes it, now or once the pending frees in it are done. XH_ERROR_IN_USE if it has other
 * allocations, or is being defragmented. */
xh_result xh_destroy_pool_when_idle(xh_pool *pool);

#endif
