#include "common/pool/thread_cache.h"

#include "common/util/host.h"

enum {
    MAX_LIST_LENGTH = 64,
    MAX_REFILL = 8,
    /* A list's share of max_empty_bytes. Whoever allows few empty blocks wants as little to be cached. */
    LISTS_IN_ALLOWANCE = 512,
};

#define MAX_LIST_BYTES (512 * XH_KIB)

XH_THREAD_LOCAL uint32_t xh_cache_index;
const xh_atomic_pointer xh_no_caches[XH_MAX_THREAD_CACHES] = {{0}};

/* The pool's own array, created if need be. Null if host memory ran out. */
static xh_atomic_pointer *ensure_cache_array(xh_pool *pool)
{
    if (xh_load_pointer(&pool->caches) == xh_no_caches) {
        const xh_host_allocator *host = &pool->config.allocator->settings.host;
        void *array = xh_host_allocate(host, sizeof xh_no_caches);
        if (array == NULL)
            return NULL;
        if (xh_compare_exchange_pointer(&pool->caches, (void *)xh_no_caches, array) != xh_no_caches)
            xh_host_free(host, array);
    }
    return xh_load_pointer(&pool->caches);
}

void xh_delete_caches(xh_pool *pool)
{
    const xh_host_allocator *host = &pool->config.allocator->settings.host;
    for (uint32_t i = 0; i < xh_load_u32(&pool->cache_count); i++)
        xh_host_free(host, xh_cache_at(pool, i));
    if (xh_load_pointer(&pool->caches) != xh_no_caches)
        xh_host_free(host, xh_load_pointer(&pool->caches));
}

static xh_thread_cache *create_cache(xh_pool *pool, uint32_t index)
{
    const xh_pool_config *config = &pool->config;
    const xh_host_allocator *host = &config->allocator->settings.host;
    xh_atomic_pointer *caches = ensure_cache_array(pool);
    xh_thread_cache *cache = caches != NULL ? xh_host_allocate(host, sizeof *cache) : NULL;
    if (cache == NULL)
        return NULL;
    const uint64_t allowance = xh_heap_at(config->allocator, config->heap)->max_empty_bytes;
    const uint64_t list_bytes = xh_min(allowance / LISTS_IN_ALLOWANCE, MAX_LIST_BYTES);
    for (uint32_t i = 1; i < XH_CLASS_COUNT; i++)
        cache->lists[i].limit = (uint32_t)xh_min(list_bytes / xh_step_size(i, XH_CLASS_STEP_BITS), MAX_LIST_LENGTH);

    xh_acquire_lock(&pool->lock);
    xh_thread_cache *existing = xh_cache_at(pool, index);
    if (existing == NULL) {
        if (!config->is_custom)
            xh_register_counters(config, &cache->counters);
        xh_store_pointer(&caches[index], cache);
        xh_store_u32(&pool->cache_count, (uint32_t)xh_max(xh_load_u32(&pool->cache_count), index + 1));
    }
    xh_release_lock(&pool->lock);
    if (existing == NULL)
        return cache;
    xh_host_free(host, cache);
    return existing;
}

xh_thread_cache *xh_find_cache(xh_pool *pool, bool may_create)
{
    for (uint32_t moves = 0, waits = 0; moves < XH_MAX_THREAD_CACHES;) {
        xh_thread_cache *cache = xh_cache_at(pool, xh_cache_index);
        if (cache == NULL && may_create)
            cache = create_cache(pool, xh_cache_index);
        if (cache == NULL)
            return NULL;
        const uint32_t holder = xh_compare_exchange_u32(&cache->holder, XH_CACHE_VACANT, XH_CACHE_CALLER);
        if (holder == XH_CACHE_VACANT)
            return cache;
        if (holder == XH_CACHE_FLUSHER) {
            xh_back_off(waits++);
        } else {
            xh_cache_index = (xh_cache_index + 1) % XH_MAX_THREAD_CACHES;
            moves++;
        }
    }
    return NULL;
}

void xh_shorten_list_locked(xh_pool *pool, xh_free_list *list, uint32_t kept, xh_deferred_work *work)
{
    while (list->count > kept)
        xh_free_range_locked(pool, xh_pop_range(list), work);
}

static XH_ALWAYS_INLINE xh_allocation *allocate_cacheable_locked(xh_pool *pool, uint64_t size, uint64_t alignment)
{
    xh_allocation *range = xh_allocate_range_locked(pool, size, alignment);
    if (range != NULL && XH_UNLIKELY(xh_load_u32(&xh_block_of(range)->is_draining) != 0))
        xh_review_draining_locked(pool, xh_block_of(range));
    return range;
}

xh_allocation *xh_refill_list_locked(xh_pool *pool, xh_thread_cache *cache, uint32_t size_class, uint64_t alignment,
                                     xh_deferred_work *work)
{
    xh_free_list *list = &cache->lists[size_class];
    const uint64_t size = xh_step_size(size_class, XH_CLASS_STEP_BITS);
    /* Its first range was not aligned enough. Dropping it lets the list come to suit its strictest user. */
    if (XH_UNLIKELY(list->count != 0))
        xh_shorten_list_locked(pool, list, list->count - 1, work);
    xh_allocation *allocation = allocate_cacheable_locked(pool, size, alignment);
    /* Ranges that are allocated ahead break up free space, which pays only while threads contend for the lock. */
    const uint64_t wanted = pool->contention != 0 ? xh_min(list->limit / 4, MAX_REFILL) : 0;
    while (allocation != NULL && list->count < wanted && xh_may_cache(pool, allocation)) {
        xh_allocation *another = allocate_cacheable_locked(pool, size, alignment);
        if (another == NULL)
            break;
        xh_push_range(cache, list, allocation);
        allocation = another;
    }
    return allocation;
}

static void flush_cache(xh_pool *pool, xh_thread_cache *cache, xh_deferred_work *work)
{
    for (uint32_t round = 0;
         xh_compare_exchange_u32(&cache->holder, XH_CACHE_VACANT, XH_CACHE_FLUSHER) != XH_CACHE_VACANT; round++)
        xh_back_off(round);
    if (cache->is_used) {
        xh_acquire_lock(&pool->lock);
        for (uint32_t i = 0; i < XH_CLASS_COUNT; i++)
            xh_shorten_list_locked(pool, &cache->lists[i], 0, work);
        xh_release_lock(&pool->lock);
        cache->is_used = false;
    }
    xh_leave_cache(cache);
}

uint64_t xh_flush_caches(xh_pool *pool)
{
    xh_deferred_work work = {0};
    /* A block may start to drain half-way, when other threads have cached its ranges again. */
    do {
        work.flushes_caches = false;
        const uint32_t cache_count = xh_load_u32(&pool->cache_count);
        for (uint32_t i = 0; i < cache_count; i++) {
            xh_thread_cache *cache = xh_cache_at(pool, i);
            if (cache != NULL)
                flush_cache(pool, cache, &work);
        }
    } while (work.flushes_caches);
    const uint64_t bytes = xh_destroy_blocks(work.unwanted_blocks);
    return bytes + xh_return_excess_blocks(pool->config.allocator, pool->config.heap);
}
