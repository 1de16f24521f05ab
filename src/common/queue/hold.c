#include "common/queue/hold.h"

#include "common/queue/queue.h"
#include "common/util/host.h"

/* A queue keeps this many for reuse, so that a steady frame allocates none. */
#define MAX_SPARE_HOLDS 1024

typedef struct hold {
    xh_callback callback;
    xh_pending pending;
    xh_queue *queue;
} hold;

static hold *new_hold(xh_queue *queue)
{
    xh_acquire_lock(&queue->spare_holds.lock);
    xh_callback *spare = queue->spare_holds.first;
    if (spare != NULL) {
        queue->spare_holds.first = spare->next;
        queue->spare_holds.count--;
    }
    xh_release_lock(&queue->spare_holds.lock);
    return spare != NULL ? (hold *)spare : xh_host_allocate(&queue->allocator->settings.host, sizeof(hold));
}

static void delete_hold(hold *ended)
{
    xh_queue *queue = ended->queue;
    xh_acquire_lock(&queue->spare_holds.lock);
    const bool is_kept = queue->spare_holds.count < MAX_SPARE_HOLDS;
    if (is_kept) {
        ended->callback.next = queue->spare_holds.first;
        queue->spare_holds.first = &ended->callback;
        queue->spare_holds.count++;
    }
    xh_release_lock(&queue->spare_holds.lock);
    if (!is_kept)
        xh_host_free(&queue->allocator->settings.host, ended);
}

static xh_result end_hold(xh_callback *callback, bool is_last_chance)
{
    (void)is_last_chance;
    xh_remove_pending(callback->pending);
    delete_hold((hold *)callback);
    return XH_OK;
}

xh_result xh_hold(xh_queue *queue, xh_allocation *allocation, xh_pending_kind kind, xh_executor *executor,
                  xh_callback_list *holds)
{
    hold *created = new_hold(queue);
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    created->queue = queue;
    const xh_result result = xh_add_pending(&created->pending, allocation, kind, executor);
    if (result != XH_OK) {
        delete_hold(created);
        return result;
    }
    created->callback = (xh_callback){.run = end_hold, .pending = &created->pending};
    xh_join_callbacks(holds, &(xh_callback_list){&created->callback, &created->callback});
    return XH_OK;
}

void xh_end_holds(xh_ticket ticket, xh_callback_list *holds)
{
    if (ticket.queue != NULL)
        xh_add_callbacks(ticket, holds);
    while (holds->first != NULL) {
        hold *withdrawn = (hold *)holds->first;
        holds->first = withdrawn->callback.next;
        xh_withdraw_pending(&withdrawn->pending);
        delete_hold(withdrawn);
    }
}

xh_result xh_new_deferred_free(xh_queue *queue, xh_allocation *allocation, xh_callback_list *holds)
{
    *holds = (xh_callback_list){0};
    xh_result result = xh_check_handle(allocation, "free");
    if (result != XH_OK)
        return result;
    (void)xh_begin_access(allocation, true);
    result = xh_hold(queue, allocation, XH_PENDING_FREE, NULL, holds);
    xh_end_access(allocation, false);
    return result;
}

xh_result xh_free_after(xh_ticket ticket, xh_allocation *allocation)
{
    xh_result result = xh_check_ticket(ticket);
    if (result != XH_OK || allocation == NULL)
        return result;
    if (ticket.queue == NULL) {
        xh_free(allocation);
        return XH_OK;
    }
    xh_callback_list holds;
    result = xh_new_deferred_free(ticket.queue, allocation, &holds);
    if (result != XH_OK)
        return result;
    xh_end_holds(ticket, &holds);
    if (xh_is_known_complete(ticket))
        (void)xh_run_callbacks(ticket.queue, false);
    return XH_OK;
}
