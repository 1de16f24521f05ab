#include "common/pool/pool.h"

#include <string.h>

#include "common/pool/extra.h"
#include "common/pool/thread_cache.h"
#include "common/util/host.h"

enum {
    HEAVY_CONTENTION = 64,
    MAX_CONTENDED_FLUSHES = 16,
};

xh_pool *xh_new_pool(const xh_pool_config *config, xh_priority priority)
{
    const xh_host_allocator *host = &config->allocator->settings.host;
    const size_t name_size = strlen(config->name) + 1;
    xh_pool *pool = xh_host_allocate(host, sizeof *pool + name_size);
    if (pool == NULL)
        return NULL;
    pool->config = *config;
    pool->config.name = memcpy(pool + 1, config->name, name_size);
    pool->priority = priority;
    xh_store_pointer(&pool->caches, (void *)xh_no_caches);
    xh_ranges_init(&pool->ranges, config->algorithm, sizeof(xh_allocation), host);
    return pool;
}

/* The first name stands behind the pool, and later ones are allocated apart. */
static void free_name(const xh_pool *pool, const char *name)
{
    if (name != (const char *)(pool + 1))
        xh_host_free(&pool->config.allocator->settings.host, (char *)name);
}

bool xh_rename_pool(xh_pool *pool, const char *name)
{
    const char *copy = xh_host_copy_text(&pool->config.allocator->settings.host, name);
    if (copy == NULL)
        return false;
    xh_acquire_lock(&pool->lock);
    const char *old_name = pool->config.name;
    pool->config.name = copy;
    xh_release_lock(&pool->lock);
    free_name(pool, old_name);
    return true;
}

static void clear_records(xh_pool *pool)
{
    xh_ranges_visit_records(&pool->ranges, xh_delete_extra);
    xh_ranges_clear(&pool->ranges);
}

void xh_delete_pool(xh_pool *pool)
{
    const xh_host_allocator *host = &pool->config.allocator->settings.host;
    /* Another thread's last free may be counted already, and still be in a cache, the lock or its deferred work. */
    if (xh_load_u32(&pool->cache_count) != 0)
        xh_flush_caches(pool);
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    for (uint32_t round = 0; xh_load_u32(&pool->finishers) != 0; round++)
        xh_back_off_locked(pool, round);
    while (pool->blocks.first != NULL) {
        xh_stop_keeping_locked(pool->blocks.first);
        xh_remove_block_locked(pool, pool->blocks.first, &unwanted);
    }
    xh_release_lock(&pool->lock);
    xh_destroy_blocks(unwanted);
    xh_delete_caches(pool);
    if (pool->ranges.chunks != NULL || pool->ranges.tlsf != NULL)
        clear_records(pool);
    free_name(pool, pool->config.name);
    xh_host_free(host, pool);
}

uint64_t xh_trim_pool(xh_pool *pool)
{
    const uint64_t returned_by_flush = xh_flush_caches(pool);
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    pool->reserved_bytes = 0;
    pool->refusal.requests = 0;
    pool->demand.burst = 0;
    pool->demand.use_at_idle = pool->demand.peak_use = xh_use_locked(pool);
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        if (block->allocation_count == 0)
            xh_drop_block_locked(pool, block, &unwanted);
    }
    /* Defragmentation may still read the records of allocations that are gone, or have moved some to another pool. */
    if (pool->ranges.used_records == 0 && pool->blocks.count == 0 && !pool->is_defragmenting && !pool->shares_records)
        clear_records(pool);
    xh_release_lock(&pool->lock);
    return returned_by_flush + xh_destroy_blocks(unwanted);
}

static XH_NEVER_INLINE void unlock_and_do_work(xh_pool *pool, xh_thread_cache *cache, const xh_deferred_work *work)
{
    xh_add_u32(&pool->finishers, 1);
    xh_release_lock(&pool->lock);
    if (cache != NULL)
        xh_leave_cache(cache);
    xh_destroy_blocks(work->unwanted_blocks);
    if (work->flushes_caches)
        xh_flush_caches(pool);
    else
        xh_return_excess_blocks(pool->config.allocator, pool->config.heap);
    xh_add_u32(&pool->finishers, UINT32_MAX);
}

/* Also leaves the cache, unless that is null. After a free, another thread may destroy the pool from here on. */
static XH_ALWAYS_INLINE void unlock_and_finish(xh_pool *pool, xh_thread_cache *cache, const xh_deferred_work *work)
{
    const xh_empty_list *empty_blocks = &pool->config.allocator->pools->empty_blocks[pool->config.heap];
    if (XH_UNLIKELY(work->unwanted_blocks != NULL || work->flushes_caches ||
                    xh_load_u32(&empty_blocks->has_excess) != 0)) {
        unlock_and_do_work(pool, cache, work);
        return;
    }
    xh_release_lock(&pool->lock);
    if (cache != NULL)
        xh_leave_cache(cache);
}

/* Allocating. */

static XH_NEVER_INLINE xh_allocation *allocate_uncached(xh_pool *pool, uint64_t size, uint64_t alignment,
                                                        uint64_t counted_size)
{
    size = xh_rounded_size(&pool->config, size);
    xh_lock_for_ranges(pool);
    xh_allocation *allocation = xh_allocate_range_locked(pool, size, alignment);
    if (XH_LIKELY(allocation != NULL))
        xh_count_allocation(&pool->counters, counted_size);
    xh_release_lock(&pool->lock);
    return allocation;
}

static XH_ALWAYS_INLINE xh_allocation *pop_and_leave(xh_thread_cache *cache, xh_free_list *list, uint64_t counted_size)
{
    xh_allocation *allocation = xh_pop_range(list);
    xh_count_allocation(&cache->counters, counted_size);
    xh_leave_cache(cache);
    return allocation;
}

static XH_NEVER_INLINE xh_allocation *refill_and_leave(xh_pool *pool, xh_thread_cache *cache, uint32_t size_class,
                                                       uint64_t alignment, uint64_t counted_size)
{
    xh_free_list *list = &cache->lists[size_class];
    for (uint32_t i = 0; i <= XH_NEARBY_CLASSES; i++) {
        if (xh_list_can_serve(&list[i], alignment))
            return pop_and_leave(cache, &list[i], counted_size);
    }
    xh_deferred_work work = {0};
    xh_lock_for_ranges(pool);
    xh_allocation *allocation = xh_refill_list_locked(pool, cache, size_class, alignment, &work);
    if (allocation != NULL)
        xh_count_allocation(&cache->counters, counted_size);
    unlock_and_finish(pool, cache, &work);
    return allocation;
}

static XH_NEVER_INLINE xh_allocation *allocate_from_other_cache(xh_pool *pool, uint64_t size, uint64_t alignment,
                                                                uint64_t counted_size)
{
    xh_thread_cache *cache = xh_find_cache(pool, true);
    return cache != NULL ? refill_and_leave(pool, cache, xh_class_for(size), alignment, counted_size)
                         : allocate_uncached(pool, size, alignment, counted_size);
}

xh_allocation *xh_pool_allocate(xh_pool *pool, uint64_t size, uint64_t alignment, uint64_t counted_size)
{
    if (size > pool->config.max_cached_size)
        return allocate_uncached(pool, size, alignment, counted_size);
    xh_thread_cache *cache = xh_enter_own_cache(pool);
    if (XH_UNLIKELY(cache == NULL))
        return allocate_from_other_cache(pool, size, alignment, counted_size);
    const uint32_t size_class = xh_class_for(size);
    xh_free_list *list = &cache->lists[size_class];
    return XH_LIKELY(xh_list_can_serve(list, alignment))
               ? pop_and_leave(cache, list, counted_size)
               : refill_and_leave(pool, cache, size_class, alignment, counted_size);
}

/* The caches live on the pool's free space. If they are flushed again and again while threads queue for the lock, there
 * is too little of it, and the pool grows instead. */
static bool should_flush_locked(xh_pool *pool)
{
    pool->contended_flushes += pool->contention >= HEAVY_CONTENTION;
    pool->contention = 0;
    return pool->contended_flushes <= MAX_CONTENDED_FLUSHES;
}

xh_result xh_search_pool(xh_pool *pool, const xh_footprint *footprint, bool is_exhaustive, xh_allocation **allocation)
{
    const size_t search_limit = is_exhaustive ? SIZE_MAX : XH_SHORT_SEARCH;
    xh_acquire_lock(&pool->lock);
    xh_result result = xh_allocate_counted_locked(pool, footprint, search_limit, allocation);
    if (result == XH_ERROR_NO_SPACE && xh_load_u32(&pool->cache_count) != 0 &&
        (is_exhaustive || should_flush_locked(pool))) {
        xh_release_lock(&pool->lock);
        xh_flush_caches(pool);
        xh_acquire_lock(&pool->lock);
        result = xh_allocate_counted_locked(pool, footprint, search_limit, allocation);
    }
    xh_release_lock(&pool->lock);
    return result;
}

/* Freeing. */

static XH_NEVER_INLINE void free_uncached(xh_pool *pool, xh_allocation *allocation)
{
    const xh_block *block = xh_block_of(allocation);
    xh_deferred_work work = {0};
    xh_lock_for_ranges(pool);
    xh_count_free(&pool->counters, allocation->size);
    xh_free_range_locked(pool, allocation, &work);
    if (XH_UNLIKELY(pool->config.algorithm == XH_ALGORITHM_LINEAR && pool->config.max_empty_blocks != 0))
        xh_shrink_linear_pool_locked(pool, block, &work.unwanted_blocks);
    unlock_and_finish(pool, NULL, &work);
}

uint64_t xh_pool_free_with_block(xh_allocation *allocation, bool is_counted)
{
    xh_block *block = xh_block_of(allocation);
    xh_pool *pool = block->pool;
    xh_deferred_work work = {0};
    xh_acquire_lock(&pool->lock);
    if (is_counted)
        xh_count_free(&pool->counters, allocation->size);
    xh_free_range_locked(pool, allocation, &work);
    if (block->is_kept)
        xh_drop_block_locked(pool, block, &work.unwanted_blocks);
    const uint64_t dropped_bytes = work.unwanted_blocks != NULL ? xh_span_size(&block->span) : 0;
    unlock_and_finish(pool, NULL, &work);
    return dropped_bytes;
}

/* A full list is halved, so that one visit to the lock serves many frees. */
static XH_NEVER_INLINE void free_past_cache_and_leave(xh_pool *pool, xh_thread_cache *cache, xh_free_list *list,
                                                      xh_allocation *allocation)
{
    xh_deferred_work work = {0};
    xh_lock_for_ranges(pool);
    xh_free_range_locked(pool, allocation, &work);
    if (list->count >= list->limit)
        xh_shorten_list_locked(pool, list, list->limit / 2, &work);
    unlock_and_finish(pool, cache, &work);
}

static XH_ALWAYS_INLINE void push_and_leave(xh_pool *pool, xh_thread_cache *cache, xh_allocation *allocation)
{
    xh_free_list *list = &cache->lists[xh_size_step(allocation->range.size, XH_CLASS_STEP_BITS)];
    xh_count_free(&cache->counters, allocation->size);
    if (XH_UNLIKELY(list->count >= list->limit || !xh_may_cache(pool, allocation))) {
        free_past_cache_and_leave(pool, cache, list, allocation);
        return;
    }
    xh_push_range(cache, list, allocation);
    xh_leave_cache(cache);
}

static XH_NEVER_INLINE void free_into_other_cache(xh_pool *pool, xh_allocation *allocation)
{
    xh_thread_cache *cache = xh_find_cache(pool, false);
    if (cache != NULL)
        push_and_leave(pool, cache, allocation);
    else
        free_uncached(pool, allocation);
}

void xh_pool_free(xh_allocation *allocation)
{
    xh_pool *pool = xh_pool_of(allocation);
    if (allocation->range.size > pool->config.max_cached_size) {
        free_uncached(pool, allocation);
        return;
    }
    xh_thread_cache *cache = xh_enter_own_cache(pool);
    if (XH_LIKELY(cache != NULL))
        push_and_leave(pool, cache, allocation);
    else
        free_into_other_cache(pool, allocation);
}
