#include "common/upload/transfer.h"

#include "common/pool/label.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

static xh_result start(const xh_transfer_limits *limits, const xh_chunk *chunk, xh_kind kind, xh_transfer *transfer)
{
    const xh_allocation *allocation = chunk->allocation;
    xh_result result = xh_check_handle(allocation, chunk->is_readback ? "read back" : "upload to");
    if (result != XH_OK)
        return result;
    if (allocation->kind != kind)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is no %s", xh_label_of(allocation),
                       kind == XH_KIND_BUFFER ? "buffer" : "texture");
    if (xh_allocator_of(allocation) != limits->queues[XH_ROLE_MAIN]->allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s and the uploader belong to different allocators",
                       xh_label_of(allocation));
    if (chunk->after == XH_STATE_UNDEFINED)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "after is XH_STATE_UNDEFINED, which would lose the contents");
    result = xh_check_state(allocation, chunk->before, "before");
    if (result == XH_OK)
        result = xh_check_state(allocation, chunk->after, "after");
    *transfer = (xh_transfer){.whole = *chunk, .chunk_size = limits->page_size};
    return result;
}

xh_result xh_start_buffer_transfer(const xh_transfer_limits *limits, xh_allocation *buffer,
                                   const xh_buffer_transfer *desc, uint64_t size, bool is_readback,
                                   xh_transfer *transfer)
{
    const xh_buffer_transfer given = desc != NULL ? *desc : (xh_buffer_transfer){0};
    const xh_chunk whole = {.allocation = buffer,
                            .before = given.before,
                            .after = given.after,
                            .is_readback = is_readback,
                            .suits_copy_queue = !is_readback && limits->queues[XH_ROLE_COPY] != NULL,
                            .offset = given.offset};
    const xh_result result = start(limits, &whole, XH_KIND_BUFFER, transfer);
    if (result != XH_OK)
        return result;
    if (!xh_range_fits(given.offset, size, buffer->shape.buffer.size))
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                       "offset %" PRIu64 " and size %" PRIu64 " pass the end of %s, which has %" PRIu64 " bytes",
                       given.offset, size, xh_label_of(buffer), buffer->shape.buffer.size);
    xh_lay_out_bytes(&transfer->whole, size);
    transfer->is_done = size == 0;
    if ((buffer->traits & XH_TRAIT_MAPPABLE) != 0)
        return XH_OK;
    return xh_check_copy(limits->queues[XH_ROLE_MAIN], buffer, !is_readback);
}

/* Textures. */

static xh_result check_span(const char *first_name, uint32_t first, const char *count_name, uint32_t count,
                            uint32_t limit, const xh_allocation *texture)
{
    if (first < limit && count <= limit - first)
        return XH_OK;
    return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                   "%s %" PRIu32 " and %s %" PRIu32 " reach outside %s, which has %" PRIu32 " there", first_name, first,
                   count_name, count, xh_label_of(texture), limit);
}

static xh_result check_axis(const xh_transfer *transfer, uint32_t axis)
{
    static const char *const origin_names[] = {"x", "y", "z"};
    static const char *const extent_names[] = {"width", "height", "depth"};
    const xh_texture_transfer *desc = &transfer->desc;
    const xh_allocation *texture = transfer->whole.allocation;
    const uint32_t origin = axis == 0 ? desc->x : axis == 1 ? desc->y : desc->z;
    const uint32_t extent = axis == 0 ? desc->width : axis == 1 ? desc->height : desc->depth;
    if ((origin | extent) == 0)
        return XH_OK;
    if (desc->mips > 1)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s and %s must be 0 for a transfer of several mips",
                       origin_names[axis], extent_names[axis]);
    const xh_format_info *format = transfer->format;
    const uint32_t limit = xh_whole_box(&texture->shape.texture, format, 0, desc->mip, desc->plane).extent[axis];
    const xh_result result = check_span(origin_names[axis], origin, extent_names[axis], extent, limit, texture);
    const uint32_t side = xh_block_extent(format, axis);
    if (result == XH_OK && (origin % side != 0 || (extent % side != 0 && origin + extent != limit)))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "%s %" PRIu32 " and %s %" PRIu32 " cut a block of %s, whose %s is %" PRIu32, origin_names[axis],
                       origin, extent_names[axis], extent, format->name, extent_names[axis], side);
    return result;
}

static xh_result check_region(xh_transfer *transfer)
{
    xh_texture_transfer *desc = &transfer->desc;
    const xh_allocation *texture = transfer->whole.allocation;
    const xh_texture_shape *shape = &texture->shape.texture;
    const uint32_t mips = desc->mips == XH_ALL_MIPS ? 0 : (uint32_t)xh_max(desc->mips, 1);
    xh_result result = check_span("mip", desc->mip, "mips", mips, shape->mips, texture);
    if (result == XH_OK)
        result = check_span("layer", desc->layer, "layers", desc->layers, xh_layers_of(shape), texture);
    if (result != XH_OK)
        return result;
    desc->mips = mips != 0 ? mips : shape->mips - desc->mip;
    if (desc->layers == 0)
        desc->layers = xh_layers_of(shape) - desc->layer;
    for (uint32_t axis = 0; axis < 3 && result == XH_OK; axis++)
        result = check_axis(transfer, axis);
    return result;
}

static xh_result check_plane(xh_texture_transfer *desc, const xh_format_info *format)
{
    if (desc->plane >= format->plane_count)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "plane is %" PRIu32 ", but %s has only %d", desc->plane, format->name,
                       format->plane_count);
    if (desc->stencil && !format->has_stencil)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "stencil is set, but %s has no stencil plane", format->name);
    if (desc->stencil)
        desc->plane = format->plane_count - 1U;
    return XH_OK;
}

static xh_result check_format(xh_transfer *transfer, const xh_queue *queue)
{
    const xh_allocation *texture = transfer->whole.allocation;
    const xh_texture_shape *shape = &texture->shape.texture;
    const xh_format_info *format = xh_format_of(texture);
    if (format == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the native format %" PRIu32 " of %s is opaque or too new, so the size of its texels is unknown",
                       shape->native_format, xh_label_of(texture));
    if (shape->samples > 1)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "%s has %d samples, and such a texture cannot be copied with a buffer",
                       xh_label_of(texture), shape->samples);
    const xh_result result = check_plane(&transfer->desc, format);
    if (result != XH_OK)
        return result;
    if (format->plane_count > 1 && !queue->copies_planes)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "this runtime cannot copy the planes of %s", format->name);
    if ((uint32_t)transfer->desc.order > XH_MIP_ORDER_KTX2)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "order is %d, which is no xh_mip_order", (int)transfer->desc.order);
    transfer->format = format;
    transfer->planes = 1;
    transfer->whole.needs_thirds = format->block_bytes % 3 == 0;
    transfer->row_alignment = queue->row_alignment;
    return xh_check_copy(queue, texture, !transfer->whole.is_readback);
}

static xh_result check_data(const xh_transfer *transfer, uint64_t size)
{
    const xh_texture_transfer *desc = &transfer->desc;
    const xh_chunk *whole = &transfer->whole;
    if (size == XH_WHOLE_SIZE && (desc->mips > 1 || desc->layers > 1))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "a staging or capture holds one mip of one layer: set mips and layers to 1");
    if ((desc->row_pitch | desc->slice_pitch) != 0 && (size == XH_WHOLE_SIZE || desc->mips > 1))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "row_pitch and slice_pitch must be 0 for %s",
                       size == XH_WHOLE_SIZE ? "a staging" : "a transfer of several mips");
    if (whole->data.row < whole->volume.row_bytes)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "row_pitch is %" PRIu64 ", but a row has %" PRIu64 " bytes",
                       whole->data.row, whole->volume.row_bytes);
    /* The last row and the last slice need no padding. */
    const uint64_t slice = xh_capped_product(whole->data.row, whole->volume.rows - 1) + whole->volume.row_bytes;
    if (desc->slice_pitch != 0 && desc->slice_pitch < slice)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "slice_pitch is %" PRIu64 ", but a slice has %" PRIu64 " bytes",
                       desc->slice_pitch, slice);
    const uint64_t needed = desc->mips > 1
                                ? xh_bytes_of_mips(transfer)
                                : xh_capped_product(whole->data.slice, whole->volume.slices * desc->layers - 1) + slice;
    if (size < needed || needed >= XH_HUGE_SIZE)
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "size is %" PRIu64 ", but the region of %s needs %" PRIu64 " bytes", size,
                       xh_label_of(whole->allocation), needed);
    /* Nothing follows the largest mip, so more data means that smaller mips come first. A copy has XH_MAX_SIZE. */
    if (desc->order == XH_MIP_ORDER_KTX2 && desc->mip == 0 && desc->mips > 1 && !whole->is_readback && size != needed &&
        size < XH_MAX_SIZE)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "size is %" PRIu64 ", but these mips of %s have exactly %" PRIu64 " bytes in KTX2's order", size,
                       xh_label_of(whole->allocation), needed);
    return XH_OK;
}

/* Whether a transfer leaves open how many mips the data has. A readback into too much memory loses nothing, so that
 * needs no check if there is only one. */
static bool leaves_mips_open(const xh_transfer *transfer, const xh_texture_transfer *given)
{
    if (given == NULL)
        return true;
    if (transfer->whole.is_readback && transfer->whole.allocation->shape.texture.mips == 1 &&
        !xh_is_planar_video(transfer->format))
        return false;
    return (given->mip | given->mips | given->x | given->y | given->z | given->width | given->height | given->depth |
            given->row_pitch | given->slice_pitch) == 0;
}

/* Any size but these two means that the data has another layout, and reading on would scramble it. */
static xh_result count_mips(xh_transfer *transfer, uint64_t size)
{
    const xh_allocation *texture = transfer->whole.allocation;
    const uint64_t first = transfer->whole.data.slice * transfer->whole.volume.slices * transfer->desc.layers;
    if (size == first)
        return XH_OK;
    transfer->desc.mips = texture->shape.texture.mips;
    const bool has_planes =
        xh_is_planar_video(transfer->format) && transfer->desc.plane == 0 && transfer->desc.mips == 1;
    transfer->planes = has_planes ? transfer->format->plane_count : 1;
    const uint64_t all = xh_bytes_of_mips(transfer);
    if (size == all)
        return XH_OK;
    const xh_result result = size < first ? XH_ERROR_OUT_OF_RANGE : XH_ERROR_INVALID_ARGUMENT;
    return XH_FAIL(result,
                   "size is %" PRIu64 ", but %s needs %" PRIu64 " bytes for its first %s, or %" PRIu64
                   " for %s; for any other data set mips or the pitches",
                   size, xh_label_of(texture), first, has_planes ? "plane" : "mip", all,
                   has_planes ? "all planes" : "its whole chain");
}

/* Why the queue cannot copy the region, or null. If it can, this widens the units to what that queue needs. */
static const char *fit_queue(xh_transfer *transfer, const xh_queue *queue)
{
    const xh_box *box = &transfer->whole.box;
    const xh_texture_shape *shape = &transfer->whole.allocation->shape.texture;
    const bool is_depth = transfer->format->has_depth || transfer->format->has_stencil;
    if (is_depth && !queue->is_graphics)
        return "only a graphics queue copies depth and stencil";
    /* Only a graphics queue can discard a placed target; on others a whole copy must stand in for that. */
    const bool replaces_clear = (transfer->whole.allocation->traits & XH_TRAIT_NEEDS_CLEAR) != 0 &&
                                !transfer->whole.is_readback && !queue->is_graphics;
    if (queue->granularity[0] == 0 || (is_depth && !queue->copies_part_of_depth) || replaces_clear) {
        transfer->row_unit = transfer->whole.volume.rows;
        transfer->slice_unit = transfer->whole.volume.slices;
        return xh_is_whole_mip(shape, box) ? NULL : "this queue copies only whole mips of it";
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        const uint32_t step = queue->granularity[axis] * xh_block_extent(transfer->format, axis);
        const uint32_t end = box->origin[axis] + box->extent[axis];
        if (step > 1 &&
            (box->origin[axis] % step != 0 || (end % step != 0 && end != xh_plane_extent(shape, box, axis))))
            return "it is not aligned to the queue's minImageTransferGranularity";
    }
    /* The Khronos layer takes chunks of a half-height plane for overlapping if they meet at an odd row. */
    transfer->row_unit = (uint32_t)xh_max(transfer->row_unit, transfer->format->planes[1].height_divisor);
    transfer->row_unit = (uint32_t)xh_max(transfer->row_unit, queue->granularity[1]);
    transfer->slice_unit = (uint32_t)xh_max(transfer->slice_unit, queue->granularity[2]);
    return NULL;
}

static uint64_t least_chunk_size(const xh_transfer *transfer)
{
    const xh_chunk *whole = &transfer->whole;
    return whole->staged.row * xh_min(transfer->row_unit, whole->volume.rows) *
           xh_min(transfer->slice_unit, whole->volume.slices);
}

static xh_result fit_queues(xh_transfer *transfer, const xh_transfer_limits *limits)
{
    const char *reason = fit_queue(transfer, limits->queues[XH_ROLE_MAIN]);
    const xh_allocation *texture = transfer->whole.allocation;
    if (reason != NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "cannot copy this region of %s: %s", xh_label_of(texture), reason);
    if (least_chunk_size(transfer) > limits->staging_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "this queue copies %" PRIu64 " bytes of %s in one piece, but staging_size is %" PRIu64,
                       least_chunk_size(transfer), xh_label_of(texture), limits->staging_size);
    if (limits->queues[XH_ROLE_COPY] != NULL && !transfer->whole.is_readback &&
        (texture->traits & XH_TRAIT_NEEDS_CLEAR) == 0) {
        xh_transfer both = *transfer;
        both.whole.suits_copy_queue = true;
        if (fit_queue(&both, limits->queues[XH_ROLE_COPY]) == NULL && least_chunk_size(&both) <= limits->staging_size)
            *transfer = both;
    }
    return XH_OK;
}

static xh_coverage coverage_of(const xh_transfer *transfer)
{
    const xh_texture_shape *shape = &transfer->whole.allocation->shape.texture;
    if (transfer->whole.is_readback)
        return XH_COVERAGE_READ;
    if (!xh_is_whole_mip(shape, &transfer->whole.box))
        return XH_COVERAGE_PART;
    const bool is_all = transfer->desc.mips == shape->mips && transfer->desc.layers == xh_layers_of(shape) &&
                        transfer->planes == transfer->format->plane_count;
    return is_all ? XH_COVERAGE_ALL : XH_COVERAGE_MIPS;
}

static xh_result check_before(xh_transfer *transfer, const xh_queue *queue)
{
    xh_chunk *whole = &transfer->whole;
    whole->coverage = coverage_of(transfer);
    const xh_result result = xh_check_before(whole->allocation, whole->before, whole->coverage);
    if (result != XH_OK || xh_has_pending(whole->allocation, XH_PENDING_QUEUED))
        return result;
    const xh_state start = xh_resolve_before(whole->allocation, whole->before, whole->coverage).state;
    if (!xh_can_name_state(queue, start) ||
        (whole->before != XH_STATE_AUTO && !xh_can_name_state(queue, whole->before)))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this kind of queue cannot take %s out of the state it is in before",
                       xh_label_of(whole->allocation));
    return XH_OK;
}

xh_result xh_start_texture_transfer(const xh_transfer_limits *limits, xh_allocation *texture,
                                    const xh_texture_transfer *desc, uint64_t data_size, bool is_readback,
                                    xh_transfer *transfer)
{
    static const xh_texture_transfer defaults = {0};
    const xh_texture_transfer *given = desc;
    if (desc == NULL)
        desc = &defaults;
    const xh_queue *queue = limits->queues[XH_ROLE_MAIN];
    const xh_chunk whole = {
        .allocation = texture, .before = desc->before, .after = desc->after, .is_readback = is_readback};
    xh_result result = start(limits, &whole, XH_KIND_TEXTURE, transfer);
    if (result != XH_OK)
        return result;
    transfer->desc = *desc;
    result = check_format(transfer, queue);
    if (result == XH_OK)
        result = check_region(transfer);
    if (result != XH_OK)
        return result;
    xh_aim_transfer(transfer, desc->layer, desc->mip, transfer->desc.plane);
    const bool counts_mips = data_size != XH_WHOLE_SIZE && leaves_mips_open(transfer, given);
    result = counts_mips ? count_mips(transfer, data_size) : check_data(transfer, data_size);
    if (result != XH_OK)
        return result;
    xh_seek_in_ktx2_data(transfer);
    result = fit_queues(transfer, limits);
    return result == XH_OK ? check_before(transfer, queue) : result;
}
