#include "common/share/handover_items.h"

#include "common/pool/label.h"
#include "common/queue/resource_state.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

xh_state xh_handover_state(const xh_queue *queue, const xh_handover_item *item, xh_handover direction)
{
    const xh_allocation *allocation = item->allocation;
    /* As for a transfer, a texture in a known state is no longer new: an upload may have filled it meanwhile. */
    if (item->state == XH_STATE_UNDEFINED && allocation->kind == XH_KIND_TEXTURE &&
        xh_known_state(allocation) != XH_STATE_AUTO)
        return xh_known_state(allocation);
    if (item->state != XH_STATE_AUTO)
        return item->state;
    if (direction == XH_HANDOVER_ACQUIRE)
        return xh_can_name_state(queue, xh_usual_state(allocation)) ? xh_usual_state(allocation) : XH_STATE_COMMON;
    if (allocation->kind == XH_KIND_BUFFER)
        return XH_STATE_COMMON;
    /* Where a texture starts out undefined, to assume that of one that has been written would lose it. */
    const bool is_untouched = (xh_load_u32(&allocation->status) & (XH_STATUS_STATE | XH_STATUS_HANDLE_SEEN)) == 0;
    return is_untouched && queue->allocator->device.textures_start_common ? XH_STATE_COMMON
                                                                          : xh_known_state(allocation);
}

static xh_result blame_item(xh_result result, uint32_t index)
{
    return XH_FAIL(result, "handover.items[%" PRIu32 "]: %s", index, xh_last_error());
}

static xh_result check_handle(const xh_queue *queue, const xh_allocation *allocation)
{
    const xh_result result = xh_check_shared(allocation, "hand over");
    if (result != XH_OK)
        return result;
    if (xh_allocator_of(allocation) != queue->allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is not of the queue's allocator");
    if (allocation->kind == XH_KIND_MEMORY)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is bare memory: record the barriers of what it holds");
    if (xh_shared_memory_of(allocation)->is_listed)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "allocation is named twice");
    xh_shared_memory_of(allocation)->is_listed = true;
    return XH_OK;
}

static xh_result check_handles(const xh_queue *queue, const xh_handover_desc *handover)
{
    xh_result result = XH_OK;
    uint32_t passed = 0;
    while (passed < handover->item_count && (result = check_handle(queue, handover->items[passed].allocation)) == XH_OK)
        passed++;
    for (uint32_t i = 0; i < passed; i++)
        xh_shared_memory_of(handover->items[i].allocation)->is_listed = false;
    return result == XH_OK ? XH_OK : blame_item(result, passed);
}

/* An acquire needs no wait for submitted work, as the fence orders that. */
static xh_result finish_transfers(const xh_allocation *allocation, xh_handover direction, const xh_executor *queue)
{
    if (!xh_may_have_pending(allocation, xh_load_u32(&allocation->status)))
        return XH_OK;
    if (xh_has_pending(allocation, XH_PENDING_STAGING))
        return XH_FAIL(XH_ERROR_IN_USE, "%s has an open staging: commit or cancel it first", xh_label_of(allocation));
    if (xh_has_pending(allocation, XH_PENDING_FREE))
        return XH_FAIL(XH_ERROR_FREED, "%s waits to be freed", xh_label_of(allocation));
    if (direction == XH_HANDOVER_ACQUIRE)
        return xh_finish_pending(allocation, XH_PENDING_UNSUBMITTED, queue);
    const xh_result result = xh_finish_pending(allocation, XH_PENDING_ANY_ACCESS, queue);
    /* The fence does not hold the peer back for a readback that the CPU has yet to make in place. */
    return result == XH_OK ? xh_finish_pending(allocation, XH_PENDING_CPU_READ, NULL) : result;
}

xh_result xh_prepare_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    xh_result result = check_handles(queue, handover);
    for (uint32_t i = 0; result == XH_OK && i < handover->item_count; i++) {
        result = finish_transfers(handover->items[i].allocation, direction, &queue->executor);
        if (result != XH_OK)
            return blame_item(result, i);
    }
    return result;
}

static xh_result check_state(const xh_queue *queue, const xh_handover_item *item, xh_handover direction)
{
    const xh_result result = xh_check_state(item->allocation, item->state, "state");
    if (result != XH_OK)
        return result;
    if (direction == XH_HANDOVER_ACQUIRE && item->state == XH_STATE_UNDEFINED)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "state is XH_STATE_UNDEFINED, in which nothing can be left");
    const xh_state state = xh_handover_state(queue, item, direction);
    if (state == XH_STATE_AUTO)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "state is needed, as crossheap cannot know this texture's; or call xh_set_texture_state");
    if (item->allocation->kind == XH_KIND_TEXTURE && !xh_can_name_state(queue, state))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "state is %d, which this type of queue cannot handle", (int)state);
    return XH_OK;
}

static xh_result check_turn(const xh_allocation *allocation, xh_handover direction)
{
    const xh_shared_memory *shared = xh_shared_memory_of(allocation);
    if ((shared->steps_taken & ~(xh_handover_step(direction, false) | xh_handover_step(direction, true))) != 0)
        return XH_FAIL(XH_ERROR_IN_USE, "the last hand-over of %s failed half-way: repeat that one",
                       xh_label_of(allocation));
    if (shared->last_handover != (uint8_t)direction || xh_load_u32(&shared->has_callers_barriers) != 0)
        return XH_OK;
    const bool is_release = direction == XH_HANDOVER_RELEASE;
    return XH_FAIL(XH_ERROR_IN_USE, "%s is %s already: %s comes next", xh_label_of(allocation),
                   is_release ? "released" : "acquired", is_release ? "xh_acquire" : "xh_release");
}

/* 0 for a point on another fence. */
static uint64_t value_on(const xh_fence *fence, const xh_fence_point *point)
{
    return point->fence == fence && point->created_ns == fence->created_ns ? point->value : 0;
}

/* The peer can give a resource back only after it got it, so a value that dates from before cannot mean that. */
static xh_result check_value_is_new(const xh_allocation *allocation, const xh_handover_desc *handover)
{
    const xh_shared_memory *shared = xh_shared_memory_of(allocation);
    const xh_fence *fence = handover->fence;
    if (shared->last_handover != XH_HANDOVER_RELEASE || handover->reclaim || fence == NULL)
        return XH_OK;
    const uint64_t old =
        xh_max(fence->values.initial, xh_max(value_on(fence, &shared->released), value_on(fence, &shared->acquired)));
    if (handover->value > old)
        return XH_OK;
    return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                   "handover.value is %" PRIu64 ", but the peer's release of %s must come above %" PRIu64
                   "; set handover.reclaim if no peer uses it",
                   handover->value, xh_label_of(allocation), old);
}

xh_result xh_check_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    for (uint32_t i = 0; i < handover->item_count; i++) {
        const xh_handover_item *item = &handover->items[i];
        xh_result result = check_turn(item->allocation, direction);
        if (result == XH_OK && !xh_is_released(item->allocation))
            result = xh_check_usable(item->allocation);
        if (result == XH_OK)
            result = check_state(queue, item, direction);
        if (result == XH_OK && direction == XH_HANDOVER_ACQUIRE)
            result = check_value_is_new(item->allocation, handover);
        if (result != XH_OK)
            return blame_item(result, i);
    }
    return XH_OK;
}

bool xh_are_items_released(const xh_handover_desc *handover)
{
    for (uint32_t i = 0; i < handover->item_count; i++) {
        const xh_shared_memory *shared = xh_shared_memory_of(handover->items[i].allocation);
        if (shared->last_handover != XH_HANDOVER_RELEASE ||
            value_on(handover->fence, &shared->released) != handover->value)
            return false;
    }
    return true;
}

void xh_note_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    const xh_fence *fence = handover->fence;
    const bool is_release = direction == XH_HANDOVER_RELEASE;
    for (uint32_t i = 0; i < handover->item_count; i++) {
        const xh_handover_item *item = &handover->items[i];
        xh_shared_memory *shared = xh_shared_memory_of(item->allocation);
        xh_fence_point *point = is_release ? &shared->released : &shared->acquired;
        if (fence != NULL && handover->value > value_on(fence, point))
            *point = (xh_fence_point){fence, fence->created_ns, handover->value};
        shared->last_handover = (uint8_t)direction;
        shared->steps_taken = 0;
        shared->unfinished_on = NULL;
        if (is_release && xh_load_u32(&shared->has_callers_barriers) == 0)
            xh_note_released(item->allocation);
        else if (is_release || item->allocation->kind == XH_KIND_BUFFER)
            xh_note_state(item->allocation, XH_STATE_COMMON);
        else
            xh_note_state(item->allocation, xh_handover_state(queue, item, direction));
    }
}

xh_result xh_begin_callers_handover(const xh_allocation *allocation)
{
    const xh_result result =
        xh_has_pending(allocation, XH_PENDING_QUEUED) ? xh_finish_pending(allocation, XH_PENDING_QUEUED, NULL) : XH_OK;
    if (result != XH_OK)
        return result;
    xh_store_u32(&xh_shared_memory_of(allocation)->has_callers_barriers, 1);
    /* The public calls take a const handle, as these bits are no part of what the caller sees of it. */
    if (allocation->kind == XH_KIND_TEXTURE)
        xh_note_callers_state((xh_allocation *)allocation);
    else
        xh_note_state((xh_allocation *)allocation, XH_STATE_COMMON);
    return XH_OK;
}
