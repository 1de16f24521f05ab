/* The one table of formats. Each layer expands the columns that it knows. */
#ifndef XH_COMMON_FORMAT_TABLE_H
#define XH_COMMON_FORMAT_TABLE_H

#include "crossheap/format.h"

/* ROW(XH_FORMAT_..., VK_FORMAT_..., DXGI_FORMAT_..., block bytes, block side, has depth, has stencil) */
#define XH_FORMAT_TABLE(ROW)                                                                                           \
    ROW(R8_UNORM, R8_UNORM, R8_UNORM, 1, 1, false, false)                                                              \
    ROW(R8_SNORM, R8_SNORM, R8_SNORM, 1, 1, false, false)                                                              \
    ROW(R8_UINT, R8_UINT, R8_UINT, 1, 1, false, false)                                                                 \
    ROW(R8_SINT, R8_SINT, R8_SINT, 1, 1, false, false)                                                                 \
    ROW(RG8_UNORM, R8G8_UNORM, R8G8_UNORM, 2, 1, false, false)                                                         \
    ROW(RG8_SNORM, R8G8_SNORM, R8G8_SNORM, 2, 1, false, false)                                                         \
    ROW(RG8_UINT, R8G8_UINT, R8G8_UINT, 2, 1, false, false)                                                            \
    ROW(RG8_SINT, R8G8_SINT, R8G8_SINT, 2, 1, false, false)                                                            \
    ROW(RGBA8_UNORM, R8G8B8A8_UNORM, R8G8B8A8_UNORM, 4, 1, false, false)                                               \
    ROW(RGBA8_SNORM, R8G8B8A8_SNORM, R8G8B8A8_SNORM, 4, 1, false, false)                                               \
    ROW(RGBA8_UINT, R8G8B8A8_UINT, R8G8B8A8_UINT, 4, 1, false, false)                                                  \
    ROW(RGBA8_SINT, R8G8B8A8_SINT, R8G8B8A8_SINT, 4, 1, false, false)                                                  \
    ROW(RGBA8_SRGB, R8G8B8A8_SRGB, R8G8B8A8_UNORM_SRGB, 4, 1, false, false)                                            \
    ROW(BGRA8_UNORM, B8G8R8A8_UNORM, B8G8R8A8_UNORM, 4, 1, false, false)                                               \
    ROW(BGRA8_SRGB, B8G8R8A8_SRGB, B8G8R8A8_UNORM_SRGB, 4, 1, false, false)                                            \
    ROW(R16_UNORM, R16_UNORM, R16_UNORM, 2, 1, false, false)                                                           \
    ROW(R16_SNORM, R16_SNORM, R16_SNORM, 2, 1, false, false)                                                           \
    ROW(R16_UINT, R16_UINT, R16_UINT, 2, 1, false, false)                                                              \
    ROW(R16_SINT, R16_SINT, R16_SINT, 2, 1, false, false)                                                              \
    ROW(R16_FLOAT, R16_SFLOAT, R16_FLOAT, 2, 1, false, false)                                                          \
    ROW(RG16_UNORM, R16G16_UNORM, R16G16_UNORM, 4, 1, false, false)                                                    \
    ROW(RG16_SNORM, R16G16_SNORM, R16G16_SNORM, 4, 1, false, false)                                                    \
    ROW(RG16_UINT, R16G16_UINT, R16G16_UINT, 4, 1, false, false)                                                       \
    ROW(RG16_SINT, R16G16_SINT, R16G16_SINT, 4, 1, false, false)                                                       \
    ROW(RG16_FLOAT, R16G16_SFLOAT, R16G16_FLOAT, 4, 1, false, false)                                                   \
    ROW(RGBA16_UNORM, R16G16B16A16_UNORM, R16G16B16A16_UNORM, 8, 1, false, false)                                      \
    ROW(RGBA16_SNORM, R16G16B16A16_SNORM, R16G16B16A16_SNORM, 8, 1, false, false)                                      \
    ROW(RGBA16_UINT, R16G16B16A16_UINT, R16G16B16A16_UINT, 8, 1, false, false)                                         \
    ROW(RGBA16_SINT, R16G16B16A16_SINT, R16G16B16A16_SINT, 8, 1, false, false)                                         \
    ROW(RGBA16_FLOAT, R16G16B16A16_SFLOAT, R16G16B16A16_FLOAT, 8, 1, false, false)                                     \
    ROW(R32_UINT, R32_UINT, R32_UINT, 4, 1, false, false)                                                              \
    ROW(R32_SINT, R32_SINT, R32_SINT, 4, 1, false, false)                                                              \
    ROW(R32_FLOAT, R32_SFLOAT, R32_FLOAT, 4, 1, false, false)                                                          \
    ROW(RG32_UINT, R32G32_UINT, R32G32_UINT, 8, 1, false, false)                                                       \
    ROW(RG32_SINT, R32G32_SINT, R32G32_SINT, 8, 1, false, false)                                                       \
    ROW(RG32_FLOAT, R32G32_SFLOAT, R32G32_FLOAT, 8, 1, false, false)                                                   \
    ROW(RGBA32_UINT, R32G32B32A32_UINT, R32G32B32A32_UINT, 16, 1, false, false)                                        \
    ROW(RGBA32_SINT, R32G32B32A32_SINT, R32G32B32A32_SINT, 16, 1, false, false)                                        \
    ROW(RGBA32_FLOAT, R32G32B32A32_SFLOAT, R32G32B32A32_FLOAT, 16, 1, false, false)                                    \
    ROW(RGB10A2_UNORM, A2B10G10R10_UNORM_PACK32, R10G10B10A2_UNORM, 4, 1, false, false)                                \
    ROW(RGB10A2_UINT, A2B10G10R10_UINT_PACK32, R10G10B10A2_UINT, 4, 1, false, false)                                   \
    ROW(RG11B10_FLOAT, B10G11R11_UFLOAT_PACK32, R11G11B10_FLOAT, 4, 1, false, false)                                   \
    ROW(RGB9E5_FLOAT, E5B9G9R9_UFLOAT_PACK32, R9G9B9E5_SHAREDEXP, 4, 1, false, false)                                  \
    ROW(D16_UNORM, D16_UNORM, D16_UNORM, 2, 1, true, false)                                                            \
    ROW(D32_FLOAT, D32_SFLOAT, D32_FLOAT, 4, 1, true, false)                                                           \
    ROW(D24_UNORM_S8_UINT, D24_UNORM_S8_UINT, D24_UNORM_S8_UINT, 4, 1, true, true)                                     \
    ROW(D32_FLOAT_S8_UINT, D32_SFLOAT_S8_UINT, D32_FLOAT_S8X24_UINT, 4, 1, true, true)                                 \
    ROW(BC1_UNORM, BC1_RGBA_UNORM_BLOCK, BC1_UNORM, 8, 4, false, false)                                                \
    ROW(BC1_SRGB, BC1_RGBA_SRGB_BLOCK, BC1_UNORM_SRGB, 8, 4, false, false)                                             \
    ROW(BC2_UNORM, BC2_UNORM_BLOCK, BC2_UNORM, 16, 4, false, false)                                                    \
    ROW(BC2_SRGB, BC2_SRGB_BLOCK, BC2_UNORM_SRGB, 16, 4, false, false)                                                 \
    ROW(BC3_UNORM, BC3_UNORM_BLOCK, BC3_UNORM, 16, 4, false, false)                                                    \
    ROW(BC3_SRGB, BC3_SRGB_BLOCK, BC3_UNORM_SRGB, 16, 4, false, false)                                                 \
    ROW(BC4_UNORM, BC4_UNORM_BLOCK, BC4_UNORM, 8, 4, false, false)                                                     \
    ROW(BC4_SNORM, BC4_SNORM_BLOCK, BC4_SNORM, 8, 4, false, false)                                                     \
    ROW(BC5_UNORM, BC5_UNORM_BLOCK, BC5_UNORM, 16, 4, false, false)                                                    \
    ROW(BC5_SNORM, BC5_SNORM_BLOCK, BC5_SNORM, 16, 4, false, false)                                                    \
    ROW(BC6H_UFLOAT, BC6H_UFLOAT_BLOCK, BC6H_UF16, 16, 4, false, false)                                                \
    ROW(BC6H_SFLOAT, BC6H_SFLOAT_BLOCK, BC6H_SF16, 16, 4, false, false)                                                \
    ROW(BC7_UNORM, BC7_UNORM_BLOCK, BC7_UNORM, 16, 4, false, false)                                                    \
    ROW(BC7_SRGB, BC7_SRGB_BLOCK, BC7_UNORM_SRGB, 16, 4, false, false)

extern const xh_format_info xh_format_infos[XH_FORMAT_COUNT];

/* xh_get_format_info, inline. */
static inline const xh_format_info *xh_format_info_of(xh_format format)
{
    return format != XH_FORMAT_UNKNOWN && (uint32_t)format < XH_FORMAT_COUNT ? &xh_format_infos[format] : NULL;
}

#endif
