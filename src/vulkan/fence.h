/* Shared timeline semaphores. */
#ifndef XH_VULKAN_FENCE_H
#define XH_VULKAN_FENCE_H

#include "common/share/fence.h"
#include "vulkan/share_device.h"

extern const xh_fence_backend xh_vk_fences;

/* Whether timeline semaphores can be exported or imported with a handle type, as `feature` says. */
bool xh_vk_shares_timeline(const xh_vk_external *external, xh_handle_type type,
                           VkExternalSemaphoreFeatureFlagBits feature);

#endif
