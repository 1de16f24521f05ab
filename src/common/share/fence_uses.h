/* What queues have yet to do with a fence. Each such use keeps the fence alive until its ticket is complete. */
#ifndef XH_COMMON_FENCE_USES_H
#define XH_COMMON_FENCE_USES_H

#include "common/share/fence.h"

typedef enum xh_use_owner {
    XH_USES_OF_FENCE,
    XH_USES_OF_QUEUE,
    XH_USE_OWNER_COUNT,
} xh_use_owner;

/* One hand-over. A value of 0 stands for none. */
struct xh_fence_use {
    xh_callback callback;
    xh_fence *fence;
    xh_queue *queue;     /* the caller's */
    uint64_t position;   /* the first of that queue's tickets that it holds up */
    uint64_t wait;       /* the peer's value that holds the queue up */
    uint64_t timeout_ns; /* how long a destructor lets it do so */
    uint64_t previous;   /* this side's latest release before it */
    uint64_t signal;
    bool waits_for_previous; /* as that may be on another queue */
    bool is_reached;         /* xh_wait_for_peers has seen `wait` signalled; under the queue's mutex */
    xh_ticket ticket;        /* of its last submit, which on vkd3d may be on the Vulkan queue underneath */
    xh_fence_use *next[XH_USE_OWNER_COUNT];
};

/* A zeroed use, recycled if possible. Null, with the message set, if host memory ran out. */
xh_fence_use *xh_begin_fence_use(xh_fence *fence, xh_queue *queue);

/* Leaves the use to its ticket, whose completion signals a fence on the CPU. With no ticket it is dropped. */
void xh_end_fence_use(xh_fence_use *use);

/* The highest value up to `limit` that a use signals, which the fence may have reached already; else 0. */
uint64_t xh_highest_pending_signal(xh_fence *fence, uint64_t limit);

/* Waits on the CPU until each value that holds the queue up has been signalled. The deadline is on xh_now_ns. */
xh_result xh_wait_for_peers(xh_queue *queue, uint64_t deadline_ns);

/* For a lost device, whose queues will signal nothing. */
void xh_cancel_pending_signals(xh_fence *fence);

/* Lets each queue that waits for a value up to `limit` go on: when the value comes, or else after the timeout of its
 * hand-over, by signalling it from the CPU. */
void xh_unblock_fence(xh_fence *fence, uint64_t limit);

/* Drops a reference. The last one destroys the fence. */
void xh_unref_fence(xh_fence *fence);

#endif
