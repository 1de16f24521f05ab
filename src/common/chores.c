/* What the CPU does once a ticket is complete, and the deferred free. */
#include "common/error.h"
#include "common/host.h"
#include "common/queue.h"

void xh_join_chores(xh_chore_list *list, xh_chore_list *more)
{
    if (more->first == NULL)
        return;
    *(list->first != NULL ? &list->last->next : &list->first) = more->first;
    list->last = more->last;
    *more = (xh_chore_list){0};
}

void xh_add_chores(xh_ticket ticket, xh_chore_list *chores)
{
    xh_queue *queue = ticket.queue;
    xh_mutex_lock(&queue->mutex);
    const bool is_due = ticket.value <= xh_load_u64(&queue->completed);
    xh_join_chores(is_due ? &queue->due : &xh_submit_of_locked(ticket)->chores, chores);
    xh_mutex_unlock(&queue->mutex);
}

/* Holding chore_mutex throughout means that nobody returns while another thread is still at a chore that was due. */
xh_result xh_run_chores(xh_queue *queue, bool is_last_chance)
{
    xh_mutex_lock(&queue->chore_mutex);
    xh_mutex_lock(&queue->mutex);
    xh_chore_list due = queue->due;
    queue->due = (xh_chore_list){0};
    xh_mutex_unlock(&queue->mutex);

    xh_result result = XH_OK;
    while (due.first != NULL) {
        xh_chore *next = due.first->next;
        result = due.first->run(due.first, is_last_chance);
        if (result != XH_OK && !is_last_chance)
            break;
        due.first = next;
    }
    if (due.first != NULL) {
        xh_mutex_lock(&queue->mutex);
        xh_join_chores(&due, &queue->due);
        queue->due = due;
        xh_mutex_unlock(&queue->mutex);
    }
    xh_mutex_unlock(&queue->chore_mutex);
    return result;
}

void xh_catch_up(xh_queue *queue)
{
    xh_poll_queue(queue);
    (void)xh_run_chores(queue, false);
}

typedef struct deferred_free {
    xh_chore chore;
    xh_allocation *allocation;
    xh_host_allocator host;
} deferred_free;

static xh_result run_deferred_free(xh_chore *chore, bool is_last_chance)
{
    (void)is_last_chance;
    const deferred_free deferred = *(deferred_free *)chore;
    xh_free(deferred.allocation);
    xh_host_free(&deferred.host, chore);
    return XH_OK;
}

xh_result xh_new_deferred_free(xh_allocation *allocation, xh_chore_list *chores)
{
    const xh_result result = xh_check_handle(allocation, "free");
    if (result != XH_OK)
        return result;
    const xh_host_allocator *host = &xh_allocator_of(allocation)->settings.host;
    deferred_free *deferred = xh_host_allocate(host, sizeof(*deferred));
    if (deferred == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *deferred = (deferred_free){{.run = run_deferred_free}, allocation, *host};
    *chores = (xh_chore_list){&deferred->chore, &deferred->chore};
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
    xh_chore_list chores;
    result = xh_new_deferred_free(allocation, &chores);
    if (result != XH_OK)
        return result;
    xh_add_chores(ticket, &chores);
    if (ticket.value <= xh_load_u64(&ticket.queue->completed))
        (void)xh_run_chores(ticket.queue, false);
    return XH_OK;
}
