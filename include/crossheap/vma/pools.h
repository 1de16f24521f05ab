/* Part of <crossheap/vma.h>: the program's own pools. */
#ifndef CROSSHEAP_VMA_POOLS_H
#define CROSSHEAP_VMA_POOLS_H

#include "describe.h"

/* For a pool that names no block size. VMA then overflows into dedicated memory, so maxBlockCount bounds nothing. It
 * makes the blocks of minBlockCount in its full size, and starts a pool with an eighth of that, which decides how much
 * a linear pool holds in one piece. */
static uint64_t xh_vma_first_block_size(VmaAllocator allocator, const VmaPoolCreateInfo *info)
{
    const VkDeviceSize heap_size =
        allocator->memory.memoryHeaps[allocator->memory.memoryTypes[info->memoryTypeIndex].heapIndex].size;
    const VkDeviceSize full_size = heap_size / 8 < allocator->block_size ? heap_size / 8 : allocator->block_size;
    if (info->minBlockCount != 0)
        return full_size;
    return info->flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT ? full_size / 8 : 0;
}

static uint32_t xh_vma_block_count(size_t count)
{
    return (uint64_t)count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}

XH_VMA_FUNCTION(VkResult) vmaCreatePool(VmaAllocator allocator, const VmaPoolCreateInfo *pCreateInfo, VmaPool *pPool)
{
    const VmaPoolCreateInfo *info = pCreateInfo;
    *pPool = NULL;
    if (info->maxBlockCount != 0 && info->minBlockCount > info->maxBlockCount)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "VmaPoolCreateInfo.minBlockCount is above maxBlockCount");
    if (info->memoryTypeIndex >= allocator->memory.memoryTypeCount)
        return xh_vma_refuse(VK_ERROR_FEATURE_NOT_PRESENT, "VmaPoolCreateInfo.memoryTypeIndex names no memory type");
    VmaPool pool = (VmaPool)xh_vma_new(&allocator->callbacks, sizeof *pool);
    if (!pool)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    pool->memory_type = info->memoryTypeIndex;
    pool->is_linear = (info->flags & VMA_POOL_CREATE_LINEAR_ALGORITHM_BIT) != 0;
    pool->has_block_size = info->blockSize != 0;
    pool->ignores_granularity = (info->flags & VMA_POOL_CREATE_IGNORE_BUFFER_IMAGE_GRANULARITY_BIT) != 0;

    xh_pool_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.location = XH_LOCATION_ANY;
    desc.memory_types = 1U << info->memoryTypeIndex;
    desc.algorithm = pool->is_linear ? XH_ALGORITHM_LINEAR : XH_ALGORITHM_GENERAL;
    desc.block_size = info->blockSize;
    desc.min_blocks = xh_vma_block_count(info->minBlockCount);
    if (pool->has_block_size)
        desc.max_blocks = xh_vma_block_count(info->maxBlockCount);
    else
        desc.min_block_size = xh_vma_first_block_size(allocator, info);
    desc.max_empty_blocks = 1;
    desc.alignment = info->minAllocationAlignment;
    desc.priority = xh_vma_priority(allocator, info->priority);
    const xh_result result = xh_vk_create_pool(allocator->heap, &desc, info->pMemoryAllocateNext, &pool->heap);
    if (result == XH_OK)
        *pPool = pool;
    else
        xh_vma_free_host(&allocator->callbacks, pool);
    return xh_vma_result(result);
}

XH_VMA_FUNCTION(void) vmaDestroyPool(VmaAllocator allocator, VmaPool pool)
{
    if (!pool)
        return;
    /* One that still has allocations stays, with them, until the allocator ends. */
    const xh_result result = xh_destroy_pool(pool->heap);
    xh_vma_free_host(&allocator->callbacks, pool);
    if (result != XH_OK)
        xh_vma_report(xh_last_error());
    VMA_ASSERT_LEAK(result == XH_OK && "allocations were not freed before vmaDestroyPool");
}

XH_VMA_FUNCTION(void) vmaGetPoolName(VmaAllocator allocator, VmaPool pool, const char **ppName)
{
    (void)allocator;
    *ppName = pool->is_named ? xh_get_pool_info(pool->heap).name : NULL;
}

XH_VMA_FUNCTION(void) vmaSetPoolName(VmaAllocator allocator, VmaPool pool, const char *pName)
{
    (void)allocator;
    const xh_result result = xh_set_pool_name(pool->heap, pName);
    if (result == XH_OK)
        pool->is_named = pName != NULL;
    xh_vma_expect(result);
}

#endif
