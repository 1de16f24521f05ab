#include "common/allocation/pending_pools.h"

#include "common/allocation/pending_table.h"
#include "common/pool/aliases.h"
#include "common/pool/counters.h"
#include "common/pool/label.h"
#include "common/pool/pool.h"
#include "common/pool/walk.h"
#include "common/util/error.h"

void xh_disown_deferred_frees(xh_pool *pool)
{
    xh_pending_table *table = xh_config_of(pool)->allocator->pending;
    xh_acquire_lock(&table->lock);
    for (uint32_t i = 0; i < table->bucket_count && table->count != 0; i++) {
        for (const xh_pending *pending = table->buckets[i]; pending != NULL; pending = pending->next) {
            if (pending->pool == pool && pending->kind == XH_PENDING_FREE)
                (void)xh_let_go(pending->allocation, XH_STATUS_LIVE);
        }
    }
    xh_release_lock(&table->lock);
    xh_poll_pending(xh_config_of(pool)->allocator);
}

/* Whether its owner has given it up, and the end of its pending work will free it. */
static bool is_on_its_way_out(const xh_pending_table *table, const xh_allocation *allocation)
{
    const uint32_t status = xh_load_u32(&allocation->status);
    return (status & XH_STATUS_PENDING) != 0 &&
           ((status & XH_STATUS_LIVE) == 0 || xh_find_pending(*xh_pending_bucket(table, xh_pending_key(allocation)),
                                                              allocation, XH_PENDING_FREE) != NULL);
}

static bool will_be_freed(const xh_pending_table *table, const xh_allocation *owner)
{
    const xh_allocation *alias = xh_first_alias(owner);
    bool will = is_on_its_way_out(table, owner) || (alias != NULL && xh_extra_of(owner)->awaits_aliases);
    for (; alias != NULL && will; alias = xh_next_alias(alias))
        will = is_on_its_way_out(table, alias);
    return will;
}

/* A host and its aliases share a chain, in which the last of their records stands for them all. */
static bool is_last_for_its_range(const xh_pending *pending)
{
    const xh_allocation *owner = xh_owner_of_range(pending->allocation);
    const xh_pending *later = pending->next;
    while (later != NULL && (later->key != pending->key || xh_owner_of_range(later->allocation) != owner))
        later = later->next;
    return later == NULL;
}

static uint64_t count_pending_frees_locked(const xh_pending_table *table, xh_pool *pool)
{
    uint64_t count = 0;
    xh_begin_walk(pool);
    for (uint32_t i = 0; i < table->bucket_count; i++) {
        for (const xh_pending *pending = table->buckets[i]; pending != NULL; pending = pending->next)
            count += pending->pool == pool && is_last_for_its_range(pending) &&
                     will_be_freed(table, xh_owner_of_range(pending->allocation));
    }
    xh_end_walk(pool);
    return count;
}

/* Under the lock with no thread freeing, the pool's count and the table agree. */
static void lock_when_quiet(xh_pending_table *table)
{
    xh_acquire_lock(&table->lock);
    for (uint32_t round = 0; table->freeing != 0; round++) {
        xh_release_lock(&table->lock);
        xh_back_off(round);
        xh_acquire_lock(&table->lock);
    }
}

xh_result xh_destroy_pool_when_idle(xh_pool *pool)
{
    xh_pending_table *table = xh_config_of(pool)->allocator->pending;
    if (xh_allocation_count(pool) != 0)
        xh_poll_pending(xh_config_of(pool)->allocator);
    lock_when_quiet(table);
    const uint64_t count = xh_allocation_count(pool);
    const uint64_t owned = count != 0 ? count - count_pending_frees_locked(table, pool) : 0;
    xh_release_lock(&table->lock);
    if (owned != 0)
        return XH_FAIL(XH_ERROR_IN_USE, "%s still has %" PRIu64 " allocations", xh_label_of_pool(xh_config_of(pool)),
                       owned);
    xh_closed_pool *closed = count != 0 ? xh_host_allocate(table->host, sizeof(*closed)) : NULL;
    if (count != 0 && closed == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (!xh_unregister_pool(pool)) {
        xh_host_free(table->host, closed);
        return XH_FAIL(XH_ERROR_IN_USE, "%s is being defragmented", xh_label_of_pool(xh_config_of(pool)));
    }
    if (closed == NULL) {
        xh_delete_pool(pool);
        return XH_OK;
    }
    xh_acquire_lock(&table->lock);
    *closed = (xh_closed_pool){pool, table->closed_pools};
    table->closed_pools = closed;
    xh_delete_idle_pools_and_unlock(table);
    return XH_OK;
}
