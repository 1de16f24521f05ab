/* DXGI formats, and what the device can do with them. */
#ifndef XH_D3D12_FORMAT_H
#define XH_D3D12_FORMAT_H

#include "d3d12/device.h"

/* The typeless format through which a depth format is sampled, else the format itself; and the way back. */
DXGI_FORMAT xh_d3d12_typeless_depth(DXGI_FORMAT format);
DXGI_FORMAT xh_d3d12_typed_depth(DXGI_FORMAT format);

/* The typeless format of a checked format's family, or its twin if it has no family. */
DXGI_FORMAT xh_d3d12_typeless_format(xh_format format);

/* For the backend table. */
const xh_format_info *xh_d3d12_native_format_info(uint32_t format);

/* Whether the top mip is small enough for the small alignment, by the runtime's own estimate. */
bool xh_d3d12_is_small(const D3D12_RESOURCE_DESC *desc);

/* Checks a texture's size, format, usage and samples against the device. */
xh_result xh_d3d12_check_texture(xh_d3d12_allocator *allocator, const xh_request *request,
                                 const D3D12_RESOURCE_DESC *desc);

#endif
