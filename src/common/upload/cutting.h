/* Where a transfer's data lies, mip by mip, and its cutting into chunks. */
#ifndef XH_COMMON_UPLOAD_CUTTING_H
#define XH_COMMON_UPLOAD_CUTTING_H

#include "common/upload/chunk.h"
#include "crossheap/upload.h"

/* No memory is this large, and three such numbers can be added. */
#define XH_HUGE_SIZE (UINT64_C(1) << 62)

/* A checked transfer, and how far it has been cut. */
typedef struct xh_transfer {
    xh_chunk whole;           /* the buffer's range, or the region in the current plane, mip and layer */
    xh_texture_transfer desc; /* with `mips`, `layers` and `plane` filled in */
    const xh_format_info *format;
    uint32_t planes;
    uint32_t row_alignment;
    uint32_t row_unit; /* chunks start at multiples of these */
    uint32_t slice_unit;
    uint64_t chunk_size;
    uint32_t next_row;
    uint32_t next_slice;
    bool is_done;
} xh_transfer;

static inline uint64_t xh_capped_product(uint64_t size, uint32_t count)
{
    return size <= UINT32_MAX / 4 || count == 0 || size < XH_HUGE_SIZE / count ? size * count : XH_HUGE_SIZE;
}

/* Makes a chunk one row of `size` bytes. */
void xh_lay_out_bytes(xh_chunk *chunk, uint64_t size);

/* Makes `whole` the region in one plane, mip and layer. */
void xh_aim_transfer(xh_transfer *transfer, uint32_t layer, uint32_t mip, uint32_t plane);

/* The size of all the data of a transfer of whole, tightly packed mips. */
uint64_t xh_bytes_of_mips(const xh_transfer *transfer);

/* Points `whole` at its data, if that is in KTX2's order. */
void xh_seek_in_ktx2_data(xh_transfer *transfer);

/* False once there are no more. */
bool xh_next_chunk(xh_transfer *transfer, xh_chunk *chunk);

#endif
