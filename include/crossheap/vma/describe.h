/* Part of <crossheap/vma.h>: a VmaAllocationCreateInfo as an xh_allocation_desc. Each of VMA's usages stands for
 * memory properties that are required, preferred or avoided. crossheap then ranks the memory types by those alone. */
#ifndef CROSSHEAP_VMA_DESCRIBE_H
#define CROSSHEAP_VMA_DESCRIBE_H

#include "objects.h"

#define XH_VMA_KNOWN_PROPERTIES 0xFFU /* these bits are the same in Vulkan and in crossheap */
#define XH_VMA_HOST_ACCESS                                                                                             \
    (VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT | VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT)

/* What is known of the resource that the memory is for. */
typedef enum xh_vma_resource {
    XH_VMA_UNKNOWN_RESOURCE,
    XH_VMA_COPIED_RESOURCE, /* the GPU only copies to or from it */
    XH_VMA_USED_RESOURCE
} xh_vma_resource;

/* Buffers and images have their two transfer bits in the same places. */
static inline xh_vma_resource xh_vma_resource_with(uint64_t usage)
{
    const uint64_t copies = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    return (usage & ~copies) != 0 ? XH_VMA_USED_RESOURCE : XH_VMA_COPIED_RESOURCE;
}

static inline xh_vma_resource xh_vma_buffer_resource(const VkBufferCreateInfo *info)
{
    /* VkBufferUsageFlags2CreateInfo, which older headers lack. Its usage replaces that of the create info. */
    struct {
        VkBaseInStructure head;
        uint64_t usage;
    } link;
    for (const void *next = info->pNext; next; next = link.head.pNext) {
        memcpy(&link.head, next, sizeof link.head);
        if ((uint32_t)link.head.sType == 1000470006U) {
            memcpy(&link, next, sizeof link);
            return xh_vma_resource_with(link.usage);
        }
    }
    return xh_vma_resource_with(info->usage);
}

/* What all descriptions start from. It is kept and copied, which is faster than clearing one. */
static xh_allocation_desc xh_vma_blank_description(void)
{
    xh_allocation_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.location = XH_LOCATION_ANY;
    desc.marked = true; /* the program holds the resource's handle, so only its own defragmentation may move it */
    /* Allocations that each start on a page of the granularity never share one. */
    const uint64_t alignment = xh_vma_max(VMA_MIN_ALIGNMENT, VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY);
    desc.alignment = alignment > 1 ? alignment : 0;
    return desc;
}

/* The three automatic usages. */
static inline void xh_vma_describe_auto(VmaAllocator allocator, const VmaAllocationCreateInfo *info, bool is_used,
                                        xh_allocation_desc *desc)
{
    const bool is_on_host = info->usage == VMA_MEMORY_USAGE_AUTO_PREFER_HOST;
    if (!(info->flags & XH_VMA_HOST_ACCESS)) {
        *(is_on_host ? &desc->avoided : &desc->preferred) |= XH_MEMORY_DEVICE_LOCAL;
        return;
    }
    const bool may_copy = (info->flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT) != 0;
    const bool is_copied_to_vram = may_copy && is_used && !is_on_host && !allocator->is_integrated;
    /* Before VMA 3.4, no other allocation could go without mapping. */
    const bool needs_mapping = XH_VMA_MINOR >= 4 ? !may_copy : !is_copied_to_vram;
    xh_memory_properties *mapping = needs_mapping ? &desc->required : &desc->preferred;
    if (info->flags & VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT) {
        /* VMA 3.0 demanded cached memory wherever it demanded mapping. */
        *(XH_VMA_MINOR == 0 ? mapping : &desc->preferred) |= XH_MEMORY_HOST_CACHED;
        *mapping |= is_copied_to_vram ? XH_MEMORY_DEVICE_LOCAL : XH_MEMORY_HOST_VISIBLE;
        return;
    }
    const bool is_on_device = info->usage == VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE || (is_used && !is_on_host);
    *mapping |= XH_MEMORY_HOST_VISIBLE;
    *(is_on_device ? &desc->preferred : &desc->avoided) |= XH_MEMORY_DEVICE_LOCAL;
    desc->avoided |= XH_MEMORY_HOST_CACHED;
}

/* Properties that crossheap does not know can only narrow the memory types. */
static VkResult xh_vma_describe_exotic(VmaAllocator allocator, const VmaAllocationCreateInfo *info,
                                       xh_allocation_desc *desc)
{
    if (info->preferredFlags & ~XH_VMA_KNOWN_PROPERTIES)
        desc->preferred |= XH_MEMORY_EXOTIC;
    if (!(info->requiredFlags & ~XH_VMA_KNOWN_PROPERTIES))
        return VK_SUCCESS;
    uint32_t types = 0;
    for (uint32_t i = 0; i < allocator->memory.memoryTypeCount; i++) {
        if ((allocator->memory.memoryTypes[i].propertyFlags & info->requiredFlags) == info->requiredFlags)
            types |= 1U << i;
    }
    desc->required |= XH_MEMORY_EXOTIC;
    desc->memory_types = desc->memory_types != 0 ? desc->memory_types & types : types;
    return desc->memory_types != 0 ? VK_SUCCESS : VK_ERROR_FEATURE_NOT_PRESENT;
}

/* Sets the fields that choose the memory type, in a copy of the blank description. */
static XH_VMA_INLINE VkResult xh_vma_describe_type(VmaAllocator allocator, const VmaAllocationCreateInfo *info,
                                                   xh_vma_resource resource, xh_allocation_desc *desc)
{
    desc->required = info->requiredFlags & XH_VMA_KNOWN_PROPERTIES;
    desc->preferred = info->preferredFlags & XH_VMA_KNOWN_PROPERTIES;
    desc->memory_types = info->memoryTypeBits;
    switch (info->usage) {
    case VMA_MEMORY_USAGE_UNKNOWN:
        break;
    case VMA_MEMORY_USAGE_CPU_TO_GPU:
    case VMA_MEMORY_USAGE_GPU_ONLY:
        if (info->usage == VMA_MEMORY_USAGE_CPU_TO_GPU)
            desc->required |= XH_MEMORY_HOST_VISIBLE;
        /* An integrated GPU's own memory is no faster, so it must not outweigh the wish to map. */
        if (!(desc->preferred & XH_MEMORY_HOST_VISIBLE) || !allocator->is_integrated)
            desc->preferred |= XH_MEMORY_DEVICE_LOCAL;
        break;
    case VMA_MEMORY_USAGE_CPU_ONLY:
        desc->required |= XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT;
        break;
    case VMA_MEMORY_USAGE_GPU_TO_CPU:
        desc->required |= XH_MEMORY_HOST_VISIBLE;
        desc->preferred |= XH_MEMORY_HOST_CACHED;
        break;
    case VMA_MEMORY_USAGE_CPU_COPY:
        desc->avoided = XH_MEMORY_DEVICE_LOCAL;
        break;
    case VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED:
        desc->required |= XH_MEMORY_LAZY;
        break;
    case VMA_MEMORY_USAGE_AUTO:
    case VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE:
    case VMA_MEMORY_USAGE_AUTO_PREFER_HOST:
        if (resource == XH_VMA_UNKNOWN_RESOURCE)
            return xh_vma_refuse(VK_ERROR_FEATURE_NOT_PRESENT,
                                 "VMA_MEMORY_USAGE_AUTO needs a call that is given the resource's create info");
        xh_vma_describe_auto(allocator, info, resource == XH_VMA_USED_RESOURCE, desc);
        break;
    default:
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "VmaAllocationCreateInfo.usage is unknown");
    }
    if ((info->requiredFlags | info->preferredFlags) & ~XH_VMA_KNOWN_PROPERTIES)
        return xh_vma_describe_exotic(allocator, info, desc);
    return VK_SUCCESS;
}

/* From 0 to 1, to the nearest of crossheap's five steps. */
static inline xh_priority xh_vma_priority(VmaAllocator allocator, float priority)
{
    if (!allocator->has_priorities)
        return XH_PRIORITY_NORMAL;
    const int steps = (priority >= 0.125F) + (priority >= 0.375F) + (priority > 0.625F) + (priority > 0.875F);
    return (xh_priority)(XH_PRIORITY_LOWEST + steps);
}

/* VmaAllocationCreateInfo.minAlignment, or 0 where there is none. */
static XH_VMA_INLINE VkDeviceSize xh_vma_min_alignment(const VmaAllocationCreateInfo *info)
{
    struct longest {
        char start[offsetof(VmaAllocationCreateInfo, priority)];
        float priority;
        VkDeviceSize min_alignment;
    };
    VkDeviceSize alignment;
    xh_vma_read_end(&alignment, sizeof alignment, info, sizeof *info, offsetof(struct longest, min_alignment));
    return alignment;
}

/* The flags that most allocations lack. */
static void xh_vma_describe_rare_flags(const VmaAllocationCreateInfo *info, xh_allocation_desc *desc)
{
    const VmaAllocationCreateFlags flags = info->flags;
    desc->no_new_block = (flags & VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT) != 0;
    desc->within_budget = (flags & VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT) != 0;
    desc->can_alias = (flags & VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT) != 0;
    desc->from_top = (flags & VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT) != 0;
    if (flags & VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT) {
        desc->name = (const char *)info->pUserData;
        desc->user_data = NULL;
    }
    /* No block but a linear pool's has an upper end, so VMA gives such an allocation memory of its own if it may. */
    const bool has_no_top =
        desc->from_top && !desc->no_new_block && !(info->pool && (info->pool->is_linear || info->pool->has_block_size));
    if ((flags & VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT) || has_no_top ||
        info->usage == VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED) {
        desc->placement = XH_PLACEMENT_DEDICATED;
        desc->from_top = false;
    }
}

static XH_VMA_INLINE VkResult xh_vma_describe(VmaAllocator allocator, const VmaAllocationCreateInfo *info,
                                              xh_vma_resource resource, xh_allocation_desc *desc)
{
    const VkFlags rare_flags = VMA_ALLOCATION_CREATE_DEDICATED_MEMORY_BIT | VMA_ALLOCATION_CREATE_NEVER_ALLOCATE_BIT |
                               VMA_ALLOCATION_CREATE_USER_DATA_COPY_STRING_BIT |
                               VMA_ALLOCATION_CREATE_UPPER_ADDRESS_BIT | VMA_ALLOCATION_CREATE_WITHIN_BUDGET_BIT |
                               VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT;
    *desc = allocator->blank;
    desc->mapped = (info->flags & VMA_ALLOCATION_CREATE_MAPPED_BIT) != 0;
    /* With the automatic usages VMA allows mapping only if a flag asks for it, and with the others always. */
    desc->mappable = info->usage < VMA_MEMORY_USAGE_AUTO ||
                     (info->flags & (XH_VMA_HOST_ACCESS | VMA_ALLOCATION_CREATE_MAPPED_BIT)) != 0;
    desc->user_data = info->pUserData;
    desc->alignment = xh_vma_max(desc->alignment, xh_vma_min_alignment(info));
    if ((info->flags & rare_flags) || info->usage == VMA_MEMORY_USAGE_GPU_LAZILY_ALLOCATED)
        xh_vma_describe_rare_flags(info, desc);
    if (info->pool) {
        desc->pool = info->pool->heap;
        return VK_SUCCESS;
    }
    /* Most programs leave the priority at 0 without meaning it, and VMA's own blocks ignore it. */
    if (allocator->has_priorities && (info->priority > 0 || desc->placement == XH_PLACEMENT_DEDICATED))
        desc->priority = xh_vma_priority(allocator, info->priority);
    return xh_vma_describe_type(allocator, info, resource, desc);
}

#endif
