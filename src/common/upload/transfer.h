/* One upload or readback: its checks, and its cutting into pieces that each make one copy. */
#ifndef XH_COMMON_TRANSFER_H
#define XH_COMMON_TRANSFER_H

#include "common/queue/queue.h"
#include "common/queue/resource_state.h"
#include "crossheap/upload.h"

/* An uploader's queues. */
typedef enum xh_route {
    XH_ROUTE_COPY = 0, /* first, as each batch goes there first */
    XH_ROUTE_MAIN,
    XH_ROUTE_COUNT,
} xh_route;

typedef struct xh_transfer_limits {
    xh_queue *queues[XH_ROUTE_COUNT]; /* the copy queue may be null */
    uint64_t page_size;               /* pieces are no larger, where they can be cut */
    uint64_t staging_size;
} xh_transfer_limits;

typedef struct xh_pitches {
    uint64_t row;
    uint64_t slice;
} xh_pitches;

/* Slices of rows of bytes. A piece of a buffer is one row. */
typedef struct xh_volume {
    uint64_t row_bytes;
    uint32_t rows;
    uint32_t slices;
} xh_volume;

typedef struct xh_piece {
    xh_allocation *allocation;
    xh_state before;
    xh_state after;
    xh_coverage coverage; /* of the whole transfer, in its first piece */
    bool is_readback;
    bool suits_copy_queue;
    bool needs_thirds; /* with texels of 3, 6, 12 or 24 bytes, its offset in staging memory is a multiple of 3 too */
    uint64_t offset;   /* in a buffer */
    xh_box box;        /* of a texture */
    xh_volume volume;
    xh_pitches staged;
    uint64_t size; /* in staging memory */
    uint64_t data_offset;
    xh_pitches data;               /* in the caller's memory */
    const struct xh_piece *source; /* of a copy between allocations, which uses no staging memory; else null */
} xh_piece;

/* A checked transfer, and how far it has been cut. */
typedef struct xh_transfer {
    xh_piece whole;           /* the buffer's range, or the region in the current plane, mip and layer */
    xh_texture_transfer desc; /* with `mips`, `layers` and `plane` filled in */
    const xh_format_info *format;
    uint32_t planes;
    uint32_t row_alignment;
    uint32_t row_unit; /* pieces start at multiples of these */
    uint32_t slice_unit;
    uint64_t piece_size;
    uint32_t next_row;
    uint32_t next_slice;
    bool is_done;
} xh_transfer;

/* These check all but the room in staging memory. `data_size` is how much the caller has, or XH_WHOLE_SIZE for a
 * staging, which must be one piece: `whole`. */
xh_result xh_start_buffer_transfer(const xh_transfer_limits *limits, xh_allocation *buffer,
                                   const xh_buffer_transfer *desc, uint64_t size, bool is_readback,
                                   xh_transfer *transfer);
xh_result xh_start_texture_transfer(const xh_transfer_limits *limits, xh_allocation *texture,
                                    const xh_texture_transfer *desc, uint64_t data_size, bool is_readback,
                                    xh_transfer *transfer);

/* False once there are no more. */
bool xh_next_piece(xh_transfer *transfer, xh_piece *piece);

/* For an upload that is in staging memory: zeroes the top byte of each 24-bit depth, as D3D12 demands. */
void xh_clear_depth_padding(const xh_piece *piece, uint8_t *staged);

/* Copies between two layouts; with `streams`, past the caches. */
void xh_copy_volume(uint8_t *to, xh_pitches to_pitches, const uint8_t *from, xh_pitches from_pitches, xh_volume volume,
                    bool streams);

#endif
