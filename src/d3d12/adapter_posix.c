/* vkd3d has no DXGI: an adapter comes from the caller, or there is none. */
#include "d3d12/device.h"

void xh_d3d12_find_adapter(xh_d3d12_allocator *allocator)
{
    (void)allocator;
}

void xh_d3d12_release_adapter(xh_d3d12_allocator *allocator)
{
    xh_com_release(allocator->adapter);
}

void xh_d3d12_name_device(const xh_dxgi_adapter_desc *adapter, xh_device_info *info)
{
    (void)adapter;
    (void)info;
}
