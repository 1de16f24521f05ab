/* Allocations for resources that the caller owns. */
#ifndef XH_COMMON_ALLOCATION_WRAP_H
#define XH_COMMON_ALLOCATION_WRAP_H

#include "common/device/device.h"

/* For a started request whose `resource` is the caller's. `memory_type` only tells a backend how it may be copied. */
xh_result xh_wrap(xh_allocator *allocator, const xh_request *request, uint32_t memory_type, const char *name,
                  xh_allocation **allocation);

#endif
