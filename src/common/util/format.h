/* The facts of the portable formats, and the rules that follow from any format's. */
#ifndef XH_COMMON_FORMAT_H
#define XH_COMMON_FORMAT_H

#include "crossheap/format.h"

extern const xh_format_info xh_format_infos[XH_FORMAT_COUNT];

/* xh_get_format_info, inline. */
static inline const xh_format_info *xh_format_info_of(xh_format format)
{
    return format != XH_FORMAT_UNKNOWN && (uint32_t)format < XH_FORMAT_COUNT ? &xh_format_infos[format] : NULL;
}

/* Whether it has planes of luma and chroma. */
static inline bool xh_is_planar_video(const xh_format_info *format)
{
    return format->plane_count > 1 && !format->has_stencil;
}

/* In texels. Axis 0 is the width, 1 the height and 2 the depth. */
static inline uint32_t xh_block_extent(const xh_format_info *format, uint32_t axis)
{
    return axis == 0 ? format->block_width : axis == 1 ? format->block_height : format->block_depth;
}

/* Refuses a size that splits the texels which share a chroma sample. A null format passes. */
xh_result xh_check_subsampling(const xh_format_info *format, uint64_t width, uint32_t height);

#endif
