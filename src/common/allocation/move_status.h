/* The bits of an allocation's status that tell how far its move has come. A move is listed, then committed unless it
 * was cancelled, then settled, and at last released. */
#ifndef XH_COMMON_ALLOCATION_MOVE_STATUS_H
#define XH_COMMON_ALLOCATION_MOVE_STATUS_H

#include "common/allocation/handle.h"

/* XH_ERROR_IN_USE while the move of a marked allocation is listed. */
xh_result xh_check_owners_move(const xh_allocation *allocation);

/* Sets `bits`, and cancels a move that is listed. False, with nothing changed, if the move cannot be cancelled. */
bool xh_try_to_disturb(xh_allocation *allocation, uint32_t bits);

/* Gives a destination its status. It takes no pending work, as it becomes the allocation's old place. */
void xh_mark_destination(xh_allocation *destination);

static inline bool xh_is_destination(const xh_allocation *allocation)
{
    return (xh_load_u32(&allocation->status) & XH_STATUS_STATE) == XH_STATUS_DESTINATION;
}

/* Whether it is live, its move is not cancelled, and it has none of the `barring` status bits. */
bool xh_can_commit_move(const xh_allocation *allocation, uint32_t barring);

/* The same, and if so, other threads wait to access it until xh_settle_move. */
bool xh_commit_move(xh_allocation *allocation, uint32_t barring);

/* Its place is final, whether it moved or not. */
void xh_settle_move(xh_allocation *allocation);

/* Access. A call that uses an allocation's place or resource does so between these two, so that no move ends meanwhile.
 * They count as an xh_map. */

void xh_wait_for_move(xh_allocation *allocation);
void xh_cancel_move(xh_allocation *allocation);

/* Gives the status from before. */
static XH_ALWAYS_INLINE uint32_t xh_begin_access(xh_allocation *allocation, bool is_write)
{
    const uint32_t status = xh_add_u32(&allocation->status, XH_STATUS_ONE_MAP);
    if (XH_UNLIKELY((status & XH_STATUS_MOVING) != 0))
        (is_write ? xh_cancel_move : xh_wait_for_move)(allocation);
    return status;
}

static XH_ALWAYS_INLINE void xh_end_access(xh_allocation *allocation, bool is_write)
{
    /* A run with move_addressed lists what is mapped too. */
    if (XH_UNLIKELY((xh_add_u32(&allocation->status, 0U - XH_STATUS_ONE_MAP) & XH_STATUS_MOVING) != 0) && is_write)
        xh_cancel_move(allocation);
}

#endif
