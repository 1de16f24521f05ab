/* Native descriptions in one line. */
#ifndef SUPPORT_D3D12_DESCS_H
#define SUPPORT_D3D12_DESCS_H

#include "d3d12/com.h"

static inline xh_d3d12_resource_desc native_buffer(uint64_t size)
{
    return (xh_d3d12_resource_desc){.resource = {
                                        .Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                        .Width = size,
                                        .Height = 1,
                                        .DepthOrArraySize = 1,
                                        .MipLevels = 1,
                                        .SampleDesc = {.Count = 1},
                                        .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
                                    }};
}

/* A square RGBA8 texture with one mip. */
static inline xh_d3d12_resource_desc native_texture(uint32_t side, D3D12_RESOURCE_FLAGS flags)
{
    return (xh_d3d12_resource_desc){.resource = {
                                        .Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                        .Width = side,
                                        .Height = side,
                                        .DepthOrArraySize = 1,
                                        .MipLevels = 1,
                                        .Format = DXGI_FORMAT_R8G8B8A8_UNORM,
                                        .SampleDesc = {.Count = 1},
                                        .Flags = flags,
                                    }};
}

#endif
