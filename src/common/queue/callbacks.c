#include "common/queue/callbacks.h"

#include "common/queue/queue.h"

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
    for (const xh_callback *callback = callbacks->first; callback != NULL; callback = callback->next) {
        if (callback->pending != NULL)
            xh_note_submitted(callback->pending, &queue->executor, ticket.value);
    }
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
