/* What is enabled on the device, as its create info or the lists beside it tell. */
#include "vulkan/features.h"

#include <string.h>

#include "common/util/error.h"

#define ALL_FEATURES 0x1FFU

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

static bool is_listed(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

static bool has_extension(const xh_vk_allocator_desc *desc, const char *name)
{
    const VkDeviceCreateInfo *info = desc->device_create_info;
    return is_listed(desc->extensions.names, desc->extensions.count, name) ||
           (info != NULL && is_listed(info->ppEnabledExtensionNames, info->enabledExtensionCount, name));
}

static bool has_feature(const VkDeviceCreateInfo *info, VkStructureType type, size_t member_offset)
{
    const char *structure = info != NULL ? xh_vk_find_in_chain(info->pNext, type) : NULL;
    VkBool32 is_on = VK_FALSE;
    if (structure != NULL)
        memcpy(&is_on, structure + member_offset, sizeof is_on);
    return is_on != VK_FALSE;
}

#define FEATURE(type, structure, member)                                                                               \
    has_feature(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##type, offsetof(VkPhysicalDevice##structure, member))

#define NAMED(feature) ((desc->features & XH_VK_FEATURE_##feature) != 0)

static xh_vk_features features_of(const xh_vk_allocator_desc *desc)
{
    const VkDeviceCreateInfo *info = desc->device_create_info;
    return (xh_vk_features){
        .buffer_device_address =
            NAMED(BUFFER_DEVICE_ADDRESS) || FEATURE(VULKAN_1_2_FEATURES, Vulkan12Features, bufferDeviceAddress) ||
            FEATURE(BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddressFeatures, bufferDeviceAddress),
        .device_coherent_memory =
            NAMED(DEVICE_COHERENT_MEMORY) ||
            FEATURE(COHERENT_MEMORY_FEATURES_AMD, CoherentMemoryFeaturesAMD, deviceCoherentMemory),
        .protected_memory = NAMED(PROTECTED_MEMORY) ||
                            FEATURE(VULKAN_1_1_FEATURES, Vulkan11Features, protectedMemory) ||
                            FEATURE(PROTECTED_MEMORY_FEATURES, ProtectedMemoryFeatures, protectedMemory),
        .maintenance4 = NAMED(MAINTENANCE4) || FEATURE(VULKAN_1_3_FEATURES, Vulkan13Features, maintenance4) ||
                        FEATURE(MAINTENANCE_4_FEATURES, Maintenance4Features, maintenance4),
        .memory_budget = has_extension(desc, "VK_EXT_memory_budget"),
        .memory_priority =
            NAMED(MEMORY_PRIORITY) || FEATURE(MEMORY_PRIORITY_FEATURES_EXT, MemoryPriorityFeaturesEXT, memoryPriority),
        .pageable_memory =
            NAMED(PAGEABLE_MEMORY) || FEATURE(PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
                                              PageableDeviceLocalMemoryFeaturesEXT, pageableDeviceLocalMemory),
        .timeline_semaphore = NAMED(TIMELINE_SEMAPHORE) ||
                              FEATURE(VULKAN_1_2_FEATURES, Vulkan12Features, timelineSemaphore) ||
                              FEATURE(TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphoreFeatures, timelineSemaphore),
        .synchronization2 = NAMED(SYNCHRONIZATION2) ||
                            FEATURE(VULKAN_1_3_FEATURES, Vulkan13Features, synchronization2) ||
                            FEATURE(SYNCHRONIZATION_2_FEATURES, Synchronization2Features, synchronization2),
        .multisampled_storage =
            NAMED(MULTISAMPLED_STORAGE) ||
            (info != NULL && info->pEnabledFeatures != NULL && info->pEnabledFeatures->shaderStorageImageMultisample) ||
            FEATURE(FEATURES_2, Features2, features.shaderStorageImageMultisample),
        .formats_4444 = has_extension(desc, "VK_EXT_4444_formats"),
        .acceleration_structure = has_extension(desc, "VK_KHR_acceleration_structure"),
        .ray_tracing_pipeline = has_extension(desc, "VK_KHR_ray_tracing_pipeline"),
        .descriptor_buffer = has_extension(desc, "VK_EXT_descriptor_buffer"),
        .external_memory_fd = has_extension(desc, "VK_KHR_external_memory_fd"),
        .external_memory_dma_buf = has_extension(desc, "VK_EXT_external_memory_dma_buf"),
        .external_memory_win32 = has_extension(desc, "VK_KHR_external_memory_win32"),
        .external_memory_host = has_extension(desc, "VK_EXT_external_memory_host"),
        .external_semaphore_fd = has_extension(desc, "VK_KHR_external_semaphore_fd"),
        .external_semaphore_win32 = has_extension(desc, "VK_KHR_external_semaphore_win32"),
        .queue_family_foreign = has_extension(desc, "VK_EXT_queue_family_foreign"),
        .drm_format_modifier = has_extension(desc, "VK_EXT_image_drm_format_modifier"),
        .keyed_mutex = has_extension(desc, "VK_KHR_win32_keyed_mutex"),
        .dedicated_allocation = has_extension(desc, "VK_KHR_dedicated_allocation"),
        .bind_memory2 = has_extension(desc, "VK_KHR_bind_memory2"),
    };
}

xh_result xh_vk_read_features(const xh_vk_allocator_desc *desc, xh_vk_features *features)
{
    if ((desc->features & ~ALL_FEATURES) != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.features has unknown bits: 0x%" PRIx32, desc->features);
    for (uint32_t i = 0; i < desc->extensions.count; i++) {
        if (desc->extensions.names == NULL || desc->extensions.names[i] == NULL)
            return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.extensions.names[%" PRIu32 "] is null", i);
    }
    *features = features_of(desc);
    return XH_OK;
}
