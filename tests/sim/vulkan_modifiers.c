/* VK_EXT_image_drm_format_modifier: the modifiers that vulkan.h describes, and the layouts of their planes. */
#include "vulkan_objects.h"

enum {
    MOST_MODIFIERS = 3,
    TILE_BYTES = 512,
    TILE_ROWS = 32,
    PLANE_ALIGNMENT = 4096,
};

/* Best last. */
static uint32_t list_modifiers(const sim_vk *gpu, VkFormat format, VkDrmFormatModifierPropertiesEXT *list)
{
    const xh_format_info *info = xh_vk_get_format_info(format);
    if (!info || info->is_compressed || info->has_depth || info->has_stencil ||
        format == gpu->config.unsupported_format)
        return 0;
    const VkFormatFeatureFlags read =
        VK_FORMAT_FEATURE_TRANSFER_SRC_BIT | VK_FORMAT_FEATURE_TRANSFER_DST_BIT | VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    const bool is_colour = info->plane_count == 1 && info->block_width == 1;
    const VkFormatFeatureFlags drawn = read | (is_colour ? VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT : 0U);
    const VkFormatFeatureFlags stored = drawn | (is_colour ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : 0U);
    list[0] = (VkDrmFormatModifierPropertiesEXT){
        0, info->plane_count, stored | (info->plane_count > 1 ? VK_FORMAT_FEATURE_DISJOINT_BIT : 0U)};
    list[1] = (VkDrmFormatModifierPropertiesEXT){SIM_VK_TILED, info->plane_count, stored};
    list[2] = (VkDrmFormatModifierPropertiesEXT){SIM_VK_COMPRESSED, 2, drawn};
    return is_colour && info->block_bytes == 4 ? 3 : 2;
}

/* All zero if the format lacks it. */
static VkDrmFormatModifierPropertiesEXT find_modifier(const sim_vk *gpu, VkFormat format, uint64_t modifier)
{
    VkDrmFormatModifierPropertiesEXT list[MOST_MODIFIERS];
    for (uint32_t i = list_modifiers(gpu, format, list); i-- > 0;) {
        if (list[i].drmFormatModifier == modifier)
            return list[i];
    }
    return (VkDrmFormatModifierPropertiesEXT){0};
}

bool sim_vk_allows_modifier(sim_vk *gpu, const VkPhysicalDeviceImageFormatInfo2 *info, uint64_t modifier)
{
    const VkImageFormatListCreateInfo *views = FIND(info->pNext, IMAGE_FORMAT_LIST_CREATE_INFO);
    CHECK(gpu, sim_vk_has(gpu, SIM_VK_MODIFIERS), "modifiers are not enabled");
    CHECK(gpu, !(info->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) || (views && views->viewFormatCount),
          "a mutable image with a modifier lists no view formats");
    const VkFormatFeatureFlags needed =
        (info->usage & VK_IMAGE_USAGE_STORAGE_BIT ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : 0U) |
        (info->usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT ? VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT : 0U) |
        (info->flags & VK_IMAGE_CREATE_DISJOINT_BIT ? VK_FORMAT_FEATURE_DISJOINT_BIT : 0U);
    const VkDrmFormatModifierPropertiesEXT found = find_modifier(gpu, info->format, modifier);
    return info->type == VK_IMAGE_TYPE_2D && found.drmFormatModifierPlaneCount > 0 &&
           (found.drmFormatModifierTilingFeatures & needed) == needed;
}

/* Gives a plane's size from its pitch, or 0 if the pitch will not do. The plane of compression has one row. */
static uint64_t size_plane(const sim_vk *gpu, const VkImageCreateInfo *info, uint64_t modifier, uint32_t index,
                           uint64_t *pitch)
{
    const uint32_t plane_count = xh_vk_get_format_info(info->format)->plane_count;
    const VkImageAspectFlags aspect =
        plane_count > 1 ? (VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << index : VK_IMAGE_ASPECT_COLOR_BIT;
    const sim_vk_plane packed = sim_vk_plane_of(info, (VkImageSubresource){aspect});
    const uint64_t alignment = modifier ? TILE_BYTES : gpu->config.linear_pitch_alignment;
    if (*pitch == 0)
        *pitch = xh_align_up(packed.row_bytes, alignment);
    if (*pitch < packed.row_bytes || *pitch % alignment != 0)
        return 0;
    return *pitch * (index < plane_count ? xh_align_up(packed.extent.height, modifier ? TILE_ROWS : 1) : 1);
}

static bool takes_modifier(sim_vk *gpu, const VkImageCreateInfo *info, uint64_t modifier, sim_vk_picture *picture)
{
    const VkPhysicalDeviceImageFormatInfo2 query = {
        .pNext = info->pNext, info->format, info->imageType, info->tiling, info->usage, info->flags};
    *picture = (sim_vk_picture){modifier, find_modifier(gpu, info->format, modifier).drmFormatModifierPlaneCount};
    return REQUIRE(gpu, sim_vk_allows_modifier(gpu, &query, modifier), "a modifier does not suit its image");
}

static VkResult choose_layout(sim_vk *gpu, const VkImageCreateInfo *info,
                              const VkImageDrmFormatModifierListCreateInfoEXT *list, sim_vk_picture *picture)
{
    uint64_t best = 0, offset = 0;
    for (uint32_t i = 0; i < list->drmFormatModifierCount; i++) {
        if (!takes_modifier(gpu, info, list->pDrmFormatModifiers[i], picture))
            return BROKEN_RULE;
        best = xh_max(best, picture->modifier);
    }
    if (!REQUIRE(gpu, list->drmFormatModifierCount > 0, "a list of modifiers is empty"))
        return BROKEN_RULE;
    (void)takes_modifier(gpu, info, best, picture);
    for (uint32_t i = 0; i < picture->plane_count; i++) {
        VkSubresourceLayout *plane = &picture->planes[i];
        plane->offset = offset;
        plane->size = size_plane(gpu, info, best, i, &plane->rowPitch);
        offset = xh_align_up(offset + plane->size, PLANE_ALIGNMENT);
    }
    return VK_SUCCESS;
}

static VkResult follow_layout(sim_vk *gpu, const VkImageCreateInfo *info,
                              const VkImageDrmFormatModifierExplicitCreateInfoEXT *given, sim_vk_picture *picture)
{
    if (!takes_modifier(gpu, info, given->drmFormatModifier, picture) ||
        !REQUIRE(gpu, given->drmFormatModifierPlaneCount == picture->plane_count, "a modifier has other planes"))
        return BROKEN_RULE;
    for (uint32_t i = 0; i < picture->plane_count; i++) {
        VkSubresourceLayout *plane = &picture->planes[i];
        *plane = given->pPlaneLayouts[i];
        if (!REQUIRE(gpu, plane->rowPitch && !plane->size && !plane->arrayPitch && !plane->depthPitch,
                     "an explicit layout has no pitch, or has a size"))
            return BROKEN_RULE;
        plane->size = size_plane(gpu, info, picture->modifier, i, &plane->rowPitch);
        if (gpu->config.ignores_plane_offsets)
            plane->offset = i > 0 ? plane[-1].offset + plane[-1].size : 0;
        if (plane->size == 0 || plane->offset % (picture->modifier ? PLANE_ALIGNMENT : 64) != 0)
            return VK_ERROR_INVALID_DRM_FORMAT_MODIFIER_PLANE_LAYOUT_EXT;
    }
    return VK_SUCCESS;
}

VkResult sim_vk_lay_out_picture(sim_vk *gpu, const VkImageCreateInfo *info, sim_vk_picture *picture)
{
    const void *list = FIND(info->pNext, IMAGE_DRM_FORMAT_MODIFIER_LIST_CREATE_INFO_EXT);
    const void *given = FIND(info->pNext, IMAGE_DRM_FORMAT_MODIFIER_EXPLICIT_CREATE_INFO_EXT);
    const bool has_modifier = info->tiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
    *picture = (sim_vk_picture){0};
    if (!REQUIRE(gpu, (list != NULL) + (given != NULL) == has_modifier, "a tiling does not match its modifiers") ||
        !REQUIRE(gpu, !has_modifier || (info->mipLevels == 1 && info->arrayLayers == 1 && info->samples == 1),
                 "an image with a modifier has several mips, layers or samples"))
        return BROKEN_RULE;
    if (!has_modifier)
        return VK_SUCCESS;
    return list ? choose_layout(gpu, info, list, picture) : follow_layout(gpu, info, given, picture);
}

uint64_t sim_vk_picture_size(const sim_vk_picture *picture, VkImageAspectFlags aspect)
{
    uint64_t end = 0;
    for (uint32_t i = 0; i < picture->plane_count; i++) {
        if (!aspect || aspect >> i == VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT)
            end = xh_max(end, picture->planes[i].offset + picture->planes[i].size);
    }
    return end;
}

bool sim_vk_find_memory_plane(const sim_vk_resource *image, VkImageAspectFlags aspect, uint32_t *index)
{
    for (*index = 0; *index < image->picture.plane_count; ++*index) {
        if (aspect == (VkImageAspectFlags)VK_IMAGE_ASPECT_MEMORY_PLANE_0_BIT_EXT << *index)
            return true;
    }
    return REQUIRE(image->object.gpu, false, "an aspect is none of its image's memory planes");
}

static VKAPI_ATTR void VKAPI_CALL get_format(VkPhysicalDevice device, VkFormat format, VkFormatProperties2 *properties)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkGetPhysicalDeviceFormatProperties2");
    VkDrmFormatModifierPropertiesListEXT *answer =
        (void *)FIND(properties->pNext, DRM_FORMAT_MODIFIER_PROPERTIES_LIST_EXT);
    VkDrmFormatModifierPropertiesEXT list[MOST_MODIFIERS];
    const uint32_t count = list_modifiers(gpu, format, list);
    if (answer && answer->pDrmFormatModifierProperties) {
        answer->drmFormatModifierCount = (uint32_t)xh_min(answer->drmFormatModifierCount, count);
        memcpy(answer->pDrmFormatModifierProperties, list, answer->drmFormatModifierCount * sizeof list[0]);
    } else if (answer) {
        answer->drmFormatModifierCount = count;
    }
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_modifier(VkDevice device, VkImage handle,
                                                   VkImageDrmFormatModifierPropertiesEXT *properties)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkGetImageDrmFormatModifierPropertiesEXT");
    const sim_vk_resource *image = LIVE(gpu, handle, SIM_VK_IMAGE);
    if (!image || !REQUIRE(gpu, image->picture.plane_count > 0, "an image has no modifier"))
        return sim_vk_leave(gpu, BROKEN_RULE);
    properties->drmFormatModifier = image->picture.modifier;
    return sim_vk_leave(gpu, result);
}

const sim_vk_entry sim_vk_modifier_entries[] = {
    ENTRY_1_1(GetPhysicalDeviceFormatProperties2, get_format),
    ENTRY(GetImageDrmFormatModifierPropertiesEXT, get_modifier, 0, SIM_VK_MODIFIERS),
    {0},
};
