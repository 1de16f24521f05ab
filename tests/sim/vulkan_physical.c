/* What a simulated physical device says about itself. */
#include "vulkan_objects.h"

#include <stdio.h>

#define OUTPUT(chain, type) ((void *)FIND(chain, type))

static sim_vk *enter(VkPhysicalDevice device, const char *call)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, call);
    return gpu;
}

static VkPhysicalDeviceProperties properties_of(const sim_vk_config *config)
{
    VkPhysicalDeviceProperties properties = {
        .apiVersion = config->api_version,
        .vendorID = config->type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 0x10DE : 0,
        .deviceType = config->type,
        .limits = {.maxImageDimension1D = 16384,
                   .maxImageDimension2D = 16384,
                   .maxImageDimension3D = 2048,
                   .maxImageDimensionCube = 16384,
                   .maxImageArrayLayers = 2048,
                   .maxFramebufferWidth = 16384,
                   .maxFramebufferHeight = 16384,
                   .maxFramebufferLayers = 2048,
                   .maxTexelBufferElements = 1U << 27,
                   .maxUniformBufferRange = 65536,
                   .maxStorageBufferRange = UINT32_MAX,
                   .maxMemoryAllocationCount = config->max_allocation_count,
                   .bufferImageGranularity = config->granularity,
                   .minMemoryMapAlignment = 64,
                   .minTexelBufferOffsetAlignment = config->offset_alignment,
                   .minUniformBufferOffsetAlignment = config->offset_alignment,
                   .minStorageBufferOffsetAlignment = config->offset_alignment,
                   .optimalBufferCopyOffsetAlignment = 1,
                   .optimalBufferCopyRowPitchAlignment = 1,
                   .nonCoherentAtomSize = config->atom},
    };
    snprintf(properties.deviceName, sizeof properties.deviceName, "%s", config->name);
    return properties;
}

static VKAPI_ATTR void VKAPI_CALL get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceProperties");
    *properties = properties_of(&gpu->config);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_properties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceProperties2");
    properties->properties = properties_of(&gpu->config);
    VkPhysicalDeviceIDProperties *identity = OUTPUT(properties->pNext, PHYSICAL_DEVICE_ID_PROPERTIES);
    if (identity) {
        memset(identity->deviceUUID, gpu->config.uuid, VK_UUID_SIZE);
        memset(identity->driverUUID, gpu->config.driver_uuid, VK_UUID_SIZE);
        memcpy(identity->deviceLUID, &gpu->config.luid, VK_LUID_SIZE);
        identity->deviceLUIDValid = gpu->config.luid != 0;
        identity->deviceNodeMask = 1;
    }
    VkPhysicalDeviceMaintenance3Properties *third = OUTPUT(properties->pNext, PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
    if (third)
        third->maxMemoryAllocationSize = gpu->config.max_allocation_size;
    VkPhysicalDeviceMaintenance4Properties *fourth =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES);
    if (fourth && REQUIRE(gpu, gpu->config.api_version >= VK_API_VERSION_1_3 || sim_vk_has(gpu, SIM_VK_MAINTENANCE4),
                          "maintenance4's properties are asked of a device that lacks it"))
        fourth->maxBufferSize = gpu->config.max_allocation_size;
    VkPhysicalDeviceExternalMemoryHostPropertiesEXT *host =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT);
    if (host)
        host->minImportedHostPointerAlignment = 4096;
    VkPhysicalDeviceAccelerationStructurePropertiesKHR *builds =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR);
    if (builds)
        builds->minAccelerationStructureScratchOffsetAlignment = SIM_VK_SCRATCH_ALIGNMENT;
    VkPhysicalDeviceRayTracingPipelinePropertiesKHR *tables =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR);
    if (tables)
        tables->shaderGroupBaseAlignment = SIM_VK_SHADER_TABLE_ALIGNMENT;
    VkPhysicalDeviceDescriptorBufferPropertiesEXT *descriptors =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT);
    if (descriptors)
        descriptors->descriptorBufferOffsetAlignment = SIM_VK_DESCRIPTOR_ALIGNMENT;
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_memory_properties2(VkPhysicalDevice device,
                                                         VkPhysicalDeviceMemoryProperties2 *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceMemoryProperties2");
    const sim_vk_config *config = &gpu->config;
    properties->memoryProperties = config->memory;
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget =
        OUTPUT(properties->pNext, PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    if (budget && REQUIRE(gpu, sim_vk_has(gpu, SIM_VK_BUDGET), "the budget is asked of a device that has none")) {
        for (uint32_t heap = 0; heap < VK_MAX_MEMORY_HEAPS; heap++) {
            const uint64_t given = config->budgets[heap];
            budget->heapBudget[heap] = given ? given : config->memory.memoryHeaps[heap].size;
            budget->heapUsage[heap] = gpu->driver.heap_bytes[heap] + config->outside_usage[heap];
        }
    }
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_memory_properties(VkPhysicalDevice device,
                                                        VkPhysicalDeviceMemoryProperties *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceMemoryProperties");
    *properties = gpu->config.memory;
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_queue_families(VkPhysicalDevice device, uint32_t *count,
                                                     VkQueueFamilyProperties *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceQueueFamilyProperties");
    const VkQueueFamilyProperties families[] = {
        {VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT, SIM_VK_QUEUES_PER_FAMILY, 0, {1, 1, 1}},
        {VK_QUEUE_TRANSFER_BIT, SIM_VK_QUEUES_PER_FAMILY, 0, gpu->config.transfer_granule},
    };
    if (!properties || *count > 2)
        *count = 2;
    if (properties)
        memcpy(properties, families, *count * sizeof families[0]);
    sim_leave(&gpu->driver);
}

VkExternalMemoryHandleTypeFlags sim_vk_handle_types(const sim_vk *gpu)
{
    const VkFlags win32 = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT |
                          VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT | SIM_VK_D3D_RESOURCES;
    return (sim_vk_has(gpu, SIM_VK_MEMORY_WIN32) ? win32 : 0U) |
           (sim_vk_has(gpu, SIM_VK_MEMORY_FD) ? VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT : 0U) |
           (sim_vk_has(gpu, SIM_VK_DMA_BUF) ? VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT : 0U) |
           (sim_vk_has(gpu, SIM_VK_HOST_POINTER) ? VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT : 0U);
}

static VkExternalMemoryProperties external_properties(sim_vk *gpu, VkExternalMemoryHandleTypeFlags type)
{
    CHECK(gpu, xh_is_power_of_two_or_zero(type), "several handle types are asked about at once");
    if (!(type & sim_vk_handle_types(gpu)))
        return (VkExternalMemoryProperties){.compatibleHandleTypes = type};
    if (type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT)
        return (VkExternalMemoryProperties){VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, 0, type};
    const VkFlags dedicated =
        gpu->config.dedicated_only || (type & SIM_VK_D3D_RESOURCES) ? VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT : 0;
    return (VkExternalMemoryProperties){gpu->config.external_features | dedicated, type, type};
}

VkResult sim_vk_image_limits(const sim_vk *gpu, const VkPhysicalDeviceImageFormatInfo2 *info,
                             VkImageFormatProperties *limits)
{
    const bool colour = sim_vk_aspects(info->format) == VK_IMAGE_ASPECT_COLOR_BIT;
    const bool compressed = info->format >= VK_FORMAT_BC1_RGB_UNORM_BLOCK && info->format <= VK_FORMAT_BC7_SRGB_BLOCK;
    const bool linear = info->tiling == VK_IMAGE_TILING_LINEAR;
    const bool flat = info->type == VK_IMAGE_TYPE_2D, solid = info->type == VK_IMAGE_TYPE_3D;
    VkImageUsageFlags forbidden = colour ? VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT : 0;
    if (!colour || compressed)
        forbidden |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_STORAGE_BIT;
    *limits = (VkImageFormatProperties){0};
    if (info->format == VK_FORMAT_UNDEFINED || info->format == gpu->config.unsupported_format ||
        (info->usage & forbidden) || (linear && (!colour || !flat)) || (solid && !colour))
        return VK_ERROR_FORMAT_NOT_SUPPORTED;
    const bool multisampled = flat && !linear && !compressed && !(info->flags & VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT) &&
                              !(info->usage & VK_IMAGE_USAGE_STORAGE_BIT);
    *limits = (VkImageFormatProperties){
        .maxExtent = solid ? (VkExtent3D){2048, 2048, 2048} : (VkExtent3D){16384, flat ? 16384 : 1, 1},
        .maxMipLevels = linear ? 1 : 15 - 3 * (uint32_t)solid,
        .maxArrayLayers = linear || solid ? 1 : 2048,
        .sampleCounts = multisampled ? 0xF : VK_SAMPLE_COUNT_1_BIT,
        .maxResourceSize = UINT64_C(1) << 40,
    };
    return VK_SUCCESS;
}

static VKAPI_ATTR VkResult VKAPI_CALL get_image_format2(VkPhysicalDevice device,
                                                        const VkPhysicalDeviceImageFormatInfo2 *info,
                                                        VkImageFormatProperties2 *properties)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkGetPhysicalDeviceImageFormatProperties2");
    CHECK(gpu, info->usage != 0, "an image format is asked about with no usage");
    if (result == VK_SUCCESS)
        result = sim_vk_image_limits(gpu, info, &properties->imageFormatProperties);
    const VkPhysicalDeviceImageDrmFormatModifierInfoEXT *modifier =
        FIND(info->pNext, PHYSICAL_DEVICE_IMAGE_DRM_FORMAT_MODIFIER_INFO_EXT);
    CHECK(gpu, !modifier == (info->tiling != VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT),
          "a query's tiling does not match its modifier");
    if (result == VK_SUCCESS && modifier && !sim_vk_allows_modifier(gpu, info, modifier->drmFormatModifier))
        result = VK_ERROR_FORMAT_NOT_SUPPORTED;
    const VkPhysicalDeviceExternalImageFormatInfo *external =
        FIND(info->pNext, PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    if (result != VK_SUCCESS || !external || !external->handleType)
        return sim_vk_leave(gpu, result);
    const VkExternalMemoryProperties found = external_properties(gpu, external->handleType);
    VkExternalImageFormatProperties *answer = OUTPUT(properties->pNext, EXTERNAL_IMAGE_FORMAT_PROPERTIES);
    if (answer)
        answer->externalMemoryProperties = found;
    return sim_vk_leave(gpu, found.externalMemoryFeatures ? VK_SUCCESS : VK_ERROR_FORMAT_NOT_SUPPORTED);
}

static VKAPI_ATTR void VKAPI_CALL get_external_buffer(VkPhysicalDevice device,
                                                      const VkPhysicalDeviceExternalBufferInfo *info,
                                                      VkExternalBufferProperties *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceExternalBufferProperties");
    properties->externalMemoryProperties = external_properties(gpu, info->handleType);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR void VKAPI_CALL get_external_semaphore(VkPhysicalDevice device,
                                                         const VkPhysicalDeviceExternalSemaphoreInfo *info,
                                                         VkExternalSemaphoreProperties *properties)
{
    sim_vk *gpu = enter(device, "vkGetPhysicalDeviceExternalSemaphoreProperties");
    const bool is_fd = info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    const bool is_sync_file = info->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT;
    const bool able = sim_vk_has(gpu, is_sync_file ? SIM_VK_SYNC_FILES
                                      : is_fd      ? SIM_VK_SEMAPHORE_FD
                                                   : SIM_VK_SEMAPHORE_WIN32);
    properties->compatibleHandleTypes = properties->exportFromImportedHandleTypes = able ? info->handleType : 0;
    properties->externalSemaphoreFeatures =
        able ? VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT : 0;
    sim_leave(&gpu->driver);
}

const sim_vk_entry sim_vk_physical_entries[] = {
    ENTRY_1_0(GetPhysicalDeviceProperties, get_properties),
    ENTRY_1_1(GetPhysicalDeviceProperties2, get_properties2),
    ENTRY_1_0(GetPhysicalDeviceMemoryProperties, get_memory_properties),
    ENTRY_1_1(GetPhysicalDeviceMemoryProperties2, get_memory_properties2),
    ENTRY_1_0(GetPhysicalDeviceQueueFamilyProperties, get_queue_families),
    ENTRY_1_1(GetPhysicalDeviceImageFormatProperties2, get_image_format2),
    ENTRY_1_1(GetPhysicalDeviceExternalBufferProperties, get_external_buffer),
    ENTRY_1_1(GetPhysicalDeviceExternalSemaphoreProperties, get_external_semaphore),
    {0},
};
