/* Whether the driver can export or import one very resource. */
#ifndef XH_VULKAN_SHARE_QUERY_H
#define XH_VULKAN_SHARE_QUERY_H

#include "vulkan/share_create_info.h"

/* Whether the driver can export or import this very resource, as `feature` says. */
xh_result xh_vk_query_external(xh_allocator *allocator, const xh_vk_recipe *recipe,
                               VkExternalMemoryFeatureFlagBits feature, bool *is_dedicated_only);

#endif
