/* Finding entry points. */
#include <stdio.h>

#include "common/util/error.h"
#include "vulkan/device.h"

enum {
    MAX_FUNCTION_NAME = 96
};

PFN_vkVoidFunction xh_vk_load(xh_vk_loader *loader, xh_vk_level level, const char *name, uint32_t version)
{
    const xh_vk_allocator *allocator = loader->allocator;
    char spelling[MAX_FUNCTION_NAME];
    (void)snprintf(spelling, sizeof spelling, "%s%s", name, allocator->api_version >= version ? "" : "KHR");
    const PFN_vkVoidFunction function = level == XH_VK_LEVEL_INSTANCE
                                            ? allocator->get_instance_proc_addr(allocator->instance, spelling)
                                            : allocator->vk.GetDeviceProcAddr(allocator->device, spelling);
    if (function == NULL)
        loader->missing = name;
    return function;
}

xh_result xh_vk_check_loaded(const xh_vk_loader *loader)
{
    if (loader->missing == NULL)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED,
                   "desc.get_instance_proc_addr leads to no %s: is device_create_info the device's own?",
                   loader->missing);
}
