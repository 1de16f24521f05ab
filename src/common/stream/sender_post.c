#include "common/stream/sender_post.h"

#include <string.h>

#include "common/stream/sender_links.h"
#include "common/stream/sender_slots.h"
#include "common/util/error.h"

/* An unread message keeps its slot's memory alive, so a frozen receiver gets no more than this many. It is enough for
 * the slots of one shape, and for a full backlog of XH_SEND_EVERY_FRAME. */
#define MOST_UNREAD_SLOTS (XH_MAX_STREAM_SLOTS + XH_MAX_STREAM_RECEIVERS)

/* An honest receiver holds up to four at a time. The rest is slack, as a count may see some that it has since given
 * back. */
#define MOST_HELD_SLOTS (XH_SLOT_TABLE_SIZE / 4)

/* The receivers that get a copy of the frame in one kind of slot. */
typedef struct copy_plan {
    xh_link_mask links;
    xh_link_mask served; /* which have this frame already */
    xh_sender_slot *slot;
} copy_plan;

typedef struct post_plan {
    xh_link_mask sharing;
    copy_plan dma_bufs, pages;
    xh_link_mask waiting; /* for the sender's word that the frame is whole */
} post_plan;

/* Why a receiver cannot open the slot's textures, or null. */
static const char *find_obstacle(const xh_sender *sender, const xh_link *link, const xh_sender_slot *slot)
{
    const xh_share_record *record = &slot->records[0];
    if (!link->shares)
        return link->obstacle.text;
    if (record->handle_type != XH_HANDLE_NONE && xh_can_open(&link->capabilities, record->handle_type, &record->device))
        return NULL;
    if (link->supplies)
        return xh_supplies_now(sender, link) ? "the receiver has yet to create the textures" : link->obstacle.text;
    if (record->handle_type == XH_HANDLE_NONE)
        return sender->shape_obstacle.text;
    return "the receiver cannot open the textures that another one created";
}

static void plan_link(xh_sender *sender, uint32_t index, const xh_sender_slot *slot, post_plan *plan)
{
    const xh_link *link = &sender->links[index];
    const char *obstacle = (slot->known_to & xh_link_bit(index)) == 0 ? find_obstacle(sender, link, slot) : NULL;
    if (xh_slots_held_by(sender, index) > MOST_HELD_SLOTS) {
        xh_drop_link(sender, index, XH_FAIL(XH_ERROR_INVALID_RECORD, "it holds more slots than a receiver can"));
    } else if (obstacle == NULL) {
        plan->sharing |= xh_link_bit(index);
    } else if (link->trial.has_passed && xh_is_same_shape(&link->trial.shape, &slot->shape)) {
        plan->dma_bufs.links |= xh_link_bit(index);
    } else if (xh_allows_copies(sender, link) && xh_check_host_frame(&sender->end, &slot->shape) == XH_OK) {
        plan->pages.links |= xh_link_bit(index);
    } else if (!xh_supplies_now(sender, link)) {
        const char *other = xh_allows_copies(sender, link) ? xh_last_error() : "no_copies is set";
        xh_drop_link(sender, index, XH_FAIL(XH_ERROR_UNSUPPORTED, "%s, and %s", other, obstacle));
    }
}

static bool has_stopped_reading(const xh_link *link)
{
    return link->slots_sent - xh_load_u32(&xh_control_of(link)->slots_read) >= MOST_UNREAD_SLOTS;
}

/* A receiver that has stopped reading misses the frames of the slots that it does not know. It is asked to wake the
 * sender when it reads on, which then owes it the last frame. */
static xh_link_mask reachable(const xh_sender *sender, xh_link_mask links, const xh_sender_slot *slot)
{
    XH_EACH_LINK (i, sender->mode == XH_SEND_LATEST ? links & ~slot->known_to : 0) {
        const xh_link *link = &sender->links[i];
        if (has_stopped_reading(link))
            (void)xh_exchange_u32(&xh_control_of(link)->wake_sender, 1);
        if (has_stopped_reading(link))
            links &= ~xh_link_bit(i);
    }
    return links;
}

static xh_result plan_copy(xh_sender *sender, xh_slot_kind kind, copy_plan *plan)
{
    if ((plan->links | plan->served) == 0)
        xh_retire_slots(sender, kind);
    if (plan->links == 0)
        return XH_OK;
    xh_sender_slot *slot = NULL;
    const xh_result result = xh_get_slot(sender, kind, xh_count_links(plan->links | plan->served), &slot);
    if (result != XH_OK)
        return result;
    plan->links = reachable(sender, plan->links, slot);
    plan->slot = plan->links != 0 ? slot : NULL;
    return XH_OK;
}

static xh_result plan_post(xh_sender *sender, const xh_sender_slot *slot, uint64_t number, post_plan *plan)
{
    *plan = (post_plan){0};
    XH_EACH_LINK (i, sender->admitted) {
        if (sender->links[i].frame_number != number)
            plan_link(sender, i, slot, plan);
        else if (sender->links[i].route == XH_STREAM_DMA_BUF)
            plan->dma_bufs.served |= xh_link_bit(i);
        else if (sender->links[i].route != XH_STREAM_SHARED)
            plan->pages.served |= xh_link_bit(i);
    }
    plan->sharing = reachable(sender, plan->sharing, slot);
    const xh_result result = plan_copy(sender, XH_SLOT_DMA_BUFS, &plan->dma_bufs);
    return result == XH_OK ? plan_copy(sender, XH_SLOT_PAGES, &plan->pages) : result;
}

/* The first fence goes with the release, and each further one takes a submit of its own. A fence may fail through its
 * receiver's doing, as by its death on Windows, so that only means that the receiver waits for the sender's word. */
static xh_result release_to_links(xh_sender *sender, xh_sender_slot *slot, uint64_t sequence, post_plan *plan)
{
    XH_EACH_LINK (i, plan->sharing) {
        const xh_link *link = &sender->links[i];
        if (!xh_uses_fence(link) || xh_release_set(&sender->end, &slot->set, link->fence, sequence) != XH_OK)
            plan->waiting |= xh_link_bit(i);
    }
    return slot->set.is_released ? XH_OK : xh_release_set(&sender->end, &slot->set, NULL, 0);
}

/* Leaves a ticket for all of it in the slot's set. */
static xh_result submit_work(xh_sender *sender, xh_sender_slot *slot, uint64_t sequence, post_plan *plan)
{
    xh_result result = XH_OK;
    if (plan->dma_bufs.slot != NULL)
        result = xh_copy_and_release(&sender->end, &slot->set, &plan->dma_bufs.slot->set);
    if (result == XH_OK && plan->pages.slot != NULL)
        result = xh_start_download(&sender->end, &slot->shape, &slot->set, &plan->pages.slot->pages);
    plan->waiting = plan->dma_bufs.links | plan->pages.links;
    /* Receivers that hold the last frame already need it released again after a copy. */
    if (result == XH_OK && (plan->sharing | slot->posted_to) != 0)
        result = release_to_links(sender, slot, sequence, plan);
    return result == XH_OK ? xh_cover_users_work(&sender->end, &slot->set) : result;
}

static bool introduce(xh_sender *sender, uint32_t index, xh_sender_slot *slot)
{
    xh_link *link = &sender->links[index];
    xh_message message = {.kind = XH_MESSAGE_SLOT,
                          .route = link->route,
                          .flags = link->has_supplied_route ? XH_FLAG_RECEIVER_CREATES : 0,
                          .index = slot->index,
                          .serial = slot->serial,
                          .shape = slot->shape,
                          .record_count = slot->set.count,
                          .has_pages = slot->kind == XH_SLOT_PAGES,
                          .pages = slot->pages.pages.handle};
    memcpy(message.reason, link->reason.text, sizeof message.reason);
    memcpy(message.records, slot->records, sizeof message.records);
    xh_store_u64(&xh_control_of(link)->slots[slot->index].serial, slot->serial);
    if (!xh_tell_link(sender, index, &message))
        return false;
    link->slots_sent++;
    slot->known_to |= xh_link_bit(index);
    return true;
}

static void wake(const xh_link *link)
{
    if (xh_exchange_u32(&xh_control_of(link)->wake_receiver, 0) != 0)
        xh_wake_peer(&link->connection);
}

static void note_route(const xh_sender *sender, xh_link *link, const xh_sender_slot *slot,
                       const xh_sender_slot *carrier)
{
    link->has_supplied_route = slot->kind == XH_SLOT_SUPPLIED_TEXTURES && carrier == slot;
    if (carrier->kind == XH_SLOT_DMA_BUFS) {
        link->route = XH_STREAM_DMA_BUF;
        link->reason = link->obstacle;
        return;
    }
    xh_set_route(link, carrier->pages.is_imported, carrier == slot ? NULL : find_obstacle(sender, link, slot));
    if (xh_is_same_shape(&link->trial.shape, &slot->shape))
        xh_set_reason(&link->reason, "%s; %s", link->reason.text, link->trial.obstacle.text);
}

/* `carrier` is the slot itself, or the one that it was copied to. */
static void post_to_link(xh_sender *sender, uint32_t index, const xh_sender_slot *slot, xh_sender_slot *carrier,
                         const xh_frame_label *label)
{
    xh_link *link = &sender->links[index];
    const bool is_known = (carrier->known_to & xh_link_bit(index)) != 0;
    if (!is_known || (link->route == XH_STREAM_SHARED) != (carrier == slot) ||
        (link->route == XH_STREAM_DMA_BUF) != (carrier->kind == XH_SLOT_DMA_BUFS))
        note_route(sender, link, slot, carrier);
    if (!is_known && !introduce(sender, index, carrier))
        return;
    xh_slot_entry *entry = &xh_control_of(link)->slots[carrier->index];
    entry->label = *label;
    xh_store_u64(&entry->previous, link->sequence);
    xh_store_u64(&entry->status, xh_slot_status(sender->sequence, XH_SLOT_POSTED));
    carrier->posted_to |= xh_link_bit(index);
    link->sequence = sender->sequence;
    link->frame_number = label->number;
}

static void post_copy(xh_sender *sender, const xh_sender_slot *slot, const copy_plan *plan, const xh_frame_label *label)
{
    if (plan->slot == NULL)
        return;
    plan->slot->sequence = sender->sequence;
    plan->slot->frame_number = label->number;
    XH_EACH_LINK (i, plan->links)
        post_to_link(sender, i, slot, plan->slot, label);
}

xh_result xh_post_frame(xh_sender *sender, xh_sender_slot *slot, const xh_frame_label *label)
{
    post_plan plan;
    xh_result result = plan_post(sender, slot, label->number, &plan);
    const bool is_new = slot->frame_number != label->number;
    if (result != XH_OK || (!is_new && (plan.sharing | plan.dma_bufs.links | plan.pages.links) == 0))
        return result;
    result = submit_work(sender, slot, sender->sequence + 1, &plan);
    if (result != XH_OK)
        return result;

    slot->sequence = ++sender->sequence;
    slot->frame_number = label->number;
    XH_EACH_LINK (i, plan.sharing)
        post_to_link(sender, i, slot, slot, label);
    post_copy(sender, slot, &plan.dma_bufs, label);
    post_copy(sender, slot, &plan.pages, label);
    XH_EACH_LINK (i, plan.sharing & ~plan.waiting & sender->admitted)
        wake(&sender->links[i]);
    sender->in_flight[sender->in_flight_count++] =
        (xh_frame_in_flight){slot->set.ticket, sender->sequence, plan.pages.slot, plan.waiting};
    XH_EACH_LINK (i, plan.pages.links & sender->admitted)
        xh_start_trial(sender, i);
    return XH_OK;
}

xh_result xh_finish_frames(xh_sender *sender, uint32_t most_left, uint64_t timeout_ns)
{
    const uint64_t deadline_ns = xh_deadline_after(timeout_ns);
    while (sender->in_flight_count > 0) {
        const xh_frame_in_flight oldest = sender->in_flight[0];
        const bool must_wait = sender->in_flight_count > most_left;
        const uint64_t left_ns = timeout_ns == XH_WAIT_FOREVER ? timeout_ns : xh_time_until(deadline_ns);
        xh_result result = xh_wait_ticket(oldest.ticket, must_wait ? left_ns : 0);
        if (result == XH_OK && oldest.pages != NULL)
            result = xh_finish_download(&oldest.pages->pages);
        if (result != XH_OK)
            return result == XH_ERROR_TIMEOUT && !must_wait ? XH_OK : result;
        sender->finished = oldest.sequence;
        memmove(sender->in_flight, sender->in_flight + 1, --sender->in_flight_count * sizeof oldest);
        XH_EACH_LINK (i, sender->admitted) {
            const xh_link *link = &sender->links[i];
            xh_store_u64(&xh_control_of(link)->finished, sender->finished);
            if ((oldest.waiting & xh_link_bit(i)) != 0 || !xh_uses_fence(link))
                wake(link);
        }
    }
    return XH_OK;
}

bool xh_is_awaited(const xh_sender *sender)
{
    xh_link_mask waiting = 0;
    for (uint32_t i = 0; i < sender->in_flight_count; i++)
        waiting |= sender->in_flight[i].waiting;
    return (waiting & sender->admitted) != 0;
}
