/* Holds: pending work on an allocation that ends with a ticket. They are taken before the submit, which can then not
 * fail for want of one:
 *
 *     xh_hold for each resource, xh_submit_commands, then xh_end_holds with the ticket. */
#ifndef XH_COMMON_QUEUE_HOLD_H
#define XH_COMMON_QUEUE_HOLD_H

#include "common/queue/callbacks.h"

/* Appends a hold for a ticket of `queue` to a list. Fails as xh_add_pending does, or for want of host memory. */
xh_result xh_hold(xh_queue *queue, xh_allocation *allocation, xh_pending_kind kind, xh_executor *executor,
                  xh_callback_list *holds);

/* Lets the holds end with a ticket. If that has no queue, as after a submit that failed, they are withdrawn at once. */
void xh_end_holds(xh_ticket ticket, xh_callback_list *holds);

/* Starts a list with a hold that frees a caller's allocation when it ends. */
xh_result xh_new_deferred_free(xh_queue *queue, xh_allocation *allocation, xh_callback_list *holds);

#endif
