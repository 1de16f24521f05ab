/* Queues, the tickets that tell when their work is done, and the states of resources. A queue comes from
 * xh_vk_create_queue or xh_d3d12_create_queue. */
#ifndef CROSSHEAP_QUEUE_H
#define CROSSHEAP_QUEUE_H

#include "allocator.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_queue xh_queue;

/* What a whole resource is ready for. Each line names the Vulkan layout, then the D3D12 state. A D3D12 queue leaves a
 * texture in COMMON if it cannot name the state asked for, which for XH_STATE_READ only a direct queue can. Between two
 * ExecuteCommandLists, every buffer is in COMMON, and so is a texture with simultaneous access, as Windows shares it.
 */
typedef enum xh_state {
    XH_STATE_AUTO = 0,         /* the default of the call that takes it */
    XH_STATE_UNDEFINED,        /* new, with no contents to keep: UNDEFINED; COMMON */
    XH_STATE_COMMON,           /* GENERAL; COMMON */
    XH_STATE_READ,             /* SHADER_READ_ONLY_OPTIMAL; both SHADER_RESOURCE states, or GENERIC_READ for a buffer */
    XH_STATE_STORAGE,          /* GENERAL; UNORDERED_ACCESS */
    XH_STATE_RENDER_TARGET,    /* COLOR_ATTACHMENT_OPTIMAL; RENDER_TARGET */
    XH_STATE_DEPTH_WRITE,      /* DEPTH_STENCIL_ATTACHMENT_OPTIMAL; DEPTH_WRITE */
    XH_STATE_DEPTH_READ,       /* DEPTH_STENCIL_READ_ONLY_OPTIMAL; DEPTH_READ */
    XH_STATE_COPY_SOURCE,      /* TRANSFER_SRC_OPTIMAL; COPY_SOURCE */
    XH_STATE_COPY_DESTINATION, /* TRANSFER_DST_OPTIMAL; COPY_DEST */
    XH_STATE_PRESENT,          /* for a wrapped image of a swapchain: PRESENT_SRC_KHR; PRESENT */
} xh_state;

/* The settings that both APIs share. */
typedef struct xh_queue_settings {
    /* crossheap calls these around each use of the native queue. Give both if other threads use that queue too. They
     * must not call crossheap, and a thread that holds the lock must not either. */
    void (*lock)(void *context);
    void (*unlock)(void *context);
    void *context;
    /* The longest that a call with no timeout of its own waits for this queue, as an upload does for staging memory,
     * before it gives XH_ERROR_TIMEOUT. Default: XH_WAIT_FOREVER */
    uint64_t timeout_ns;
    /* In place of a lock: a promise that nothing else uses the native queue while a call of crossheap may, as with a
     * transfer queue that is crossheap's alone. With neither, a call that you did not ask to submit uses a VkQueue only
     * on the thread that created the xh_queue, and only until another thread has submitted through it. Elsewhere it
     * leaves its work queued, or gives XH_ERROR_CONFLICT if it cannot. D3D12's queues need neither. */
    bool exclusive;
} xh_queue_settings;

/* A point in a queue's work. A plain value that needs no freeing, good while its queue lives. All zero is complete. */
typedef struct xh_ticket {
    xh_queue *queue;
    uint64_t value; /* rises with each submit */
} xh_ticket;

/* A command list of yours that is recording, from xh_vk_command_list or xh_d3d12_command_list. */
typedef struct xh_command_list {
    xh_api api;
    void *native;
} xh_command_list;

/* Waits for the queue's tickets, carries out its deferred frees and destroys it; the native queue stays yours. An
 * uploader, frame ring or run of defragmentation that names it keeps it until that ends too. Null is ignored. Never
 * fails. No other thread may be using the queue. */
XH_API void xh_destroy_queue(xh_queue *queue);

/* Gives a ticket for all that has been submitted to the native queue so far, by you or by crossheap. Any thread. */
XH_API xh_result xh_signal_queue(xh_queue *queue, xh_ticket *ticket);

/* Waits until the ticket is complete, or gives XH_ERROR_TIMEOUT, after which it can be waited for again. XH_NO_WAIT
 * only looks. On XH_OK the ticket's readbacks have arrived and its deferred frees are done. Any thread. */
XH_API xh_result xh_wait_ticket(xh_ticket ticket, uint64_t timeout_ns);

/* Whether xh_wait_ticket would give XH_OK at once, with the same effects. A lost device completes nothing, and only
 * xh_wait_ticket tells of it. Any thread. */
XH_API bool xh_poll_ticket(xh_ticket ticket);

/* Makes all later work on `queue` wait for a ticket of another queue. The GPU does the waiting, unless the queues have
 * different allocators or Vulkan's timeline semaphores are off: then this call does, within the timeout of the ticket's
 * queue. It transfers no ownership. Any thread. */
XH_API xh_result xh_queue_wait(xh_queue *queue, xh_ticket ticket);

/* Takes over an allocation, and frees it once the ticket and crossheap's own work on it are complete: in this call, or
 * in a later one that waits, polls or submits on the ticket's queue. Until then transfers of it give XH_ERROR_FREED.
 * After a failure it is still yours. A null allocation is ignored. Any thread. */
XH_API xh_result xh_free_after(xh_ticket ticket, xh_allocation *allocation);

/* Tells crossheap the state in which your submitted commands leave a texture. From then on it tracks the state, so
 * transfers, xh_release and defragmentation need none named: call this again whenever your own commands leave it in
 * another, as after generating mips. XH_STATE_AUTO ends the tracking. A move of the texture that is under way is
 * cancelled. XH_ERROR_INVALID_ARGUMENT for a state that it cannot have; XH_ERROR_IN_USE while it has transfers that are
 * not submitted, or is released. Any thread. */
XH_API xh_result xh_set_texture_state(xh_allocation *texture, xh_state state);

#ifdef __cplusplus
}
#endif

#endif
