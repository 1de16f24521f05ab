#include "common/stream/protocol.h"

#include <stdio.h>
#include <string.h>

#include "common/allocation/describe.h"
#include "common/device/backend.h"
#include "common/share/handles.h"
#include "common/share/share_record.h"
#include "common/stream/control.h"
#include "common/util/error.h"

#define GARBLED(...) XH_FAIL(XH_ERROR_INVALID_RECORD, "a stream's message is garbled: " __VA_ARGS__)

enum {
    MAGIC = 0x4D534858, /* "XHSM" */
    VERSION = 1,
};

typedef struct wire_texture {
    uint32_t width, height, depth, layers, mips, samples, format, usage, dimension;
} wire_texture;

/* Both ends are on one machine, so it is in that machine's byte order. The records follow, XH_MAX_RECORD_BYTES each,
 * and any bytes after them are for later routes. The handles are the records', or the pages' and then the records'. */
typedef struct wire_message {
    uint32_t magic; /* these two stay in every version */
    uint32_t version;
    uint32_t kind;
    uint32_t result;
    uint32_t mode;
    uint32_t route;
    uint32_t flags;
    uint32_t index;
    uint64_t serial;
    xh_capabilities capabilities;
    uint32_t record_count;
    uint32_t has_pages;
    uint32_t texture_count;
    wire_texture textures[XH_MAX_FRAME_TEXTURES];
    char name[XH_MAX_STREAM_NAME + 1];
    char reason[XH_REASON_BYTES];
} wire_message;

_Static_assert(sizeof(wire_message) == 632, "a change of layout needs a new version");
_Static_assert(sizeof(wire_message) + XH_MAX_FRAME_TEXTURES * XH_MAX_RECORD_BYTES <= XH_MAX_PACKET_BYTES &&
                   XH_MAX_FRAME_TEXTURES <= XH_MAX_PACKET_HANDLES,
               "every message fits a packet");

xh_result xh_describe_frame(const xh_texture_desc *textures, uint32_t count, xh_frame_shape *shape)
{
    if (textures == NULL)
        return XH_FAIL_NULL("textures");
    if (count == 0 || count > XH_MAX_FRAME_TEXTURES)
        return XH_FAIL(count == 0 ? XH_ERROR_INVALID_ARGUMENT : XH_ERROR_TOO_LARGE,
                       "texture_count is %" PRIu32 ", and must be from 1 to %d", count, XH_MAX_FRAME_TEXTURES);
    *shape = (xh_frame_shape){.count = count};
    for (uint32_t i = 0; i < count; i++) {
        xh_texture_desc sampled = textures[i];
        sampled.usage |= XH_TEXTURE_SAMPLED;
        xh_request request;
        const xh_result result = xh_describe_texture(&sampled, &request);
        if (result != XH_OK)
            return XH_FAIL(result, "textures[%" PRIu32 "]: %s", i, xh_last_error());
        shape->textures[i] = xh_texture_desc_of(&request.shape.texture);
    }
    return XH_OK;
}

bool xh_is_same_shape(const xh_frame_shape *first, const xh_frame_shape *second)
{
    return memcmp(first, second, sizeof *first) == 0;
}

xh_result xh_encode_message(const xh_message *message, xh_packet *packet)
{
    wire_message wire = {
        .magic = MAGIC,
        .version = VERSION,
        .kind = message->kind,
        .result = message->result,
        .mode = message->mode,
        .route = message->route,
        .flags = message->flags,
        .index = message->index,
        .serial = message->serial,
        .capabilities = message->capabilities,
        .record_count = message->record_count,
        .has_pages = message->has_pages,
        .texture_count = message->shape.count,
    };
    for (uint32_t i = 0; i < message->shape.count; i++) {
        const xh_texture_desc *t = &message->shape.textures[i];
        wire.textures[i] = (wire_texture){t->width,   t->height, t->depth, t->layers,   t->mips,
                                          t->samples, t->format, t->usage, t->dimension};
    }
    memcpy(wire.name, message->name, sizeof wire.name);
    memcpy(wire.reason, message->reason, sizeof wire.reason);
    *packet = (xh_packet){.size = sizeof wire};
    memcpy(packet->bytes, &wire, sizeof wire);
    if (message->has_pages)
        packet->handles[packet->handle_count++] = message->pages;
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < message->record_count; i++) {
        size_t size = 0;
        result = xh_encode_record(&message->records[i], packet->bytes + packet->size, &size);
        packet->size += XH_MAX_RECORD_BYTES;
        packet->handles[packet->handle_count++] = message->records[i].handle;
    }
    return result;
}

static xh_result read_wire(const xh_packet *packet, wire_message *wire)
{
    *wire = (wire_message){0};
    memcpy(wire, packet->bytes, packet->size < sizeof *wire ? packet->size : sizeof *wire);
    if (wire->magic != MAGIC || packet->size < offsetof(wire_message, kind))
        return GARBLED("it does not start with \"XHSM\" and a version");
    if (wire->version > VERSION)
        return XH_FAIL(XH_ERROR_NEWER_VERSION,
                       "a stream's message has version %" PRIu32 ", and this crossheap reads up to %d", wire->version,
                       VERSION);
    if (wire->version != VERSION || wire->record_count > XH_MAX_FRAME_TEXTURES || wire->has_pages > 1 ||
        wire->texture_count > XH_MAX_FRAME_TEXTURES)
        return GARBLED("its version or a count is impossible");
    if (packet->size < sizeof *wire + wire->record_count * XH_MAX_RECORD_BYTES)
        return GARBLED("it is cut off after %" PRIu32 " bytes", packet->size);
    if (packet->handle_count != wire->has_pages + wire->record_count)
        return GARBLED("%" PRIu32 " handles came with it", packet->handle_count);
    if (wire->name[sizeof wire->name - 1] != '\0' || wire->reason[sizeof wire->reason - 1] != '\0')
        return GARBLED("a text has no end");
    if (wire->mode > XH_SEND_EVERY_FRAME || wire->route > XH_STREAM_DMA_BUF || wire->index >= XH_SLOT_TABLE_SIZE)
        return GARBLED("its mode, route or index is unknown");
    return XH_OK;
}

/* Whether it has the parts that its kind calls for. */
static bool suits_kind(const wire_message *wire)
{
    const bool has_shape = wire->texture_count > 0;
    const bool has_all_records = has_shape && wire->record_count == wire->texture_count && !wire->has_pages;
    switch (wire->kind) {
    case XH_MESSAGE_HELLO:
        return !has_shape && wire->record_count <= 1 && !wire->has_pages;
    case XH_MESSAGE_WELCOME:
        return !has_shape && wire->record_count <= 1 && wire->has_pages;
    case XH_MESSAGE_SLOT:
        if (wire->serial == 0 || wire->route == XH_STREAM_NO_ROUTE)
            return false;
        if (wire->route == XH_STREAM_SHARED || wire->route == XH_STREAM_DMA_BUF)
            return has_all_records;
        return has_shape && wire->record_count == 0 && wire->has_pages;
    case XH_MESSAGE_TRIAL:
        return has_all_records;
    case XH_MESSAGE_REQUEST:
    case XH_MESSAGE_VERDICT:
        return has_shape && wire->record_count == 0 && !wire->has_pages;
    case XH_MESSAGE_SUPPLY:
        return has_all_records || (has_shape && wire->record_count == 0 && !wire->has_pages);
    case XH_MESSAGE_BYE:
        return !has_shape && wire->record_count == 0 && !wire->has_pages;
    default:
        return false;
    }
}

static xh_result read_shape(const wire_message *wire, xh_frame_shape *shape)
{
    xh_texture_desc textures[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < wire->texture_count; i++) {
        const wire_texture *t = &wire->textures[i];
        textures[i] = (xh_texture_desc){t->width,
                                        t->height,
                                        t->depth,
                                        t->layers,
                                        t->mips,
                                        t->samples,
                                        (xh_format)t->format,
                                        t->usage,
                                        (xh_dimension)t->dimension};
    }
    if (wire->texture_count > 0 && xh_describe_frame(textures, wire->texture_count, shape) != XH_OK)
        return GARBLED("%s", xh_last_error());
    return XH_OK;
}

/* A message with a shape has records of its textures; any other, of a fence on the GPU. */
static bool suits_record(const xh_message *message, uint32_t i)
{
    const xh_share_record *record = &message->records[i];
    if (message->shape.count == 0)
        return record->handle_type >= XH_HANDLE_TIMELINE_FD && record->handle_type < XH_HANDLE_CPU_FENCE;
    const xh_texture_desc *texture = &message->shape.textures[i];
    const bool needs_dma_buf =
        message->kind == XH_MESSAGE_TRIAL || (message->kind == XH_MESSAGE_SLOT && message->route == XH_STREAM_DMA_BUF);
    return xh_has_closable_handle(record) && !record->keyed_mutex && xh_is_dma_buf_picture(record) == needs_dma_buf &&
           record->kind == XH_KIND_TEXTURE && record->texture.width == texture->width &&
           record->texture.height == texture->height && record->texture.format == texture->format;
}

xh_result xh_decode_message(const xh_packet *packet, xh_message *message)
{
    wire_message wire;
    xh_result result = read_wire(packet, &wire);
    if (result != XH_OK)
        return result;
    if (!suits_kind(&wire))
        return GARBLED("kind %" PRIu32 " is unknown, or has the wrong parts", wire.kind);
    *message = (xh_message){
        .kind = (xh_message_kind)wire.kind,
        .result = (xh_result)wire.result,
        .mode = (xh_send_mode)wire.mode,
        .route = (xh_stream_route)wire.route,
        .flags = wire.flags,
        .index = wire.index,
        .serial = wire.serial,
        .capabilities = wire.capabilities,
        .record_count = wire.record_count,
        .has_pages = wire.has_pages != 0,
        .pages = wire.has_pages != 0 ? packet->handles[0] : 0,
    };
    memcpy(message->name, wire.name, sizeof wire.name);
    memcpy(message->reason, wire.reason, sizeof wire.reason);
    xh_tidy_message(message->reason);
    result = read_shape(&wire, &message->shape);
    for (uint32_t i = 0; result == XH_OK && i < wire.record_count; i++) {
        result = xh_decode_record(packet->bytes + sizeof wire + i * XH_MAX_RECORD_BYTES, XH_MAX_RECORD_BYTES,
                                  packet->handles[wire.has_pages + i], &message->records[i]);
        if (result == XH_OK && !suits_record(message, i))
            result = GARBLED("record %" PRIu32 " is not of what it describes", i);
    }
    return result;
}

xh_result xh_send_stream_message(const xh_connection *connection, const xh_message *message)
{
    xh_packet packet;
    const xh_result result = xh_encode_message(message, &packet);
    return result == XH_OK ? xh_send_packet(connection, &packet) : result;
}

void xh_send_bye(const xh_connection *connection, xh_result result)
{
    char error[XH_MESSAGE_SIZE];
    (void)snprintf(error, sizeof error, "%s", xh_last_error());
    xh_message bye = {.kind = XH_MESSAGE_BYE, .result = result};
    if (result != XH_OK)
        (void)snprintf(bye.reason, sizeof bye.reason, "%.*s", XH_REASON_BYTES - 1, error);
    if (xh_send_stream_message(connection, &bye) != XH_OK)
        xh_set_error("%s", error);
}

xh_result xh_handle_next_message(xh_connection *connection, xh_message_handler *handle, void *context)
{
    xh_packet packet;
    xh_result result = xh_receive_packet(connection, &packet);
    if (result != XH_OK)
        return result;
    xh_message message;
    result = xh_decode_message(&packet, &message);
    if (result == XH_OK)
        result = handle(context, &message);
    for (uint32_t i = 0; i < packet.handle_count; i++)
        xh_close_handle(packet.handles[i]);
    return result;
}
