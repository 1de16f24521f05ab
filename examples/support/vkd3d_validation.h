/* The Khronos layer, with synchronisation validation, on the Vulkan instance that vkd3d creates. Linux only. */
#ifndef SUPPORT_VKD3D_VALIDATION_H
#define SUPPORT_VKD3D_VALIDATION_H

#include "vulkan_device.h"

/* For vkd3d in place of vkGetInstanceProcAddr, after vulkan_load. Messages count in vulkan_validation_messages. */
VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vkd3d_validating_loader(VkInstance instance, const char *name);

/* From now on, messages with this ID and with `text` in them only count below. Null ends that. Main thread. */
void vkd3d_excuse(const char *id, const char *text);

/* Those since the last vkd3d_excuse. */
uint32_t vkd3d_excused_messages(void);

#endif
