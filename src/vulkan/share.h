/* Sharing on Vulkan. */
#ifndef XH_VULKAN_SHARE_H
#define XH_VULKAN_SHARE_H

#include "common/share/share.h"
#include "vulkan/device.h"

extern const xh_share_backend xh_vk_sharing;

/* Whether the driver could export or import a record's buffer or texture, as `feature` says. */
xh_result xh_vk_try_record(xh_allocator *allocator, const xh_share_record *record,
                           VkExternalMemoryFeatureFlagBits feature);

#endif
