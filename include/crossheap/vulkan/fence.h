/* Hand-overs in your own command buffers and submits, in place of xh_release and xh_acquire. crossheap cannot
 * tell when those run, so once you have recorded one for a resource, it no longer checks that its releases and acquires
 * alternate. */
#ifndef CROSSHEAP_VULKAN_FENCE_H
#define CROSSHEAP_VULKAN_FENCE_H

#include "../vulkan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The timeline semaphore; null for a fence on the CPU. The fence owns it. Any thread. */
XH_API VkSemaphore xh_vk_semaphore(const xh_fence *fence);

/* Records the barrier that gives up a shared resource, which is in `layout` (ignored for a buffer), from a queue of
 * `queue_family`. Then signal the fence: in the same submit, or with an xh_release that has no items.
 * It first submits the resource's queued transfers, or fails as xh_release does. From then on crossheap does not know a
 * texture's state. XH_ERROR_NOT_SHARED for a private allocation. Any thread that may record into `commands`. */
XH_API xh_result xh_vk_record_release(VkCommandBuffer commands, uint32_t queue_family, const xh_allocation *allocation,
                                      VkImageLayout layout);

/* Its mirror, which leaves the resource in `layout`. Wait for the fence first: in the same submit, or with an
 * xh_acquire that has no items. */
XH_API xh_result xh_vk_record_acquire(VkCommandBuffer commands, uint32_t queue_family, const xh_allocation *allocation,
                                      VkImageLayout layout);

#ifdef __cplusplus
}
#endif

#endif
