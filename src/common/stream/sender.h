/* A sender's records. Its files, each of which uses only those before it:
 *
 *   sender_slots.c  the textures and pages, and which of them are free
 *   sender_links.c  the receivers: admitting them, choosing their routes, and dropping them
 *   sender_post.c   a frame's way from the queue to the receivers
 *   sender.c        the public calls */
#ifndef XH_COMMON_STREAM_SENDER_H
#define XH_COMMON_STREAM_SENDER_H

#include "common/stream/control.h"
#include "common/stream/host_frame.h"

/* Also for connections that have not said hello. */
#define XH_LINK_TABLE_SIZE 32

/* Bit i stands for xh_sender.links[i]. */
typedef uint32_t xh_link_mask;

/* As `XH_EACH_LINK(i, mask) { ... }`. The mask is read once. */
#define XH_EACH_LINK(index, mask)                                                                                      \
    for (uint32_t index##_left = (mask), (index) = 0;                                                                  \
         index##_left != 0 && ((index) = xh_lowest_bit(index##_left), true); index##_left &= index##_left - 1)

typedef enum xh_slot_kind {
    XH_SLOT_OWN_TEXTURES,
    XH_SLOT_SUPPLIED_TEXTURES, /* which a receiver created */
    XH_SLOT_DMA_BUFS,          /* this and the next hold copies of a frame */
    XH_SLOT_PAGES,
} xh_slot_kind;

/* All receivers that can open a slot share it. */
typedef struct xh_sender_slot {
    xh_slot_kind kind;
    uint32_t index;
    uint64_t serial;
    xh_frame_shape shape;
    xh_texture_set set;
    xh_share_record records[XH_MAX_FRAME_TEXTURES]; /* empty if the textures are private */
    xh_host_frame pages;
    uint64_t frame_number; /* of its contents, or 0 */
    uint64_t sequence;     /* of its last post */
    xh_link_mask known_to;
    xh_link_mask posted_to; /* and not yet seen to be free again */
    bool is_retired;        /* it takes no more frames, and is freed once nobody uses it */
} xh_sender_slot;

/* Only an import tells whether one GPU can open another's dma-bufs, so each shape is tried before a frame needs it. */
typedef struct xh_dma_buf_trial {
    bool is_awaited;
    xh_frame_shape shape; /* the last one that has a verdict */
    bool has_passed;
    xh_reason obstacle; /* unless it has passed */
} xh_dma_buf_trial;

typedef struct xh_link {
    xh_connection connection;
    uint64_t opened_ns;
    xh_capabilities capabilities;
    xh_pages control_page;
    xh_fence *fence;
    bool shares; /* it can open the sender's textures, or else it supplies them */
    bool supplies;
    xh_frame_shape refused_shape; /* that it failed to supply */
    uint32_t requests;            /* for textures, that it has not answered */
    uint32_t slots_sent;
    uint64_t sequence; /* these two are of the last frame that was posted to it */
    uint64_t frame_number;
    xh_stream_route route;
    bool has_supplied_route;
    xh_reason reason;   /* for the route */
    xh_reason obstacle; /* to sharing, unless `shares` */
    xh_dma_buf_trial trial;
} xh_link;

/* A frame that the sender's GPU is not known to have finished. */
typedef struct xh_frame_in_flight {
    xh_ticket ticket;
    uint64_t sequence;
    xh_sender_slot *pages;
    xh_link_mask waiting; /* for the sender's word */
} xh_frame_in_flight;

struct xh_sender {
    xh_endpoint end;
    xh_send_mode mode;
    uint32_t depth; /* desc.slots */
    bool no_gpu_wait;
    uint64_t timeout_ns;
    xh_listener listener;

    xh_link links[XH_LINK_TABLE_SIZE];
    xh_link_mask connected;
    xh_link_mask admitted; /* of those */
    uint32_t losses;       /* that xh_poll_sender has yet to report */

    xh_sender_slot *slots[XH_SLOT_TABLE_SIZE];
    uint32_t slot_end; /* all from here on are null */
    uint64_t serial;
    xh_frame_shape shape;
    xh_reason shape_obstacle; /* to sharing the last textures that had to be private */

    xh_sender_slot *open; /* the user has it */
    xh_loan loan;
    xh_sender_slot *last; /* holds the last frame still */
    xh_frame_label label; /* of the last frame */
    uint64_t sequence;
    uint64_t finished;
    xh_frame_in_flight in_flight[XH_MAX_STREAM_SLOTS]; /* oldest first */
    uint32_t in_flight_count;
};

static inline xh_link_mask xh_link_bit(uint32_t index)
{
    return UINT32_C(1) << index;
}

static inline uint32_t xh_count_links(xh_link_mask mask)
{
    uint32_t count = 0;
    for (; mask != 0; mask &= mask - 1)
        count++;
    return count;
}

static inline xh_control *xh_control_of(const xh_link *link)
{
    return (xh_control *)(void *)link->control_page.data;
}

static inline bool xh_uses_fence(const xh_link *link)
{
    return link->fence != NULL && xh_load_u32(&xh_control_of(link)->lacks_fence) == 0;
}

static inline bool xh_supplies_now(const xh_sender *sender, const xh_link *link)
{
    return link->supplies && !xh_is_same_shape(&link->refused_shape, &sender->shape);
}

static inline bool xh_may_take_dma_bufs(const xh_sender *sender, const xh_link *link)
{
    return !link->shares && xh_has_route(&sender->end.capabilities, XH_STREAM_DMA_BUF) &&
           xh_has_route(&link->capabilities, XH_STREAM_DMA_BUF);
}

static inline bool xh_allows_copies(const xh_sender *sender, const xh_link *link)
{
    return xh_has_route(&sender->end.capabilities, XH_STREAM_COPIES) &&
           xh_has_route(&link->capabilities, XH_STREAM_COPIES);
}

#endif
