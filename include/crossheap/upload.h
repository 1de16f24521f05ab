/* The uploader: data to the GPU and back, through a bounded amount of staging memory.
 *
 * Transfers take effect in the order of their calls, after the work that the queue was given before. Any of those calls
 * may submit to the uploader's queues (see xh_queue_settings.exclusive), and may wait there for staging memory.
 * xh_submit_uploads sends the rest and gives the ticket. A resource may be freed at any time: its memory is kept until
 * its transfers are done. Any number of threads may use one uploader at once.
 *
 * A transfer that is refused queues nothing and leaves the others unharmed:
 *   XH_ERROR_OUT_OF_RANGE for a region outside the resource, or too little data;
 *   XH_ERROR_INVALID_ARGUMENT for a wrong pitch, a region that cuts a block, or a state that is missing or cannot be;
 *   XH_ERROR_UNSUPPORTED or XH_ERROR_UNSUPPORTED_FORMAT if this resource or region cannot be copied on this queue;
 *   XH_ERROR_IN_USE while the resource is released, or another uploader has transfers of it that it has not submitted;
 *   XH_ERROR_CONFLICT if the resource is evicted, or the call would have to submit on a thread that may not;
 *   XH_ERROR_NO_SPACE if stagings, captures and transfers that it cannot submit leave too little staging memory.
 * A transfer of several layers or mips, or of more than a sixteenth of the staging memory, goes in pieces. If it then
 * fails for a timeout, for memory or for the driver, some pieces may be queued already: repeat the call. The staging
 * memory of queued pieces, which the GPU has yet to copy, is all that a failed call adds to the statistics. It may have
 * given up idle staging memory, or carried out deferred frees while it waited. */
#ifndef CROSSHEAP_UPLOAD_H
#define CROSSHEAP_UPLOAD_H

#include "allocation.h"
#include "queue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_uploader xh_uploader;

typedef struct xh_uploader_desc {
    xh_queue *queue; /* where the resources are used. Its later work sees the uploads, with no wait */
    /* A second queue, usually transfer-only. It fills new resources beside `queue`'s work, and hands them over at each
     * xh_submit_uploads. Resources in use, and what it cannot copy, stay on `queue`. Default: none */
    xh_queue *copy_queue;
    /* The most staging memory in use, at least 1 MiB; it is taken as needed. Where enough is free but not in one piece,
     * a staging or capture gets an extra buffer while it lasts. Default: 64 MiB */
    uint64_t staging_size;
    /* For xh_record_uploads. Nothing is then submitted unasked, so a transfer gives XH_ERROR_NO_SPACE when the staging
     * memory is full of unsubmitted ones. Not with a copy_queue. */
    bool manual;
} xh_uploader_desc;

/* A null pointer means all defaults. */
typedef struct xh_buffer_transfer {
    uint64_t offset; /* from the allocation's first byte, for slices too */
    xh_state before; /* needed only in your own D3D12 list. Default: XH_STATE_COMMON */
    xh_state after;  /* likewise */
} xh_buffer_transfer;

/* How data of several mips is ordered. Each mip of a layer holds slices, and each slice rows of texels or of blocks. */
typedef enum xh_mip_order {
    XH_MIP_ORDER_DDS = 0, /* layer after layer; within each, from the largest mip to the smallest */
    /* From the smallest mip to the largest; within each, layer after layer. Each mip starts at a multiple of 4 and of
     * the block's bytes. This is a KTX2 file from the byteOffset of its last level on. */
    XH_MIP_ORDER_KTX2,
} xh_mip_order;

/* A null pointer means all defaults. With no mip, box or pitch set, the size of the data decides what it holds: exactly
 * the first mip of each layer, or exactly the whole chain of each; of planar video, one plane or all in a row. Any
 * other size is refused. */
typedef struct xh_texture_transfer {
    uint32_t mip;
    uint32_t mips;   /* or XH_ALL_MIPS. More than one must be whole and tightly packed. Default: 1, or as above */
    uint32_t layer;  /* a cube's faces are layers */
    uint32_t layers; /* Default: to the last */
    uint32_t x, y, z;
    uint32_t width, height, depth; /* in texels. Default: to the mip's edge */
    bool stencil;                  /* of a depth-stencil format, the stencil plane instead of the depth plane */
    uint64_t row_pitch;            /* bytes from row to row in your data. Default: tightly packed */
    uint64_t slice_pitch;          /* from slice to slice, or from layer to layer. Default: its rows, at row_pitch */
    /* The state of the whole texture. Default: the one that crossheap knows. It knows none once you have fetched the
     * native handle, unless you tell it with xh_set_texture_state; name it then in the first transfer of each submit.
     * XH_STATE_UNDEFINED says that the texture is new, which an upload of whole mips assumes of one that is only
     * sampled and that crossheap has never touched. */
    xh_state before;
    xh_state after; /* Default: as before; a new texture gets XH_STATE_READ, or the state of its usage if not sampled */
    uint32_t plane; /* of planar video, or 1 for stencil. The box counts in that plane's own texels */
    xh_mip_order order;
} xh_texture_transfer;

/* Staging memory for you to fill. Write it in order and do not read it. */
typedef struct xh_staging {
    void *data;
    uint64_t size;
    uint64_t row_pitch; /* of a texture; on D3D12 a multiple of 256 */
    uint64_t slice_pitch;
    struct xh_reservation *reservation; /* the uploader's own */
} xh_staging;

/* A readback that stays in staging memory, which is lent to you. */
typedef struct xh_capture {
    const void *data; /* null until xh_wait_capture has given XH_OK */
    uint64_t size;
    uint64_t row_pitch; /* of a texture; on D3D12 a multiple of 256 */
    uint64_t slice_pitch;
    struct xh_reservation *reservation; /* the uploader's own */
} xh_capture;

/* Creates an uploader, which holds no staging memory yet. The caller destroys it with xh_destroy_uploader, before the
 * allocator. XH_ERROR_CONFLICT if its queues belong to different allocators. Any thread. */
XH_API xh_result xh_create_uploader(const xh_uploader_desc *desc, xh_uploader **uploader);

/* Submits what is queued as xh_submit_uploads does, waits for it all, and destroys the uploader. Open stagings and
 * captures end with it, with a warning to the log: do not use or close them afterwards. Null is ignored. Never fails.
 * No other thread may be using the uploader. */
XH_API void xh_destroy_uploader(xh_uploader *uploader);

/* Uploads `size` bytes, which are read during the call; 0 does nothing. A mappable buffer that the GPU cannot copy to
 * (in a D3D12 UPLOAD heap, or without the transfer usage) is written by the CPU. Once you have fetched its handle, the
 * call first waits for the queue, and a manual uploader gives XH_ERROR_UNSUPPORTED: use xh_write for those. */
XH_API xh_result xh_upload_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                                  const void *data, size_t size);

/* Uploads a region from `data`, which is read during the call and has `size` bytes. The rest of the texture keeps its
 * contents. On D3D12 a depth texture takes whole mips only, each within staging_size, or gives XH_ERROR_TOO_LARGE. */
XH_API xh_result xh_upload_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                                   const void *data, size_t size);

/* The mirror of xh_upload_buffer. `data` is filled by the time xh_wait_ticket or xh_poll_ticket reports the next
 * submit's ticket complete. It must last until then, or until the uploader is destroyed, also if this call fails. */
XH_API xh_result xh_read_back_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                                     void *data, size_t size);

/* The mirror of xh_upload_texture, likewise. Rows are tightly packed unless you give a pitch. */
XH_API xh_result xh_read_back_texture(xh_uploader *uploader, xh_allocation *texture,
                                      const xh_texture_transfer *transfer, void *data, size_t size);

/* Gives memory to decode `size` bytes into. End with xh_commit_staging or xh_cancel_staging, on any thread; submits go
 * on meanwhile. XH_ERROR_TOO_LARGE past staging_size. If open stagings and captures leave no room and none is this
 * thread's, it waits for them, and gives XH_ERROR_NO_SPACE once none has closed for two seconds. */
XH_API xh_result xh_stage_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                                 size_t size, xh_staging *staging);

/* The same for a region of one mip of one layer. The uploader chooses the pitches, so leave the transfer's at 0. */
XH_API xh_result xh_stage_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                                  xh_staging *staging);

/* Queues the upload of a filled staging, and clears `staging`. After a failure it is still open:
 * XH_ERROR_FREED if its resource has been freed. */
XH_API xh_result xh_commit_staging(xh_staging *staging);

/* Gives a staging back with no upload, and clears it. Null and cleared ones are ignored. Never fails. */
XH_API void xh_cancel_staging(xh_staging *staging);

/* Queues a readback of `size` bytes that makes no copy on the CPU: it lends you the staging memory, until
 * xh_release_capture. Any number may be in flight, within staging_size. Fails as xh_stage_buffer does, and with
 * XH_ERROR_UNSUPPORTED if the GPU cannot copy from the buffer. */
XH_API xh_result xh_capture_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                                   size_t size, xh_capture *capture);

/* The same for a region of one mip of one layer. The uploader chooses the pitches, so leave the transfer's at 0. */
XH_API xh_result xh_capture_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                                    xh_capture *capture);

/* Waits until a capture has arrived, and sets its `data`. After XH_ERROR_TIMEOUT it can be waited for again; XH_NO_WAIT
 * only looks. XH_ERROR_IN_USE if no xh_submit_uploads has come since it was queued. Any thread. */
XH_API xh_result xh_wait_capture(xh_capture *capture, uint64_t timeout_ns);

/* Gives a capture's memory back, arrived or not, and clears it. Null and cleared ones are ignored. Never fails. Any
 * thread. */
XH_API void xh_release_capture(xh_capture *capture);

/* Queues a copy of `size` bytes on the GPU, in order with the other transfers; 0 does nothing. The two ranges may be of
 * one buffer, and may overlap. `to` and `from` may be null. Fails as a transfer of either buffer does. */
XH_API xh_result xh_copy_buffer(xh_uploader *uploader, xh_allocation *destination, const xh_buffer_transfer *to,
                                xh_allocation *source, const xh_buffer_transfer *from, uint64_t size);

/* The same between two textures of one format. `from` names the region. Default: all mips, layers and planes, unless it
 * names a box, mip or plane. `to` names its place and the destination's states; its counts and extents default to the
 * region's, and the pitches are not used. XH_ERROR_CONFLICT if the textures are one, overlap in memory, or differ in
 * format, in being 3D, or in the region's size. */
XH_API xh_result xh_copy_texture(xh_uploader *uploader, xh_allocation *destination, const xh_texture_transfer *to,
                                 xh_allocation *source, const xh_texture_transfer *from);

/* Submits every transfer whose call has returned, on any thread, and gives a ticket for them; `ticket` may be null.
 * After a failure they all stay queued, with their staging memory, for the next submit; only XH_ERROR_DEVICE_LOST drops
 * them. With a copy_queue and no timeline semaphores, it waits for that queue. */
XH_API xh_result xh_submit_uploads(xh_uploader *uploader, xh_ticket *ticket);

/* Records the queued transfers of a manual uploader into your list. Submit that list to the uploader's queue, and only
 * then call xh_submit_uploads, whose ticket releases the staging memory. XH_ERROR_CONFLICT if it is not manual;
 * XH_ERROR_IN_USE until a submit that failed has been repeated. After a failure your list is untouched. */
XH_API xh_result xh_record_uploads(xh_uploader *uploader, xh_command_list list);

/* Frees the staging memory that is idle, and gives its bytes. Null is ignored. Never fails. */
XH_API uint64_t xh_trim_uploader(xh_uploader *uploader);

#ifdef __cplusplus
}
#endif

#endif
