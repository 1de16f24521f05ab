/* A ring of mapped memory for data that lives one frame: uniforms, dynamic vertices and the like.
 * Each frame: xh_frame_allocate and write, submit your work to the ring's queue, xh_end_frame. */
#ifndef CROSSHEAP_FRAME_H
#define CROSSHEAP_FRAME_H

#include "allocation.h"
#include "queue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_frame_ring xh_frame_ring;

typedef struct xh_frame_ring_desc {
    xh_queue *queue;      /* where the frames run */
    uint64_t size;        /* for all frames in flight together; rounded up to 64 KiB. Default: 16 MiB */
    xh_location location; /* Default: device memory if the CPU can write it */
    const char *name;     /* of its buffer; UTF-8, copied. Default: "frame ring" */
    /* Further uses of its buffer: XH_BUFFER_SCRATCH, and the two for descriptors. It always has the others that the GPU
     * only reads, as far as the device has them. */
    xh_buffer_usage usage;
} xh_frame_ring_desc;

typedef struct xh_frame_data {
    void *data;            /* write it in order, and do not read it */
    xh_allocation *buffer; /* always the same, so one descriptor serves every frame. The ring frees it */
    uint64_t offset;       /* in that buffer */
    uint64_t address;      /* for the GPU; 0 without xh_device_info.has_addresses */
} xh_frame_data;

/* Creates a ring with its buffer, and begins the first frame. The caller destroys it with xh_destroy_frame_ring, before
 * the allocator. Fails as xh_create_buffer does. Any thread. */
XH_API xh_result xh_create_frame_ring(const xh_frame_ring_desc *desc, xh_frame_ring **ring);

/* Ends the current frame, waits for all frames, carries out the deferred frees and destroys the ring. Null is ignored.
 * Never fails. No other thread may be using the ring. */
XH_API void xh_destroy_frame_ring(xh_frame_ring *ring);

/* Gives `size` bytes for the GPU to read in the current frame, aligned for `usage` and to at least 16. A usage of 0
 * means XH_BUFFER_UNIFORM. The ring owns the bytes, which are yours to write until xh_end_frame, and need no flush.
 * If frames in flight fill the ring it waits for the oldest, within the queue's timeout.
 *   XH_ERROR_UNSUPPORTED for a use in ray tracing or descriptors that the ring's buffer lacks;
 *   XH_ERROR_TOO_LARGE if the whole ring is too small;
 *   XH_ERROR_NO_SPACE if the current frame alone leaves no free range of that size. One thread can fill the ring, and
 *   any number 90% of it. A frame that began beside others in flight may have free bytes on both sides.
 * Any number of threads at once. */
XH_API xh_result xh_frame_allocate(xh_frame_ring *ring, uint64_t size, xh_buffer_usage usage, xh_frame_data *data);

/* Does nothing, since a ring's memory is always coherent. Fails only for null. Any thread. */
XH_API xh_result xh_flush_frame(xh_frame_ring *ring);

/* Ends the current frame, whose work must all be submitted, and begins the next. Gives the frame's ticket; `ticket` may
 * be null. It first submits the uploader's queued copies from the ring, and can fail as xh_submit_uploads does, or with
 * XH_ERROR_IN_USE if a manual uploader has not recorded them. After a failure the frame goes on. No other thread may be
 * in xh_frame_allocate of this ring. */
XH_API xh_result xh_end_frame(xh_frame_ring *ring, xh_ticket *ticket);

/* xh_free_after for the current frame, whose ticket does not exist yet. Any thread, also beside xh_end_frame. */
XH_API xh_result xh_free_after_frame(xh_frame_ring *ring, xh_allocation *allocation);

#ifdef __cplusplus
}
#endif

#endif
