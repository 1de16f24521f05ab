/* The device's DXGI adapter: adapter_windows.c and adapter_posix.c. */
#ifndef XH_D3D12_ADAPTER_H
#define XH_D3D12_ADAPTER_H

#include "d3d12/device.h"

/* Sets allocator->adapter from its LUID, if the system has such an adapter. */
void xh_d3d12_find_adapter(xh_d3d12_allocator *allocator);

/* Leaves info->name alone if nobody knows it. */
void xh_d3d12_name_device(const xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter,
                          xh_device_info *info);

#endif
