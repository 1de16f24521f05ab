/* Where a simulated image keeps its texels and its layouts. */
#include "vulkan_objects.h"

/* An unknown format counts as four bytes a texel. */
static const xh_format_info *info_of(VkFormat format)
{
    const xh_format_info *info = xh_vk_get_format_info(format);
    return info ? info : xh_get_format_info(XH_FORMAT_R32_UINT);
}

VkImageAspectFlags sim_vk_aspects(VkFormat format)
{
    const xh_format_info *info = info_of(format);
    const VkImageAspectFlags aspects =
        (info->has_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : 0U) | (info->has_stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : 0U);
    return aspects ? aspects : VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageAspectFlags sim_vk_planes(VkFormat format)
{
    const xh_format_info *info = info_of(format);
    if (info->plane_count == 1 || info->has_stencil)
        return sim_vk_aspects(format);
    return ((1U << info->plane_count) - 1) * VK_IMAGE_ASPECT_PLANE_0_BIT;
}

static uint32_t index_of_plane(VkFormat format, VkImageAspectFlags aspect)
{
    uint32_t index = 0;
    for (VkImageAspectFlags lower = sim_vk_planes(format) & (aspect - 1); lower; lower &= lower - 1)
        index++;
    return index;
}

static uint64_t blocks_in(uint32_t texels, uint32_t block)
{
    return (texels + block - 1) / block;
}

static sim_vk_plane mip_of(const VkImageCreateInfo *image, uint32_t index, uint32_t mip)
{
    const xh_format_info *info = info_of(image->format);
    const xh_plane_info *own = &info->planes[index];
    sim_vk_plane plane = {
        .block_bytes = own->block_bytes,
        .block = {info->block_width, info->block_height, info->block_depth},
        .extent = {(uint32_t)xh_max(image->extent.width / own->width_divisor >> mip, 1),
                   (uint32_t)xh_max(image->extent.height / own->height_divisor >> mip, 1),
                   (uint32_t)xh_max(image->extent.depth >> mip, 1)},
    };
    plane.row_bytes = blocks_in(plane.extent.width, plane.block.width) * plane.block_bytes;
    plane.slice_bytes = blocks_in(plane.extent.height, plane.block.height) * plane.row_bytes;
    plane.layer_bytes = plane.slice_bytes * blocks_in(plane.extent.depth, plane.block.depth) * image->samples;
    return plane;
}

/* The image holds plane after plane, and in each mip after mip. */
static uint64_t offset_of(const VkImageCreateInfo *image, uint32_t index, uint32_t mip)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < index * image->mipLevels + mip; i++)
        offset += mip_of(image, i / image->mipLevels, i % image->mipLevels).layer_bytes * image->arrayLayers;
    return offset;
}

uint64_t sim_vk_image_size(const VkImageCreateInfo *image)
{
    return offset_of(image, info_of(image->format)->plane_count, 0);
}

sim_vk_plane sim_vk_plane_of(const VkImageCreateInfo *image, VkImageSubresource subresource)
{
    const uint32_t index = index_of_plane(image->format, subresource.aspectMask);
    sim_vk_plane plane = mip_of(image, index, subresource.mipLevel);
    plane.offset = offset_of(image, index, subresource.mipLevel) + subresource.arrayLayer * plane.layer_bytes;
    return plane;
}

VkImageLayout *sim_vk_layout_of(sim_vk_resource *image, VkImageSubresource subresource)
{
    const size_t per_plane = (size_t)image->image.mipLevels * image->image.arrayLayers;
    if (!image->layouts) {
        image->layouts = sim_calloc(XH_MAX_PLANES * per_plane, sizeof(VkImageLayout));
        for (size_t i = 0; i < XH_MAX_PLANES * per_plane; i++)
            image->layouts[i] = image->image.initialLayout;
    }
    const size_t plane = index_of_plane(image->image.format, subresource.aspectMask);
    return &image->layouts[plane * per_plane + (size_t)subresource.mipLevel * image->image.arrayLayers +
                           subresource.arrayLayer];
}

uint8_t *sim_vk_locate(const sim_vk_resource *image, VkImageSubresource subresource, sim_vk_plane *plane)
{
    *plane = sim_vk_plane_of(&image->image, subresource);
    const sim_vk_picture *picture = &image->picture;
    const uint32_t index = index_of_plane(image->image.format, subresource.aspectMask);
    if (picture->plane_count > 0) {
        plane->offset = picture->planes[index].offset;
        plane->row_bytes = picture->planes[index].rowPitch;
        plane->slice_bytes = plane->layer_bytes = picture->planes[index].size;
    }
    if (picture->memories[index])
        return sim_vk_device_bytes(picture->memories[index]) + plane->offset;
    return sim_vk_device_bytes(image->memory) + image->offset + plane->offset;
}

uint8_t *sim_vk_image_bytes(sim_vk *gpu, VkImage image, VkImageSubresource subresource)
{
    sim_lock(&gpu->driver);
    const sim_vk_resource *object = LIVE(gpu, image, SIM_VK_IMAGE);
    uint8_t *bytes = NULL;
    sim_vk_plane plane;
    if (object && LIVE(gpu, object->memory, SIM_VK_MEMORY))
        bytes = sim_vk_locate(object, subresource, &plane);
    sim_leave(&gpu->driver);
    return bytes;
}

VkImageLayout sim_vk_image_layout(sim_vk *gpu, VkImage image, VkImageSubresource subresource)
{
    sim_lock(&gpu->driver);
    sim_vk_resource *object = LIVE(gpu, image, SIM_VK_IMAGE);
    const VkImageLayout layout = object ? *sim_vk_layout_of(object, subresource) : VK_IMAGE_LAYOUT_UNDEFINED;
    sim_leave(&gpu->driver);
    return layout;
}
