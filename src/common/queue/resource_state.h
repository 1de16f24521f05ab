/* Which states a resource can have, and what crossheap knows of the one that it is in. */
#ifndef XH_COMMON_QUEUE_RESOURCE_STATE_H
#define XH_COMMON_QUEUE_RESOURCE_STATE_H

#include "common/allocation/handle.h"
#include "crossheap/queue.h"

/* What a transfer does to a texture's contents. */
typedef enum xh_coverage {
    XH_COVERAGE_PART = 0, /* replaces some */
    XH_COVERAGE_MIPS,     /* replaces whole mips, but not all */
    XH_COVERAGE_ALL,      /* replaces every mip, layer and plane */
    XH_COVERAGE_READ,
} xh_coverage;

/* The first half of a transfer's first barrier; see xh_barrier. */
typedef struct xh_start_state {
    xh_state state;
    bool discard;
} xh_start_state;

/* Whether a resource can be in a state, given its usage. `field` names the state in the message. AUTO passes. */
xh_result xh_check_state(const xh_allocation *allocation, xh_state state, const char *field);

/* The state that suits a resource's usage best; XH_STATE_COMMON for a buffer. */
xh_state xh_usual_state(const xh_allocation *allocation);

/* Whether only crossheap's commands can have used a resource: nobody else has had its handle or its address, or shares
 * its memory. */
bool xh_is_private(const xh_allocation *allocation);

/* The state in which crossheap last left a resource; XH_STATE_AUTO if it never has. */
xh_state xh_noted_state(const xh_allocation *allocation);
void xh_note_state(xh_allocation *allocation, xh_state state);

/* The noted state of a texture, unless the caller can have changed it unannounced; then XH_STATE_AUTO. */
xh_state xh_known_state(const xh_allocation *texture);

/* For a texture that is created in a state of the caller's choice, and so is never new. The next note ends it. */
void xh_note_callers_state(xh_allocation *allocation);
bool xh_is_in_callers_state(const xh_allocation *allocation);

/* For a resource that the caller has used without crossheap, so that no transfer guesses that it is new. The next note
 * ends it. */
void xh_note_unknown_past(xh_allocation *allocation);

/* For a shared buffer or texture that another side holds. The next note ends it. */
void xh_note_released(xh_allocation *allocation);
bool xh_is_released(const xh_allocation *allocation);

/* Refuses new commands on a resource that is released, is evicted, or is freed or waits to be. */
xh_result xh_check_usable(const xh_allocation *allocation);

/* For a stream's texture, which has a name: whether transfers to it are refused. Clear it before the free. */
void xh_set_read_only(xh_allocation *texture, bool is_read_only);
xh_result xh_check_writable(const xh_allocation *allocation);

/* Refuses a transfer whose `before` leaves a texture's state to a guess. */
xh_result xh_check_before(const xh_allocation *texture, xh_state before, xh_coverage coverage);

/* Where a transfer that has passed that check starts. */
xh_start_state xh_resolve_before(const xh_allocation *allocation, xh_state before, xh_coverage coverage);

#endif
