/* Frame streams: textures from one sender to any receivers of the same user, in any API or process, on any GPU.
 *
 * The two ends meet by name, in either order, and choose the route by themselves. crossheap starts no thread, so all
 * happens inside the calls below. No queue is ever made to wait for another process.
 *
 * One thread at a time may use a sender or a receiver. Any call that can fail, and closing, may submit to its queue,
 * which it keeps alive. */
#ifndef CROSSHEAP_STREAM_H
#define CROSSHEAP_STREAM_H

#include "queue.h"
#include "share.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_sender xh_sender;
typedef struct xh_receiver xh_receiver;

#define XH_MAX_STREAM_NAME 127 /* bytes */
#define XH_MAX_STREAM_SLOTS 8
#define XH_MAX_STREAM_RECEIVERS 16
#define XH_MAX_FRAME_TEXTURES 4
#define XH_FRAME_DATA_BYTES 64

typedef enum xh_send_mode {
    XH_SEND_LATEST = 0,  /* a receiver gets the newest frame, and never holds up the sender or another receiver */
    XH_SEND_EVERY_FRAME, /* a receiver gets each frame in order, and the sender waits for the slowest */
} xh_send_mode;

/* Messages carry these values, so new ones are only ever appended. */
typedef enum xh_stream_route {
    XH_STREAM_NO_ROUTE = 0,
    XH_STREAM_SHARED,     /* both devices see the same textures, and nothing is copied */
    XH_STREAM_HOST_PAGES, /* the sender's GPU copies to shared host pages, and the receiver's copies from them */
    XH_STREAM_COPIES,     /* the same, but a device cannot import the pages, so the CPU copies for it too */
    /* On Linux, before those two: the sender's GPU copies to a linear dma-buf, and the receiver's reads it in place */
    XH_STREAM_DMA_BUF,
} xh_stream_route;

/* Called when a stream is about to free one of its textures, which the GPU has finished with. Destroy your views of it
 * here: xh_set_user_data is the place to keep them. It must not call the stream. */
typedef void xh_texture_callback(void *context, xh_allocation *texture);

typedef struct xh_sender_desc {
    const char *name; /* any text of 1 to XH_MAX_STREAM_NAME bytes */
    xh_send_mode mode;
    uint32_t slots;  /* how many frames may be on their way, from 2 to XH_MAX_STREAM_SLOTS. Default: 3 */
    bool no_copies;  /* refuse receivers that cannot share the textures */
    bool no_sharing; /* go through host pages, even where the textures or a dma-buf could be shared */
    /* Where there is no fence on the GPU, xh_end_send waits until the queue has finished the frame. With this it does
     * not, and receivers get the frame during a later call on the sender. */
    bool no_gpu_wait;
    uint64_t timeout_ns; /* of xh_begin_send; or XH_NO_WAIT, XH_WAIT_FOREVER. Default: 10 seconds */
    xh_texture_callback *on_free;
    void *context;
} xh_sender_desc;

typedef struct xh_receiver_desc {
    const char *name;
    bool no_copies;  /* fail with XH_ERROR_UNSUPPORTED rather than take frames that are copied */
    bool no_sharing; /* as for a sender */
    xh_texture_callback *on_free;
    void *context;
} xh_receiver_desc;

/* A frame between its begin and end calls. The textures are the stream's: never free them, and use them only on the
 * stream's queue, between those two calls. Uploads and copies to any but a sender's open frame give XH_ERROR_IN_USE. */
typedef struct xh_stream_frame {
    xh_allocation *textures[XH_MAX_FRAME_TEXTURES];
    /* The state that each is in. If your own barriers leave one in another, write that here before the end call. */
    xh_state states[XH_MAX_FRAME_TEXTURES];
    uint32_t texture_count;
    uint64_t number; /* a sender counts its frames from 1 */
    /* The sender may set these two. The timestamp's default is the time of xh_end_send, on a clock that all processes
     * share: CLOCK_MONOTONIC, or QueryPerformanceCounter. */
    uint64_t timestamp_ns;
    uint8_t data[XH_FRAME_DATA_BYTES];
} xh_stream_frame;

/* How frames travel between a sender and one receiver. */
typedef struct xh_stream_link {
    xh_stream_route route;
    bool gpu_fence;        /* the receiver sees the sender's GPU finish; otherwise the sender's CPU tells it */
    bool receiver_creates; /* the shared textures were created by a receiver, as D3D12 must on Windows */
    uint32_t process_id;   /* of the other end */
    char reason[256];      /* one line, for people */
} xh_stream_link;

/* Sending. */

/* Opens a sender, which holds no texture yet. The caller closes it with xh_close_sender. XH_ERROR_IN_USE if this user
 * has a sender of that name; XH_ERROR_TOO_LARGE past a limit; XH_ERROR_CONFLICT for no_copies with no_sharing;
 * XH_ERROR_SYSTEM if the system refuses. */
XH_API xh_result xh_open_sender(xh_queue *queue, const xh_sender_desc *desc, xh_sender **sender);

/* Waits for the queue's work on its frames, but for no receiver, and frees the sender. Receivers still get the frames
 * that were sent. An open frame is dropped. Null is ignored. Never fails. */
XH_API void xh_close_sender(xh_sender *sender);

/* Gives textures to draw the next frame into, with undefined contents. Descriptions that differ from the last frame's
 * are a resize. XH_TEXTURE_SAMPLED is added to each usage. A texture comes in XH_STATE_RENDER_TARGET, _DEPTH_WRITE or
 * _STORAGE if it has that usage, else in XH_STATE_COPY_DESTINATION. Fails as xh_create_texture does, and with:
 *   XH_ERROR_TIMEOUT  the queue is `slots` frames behind, or with XH_SEND_EVERY_FRAME a receiver is
 *   XH_ERROR_IN_USE   a frame is open */
XH_API xh_result xh_begin_send(xh_sender *sender, const xh_texture_desc *textures, uint32_t texture_count,
                               xh_stream_frame *frame);

/* Sends the open frame, after all that was submitted to the queue before, and clears `frame`. It succeeds with no
 * receiver too. XH_ERROR_IN_USE if a texture has an open staging. After a failure the frame is still open: repeat the
 * call, or cancel the frame. */
XH_API xh_result xh_end_send(xh_sender *sender, xh_stream_frame *frame);

/* Drops the open frame, if there is one. The last frame may be gone with it, so that a receiver that comes now has to
 * wait for the next. Transfers that are queued for its textures are submitted, as by xh_end_send. Null is ignored.
 * Never fails. */
XH_API void xh_cancel_send(xh_sender *sender);

/* Sends textures of your own as the next frame, by a copy on the GPU. Set frame.textures, which must be of the queue's
 * allocator, and the frame.states that they are in and stay in; those may be left out where crossheap knows them, as
 * after xh_set_texture_state. The default of texture_count is all up to the first null, and `number` is ignored. Fails
 * as xh_begin_send and xh_end_send do, and then leaves no frame open. */
XH_API xh_result xh_send_copy(xh_sender *sender, const xh_stream_frame *frame);

/* Sees to what is due, and waits for no receiver: it admits them, and with XH_SEND_LATEST gives a new one the last
 * frame, for which it may wait for the queue as xh_end_send does. Call it while you send no frames. XH_OK if there is a
 * receiver, else XH_ERROR_NO_PEER; but first XH_ERROR_PEER_LOST, once for each that has died or broken the protocol.
 * The sender stays usable. */
XH_API xh_result xh_poll_sender(xh_sender *sender);

/* Does the same work until there are `count` receivers. XH_ERROR_NO_PEER if the time ran out first. */
XH_API xh_result xh_wait_receivers(xh_sender *sender, uint32_t count, uint64_t timeout_ns);

/* Gives the number of receivers, and fills in up to `capacity` links. 0 for null. Never fails. */
XH_API uint32_t xh_get_sender_links(const xh_sender *sender, xh_stream_link *links, uint32_t capacity);

/* A handle for poll or WaitForMultipleObjects, which is ready when xh_poll_sender has work, or when an xh_begin_send
 * that timed out is worth repeating. It may also be ready for nothing. The sender owns it. -1 for null. Never fails. */
XH_API xh_os_handle xh_get_sender_handle(xh_sender *sender);

/* Receiving. */

/* Opens a receiver, whether or not its sender is there yet. The caller closes it with xh_close_receiver. Fails as
 * xh_open_sender does, but never with XH_ERROR_IN_USE. */
XH_API xh_result xh_open_receiver(xh_queue *queue, const xh_receiver_desc *desc, xh_receiver **receiver);

/* Waits for the queue's work on its frames, but not for the sender, and frees the receiver with any open frames. Null
 * is ignored. Never fails. */
XH_API void xh_close_receiver(xh_receiver *receiver);

/* Waits for a frame that this receiver has not had, and gives it in XH_STATE_READ. Only read its textures. Two frames
 * may be open, so that you can go on showing one until the next has come. Open frames outlive their sender.
 *   XH_ERROR_TIMEOUT    there is a sender, but no new frame: it is idle, slow or frozen
 *   XH_ERROR_NO_PEER    no sender came in time, or it has just closed
 *   XH_ERROR_PEER_LOST  the sender has just died, after it had answered this receiver
 *   XH_ERROR_IN_USE     two frames are open
 *   XH_ERROR_UNSUPPORTED, XH_ERROR_TOO_MANY_OBJECTS    there is no route for these frames, or no room for a receiver
 *   XH_ERROR_INVALID_RECORD, XH_ERROR_NEWER_VERSION    one side could not read the other's message
 * After any other failure than XH_ERROR_IN_USE, `frame` is cleared. The next call carries on, or looks for a sender
 * again. */
XH_API xh_result xh_begin_receive(xh_receiver *receiver, uint64_t timeout_ns, xh_stream_frame *frame);

/* Gives a frame back, after all that was submitted to the queue before, and clears `frame`. It may wait for the queue
 * to finish with the frame that was given back before this one. After a failure the frame is still open. */
XH_API xh_result xh_end_receive(xh_receiver *receiver, xh_stream_frame *frame);

/* The route of the latest frame, or before that the one expected. XH_STREAM_NO_ROUTE while no sender has answered, and
 * for null. Never fails. */
XH_API xh_stream_link xh_get_receiver_link(const xh_receiver *receiver);

/* A handle for poll or WaitForMultipleObjects, which is ready when xh_begin_receive with XH_NO_WAIT has a frame or
 * other work. It may also be ready for nothing. The receiver owns it, and it stays the same while senders come and go.
 * -1 for null. Never fails. */
XH_API xh_os_handle xh_get_receiver_handle(xh_receiver *receiver);

/* Names. */

typedef struct xh_sender_info {
    char name[XH_MAX_STREAM_NAME + 1];
    uint32_t process_id;
} xh_sender_info;

/* Sets `count` to the number of this user's open senders, and fills in up to `capacity` of them, in no order.
 * XH_ERROR_SYSTEM if the system refuses. Any thread. */
XH_API xh_result xh_list_senders(xh_sender_info *senders, uint32_t capacity, uint32_t *count);

#ifdef __cplusplus
}
#endif

#endif
