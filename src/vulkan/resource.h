/* Asking the driver about a buffer or image, and binding it. Inline, since every new resource does both. */
#ifndef XH_VULKAN_RESOURCE_H
#define XH_VULKAN_RESOURCE_H

#include "vulkan/device.h"

/* xh_request.backend_notes: a disjoint image, whose importer binds its planes afterwards. */
#define XH_VK_BINDS_PLANES 1U

/* For xh_backend. */
xh_result xh_vk_prepare(xh_allocator *allocator, xh_request *request);
xh_result xh_vk_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                       uint64_t offset);
void xh_vk_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource);

/* Asks the driver about a resource, and fills in the request's size, alignment, memory types and dedication. */
static XH_ALWAYS_INLINE void xh_vk_query_requirements(const xh_vk_allocator *allocator, xh_kind kind, uint64_t resource,
                                                      xh_request *request)
{
    VkMemoryDedicatedRequirements dedicated = {.sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS};
    VkMemoryRequirements2 answer = {.sType = VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, .pNext = &dedicated};
    if (kind == XH_KIND_BUFFER) {
        const VkBufferMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_BUFFER_MEMORY_REQUIREMENTS_INFO_2, NULL,
                                                      XH_VK_HANDLE(VkBuffer, resource)};
        if (XH_LIKELY(allocator->vk.GetBufferMemoryRequirements2 != NULL))
            allocator->vk.GetBufferMemoryRequirements2(allocator->device, &info, &answer);
        else
            allocator->vk.GetBufferMemoryRequirements(allocator->device, info.buffer, &answer.memoryRequirements);
    } else {
        const VkImageMemoryRequirementsInfo2 info = {VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, NULL,
                                                     XH_VK_HANDLE(VkImage, resource)};
        if (XH_LIKELY(allocator->vk.GetImageMemoryRequirements2 != NULL))
            allocator->vk.GetImageMemoryRequirements2(allocator->device, &info, &answer);
        else
            allocator->vk.GetImageMemoryRequirements(allocator->device, info.image, &answer.memoryRequirements);
    }
    request->requirements.size = answer.memoryRequirements.size;
    request->requirements.alignment = answer.memoryRequirements.alignment;
    request->requirements.memory_types = answer.memoryRequirements.memoryTypeBits;
    request->dedication = dedicated.prefersDedicatedAllocation ? XH_DEDICATION_PREFERRED : XH_DEDICATION_NONE;
    if (dedicated.requiresDedicatedAllocation)
        request->dedication = XH_DEDICATION_REQUIRED;
}

/* As Vulkan 1.0 binds. XH_ERROR_UNSUPPORTED if `next` is not null. */
xh_result xh_vk_bind_without_chain(const xh_vk_allocator *allocator, xh_kind kind, uint64_t resource,
                                   VkDeviceMemory memory, uint64_t offset, const void *next);

static XH_ALWAYS_INLINE xh_result xh_vk_bind(const xh_vk_allocator *allocator, xh_kind kind, uint64_t resource,
                                             const xh_memory *memory, uint64_t offset, const void *next)
{
    VkDeviceMemory handle = XH_VK_HANDLE(VkDeviceMemory, memory->handle);
    if (XH_UNLIKELY(!allocator->features.bind_memory2))
        return xh_vk_bind_without_chain(allocator, kind, resource, handle, offset, next);
    if (kind == XH_KIND_BUFFER) {
        const VkBindBufferMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, next,
                                             XH_VK_HANDLE(VkBuffer, resource), handle, offset};
        const VkResult result = allocator->vk.BindBufferMemory2(allocator->device, 1, &info);
        return xh_vk_check(result, "vkBindBufferMemory2");
    }
    const VkBindImageMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, next, XH_VK_HANDLE(VkImage, resource),
                                        handle, offset};
    const VkResult result = allocator->vk.BindImageMemory2(allocator->device, 1, &info);
    return xh_vk_check(result, "vkBindImageMemory2");
}

#endif
