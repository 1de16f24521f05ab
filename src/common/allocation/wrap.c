#include "common/allocation/wrap.h"

#include "common/allocation/handle.h"
#include "common/pool/aliases.h"
#include "common/pool/extra.h"
#include "common/pool/wrapped.h"

xh_result xh_wrap(xh_allocator *allocator, const xh_request *request, uint32_t memory_type, const char *name,
                  xh_allocation **allocation)
{
    xh_allocation *wrapped = xh_add_wrapped(allocator, memory_type);
    if (wrapped == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (name != NULL && !xh_rename_allocation(wrapped, name)) {
        (void)xh_remove_alias(wrapped);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    wrapped->size = request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : 0;
    wrapped->user_data = NULL;
    /* Irregular, since nothing says that it is exclusive to one queue family, or could be made again. */
    xh_record_request(wrapped, request, XH_CONTENTS_ANY, XH_TRAIT_WRAPPED | XH_TRAIT_IRREGULAR);
    xh_store_u32(&wrapped->status, XH_STATUS_LIVE | XH_STATUS_HANDLE_SEEN);
    *allocation = wrapped;
    return XH_OK;
}
