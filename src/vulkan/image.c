/* Images, from a portable shape or a native create info. */
#include "vulkan/image.h"

#include <string.h>

#include "common/allocation/create.h"
#include "common/allocation/describe_texture.h"
#include "vulkan/format.h"
#include "vulkan/resource.h"

#define USAGE_TABLE(ROW)                                                                                               \
    ROW(SAMPLED, SAMPLED)                                                                                              \
    ROW(STORAGE, STORAGE)                                                                                              \
    ROW(RENDER_TARGET, COLOR_ATTACHMENT)                                                                               \
    ROW(DEPTH_STENCIL, DEPTH_STENCIL_ATTACHMENT)                                                                       \
    ROW(TRANSIENT, TRANSIENT_ATTACHMENT)

#define TO_NATIVE(portable, native) | ((usage & XH_TEXTURE_##portable) != 0 ? VK_IMAGE_USAGE_##native##_BIT : 0U)
#define TO_PORTABLE(portable, native) | ((usage & VK_IMAGE_USAGE_##native##_BIT) != 0 ? XH_TEXTURE_##portable : 0U)

static VkImageUsageFlags native_usage(xh_texture_usage usage)
{
    /* A transient image may be an attachment and nothing else. Being read as one is what it is for. */
    const VkImageUsageFlags implied = (usage & XH_TEXTURE_TRANSIENT) != 0
                                          ? VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
                                          : VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    return implied USAGE_TABLE(TO_NATIVE);
}

static xh_texture_usage portable_usage(VkImageUsageFlags usage)
{
    return 0U USAGE_TABLE(TO_PORTABLE);
}

static xh_dimension dimension_of(const VkImageCreateInfo *info)
{
    if (info->imageType != VK_IMAGE_TYPE_2D)
        return info->imageType == VK_IMAGE_TYPE_1D ? XH_DIMENSION_1D : XH_DIMENSION_3D;
    const bool is_cube = (info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) != 0 && info->arrayLayers % 6 == 0;
    return is_cube ? XH_DIMENSION_CUBE : XH_DIMENSION_2D;
}

/* VK_IMAGE_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT, which older headers lack. */
#define CAPTURE_REPLAY_FLAG 0x10000U

static XH_ALWAYS_INLINE xh_result check_create_info(const VkImageCreateInfo *info)
{
    if (info == NULL)
        return XH_FAIL_NULL("info");
    const VkExtent3D *extent = &info->extent;
    if (info->sType != VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO)
        return XH_FAIL_UNKNOWN("info.sType", info->sType);
    if ((uint32_t)info->imageType > VK_IMAGE_TYPE_3D)
        return XH_FAIL_UNKNOWN("info.imageType", info->imageType);
    if ((info->flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_DISJOINT_BIT)) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "info.flags makes a sparse or disjoint image, whose memory is allocated bare");
    if ((info->flags & CAPTURE_REPLAY_FLAG) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "info.flags asks for capture and replay, which needs memory allocated "
                                             "with VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT");
    if (extent->width == 0 || extent->height == 0 || extent->depth == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "info.extent has a side of 0");
    if (info->arrayLayers == 0 || info->usage == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "info.%s is 0", info->usage == 0 ? "usage" : "arrayLayers");
    if (info->mipLevels == 0 || info->mipLevels > xh_highest_bit(extent->width | extent->height | extent->depth) + 1)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "info.mipLevels is %" PRIu32 ", which this extent cannot have",
                       info->mipLevels);
    if (info->samples == 0 || (uint32_t)info->samples > VK_SAMPLE_COUNT_64_BIT ||
        !xh_is_power_of_two_or_zero(info->samples))
        return XH_FAIL_UNKNOWN("info.samples", info->samples);
    if (extent->depth > UINT16_MAX || info->arrayLayers > UINT16_MAX)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "info.extent.depth or info.arrayLayers is above 65535");
    if (info->format == VK_FORMAT_UNDEFINED && info->pNext == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "info.format is VK_FORMAT_UNDEFINED");
    if (XH_LIKELY(info->format <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK))
        return XH_OK;
    return xh_check_subsampling(xh_vk_get_format_info(info->format), extent->width, extent->height);
}

static XH_ALWAYS_INLINE xh_result describe(const void *native, xh_request *request)
{
    const VkImageCreateInfo *info = native;
    const xh_result result = check_create_info(info);
    if (result != XH_OK)
        return result;
    const xh_dimension dimension = dimension_of(info);
    const VkImageCreateFlags implied_flags = dimension == XH_DIMENSION_CUBE ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0U;
    request->native = info;
    request->is_irregular = info->pNext != NULL || info->flags != implied_flags ||
                            info->tiling != VK_IMAGE_TILING_OPTIMAL || info->sharingMode != VK_SHARING_MODE_EXCLUSIVE ||
                            info->initialLayout != VK_IMAGE_LAYOUT_UNDEFINED;
    request->shape.texture = (xh_texture_shape){
        .width = info->extent.width,
        .height = info->extent.height,
        .depth_or_layers = (uint16_t)(dimension == XH_DIMENSION_3D ? info->extent.depth : info->arrayLayers),
        .mips = (uint8_t)info->mipLevels,
        .samples = (uint8_t)info->samples,
        .dimension = (uint8_t)dimension,
        .format = (uint8_t)xh_vk_portable_format(info->format),
        .usage = (uint16_t)portable_usage(info->usage),
        .native_format = (uint32_t)info->format,
        .native_usage = info->usage,
    };
    return XH_OK;
}

/* In place, as in buffer.c. */
static XH_ALWAYS_INLINE void fill_image_info(xh_texture_shape *shape, VkImageCreateInfo *info)
{
    if (shape->native_usage == 0) {
        shape->native_format = (uint32_t)xh_vk_formats[shape->format];
        shape->native_usage = native_usage(shape->usage);
    }
    const bool is_3d = shape->dimension == XH_DIMENSION_3D;
    const VkImageType flat_type = shape->dimension == XH_DIMENSION_1D ? VK_IMAGE_TYPE_1D : VK_IMAGE_TYPE_2D;
    info->sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO;
    info->pNext = NULL;
    info->flags = (shape->dimension == XH_DIMENSION_CUBE ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0U) |
                  ((shape->usage & XH_TEXTURE_CASTABLE) != 0 ? VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT : 0U);
    info->imageType = is_3d ? VK_IMAGE_TYPE_3D : flat_type;
    info->format = (VkFormat)shape->native_format;
    info->extent = (VkExtent3D){shape->width, shape->height, is_3d ? shape->depth_or_layers : 1U};
    info->mipLevels = shape->mips;
    info->arrayLayers = is_3d ? 1U : shape->depth_or_layers;
    info->samples = (VkSampleCountFlagBits)shape->samples;
    info->tiling = VK_IMAGE_TILING_OPTIMAL;
    info->usage = shape->native_usage;
    info->sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    info->queueFamilyIndexCount = 0;
    info->pQueueFamilyIndices = NULL;
    info->initialLayout = VK_IMAGE_LAYOUT_UNDEFINED;
}

VkImageCreateInfo xh_vk_image_info(xh_texture_shape *shape)
{
    VkImageCreateInfo info;
    fill_image_info(shape, &info);
    return info;
}

static const char *format_name(const VkImageCreateInfo *info)
{
    const xh_format_info *format = xh_vk_get_format_info(info->format);
    return format != NULL ? format->name : "native";
}

static XH_NEVER_INLINE xh_result query_limits(const xh_vk_allocator *allocator, const VkImageCreateInfo *info,
                                              VkImageFormatProperties *limits)
{
    const VkPhysicalDeviceImageFormatInfo2 query = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
                                                    NULL,
                                                    info->format,
                                                    info->imageType,
                                                    info->tiling,
                                                    info->usage,
                                                    info->flags};
    VkImageFormatProperties2 answer = {.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2};
    /* Without its extension, the driver may not even be asked about this one. */
    const bool is_unknown = info->format == VK_FORMAT_A4R4G4B4_UNORM_PACK16 &&
                            allocator->api_version < VK_API_VERSION_1_3 && !allocator->features.formats_4444;
    const VkResult result =
        is_unknown ? VK_ERROR_FORMAT_NOT_SUPPORTED
                   : allocator->vk.GetPhysicalDeviceImageFormatProperties2(allocator->physical_device, &query, &answer);
    *limits = answer.imageFormatProperties;
    if (result == VK_ERROR_FORMAT_NOT_SUPPORTED)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the device lacks texture.format %s (VkFormat %d) as a %dD image with Vulkan usage 0x%" PRIx32,
                       format_name(info), (int)info->format, (int)info->imageType + 1, info->usage);
    return result == VK_SUCCESS ? XH_OK : xh_vk_fail(result, "vkGetPhysicalDeviceImageFormatProperties2");
}

enum entry_state {
    ENTRY_EMPTY = 0,
    ENTRY_BEING_WRITTEN,
    ENTRY_READY,
};

/* Entries are written once and never replaced, so readers need no lock. What finds no room is asked for each time.
 * Points *limits at an entry, or fills in what it points at. */
static XH_ALWAYS_INLINE xh_result find_limits(xh_vk_allocator *allocator, const VkImageCreateInfo *info,
                                              VkImageFormatProperties **limits)
{
    enum {
        MAX_PROBES = 8
    };
    const uint64_t form =
        (uint64_t)(uint32_t)info->format << 32 | (uint32_t)info->imageType << 1 | (uint32_t)info->tiling;
    const uint64_t use = (uint64_t)info->flags << 32 | info->usage;
    const uint64_t hash = (form + (use << 8)) * UINT64_C(0x9E3779B97F4A7C15) >> 56;
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        xh_vk_image_limits *entry = &allocator->image_limits[(hash + probe) % XH_VK_IMAGE_LIMITS_CACHE];
        const uint32_t state = xh_load_u32(&entry->state);
        if (XH_LIKELY(state == ENTRY_READY && entry->key[0] == form && entry->key[1] == use)) {
            *limits = &entry->limits;
            return XH_OK;
        }
        if (state != ENTRY_EMPTY)
            continue;
        const xh_result result = query_limits(allocator, info, *limits);
        if (result == XH_OK &&
            xh_compare_exchange_u32(&entry->state, ENTRY_EMPTY, ENTRY_BEING_WRITTEN) == ENTRY_EMPTY) {
            entry->key[0] = form;
            entry->key[1] = use;
            entry->limits = **limits;
            xh_store_u32(&entry->state, ENTRY_READY);
        }
        return result;
    }
    return query_limits(allocator, info, *limits);
}

static XH_NEVER_INLINE xh_result explain_size(const char *field, uint32_t value, uint32_t limit)
{
    return XH_FAIL(XH_ERROR_TOO_LARGE, "texture.%s is %" PRIu32 ", and the device allows %" PRIu32, field, value,
                   limit);
}

#define MAX_TEXEL_BYTES 16 /* of any portable format */

/* Those of the first mip. Extents within a device's limits cannot overflow this, nor its bytes. */
static uint64_t sample_count(const VkImageCreateInfo *info)
{
    return (uint64_t)info->extent.width * info->extent.height * info->extent.depth * info->arrayLayers *
           (uint32_t)info->samples;
}

static uint64_t least_bytes(const VkImageCreateInfo *info, const xh_format_info *format)
{
    return sample_count(info) / format->block_width / format->block_height * format->block_bytes;
}

static XH_ALWAYS_INLINE xh_result check_limits(xh_vk_allocator *allocator, const VkImageCreateInfo *info,
                                               xh_format portable_format)
{
    VkImageFormatProperties asked;
    VkImageFormatProperties *limits = &asked;
    const xh_result result = find_limits(allocator, info, &limits);
    if (result != XH_OK)
        return result;
    if (info->extent.width > limits->maxExtent.width)
        return explain_size("width", info->extent.width, limits->maxExtent.width);
    if (info->extent.height > limits->maxExtent.height)
        return explain_size("height", info->extent.height, limits->maxExtent.height);
    if (info->extent.depth > limits->maxExtent.depth)
        return explain_size("depth", info->extent.depth, limits->maxExtent.depth);
    if (info->arrayLayers > limits->maxArrayLayers)
        return explain_size("layers", info->arrayLayers, limits->maxArrayLayers);
    if (info->mipLevels > limits->maxMipLevels)
        return explain_size("mips", info->mipLevels, limits->maxMipLevels);
    const bool lacks_storage = info->samples != VK_SAMPLE_COUNT_1_BIT &&
                               (info->usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0 &&
                               !allocator->features.multisampled_storage;
    if ((limits->sampleCounts & (uint32_t)info->samples) == 0 || lacks_storage)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the device lacks texture.samples %d for texture.format %s with this usage", (int)info->samples,
                       format_name(info));
    const uint64_t max_bytes = xh_min(limits->maxResourceSize, allocator->common.device.info.max_allocation_size);
    if (XH_LIKELY(sample_count(info) <= max_bytes / MAX_TEXEL_BYTES))
        return XH_OK;
    const xh_format_info *format = xh_get_format_info(portable_format);
    if (format != NULL && least_bytes(info, format) > max_bytes)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "the texture's size is %" PRIu64 " bytes or more, and the device allows %" PRIu64,
                       least_bytes(info, format), max_bytes);
    return XH_OK;
}

/* A chain can widen what the device allows (format lists, stencil usage, modifiers), so such an image is the caller's
 * to check. External memory only narrows it. */
static XH_ALWAYS_INLINE bool can_check_limits(const VkImageCreateInfo *info)
{
    VkBaseInStructure first = {0};
    if (info->pNext != NULL)
        memcpy(&first, info->pNext, sizeof first);
    const bool is_plain = info->pNext == NULL ||
                          (first.sType == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO && first.pNext == NULL);
    return is_plain && (uint32_t)info->tiling <= VK_IMAGE_TILING_LINEAR;
}

static xh_contents contents_of(const VkImageCreateInfo *info)
{
    if (info->tiling == VK_IMAGE_TILING_LINEAR)
        return XH_CONTENTS_BUFFERS;
    if (info->tiling != VK_IMAGE_TILING_OPTIMAL)
        return XH_CONTENTS_ANY; /* a DRM modifier may be linear or not */
    const VkImageUsageFlags targets = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    return (info->usage & targets) != 0 ? XH_CONTENTS_TARGETS : XH_CONTENTS_TEXTURES;
}

static XH_ALWAYS_INLINE xh_result make_image(xh_vk_allocator *allocator, const VkImageCreateInfo *info,
                                             xh_request *request)
{
    if (can_check_limits(info) && allocator->vk.GetPhysicalDeviceImageFormatProperties2 != NULL) {
        const xh_result result = check_limits(allocator, info, (xh_format)request->shape.texture.format);
        if (result != XH_OK)
            return result;
    }
    VkImage image = VK_NULL_HANDLE;
    const VkResult result = allocator->vk.CreateImage(allocator->device, info, allocator->callbacks, &image);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkCreateImage");
    request->resource = XH_VK_INTEGER(image);
    return XH_OK;
}

/* Compiled twice, since a translated description folds much of it away. */
static XH_ALWAYS_INLINE xh_result prepare_from(xh_vk_allocator *allocator, const VkImageCreateInfo *info,
                                               xh_request *request)
{
    request->is_opaque = info->tiling != VK_IMAGE_TILING_LINEAR;
    request->required = (info->flags & VK_IMAGE_CREATE_PROTECTED_BIT) != 0 ? XH_MEMORY_PROTECTED : 0U;
    const VkImageUsageFlags copies = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    request->use = (info->usage & ~copies) != 0 ? XH_GPU_USE_DIRECT : XH_GPU_USE_COPIES;
    if ((info->usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) != 0)
        request->use = XH_GPU_USE_TRANSIENT;
    request->requirements.contents = contents_of(info);
    const xh_result result = request->resource == 0 ? make_image(allocator, info, request) : XH_OK;
    if (result == XH_OK)
        xh_vk_query_requirements(allocator, XH_KIND_TEXTURE, request->resource, request);
    return result;
}

static XH_ALWAYS_INLINE xh_result prepare(xh_vk_allocator *allocator, xh_request *request)
{
    if (request->native != NULL)
        return prepare_from(allocator, request->native, request);
    VkImageCreateInfo translated;
    fill_image_info(&request->shape.texture, &translated);
    return prepare_from(allocator, &translated, request);
}

xh_result xh_vk_describe_image(const VkImageCreateInfo *info, xh_request *request)
{
    xh_clear_request(request, XH_KIND_TEXTURE);
    return describe(info, request);
}

xh_result xh_vk_prepare_image(xh_vk_allocator *allocator, xh_request *request)
{
    return prepare(allocator, request);
}

xh_result xh_vk_create_image(xh_allocator *allocator, const VkImageCreateInfo *info, const xh_allocation_desc *desc,
                             xh_allocation **allocation)
{
    xh_request request;
    xh_clear_request(&request, XH_KIND_TEXTURE);
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe(info, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}
