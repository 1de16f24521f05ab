/* The uploader: data to the GPU and back, through a bounded ring of staging memory.
 *
 * Transfers take effect in the order of their calls. Any of those calls may submit to the uploader's queues, and may
 * wait there for staging memory. xh_submit_uploads sends the rest and gives the ticket. A resource must live until that
 * ticket is complete; see xh_free_after. Any number of threads may use one uploader at once.
 *
 * A transfer that is refused queues nothing and leaves the others unharmed:
 *   XH_ERROR_OUT_OF_RANGE for a region outside the resource, or too little data;
 *   XH_ERROR_INVALID_ARGUMENT for a wrong pitch, a region that cuts a block, or a state that the resource cannot have;
 *   XH_ERROR_UNSUPPORTED or XH_ERROR_UNSUPPORTED_FORMAT if this resource or region cannot be copied on this queue;
 *   XH_ERROR_IN_USE while another uploader has transfers of the resource that it has not submitted.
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
    uint64_t staging_size; /* the most staging memory, at least 1 MiB; it is taken as needed. Default: 64 MiB */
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
    /* The state of the whole texture. Default: as crossheap last left it, or else new. If your own commands have
     * changed it, give it in the first of your transfers; it is ignored while the texture has others that are not
     * submitted. It is demanded where a guess could lose contents: when crossheap first meets a texture in a readback,
     * or in a partial upload to one that is shared or aliased, or whose native handle you have fetched. */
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

/* Creates an uploader, which holds no staging memory yet. The caller destroys it with xh_destroy_uploader, before its
 * queues. XH_ERROR_CONFLICT if they belong to different allocators. Any thread. */
XH_API xh_result xh_create_uploader(const xh_uploader_desc *desc, xh_uploader **uploader);

/* Waits for what was submitted and destroys the uploader. Transfers since the last xh_submit_uploads may be dropped,
 * with a warning to the log. Null is ignored. Never fails. No other thread may be using the uploader. */
XH_API void xh_destroy_uploader(xh_uploader *uploader);

/* Uploads `size` bytes, which are read during the call; 0 does nothing. A mappable buffer is written in place at once,
 * so your own GPU work must not be using those bytes. */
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

/* Gives memory to decode `size` bytes into: the buffer's own if it is mappable. End with xh_commit_staging or
 * xh_cancel_staging; submits go on meanwhile. XH_ERROR_TOO_LARGE past staging_size, and XH_ERROR_NO_SPACE if open
 * stagings leave no room and some are this thread's; for those of other threads it waits. */
XH_API xh_result xh_stage_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                                 size_t size, xh_staging *staging);

/* The same for a region of one mip of one layer. The uploader chooses the pitches, so leave the transfer's at 0. */
XH_API xh_result xh_stage_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                                  xh_staging *staging);

/* Queues the upload of a filled staging, and clears `staging`. After a failure it is still open. */
XH_API xh_result xh_commit_staging(xh_staging *staging);

/* Gives a staging back with no upload, and clears it. Null and cleared ones are ignored. Never fails. */
XH_API void xh_cancel_staging(xh_staging *staging);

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
