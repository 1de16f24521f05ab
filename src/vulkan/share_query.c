/* Whether the driver can export or import one very resource. */
#include "vulkan/share_query.h"

#include <string.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/external.h"

static VkExternalMemoryFeatureFlags query_buffer(xh_allocator *allocator, const xh_vk_recipe *recipe)
{
    const VkPhysicalDeviceExternalBufferInfo info = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO,
                                                     .usage = recipe->buffer.usage,
                                                     .handleType = recipe->handle_type};
    VkExternalBufferProperties answer = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
    xh_vk_external_of(allocator)->GetPhysicalDeviceExternalBufferProperties(xh_vk(allocator)->physical_device, &info,
                                                                            &answer);
    return answer.externalMemoryProperties.externalMemoryFeatures;
}

static xh_result ask_driver(const xh_vk_allocator *allocator, const xh_vk_recipe *recipe, xh_vk_image_answer *known)
{
    const VkImageCreateInfo *image = &recipe->image;
    const VkPhysicalDeviceImageDrmFormatModifierInfoEXT modifier = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_DRM_FORMAT_MODIFIER_INFO_EXT,
        .pNext = recipe->image_external.pNext,
        .drmFormatModifier = recipe->dma_buf.drmFormatModifier,
        .sharingMode = image->sharingMode,
        .queueFamilyIndexCount = image->queueFamilyIndexCount,
        .pQueueFamilyIndices = image->pQueueFamilyIndices,
    };
    const VkPhysicalDeviceExternalImageFormatInfo external = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO,
        .pNext = image->tiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT ? &modifier : modifier.pNext,
        .handleType = recipe->handle_type,
    };
    const VkPhysicalDeviceImageFormatInfo2 info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
        .pNext = &external,
        .format = image->format,
        .type = image->imageType,
        .tiling = image->tiling,
        .usage = image->usage,
        .flags = image->flags,
    };
    VkExternalImageFormatProperties answer = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES};
    VkImageFormatProperties2 all = {.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2, .pNext = &answer};
    const VkResult result =
        allocator->vk.GetPhysicalDeviceImageFormatProperties2(allocator->physical_device, &info, &all);
    if (result == VK_ERROR_FORMAT_NOT_SUPPORTED)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the driver cannot share format %d with usage 0x%" PRIx32,
                       (int)image->format, image->usage);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkGetPhysicalDeviceImageFormatProperties2");

    known->limits = all.imageFormatProperties;
    known->features = answer.externalMemoryProperties.externalMemoryFeatures;
    return XH_OK;
}

/* Streams import the same few kinds of image again and again. The key leaves out chains, so those are always asked. */
static xh_result find_answer(xh_allocator *allocator, const xh_vk_recipe *recipe, xh_vk_image_answer *answer)
{
    const VkImageCreateInfo *image = &recipe->image;
    if (recipe->image_external.pNext != NULL || image->tiling == VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT)
        return ask_driver(xh_vk(allocator), recipe, answer);
    const uint32_t key[] = {
        (uint32_t)image->format,      (uint32_t)image->imageType, (uint32_t)image->tiling, image->usage, image->flags,
        (uint32_t)recipe->handle_type};
    _Static_assert(sizeof key == sizeof answer->key, "one word for each thing that is asked");
    xh_vk_external *external = xh_load_pointer(&allocator->sharing);
    xh_vk_image_answer *slot = &external->answers[(key[0] + key[3]) % XH_COUNT_OF(external->answers)];
    xh_acquire_lock(&external->answers_lock);
    *answer = *slot;
    xh_release_lock(&external->answers_lock);
    if (memcmp(answer->key, key, sizeof key) == 0)
        return XH_OK;
    const xh_result result = ask_driver(xh_vk(allocator), recipe, answer);
    if (result != XH_OK)
        return result;
    memcpy(answer->key, key, sizeof key);
    xh_acquire_lock(&external->answers_lock);
    *slot = *answer;
    xh_release_lock(&external->answers_lock);
    return XH_OK;
}

static xh_result query_image(xh_allocator *allocator, const xh_vk_recipe *recipe,
                             VkExternalMemoryFeatureFlags *features)
{
    xh_vk_image_answer answer = {0};
    const xh_result result = find_answer(allocator, recipe, &answer);
    if (result != XH_OK)
        return result;
    /* These can be lower than for an image that is not shared. */
    const VkImageFormatProperties *limits = &answer.limits;
    const VkImageCreateInfo *image = &recipe->image;
    if (image->extent.width > limits->maxExtent.width || image->extent.height > limits->maxExtent.height ||
        image->extent.depth > limits->maxExtent.depth || image->arrayLayers > limits->maxArrayLayers)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "texture.width, height, depth or layers is past the limit of %" PRIu32 " by %" PRIu32
                       " by %" PRIu32 " with %" PRIu32 " layers",
                       limits->maxExtent.width, limits->maxExtent.height, limits->maxExtent.depth,
                       limits->maxArrayLayers);
    if (image->mipLevels > limits->maxMipLevels || (image->samples & limits->sampleCounts) == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the driver cannot share format %d with these texture.%s",
                       (int)image->format, image->mipLevels > limits->maxMipLevels ? "mips" : "samples");
    *features = answer.features;
    return XH_OK;
}

xh_result xh_vk_query_external(xh_allocator *allocator, const xh_vk_recipe *recipe,
                               VkExternalMemoryFeatureFlagBits feature, bool *is_dedicated_only)
{
    VkExternalMemoryFeatureFlags features = 0;
    if (recipe->kind == XH_KIND_BUFFER) {
        if (recipe->buffer.size > xh_vk(allocator)->max_buffer_size)
            return XH_FAIL(XH_ERROR_TOO_LARGE, "buffer.size is %" PRIu64 ", more than the device can allocate",
                           recipe->buffer.size);
        if ((recipe->buffer.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 &&
            !allocator->device.info.has_addresses)
            return XH_FAIL(XH_ERROR_UNSUPPORTED, "buffer.usage asks for an address, but bufferDeviceAddress is off");
        features = query_buffer(allocator, recipe);
    } else {
        const xh_result result = query_image(allocator, recipe, &features);
        if (result != XH_OK)
            return result;
    }
    *is_dedicated_only = (features & VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT) != 0;
    if ((features & feature) != 0)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "the driver cannot %s such a %s with handle type 0x%x",
                   feature == VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT ? "export" : "import",
                   recipe->kind == XH_KIND_BUFFER ? "buffer" : "texture", (unsigned)recipe->handle_type);
}
