/* The CPU's access. A block that the CPU may use is mapped before anything is bound to it and stays so, which keeps
 * mapping from ever racing with a bind. Where only resources can be mapped, each buffer is mapped on first use. */
#include "crossheap/mapping.h"

#include <string.h>

#include "common/allocation/pending.h"
#include "common/allocation/raw_access.h"
#include "common/pool/label.h"
#include "common/util/error.h"

#define MAX_MAP_COUNT 250000U

static XH_NEVER_INLINE void explain_unmappable(const xh_allocation *allocation, const char *action)
{
    const xh_block *block = xh_block_of(allocation);
    const char *reason = "it was created with desc.access XH_ACCESS_NONE";
    if (allocation->kind == XH_KIND_TEXTURE)
        reason = "whatever desc.access says, only the driver knows a texture's layout; use the uploader";
    else if ((block->properties & XH_MEMORY_HOST_VISIBLE) == 0)
        reason = "its desc.access led to memory that is not host-visible; use the uploader";
    else if (allocation->kind == XH_KIND_MEMORY && block->allocator->device.maps_resources)
        reason = "whatever desc.access says, this API maps only buffers; map one that is placed in it";
    xh_set_error("cannot %s %s: %s", action, xh_label_of(allocation), reason);
}

static XH_ALWAYS_INLINE xh_result check_mappable(const xh_allocation *allocation, const char *action)
{
    const xh_result result = xh_check_handle(allocation, action);
    if (result != XH_OK || XH_LIKELY((allocation->traits & XH_TRAIT_MAPPABLE) != 0))
        return result;
    explain_unmappable(allocation, action);
    return XH_ERROR_NOT_MAPPABLE;
}

/* `result` is that of checking the allocation. */
static XH_ALWAYS_INLINE xh_result check_range(xh_result result, const xh_allocation *allocation, uint64_t offset,
                                              uint64_t size, const char *action)
{
    if (result != XH_OK || XH_LIKELY(xh_range_fits(offset, size, allocation->size)))
        return result;
    return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                   "cannot %s size %" PRIu64 " at offset %" PRIu64 ": the allocation has %" PRIu64 " bytes (%s)",
                   action, size, offset, allocation->size, xh_label_of(allocation));
}

/* No queue orders the CPU, so it comes after crossheap's own transfers only by waiting for them. */
static XH_ALWAYS_INLINE xh_result reach_after_pending_work(xh_allocation *allocation, uint32_t status, uint8_t **data)
{
    const xh_result result = XH_UNLIKELY(xh_may_have_pending(allocation, status))
                                 ? xh_finish_pending(allocation, XH_PENDING_ANY_ACCESS, NULL)
                                 : XH_OK;
    return result == XH_OK ? xh_reach(allocation, data) : result;
}

xh_result xh_map(xh_allocation *allocation, void **data)
{
    if (data == NULL)
        return XH_FAIL_NULL("data");
    *data = NULL;
    xh_result result = xh_check_handle(allocation, "map");
    if (result != XH_OK)
        return result;
    /* The access lasts until xh_unmap. */
    const uint32_t status = xh_begin_access(allocation, true);
    uint8_t *start = NULL;
    result = status / XH_STATUS_ONE_MAP < MAX_MAP_COUNT
                 ? check_mappable(allocation, "map")
                 : XH_FAIL(XH_ERROR_TOO_LARGE, "%s is mapped 250,000 times over", xh_label_of(allocation));
    if (result == XH_OK)
        result = reach_after_pending_work(allocation, status, &start);
    if (result == XH_OK)
        *data = start;
    else
        xh_end_access(allocation, false);
    return result;
}

xh_result xh_unmap(xh_allocation *allocation)
{
    const xh_result result = check_mappable(allocation, "unmap");
    if (result != XH_OK)
        return result;
    uint32_t status = xh_load_u32(&allocation->status);
    while (status >= XH_STATUS_ONE_MAP) {
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, status - XH_STATUS_ONE_MAP);
        if (found == status)
            return XH_OK;
        status = found;
    }
    return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s has no xh_map to end", xh_label_of(allocation));
}

static XH_ALWAYS_INLINE uint64_t resolve_size(const xh_allocation *allocation, uint64_t offset, uint64_t size)
{
    const uint64_t rest = XH_LIKELY(allocation != NULL) ? allocation->size - xh_min(offset, allocation->size) : 0;
    return size == XH_WHOLE_SIZE ? rest : size;
}

/* What the CPU cannot reach has nothing to flush, which is no error: one code path then serves every device. */
static XH_ALWAYS_INLINE xh_result check_flush(const xh_allocation *allocation, uint64_t offset, uint64_t size,
                                              bool invalidate)
{
    const char *action = invalidate ? "invalidate" : "flush";
    return check_range(xh_check_handle(allocation, action), allocation, offset, size, action);
}

static XH_ALWAYS_INLINE xh_result flush_one(const xh_allocation *allocation, uint64_t offset, uint64_t size,
                                            bool invalidate)
{
    size = resolve_size(allocation, offset, size);
    const xh_result result = check_flush(allocation, offset, size, invalidate);
    return result == XH_OK && XH_UNLIKELY(xh_needs_flushing(allocation, size))
               ? xh_flush_unchecked(allocation, offset, size, invalidate)
               : result;
}

xh_result xh_flush(xh_allocation *allocation, uint64_t offset, uint64_t size)
{
    return flush_one(allocation, offset, size, false);
}

xh_result xh_invalidate(xh_allocation *allocation, uint64_t offset, uint64_t size)
{
    return flush_one(allocation, offset, size, true);
}

static xh_result flush_many(const xh_mapped_range *ranges, size_t count, bool invalidate)
{
    if (ranges == NULL && count != 0)
        return XH_FAIL_NULL("ranges");
    bool has_work = false;
    for (size_t i = 0; i < count; i++) {
        const xh_allocation *allocation = ranges[i].allocation;
        const uint64_t size = resolve_size(allocation, ranges[i].offset, ranges[i].size);
        const xh_result result = check_flush(allocation, ranges[i].offset, size, invalidate);
        if (result != XH_OK)
            return XH_FAIL(result, "ranges[%" PRIu64 "]: %s", (uint64_t)i, xh_last_error());
        if (xh_allocator_of(allocation) != xh_allocator_of(ranges[0].allocation))
            return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "ranges[%" PRIu64 "] is of another allocator", (uint64_t)i);
        has_work |= xh_needs_flushing(allocation, size);
    }
    xh_memory_range batch[XH_MAX_FLUSH_RANGES];
    uint32_t batched = 0;
    xh_result result = XH_OK;
    for (size_t i = 0; has_work && i < count && result == XH_OK; i++) {
        const xh_allocation *allocation = ranges[i].allocation;
        const uint64_t size = resolve_size(allocation, ranges[i].offset, ranges[i].size);
        if (xh_needs_flushing(allocation, size))
            batch[batched++] = xh_whole_atoms(allocation, ranges[i].offset, size);
        if (batched == XH_MAX_FLUSH_RANGES || (batched != 0 && i + 1 == count)) {
            xh_allocator *allocator = xh_allocator_of(allocation);
            result = allocator->backend->flush(allocator, batch, batched, invalidate);
            batched = 0;
        }
    }
    return result;
}

xh_result xh_flush_ranges(const xh_mapped_range *ranges, size_t count)
{
    return flush_many(ranges, count, false);
}

xh_result xh_invalidate_ranges(const xh_mapped_range *ranges, size_t count)
{
    return flush_many(ranges, count, true);
}

/* Copies from `source` if it is a write, and else to `destination`. */
static XH_ALWAYS_INLINE xh_result copy(xh_allocation *allocation, uint64_t offset, void *destination,
                                       const void *source, size_t size, bool is_write)
{
    const char *action = is_write ? "write" : "read";
    xh_result result = xh_check_handle(allocation, action);
    if (result != XH_OK)
        return result;
    const uint32_t status = xh_begin_access(allocation, is_write);
    uint8_t *start = NULL;
    result = check_range(check_mappable(allocation, action), allocation, offset, size, action);
    if (result == XH_OK && is_write && XH_UNLIKELY((status & XH_STATUS_STATE) == XH_STATUS_RELEASED))
        result = XH_FAIL(XH_ERROR_IN_USE, "%s is released to the other side: call xh_acquire first",
                         xh_label_of(allocation));
    if (result == XH_OK && size != 0)
        result = destination != NULL || source != NULL ? reach_after_pending_work(allocation, status, &start)
                                                       : XH_FAIL_NULL("data");
    if (start != NULL && is_write)
        memcpy(start + offset, source, size);
    if (start != NULL)
        result = xh_flush_unchecked(allocation, offset, size, !is_write);
    if (start != NULL && !is_write && result == XH_OK)
        memcpy(destination, start + offset, size);
    xh_end_access(allocation, is_write);
    return result;
}

xh_result xh_write(xh_allocation *allocation, uint64_t offset, const void *data, size_t size)
{
    return copy(allocation, offset, NULL, data, size, true);
}

xh_result xh_read(xh_allocation *allocation, uint64_t offset, void *data, size_t size)
{
    return copy(allocation, offset, data, NULL, size, false);
}
