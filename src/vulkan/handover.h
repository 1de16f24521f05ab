/* The barriers that move a resource to and from another side. */
#ifndef XH_VULKAN_HANDOVER_H
#define XH_VULKAN_HANDOVER_H

#include "common/share/handover.h"
#include "vulkan/device.h"

xh_result xh_vk_hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket);

/* xh_vk_record_release or xh_vk_record_acquire, with no checks. */
void xh_vk_record_handover(VkCommandBuffer commands, uint32_t family, const xh_allocation *allocation,
                           VkImageLayout layout, xh_handover direction);

#endif
