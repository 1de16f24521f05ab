/* Which implementation of D3D12 is behind a device. */
#ifndef XH_D3D12_RUNTIME_H
#define XH_D3D12_RUNTIME_H

#include "d3d12/com.h"

/* Finds out the runtime, unless `named` says it, and its version. XH_ERROR_UNSUPPORTED for one that has another calling
 * convention than this build. That is found without calling the device, so this must come first. */
xh_result xh_d3d12_identify_runtime(ID3D12Device *device, xh_d3d12_runtime named, xh_d3d12_runtime_info *runtime);

/* Whether the device is vkd3d's own. vkd3d's functions crash on any other, such as a tool's wrapper. */
bool xh_is_vkd3d_device(ID3D12Device *device);

#endif
