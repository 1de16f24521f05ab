/* The layout in the pages is part of the protocol: texture after texture; within each, plane after plane; within each,
 * layer after layer; within each, mip after mip. It meets the rules of both APIs, so either can copy it in place. */
#include "common/stream/host_frame.h"

#include "common/allocation/describe.h"
#include "common/share/share.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "crossheap/mapping.h"

enum {
    ROW_ALIGNMENT = 256,
    MIP_ALIGNMENT = 512,
    SIZE_ALIGNMENT = 64 * 1024, /* for an import */
    MOST_TEXELS_ACROSS = 65536, /* with the 16 bits of a count of layers, no size below can overflow */
};

#define MOST_BYTES (UINT64_C(4) << 30)

/* Vulkan also counts pitches and offsets in whole blocks, whose size need not be a power of two. */
static uint64_t align_for_blocks(uint64_t bytes, uint32_t alignment, uint32_t block_bytes)
{
    bytes = xh_align_up(bytes, alignment);
    while (bytes % block_bytes != 0)
        bytes += alignment;
    return bytes;
}

static uint64_t blocks_along(const xh_format_info *format, const xh_box *box, uint32_t axis)
{
    return (box->extent[axis] - 1) / xh_block_extent(format, axis) + 1;
}

/* Places the box of a copy at or after `offset`, and gives its end. */
static uint64_t place_box(const xh_format_info *format, uint64_t offset, xh_texel_copy *copy)
{
    const xh_box *box = &copy->box;
    const uint32_t block_bytes = format->planes[box->plane].block_bytes;
    copy->row_pitch =
        (uint32_t)align_for_blocks(blocks_along(format, box, 0) * block_bytes, ROW_ALIGNMENT, block_bytes);
    copy->offset = align_for_blocks(offset, MIP_ALIGNMENT, block_bytes);
    return copy->offset + copy->row_pitch * blocks_along(format, box, 1) * blocks_along(format, box, 2);
}

/* Gives the size of the pages. With `commands`, it also records each copy, starting from the one given. */
static uint64_t lay_out(const xh_frame_shape *shape, xh_commands *commands, const xh_texture_set *set,
                        xh_texel_copy copy)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < shape->count; i++) {
        xh_request request;
        (void)xh_describe_texture(&shape->textures[i], &request); /* a shape has been checked */
        const xh_texture_shape *texture = &request.shape.texture;
        const xh_format_info *format = xh_get_format_info(shape->textures[i].format);
        const uint32_t per_plane = xh_layers_of(texture) * texture->mips;
        for (uint32_t part = 0; part < format->plane_count * per_plane; part++) {
            copy.box =
                xh_whole_box(texture, format, part % per_plane / texture->mips, part % texture->mips, part / per_plane);
            offset = place_box(format, offset, &copy);
            if (commands != NULL) {
                copy.texture = xh_resource_of(set->textures[i]);
                xh_record_texel_copy(commands, &copy);
            }
        }
    }
    return xh_align_up(offset, SIZE_ALIGNMENT);
}

static uint64_t size_of(const xh_frame_shape *shape)
{
    return lay_out(shape, NULL, NULL, (xh_texel_copy){0});
}

static const char *find_obstacle(const xh_queue *queue, const xh_texture_desc *texture)
{
    const xh_format_info *format = xh_get_format_info(texture->format);
    if (texture->samples > 1)
        return "it has several samples";
    if (format->plane_count > 1 && !queue->copies_planes)
        return "this runtime cannot copy the planes of its format";
    if ((format->has_depth || format->has_stencil) && !queue->is_graphics)
        return "only a graphics queue copies depth and stencil";
    return xh_max(texture->width, texture->height) > MOST_TEXELS_ACROSS ? "it is too wide or high" : NULL;
}

xh_result xh_check_host_frame(const xh_endpoint *end, const xh_frame_shape *shape)
{
    for (uint32_t i = 0; i < shape->count; i++) {
        const char *obstacle = find_obstacle(end->queue, &shape->textures[i]);
        if (obstacle != NULL)
            return XH_FAIL(XH_ERROR_UNSUPPORTED, "textures[%" PRIu32 "] cannot be copied through host pages, as %s", i,
                           obstacle);
    }
    if (size_of(shape) > MOST_BYTES)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "a frame of more than 4 GiB cannot be copied through host pages");
    return XH_OK;
}

static xh_result add_buffer(const xh_endpoint *end, xh_access access, xh_host_frame *frame)
{
    const xh_pages *pages = &frame->pages;
    frame->is_imported =
        xh_has_route(&end->capabilities, XH_STREAM_HOST_PAGES) &&
        xh_sharing_of(end->allocator)->import_pages(end->allocator, pages->data, pages->size, &frame->buffer) == XH_OK;
    if (frame->is_imported)
        return XH_OK;
    const xh_allocation_desc desc = {.access = access,
                                     .location = XH_LOCATION_HOST,
                                     .placement = XH_PLACEMENT_DEDICATED,
                                     .mapped = true,
                                     .name = end->name};
    const xh_result result = xh_create_buffer(end->allocator, &(xh_buffer_desc){pages->size}, &desc, &frame->buffer);
    if (result != XH_OK)
        xh_close_pages(&frame->pages);
    return result;
}

xh_result xh_create_host_frame(const xh_endpoint *end, const xh_frame_shape *shape, xh_host_frame *frame)
{
    *frame = (xh_host_frame){0};
    const xh_result result = xh_create_pages(size_of(shape), &frame->pages);
    return result == XH_OK ? add_buffer(end, XH_ACCESS_READ, frame) : result;
}

xh_result xh_open_host_frame(const xh_endpoint *end, const xh_frame_shape *shape, xh_os_handle pages,
                             xh_host_frame *frame)
{
    *frame = (xh_host_frame){0};
    xh_result result = xh_check_host_frame(end, shape);
    if (result == XH_OK)
        result = xh_open_pages(pages, size_of(shape), &frame->pages);
    return result == XH_OK ? add_buffer(end, XH_ACCESS_WRITE, frame) : result;
}

void xh_free_host_frame(xh_host_frame *frame)
{
    /* The pages must outlive the buffer, so its free must not be left pending. */
    xh_drain(frame->ticket);
    xh_free(frame->buffer);
    xh_close_pages(&frame->pages);
    *frame = (xh_host_frame){0};
}

static xh_result submit_copies(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                               const xh_state *after, xh_host_frame *frame, bool to_buffer)
{
    xh_commands *commands = NULL;
    xh_result result = xh_begin_commands(end->queue, &commands);
    if (result != XH_OK)
        return result;
    xh_state during[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++)
        during[i] = to_buffer ? XH_STATE_COPY_SOURCE : XH_STATE_COPY_DESTINATION;
    const xh_resource buffer = xh_resource_of(frame->buffer);
    xh_record_transitions(commands, set, NULL, during);
    if (to_buffer)
        xh_record_barriers(commands, &(xh_barrier){buffer, XH_STATE_COMMON, XH_STATE_COPY_DESTINATION}, 1);
    (void)lay_out(shape, commands, set, (xh_texel_copy){.buffer = buffer, .to_buffer = to_buffer});
    if (to_buffer)
        xh_record_barriers(commands, &(xh_barrier){buffer, XH_STATE_COPY_DESTINATION, XH_STATE_COMMON}, 1);
    xh_record_transitions(commands, set, during, after);
    result = xh_submit_for_set(commands, set, after);
    if (result == XH_OK)
        frame->ticket = set->ticket;
    return result;
}

xh_result xh_start_download(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                            xh_host_frame *frame)
{
    xh_state after[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++)
        after[i] = xh_nameable_state(end, XH_STATE_COPY_SOURCE);
    const xh_result result = set->is_released ? xh_take_set(end, set, after) : XH_OK;
    return result == XH_OK ? submit_copies(end, shape, set, after, frame, true) : result;
}

xh_result xh_finish_download(xh_host_frame *frame)
{
    return frame->is_imported ? XH_OK : xh_read(frame->buffer, 0, frame->pages.data, (size_t)frame->pages.size);
}

xh_result xh_start_upload(const xh_endpoint *end, const xh_frame_shape *shape, xh_host_frame *frame,
                          xh_texture_set *set, const xh_state *states)
{
    const xh_result result =
        frame->is_imported ? XH_OK : xh_write(frame->buffer, 0, frame->pages.data, (size_t)frame->pages.size);
    return result == XH_OK ? submit_copies(end, shape, set, states, frame, false) : result;
}
