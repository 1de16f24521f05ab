/* A thread cache holds a pool's freed ranges of up to 64 KiB, in one free list for each size class, and one thread
 * uses it at a time.
 *
 * The caches belong to the pool, so a thread that ends leaves nothing behind, and any thread can flush them all. Each
 * thread remembers the index of the cache that it last entered, and moves on when it meets another thread there. Busy
 * threads soon have a cache each, and write no cache line in common.
 *
 * The caches are flushed whenever they might cost the pool a block:
 * - before it grows (xh_search_pool), and
 * - when a block starts to drain: it is nearly empty, and the other blocks have room. From then on that block's ranges
 *   bypass the caches, so that its last free makes it empty. */
#ifndef XH_COMMON_THREAD_CACHE_H
#define XH_COMMON_THREAD_CACHE_H

#include "common/pool/counters.h"
#include "common/pool/suballocate.h"

enum xh_cache_holder {
    XH_CACHE_VACANT = 0,
    XH_CACHE_CALLER,  /* worth avoiding from now on */
    XH_CACHE_FLUSHER, /* worth waiting for */
};

typedef struct xh_free_list {
    xh_allocation *first;
    uint32_t count;
    uint32_t limit;
} xh_free_list;

/* When a list is empty, so many larger classes are tried before the pool is. */
#define XH_NEARBY_CLASSES 3

typedef struct xh_thread_cache {
    uint8_t front_padding[XH_CACHE_LINE];
    xh_atomic_u32 holder;
    bool is_used; /* since the last flush */
    xh_counters counters;
    xh_free_list lists[XH_CLASS_COUNT + XH_NEARBY_CLASSES];
    uint8_t back_padding[XH_CACHE_LINE];
} xh_thread_cache;

/* More than the threads that usually allocate at one moment. Any others use the pool's lock. */
#define XH_MAX_THREAD_CACHES 64

extern XH_THREAD_LOCAL uint32_t xh_cache_index;

/* All null. It stands in for a pool's array of caches until the first is created, so that an unused pool is small. */
extern const xh_atomic_pointer xh_no_caches[XH_MAX_THREAD_CACHES];

/* Null if it has not been created. */
static XH_ALWAYS_INLINE xh_thread_cache *xh_cache_at(const xh_pool *pool, uint32_t index)
{
    const xh_atomic_pointer *caches = xh_load_pointer(&pool->caches);
    return xh_load_pointer(&caches[index]);
}

/* Frees the caches of a pool that is being deleted. */
void xh_delete_caches(xh_pool *pool);

/* Enters any cache that is vacant, or gives null. */
xh_thread_cache *xh_find_cache(xh_pool *pool, bool may_create);

/* Allocates a range of the class from the pool, for an entered cache whose list cannot serve. Null if the blocks are
 * full. */
xh_allocation *xh_refill_list_locked(xh_pool *pool, xh_thread_cache *cache, uint32_t size_class, uint64_t alignment,
                                     xh_deferred_work *work);

/* Returns ranges to the pool until the list has `kept` left. */
void xh_shorten_list_locked(xh_pool *pool, xh_free_list *list, uint32_t kept, xh_deferred_work *work);

/* Returns all cached ranges to the pool, and gives the bytes of the blocks that this sent back to the driver. No lock
 * may be held. */
uint64_t xh_flush_caches(xh_pool *pool);

/* Enters the cache that this thread used last, or gives null. */
static XH_ALWAYS_INLINE xh_thread_cache *xh_enter_own_cache(const xh_pool *pool)
{
    xh_thread_cache *cache = xh_cache_at(pool, xh_cache_index);
    const bool has_entered =
        cache != NULL && xh_compare_exchange_u32(&cache->holder, XH_CACHE_VACANT, XH_CACHE_CALLER) == XH_CACHE_VACANT;
    return XH_LIKELY(has_entered) ? cache : NULL;
}

static XH_ALWAYS_INLINE void xh_leave_cache(xh_thread_cache *cache)
{
    xh_store_u32(&cache->holder, XH_CACHE_VACANT);
}

/* Ask only inside a cache: whoever changes the answer to false flushes afterwards, which waits for that cache. */
static XH_ALWAYS_INLINE bool xh_may_cache(const xh_pool *pool, const xh_allocation *allocation)
{
    return (xh_load_u32(&xh_block_of(allocation)->is_draining) | xh_load_u32(&pool->suspensions)) == 0;
}

static XH_ALWAYS_INLINE bool xh_list_can_serve(const xh_free_list *list, uint64_t alignment)
{
    return list->first != NULL && (list->first->range.offset & (alignment - 1)) == 0;
}

static XH_ALWAYS_INLINE xh_allocation *xh_pop_range(xh_free_list *list)
{
    xh_allocation *first = list->first;
    list->first = first->next;
    list->count--;
    /* Never null, since prefetching an unmapped address costs a walk of the page tables. */
    xh_prefetch_allocation(first->next != NULL ? first->next : first);
    return first;
}

static XH_ALWAYS_INLINE void xh_push_range(xh_thread_cache *cache, xh_free_list *list, xh_allocation *range)
{
    range->next = list->first;
    list->first = range;
    list->count++;
    cache->is_used = true;
}

#endif
