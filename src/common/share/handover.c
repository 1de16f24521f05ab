/* Releasing shared resources to another side, and acquiring them from it. */
#include "common/share/handover.h"

#include "common/queue/resource_state.h"
#include "common/share/cpu_fence.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

xh_state xh_handover_state(const xh_queue *queue, const xh_handover_item *item, xh_handover direction)
{
    const xh_allocation *allocation = item->allocation;
    if (item->state != XH_STATE_AUTO)
        return item->state;
    if (direction == XH_HANDOVER_ACQUIRE)
        return xh_can_name_state(queue, xh_usual_state(allocation)) ? xh_usual_state(allocation) : XH_STATE_COMMON;
    if (allocation->kind == XH_KIND_BUFFER)
        return XH_STATE_COMMON;
    /* Where a texture starts out undefined, to assume that of one that has been written would lose it. */
    const xh_state noted = xh_noted_state(allocation);
    const bool starts_common = queue->allocator->device.textures_start_common && !xh_is_in_callers_state(allocation);
    return noted == XH_STATE_AUTO && starts_common ? XH_STATE_COMMON : noted;
}

static xh_result check_item(const xh_queue *queue, const xh_handover_item *item, xh_handover direction)
{
    xh_result result = xh_check_shared(item->allocation, "hand over");
    if (result != XH_OK)
        return result;
    if (xh_allocator_of(item->allocation) != queue->allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is not of the queue's allocator");
    if (item->allocation->kind == XH_KIND_MEMORY)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is bare memory: record the barriers of what it holds");
    result = xh_check_state(item->allocation, item->state, "state");
    if (result != XH_OK)
        return result;
    if (direction == XH_HANDOVER_ACQUIRE && item->state == XH_STATE_UNDEFINED)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "state is XH_STATE_UNDEFINED, in which nothing can be left");
    const xh_state state = xh_handover_state(queue, item, direction);
    if (state == XH_STATE_AUTO)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "state is needed, as crossheap has never touched this texture");
    if (item->allocation->kind == XH_KIND_TEXTURE && !xh_can_name_state(queue, state))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "state is %d, which this type of queue cannot handle", (int)state);
    return XH_OK;
}

static xh_result check_handover(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    if (queue == NULL || handover == NULL)
        return XH_FAIL_NULL(queue == NULL ? "queue" : "handover");
    if (handover->fence == NULL)
        return XH_FAIL_NULL("handover.fence");
    if (handover->items == NULL && handover->item_count > 0)
        return XH_FAIL_NULL("handover.items");
    if (handover->fence->allocator != queue->allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "handover.fence is not of the queue's allocator");
    for (uint32_t i = 0; i < handover->item_count; i++) {
        const xh_result result = check_item(queue, &handover->items[i], direction);
        if (result != XH_OK)
            return XH_FAIL(result, "handover.items[%" PRIu32 "]: %s", i, xh_last_error());
    }
    return XH_OK;
}

static uint32_t steps_taken(const xh_handover_desc *handover, uint32_t index)
{
    const xh_shared_memory *shared = xh_shared_memory_of(handover->items[index].allocation);
    return shared->unfinished_fence == handover->fence && shared->unfinished_value == handover->value
               ? shared->steps_taken
               : 0;
}

static void note_step(const xh_handover_desc *handover, uint32_t step)
{
    for (uint32_t i = 0; i < handover->item_count; i++) {
        xh_shared_memory *shared = xh_shared_memory_of(handover->items[i].allocation);
        shared->steps_taken = steps_taken(handover, i) | step;
        shared->unfinished_fence = handover->fence;
        shared->unfinished_value = handover->value;
    }
}

static void forget_steps(const xh_handover_desc *handover)
{
    for (uint32_t i = 0; i < handover->item_count; i++)
        xh_shared_memory_of(handover->items[i].allocation)->steps_taken = 0;
}

xh_result xh_submit_handover(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_record_item *record, bool uses_fence, xh_ticket *ticket)
{
    const uint32_t step = UINT32_C(1) << (2 * direction + uses_fence);
    xh_commands *commands = NULL;
    *ticket = (xh_ticket){0};
    if (record != NULL && handover->item_count > 0) {
        const xh_result result = xh_begin_commands(queue, &commands);
        if (result != XH_OK)
            return result;
        for (uint32_t i = 0; i < handover->item_count; i++) {
            if ((steps_taken(handover, i) & step) == 0)
                record(commands, &handover->items[i], direction);
        }
    }
    xh_submit submit = {0};
    /* Every fence has reached 0. */
    if (uses_fence && xh_is_gpu_fence(handover->fence) && handover->value != 0)
        *(direction == XH_HANDOVER_ACQUIRE ? &submit.wait : &submit.signal) =
            (xh_sync_point){handover->fence->native, handover->value};
    const xh_result result = xh_submit_commands(queue, commands, &submit, ticket);
    if (ticket->queue != NULL)
        note_step(handover, step);
    return result;
}

static xh_result hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket)
{
    const xh_result result = xh_sharing_of(queue->allocator)->fences->hand_over(queue, handover, direction, ticket);
    for (uint32_t i = 0; result == XH_OK && i < handover->item_count; i++) {
        const xh_handover_item *item = &handover->items[i];
        const xh_state state =
            direction == XH_HANDOVER_ACQUIRE ? xh_handover_state(queue, item, direction) : XH_STATE_COMMON;
        if (item->allocation->kind == XH_KIND_TEXTURE)
            xh_note_state(item->allocation, state);
    }
    return result;
}

static xh_result check_rising(xh_fence *fence, uint64_t value)
{
    if (value == UINT64_MAX)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "handover.value is UINT64_MAX, which means a lost device");
    uint64_t reached = 0;
    const xh_result result = xh_get_fence_value(fence, &reached);
    const uint64_t highest = xh_max(reached, xh_load_u64(&fence->last_released));
    if (result == XH_OK && value <= highest)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "handover.value is %" PRIu64 ", and must rise above %" PRIu64, value,
                       highest);
    return result;
}

xh_result xh_release(xh_queue *queue, const xh_handover_desc *handover)
{
    xh_result result = check_handover(queue, handover, XH_HANDOVER_RELEASE);
    if (result != XH_OK)
        return result;
    xh_fence *fence = handover->fence;
    xh_ticket ticket = {0};
    result = check_rising(fence, handover->value);
    if (result == XH_OK)
        result = hand_over(queue, handover, XH_HANDOVER_RELEASE, &ticket);
    if (result == XH_OK && !xh_is_gpu_fence(fence))
        result = xh_await(ticket, xh_timeout_or_default(handover->timeout_ns));
    if (result != XH_OK)
        return result;
    forget_steps(handover);
    if (xh_is_gpu_fence(fence))
        xh_raise_u64(&fence->last_released, handover->value);
    else
        xh_raise_cpu_fence(fence->cpu, handover->value);
    return XH_OK;
}

xh_result xh_acquire(xh_queue *queue, const xh_handover_desc *handover)
{
    xh_result result = check_handover(queue, handover, XH_HANDOVER_ACQUIRE);
    if (result != XH_OK)
        return result;
    if (!xh_is_gpu_fence(handover->fence)) {
        result = xh_wait_fence(handover->fence, handover->value, xh_timeout_or_default(handover->timeout_ns));
        if (result != XH_OK || handover->item_count == 0)
            return result;
    }
    xh_ticket ticket = {0};
    result = hand_over(queue, handover, XH_HANDOVER_ACQUIRE, &ticket);
    if (result == XH_OK)
        forget_steps(handover);
    return result;
}
