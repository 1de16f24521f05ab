/* Finding entry points: in the caller's table, and then through vkGetInstanceProcAddr and vkGetDeviceProcAddr. */
#include "vulkan/loader.h"

#include <stdio.h>
#include <string.h>

#include "common/util/error.h"

#define MAX_GIVEN_FUNCTIONS 4096U
#define MAX_NAME_SIZE sizeof(((xh_vk_given_function *)NULL)->name)

xh_result xh_vk_check_given_functions(const xh_vk_allocator_desc *desc)
{
    if (desc->get_instance_proc_addr == NULL && desc->function_count == 0)
        return XH_FAIL_NULL("desc.get_instance_proc_addr");
    if (desc->get_instance_proc_addr != NULL && desc->instance == VK_NULL_HANDLE)
        return XH_FAIL_NULL("desc.instance");
    if (desc->function_count > MAX_GIVEN_FUNCTIONS)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "desc.function_count is %" PRIu32 ", above %u", desc->function_count,
                       MAX_GIVEN_FUNCTIONS);
    for (uint32_t i = 0; i < desc->function_count; i++) {
        const char *name = desc->functions != NULL ? desc->functions[i].name : NULL;
        if (name == NULL || strncmp(name, "vk", 2) != 0 || strlen(name) >= MAX_NAME_SIZE)
            return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                           "desc.functions[%" PRIu32 "].name is not that of a Vulkan function", i);
    }
    return XH_OK;
}

static PFN_vkVoidFunction find_given(const xh_vk_allocator *allocator, const char *name)
{
    const size_t length = strlen(name);
    for (uint32_t i = 0; i < allocator->given_function_count; i++) {
        const xh_vk_given_function *given = &allocator->given_functions[i];
        if (strncmp(given->name, name, length) == 0 &&
            (given->name[length] == '\0' || strcmp(given->name + length, "KHR") == 0))
            return given->function;
    }
    return NULL;
}

static PFN_vkVoidFunction ask_driver(const xh_vk_allocator *allocator, xh_vk_level level, const char *name)
{
    if (level == XH_VK_LEVEL_DEVICE)
        return allocator->vk.GetDeviceProcAddr != NULL ? allocator->vk.GetDeviceProcAddr(allocator->device, name)
                                                       : NULL;
    return allocator->get_instance_proc_addr != NULL ? allocator->get_instance_proc_addr(allocator->instance, name)
                                                     : NULL;
}

PFN_vkVoidFunction xh_vk_load(xh_vk_loader *loader, xh_vk_level level, const char *name, uint32_t version)
{
    const xh_vk_allocator *allocator = loader->allocator;
    char spelling[MAX_NAME_SIZE];
    (void)snprintf(spelling, sizeof spelling, "%s%s", name, allocator->api_version >= version ? "" : "KHR");
    PFN_vkVoidFunction function = find_given(allocator, name);
    if (function == NULL)
        function = ask_driver(allocator, level, spelling);
    if (function == NULL)
        loader->missing = name;
    return function;
}

xh_result xh_vk_check_loaded(const xh_vk_loader *loader)
{
    if (loader->missing == NULL)
        return XH_OK;
    if (loader->allocator->get_instance_proc_addr == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "desc.functions has no %s, and desc.get_instance_proc_addr is null",
                       loader->missing);
    return XH_FAIL(
        XH_ERROR_UNSUPPORTED,
        "desc.get_instance_proc_addr leads to no %s: are api_version and device_create_info the device's own?",
        loader->missing);
}

#define LOAD(loader, level, name, minor)                                                                               \
    (allocator->vk.name = XH_VK_LOAD(loader, level, name, VK_API_VERSION_1_##minor))
#define LOAD_ROW(name) LOAD(required, DEVICE, name, 0);

/* Loads `name` with a 2 at its end if `is_enabled`, and otherwise, or if that is missing, `name` itself. */
#define LOAD_PAIR(is_enabled, level, name)                                                                             \
    if (!(is_enabled) || LOAD(newer, level, name##2, 1) == NULL)                                                       \
    LOAD(required, level, name, 0)

static void load_core(xh_vk_allocator *allocator, xh_vk_loader *required, xh_vk_loader *newer)
{
    xh_vk_features *features = &allocator->features;
    const bool has_1_1 = allocator->api_version >= VK_API_VERSION_1_1;
    features->dedicated_allocation |= has_1_1;
    features->bind_memory2 |= has_1_1;
    LOAD(newer, INSTANCE, GetPhysicalDeviceProperties2, 1);
    LOAD(newer, INSTANCE, GetPhysicalDeviceImageFormatProperties2, 1);
    LOAD_PAIR(true, INSTANCE, GetPhysicalDeviceMemoryProperties);
    features->memory_budget &= allocator->vk.GetPhysicalDeviceMemoryProperties2 != NULL;

    XH_VK_DEVICE_FUNCTIONS(LOAD_ROW)
    LOAD_PAIR(features->dedicated_allocation, DEVICE, GetBufferMemoryRequirements);
    LOAD_PAIR(features->dedicated_allocation, DEVICE, GetImageMemoryRequirements);
    features->bind_memory2 = features->bind_memory2 && LOAD(newer, DEVICE, BindBufferMemory2, 1) != NULL &&
                             LOAD(newer, DEVICE, BindImageMemory2, 1) != NULL;
    if (!features->bind_memory2) {
        LOAD(required, DEVICE, BindBufferMemory, 0);
        LOAD(required, DEVICE, BindImageMemory, 0);
    }
}

xh_result xh_vk_load_functions(xh_vk_allocator *allocator, const xh_vk_allocator_desc *desc)
{
    for (uint32_t i = 0; i < desc->function_count; i++) {
        if (desc->functions[i].function == NULL)
            continue;
        xh_vk_given_function *copy = &allocator->given_functions[allocator->given_function_count++];
        (void)snprintf(copy->name, sizeof copy->name, "%s", desc->functions[i].name);
        copy->function = desc->functions[i].function;
    }
    xh_vk_loader required = {.allocator = allocator};
    xh_vk_loader optional = {.allocator = allocator};
    const bool can_ask = allocator->get_instance_proc_addr != NULL;
    LOAD(can_ask ? &required : &optional, INSTANCE, GetDeviceProcAddr, 0);
    LOAD(&required, INSTANCE, GetPhysicalDeviceProperties, 0);
    if (required.missing != NULL)
        return xh_vk_check_loaded(&required);
    VkPhysicalDeviceProperties properties;
    allocator->vk.GetPhysicalDeviceProperties(allocator->physical_device, &properties);
    allocator->api_version = (uint32_t)xh_min(allocator->api_version, properties.apiVersion);

    /* A driver that lacks what its version promises was described wrongly, while a table may simply be short. */
    load_core(allocator, &required, can_ask && allocator->api_version >= VK_API_VERSION_1_1 ? &required : &optional);
    if (allocator->features.buffer_device_address)
        LOAD(desc->function_count == 0 ? &required : &optional, DEVICE, GetBufferDeviceAddress, 2);
    if (allocator->features.pageable_memory)
        LOAD(&required, DEVICE, SetDeviceMemoryPriorityEXT, 0);
    /* The extension is the instance's, so it is the instance that gives null unless it is enabled. */
    LOAD(&optional, INSTANCE, SetDebugUtilsObjectNameEXT, 0);
    return xh_vk_check_loaded(&required);
}
