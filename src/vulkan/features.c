/* What a VkDeviceCreateInfo turned on. */
#include <string.h>

#include "vulkan/device.h"

const void *xh_vk_find_in_chain(const void *chain, VkStructureType type)
{
    while (chain != NULL) {
        /* Copied out, since the compiler may assume that the real structure and this view do not alias. */
        VkBaseInStructure header;
        memcpy(&header, chain, sizeof header);
        if (header.sType == type)
            break;
        chain = header.pNext;
    }
    return chain;
}

static bool has_extension(const VkDeviceCreateInfo *info, const char *name)
{
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], name) == 0)
            return true;
    }
    return false;
}

static bool has_feature(const VkDeviceCreateInfo *info, VkStructureType type, size_t member_offset)
{
    const char *structure = xh_vk_find_in_chain(info->pNext, type);
    VkBool32 is_on = VK_FALSE;
    if (structure != NULL)
        memcpy(&is_on, structure + member_offset, sizeof is_on);
    return is_on != VK_FALSE;
}

#define FEATURE(type, structure, member)                                                                               \
    has_feature(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##structure, member))

xh_vk_features xh_vk_read_features(const VkDeviceCreateInfo *info)
{
    if (info == NULL)
        return (xh_vk_features){0};
    return (xh_vk_features){
        .buffer_device_address =
            FEATURE(VULKAN_1_2_FEATURES, Vulkan12Features, bufferDeviceAddress) ||
            FEATURE(BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, bufferDeviceAddress),
        .device_coherent_memory =
            FEATURE(COHERENT_MEMORY_FEATURES_AMD, CoherentMemoryFeaturesAMD, deviceCoherentMemory),
        .protected_memory = FEATURE(VULKAN_1_1_FEATURES, Vulkan11Features, protectedMemory) ||
                            FEATURE(PROTECTED_MEMORY_FEATURES, ProtectedMemoryFeatures, protectedMemory),
        .maintenance4 = FEATURE(VULKAN_1_3_FEATURES, Vulkan13Features, maintenance4) ||
                        FEATURE(MAINTENANCE_4_FEATURES, Maintenance4Features, maintenance4),
        .memory_budget = has_extension(info, "VK_EXT_memory_budget"),
        .memory_priority = FEATURE(MEMORY_PRIORITY_FEATURES_EXT, MemoryPriorityFeaturesEXT, memoryPriority),
        .pageable_memory = FEATURE(PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, PageableDeviceLocalMemoryFeaturesEXT,
                                   pageableDeviceLocalMemory),
        .timeline_semaphore = FEATURE(VULKAN_1_2_FEATURES, Vulkan12Features, timelineSemaphore) ||
                              FEATURE(TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphoreFeatures, timelineSemaphore),
        .synchronization2 = FEATURE(VULKAN_1_3_FEATURES, Vulkan13Features, synchronization2) ||
                            FEATURE(SYNCHRONIZATION_2_FEATURES, Synchronization2Features, synchronization2),
        .multisampled_storage =
            (info->pEnabledFeatures != NULL && info->pEnabledFeatures->shaderStorageImageMultisample) ||
            FEATURE(FEATURES_2, Features2, features.shaderStorageImageMultisample),
        .external_memory_fd = has_extension(info, "VK_KHR_external_memory_fd"),
        .external_memory_dma_buf = has_extension(info, "VK_EXT_external_memory_dma_buf"),
        .external_memory_win32 = has_extension(info, "VK_KHR_external_memory_win32"),
        .external_memory_host = has_extension(info, "VK_EXT_external_memory_host"),
        .external_semaphore_fd = has_extension(info, "VK_KHR_external_semaphore_fd"),
        .external_semaphore_win32 = has_extension(info, "VK_KHR_external_semaphore_win32"),
        .queue_family_foreign = has_extension(info, "VK_EXT_queue_family_foreign"),
    };
}
