/* Part of <crossheap/vma.h>: choosing a memory type, bare memory, and what every allocation tells. */
#ifndef CROSSHEAP_VMA_ALLOCATIONS_H
#define CROSSHEAP_VMA_ALLOCATIONS_H

#include "describe.h"

/* Programs give a dedicated allocation's size to importers, who need that of the whole memory object. */
static inline VkDeviceSize xh_vma_size(const xh_allocation_info *info)
{
    return info->placement == XH_PLACEMENT_DEDICATED && !(VMA_DEBUG_MARGIN) ? info->block_size : info->size;
}

static xh_allocation_info xh_vma_get_info(xh_allocation *allocation, VmaAllocationInfo *out)
{
    const xh_allocation_info info = xh_get_info(allocation);
    out->memoryType = info.memory_type;
    out->deviceMemory = xh_vk_memory(allocation);
    out->offset = info.offset;
    out->size = xh_vma_size(&info);
    out->pMappedData = info.mapped;
    out->pUserData = info.user_data;
    out->pName = info.named ? info.name : NULL;
    return info;
}

#ifdef __cplusplus
/* These are private to VMA, but the file with VMA_IMPLEMENTATION could call them, and well-known tutorials do. */
struct VmaAllocation_T {
    void *GetMappedData()
    {
        return xh_get_info(xh_vma_allocation(this)).mapped;
    }
    VkDeviceMemory GetMemory()
    {
        return xh_vk_memory(xh_vma_allocation(this));
    }
    VkDeviceSize GetOffset()
    {
        return xh_get_info(xh_vma_allocation(this)).offset;
    }
    VkDeviceSize GetSize()
    {
        const xh_allocation_info info = xh_get_info(xh_vma_allocation(this));
        return xh_vma_size(&info);
    }
};
#endif

/* Outside a pool VMA has one result for every shortage. In one, a size that no block holds is a shortage too. */
static VkResult xh_vma_allocation_failure(xh_result result, const xh_allocation_desc *desc)
{
    const bool is_shortage = result == (desc->pool ? XH_ERROR_TOO_LARGE : XH_ERROR_TOO_MANY_OBJECTS);
    return is_shortage ? VK_ERROR_OUT_OF_DEVICE_MEMORY : xh_vma_failure(result);
}

/* The end of each call that allocates. `made` is null after a failure, and `out_info` may be null. */
static XH_VMA_INLINE VkResult xh_vma_hand_out(xh_result result, const xh_allocation_desc *desc, xh_allocation *made,
                                              VmaAllocation *out, VmaAllocationInfo *out_info)
{
    *out = xh_vma_handle(made);
    if (result != XH_OK)
        return xh_vma_allocation_failure(result, desc);
    if (out_info)
        xh_vma_get_info(made, out_info);
    return VK_SUCCESS;
}

static VkResult xh_vma_find_type(VmaAllocator allocator, uint32_t types, const VmaAllocationCreateInfo *info,
                                 xh_vma_resource resource, uint32_t *type)
{
    *type = UINT32_MAX;
    xh_allocation_desc desc = allocator->blank;
    const VkResult result = xh_vma_describe_type(allocator, info, resource, &desc);
    if (result != VK_SUCCESS)
        return result;
    return types != 0 ? xh_vma_result(xh_find_memory_type(allocator->heap, types, &desc, type))
                      : VK_ERROR_FEATURE_NOT_PRESENT;
}

XH_VMA_FUNCTION(VkResult)
vmaFindMemoryTypeIndex(VmaAllocator allocator, uint32_t memoryTypeBits,
                       const VmaAllocationCreateInfo *pAllocationCreateInfo, uint32_t *pMemoryTypeIndex)
{
    return xh_vma_find_type(allocator, memoryTypeBits, pAllocationCreateInfo, XH_VMA_UNKNOWN_RESOURCE,
                            pMemoryTypeIndex);
}

static XH_VMA_INLINE VkResult xh_vma_describe_memory(VmaAllocator allocator, const VkMemoryRequirements *native,
                                                     const VmaAllocationCreateInfo *info, xh_requirements *requirements,
                                                     xh_allocation_desc *desc)
{
    requirements->size = native->size;
    requirements->alignment = xh_vma_max(native->alignment, 1);
    requirements->memory_types = native->memoryTypeBits;
    requirements->contents = info->pool && info->pool->ignores_granularity ? XH_CONTENTS_BUFFERS : XH_CONTENTS_ANY;
    /* To crossheap no bits mean all types. */
    if (native->memoryTypeBits == 0 && native->size != 0 && !info->pool)
        return VK_ERROR_FEATURE_NOT_PRESENT;
    return xh_vma_describe(allocator, info, XH_VMA_UNKNOWN_RESOURCE, desc);
}

XH_VMA_FUNCTION(VkResult)
vmaAllocateMemory(VmaAllocator allocator, const VkMemoryRequirements *pVkMemoryRequirements,
                  const VmaAllocationCreateInfo *pCreateInfo, VmaAllocation *pAllocation,
                  VmaAllocationInfo *pAllocationInfo)
{
    xh_requirements requirements;
    xh_allocation_desc desc;
    xh_allocation *made = NULL;
    *pAllocation = NULL;
    const VkResult described =
        xh_vma_describe_memory(allocator, pVkMemoryRequirements, pCreateInfo, &requirements, &desc);
    if (described != VK_SUCCESS)
        return described;
    const xh_result result = xh_allocate(allocator->heap, &requirements, &desc, &made);
    return xh_vma_hand_out(result, &desc, made, pAllocation, pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaAllocateDedicatedMemory(VmaAllocator allocator, const VkMemoryRequirements *pVkMemoryRequirements,
                           const VmaAllocationCreateInfo *pCreateInfo, void *pMemoryAllocateNext,
                           VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    xh_requirements requirements;
    xh_allocation_desc desc;
    xh_allocation *made = NULL;
    *pAllocation = NULL;
    const VkResult described =
        xh_vma_describe_memory(allocator, pVkMemoryRequirements, pCreateInfo, &requirements, &desc);
    if (described != VK_SUCCESS)
        return described;
    desc.placement = XH_PLACEMENT_DEDICATED;
    desc.memory_next = pMemoryAllocateNext;
    const xh_result result = xh_allocate(allocator->heap, &requirements, &desc, &made);
    return xh_vma_hand_out(result, &desc, made, pAllocation, pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaAllocateMemoryForBuffer(VmaAllocator allocator, VkBuffer buffer, const VmaAllocationCreateInfo *pCreateInfo,
                           VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    xh_allocation_desc desc;
    xh_allocation *made = NULL;
    *pAllocation = NULL;
    const VkResult described = xh_vma_describe(allocator, pCreateInfo, XH_VMA_UNKNOWN_RESOURCE, &desc);
    if (described != VK_SUCCESS)
        return described;
    const xh_result result = xh_vk_allocate_for_buffer(allocator->heap, buffer, &desc, &made);
    return xh_vma_hand_out(result, &desc, made, pAllocation, pAllocationInfo);
}

XH_VMA_FUNCTION(VkResult)
vmaAllocateMemoryForImage(VmaAllocator allocator, VkImage image, const VmaAllocationCreateInfo *pCreateInfo,
                          VmaAllocation *pAllocation, VmaAllocationInfo *pAllocationInfo)
{
    xh_allocation_desc desc;
    xh_allocation *made = NULL;
    *pAllocation = NULL;
    const VkResult described = xh_vma_describe(allocator, pCreateInfo, XH_VMA_UNKNOWN_RESOURCE, &desc);
    if (described != VK_SUCCESS)
        return described;
    const xh_result result = xh_vk_allocate_for_image(allocator->heap, image, &desc, &made);
    return xh_vma_hand_out(result, &desc, made, pAllocation, pAllocationInfo);
}

XH_VMA_FUNCTION(void) vmaFreeMemory(VmaAllocator allocator, VmaAllocation allocation)
{
    (void)allocator;
    xh_vma_expect(xh_vk_free_memory(xh_vma_allocation(allocation)));
}

XH_VMA_FUNCTION(void)
vmaFreeMemoryPages(VmaAllocator allocator, size_t allocationCount, const VmaAllocation *pAllocations)
{
    /* Newest first, as a linear pool takes them back. */
    while (allocationCount > 0)
        vmaFreeMemory(allocator, pAllocations[--allocationCount]);
}

XH_VMA_FUNCTION(VkResult)
vmaAllocateMemoryPages(VmaAllocator allocator, const VkMemoryRequirements *pVkMemoryRequirements,
                       const VmaAllocationCreateInfo *pCreateInfo, size_t allocationCount, VmaAllocation *pAllocations,
                       VmaAllocationInfo *pAllocationInfo)
{
    for (size_t i = 0; i < allocationCount; i++) {
        const VkResult result = vmaAllocateMemory(allocator, pVkMemoryRequirements, pCreateInfo, &pAllocations[i],
                                                  pAllocationInfo ? &pAllocationInfo[i] : NULL);
        if (result != VK_SUCCESS) {
            vmaFreeMemoryPages(allocator, i, pAllocations);
            memset((void *)pAllocations, 0, allocationCount * sizeof *pAllocations);
            return result;
        }
    }
    return VK_SUCCESS;
}

XH_VMA_FUNCTION(void)
vmaGetAllocationInfo(VmaAllocator allocator, VmaAllocation allocation, VmaAllocationInfo *pAllocationInfo)
{
    (void)allocator;
    xh_vma_get_info(xh_vma_allocation(allocation), pAllocationInfo);
}

#if XH_VMA_MINOR >= 1
XH_VMA_FUNCTION(void)
vmaGetAllocationInfo2(VmaAllocator allocator, VmaAllocation allocation, VmaAllocationInfo2 *pAllocationInfo)
{
    (void)allocator;
    const xh_allocation_info info = xh_vma_get_info(xh_vma_allocation(allocation), &pAllocationInfo->allocationInfo);
    pAllocationInfo->blockSize = info.block_size;
    pAllocationInfo->dedicatedMemory = info.placement == XH_PLACEMENT_DEDICATED ? VK_TRUE : VK_FALSE;
}
#endif

XH_VMA_FUNCTION(void)
vmaGetAllocationMemoryProperties(VmaAllocator allocator, VmaAllocation allocation, VkMemoryPropertyFlags *pFlags)
{
    *pFlags = allocator->memory.memoryTypes[xh_get_info(xh_vma_allocation(allocation)).memory_type].propertyFlags;
}

XH_VMA_FUNCTION(void) vmaSetAllocationUserData(VmaAllocator allocator, VmaAllocation allocation, void *pUserData)
{
    (void)allocator;
    xh_set_user_data(xh_vma_allocation(allocation), pUserData);
}

XH_VMA_FUNCTION(void) vmaSetAllocationName(VmaAllocator allocator, VmaAllocation allocation, const char *pName)
{
    (void)allocator;
    xh_vma_expect(xh_set_name(xh_vma_allocation(allocation), pName));
}

#endif
