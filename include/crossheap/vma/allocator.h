/* Part of <crossheap/vma.h>: creating and destroying the allocator, and what it knows of the device. */
#ifndef CROSSHEAP_VMA_ALLOCATOR_H
#define CROSSHEAP_VMA_ALLOCATOR_H

#include "describe.h"
#include "loading.h"
#include "win32.h"

static void xh_vma_log(void *context, xh_log_level level, const char *message)
{
    VmaAllocator allocator = (VmaAllocator)context;
    if (allocator->log)
        allocator->log(allocator->context, level, message);
    else if (level != XH_LOG_INFO)
        xh_vma_report(message);
#if defined(VMA_LEAK_LOG_FORMAT)
    if (level == XH_LOG_WARNING)
        VMA_LEAK_LOG_FORMAT("%s", message);
#endif
    VMA_ASSERT(level != XH_LOG_ERROR && "a debug check found a fault, and the log was told which");
}

static bool xh_vma_on_pressure(void *context, const xh_pressure *pressure)
{
    VmaAllocator allocator = (VmaAllocator)context;
    return allocator->on_pressure(allocator->context, pressure);
}

static void xh_vma_on_allocation(void *context, const xh_allocation_event *event)
{
    VmaAllocator allocator = (VmaAllocator)context;
    allocator->on_allocation(allocator->context, event);
}

static void xh_vma_on_block(void *context, const xh_block_event *event)
{
    VmaAllocator allocator = (VmaAllocator)context;
    VkDeviceMemory memory; /* a pointer in 64-bit programs, and an integer in others */
    memcpy(&memory, &event->memory, sizeof event->memory);
    const VmaDeviceMemoryCallbacks *callbacks = &allocator->on_memory;
    if (event->created ? callbacks->pfnAllocate : callbacks->pfnFree)
        (event->created ? callbacks->pfnAllocate : callbacks->pfnFree)(allocator, event->memory_type, memory,
                                                                       event->size, callbacks->pUserData);
#if XH_VMA_WIN32
    if (!event->created)
        xh_vma_close_exports(allocator, memory);
#endif
}

static void xh_vma_read_device(VmaAllocator allocator, const VmaAllocatorCreateInfo *info,
                               xh_allocator_settings *settings)
{
    allocator->vk.vkGetPhysicalDeviceProperties(info->physicalDevice, &allocator->properties);
    allocator->vk.vkGetPhysicalDeviceMemoryProperties(info->physicalDevice, &allocator->memory);
    allocator->is_integrated = allocator->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
    for (uint32_t i = 0; info->pHeapSizeLimit && i < allocator->memory.memoryHeapCount; i++) {
        const VkDeviceSize limit = info->pHeapSizeLimit[i];
        if (limit != VK_WHOLE_SIZE)
            settings->heap_caps[i] = xh_vma_max(limit, 1); /* 0 would mean no cap */
        if (limit < allocator->memory.memoryHeaps[i].size)
            allocator->memory.memoryHeaps[i].size = limit;
    }
}

/* `settings` starts with the debug switches of xh_vma_create_allocator. */
static void xh_vma_describe_settings(VmaAllocator allocator, xh_allocator_settings *settings)
{
    settings->max_block_size = allocator->block_size;
    settings->host = xh_vma_host_allocator(&allocator->callbacks);
    settings->context = allocator;
    settings->log = xh_vma_log;
    settings->on_block = xh_vma_on_block;
    settings->on_pressure = allocator->on_pressure ? xh_vma_on_pressure : NULL;
    settings->on_allocation = allocator->on_allocation ? xh_vma_on_allocation : NULL;
    /* Under VMA the handles are the program's, which may have named them itself, or destroyed them already. */
    settings->no_native_names = true;
    xh_debug_desc *debug = &settings->debug;
    debug->guard_bytes = (uint32_t)xh_vma_max(debug->guard_bytes, VMA_DEBUG_MARGIN);
#if VMA_DEBUG_ALWAYS_DEDICATED_MEMORY
    debug->dedicated = true;
#endif
#if VMA_DEBUG_INITIALIZE_ALLOCATIONS
    debug->fill = true;
    debug->fresh_byte = 0xDC;
    debug->freed_byte = 0xEF;
#endif
}

static VkResult xh_vma_start(VmaAllocator allocator, const VmaAllocatorCreateInfo *info,
                             const xh_vk_allocator_desc *more)
{
    const VmaVulkanFunctions *vk = &allocator->vk;
    if (!vk->vkGetPhysicalDeviceProperties || !vk->vkGetPhysicalDeviceMemoryProperties || !vk->vkBindBufferMemory ||
        !vk->vkBindImageMemory)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED,
                             "vmaCreateAllocator cannot find Vulkan's functions: set instance, and in pVulkanFunctions "
                             "either vkGetInstanceProcAddr and vkGetDeviceProcAddr, or all the others");
    xh_vma_lists lists;
    memset(&lists, 0, sizeof lists);
    lists.extensions = (const char **)xh_vma_new(
        &allocator->callbacks, ((size_t)more->extensions.count + XH_VMA_MAX_EXTENSIONS) * sizeof(const char *));
    if (!lists.extensions)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    for (uint32_t i = 0; i < more->extensions.count; i++)
        lists.extensions[lists.extension_count++] = more->extensions.names ? more->extensions.names[i] : NULL;
    xh_vma_list_extensions(info, vk, &lists);
    xh_vma_list_functions(info, vk, &lists);

    xh_vk_allocator_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.instance = info->instance;
    desc.physical_device = info->physicalDevice;
    desc.device = info->device;
    desc.get_instance_proc_addr = info->instance ? vk->vkGetInstanceProcAddr : NULL;
    desc.api_version = xh_vma_api_version(info);
    desc.device_create_info = more->device_create_info;
    desc.driver_callbacks = allocator->driver_callbacks;
    desc.extensions.names = lists.extensions;
    desc.extensions.count = lists.extension_count;
    desc.features = more->features | xh_vma_features(info->flags);
    desc.functions = lists.functions;
    desc.function_count = lists.function_count;
#if VMA_EXTERNAL_MEMORY
    desc.export_types = info->pTypeExternalMemoryHandleTypes;
#endif
    desc.settings.debug = more->settings.debug;
    xh_vma_describe_settings(allocator, &desc.settings);
    xh_vma_read_device(allocator, info, &desc.settings);
    const xh_result result = xh_vk_create_allocator(&desc, &allocator->heap);
    xh_vma_free_host(&allocator->callbacks, (void *)lists.extensions);
    return xh_vma_result(result);
}

VkResult xh_vma_create_allocator(const VmaAllocatorCreateInfo *info, const xh_vk_allocator_desc *more,
                                 VmaAllocator *allocator)
{
    if (allocator)
        *allocator = NULL;
    if (!allocator || !info || !info->physicalDevice || !info->device)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "vmaCreateAllocator needs physicalDevice and device");
    xh_vk_allocator_desc nothing;
    memset(&nothing, 0, sizeof nothing);
    more = more ? more : &nothing;
    VkAllocationCallbacks callbacks = xh_vma_copy_callbacks(info->pAllocationCallbacks);
    VmaAllocator created = (VmaAllocator)xh_vma_new(&callbacks, sizeof *created);
    if (!created)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    created->blank = xh_vma_blank_description();
    created->has_priorities = (info->flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT) != 0;
    created->has_bind2 =
        xh_vma_api_version(info) >= XH_VMA_VULKAN_1_1 || (info->flags & VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT) != 0;
    created->handles.instance = info->instance;
    created->handles.physicalDevice = info->physicalDevice;
    created->handles.device = info->device;
    created->callbacks = callbacks;
    created->driver_callbacks = callbacks.pfnAllocation ? &created->callbacks : NULL;
    if (info->pDeviceMemoryCallbacks)
        created->on_memory = *info->pDeviceMemoryCallbacks;
    created->block_size =
        info->preferredLargeHeapBlockSize ? info->preferredLargeHeapBlockSize : VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE;
    created->log = more->settings.log;
    created->on_pressure = more->settings.on_pressure;
    created->on_allocation = more->settings.on_allocation;
    created->context = more->settings.context;
    xh_vma_load_functions(info, &created->vk);
    const VkResult result = xh_vma_start(created, info, more);
    if (result == VK_SUCCESS)
        *allocator = created;
    else
        xh_vma_free_host(&callbacks, created);
    return result;
}

XH_VMA_FUNCTION(VkResult) vmaCreateAllocator(const VmaAllocatorCreateInfo *pCreateInfo, VmaAllocator *pAllocator)
{
    return xh_vma_create_allocator(pCreateInfo, NULL, pAllocator);
}

static bool xh_vma_detach_leak(void *context, const xh_visit *visit)
{
    (void)context;
    (void)xh_vk_detach_resource(visit->allocation);
    return true;
}

XH_VMA_FUNCTION(void) vmaDestroyAllocator(VmaAllocator allocator)
{
    if (!allocator)
        return;
    /* The program may have destroyed the resource of an allocation that it then leaked. */
    if (xh_get_counts(allocator->heap, XH_ALL_HEAPS).allocation_count != 0)
        (void)xh_visit_allocations(allocator->heap, xh_vma_detach_leak, NULL);
    const uint64_t leaks = xh_destroy_allocator(allocator->heap);
    VkAllocationCallbacks callbacks = allocator->callbacks;
    xh_vma_free_host(&callbacks, allocator);
    (void)leaks;
    VMA_ASSERT_LEAK(leaks == 0 && "allocations were not freed before vmaDestroyAllocator, and the log names them");
}

XH_VMA_FUNCTION(void) vmaGetAllocatorInfo(VmaAllocator allocator, VmaAllocatorInfo *pAllocatorInfo)
{
    *pAllocatorInfo = allocator->handles;
}

XH_VMA_FUNCTION(void)
vmaGetPhysicalDeviceProperties(VmaAllocator allocator, const VkPhysicalDeviceProperties **ppPhysicalDeviceProperties)
{
    *ppPhysicalDeviceProperties = &allocator->properties;
}

XH_VMA_FUNCTION(void)
vmaGetMemoryProperties(VmaAllocator allocator,
                       const VkPhysicalDeviceMemoryProperties **ppPhysicalDeviceMemoryProperties)
{
    *ppPhysicalDeviceMemoryProperties = &allocator->memory;
}

XH_VMA_FUNCTION(void)
vmaGetMemoryTypeProperties(VmaAllocator allocator, uint32_t memoryTypeIndex, VkMemoryPropertyFlags *pFlags)
{
    const bool exists = memoryTypeIndex < allocator->memory.memoryTypeCount;
    VMA_ASSERT(exists && "memoryTypeIndex is past the device's memory types");
    *pFlags = exists ? allocator->memory.memoryTypes[memoryTypeIndex].propertyFlags : 0;
}

XH_VMA_FUNCTION(void) vmaSetCurrentFrameIndex(VmaAllocator allocator, uint32_t frameIndex)
{
    (void)frameIndex;
    xh_refresh_budget(allocator->heap);
}

#endif
