#include "common/allocation/debug.h"

#include <string.h>

#include "common/allocation/extra.h"
#include "common/allocation/mapping.h"
#include "common/pool/pool.h"
#include "common/util/error.h"

enum {
    FRESH_BYTE = 0xCD,
    FREED_BYTE = 0xDD,
    GUARD_BYTE = 0xFD,
    MAX_REMEMBERED_FREES = 65536,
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
        memset(data, FRESH_BYTE, (size_t)allocation->size);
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
    "byte %" PRIu64 " was written in an allocation of %" PRIu64 " bytes: \"%s\"", allocation->size + i,                \
        allocation->size, xh_name_of(allocation)
        xh_log(allocator, XH_LOG_ERROR, OVERRUN);
        if (should_explain)
            xh_set_error(OVERRUN);
        return false;
    }
    return true;
}

void xh_debug_freeing(xh_allocation *allocation, uint32_t status)
{
    xh_pool *pool = xh_block_of(allocation)->pool;
    const xh_debug_desc *debug = &pool->allocator->settings.debug;
    const bool is_guarded = (allocation->traits & XH_TRAIT_GUARDED) != 0;
    /* Only now can the GPU's writes be fetched without losing any of the CPU's. */
    if (is_guarded)
        (void)xh_flush_unchecked(allocation, allocation->size, debug->guard_bytes, true);
    /* The lock also lets a running xh_check_guards finish with the mapping, and a dump with the name. */
    xh_acquire_lock(&pool->lock);
    check_guard(allocation, false);
    xh_release_lock(&pool->lock);
    const bool owns_bytes = (allocation->traits & XH_TRAIT_ALIAS) == 0 && (status & XH_STATUS_ALIASED) == 0;
    uint8_t *data = (allocation->traits & XH_TRAIT_MAPPABLE) != 0 ? xh_mapped_data(allocation) : NULL;
    if (debug->fill && owns_bytes && data != NULL && !xh_block_of(allocation)->is_dedicated) {
        memset(data, FREED_BYTE, (size_t)allocation->size);
        (void)xh_flush_unchecked(allocation, 0, allocation->size, false);
    }
}

static bool check_blocks_locked(const xh_block_list *blocks, bool is_intact)
{
    for (const xh_block *block = blocks->first; block != NULL; block = block->next) {
        for (const xh_range *range = xh_next_taken(&block->span.head); range != NULL; range = xh_next_taken(range)) {
            if (xh_is_live((const xh_allocation *)range))
                is_intact &= check_guard((const xh_allocation *)range, is_intact);
        }
    }
    return is_intact;
}

xh_result xh_check_guards(xh_allocator *allocator)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    if (allocator->settings.debug.guard_bytes == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "settings.debug.guard_bytes is 0");
    bool is_intact = true;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        xh_acquire_lock(&pool->lock);
        is_intact = check_blocks_locked(&pool->dedicated, check_blocks_locked(&pool->blocks, is_intact));
        xh_release_lock(&pool->lock);
    }
    return is_intact ? XH_OK : XH_ERROR_CORRUPTED;
}

static void forget_oldest(xh_pool *pool)
{
    xh_allocation *oldest = pool->freed.oldest;
    pool->freed.oldest = oldest->next;
    pool->freed.count--;
    xh_delete_extra(pool->allocator, xh_exchange_pointer(&oldest->extra, NULL));
    xh_ranges_give_record(&pool->ranges, &oldest->range);
}

void xh_remember_freed_locked(xh_pool *pool, xh_allocation *allocation)
{
    allocation->next = NULL;
    *(pool->freed.count != 0 ? &pool->freed.newest->next : &pool->freed.oldest) = allocation;
    pool->freed.newest = allocation;
    if (++pool->freed.count > MAX_REMEMBERED_FREES)
        forget_oldest(pool);
}

void xh_forget_freed(xh_pool *pool)
{
    while (pool->freed.oldest != NULL)
        forget_oldest(pool);
}

xh_result xh_reject_handle(const xh_allocation *allocation, const char *action)
{
    if (allocation == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "cannot %s: allocation is null", action);
    const xh_extra *extra = xh_extra_of(allocation);
    if (extra == NULL)
        return XH_FAIL(XH_ERROR_FREED, "cannot %s an allocation that was already freed", action);
    xh_set_error("cannot %s an allocation that was already freed: \"%s\"", action, xh_name_of(allocation));
    xh_log(extra->pool->allocator, XH_LOG_ERROR, "%s", xh_last_error());
    return XH_ERROR_FREED;
}
