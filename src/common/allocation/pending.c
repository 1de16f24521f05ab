/* The table's lock comes before the locks of the registry and the pools. XH_STATUS_PENDING changes only under it. */
#include "common/allocation/pending.h"

#include "common/allocation/free.h"
#include "common/pool/aliases.h"
#include "common/pool/counters.h"
#include "common/pool/label.h"
#include "common/pool/pool.h"
#include "common/pool/walk.h"
#include "common/util/containers.h"
#include "common/util/error.h"

#define FIRST_BUCKET_COUNT 64
#define KEEPS_ALIVE (XH_STATUS_LIVE | XH_STATUS_PENDING | XH_STATUS_MOVING)
/* Work that is over as soon as the GPU has passed its ticket. */
#define ENDS_WITH_TICKET (XH_PENDING_ON_GPU | XH_PENDING_FREE)

/* A destroyed pool that waits for pending frees. */
typedef struct closed_pool closed_pool;
struct closed_pool {
    xh_pool *pool;
    closed_pool *next;
};

struct xh_pending_table {
    const xh_host_allocator *host;
    xh_lock lock;
    xh_pending **buckets;
    uint32_t bucket_count;
    uint32_t count;
    uint32_t freeing; /* threads that are finishing a free */
    closed_pool *closed_pools;
    xh_pending *first_buckets[FIRST_BUCKET_COUNT];
};

/* The table. */

bool xh_create_pending_table(xh_allocator *allocator)
{
    xh_pending_table *table = xh_host_allocate(&allocator->settings.host, sizeof(*table));
    if (table == NULL)
        return false;
    table->host = &allocator->settings.host;
    table->buckets = table->first_buckets;
    table->bucket_count = FIRST_BUCKET_COUNT;
    allocator->pending = table;
    return true;
}

static xh_pending **bucket_of(const xh_pending_table *table, const void *key)
{
    return &table->buckets[xh_hash((uintptr_t)key, table->bucket_count)];
}

/* Allocations that can overlap share a key, so that each finds the other's work. */
static const void *key_of(const xh_allocation *allocation)
{
    const bool can_overlap =
        allocation->kind == XH_KIND_MEMORY || (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) != 0;
    return can_overlap ? (const void *)xh_block_of(allocation)->pool : allocation;
}

static void link_locked(xh_pending_table *table, xh_pending *pending)
{
    xh_pending **bucket = bucket_of(table, pending->key);
    pending->next = *bucket;
    *bucket = pending;
}

/* Without the memory, the chains only get longer. */
static void resize(xh_pending_table *table, uint32_t bucket_count)
{
    xh_pending **buckets = xh_host_allocate_array(table->host, bucket_count, sizeof(xh_pending *));
    xh_acquire_lock(&table->lock);
    if (buckets != NULL && bucket_count > table->bucket_count) {
        xh_pending **old = table->buckets;
        const uint32_t old_count = table->bucket_count;
        table->buckets = buckets;
        table->bucket_count = bucket_count;
        for (uint32_t i = 0; i < old_count; i++) {
            while (old[i] != NULL) {
                xh_pending *pending = old[i];
                old[i] = pending->next;
                link_locked(table, pending);
            }
        }
        buckets = old != table->first_buckets ? old : NULL;
    }
    xh_release_lock(&table->lock);
    xh_host_free(table->host, buckets);
}

/* The first record from `pending` on in its chain that is the allocation's own, and of these kinds. */
static xh_pending *find_own(xh_pending *pending, const xh_allocation *allocation, uint32_t kinds)
{
    while (pending != NULL && (pending->allocation != allocation || (pending->kind & kinds) == 0))
        pending = pending->next;
    return pending;
}

static bool touches(const xh_pending *pending, const xh_allocation *allocation)
{
    const uint64_t start = allocation->range.offset;
    return pending->allocation == allocation ||
           (pending->key == pending->pool && pending->block == xh_block_of(allocation) &&
            pending->start < start + allocation->size && start < pending->end);
}

/* Ending an allocation. */

/* Clears some of the bits that keep an allocation alive. Gives its last status if that was all of them, else 0. */
static uint32_t let_go(xh_allocation *allocation, uint32_t bits)
{
    uint32_t status = xh_load_u32(&allocation->status);
    for (;;) {
        const bool ends = (status & ~bits & KEEPS_ALIVE) == 0;
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, ends ? 0 : status & ~bits);
        if (found == status)
            return ends ? status : 0;
        status = found;
    }
}

static void delete_idle_pools_and_unlock(xh_pending_table *table)
{
    closed_pool *idle = NULL;
    for (closed_pool **link = &table->closed_pools; *link != NULL && table->freeing == 0;) {
        closed_pool *closed = *link;
        if (xh_allocation_count(closed->pool) != 0) {
            link = &closed->next;
            continue;
        }
        *link = closed->next;
        closed->next = idle;
        idle = closed;
    }
    xh_release_lock(&table->lock);
    while (idle != NULL) {
        closed_pool *next = idle->next;
        xh_delete_pool(idle->pool);
        xh_host_free(table->host, idle);
        idle = next;
    }
}

static void remove_and_unlock(xh_pending *pending, bool frees)
{
    xh_pending_table *table = pending->table;
    xh_allocation *allocation = pending->allocation;
    xh_pending **bucket = bucket_of(table, pending->key);
    xh_pending **link = bucket;
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
    table->count--;
    pending->allocation = NULL;
    const bool is_last = find_own(*bucket, allocation, UINT32_MAX) == NULL;
    const uint32_t status = let_go(allocation, (is_last ? XH_STATUS_PENDING : 0U) | (frees ? XH_STATUS_LIVE : 0U));
    table->freeing += status != 0;
    xh_release_lock(&table->lock);
    if (status == 0)
        return;
    xh_finish_free(allocation, status);
    xh_acquire_lock(&table->lock);
    table->freeing--;
    delete_idle_pools_and_unlock(table);
}

static void remove_pending(xh_pending *pending, bool is_done)
{
    xh_acquire_lock(&pending->table->lock);
    if (pending->allocation != NULL)
        remove_and_unlock(pending, is_done && pending->kind == XH_PENDING_FREE);
    else
        xh_release_lock(&pending->table->lock);
}

void xh_remove_pending(xh_pending *pending)
{
    remove_pending(pending, true);
}

void xh_withdraw_pending(xh_pending *pending)
{
    remove_pending(pending, false);
}

void xh_destroy_pending_table(xh_allocator *allocator)
{
    xh_pending_table *table = allocator->pending;
    for (uint32_t i = 0; i < table->bucket_count; i++) {
        while (table->buckets[i] != NULL)
            xh_remove_pending(table->buckets[i]);
    }
    if (table->buckets != table->first_buckets)
        xh_host_free(table->host, table->buckets);
    xh_host_free(table->host, table);
    allocator->pending = NULL;
}

/* Adding work. */

static bool is_committed(uint32_t status)
{
    return (status & XH_STATUS_MOVING) == XH_STATUS_MOVE_COMMITTED;
}

/* The owner of a marked allocation replaces its resource as soon as the move is listed, and cannot go back. */
static bool is_moved_by_owner(const xh_allocation *allocation, uint32_t status)
{
    return (status & XH_STATUS_MOVING) == XH_STATUS_MOVE_LISTED && (allocation->traits & XH_TRAIT_MARKED) != 0;
}

xh_result xh_check_owners_move(const xh_allocation *allocation)
{
    if (!is_moved_by_owner(allocation, xh_load_u32(&allocation->status)))
        return XH_OK;
    return XH_FAIL(XH_ERROR_IN_USE, "your defragmentation is moving %s: end its pass first", xh_label_of(allocation));
}

/* Sets `bits`, and cancels a move that is listed. False, with nothing changed, if the move cannot be cancelled. */
static bool try_to_disturb(xh_allocation *allocation, uint32_t bits)
{
    uint32_t status = xh_load_u32(&allocation->status);
    while (!is_committed(status) && !is_moved_by_owner(allocation, status)) {
        const uint32_t changed = status | bits | ((status & XH_STATUS_MOVING) != 0 ? XH_STATUS_MOVE_SETTLED : 0U);
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, changed);
        if (found == status)
            return true;
        status = found;
    }
    return false;
}

static bool is_unsubmitted_elsewhere_locked(const xh_pending_table *table, const xh_allocation *allocation,
                                            const xh_executor *uploader)
{
    const xh_pending *other = *bucket_of(table, key_of(allocation));
    while (other != NULL &&
           ((other->kind & XH_PENDING_UNSUBMITTED) == 0 || other->executor == uploader || !touches(other, allocation)))
        other = other->next;
    return other != NULL;
}

static xh_result refuse_second_uploader(const xh_allocation *allocation)
{
    return XH_FAIL(XH_ERROR_IN_USE,
                   "another uploader has transfers of %s, or of an alias of it, that it has not submitted",
                   xh_label_of(allocation));
}

xh_result xh_check_sole_uploader(const xh_allocation *allocation, const xh_executor *uploader)
{
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    xh_acquire_lock(&table->lock);
    const bool has_other = is_unsubmitted_elsewhere_locked(table, allocation, uploader);
    xh_release_lock(&table->lock);
    return has_other ? refuse_second_uploader(allocation) : XH_OK;
}

xh_result xh_add_pending(xh_pending *pending, xh_allocation *allocation, xh_pending_kind kind, xh_executor *executor)
{
    if ((xh_load_u32(&allocation->status) & XH_STATUS_STATE) == XH_STATUS_DESTINATION)
        return XH_FAIL(XH_ERROR_IN_USE,
                       "the allocation is a move's destination, which only your own commands can fill");
    const xh_block *block = xh_block_of(allocation);
    xh_pending_table *table = block->allocator->pending;
    *pending = (xh_pending){.table = table,
                            .allocation = allocation,
                            .pool = block->pool,
                            .key = key_of(allocation),
                            .block = block,
                            .start = allocation->range.offset,
                            .end = allocation->range.offset + allocation->size,
                            .kind = kind,
                            .executor = executor};
    for (;;) {
        xh_acquire_lock(&table->lock);
        if (kind == XH_PENDING_QUEUED && is_unsubmitted_elsewhere_locked(table, allocation, executor)) {
            xh_release_lock(&table->lock);
            return refuse_second_uploader(allocation);
        }
        if (kind == XH_PENDING_MOVE_COPY || try_to_disturb(allocation, XH_STATUS_PENDING))
            break;
        xh_release_lock(&table->lock);
        const xh_result result = xh_check_owners_move(allocation);
        if (result != XH_OK)
            return result;
        xh_wait_for_move(allocation);
    }
    /* The move's own copy cancels nothing, and keeps the allocation even if it has been freed meanwhile. */
    if (kind == XH_PENDING_MOVE_COPY && (xh_load_u32(&allocation->status) & XH_STATUS_PENDING) == 0)
        (void)xh_add_u32(&allocation->status, XH_STATUS_PENDING);
    link_locked(table, pending);
    const uint32_t bucket_count = table->bucket_count;
    const bool is_crowded = ++table->count > bucket_count;
    xh_release_lock(&table->lock);
    if (is_crowded)
        resize(table, 4 * bucket_count);
    return XH_OK;
}

void xh_note_recorded(xh_pending *pending)
{
    xh_acquire_lock(&pending->table->lock);
    pending->kind = XH_PENDING_RECORDED;
    xh_release_lock(&pending->table->lock);
}

void xh_note_submitted(xh_pending *pending, xh_executor *queue, uint64_t value)
{
    xh_acquire_lock(&pending->table->lock);
    if ((pending->kind & XH_PENDING_UNSUBMITTED) != 0)
        pending->kind = XH_PENDING_SUBMITTED;
    pending->executor = queue;
    pending->value = value;
    xh_release_lock(&pending->table->lock);
}

/* Finishing work. */

static xh_executor *visit_and_unlock(const xh_pending *pending, uint64_t *value)
{
    xh_executor *executor = pending->executor;
    *value = pending->value;
    (void)xh_add_u32(&executor->visitors, 1);
    xh_release_lock(&pending->table->lock);
    return executor;
}

static void end_visit(xh_executor *executor)
{
    (void)xh_add_u32(&executor->visitors, UINT32_MAX);
}

void xh_retire_executor(xh_executor *executor)
{
    for (uint32_t round = 0; xh_load_u32(&executor->visitors) != 0; round++)
        xh_back_off(round);
}

bool xh_has_pending(const xh_allocation *allocation, uint32_t kinds)
{
    if ((xh_load_u32(&allocation->status) & XH_STATUS_PENDING) == 0)
        return false;
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    xh_acquire_lock(&table->lock);
    const bool has_some = find_own(*bucket_of(table, key_of(allocation)), allocation, kinds) != NULL;
    xh_release_lock(&table->lock);
    return has_some;
}

xh_result xh_finish_pending(const xh_allocation *allocation, uint32_t kinds, const xh_executor *queue)
{
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    for (uint32_t round = 0;; round++) {
        xh_acquire_lock(&table->lock);
        xh_pending *first = *bucket_of(table, key_of(allocation));
        const xh_pending *pending = first;
        while (pending != NULL && ((pending->kind & kinds) == 0 || pending->executor == NULL ||
                                   pending->executor == queue || !touches(pending, allocation)))
            pending = pending->next;
        if (pending == NULL || find_own(first, allocation, XH_PENDING_FREE) != NULL) {
            xh_release_lock(&table->lock);
            return pending == NULL ? XH_OK
                                   : XH_FAIL(XH_ERROR_FREED, "the allocation has transfers, and waits to be freed");
        }
        uint64_t value = 0;
        xh_executor *executor = visit_and_unlock(pending, &value);
        const xh_result result = executor->carry_out(executor, value, queue);
        end_visit(executor);
        if (result != XH_OK)
            return XH_FAIL(result, "%s has work pending: %s", xh_label_of(allocation), xh_last_error());
        /* Another thread may be about to hand the record to its ticket. */
        if (round > 1)
            xh_back_off(round);
    }
}

static bool can_be_polled(const xh_pending *pending)
{
    return (pending->kind & ENDS_WITH_TICKET) != 0 && pending->executor != NULL;
}

/* Drops the finished records of one bucket, or only those of `allocation`, which is compared but never followed. The
 * lock is released for each question to a queue, so the chain is walked anew after it. */
static void poll_bucket_locked(xh_pending_table *table, uint32_t index, const void *key,
                               const xh_allocation *allocation)
{
    const xh_executor *passed_by = NULL;
    uint64_t passed = 0;
    for (uint32_t unfinished = 0;;) {
        xh_pending *pending = key != NULL ? *bucket_of(table, key) : table->buckets[index];
        for (uint32_t skipped = 0; pending != NULL; pending = pending->next) {
            if (can_be_polled(pending) && (key == NULL || pending->allocation == allocation) && skipped++ == unfinished)
                break;
        }
        if (pending == NULL)
            return;
        if (pending->executor == passed_by && pending->value <= passed) {
            remove_and_unlock(pending, pending->kind == XH_PENDING_FREE);
        } else {
            xh_executor *executor = visit_and_unlock(pending, &passed);
            passed_by = executor->has_passed(executor, passed) ? executor : NULL;
            unfinished += passed_by == NULL;
            end_visit(executor);
        }
        xh_acquire_lock(&table->lock);
    }
}

void xh_poll_pending(xh_allocator *allocator)
{
    xh_pending_table *table = allocator->pending;
    xh_acquire_lock(&table->lock);
    for (uint32_t i = 0; i < table->bucket_count && table->count != 0; i++)
        poll_bucket_locked(table, i, NULL, NULL);
    xh_release_lock(&table->lock);
}

/* Frees and pools. */

/* The owner of a wrapped resource may destroy it next, so its free cannot be put off. */
static void finish_or_cancel(const xh_allocation *wrapped)
{
    if (xh_finish_pending(wrapped, XH_PENDING_ANY_ACCESS, NULL) == XH_OK)
        return;
    xh_log(xh_allocator_of(wrapped), XH_LOG_ERROR,
           "a wrapped resource is still in use, and its queued transfers are cancelled: %s", xh_last_error());
    xh_pending_table *table = xh_allocator_of(wrapped)->pending;
    xh_acquire_lock(&table->lock);
    const xh_pending *queued = find_own(*bucket_of(table, key_of(wrapped)), wrapped, XH_PENDING_QUEUED);
    if (queued != NULL) {
        uint64_t value = 0;
        xh_executor *uploader = visit_and_unlock(queued, &value);
        uploader->cancel(uploader, wrapped);
        end_visit(uploader);
    } else {
        xh_release_lock(&table->lock);
    }
    (void)xh_finish_pending(wrapped, XH_PENDING_ON_GPU, NULL);
}

uint32_t xh_begin_free_slowly(xh_allocation *allocation)
{
    if (!xh_is_live(allocation)) {
        (void)xh_reject_handle(allocation, "free");
        return 0;
    }
    if ((allocation->traits & XH_TRAIT_WRAPPED) != 0)
        finish_or_cancel(allocation);
    /* The caller may have waited for the GPU by other means, and then expects the memory back at once. */
    const uint32_t before = xh_add_u32(&allocation->status, XH_STATUS_ONE_MAP);
    const bool should_poll = (before & (XH_STATUS_PENDING | XH_STATUS_MOVING)) == XH_STATUS_PENDING;
    xh_pending_table *table = should_poll ? xh_allocator_of(allocation)->pending : NULL;
    const void *key = should_poll ? key_of(allocation) : NULL;
    xh_end_access(allocation, false);
    const uint32_t status = let_go(allocation, XH_STATUS_LIVE);
    if (status == 0 && should_poll) {
        xh_acquire_lock(&table->lock);
        poll_bucket_locked(table, 0, key, allocation);
        xh_release_lock(&table->lock);
    }
    return status;
}

void xh_disown_deferred_frees(xh_pool *pool)
{
    xh_pending_table *table = xh_config_of(pool)->allocator->pending;
    xh_acquire_lock(&table->lock);
    for (uint32_t i = 0; i < table->bucket_count && table->count != 0; i++) {
        for (const xh_pending *pending = table->buckets[i]; pending != NULL; pending = pending->next) {
            if (pending->pool == pool && pending->kind == XH_PENDING_FREE)
                (void)let_go(pending->allocation, XH_STATUS_LIVE);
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
           ((status & XH_STATUS_LIVE) == 0 ||
            find_own(*bucket_of(table, key_of(allocation)), allocation, XH_PENDING_FREE) != NULL);
}

/* An alias is not among its pool's allocations, but keeps its host there. */
static const xh_allocation *owner_of_range(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_ALIAS) != 0 ? xh_extra_of(allocation)->host : allocation;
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
    const xh_allocation *owner = owner_of_range(pending->allocation);
    const xh_pending *later = pending->next;
    while (later != NULL && (later->key != pending->key || owner_of_range(later->allocation) != owner))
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
                     will_be_freed(table, owner_of_range(pending->allocation));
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
    closed_pool *closed = count != 0 ? xh_host_allocate(table->host, sizeof(*closed)) : NULL;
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
    *closed = (closed_pool){pool, table->closed_pools};
    table->closed_pools = closed;
    delete_idle_pools_and_unlock(table);
    return XH_OK;
}

/* Moves. */

void xh_wait_for_move(xh_allocation *allocation)
{
    for (uint32_t round = 0; is_committed(xh_load_u32(&allocation->status)); round++)
        xh_back_off(round);
}

void xh_cancel_move(xh_allocation *allocation)
{
    while (!try_to_disturb(allocation, 0) && !is_moved_by_owner(allocation, xh_load_u32(&allocation->status)))
        xh_wait_for_move(allocation);
}

bool xh_is_ordered_on(const xh_allocation *allocation, uint32_t status, const xh_executor *queue)
{
    if ((status & XH_STATUS_PENDING) == 0)
        return true;
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    if (queue == NULL || !xh_try_lock(&table->lock))
        return false;
    xh_pending *pending = find_own(*bucket_of(table, key_of(allocation)), allocation, UINT32_MAX);
    while (pending != NULL && (pending->kind & XH_PENDING_ON_GPU) != 0 && pending->executor == queue)
        pending = find_own(pending->next, allocation, UINT32_MAX);
    xh_release_lock(&table->lock);
    return pending == NULL;
}

bool xh_list_move(xh_allocation *allocation, uint32_t status, const xh_executor *queue)
{
    if (xh_compare_exchange_u32(&allocation->status, status, status | XH_STATUS_MOVE_LISTED) != status)
        return false;
    /* A second record leaves the status as it was, so the exchange cannot have noticed one. */
    if (!xh_is_ordered_on(allocation, status, queue))
        xh_settle_move(allocation);
    return true;
}

void xh_mark_destination(xh_allocation *destination)
{
    xh_store_u32(&destination->status, XH_STATUS_LIVE | XH_STATUS_MOVE_SETTLED | XH_STATUS_DESTINATION);
}

static bool allows_commit(uint32_t status, uint32_t barring)
{
    return (status & (barring | XH_STATUS_LIVE | XH_STATUS_MOVING)) == (XH_STATUS_LIVE | XH_STATUS_MOVE_LISTED);
}

bool xh_can_commit_move(const xh_allocation *allocation, uint32_t barring)
{
    return allows_commit(xh_load_u32(&allocation->status), barring);
}

bool xh_commit_move(xh_allocation *allocation, uint32_t barring)
{
    for (uint32_t status = xh_load_u32(&allocation->status); allows_commit(status, barring);) {
        const uint32_t committed = (status & ~(uint32_t)XH_STATUS_MOVING) | XH_STATUS_MOVE_COMMITTED;
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, committed);
        if (found == status)
            return true;
        status = found;
    }
    return false;
}

void xh_settle_move(xh_allocation *allocation)
{
    for (uint32_t status = xh_load_u32(&allocation->status), found = 0; found != status;) {
        found = status;
        status = xh_compare_exchange_u32(&allocation->status, found, found | XH_STATUS_MOVE_SETTLED);
    }
}

void xh_release_move(xh_allocation *allocation)
{
    const uint32_t status = let_go(allocation, XH_STATUS_MOVING);
    if (status != 0)
        xh_finish_free(allocation, status);
}
