/* Creating an allocation from a started request, for the backends and the sharing code. */
#ifndef XH_COMMON_CREATE_H
#define XH_COMMON_CREATE_H

#include "common/device/device.h"
#include "common/util/error.h"

/* The way in for every started request. `desc` may be null. A shared one goes to the backend's create_shared; any other
 * is prepared and placed. */
xh_result xh_create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                    xh_allocation **allocation);

/* The second half of xh_create, on the general path, for a prepared request. It takes over request->resource, also when
 * it fails. */
xh_result xh_place(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                   xh_allocation **allocation);

/* Checks the two arguments that every creating call has, and sets *allocation to null. */
static XH_ALWAYS_INLINE xh_result xh_begin_call(const xh_allocator *allocator, xh_allocation **allocation)
{
    if (XH_UNLIKELY(allocation == NULL))
        return XH_FAIL_NULL("allocation");
    *allocation = NULL;
    return XH_LIKELY(allocator != NULL) ? XH_OK : XH_FAIL_NULL("allocator");
}

static XH_ALWAYS_INLINE xh_result xh_begin_native_call(const xh_allocator *allocator, xh_api api,
                                                       xh_allocation **allocation)
{
    const xh_result result = xh_begin_call(allocator, allocation);
    return result == XH_OK && XH_UNLIKELY(allocator->device.info.api != api) ? xh_check_api(allocator, api) : result;
}

#endif
