/* Portable texture formats. Any other is within reach through a native description, and the uploader copies it too. */
#ifndef CROSSHEAP_FORMAT_H
#define CROSSHEAP_FORMAT_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Share records store these values, so new formats are only ever appended. */
typedef enum xh_format {
    XH_FORMAT_UNKNOWN = 0, /* reported for a native format that is not listed here */
    XH_FORMAT_R8_UNORM,
    XH_FORMAT_R8_SNORM,
    XH_FORMAT_R8_UINT,
    XH_FORMAT_R8_SINT,
    XH_FORMAT_RG8_UNORM,
    XH_FORMAT_RG8_SNORM,
    XH_FORMAT_RG8_UINT,
    XH_FORMAT_RG8_SINT,
    XH_FORMAT_RGBA8_UNORM,
    XH_FORMAT_RGBA8_SNORM,
    XH_FORMAT_RGBA8_UINT,
    XH_FORMAT_RGBA8_SINT,
    XH_FORMAT_RGBA8_SRGB,
    XH_FORMAT_BGRA8_UNORM,
    XH_FORMAT_BGRA8_SRGB,
    XH_FORMAT_R16_UNORM,
    XH_FORMAT_R16_SNORM,
    XH_FORMAT_R16_UINT,
    XH_FORMAT_R16_SINT,
    XH_FORMAT_R16_FLOAT,
    XH_FORMAT_RG16_UNORM,
    XH_FORMAT_RG16_SNORM,
    XH_FORMAT_RG16_UINT,
    XH_FORMAT_RG16_SINT,
    XH_FORMAT_RG16_FLOAT,
    XH_FORMAT_RGBA16_UNORM,
    XH_FORMAT_RGBA16_SNORM,
    XH_FORMAT_RGBA16_UINT,
    XH_FORMAT_RGBA16_SINT,
    XH_FORMAT_RGBA16_FLOAT,
    XH_FORMAT_R32_UINT,
    XH_FORMAT_R32_SINT,
    XH_FORMAT_R32_FLOAT,
    XH_FORMAT_RG32_UINT,
    XH_FORMAT_RG32_SINT,
    XH_FORMAT_RG32_FLOAT,
    XH_FORMAT_RGBA32_UINT,
    XH_FORMAT_RGBA32_SINT,
    XH_FORMAT_RGBA32_FLOAT,
    XH_FORMAT_RGB10A2_UNORM,
    XH_FORMAT_RGB10A2_UINT,
    XH_FORMAT_RG11B10_FLOAT,
    XH_FORMAT_RGB9E5_FLOAT,
    XH_FORMAT_D16_UNORM,
    XH_FORMAT_D32_FLOAT,
    XH_FORMAT_D24_UNORM_S8_UINT,
    XH_FORMAT_D32_FLOAT_S8_UINT,
    XH_FORMAT_BC1_UNORM,
    XH_FORMAT_BC1_SRGB,
    XH_FORMAT_BC2_UNORM,
    XH_FORMAT_BC2_SRGB,
    XH_FORMAT_BC3_UNORM,
    XH_FORMAT_BC3_SRGB,
    XH_FORMAT_BC4_UNORM,
    XH_FORMAT_BC4_SNORM,
    XH_FORMAT_BC5_UNORM,
    XH_FORMAT_BC5_SNORM,
    XH_FORMAT_BC6H_UFLOAT,
    XH_FORMAT_BC6H_SFLOAT,
    XH_FORMAT_BC7_UNORM,
    XH_FORMAT_BC7_SRGB,
    XH_FORMAT_B5G6R5_UNORM, /* packed formats name their channels from the lowest bit up */
    XH_FORMAT_BGR5A1_UNORM,
    XH_FORMAT_BGRA4_UNORM,
    XH_FORMAT_ABGR4_UNORM,
    XH_FORMAT_NV12,            /* video: a plane of Y, then one of interleaved U and V at half the width and height */
    XH_FORMAT_P010,            /* the same in 16-bit words, with the values in the top 10 bits */
    XH_FORMAT_ETC2_RGB8_UNORM, /* from here on, Vulkan only */
    XH_FORMAT_ETC2_RGB8_SRGB,
    XH_FORMAT_ETC2_RGB8A1_UNORM,
    XH_FORMAT_ETC2_RGB8A1_SRGB,
    XH_FORMAT_ETC2_RGBA8_UNORM,
    XH_FORMAT_ETC2_RGBA8_SRGB,
    XH_FORMAT_EAC_R11_UNORM,
    XH_FORMAT_EAC_R11_SNORM,
    XH_FORMAT_EAC_RG11_UNORM,
    XH_FORMAT_EAC_RG11_SNORM,
    XH_FORMAT_ASTC_4X4_UNORM,
    XH_FORMAT_ASTC_4X4_SRGB,
    XH_FORMAT_ASTC_5X4_UNORM,
    XH_FORMAT_ASTC_5X4_SRGB,
    XH_FORMAT_ASTC_5X5_UNORM,
    XH_FORMAT_ASTC_5X5_SRGB,
    XH_FORMAT_ASTC_6X5_UNORM,
    XH_FORMAT_ASTC_6X5_SRGB,
    XH_FORMAT_ASTC_6X6_UNORM,
    XH_FORMAT_ASTC_6X6_SRGB,
    XH_FORMAT_ASTC_8X5_UNORM,
    XH_FORMAT_ASTC_8X5_SRGB,
    XH_FORMAT_ASTC_8X6_UNORM,
    XH_FORMAT_ASTC_8X6_SRGB,
    XH_FORMAT_ASTC_8X8_UNORM,
    XH_FORMAT_ASTC_8X8_SRGB,
    XH_FORMAT_ASTC_10X5_UNORM,
    XH_FORMAT_ASTC_10X5_SRGB,
    XH_FORMAT_ASTC_10X6_UNORM,
    XH_FORMAT_ASTC_10X6_SRGB,
    XH_FORMAT_ASTC_10X8_UNORM,
    XH_FORMAT_ASTC_10X8_SRGB,
    XH_FORMAT_ASTC_10X10_UNORM,
    XH_FORMAT_ASTC_10X10_SRGB,
    XH_FORMAT_ASTC_12X10_UNORM,
    XH_FORMAT_ASTC_12X10_SRGB,
    XH_FORMAT_ASTC_12X12_UNORM,
    XH_FORMAT_ASTC_12X12_SRGB,
    XH_FORMAT_COUNT,
} xh_format;

#define XH_MAX_PLANES 3

typedef struct xh_plane_info {
    uint8_t block_bytes;
    uint8_t width_divisor; /* the plane's size is the texture's divided by these */
    uint8_t height_divisor;
} xh_plane_info;

/* Texels are stored in blocks, which for most formats are one texel. */
typedef struct xh_format_info {
    const char *name;     /* such as "RGBA8_UNORM"; the native one, without its prefix, if it has no xh_format */
    uint32_t block_bytes; /* of the first plane */
    uint32_t block_side;  /* the same as block_width */
    bool has_depth;
    bool has_stencil; /* as its last plane, with one byte a texel */
    bool is_compressed;
    uint8_t block_width; /* in texels */
    uint8_t block_height;
    uint8_t block_depth;
    uint8_t plane_count;
    xh_plane_info planes[XH_MAX_PLANES];
} xh_format_info;

/* The facts of a format, in static storage; null for XH_FORMAT_UNKNOWN and for values out of range. Any thread. */
XH_API const xh_format_info *xh_get_format_info(xh_format format);

#ifdef __cplusplus
}
#endif

#endif
