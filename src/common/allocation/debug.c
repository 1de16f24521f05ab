#include "common/allocation/debug.h"

#include <string.h>

#include "common/allocation/raw_access.h"
#include "common/pool/label.h"
#include "common/pool/registry.h"
#include "common/pool/walk.h"
#include "common/util/error.h"

enum {
    FRESH_BYTE = 0xCD,
    FREED_BYTE = 0xDD,
    GUARD_BYTE = 0xFD,
};

xh_result xh_debug_created(xh_allocation *allocation)
{
    const xh_debug_desc *debug = &xh_allocator_of(allocation)->settings.debug;
    const uint64_t guard_bytes =
        allocation->range.size - allocation->size >= debug->guard_bytes ? debug->guard_bytes : 0;
    if ((allocation->traits & XH_TRAIT_MAPPABLE) == 0 || (!debug->fill && guard_bytes == 0))
        return XH_OK;
    uint8_t *data = NULL;
    const xh_result result = xh_reach(allocation, &data);
    if (result != XH_OK)
        return result;
    if (debug->fill)
        memset(data, debug->fresh_byte != 0 ? debug->fresh_byte : FRESH_BYTE, (size_t)allocation->size);
    memset(data + allocation->size, GUARD_BYTE, (size_t)guard_bytes);
    allocation->traits |= guard_bytes != 0 ? XH_TRAIT_GUARDED : 0;
    return xh_flush_unchecked(allocation, 0, allocation->size + guard_bytes, false);
}

static bool check_guard(const xh_allocation *allocation, bool should_explain)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    const uint8_t *data = (allocation->traits & XH_TRAIT_GUARDED) != 0 ? xh_mapped_data(allocation) : NULL;
    for (uint32_t i = 0; data != NULL && i < allocator->settings.debug.guard_bytes; i++) {
        if (data[allocation->size + i] == GUARD_BYTE)
            continue;
#define OVERRUN                                                                                                        \
    "byte %" PRIu64 " was written in an allocation of %" PRIu64 " bytes: %s", allocation->size + i, allocation->size,  \
        xh_label_of(allocation)
        xh_log(allocator, XH_LOG_ERROR, OVERRUN);
        if (should_explain)
            xh_set_error(OVERRUN);
        return false;
    }
    return true;
}

void xh_debug_freeing(xh_allocation *allocation, uint32_t status)
{
    xh_pool *pool = xh_pool_of(allocation);
    const xh_debug_desc *debug = &xh_allocator_of(allocation)->settings.debug;
    const bool is_guarded = (allocation->traits & XH_TRAIT_GUARDED) != 0;
    /* Only now can the GPU's writes be fetched without losing any of the CPU's. */
    if (is_guarded)
        (void)xh_flush_unchecked(allocation, allocation->size, debug->guard_bytes, true);
    /* The walk also lets a running xh_check_guards finish with the mapping, and a dump with the name. */
    xh_begin_walk(pool);
    check_guard(allocation, false);
    xh_end_walk(pool);
    const bool owns_bytes = (allocation->traits & XH_TRAIT_ALIAS) == 0 && (status & XH_STATUS_ALIASED) == 0;
    uint8_t *data = (allocation->traits & XH_TRAIT_MAPPABLE) != 0 ? xh_mapped_data(allocation) : NULL;
    if (debug->fill && owns_bytes && data != NULL && !xh_block_of(allocation)->is_dedicated) {
        memset(data, debug->freed_byte != 0 ? debug->freed_byte : FREED_BYTE, (size_t)allocation->size);
        (void)xh_flush_unchecked(allocation, 0, allocation->size, false);
    }
}

static bool check_live_guard(void *context, xh_allocation *allocation)
{
    bool *is_intact = context;
    *is_intact &= check_guard(allocation, *is_intact);
    return true;
}

xh_result xh_check_guards(xh_allocator *allocator)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    if (allocator->settings.debug.guard_bytes == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "settings.debug.guard_bytes is 0");
    bool is_intact = true;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool))
        xh_visit_live(pool, NULL, check_live_guard, &is_intact);
    return is_intact ? XH_OK : XH_ERROR_CORRUPTED;
}

xh_result xh_check_pool_guards(xh_pool *pool)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    if (xh_config_of(pool)->allocator->settings.debug.guard_bytes == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "settings.debug.guard_bytes is 0");
    bool is_intact = true;
    xh_visit_live(pool, NULL, check_live_guard, &is_intact);
    return is_intact ? XH_OK : XH_ERROR_CORRUPTED;
}
