#include "common/queue/awaited.h"

typedef struct awaited_queue {
    xh_queue *queue;
    uint64_t last_wait; /* no later submit of the waiting queue names it; UINT64_MAX while it is in use */
} awaited_queue;

static void let_go(xh_queue *queue)
{
    if (xh_add_u32(&queue->keepers, UINT32_MAX) != 1)
        return;
    queue->backend->destroy(queue);
    xh_mutex_destroy(&queue->callback_mutex);
    xh_mutex_destroy(&queue->mutex);
    xh_mutex_destroy(&queue->submit_mutex);
    xh_host_free(&queue->allocator->settings.host, queue);
}

/* It takes a submit after the last wait, as Mesa still touches a semaphore after it signals that wait's fence. */
static bool is_needed(const xh_queue *queue, awaited_queue *awaited)
{
    if (awaited->last_wait == UINT64_MAX && xh_load_u32(&awaited->queue->users) == 0)
        awaited->last_wait = xh_load_u64(&queue->submitted);
    return xh_load_u64(&queue->completed) <= awaited->last_wait;
}

bool xh_keep_awaited_queue(xh_queue *queue, xh_queue *other)
{
    xh_array *all = &queue->awaited;
    bool is_kept = false;
    xh_mutex_lock(&queue->submit_mutex);
    for (uint32_t i = all->count; i-- > 0;) {
        awaited_queue *each = XH_ITEM(all, awaited_queue, i);
        is_kept |= each->queue == other;
        if (!is_needed(queue, each)) {
            let_go(each->queue);
            *each = *XH_ITEM(all, awaited_queue, --all->count);
        }
    }
    if (!is_kept && XH_RESERVE(&queue->allocator->settings.host, all, awaited_queue, 1)) {
        (void)xh_add_u32(&other->keepers, 1);
        *XH_PUSH(all, awaited_queue) = (awaited_queue){other, UINT64_MAX};
        is_kept = true;
    }
    xh_mutex_unlock(&queue->submit_mutex);
    return is_kept;
}

void xh_delete_queue(xh_queue *queue)
{
    for (uint32_t i = 0; i < queue->awaited.count; i++)
        let_go(XH_ITEM(&queue->awaited, awaited_queue, i)->queue);
    xh_host_free(&queue->allocator->settings.host, queue->awaited.items);
    let_go(queue);
}
