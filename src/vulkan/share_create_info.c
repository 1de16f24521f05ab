/* Create infos to records and back. Both sides create their resource from the record, so they cannot differ. */
#include "vulkan/share_create_info.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/buffer.h"
#include "vulkan/external.h"
#include "vulkan/image.h"

/* What every Vulkan 1.1 device understands. The rest would need a feature or a structure that does not travel. */
static const VkImageCreateFlags image_flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT |
                                              VK_IMAGE_CREATE_ALIAS_BIT | VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT |
                                              VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT |
                                              VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
static const VkImageUsageFlags image_usage =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT |
    VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT |
    VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT;
static const VkBufferUsageFlags buffer_usage =
    (VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT * 2 - 1) | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;

static bool is_known_format(uint32_t format)
{
    return (format > VK_FORMAT_UNDEFINED && format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK) ||
           (format >= VK_FORMAT_G8B8G8R8_422_UNORM && format <= VK_FORMAT_G16_B16_R16_3PLANE_444_UNORM);
}

/* The name of the first field that cannot travel, or null. */
static const char *find_stray_field(xh_kind kind, const xh_vulkan_facts *native)
{
    const bool is_buffer = kind == XH_KIND_BUFFER;
    if ((native->flags & ~(is_buffer ? 0 : image_flags)) != 0)
        return "flags";
    if ((native->usage & ~(is_buffer ? buffer_usage : image_usage)) != 0)
        return "usage";
    if (is_buffer)
        return NULL;
    if (!is_known_format(native->format))
        return "format";
    if (native->tiling != VK_IMAGE_TILING_OPTIMAL && native->tiling != VK_IMAGE_TILING_LINEAR)
        return "tiling";
    if ((native->stencil_usage & ~image_usage) != 0)
        return "stencil_usage";
    if (native->view_format_count > 1 && (native->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) == 0)
        return "view_format_count";
    for (uint32_t i = 0; i < native->view_format_count; i++) {
        if (!is_known_format(native->view_formats[i]))
            return "view_formats";
    }
    return NULL;
}

VkImageCreateFlags xh_vk_flags_for_d3d12(xh_dimension dimension, VkImageUsageFlags usage)
{
    VkImageCreateFlags flags = 0;
    if ((usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0)
        flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    if (dimension == XH_DIMENSION_3D && (usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT) != 0)
        flags |= VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT;
    return flags;
}

#define CANNOT_TRAVEL(text, ...)                                                                                       \
    XH_FAIL(XH_ERROR_UNSUPPORTED, text " cannot travel in a share record: use xh_vk_allocate_external", __VA_ARGS__)

static xh_result store_structure(const VkBaseInStructure *link, xh_share_record *record)
{
    xh_vulkan_facts *native = &record->vulkan;
    VkExternalMemoryHandleTypeFlags types = 0;
    if (link->sType == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) {
        types = ((const VkExternalMemoryImageCreateInfo *)link)->handleTypes;
    } else if (link->sType == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO) {
        types = ((const VkExternalMemoryBufferCreateInfo *)link)->handleTypes;
    } else if (link->sType == VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO) {
        native->stencil_usage = ((const VkImageStencilUsageCreateInfo *)link)->stencilUsage;
    } else if (link->sType == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO) {
        const VkImageFormatListCreateInfo *list = (const VkImageFormatListCreateInfo *)link;
        if (list->viewFormatCount > XH_MAX_VIEW_FORMATS)
            return CANNOT_TRAVEL("a viewFormatCount of %" PRIu32, list->viewFormatCount);
        native->view_format_count = list->viewFormatCount;
        for (uint32_t i = 0; i < list->viewFormatCount; i++)
            native->view_formats[i] = (uint32_t)list->pViewFormats[i];
    } else {
        return CANNOT_TRAVEL("the structure of type %d in info.pNext", (int)link->sType);
    }
    if ((types & ~(uint32_t)xh_vk_memory_handle_type(record->handle_type)) != 0)
        return CANNOT_TRAVEL("handleTypes 0x%" PRIx32, types);
    return XH_OK;
}

static xh_result store_sharing_and_chain(const void *chain, VkSharingMode mode, const uint32_t *families,
                                         uint32_t family_count, xh_share_record *record)
{
    if (mode == VK_SHARING_MODE_CONCURRENT && (families == NULL || family_count < 2))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "info.pQueueFamilyIndices needs two families for concurrent sharing");
    for (uint32_t i = 0; mode == VK_SHARING_MODE_CONCURRENT && i < family_count; i++) {
        if (families[i] >= 32)
            return CANNOT_TRAVEL("queue family %" PRIu32, families[i]);
        record->vulkan.queue_families |= UINT32_C(1) << families[i];
    }
    for (const VkBaseInStructure *link = chain; link != NULL; link = link->pNext) {
        const xh_result result = store_structure(link, record);
        if (result != XH_OK)
            return result;
    }
    const char *stray = find_stray_field(record->kind, &record->vulkan);
    return stray == NULL ? XH_OK : CANNOT_TRAVEL("this create info's %s", stray);
}

xh_result xh_vk_store_create_info(const xh_request *request, xh_share_record *record)
{
    xh_shape shape = request->shape;
    if (request->kind == XH_KIND_BUFFER) {
        const VkBufferCreateInfo *native = request->native;
        const VkBufferCreateInfo info = native != NULL ? *native : xh_vk_buffer_info(&shape.buffer);
        record->vulkan = (xh_vulkan_facts){.flags = info.flags, .usage = info.usage};
        return store_sharing_and_chain(info.pNext, info.sharingMode, info.pQueueFamilyIndices,
                                       info.queueFamilyIndexCount, record);
    }
    const VkImageCreateInfo *native = request->native;
    VkImageCreateInfo info = native != NULL ? *native : xh_vk_image_info(&shape.texture);
    if (info.initialLayout != VK_IMAGE_LAYOUT_UNDEFINED)
        return XH_FAIL(XH_ERROR_CONFLICT, "info.initialLayout of a shared image must be VK_IMAGE_LAYOUT_UNDEFINED");
    if (record->castable)
        info.flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    record->vulkan = (xh_vulkan_facts){
        .flags = info.flags, .usage = info.usage, .format = (uint32_t)info.format, .tiling = (uint32_t)info.tiling};
    return store_sharing_and_chain(info.pNext, info.sharingMode, info.pQueueFamilyIndices, info.queueFamilyIndexCount,
                                   record);
}

xh_result xh_vk_complete_record(xh_share_record *record)
{
    xh_request request;
    const xh_result result = xh_describe_record(record, &request);
    return result == XH_OK ? xh_vk_store_create_info(&request, record) : result;
}

static uint32_t list_families(uint32_t mask, uint32_t *families)
{
    uint32_t count = 0;
    for (; mask != 0; mask &= mask - 1)
        families[count++] = xh_lowest_bit(mask);
    return count;
}

static xh_result follow_buffer(const xh_share_record *record, const xh_vulkan_facts *native, xh_vk_recipe *recipe,
                               xh_request *request)
{
    recipe->buffer_external = (VkExternalMemoryBufferCreateInfo){
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = recipe->handle_type};
    recipe->buffer = (VkBufferCreateInfo){
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = &recipe->buffer_external,
        .size = record->buffer.size,
        .usage = native->usage,
        .sharingMode = native->queue_families != 0 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE,
        .queueFamilyIndexCount = list_families(native->queue_families, recipe->families),
        .pQueueFamilyIndices = recipe->families,
    };
    const xh_result result = xh_vk_describe_buffer(&recipe->buffer, request);
    if (result != XH_OK)
        return result;
    if ((record->buffer.usage & ~request->shape.buffer.usage) != 0)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.buffer.usage has more than record.vulkan.usage");
    request->shape.buffer.usage = record->buffer.usage;
    return XH_OK;
}

/* The structures that the create info and the query have in common. */
static const void *chain_image_structures(const xh_vulkan_facts *native, xh_vk_recipe *recipe)
{
    const void *chain = NULL;
    if (native->stencil_usage != 0) {
        recipe->stencil_usage = (VkImageStencilUsageCreateInfo){
            .sType = VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO, .stencilUsage = native->stencil_usage};
        chain = &recipe->stencil_usage;
    }
    if (native->view_format_count == 0)
        return chain;
    for (uint32_t i = 0; i < native->view_format_count; i++)
        recipe->view_formats[i] = (VkFormat)native->view_formats[i];
    recipe->format_list = (VkImageFormatListCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
                                                        .pNext = chain,
                                                        .viewFormatCount = native->view_format_count,
                                                        .pViewFormats = recipe->view_formats};
    return &recipe->format_list;
}

static void chain_dma_buf_layout(const xh_dma_buf_facts *layout, xh_vk_recipe *recipe)
{
    for (uint32_t i = 0; i < layout->plane_count; i++)
        recipe->planes[i] = (VkSubresourceLayout){.offset = layout->offsets[i], .rowPitch = layout->pitches[i]};
    recipe->dma_buf = (VkImageDrmFormatModifierExplicitCreateInfoEXT){
        .sType = VK_STRUCTURE_TYPE_IMAGE_DRM_FORMAT_MODIFIER_EXPLICIT_CREATE_INFO_EXT,
        .pNext = recipe->image.pNext,
        .drmFormatModifier = layout->modifier,
        .drmFormatModifierPlaneCount = layout->plane_count,
        .pPlaneLayouts = recipe->planes,
    };
    recipe->image.pNext = &recipe->dma_buf;
    recipe->image.tiling = VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT;
}

/* The valid usage of VkImageCreateInfo that no query of the driver's covers. */
static bool suits_its_flags(const VkImageCreateInfo *info)
{
    const bool may_be_cube = info->imageType == VK_IMAGE_TYPE_2D && info->extent.width == info->extent.height &&
                             info->arrayLayers >= 6 && info->samples == VK_SAMPLE_COUNT_1_BIT;
    const bool has_viewable_blocks = info->format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK &&
                                     info->format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK &&
                                     (info->flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0;
    const VkImageCreateFlags impossible =
        (may_be_cube ? 0U : VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) |
        (info->imageType == VK_IMAGE_TYPE_3D ? 0U : VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT) |
        (has_viewable_blocks ? 0U : VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT);
    return (info->flags & impossible) == 0;
}

static xh_result follow_image(const xh_share_record *record, const xh_vulkan_facts *native, xh_vk_recipe *recipe,
                              xh_request *request)
{
    xh_result result = xh_describe_extent(&record->texture, request);
    if (result != XH_OK)
        return result;
    const uint8_t dimension = request->shape.texture.dimension;
    VkImageCreateInfo *info = &recipe->image;
    *info = xh_vk_image_info(&request->shape.texture);
    if ((info->flags & ~native->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) != 0)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.texture.dimension is a cube, but record.vulkan.flags are not");
    recipe->image_external = (VkExternalMemoryImageCreateInfo){
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
        .pNext = chain_image_structures(native, recipe),
        .handleTypes = recipe->handle_type,
    };
    info->pNext = &recipe->image_external;
    info->flags = native->flags;
    info->format = (VkFormat)native->format;
    info->tiling = (VkImageTiling)native->tiling;
    info->usage = native->usage;
    info->sharingMode = native->queue_families != 0 ? VK_SHARING_MODE_CONCURRENT : VK_SHARING_MODE_EXCLUSIVE;
    info->queueFamilyIndexCount = list_families(native->queue_families, recipe->families);
    info->pQueueFamilyIndices = recipe->families;
    recipe->dma_buf.drmFormatModifier = 0;
    if (xh_is_dma_buf_picture(record))
        chain_dma_buf_layout(&record->dma_buf, recipe);
    if (!suits_its_flags(info))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.vulkan.flags 0x%" PRIx32 " do not suit this size and format",
                       info->flags);
    result = xh_vk_describe_image(info, request);
    if (result != XH_OK)
        return result;

    xh_texture_shape *shape = &request->shape.texture;
    if (record->texture.format != XH_FORMAT_UNKNOWN && record->texture.format != (xh_format)shape->format)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.texture.format is not record.vulkan.format");
    return xh_narrow_to_record(shape, dimension, record, "record.vulkan.usage");
}

xh_result xh_vk_follow_record(xh_allocator *allocator, const xh_share_record *record, xh_vk_recipe *recipe,
                              xh_request *request)
{
    xh_share_record completed;
    if (record->vulkan.usage == 0) {
        completed = *record;
        const xh_result result = xh_vk_complete_record(&completed);
        if (result != XH_OK)
            return result;
        record = &completed;
    }
    const xh_vulkan_facts *native = &record->vulkan;
    const char *stray = find_stray_field(record->kind, native);
    if (stray != NULL)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.vulkan.%s holds what no shared resource can have", stray);
    const uint32_t families = native->queue_families;
    if (families != 0 && (xh_is_power_of_two_or_zero(families) ||
                          xh_highest_bit(families) >= xh_vk_external_of(allocator)->family_count))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "queue_families 0x%" PRIx32 " are not two or more of the device's",
                       families);
    recipe->kind = record->kind;
    recipe->handle_type = xh_vk_memory_handle_type(record->handle_type);
    return (record->kind == XH_KIND_BUFFER ? follow_buffer : follow_image)(record, native, recipe, request);
}
