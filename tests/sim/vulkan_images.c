/* Where a simulated image keeps its texels and its layouts. */
#include "vulkan_objects.h"

#include "common/util/format_table.h"

typedef struct format_facts {
    uint32_t block_bytes, block_side;
    bool depth, stencil;
} format_facts;

static format_facts facts_of(VkFormat format)
{
#define FORMAT_CASE(portable, vulkan, dxgi, bytes, side, depth, stencil)                                               \
    case VK_FORMAT_##vulkan:                                                                                           \
        return (format_facts){bytes, side, depth, stencil};
    switch (format) {
        XH_FORMAT_TABLE(FORMAT_CASE) // NOLINT(bugprone-branch-clone): many formats have the same facts
    default:
        return (format_facts){4, 1, false, false};
    }
}

VkImageAspectFlags sim_vk_aspects(VkFormat format)
{
    const format_facts facts = facts_of(format);
    if (!facts.depth)
        return VK_IMAGE_ASPECT_COLOR_BIT;
    return VK_IMAGE_ASPECT_DEPTH_BIT | (facts.stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : 0U);
}

static sim_vk_plane mip_of(const VkImageCreateInfo *image, format_facts facts, uint32_t mip)
{
    sim_vk_plane plane = {
        .block_bytes = facts.block_bytes,
        .block_side = facts.block_side,
        .extent = {(uint32_t)xh_max(image->extent.width >> mip, 1), (uint32_t)xh_max(image->extent.height >> mip, 1),
                   (uint32_t)xh_max(image->extent.depth >> mip, 1)},
    };
    const uint64_t side = facts.block_side;
    plane.row_bytes = (plane.extent.width + side - 1) / side * facts.block_bytes;
    plane.slice_bytes = (plane.extent.height + side - 1) / side * plane.row_bytes;
    plane.layer_bytes = plane.slice_bytes * plane.extent.depth * image->samples;
    return plane;
}

static uint64_t size_of_mips(const VkImageCreateInfo *image, format_facts facts, uint32_t mips)
{
    uint64_t size = 0;
    for (uint32_t mip = 0; mip < mips; mip++)
        size += mip_of(image, facts, mip).layer_bytes * image->arrayLayers;
    return size;
}

static const format_facts stencil_plane = {1, 1, false, true};

uint64_t sim_vk_image_size(const VkImageCreateInfo *image)
{
    const format_facts facts = facts_of(image->format);
    return size_of_mips(image, facts, image->mipLevels) +
           (facts.stencil ? size_of_mips(image, stencil_plane, image->mipLevels) : 0);
}

sim_vk_plane sim_vk_plane_of(const VkImageCreateInfo *image, VkImageSubresource subresource)
{
    format_facts facts = facts_of(image->format);
    uint64_t start = 0;
    if (subresource.aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT) {
        start = size_of_mips(image, facts, image->mipLevels);
        facts = stencil_plane;
    }
    sim_vk_plane plane = mip_of(image, facts, subresource.mipLevel);
    plane.offset =
        start + size_of_mips(image, facts, subresource.mipLevel) + subresource.arrayLayer * plane.layer_bytes;
    return plane;
}

VkImageLayout *sim_vk_layout_of(sim_vk_resource *image, VkImageSubresource subresource)
{
    const size_t per_plane = (size_t)image->image.mipLevels * image->image.arrayLayers;
    if (!image->layouts) {
        image->layouts = sim_calloc(2 * per_plane, sizeof(VkImageLayout));
        for (size_t i = 0; i < 2 * per_plane; i++)
            image->layouts[i] = image->image.initialLayout;
    }
    const size_t plane = subresource.aspectMask == VK_IMAGE_ASPECT_STENCIL_BIT;
    return &image->layouts[plane * per_plane + (size_t)subresource.mipLevel * image->image.arrayLayers +
                           subresource.arrayLayer];
}

uint8_t *sim_vk_image_bytes(sim_vk *gpu, VkImage image, VkImageSubresource subresource)
{
    sim_lock(&gpu->driver);
    const sim_vk_resource *object = LIVE(gpu, image, SIM_VK_IMAGE);
    uint8_t *bytes = NULL;
    if (object && LIVE(gpu, object->memory, SIM_VK_MEMORY))
        bytes =
            sim_vk_device_bytes(object->memory) + object->offset + sim_vk_plane_of(&object->image, subresource).offset;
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
