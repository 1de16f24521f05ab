/* Turns chunks into barriers and copies: which queue a resource is on, what state it has, and what must be ordered.
 * All of these need the uploader's mutex, and change nothing when they fail. */
#ifndef XH_COMMON_UPLOAD_PLAN_H
#define XH_COMMON_UPLOAD_PLAN_H

#include "common/upload/uploader.h"

/* The batch takes over the range. With neither that nor a source, the chunk only orders the queue's work before a
 * reading in place. */
xh_result xh_plan_chunk(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *staged);

/* Ends the open batch by putting what it used on the main queue back in its state: the caller's own work may come next.
 * New resources stay on the copy queue, unless `hands_over`. */
xh_result xh_plan_ending(xh_uploader *uploader, bool hands_over);

/* Notes the resources' states and forgets them, once their transfers are all sent, recorded, or with `is_dropped` given
 * up. Their holds stay. */
void xh_release_claims(xh_uploader *uploader, bool is_dropped);

/* Leaves out every command that names a resource of the main queue, in the batches that are not sent. */
void xh_unplan_resource(xh_uploader *uploader, const xh_allocation *allocation);

/* xh_announce for all of its resources. */
xh_result xh_announce_plan(const xh_command_plan *plan, xh_commands *commands);
void xh_record_plan(const xh_command_plan *plan, xh_commands *commands);

static inline bool xh_is_empty_plan(const xh_command_plan *plan)
{
    return plan->barriers.count == 0 && plan->copies.count == 0;
}

#endif
