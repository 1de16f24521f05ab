/* Creating a resource in one function; see common/allocation/create.h. buffer.c and image.c each get their own copy,
 * around the two steps that they define. */
#ifndef XH_VULKAN_SHORT_WAY_H
#define XH_VULKAN_SHORT_WAY_H

#include "vulkan/resource.h"

/* Fills in a cleared request from a native create info. */
static XH_ALWAYS_INLINE xh_result describe(const void *native, xh_request *request);
static XH_ALWAYS_INLINE xh_result prepare(xh_vk_allocator *allocator, xh_request *request);

static XH_ALWAYS_INLINE xh_result create_as(xh_allocator *allocator, xh_request *request,
                                            const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (!xh_start_quickly(allocator, request, desc))
        return XH_ERROR_NO_SPACE;
    xh_result result = prepare(xh_vk(allocator), request);
    if (XH_UNLIKELY(result != XH_OK))
        return result;
    xh_allocation *found = xh_find_quickly(allocator, request, desc);
    if (XH_UNLIKELY(found == NULL))
        return XH_ERROR_NO_SPACE;
    result = xh_vk_bind(xh_vk(allocator), request->kind, request->resource, &xh_block_of(found)->memory,
                        found->range.offset, NULL);
    return xh_move_in_quickly(allocator, request, desc, found, result, allocation);
}

/* XH_ERROR_NO_SPACE, with no message, if it must go on stepwise. request->resource may then be made already. */
static XH_ALWAYS_INLINE xh_result create_quickly(xh_allocator *allocator, xh_request *request,
                                                 const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return desc == NULL ? create_as(allocator, request, &xh_default_desc, allocation)
                        : create_as(allocator, request, desc, allocation);
}

static XH_ALWAYS_INLINE xh_result create_native(xh_allocator *allocator, xh_kind kind, const void *native,
                                                const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_request request = {.kind = kind};
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe(native, &request);
    if (result == XH_OK)
        result = create_quickly(allocator, &request, desc, allocation);
    return result == XH_ERROR_NO_SPACE
               ? xh_vk_create_stepwise(allocator, kind, native, desc, allocation, request.resource)
               : result;
}

#endif
