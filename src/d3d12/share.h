/* Sharing on D3D12: through shared handles, or where the runtime is vkd3d on Linux, through Vulkan. */
#ifndef XH_D3D12_SHARE_H
#define XH_D3D12_SHARE_H

#include "common/share/handover.h"
#include "d3d12/describe.h"

extern const xh_share_backend xh_d3d12_sharing;

/* CreateSharedHandle for a resource or fence. */
xh_result xh_d3d12_create_handle(xh_allocator *allocator, uint64_t object, xh_os_handle *handle);

/* xh_d3d12_fail for OpenSharedHandle. */
xh_result xh_d3d12_fail_to_open(HRESULT result);

#endif
