/* Part of <crossheap/vma.h>: budgets, statistics, the JSON string and the checks for corruption. */
#ifndef CROSSHEAP_VMA_STATISTICS_H
#define CROSSHEAP_VMA_STATISTICS_H

#include "objects.h"

static VmaStatistics xh_vma_counts(xh_counts counts)
{
    VmaStatistics out;
    out.blockCount = (uint32_t)counts.block_count;
    out.allocationCount = (uint32_t)counts.allocation_count;
    out.blockBytes = counts.block_bytes;
    out.allocationBytes = counts.allocation_bytes;
    return out;
}

static VmaDetailedStatistics xh_vma_statistics(xh_statistics statistics)
{
    VmaDetailedStatistics out;
    out.statistics = xh_vma_counts(statistics.counts);
    out.unusedRangeCount = (uint32_t)statistics.free_range_count;
    out.allocationSizeMin = statistics.counts.allocation_count != 0 ? statistics.smallest_footprint : VK_WHOLE_SIZE;
    out.allocationSizeMax = statistics.largest_footprint;
    out.unusedRangeSizeMin = statistics.free_range_count != 0 ? statistics.smallest_free_range : VK_WHOLE_SIZE;
    out.unusedRangeSizeMax = statistics.largest_free_range;
    return out;
}

XH_VMA_FUNCTION(void) vmaCalculateStatistics(VmaAllocator allocator, VmaTotalStatistics *pStats)
{
    xh_allocator_statistics statistics;
    xh_vma_expect(xh_get_statistics(allocator->heap, &statistics));
    for (uint32_t i = 0; i < VK_MAX_MEMORY_TYPES; i++)
        pStats->memoryType[i] = xh_vma_statistics(statistics.memory_types[i]);
    for (uint32_t i = 0; i < VK_MAX_MEMORY_HEAPS; i++)
        pStats->memoryHeap[i] = xh_vma_statistics(statistics.heaps[i]);
    pStats->total = xh_vma_statistics(statistics.total);
}

XH_VMA_FUNCTION(void) vmaGetHeapBudgets(VmaAllocator allocator, VmaBudget *pBudgets)
{
    for (uint32_t i = 0; i < allocator->memory.memoryHeapCount; i++) {
        const xh_budget budget = xh_get_budget(allocator->heap, i);
        const VkDeviceSize heap_size = allocator->memory.memoryHeaps[i].size;
        pBudgets[i].statistics = xh_vma_counts(xh_get_counts(allocator->heap, i));
        pBudgets[i].usage = budget.usage;
        pBudgets[i].budget = budget.budget < heap_size ? budget.budget : heap_size;
    }
}

XH_VMA_FUNCTION(void) vmaGetPoolStatistics(VmaAllocator allocator, VmaPool pool, VmaStatistics *pPoolStats)
{
    (void)allocator;
    *pPoolStats = xh_vma_counts(xh_get_pool_info(pool->heap).counts);
}

XH_VMA_FUNCTION(void)
vmaCalculatePoolStatistics(VmaAllocator allocator, VmaPool pool, VmaDetailedStatistics *pPoolStats)
{
    (void)allocator;
    *pPoolStats = xh_vma_statistics(xh_get_pool_statistics(pool->heap));
}

#if VMA_STATS_STRING_ENABLED
XH_VMA_FUNCTION(void) vmaBuildStatsString(VmaAllocator allocator, char **ppStatsString, VkBool32 detailedMap)
{
    xh_vma_expect(xh_dump(allocator->heap, detailedMap ? XH_DUMP_MAP : XH_DUMP_SUMMARY, ppStatsString));
}

XH_VMA_FUNCTION(void) vmaFreeStatsString(VmaAllocator allocator, char *pStatsString)
{
    (void)allocator;
    xh_free_dump(pStatsString);
}
#endif

/* Whether any of the memory types has margins that VMA would check. */
static bool xh_vma_detects_corruption(VmaAllocator allocator, uint32_t types)
{
    const VkMemoryPropertyFlags needed = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const bool is_on = (VMA_DEBUG_DETECT_CORRUPTION) != 0 && (VMA_DEBUG_MARGIN) > 0;
    for (uint32_t i = 0; is_on && i < allocator->memory.memoryTypeCount; i++) {
        if ((types >> i & 1) && (allocator->memory.memoryTypes[i].propertyFlags & needed) == needed)
            return true;
    }
    return false;
}

XH_VMA_FUNCTION(VkResult) vmaCheckCorruption(VmaAllocator allocator, uint32_t memoryTypeBits)
{
    if (!xh_vma_detects_corruption(allocator, memoryTypeBits))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    return xh_check_guards(allocator->heap) == XH_OK ? VK_SUCCESS : XH_VMA_ERROR_UNKNOWN;
}

XH_VMA_FUNCTION(VkResult) vmaCheckPoolCorruption(VmaAllocator allocator, VmaPool pool)
{
    if (!xh_vma_detects_corruption(allocator, 1U << pool->memory_type))
        return VK_ERROR_FEATURE_NOT_PRESENT;
    return xh_check_pool_guards(pool->heap) == XH_OK ? VK_SUCCESS : XH_VMA_ERROR_UNKNOWN;
}

#endif
