/* Releasing shared resources to another side, and acquiring them from it. */
#include "common/share/handover.h"

#include "common/queue/hold.h"
#include "common/queue/resource_state.h"
#include "common/share/cpu_fence.h"
#include "common/share/fence_uses.h"
#include "common/share/sync_file_handover.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

static xh_result begin_call(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    if (queue == NULL || handover == NULL)
        return XH_FAIL_NULL(queue == NULL ? "queue" : "handover");
    if (handover->fence == NULL && handover->item_count == 0)
        return XH_FAIL_NULL("handover.fence");
    if (handover->items == NULL && handover->item_count > 0)
        return XH_FAIL_NULL("handover.items");
    if (handover->fence != NULL && handover->sync_file != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT, "handover.fence and handover.sync_file are both set");
    if (handover->fence != NULL && handover->fence->allocator != queue->allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "handover.fence is not of the queue's allocator");
    if (handover->value == UINT64_MAX)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "handover.value is UINT64_MAX, which means a lost device");
    return xh_prepare_items(queue, handover, direction);
}

/* Submitting. */

static xh_sync_point point_on(const xh_fence *fence, uint64_t value)
{
    return (xh_sync_point){value != 0 ? fence->native : 0, value};
}

/* Keeps what the barriers name alive until they have run, even if the caller frees it. */
static xh_result hold_items(xh_queue *queue, const xh_handover_desc *handover, xh_callback_list *holds)
{
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < handover->item_count; i++) {
        xh_allocation *allocation = handover->items[i].allocation;
        if (xh_allocator_of(allocation) != queue->allocator)
            allocation = xh_shared_memory_of(allocation)->underlying;
        (void)xh_begin_access(allocation, true);
        result = xh_hold(queue, allocation, XH_PENDING_SUBMITTED, NULL, holds);
        xh_end_access(allocation, true);
    }
    return result;
}

static xh_result submit_step(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_record_item *record, bool uses_fence, xh_ticket *ticket)
{
    const uint32_t step = xh_handover_step(direction, uses_fence);
    xh_commands *commands = NULL;
    if (record != NULL && handover->item_count > 0) {
        const xh_result result = xh_begin_commands(queue, &commands);
        if (result != XH_OK)
            return result;
        for (uint32_t i = 0; i < handover->item_count; i++) {
            if ((xh_shared_memory_of(handover->items[i].allocation)->steps_taken & step) == 0)
                record(commands, &handover->items[i], direction);
        }
    }
    xh_fence_use *use = handover->fence != NULL ? handover->fence->submitting : NULL;
    xh_shared_memory *first =
        uses_fence && handover->item_count > 0 ? xh_shared_memory_of(handover->items[0].allocation) : NULL;
    xh_submit submit = first != NULL ? first->submit : (xh_submit){0};
    if (use != NULL && uses_fence && xh_is_gpu_fence(use->fence)) {
        submit.wait = point_on(handover->fence, xh_max(use->wait, use->waits_for_previous ? use->previous : 0));
        submit.signal = point_on(handover->fence, use->signal);
    }
    const xh_result result = xh_submit_commands(queue, commands, &submit, ticket);
    if (ticket->queue == NULL)
        return result;
    if (use != NULL)
        use->ticket = *ticket;
    if (first != NULL)
        first->ticket = *ticket;
    for (uint32_t i = 0; i < handover->item_count; i++)
        xh_shared_memory_of(handover->items[i].allocation)->steps_taken |= step;
    return result;
}

xh_result xh_submit_handover(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_record_item *record, bool uses_fence, xh_ticket *ticket)
{
    *ticket = (xh_ticket){0};
    xh_callback_list holds = {0};
    /* Recycles what earlier hand-overs have left with their tickets. The queue polls when it runs out of lists. */
    (void)xh_run_callbacks(queue, false);
    xh_result result = record != NULL ? hold_items(queue, handover, &holds) : XH_OK;
    if (result == XH_OK)
        result = submit_step(queue, handover, direction, record, uses_fence, ticket);
    xh_end_holds(*ticket, &holds);
    return result;
}

static xh_result hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket)
{
    const xh_result result = xh_fence_backend_of(queue->allocator)->hand_over(queue, handover, direction, ticket);
    if (result == XH_OK)
        xh_note_items(queue, handover, direction);
    return result;
}

xh_result xh_start_handover(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket)
{
    *ticket = (xh_ticket){0};
    xh_result result = xh_prepare_items(queue, handover, direction);
    if (result == XH_OK)
        result = xh_check_items(queue, handover, direction);
    return result == XH_OK ? hand_over(queue, handover, direction, ticket) : result;
}

/* Says what the queue waits for and signals. A release must not pass what this side has put on another queue: its
 * signal would end those waits, and announce those releases, too early. */
static void plan_use(xh_fence_use *use, const xh_handover_desc *handover, xh_handover direction)
{
    xh_fence *fence = use->fence;
    fence->spans_queues |= fence->last_queue != NULL && fence->last_queue != use->queue;
    fence->last_queue = use->queue;
    use->signal = direction == XH_HANDOVER_RELEASE ? handover->value : 0;
    use->position = xh_load_u64(&use->queue->submitted) + 1;
    use->previous = fence->values.released;
    use->timeout_ns = xh_timeout_or_default(handover->timeout_ns);
    if (!xh_is_gpu_fence(fence))
        return;
    if (direction == XH_HANDOVER_ACQUIRE) {
        use->wait = handover->value;
    } else if (fence->spans_queues) {
        use->wait = fence->values.acquired;
        use->waits_for_previous = true;
    }
}

static xh_result submit_locked(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                               xh_ticket *ticket)
{
    xh_fence *fence = handover->fence;
    xh_fence_use *use = xh_begin_fence_use(fence, queue);
    if (use == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    plan_use(use, handover, direction);
    fence->submitting = use;
    const xh_result result = hand_over(queue, handover, direction, ticket);
    if (ticket->queue != NULL)
        use->ticket = *ticket;
    if (result != XH_OK)
        use->signal = 0;
    xh_end_fence_use(use);
    return result;
}

/* Releasing. */

/* A fence on the CPU is signalled for a release when its queue is next looked at, which another queue cannot do. */
static xh_result check_cpu_order_locked(const xh_queue *queue, const xh_fence *fence, uint64_t reached)
{
    if (xh_is_gpu_fence(fence) || reached >= fence->values.released || fence->releasing_queue == queue)
        return XH_OK;
    return XH_FAIL(XH_ERROR_IN_USE, "the release with %" PRIu64 " has not finished on another queue: repeat that first",
                   fence->values.released);
}

static xh_result release_locked(xh_queue *queue, const xh_handover_desc *handover, xh_ticket *ticket)
{
    xh_fence *fence = handover->fence;
    uint64_t reached = 0;
    xh_value_range passed = {0};
    xh_result result = xh_get_fence_value(fence, &reached);
    if (result == XH_OK)
        result = xh_check_release_value(&fence->values, reached, handover->value, &passed);
    if (result == XH_OK)
        result = check_cpu_order_locked(queue, fence, reached);
    if (result == XH_OK)
        result = xh_check_items(queue, handover, XH_HANDOVER_RELEASE);
    if (result == XH_OK)
        result = submit_locked(queue, handover, XH_HANDOVER_RELEASE, ticket);
    if (result != XH_OK)
        return result;
    xh_note_release_value(&fence->values, passed);
    fence->releasing_queue = queue;
    fence->release_ticket = *ticket;
    if (!xh_is_gpu_fence(fence) && passed.first < passed.last)
        xh_note_skipped_values(fence->cpu, (xh_value_range){passed.first, passed.last - 1});
    return XH_OK;
}

/* Whether the call repeats a release on the CPU that was submitted, and whose wait then failed. */
static bool is_repeat_locked(const xh_queue *queue, const xh_handover_desc *handover)
{
    const xh_fence *fence = handover->fence;
    return !xh_is_gpu_fence(fence) && fence->releasing_queue == queue && handover->value <= fence->values.released &&
           handover->value > xh_load_u64(&fence->confirmed) && xh_are_items_released(handover);
}

/* The ticket's callback would signal the value too, but an earlier callback that fails holds it back. */
static xh_result finish_on_cpu(xh_fence *fence, uint64_t value, xh_ticket ticket, uint64_t timeout_ns)
{
    if (xh_cpu_fence_value(fence->cpu) >= value)
        return XH_OK;
    xh_result result = xh_check_ticket(ticket);
    if (result == XH_OK)
        result = xh_await(ticket, xh_timeout_or_default(timeout_ns));
    if (result == XH_ERROR_DEVICE_LOST)
        xh_cancel_pending_signals(fence);
    if (result != XH_OK)
        return result;
    xh_raise_cpu_fence(fence->cpu, value);
    (void)xh_run_callbacks(ticket.queue, false);
    return XH_OK;
}

xh_result xh_release(xh_queue *queue, const xh_handover_desc *handover)
{
    if (handover != NULL && handover->sync_file != NULL)
        *handover->sync_file = -1;
    xh_result result = begin_call(queue, handover, XH_HANDOVER_RELEASE);
    if (result != XH_OK)
        return result;
    xh_fence *fence = handover->fence;
    if (fence == NULL)
        return xh_release_without_fence(queue, handover);
    xh_ticket ticket = {0};
    xh_mutex_lock(&fence->handover_mutex);
    if (is_repeat_locked(queue, handover))
        ticket = fence->release_ticket;
    else
        result = release_locked(queue, handover, &ticket);
    xh_mutex_unlock(&fence->handover_mutex);
    if (result != XH_OK || xh_is_gpu_fence(fence))
        return result;
    result = finish_on_cpu(fence, handover->value, ticket, handover->timeout_ns);
    if (result == XH_OK)
        xh_raise_u64(&fence->confirmed, handover->value);
    return result;
}

/* Acquiring. */

static xh_result check_acquire_locked(const xh_queue *queue, const xh_handover_desc *handover)
{
    const xh_fence *fence = handover->fence;
    xh_result result = handover->reclaim ? XH_OK : xh_check_acquire_value(&fence->values, handover->value);
    if (result == XH_OK)
        result = xh_check_items(queue, handover, XH_HANDOVER_ACQUIRE);
    if (result == XH_OK && !handover->reclaim && handover->item_count > 0 && !xh_is_gpu_fence(fence) &&
        xh_was_value_skipped(fence->cpu, handover->value))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "handover.value is %" PRIu64
                       ", which no side has released: a release with a higher one passed it",
                       handover->value);
    return result;
}

/* The peer may be waiting for a release of ours that timed out, so that comes first. */
static xh_result wait_on_cpu(const xh_queue *queue, const xh_handover_desc *handover)
{
    xh_fence *fence = handover->fence;
    xh_mutex_lock(&fence->handover_mutex);
    xh_result result = check_acquire_locked(queue, handover);
    const uint64_t released = fence->releasing_queue == queue ? fence->values.released : 0;
    const xh_ticket ticket = fence->release_ticket;
    xh_mutex_unlock(&fence->handover_mutex);
    const uint64_t deadline_ns = xh_deadline_after(xh_timeout_or_default(handover->timeout_ns));
    if (result == XH_OK)
        result = finish_on_cpu(fence, xh_min(released, handover->value), ticket, handover->timeout_ns);
    return result == XH_OK ? xh_wait_fence(fence, handover->value, xh_time_until(deadline_ns)) : result;
}

xh_result xh_acquire(xh_queue *queue, const xh_handover_desc *handover)
{
    xh_result result = begin_call(queue, handover, XH_HANDOVER_ACQUIRE);
    if (result == XH_OK && handover->fence == NULL)
        return xh_acquire_without_fence(queue, handover);
    if (result == XH_OK && !xh_is_gpu_fence(handover->fence))
        result = wait_on_cpu(queue, handover);
    if (result != XH_OK)
        return result;
    xh_fence *fence = handover->fence;
    xh_ticket ticket = {0};
    xh_mutex_lock(&fence->handover_mutex);
    /* After a wait on the CPU this is the second check, as the wrong release may be what ended the wait. */
    result = check_acquire_locked(queue, handover);
    if (result == XH_OK && (xh_is_gpu_fence(fence) || handover->item_count > 0))
        result = submit_locked(queue, handover, XH_HANDOVER_ACQUIRE, &ticket);
    if (result == XH_OK)
        fence->values.acquired = xh_max(fence->values.acquired, handover->value);
    xh_mutex_unlock(&fence->handover_mutex);
    return result;
}
