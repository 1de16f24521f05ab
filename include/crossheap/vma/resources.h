/* Part of <crossheap/vma.h>: buffers and images. In VMA they belong to the program, and in crossheap to their
 * allocation. So an allocation keeps its resource only until the program treats the two apart, and then detaches it. */
#ifndef CROSSHEAP_VMA_RESOURCES_H
#define CROSSHEAP_VMA_RESOURCES_H

#include "allocations.h"
#include "loading.h"

#define XH_VMA_NO_BIND2 "a pNext chain for binding needs Vulkan 1.1 or VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT"

/* Before the program binds another resource, as it may have destroyed the first. If transfers keep that from being
 * detached, it is still alive, and may stay. */
static xh_result xh_vma_forget_resource(xh_allocation *memory)
{
    const xh_result result = xh_vk_detach_resource(memory);
    return result == XH_ERROR_FREED || result == XH_ERROR_INVALID_ARGUMENT ? result : XH_OK;
}

/* Buffers. */

/* Like VMA, and unlike xh_vk_bind_buffer, this leaves it to the program that the buffer suits the memory. */
static VkResult xh_vma_bind_buffer(VmaAllocator allocator, xh_allocation *memory, VkDeviceSize offset, VkBuffer buffer,
                                   const void *next)
{
    VkDevice device = allocator->handles.device;
    offset += xh_get_info(memory).offset;
    if (!next)
        return allocator->vk.vkBindBufferMemory(device, buffer, xh_vk_memory(memory), offset);
#if XH_VMA_HAS_BIND2
    const VkBindBufferMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, next, buffer, xh_vk_memory(memory),
                                         offset};
    if (allocator->has_bind2 && allocator->vk.vkBindBufferMemory2KHR)
        return allocator->vk.vkBindBufferMemory2KHR(device, 1, &info);
#endif
    return xh_vma_refuse(VK_ERROR_EXTENSION_NOT_PRESENT, XH_VMA_NO_BIND2);
}

XH_VMA_FUNCTION(VkResult)
vmaBindBufferMemory2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize allocationLocalOffset,
                     VkBuffer buffer, const void *pNext)
{
    xh_allocation *memory = xh_vma_allocation(allocation);
    const xh_result result = xh_vma_forget_resource(memory);
    return result == XH_OK ? xh_vma_bind_buffer(allocator, memory, allocationLocalOffset, buffer, pNext)
                           : xh_vma_failure(result);
}

XH_VMA_FUNCTION(VkResult) vmaBindBufferMemory(VmaAllocator allocator, VmaAllocation allocation, VkBuffer buffer)
{
    return vmaBindBufferMemory2(allocator, allocation, 0, buffer, NULL);
}

XH_VMA_FUNCTION(void) vmaDestroyBuffer(VmaAllocator allocator, VkBuffer buffer, VmaAllocation allocation)
{
    if (buffer && allocation && xh_vk_buffer(xh_vma_allocation(allocation)) == buffer) {
        xh_free(xh_vma_allocation(allocation));
        return;
    }
    if (buffer)
        allocator->vk.vkDestroyBuffer(allocator->handles.device, buffer, allocator->driver_callbacks);
    vmaFreeMemory(allocator, allocation);
}

/* A buffer that no allocation owns. */
static VkResult xh_vma_new_buffer(VmaAllocator allocator, const VkBufferCreateInfo *info, VkBuffer *buffer)
{
    *buffer = VK_NULL_HANDLE;
    if (info->size == 0)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "VkBufferCreateInfo.size is 0");
    if ((info->usage & XH_VMA_BUFFER_USAGE_ADDRESS) && !xh_get_device_info(allocator->heap)->has_addresses)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED,
                             "a buffer with an address needs VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT");
    return allocator->vk.vkCreateBuffer(allocator->handles.device, info, allocator->driver_callbacks, buffer);
}

/* Passes on the result of the step after xh_vma_new_buffer, and destroys the buffer if that failed. */
static VkResult xh_vma_keep_buffer(VmaAllocator allocator, VkResult result, VkBuffer *buffer)
{
    if (result != VK_SUCCESS) {
        vmaDestroyBuffer(allocator, *buffer, NULL);
        *buffer = VK_NULL_HANDLE;
    }
    return result;
}

static XH_VMA_INLINE VkResult xh_vma_create_buffer(VmaAllocator allocator, const VkBufferCreateInfo *buffer_info,
                                                   const VmaAllocationCreateInfo *info, VkDeviceSize alignment,
                                                   const void *memory_next, VkBuffer *buffer, VmaAllocation *allocation,
                                                   VmaAllocationInfo *allocation_info)
{
    *buffer = VK_NULL_HANDLE;
    *allocation = NULL;
    xh_allocation_desc desc;
    VkResult result = xh_vma_describe(allocator, info, xh_vma_buffer_resource(buffer_info), &desc);
    if (result != VK_SUCCESS)
        return result;
    desc.alignment = xh_vma_max(desc.alignment, alignment);
    desc.memory_next = memory_next;
    xh_allocation *made = NULL;
    if (!(info->flags & VMA_ALLOCATION_CREATE_DONT_BIND_BIT)) {
        const xh_result created = xh_vk_create_buffer(allocator->heap, buffer_info, &desc, &made);
        if (made)
            *buffer = xh_vk_buffer(made);
        return xh_vma_hand_out(created, &desc, made, allocation, allocation_info);
    }
    result = xh_vma_new_buffer(allocator, buffer_info, buffer);
    if (result != VK_SUCCESS)
        return result;
    const xh_result allocated = xh_vk_allocate_for_buffer(allocator->heap, *buffer, &desc, &made);
    return xh_vma_keep_buffer(allocator, xh_vma_hand_out(allocated, &desc, made, allocation, allocation_info), buffer);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateBuffer(VmaAllocator allocator, const VkBufferCreateInfo *pBufferCreateInfo,
                const VmaAllocationCreateInfo *pAllocationCreateInfo, VkBuffer *pBuffer, VmaAllocation *pAllocation,
                VmaAllocationInfo *pAllocationInfo)
{
    return xh_vma_create_buffer(allocator, pBufferCreateInfo, pAllocationCreateInfo, 0, NULL, pBuffer, pAllocation,
                                pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateBufferWithAlignment(VmaAllocator allocator, const VkBufferCreateInfo *pBufferCreateInfo,
                             const VmaAllocationCreateInfo *pAllocationCreateInfo, VkDeviceSize minAlignment,
                             VkBuffer *pBuffer, VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    return xh_vma_create_buffer(allocator, pBufferCreateInfo, pAllocationCreateInfo, minAlignment, NULL, pBuffer,
                                pAllocation, pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateDedicatedBuffer(VmaAllocator allocator, const VkBufferCreateInfo *pBufferCreateInfo,
                         const VmaAllocationCreateInfo *pAllocationCreateInfo, void *pMemoryAllocateNext,
                         VkBuffer *pBuffer, VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    VmaAllocationCreateInfo dedicated = *pAllocationCreateInfo;
    dedicated.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    return xh_vma_create_buffer(allocator, pBufferCreateInfo, &dedicated, 0, pMemoryAllocateNext, pBuffer, pAllocation,
                                pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateAliasingBuffer2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize allocationLocalOffset,
                         const VkBufferCreateInfo *pBufferCreateInfo, VkBuffer *pBuffer)
{
    const VkResult result = xh_vma_new_buffer(allocator, pBufferCreateInfo, pBuffer);
    if (result != VK_SUCCESS)
        return result;
    return xh_vma_keep_buffer(
        allocator, xh_vma_bind_buffer(allocator, xh_vma_allocation(allocation), allocationLocalOffset, *pBuffer, NULL),
        pBuffer);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateAliasingBuffer(VmaAllocator allocator, VmaAllocation allocation, const VkBufferCreateInfo *pBufferCreateInfo,
                        VkBuffer *pBuffer)
{
    return vmaCreateAliasingBuffer2(allocator, allocation, 0, pBufferCreateInfo, pBuffer);
}

XH_VMA_FUNCTION(VkResult)
vmaFindMemoryTypeIndexForBufferInfo(VmaAllocator allocator, const VkBufferCreateInfo *pBufferCreateInfo,
                                    const VmaAllocationCreateInfo *pAllocationCreateInfo, uint32_t *pMemoryTypeIndex)
{
    /* Neither the size nor the allocator's flags bear on the type, and programs do pass a size of 0. */
    VkBufferCreateInfo sample = *pBufferCreateInfo;
    sample.size = xh_vma_max(sample.size, 1);
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDevice device = allocator->handles.device;
    const VkResult result = allocator->vk.vkCreateBuffer(device, &sample, allocator->driver_callbacks, &buffer);
    if (result != VK_SUCCESS)
        return result;
    VkMemoryRequirements requirements;
    allocator->vk.vkGetBufferMemoryRequirements(device, buffer, &requirements);
    vmaDestroyBuffer(allocator, buffer, NULL);
    return xh_vma_find_type(allocator, requirements.memoryTypeBits, pAllocationCreateInfo,
                            xh_vma_buffer_resource(pBufferCreateInfo), pMemoryTypeIndex);
}

/* Images, likewise. */

static VkResult xh_vma_bind_image(VmaAllocator allocator, xh_allocation *memory, VkDeviceSize offset, VkImage image,
                                  const void *next)
{
    VkDevice device = allocator->handles.device;
    offset += xh_get_info(memory).offset;
    if (!next)
        return allocator->vk.vkBindImageMemory(device, image, xh_vk_memory(memory), offset);
#if XH_VMA_HAS_BIND2
    const VkBindImageMemoryInfo info = {VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, next, image, xh_vk_memory(memory),
                                        offset};
    if (allocator->has_bind2 && allocator->vk.vkBindImageMemory2KHR)
        return allocator->vk.vkBindImageMemory2KHR(device, 1, &info);
#endif
    return xh_vma_refuse(VK_ERROR_EXTENSION_NOT_PRESENT, XH_VMA_NO_BIND2);
}

XH_VMA_FUNCTION(VkResult)
vmaBindImageMemory2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize allocationLocalOffset, VkImage image,
                    const void *pNext)
{
    xh_allocation *memory = xh_vma_allocation(allocation);
    const xh_result result = xh_vma_forget_resource(memory);
    return result == XH_OK ? xh_vma_bind_image(allocator, memory, allocationLocalOffset, image, pNext)
                           : xh_vma_failure(result);
}

XH_VMA_FUNCTION(VkResult) vmaBindImageMemory(VmaAllocator allocator, VmaAllocation allocation, VkImage image)
{
    return vmaBindImageMemory2(allocator, allocation, 0, image, NULL);
}

XH_VMA_FUNCTION(void) vmaDestroyImage(VmaAllocator allocator, VkImage image, VmaAllocation allocation)
{
    if (image && allocation && xh_vk_image(xh_vma_allocation(allocation)) == image) {
        xh_free(xh_vma_allocation(allocation));
        return;
    }
    if (image)
        allocator->vk.vkDestroyImage(allocator->handles.device, image, allocator->driver_callbacks);
    vmaFreeMemory(allocator, allocation);
}

static VkResult xh_vma_new_image(VmaAllocator allocator, const VkImageCreateInfo *info, VkImage *image)
{
    *image = VK_NULL_HANDLE;
    if (!info->extent.width || !info->extent.height || !info->extent.depth || !info->mipLevels || !info->arrayLayers)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "an extent, mipLevels or arrayLayers of an image is 0");
    return allocator->vk.vkCreateImage(allocator->handles.device, info, allocator->driver_callbacks, image);
}

static VkResult xh_vma_keep_image(VmaAllocator allocator, VkResult result, VkImage *image)
{
    if (result != VK_SUCCESS) {
        vmaDestroyImage(allocator, *image, NULL);
        *image = VK_NULL_HANDLE;
    }
    return result;
}

static VkResult xh_vma_create_image(VmaAllocator allocator, const VkImageCreateInfo *image_info,
                                    const VmaAllocationCreateInfo *info, const void *memory_next, VkImage *image,
                                    VmaAllocation *allocation, VmaAllocationInfo *allocation_info)
{
    *image = VK_NULL_HANDLE;
    *allocation = NULL;
    xh_allocation_desc desc;
    VkResult result = xh_vma_describe(allocator, info, xh_vma_resource_with(image_info->usage), &desc);
    if (result != VK_SUCCESS)
        return result;
    desc.memory_next = memory_next;
    /* The bytes of an optimal image mean nothing to the CPU, so its memory is mapped only at a sign that this is
     * wanted. */
    if (image_info->tiling == VK_IMAGE_TILING_OPTIMAL && !desc.mapped && !desc.can_alias &&
        !(info->flags & XH_VMA_HOST_ACCESS) && !((desc.required | desc.preferred) & XH_MEMORY_HOST_VISIBLE))
        desc.mappable = false;
    xh_allocation *made = NULL;
    if (!(info->flags & VMA_ALLOCATION_CREATE_DONT_BIND_BIT)) {
        const xh_result created = xh_vk_create_image(allocator->heap, image_info, &desc, &made);
        if (made)
            *image = xh_vk_image(made);
        return xh_vma_hand_out(created, &desc, made, allocation, allocation_info);
    }
    result = xh_vma_new_image(allocator, image_info, image);
    if (result != VK_SUCCESS)
        return result;
    const xh_result allocated = xh_vk_allocate_for_image(allocator->heap, *image, &desc, &made);
    return xh_vma_keep_image(allocator, xh_vma_hand_out(allocated, &desc, made, allocation, allocation_info), image);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateImage(VmaAllocator allocator, const VkImageCreateInfo *pImageCreateInfo,
               const VmaAllocationCreateInfo *pAllocationCreateInfo, VkImage *pImage, VmaAllocation *pAllocation,
               VmaAllocationInfo *pAllocationInfo)
{
    return xh_vma_create_image(allocator, pImageCreateInfo, pAllocationCreateInfo, NULL, pImage, pAllocation,
                               pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateDedicatedImage(VmaAllocator allocator, const VkImageCreateInfo *pImageCreateInfo,
                        const VmaAllocationCreateInfo *pAllocationCreateInfo, void *pMemoryAllocateNext,
                        VkImage *pImage, VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    VmaAllocationCreateInfo dedicated = *pAllocationCreateInfo;
    dedicated.flags |= VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT;
    return xh_vma_create_image(allocator, pImageCreateInfo, &dedicated, pMemoryAllocateNext, pImage, pAllocation,
                               pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateAliasingImage2(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize allocationLocalOffset,
                        const VkImageCreateInfo *pImageCreateInfo, VkImage *pImage)
{
    const VkResult result = xh_vma_new_image(allocator, pImageCreateInfo, pImage);
    if (result != VK_SUCCESS)
        return result;
    return xh_vma_keep_image(
        allocator, xh_vma_bind_image(allocator, xh_vma_allocation(allocation), allocationLocalOffset, *pImage, NULL),
        pImage);
}

XH_VMA_FUNCTION(VkResult)
vmaCreateAliasingImage(VmaAllocator allocator, VmaAllocation allocation, const VkImageCreateInfo *pImageCreateInfo,
                       VkImage *pImage)
{
    return vmaCreateAliasingImage2(allocator, allocation, 0, pImageCreateInfo, pImage);
}

XH_VMA_FUNCTION(VkResult)
vmaFindMemoryTypeIndexForImageInfo(VmaAllocator allocator, const VkImageCreateInfo *pImageCreateInfo,
                                   const VmaAllocationCreateInfo *pAllocationCreateInfo, uint32_t *pMemoryTypeIndex)
{
    xh_requirements requirements;
    const xh_result result = xh_vk_get_image_requirements(allocator->heap, pImageCreateInfo, &requirements);
    if (result != XH_OK)
        return xh_vma_failure(result);
    return xh_vma_find_type(allocator, requirements.memory_types, pAllocationCreateInfo,
                            xh_vma_resource_with(pImageCreateInfo->usage), pMemoryTypeIndex);
}

#endif
