/* The debug switches: guards, fills and the record of freed allocations. */
#ifndef XH_COMMON_DEBUG_H
#define XH_COMMON_DEBUG_H

#include "common/device/state.h"

/* Fills an allocation that is about to go live, and writes its guard. */
xh_result xh_debug_created(xh_allocation *allocation);

/* Checks the guard of an allocation that is being freed, and fills it. */
void xh_debug_freeing(xh_allocation *allocation, uint32_t status);

/* Keeps a freed record, which is in no span, with its extra data. */
void xh_remember_freed_locked(xh_pool *pool, xh_allocation *allocation);

void xh_forget_freed(xh_pool *pool);

#endif
