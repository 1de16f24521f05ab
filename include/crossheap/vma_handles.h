/* From VMA's handles to crossheap's, for a program that uses <crossheap/vma.h>. Any number of files may include it. */
#ifndef CROSSHEAP_VMA_HANDLES_H
#define CROSSHEAP_VMA_HANDLES_H

#include "vulkan.h"

#ifdef __cplusplus
extern "C" {
#define XH_VMA_CAST(type, handle) reinterpret_cast<type>(handle)
#else
#define XH_VMA_CAST(type, handle) ((type)(handle))
#endif

struct VmaAllocator_T;
struct VmaAllocation_T;
struct VmaAllocatorCreateInfo;

/* The allocator behind a VmaAllocator, for any call of crossheap but xh_destroy_allocator. Destroy what you made from
 * it before vmaDestroyAllocator. Null for null. Any thread. */
static inline xh_allocator *xh_vma_allocator(struct VmaAllocator_T *allocator)
{
    return allocator ? *XH_VMA_CAST(xh_allocator **, allocator) : XH_VMA_CAST(xh_allocator *, allocator);
}

/* The allocation behind a VmaAllocation. After vmaCreateBuffer or vmaCreateImage it is that buffer or texture, so the
 * uploader takes it, and xh_free does what vmaDestroyBuffer or vmaDestroyImage would. It is bare memory if you bound
 * its resource yourself, or once VMA's defragmentation has moved it, until you call xh_vk_attach_buffer or
 * xh_vk_attach_image. Null for null. Any thread. */
static inline xh_allocation *xh_vma_allocation(struct VmaAllocation_T *allocation)
{
    return XH_VMA_CAST(xh_allocation *, allocation);
}

/* vmaCreateAllocator, for a program that has more to say than VMA's flags can. Only these fields of `more` are read:
 * device_create_info, extensions and features, which add to the flags, and settings.debug, on_pressure,
 * on_allocation, log and context. `more` may be null. Ownership and results are those of vmaCreateAllocator. Any
 * thread. */
VkResult xh_vma_create_allocator(const struct VmaAllocatorCreateInfo *info, const xh_vk_allocator_desc *more,
                                 struct VmaAllocator_T **allocator);

#ifdef __cplusplus
}
#endif

#endif
