/* The messages between a sender and a receiver, and their bytes. They only set things up: steady frames need none.
 * docs/wire-formats.md describes the protocol. */
#ifndef XH_COMMON_STREAM_PROTOCOL_H
#define XH_COMMON_STREAM_PROTOCOL_H

#include "common/stream/connection.h"

#define XH_REASON_BYTES 256

typedef enum xh_message_kind {
    XH_MESSAGE_HELLO = 1, /* from a receiver: name, capabilities, and perhaps a record of a fence */
    XH_MESSAGE_WELCOME,   /* mode, route, flags, the control page, and perhaps a record of a fence */
    XH_MESSAGE_SLOT,      /* index, serial, shape, route, flags, and a record for each texture or else pages */
    XH_MESSAGE_REQUEST,   /* asks a receiver to create the textures of a shape */
    XH_MESSAGE_SUPPLY,    /* its answer: the shape, and a record for each texture or else none */
    XH_MESSAGE_BYE,       /* from either side: result */
    /* These two pass only between ends that both have XH_STREAM_DMA_BUF. */
    XH_MESSAGE_TRIAL,   /* asks whether a receiver can open dma-bufs like these: shape, and a record for each texture */
    XH_MESSAGE_VERDICT, /* its answer: the shape, and result */
} xh_message_kind;

enum xh_message_flag {
    XH_FLAG_RECEIVERS_FENCE = 0x1, /* the sender signals the fence of the HELLO */
    XH_FLAG_RECEIVER_CREATES = 0x2,
};

/* The textures of a frame, with their defaults filled in and the unused ones zero. */
typedef struct xh_frame_shape {
    uint32_t count;
    xh_texture_desc textures[XH_MAX_FRAME_TEXTURES];
} xh_frame_shape;

/* What one end can do. A reader ignores the bits that it does not know, so a later route needs no new version. */
typedef struct xh_capabilities {
    uint32_t routes;         /* bit i for xh_stream_route i */
    uint32_t accepted_types; /* bit i for xh_handle_type i */
    uint32_t created_type;   /* the xh_handle_type of its shared textures */
    xh_device_id device;
} xh_capabilities;

/* A field that its kind does not name is zero. Any message may give a reason. */
typedef struct xh_message {
    xh_message_kind kind;
    xh_result result;
    xh_send_mode mode;
    xh_stream_route route;
    uint32_t flags;
    uint32_t index;
    uint64_t serial;
    xh_capabilities capabilities;
    xh_frame_shape shape;
    char name[XH_MAX_STREAM_NAME + 1];
    char reason[XH_REASON_BYTES];
    uint32_t record_count;
    xh_share_record records[XH_MAX_FRAME_TEXTURES];
    bool has_pages;
    xh_os_handle pages;
} xh_message;

static inline bool xh_has_route(const xh_capabilities *capabilities, xh_stream_route route)
{
    return (capabilities->routes >> route & 1) != 0;
}

/* Checks a caller's descriptions, and fills in their defaults. */
xh_result xh_describe_frame(const xh_texture_desc *textures, uint32_t count, xh_frame_shape *shape);

bool xh_is_same_shape(const xh_frame_shape *first, const xh_frame_shape *second);

/* The packet borrows the message's handles. */
xh_result xh_encode_message(const xh_message *message, xh_packet *packet);

/* The message borrows the packet's handles. It trusts nothing: XH_ERROR_INVALID_RECORD or XH_ERROR_NEWER_VERSION. */
xh_result xh_decode_message(const xh_packet *packet, xh_message *message);

xh_result xh_send_stream_message(const xh_connection *connection, const xh_message *message);

/* Says goodbye with a result, and with xh_last_error() unless that is XH_OK. It leaves that message as it is. */
void xh_send_bye(const xh_connection *connection, xh_result result);

/* Reads one message and passes it to `handle`, whose result it gives, then closes its handles. Fails as
 * xh_receive_packet and xh_decode_message do. */
typedef xh_result xh_message_handler(void *context, const xh_message *message);
xh_result xh_handle_next_message(xh_connection *connection, xh_message_handler *handle, void *context);

#endif
