/* The steps of a hand-over that the backends share. */
#ifndef XH_COMMON_HANDOVER_H
#define XH_COMMON_HANDOVER_H

#include "common/share/handover_items.h"

typedef void xh_record_item(xh_commands *commands, const xh_handover_item *item, xh_handover direction);

/* One submit, with what `record` makes of each item; a null `record` records nothing. If `uses_fence` and the fence is
 * on the GPU, it waits or signals too. A hand-over makes at most one such submit with `uses_fence`, and one without. */
xh_result xh_submit_handover(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                             xh_record_item *record, bool uses_fence, xh_ticket *ticket);

/* A hand-over with no fence, for callers that order the two sides by other means. It checks the items, never waits for
 * its own work, and gives its ticket. handover->fence is null. */
xh_result xh_start_handover(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction,
                            xh_ticket *ticket);

#endif
