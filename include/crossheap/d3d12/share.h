/* What sharing needs of a D3D12 device. Windows needs nothing. vkd3d has no shared handles, so there crossheap shares
 * textures, but no buffers, through vkd3d's Vulkan device, which must have the extensions below.
 * xh_d3d12_create_device sees to that; these are for a program that calls vkd3d_create_device itself. */
#ifndef CROSSHEAP_D3D12_SHARE_H
#define CROSSHEAP_D3D12_SHARE_H

#include "../d3d12.h"

#ifdef __cplusplus
extern "C" {
#endif

/* For vkd3d_optional_instance_extensions_info. Empty on Windows. Never fails. Any thread. */
XH_API xh_extension_list xh_vkd3d_instance_extensions(void);

/* For vkd3d_optional_device_extensions_info. Empty on Windows. A fence on the GPU also needs VK_KHR_timeline_semaphore,
 * which is not listed, since vkd3d 1.2 would leave its feature off: see docs/sharing.md. Never fails. Any thread. */
XH_API xh_extension_list xh_vkd3d_device_extensions(void);

#ifdef __cplusplus
}
#endif

#endif
