/* The table of pending work, for pending.c and pending_pools.c alone. */
#ifndef XH_COMMON_ALLOCATION_PENDING_TABLE_H
#define XH_COMMON_ALLOCATION_PENDING_TABLE_H

#include "common/allocation/pending.h"
#include "common/util/containers.h"

#define XH_FIRST_BUCKET_COUNT 64
#define XH_KEEPS_ALIVE (XH_STATUS_LIVE | XH_STATUS_PENDING | XH_STATUS_MOVING)

/* A destroyed pool that waits for pending frees. */
typedef struct xh_closed_pool xh_closed_pool;
struct xh_closed_pool {
    xh_pool *pool;
    xh_closed_pool *next;
};

struct xh_pending_table {
    const xh_host_allocator *host;
    xh_lock lock;
    xh_pending **buckets;
    uint32_t bucket_count;
    uint32_t count;
    uint32_t freeing; /* threads that are finishing a free */
    xh_closed_pool *closed_pools;
    xh_pending *first_buckets[XH_FIRST_BUCKET_COUNT];
};

static inline xh_pending **xh_pending_bucket(const xh_pending_table *table, const void *key)
{
    return &table->buckets[xh_hash((uintptr_t)key, table->bucket_count)];
}

/* Allocations that can overlap share a key, so that each finds the other's work. */
static inline const void *xh_pending_key(const xh_allocation *allocation)
{
    const bool can_overlap =
        allocation->kind == XH_KIND_MEMORY || (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) != 0;
    return can_overlap ? (const void *)xh_block_of(allocation)->pool : allocation;
}

/* The first record from `pending` on in its chain that is the allocation's own, and of these kinds. */
static inline xh_pending *xh_find_pending(xh_pending *pending, const xh_allocation *allocation, uint32_t kinds)
{
    while (pending != NULL && (pending->allocation != allocation || (pending->kind & kinds) == 0))
        pending = pending->next;
    return pending;
}

/* Clears some of the bits that keep an allocation alive. Gives its last status if that was all of them, else 0. */
static inline uint32_t xh_let_go(xh_allocation *allocation, uint32_t bits)
{
    uint32_t status = xh_load_u32(&allocation->status);
    for (;;) {
        const bool ends = (status & ~bits & XH_KEEPS_ALIVE) == 0;
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, ends ? 0 : status & ~bits);
        if (found == status)
            return ends ? status : 0;
        status = found;
    }
}

/* Deletes the destroyed pools that have become empty, and releases the lock. */
void xh_delete_idle_pools_and_unlock(xh_pending_table *table);

#endif
