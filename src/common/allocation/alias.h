/* Resources in memory that another allocation owns, for the backends' own calls. */
#ifndef XH_COMMON_ALIAS_H
#define XH_COMMON_ALIAS_H

#include "common/device/request.h"

/* Finishes a call that asks for requirements. `result` is that of starting the request. */
xh_result xh_get_requirements(xh_allocator *allocator, xh_result result, xh_request *request,
                              xh_requirements *requirements);

/* Checks that the caller's own resource may be bound or placed at `offset` in `memory`, which then never moves. */
xh_result xh_admit_tenant(xh_allocation *memory, uint64_t offset, const xh_request *request);

#endif
