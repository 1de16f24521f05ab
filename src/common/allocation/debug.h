/* The debug switches: guards and fills. */
#ifndef XH_COMMON_DEBUG_H
#define XH_COMMON_DEBUG_H

#include "common/pool/record.h"

/* Fills an allocation that is about to go live, and writes its guard. */
xh_result xh_debug_created(xh_allocation *allocation);

/* Checks the guard of an allocation that is being freed, and fills it. */
void xh_debug_freeing(xh_allocation *allocation, uint32_t status);

#endif
