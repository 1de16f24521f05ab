/* Queues on Vulkan. Include <crossheap/vulkan.h>, which brings this in. */
#ifndef CROSSHEAP_VULKAN_QUEUE_H
#define CROSSHEAP_VULKAN_QUEUE_H

#include <vulkan/vulkan_core.h>

#include "../queue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_vk_queue_desc {
    VkQueue queue;
    uint32_t family; /* the one that the queue belongs to */
    xh_queue_settings settings;
} xh_vk_queue_desc;

/* Wraps a queue of the allocator's device; wrap each only once. The caller destroys the result with xh_destroy_queue,
 * before the allocator. XH_ERROR_UNSUPPORTED if the family cannot copy. Any thread. */
XH_API xh_result xh_vk_create_queue(xh_allocator *allocator, const xh_vk_queue_desc *desc, xh_queue **queue);

/* The timeline semaphore that reaches xh_ticket.value when a ticket of this queue completes, for your own submits to
 * wait on. The queue owns it. Null if the timelineSemaphore feature is off. Any thread. */
XH_API VkSemaphore xh_vk_queue_semaphore(const xh_queue *queue);

/* Names a command buffer that is recording, outside a render pass. It stays yours. Never fails. Any thread. */
XH_API xh_command_list xh_vk_command_list(VkCommandBuffer commands);

/* The layout of an image in a state; VK_IMAGE_LAYOUT_UNDEFINED for XH_STATE_AUTO and unknown values. Any thread. */
XH_API VkImageLayout xh_vk_layout(xh_state state);

#ifdef __cplusplus
}
#endif

#endif
