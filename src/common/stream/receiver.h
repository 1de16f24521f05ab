/* A receiver's records. receiver_link.c keeps its connection and its slots, and receiver.c has the public calls. */
#ifndef XH_COMMON_STREAM_RECEIVER_H
#define XH_COMMON_STREAM_RECEIVER_H

#include "common/stream/control.h"
#include "common/stream/host_frame.h"

#define XH_MAX_OPEN_FRAMES 2

/* This side of a sender's slot, or else textures of the receiver's own that it copies pages to. */
typedef struct xh_receiver_slot xh_receiver_slot;
struct xh_receiver_slot {
    xh_receiver_slot *next;
    xh_slot_entry *entry; /* null for its own textures, and once the sender or its slot has gone */
    uint64_t serial;
    bool is_own;
    bool is_open;
    xh_frame_shape shape;
    xh_texture_set set;
    xh_host_frame pages;
    uint64_t sequence; /* of the frame that it claimed last */
    xh_stream_link link;
};

typedef struct xh_open_frame {
    xh_receiver_slot *carrier;  /* null if no frame is open here */
    xh_receiver_slot *textures; /* the same, unless that has pages */
    xh_loan loan;
} xh_open_frame;

struct xh_receiver {
    xh_endpoint end;
    xh_receiver_slot *slots;
    xh_open_frame open[XH_MAX_OPEN_FRAMES];
    xh_receiver_slot *claimed; /* held, but not yet whole or not yet given to the user */
    /* Given back, and the queue may still be reading them. Oldest first, and two only while that one is waited for. */
    xh_receiver_slot *ended[2];

    /* One sender's. */
    xh_connection connection;
    xh_pages control_page; /* once it has answered */
    xh_fence *fence;
    xh_send_mode mode;
    xh_stream_link link;
    uint64_t sequence; /* of the last frame that the user got */
    /* Why it has gone; XH_OK while it is there. This is reported once its whole frames have been given out. */
    xh_result farewell;
    xh_reason farewell_reason;
    bool has_failed_to_import; /* so ask for pages */
};

static inline xh_control *xh_receivers_control(const xh_receiver *receiver)
{
    return (xh_control *)(void *)receiver->control_page.data;
}

/* Only if it has asked for that. Needs the control page. */
static inline void xh_wake_sender(const xh_receiver *receiver)
{
    if (xh_exchange_u32(&xh_receivers_control(receiver)->wake_sender, 0) != 0)
        xh_wake_peer(&receiver->connection);
}

/* Whether the user, the queue or a call is not done with the slot's frame. */
static inline bool xh_is_slot_held(const xh_receiver *receiver, const xh_receiver_slot *slot)
{
    return slot->is_open || slot == receiver->claimed || slot == receiver->ended[0] || slot == receiver->ended[1];
}

static inline bool xh_has_pages(const xh_receiver_slot *slot)
{
    return slot->pages.buffer != NULL;
}

#endif
