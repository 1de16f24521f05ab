/* The VkDeviceCreateInfo that an engine would have written for a simulated device's features. */
#include "vulkan_objects.h"

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

/* Each feature is the first flag of its structure. */
static const struct {
    uint32_t feature;
    const char *extension;
    VkStructureType structure; /* 0: none */
    uint32_t core_since;       /* 0: never */
} features[] = {
    {SIM_VK_ADDRESS, "VK_KHR_buffer_device_address", TYPE(BUFFER_DEVICE_ADDRESS_FEATURES), VK_API_VERSION_1_2},
    {SIM_VK_DEVICE_COHERENT, "VK_AMD_device_coherent_memory", TYPE(COHERENT_MEMORY_FEATURES_AMD), 0},
    {SIM_VK_PROTECTED, NULL, TYPE(PROTECTED_MEMORY_FEATURES), 0},
    {SIM_VK_MAINTENANCE4, "VK_KHR_maintenance4", TYPE(MAINTENANCE_4_FEATURES), VK_API_VERSION_1_3},
    {SIM_VK_BUDGET, "VK_EXT_memory_budget", 0, 0},
    {SIM_VK_PRIORITY, "VK_EXT_memory_priority", TYPE(MEMORY_PRIORITY_FEATURES_EXT), 0},
    {SIM_VK_PAGEABLE, "VK_EXT_pageable_device_local_memory", TYPE(PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT), 0},
    {SIM_VK_TIMELINE, "VK_KHR_timeline_semaphore", TYPE(TIMELINE_SEMAPHORE_FEATURES), VK_API_VERSION_1_2},
    {SIM_VK_SYNCHRONIZATION2, "VK_KHR_synchronization2", TYPE(SYNCHRONIZATION_2_FEATURES), VK_API_VERSION_1_3},
    {SIM_VK_MEMORY_FD, "VK_KHR_external_memory_fd", 0, 0},
    {SIM_VK_DMA_BUF, "VK_EXT_external_memory_dma_buf", 0, 0},
    {SIM_VK_MODIFIERS, "VK_EXT_image_drm_format_modifier", 0, 0},
    {SIM_VK_MODIFIERS, "VK_EXT_queue_family_foreign", 0, 0},
    {SIM_VK_SEMAPHORE_FD, "VK_KHR_external_semaphore_fd", 0, 0},
    {SIM_VK_MEMORY_WIN32, "VK_KHR_external_memory_win32", 0, 0},
    {SIM_VK_SEMAPHORE_WIN32, "VK_KHR_external_semaphore_win32", 0, 0},
    {SIM_VK_HOST_POINTER, "VK_EXT_external_memory_host", 0, 0},
};

static void chain(VkDeviceCreateInfo *info, void *structure)
{
    memcpy((char *)structure + offsetof(VkBaseInStructure, pNext), &info->pNext, sizeof info->pNext);
    info->pNext = structure;
}

static void chain_core_features(sim_vk *gpu)
{
    sim_vk_state *state = gpu->state;
    state->vulkan12 = (VkPhysicalDeviceVulkan12Features){.sType = TYPE(VULKAN_1_2_FEATURES),
                                                         .bufferDeviceAddress = sim_vk_has(gpu, SIM_VK_ADDRESS),
                                                         .timelineSemaphore = sim_vk_has(gpu, SIM_VK_TIMELINE)};
    state->vulkan13 = (VkPhysicalDeviceVulkan13Features){.sType = TYPE(VULKAN_1_3_FEATURES),
                                                         .maintenance4 = sim_vk_has(gpu, SIM_VK_MAINTENANCE4),
                                                         .synchronization2 = sim_vk_has(gpu, SIM_VK_SYNCHRONIZATION2)};
    if (gpu->config.api_version >= VK_API_VERSION_1_2)
        chain(&gpu->create_info, &state->vulkan12);
    if (gpu->config.api_version >= VK_API_VERSION_1_3)
        chain(&gpu->create_info, &state->vulkan13);
}

void sim_vk_describe_device(sim_vk *gpu)
{
    sim_vk_state *state = gpu->state;
    VkDeviceCreateInfo *info = &gpu->create_info;
    *info = (VkDeviceCreateInfo){VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .ppEnabledExtensionNames = state->extensions};
    chain_core_features(gpu);
    size_t used = 0;
    for (size_t i = 0; i < XH_COUNT_OF(features); i++) {
        const bool core = features[i].core_since && gpu->config.api_version >= features[i].core_since;
        if (core || !sim_vk_has(gpu, features[i].feature))
            continue;
        if (features[i].extension)
            state->extensions[info->enabledExtensionCount++] = features[i].extension;
        if (features[i].structure) {
            state->feature_structs[used].type = features[i].structure;
            state->feature_structs[used].flags[0] = VK_TRUE;
            chain(info, &state->feature_structs[used++]);
        }
    }
    if (gpu->config.extra_extension)
        state->extensions[info->enabledExtensionCount++] = gpu->config.extra_extension;
}
