/* Checking an allocation's handle, and changing its status. */
#ifndef XH_COMMON_HANDLE_H
#define XH_COMMON_HANDLE_H

#include "common/pool/record.h"
#include "common/util/error.h"

/* Explains a null or freed handle, and logs the latter if frees are tracked. */
xh_result xh_reject_handle(const xh_allocation *allocation, const char *action);

/* Every public call checks a handle with this. `action` completes "cannot ...", as "map". */
static inline xh_result xh_check_handle(const xh_allocation *allocation, const char *action)
{
    if (XH_LIKELY(allocation != NULL && xh_is_live(allocation)))
        return XH_OK;
    return xh_reject_handle(allocation, action) == XH_ERROR_FREED ? XH_ERROR_FREED : XH_ERROR_INVALID_ARGUMENT;
}

/* For the native getters: whether the handle is live and of this API. Sets the message if not. */
static inline bool xh_belongs_to(const xh_allocation *allocation, xh_api api)
{
    if (xh_check_handle(allocation, "use") != XH_OK)
        return false;
    if (XH_LIKELY(xh_allocator_of(allocation)->device.info.api == api))
        return true;
    xh_set_error("allocation is not a %s allocation", api == XH_API_VULKAN ? "Vulkan" : "D3D12");
    return false;
}

/* xh_check_handle for a call that belongs to one API. */
static inline xh_result xh_check_native_handle(const xh_allocation *allocation, xh_api api, const char *action)
{
    const xh_result result = xh_check_handle(allocation, action);
    return result != XH_OK || xh_belongs_to(allocation, api) ? result : XH_ERROR_INVALID_ARGUMENT;
}

/* Sets and clears status bits of a live allocation, and gives the status from before. */
uint32_t xh_change_status(xh_allocation *allocation, uint32_t set, uint32_t clear);

/* The resource of a live allocation, on its way to the caller. */
static inline uint64_t xh_hand_out_resource(const xh_allocation *allocation)
{
    if ((xh_load_u32(&allocation->status) & XH_STATUS_HANDLE_SEEN) == 0)
        (void)xh_change_status((xh_allocation *)allocation, XH_STATUS_HANDLE_SEEN, 0);
    return allocation->resource;
}

/* Fills in the record of a range that is about to go live. */
static XH_ALWAYS_INLINE void xh_record_request(xh_allocation *allocation, const xh_request *request,
                                               xh_contents contents, uint32_t traits)
{
    allocation->kind = request->kind & 3U;
    allocation->contents = contents & 3U;
    allocation->has_own_layout = false;
    allocation->resource = request->kind != XH_KIND_MEMORY ? request->resource : 0;
    allocation->traits = (uint16_t)(traits | (request->needs_clear ? XH_TRAIT_NEEDS_CLEAR : 0U) |
                                    (request->is_irregular ? XH_TRAIT_IRREGULAR : 0U));
    if (request->kind == XH_KIND_TEXTURE) {
        allocation->has_own_layout = request->has_own_layout;
        allocation->shape.texture = request->shape.texture;
    } else if (request->kind == XH_KIND_BUFFER) {
        allocation->buffer.shape = request->shape.buffer;
        xh_store_pointer(&allocation->buffer.mapped, NULL);
    }
}

#endif
