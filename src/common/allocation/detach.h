/* Handing an allocation's resource over to the caller. */
#ifndef XH_COMMON_DETACH_H
#define XH_COMMON_DETACH_H

#include "common/pool/record.h"

/* Turns a live buffer or texture into bare memory, and leaves its resource alive. */
xh_result xh_detach_resource(xh_allocation *allocation);

#endif
