#include "crossheap/format.h"

#include "common/format_table.h"

#define INFO(name, vulkan, dxgi, bytes, side, depth, stencil) [XH_FORMAT_##name] = {#name, bytes, side, depth, stencil},

static const xh_format_info format_infos[XH_FORMAT_COUNT] = {XH_FORMAT_TABLE(INFO)};

const xh_format_info *xh_get_format_info(xh_format format)
{
    return format != XH_FORMAT_UNKNOWN && (uint32_t)format < XH_FORMAT_COUNT ? &format_infos[format] : NULL;
}
