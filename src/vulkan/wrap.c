/* The caller's buffers and images as allocations: wrapped, or attached to the memory that they are bound to. */
#include "common/allocation/wrap.h"

#include "common/allocation/create.h"
#include "common/allocation/detach.h"
#include "common/allocation/handle.h"
#include "common/queue/resource_state.h"
#include "common/util/error.h"
#include "vulkan/buffer.h"
#include "vulkan/device.h"
#include "vulkan/image.h"
#include "vulkan/resource.h"

/* Copies do not depend on a resource's flags, and creation refuses some: sparse, disjoint, capture and replay. */

static xh_result describe_buffer(xh_allocator *allocator, VkBuffer buffer, const VkBufferCreateInfo *info,
                                 xh_request *request)
{
    if (buffer == VK_NULL_HANDLE || info == NULL)
        return XH_FAIL_NULL(buffer == VK_NULL_HANDLE ? "buffer" : "info");
    VkBufferCreateInfo plain = *info;
    plain.flags = 0;
    const xh_result result = xh_vk_describe_buffer(&plain, request);
    request->resource = XH_VK_INTEGER(buffer);
    if (!xh_vk(allocator)->features.buffer_device_address)
        request->shape.buffer.usage &= ~(xh_buffer_usage)XH_BUFFER_ADDRESS;
    return result;
}

static xh_result describe_image(VkImage image, const VkImageCreateInfo *info, xh_request *request)
{
    if (image == VK_NULL_HANDLE || info == NULL)
        return XH_FAIL_NULL(image == VK_NULL_HANDLE ? "image" : "info");
    VkImageCreateInfo plain = *info;
    plain.flags &= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    const xh_result result = xh_vk_describe_image(&plain, request);
    request->resource = XH_VK_INTEGER(image);
    return result;
}

xh_result xh_vk_wrap_buffer(xh_allocator *allocator, VkBuffer buffer, const VkBufferCreateInfo *info, const char *name,
                            xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe_buffer(allocator, buffer, info, &request);
    return result == XH_OK ? xh_wrap(allocator, &request, 0, name, allocation) : result;
}

xh_result xh_vk_wrap_image(xh_allocator *allocator, VkImage image, const VkImageCreateInfo *info, const char *name,
                           xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe_image(image, info, &request);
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

static xh_result attach(xh_allocation *memory, const xh_request *request)
{
    const xh_result result = xh_attach_resource(memory, request);
    if (result == XH_OK)
        xh_note_unknown_past(memory);
    return result;
}

xh_result xh_vk_attach_buffer(xh_allocation *memory, VkBuffer buffer, const VkBufferCreateInfo *info)
{
    xh_request request;
    xh_result result = xh_check_native_handle(memory, XH_API_VULKAN, "attach a resource to");
    if (result == XH_OK)
        result = describe_buffer(xh_allocator_of(memory), buffer, info, &request);
    return result == XH_OK ? attach(memory, &request) : result;
}

xh_result xh_vk_attach_image(xh_allocation *memory, VkImage image, const VkImageCreateInfo *info)
{
    xh_request request;
    xh_result result = xh_check_native_handle(memory, XH_API_VULKAN, "attach a resource to");
    if (result == XH_OK)
        result = describe_image(image, info, &request);
    if (result != XH_OK)
        return result;
    xh_vk_query_requirements(xh_vk(xh_allocator_of(memory)), XH_KIND_TEXTURE, request.resource, &request);
    return attach(memory, &request);
}
