/* Reading what a device was created with. */
#ifndef XH_VULKAN_FEATURES_H
#define XH_VULKAN_FEATURES_H

#include "vulkan/device.h"

/* The first structure of a type in a pNext chain, or null. */
const void *xh_vk_find_in_chain(const void *chain, VkStructureType type);

xh_result xh_vk_read_features(const xh_vk_allocator_desc *desc, xh_vk_features *features);

#endif
