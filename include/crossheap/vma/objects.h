/* Part of <crossheap/vma.h>: what stands behind VmaAllocator and VmaPool. A VmaAllocation is an xh_allocation. */
#ifndef CROSSHEAP_VMA_OBJECTS_H
#define CROSSHEAP_VMA_OBJECTS_H

#include "host_memory.h"
#include "results.h"

struct VmaAllocator_T {
    xh_allocator *heap; /* first, where xh_vma_allocator finds it */
    xh_allocation_desc blank;
    bool is_integrated;
    bool has_priorities;
    bool has_bind2;
    VmaAllocatorInfo handles;
    VmaVulkanFunctions vk; /* for the resources that the program creates or binds apart from their memory */
    VkAllocationCallbacks callbacks;
    const VkAllocationCallbacks *driver_callbacks; /* the same, or null if none were given */
    VmaDeviceMemoryCallbacks on_memory;
    VkDeviceSize block_size;
    void (*log)(void *context, xh_log_level level, const char *message); /* these four of xh_vma_create_allocator */
    bool (*on_pressure)(void *context, const xh_pressure *pressure);
    void (*on_allocation)(void *context, const xh_allocation_event *event);
    void *context;
    VkPhysicalDeviceProperties properties;
    VkPhysicalDeviceMemoryProperties memory; /* with each heap cut to its limit */
#if XH_VMA_WIN32
    SRWLOCK export_lock;
    struct xh_vma_export *exports;
#endif
};

struct VmaPool_T {
    xh_pool *heap;
    uint32_t memory_type;
    bool is_linear;
    bool has_block_size;
    bool ignores_granularity;
    bool is_named;
};

static inline VmaAllocation xh_vma_handle(xh_allocation *allocation)
{
    return (VmaAllocation)allocation;
}

static inline uint64_t xh_vma_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif
