/* What a sender and a receiver have in common. */
#ifndef XH_COMMON_STREAM_ENDPOINT_H
#define XH_COMMON_STREAM_ENDPOINT_H

#include "common/queue/queue.h"
#include "common/stream/protocol.h"

/* How often a user's handle goes off while a GPU is at work, since a fence cannot be waited for along with it. */
#define XH_GPU_POLL_NS UINT64_C(500000)

typedef struct xh_reason {
    char text[XH_REASON_BYTES];
} xh_reason;

typedef struct xh_endpoint_desc {
    const char *name;
    bool no_copies;
    bool no_sharing;
    xh_texture_callback *on_free;
    void *context;
} xh_endpoint_desc;

typedef struct xh_endpoint {
    xh_queue *queue;
    xh_allocator *allocator;
    const xh_host_allocator *host;
    char name[XH_MAX_STREAM_NAME + 1];
    xh_texture_callback *on_free;
    void *context;
    xh_capabilities capabilities;
    xh_handle_type fence_type; /* of the fences on the GPU that it creates, or none */
    xh_reason obstacle;        /* to sharing, if it lacks that route */
    xh_waiter waiter;
    bool has_given_handle; /* so the waiter must be right after every call, not only before a sleep */
} xh_endpoint;

/* Checks the description, and finds out what the device can do. After a failure nothing needs closing. */
xh_result xh_open_endpoint(xh_queue *queue, const xh_endpoint_desc *desc, xh_endpoint *end);
void xh_close_endpoint(xh_endpoint *end);

xh_os_handle xh_give_handle(xh_endpoint *end);

/* Waits for all that the queue was given, the user's work on an open frame too. */
void xh_drain_endpoint(const xh_endpoint *end);

/* Whether a device with these capabilities can open a handle that `creator` made. */
bool xh_can_open(const xh_capabilities *importer, uint32_t handle_type, const xh_device_id *creator);

/* Whether a failure says that the device cannot do a thing at all, rather than not just now. */
static inline bool xh_is_refusal(xh_result result)
{
    return result == XH_ERROR_UNSUPPORTED || result == XH_ERROR_UNSUPPORTED_FORMAT ||
           result == XH_ERROR_DEVICE_MISMATCH || result == XH_ERROR_NO_SUITABLE_MEMORY;
}

XH_PRINTF(2) void xh_set_reason(xh_reason *reason, const char *format, ...);

#endif
