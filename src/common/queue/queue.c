#include "common/queue/queue.h"

#include "common/queue/awaited.h"
#include "common/util/error.h"
#include "common/util/host.h"

/* How often a destructor repeats a wait that fails, before it takes the device for lost. */
#define DRAIN_ATTEMPTS 1000

static bool has_passed(xh_executor *executor, uint64_t value)
{
    const xh_result result = xh_await((xh_ticket){(xh_queue *)executor, value}, 0);
    return result == XH_OK || result == XH_ERROR_DEVICE_LOST;
}

static xh_result carry_out(xh_executor *executor, uint64_t value, const xh_executor *other_queue)
{
    (void)other_queue;
    xh_queue *queue = (xh_queue *)executor;
    return xh_wait_ticket((xh_ticket){queue, value}, queue->settings.timeout_ns);
}

xh_result xh_begin_queue_call(const xh_allocator *allocator, xh_api api, xh_queue **queue)
{
    if (queue == NULL)
        return XH_FAIL_NULL("queue");
    *queue = NULL;
    return xh_check_api(allocator, api);
}

xh_result xh_new_queue(xh_allocator *allocator, const xh_queue_backend *backend, const xh_queue_settings *settings,
                       size_t size, xh_queue **queue)
{
    if ((settings->lock == NULL) != (settings->unlock == NULL))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "settings.lock and settings.unlock must be given together");
    xh_queue *created = xh_host_allocate(&allocator->settings.host, size);
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    created->executor.has_passed = has_passed;
    created->executor.carry_out = carry_out;
    xh_store_u32(&created->users, 1);
    xh_store_u32(&created->keepers, 1);
    xh_store_pointer(&created->sole_thread, (void *)xh_this_thread());
    created->allocator = allocator;
    created->backend = backend;
    created->settings = *settings;
    if (settings->timeout_ns == 0)
        created->settings.timeout_ns = XH_WAIT_FOREVER;
    xh_mutex_init(&created->submit_mutex);
    xh_mutex_init(&created->mutex);
    xh_mutex_init(&created->callback_mutex);
    *queue = created;
    return XH_OK;
}

static void destroy_chain(xh_queue *queue, xh_commands *commands)
{
    while (commands != NULL) {
        xh_commands *next = commands->next;
        queue->backend->destroy_commands(commands);
        xh_host_free(&queue->allocator->settings.host, commands);
        commands = next;
    }
}

static void end_fence_waits(xh_ticket ticket)
{
    xh_mutex_lock(&ticket.queue->mutex);
    void (*const unblock)(xh_ticket) = ticket.queue->unblock;
    xh_mutex_unlock(&ticket.queue->mutex);
    if (unblock != NULL)
        unblock(ticket);
}

void xh_retain_queue(xh_queue *queue)
{
    if (queue != NULL)
        (void)xh_add_u32(&queue->users, 1);
}

void xh_release_queue(xh_queue *queue)
{
    if (queue == NULL || xh_add_u32(&queue->users, UINT32_MAX) != 1)
        return;
    /* awaited.c says why a wait must not be the last submit. */
    if (queue->awaited.count != 0 && xh_may_submit_unasked(queue))
        (void)xh_submit_commands(queue, NULL, NULL, &(xh_ticket){0});
    /* On vkd3d a wait can lie behind the last ticket. */
    end_fence_waits((xh_ticket){queue, UINT64_MAX});
    xh_drain((xh_ticket){queue, xh_load_u64(&queue->submitted)});
    xh_retire_executor(&queue->executor);
    destroy_chain(queue, queue->oldest);
    destroy_chain(queue, queue->idle);
    while (queue->spare_holds.first != NULL) {
        xh_callback *spare = queue->spare_holds.first;
        queue->spare_holds.first = spare->next;
        xh_host_free(&queue->allocator->settings.host, spare);
    }
    xh_delete_queue(queue);
}

void xh_destroy_queue(xh_queue *queue)
{
    if (queue != NULL)
        xh_drain((xh_ticket){queue, xh_load_u64(&queue->submitted)});
    xh_release_queue(queue);
}

/* Threads. */

const void *xh_this_thread(void)
{
    static XH_THREAD_LOCAL char mark;
    return &mark;
}

bool xh_may_submit_unasked(const xh_queue *queue)
{
    return queue == NULL || !queue->needs_lock || queue->settings.lock != NULL || queue->settings.exclusive ||
           xh_load_pointer(&queue->sole_thread) == xh_this_thread();
}

xh_result xh_check_unasked_submit(const xh_queue *queue)
{
    if (xh_may_submit_unasked(queue))
        return XH_OK;
    return XH_FAIL(XH_ERROR_CONFLICT, "this call must submit, and another thread may be using the native queue: set "
                                      "xh_queue_settings.lock and unlock, or exclusive");
}

void xh_lock_queue(xh_queue *queue)
{
    xh_mutex_lock(&queue->submit_mutex);
    if (queue->settings.lock != NULL)
        queue->settings.lock(queue->settings.context);
}

void xh_unlock_queue(xh_queue *queue)
{
    if (queue->settings.unlock != NULL)
        queue->settings.unlock(queue->settings.context);
    xh_mutex_unlock(&queue->submit_mutex);
}

/* Waiting. */

/* A list that another thread still waits on keeps its place, as reusing it would reset its fence. */
static void retire_locked(xh_queue *queue, uint64_t completed)
{
    if (completed > xh_load_u64(&queue->completed))
        xh_store_u64(&queue->completed, completed);
    completed = xh_load_u64(&queue->completed);
    for (xh_commands *each = queue->oldest; each != NULL && each->value <= completed; each = each->next)
        xh_join_callbacks(&queue->due, &each->callbacks);
    while (queue->oldest != NULL && queue->oldest->value <= completed && queue->oldest->waiters == 0) {
        xh_commands *retired = queue->oldest;
        queue->oldest = retired->next;
        retired->next = queue->idle;
        queue->idle = retired;
    }
    if (queue->oldest == NULL)
        queue->newest = NULL;
}

xh_result xh_await(xh_ticket ticket, uint64_t timeout_ns)
{
    xh_queue *queue = ticket.queue;
    if (queue == NULL)
        return XH_OK;
    xh_mutex_lock(&queue->mutex);
    xh_result result = XH_OK;
    if (ticket.value > xh_load_u64(&queue->completed)) {
        xh_commands *commands = xh_submit_of_locked(ticket);
        commands->waiters++;
        xh_mutex_unlock(&queue->mutex);
        result = queue->backend->wait(commands, xh_wait_time(timeout_ns));
        xh_mutex_lock(&queue->mutex);
        commands->waiters--;
        retire_locked(queue, result == XH_OK ? ticket.value : 0);
    }
    xh_mutex_unlock(&queue->mutex);
    if (xh_load_u32(&queue->is_lost) != 0)
        return XH_FAIL(XH_ERROR_DEVICE_LOST, "the queue's device is lost");
    if (result == XH_ERROR_TIMEOUT && timeout_ns != 0)
        xh_set_error("ticket %" PRIu64 " was not complete after %" PRIu64 " ns", ticket.value,
                     xh_wait_time(timeout_ns));
    return result;
}

void xh_poll_queue(xh_queue *queue)
{
    for (;;) {
        const xh_ticket next = {queue, xh_load_u64(&queue->completed) + 1};
        if (next.value > xh_load_u64(&queue->submitted) || xh_await(next, 0) != XH_OK)
            return;
    }
}

void xh_drain(xh_ticket ticket)
{
    xh_queue *queue = ticket.queue;
    if (queue == NULL)
        return;
    end_fence_waits(ticket);
    xh_result result = xh_await(ticket, XH_WAIT_FOREVER);
    for (uint32_t round = 0; result != XH_OK && result != XH_ERROR_DEVICE_LOST && round < DRAIN_ATTEMPTS; round++) {
        xh_back_off(round);
        result = xh_await(ticket, XH_WAIT_FOREVER);
    }
    if (result != XH_OK) {
        xh_mutex_lock(&queue->mutex);
        xh_store_u32(&queue->is_lost, 1);
        retire_locked(queue, ticket.value);
        xh_mutex_unlock(&queue->mutex);
    }
    (void)xh_run_callbacks(queue, true);
}

xh_result xh_check_ticket(xh_ticket ticket)
{
    if (ticket.value > (ticket.queue != NULL ? xh_load_u64(&ticket.queue->submitted) : 0))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "ticket.value is %" PRIu64 ", which its queue has not given out",
                       ticket.value);
    return XH_OK;
}

static xh_result finish_ticket(xh_ticket ticket, uint64_t timeout_ns)
{
    xh_result result = xh_check_ticket(ticket);
    if (result == XH_OK)
        result = xh_await(ticket, timeout_ns);
    return result == XH_OK && ticket.queue != NULL ? xh_run_callbacks(ticket.queue, false) : result;
}

xh_result xh_wait_ticket(xh_ticket ticket, uint64_t timeout_ns)
{
    const xh_result result = finish_ticket(ticket, timeout_ns);
    if (result == XH_ERROR_TIMEOUT && timeout_ns == 0)
        xh_set_error("ticket %" PRIu64 " is not complete", ticket.value);
    return result;
}

bool xh_poll_ticket(xh_ticket ticket)
{
    return finish_ticket(ticket, 0) == XH_OK;
}

/* Lists. */

static xh_commands *take_idle(xh_queue *queue)
{
    xh_mutex_lock(&queue->mutex);
    xh_commands *commands = queue->idle;
    if (commands != NULL)
        queue->idle = commands->next;
    xh_mutex_unlock(&queue->mutex);
    return commands;
}

static void make_idle(xh_commands *commands)
{
    xh_queue *queue = commands->queue;
    xh_mutex_lock(&queue->mutex);
    commands->next = queue->idle;
    queue->idle = commands;
    xh_mutex_unlock(&queue->mutex);
}

static xh_result open_commands(xh_queue *queue, void *borrowed, bool is_recorded, xh_commands **opened)
{
    *opened = NULL;
    xh_commands *commands = take_idle(queue);
    if (commands == NULL) {
        xh_poll_queue(queue);
        commands = take_idle(queue);
    }
    if (commands == NULL)
        commands = xh_host_allocate(&queue->allocator->settings.host, queue->backend->commands_size);
    if (commands == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *commands =
        (xh_commands){.queue = queue, .native = borrowed, .is_borrowed = borrowed != NULL, .is_recorded = is_recorded};
    const xh_result result = queue->backend->begin(commands);
    if (result == XH_OK)
        *opened = commands;
    else
        destroy_chain(queue, commands);
    return result;
}

xh_result xh_begin_commands(xh_queue *queue, xh_commands **commands)
{
    return open_commands(queue, NULL, true, commands);
}

xh_result xh_borrow_commands(xh_queue *queue, xh_command_list list, xh_commands **commands)
{
    *commands = NULL;
    if (list.native == NULL)
        return XH_FAIL_NULL("the command list");
    if (list.api != queue->allocator->device.info.api)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "the command list and the queue belong to different APIs");
    return open_commands(queue, list.native, true, commands);
}

/* A list that failed is destroyed, since a D3D12 one can never be reset. */
static xh_result end_commands(xh_commands *commands)
{
    xh_result result = commands->failure;
    if (result == XH_OK && commands->is_recorded && !commands->is_borrowed)
        result = commands->queue->backend->end(commands);
    if (result != XH_OK)
        destroy_chain(commands->queue, commands);
    return result;
}

xh_result xh_close_commands(xh_commands *commands)
{
    const xh_result result = end_commands(commands);
    if (result == XH_OK)
        make_idle(commands);
    return result;
}

/* Submitting. */

/* Turns submit->after into a wait for the GPU, or else waits here. */
static xh_result resolve_ticket(xh_queue *queue, xh_submit *submit)
{
    xh_queue *other = submit->after.queue;
    if (other == NULL || other == queue || submit->after.value == 0)
        return XH_OK;
    xh_sync_point point;
    const bool is_sibling = other->allocator == queue->allocator;
    if (is_sibling && !xh_keep_awaited_queue(queue, other))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (is_sibling && other->backend->sync_point(other, submit->after.value, &point)) {
        submit->wait = point;
        return XH_OK;
    }
    return xh_await(submit->after, other->settings.timeout_ns);
}

static xh_result launch(xh_commands *commands, const xh_submit *submit, xh_ticket *ticket)
{
    xh_queue *queue = commands->queue;
    xh_lock_queue(queue);
    if (xh_load_pointer(&queue->sole_thread) != xh_this_thread())
        xh_store_pointer(&queue->sole_thread, NULL);
    const uint64_t value = xh_load_u64(&queue->submitted) + 1;
    commands->value = value;
    xh_result result = queue->backend->submit(commands, submit);
    if (result == XH_OK) {
        result = commands->failure;
        xh_mutex_lock(&queue->mutex);
        *(queue->newest != NULL ? &queue->newest->next : &queue->oldest) = commands;
        queue->newest = commands;
        xh_store_u64(&queue->submitted, value);
        xh_mutex_unlock(&queue->mutex);
        *ticket = (xh_ticket){queue, value};
    }
    xh_unlock_queue(queue);
    return result;
}

xh_result xh_submit_commands(xh_queue *queue, xh_commands *commands, const xh_submit *submit, xh_ticket *ticket)
{
    *ticket = (xh_ticket){0};
    xh_result result = commands != NULL ? end_commands(commands) : open_commands(queue, NULL, false, &commands);
    if (result != XH_OK)
        return result;
    xh_submit resolved = submit != NULL ? *submit : (xh_submit){0};
    result = resolve_ticket(queue, &resolved);
    if (result == XH_OK)
        result = launch(commands, &resolved, ticket);
    if (ticket->queue == NULL)
        destroy_chain(queue, commands);
    return result;
}

xh_result xh_signal_queue(xh_queue *queue, xh_ticket *ticket)
{
    if (ticket == NULL)
        return XH_FAIL_NULL("ticket");
    *ticket = (xh_ticket){0};
    if (queue == NULL)
        return XH_FAIL_NULL("queue");
    xh_poll_queue(queue);
    const xh_result result = xh_submit_commands(queue, NULL, NULL, ticket);
    if (result == XH_OK)
        (void)xh_run_callbacks(queue, false);
    return result;
}

xh_result xh_queue_wait(xh_queue *queue, xh_ticket ticket)
{
    if (queue == NULL)
        return XH_FAIL_NULL("queue");
    xh_result result = xh_check_ticket(ticket);
    xh_submit submit = {.after = ticket};
    if (result == XH_OK)
        result = resolve_ticket(queue, &submit);
    if (result != XH_OK || submit.wait.handle == 0)
        return result;
    submit.after = (xh_ticket){0};
    xh_ticket unused;
    return xh_submit_commands(queue, NULL, &submit, &unused);
}
