#include "common/upload/batch.h"

#include "common/queue/hold.h"
#include "common/upload/delivery.h"
#include "common/upload/plan.h"
#include "common/util/error.h"

/* A batch goes once it has a page's worth of bytes, so that the GPU copies while the CPU writes. But each ends in a
 * barrier that drains the GPU, so behind a backlog it grows to several pages. */
#define BACKLOG_SUBMITS 2
#define PAGES_BEHIND_BACKLOG 4
#define COPIES_PER_BATCH 4096

static void clear_plan(xh_command_plan *plan)
{
    plan->phases.count = plan->barriers.count = plan->copies.count = 0;
}

static bool is_empty_batch(const xh_batch *batch)
{
    return xh_is_empty_plan(&batch->plans[XH_ROLE_COPY]) && xh_is_empty_plan(&batch->plans[XH_ROLE_MAIN]) &&
           !batch->needs_ticket;
}

bool xh_has_unsent(const xh_uploader *uploader)
{
    return !is_empty_batch(&uploader->sealed) || !is_empty_batch(&uploader->open);
}

bool xh_may_send_unasked(const xh_uploader *uploader)
{
    return !uploader->is_manual && xh_may_submit_unasked(xh_main_queue(uploader)) &&
           xh_may_submit_unasked(uploader->limits.queues[XH_ROLE_COPY]);
}

/* Callbacks can free allocations, and so are left to the queue, which runs them with no lock of ours held. */
static void pass_to_queue(const xh_uploader *uploader, xh_callback_list *callbacks)
{
    xh_add_callbacks((xh_ticket){xh_main_queue(uploader), uploader->tickets[XH_ROLE_MAIN].value}, callbacks);
}

static void clear_batch(xh_uploader *uploader, xh_batch *batch)
{
    xh_cancel_deliveries(&batch->deliveries);
    pass_to_queue(uploader, &batch->deliveries);
    for (int role = 0; role < XH_ROLE_COUNT; role++) {
        clear_plan(&batch->plans[role]);
        xh_drop_ranges(&uploader->staging, &batch->plans[role].ranges);
    }
    batch->bytes = 0;
    batch->acquires = batch->needs_ticket = false;
}

static void end_claims(xh_uploader *uploader, bool is_dropped)
{
    xh_release_claims(uploader, is_dropped);
    xh_join_callbacks(&uploader->recorded_holds, &uploader->queued_holds);
    pass_to_queue(uploader, &uploader->recorded_holds);
}

void xh_drop_unsent(xh_uploader *uploader)
{
    clear_batch(uploader, &uploader->sealed);
    clear_batch(uploader, &uploader->open);
    end_claims(uploader, true);
}

static xh_result send_plan(xh_uploader *uploader, xh_batch *batch, xh_queue_role role)
{
    xh_command_plan *plan = &batch->plans[role];
    const bool is_main = role == XH_ROLE_MAIN;
    xh_queue *queue = uploader->limits.queues[role];
    xh_commands *commands = NULL;
    if (!xh_is_empty_plan(plan)) {
        const xh_result result = xh_begin_commands(queue, &commands);
        if (result != XH_OK)
            return result;
        xh_record_plan(plan, commands);
    } else if (!is_main || !batch->needs_ticket) {
        return XH_OK;
    }
    const xh_submit after_copies = {.after = uploader->tickets[XH_ROLE_COPY]};
    xh_ticket ticket;
    const xh_result result =
        xh_submit_commands(queue, commands, is_main && batch->acquires ? &after_copies : NULL, &ticket);
    if (result != XH_OK)
        return result;
    clear_plan(plan);
    uploader->tickets[role] = ticket;
    xh_submit_ranges(&uploader->staging, &uploader->in_flight[role], &plan->ranges, ticket);
    if (is_main)
        xh_add_callbacks(ticket, &batch->deliveries);
    return XH_OK;
}

static xh_result send_sealed(xh_uploader *uploader)
{
    xh_batch *batch = &uploader->sealed;
    if (is_empty_batch(batch))
        return XH_OK;
    xh_result result = send_plan(uploader, batch, XH_ROLE_COPY);
    if (result == XH_OK)
        result = send_plan(uploader, batch, XH_ROLE_MAIN);
    if (result == XH_OK) {
        uploader->last_sent = batch->serial;
        clear_batch(uploader, batch);
    }
    return result;
}

static xh_result send_batches(xh_uploader *uploader, bool hands_over)
{
    xh_result result = send_sealed(uploader);
    if (result == XH_OK)
        result = xh_plan_ending(uploader, hands_over);
    if (result == XH_OK && !is_empty_batch(&uploader->open)) {
        const xh_batch spare = uploader->sealed;
        uploader->sealed = uploader->open;
        uploader->open = spare;
        uploader->open.serial = uploader->sealed.serial + 1;
        result = send_sealed(uploader);
    }
    if (result == XH_ERROR_DEVICE_LOST) {
        /* So that no later submit can pass for a success. */
        xh_store_u32(&xh_main_queue(uploader)->is_lost, 1);
        xh_drop_unsent(uploader);
    }
    return result;
}

xh_result xh_send_batches(xh_uploader *uploader)
{
    return send_batches(uploader, false);
}

xh_result xh_send_all(xh_uploader *uploader)
{
    const xh_result result = send_batches(uploader, true);
    if (result != XH_OK)
        return result;
    end_claims(uploader, false);
    uploader->submit_count++;
    return xh_load_u32(&xh_main_queue(uploader)->is_lost) == 0
               ? XH_OK
               : XH_FAIL(XH_ERROR_DEVICE_LOST, "the queue's device is lost");
}

bool xh_has_backlog(const xh_uploader *uploader)
{
    for (int role = 0; role < XH_ROLE_COUNT; role++) {
        const xh_ticket last = uploader->tickets[role];
        if (last.queue != NULL && last.value >= xh_load_u64(&last.queue->completed) + BACKLOG_SUBMITS)
            return true;
    }
    return false;
}

void xh_send_if_due(xh_uploader *uploader)
{
    const xh_batch *batch = &uploader->open;
    const uint64_t page_size = uploader->limits.page_size;
    const uint32_t copies = batch->plans[XH_ROLE_COPY].copies.count + batch->plans[XH_ROLE_MAIN].copies.count;
    const bool is_due = copies >= COPIES_PER_BATCH || batch->bytes >= PAGES_BEHIND_BACKLOG * page_size ||
                        (batch->bytes >= page_size && !xh_has_backlog(uploader));
    if (is_due && xh_may_send_unasked(uploader))
        (void)xh_send_batches(uploader);
}

xh_result xh_record_batch(xh_uploader *uploader, xh_command_list list)
{
    if (!is_empty_batch(&uploader->sealed))
        return XH_FAIL(XH_ERROR_IN_USE, "a submit has failed, and its transfers must go first: call xh_submit_uploads");
    xh_commands *commands = NULL;
    xh_result result = xh_borrow_commands(xh_main_queue(uploader), list, &commands);
    if (result != XH_OK)
        return result;
    xh_batch *batch = &uploader->open;
    result = xh_plan_ending(uploader, true);
    if (result == XH_OK)
        result = xh_announce_plan(&batch->plans[XH_ROLE_MAIN], commands);
    if (result == XH_OK)
        xh_record_plan(&batch->plans[XH_ROLE_MAIN], commands);
    const xh_result recorded = xh_close_commands(commands);
    if (result != XH_OK || recorded != XH_OK)
        return result != XH_OK ? result : recorded;
    batch->needs_ticket = !is_empty_batch(batch);
    clear_plan(&batch->plans[XH_ROLE_MAIN]);
    batch->serial++;
    xh_release_claims(uploader, false);
    for (const xh_callback *hold = uploader->queued_holds.first; hold != NULL; hold = hold->next)
        xh_note_recorded(hold->pending);
    xh_join_callbacks(&uploader->recorded_holds, &uploader->queued_holds);
    return XH_OK;
}
