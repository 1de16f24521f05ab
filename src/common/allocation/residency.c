/* Priority and residency. Both belong to whole memory objects. */
#include "common/allocation/describe.h"
#include "common/allocation/handle.h"
#include "common/allocation/pending.h"
#include "common/pool/config.h"
#include "common/pool/label.h"
#include "common/pool/paging.h"
#include "crossheap/budget.h"

static xh_result check_priority(const xh_allocator *allocator, xh_priority priority)
{
    if (priority < XH_PRIORITY_LOWEST || priority > XH_PRIORITY_HIGHEST)
        return XH_FAIL_UNKNOWN("priority", priority);
    if (!allocator->device.info.has_repriority)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device cannot change a priority; see xh_device_info.has_repriority");
    return XH_OK;
}

static xh_result check_has_memory(const xh_allocation *allocation, const char *action)
{
    const xh_result result = xh_check_handle(allocation, action);
    if (result == XH_OK && (allocation->traits & XH_TRAIT_WRAPPED) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "%s is wrapped, so its memory is its owner's to manage",
                       xh_label_of(allocation));
    return result;
}

xh_result xh_set_priority(xh_allocation *allocation, xh_priority priority)
{
    xh_result result = check_has_memory(allocation, "change");
    if (result == XH_OK)
        result = check_priority(xh_allocator_of(allocation), priority);
    if (result != XH_OK)
        return result;
    xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_block *block = xh_block_of(allocation);
    if (!block->is_dedicated)
        return XH_FAIL(XH_ERROR_CONFLICT, "%s shares its block, so it has no priority of its own",
                       xh_label_of(allocation));
    return allocator->backend->set_priority(allocator, &block->memory, priority);
}

xh_result xh_set_pool_priority(xh_pool *pool, xh_priority priority)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    const xh_result result = check_priority(xh_config_of(pool)->allocator, priority);
    return result == XH_OK ? xh_prioritize_blocks(pool, priority) : result;
}

static xh_result check_residency(const xh_allocation *allocation, const char *action)
{
    const xh_result result = check_has_memory(allocation, action);
    if (result != XH_OK)
        return result;
    if (!xh_allocator_of(allocation)->device.info.has_residency)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device manages residency itself; see xh_device_info.has_residency");
    if ((allocation->traits & XH_TRAIT_ALIAS) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "allocation is an alias: %s the memory that it lives in", action);
    return XH_OK;
}

xh_result xh_evict(xh_allocation *allocation)
{
    xh_result result = check_residency(allocation, "evict");
    if (result != XH_OK)
        return result;
    /* Defragmentation claims nothing that is fixed, which holds it off until the allocation is marked as evicted. */
    const uint32_t status = xh_change_status(allocation, XH_STATUS_FIXED, 0);
    const uint32_t borrowed = XH_STATUS_FIXED & ~status;
    result = (status & XH_STATUS_MOVING) == 0
                 ? xh_finish_pending(allocation, XH_PENDING_ANY_ACCESS, NULL)
                 : XH_FAIL(XH_ERROR_IN_USE, "%s is being moved by defragmentation", xh_label_of(allocation));
    if (result != XH_OK) {
        xh_change_status(allocation, 0, borrowed);
        return result;
    }
    if ((status & XH_STATUS_EVICTED) == 0)
        result = xh_count_eviction(xh_block_of(allocation));
    if (result == XH_OK)
        xh_change_status(allocation, XH_STATUS_EVICTED, 0);
    xh_change_status(allocation, 0, borrowed);
    return result;
}

xh_result xh_make_resident(xh_allocation *allocation)
{
    xh_result result = check_residency(allocation, "make resident");
    if (result != XH_OK)
        return result;
    result = xh_make_block_resident(xh_block_of(allocation));
    if (result == XH_OK && (xh_change_status(allocation, 0, XH_STATUS_EVICTED) & XH_STATUS_EVICTED) != 0)
        xh_uncount_eviction(xh_block_of(allocation));
    return result;
}
