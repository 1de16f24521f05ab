/* The table's lock comes before the locks of the registry and the pools. XH_STATUS_PENDING changes only under it. */
#include "common/allocation/pending.h"

#include "common/allocation/free.h"
#include "common/allocation/pending_table.h"
#include "common/pool/counters.h"
#include "common/pool/label.h"
#include "common/pool/pool.h"
#include "common/util/containers.h"
#include "common/util/error.h"

/* Work that is over as soon as the GPU has passed its ticket. */
#define ENDS_WITH_TICKET (XH_PENDING_ON_GPU | XH_PENDING_FREE)

/* The table. */

bool xh_create_pending_table(xh_allocator *allocator)
{
    xh_pending_table *table = xh_host_allocate(&allocator->settings.host, sizeof(*table));
    if (table == NULL)
        return false;
    table->host = &allocator->settings.host;
    table->buckets = table->first_buckets;
    table->bucket_count = XH_FIRST_BUCKET_COUNT;
    allocator->pending = table;
    return true;
}

static void link_locked(xh_pending_table *table, xh_pending *pending)
{
    xh_pending **bucket = xh_pending_bucket(table, pending->key);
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

static bool touches(const xh_pending *pending, const xh_allocation *allocation)
{
    const uint64_t start = allocation->range.offset;
    return pending->allocation == allocation ||
           (pending->key == pending->pool && pending->block == xh_block_of(allocation) &&
            pending->start < start + allocation->size && start < pending->end);
}

/* Ending an allocation. */

void xh_delete_idle_pools_and_unlock(xh_pending_table *table)
{
    xh_closed_pool *idle = NULL;
    for (xh_closed_pool **link = &table->closed_pools; *link != NULL && table->freeing == 0;) {
        xh_closed_pool *closed = *link;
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
        xh_closed_pool *next = idle->next;
        xh_delete_pool(idle->pool);
        xh_host_free(table->host, idle);
        idle = next;
    }
}

static void remove_and_unlock(xh_pending *pending, bool frees)
{
    xh_pending_table *table = pending->table;
    xh_allocation *allocation = pending->allocation;
    xh_pending **bucket = xh_pending_bucket(table, pending->key);
    xh_pending **link = bucket;
    while (*link != pending)
        link = &(*link)->next;
    *link = pending->next;
    table->count--;
    pending->allocation = NULL;
    const bool is_last = xh_find_pending(*bucket, allocation, UINT32_MAX) == NULL;
    const uint32_t status = xh_let_go(allocation, (is_last ? XH_STATUS_PENDING : 0U) | (frees ? XH_STATUS_LIVE : 0U));
    table->freeing += status != 0;
    xh_release_lock(&table->lock);
    if (status == 0)
        return;
    xh_finish_free(allocation, status);
    xh_acquire_lock(&table->lock);
    table->freeing--;
    xh_delete_idle_pools_and_unlock(table);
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

static bool is_unsubmitted_elsewhere_locked(const xh_pending_table *table, const xh_allocation *allocation,
                                            const xh_executor *uploader)
{
    const xh_pending *other = *xh_pending_bucket(table, xh_pending_key(allocation));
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
    if (xh_is_destination(allocation))
        return XH_FAIL(XH_ERROR_IN_USE,
                       "the allocation is a move's destination, which only your own commands can fill");
    const xh_block *block = xh_block_of(allocation);
    xh_pending_table *table = block->allocator->pending;
    *pending = (xh_pending){.table = table,
                            .allocation = allocation,
                            .pool = block->pool,
                            .key = xh_pending_key(allocation),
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
        if (kind == XH_PENDING_MOVE_COPY || xh_try_to_disturb(allocation, XH_STATUS_PENDING))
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
    const bool has_some =
        xh_find_pending(*xh_pending_bucket(table, xh_pending_key(allocation)), allocation, kinds) != NULL;
    xh_release_lock(&table->lock);
    return has_some;
}

xh_result xh_finish_pending(const xh_allocation *allocation, uint32_t kinds, const xh_executor *queue)
{
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    for (uint32_t round = 0;; round++) {
        xh_acquire_lock(&table->lock);
        xh_pending *first = *xh_pending_bucket(table, xh_pending_key(allocation));
        const xh_pending *pending = first;
        while (pending != NULL && ((pending->kind & kinds) == 0 || pending->executor == NULL ||
                                   pending->executor == queue || !touches(pending, allocation)))
            pending = pending->next;
        if (pending == NULL || xh_find_pending(first, allocation, XH_PENDING_FREE) != NULL) {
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
        xh_pending *pending = key != NULL ? *xh_pending_bucket(table, key) : table->buckets[index];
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

static void poll_allocation(xh_pending_table *table, const void *key, const xh_allocation *allocation)
{
    xh_acquire_lock(&table->lock);
    poll_bucket_locked(table, 0, key, allocation);
    xh_release_lock(&table->lock);
}

bool xh_has_unfinished_work(const xh_allocation *allocation)
{
    poll_allocation(xh_allocator_of(allocation)->pending, xh_pending_key(allocation), allocation);
    return xh_has_pending(allocation, UINT32_MAX);
}

/* Frees. */

/* The owner of a wrapped resource may destroy it next, so its free cannot be put off. */
static void finish_or_cancel(const xh_allocation *wrapped)
{
    if (xh_finish_pending(wrapped, XH_PENDING_ANY_ACCESS, NULL) == XH_OK)
        return;
    xh_log(xh_allocator_of(wrapped), XH_LOG_ERROR,
           "a wrapped resource is still in use, and its queued transfers are cancelled: %s", xh_last_error());
    xh_pending_table *table = xh_allocator_of(wrapped)->pending;
    xh_acquire_lock(&table->lock);
    const xh_pending *queued =
        xh_find_pending(*xh_pending_bucket(table, xh_pending_key(wrapped)), wrapped, XH_PENDING_QUEUED);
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
    const void *key = should_poll ? xh_pending_key(allocation) : NULL;
    xh_end_access(allocation, false);
    const uint32_t status = xh_let_go(allocation, XH_STATUS_LIVE);
    if (status == 0 && should_poll)
        poll_allocation(table, key, allocation);
    return status;
}

/* Moves. */

bool xh_is_ordered_on(const xh_allocation *allocation, uint32_t status, const xh_executor *queue)
{
    if ((status & XH_STATUS_PENDING) == 0)
        return true;
    xh_pending_table *table = xh_allocator_of(allocation)->pending;
    if (queue == NULL || !xh_try_lock(&table->lock))
        return false;
    xh_pending *pending =
        xh_find_pending(*xh_pending_bucket(table, xh_pending_key(allocation)), allocation, UINT32_MAX);
    while (pending != NULL && (pending->kind & XH_PENDING_ON_GPU) != 0 && pending->executor == queue)
        pending = xh_find_pending(pending->next, allocation, UINT32_MAX);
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

void xh_release_move(xh_allocation *allocation)
{
    const uint32_t status = xh_let_go(allocation, XH_STATUS_MOVING);
    if (status != 0)
        xh_finish_free(allocation, status);
}
