/* From D3D12_RESOURCE_DESC to a shape, and back. */
#include "d3d12/describe.h"

#include "common/allocation/describe.h"
#include "d3d12/format.h"

#define HAS_FLAG(flags, name) (((flags)&D3D12_RESOURCE_FLAG_##name) != 0)

/* Shape to description. */

void xh_d3d12_complete_texture(xh_texture_shape *shape)
{
    const xh_format_info *info = xh_get_format_info((xh_format)shape->format);
    const bool is_sampled = (shape->usage & XH_TEXTURE_SAMPLED) != 0;
    const bool is_typeless = (is_sampled && info->has_depth) || (shape->usage & XH_TEXTURE_CASTABLE) != 0;
    shape->native_format =
        (uint32_t)(is_typeless ? xh_d3d12_typeless_format : xh_d3d12_format)((xh_format)shape->format);

    uint32_t flags = (shape->usage & XH_TEXTURE_STORAGE) != 0 ? D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS : 0;
    if ((shape->usage & XH_TEXTURE_RENDER_TARGET) != 0)
        flags |= D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    /* vkd3d knows stencil formats only as targets. */
    if ((shape->usage & XH_TEXTURE_DEPTH_STENCIL) != 0 || info->has_stencil)
        flags |= D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL | (is_sampled ? 0 : D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE);
    shape->native_usage = flags;
}

D3D12_RESOURCE_DESC xh_d3d12_shape_desc(xh_kind kind, xh_shape *shape)
{
    if (kind == XH_KIND_BUFFER)
        xh_d3d12_complete_buffer(&shape->buffer);
    else if (shape->texture.native_format == DXGI_FORMAT_UNKNOWN)
        xh_d3d12_complete_texture(&shape->texture);
    D3D12_RESOURCE_DESC desc = {0};
    xh_d3d12_request_desc(&(xh_request){.kind = kind, .shape = *shape}, &desc);
    return desc;
}

D3D12_RESOURCE_DESC1 xh_d3d12_newer_desc(const D3D12_RESOURCE_DESC *desc, const xh_d3d12_resource_desc *native)
{
    return (D3D12_RESOURCE_DESC1){
        .Dimension = desc->Dimension,
        .Alignment = desc->Alignment,
        .Width = desc->Width,
        .Height = desc->Height,
        .DepthOrArraySize = desc->DepthOrArraySize,
        .MipLevels = desc->MipLevels,
        .Format = desc->Format,
        .SampleDesc = desc->SampleDesc,
        .Layout = desc->Layout,
        .Flags = desc->Flags,
        .SamplerFeedbackMipRegion = {native->mip_region[0], native->mip_region[1], native->mip_region[2]},
    };
}

/* Description to shape. */

static xh_result invalid(const char *field, const char *rule)
{
    return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s must be %s", field, rule);
}

static xh_result describe_buffer(const xh_d3d12_resource_desc *native, xh_request *request)
{
    const D3D12_RESOURCE_DESC *desc = &native->resource;
    const uint64_t alignment = xh_d3d12_demanded_alignment(desc);
    if (desc->Height != 1 || desc->DepthOrArraySize != 1 || desc->MipLevels != 1)
        return invalid("resource.Height, DepthOrArraySize and MipLevels", "1 for a buffer");
    if (desc->SampleDesc.Count != 1 || desc->SampleDesc.Quality != 0)
        return invalid("resource.SampleDesc", "{1, 0} for a buffer");
    if (desc->Format != DXGI_FORMAT_UNKNOWN)
        return invalid("resource.Format", "UNKNOWN for a buffer");
    if (desc->Layout != D3D12_TEXTURE_LAYOUT_ROW_MAJOR)
        return invalid("resource.Layout", "ROW_MAJOR for a buffer");
    if (alignment != 0 && alignment != D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT)
        return invalid("resource.Alignment", "0 or 64 KiB for a buffer");
    if ((desc->Flags & (D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL | D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS)) != 0)
        return invalid("resource.Flags", "without ALLOW_DEPTH_STENCIL and ALLOW_SIMULTANEOUS_ACCESS for a buffer");
    if (native->initial_layout != 0 && native->initial_layout != (uint32_t)D3D12_BARRIER_LAYOUT_UNDEFINED)
        return invalid("initial_layout", "0 or UNDEFINED for a buffer");
    if (native->clear_value != NULL || native->castable_format_count != 0 || native->mip_region[0] != 0)
        return invalid("clear_value, castable_formats and mip_region", "left out for a buffer");

    request->shape.buffer = (xh_buffer_shape){
        .size = desc->Width,
        .usage = HAS_FLAG(desc->Flags, ALLOW_UNORDERED_ACCESS) ? XH_BUFFER_STORAGE : 0,
        .native_usage = (uint32_t)desc->Flags & ~(uint32_t)XH_D3D12_RESOURCE_FLAG_TIGHT,
    };
    /* An acceleration structure can be neither copied as bytes nor made again in another state. */
    request->is_irregular |= (native->initial_state & D3D12_RESOURCE_STATE_RAYTRACING_ACCELERATION_STRUCTURE) != 0 ||
                             HAS_FLAG(desc->Flags, RAYTRACING_ACCELERATION_STRUCTURE);
    return XH_OK;
}

static uint32_t full_mips(const D3D12_RESOURCE_DESC *desc)
{
    const uint64_t depth = desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D ? desc->DepthOrArraySize : 1;
    return xh_highest_bit(desc->Width | desc->Height | depth) + 1;
}

static xh_result check_texture_shape(const D3D12_RESOURCE_DESC *desc)
{
    const uint32_t samples = desc->SampleDesc.Count;
    const uint64_t alignment = xh_d3d12_demanded_alignment(desc);
    if (desc->Width > UINT32_MAX)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "resource.Width is %" PRIu64 ", too much for a texture",
                       (uint64_t)desc->Width);
    if (desc->Height == 0 || desc->DepthOrArraySize == 0)
        return invalid("resource.Height and DepthOrArraySize", "at least 1");
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D && desc->Height != 1)
        return invalid("resource.Height", "1 for a 1D texture");
    if (desc->MipLevels > full_mips(desc))
        return invalid("resource.MipLevels", "at most those of a full chain");
    if (desc->Format == DXGI_FORMAT_UNKNOWN)
        return invalid("resource.Format", "set for a texture");
    if (samples == 0 || samples > D3D12_MAX_MULTISAMPLE_SAMPLE_COUNT || !xh_is_power_of_two_or_zero(samples))
        return invalid("resource.SampleDesc.Count", "a power of two up to 32");
    if (samples > 1 && (desc->Dimension != D3D12_RESOURCE_DIMENSION_TEXTURE2D || desc->MipLevels > 1 ||
                        (desc->Flags & XH_D3D12_TARGET_FLAGS) == 0))
        return invalid("resource.SampleDesc.Count", "1, but for a 2D target with one mip");
    if ((uint32_t)desc->Layout > D3D12_TEXTURE_LAYOUT_64KB_STANDARD_SWIZZLE)
        return invalid("resource.Layout", "a D3D12_TEXTURE_LAYOUT");
    if (alignment != 0 && alignment != D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT &&
        alignment !=
            (samples > 1 ? D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT : D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT))
        return invalid("resource.Alignment", samples > 1 ? "0, 64 KiB or 4 MiB" : "0, 4 KiB or 64 KiB");
    return XH_OK;
}

static xh_result check_texture_extras(const xh_d3d12_resource_desc *native)
{
    if (native->clear_value != NULL && (native->resource.Flags & XH_D3D12_TARGET_FLAGS) == 0)
        return invalid("clear_value", "null for a texture that is no target");
    if (native->castable_format_count != 0 && native->castable_formats == NULL)
        return XH_FAIL_NULL("castable_formats");
    if (native->initial_state != D3D12_RESOURCE_STATE_COMMON &&
        (native->initial_layout != 0 || native->castable_format_count != 0))
        return XH_FAIL(XH_ERROR_CONFLICT, "initial_state cannot go with initial_layout or castable_formats");
    return XH_OK;
}

static uint16_t texture_usage(D3D12_RESOURCE_FLAGS flags)
{
    return (uint16_t)((HAS_FLAG(flags, DENY_SHADER_RESOURCE) ? 0 : XH_TEXTURE_SAMPLED) |
                      (HAS_FLAG(flags, ALLOW_UNORDERED_ACCESS) ? XH_TEXTURE_STORAGE : 0) |
                      (HAS_FLAG(flags, ALLOW_RENDER_TARGET) ? XH_TEXTURE_RENDER_TARGET : 0) |
                      (HAS_FLAG(flags, ALLOW_DEPTH_STENCIL) ? XH_TEXTURE_DEPTH_STENCIL : 0));
}

static xh_result describe_texture(const xh_d3d12_resource_desc *native, xh_dimension dimension, xh_request *request)
{
    const D3D12_RESOURCE_DESC *desc = &native->resource;
    xh_result result = check_texture_shape(desc);
    if (result == XH_OK)
        result = check_texture_extras(native);
    if (result != XH_OK)
        return result;

    const bool is_depth = HAS_FLAG(desc->Flags, ALLOW_DEPTH_STENCIL);
    const uint32_t default_mips = desc->SampleDesc.Count > 1 ? 1 : full_mips(desc);
    request->shape.texture = (xh_texture_shape){
        .width = (uint32_t)desc->Width,
        .height = desc->Height,
        .depth_or_layers = desc->DepthOrArraySize,
        .mips = (uint8_t)(desc->MipLevels != 0 ? desc->MipLevels : default_mips),
        .samples = (uint8_t)desc->SampleDesc.Count,
        .dimension = (uint8_t)dimension,
        .format = (uint8_t)xh_d3d12_portable_format(is_depth ? xh_d3d12_typed_depth(desc->Format) : desc->Format),
        .usage = texture_usage(desc->Flags),
        .native_format = (uint32_t)desc->Format,
        .native_usage = (uint32_t)desc->Flags & ~(uint32_t)XH_D3D12_RESOURCE_FLAG_TIGHT,
    };
    request->is_opaque = true;
    request->has_own_layout = native->initial_layout != (uint32_t)D3D12_BARRIER_LAYOUT_COMMON;
    request->is_irregular |= desc->Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN || desc->SampleDesc.Quality != 0 ||
                             native->clear_value != NULL || native->castable_format_count != 0 ||
                             native->mip_region[0] != 0;
    return XH_OK;
}

xh_result xh_d3d12_describe(const xh_d3d12_resource_desc *desc, xh_request *request)
{
    if (desc == NULL)
        return XH_FAIL_NULL("resource");
    const xh_result result = xh_check_size("resource.Width", desc->resource.Width);
    if (result != XH_OK)
        return result;
    xh_clear_request(request,
                     desc->resource.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER ? XH_KIND_BUFFER : XH_KIND_TEXTURE);
    request->native = desc;
    request->is_irregular = xh_d3d12_demanded_alignment(&desc->resource) != 0 ||
                            (desc->heap_flags & ~(XH_D3D12_CLASS_FLAGS | D3D12_HEAP_FLAG_SHARED)) != 0;
    switch (desc->resource.Dimension) {
    case D3D12_RESOURCE_DIMENSION_BUFFER:
        return describe_buffer(desc, request);
    case D3D12_RESOURCE_DIMENSION_TEXTURE1D:
        return describe_texture(desc, XH_DIMENSION_1D, request);
    case D3D12_RESOURCE_DIMENSION_TEXTURE2D:
        return describe_texture(desc, XH_DIMENSION_2D, request);
    case D3D12_RESOURCE_DIMENSION_TEXTURE3D:
        return describe_texture(desc, XH_DIMENSION_3D, request);
    default:
        return invalid("resource.Dimension", "BUFFER, TEXTURE1D, TEXTURE2D or TEXTURE3D");
    }
}
