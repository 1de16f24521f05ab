#include "common/util/format.h"

#include "common/util/error.h"
#include "common/util/format_table.h"

#define BOTH(portable, vulkan, dxgi, typeless, layout) [XH_FORMAT_##portable] = {.name = #portable, XH_LAYOUT_##layout},
#define MOBILE(portable, vulkan, layout) [XH_FORMAT_##portable] = {.name = #portable, XH_LAYOUT_##layout},

const xh_format_info xh_format_infos[XH_FORMAT_COUNT] = {
    XH_FORMAT_TABLE(BOTH, MOBILE, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)};

const xh_format_info *xh_get_format_info(xh_format format)
{
    return xh_format_info_of(format);
}

xh_result xh_check_subsampling(const xh_format_info *format, uint64_t width, uint32_t height)
{
    if (format == NULL || format->is_compressed)
        return XH_OK;
    const xh_plane_info *chroma = &format->planes[format->plane_count - 1];
    const uint32_t width_step = (uint32_t)format->block_width * chroma->width_divisor;
    if (width % width_step != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "the width is %" PRIu64 ", but %s needs a multiple of %" PRIu32,
                       width, format->name, width_step);
    if (height % chroma->height_divisor != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "the height is %" PRIu32 ", but %s needs a multiple of %d", height,
                       format->name, chroma->height_divisor);
    return XH_OK;
}
