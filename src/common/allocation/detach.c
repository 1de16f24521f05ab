#include "common/allocation/detach.h"

#include "common/allocation/free.h"
#include "common/allocation/pending.h"
#include "common/allocation/tools.h"
#include "common/pool/extra.h"
#include "common/pool/label.h"
#include "common/pool/walk.h"
#include "common/util/error.h"

static bool can_part_with_resource(const xh_allocation *allocation)
{
    return (allocation->traits & (XH_TRAIT_SLICE | XH_TRAIT_ALIAS | XH_TRAIT_SHARED | XH_TRAIT_WRAPPED)) == 0;
}

xh_result xh_detach_resource(xh_allocation *allocation)
{
    if (!can_part_with_resource(allocation))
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

xh_result xh_free_without_resource(xh_allocation *allocation)
{
    const xh_result result = xh_detach_resource(allocation);
    if (result != XH_OK) {
        if (result == XH_ERROR_FREED || !can_part_with_resource(allocation))
            return result;
        /* Work that this thread cannot finish still needs the resource's handle. */
        xh_extra *extra = xh_ensure_extra(allocation);
        if (extra == NULL)
            return XH_ERROR_OUT_OF_HOST_MEMORY;
        extra->leaves_resource = true;
    }
    const uint32_t status = xh_begin_free(allocation);
    if (status != 0)
        xh_finish_free(allocation, status);
    return XH_OK;
}

xh_result xh_attach_resource(xh_allocation *memory, const xh_request *request)
{
    if (memory->kind != XH_KIND_MEMORY || !can_part_with_resource(memory))
        return XH_FAIL(XH_ERROR_CONFLICT, "cannot attach a resource to %s, which has one or is shared",
                       xh_label_of(memory));
    const uint64_t size = request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : request->requirements.size;
    if (size > memory->size)
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "the resource needs %" PRIu64 " bytes, and %s has %" PRIu64, size,
                       xh_label_of(memory), memory->size);
    /* Defragmentation claims an allocation under the same lock. */
    xh_begin_walk(xh_pool_of(memory));
    const bool is_moving = (xh_load_u32(&memory->status) & XH_STATUS_MOVING) != 0;
    /* Irregular, since nothing says that it is exclusive to one queue family, or could be made again. */
    if (!is_moving)
        xh_record_request(memory, request, (xh_contents)memory->contents, memory->traits | XH_TRAIT_IRREGULAR);
    xh_end_walk(xh_pool_of(memory));
    if (is_moving)
        return XH_FAIL(XH_ERROR_IN_USE, "defragmentation lists %s: end its pass first", xh_label_of(memory));
    /* A copy of the resource would leave the other bytes behind. The owner of a marked one knows what they hold. */
    if (size < memory->size && (memory->traits & XH_TRAIT_MARKED) == 0)
        (void)xh_change_status(memory, XH_STATUS_FIXED, 0);
    if (xh_is_named(memory))
        xh_name_native_objects(memory, xh_name_of(memory));
    return XH_OK;
}
