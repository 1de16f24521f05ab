/* Vulkan's formats and their aspects. */
#ifndef XH_VULKAN_FORMAT_H
#define XH_VULKAN_FORMAT_H

#include "vulkan/device.h"

/* xh_vk_format, for a format that has been checked. */
extern const VkFormat xh_vk_formats[XH_FORMAT_COUNT];

/* For the backend table. */
const xh_format_info *xh_vk_native_format_info(uint32_t format);

/* Those that a barrier names for a whole image. A null format counts as colour. */
VkImageAspectFlags xh_vk_aspects(const xh_format_info *format);

/* The one that a copy names. */
VkImageAspectFlags xh_vk_plane_aspect(const xh_format_info *format, uint32_t plane);

#endif
