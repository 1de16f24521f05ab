/* What each runtime and adapter needs beyond D3D12's documented rules. workarounds.c says which needs what. */
#ifndef XH_D3D12_WORKAROUNDS_H
#define XH_D3D12_WORKAROUNDS_H

#include "d3d12/com.h"

typedef enum xh_workaround {
    /* Refuse copies to and from a format with several planes. */
    XH_NO_PLANE_COPIES = 1 << 0,
    /* End a copy's box at the mip's edge, where D3D12 wants whole blocks. */
    XH_BOXES_IN_TEXELS = 1 << 1,
    /* Put a Signal and a Wait between two ExecuteCommandLists. */
    XH_ORDER_LISTS = 1 << 2,
    /* Give each list a fence of its own, and let only one queue wait for each Signal. */
    XH_ONE_USE_PER_SIGNAL = 1 << 3,
    /* Take a buffer to or from COMMON by way of a state that names the GPU. */
    XH_COMMON_MEANS_HOST = 1 << 4,
    /* Record every transition of a texture with simultaneous access. */
    XH_NO_TEXTURE_PROMOTION = 1 << 5,
    /* Do not call DiscardResource. */
    XH_NO_DISCARD = 1 << 6,
    /* Before a submit to the VkQueue underneath, wait until the runtime has passed on the work that it holds. */
    XH_FLUSH_BEFORE_VULKAN = 1 << 7,
    /* Record none. Transition a buffer instead, which this runtime allows even in a READBACK heap. */
    XH_NO_ALIASING_BARRIERS = 1 << 8,
    /* Commit these resources, unless the caller asks for a heap. */
    XH_COMMIT_2D_TEXTURES = 1 << 9,
    XH_COMMIT_EVERYTHING = 1 << 10,
    /* Create no committed texture with CREATE_NOT_ZEROED. */
    XH_ZERO_COMMITTED_TEXTURES = 1 << 11,
} xh_workaround;

/* Both give xh_workaround bits. */
uint32_t xh_d3d12_runtime_workarounds(const xh_d3d12_runtime_info *runtime);

/* `driver_version` is DXGI's four parts of 16 bits, or 0 if unknown. Logs each row that applies. */
uint32_t xh_d3d12_adapter_workarounds(xh_allocator *allocator, const xh_dxgi_adapter_desc *adapter,
                                      uint64_t driver_version);

#endif
