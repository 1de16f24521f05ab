/* The frame ring. Positions rise for ever, and a position modulo the size is an offset. Each thread takes a stretch of
 * the ring under the mutex and cuts its allocations from that, with no atomic operation. */
#include "crossheap/frame.h"

#include "common/queue/queue.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "crossheap/mapping.h"

#define DEFAULT_SIZE (16 * XH_MIB)
#define SIZE_GRANULE (64 * XH_KIB) /* a multiple of every alignment */
#define COPY_ALIGNMENT 512         /* D3D12's, for the source of a texture */
#define USAGE_COUNT (XH_ALL_BUFFER_USAGE + 1)
/* What a thread can leave unused in a frame. */
#define STRETCHES_IN_RING 256
#define MAX_STRETCH (256 * XH_KIB)
#define MAX_FRAMES 32 /* more in flight are merged with the newest */

typedef struct frame {
    uint64_t start;
    xh_ticket ticket;
} frame;

struct xh_frame_ring {
    /* Tells this frame from all others, also from those of an earlier ring at this address: it starts at the time. */
    uint64_t epoch;
    uint8_t *data;
    xh_allocation *buffer;
    uint64_t address;
    uint64_t address_mask; /* 0 if there are no addresses */
    uint16_t alignment_masks[USAGE_COUNT];
    xh_queue *queue;
    uint64_t size;
    uint64_t max_stretch;

    xh_mutex mutex;
    uint64_t frame_start;
    uint64_t head;
    frame frames[MAX_FRAMES]; /* in flight */
    uint32_t oldest;
    uint32_t frame_count;
    xh_ticket last_ticket;
    xh_callback_list deferred;
};

typedef struct stretch {
    const xh_frame_ring *ring;
    uint64_t epoch;
    uint64_t next; /* offsets */
    uint64_t end;
    uint64_t end_position;
    uint64_t taken; /* in this frame. The next stretch is as long, so a thread that needs little wastes little */
} stretch;

static XH_THREAD_LOCAL stretch own;

static void set_alignments(xh_frame_ring *ring, const xh_allocator *allocator)
{
    for (uint32_t usage = 0; usage < USAGE_COUNT; usage++) {
        uint64_t alignment = allocator->slice_rules[usage != 0 ? usage : XH_BUFFER_UNIFORM].alignment;
        if ((usage & XH_BUFFER_COPY_SOURCE) != 0)
            alignment = xh_max(alignment, COPY_ALIGNMENT);
        ring->alignment_masks[usage] = (uint16_t)(alignment - 1);
    }
}

static xh_result create_buffer(xh_frame_ring *ring, const xh_frame_ring_desc *desc)
{
    xh_allocator *allocator = desc->queue->allocator;
    const xh_device_traits *device = &allocator->device;
    /* Where storage means that the GPU writes, memory that the CPU writes cannot have it, and reading needs none. */
    const xh_buffer_usage usage = XH_BUFFER_VERTEX | XH_BUFFER_INDEX | XH_BUFFER_UNIFORM | XH_BUFFER_INDIRECT |
                                  XH_BUFFER_TEXEL | XH_BUFFER_COPY_SOURCE |
                                  (device->separates_storage ? 0 : XH_BUFFER_STORAGE) |
                                  (device->info.has_addresses ? XH_BUFFER_ADDRESS : 0);
    const xh_allocation_desc memory = {.access = XH_ACCESS_WRITE,
                                       .location = desc->location,
                                       .placement = XH_PLACEMENT_DEDICATED,
                                       .mapped = true,
                                       .pinned = true,
                                       .name = desc->name != NULL ? desc->name : "frame ring"};
    return xh_create_buffer(allocator, &(xh_buffer_desc){ring->size, usage}, &memory, &ring->buffer);
}

xh_result xh_create_frame_ring(const xh_frame_ring_desc *desc, xh_frame_ring **ring)
{
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    *ring = NULL;
    if (desc == NULL || desc->queue == NULL)
        return XH_FAIL_NULL(desc == NULL ? "desc" : "desc.queue");
    const xh_allocator *allocator = desc->queue->allocator;
    if (desc->size > allocator->device.info.max_allocation_size || desc->size > XH_MAX_SIZE)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "size is %" PRIu64 ", more than one buffer can have", desc->size);
    xh_frame_ring *created = xh_host_allocate(&allocator->settings.host, sizeof(*created));
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    created->size = desc->size != 0 ? xh_align_up(desc->size, SIZE_GRANULE) : DEFAULT_SIZE;
    const xh_result result = create_buffer(created, desc);
    if (result != XH_OK) {
        xh_host_free(&allocator->settings.host, created);
        return result;
    }
    created->epoch = xh_now_ns();
    created->data = xh_get_info(created->buffer).mapped;
    created->address = allocator->device.info.has_addresses ? xh_gpu_address(created->buffer) : 0;
    created->address_mask = created->address != 0 ? UINT64_MAX : 0;
    created->queue = desc->queue;
    created->max_stretch = xh_min(created->size / STRETCHES_IN_RING, MAX_STRETCH);
    set_alignments(created, allocator);
    xh_mutex_init(&created->mutex);
    *ring = created;
    return XH_OK;
}

void xh_destroy_frame_ring(xh_frame_ring *ring)
{
    if (ring == NULL)
        return;
    const xh_ticket last = {ring->queue, ring->last_ticket.value};
    xh_add_callbacks(last, &ring->deferred);
    xh_drain(last);
    xh_free(ring->buffer);
    xh_mutex_destroy(&ring->mutex);
    xh_host_free(&ring->queue->allocator->settings.host, ring);
}

static void forget_oldest(xh_frame_ring *ring)
{
    ring->oldest = (ring->oldest + 1) % MAX_FRAMES;
    ring->frame_count--;
}

/* The position up to which the ring is free. */
static uint64_t limit_of(const xh_frame_ring *ring)
{
    return (ring->frame_count != 0 ? ring->frames[ring->oldest].start : ring->frame_start) + ring->size;
}

/* Gives back the unused end of this thread's stretch, if nobody has taken anything after it. */
static void return_stretch(xh_frame_ring *ring)
{
    if (own.ring != ring || own.epoch != ring->epoch)
        own = (stretch){.ring = ring, .epoch = ring->epoch};
    else if (own.end_position == ring->head)
        ring->head -= own.end - own.next;
    own.next = own.end;
}

static xh_result take_stretch(xh_frame_ring *ring, uint64_t size, uint64_t alignment)
{
    return_stretch(ring);
    uint64_t start = xh_align_up(ring->head, alignment);
    if (start % ring->size + size > ring->size)
        start += ring->size - start % ring->size;
    const uint64_t frame_start = ring->head == ring->frame_start ? start : ring->frame_start;
    if (start + size - frame_start > ring->size)
        return XH_FAIL(XH_ERROR_NO_SPACE,
                       "this frame has taken %" PRIu64 " of the ring's %" PRIu64 " bytes, and size is %" PRIu64,
                       ring->head - ring->frame_start, ring->size, size);
    while (ring->frame_count != 0 && start + size > limit_of(ring)) {
        const xh_result result = xh_await(ring->frames[ring->oldest].ticket, ring->queue->settings.timeout_ns);
        if (result != XH_OK)
            return XH_FAIL(result, "frames in flight fill the ring: %s", xh_last_error());
        forget_oldest(ring);
    }
    ring->frame_start = frame_start;
    const uint64_t offset = start % ring->size;
    const uint64_t room = xh_min(ring->size - offset, limit_of(ring) - start);
    const uint64_t length = xh_max(size, xh_min(xh_min(own.taken, ring->max_stretch), room));
    ring->head = start + length;
    own = (stretch){ring, ring->epoch, offset, offset + length, ring->head, own.taken + length};
    return XH_OK;
}

static XH_ALWAYS_INLINE xh_result cut(const xh_frame_ring *ring, uint64_t offset, uint64_t size, xh_frame_data *data)
{
    own.next = offset + size;
    *data = (xh_frame_data){ring->data + offset, ring->buffer, offset, ring->address + (offset & ring->address_mask)};
    return XH_OK;
}

static XH_NEVER_INLINE xh_result allocate_slowly(xh_frame_ring *ring, uint64_t size, xh_buffer_usage usage,
                                                 xh_frame_data *data)
{
    if (data == NULL)
        return XH_FAIL_NULL("data");
    *data = (xh_frame_data){0};
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    if (usage >= USAGE_COUNT)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "usage 0x%" PRIX32 " has unknown bits", usage);
    if (size == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "size is 0");
    if (size > ring->size)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "size is %" PRIu64 ", but the whole ring has %" PRIu64, size, ring->size);
    xh_mutex_lock(&ring->mutex);
    const xh_result result = take_stretch(ring, size, ring->alignment_masks[usage] + UINT64_C(1));
    xh_mutex_unlock(&ring->mutex);
    return result == XH_OK ? cut(ring, own.next, size, data) : result;
}

xh_result xh_frame_allocate(xh_frame_ring *ring, uint64_t size, xh_buffer_usage usage, xh_frame_data *data)
{
    if (XH_LIKELY(ring != NULL && data != NULL && usage < USAGE_COUNT && size - 1 < MAX_STRETCH && own.ring == ring &&
                  own.epoch == ring->epoch)) {
        const uint64_t mask = ring->alignment_masks[usage];
        const uint64_t offset = (own.next + mask) & ~mask;
        if (XH_LIKELY(offset + size <= own.end))
            return cut(ring, offset, size, data);
    }
    return allocate_slowly(ring, size, usage, data);
}

xh_result xh_flush_frame(xh_frame_ring *ring)
{
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    xh_mutex_lock(&ring->mutex);
    const uint64_t offset = ring->frame_start % ring->size;
    const uint64_t size = ring->head - ring->frame_start;
    xh_mutex_unlock(&ring->mutex);
    const uint64_t before_wrap = xh_min(size, ring->size - offset);
    const xh_mapped_range ranges[] = {{ring->buffer, offset, before_wrap}, {ring->buffer, 0, size - before_wrap}};
    return size != 0 ? xh_flush_ranges(ranges, size > before_wrap ? 2 : 1) : XH_OK;
}

xh_result xh_end_frame(xh_frame_ring *ring, xh_ticket *ticket)
{
    if (ticket != NULL)
        *ticket = (xh_ticket){0};
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    xh_ticket ended;
    const xh_result result = xh_signal_queue(ring->queue, &ended);
    if (result != XH_OK)
        return result;
    xh_add_callbacks(ended, &ring->deferred);
    return_stretch(ring);
    while (ring->frame_count != 0 && ring->frames[ring->oldest].ticket.value <= xh_load_u64(&ring->queue->completed))
        forget_oldest(ring);
    if (ring->frame_count < MAX_FRAMES)
        ring->frames[(ring->oldest + ring->frame_count++) % MAX_FRAMES].start = ring->frame_start;
    ring->frames[(ring->oldest + ring->frame_count - 1) % MAX_FRAMES].ticket = ended;
    ring->last_ticket = ended;
    ring->frame_start = ring->head;
    ring->epoch++;
    if (ticket != NULL)
        *ticket = ended;
    return XH_OK;
}

xh_result xh_free_after_frame(xh_frame_ring *ring, xh_allocation *allocation)
{
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    if (allocation == NULL)
        return XH_OK;
    xh_callback_list callbacks;
    const xh_result result = xh_new_deferred_free(allocation, &callbacks);
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&ring->mutex);
    xh_join_callbacks(&ring->deferred, &callbacks);
    xh_mutex_unlock(&ring->mutex);
    return XH_OK;
}
