#include "d3d12/handover.h"

#include "d3d12/queue.h"
#include "d3d12/queue_commands.h"

/* What decays to COMMON between lists leaves it by itself. */
static bool needs_transition(const xh_queue *queue, const xh_handover_item *item, xh_handover direction)
{
    return !xh_d3d12_decays(queue, item->allocation) &&
           xh_d3d12_state(xh_handover_state(queue, item, direction)) != D3D12_RESOURCE_STATE_COMMON;
}

bool xh_d3d12_needs_transitions(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction)
{
    for (uint32_t i = 0; i < handover->item_count; i++) {
        if (needs_transition(queue, &handover->items[i], direction))
            return true;
    }
    return false;
}

void xh_d3d12_record_item(xh_commands *commands, const xh_handover_item *item, xh_handover direction)
{
    if (!needs_transition(commands->queue, item, direction))
        return;
    const xh_state state = xh_handover_state(commands->queue, item, direction);
    const xh_barrier barrier = {
        .resource = xh_resource_of(item->allocation),
        .before = direction == XH_HANDOVER_RELEASE ? state : XH_STATE_COMMON,
        .after = direction == XH_HANDOVER_RELEASE ? XH_STATE_COMMON : state,
    };
    xh_record_barriers(commands, &barrier, 1);
}

xh_result xh_d3d12_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_ticket *ticket)
{
    xh_record_item *record = xh_d3d12_needs_transitions(queue, handover, direction) ? xh_d3d12_record_item : NULL;
    return xh_submit_handover(queue, handover, direction, record, true, ticket);
}
