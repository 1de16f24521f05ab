/* Command lists and submits, for the uploader, sharing and defragmentation:
 *
 *     xh_begin_commands, any number of xh_record_..., then xh_submit_commands or xh_close_commands.
 *
 * Any thread may use a queue, and one thread at a time a list. Recording cannot fail: what goes wrong in it is reported
 * when the list ends. */
#ifndef XH_COMMON_QUEUE_H
#define XH_COMMON_QUEUE_H

#include "common/allocation/handle.h"
#include "common/queue/callbacks.h"
#include "common/util/containers.h"
#include "common/util/format.h"
#include "crossheap/queue.h"

/* A buffer or texture. The allocation tells what it is like. The handle is usually its own, but may be a twin's. */
typedef struct xh_resource {
    xh_allocation *allocation;
    uint64_t handle;
} xh_resource;

typedef enum xh_handover {
    XH_HANDOVER_NONE = 0,
    XH_HANDOVER_RELEASE,
    XH_HANDOVER_ACQUIRE,
} xh_handover;

/* Orders all earlier work on a whole resource, or a whole slice, before all later work; also between equal states. The
 * two halves of a handover name the same two states. A buffer that goes to XH_STATE_COMMON becomes visible to the
 * CPU too. No state is XH_STATE_AUTO. */
typedef struct xh_barrier {
    xh_resource resource;
    xh_state before;
    xh_state after;
    xh_handover handover;
    uint32_t other_family; /* of a handover: the other queue's xh_queue.family */
    /* The contents are not needed, but earlier work may still use the memory. `before` is then the last state that
     * crossheap knows of, or XH_STATE_UNDEFINED. */
    bool discard;
} xh_barrier;

/* Texels within one plane of one mip of one layer. */
typedef struct xh_box {
    uint32_t layer;
    uint8_t mip;
    uint8_t plane;
    uint8_t subsampling[2]; /* how often the plane's width and height are halved */
    uint32_t origin[3];
    uint32_t extent[3];
} xh_box;

/* Between a buffer and a texture. Slices follow each other with no gap. */
typedef struct xh_texel_copy {
    xh_resource texture;
    xh_resource buffer;
    uint64_t offset; /* in the native buffer */
    uint32_t row_pitch;
    bool to_buffer;
    xh_box box;
} xh_texel_copy;

/* Between two textures of one format. The boxes have the same extent. */
typedef struct xh_region_copy {
    xh_resource source;
    xh_resource destination;
    xh_box from;
    xh_box to;
} xh_region_copy;

/* Offsets count in the native buffers, so add xh_buffer_offset. On D3D12 the two must be different native buffers. */
typedef struct xh_byte_copy {
    xh_resource source;
    xh_resource destination;
    uint64_t source_offset;
    uint64_t destination_offset;
    uint64_t size;
} xh_byte_copy;

/* A VkSemaphore or an ID3D12Fence; none if the handle is 0. */
typedef struct xh_sync_point {
    uint64_t handle;
    uint64_t value;
} xh_sync_point;

typedef struct xh_submit {
    xh_ticket after; /* as xh_queue_wait; in place of `wait` */
    xh_sync_point wait;
    xh_sync_point signal;
    const void *native_chain; /* more structures for VkSubmitInfo */
} xh_submit;

/* The start of the backend's struct. */
typedef struct xh_commands xh_commands;
struct xh_commands {
    xh_queue *queue;
    void *native;     /* VkCommandBuffer or ID3D12GraphicsCommandList */
    bool is_borrowed; /* `native` is the caller's */
    bool is_recorded; /* false for a submit that only waits and signals */
    xh_result failure;
    /* Under the queue's mutex. */
    uint64_t value;
    uint32_t waiters;
    xh_callback_list callbacks;
    xh_commands *next;
};

typedef struct xh_queue_backend {
    size_t commands_size;
    /* Readies a list, zeroed or used before. Unless it is borrowed, sets `native`, and begins it if is_recorded. */
    xh_result (*begin)(xh_commands *commands);
    /* Ends a list of our own that is_recorded. */
    xh_result (*end)(xh_commands *commands);
    void (*destroy_commands)(xh_commands *commands);
    /* Signals commands->value, with the queue locked. A failure means that the list will not run; that of
     * submit->signal after it has begun to goes to commands->failure instead. */
    xh_result (*submit)(xh_commands *commands, const xh_submit *submit);
    /* For a submitted list. XH_ERROR_TIMEOUT sets no message. */
    xh_result (*wait)(xh_commands *commands, uint64_t timeout_ns);
    /* What another queue of the device waits on for a ticket; false if only the CPU can wait. */
    bool (*sync_point)(xh_queue *queue, uint64_t value, xh_sync_point *point);
    xh_result (*check_copy)(const xh_queue *queue, const xh_allocation *allocation, bool is_written);
    /* Whether a resource is back in XH_STATE_COMMON between two submits. Null if none ever is. */
    bool (*decays)(const xh_queue *queue, const xh_allocation *allocation);
    /* Null if recording needs no memory. False if that ran out. */
    bool (*announce)(xh_commands *commands, xh_resource resource);
    void (*barriers)(xh_commands *commands, const xh_barrier *barriers, size_t count);
    void (*copy_bytes)(xh_commands *commands, const xh_byte_copy *copy);
    void (*copy_texels)(xh_commands *commands, const xh_texel_copy *copy);
    void (*copy_region)(xh_commands *commands, const xh_region_copy *copy);
    void (*copy_texture)(xh_commands *commands, xh_resource source, xh_resource destination);
    void (*destroy)(xh_queue *queue);
} xh_queue_backend;

/* See common/share/fence_uses.h. */
typedef struct xh_fence_use_list {
    struct xh_fence_use *first;
    struct xh_fence_use *last;
} xh_fence_use_list;

/* The start of the backend's struct. */
struct xh_queue {
    xh_executor executor;
    /* Fixed at creation. */
    xh_allocator *allocator;
    const xh_queue_backend *backend;
    xh_queue_settings settings; /* with the timeout resolved */
    uint32_t family;            /* on D3D12, the type of its lists */
    bool needs_lock;            /* two threads must not use the native queue at once */
    bool is_graphics;           /* no other queue copies depth */
    uint32_t states;            /* bit i: it can leave a texture in xh_state i */
    /* Rules for xh_texel_copy. */
    uint32_t row_alignment;
    uint32_t offset_alignment;
    uint32_t granularity[3]; /* in blocks; all 0 if it copies whole mips only */
    bool copies_part_of_depth;
    bool copies_planes; /* of a format with stencil */

    xh_mutex submit_mutex; /* taken before the caller's lock, and before `mutex` */
    xh_atomic_u64 submitted;
    xh_atomic_u64 completed;
    xh_atomic_u32 is_lost;
    xh_atomic_u32 users;           /* its owner, and the uploaders, rings and runs that name it */
    xh_atomic_u32 keepers;         /* of its record: one for all its users, and each queue that waits for it */
    xh_array awaited;              /* the queues that it keeps, under submit_mutex; see awaited.h */
    xh_atomic_pointer sole_thread; /* that created it; null once another has submitted through it */

    xh_mutex mutex;
    xh_commands *oldest; /* in flight */
    xh_commands *newest;
    xh_commands *idle;
    xh_callback_list due;
    /* Waits for the values of shared fences, and what ends those before a ticket for xh_drain, as a peer may be dead.
     */
    xh_fence_use_list fence_waits;
    void (*unblock)(xh_ticket ticket);

    xh_mutex callback_mutex; /* held while a callback runs; taken before `mutex` */

    struct {
        xh_lock lock;
        xh_callback *first;
        uint32_t count;
    } spare_holds;
};

#define XH_ALL_STATES UINT32_MAX

static inline xh_resource xh_resource_of(xh_allocation *allocation)
{
    return (xh_resource){allocation, allocation->resource};
}

/* Whether the queue can take a texture into a state, and out of it. */
static inline bool xh_can_name_state(const xh_queue *queue, xh_state state)
{
    return (queue->states >> state & 1) != 0;
}

static inline uint32_t xh_layers_of(const xh_texture_shape *shape)
{
    return shape->dimension == XH_DIMENSION_3D ? 1 : shape->depth_or_layers;
}

/* In texels. Axis 0 is the width, 1 the height and 2 the depth. */
static inline uint32_t xh_mip_extent(const xh_texture_shape *shape, uint32_t mip, uint32_t axis)
{
    const uint32_t depth = shape->dimension == XH_DIMENSION_3D ? shape->depth_or_layers : 1;
    const uint32_t extent = (axis == 0 ? shape->width : axis == 1 ? shape->height : depth) >> mip;
    return extent != 0 ? extent : 1;
}

/* The same for the plane and mip that a box is in. */
static inline uint32_t xh_plane_extent(const xh_texture_shape *shape, const xh_box *box, uint32_t axis)
{
    return ((xh_mip_extent(shape, box->mip, axis) - 1) >> (axis < 2 ? box->subsampling[axis] : 0)) + 1;
}

/* All of one plane of one mip of one layer. */
static inline xh_box xh_whole_box(const xh_texture_shape *shape, const xh_format_info *format, uint32_t layer,
                                  uint32_t mip, uint32_t plane)
{
    const xh_plane_info *info = &format->planes[plane];
    /* The divisors are 1, 2 or 4. */
    xh_box box = {
        layer, (uint8_t)mip, (uint8_t)plane, {(uint8_t)(info->width_divisor / 2), (uint8_t)(info->height_divisor / 2)},
        {0},   {0}};
    for (uint32_t axis = 0; axis < 3; axis++)
        box.extent[axis] = xh_plane_extent(shape, &box, axis);
    return box;
}

static inline bool xh_is_whole_mip(const xh_texture_shape *shape, const xh_box *box)
{
    return box->extent[0] == xh_plane_extent(shape, box, 0) && box->extent[1] == xh_plane_extent(shape, box, 1) &&
           box->extent[2] == xh_plane_extent(shape, box, 2);
}

/* The facts of a texture's format, portable or native. Null for one that crossheap does not know. */
static inline const xh_format_info *xh_format_of(const xh_allocation *texture)
{
    const xh_texture_shape *shape = &texture->shape.texture;
    if (shape->format != XH_FORMAT_UNKNOWN)
        return &xh_format_infos[shape->format];
    return xh_allocator_of(texture)->backend->format_info(shape->native_format);
}

static inline bool xh_is_known_complete(xh_ticket ticket)
{
    return ticket.queue == NULL || ticket.value <= xh_load_u64(&ticket.queue->completed);
}

/* The submit of a ticket that is not known to be complete. Needs the queue's mutex. */
static inline xh_commands *xh_submit_of_locked(xh_ticket ticket)
{
    xh_commands *commands = ticket.queue->newest->value == ticket.value ? ticket.queue->newest : ticket.queue->oldest;
    while (commands->value != ticket.value)
        commands = commands->next;
    return commands;
}

/* For backends: checks the two arguments that every creating call has, and sets *queue to null. */
xh_result xh_begin_queue_call(const xh_allocator *allocator, xh_api api, xh_queue **queue);

/* For backends: a zeroed queue of `size` bytes, which xh_destroy_queue undoes from here on. */
xh_result xh_new_queue(xh_allocator *allocator, const xh_queue_backend *backend, const xh_queue_settings *settings,
                       size_t size, xh_queue **queue);

/* What names a queue keeps it alive, so that the two can be destroyed in any order. Null is ignored. */
void xh_retain_queue(xh_queue *queue);
void xh_release_queue(xh_queue *queue);

/* Whether this thread may use the native queue in a call that does not ask for a submit. Null may. */
bool xh_may_submit_unasked(const xh_queue *queue);

/* The same, with the cause and its remedy as the message. */
xh_result xh_check_unasked_submit(const xh_queue *queue);

/* A value that no other living thread has. */
const void *xh_this_thread(void);

/* A recycled list of the queue's own. */
xh_result xh_begin_commands(xh_queue *queue, xh_commands **commands);

/* Records into the caller's list, which will run on this queue. End with xh_close_commands. */
xh_result xh_borrow_commands(xh_queue *queue, xh_command_list list, xh_commands **commands);

/* Ends the use of a borrowed list, or drops one of our own unsubmitted. Gives any failure of its recording. */
xh_result xh_close_commands(xh_commands *commands);

/* Takes over `commands`, also when it fails; nothing was then submitted, and *ticket is zero, unless what failed is
 * submit->signal. With null `commands` it only waits and signals. `submit` may be null. */
xh_result xh_submit_commands(xh_queue *queue, xh_commands *commands, const xh_submit *submit, xh_ticket *ticket);

/* xh_wait_ticket without the callbacks. A timeout of 0 sets no message when it gives XH_ERROR_TIMEOUT. */
xh_result xh_await(xh_ticket ticket, uint64_t timeout_ns);

/* For destructors: waits with no limit, through passing failures, until the ticket is complete or the device is lost.
 * Its callbacks are then gone. */
void xh_drain(xh_ticket ticket);

xh_result xh_check_ticket(xh_ticket ticket);

/* Takes the submit mutex and the caller's lock, for any use of the native queue. */
void xh_lock_queue(xh_queue *queue);
void xh_unlock_queue(xh_queue *queue);

/* Finds out, without waiting, which tickets are complete. */
void xh_poll_queue(xh_queue *queue);

/* Recording. */

/* Whether the queue can copy to a resource, or from it; if not, the message says why. */
static inline xh_result xh_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written)
{
    return queue->backend->check_copy(queue, allocation, is_written);
}

/* Takes the memory that recording a resource into a borrowed list needs, as half a recording could not be taken back.
 * False, with the message set, if there is none. */
static inline bool xh_announce(xh_commands *commands, xh_resource resource)
{
    return commands->queue->backend->announce == NULL || commands->queue->backend->announce(commands, resource);
}

/* One batch of any length, which names each resource or slice at most once. */
static inline void xh_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count)
{
    commands->queue->backend->barriers(commands, barriers, count);
}

/* For the four copies, the source is in XH_STATE_COPY_SOURCE and the destination in XH_STATE_COPY_DESTINATION. A
 * buffer that only the CPU touches otherwise needs no barrier before. */

static inline void xh_record_byte_copy(xh_commands *commands, const xh_byte_copy *copy)
{
    commands->queue->backend->copy_bytes(commands, copy);
}

static inline void xh_record_texel_copy(xh_commands *commands, const xh_texel_copy *copy)
{
    commands->queue->backend->copy_texels(commands, copy);
}

static inline void xh_record_region_copy(xh_commands *commands, const xh_region_copy *copy)
{
    commands->queue->backend->copy_region(commands, copy);
}

/* All mips, layers, planes and samples, between textures of one shape. */
static inline void xh_record_texture_copy(xh_commands *commands, xh_resource source, xh_resource destination)
{
    commands->queue->backend->copy_texture(commands, source, destination);
}

#endif
