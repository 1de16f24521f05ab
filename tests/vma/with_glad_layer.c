/* The file of a program that sees only Vulkan 1.0, and whose loader has made each function's name a macro. */
#include <vulkan_like_glad.h>

#include <vk_mem_alloc.h>

#include <crossheap/vma.h>

#include "with_glad.h"

VkResult write_through_vma(VkInstance instance, VkPhysicalDevice physical_device, VkDevice device,
                           PFN_vkGetInstanceProcAddr load, const char *text,
                           void (*check)(void *context, VkBuffer buffer), void *context)
{
    const VmaVulkanFunctions functions = {.vkGetInstanceProcAddr = load};
    const VmaAllocatorCreateInfo info = {
        .physicalDevice = physical_device, .device = device, .instance = instance, .pVulkanFunctions = &functions};
    const VkBufferCreateInfo buffer_info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = strlen(text) + 1,
                                            .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT};
    const VmaAllocationCreateInfo wanted = {VMA_ALLOCATION_CREATE_MAPPED_BIT, VMA_MEMORY_USAGE_CPU_ONLY};
    VmaAllocator vma = NULL;
    VkBuffer buffer = VK_NULL_HANDLE;
    VmaAllocation allocation = NULL;
    VmaAllocationInfo made = {0};
    VkResult result = vmaCreateAllocator(&info, &vma);
    if (result == VK_SUCCESS)
        result = vmaCreateBuffer(vma, &buffer_info, &wanted, &buffer, &allocation, &made);
    if (result == VK_SUCCESS && !made.pMappedData)
        result = VK_ERROR_MEMORY_MAP_FAILED;
    if (result == VK_SUCCESS) {
        memcpy(made.pMappedData, text, (size_t)buffer_info.size);
        check(context, buffer);
        vmaDestroyBuffer(vma, buffer, allocation);
    }
    vmaDestroyAllocator(vma);
    return result;
}
