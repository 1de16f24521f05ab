/* A vkd3d device, on a Vulkan device with the extensions and the feature that sharing needs. */
#include "d3d12/new_device.h"

#include <string.h>
#include <sys/eventfd.h>
#include <vkd3d.h>

#include "common/util/arithmetic.h"
#include "d3d12/library.h"

#define MAX_ADAPTERS 64
#define MAX_SHARING_EXTENSIONS 32

/* vkd3d gives its callbacks no context. It calls the two below only while it creates the device, on this thread. */
static XH_THREAD_LOCAL PFN_vkGetInstanceProcAddr next_get_instance_proc_addr;
static XH_THREAD_LOCAL PFN_vkCreateDevice next_create_device;

static bool lacks_timeline_feature(const VkDeviceCreateInfo *info)
{
    for (const VkBaseInStructure *next = info->pNext; next != NULL; next = next->pNext) {
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES ||
            next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES)
            return false;
    }
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        if (strcmp(info->ppEnabledExtensionNames[i], VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME) == 0)
            return true;
    }
    return false;
}

/* vkd3d 1.2 takes extensions but no features, and a shared fence needs timeline semaphores. */
static VKAPI_ATTR VkResult VKAPI_CALL create_device_with_timelines(VkPhysicalDevice physical_device,
                                                                   const VkDeviceCreateInfo *info,
                                                                   const VkAllocationCallbacks *callbacks,
                                                                   VkDevice *device)
{
    const VkPhysicalDeviceTimelineSemaphoreFeatures timelines = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
        .pNext = (void *)info->pNext,
        .timelineSemaphore = VK_TRUE,
    };
    VkDeviceCreateInfo extended = *info;
    if (lacks_timeline_feature(info))
        extended.pNext = &timelines;
    return next_create_device(physical_device, &extended, callbacks, device);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_proc_addr(VkInstance instance, const char *name)
{
    const PFN_vkVoidFunction function = next_get_instance_proc_addr(instance, name);
    if (function == NULL || strcmp(name, "vkCreateDevice") != 0)
        return function;
    next_create_device = (PFN_vkCreateDevice)function;
    return (PFN_vkVoidFunction)create_device_with_timelines;
}

/* vkd3d leaves the meaning of an event to its user. vkd3d-proton and WSL take an eventfd too. */
static HRESULT signal_event(HANDLE event)
{
    return event != NULL && eventfd_write((int)(intptr_t)event, 1) == 0 ? S_OK : E_INVALIDARG;
}

static xh_result create_instance(const xh_d3d12_device_desc *desc, struct vkd3d_instance **instance)
{
    const xh_extension_list sharing = xh_vkd3d_instance_extensions();
    const struct vkd3d_optional_instance_extensions_info optional = {
        .type = VKD3D_STRUCTURE_TYPE_OPTIONAL_INSTANCE_EXTENSIONS_INFO,
        .extensions = sharing.names,
        .extension_count = sharing.count,
    };
    const struct vkd3d_instance_create_info info = {
        .type = VKD3D_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .next = &optional,
        .pfn_signal_event = signal_event,
        .wchar_size = sizeof(WCHAR),
        .pfn_vkGetInstanceProcAddr = get_instance_proc_addr,
        .instance_extensions = desc->instance_extensions.names,
        .instance_extension_count = desc->instance_extensions.count,
    };
    return xh_d3d12_check_new_device(vkd3d_create_instance(&info, instance), "vkd3d_create_instance");
}

static int rank_of(VkInstance instance, VkPhysicalDevice adapter)
{
    VkPhysicalDeviceProperties properties;
    ((PFN_vkGetPhysicalDeviceProperties)next_get_instance_proc_addr(instance, "vkGetPhysicalDeviceProperties"))(
        adapter, &properties);
    switch (properties.deviceType) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return 3;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return 2;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return 0;
    default:
        return 1;
    }
}

static xh_result find_adapter(const xh_d3d12_device_desc *desc, VkInstance instance, VkPhysicalDevice *chosen)
{
    VkPhysicalDevice adapters[MAX_ADAPTERS];
    uint32_t count = MAX_ADAPTERS;
    const VkResult listed = ((PFN_vkEnumeratePhysicalDevices)next_get_instance_proc_addr(
        instance, "vkEnumeratePhysicalDevices"))(instance, &count, adapters);
    if (listed == VK_ERROR_OUT_OF_HOST_MEMORY)
        return XH_FAIL(XH_ERROR_OUT_OF_HOST_MEMORY, "vkEnumeratePhysicalDevices ran out of memory");
    if (listed < 0 || count == 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "Vulkan lists no device (VkResult %d): no driver is installed", listed);
    if (desc->adapter > count)
        return xh_d3d12_refuse_adapter(desc);
    *chosen = adapters[desc->adapter != 0 ? desc->adapter - 1 : 0];
    for (uint32_t i = 1; desc->adapter == 0 && i < count; i++) {
        if (rank_of(instance, adapters[i]) > rank_of(instance, *chosen))
            *chosen = adapters[i];
    }
    return XH_OK;
}

static xh_result create_device(const xh_d3d12_device_desc *desc, struct vkd3d_instance *instance,
                               VkPhysicalDevice adapter, ID3D12Device **device)
{
    const xh_extension_list sharing = xh_vkd3d_device_extensions();
    const char *names[1 + MAX_SHARING_EXTENSIONS] = {VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME};
    const uint32_t count = (uint32_t)xh_min(sharing.count, MAX_SHARING_EXTENSIONS);
    memcpy(names + 1, sharing.names, count * sizeof *names);
    const struct vkd3d_optional_device_extensions_info optional = {
        .type = VKD3D_STRUCTURE_TYPE_OPTIONAL_DEVICE_EXTENSIONS_INFO,
        .extensions = names,
        .extension_count = 1 + count,
    };
    const struct vkd3d_device_create_info info = {
        .type = VKD3D_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .next = &optional,
        .minimum_feature_level = desc->minimum_feature_level,
        .instance = instance,
        .vk_physical_device = adapter,
        .device_extensions = desc->device_extensions.names,
        .device_extension_count = desc->device_extensions.count,
    };
    return xh_d3d12_check_new_device(vkd3d_create_device(&info, XH_IID(Device), (void **)device),
                                     "vkd3d_create_device");
}

xh_result xh_d3d12_new_device(const xh_d3d12_device_desc *desc, ID3D12Device **device)
{
    next_get_instance_proc_addr =
        desc->get_instance_proc_addr != NULL
            ? desc->get_instance_proc_addr
            : (PFN_vkGetInstanceProcAddr)xh_load_function(XH_VULKAN_LOADER, "vkGetInstanceProcAddr");
    if (next_get_instance_proc_addr == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "the Vulkan loader, " XH_VULKAN_LOADER ", is not installed");
    struct vkd3d_instance *instance = NULL;
    xh_result result = create_instance(desc, &instance);
    if (result != XH_OK)
        return result;
    VkPhysicalDevice adapter = VK_NULL_HANDLE;
    result = find_adapter(desc, vkd3d_instance_get_vk_instance(instance), &adapter);
    if (result == XH_OK)
        result = create_device(desc, instance, adapter, device);
    vkd3d_instance_decref(instance);
    return result;
}
