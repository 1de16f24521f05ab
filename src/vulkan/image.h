/* Images. For these, xh_request.native is a VkImageCreateInfo. */
#ifndef XH_VULKAN_IMAGE_H
#define XH_VULKAN_IMAGE_H

#include "vulkan/device.h"

/* Starts a request from a native create info, which must outlive it. */
xh_result xh_vk_describe_image(const VkImageCreateInfo *info, xh_request *request);

/* The create info for a shape. It fills in the shape's native words if those are 0. */
VkImageCreateInfo xh_vk_image_info(xh_texture_shape *shape);

xh_result xh_vk_prepare_image(xh_vk_allocator *allocator, xh_request *request);

#endif
