/* Part of <crossheap/vma.h>: the CPU's access. */
#ifndef CROSSHEAP_VMA_MAPPING_H
#define CROSSHEAP_VMA_MAPPING_H

#include "allocations.h"

static inline VkResult xh_vma_mapping_result(xh_result result)
{
    const bool is_refused = result == XH_ERROR_OUT_OF_DEVICE_MEMORY || result == XH_ERROR_TOO_LARGE;
    return is_refused ? VK_ERROR_MEMORY_MAP_FAILED : xh_vma_result(result);
}

XH_VMA_FUNCTION(VkResult) vmaMapMemory(VmaAllocator allocator, VmaAllocation allocation, void **ppData)
{
    (void)allocator;
    return xh_vma_mapping_result(xh_map(xh_vma_allocation(allocation), ppData));
}

XH_VMA_FUNCTION(void) vmaUnmapMemory(VmaAllocator allocator, VmaAllocation allocation)
{
    (void)allocator;
    xh_vma_expect(xh_unmap(xh_vma_allocation(allocation)));
}

/* VMA does not mind a range that passes the end of a buffer, as one that was rounded up to whole atoms does. */
static VkResult xh_vma_flush(VmaAllocation handle, VkDeviceSize offset, VkDeviceSize size, bool invalidate)
{
    xh_allocation *allocation = xh_vma_allocation(handle);
    xh_result result = (invalidate ? xh_invalidate : xh_flush)(allocation, offset, size);
    if (result == XH_ERROR_OUT_OF_RANGE && offset >= xh_get_info(allocation).size)
        return VK_SUCCESS;
    if (result == XH_ERROR_OUT_OF_RANGE)
        result = (invalidate ? xh_invalidate : xh_flush)(allocation, offset, XH_WHOLE_SIZE);
    return xh_vma_result(result);
}

static VkResult xh_vma_flush_many(uint32_t count, const VmaAllocation *allocations, const VkDeviceSize *offsets,
                                  const VkDeviceSize *sizes, bool invalidate)
{
    enum {
        BATCH = 64
    };
    VkResult result = VK_SUCCESS;
    for (uint32_t first = 0, batched = 0; first < count && result == VK_SUCCESS; first += batched) {
        xh_mapped_range ranges[BATCH];
        for (batched = 0; batched < BATCH && first + batched < count; batched++) {
            ranges[batched].allocation = xh_vma_allocation(allocations[first + batched]);
            ranges[batched].offset = offsets ? offsets[first + batched] : 0;
            ranges[batched].size = sizes ? sizes[first + batched] : XH_WHOLE_SIZE;
        }
        const xh_result together = (invalidate ? xh_invalidate_ranges : xh_flush_ranges)(ranges, batched);
        if (together != XH_ERROR_OUT_OF_RANGE)
            result = xh_vma_result(together);
        for (uint32_t i = 0; together == XH_ERROR_OUT_OF_RANGE && i < batched && result == VK_SUCCESS; i++)
            result = xh_vma_flush(allocations[first + i], ranges[i].offset, ranges[i].size, invalidate);
    }
    return result;
}

XH_VMA_FUNCTION(VkResult)
vmaFlushAllocation(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset, VkDeviceSize size)
{
    (void)allocator;
    return xh_vma_flush(allocation, offset, size, false);
}

XH_VMA_FUNCTION(VkResult)
vmaInvalidateAllocation(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset, VkDeviceSize size)
{
    (void)allocator;
    return xh_vma_flush(allocation, offset, size, true);
}

XH_VMA_FUNCTION(VkResult)
vmaFlushAllocations(VmaAllocator allocator, uint32_t allocationCount, const VmaAllocation *allocations,
                    const VkDeviceSize *offsets, const VkDeviceSize *sizes)
{
    (void)allocator;
    return xh_vma_flush_many(allocationCount, allocations, offsets, sizes, false);
}

XH_VMA_FUNCTION(VkResult)
vmaInvalidateAllocations(VmaAllocator allocator, uint32_t allocationCount, const VmaAllocation *allocations,
                         const VkDeviceSize *offsets, const VkDeviceSize *sizes)
{
    (void)allocator;
    return xh_vma_flush_many(allocationCount, allocations, offsets, sizes, true);
}

/* Maps a range of the size that VmaAllocationInfo gives, which may be more than xh_write and xh_read accept. */
static VkResult xh_vma_map_range(VmaAllocator allocator, VmaAllocation allocation, VkDeviceSize offset,
                                 VkDeviceSize size, char **start)
{
    const xh_allocation_info info = xh_get_info(xh_vma_allocation(allocation));
    if (offset > xh_vma_size(&info) || size > xh_vma_size(&info) - offset)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "a copy passes the end of its allocation");
    void *data = NULL;
    const VkResult result = vmaMapMemory(allocator, allocation, &data);
    if (result == VK_SUCCESS)
        *start = (char *)data + offset;
    return result;
}

XH_VMA_FUNCTION(VkResult)
vmaCopyMemoryToAllocation(VmaAllocator allocator, const void *pSrcHostPointer, VmaAllocation dstAllocation,
                          VkDeviceSize dstAllocationLocalOffset, VkDeviceSize size)
{
    if (size == 0)
        return VK_SUCCESS;
    char *start = NULL;
    VkResult result = xh_vma_map_range(allocator, dstAllocation, dstAllocationLocalOffset, size, &start);
    if (!start)
        return result;
    memcpy(start, pSrcHostPointer, (size_t)size);
    result = xh_vma_flush(dstAllocation, dstAllocationLocalOffset, size, false);
    vmaUnmapMemory(allocator, dstAllocation);
    return result;
}

XH_VMA_FUNCTION(VkResult)
vmaCopyAllocationToMemory(VmaAllocator allocator, VmaAllocation srcAllocation, VkDeviceSize srcAllocationLocalOffset,
                          void *pDstHostPointer, VkDeviceSize size)
{
    if (size == 0)
        return VK_SUCCESS;
    char *start = NULL;
    VkResult result = xh_vma_map_range(allocator, srcAllocation, srcAllocationLocalOffset, size, &start);
    if (!start)
        return result;
    result = xh_vma_flush(srcAllocation, srcAllocationLocalOffset, size, true);
    if (result == VK_SUCCESS)
        memcpy(pDstHostPointer, start, (size_t)size);
    vmaUnmapMemory(allocator, srcAllocation);
    return result;
}

#endif
