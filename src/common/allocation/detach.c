#include "common/allocation/detach.h"

#include "common/allocation/pending.h"
#include "common/pool/walk.h"
#include "common/util/error.h"

xh_result xh_detach_resource(xh_allocation *allocation)
{
    if ((allocation->traits & (XH_TRAIT_SLICE | XH_TRAIT_ALIAS | XH_TRAIT_SHARED | XH_TRAIT_WRAPPED)) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "cannot detach the resource of what is a slice, an alias, shared or wrapped");
    if (xh_may_have_pending(allocation, xh_load_u32(&allocation->status))) {
        const xh_result result = xh_finish_pending(allocation, XH_PENDING_ANY_ACCESS, NULL);
        if (result != XH_OK && result != XH_ERROR_DEVICE_LOST) /* a lost device uses nothing any more */
            return result;
        if (xh_has_pending(allocation, XH_PENDING_STAGING))
            return XH_FAIL(XH_ERROR_IN_USE, "cannot detach the resource of an allocation that has an open xh_staging");
    }
    /* A dump may be reading the record. */
    xh_begin_walk(xh_pool_of(allocation));
    allocation->kind = XH_KIND_MEMORY;
    allocation->resource = 0;
    xh_end_walk(xh_pool_of(allocation));
    return XH_OK;
}
