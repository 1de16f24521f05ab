/* Hand-overs in your own command lists: move the resource to D3D12_RESOURCE_STATE_COMMON and signal the fence below. On
 * vkd3d, ownership has to move as well, so give xh_release and xh_acquire the resource in that state. A side that does
 * one half of a hand-over in its own lists does the other half so too, or calls both with the resource in
 * XH_STATE_COMMON. */
#ifndef CROSSHEAP_D3D12_FENCE_H
#define CROSSHEAP_D3D12_FENCE_H

#include "../d3d12.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The shared ID3D12Fence; null for a fence on the CPU, and on vkd3d. The fence owns it, and no reference is added. Any
 * thread. */
XH_API ID3D12Fence *xh_d3d12_fence(const xh_fence *fence);

#ifdef __cplusplus
}
#endif

#endif
