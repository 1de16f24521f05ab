/* Part of <crossheap/vma.h>: virtual blocks. */
#ifndef CROSSHEAP_VMA_VIRTUAL_H
#define CROSSHEAP_VMA_VIRTUAL_H

#include "statistics.h"

struct VmaVirtualBlock_T {
    xh_virtual *space;
    VkAllocationCallbacks callbacks;
};

/* The handle is a pointer in 64-bit programs, and an integer in others. */
static inline xh_virtual_range *xh_vma_range(VmaVirtualAllocation allocation)
{
    return (xh_virtual_range *)(uintptr_t)allocation;
}

XH_VMA_FUNCTION(VkResult)
vmaCreateVirtualBlock(const VmaVirtualBlockCreateInfo *pCreateInfo, VmaVirtualBlock *pVirtualBlock)
{
    *pVirtualBlock = NULL;
    VkAllocationCallbacks callbacks = xh_vma_copy_callbacks(pCreateInfo->pAllocationCallbacks);
    VmaVirtualBlock block = (VmaVirtualBlock)xh_vma_new(&callbacks, sizeof *block);
    if (!block)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    block->callbacks = callbacks;
    xh_virtual_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.size = pCreateInfo->size;
    if (pCreateInfo->flags & VMA_VIRTUAL_BLOCK_CREATE_LINEAR_ALGORITHM_BIT)
        desc.algorithm = XH_ALGORITHM_LINEAR;
    desc.single_threaded = !(VMA_DEBUG_GLOBAL_MUTEX);
    desc.host = xh_vma_host_allocator(&block->callbacks);
    const xh_result result = xh_create_virtual(&desc, &block->space);
    if (result == XH_OK)
        *pVirtualBlock = block;
    else
        xh_vma_free_host(&callbacks, block);
    return xh_vma_result(result);
}

XH_VMA_FUNCTION(VkBool32) vmaIsVirtualBlockEmpty(VmaVirtualBlock virtualBlock)
{
    return xh_virtual_get_counts(virtualBlock->space).allocation_count == 0 ? VK_TRUE : VK_FALSE;
}

XH_VMA_FUNCTION(void) vmaDestroyVirtualBlock(VmaVirtualBlock virtualBlock)
{
    if (!virtualBlock)
        return;
    VMA_ASSERT_LEAK(vmaIsVirtualBlockEmpty(virtualBlock) && "a virtual block is destroyed with allocations in it");
    VkAllocationCallbacks callbacks = virtualBlock->callbacks;
    xh_destroy_virtual(virtualBlock->space);
    xh_vma_free_host(&callbacks, virtualBlock);
}

XH_VMA_FUNCTION(VkResult)
vmaVirtualAllocate(VmaVirtualBlock virtualBlock, const VmaVirtualAllocationCreateInfo *pCreateInfo,
                   VmaVirtualAllocation *pAllocation, VkDeviceSize *pOffset)
{
    xh_virtual_request request;
    memset(&request, 0, sizeof request);
    request.size = pCreateInfo->size;
    request.alignment = pCreateInfo->alignment;
    request.from_top = (pCreateInfo->flags & VMA_VIRTUAL_ALLOCATION_CREATE_UPPER_ADDRESS_BIT) != 0;
    request.lowest = (pCreateInfo->flags & VMA_VIRTUAL_ALLOCATION_CREATE_STRATEGY_MIN_OFFSET_BIT) != 0;
    request.user_data = pCreateInfo->pUserData;
    xh_virtual_range *range = NULL;
    uint64_t offset = 0;
    const xh_result result = xh_virtual_allocate(virtualBlock->space, &request, &range, &offset);
    *pAllocation = (VmaVirtualAllocation)(uintptr_t)range;
    if (pOffset)
        *pOffset = result == XH_OK ? offset : UINT64_MAX;
    return result == XH_ERROR_TOO_LARGE ? VK_ERROR_OUT_OF_DEVICE_MEMORY : xh_vma_result(result);
}

XH_VMA_FUNCTION(void) vmaVirtualFree(VmaVirtualBlock virtualBlock, VmaVirtualAllocation allocation)
{
    if (allocation)
        xh_virtual_free(virtualBlock->space, xh_vma_range(allocation));
}

XH_VMA_FUNCTION(void) vmaClearVirtualBlock(VmaVirtualBlock virtualBlock)
{
    xh_virtual_reset(virtualBlock->space);
}

XH_VMA_FUNCTION(void)
vmaGetVirtualAllocationInfo(VmaVirtualBlock virtualBlock, VmaVirtualAllocation allocation,
                            VmaVirtualAllocationInfo *pVirtualAllocInfo)
{
    (void)virtualBlock;
    const xh_virtual_info info = xh_virtual_get_info(xh_vma_range(allocation));
    pVirtualAllocInfo->offset = info.offset;
    pVirtualAllocInfo->size = info.size;
    pVirtualAllocInfo->pUserData = info.user_data;
}

XH_VMA_FUNCTION(void)
vmaSetVirtualAllocationUserData(VmaVirtualBlock virtualBlock, VmaVirtualAllocation allocation, void *pUserData)
{
    xh_virtual_set_user_data(virtualBlock->space, xh_vma_range(allocation), pUserData);
}

XH_VMA_FUNCTION(void) vmaGetVirtualBlockStatistics(VmaVirtualBlock virtualBlock, VmaStatistics *pStats)
{
    *pStats = xh_vma_counts(xh_virtual_get_counts(virtualBlock->space));
}

XH_VMA_FUNCTION(void) vmaCalculateVirtualBlockStatistics(VmaVirtualBlock virtualBlock, VmaDetailedStatistics *pStats)
{
    *pStats = xh_vma_statistics(xh_virtual_get_statistics(virtualBlock->space));
}

#if VMA_STATS_STRING_ENABLED
XH_VMA_FUNCTION(void)
vmaBuildVirtualBlockStatsString(VmaVirtualBlock virtualBlock, char **ppStatsString, VkBool32 detailedMap)
{
    xh_vma_expect(xh_virtual_dump(virtualBlock->space, detailedMap ? XH_DUMP_MAP : XH_DUMP_SUMMARY, ppStatsString));
}

XH_VMA_FUNCTION(void) vmaFreeVirtualBlockStatsString(VmaVirtualBlock virtualBlock, char *pStatsString)
{
    (void)virtualBlock;
    xh_free_dump(pStatsString);
}
#endif

#endif
