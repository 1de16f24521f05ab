/* Loading Vulkan's entry points. */
#ifndef XH_VULKAN_LOADER_H
#define XH_VULKAN_LOADER_H

#include "vulkan/device.h"

typedef enum xh_vk_level {
    XH_VK_LEVEL_INSTANCE,
    XH_VK_LEVEL_DEVICE,
} xh_vk_level;

/* The loading of one table, which remembers an entry point that should be there and is not. */
typedef struct xh_vk_loader {
    const xh_vk_allocator *allocator;
    const char *missing;
} xh_vk_loader;

/* An entry point that became core in `version`, under its core name or with KHR appended. Null if it is missing. An
 * extension's own has one name, like those of Vulkan 1.0. */
PFN_vkVoidFunction xh_vk_load(xh_vk_loader *loader, xh_vk_level level, const char *name, uint32_t version);

#define XH_VK_LOAD(loader, level, name, version)                                                                       \
    ((PFN_vk##name)xh_vk_load(loader, XH_VK_LEVEL_##level, "vk" #name, version))

/* XH_ERROR_UNSUPPORTED if one was missing. */
xh_result xh_vk_check_loaded(const xh_vk_loader *loader);

xh_result xh_vk_check_given_functions(const xh_vk_allocator_desc *desc);

/* Fills in given_functions, for which the allocator has room, and all of `vk`. Lowers api_version to the device's, and
 * makes `features` agree with what was found. */
xh_result xh_vk_load_functions(xh_vk_allocator *allocator, const xh_vk_allocator_desc *desc);

#endif
