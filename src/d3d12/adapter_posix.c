/* vkd3d has no DXGI: an adapter comes from the caller, or there is none. */
#include "d3d12/adapter.h"

#if XH_ON_VKD3D
#include "d3d12/bridge.h"
#endif

void xh_d3d12_find_adapter(xh_d3d12_allocator *allocator)
{
    (void)allocator;
}

void xh_d3d12_name_device(const xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter,
                          xh_device_info *info)
{
    (void)allocator, (void)adapter, (void)info;
#if XH_ON_VKD3D
    if (allocator->has_vulkan_underneath)
        xh_name_vkd3d_device(allocator->device, info);
#endif
}
