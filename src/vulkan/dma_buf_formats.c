#include "vulkan/dma_buf_formats.h"

#include <string.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/external.h"
#include "vulkan/share_query.h"

/* DRM_FORMAT_MOD_QCOM_COMPRESSED. Turnip 26.1 follows the offsets of such planes, but reports each as 0. */
#define MODIFIER_WITH_HIDDEN_OFFSETS UINT64_C(0x0500000000000001)

typedef struct fourcc_format {
    char name[5];
    VkFormat format;
    VkFormat views[2]; /* what a castable one can also be viewed as: its sRGB twin, or its planes */
} fourcc_format;

/* drm_fourcc.h names channels from the highest bit of a little-endian word down. An X is read as alpha. */
static const fourcc_format fourccs[] = {
    {"AB24", VK_FORMAT_R8G8B8A8_UNORM, {VK_FORMAT_R8G8B8A8_SRGB}},
    {"XB24", VK_FORMAT_R8G8B8A8_UNORM, {VK_FORMAT_R8G8B8A8_SRGB}},
    {"AR24", VK_FORMAT_B8G8R8A8_UNORM, {VK_FORMAT_B8G8R8A8_SRGB}},
    {"XR24", VK_FORMAT_B8G8R8A8_UNORM, {VK_FORMAT_B8G8R8A8_SRGB}},
    {"AB30", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"XB30", VK_FORMAT_A2B10G10R10_UNORM_PACK32},
    {"AR30", VK_FORMAT_A2R10G10B10_UNORM_PACK32},
    {"XR30", VK_FORMAT_A2R10G10B10_UNORM_PACK32},
    {"AB48", VK_FORMAT_R16G16B16A16_UNORM},
    {"XB48", VK_FORMAT_R16G16B16A16_UNORM},
    {"AB4H", VK_FORMAT_R16G16B16A16_SFLOAT},
    {"XB4H", VK_FORMAT_R16G16B16A16_SFLOAT},
    {"RG16", VK_FORMAT_R5G6B5_UNORM_PACK16},
    {"R8  ", VK_FORMAT_R8_UNORM},
    {"GR88", VK_FORMAT_R8G8_UNORM},
    {"R16 ", VK_FORMAT_R16_UNORM},
    {"GR32", VK_FORMAT_R16G16_UNORM},
    {"NV12", VK_FORMAT_G8_B8R8_2PLANE_420_UNORM, {VK_FORMAT_R8_UNORM, VK_FORMAT_R8G8_UNORM}},
    {"NV16", VK_FORMAT_G8_B8R8_2PLANE_422_UNORM, {VK_FORMAT_R8_UNORM, VK_FORMAT_R8G8_UNORM}},
    {"P010", VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, {VK_FORMAT_R16_UNORM, VK_FORMAT_R16G16_UNORM}},
    {"P016", VK_FORMAT_G16_B16R16_2PLANE_420_UNORM, {VK_FORMAT_R16_UNORM, VK_FORMAT_R16G16_UNORM}},
    {"YU12", VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, {VK_FORMAT_R8_UNORM}},
    {"YUYV", VK_FORMAT_G8B8G8R8_422_UNORM},
    {"UYVY", VK_FORMAT_B8G8R8G8_422_UNORM},
};

static uint32_t code_of(const fourcc_format *known)
{
    return XH_FOURCC(known->name[0], known->name[1], known->name[2], known->name[3]);
}

static xh_result find_fourcc(uint32_t fourcc, const fourcc_format **known)
{
    for (*known = fourccs; *known < fourccs + XH_COUNT_OF(fourccs); ++*known) {
        if (code_of(*known) == fourcc)
            return XH_OK;
    }
    return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "fourcc 0x%08" PRIx32 " is none that crossheap knows", fourcc);
}

/* A fourcc says nothing about the transfer function, so it stands for an sRGB format too. */
static bool holds_format(const fourcc_format *known, VkFormat format)
{
    const bool is_srgb = format == VK_FORMAT_R8G8B8A8_SRGB || format == VK_FORMAT_B8G8R8A8_SRGB;
    return format == (is_srgb ? known->views[0] : known->format);
}

uint32_t xh_vk_fourcc_of(xh_format format)
{
    for (size_t i = 0; i < XH_COUNT_OF(fourccs); i++) {
        if (holds_format(&fourccs[i], xh_vk_format(format)))
            return code_of(&fourccs[i]);
    }
    return 0;
}

xh_result xh_vk_check_dma_bufs(xh_allocator *allocator)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    const xh_result result = xh_vk_check_handle_types(self, VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT);
    if (result != XH_OK)
        return result;
    if (!self->features.drm_format_modifier)
        return xh_vk_explain_missing(self, VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME);
    return self->features.queue_family_foreign
               ? XH_OK
               : xh_vk_explain_missing(self, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
}

/* With a modifier, Vulkan demands that a mutable image list its views. */
static void list_views(const fourcc_format *known, xh_vulkan_facts *native)
{
    if ((native->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) == 0 || native->view_format_count != 0)
        return;
    native->view_formats[native->view_format_count++] = (uint32_t)known->format;
    for (size_t i = 0; i < XH_COUNT_OF(known->views) && known->views[i] != VK_FORMAT_UNDEFINED; i++)
        native->view_formats[native->view_format_count++] = (uint32_t)known->views[i];
}

xh_result xh_vk_complete_picture(xh_share_record *record)
{
    const fourcc_format *known = NULL;
    xh_result result = find_fourcc(record->dma_buf.fourcc, &known);
    if (result == XH_OK)
        result = xh_vk_complete_record(record);
    if (result != XH_OK)
        return result;
    if (!holds_format(known, (VkFormat)record->vulkan.format)) {
        record->vulkan.format = (uint32_t)known->format;
        record->texture.format = xh_vk_portable_format(known->format);
    }
    list_views(known, &record->vulkan);
    return xh_check_subsampling(xh_vk_get_format_info(known->format), record->texture.width, record->texture.height);
}

xh_result xh_vk_adopt_picture(xh_share_record *record)
{
    const fourcc_format *known = NULL;
    xh_result result = find_fourcc(record->dma_buf.fourcc, &known);
    if (result == XH_OK && record->vulkan.usage == 0)
        result = xh_vk_complete_record(record);
    if (result != XH_OK)
        return result;
    if (!holds_format(known, (VkFormat)record->vulkan.format))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record's format is not that of record.dma_buf.fourcc, %s",
                       known->name);
    list_views(known, &record->vulkan);
    return xh_check_subsampling(xh_vk_get_format_info(known->format), record->texture.width, record->texture.height);
}

static VkFormatFeatureFlags features_for(VkImageUsageFlags usage)
{
    const VkImageUsageFlags attachments = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
    return ((usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) != 0 ? VK_FORMAT_FEATURE_TRANSFER_SRC_BIT : 0U) |
           ((usage & VK_IMAGE_USAGE_TRANSFER_DST_BIT) != 0 ? VK_FORMAT_FEATURE_TRANSFER_DST_BIT : 0U) |
           ((usage & VK_IMAGE_USAGE_SAMPLED_BIT) != 0 ? VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT : 0U) |
           ((usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0 ? VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT : 0U) |
           ((usage & attachments) != 0 ? VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT : 0U);
}

/* lavapipe 26.1 offers disjoint images, but binds every memory plane as the first, and crashes when it uses the rest.
 */
static bool misbinds_planes(const xh_vk_allocator *allocator)
{
    VkPhysicalDeviceProperties properties;
    allocator->vk.GetPhysicalDeviceProperties(allocator->physical_device, &properties);
    return properties.vendorID == VK_VENDOR_ID_MESA && properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

void xh_vk_list_modifiers(xh_allocator *allocator, const xh_share_record *record, xh_vk_modifiers *modifiers)
{
    const PFN_vkGetPhysicalDeviceFormatProperties2 query =
        xh_vk_external_of(allocator)->GetPhysicalDeviceFormatProperties2;
    VkDrmFormatModifierPropertiesListEXT list = {.sType = VK_STRUCTURE_TYPE_DRM_FORMAT_MODIFIER_PROPERTIES_LIST_EXT};
    VkFormatProperties2 all = {.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, .pNext = &list};
    /* Counted first, as a driver may leave the count alone for a format that it lacks. */
    query(xh_vk(allocator)->physical_device, (VkFormat)record->vulkan.format, &all);
    list.drmFormatModifierCount = (uint32_t)xh_min(list.drmFormatModifierCount, XH_VK_MAX_MODIFIERS);
    list.pDrmFormatModifierProperties = modifiers->items;
    if (list.drmFormatModifierCount > 0)
        query(xh_vk(allocator)->physical_device, (VkFormat)record->vulkan.format, &all);
    const VkFormatFeatureFlags needed = features_for(record->vulkan.usage);
    const VkFormatFeatureFlags broken = misbinds_planes(xh_vk(allocator)) ? VK_FORMAT_FEATURE_DISJOINT_BIT : 0;
    modifiers->count = 0;
    for (uint32_t i = 0; i < list.drmFormatModifierCount; i++) {
        VkDrmFormatModifierPropertiesEXT item = modifiers->items[i];
        item.drmFormatModifierTilingFeatures &= ~broken;
        if ((item.drmFormatModifierTilingFeatures & needed) == needed && item.drmFormatModifierPlaneCount > 0 &&
            item.drmFormatModifierPlaneCount <= XH_MAX_DMA_BUF_PLANES)
            modifiers->items[modifiers->count++] = item;
    }
}

const VkDrmFormatModifierPropertiesEXT *xh_vk_find_modifier(const xh_vk_modifiers *modifiers, uint64_t modifier)
{
    for (uint32_t i = 0; i < modifiers->count; i++) {
        if (modifiers->items[i].drmFormatModifier == modifier)
            return &modifiers->items[i];
    }
    return NULL;
}

xh_result xh_vk_try_modifier(xh_allocator *allocator, const xh_share_record *record,
                             const VkDrmFormatModifierPropertiesEXT *modifier, VkExternalMemoryFeatureFlagBits feature,
                             bool *is_possible)
{
    *is_possible = false;
    if (feature == VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT &&
        modifier->drmFormatModifier == MODIFIER_WITH_HIDDEN_OFFSETS && modifier->drmFormatModifierPlaneCount > 1)
        return XH_OK;
    xh_share_record trial = *record;
    trial.dma_buf.modifier = modifier->drmFormatModifier;
    trial.dma_buf.plane_count = modifier->drmFormatModifierPlaneCount;
    xh_vk_recipe recipe;
    xh_request request;
    bool is_dedicated_only = false;
    xh_result result = xh_vk_follow_record(allocator, &trial, &recipe, &request);
    if (result == XH_OK)
        result = xh_vk_query_external(allocator, &recipe, feature, &is_dedicated_only);
    *is_possible = result == XH_OK;
    const bool is_refusal =
        result == XH_ERROR_UNSUPPORTED || result == XH_ERROR_UNSUPPORTED_FORMAT || result == XH_ERROR_TOO_LARGE;
    return is_refusal ? XH_OK : result;
}

static xh_result list_modifier(xh_allocator *allocator, const xh_share_record *record,
                               const VkDrmFormatModifierPropertiesEXT *modifier, xh_dma_buf_list *list)
{
    xh_dma_buf_format format = {record->dma_buf.fourcc, modifier->drmFormatModifierPlaneCount,
                                modifier->drmFormatModifier, record->texture.format};
    xh_result result =
        xh_vk_try_modifier(allocator, record, modifier, VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, &format.can_import);
    if (result == XH_OK && !list->is_for_vkd3d)
        result = xh_vk_try_modifier(allocator, record, modifier, VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT,
                                    &format.can_export);
    if (result != XH_OK || !(format.can_import || format.can_export))
        return result;
    format.can_separate_planes = format.can_import && !list->is_for_vkd3d && format.plane_count > 1 &&
                                 (modifier->drmFormatModifierTilingFeatures & VK_FORMAT_FEATURE_DISJOINT_BIT) != 0;
    if (list->count < list->capacity)
        list->formats[list->count] = format;
    list->count++;
    return XH_OK;
}

xh_result xh_vk_list_dma_buf_formats(xh_allocator *allocator, const xh_share_record *started, xh_dma_buf_list *list)
{
    xh_result result = XH_OK;
    for (size_t i = 0; result == XH_OK && i < XH_COUNT_OF(fourccs); i++) {
        xh_share_record record = *started;
        record.dma_buf.fourcc = code_of(&fourccs[i]);
        result = xh_vk_complete_picture(&record);
        if (result != XH_OK || (list->is_for_vkd3d && !xh_is_colour_format(record.texture.format)))
            continue;
        xh_vk_modifiers modifiers;
        xh_vk_list_modifiers(allocator, &record, &modifiers);
        for (uint32_t j = 0; result == XH_OK && j < modifiers.count; j++)
            result = list_modifier(allocator, &record, &modifiers.items[j], list);
    }
    return result;
}

xh_vk_plane_size xh_vk_plane_size_of(const xh_share_record *record, uint32_t plane)
{
    const xh_format_info *format = xh_vk_get_format_info((VkFormat)record->vulkan.format);
    if (plane >= format->plane_count)
        return (xh_vk_plane_size){0, 0};
    const xh_plane_info *info = &format->planes[plane];
    const uint64_t blocks = record->texture.width / info->width_divisor / format->block_width;
    return (xh_vk_plane_size){blocks * info->block_bytes,
                              (uint32_t)xh_max(record->texture.height / info->height_divisor, 1)};
}

xh_result xh_vk_read_planes(xh_allocator *allocator, VkImage image, bool is_disjoint, xh_dma_buf_facts *layout)
{
    VkSubresourceLayout places[XH_MAX_DMA_BUF_PLANES] = {{0}};
    for (uint32_t i = 0; i < layout->plane_count; i++) {
        const VkImageSubresource plane = {.aspectMask = xh_vk_memory_plane(i)};
        VkSubresourceLayout *place = &places[i];
        xh_vk_external_of(allocator)->GetImageSubresourceLayout(xh_vk(allocator)->device, image, &plane, place);
        if (place->offset > UINT32_MAX || place->rowPitch > INT32_MAX)
            return XH_FAIL(XH_ERROR_TOO_LARGE, "picture.width and height make a dma-buf of more than 4 GiB");
        /* lavapipe and NVK 26.1 answer for every plane as for the first. They follow the layout that they were given,
         * except that NVK drops the offsets of a disjoint image. */
        const bool repeats_first = i > 0 && memcmp(place, &places[0], sizeof *place) == 0;
        const bool hides_offset = place->offset == 0 && layout->modifier == MODIFIER_WITH_HIDDEN_OFFSETS;
        if (is_disjoint || !(repeats_first || hides_offset))
            layout->offsets[i] = (uint32_t)place->offset;
        if (!repeats_first)
            layout->pitches[i] = (uint32_t)place->rowPitch;
    }
    return XH_OK;
}
