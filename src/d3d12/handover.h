/* The state transitions of an ownership transfer. */
#ifndef XH_D3D12_HANDOVER_H
#define XH_D3D12_HANDOVER_H

#include "common/share/handover.h"
#include "d3d12/describe.h"

xh_result xh_d3d12_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_ticket *ticket);

/* Records an item's transition to or from COMMON. */
xh_record_item xh_d3d12_record_item;

/* Whether any item has a transition to record. */
bool xh_d3d12_needs_transitions(const xh_queue *queue, const xh_handover_desc *handover, xh_handover direction);

#endif
