/* Copies from one allocation to another. Each is checked as a readback of the source and an upload to the destination,
 * whose chunks are then paired. */
#include "common/pool/label.h"
#include "common/upload/upload.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

/* No staging memory limits a chunk, and the copy queue takes none. */
static xh_transfer_limits limits_of_copies(const xh_uploader *uploader)
{
    return (xh_transfer_limits){{[XH_ROLE_MAIN] = xh_main_queue(uploader)}, XH_MAX_SIZE, XH_MAX_SIZE};
}

static xh_result begin_copy(const xh_uploader *uploader, xh_allocation *destination, xh_allocation *source)
{
    xh_result result = xh_begin_transfer(uploader, source, true);
    if (result != XH_OK)
        return result;
    result = xh_begin_transfer(uploader, destination, false);
    if (result != XH_OK)
        xh_end_access(source, false);
    return result;
}

static xh_result end_copy(xh_allocation *destination, xh_allocation *source, xh_result result)
{
    xh_end_access(destination, false);
    xh_end_access(source, false);
    return result;
}

static bool are_overlapping_aliases(const xh_allocation *a, const xh_allocation *b)
{
    return ((a->traits | b->traits) & XH_TRAIT_ALIAS) != 0 && xh_block_of(a) == xh_block_of(b) &&
           a->range.offset < b->range.offset + b->size && b->range.offset < a->range.offset + a->size;
}

static xh_result check_end(const xh_uploader *uploader, const xh_chunk *end)
{
    xh_result result = xh_check_copy(xh_main_queue(uploader), end->allocation, !end->is_readback);
    if (result == XH_OK)
        result = xh_check_sole_uploader(end->allocation, &uploader->executor);
    return result == XH_OK ? xh_order_transfer(uploader, end) : result;
}

static xh_result queue_pairs(xh_uploader *uploader, xh_transfer to, xh_transfer from)
{
    xh_result result = XH_OK;
    for (xh_chunk written, read; result == XH_OK && xh_next_chunk(&to, &written) && xh_next_chunk(&from, &read);) {
        written.source = &read;
        result = xh_queue_chunk(uploader, &written, NULL, NULL, NULL);
    }
    return result;
}

/* Buffers. */

/* A native buffer cannot be both ends of a copy on D3D12, and on neither API may the two ends overlap in memory. */
static xh_result copy_through_scratch(xh_uploader *uploader, const xh_transfer *to, const xh_transfer *from)
{
    const xh_transfer_limits limits = limits_of_copies(uploader);
    const uint64_t size = from->whole.size;
    xh_allocation *scratch = NULL;
    xh_transfer in;
    xh_transfer out;
    xh_result result = xh_create_buffer(uploader->allocator, &(xh_buffer_desc){.size = size},
                                        &(xh_allocation_desc){.pinned = true, .name = "copy scratch"}, &scratch);
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&limits, scratch, NULL, size, false, &in);
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&limits, scratch, NULL, size, true, &out);
    if (result == XH_OK)
        result = queue_pairs(uploader, in, *from);
    if (result == XH_OK)
        result = queue_pairs(uploader, *to, out);
    xh_free(scratch);
    return result;
}

xh_result xh_copy_buffer(xh_uploader *uploader, xh_allocation *destination, const xh_buffer_transfer *to,
                         xh_allocation *source, const xh_buffer_transfer *from, uint64_t size)
{
    xh_result result = begin_copy(uploader, destination, source);
    if (result != XH_OK)
        return result;
    const xh_transfer_limits limits = limits_of_copies(uploader);
    xh_transfer read;
    xh_transfer written;
    result = xh_start_buffer_transfer(&limits, source, from, size, true, &read);
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&limits, destination, to, size, false, &written);
    if (result != XH_OK || size == 0)
        return end_copy(destination, source, result);
    result = check_end(uploader, &read.whole);
    if (result == XH_OK)
        result = check_end(uploader, &written.whole);
    const bool is_one_buffer =
        source == destination || are_overlapping_aliases(source, destination) ||
        (source->resource == destination->resource && uploader->allocator->device.has_buffer_states);
    if (result == XH_OK)
        result = is_one_buffer ? copy_through_scratch(uploader, &written, &read) : queue_pairs(uploader, written, read);
    return end_copy(destination, source, result);
}

/* Textures. */

static bool names_box(const xh_texture_transfer *desc)
{
    return (desc->x | desc->y | desc->z | desc->width | desc->height | desc->depth) != 0;
}

static xh_result check_pair(const xh_allocation *destination, const xh_allocation *source)
{
    if (destination->kind != XH_KIND_TEXTURE || source->kind != XH_KIND_TEXTURE)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is no texture",
                       source->kind != XH_KIND_TEXTURE ? "source" : "destination");
    const xh_texture_shape *a = &destination->shape.texture;
    const xh_texture_shape *b = &source->shape.texture;
    if (destination == source)
        return XH_FAIL(XH_ERROR_CONFLICT, "source and destination are one texture");
    if (are_overlapping_aliases(destination, source))
        return XH_FAIL(XH_ERROR_CONFLICT, "source and destination are aliases that overlap in memory");
    const bool is_same_type = (a->dimension == XH_DIMENSION_3D) == (b->dimension == XH_DIMENSION_3D) &&
                              (a->dimension == XH_DIMENSION_1D) == (b->dimension == XH_DIMENSION_1D);
    if (xh_format_of(destination) != xh_format_of(source) || !is_same_type)
        return XH_FAIL(XH_ERROR_CONFLICT, "%s and %s differ in format or dimension", xh_label_of(source),
                       xh_label_of(destination));
    return XH_OK;
}

/* Gives the destination the counts and the extent of the source's region, where it leaves them open. */
static xh_texture_transfer place_region(xh_texture_transfer to, const xh_transfer *from)
{
    to.mips = to.mips != 0 ? to.mips : from->desc.mips;
    to.layers = to.layers != 0 ? to.layers : from->desc.layers;
    to.plane = from->desc.plane;
    to.stencil = false;
    to.row_pitch = to.slice_pitch = 0;
    if (from->desc.mips == 1) {
        const uint32_t *extent = from->whole.box.extent;
        to.width = to.width != 0 ? to.width : extent[0];
        to.height = to.height != 0 ? to.height : extent[1];
        to.depth = to.depth != 0 ? to.depth : extent[2];
    }
    return to;
}

static xh_result start_plane(const xh_uploader *uploader, xh_allocation *destination, const xh_texture_transfer *to,
                             xh_allocation *source, const xh_texture_transfer *from, xh_transfer ends[2])
{
    const xh_transfer_limits limits = limits_of_copies(uploader);
    xh_result result = xh_start_texture_transfer(&limits, source, from, XH_MAX_SIZE, true, &ends[0]);
    if (result != XH_OK)
        return XH_FAIL(result, "source: %s", xh_last_error());
    const xh_texture_transfer placed = place_region(*to, &ends[0]);
    result = xh_start_texture_transfer(&limits, destination, &placed, XH_MAX_SIZE, false, &ends[1]);
    if (result != XH_OK)
        return XH_FAIL(result, "destination: %s", xh_last_error());
    bool is_same_size = ends[0].desc.mips == ends[1].desc.mips && ends[0].desc.layers == ends[1].desc.layers;
    for (int axis = 0; axis < 3; axis++)
        is_same_size = is_same_size && ends[0].whole.box.extent[axis] == ends[1].whole.box.extent[axis];
    return is_same_size ? XH_OK : XH_FAIL(XH_ERROR_CONFLICT, "the two regions differ in size");
}

static xh_result copy_planes(xh_uploader *uploader, xh_allocation *destination, const xh_texture_transfer *to,
                             xh_allocation *source, xh_texture_transfer from)
{
    const xh_format_info *format = xh_format_of(source);
    const bool is_one_plane = format == NULL || names_box(&from) || from.stencil || from.plane != 0;
    const uint32_t plane_count = is_one_plane || format->plane_count < 2 ? 1 : format->plane_count;
    if (from.mips == 0)
        from.mips = names_box(&from) || from.mip != 0 ? 1 : XH_ALL_MIPS;
    from.row_pitch = from.slice_pitch = 0;
    xh_transfer ends[XH_MAX_PLANES][2];
    xh_result result = XH_OK;
    for (uint32_t i = 0; i < plane_count && result == XH_OK; i++, from.plane++)
        result = start_plane(uploader, destination, to, source, &from, ends[i]);
    for (int end = 0; end < 2 && result == XH_OK; end++)
        result = check_end(uploader, &ends[0][end].whole);
    for (uint32_t i = 0; i < plane_count && result == XH_OK; i++) {
        /* A submit may come between two planes, after which the caller's word is out of date. */
        if (i != 0)
            ends[i][0].whole.before = ends[i][1].whole.before = XH_STATE_AUTO;
        result = queue_pairs(uploader, ends[i][1], ends[i][0]);
    }
    return result;
}

xh_result xh_copy_texture(xh_uploader *uploader, xh_allocation *destination, const xh_texture_transfer *to,
                          xh_allocation *source, const xh_texture_transfer *from)
{
    static const xh_texture_transfer defaults = {0};
    xh_result result = begin_copy(uploader, destination, source);
    if (result != XH_OK)
        return result;
    result = check_pair(destination, source);
    if (result == XH_OK)
        result =
            copy_planes(uploader, destination, to != NULL ? to : &defaults, source, from != NULL ? *from : defaults);
    return end_copy(destination, source, result);
}
