/* The stand-in as a layer over Wine's Vulkan: its entry points, extensions and identity. */
#include "stand_in_parts.h"

enum {
    MAX_EXTENSIONS = 256,
    MAX_PHYSICAL_DEVICES = 32,
};

static const VkExtensionProperties added[] = {{VK_KHR_EXTERNAL_MEMORY_WIN32_EXTENSION_NAME, 1},
                                              {VK_KHR_EXTERNAL_SEMAPHORE_WIN32_EXTENSION_NAME, 1},
                                              {VK_KHR_WIN32_KEYED_MUTEX_EXTENSION_NAME, 1}};
static LUID luid;

PFN_vkVoidFunction wine_function(const char *name)
{
    return (PFN_vkVoidFunction)GetProcAddress(GetModuleHandleA("vulkan-1.dll"), name);
}

void *find_in_chain(const void *chain, VkStructureType type)
{
    const VkBaseInStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return (void *)link;
}

/* A GPU could not keep its images in host pages, so only lavapipe is listed. */
static VkResult VKAPI_CALL list_devices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    VkPhysicalDevice all[MAX_PHYSICAL_DEVICES];
    uint32_t total = MAX_PHYSICAL_DEVICES;
    const VkResult result = WINE(vkEnumeratePhysicalDevices)(instance, &total, all);
    for (uint32_t i = 0; result >= VK_SUCCESS && i < total; i++) {
        VkPhysicalDeviceProperties properties;
        WINE(vkGetPhysicalDeviceProperties)(all[i], &properties);
        if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
            continue;
        if (devices && *count == 0)
            return VK_INCOMPLETE;
        if (devices)
            devices[0] = all[i];
        *count = 1;
        return VK_SUCCESS;
    }
    report_broken("lavapipe is installed");
    return VK_ERROR_INITIALIZATION_FAILED;
}

static VkResult VKAPI_CALL list_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                                           VkExtensionProperties *extensions)
{
    const uint32_t room = *count;
    const VkResult result = WINE(vkEnumerateDeviceExtensionProperties)(device, layer, count, extensions);
    for (size_t i = 0; result == VK_SUCCESS && i < COUNT_OF(added); i++, ++*count) {
        if (extensions && *count == room)
            return VK_INCOMPLETE;
        if (extensions)
            extensions[*count] = added[i];
    }
    return result;
}

/* The driver gets the extensions for host pages in place of the added ones. */
static VkResult VKAPI_CALL create_device(VkPhysicalDevice physical_device, const VkDeviceCreateInfo *info,
                                         const VkAllocationCallbacks *callbacks, VkDevice *device)
{
    const char *names[MAX_EXTENSIONS] = {VK_KHR_EXTERNAL_MEMORY_EXTENSION_NAME,
                                         VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME};
    VkDeviceCreateInfo own = *info;
    own.ppEnabledExtensionNames = names;
    own.enabledExtensionCount = 2;
    tracked facts = {0};
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        const char *name = info->ppEnabledExtensionNames[i];
        if (strcmp(name, added[0].extensionName) == 0)
            facts.handle_types |= ENABLES_MEMORY;
        else if (strcmp(name, added[1].extensionName) == 0)
            facts.handle_types |= ENABLES_SEMAPHORES;
        else if (strcmp(name, added[2].extensionName) == 0)
            facts.handle_types |= ENABLES_KEYED_MUTEX;
        else if (strcmp(name, names[0]) != 0 && strcmp(name, names[1]) != 0)
            names[own.enabledExtensionCount++] = name;
    }
    const VkResult result = WINE(vkCreateDevice)(physical_device, &own, callbacks, device);
    if (result == VK_SUCCESS) {
        facts.object = (uintptr_t)*device;
        track(&facts);
    }
    return result;
}

static void VKAPI_CALL destroy_device(VkDevice device, const VkAllocationCallbacks *callbacks)
{
    untrack((uintptr_t)device);
    WINE(vkDestroyDevice)(device, callbacks);
}

static void VKAPI_CALL get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    WINE(vkGetPhysicalDeviceProperties2)(device, properties);
    VkPhysicalDeviceIDProperties *id = find_in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    if (id) {
        memcpy(id->deviceLUID, &luid, sizeof luid);
        id->deviceLUIDValid = VK_TRUE;
        id->deviceNodeMask = 1;
    }
}

static PFN_vkVoidFunction find_hook(const hook *hooks, const char *name)
{
    while (hooks->name && strcmp(hooks->name, name) != 0)
        hooks++;
    return hooks->function;
}

/* For vkd3d too. */
static const hook device_hooks[] = {
    HOOK(vkEnumeratePhysicalDevices, list_devices),
    HOOK(vkCreateDevice, create_device),
    HOOK(vkDestroyDevice, destroy_device),
    {0},
};

static PFN_vkVoidFunction own_function(const char *name)
{
    static const hook physical_hooks[] = {HOOK(vkEnumerateDeviceExtensionProperties, list_extensions),
                                          HOOK(vkGetPhysicalDeviceProperties2, get_properties),
                                          {0}};
    const hook *const tables[] = {physical_hooks, device_hooks, memory_hooks, semaphore_hooks};
    PFN_vkVoidFunction function = NULL;
    for (size_t i = 0; i < COUNT_OF(tables) && !function; i++)
        function = find_hook(tables[i], name);
    return function;
}

static PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char *name)
{
    const PFN_vkVoidFunction own = own_function(name), wine = WINE(vkGetDeviceProcAddr)(device, name);
    if (!strstr(name, "Win32Handle"))
        return wine && own ? own : wine;
    const uint32_t extension = strstr(name, "Memory") ? ENABLES_MEMORY : ENABLES_SEMAPHORES;
    return (find_tracked((uintptr_t)device)->handle_types & extension) != 0 ? own : NULL;
}

static PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetInstanceProcAddr") == 0)
        return (PFN_vkVoidFunction)instance_function;
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)device_function;
    const PFN_vkVoidFunction own = own_function(name), wine = WINE(vkGetInstanceProcAddr)(instance, name);
    return wine && own ? own : wine;
}

void install_vulkan(LUID adapter)
{
    luid = adapter;
    volkInitializeCustom(instance_function);
}

static PFN_vkVoidFunction VKAPI_CALL vkd3d_device_function(VkDevice device, const char *name)
{
    PFN_vkVoidFunction own = find_hook(vkd3d_hooks, name);
    if (!own)
        own = find_hook(device_hooks, name);
    return own ? own : WINE(vkGetDeviceProcAddr)(device, name);
}

PFN_vkVoidFunction VKAPI_CALL vkd3d_instance_function(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)vkd3d_device_function;
    const PFN_vkVoidFunction own = find_hook(device_hooks, name);
    return own ? own : WINE(vkGetInstanceProcAddr)(instance, name);
}
