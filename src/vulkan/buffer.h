/* Buffers. For these, xh_request.native is a VkBufferCreateInfo. */
#ifndef XH_VULKAN_BUFFER_H
#define XH_VULKAN_BUFFER_H

#include "vulkan/device.h"

/* Starts a request from a native create info, which must outlive it. */
xh_result xh_vk_describe_buffer(const VkBufferCreateInfo *info, xh_request *request);

/* The create info for a shape. It fills in the shape's native words if those are 0. */
VkBufferCreateInfo xh_vk_buffer_info(xh_buffer_shape *shape);

xh_result xh_vk_prepare_buffer(xh_vk_allocator *allocator, xh_request *request);
uint64_t xh_vk_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage);

#endif
