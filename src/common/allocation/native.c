/* What the calls that take an API's own types check alike on both APIs. */
#include "common/device/state.h"
#include "common/util/error.h"

xh_result xh_check_api(const xh_allocator *allocator, xh_api api)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    if (allocator->device.info.api != api)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocator is not a %s allocator",
                       api == XH_API_VULKAN ? "Vulkan" : "D3D12");
    return XH_OK;
}

xh_result xh_admit_tenant(xh_allocation *memory, uint64_t offset, const xh_request *request)
{
    const xh_result result = xh_check_tenant(memory, offset, &request->needs, request->dedication, request->resource);
    /* Moving the allocation's own resource would leave this one behind. */
    if (result == XH_OK && memory->kind != XH_KIND_MEMORY)
        xh_change_status(memory, XH_STATUS_FIXED, 0);
    return result;
}
