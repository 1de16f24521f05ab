/* Vulkan's columns of the format table. */
#include "vulkan/format.h"

#include "common/util/format.h"
#include "common/util/format_table.h"

#define TO_NATIVE(portable, vulkan, ...) [XH_FORMAT_##portable] = VK_FORMAT_##vulkan,

const VkFormat xh_vk_formats[XH_FORMAT_COUNT] = {
    XH_FORMAT_TABLE(TO_NATIVE, TO_NATIVE, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)};

VkFormat xh_vk_format(xh_format format)
{
    return (uint32_t)format < XH_FORMAT_COUNT ? xh_vk_formats[format] : VK_FORMAT_UNDEFINED;
}

#define TO_PORTABLE(portable, vulkan, ...)                                                                             \
    case VK_FORMAT_##vulkan:                                                                                           \
        return XH_FORMAT_##portable;

xh_format xh_vk_portable_format(VkFormat format)
{
    switch (format) {
        XH_FORMAT_TABLE(TO_PORTABLE, TO_PORTABLE, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)
    default:
        return XH_FORMAT_UNKNOWN;
    }
}

#define NAMED(vulkan, layout)                                                                                          \
    case VK_FORMAT_##vulkan:                                                                                           \
        XH_RETURN_FORMAT_INFO(.name = #vulkan, XH_LAYOUT_##layout)
#define NUMBERED(vulkan, value, layout)                                                                                \
    case value:                                                                                                        \
        XH_RETURN_FORMAT_INFO(.name = #vulkan, XH_LAYOUT_##layout)

const xh_format_info *xh_vk_native_format_info(uint32_t format)
{
    switch (format) {
        XH_FORMAT_TABLE(XH_SKIP_ROW, XH_SKIP_ROW, NAMED, NUMBERED, XH_SKIP_ROW)
    default:
        return xh_format_info_of(xh_vk_portable_format((VkFormat)format));
    }
}

const xh_format_info *xh_vk_get_format_info(VkFormat format)
{
    return xh_vk_native_format_info((uint32_t)format);
}

VkImageAspectFlags xh_vk_aspects(const xh_format_info *format)
{
    if (format == NULL || !(format->has_depth || format->has_stencil))
        return VK_IMAGE_ASPECT_COLOR_BIT;
    return (format->has_depth ? VK_IMAGE_ASPECT_DEPTH_BIT : 0U) |
           (format->has_stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : 0U);
}

VkImageAspectFlags xh_vk_plane_aspect(const xh_format_info *format, uint32_t plane)
{
    if (xh_is_planar_video(format))
        return (VkImageAspectFlags)VK_IMAGE_ASPECT_PLANE_0_BIT << plane;
    if (format->has_depth && plane == 0)
        return VK_IMAGE_ASPECT_DEPTH_BIT;
    return format->has_stencil ? VK_IMAGE_ASPECT_STENCIL_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}
