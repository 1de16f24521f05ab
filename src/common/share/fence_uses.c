#include "common/share/fence_uses.h"

#include "common/share/cpu_fence.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"

static void append(xh_fence_use_list *list, xh_use_owner owner, xh_fence_use *use)
{
    *(list->first != NULL ? &list->last->next[owner] : &list->first) = use;
    list->last = use;
}

/* Uses end nearly in order, so the search is short. One that is not in the list is ignored. */
static void remove_from(xh_fence_use_list *list, xh_use_owner owner, const xh_fence_use *use)
{
    xh_fence_use *before = NULL;
    xh_fence_use **link = &list->first;
    while (*link != NULL && *link != use) {
        before = *link;
        link = &before->next[owner];
    }
    if (*link == NULL)
        return;
    *link = use->next[owner];
    if (list->last == use)
        list->last = before;
}

void xh_unref_fence(xh_fence *fence)
{
    if (xh_add_u32(&fence->references, UINT32_MAX) != 1)
        return;
    const xh_host_allocator *host = &fence->allocator->settings.host;
    while (fence->spare_uses != NULL) {
        xh_fence_use *use = fence->spare_uses;
        fence->spare_uses = use->next[XH_USES_OF_FENCE];
        xh_host_free(host, use);
    }
    if (fence->native != 0)
        xh_fence_backend_of(fence->provider)->destroy(fence);
    if (fence->cpu != NULL)
        xh_unmap_shared_page(fence->cpu);
    xh_mutex_destroy(&fence->handover_mutex);
    xh_host_free(host, fence);
}

static void recycle_locked(xh_fence_use *use)
{
    use->next[XH_USES_OF_FENCE] = use->fence->spare_uses;
    use->fence->spare_uses = use;
}

static xh_result complete_use(xh_callback *callback, bool is_last_chance)
{
    (void)is_last_chance;
    xh_fence_use *use = (xh_fence_use *)callback;
    xh_fence *fence = use->fence;
    if (use->wait != 0) {
        xh_mutex_lock(&use->queue->mutex);
        remove_from(&use->queue->fence_waits, XH_USES_OF_QUEUE, use);
        xh_mutex_unlock(&use->queue->mutex);
    }
    const bool has_run = xh_load_u32(&use->ticket.queue->is_lost) == 0;
    xh_acquire_lock(&fence->uses_lock);
    const uint64_t signal = use->signal;
    remove_from(&fence->uses, XH_USES_OF_FENCE, use);
    recycle_locked(use);
    xh_release_lock(&fence->uses_lock);
    if (fence->cpu != NULL && has_run)
        xh_raise_cpu_fence(fence->cpu, signal);
    xh_unref_fence(fence);
    return XH_OK;
}

xh_fence_use *xh_begin_fence_use(xh_fence *fence, xh_queue *queue)
{
    xh_acquire_lock(&fence->uses_lock);
    xh_fence_use *use = fence->spare_uses;
    if (use != NULL)
        fence->spare_uses = use->next[XH_USES_OF_FENCE];
    xh_release_lock(&fence->uses_lock);
    if (use == NULL)
        use = xh_host_allocate(&fence->allocator->settings.host, sizeof *use);
    if (use != NULL)
        *use = (xh_fence_use){.callback.run = complete_use, .fence = fence, .queue = queue};
    return use;
}

/* Oldest first, as a queue's later signals lie behind its earlier waits. */
static void unblock_queue(xh_ticket ticket)
{
    xh_queue *queue = ticket.queue;
    for (;;) {
        xh_mutex_lock(&queue->mutex);
        const xh_fence_use *use = queue->fence_waits.first;
        if (use != NULL && use->position > ticket.value)
            use = NULL;
        xh_fence *fence = use != NULL ? use->fence : NULL;
        const uint64_t wait = use != NULL ? use->wait : 0;
        if (use != NULL) {
            remove_from(&queue->fence_waits, XH_USES_OF_QUEUE, use);
            xh_add_u32(&fence->references, 1);
        }
        xh_mutex_unlock(&queue->mutex);
        if (fence == NULL)
            return;
        xh_unblock_fence(fence, wait);
        xh_unref_fence(fence);
    }
}

void xh_end_fence_use(xh_fence_use *use)
{
    xh_fence *fence = use->fence;
    const bool is_pending =
        use->ticket.queue != NULL && (use->wait != 0 || use->signal != 0 || use->waits_for_previous);
    xh_acquire_lock(&fence->uses_lock);
    if (is_pending)
        append(&fence->uses, XH_USES_OF_FENCE, use);
    else
        recycle_locked(use);
    xh_release_lock(&fence->uses_lock);
    if (!is_pending)
        return;
    xh_add_u32(&fence->references, 1);
    if (use->wait != 0) {
        xh_mutex_lock(&use->queue->mutex);
        append(&use->queue->fence_waits, XH_USES_OF_QUEUE, use);
        use->queue->unblock = unblock_queue;
        xh_mutex_unlock(&use->queue->mutex);
    }
    xh_add_callbacks(use->ticket, &(xh_callback_list){&use->callback, &use->callback});
}

uint64_t xh_highest_pending_signal(xh_fence *fence, uint64_t limit)
{
    uint64_t highest = 0;
    xh_acquire_lock(&fence->uses_lock);
    for (const xh_fence_use *use = fence->uses.first; use != NULL && use->signal <= limit;
         use = use->next[XH_USES_OF_FENCE])
        highest = xh_max(highest, use->signal);
    xh_release_lock(&fence->uses_lock);
    return highest;
}

/* Gives a reference to the fence of a wait that may still hold the queue up, or null. */
static xh_fence *find_open_wait(xh_queue *queue, uint64_t *value)
{
    xh_mutex_lock(&queue->mutex);
    const xh_fence_use *use = queue->fence_waits.first;
    while (use != NULL && use->is_reached)
        use = use->next[XH_USES_OF_QUEUE];
    xh_fence *fence = use != NULL ? use->fence : NULL;
    if (use != NULL) {
        *value = use->wait;
        xh_add_u32(&fence->references, 1);
    }
    xh_mutex_unlock(&queue->mutex);
    return fence;
}

static void note_reached(xh_queue *queue, const xh_fence *fence, uint64_t value)
{
    xh_mutex_lock(&queue->mutex);
    for (xh_fence_use *use = queue->fence_waits.first; use != NULL; use = use->next[XH_USES_OF_QUEUE])
        use->is_reached |= use->fence == fence && use->wait <= value;
    xh_mutex_unlock(&queue->mutex);
}

xh_result xh_wait_for_peers(xh_queue *queue, uint64_t deadline_ns)
{
    xh_result result = XH_OK;
    uint64_t value = 0;
    xh_fence *fence = NULL;
    while (result == XH_OK && (fence = find_open_wait(queue, &value)) != NULL) {
        result = xh_wait_fence(fence, value, xh_time_until(deadline_ns));
        if (result == XH_OK)
            note_reached(queue, fence, value);
        xh_unref_fence(fence);
    }
    return result;
}

void xh_cancel_pending_signals(xh_fence *fence)
{
    xh_acquire_lock(&fence->uses_lock);
    for (xh_fence_use *use = fence->uses.first; use != NULL; use = use->next[XH_USES_OF_FENCE])
        use->signal = 0;
    xh_release_lock(&fence->uses_lock);
}

typedef struct pending_wait {
    uint64_t value; /* 0 if there is none */
    uint64_t previous;
    uint64_t timeout_ns;
} pending_wait;

static pending_wait first_wait_between(xh_fence *fence, uint64_t above, uint64_t limit)
{
    xh_acquire_lock(&fence->uses_lock);
    const xh_fence_use *use = fence->uses.first;
    while (use != NULL && (use->wait <= above || use->wait > limit))
        use = use->next[XH_USES_OF_FENCE];
    const pending_wait found =
        use != NULL ? (pending_wait){use->wait, use->previous, use->timeout_ns} : (pending_wait){0};
    xh_release_lock(&fence->uses_lock);
    return found;
}

/* A signal from the CPU must not pass one that a queue has yet to make. */
static void signal_for_peer(xh_fence *fence, const pending_wait *wait)
{
    const xh_fence_backend *backend = xh_fence_backend_of(fence->provider);
    xh_result result = backend->wait(fence, wait->previous, xh_timeout_or_default(0));
    if (result == XH_OK && backend->wait(fence, wait->value, 0) == XH_ERROR_TIMEOUT)
        result = backend->signal(fence, wait->value);
    xh_log(fence->allocator, result == XH_OK ? XH_LOG_WARNING : XH_LOG_ERROR,
           "a queue waits for fence value %" PRIu64 ", which no peer signalled in time; signalling it gave %s",
           wait->value, xh_result_name(result));
}

void xh_unblock_fence(xh_fence *fence, uint64_t limit)
{
    for (pending_wait wait = first_wait_between(fence, 0, limit); wait.value != 0;
         wait = first_wait_between(fence, wait.value, limit)) {
        /* A peer that has missed one value is not waited for again. */
        const uint64_t timeout_ns = xh_load_u32(&fence->is_abandoned) == 0 ? xh_wait_time(wait.timeout_ns) : 0;
        if (xh_fence_backend_of(fence->provider)->wait(fence, wait.value, timeout_ns) != XH_ERROR_TIMEOUT)
            continue;
        xh_store_u32(&fence->is_abandoned, 1);
        signal_for_peer(fence, &wait);
    }
}
