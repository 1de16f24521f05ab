#include "common/allocation/move_status.h"

#include "common/pool/label.h"

static bool is_committed(uint32_t status)
{
    return (status & XH_STATUS_MOVING) == XH_STATUS_MOVE_COMMITTED;
}

/* The owner of a marked allocation replaces its resource as soon as the move is listed, and cannot go back. */
static bool is_moved_by_owner(const xh_allocation *allocation, uint32_t status)
{
    return (status & XH_STATUS_MOVING) == XH_STATUS_MOVE_LISTED && (allocation->traits & XH_TRAIT_MARKED) != 0;
}

xh_result xh_check_owners_move(const xh_allocation *allocation)
{
    if (!is_moved_by_owner(allocation, xh_load_u32(&allocation->status)))
        return XH_OK;
    return XH_FAIL(XH_ERROR_IN_USE, "your defragmentation is moving %s: end its pass first", xh_label_of(allocation));
}

bool xh_try_to_disturb(xh_allocation *allocation, uint32_t bits)
{
    uint32_t status = xh_load_u32(&allocation->status);
    while (!is_committed(status) && !is_moved_by_owner(allocation, status)) {
        const uint32_t changed = status | bits | ((status & XH_STATUS_MOVING) != 0 ? XH_STATUS_MOVE_SETTLED : 0U);
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, changed);
        if (found == status)
            return true;
        status = found;
    }
    return false;
}

void xh_wait_for_move(xh_allocation *allocation)
{
    for (uint32_t round = 0; is_committed(xh_load_u32(&allocation->status)); round++)
        xh_back_off(round);
}

void xh_cancel_move(xh_allocation *allocation)
{
    while (!xh_try_to_disturb(allocation, 0) && !is_moved_by_owner(allocation, xh_load_u32(&allocation->status)))
        xh_wait_for_move(allocation);
}

void xh_mark_destination(xh_allocation *destination)
{
    xh_store_u32(&destination->status, XH_STATUS_LIVE | XH_STATUS_MOVE_SETTLED | XH_STATUS_DESTINATION);
}

static bool allows_commit(uint32_t status, uint32_t barring)
{
    return (status & (barring | XH_STATUS_LIVE | XH_STATUS_MOVING)) == (XH_STATUS_LIVE | XH_STATUS_MOVE_LISTED);
}

bool xh_can_commit_move(const xh_allocation *allocation, uint32_t barring)
{
    return allows_commit(xh_load_u32(&allocation->status), barring);
}

bool xh_commit_move(xh_allocation *allocation, uint32_t barring)
{
    for (uint32_t status = xh_load_u32(&allocation->status); allows_commit(status, barring);) {
        const uint32_t committed = (status & ~(uint32_t)XH_STATUS_MOVING) | XH_STATUS_MOVE_COMMITTED;
        const uint32_t found = xh_compare_exchange_u32(&allocation->status, status, committed);
        if (found == status)
            return true;
        status = found;
    }
    return false;
}

void xh_settle_move(xh_allocation *allocation)
{
    for (uint32_t status = xh_load_u32(&allocation->status), found = 0; found != status;) {
        found = status;
        status = xh_compare_exchange_u32(&allocation->status, found, found | XH_STATUS_MOVE_SETTLED);
    }
}
