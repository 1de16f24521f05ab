/* Creating a move's new resource. */
#ifndef XH_COMMON_DEFRAG_REMAKE_H
#define XH_COMMON_DEFRAG_REMAKE_H

#include "common/device/request.h"
#include "crossheap/defrag.h"

/* Gives a destination that can be reached the guard of its source. */
xh_result xh_copy_guard(const xh_allocation *allocation, xh_allocation *destination);

/* Creates the destination's resource from a started request, or from the allocation's shape if that is null. */
xh_result xh_remake(const xh_allocation *allocation, xh_allocation *destination, xh_request *request);

/* Finishes a call that remakes from a native description. `result` is that of starting the request. */
xh_result xh_remake_natively(xh_move *move, xh_api api, xh_result result, xh_request *request);

#endif
