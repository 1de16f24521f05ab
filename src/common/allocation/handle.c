#include "common/allocation/handle.h"

#include "common/pool/label.h"
#include "common/util/error.h"

xh_result xh_reject_handle(const xh_allocation *allocation, const char *action)
{
    if (allocation == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "cannot %s: allocation is null", action);
    const xh_extra *extra = xh_extra_of(allocation);
    if (extra == NULL)
        return XH_FAIL(XH_ERROR_FREED, "cannot %s an allocation that was already freed", action);
    xh_set_error("cannot %s an allocation that was already freed: %s", action, xh_label_of(allocation));
    if (extra->allocator->settings.debug.track_frees)
        xh_log(extra->allocator, XH_LOG_ERROR, "%s", xh_last_error());
    return XH_ERROR_FREED;
}

uint32_t xh_change_status(xh_allocation *allocation, uint32_t set, uint32_t clear)
{
    uint32_t status = xh_load_u32(&allocation->status);
    for (;;) {
        const uint32_t changed = (status | set) & ~clear;
        if (changed == status || (status & XH_STATUS_LIVE) == 0)
            return status;
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, changed);
        if (found == status)
            return status;
        status = found;
    }
}
