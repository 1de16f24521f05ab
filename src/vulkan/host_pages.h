/* A buffer in host pages that the caller has mapped, for streams. */
#ifndef XH_VULKAN_HOST_PAGES_H
#define XH_VULKAN_HOST_PAGES_H

#include "vulkan/device.h"

/* As xh_share_backend.import_pages. */
xh_result xh_vk_import_pages(xh_allocator *allocator, void *pages, uint64_t size, xh_allocation **buffer);

#endif
