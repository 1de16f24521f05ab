/* An allocator's pools, and what they have in common. */
#ifndef XH_COMMON_REGISTRY_H
#define XH_COMMON_REGISTRY_H

#include "common/pool/config.h"

/* Allocations and their bytes. They are counted where the work happens, in a pool or a thread cache, so one pair can
 * go below zero while their sum cannot. Written under the owner's lock. */
typedef struct xh_counters xh_counters;
struct xh_counters {
    xh_atomic_u64 count;
    xh_atomic_u64 bytes;
    const xh_counters *older; /* see xh_registry.newest_counters */
    uint32_t heap;
};

/* The empty blocks that a heap keeps for reuse; see empty_blocks.h. */
typedef struct xh_empty_list {
    xh_lock lock;
    xh_atomic_u32 has_excess;
    xh_atomic_u64 bytes;
    struct xh_block *oldest;
    struct xh_block *newest;
} xh_empty_list;

#define XH_PRIORITY_COUNT 5U

struct xh_registry {
    /* Created on first use. The last index tells whether the CPU uses the memory. The last row, for XH_NO_TYPE, stays
     * null. */
    xh_atomic_pointer default_pools[XH_PRIORITY_COUNT][XH_MAX_MEMORY_TYPES + 1][XH_GROUP_COUNT][2];
    xh_atomic_pointer newest_counters; /* of those pools and their caches: a list that only grows, so needs no lock */
    xh_atomic_u32 custom_pool_count;

    uint8_t padding[XH_CACHE_LINE];
    xh_lock lock;
    xh_pool *oldest_pool;
    xh_pool *newest_pool;

    xh_atomic_pointer stand_ins[XH_MAX_MEMORY_TYPES]; /* see wrapped.h */
    xh_empty_list empty_blocks[XH_MAX_HEAPS];
    xh_atomic_u64 ns_per_mib[XH_MAX_HEAPS]; /* the driver's recent speed at creating blocks; 0 before the first */
    xh_mutex paging_mutex;                  /* orders the driver calls for residency */
};

/* Null if host memory ran out. */
xh_registry *xh_new_registry(const xh_host_allocator *host);

/* Deletes all pools too. `empty_pool` must free a pool's allocations; the sum of its results is returned. */
uint64_t xh_delete_registry(xh_allocator *allocator, uint64_t (*empty_pool)(xh_pool *pool));

/* Null if it has not been used yet. */
static XH_ALWAYS_INLINE xh_pool *xh_existing_default_pool(const xh_allocator *allocator, uint32_t memory_type,
                                                          uint32_t group, bool is_for_cpu, xh_priority priority)
{
    return xh_load_pointer(
        &allocator->pools->default_pools[priority - XH_PRIORITY_LOWEST][memory_type][group][is_for_cpu]);
}

/* Creates it on first use. Null if host memory ran out. */
xh_pool *xh_default_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group, bool is_for_cpu,
                         xh_priority priority);

/* These two are for custom pools. Removing fails while the pool is being defragmented. */
void xh_register_pool(xh_pool *pool);
bool xh_unregister_pool(xh_pool *pool);

/* Visits each pool, oldest first, with no lock held. The one returned cannot be destroyed until the next call. Start
 * from null. To stop before the end, call xh_leave_pool. */
xh_pool *xh_next_pool(xh_allocator *allocator, xh_pool *previous);
void xh_leave_pool(xh_pool *pool);

/* xh_trim_pool for every pool of one heap, or of XH_ALL_HEAPS. */
uint64_t xh_trim_heap(xh_allocator *allocator, uint32_t heap);

#endif
