#include "crossheap/format.h"

#include "common/util/format_table.h"

#define INFO(name, vulkan, dxgi, bytes, side, depth, stencil) [XH_FORMAT_##name] = {#name, bytes, side, depth, stencil},

const xh_format_info xh_format_infos[XH_FORMAT_COUNT] = {XH_FORMAT_TABLE(INFO)};

const xh_format_info *xh_get_format_info(xh_format format)
{
    return xh_format_info_of(format);
}
