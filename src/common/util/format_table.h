/* The one table of formats. Each layer expands the rows and columns that it knows. The facts are those of the Vulkan
 * registry (vk.xml 1.4.359) and of the format table in Microsoft's DirectX-Headers. */
#ifndef XH_COMMON_FORMAT_TABLE_H
#define XH_COMMON_FORMAT_TABLE_H

#include "crossheap/format.h"

/* The last column. `bytes` are those of a block of the first plane; `x` and `y` divide the size of the others. */
/* clang-format off */
#define XH_LAYOUT_OF(bytes, width, height, depth)                                                                      \
    .block_bytes = (bytes), .block_side = (width), .block_width = (width), .block_height = (height),                   \
    .block_depth = (depth)
#define XH_LAYOUT_PACKED(bytes, width) XH_LAYOUT_OF(bytes, width, 1, 1), .plane_count = 1, .planes = {{bytes, 1, 1}}
#define XH_LAYOUT_TEXEL(bytes) XH_LAYOUT_PACKED(bytes, 1)
#define XH_LAYOUT_DEPTH(bytes) XH_LAYOUT_TEXEL(bytes), .has_depth = true
#define XH_LAYOUT_STENCIL(bytes) XH_LAYOUT_TEXEL(bytes), .has_stencil = true
#define XH_LAYOUT_BLOCK(bytes, width, height, depth)                                                                   \
    XH_LAYOUT_OF(bytes, width, height, depth), .is_compressed = true, .plane_count = 1, .planes = {{bytes, 1, 1}}
#define XH_LAYOUT_DEPTH_STENCIL(bytes)                                                                                 \
    XH_LAYOUT_OF(bytes, 1, 1, 1), .has_depth = true, .has_stencil = true, .plane_count = 2,                            \
    .planes = {{bytes, 1, 1}, {1, 1, 1}}
#define XH_LAYOUT_PLANES_2(bytes, x, y)                                                                                \
    XH_LAYOUT_OF(bytes, 1, 1, 1), .plane_count = 2, .planes = {{bytes, 1, 1}, {2 * (bytes), x, y}}
#define XH_LAYOUT_PLANES_3(bytes, x, y)                                                                                \
    XH_LAYOUT_OF(bytes, 1, 1, 1), .plane_count = 3, .planes = {{bytes, 1, 1}, {bytes, x, y}, {bytes, x, y}}
/* clang-format on */

/* For the kinds of row that a reader has no use for. */
#define XH_SKIP_ROW(...)

/* BOTH(XH_FORMAT_..., VK_FORMAT_..., DXGI_FORMAT_..., its typeless DXGI_FORMAT_... or else itself, XH_LAYOUT_...)
 * MOBILE(XH_FORMAT_..., VK_FORMAT_..., XH_LAYOUT_...), which D3D12 lacks
 * VULKAN(VK_FORMAT_..., XH_LAYOUT_...)
 * NUMBERED(VK_FORMAT_..., its value, XH_LAYOUT_...), which is newer than the oldest headers that we build with
 * DXGI(DXGI_FORMAT_..., XH_LAYOUT_...) */
#define XH_FORMAT_TABLE(BOTH, MOBILE, VULKAN, NUMBERED, DXGI)                                                          \
    BOTH(R8_UNORM, R8_UNORM, R8_UNORM, R8_TYPELESS, TEXEL(1))                                                          \
    BOTH(R8_SNORM, R8_SNORM, R8_SNORM, R8_TYPELESS, TEXEL(1))                                                          \
    BOTH(R8_UINT, R8_UINT, R8_UINT, R8_TYPELESS, TEXEL(1))                                                             \
    BOTH(R8_SINT, R8_SINT, R8_SINT, R8_TYPELESS, TEXEL(1))                                                             \
    BOTH(RG8_UNORM, R8G8_UNORM, R8G8_UNORM, R8G8_TYPELESS, TEXEL(2))                                                   \
    BOTH(RG8_SNORM, R8G8_SNORM, R8G8_SNORM, R8G8_TYPELESS, TEXEL(2))                                                   \
    BOTH(RG8_UINT, R8G8_UINT, R8G8_UINT, R8G8_TYPELESS, TEXEL(2))                                                      \
    BOTH(RG8_SINT, R8G8_SINT, R8G8_SINT, R8G8_TYPELESS, TEXEL(2))                                                      \
    BOTH(RGBA8_UNORM, R8G8B8A8_UNORM, R8G8B8A8_UNORM, R8G8B8A8_TYPELESS, TEXEL(4))                                     \
    BOTH(RGBA8_SNORM, R8G8B8A8_SNORM, R8G8B8A8_SNORM, R8G8B8A8_TYPELESS, TEXEL(4))                                     \
    BOTH(RGBA8_UINT, R8G8B8A8_UINT, R8G8B8A8_UINT, R8G8B8A8_TYPELESS, TEXEL(4))                                        \
    BOTH(RGBA8_SINT, R8G8B8A8_SINT, R8G8B8A8_SINT, R8G8B8A8_TYPELESS, TEXEL(4))                                        \
    BOTH(RGBA8_SRGB, R8G8B8A8_SRGB, R8G8B8A8_UNORM_SRGB, R8G8B8A8_TYPELESS, TEXEL(4))                                  \
    BOTH(BGRA8_UNORM, B8G8R8A8_UNORM, B8G8R8A8_UNORM, B8G8R8A8_TYPELESS, TEXEL(4))                                     \
    BOTH(BGRA8_SRGB, B8G8R8A8_SRGB, B8G8R8A8_UNORM_SRGB, B8G8R8A8_TYPELESS, TEXEL(4))                                  \
    BOTH(R16_UNORM, R16_UNORM, R16_UNORM, R16_TYPELESS, TEXEL(2))                                                      \
    BOTH(R16_SNORM, R16_SNORM, R16_SNORM, R16_TYPELESS, TEXEL(2))                                                      \
    BOTH(R16_UINT, R16_UINT, R16_UINT, R16_TYPELESS, TEXEL(2))                                                         \
    BOTH(R16_SINT, R16_SINT, R16_SINT, R16_TYPELESS, TEXEL(2))                                                         \
    BOTH(R16_FLOAT, R16_SFLOAT, R16_FLOAT, R16_TYPELESS, TEXEL(2))                                                     \
    BOTH(RG16_UNORM, R16G16_UNORM, R16G16_UNORM, R16G16_TYPELESS, TEXEL(4))                                            \
    BOTH(RG16_SNORM, R16G16_SNORM, R16G16_SNORM, R16G16_TYPELESS, TEXEL(4))                                            \
    BOTH(RG16_UINT, R16G16_UINT, R16G16_UINT, R16G16_TYPELESS, TEXEL(4))                                               \
    BOTH(RG16_SINT, R16G16_SINT, R16G16_SINT, R16G16_TYPELESS, TEXEL(4))                                               \
    BOTH(RG16_FLOAT, R16G16_SFLOAT, R16G16_FLOAT, R16G16_TYPELESS, TEXEL(4))                                           \
    BOTH(RGBA16_UNORM, R16G16B16A16_UNORM, R16G16B16A16_UNORM, R16G16B16A16_TYPELESS, TEXEL(8))                        \
    BOTH(RGBA16_SNORM, R16G16B16A16_SNORM, R16G16B16A16_SNORM, R16G16B16A16_TYPELESS, TEXEL(8))                        \
    BOTH(RGBA16_UINT, R16G16B16A16_UINT, R16G16B16A16_UINT, R16G16B16A16_TYPELESS, TEXEL(8))                           \
    BOTH(RGBA16_SINT, R16G16B16A16_SINT, R16G16B16A16_SINT, R16G16B16A16_TYPELESS, TEXEL(8))                           \
    BOTH(RGBA16_FLOAT, R16G16B16A16_SFLOAT, R16G16B16A16_FLOAT, R16G16B16A16_TYPELESS, TEXEL(8))                       \
    BOTH(R32_UINT, R32_UINT, R32_UINT, R32_TYPELESS, TEXEL(4))                                                         \
    BOTH(R32_SINT, R32_SINT, R32_SINT, R32_TYPELESS, TEXEL(4))                                                         \
    BOTH(R32_FLOAT, R32_SFLOAT, R32_FLOAT, R32_TYPELESS, TEXEL(4))                                                     \
    BOTH(RG32_UINT, R32G32_UINT, R32G32_UINT, R32G32_TYPELESS, TEXEL(8))                                               \
    BOTH(RG32_SINT, R32G32_SINT, R32G32_SINT, R32G32_TYPELESS, TEXEL(8))                                               \
    BOTH(RG32_FLOAT, R32G32_SFLOAT, R32G32_FLOAT, R32G32_TYPELESS, TEXEL(8))                                           \
    BOTH(RGBA32_UINT, R32G32B32A32_UINT, R32G32B32A32_UINT, R32G32B32A32_TYPELESS, TEXEL(16))                          \
    BOTH(RGBA32_SINT, R32G32B32A32_SINT, R32G32B32A32_SINT, R32G32B32A32_TYPELESS, TEXEL(16))                          \
    BOTH(RGBA32_FLOAT, R32G32B32A32_SFLOAT, R32G32B32A32_FLOAT, R32G32B32A32_TYPELESS, TEXEL(16))                      \
    BOTH(RGB10A2_UNORM, A2B10G10R10_UNORM_PACK32, R10G10B10A2_UNORM, R10G10B10A2_TYPELESS, TEXEL(4))                   \
    BOTH(RGB10A2_UINT, A2B10G10R10_UINT_PACK32, R10G10B10A2_UINT, R10G10B10A2_TYPELESS, TEXEL(4))                      \
    BOTH(RG11B10_FLOAT, B10G11R11_UFLOAT_PACK32, R11G11B10_FLOAT, R11G11B10_FLOAT, TEXEL(4))                           \
    BOTH(RGB9E5_FLOAT, E5B9G9R9_UFLOAT_PACK32, R9G9B9E5_SHAREDEXP, R9G9B9E5_SHAREDEXP, TEXEL(4))                       \
    BOTH(D16_UNORM, D16_UNORM, D16_UNORM, R16_TYPELESS, DEPTH(2))                                                      \
    BOTH(D32_FLOAT, D32_SFLOAT, D32_FLOAT, R32_TYPELESS, DEPTH(4))                                                     \
    BOTH(D24_UNORM_S8_UINT, D24_UNORM_S8_UINT, D24_UNORM_S8_UINT, R24G8_TYPELESS, DEPTH_STENCIL(4))                    \
    BOTH(D32_FLOAT_S8_UINT, D32_SFLOAT_S8_UINT, D32_FLOAT_S8X24_UINT, R32G8X24_TYPELESS, DEPTH_STENCIL(4))             \
    BOTH(BC1_UNORM, BC1_RGBA_UNORM_BLOCK, BC1_UNORM, BC1_TYPELESS, BLOCK(8, 4, 4, 1))                                  \
    BOTH(BC1_SRGB, BC1_RGBA_SRGB_BLOCK, BC1_UNORM_SRGB, BC1_TYPELESS, BLOCK(8, 4, 4, 1))                               \
    BOTH(BC2_UNORM, BC2_UNORM_BLOCK, BC2_UNORM, BC2_TYPELESS, BLOCK(16, 4, 4, 1))                                      \
    BOTH(BC2_SRGB, BC2_SRGB_BLOCK, BC2_UNORM_SRGB, BC2_TYPELESS, BLOCK(16, 4, 4, 1))                                   \
    BOTH(BC3_UNORM, BC3_UNORM_BLOCK, BC3_UNORM, BC3_TYPELESS, BLOCK(16, 4, 4, 1))                                      \
    BOTH(BC3_SRGB, BC3_SRGB_BLOCK, BC3_UNORM_SRGB, BC3_TYPELESS, BLOCK(16, 4, 4, 1))                                   \
    BOTH(BC4_UNORM, BC4_UNORM_BLOCK, BC4_UNORM, BC4_TYPELESS, BLOCK(8, 4, 4, 1))                                       \
    BOTH(BC4_SNORM, BC4_SNORM_BLOCK, BC4_SNORM, BC4_TYPELESS, BLOCK(8, 4, 4, 1))                                       \
    BOTH(BC5_UNORM, BC5_UNORM_BLOCK, BC5_UNORM, BC5_TYPELESS, BLOCK(16, 4, 4, 1))                                      \
    BOTH(BC5_SNORM, BC5_SNORM_BLOCK, BC5_SNORM, BC5_TYPELESS, BLOCK(16, 4, 4, 1))                                      \
    BOTH(BC6H_UFLOAT, BC6H_UFLOAT_BLOCK, BC6H_UF16, BC6H_TYPELESS, BLOCK(16, 4, 4, 1))                                 \
    BOTH(BC6H_SFLOAT, BC6H_SFLOAT_BLOCK, BC6H_SF16, BC6H_TYPELESS, BLOCK(16, 4, 4, 1))                                 \
    BOTH(BC7_UNORM, BC7_UNORM_BLOCK, BC7_UNORM, BC7_TYPELESS, BLOCK(16, 4, 4, 1))                                      \
    BOTH(BC7_SRGB, BC7_SRGB_BLOCK, BC7_UNORM_SRGB, BC7_TYPELESS, BLOCK(16, 4, 4, 1))                                   \
    BOTH(B5G6R5_UNORM, R5G6B5_UNORM_PACK16, B5G6R5_UNORM, B5G6R5_UNORM, TEXEL(2))                                      \
    BOTH(BGR5A1_UNORM, A1R5G5B5_UNORM_PACK16, B5G5R5A1_UNORM, B5G5R5A1_UNORM, TEXEL(2))                                \
    BOTH(BGRA4_UNORM, A4R4G4B4_UNORM_PACK16, B4G4R4A4_UNORM, B4G4R4A4_UNORM, TEXEL(2))                                 \
    BOTH(ABGR4_UNORM, R4G4B4A4_UNORM_PACK16, A4B4G4R4_UNORM, A4B4G4R4_UNORM, TEXEL(2))                                 \
    BOTH(NV12, G8_B8R8_2PLANE_420_UNORM, NV12, NV12, PLANES_2(1, 2, 2))                                                \
    BOTH(P010, G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16, P010, P010, PLANES_2(2, 2, 2))                               \
    MOBILE(ETC2_RGB8_UNORM, ETC2_R8G8B8_UNORM_BLOCK, BLOCK(8, 4, 4, 1))                                                \
    MOBILE(ETC2_RGB8_SRGB, ETC2_R8G8B8_SRGB_BLOCK, BLOCK(8, 4, 4, 1))                                                  \
    MOBILE(ETC2_RGB8A1_UNORM, ETC2_R8G8B8A1_UNORM_BLOCK, BLOCK(8, 4, 4, 1))                                            \
    MOBILE(ETC2_RGB8A1_SRGB, ETC2_R8G8B8A1_SRGB_BLOCK, BLOCK(8, 4, 4, 1))                                              \
    MOBILE(ETC2_RGBA8_UNORM, ETC2_R8G8B8A8_UNORM_BLOCK, BLOCK(16, 4, 4, 1))                                            \
    MOBILE(ETC2_RGBA8_SRGB, ETC2_R8G8B8A8_SRGB_BLOCK, BLOCK(16, 4, 4, 1))                                              \
    MOBILE(EAC_R11_UNORM, EAC_R11_UNORM_BLOCK, BLOCK(8, 4, 4, 1))                                                      \
    MOBILE(EAC_R11_SNORM, EAC_R11_SNORM_BLOCK, BLOCK(8, 4, 4, 1))                                                      \
    MOBILE(EAC_RG11_UNORM, EAC_R11G11_UNORM_BLOCK, BLOCK(16, 4, 4, 1))                                                 \
    MOBILE(EAC_RG11_SNORM, EAC_R11G11_SNORM_BLOCK, BLOCK(16, 4, 4, 1))                                                 \
    MOBILE(ASTC_4X4_UNORM, ASTC_4x4_UNORM_BLOCK, BLOCK(16, 4, 4, 1))                                                   \
    MOBILE(ASTC_4X4_SRGB, ASTC_4x4_SRGB_BLOCK, BLOCK(16, 4, 4, 1))                                                     \
    MOBILE(ASTC_5X4_UNORM, ASTC_5x4_UNORM_BLOCK, BLOCK(16, 5, 4, 1))                                                   \
    MOBILE(ASTC_5X4_SRGB, ASTC_5x4_SRGB_BLOCK, BLOCK(16, 5, 4, 1))                                                     \
    MOBILE(ASTC_5X5_UNORM, ASTC_5x5_UNORM_BLOCK, BLOCK(16, 5, 5, 1))                                                   \
    MOBILE(ASTC_5X5_SRGB, ASTC_5x5_SRGB_BLOCK, BLOCK(16, 5, 5, 1))                                                     \
    MOBILE(ASTC_6X5_UNORM, ASTC_6x5_UNORM_BLOCK, BLOCK(16, 6, 5, 1))                                                   \
    MOBILE(ASTC_6X5_SRGB, ASTC_6x5_SRGB_BLOCK, BLOCK(16, 6, 5, 1))                                                     \
    MOBILE(ASTC_6X6_UNORM, ASTC_6x6_UNORM_BLOCK, BLOCK(16, 6, 6, 1))                                                   \
    MOBILE(ASTC_6X6_SRGB, ASTC_6x6_SRGB_BLOCK, BLOCK(16, 6, 6, 1))                                                     \
    MOBILE(ASTC_8X5_UNORM, ASTC_8x5_UNORM_BLOCK, BLOCK(16, 8, 5, 1))                                                   \
    MOBILE(ASTC_8X5_SRGB, ASTC_8x5_SRGB_BLOCK, BLOCK(16, 8, 5, 1))                                                     \
    MOBILE(ASTC_8X6_UNORM, ASTC_8x6_UNORM_BLOCK, BLOCK(16, 8, 6, 1))                                                   \
    MOBILE(ASTC_8X6_SRGB, ASTC_8x6_SRGB_BLOCK, BLOCK(16, 8, 6, 1))                                                     \
    MOBILE(ASTC_8X8_UNORM, ASTC_8x8_UNORM_BLOCK, BLOCK(16, 8, 8, 1))                                                   \
    MOBILE(ASTC_8X8_SRGB, ASTC_8x8_SRGB_BLOCK, BLOCK(16, 8, 8, 1))                                                     \
    MOBILE(ASTC_10X5_UNORM, ASTC_10x5_UNORM_BLOCK, BLOCK(16, 10, 5, 1))                                                \
    MOBILE(ASTC_10X5_SRGB, ASTC_10x5_SRGB_BLOCK, BLOCK(16, 10, 5, 1))                                                  \
    MOBILE(ASTC_10X6_UNORM, ASTC_10x6_UNORM_BLOCK, BLOCK(16, 10, 6, 1))                                                \
    MOBILE(ASTC_10X6_SRGB, ASTC_10x6_SRGB_BLOCK, BLOCK(16, 10, 6, 1))                                                  \
    MOBILE(ASTC_10X8_UNORM, ASTC_10x8_UNORM_BLOCK, BLOCK(16, 10, 8, 1))                                                \
    MOBILE(ASTC_10X8_SRGB, ASTC_10x8_SRGB_BLOCK, BLOCK(16, 10, 8, 1))                                                  \
    MOBILE(ASTC_10X10_UNORM, ASTC_10x10_UNORM_BLOCK, BLOCK(16, 10, 10, 1))                                             \
    MOBILE(ASTC_10X10_SRGB, ASTC_10x10_SRGB_BLOCK, BLOCK(16, 10, 10, 1))                                               \
    MOBILE(ASTC_12X10_UNORM, ASTC_12x10_UNORM_BLOCK, BLOCK(16, 12, 10, 1))                                             \
    MOBILE(ASTC_12X10_SRGB, ASTC_12x10_SRGB_BLOCK, BLOCK(16, 12, 10, 1))                                               \
    MOBILE(ASTC_12X12_UNORM, ASTC_12x12_UNORM_BLOCK, BLOCK(16, 12, 12, 1))                                             \
    MOBILE(ASTC_12X12_SRGB, ASTC_12x12_SRGB_BLOCK, BLOCK(16, 12, 12, 1))                                               \
    VULKAN(R4G4_UNORM_PACK8, TEXEL(1))                                                                                 \
    VULKAN(B4G4R4A4_UNORM_PACK16, TEXEL(2))                                                                            \
    VULKAN(B5G6R5_UNORM_PACK16, TEXEL(2))                                                                              \
    VULKAN(R5G5B5A1_UNORM_PACK16, TEXEL(2))                                                                            \
    VULKAN(B5G5R5A1_UNORM_PACK16, TEXEL(2))                                                                            \
    VULKAN(R8_USCALED, TEXEL(1))                                                                                       \
    VULKAN(R8_SSCALED, TEXEL(1))                                                                                       \
    VULKAN(R8_SRGB, TEXEL(1))                                                                                          \
    VULKAN(R8G8_USCALED, TEXEL(2))                                                                                     \
    VULKAN(R8G8_SSCALED, TEXEL(2))                                                                                     \
    VULKAN(R8G8_SRGB, TEXEL(2))                                                                                        \
    VULKAN(R8G8B8_UNORM, TEXEL(3))                                                                                     \
    VULKAN(R8G8B8_SNORM, TEXEL(3))                                                                                     \
    VULKAN(R8G8B8_USCALED, TEXEL(3))                                                                                   \
    VULKAN(R8G8B8_SSCALED, TEXEL(3))                                                                                   \
    VULKAN(R8G8B8_UINT, TEXEL(3))                                                                                      \
    VULKAN(R8G8B8_SINT, TEXEL(3))                                                                                      \
    VULKAN(R8G8B8_SRGB, TEXEL(3))                                                                                      \
    VULKAN(B8G8R8_UNORM, TEXEL(3))                                                                                     \
    VULKAN(B8G8R8_SNORM, TEXEL(3))                                                                                     \
    VULKAN(B8G8R8_USCALED, TEXEL(3))                                                                                   \
    VULKAN(B8G8R8_SSCALED, TEXEL(3))                                                                                   \
    VULKAN(B8G8R8_UINT, TEXEL(3))                                                                                      \
    VULKAN(B8G8R8_SINT, TEXEL(3))                                                                                      \
    VULKAN(B8G8R8_SRGB, TEXEL(3))                                                                                      \
    VULKAN(R8G8B8A8_USCALED, TEXEL(4))                                                                                 \
    VULKAN(R8G8B8A8_SSCALED, TEXEL(4))                                                                                 \
    VULKAN(B8G8R8A8_SNORM, TEXEL(4))                                                                                   \
    VULKAN(B8G8R8A8_USCALED, TEXEL(4))                                                                                 \
    VULKAN(B8G8R8A8_SSCALED, TEXEL(4))                                                                                 \
    VULKAN(B8G8R8A8_UINT, TEXEL(4))                                                                                    \
    VULKAN(B8G8R8A8_SINT, TEXEL(4))                                                                                    \
    VULKAN(A8B8G8R8_UNORM_PACK32, TEXEL(4))                                                                            \
    VULKAN(A8B8G8R8_SNORM_PACK32, TEXEL(4))                                                                            \
    VULKAN(A8B8G8R8_USCALED_PACK32, TEXEL(4))                                                                          \
    VULKAN(A8B8G8R8_SSCALED_PACK32, TEXEL(4))                                                                          \
    VULKAN(A8B8G8R8_UINT_PACK32, TEXEL(4))                                                                             \
    VULKAN(A8B8G8R8_SINT_PACK32, TEXEL(4))                                                                             \
    VULKAN(A8B8G8R8_SRGB_PACK32, TEXEL(4))                                                                             \
    VULKAN(A2R10G10B10_UNORM_PACK32, TEXEL(4))                                                                         \
    VULKAN(A2R10G10B10_SNORM_PACK32, TEXEL(4))                                                                         \
    VULKAN(A2R10G10B10_USCALED_PACK32, TEXEL(4))                                                                       \
    VULKAN(A2R10G10B10_SSCALED_PACK32, TEXEL(4))                                                                       \
    VULKAN(A2R10G10B10_UINT_PACK32, TEXEL(4))                                                                          \
    VULKAN(A2R10G10B10_SINT_PACK32, TEXEL(4))                                                                          \
    VULKAN(A2B10G10R10_SNORM_PACK32, TEXEL(4))                                                                         \
    VULKAN(A2B10G10R10_USCALED_PACK32, TEXEL(4))                                                                       \
    VULKAN(A2B10G10R10_SSCALED_PACK32, TEXEL(4))                                                                       \
    VULKAN(A2B10G10R10_SINT_PACK32, TEXEL(4))                                                                          \
    VULKAN(R16_USCALED, TEXEL(2))                                                                                      \
    VULKAN(R16_SSCALED, TEXEL(2))                                                                                      \
    VULKAN(R16G16_USCALED, TEXEL(4))                                                                                   \
    VULKAN(R16G16_SSCALED, TEXEL(4))                                                                                   \
    VULKAN(R16G16B16_UNORM, TEXEL(6))                                                                                  \
    VULKAN(R16G16B16_SNORM, TEXEL(6))                                                                                  \
    VULKAN(R16G16B16_USCALED, TEXEL(6))                                                                                \
    VULKAN(R16G16B16_SSCALED, TEXEL(6))                                                                                \
    VULKAN(R16G16B16_UINT, TEXEL(6))                                                                                   \
    VULKAN(R16G16B16_SINT, TEXEL(6))                                                                                   \
    VULKAN(R16G16B16_SFLOAT, TEXEL(6))                                                                                 \
    VULKAN(R16G16B16A16_USCALED, TEXEL(8))                                                                             \
    VULKAN(R16G16B16A16_SSCALED, TEXEL(8))                                                                             \
    VULKAN(R32G32B32_UINT, TEXEL(12))                                                                                  \
    VULKAN(R32G32B32_SINT, TEXEL(12))                                                                                  \
    VULKAN(R32G32B32_SFLOAT, TEXEL(12))                                                                                \
    VULKAN(R64_UINT, TEXEL(8))                                                                                         \
    VULKAN(R64_SINT, TEXEL(8))                                                                                         \
    VULKAN(R64_SFLOAT, TEXEL(8))                                                                                       \
    VULKAN(R64G64_UINT, TEXEL(16))                                                                                     \
    VULKAN(R64G64_SINT, TEXEL(16))                                                                                     \
    VULKAN(R64G64_SFLOAT, TEXEL(16))                                                                                   \
    VULKAN(R64G64B64_UINT, TEXEL(24))                                                                                  \
    VULKAN(R64G64B64_SINT, TEXEL(24))                                                                                  \
    VULKAN(R64G64B64_SFLOAT, TEXEL(24))                                                                                \
    VULKAN(R64G64B64A64_UINT, TEXEL(32))                                                                               \
    VULKAN(R64G64B64A64_SINT, TEXEL(32))                                                                               \
    VULKAN(R64G64B64A64_SFLOAT, TEXEL(32))                                                                             \
    VULKAN(X8_D24_UNORM_PACK32, DEPTH(4))                                                                              \
    VULKAN(S8_UINT, STENCIL(1))                                                                                        \
    VULKAN(D16_UNORM_S8_UINT, DEPTH_STENCIL(2))                                                                        \
    VULKAN(BC1_RGB_UNORM_BLOCK, BLOCK(8, 4, 4, 1))                                                                     \
    VULKAN(BC1_RGB_SRGB_BLOCK, BLOCK(8, 4, 4, 1))                                                                      \
    VULKAN(PVRTC1_2BPP_UNORM_BLOCK_IMG, BLOCK(8, 8, 4, 1))                                                             \
    VULKAN(PVRTC1_4BPP_UNORM_BLOCK_IMG, BLOCK(8, 4, 4, 1))                                                             \
    VULKAN(PVRTC2_2BPP_UNORM_BLOCK_IMG, BLOCK(8, 8, 4, 1))                                                             \
    VULKAN(PVRTC2_4BPP_UNORM_BLOCK_IMG, BLOCK(8, 4, 4, 1))                                                             \
    VULKAN(PVRTC1_2BPP_SRGB_BLOCK_IMG, BLOCK(8, 8, 4, 1))                                                              \
    VULKAN(PVRTC1_4BPP_SRGB_BLOCK_IMG, BLOCK(8, 4, 4, 1))                                                              \
    VULKAN(PVRTC2_2BPP_SRGB_BLOCK_IMG, BLOCK(8, 8, 4, 1))                                                              \
    VULKAN(PVRTC2_4BPP_SRGB_BLOCK_IMG, BLOCK(8, 4, 4, 1))                                                              \
    VULKAN(ASTC_4x4_SFLOAT_BLOCK, BLOCK(16, 4, 4, 1))                                                                  \
    VULKAN(ASTC_5x4_SFLOAT_BLOCK, BLOCK(16, 5, 4, 1))                                                                  \
    VULKAN(ASTC_5x5_SFLOAT_BLOCK, BLOCK(16, 5, 5, 1))                                                                  \
    VULKAN(ASTC_6x5_SFLOAT_BLOCK, BLOCK(16, 6, 5, 1))                                                                  \
    VULKAN(ASTC_6x6_SFLOAT_BLOCK, BLOCK(16, 6, 6, 1))                                                                  \
    VULKAN(ASTC_8x5_SFLOAT_BLOCK, BLOCK(16, 8, 5, 1))                                                                  \
    VULKAN(ASTC_8x6_SFLOAT_BLOCK, BLOCK(16, 8, 6, 1))                                                                  \
    VULKAN(ASTC_8x8_SFLOAT_BLOCK, BLOCK(16, 8, 8, 1))                                                                  \
    VULKAN(ASTC_10x5_SFLOAT_BLOCK, BLOCK(16, 10, 5, 1))                                                                \
    VULKAN(ASTC_10x6_SFLOAT_BLOCK, BLOCK(16, 10, 6, 1))                                                                \
    VULKAN(ASTC_10x8_SFLOAT_BLOCK, BLOCK(16, 10, 8, 1))                                                                \
    VULKAN(ASTC_10x10_SFLOAT_BLOCK, BLOCK(16, 10, 10, 1))                                                              \
    VULKAN(ASTC_12x10_SFLOAT_BLOCK, BLOCK(16, 12, 10, 1))                                                              \
    VULKAN(ASTC_12x12_SFLOAT_BLOCK, BLOCK(16, 12, 12, 1))                                                              \
    VULKAN(G8B8G8R8_422_UNORM, PACKED(4, 2))                                                                           \
    VULKAN(B8G8R8G8_422_UNORM, PACKED(4, 2))                                                                           \
    VULKAN(G8_B8_R8_3PLANE_420_UNORM, PLANES_3(1, 2, 2))                                                               \
    VULKAN(G8_B8_R8_3PLANE_422_UNORM, PLANES_3(1, 2, 1))                                                               \
    VULKAN(G8_B8R8_2PLANE_422_UNORM, PLANES_2(1, 2, 1))                                                                \
    VULKAN(G8_B8_R8_3PLANE_444_UNORM, PLANES_3(1, 1, 1))                                                               \
    VULKAN(R10X6_UNORM_PACK16, TEXEL(2))                                                                               \
    VULKAN(R10X6G10X6_UNORM_2PACK16, TEXEL(4))                                                                         \
    VULKAN(R10X6G10X6B10X6A10X6_UNORM_4PACK16, TEXEL(8))                                                               \
    VULKAN(G10X6B10X6G10X6R10X6_422_UNORM_4PACK16, PACKED(8, 2))                                                       \
    VULKAN(B10X6G10X6R10X6G10X6_422_UNORM_4PACK16, PACKED(8, 2))                                                       \
    VULKAN(G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16, PLANES_3(2, 2, 2))                                              \
    VULKAN(G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16, PLANES_3(2, 2, 1))                                              \
    VULKAN(G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16, PLANES_2(2, 2, 1))                                               \
    VULKAN(G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16, PLANES_3(2, 1, 1))                                              \
    VULKAN(R12X4_UNORM_PACK16, TEXEL(2))                                                                               \
    VULKAN(R12X4G12X4_UNORM_2PACK16, TEXEL(4))                                                                         \
    VULKAN(R12X4G12X4B12X4A12X4_UNORM_4PACK16, TEXEL(8))                                                               \
    VULKAN(G12X4B12X4G12X4R12X4_422_UNORM_4PACK16, PACKED(8, 2))                                                       \
    VULKAN(B12X4G12X4R12X4G12X4_422_UNORM_4PACK16, PACKED(8, 2))                                                       \
    VULKAN(G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16, PLANES_3(2, 2, 2))                                              \
    VULKAN(G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16, PLANES_2(2, 2, 2))                                               \
    VULKAN(G12X4_B12X4_R12X4_3PLANE_422_UNORM_3PACK16, PLANES_3(2, 2, 1))                                              \
    VULKAN(G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16, PLANES_2(2, 2, 1))                                               \
    VULKAN(G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16, PLANES_3(2, 1, 1))                                              \
    VULKAN(G16B16G16R16_422_UNORM, PACKED(8, 2))                                                                       \
    VULKAN(B16G16R16G16_422_UNORM, PACKED(8, 2))                                                                       \
    VULKAN(G16_B16_R16_3PLANE_420_UNORM, PLANES_3(2, 2, 2))                                                            \
    VULKAN(G16_B16R16_2PLANE_420_UNORM, PLANES_2(2, 2, 2))                                                             \
    VULKAN(G16_B16_R16_3PLANE_422_UNORM, PLANES_3(2, 2, 1))                                                            \
    VULKAN(G16_B16R16_2PLANE_422_UNORM, PLANES_2(2, 2, 1))                                                             \
    VULKAN(G16_B16_R16_3PLANE_444_UNORM, PLANES_3(2, 1, 1))                                                            \
    VULKAN(G8_B8R8_2PLANE_444_UNORM, PLANES_2(1, 1, 1))                                                                \
    VULKAN(G10X6_B10X6R10X6_2PLANE_444_UNORM_3PACK16, PLANES_2(2, 1, 1))                                               \
    VULKAN(G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16, PLANES_2(2, 1, 1))                                               \
    VULKAN(G16_B16R16_2PLANE_444_UNORM, PLANES_2(2, 1, 1))                                                             \
    VULKAN(A4B4G4R4_UNORM_PACK16, TEXEL(2))                                                                            \
    NUMBERED(ASTC_3x3x3_UNORM_BLOCK_EXT, 1000288000, BLOCK(16, 3, 3, 3))                                               \
    NUMBERED(ASTC_3x3x3_SRGB_BLOCK_EXT, 1000288001, BLOCK(16, 3, 3, 3))                                                \
    NUMBERED(ASTC_3x3x3_SFLOAT_BLOCK_EXT, 1000288002, BLOCK(16, 3, 3, 3))                                              \
    NUMBERED(ASTC_4x3x3_UNORM_BLOCK_EXT, 1000288003, BLOCK(16, 4, 3, 3))                                               \
    NUMBERED(ASTC_4x3x3_SRGB_BLOCK_EXT, 1000288004, BLOCK(16, 4, 3, 3))                                                \
    NUMBERED(ASTC_4x3x3_SFLOAT_BLOCK_EXT, 1000288005, BLOCK(16, 4, 3, 3))                                              \
    NUMBERED(ASTC_4x4x3_UNORM_BLOCK_EXT, 1000288006, BLOCK(16, 4, 4, 3))                                               \
    NUMBERED(ASTC_4x4x3_SRGB_BLOCK_EXT, 1000288007, BLOCK(16, 4, 4, 3))                                                \
    NUMBERED(ASTC_4x4x3_SFLOAT_BLOCK_EXT, 1000288008, BLOCK(16, 4, 4, 3))                                              \
    NUMBERED(ASTC_4x4x4_UNORM_BLOCK_EXT, 1000288009, BLOCK(16, 4, 4, 4))                                               \
    NUMBERED(ASTC_4x4x4_SRGB_BLOCK_EXT, 1000288010, BLOCK(16, 4, 4, 4))                                                \
    NUMBERED(ASTC_4x4x4_SFLOAT_BLOCK_EXT, 1000288011, BLOCK(16, 4, 4, 4))                                              \
    NUMBERED(ASTC_5x4x4_UNORM_BLOCK_EXT, 1000288012, BLOCK(16, 5, 4, 4))                                               \
    NUMBERED(ASTC_5x4x4_SRGB_BLOCK_EXT, 1000288013, BLOCK(16, 5, 4, 4))                                                \
    NUMBERED(ASTC_5x4x4_SFLOAT_BLOCK_EXT, 1000288014, BLOCK(16, 5, 4, 4))                                              \
    NUMBERED(ASTC_5x5x4_UNORM_BLOCK_EXT, 1000288015, BLOCK(16, 5, 5, 4))                                               \
    NUMBERED(ASTC_5x5x4_SRGB_BLOCK_EXT, 1000288016, BLOCK(16, 5, 5, 4))                                                \
    NUMBERED(ASTC_5x5x4_SFLOAT_BLOCK_EXT, 1000288017, BLOCK(16, 5, 5, 4))                                              \
    NUMBERED(ASTC_5x5x5_UNORM_BLOCK_EXT, 1000288018, BLOCK(16, 5, 5, 5))                                               \
    NUMBERED(ASTC_5x5x5_SRGB_BLOCK_EXT, 1000288019, BLOCK(16, 5, 5, 5))                                                \
    NUMBERED(ASTC_5x5x5_SFLOAT_BLOCK_EXT, 1000288020, BLOCK(16, 5, 5, 5))                                              \
    NUMBERED(ASTC_6x5x5_UNORM_BLOCK_EXT, 1000288021, BLOCK(16, 6, 5, 5))                                               \
    NUMBERED(ASTC_6x5x5_SRGB_BLOCK_EXT, 1000288022, BLOCK(16, 6, 5, 5))                                                \
    NUMBERED(ASTC_6x5x5_SFLOAT_BLOCK_EXT, 1000288023, BLOCK(16, 6, 5, 5))                                              \
    NUMBERED(ASTC_6x6x5_UNORM_BLOCK_EXT, 1000288024, BLOCK(16, 6, 6, 5))                                               \
    NUMBERED(ASTC_6x6x5_SRGB_BLOCK_EXT, 1000288025, BLOCK(16, 6, 6, 5))                                                \
    NUMBERED(ASTC_6x6x5_SFLOAT_BLOCK_EXT, 1000288026, BLOCK(16, 6, 6, 5))                                              \
    NUMBERED(ASTC_6x6x6_UNORM_BLOCK_EXT, 1000288027, BLOCK(16, 6, 6, 6))                                               \
    NUMBERED(ASTC_6x6x6_SRGB_BLOCK_EXT, 1000288028, BLOCK(16, 6, 6, 6))                                                \
    NUMBERED(ASTC_6x6x6_SFLOAT_BLOCK_EXT, 1000288029, BLOCK(16, 6, 6, 6))                                              \
    NUMBERED(R8_BOOL_ARM, 1000460000, TEXEL(1))                                                                        \
    NUMBERED(R16_SFLOAT_FPENCODING_BFLOAT16_ARM, 1000460001, TEXEL(2))                                                 \
    NUMBERED(R8_SFLOAT_FPENCODING_FLOAT8E4M3_ARM, 1000460002, TEXEL(1))                                                \
    NUMBERED(R8_SFLOAT_FPENCODING_FLOAT8E5M2_ARM, 1000460003, TEXEL(1))                                                \
    NUMBERED(R16G16_SFIXED5_NV, 1000464000, TEXEL(4))                                                                  \
    NUMBERED(A1B5G5R5_UNORM_PACK16, 1000470000, TEXEL(2))                                                              \
    NUMBERED(A8_UNORM, 1000470001, TEXEL(1))                                                                           \
    NUMBERED(R10X6_UINT_PACK16_ARM, 1000609000, TEXEL(2))                                                              \
    NUMBERED(R10X6G10X6_UINT_2PACK16_ARM, 1000609001, TEXEL(4))                                                        \
    NUMBERED(R10X6G10X6B10X6A10X6_UINT_4PACK16_ARM, 1000609002, TEXEL(8))                                              \
    NUMBERED(R12X4_UINT_PACK16_ARM, 1000609003, TEXEL(2))                                                              \
    NUMBERED(R12X4G12X4_UINT_2PACK16_ARM, 1000609004, TEXEL(4))                                                        \
    NUMBERED(R12X4G12X4B12X4A12X4_UINT_4PACK16_ARM, 1000609005, TEXEL(8))                                              \
    NUMBERED(R14X2_UINT_PACK16_ARM, 1000609006, TEXEL(2))                                                              \
    NUMBERED(R14X2G14X2_UINT_2PACK16_ARM, 1000609007, TEXEL(4))                                                        \
    NUMBERED(R14X2G14X2B14X2A14X2_UINT_4PACK16_ARM, 1000609008, TEXEL(8))                                              \
    NUMBERED(R14X2_UNORM_PACK16_ARM, 1000609009, TEXEL(2))                                                             \
    NUMBERED(R14X2G14X2_UNORM_2PACK16_ARM, 1000609010, TEXEL(4))                                                       \
    NUMBERED(R14X2G14X2B14X2A14X2_UNORM_4PACK16_ARM, 1000609011, TEXEL(8))                                             \
    NUMBERED(G14X2_B14X2R14X2_2PLANE_420_UNORM_3PACK16_ARM, 1000609012, PLANES_2(2, 2, 2))                             \
    NUMBERED(G14X2_B14X2R14X2_2PLANE_422_UNORM_3PACK16_ARM, 1000609013, PLANES_2(2, 2, 1))                             \
    DXGI(R32G32B32A32_TYPELESS, TEXEL(16))                                                                             \
    DXGI(R32G32B32_TYPELESS, TEXEL(12))                                                                                \
    DXGI(R32G32B32_FLOAT, TEXEL(12))                                                                                   \
    DXGI(R32G32B32_UINT, TEXEL(12))                                                                                    \
    DXGI(R32G32B32_SINT, TEXEL(12))                                                                                    \
    DXGI(R16G16B16A16_TYPELESS, TEXEL(8))                                                                              \
    DXGI(R32G32_TYPELESS, TEXEL(8))                                                                                    \
    DXGI(R32G8X24_TYPELESS, DEPTH_STENCIL(4))                                                                          \
    DXGI(R32_FLOAT_X8X24_TYPELESS, DEPTH_STENCIL(4))                                                                   \
    DXGI(X32_TYPELESS_G8X24_UINT, DEPTH_STENCIL(4))                                                                    \
    DXGI(R10G10B10A2_TYPELESS, TEXEL(4))                                                                               \
    DXGI(R8G8B8A8_TYPELESS, TEXEL(4))                                                                                  \
    DXGI(R16G16_TYPELESS, TEXEL(4))                                                                                    \
    DXGI(R32_TYPELESS, TEXEL(4))                                                                                       \
    DXGI(R24G8_TYPELESS, DEPTH_STENCIL(4))                                                                             \
    DXGI(R24_UNORM_X8_TYPELESS, DEPTH_STENCIL(4))                                                                      \
    DXGI(X24_TYPELESS_G8_UINT, DEPTH_STENCIL(4))                                                                       \
    DXGI(R8G8_TYPELESS, TEXEL(2))                                                                                      \
    DXGI(R16_TYPELESS, TEXEL(2))                                                                                       \
    DXGI(R8_TYPELESS, TEXEL(1))                                                                                        \
    DXGI(A8_UNORM, TEXEL(1))                                                                                           \
    DXGI(R1_UNORM, PACKED(1, 8))                                                                                       \
    DXGI(R8G8_B8G8_UNORM, PACKED(4, 2))                                                                                \
    DXGI(G8R8_G8B8_UNORM, PACKED(4, 2))                                                                                \
    DXGI(BC1_TYPELESS, BLOCK(8, 4, 4, 1))                                                                              \
    DXGI(BC2_TYPELESS, BLOCK(16, 4, 4, 1))                                                                             \
    DXGI(BC3_TYPELESS, BLOCK(16, 4, 4, 1))                                                                             \
    DXGI(BC4_TYPELESS, BLOCK(8, 4, 4, 1))                                                                              \
    DXGI(BC5_TYPELESS, BLOCK(16, 4, 4, 1))                                                                             \
    DXGI(B8G8R8X8_UNORM, TEXEL(4))                                                                                     \
    DXGI(R10G10B10_XR_BIAS_A2_UNORM, TEXEL(4))                                                                         \
    DXGI(B8G8R8A8_TYPELESS, TEXEL(4))                                                                                  \
    DXGI(B8G8R8X8_TYPELESS, TEXEL(4))                                                                                  \
    DXGI(B8G8R8X8_UNORM_SRGB, TEXEL(4))                                                                                \
    DXGI(BC6H_TYPELESS, BLOCK(16, 4, 4, 1))                                                                            \
    DXGI(BC7_TYPELESS, BLOCK(16, 4, 4, 1))                                                                             \
    DXGI(AYUV, TEXEL(4))                                                                                               \
    DXGI(Y410, TEXEL(4))                                                                                               \
    DXGI(Y416, TEXEL(8))                                                                                               \
    DXGI(P016, PLANES_2(2, 2, 2))                                                                                      \
    DXGI(YUY2, PACKED(4, 2))                                                                                           \
    DXGI(Y210, PACKED(8, 2))                                                                                           \
    DXGI(Y216, PACKED(8, 2))                                                                                           \
    DXGI(NV11, PLANES_2(1, 4, 1))                                                                                      \
    DXGI(AI44, TEXEL(1))                                                                                               \
    DXGI(IA44, TEXEL(1))                                                                                               \
    DXGI(P8, TEXEL(1))                                                                                                 \
    DXGI(A8P8, TEXEL(2))                                                                                               \
    DXGI(P208, PLANES_2(1, 2, 1))                                                                                      \
    DXGI(V208, PLANES_3(1, 1, 2))                                                                                      \
    DXGI(V408, PLANES_3(1, 1, 1))

/* The body of a `case` that gives the facts of a row with no xh_format. */
#define XH_RETURN_FORMAT_INFO(...)                                                                                     \
    {                                                                                                                  \
        static const xh_format_info info = {__VA_ARGS__};                                                              \
        return &info;                                                                                                  \
    }

#endif
