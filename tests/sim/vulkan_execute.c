/* The simulated GPU: it passes barriers and moves bytes. */
#include "vulkan_objects.h"

#define DEPTH_AND_STENCIL (VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT)
#define DISCARDED_BYTE 0xEE

static uint8_t *bytes_of(const sim_vk_resource *resource)
{
    return sim_vk_device_bytes(resource->memory) + resource->offset;
}

static bool usable(sim_vk *gpu, const sim_vk_resource *resource)
{
    for (uint32_t i = 1; (resource->image.flags & VK_IMAGE_CREATE_DISJOINT_BIT) && i < resource->picture.plane_count;
         i++) {
        const sim_vk_memory *memory = resource->picture.memories[i];
        if (!REQUIRE(gpu, memory && memory->object.kind != SIM_VK_DEAD, "the GPU uses a plane that has no memory"))
            return false;
    }
    return REQUIRE(gpu, resource->object.kind != SIM_VK_DEAD, "a resource was destroyed before the GPU used it") &&
           REQUIRE(gpu, resource->memory && resource->memory->object.kind != SIM_VK_DEAD,
                   "the GPU uses a resource whose memory is freed or was never bound");
}

static void change_layout(sim_vk *gpu, sim_vk_resource *image, VkImageSubresource part, const sim_vk_barrier *barrier,
                          bool acquires)
{
    VkImageLayout *layout = sim_vk_layout_of(image, part);
    /* An acquire repeats the change that its release has made, perhaps on another device. */
    if (acquires && (*layout == barrier->to || barrier->from_family > SIM_VK_TRANSFER_FAMILY)) {
        *layout = barrier->to;
        return;
    }
    if (barrier->from != VK_IMAGE_LAYOUT_UNDEFINED) {
        CHECK(gpu, *layout == barrier->from, "a barrier expects layout %d, and finds %d", (int)barrier->from,
              (int)*layout);
    } else if (*layout != VK_IMAGE_LAYOUT_UNDEFINED) {
        sim_vk_plane plane;
        uint8_t *start = sim_vk_locate(image, part, &plane);
        memset(start, DISCARDED_BYTE, plane.layer_bytes);
    }
    *layout = barrier->to;
}

static void pass_barrier(sim_vk *gpu, sim_vk_resource *resource, const sim_vk_barrier *barrier, uint32_t family)
{
    const bool transfers = barrier->from_family != barrier->to_family;
    const bool acquires = transfers && barrier->to_family == family;
    CHECK(gpu, !transfers || acquires || barrier->from_family == family,
          "a queue transfers between two other families");
    gpu->acquires += acquires;
    gpu->releases += transfers && !acquires;
    if (transfers && (acquires ? barrier->from_family : barrier->to_family) > SIM_VK_TRANSFER_FAMILY) {
        CHECK(gpu, !resource->was_handed_over || resource->is_outside == acquires, "a resource is %s twice in a row",
              acquires ? "acquired" : "released");
        CHECK(gpu, resource->object.kind != SIM_VK_IMAGE || barrier->from == barrier->to,
              "a transfer to or from outside changes the layout, which the other side's half does not name");
        gpu->outside_family = acquires ? barrier->from_family : barrier->to_family;
        resource->was_handed_over = true;
        resource->is_outside = !acquires;
    }
    if (resource->object.kind != SIM_VK_IMAGE)
        return;
    const VkImageCreateInfo *image = &resource->image;
    const VkImageSubresourceRange range = barrier->range;
    const uint32_t mips = range.levelCount == UINT32_MAX ? image->mipLevels - range.baseMipLevel : range.levelCount;
    const uint32_t layers =
        range.layerCount == UINT32_MAX ? image->arrayLayers - range.baseArrayLayer : range.layerCount;
    if (!REQUIRE(gpu,
                 mips && layers && xh_range_fits(range.baseMipLevel, mips, image->mipLevels) &&
                     xh_range_fits(range.baseArrayLayer, layers, image->arrayLayers) &&
                     range.aspectMask == sim_vk_aspects(image->format),
                 "a barrier's range does not suit its image"))
        return;
    CHECK(gpu, barrier->to != VK_IMAGE_LAYOUT_UNDEFINED, "a barrier leads to the undefined layout");
    for (VkFlags aspects = sim_vk_planes(image->format); aspects; aspects &= aspects - 1) {
        for (uint32_t i = 0; i < mips * layers; i++) {
            const VkImageSubresource part = {1U << xh_lowest_bit(aspects), range.baseMipLevel + i / layers,
                                             range.baseArrayLayer + i % layers};
            change_layout(gpu, resource, part, barrier, acquires);
        }
    }
}

static void move_bytes(sim_vk *gpu, uint8_t *to, const uint8_t *from, uint64_t size)
{
    const uintptr_t a = (uintptr_t)to, b = (uintptr_t)from;
    CHECK(gpu, a + size <= b || b + size <= a, "a copy's source and destination overlap");
    memmove(to, from, size);
    gpu->copied_bytes += size;
}

static void copy_buffers(sim_vk *gpu, const sim_vk_command *command)
{
    const VkBufferCopy *copy = &command->buffers;
    if (REQUIRE(gpu,
                copy->size && xh_range_fits(copy->srcOffset, copy->size, command->source->size) &&
                    xh_range_fits(copy->dstOffset, copy->size, command->destination->size),
                "a copy of %.0f bytes passes the end of a buffer", (double)copy->size))
        move_bytes(gpu, bytes_of(command->destination) + copy->dstOffset, bytes_of(command->source) + copy->srcOffset,
                   copy->size);
}

/* One side of a copy of texels. */
typedef struct window {
    uint8_t *start;
    uint64_t row_pitch, slice_pitch, layer_pitch;
    uint32_t block_bytes;
    VkExtent3D block;
} window;

static bool fits_axis(int32_t offset, uint32_t length, uint32_t limit, uint32_t step)
{
    const uint32_t start = (uint32_t)offset;
    if (length == 0 || !xh_range_fits(start, length, limit))
        return false;
    return step ? start % step == 0 && (length % step == 0 || start + length == limit) : length == limit;
}

static bool open_image(sim_vk *gpu, sim_vk_resource *image, VkImageLayout layout, VkImageSubresourceLayers part,
                       VkOffset3D at, VkExtent3D size, uint32_t family, window *opened)
{
    const VkImageCreateInfo *info = &image->image;
    if (!REQUIRE(gpu,
                 part.layerCount && part.mipLevel < info->mipLevels &&
                     (part.aspectMask & sim_vk_planes(info->format)) &&
                     xh_range_fits(part.baseArrayLayer, part.layerCount, info->arrayLayers),
                 "a copy names a subresource that its image lacks"))
        return false;
    for (uint32_t i = 0; i < part.layerCount; i++) {
        const VkImageSubresource one = {part.aspectMask, part.mipLevel, part.baseArrayLayer + i};
        const VkImageLayout actual = *sim_vk_layout_of(image, one);
        CHECK(gpu, actual == layout, "a copy expects layout %d, and finds %d", (int)layout, (int)actual);
    }
    sim_vk_plane plane;
    uint8_t *start =
        sim_vk_locate(image, (VkImageSubresource){part.aspectMask, part.mipLevel, part.baseArrayLayer}, &plane);
    const VkExtent3D step = family == SIM_VK_TRANSFER_FAMILY ? gpu->config.transfer_granule : (VkExtent3D){1, 1, 1};
    const VkExtent3D block = plane.block;
    if (!REQUIRE(gpu,
                 fits_axis(at.x, size.width, plane.extent.width, step.width * block.width) &&
                     fits_axis(at.y, size.height, plane.extent.height, step.height * block.height) &&
                     fits_axis(at.z, size.depth, plane.extent.depth, step.depth * block.depth),
                 "a copy's region is outside its image, or splits a block or the queue's granule"))
        return false;
    const uint32_t block_bytes = plane.block_bytes * info->samples;
    const uint64_t row_pitch = plane.row_bytes * info->samples, slice_pitch = plane.slice_bytes * info->samples;
    *opened = (window){start + (uint32_t)at.z / block.depth * slice_pitch + (uint32_t)at.y / block.height * row_pitch +
                           (uint64_t)((uint32_t)at.x / block.width) * block_bytes,
                       row_pitch,
                       slice_pitch,
                       plane.layer_bytes,
                       block_bytes,
                       block};
    return true;
}

static uint64_t blocks(uint32_t texels, uint32_t block)
{
    return (texels + block - 1) / block;
}

static void move_texels(sim_vk *gpu, const window *to, const window *from, VkExtent3D size, uint32_t layers)
{
    for (uint64_t layer = 0; layer < layers; layer++) {
        for (uint64_t z = 0; z < blocks(size.depth, from->block.depth); z++) {
            for (uint64_t y = 0; y < blocks(size.height, from->block.height); y++)
                move_bytes(gpu, to->start + layer * to->layer_pitch + z * to->slice_pitch + y * to->row_pitch,
                           from->start + layer * from->layer_pitch + z * from->slice_pitch + y * from->row_pitch,
                           blocks(size.width, from->block.width) * from->block_bytes);
        }
    }
}

static void copy_images(sim_vk *gpu, const sim_vk_command *command, uint32_t family)
{
    VkImageCopy copy = command->images;
    for (VkFlags aspects = copy.srcSubresource.aspectMask; aspects; aspects &= aspects - 1) {
        copy.srcSubresource.aspectMask = copy.dstSubresource.aspectMask = 1U << xh_lowest_bit(aspects);
        window from, to;
        if (open_image(gpu, command->source, command->source_layout, copy.srcSubresource, copy.srcOffset, copy.extent,
                       family, &from) &&
            open_image(gpu, command->destination, command->destination_layout, copy.dstSubresource, copy.dstOffset,
                       copy.extent, family, &to) &&
            REQUIRE(gpu,
                    from.block_bytes == to.block_bytes &&
                        copy.srcSubresource.layerCount == copy.dstSubresource.layerCount,
                    "a copy's two images do not match"))
            move_texels(gpu, &to, &from, copy.extent, copy.srcSubresource.layerCount);
    }
}

static bool open_buffer(sim_vk *gpu, const sim_vk_resource *buffer, const VkBufferImageCopy *copy, const window *image,
                        uint32_t family, window *opened)
{
    const VkExtent3D size = copy->imageExtent;
    const uint32_t width = copy->bufferRowLength ? copy->bufferRowLength : size.width;
    const uint32_t height = copy->bufferImageHeight ? copy->bufferImageHeight : size.height;
    const bool colour = !(copy->imageSubresource.aspectMask & DEPTH_AND_STENCIL);
    *opened = *image;
    opened->start = bytes_of(buffer) + copy->bufferOffset;
    opened->row_pitch = blocks(width, image->block.width) * image->block_bytes;
    opened->slice_pitch = blocks(height, image->block.height) * opened->row_pitch;
    opened->layer_pitch = blocks(size.depth, image->block.depth) * opened->slice_pitch;
    const uint64_t span = (copy->imageSubresource.layerCount - 1) * opened->layer_pitch +
                          (blocks(size.depth, image->block.depth) - 1) * opened->slice_pitch +
                          (blocks(size.height, image->block.height) - 1) * opened->row_pitch +
                          blocks(size.width, image->block.width) * image->block_bytes;
    return REQUIRE(gpu,
                   width >= size.width && height >= size.height && copy->bufferRowLength % image->block.width == 0 &&
                       copy->bufferImageHeight % image->block.height == 0,
                   "a copy's row length or image height is wrong") &&
           REQUIRE(gpu,
                   copy->bufferOffset % image->block_bytes == 0 &&
                       (copy->bufferOffset % 4 == 0 || (colour && family == SIM_VK_GRAPHICS_FAMILY)),
                   "a copy's buffer offset %.0f is misaligned", (double)copy->bufferOffset) &&
           REQUIRE(gpu, xh_range_fits(copy->bufferOffset, span, buffer->size), "a copy passes the end of its buffer");
}

static void copy_mixed(sim_vk *gpu, const sim_vk_command *command, uint32_t family)
{
    const bool uploads = command->verb == SIM_VK_COPY_TO_IMAGE;
    const VkBufferImageCopy *copy = &command->mixed;
    const VkImageAspectFlags aspect = copy->imageSubresource.aspectMask;
    sim_vk_resource *image = uploads ? command->destination : command->source;
    window texels, rows;
    if (REQUIRE(gpu, image->image.samples == VK_SAMPLE_COUNT_1_BIT && xh_is_power_of_two_or_zero(aspect),
                "a buffer is copied with several samples or aspects") &&
        REQUIRE(gpu, !uploads || !(aspect & DEPTH_AND_STENCIL) || family == SIM_VK_GRAPHICS_FAMILY,
                "depth or stencil is uploaded on a queue without graphics") &&
        open_image(gpu, image, uploads ? command->destination_layout : command->source_layout, copy->imageSubresource,
                   copy->imageOffset, copy->imageExtent, family, &texels) &&
        open_buffer(gpu, uploads ? command->source : command->destination, copy, &texels, family, &rows))
        move_texels(gpu, uploads ? &texels : &rows, uploads ? &rows : &texels, copy->imageExtent,
                    copy->imageSubresource.layerCount);
}

void sim_vk_execute(sim_vk *gpu, const sim_vk_command *command, uint32_t family)
{
    if (command->verb == SIM_VK_BARRIER) {
        gpu->barriers++;
        if (command->source && usable(gpu, command->source))
            pass_barrier(gpu, command->source, &command->barrier, family);
        return;
    }
    if (!usable(gpu, command->source) || !usable(gpu, command->destination))
        return;
    /* Buffers and images have the same two bits. */
    CHECK(gpu,
          (command->source->usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) &&
              (command->destination->usage & VK_BUFFER_USAGE_TRANSFER_DST_BIT),
          "a copied resource lacks its transfer usage");
    if (command->verb == SIM_VK_COPY_BUFFER)
        copy_buffers(gpu, command);
    else if (command->verb == SIM_VK_COPY_IMAGE)
        copy_images(gpu, command, family);
    else
        copy_mixed(gpu, command, family);
}
