#include "common/stream/receiver_link.h"

#include <string.h>

#include "common/util/error.h"
#include "common/util/host.h"

enum {
    MOST_MESSAGES = 256, /* that one call reads: more than an honest sender leaves unread */
};

/* Slots. */

static void free_slot(xh_receiver *receiver, xh_receiver_slot **place)
{
    xh_receiver_slot *slot = *place;
    *place = slot->next;
    xh_free_set(&receiver->end, &slot->set);
    xh_free_host_frame(&slot->pages);
    xh_host_free(receiver->end.host, slot);
}

/* Puts it first in the list. */
static xh_receiver_slot *new_slot(xh_receiver *receiver, const xh_frame_shape *shape)
{
    xh_receiver_slot *slot = xh_host_allocate(receiver->end.host, sizeof *slot);
    if (slot != NULL) {
        *slot = (xh_receiver_slot){.next = receiver->slots, .shape = *shape};
        receiver->slots = slot;
    }
    return slot;
}

xh_result xh_get_own_textures(xh_receiver *receiver, const xh_frame_shape *shape, xh_receiver_slot **slot)
{
    for (*slot = receiver->slots; *slot != NULL; *slot = (*slot)->next) {
        if ((*slot)->is_own && !(*slot)->is_open && xh_is_same_shape(&(*slot)->shape, shape))
            return XH_OK;
    }
    *slot = new_slot(receiver, shape);
    if (*slot == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    (*slot)->is_own = true;
    const xh_result result = xh_create_private_set(&receiver->end, shape, &(*slot)->set);
    if (result != XH_OK)
        free_slot(receiver, &receiver->slots);
    return result;
}

static bool is_of_use(const xh_receiver *receiver, const xh_receiver_slot *slot)
{
    if (xh_is_slot_held(receiver, slot) || slot->entry != NULL)
        return true;
    for (const xh_receiver_slot *other = receiver->slots; slot->is_own && other != NULL; other = other->next) {
        if (other->entry != NULL && xh_has_pages(other) && xh_is_same_shape(&other->shape, &slot->shape))
            return true;
    }
    return false;
}

void xh_collect_receiver_slots(xh_receiver *receiver)
{
    for (xh_receiver_slot **place = &receiver->slots; *place != NULL;) {
        xh_receiver_slot *slot = *place;
        if (slot->entry != NULL && xh_load_u64(&slot->entry->serial) != slot->serial)
            slot->entry = NULL;
        if (!is_of_use(receiver, slot) && xh_is_set_idle(&receiver->end, &slot->set) &&
            xh_poll_ticket(slot->pages.ticket))
            free_slot(receiver, place);
        else
            place = &slot->next;
    }
}

void xh_free_receiver_slots(xh_receiver *receiver)
{
    while (receiver->slots != NULL)
        free_slot(receiver, &receiver->slots);
}

/* Joining and leaving. */

void xh_give_up_fence(xh_receiver *receiver)
{
    xh_destroy_fence(receiver->fence);
    receiver->fence = NULL;
    receiver->link.gpu_fence = false;
    if (receiver->control_page.data != NULL)
        xh_store_u32(&xh_receivers_control(receiver)->lacks_fence, 1);
}

void xh_leave_sender(xh_receiver *receiver, xh_result result)
{
    if (receiver->connection.is_open)
        xh_send_bye(&receiver->connection, result);
    xh_disconnect(&receiver->connection);
    xh_close_pages(&receiver->control_page);
    xh_give_up_fence(receiver);
    for (xh_receiver_slot *slot = receiver->slots; slot != NULL; slot = slot->next)
        slot->entry = NULL;
    receiver->claimed = NULL;
    receiver->link = (xh_stream_link){0};
    receiver->sequence = 0;
    receiver->farewell = XH_OK;
}

/* A device that cannot count on opening the sender's fence offers one of its own. */
static void offer_fence(xh_receiver *receiver, xh_message *hello)
{
    const xh_endpoint *end = &receiver->end;
    if (end->allocator->device.creates_shared && end->fence_type != XH_HANDLE_NONE &&
        xh_create_fence(end->allocator, NULL, &receiver->fence) == XH_OK &&
        xh_export_fence(receiver->fence, &hello->records[0]) == XH_OK)
        hello->record_count = 1;
}

xh_result xh_join_sender(xh_receiver *receiver)
{
    const xh_endpoint *end = &receiver->end;
    xh_result result = xh_connect(end->name, &end->waiter, &receiver->connection);
    if (result != XH_OK)
        return result;
    xh_message hello = {.kind = XH_MESSAGE_HELLO, .capabilities = end->capabilities};
    memcpy(hello.name, end->name, sizeof hello.name);
    if (receiver->has_failed_to_import)
        hello.capabilities.routes &= ~(1U << XH_STREAM_SHARED | 1U << XH_STREAM_DMA_BUF);
    if (xh_has_route(&hello.capabilities, XH_STREAM_SHARED))
        offer_fence(receiver, &hello);
    else
        memcpy(hello.reason, end->obstacle.text, sizeof hello.reason);
    result = xh_send_stream_message(&receiver->connection, &hello);
    xh_close_record(&hello.records[0]);
    if (result != XH_OK)
        xh_leave_sender(receiver, result);
    return result == XH_ERROR_PEER_LOST ? XH_ERROR_NO_PEER : result;
}

/* Messages. */

static xh_stream_link describe_link(const xh_receiver *receiver, const xh_message *message)
{
    xh_stream_link link = {.route = message->route,
                           .gpu_fence = message->route == XH_STREAM_SHARED && receiver->fence != NULL,
                           .receiver_creates = (message->flags & XH_FLAG_RECEIVER_CREATES) != 0,
                           .process_id = receiver->connection.process_id};
    memcpy(link.reason, message->reason, sizeof link.reason);
    return link;
}

static xh_result take_welcome(xh_receiver *receiver, const xh_message *welcome)
{
    if ((welcome->flags & XH_FLAG_RECEIVERS_FENCE) == 0 || welcome->record_count > 0)
        xh_give_up_fence(receiver);
    const xh_result result = xh_open_pages(welcome->pages, sizeof(xh_control), &receiver->control_page);
    if (result != XH_OK)
        return result;
    if (welcome->record_count > 0 &&
        xh_import_fence(receiver->end.allocator, &welcome->records[0], &receiver->fence) != XH_OK)
        xh_give_up_fence(receiver);
    receiver->mode = welcome->mode;
    receiver->link = describe_link(receiver, welcome);
    return XH_OK;
}

static xh_result open_pages(xh_receiver *receiver, const xh_message *message, xh_receiver_slot *slot)
{
    if (!xh_has_route(&receiver->end.capabilities, XH_STREAM_COPIES))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the sender offers host pages, though desc.no_copies is set");
    const xh_result result = xh_open_host_frame(&receiver->end, &slot->shape, message->pages, &slot->pages);
    xh_store_u32(&xh_receivers_control(receiver)->stages_pages, !slot->pages.is_imported);
    if (!slot->pages.is_imported)
        slot->link.route = XH_STREAM_COPIES;
    return result;
}

static xh_result import_textures(xh_receiver *receiver, const xh_message *message, xh_receiver_slot *slot)
{
    if (message->route == XH_STREAM_DMA_BUF && !xh_has_route(&receiver->end.capabilities, XH_STREAM_DMA_BUF))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the sender offers a dma-buf, which this receiver did not ask for");
    const xh_result result = xh_import_set(&receiver->end, message->records, message->record_count, &slot->set);
    slot->set.is_released = true;
    const bool is_lasting = xh_is_refusal(result) || result == XH_ERROR_INVALID_HANDLE ||
                            result == XH_ERROR_INVALID_RECORD || result == XH_ERROR_OUT_OF_RANGE;
    if (is_lasting && !receiver->has_failed_to_import && xh_has_route(&receiver->end.capabilities, XH_STREAM_COPIES)) {
        receiver->has_failed_to_import = true;
        xh_set_reason(&receiver->end.obstacle, "%s", xh_last_error());
    }
    return result;
}

/* No route helps a device that cannot have such textures at all, so that must not pass for a fault of this one. */
static xh_result check_shape(const xh_receiver *receiver, const xh_frame_shape *shape)
{
    for (uint32_t i = 0; i < shape->count; i++) {
        xh_memory_choice unused;
        const xh_result result = xh_choose_texture_memory(receiver->end.allocator, &shape->textures[i], NULL, &unused);
        if (xh_is_refusal(result) || result == XH_ERROR_TOO_LARGE)
            return XH_FAIL(XH_ERROR_UNSUPPORTED, "the receiver cannot have textures[%" PRIu32 "]: %s", i,
                           xh_last_error());
    }
    return XH_OK;
}

static xh_result take_slot(xh_receiver *receiver, const xh_message *message)
{
    xh_control *control = xh_receivers_control(receiver);
    xh_slot_entry *entry = &control->slots[message->index];
    xh_add_u32(&control->slots_read, 1);
    xh_wake_sender(receiver);
    /* The sender may have freed it since. */
    if (xh_load_u64(&entry->serial) != message->serial)
        return XH_OK;
    for (const xh_receiver_slot *other = receiver->slots; other != NULL; other = other->next) {
        if (other->entry == entry && other->serial == message->serial)
            return XH_FAIL(XH_ERROR_INVALID_RECORD, "the sender offers slot %" PRIu32 " twice", message->index);
    }
    xh_result result = check_shape(receiver, &message->shape);
    if (result != XH_OK)
        return result;
    xh_receiver_slot *slot = new_slot(receiver, &message->shape);
    if (slot == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    slot->entry = entry;
    slot->serial = message->serial;
    slot->link = describe_link(receiver, message);
    result = (message->has_pages ? open_pages : import_textures)(receiver, message, slot);
    if (result != XH_OK)
        free_slot(receiver, &receiver->slots);
    return result;
}

static xh_result answer(const xh_receiver *receiver, const xh_message *message)
{
    const xh_result result = xh_send_stream_message(&receiver->connection, message);
    /* Reading on will tell how the sender went. */
    return result == XH_ERROR_PEER_LOST ? XH_OK : result;
}

/* The handles keep the memory alive. The textures come back in a slot, as they do to any other receiver. */
static xh_result supply_textures(const xh_receiver *receiver, const xh_message *request)
{
    xh_message supply = {.kind = XH_MESSAGE_SUPPLY, .shape = request->shape};
    xh_texture_set set;
    xh_reason reason = {""};
    if (xh_create_shared_set(&receiver->end, &request->shape, &set, supply.records) == XH_OK)
        supply.record_count = set.count;
    else
        xh_set_reason(&reason, "%s", xh_last_error());
    memcpy(supply.reason, reason.text, sizeof supply.reason);
    const xh_result result = answer(receiver, &supply);
    for (uint32_t i = 0; i < supply.record_count; i++)
        xh_close_record(&supply.records[i]);
    set.is_internal = true;
    xh_free_set(&receiver->end, &set);
    return result;
}

static xh_result judge_trial(const xh_receiver *receiver, const xh_message *trial)
{
    xh_message verdict = {.kind = XH_MESSAGE_VERDICT, .shape = trial->shape};
    xh_texture_set set;
    xh_reason reason = {""};
    verdict.result = xh_import_set(&receiver->end, trial->records, trial->record_count, &set);
    if (verdict.result != XH_OK)
        xh_set_reason(&reason, "%s", xh_last_error());
    memcpy(verdict.reason, reason.text, sizeof verdict.reason);
    set.is_internal = true;
    xh_free_set(&receiver->end, &set);
    return answer(receiver, &verdict);
}

/* The sender's own troubles, such as a lost device, must not pass for the receiver's. */
static void take_bye(xh_receiver *receiver, const xh_message *bye)
{
    const xh_result result = bye->result;
    const bool is_about_us = result == XH_ERROR_UNSUPPORTED || result == XH_ERROR_TOO_MANY_OBJECTS ||
                             result == XH_ERROR_INVALID_RECORD || result == XH_ERROR_NEWER_VERSION ||
                             result == XH_ERROR_NO_PEER;
    receiver->farewell = result == XH_OK ? XH_ERROR_NO_PEER : is_about_us ? result : XH_ERROR_PEER_LOST;
    xh_set_reason(&receiver->farewell_reason, "%s%s",
                  result == XH_OK ? "has closed" : "turned this receiver away: ", bye->reason);
}

/* One that never answered is as good as absent. It may have been closing, and past its goodbyes; or dying, and its
 * listener the last thing to go. */
static void take_death(xh_receiver *receiver)
{
    if (receiver->control_page.data == NULL) {
        xh_leave_sender(receiver, XH_OK);
        return;
    }
    receiver->farewell = XH_ERROR_PEER_LOST;
    xh_set_reason(&receiver->farewell_reason, "has died");
}

static xh_result handle_message(void *context, const xh_message *message)
{
    xh_receiver *receiver = context;
    const bool is_welcome = receiver->control_page.data != NULL;
    if (message->kind == XH_MESSAGE_WELCOME && !is_welcome)
        return take_welcome(receiver, message);
    if (message->kind == XH_MESSAGE_SLOT && is_welcome)
        return take_slot(receiver, message);
    if (message->kind == XH_MESSAGE_REQUEST && is_welcome)
        return supply_textures(receiver, message);
    if (message->kind == XH_MESSAGE_TRIAL && is_welcome)
        return judge_trial(receiver, message);
    if (message->kind != XH_MESSAGE_BYE)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the sender's message of kind %d is out of turn", (int)message->kind);
    take_bye(receiver, message);
    return XH_OK;
}

xh_result xh_read_sender(xh_receiver *receiver)
{
    const bool had_failed_to_import = receiver->has_failed_to_import;
    xh_result result = XH_OK;
    for (int i = 0; result == XH_OK && receiver->farewell == XH_OK && i < MOST_MESSAGES; i++)
        result = xh_handle_next_message(&receiver->connection, handle_message, receiver);
    if (result == XH_ERROR_PEER_LOST)
        take_death(receiver);
    if (result == XH_OK || result == XH_ERROR_TIMEOUT || result == XH_ERROR_PEER_LOST)
        return XH_OK;
    /* Asking for pages instead loses a few frames, which is worth an error only where all were promised. */
    const bool starts_over = receiver->has_failed_to_import && !had_failed_to_import;
    xh_leave_sender(receiver, result);
    return starts_over && receiver->mode == XH_SEND_LATEST ? XH_OK : result;
}
