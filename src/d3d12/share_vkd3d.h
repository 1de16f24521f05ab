/* Sharing through vkd3d's Vulkan device. */
#ifndef XH_D3D12_SHARE_VKD3D_H
#define XH_D3D12_SHARE_VKD3D_H

#include "common/share/fence.h"
#include "d3d12/describe.h"

/* The table for a device of vkd3d's; null for any other. */
const xh_share_backend *xh_vkd3d_sharing_of(xh_allocator *allocator);

#endif
