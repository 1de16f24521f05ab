/* What the CPU does once a ticket is complete, and the deferred free. */
#include "common/queue/queue.h"
#include "common/util/error.h"
#include "common/util/host.h"

void xh_join_callbacks(xh_callback_list *list, xh_callback_list *more)
{
    if (more->first == NULL)
        return;
    *(list->first != NULL ? &list->last->next : &list->first) = more->first;
    list->last = more->last;
    *more = (xh_callback_list){0};
}

void xh_add_callbacks(xh_ticket ticket, xh_callback_list *callbacks)
{
    xh_queue *queue = ticket.queue;
    xh_mutex_lock(&queue->mutex);
    const bool is_due = ticket.value <= xh_load_u64(&queue->completed);
    xh_join_callbacks(is_due ? &queue->due : &xh_submit_of_locked(ticket)->callbacks, callbacks);
    xh_mutex_unlock(&queue->mutex);
}

/* Holding callback_mutex throughout means that nobody returns while another thread is still at a callback that was due.
 */
xh_result xh_run_callbacks(xh_queue *queue, bool is_last_chance)
{
    xh_mutex_lock(&queue->callback_mutex);
    xh_mutex_lock(&queue->mutex);
    xh_callback_list due = queue->due;
    queue->due = (xh_callback_list){0};
    xh_mutex_unlock(&queue->mutex);

    xh_result result = XH_OK;
    while (due.first != NULL) {
        xh_callback *next = due.first->next;
        result = due.first->run(due.first, is_last_chance);
        if (result != XH_OK && !is_last_chance)
            break;
        due.first = next;
    }
    if (due.first != NULL) {
        xh_mutex_lock(&queue->mutex);
        xh_join_callbacks(&due, &queue->due);
        queue->due = due;
        xh_mutex_unlock(&queue->mutex);
    }
    xh_mutex_unlock(&queue->callback_mutex);
    return result;
}

void xh_catch_up(xh_queue *queue)
{
    xh_poll_queue(queue);
    (void)xh_run_callbacks(queue, false);
}

typedef struct deferred_free {
    xh_callback callback;
    xh_allocation *allocation;
    xh_host_allocator host;
} deferred_free;

static xh_result run_deferred_free(xh_callback *callback, bool is_last_chance)
{
    (void)is_last_chance;
    const deferred_free deferred = *(deferred_free *)callback;
    xh_free(deferred.allocation);
    xh_host_free(&deferred.host, callback);
    return XH_OK;
}

xh_result xh_new_deferred_free(xh_allocation *allocation, xh_callback_list *callbacks)
{
    const xh_result result = xh_check_handle(allocation, "free");
    if (result != XH_OK)
        return result;
    const xh_host_allocator *host = &xh_allocator_of(allocation)->settings.host;
    deferred_free *deferred = xh_host_allocate(host, sizeof(*deferred));
    if (deferred == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *deferred = (deferred_free){{.run = run_deferred_free}, allocation, *host};
    *callbacks = (xh_callback_list){&deferred->callback, &deferred->callback};
    xh_change_status(allocation, XH_STATUS_FIXED, 0);
    return XH_OK;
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
    xh_callback_list callbacks;
    result = xh_new_deferred_free(allocation, &callbacks);
    if (result != XH_OK)
        return result;
    xh_add_callbacks(ticket, &callbacks);
    if (ticket.value <= xh_load_u64(&ticket.queue->completed))
        (void)xh_run_callbacks(ticket.queue, false);
    return XH_OK;
}
