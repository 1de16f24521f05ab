#include "common/stream/sender_links.h"

#include <string.h>

#include "common/share/share_record.h"
#include "common/stream/sender_slots.h"
#include "common/util/error.h"

enum {
    MOST_MESSAGES = 64, /* that one call reads from a link, so that a flood cannot hold up the sender */
};

typedef struct link_context {
    xh_sender *sender;
    uint32_t index;
} link_context;

/* Ending links. */

static void close_link(xh_sender *sender, uint32_t index)
{
    xh_link *link = &sender->links[index];
    xh_disconnect(&link->connection);
    xh_close_pages(&link->control_page);
    xh_destroy_fence(link->fence);
    sender->connected &= ~xh_link_bit(index);
    sender->admitted &= ~xh_link_bit(index);
}

void xh_drop_link(xh_sender *sender, uint32_t link, xh_result result)
{
    const xh_connection *connection = &sender->links[link].connection;
    if (result != XH_OK)
        xh_log(sender->end.allocator, XH_LOG_WARNING, "the stream \"%s\" drops a receiver in process %" PRIu32 ": %s",
               sender->end.name, connection->process_id, xh_last_error());
    const bool is_at_fault =
        result == XH_ERROR_PEER_LOST || result == XH_ERROR_INVALID_RECORD || result == XH_ERROR_NEWER_VERSION;
    sender->losses += is_at_fault && (sender->admitted & xh_link_bit(link)) != 0;
    xh_forget_link(sender, link);
    xh_send_bye(connection, result);
    close_link(sender, link);
}

void xh_close_links(xh_sender *sender)
{
    XH_EACH_LINK (i, sender->connected) {
        xh_send_bye(&sender->links[i].connection, XH_OK);
        close_link(sender, i);
    }
}

bool xh_tell_link(xh_sender *sender, uint32_t link, const xh_message *message)
{
    const xh_result result = xh_send_stream_message(&sender->links[link].connection, message);
    /* One that has gone may have said goodbye, which only reading will tell. */
    if (result != XH_OK && result != XH_ERROR_PEER_LOST)
        xh_drop_link(sender, link, result);
    return result == XH_OK;
}

/* Routes. */

void xh_set_route(xh_link *link, bool sender_imports, const char *obstacle)
{
    if (obstacle == NULL) {
        link->route = XH_STREAM_SHARED;
        xh_set_reason(&link->reason, "both ends are on one device and driver%s",
                      link->has_supplied_route ? "; a receiver creates the textures, as it cannot open the sender's"
                                               : "");
        return;
    }
    const bool receiver_imports = xh_has_route(&link->capabilities, XH_STREAM_HOST_PAGES);
    const char *stager = sender_imports     ? "the receiver cannot"
                         : receiver_imports ? "the sender cannot"
                                            : "neither can";
    link->route = sender_imports && receiver_imports ? XH_STREAM_HOST_PAGES : XH_STREAM_COPIES;
    link->has_supplied_route = false;
    if (link->route == XH_STREAM_HOST_PAGES)
        xh_set_reason(&link->reason, "%s", obstacle);
    else
        xh_set_reason(&link->reason, "%s; %s import host pages", obstacle, stager);
}

xh_stream_link xh_describe_link(const xh_link *link)
{
    const bool is_staged = link->route == XH_STREAM_HOST_PAGES && xh_load_u32(&xh_control_of(link)->stages_pages) != 0;
    xh_stream_link described = {.route = is_staged ? XH_STREAM_COPIES : link->route,
                                .gpu_fence = link->route == XH_STREAM_SHARED && xh_uses_fence(link),
                                .receiver_creates = link->has_supplied_route,
                                .process_id = link->connection.process_id};
    memcpy(described.reason, link->reason.text, sizeof described.reason);
    return described;
}

static void decide_on_sharing(const xh_sender *sender, xh_link *link, const xh_message *hello)
{
    const xh_capabilities *own = &sender->end.capabilities;
    const xh_capabilities *other = &link->capabilities;
    if (!xh_has_route(own, XH_STREAM_SHARED)) {
        xh_set_reason(&link->obstacle, "the sender cannot share: %s", sender->end.obstacle.text);
    } else if (!xh_has_route(other, XH_STREAM_SHARED)) {
        xh_set_reason(&link->obstacle, "the receiver cannot share: %s", hello->reason);
    } else if (xh_can_open(other, own->created_type, &own->device)) {
        link->shares = true;
    } else if (xh_can_open(own, other->created_type, &other->device)) {
        link->shares = link->supplies = link->has_supplied_route = true;
    } else {
        xh_set_reason(&link->obstacle, "%s",
                      xh_is_same_device(&own->device, &other->device) ? "neither end can open the other's handles"
                                                                      : "the ends are on different GPUs or drivers");
    }
}

/* Each receiver has a fence of its own, so that none can signal another's. With none, frames still get through. */
static void agree_on_fence(const xh_sender *sender, xh_link *link, const xh_message *hello, xh_message *welcome)
{
    const xh_endpoint *end = &sender->end;
    if (hello->record_count > 0 && xh_import_fence(end->allocator, &hello->records[0], &link->fence) == XH_OK) {
        welcome->flags |= XH_FLAG_RECEIVERS_FENCE;
        return;
    }
    if (!xh_can_open(&link->capabilities, end->fence_type, &end->capabilities.device))
        return;
    if (xh_create_fence(end->allocator, NULL, &link->fence) == XH_OK &&
        xh_export_fence(link->fence, &welcome->records[0]) == XH_OK) {
        welcome->record_count = 1;
        return;
    }
    xh_destroy_fence(link->fence);
    link->fence = NULL;
}

/* Messages. */

static xh_result admit(xh_sender *sender, uint32_t index, const xh_message *hello)
{
    xh_link *link = &sender->links[index];
    if (strcmp(hello->name, sender->end.name) != 0)
        return XH_FAIL(XH_ERROR_NO_PEER, "the sender has another name with the same hash");
    if (xh_count_links(sender->admitted) == XH_MAX_STREAM_RECEIVERS)
        return XH_FAIL(XH_ERROR_TOO_MANY_OBJECTS, "it has %d receivers already", XH_MAX_STREAM_RECEIVERS);
    link->capabilities = hello->capabilities;
    decide_on_sharing(sender, link, hello);
    if (!link->shares && !xh_allows_copies(sender, link))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "no_copies is set, but %s", link->obstacle.text);
    xh_result result = xh_create_pages(sizeof(xh_control), &link->control_page);
    if (result != XH_OK)
        return result;
    xh_set_route(link, xh_has_route(&sender->end.capabilities, XH_STREAM_HOST_PAGES),
                 link->shares ? NULL : link->obstacle.text);
    xh_message welcome = {.kind = XH_MESSAGE_WELCOME,
                          .mode = sender->mode,
                          .route = link->route,
                          .flags = link->supplies ? XH_FLAG_RECEIVER_CREATES : 0,
                          .has_pages = true,
                          .pages = link->control_page.handle};
    memcpy(welcome.reason, link->reason.text, sizeof welcome.reason);
    if (link->shares)
        agree_on_fence(sender, link, hello, &welcome);
    result = xh_send_stream_message(&link->connection, &welcome);
    xh_close_record(&welcome.records[0]);
    if (result != XH_OK && result != XH_ERROR_PEER_LOST)
        return result;
    sender->admitted |= xh_link_bit(index);
    return XH_OK;
}

static xh_result take_supply(xh_sender *sender, xh_link *link, const xh_message *supply)
{
    link->requests--;
    if (!link->supplies || !xh_is_same_shape(&supply->shape, &sender->shape))
        return XH_OK;
    const xh_result result = supply->record_count > 0 ? xh_add_supplied_slot(sender, supply)
                                                      : XH_FAIL(XH_ERROR_UNSUPPORTED, "%s", supply->reason);
    /* Textures of this shape go through pages from here on. */
    if (result != XH_OK) {
        link->refused_shape = supply->shape;
        xh_set_reason(&link->obstacle, "the receiver could not create textures for the sender: %s", xh_last_error());
    }
    return XH_OK;
}

static xh_result handle_message(void *context, const xh_message *message)
{
    xh_sender *sender = ((const link_context *)context)->sender;
    const uint32_t index = ((const link_context *)context)->index;
    xh_link *link = &sender->links[index];
    if (message->kind == XH_MESSAGE_HELLO && (sender->admitted & xh_link_bit(index)) == 0)
        return admit(sender, index, message);
    if (message->kind == XH_MESSAGE_SUPPLY && link->requests > 0)
        return take_supply(sender, link, message);
    if (message->kind == XH_MESSAGE_VERDICT && link->trial.is_awaited) {
        link->trial = (xh_dma_buf_trial){.shape = message->shape, .has_passed = message->result == XH_OK};
        xh_set_reason(&link->trial.obstacle, "the receiver opens no dma-buf: %s", message->reason);
        return XH_OK;
    }
    if (message->kind != XH_MESSAGE_BYE)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "a receiver's message of kind %d is out of turn", (int)message->kind);
    if (message->result != XH_OK)
        xh_log(sender->end.allocator, XH_LOG_WARNING, "a receiver in process %" PRIu32 " leaves the stream \"%s\": %s",
               link->connection.process_id, sender->end.name, message->reason);
    xh_drop_link(sender, index, XH_OK);
    return XH_OK;
}

static void read_link(xh_sender *sender, uint32_t index)
{
    link_context context = {sender, index};
    xh_result result = XH_OK;
    for (int i = 0; result == XH_OK && (sender->connected & xh_link_bit(index)) != 0 && i < MOST_MESSAGES; i++)
        result = xh_handle_next_message(&sender->links[index].connection, handle_message, &context);
    if (result != XH_OK && result != XH_ERROR_TIMEOUT)
        xh_drop_link(sender, index, result);
}

void xh_request_slots(xh_sender *sender, uint32_t count)
{
    XH_EACH_LINK (i, sender->admitted) {
        xh_link *link = &sender->links[i];
        if (count == 0 || !xh_supplies_now(sender, link) || link->requests > 0)
            continue;
        const xh_message request = {.kind = XH_MESSAGE_REQUEST, .shape = sender->shape};
        for (; count > 0 && xh_tell_link(sender, i, &request); count--)
            link->requests++;
    }
}

void xh_start_trial(xh_sender *sender, uint32_t link)
{
    xh_dma_buf_trial *trial = &sender->links[link].trial;
    if (!xh_may_take_dma_bufs(sender, &sender->links[link]) || trial->is_awaited ||
        xh_is_same_shape(&trial->shape, &sender->shape))
        return;
    xh_message message = {.kind = XH_MESSAGE_TRIAL, .shape = sender->shape, .record_count = sender->shape.count};
    xh_texture_set set;
    if (xh_create_dma_buf_set(&sender->end, &sender->shape, &set, message.records) != XH_OK) {
        *trial = (xh_dma_buf_trial){.shape = sender->shape};
        xh_set_reason(&trial->obstacle, "the sender creates no dma-buf: %s", xh_last_error());
        return;
    }
    trial->is_awaited = xh_tell_link(sender, link, &message);
    for (uint32_t i = 0; i < message.record_count; i++)
        xh_close_record(&message.records[i]);
    xh_free_set(&sender->end, &set);
}

/* Connections. */

/* Connections that stay silent must not keep others out, so the oldest of them goes if the table is full. */
static uint32_t make_room(xh_sender *sender)
{
    if (sender->connected != UINT32_MAX)
        return xh_lowest_bit((xh_link_mask)~sender->connected);
    const xh_link_mask silent = ~sender->admitted;
    uint32_t oldest = xh_lowest_bit(silent);
    XH_EACH_LINK (i, silent)
        oldest = sender->links[i].opened_ns < sender->links[oldest].opened_ns ? i : oldest;
    close_link(sender, oldest);
    return oldest;
}

xh_result xh_serve_links(xh_sender *sender)
{
    if (!xh_may_have_news(&sender->end.waiter))
        return XH_OK;
    XH_EACH_LINK (i, sender->connected)
        read_link(sender, i);
    for (int round = 0; round < XH_LINK_TABLE_SIZE; round++) {
        xh_connection connection;
        const xh_result result = xh_accept(&sender->listener, &connection);
        if (result != XH_OK)
            return result == XH_ERROR_NO_PEER ? XH_OK : result;
        const uint32_t index = make_room(sender);
        sender->links[index] = (xh_link){.connection = connection, .opened_ns = xh_now_ns()};
        sender->connected |= xh_link_bit(index);
        read_link(sender, index);
    }
    return XH_OK;
}
