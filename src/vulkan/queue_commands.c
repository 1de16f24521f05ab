/* Barriers and copies. */
#include "common/pool/label.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/format.h"
#include "vulkan/queue.h"

#define BARRIERS_PER_CALL 128

/* These bits mean the same with synchronization2 and without. */
typedef struct scope {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} scope;

/* Barriers on their way to one call. All buffers that stay in their family share `memory`. */
typedef struct barrier_batch {
    VkMemoryBarrier2 memory;
    uint32_t image_count;
    uint32_t buffer_count;
    VkImageMemoryBarrier2 images[BARRIERS_PER_CALL];
    VkBufferMemoryBarrier2 buffers[BARRIERS_PER_CALL / 8];
} barrier_batch;

VkImageLayout xh_vk_layout(xh_state state)
{
    static const VkImageLayout layouts[] = {
        [XH_STATE_COMMON] = VK_IMAGE_LAYOUT_GENERAL,
        [XH_STATE_READ] = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
        [XH_STATE_STORAGE] = VK_IMAGE_LAYOUT_GENERAL,
        [XH_STATE_RENDER_TARGET] = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
        [XH_STATE_DEPTH_WRITE] = VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
        [XH_STATE_DEPTH_READ] = VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL,
        [XH_STATE_COPY_SOURCE] = VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
        [XH_STATE_COPY_DESTINATION] = VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL,
        [XH_STATE_PRESENT] = VK_IMAGE_LAYOUT_PRESENT_SRC_KHR,
    };
    return (size_t)state < XH_COUNT_OF(layouts) ? layouts[state] : VK_IMAGE_LAYOUT_UNDEFINED;
}

/* Which stages use a resource is unknown, so all but copies name every one that the queue has. */
static scope scope_of(const xh_allocation *allocation, xh_state state)
{
    if (state == XH_STATE_COPY_SOURCE)
        return (scope){VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT};
    if (state == XH_STATE_COPY_DESTINATION)
        return (scope){VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
    if (state == XH_STATE_READ)
        return (scope){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT};
    if (state == XH_STATE_UNDEFINED &&
        (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS | XH_TRAIT_WRAPPED)) == 0)
        return (scope){VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, 0};
    return (scope){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
}

VkImageAspectFlags xh_vk_aspects_of(const xh_allocation *texture)
{
    return xh_vk_aspects(xh_format_of(texture));
}

static void emit_legacy(const xh_commands *commands, const barrier_batch *batch)
{
    VkPipelineStageFlags2 source = batch->memory.srcStageMask;
    VkPipelineStageFlags2 destination = batch->memory.dstStageMask;
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, (VkAccessFlags)batch->memory.srcAccessMask,
                                    (VkAccessFlags)batch->memory.dstAccessMask};
    VkImageMemoryBarrier images[XH_COUNT_OF(batch->images)];
    for (uint32_t i = 0; i < batch->image_count; i++) {
        const VkImageMemoryBarrier2 *image = &batch->images[i];
        source |= image->srcStageMask;
        destination |= image->dstStageMask;
        images[i] = (VkImageMemoryBarrier){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                           .srcAccessMask = (VkAccessFlags)image->srcAccessMask,
                                           .dstAccessMask = (VkAccessFlags)image->dstAccessMask,
                                           .oldLayout = image->oldLayout,
                                           .newLayout = image->newLayout,
                                           .srcQueueFamilyIndex = image->srcQueueFamilyIndex,
                                           .dstQueueFamilyIndex = image->dstQueueFamilyIndex,
                                           .image = image->image,
                                           .subresourceRange = image->subresourceRange};
    }
    VkBufferMemoryBarrier buffers[XH_COUNT_OF(batch->buffers)];
    for (uint32_t i = 0; i < batch->buffer_count; i++) {
        const VkBufferMemoryBarrier2 *buffer = &batch->buffers[i];
        source |= buffer->srcStageMask;
        destination |= buffer->dstStageMask;
        buffers[i] = (VkBufferMemoryBarrier){.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                             .srcAccessMask = (VkAccessFlags)buffer->srcAccessMask,
                                             .dstAccessMask = (VkAccessFlags)buffer->dstAccessMask,
                                             .srcQueueFamilyIndex = buffer->srcQueueFamilyIndex,
                                             .dstQueueFamilyIndex = buffer->dstQueueFamilyIndex,
                                             .buffer = buffer->buffer,
                                             .offset = buffer->offset,
                                             .size = buffer->size};
    }
    xh_vk_queue_of(commands)->vk.CmdPipelineBarrier(
        commands->native, (VkPipelineStageFlags)source, (VkPipelineStageFlags)destination, 0,
        batch->memory.srcStageMask != 0 ? 1 : 0, &memory, batch->buffer_count, buffers, batch->image_count, images);
}

static void clear_batch(barrier_batch *batch)
{
    batch->memory = (VkMemoryBarrier2){.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2};
    batch->image_count = 0;
    batch->buffer_count = 0;
}

static void emit(const xh_commands *commands, barrier_batch *batch)
{
    const VkDependencyInfo info = {.sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO,
                                   .memoryBarrierCount = batch->memory.srcStageMask != 0 ? 1 : 0,
                                   .pMemoryBarriers = &batch->memory,
                                   .bufferMemoryBarrierCount = batch->buffer_count,
                                   .pBufferMemoryBarriers = batch->buffers,
                                   .imageMemoryBarrierCount = batch->image_count,
                                   .pImageMemoryBarriers = batch->images};
    if (info.memoryBarrierCount + batch->buffer_count + batch->image_count == 0)
        return;
    const xh_vk_queue *queue = xh_vk_queue_of(commands);
    if (queue->vk.CmdPipelineBarrier2 != NULL)
        queue->vk.CmdPipelineBarrier2(commands->native, &info);
    else
        emit_legacy(commands, batch);
    clear_batch(batch);
}

static void add_barrier(barrier_batch *batch, const xh_barrier *barrier, uint32_t family)
{
    const xh_allocation *allocation = barrier->resource.allocation;
    scope source = scope_of(allocation, barrier->discard ? XH_STATE_COMMON : barrier->before);
    scope destination = scope_of(allocation, barrier->after);
    uint32_t from = VK_QUEUE_FAMILY_IGNORED;
    uint32_t to = VK_QUEUE_FAMILY_IGNORED;
    const uint32_t other = barrier->other_family;
    if (barrier->handover == XH_HANDOVER_ACQUIRE && other == family)
        return; /* within a family the release has done it all */
    if (barrier->handover != XH_HANDOVER_NONE && other != family) {
        const bool releases = barrier->handover == XH_HANDOVER_RELEASE;
        from = releases ? family : other;
        to = releases ? other : family;
        *(releases ? &destination : &source) = (scope){VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0};
    }
    if (allocation->kind == XH_KIND_TEXTURE) {
        batch->images[batch->image_count++] =
            (VkImageMemoryBarrier2){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER_2,
                                    .srcStageMask = source.stages,
                                    .srcAccessMask = source.access,
                                    .dstStageMask = destination.stages,
                                    .dstAccessMask = destination.access,
                                    .oldLayout = xh_vk_layout(barrier->discard ? XH_STATE_UNDEFINED : barrier->before),
                                    .newLayout = xh_vk_layout(barrier->after),
                                    .srcQueueFamilyIndex = from,
                                    .dstQueueFamilyIndex = to,
                                    .image = XH_VK_HANDLE(VkImage, barrier->resource.handle),
                                    .subresourceRange = {xh_vk_aspects_of(allocation), 0, VK_REMAINING_MIP_LEVELS, 0,
                                                         VK_REMAINING_ARRAY_LAYERS}};
    } else if (from != to) {
        batch->buffers[batch->buffer_count++] =
            (VkBufferMemoryBarrier2){.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER_2,
                                     .srcStageMask = source.stages,
                                     .srcAccessMask = source.access,
                                     .dstStageMask = destination.stages,
                                     .dstAccessMask = destination.access,
                                     .srcQueueFamilyIndex = from,
                                     .dstQueueFamilyIndex = to,
                                     .buffer = XH_VK_HANDLE(VkBuffer, barrier->resource.handle),
                                     .offset = xh_buffer_offset(allocation),
                                     .size = allocation->shape.buffer.size};
    } else {
        const bool reaches_host = barrier->after == XH_STATE_COMMON;
        batch->memory.srcStageMask |= source.stages;
        batch->memory.srcAccessMask |= source.access;
        batch->memory.dstStageMask |= destination.stages | (reaches_host ? VK_PIPELINE_STAGE_HOST_BIT : 0);
        batch->memory.dstAccessMask |= destination.access | (reaches_host ? VK_ACCESS_HOST_READ_BIT : 0);
    }
}

void xh_vk_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count)
{
    barrier_batch batch;
    clear_batch(&batch);
    for (size_t i = 0; i < count; i++) {
        add_barrier(&batch, &barriers[i], commands->queue->family);
        if (batch.image_count == XH_COUNT_OF(batch.images) || batch.buffer_count == XH_COUNT_OF(batch.buffers))
            emit(commands, &batch);
    }
    emit(commands, &batch);
}

xh_result xh_vk_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written)
{
    (void)queue;
    const bool is_texture = allocation->kind == XH_KIND_TEXTURE;
    const uint32_t usage = is_texture ? allocation->shape.texture.native_usage : allocation->shape.buffer.native_usage;
    /* Images and buffers have the same two bits. */
    const uint32_t needed = is_written ? VK_IMAGE_USAGE_TRANSFER_DST_BIT : VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    if ((usage & needed) != 0 || (allocation->traits & XH_TRAIT_SLICE) != 0)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "the usage of %s lacks VK_%s_USAGE_TRANSFER_%s_BIT", xh_label_of(allocation),
                   is_texture ? "IMAGE" : "BUFFER", is_written ? "DST" : "SRC");
}

void xh_vk_copy_bytes(xh_commands *commands, const xh_byte_copy *copy)
{
    const VkBufferCopy region = {copy->source_offset, copy->destination_offset, copy->size};
    xh_vk_queue_of(commands)->vk.CmdCopyBuffer(commands->native, XH_VK_HANDLE(VkBuffer, copy->source.handle),
                                               XH_VK_HANDLE(VkBuffer, copy->destination.handle), 1, &region);
}

static VkImageSubresourceLayers layers_of(const xh_format_info *format, const xh_box *box)
{
    return (VkImageSubresourceLayers){xh_vk_plane_aspect(format, box->plane), box->mip, box->layer, 1};
}

static VkOffset3D origin_of(const xh_box *box)
{
    return (VkOffset3D){(int32_t)box->origin[0], (int32_t)box->origin[1], (int32_t)box->origin[2]};
}

void xh_vk_copy_texels(xh_commands *commands, const xh_texel_copy *copy)
{
    const xh_vk_queue *queue = xh_vk_queue_of(commands);
    const xh_box *box = &copy->box;
    const xh_format_info *format = xh_format_of(copy->texture.allocation);
    const VkBufferImageCopy region = {.bufferOffset = copy->offset,
                                      .bufferRowLength = copy->row_pitch / format->planes[box->plane].block_bytes *
                                                         format->block_width,
                                      .imageSubresource = layers_of(format, box),
                                      .imageOffset = origin_of(box),
                                      .imageExtent = {box->extent[0], box->extent[1], box->extent[2]}};
    VkImage image = XH_VK_HANDLE(VkImage, copy->texture.handle);
    VkBuffer buffer = XH_VK_HANDLE(VkBuffer, copy->buffer.handle);
    if (copy->to_buffer)
        queue->vk.CmdCopyImageToBuffer(commands->native, image, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, buffer, 1,
                                       &region);
    else
        queue->vk.CmdCopyBufferToImage(commands->native, buffer, image, VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1,
                                       &region);
}

void xh_vk_copy_region(xh_commands *commands, const xh_region_copy *copy)
{
    const xh_format_info *format = xh_format_of(copy->source.allocation);
    const uint32_t *extent = copy->from.extent;
    const VkImageCopy region = {layers_of(format, &copy->from),
                                origin_of(&copy->from),
                                layers_of(format, &copy->to),
                                origin_of(&copy->to),
                                {extent[0], extent[1], extent[2]}};
    xh_vk_queue_of(commands)->vk.CmdCopyImage(
        commands->native, XH_VK_HANDLE(VkImage, copy->source.handle), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
        XH_VK_HANDLE(VkImage, copy->destination.handle), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, 1, &region);
}

void xh_vk_copy_texture(xh_commands *commands, xh_resource source, xh_resource destination)
{
    const xh_texture_shape *shape = &source.allocation->shape.texture;
    const xh_format_info *format = xh_format_of(source.allocation);
    const bool is_planar = format != NULL && xh_is_planar_video(format);
    const uint32_t planes = is_planar ? format->plane_count : 1;
    VkImageCopy regions[32 * XH_MAX_PLANES]; /* an extent has 32 bits, so there are no more mips */
    for (uint32_t i = 0; i < shape->mips * planes; i++) {
        const uint32_t mip = i / planes;
        const xh_box box = is_planar ? xh_whole_box(shape, format, 0, mip, i % planes) : (xh_box){.mip = (uint8_t)mip};
        const VkImageSubresourceLayers layers = {
            is_planar ? xh_vk_plane_aspect(format, box.plane) : xh_vk_aspects(format), mip, 0, xh_layers_of(shape)};
        regions[i] = (VkImageCopy){.srcSubresource = layers,
                                   .dstSubresource = layers,
                                   .extent = {xh_plane_extent(shape, &box, 0), xh_plane_extent(shape, &box, 1),
                                              xh_plane_extent(shape, &box, 2)}};
    }
    xh_vk_queue_of(commands)->vk.CmdCopyImage(
        commands->native, XH_VK_HANDLE(VkImage, source.handle), VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL,
        XH_VK_HANDLE(VkImage, destination.handle), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL, shape->mips * planes, regions);
}
