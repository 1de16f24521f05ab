#include "common/upload/cutting.h"

#include "common/util/arithmetic.h"

static uint32_t blocks_in(uint32_t texels, uint32_t block_extent)
{
    return block_extent == 1 ? texels : (texels + block_extent - 1) / block_extent;
}

void xh_lay_out_bytes(xh_chunk *chunk, uint64_t size)
{
    chunk->volume = (xh_volume){size, 1, 1};
    chunk->staged = chunk->data = (xh_pitches){size, size};
    chunk->size = size;
}

void xh_aim_transfer(xh_transfer *transfer, uint32_t layer, uint32_t mip, uint32_t plane)
{
    const xh_texture_transfer *desc = &transfer->desc;
    const xh_format_info *format = transfer->format;
    xh_chunk *whole = &transfer->whole;
    xh_box *box = &whole->box;
    *box = xh_whole_box(&whole->allocation->shape.texture, format, layer, mip, plane);
    const uint32_t origin[] = {desc->x, desc->y, desc->z};
    const uint32_t extent[] = {desc->width, desc->height, desc->depth};
    for (uint32_t axis = 0; axis < 3; axis++) {
        box->origin[axis] = origin[axis];
        box->extent[axis] = extent[axis] != 0 ? extent[axis] : box->extent[axis] - origin[axis];
    }
    const xh_volume volume = {
        (uint64_t)blocks_in(box->extent[0], format->block_width) * format->planes[plane].block_bytes,
        blocks_in(box->extent[1], format->block_height), blocks_in(box->extent[2], format->block_depth)};
    whole->volume = volume;
    whole->staged.row = xh_align_up(volume.row_bytes, transfer->row_alignment);
    /* Vulkan counts a row in texels, and so do the D3D12 runtimes that are built on it. */
    while (whole->needs_thirds && whole->staged.row % 3 != 0)
        whole->staged.row += transfer->row_alignment;
    whole->staged.slice = whole->staged.row * volume.rows;
    whole->size = whole->staged.slice * volume.slices;
    whole->data.row = desc->row_pitch != 0 ? desc->row_pitch : volume.row_bytes;
    whole->data.slice = desc->slice_pitch != 0 ? desc->slice_pitch : xh_capped_product(whole->data.row, volume.rows);
}

/* Data of several mips or planes, which are whole and tightly packed. */

/* The bytes of one mip of one layer. */
static uint64_t bytes_of_mip(const xh_transfer *transfer, uint32_t mip)
{
    const xh_format_info *format = transfer->format;
    uint64_t bytes = 0;
    for (uint32_t plane = transfer->desc.plane; plane < transfer->desc.plane + transfer->planes; plane++) {
        const xh_box box = xh_whole_box(&transfer->whole.allocation->shape.texture, format, 0, mip, plane);
        bytes += (uint64_t)format->planes[plane].block_bytes * blocks_in(box.extent[0], format->block_width) *
                 blocks_in(box.extent[1], format->block_height) * blocks_in(box.extent[2], format->block_depth);
    }
    return bytes;
}

static uint64_t start_of_ktx2_mip(const xh_transfer *transfer, uint32_t mip)
{
    const xh_texture_transfer *desc = &transfer->desc;
    uint64_t start = 0;
    /* Whole blocks stay a multiple of the block's bytes, so only the 4 can be missed. */
    for (uint32_t smaller = desc->mip + desc->mips - 1; smaller > mip; smaller--) {
        start += bytes_of_mip(transfer, smaller) * desc->layers;
        while (start % 4 != 0)
            start += transfer->format->planes[desc->plane].block_bytes;
    }
    return start;
}

uint64_t xh_bytes_of_mips(const xh_transfer *transfer)
{
    const xh_texture_transfer *desc = &transfer->desc;
    if (desc->order == XH_MIP_ORDER_KTX2)
        return start_of_ktx2_mip(transfer, desc->mip) + bytes_of_mip(transfer, desc->mip) * desc->layers;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < desc->mips; i++)
        bytes += bytes_of_mip(transfer, desc->mip + i);
    return bytes * desc->layers;
}

/* Chunks always go layer by layer, which in KTX2's order is not how the data lies. */
void xh_seek_in_ktx2_data(xh_transfer *transfer)
{
    const xh_box *box = &transfer->whole.box;
    if (transfer->desc.order == XH_MIP_ORDER_KTX2 && transfer->desc.mips > 1)
        transfer->whole.data_offset = start_of_ktx2_mip(transfer, box->mip) +
                                      bytes_of_mip(transfer, box->mip) * (box->layer - transfer->desc.layer);
}

/* Cutting. */

/* How many of `left` items go in a chunk: all if they fit, else whole units, and at least one. */
static uint32_t items_that_fit(uint32_t left, uint64_t item_size, uint32_t unit, uint64_t chunk_size)
{
    if (left * item_size <= chunk_size)
        return left;
    return (uint32_t)xh_min(left, xh_max(chunk_size / item_size / unit, 1) * unit);
}

static void aim_at_next(xh_transfer *transfer)
{
    const xh_texture_transfer *desc = &transfer->desc;
    xh_chunk *whole = &transfer->whole;
    const xh_box done = whole->box;
    whole->data_offset += whole->volume.slices * whole->data.slice;
    if (done.plane + 1U < desc->plane + transfer->planes)
        xh_aim_transfer(transfer, done.layer, done.mip, done.plane + 1U);
    else if (done.mip + 1U < desc->mip + desc->mips)
        xh_aim_transfer(transfer, done.layer, done.mip + 1U, desc->plane);
    else if (done.layer + 1 < desc->layer + desc->layers)
        xh_aim_transfer(transfer, done.layer + 1, desc->mip, desc->plane);
    else
        transfer->is_done = true;
    xh_seek_in_ktx2_data(transfer);
}

static void cut_texture(xh_transfer *transfer, xh_chunk *chunk)
{
    const xh_chunk *whole = &transfer->whole;
    const uint32_t row = transfer->next_row;
    const uint32_t slice = transfer->next_slice;
    const uint32_t slices =
        items_that_fit(whole->volume.slices - slice, whole->staged.slice, transfer->slice_unit, transfer->chunk_size);
    const uint32_t rows =
        items_that_fit(whole->volume.rows - row, whole->staged.row * slices, transfer->row_unit, transfer->chunk_size);
    const uint32_t y = row * transfer->format->block_height;
    const uint32_t z = slice * transfer->format->block_depth;
    chunk->box.origin[1] += y;
    chunk->box.origin[2] += z;
    chunk->box.extent[1] = (uint32_t)xh_min((uint64_t)rows * transfer->format->block_height, whole->box.extent[1] - y);
    chunk->box.extent[2] = (uint32_t)xh_min((uint64_t)slices * transfer->format->block_depth, whole->box.extent[2] - z);
    chunk->volume.rows = rows;
    chunk->volume.slices = slices;
    chunk->staged.slice = whole->staged.row * rows;
    chunk->size = chunk->staged.slice * slices;
    chunk->data_offset += slice * whole->data.slice + row * whole->data.row;

    transfer->next_row = row + rows < whole->volume.rows ? row + rows : 0;
    if (transfer->next_row != 0)
        return;
    transfer->next_slice = slice + slices < whole->volume.slices ? slice + slices : 0;
    if (transfer->next_slice == 0)
        aim_at_next(transfer);
}

bool xh_next_chunk(xh_transfer *transfer, xh_chunk *chunk)
{
    if (transfer->is_done)
        return false;
    xh_chunk *whole = &transfer->whole;
    *chunk = *whole;
    /* A submit may come between two chunks, after which the caller's word is out of date. */
    whole->before = XH_STATE_AUTO;
    whole->coverage = XH_COVERAGE_PART;
    if (whole->allocation->kind == XH_KIND_TEXTURE) {
        cut_texture(transfer, chunk);
        return true;
    }
    xh_lay_out_bytes(chunk, xh_min(whole->size, transfer->chunk_size));
    whole->offset += chunk->size;
    whole->data_offset += chunk->size;
    whole->size -= chunk->size;
    transfer->is_done = whole->size == 0;
    return true;
}
