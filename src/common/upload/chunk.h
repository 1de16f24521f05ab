/* The part of a transfer that makes one copy, and the CPU's work on its bytes. */
#ifndef XH_COMMON_UPLOAD_CHUNK_H
#define XH_COMMON_UPLOAD_CHUNK_H

#include "common/queue/queue.h"
#include "common/queue/resource_state.h"

typedef struct xh_pitches {
    uint64_t row;
    uint64_t slice;
} xh_pitches;

/* Slices of rows of bytes. A chunk of a buffer is one row. */
typedef struct xh_volume {
    uint64_t row_bytes;
    uint32_t rows;
    uint32_t slices;
} xh_volume;

typedef struct xh_chunk {
    xh_allocation *allocation;
    xh_state before;
    xh_state after;
    xh_coverage coverage; /* of the whole transfer, in its first chunk */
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
    const struct xh_chunk *source; /* of a copy between allocations, which uses no staging memory; else null */
} xh_chunk;

/* For an upload that is in staging memory: zeroes the top byte of each 24-bit depth, as D3D12 demands. */
void xh_clear_depth_padding(const xh_chunk *chunk, uint8_t *staged);

/* Copies between two layouts; with `streams`, past the caches. */
void xh_copy_volume(uint8_t *to, xh_pitches to_pitches, const uint8_t *from, xh_pitches from_pitches, xh_volume volume,
                    bool streams);

#endif
