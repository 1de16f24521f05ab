/* Shared ID3D12Fences. */
#ifndef XH_D3D12_FENCE_H
#define XH_D3D12_FENCE_H

#include "common/share/fence.h"
#include "d3d12/describe.h"

extern const xh_fence_backend xh_d3d12_fences;

/* XH_ERROR_UNSUPPORTED on a runtime that has the calls but no shared handles, as Wine. */
xh_result xh_d3d12_probe_sharing(xh_allocator *allocator);

#endif
