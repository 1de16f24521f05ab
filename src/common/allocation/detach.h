/* Handing a resource from its allocation to the caller, and back. */
#ifndef XH_COMMON_DETACH_H
#define XH_COMMON_DETACH_H

#include "common/pool/record.h"

/* Turns a live buffer or texture into bare memory, and leaves its resource alive. */
xh_result xh_detach_resource(xh_allocation *allocation);

/* Frees a live buffer or texture, and leaves its resource alive. */
xh_result xh_free_without_resource(xh_allocation *allocation);

/* Turns live bare memory into the buffer or texture of `request`, whose resource is bound at its start. */
xh_result xh_attach_resource(xh_allocation *memory, const xh_request *request);

#endif
