/* What a Vulkan device brings to sharing: extensions, entry points and its identity. */
#ifndef XH_VULKAN_SHARE_DEVICE_H
#define XH_VULKAN_SHARE_DEVICE_H

#include "common/share/share.h"
#include "vulkan/device.h"

xh_device_id xh_vk_device_id(const VkPhysicalDeviceIDProperties *identity);
xh_device_id xh_vk_query_device_id(PFN_vkGetPhysicalDeviceProperties2 get_properties, VkPhysicalDevice device);

/* What xh_allocator.sharing points to. An entry point is null where its extension is off. */
typedef struct xh_vk_external xh_vk_external;

xh_result xh_vk_get_external(xh_allocator *allocator, const xh_vk_external **external);

/* The native equivalent of a memory handle type; 0 for any other. */
VkExternalMemoryHandleTypeFlagBits xh_vk_memory_handle_type(xh_handle_type type);

/* Whether the driver's list is known to be without an extension. */
bool xh_vk_driver_lacks(const xh_vk_allocator *allocator, const char *extension);

/* XH_ERROR_UNSUPPORTED. It tells an extension that the caller left off from one that the driver lacks. */
xh_result xh_vk_explain_missing(const xh_vk_allocator *allocator, const char *extension);

/* XH_ERROR_UNSUPPORTED, with the extension's name, unless all of the types are enabled. */
xh_result xh_vk_check_handle_types(const xh_vk_allocator *allocator, VkExternalMemoryHandleTypeFlags types);

#endif
