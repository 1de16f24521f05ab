/* The caller's buffers and images as allocations. */
#include "common/allocation/wrap.h"

#include "common/allocation/create.h"
#include "common/util/error.h"
#include "vulkan/buffer.h"
#include "vulkan/device.h"
#include "vulkan/image.h"

/* Copies do not depend on a resource's flags, and creation refuses some: sparse, disjoint, capture and replay. */

xh_result xh_vk_wrap_buffer(xh_allocator *allocator, VkBuffer buffer, const VkBufferCreateInfo *info, const char *name,
                            xh_allocation **allocation)
{
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result != XH_OK)
        return result;
    if (buffer == VK_NULL_HANDLE || info == NULL)
        return XH_FAIL_NULL(buffer == VK_NULL_HANDLE ? "buffer" : "info");
    VkBufferCreateInfo plain = *info;
    plain.flags = 0;
    xh_request request;
    result = xh_vk_describe_buffer(&plain, &request);
    request.resource = XH_VK_INTEGER(buffer);
    if (!xh_vk(allocator)->features.buffer_device_address)
        request.shape.buffer.usage &= ~(xh_buffer_usage)XH_BUFFER_ADDRESS;
    return result == XH_OK ? xh_wrap(allocator, &request, 0, name, allocation) : result;
}

xh_result xh_vk_wrap_image(xh_allocator *allocator, VkImage image, const VkImageCreateInfo *info, const char *name,
                           xh_allocation **allocation)
{
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result != XH_OK)
        return result;
    if (image == VK_NULL_HANDLE || info == NULL)
        return XH_FAIL_NULL(image == VK_NULL_HANDLE ? "image" : "info");
    VkImageCreateInfo plain = *info;
    plain.flags &= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    xh_request request;
    result = xh_vk_describe_image(&plain, &request);
    request.resource = XH_VK_INTEGER(image);
    return result == XH_OK ? xh_wrap(allocator, &request, 0, name, allocation) : result;
}

xh_result xh_vk_wrap_swapchain_image(xh_allocator *allocator, VkImage image, const VkSwapchainCreateInfoKHR *info,
                                     const char *name, xh_allocation **allocation)
{
    if (info == NULL)
        return xh_vk_wrap_image(allocator, image, NULL, name, allocation);
    const VkImageCreateInfo equivalent = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                          .imageType = VK_IMAGE_TYPE_2D,
                                          .format = info->imageFormat,
                                          .extent = {info->imageExtent.width, info->imageExtent.height, 1},
                                          .mipLevels = 1,
                                          .arrayLayers = info->imageArrayLayers,
                                          .samples = VK_SAMPLE_COUNT_1_BIT,
                                          .usage = info->imageUsage};
    return xh_vk_wrap_image(allocator, image, &equivalent, name, allocation);
}
