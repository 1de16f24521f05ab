/* The end of an allocation. Nothing here allocates or fails. */
#include "common/allocation/debug.h"
#include "common/allocation/extra.h"
#include "common/allocation/pending.h"
#include "common/pool/lanes.h"

static XH_ALWAYS_INLINE bool owns_resource(const xh_allocation *allocation)
{
    return allocation->resource != 0 && (allocation->traits & XH_TRAIT_SLICE) == 0;
}

static XH_ALWAYS_INLINE void destroy_resource(xh_allocation *allocation)
{
    const xh_pool *pool = xh_block_of(allocation)->pool;
    xh_allocator *allocator = pool->allocator;
    if (allocation->kind == XH_KIND_BUFFER && xh_load_pointer(&allocation->buffer.mapped) != NULL)
        allocator->backend->unmap_buffer(allocator, allocation->resource, pool->memory_type);
    allocator->backend->destroy_resource(allocator, (xh_kind)allocation->kind, allocation->resource);
}

void xh_destroy_resource_of(xh_allocation *allocation)
{
    if (owns_resource(allocation))
        destroy_resource(allocation);
}

/* The handle stays behind with its name, and a spare record gives the range back in its place. */
static void retire_tracked(xh_pool *pool, xh_allocation *allocation, xh_range *spare)
{
    xh_acquire_lock(&pool->lock);
    xh_range_replace(&allocation->range, spare);
    ((xh_allocation *)spare)->size = allocation->size;
    xh_remember_freed_locked(pool, allocation);
    xh_release_lock(&pool->lock);
    xh_pool_release(pool, (xh_allocation *)spare, false);
}

void xh_retire(xh_allocation *allocation)
{
    xh_pool *pool = xh_block_of(allocation)->pool;
    const xh_allocator *allocator = pool->allocator;
    xh_extra *extra = xh_extra_of(allocation);
    if (extra != NULL && extra->spare_record != NULL) {
        retire_tracked(pool, allocation, extra->spare_record);
        return;
    }
    /* The name outlasts the range: whoever is reading it holds the pool's lock, which giving back then waits for. */
    xh_store_pointer(&allocation->extra, NULL);
    xh_give_cached(pool, allocation);
    xh_delete_extra(allocator, extra);
}

void xh_finish_free(xh_allocation *allocation, uint32_t status)
{
    xh_block *block = xh_block_of(allocation);
    if (block->pool->allocator->is_debugging)
        xh_debug_freeing(allocation, status);
    if ((status & XH_STATUS_EVICTED) != 0) {
        xh_acquire_lock(&block->pool->lock);
        block->evicted_count--;
        xh_release_lock(&block->pool->lock);
    }
    xh_destroy_resource_of(allocation);
    if ((allocation->traits & XH_TRAIT_ALIAS) != 0)
        xh_retire_alias(allocation);
    else if ((status & XH_STATUS_ALIASED) != 0)
        xh_retire_host(allocation);
    else
        xh_retire(allocation);
}

/* Drivers' handles are nearly always pointers, and to prefetch any other number does no harm. Their objects take up to
 * a kilobyte, and freeing one also reads what the heap keeps on either side. */
static XH_ALWAYS_INLINE void prefetch_resource(const xh_allocation *allocation)
{
    enum {
        BUFFER_LINES = 9,
        TEXTURE_LINES = 15,
    };
    const uintptr_t start = (uintptr_t)allocation->resource - XH_CACHE_LINE;
    const uintptr_t lines = allocation->kind == XH_KIND_BUFFER ? BUFFER_LINES : TEXTURE_LINES;
    for (uintptr_t line = 0; line < lines; line++)
        XH_PREFETCH((const void *)(start + line * XH_CACHE_LINE));
}

/* Leaves the allocation in a lane if that puts off destruction. Gives the one whose turn has come, or null. */
static XH_ALWAYS_INLINE xh_allocation *trade_with_leaver(xh_pool *pool, xh_allocation *allocation)
{
    const xh_lane *usual = xh_load_pointer(&pool->lanes[xh_lane_number]);
    if (usual == NULL || xh_load_u32(&usual->delays_destruction) == 0 || !xh_may_cache(pool, allocation))
        return allocation;
    prefetch_resource(allocation);
    xh_lane *lane = xh_enter_lane(pool, false);
    if (lane == NULL)
        return allocation;
    xh_allocation *due = allocation;
    if (xh_load_u32(&lane->delays_destruction) != 0) {
        due = lane->leaver;
        lane->leaver = allocation;
        /* The free must stay in the tally until it is done, or the pool could be destroyed under it. */
        if (due != NULL)
            due->size = allocation->size;
        else
            xh_tally_subtract(&lane->tally, 1, allocation->size);
    }
    xh_leave_lane(lane);
    return due;
}

/* No lane is held meanwhile, since the driver may call the user's code, and that crossheap. */
static XH_NEVER_INLINE void free_with_resource(xh_pool *pool, xh_allocation *allocation)
{
    xh_allocation *due = trade_with_leaver(pool, allocation);
    if (XH_LIKELY(due != NULL)) {
        destroy_resource(due);
        xh_give_cached(pool, due);
    }
}

void xh_free(xh_allocation *allocation)
{
    if (allocation == NULL)
        return;
    /* The exchange would hold back the loads from the record's other cache line. */
    XH_PREFETCH(allocation);
    const uint32_t status = xh_begin_free(allocation);
    const uint32_t telling = XH_STATUS_LIVE | XH_STATUS_EVICTED;
    /* Aliases and their hosts have extra data, and a pool that is being debugged caches nothing. */
    if (XH_LIKELY((status & telling) == XH_STATUS_LIVE && xh_extra_of(allocation) == NULL)) {
        xh_pool *pool = xh_block_of(allocation)->pool;
        if (XH_LIKELY(pool->max_cached_size != 0)) {
            if (owns_resource(allocation))
                free_with_resource(pool, allocation);
            else
                xh_give_cached(pool, allocation);
            return;
        }
    }
    if (status != 0)
        xh_finish_free(allocation, status);
}
