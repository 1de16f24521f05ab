/* What a Vulkan device brings to sharing: extensions, entry points and its identity. */
#include "vulkan/share_device.h"

#include <string.h>

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "vulkan/external.h"
#include "vulkan/loader.h"

/* More than any loader lists. */
#define MAX_PHYSICAL_DEVICES 64

xh_extension_list xh_vk_sharing_extensions(void)
{
    static const char *const names[] = {
#ifdef _WIN32
        VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_WIN32_EXTENSION_NAME,
        VK_KHR_WIN32_KEYED_MUTEX_EXTENSION_NAME,
#else
        VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,        VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME,
        VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME,   VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME,
        VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME,
#endif
        VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME,    VK_KHR_IMAGE_FORMAT_LIST_EXTENSION_NAME,
        VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME,
    };
    return (xh_extension_list){names, (uint32_t)XH_COUNT_OF(names)};
}

VkExternalMemoryHandleTypeFlagBits xh_vk_memory_handle_type(xh_handle_type type)
{
    static const VkExternalMemoryHandleTypeFlagBits native_types[] = {
        [XH_HANDLE_OPAQUE_FD] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT,
        [XH_HANDLE_DMA_BUF] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT,
        [XH_HANDLE_OPAQUE_WIN32] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT,
        [XH_HANDLE_D3D12_RESOURCE] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
        [XH_HANDLE_D3D12_HEAP] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT,
        [XH_HANDLE_D3D11_TEXTURE] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT,
        [XH_HANDLE_D3D11_TEXTURE_KMT] = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT,
    };
    return native_types[(uint32_t)type < XH_COUNT_OF(native_types) ? type : XH_HANDLE_NONE];
}

bool xh_vk_driver_lacks(const xh_vk_allocator *allocator, const char *extension)
{
    xh_vk_loader loader = {.allocator = allocator};
    const PFN_vkEnumerateDeviceExtensionProperties enumerate =
        XH_VK_LOAD(&loader, INSTANCE, EnumerateDeviceExtensionProperties, VK_API_VERSION_1_0);
    const xh_host_allocator *host = &allocator->common.settings.host;
    uint32_t count = 0;
    VkExtensionProperties *listed = NULL;
    if (enumerate != NULL && enumerate(allocator->physical_device, NULL, &count, NULL) == VK_SUCCESS)
        listed = xh_host_allocate(host, (count + (size_t)1) * sizeof *listed);
    bool is_lacking = listed != NULL && enumerate(allocator->physical_device, NULL, &count, listed) == VK_SUCCESS;
    for (uint32_t i = 0; is_lacking && i < count; i++)
        is_lacking = strcmp(listed[i].extensionName, extension) != 0;
    xh_host_free(host, listed);
    return is_lacking;
}

xh_result xh_vk_explain_missing(const xh_vk_allocator *allocator, const char *extension)
{
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "sharing needs %s, which %s", extension,
                   xh_vk_driver_lacks(allocator, extension) ? "this driver does not have"
                                                            : "device_create_info does not enable");
}

xh_result xh_vk_check_handle_types(const xh_vk_allocator *allocator, VkExternalMemoryHandleTypeFlags types)
{
    const xh_vk_features *on = &allocator->features;
    const char *missing = NULL;
    if ((types & ~(uint32_t)(XH_VK_FD_TYPES | XH_VK_NT_TYPES | XH_VK_KMT_TYPES | XH_VK_HOST_TYPES)) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "handle types 0x%" PRIx32 " hold one that crossheap does not know", types);
    if ((types & XH_VK_FD_TYPES) != 0 && !on->external_memory_fd)
        missing = VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME;
    else if ((types & VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT) != 0 && !on->external_memory_dma_buf)
        missing = VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME;
    else if ((types & (XH_VK_NT_TYPES | XH_VK_KMT_TYPES)) != 0 && !on->external_memory_win32)
        missing = VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME;
    else if ((types & XH_VK_HOST_TYPES) != 0 && !on->external_memory_host)
        missing = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
    return missing != NULL ? xh_vk_explain_missing(allocator, missing) : XH_OK;
}

#define LOAD_DEVICE(name) (external->name = XH_VK_LOAD(loader, DEVICE, name, VK_API_VERSION_1_0))

static void load_memory(xh_vk_loader *loader, xh_vk_external *external)
{
    const xh_vk_allocator *allocator = loader->allocator;
    external->GetPhysicalDeviceExternalBufferProperties =
        XH_VK_LOAD(loader, INSTANCE, GetPhysicalDeviceExternalBufferProperties, VK_API_VERSION_1_1);
    if (allocator->vk.GetPhysicalDeviceProperties2 == NULL ||
        allocator->vk.GetPhysicalDeviceImageFormatProperties2 == NULL) {
        loader->missing = "vkGetPhysicalDeviceImageFormatProperties2, of Vulkan 1.1";
        return;
    }
    LOAD_DEVICE(CmdPipelineBarrier);
    const PFN_vkGetPhysicalDeviceQueueFamilyProperties get_families =
        XH_VK_LOAD(loader, INSTANCE, GetPhysicalDeviceQueueFamilyProperties, VK_API_VERSION_1_0);
    if (get_families != NULL)
        get_families(allocator->physical_device, &external->family_count, NULL);
    if (allocator->features.external_memory_fd) {
        LOAD_DEVICE(GetMemoryFdKHR);
        LOAD_DEVICE(GetMemoryFdPropertiesKHR);
    }
    if (allocator->features.drm_format_modifier) {
        LOAD_DEVICE(GetImageDrmFormatModifierPropertiesEXT);
        LOAD_DEVICE(GetImageSubresourceLayout);
        external->GetPhysicalDeviceFormatProperties2 =
            XH_VK_LOAD(loader, INSTANCE, GetPhysicalDeviceFormatProperties2, VK_API_VERSION_1_1);
    }
    if (allocator->features.external_memory_win32) {
        LOAD_DEVICE(GetMemoryWin32HandleKHR);
        LOAD_DEVICE(GetMemoryWin32HandlePropertiesKHR);
    }
    if (allocator->features.external_memory_host) {
        LOAD_DEVICE(GetMemoryHostPointerPropertiesEXT);
        VkPhysicalDeviceExternalMemoryHostPropertiesEXT host = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_MEMORY_HOST_PROPERTIES_EXT};
        VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &host};
        allocator->vk.GetPhysicalDeviceProperties2(allocator->physical_device, &all);
        external->host_pointer_alignment = xh_max(host.minImportedHostPointerAlignment, 1);
    }
}

static VkExternalSemaphoreFeatureFlags query_semaphore(xh_vk_loader *loader, VkExternalSemaphoreHandleTypeFlagBits type,
                                                       bool is_timeline)
{
    const VkSemaphoreTypeCreateInfo timeline = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                                .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkPhysicalDeviceExternalSemaphoreInfo info = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO,
        .pNext = is_timeline ? &timeline : NULL,
        .handleType = type,
    };
    VkExternalSemaphoreProperties properties = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    const PFN_vkGetPhysicalDeviceExternalSemaphoreProperties query =
        XH_VK_LOAD(loader, INSTANCE, GetPhysicalDeviceExternalSemaphoreProperties, VK_API_VERSION_1_1);
    if (query != NULL)
        query(loader->allocator->physical_device, &info, &properties);
    return properties.externalSemaphoreFeatures;
}

static void query_timeline(xh_vk_loader *loader, xh_vk_external *external, xh_handle_type type)
{
    VkExternalSemaphoreFeatureFlags features = query_semaphore(loader, xh_vk_semaphore_handle_type(type), true);
    /* AMD's Windows driver imports an ID3D12Fence as a timeline, but denies it when asked about one (see Granite's
     * vulkan/device.cpp). */
    if (type == XH_HANDLE_D3D12_FENCE && (features & VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT) == 0)
        features = query_semaphore(loader, xh_vk_semaphore_handle_type(type), false);
    external->timeline_features[type - XH_HANDLE_TIMELINE_FD] = features;
}

static void load_semaphores(xh_vk_loader *loader, xh_vk_external *external)
{
    const xh_vk_features *features = &loader->allocator->features;
    if (!features->external_semaphore_fd && !features->external_semaphore_win32)
        return;
    LOAD_DEVICE(CreateSemaphore);
    LOAD_DEVICE(DestroySemaphore);
    if (features->external_semaphore_fd) {
        LOAD_DEVICE(GetSemaphoreFdKHR);
        LOAD_DEVICE(ImportSemaphoreFdKHR);
        external->sync_file_features = query_semaphore(loader, VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT, false);
    }
    if (!features->timeline_semaphore)
        return;
    external->GetSemaphoreCounterValue = XH_VK_LOAD(loader, DEVICE, GetSemaphoreCounterValue, VK_API_VERSION_1_2);
    external->WaitSemaphores = XH_VK_LOAD(loader, DEVICE, WaitSemaphores, VK_API_VERSION_1_2);
    external->SignalSemaphore = XH_VK_LOAD(loader, DEVICE, SignalSemaphore, VK_API_VERSION_1_2);
    if (features->external_semaphore_fd)
        query_timeline(loader, external, XH_HANDLE_TIMELINE_FD);
    if (features->external_semaphore_win32) {
        LOAD_DEVICE(GetSemaphoreWin32HandleKHR);
        LOAD_DEVICE(ImportSemaphoreWin32HandleKHR);
        query_timeline(loader, external, XH_HANDLE_TIMELINE_WIN32);
        query_timeline(loader, external, XH_HANDLE_D3D12_FENCE);
    }
}

xh_result xh_vk_get_external(xh_allocator *allocator, const xh_vk_external **external)
{
    *external = xh_vk_external_of(allocator);
    if (*external != NULL)
        return XH_OK;
    xh_vk_external loaded = {0};
    xh_vk_loader loader = {.allocator = xh_vk(allocator)};
    load_memory(&loader, &loaded);
    load_semaphores(&loader, &loaded);
    const xh_result result = xh_vk_check_loaded(&loader);
    if (result != XH_OK)
        return result;
    xh_vk_external *kept = xh_host_allocate(&allocator->settings.host, sizeof *kept);
    if (kept == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *kept = loaded;
    *external = xh_publish_sharing(allocator, kept);
    return XH_OK;
}

xh_device_id xh_vk_device_id(const VkPhysicalDeviceIDProperties *identity)
{
    xh_device_id id = {{0}, {0}, {0}};
    memcpy(id.device_uuid, identity->deviceUUID, sizeof id.device_uuid);
    memcpy(id.driver_uuid, identity->driverUUID, sizeof id.driver_uuid);
    if (identity->deviceLUIDValid)
        memcpy(id.luid, identity->deviceLUID, sizeof id.luid);
    return id;
}

xh_device_id xh_vk_query_device_id(PFN_vkGetPhysicalDeviceProperties2 get_properties, VkPhysicalDevice device)
{
    VkPhysicalDeviceIDProperties identity = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &identity};
    get_properties(device, &all);
    return xh_vk_device_id(&identity);
}

xh_result xh_vk_find_device(VkInstance instance, PFN_vkGetInstanceProcAddr get_instance_proc_addr,
                            const xh_device_id *id, VkPhysicalDevice *physical_device)
{
    if (physical_device == NULL)
        return XH_FAIL_NULL("physical_device");
    *physical_device = VK_NULL_HANDLE;
    if (instance == VK_NULL_HANDLE || id == NULL)
        return XH_FAIL_NULL(id == NULL ? "id" : "instance");
    if (get_instance_proc_addr == NULL)
        return XH_FAIL_NULL("get_instance_proc_addr");
    const PFN_vkEnumeratePhysicalDevices enumerate =
        (PFN_vkEnumeratePhysicalDevices)get_instance_proc_addr(instance, "vkEnumeratePhysicalDevices");
    const PFN_vkGetPhysicalDeviceProperties2 get_properties =
        (PFN_vkGetPhysicalDeviceProperties2)get_instance_proc_addr(instance, "vkGetPhysicalDeviceProperties2");
    if (enumerate == NULL || get_properties == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "instance is older than Vulkan 1.1");

    VkPhysicalDevice devices[MAX_PHYSICAL_DEVICES];
    uint32_t count = MAX_PHYSICAL_DEVICES;
    const VkResult result = enumerate(instance, &count, devices);
    if (result < VK_SUCCESS)
        return xh_vk_fail(result, "vkEnumeratePhysicalDevices");
    for (uint32_t i = 0; i < count; i++) {
        const xh_device_id candidate = xh_vk_query_device_id(get_properties, devices[i]);
        if (xh_is_same_device(id, &candidate)) {
            *physical_device = devices[i];
            return XH_OK;
        }
    }
    return XH_FAIL(XH_ERROR_DEVICE_MISMATCH, "none of the instance's %" PRIu32 " devices has this id", count);
}
