/* A pool's fields. Only the files of this folder include this.
 *
 * Locks are taken in this order: the paging mutex, the registry, a thread cache, a pool, a heap's list of empty blocks.
 * None but the first is held while the driver allocates, frees or destroys. A function whose name ends in _locked needs
 * the pool's lock. */
#ifndef XH_COMMON_INTERNAL_H
#define XH_COMMON_INTERNAL_H

#include "common/pool/record.h"
#include "common/pool/registry.h"

typedef struct xh_block_list {
    xh_block *first; /* the newest */
    uint32_t count;
    uint64_t bytes;
} xh_block_list;

struct xh_pool {
    xh_pool_config config;

    /* Seldom written, under `lock`. */
    xh_atomic_u32 suspensions; /* of the thread caches */
    xh_atomic_u32 cache_count;
    xh_atomic_pointer caches; /* see xh_cache_at */

    /* Under the registry's lock. */
    xh_pool *previous;
    xh_pool *next;
    uint32_t visitors;

    uint8_t padding[XH_CACHE_LINE];
    /* Under `lock`. */
    xh_lock lock;
    xh_atomic_u32 finishers; /* threads that have left the lock, and still have deferred work to do */
    xh_counters counters;
    uint64_t allocated_bytes; /* of `blocks`, cached ranges included */
    uint64_t empty_bytes;     /* of those `blocks` that hold nothing */
    uint32_t kept_count;      /* of those, the ones in the heap's list of empty blocks */
    xh_block_list blocks;
    xh_ranges ranges;
    xh_block_list dedicated;
    xh_block *current; /* linear: the block that served last */
    uint64_t next_block_id;
    xh_priority priority;
    bool is_defragmenting;
    bool has_spills;            /* an allocation has spilled into it at some time */
    bool shares_records;        /* it has exchanged records with another default pool, so it keeps its own to the end */
    uint32_t contention;        /* times that the lock was busy, since the pool was last full */
    uint32_t contended_flushes; /* since the last new block; see xh_search_pool */

    /* growth.c */
    uint32_t pending_blocks; /* that the driver is creating now */
    uint64_t pending_size;   /* of the last of them */
    uint64_t reserved_bytes; /* xh_reserve: blocks are kept up to this total */
    uint32_t reservations;
    struct {
        uint32_t requests; /* that will not ask for a block, unless the heap changes from the state below */
        uint64_t block_bytes;
        uint64_t limit;
    } refusal;

    /* idle.c. Use is measured in the bytes of blocks that are not empty. */
    struct {
        uint64_t use_at_idle;  /* at the last idle call */
        uint64_t peak_use;     /* since then */
        uint64_t burst;        /* the largest recent rise between two idle calls */
        uint64_t cycled;       /* by which use rose and fell again, between the last two */
        uint64_t largest_size; /* of the recent ranges that started a block */
    } demand;

    /* freed.c */
    struct {
        xh_allocation *oldest;
        xh_allocation *newest;
        uint32_t count;
    } freed;
};

static inline uint64_t xh_use_locked(const xh_pool *pool)
{
    return pool->blocks.bytes - pool->empty_bytes;
}

/* Locks the pool to allocate or free ranges, and notes whether another thread was in the way. */
static XH_ALWAYS_INLINE void xh_lock_for_ranges(xh_pool *pool)
{
    if (XH_UNLIKELY(!xh_try_lock(&pool->lock))) {
        xh_acquire_lock(&pool->lock);
        pool->contention += pool->contention != UINT32_MAX;
    }
}

/* One step of waiting for another thread, with the lock released meanwhile. */
static inline void xh_back_off_locked(xh_pool *pool, uint32_t round)
{
    xh_release_lock(&pool->lock);
    xh_back_off(round);
    xh_acquire_lock(&pool->lock);
}

#endif
