/* Whether this side may release or acquire each item of a hand-over, and what that leaves behind in the item. */
#ifndef XH_COMMON_HANDOVER_ITEMS_H
#define XH_COMMON_HANDOVER_ITEMS_H

#include "common/share/fence.h"

/* An item's state with its default filled in; XH_STATE_AUTO if it has none. */
xh_state xh_handover_state(const xh_queue *queue, const xh_handover_item *item, xh_handover direction);

/* Checks that each item is a shared resource of the queue's allocator and is named once, and sees through the transfers
 * that must come before the hand-over. */
xh_result xh_prepare_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction);

/* The rest, for items that have passed that: who holds them, their states, and whether the value is new for them. */
xh_result xh_check_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction);

/* Whether all items have been released with this very fence and value. */
bool xh_are_items_released(const xh_handover_desc *handover);

/* For a hand-over whose submits have all gone through. */
void xh_note_items(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction);

/* For a barrier in the caller's own commands. Those may run later, often or never, so from here on crossheap does not
 * know who holds the resource, nor its state. Queued transfers are submitted first, or else it fails. */
xh_result xh_begin_callers_handover(const xh_allocation *allocation);

/* The bit of xh_shared_memory.steps_taken for one of a hand-over's two submits. */
static inline uint32_t xh_handover_step(xh_handover direction, bool uses_fence)
{
    return UINT32_C(1) << (2 * direction + uses_fence);
}

#endif
