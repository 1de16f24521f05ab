/* The checks of a portable texture that hold on every device. Inline, since for the usual flat one most fold away. */
#ifndef XH_COMMON_DESCRIBE_TEXTURE_H
#define XH_COMMON_DESCRIBE_TEXTURE_H

#include "common/allocation/describe.h"
#include "common/util/format.h"

#define XH_TARGET_USAGE (XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_DEPTH_STENCIL)
#define XH_ALL_TEXTURE_USAGE 0x3FU

enum {
    XH_MAX_SAMPLES = 64
};

static XH_ALWAYS_INLINE xh_texture_desc xh_with_texture_defaults(xh_texture_desc texture)
{
    if (texture.dimension == XH_DIMENSION_AUTO)
        texture.dimension = texture.depth > 1 ? XH_DIMENSION_3D : XH_DIMENSION_2D;
    if (texture.height == 0 && texture.dimension == XH_DIMENSION_1D)
        texture.height = 1;
    if (texture.layers == 0)
        texture.layers = texture.dimension == XH_DIMENSION_CUBE ? 6 : 1;
    texture.depth = texture.depth != 0 ? texture.depth : 1;
    texture.mips = texture.mips != 0 ? texture.mips : 1;
    texture.samples = texture.samples != 0 ? texture.samples : 1;
    texture.usage |= (texture.usage & ~(uint32_t)XH_TEXTURE_CASTABLE) == 0 ? XH_TEXTURE_SAMPLED : 0U;
    return texture;
}

static XH_ALWAYS_INLINE xh_result xh_check_extent(const xh_texture_desc *texture)
{
    const xh_dimension dimension = texture->dimension;
    if ((uint32_t)dimension > XH_DIMENSION_CUBE)
        return XH_FAIL_UNKNOWN("texture.dimension", dimension);
    if (texture->width == 0 || texture->height == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "texture.%s is 0", texture->width == 0 ? "width" : "height");
    if (texture->depth > UINT16_MAX || texture->layers > UINT16_MAX)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "texture.%s is above 65535",
                       texture->depth > UINT16_MAX ? "depth" : "layers");
    if (dimension == XH_DIMENSION_1D && texture->height != 1)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.height is %" PRIu32 " in a 1D texture", texture->height);
    if (dimension != XH_DIMENSION_3D && texture->depth != 1)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.depth is %" PRIu32 " in a texture that is not 3D", texture->depth);
    if (dimension == XH_DIMENSION_3D && texture->layers != 1)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.layers is %" PRIu32 " in a 3D texture", texture->layers);
    if (dimension == XH_DIMENSION_CUBE && texture->width != texture->height)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.width and texture.height differ in a cube");
    if (dimension == XH_DIMENSION_CUBE && texture->layers % 6 != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.layers is %" PRIu32 " in a cube, not a multiple of 6",
                       texture->layers);
    return XH_OK;
}

static XH_ALWAYS_INLINE xh_result xh_check_texture_usage(const xh_texture_desc *texture)
{
    const xh_texture_usage usage = texture->usage;
    if ((usage & ~XH_ALL_TEXTURE_USAGE) != 0)
        return XH_FAIL_UNKNOWN("texture.usage", usage);
    if ((usage & XH_TEXTURE_TRANSIENT) != 0 &&
        ((usage & XH_TARGET_USAGE) == 0 || (usage & (XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE)) != 0))
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.usage is transient, which is for targets that are nothing else");
    if (!xh_is_power_of_two_or_zero(texture->samples) || texture->samples > XH_MAX_SAMPLES)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "texture.samples is %" PRIu32 ", not a power of two up to 64",
                       texture->samples);
    if (texture->samples > 1 && (texture->dimension != XH_DIMENSION_2D || texture->mips != 1))
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.samples above 1 needs a 2D texture with texture.mips of 1");
    if (texture->samples > 1 && (usage & XH_TARGET_USAGE) == 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.samples above 1 needs a target in texture.usage");
    return XH_OK;
}

static XH_ALWAYS_INLINE xh_result xh_check_texture_format(const xh_texture_desc *texture)
{
    const xh_format_info *format = xh_format_info_of(texture->format);
    if (format == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format is %d, which is no format", (int)texture->format);
    xh_texture_usage impossible = XH_TEXTURE_DEPTH_STENCIL;
    if (format->has_depth)
        impossible = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_STORAGE;
    else if (format->is_compressed)
        impossible = XH_TARGET_USAGE | XH_TEXTURE_STORAGE;
    if ((texture->usage & impossible) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format %s cannot have texture.usage 0x%" PRIx32,
                       format->name, texture->usage & impossible);
    if (format->is_compressed && texture->dimension == XH_DIMENSION_1D)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format %s cannot be 1D", format->name);
    if (format->has_depth && texture->dimension == XH_DIMENSION_3D)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format %s cannot be 3D", format->name);
    if (XH_LIKELY(!xh_is_planar_video(format)))
        return XH_OK;
    if (texture->dimension != XH_DIMENSION_2D || texture->mips != 1 || texture->samples != 1)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format %s must be 2D, with one mip and one sample",
                       format->name);
    return xh_check_subsampling(format, texture->width, texture->height);
}

static XH_ALWAYS_INLINE xh_result xh_fill_texture_request(xh_texture_desc texture, xh_request *request)
{
    xh_texture_desc full = xh_with_texture_defaults(texture);
    xh_result result = xh_check_extent(&full);
    if (result != XH_OK)
        return result;
    const uint32_t all_mips = xh_highest_bit(full.width | full.height | full.depth) + 1;
    full.mips = full.mips == XH_ALL_MIPS ? all_mips : full.mips;
    if (full.mips > all_mips)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "texture.mips is %" PRIu32 ", and this size has only %" PRIu32,
                       full.mips, all_mips);
    result = xh_check_texture_usage(&full);
    if (result == XH_OK)
        result = xh_check_texture_format(&full);
    if (result != XH_OK)
        return result;
    request->is_opaque = true;
    request->shape.texture = (xh_texture_shape){
        .width = full.width,
        .height = full.height,
        .depth_or_layers = (uint16_t)(full.dimension == XH_DIMENSION_3D ? full.depth : full.layers),
        .mips = (uint8_t)full.mips,
        .samples = (uint8_t)full.samples,
        .dimension = (uint8_t)full.dimension,
        .format = (uint8_t)full.format,
        .usage = (uint16_t)full.usage,
    };
    return XH_OK;
}

/* Whether it is one 2D image with its mips. */
static XH_ALWAYS_INLINE bool xh_is_flat(const xh_texture_desc *texture)
{
    return (texture->depth | texture->layers | texture->samples) <= 1 &&
           (texture->dimension == XH_DIMENSION_AUTO || texture->dimension == XH_DIMENSION_2D);
}

static XH_ALWAYS_INLINE xh_result xh_fill_flat_request(const xh_texture_desc *texture, xh_request *request)
{
    const xh_texture_desc flat = {.width = texture->width,
                                  .height = texture->height,
                                  .mips = texture->mips,
                                  .format = texture->format,
                                  .usage = texture->usage};
    return xh_fill_texture_request(flat, request);
}

#endif
