/* The texture formats that both APIs have. Any other is within reach through a native description. */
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
    XH_FORMAT_COUNT,
} xh_format;

/* Texels are stored in square blocks: 4 by 4 for the BC formats, else 1 by 1. */
typedef struct xh_format_info {
    const char *name;     /* such as "RGBA8_UNORM" */
    uint32_t block_bytes; /* of a depth-stencil format, the depth plane's; its stencil plane has one byte a texel */
    uint32_t block_side;
    bool has_depth;
    bool has_stencil;
} xh_format_info;

/* The facts of a format, in static storage; null for XH_FORMAT_UNKNOWN and for values out of range. Any thread. */
XH_API const xh_format_info *xh_get_format_info(xh_format format);

#ifdef __cplusplus
}
#endif

#endif
