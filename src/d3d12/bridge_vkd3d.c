/* A Vulkan allocator and queues on vkd3d's own device. */
#include "d3d12/bridge.h"

#include <stdio.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "d3d12/library.h"

xh_extension_list xh_vkd3d_instance_extensions(void)
{
    static const char *const names[] = {
        VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME,
        VK_KHR_EXTERNAL_MEMORY_CAPABILITIES_EXTENSION_NAME,
        VK_KHR_EXTERNAL_SEMAPHORE_CAPABILITIES_EXTENSION_NAME,
    };
    return (xh_extension_list){names, (uint32_t)XH_COUNT_OF(names)};
}

xh_extension_list xh_vkd3d_device_extensions(void)
{
    static const char *const names[] = {
        VK_KHR_GET_MEMORY_REQUIREMENTS_2_EXTENSION_NAME,
        VK_KHR_DEDICATED_ALLOCATION_EXTENSION_NAME,
        VK_KHR_BIND_MEMORY_2_EXTENSION_NAME,
        VK_KHR_IMAGE_FORMAT_LIST_EXTENSION_NAME,
        VK_KHR_MAINTENANCE_3_EXTENSION_NAME,
        VK_KHR_EXTERNAL_MEMORY_EXTENSION_NAME,
        VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
        VK_KHR_EXTERNAL_SEMAPHORE_EXTENSION_NAME,
        VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME,
        VK_KHR_SAMPLER_YCBCR_CONVERSION_EXTENSION_NAME, /* which the modifiers depend on */
        VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME,
        VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME,
        VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME,
    };
    return (xh_extension_list){names, (uint32_t)XH_COUNT_OF(names)};
}

static PFN_vkGetInstanceProcAddr find_loader(void)
{
    return (PFN_vkGetInstanceProcAddr)xh_find_function(XH_VULKAN_LOADER, "vkGetInstanceProcAddr");
}

static VkInstance instance_of(ID3D12Device *device)
{
    return vkd3d_instance_get_vk_instance(vkd3d_instance_from_device(device));
}

void xh_name_vkd3d_device(ID3D12Device *device, xh_device_info *info)
{
    const PFN_vkGetInstanceProcAddr find = find_loader();
    if (find == NULL)
        return;
    VkPhysicalDeviceProperties properties;
    ((PFN_vkGetPhysicalDeviceProperties)find(instance_of(device), "vkGetPhysicalDeviceProperties"))(
        vkd3d_get_vk_physical_device(device), &properties);
    snprintf(info->name, sizeof info->name, "%s", properties.deviceName);
}

static xh_result describe_vulkan(ID3D12Device *device, xh_vk_allocator_desc *desc, xh_vk_features *features)
{
    *desc = (xh_vk_allocator_desc){
        .instance = instance_of(device),
        .physical_device = vkd3d_get_vk_physical_device(device),
        .device = vkd3d_get_vk_device(device),
        .get_instance_proc_addr = find_loader(),
        .api_version = VK_API_VERSION_1_0,
    };
    if (desc->get_instance_proc_addr == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "sharing on vkd3d needs it to run on " XH_VULKAN_LOADER);

    /* vkd3d does not tell what it enabled, but only those extensions have entry points. */
    const PFN_vkGetDeviceProcAddr find =
        (PFN_vkGetDeviceProcAddr)desc->get_instance_proc_addr(desc->instance, "vkGetDeviceProcAddr");
    if (find(desc->device, "vkGetMemoryFdKHR") == NULL || find(desc->device, "vkBindImageMemory2KHR") == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "sharing on vkd3d needs VK_KHR_external_memory_fd and the rest of "
                                             "xh_vkd3d_device_extensions. Either the driver lacks them, or the device "
                                             "was not created by xh_d3d12_create_device");
    const bool has_fences =
        find(desc->device, "vkGetSemaphoreFdKHR") != NULL && find(desc->device, "vkWaitSemaphoresKHR") != NULL;
    *features =
        (xh_vk_features){.dedicated_allocation = true,
                         .bind_memory2 = true,
                         .external_memory_fd = true,
                         .drm_format_modifier = find(desc->device, "vkGetImageDrmFormatModifierPropertiesEXT") != NULL,
                         .external_semaphore_fd = has_fences,
                         .timeline_semaphore = has_fences};
    return XH_OK;
}

xh_result xh_identify_vkd3d_device(ID3D12Device *device, xh_device_id *id)
{
    xh_vk_allocator_desc desc;
    xh_vk_features features;
    const xh_result result = describe_vulkan(device, &desc, &features);
    if (result != XH_OK)
        return result;
    const char *name = "vkGetPhysicalDeviceProperties2KHR";
    const PFN_vkVoidFunction query = desc.get_instance_proc_addr(desc.instance, name);
    if (query == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "sharing on vkd3d needs %s, of xh_vkd3d_instance_extensions", name);
    *id = xh_vk_query_device_id((PFN_vkGetPhysicalDeviceProperties2)query, desc.physical_device);
    return XH_OK;
}

static xh_result create_allocator(ID3D12Device *device, xh_bridge *bridge)
{
    xh_vk_allocator_desc desc;
    xh_vk_features features;
    xh_result result = describe_vulkan(device, &desc, &features);
    desc.settings.host = bridge->host;
    if (result == XH_OK)
        result = xh_vk_create_with_features(&desc, &features, &bridge->vulkan);
    if (result != XH_OK || !features.drm_format_modifier)
        return result;
    /* These two have no entry points. They are asked for with the modifiers, so are on if the driver has them. */
    xh_vk_allocator *vulkan = xh_vk(bridge->vulkan);
    vulkan->features.external_memory_dma_buf =
        !xh_vk_driver_lacks(vulkan, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME);
    vulkan->features.queue_family_foreign = !xh_vk_driver_lacks(vulkan, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME);
    return XH_OK;
}

static void lock_queue(void *queue)
{
    vkd3d_acquire_vk_queue(queue);
}

static void unlock_queue(void *queue)
{
    vkd3d_release_vk_queue(queue);
}

static xh_result create_queue(ID3D12Device *device, xh_bridge *bridge, D3D12_COMMAND_LIST_TYPE type)
{
    ID3D12CommandQueue *native = NULL;
    const HRESULT created = ID3D12Device_CreateCommandQueue(device, &(D3D12_COMMAND_QUEUE_DESC){.Type = type},
                                                            XH_IID(CommandQueue), (void **)&native);
    if (FAILED(created))
        return xh_d3d12_fail(created, "CreateCommandQueue");
    bridge->native_queues[type] = native;
    const xh_vk_queue_desc desc = {
        .queue = vkd3d_acquire_vk_queue(native),
        .family = vkd3d_get_vk_queue_family_index(native),
        .settings = {.lock = lock_queue, .unlock = unlock_queue, .context = native},
    };
    vkd3d_release_vk_queue(native);
    return xh_vk_create_queue(bridge->vulkan, &desc, &bridge->queues[type]);
}

xh_result xh_get_bridge(xh_allocator *allocator, xh_bridge **bridge)
{
    *bridge = xh_load_pointer(&allocator->sharing);
    if (*bridge != NULL)
        return XH_OK;
    xh_bridge *made = xh_host_allocate(&allocator->settings.host, sizeof *made);
    if (made == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    made->host = allocator->settings.host;
    xh_store_u32(&made->references, 1);
    ID3D12Device *device = xh_d3d12(allocator)->device;
    xh_result result = create_allocator(device, made);
    for (int type = 0; type < XH_BRIDGE_QUEUE_COUNT && result == XH_OK; type++) {
        if (type != D3D12_COMMAND_LIST_TYPE_BUNDLE)
            result = create_queue(device, made, (D3D12_COMMAND_LIST_TYPE)type);
    }
    if (result == XH_OK)
        *bridge = xh_publish_sharing(allocator, made);
    else
        xh_release_bridge(made);
    return result;
}

void xh_release_bridge(xh_bridge *bridge)
{
    if (xh_add_u32(&bridge->references, UINT32_MAX) != 1)
        return;
    for (int type = 0; type < XH_BRIDGE_QUEUE_COUNT; type++)
        xh_destroy_queue(bridge->queues[type]);
    xh_destroy_allocator(bridge->vulkan);
    /* Last, as these keep the device alive. */
    for (int type = 0; type < XH_BRIDGE_QUEUE_COUNT; type++)
        xh_com_release(bridge->native_queues[type]);
    const xh_host_allocator host = bridge->host;
    xh_host_free(&host, bridge);
}
