/* Defragmentation of resources that only their Vulkan create info describes. Include <crossheap/vulkan.h>, which
 * brings this in. */
#ifndef CROSSHEAP_VULKAN_DEFRAG_H
#define CROSSHEAP_VULKAN_DEFRAG_H

#include <vulkan/vulkan_core.h>

#include "../defrag.h"

#ifdef __cplusplus
extern "C" {
#endif

/* xh_remake_resource from the create info that the buffer was made with. Ownership and threading are the same.
 * XH_ERROR_CONFLICT if it describes another resource. */
XH_API xh_result xh_vk_remake_buffer(xh_move *move, const VkBufferCreateInfo *info);

/* The same for an image. */
XH_API xh_result xh_vk_remake_image(xh_move *move, const VkImageCreateInfo *info);

#ifdef __cplusplus
}
#endif

#endif
