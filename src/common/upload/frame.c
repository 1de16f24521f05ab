/* The frame ring. Each thread takes a chunk of the buffer under the mutex and cuts its allocations from that, with no
 * atomic operation. */
#include "crossheap/frame.h"

#include "common/pool/label.h"
#include "common/queue/hold.h"
#include "common/queue/queue.h"
#include "common/upload/frame_ranges.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"

#define DEFAULT_SIZE (16 * XH_MIB)
#define SIZE_GRANULE (64 * XH_KIB) /* a multiple of every alignment */
#define COPY_ALIGNMENT 512         /* D3D12's, for the source of a texture */
#define PLAIN_USAGES (XH_PLAIN_BUFFER_USAGE + 1)
#define MAX_THREADS 64 /* further ones take the mutex for each allocation */
#define CHUNKS_IN_RING 256
#define MAX_CHUNK (256 * XH_KIB)
#define SLACK_SHARE 16 /* all chunks of a frame together leave at most this part of the ring unused */
#define SIGNAL_ATTEMPTS 16

/* One thread's place in the current frame. It is in the ring, so a thread can use any number of rings in turn. */
typedef union chunk {
    struct {
        xh_atomic_pointer owner;
        uint64_t next;
        uint64_t end;
        uint64_t slack; /* its part of the ring's */
        uint64_t taken; /* in this frame. The next chunk is as long, so a thread that needs little wastes little */
    };
    uint8_t padding[2 * XH_CACHE_LINE];
} chunk;

struct xh_frame_ring {
    uint8_t *data;
    xh_allocation *buffer;
    uint64_t address;
    uint64_t address_mask; /* 0 if there are no addresses */
    xh_buffer_usage refused_usage;
    uint16_t plain_masks[PLAIN_USAGES];                             /* of alignment, by the low bits of a usage */
    uint16_t other_masks[(XH_ALL_BUFFER_USAGE + 1) / PLAIN_USAGES]; /* by the high bits */
    xh_queue *queue;
    uint64_t size;
    uint64_t max_chunk;
    chunk chunks[MAX_THREADS];

    xh_mutex mutex;
    uint64_t owned_chunks; /* a bit for each */
    uint64_t slack;        /* the most that the current frame's chunks can leave unused */
    xh_frame_ranges ranges;
    xh_ticket last_ticket;
    xh_callback_list deferred;
    xh_pending use; /* keeps the buffer, should the caller free it by mistake */
};

/* The chunk that this thread had last, in whichever ring. The variable's address identifies the thread. */
static XH_THREAD_LOCAL uint32_t chunk_index;

static void set_alignments(xh_frame_ring *ring, const xh_allocator *allocator)
{
    for (uint32_t usage = 0; usage < PLAIN_USAGES; usage++) {
        const uint64_t least = (usage & XH_BUFFER_COPY_SOURCE) != 0 ? COPY_ALIGNMENT : 1;
        ring->plain_masks[usage] = (uint16_t)(xh_max(allocator->slice_rules[usage].alignment, least) - 1);
    }
    for (uint32_t i = 0; i < XH_COUNT_OF(ring->other_masks); i++)
        ring->other_masks[i] = (uint16_t)(xh_usage_alignment(&allocator->device, i * PLAIN_USAGES) - 1);
}

static XH_ALWAYS_INLINE uint64_t alignment_mask(const xh_frame_ring *ring, xh_buffer_usage usage)
{
    usage = usage != 0 ? usage : XH_BUFFER_UNIFORM;
    return ring->plain_masks[usage % PLAIN_USAGES] | ring->other_masks[usage / PLAIN_USAGES];
}

static xh_result create_buffer(xh_frame_ring *ring, const xh_frame_ring_desc *desc)
{
    xh_allocator *allocator = desc->queue->allocator;
    const xh_device_traits *device = &allocator->device;
    /* Where storage means that the GPU writes, memory that the CPU writes cannot have it, and reading needs none. */
    const xh_buffer_usage usage =
        XH_BUFFER_VERTEX | XH_BUFFER_INDEX | XH_BUFFER_UNIFORM | XH_BUFFER_INDIRECT | XH_BUFFER_TEXEL |
        XH_BUFFER_COPY_SOURCE | (device->separates_storage ? 0 : XH_BUFFER_STORAGE) |
        (device->slice_usage & (XH_BUFFER_ADDRESS | XH_BUFFER_BUILD_INPUT | XH_BUFFER_SHADER_TABLE)) | desc->usage;
    ring->refused_usage = ~(usage | XH_PLAIN_BUFFER_USAGE);
    /* Every device has coherent memory, and with that a forgotten flush can lose nothing. */
    const xh_allocation_desc memory = {.access = XH_ACCESS_WRITE,
                                       .location = desc->location,
                                       .placement = XH_PLACEMENT_DEDICATED,
                                       .required = XH_MEMORY_HOST_COHERENT,
                                       .mapped = true,
                                       .pinned = true,
                                       .name = desc->name != NULL ? desc->name : "frame ring"};
    const xh_result result = xh_create_buffer(allocator, &(xh_buffer_desc){ring->size, usage}, &memory, &ring->buffer);
    return result == XH_OK ? xh_add_pending(&ring->use, ring->buffer, XH_PENDING_RING, NULL) : result;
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
    created->data = xh_get_info(created->buffer).mapped;
    created->address = allocator->device.info.has_addresses ? xh_gpu_address(created->buffer) : 0;
    created->address_mask = created->address != 0 ? UINT64_MAX : 0;
    created->queue = desc->queue;
    created->ranges.size = created->size;
    xh_retain_queue(desc->queue);
    created->max_chunk = xh_min(created->size / CHUNKS_IN_RING, MAX_CHUNK);
    set_alignments(created, allocator);
    xh_mutex_init(&created->mutex);
    *ring = created;
    return XH_OK;
}

/* Chunks. These need the mutex. */

/* Null if other threads have them all. The search starts at the same index in every ring, so it seldom changes. */
static chunk *claim_chunk(xh_frame_ring *ring)
{
    uint32_t chosen = MAX_THREADS;
    for (uint32_t i = 0; i < MAX_THREADS; i++) {
        const uint32_t index = (chunk_index + i) % MAX_THREADS;
        if (xh_load_pointer(&ring->chunks[index].owner) == &chunk_index) {
            chunk_index = index;
            return &ring->chunks[index];
        }
        if (chosen == MAX_THREADS && (ring->owned_chunks >> index & 1) == 0)
            chosen = index;
        if (ring->owned_chunks == 0)
            break;
    }
    if (chosen == MAX_THREADS)
        return NULL;
    chunk_index = chosen;
    ring->owned_chunks |= UINT64_C(1) << chosen;
    xh_store_pointer(&ring->chunks[chosen].owner, &chunk_index);
    return &ring->chunks[chosen];
}

/* Gives back a chunk's unused end. If something was taken behind it, that end stays slack. */
static void close_chunk(xh_frame_ring *ring, chunk *own)
{
    const bool is_given_back = own->next == own->end || xh_give_back_frame_bytes(&ring->ranges, own->next, own->end);
    const uint64_t unused = is_given_back ? 0 : own->end - own->next;
    ring->slack -= own->slack - unused;
    own->next = own->end = own->slack = 0;
}

static xh_result allocate_locked(xh_frame_ring *ring, uint64_t size, uint64_t alignment, uint64_t *offset)
{
    chunk spare = {0};
    chunk *own = claim_chunk(ring);
    if (own == NULL)
        own = &spare;
    *offset = xh_align_up(own->next, alignment);
    if (*offset + size <= own->end) {
        own->next = *offset + size;
        return XH_OK;
    }
    close_chunk(ring, own);
    xh_free_frame_range found;
    const xh_result result = xh_find_frame_range(&ring->ranges, ring->queue, size, alignment, &found);
    if (result != XH_OK)
        return result;
    *offset = xh_align_up(found.start, alignment);
    own->next = *offset + size;
    /* A quarter of what is allowed leaves some for the other threads. */
    const uint64_t allowed = (ring->size / SLACK_SHARE - ring->slack) / 4;
    own->slack = xh_min(xh_min(own->taken, ring->max_chunk), xh_min(allowed, found.end - own->next));
    own->end = own->next + own->slack;
    own->taken += size + own->slack;
    ring->slack += own->slack;
    xh_take_frame_range(&ring->ranges, found, own->end);
    return XH_OK;
}

static XH_ALWAYS_INLINE xh_frame_data data_at(const xh_frame_ring *ring, uint64_t offset)
{
    return (xh_frame_data){ring->data + offset, ring->buffer, offset, ring->address + (offset & ring->address_mask)};
}

static XH_NEVER_INLINE xh_result allocate_slowly(xh_frame_ring *ring, uint64_t size, xh_buffer_usage usage,
                                                 xh_frame_data *data)
{
    if (data == NULL)
        return XH_FAIL_NULL("data");
    *data = (xh_frame_data){0};
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    if ((usage & ~XH_ALL_BUFFER_USAGE) != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "usage 0x%" PRIX32 " has unknown bits", usage);
    if ((usage & ring->refused_usage) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "usage has 0x%" PRIX32 ", which the ring's buffer lacks; see xh_frame_ring_desc.usage",
                       usage & ring->refused_usage);
    if (size == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "size is 0");
    if (size > ring->size)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "size is %" PRIu64 ", but the whole ring has %" PRIu64, size, ring->size);
    uint64_t offset = 0;
    xh_mutex_lock(&ring->mutex);
    const xh_result result = allocate_locked(ring, size, alignment_mask(ring, usage) + 1, &offset);
    xh_mutex_unlock(&ring->mutex);
    if (result == XH_OK)
        *data = data_at(ring, offset);
    return result;
}

xh_result xh_frame_allocate(xh_frame_ring *ring, uint64_t size, xh_buffer_usage usage, xh_frame_data *data)
{
    if (XH_LIKELY(ring != NULL && data != NULL && (usage & ring->refused_usage) == 0 && size - 1 < MAX_CHUNK)) {
        chunk *own = &ring->chunks[chunk_index];
        if (XH_LIKELY(xh_load_pointer(&own->owner) == &chunk_index)) {
            const uint64_t mask = alignment_mask(ring, usage);
            const uint64_t offset = (own->next + mask) & ~mask;
            if (XH_LIKELY(offset + size <= own->end)) {
                own->next = offset + size;
                *data = data_at(ring, offset);
                return XH_OK;
            }
        }
    }
    return allocate_slowly(ring, size, usage, data);
}

xh_result xh_flush_frame(xh_frame_ring *ring)
{
    return ring != NULL ? XH_OK : XH_FAIL_NULL("ring");
}

static void retire_frame(xh_frame_ring *ring, xh_ticket ended)
{
    for (; ring->owned_chunks != 0; ring->owned_chunks &= ring->owned_chunks - 1) {
        chunk *each = &ring->chunks[xh_lowest_bit(ring->owned_chunks)];
        close_chunk(ring, each);
        each->taken = 0;
        xh_store_pointer(&each->owner, NULL);
    }
    xh_end_frame_ranges(&ring->ranges, ended);
    ring->last_ticket = ended;
    ring->slack = 0;
}

static xh_result signal_frame(xh_frame_ring *ring, xh_ticket *ticket)
{
    /* Held across the signal, so that a free that another thread defers after it waits for the next frame. */
    xh_mutex_lock(&ring->mutex);
    xh_ticket ended;
    const xh_result result = xh_signal_queue(ring->queue, &ended);
    if (result == XH_OK) {
        xh_add_callbacks(ended, &ring->deferred);
        retire_frame(ring, ended);
    }
    xh_mutex_unlock(&ring->mutex);
    if (result == XH_OK && ticket != NULL)
        *ticket = ended;
    return result;
}

xh_result xh_end_frame(xh_frame_ring *ring, xh_ticket *ticket)
{
    if (ticket != NULL)
        *ticket = (xh_ticket){0};
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    /* The frame's ticket frees its bytes, so crossheap's own copies from them must come before it. */
    const xh_result result =
        xh_finish_pending(ring->buffer, XH_PENDING_QUEUED | XH_PENDING_ON_GPU, &ring->queue->executor);
    return result == XH_OK ? signal_frame(ring, ticket) : result;
}

xh_result xh_free_after_frame(xh_frame_ring *ring, xh_allocation *allocation)
{
    if (ring == NULL)
        return XH_FAIL_NULL("ring");
    if (allocation == NULL)
        return XH_OK;
    xh_callback_list callbacks;
    const xh_result result = xh_new_deferred_free(ring->queue, allocation, &callbacks);
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&ring->mutex);
    xh_join_callbacks(&ring->deferred, &callbacks);
    xh_mutex_unlock(&ring->mutex);
    return XH_OK;
}

/* Some of the current frame may have been submitted. A destructor cannot fail, so it repeats a signal that does. */
static void end_last_frame(xh_frame_ring *ring)
{
    xh_result result = signal_frame(ring, NULL);
    for (uint32_t round = 1; result != XH_OK && result != XH_ERROR_DEVICE_LOST && round < SIGNAL_ATTEMPTS; round++) {
        xh_back_off(round);
        result = signal_frame(ring, NULL);
    }
    if (result != XH_OK && result != XH_ERROR_DEVICE_LOST)
        xh_log(ring->queue->allocator, XH_LOG_ERROR, "cannot wait for the last frame of %s: %s",
               xh_label_of(ring->buffer), xh_last_error());
}

void xh_destroy_frame_ring(xh_frame_ring *ring)
{
    if (ring == NULL)
        return;
    if (ring->ranges.taken != 0 || ring->deferred.first != NULL)
        end_last_frame(ring);
    const xh_ticket last = {ring->queue, ring->last_ticket.value};
    xh_add_callbacks(last, &ring->deferred);
    xh_drain(last);
    if (xh_is_live(ring->buffer))
        xh_free(ring->buffer);
    xh_remove_pending(&ring->use);
    xh_mutex_destroy(&ring->mutex);
    const xh_host_allocator *host = &ring->queue->allocator->settings.host;
    xh_release_queue(ring->queue);
    xh_host_free(host, ring);
}
