/* The way from a vkd3d device to the Vulkan device underneath. Linux only. */
#ifndef XH_D3D12_BRIDGE_H
#define XH_D3D12_BRIDGE_H

#include "d3d12/device.h"
#include "vulkan/share.h"
#include "vulkan/share_device.h"

#include <vkd3d.h>

#define XH_BRIDGE_QUEUE_COUNT (D3D12_COMMAND_LIST_TYPE_COPY + 1)

/* What xh_allocator.sharing points to. It lives on while a resource that the caller still holds needs its image. */
typedef struct xh_bridge {
    xh_atomic_u32 references;
    xh_host_allocator host;
    xh_allocator *vulkan;
    /* By the type of their lists. vkd3d runs all queues of one type on one VkQueue, so these reach the caller's too. */
    ID3D12CommandQueue *native_queues[XH_BRIDGE_QUEUE_COUNT];
    xh_queue *queues[XH_BRIDGE_QUEUE_COUNT];
} xh_bridge;

void xh_name_vkd3d_device(ID3D12Device *device, xh_device_info *info);

/* Needs no bridge, and so no memory. XH_ERROR_UNSUPPORTED if an extension is off. */
xh_result xh_identify_vkd3d_device(ID3D12Device *device, xh_device_id *id);

/* Creates it on first use. The allocator holds a reference. XH_ERROR_UNSUPPORTED if an extension is off. */
xh_result xh_get_bridge(xh_allocator *allocator, xh_bridge **bridge);
void xh_release_bridge(xh_bridge *bridge);

#endif
