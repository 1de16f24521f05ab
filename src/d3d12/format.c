/* Formats: their twins, their sizes, and what the device can do with them. */
#include "d3d12/format.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/format.h"
#include "common/util/format_table.h"

#define DXGI_FORMAT_A4B4G4R4_UNORM 191 /* which older headers lack */

#define NATIVE_OF(portable, vulkan, dxgi, typeless, layout)                                                            \
    [XH_FORMAT_##portable] = {DXGI_FORMAT_##dxgi, DXGI_FORMAT_##typeless},
static const struct {
    uint8_t typed;
    uint8_t typeless;
} native_formats[XH_FORMAT_COUNT] = {XH_FORMAT_TABLE(NATIVE_OF, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)};

#define PORTABLE_OF(portable, vulkan, dxgi, typeless, layout) [DXGI_FORMAT_##dxgi] = XH_FORMAT_##portable,
static const uint8_t portable_formats[XH_D3D12_FORMAT_COUNT] = {
    XH_FORMAT_TABLE(PORTABLE_OF, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW)};

DXGI_FORMAT xh_d3d12_format(xh_format format)
{
    return (uint32_t)format < XH_FORMAT_COUNT ? (DXGI_FORMAT)native_formats[format].typed : DXGI_FORMAT_UNKNOWN;
}

DXGI_FORMAT xh_d3d12_typeless_format(xh_format format)
{
    return (DXGI_FORMAT)native_formats[format].typeless;
}

xh_format xh_d3d12_portable_format(DXGI_FORMAT format)
{
    return (uint32_t)format < XH_D3D12_FORMAT_COUNT ? (xh_format)portable_formats[format] : XH_FORMAT_UNKNOWN;
}

#define NAMED(dxgi, layout)                                                                                            \
    case DXGI_FORMAT_##dxgi:                                                                                           \
        XH_RETURN_FORMAT_INFO(.name = #dxgi, XH_LAYOUT_##layout)

const xh_format_info *xh_d3d12_native_format_info(uint32_t format)
{
    switch (format) {
        XH_FORMAT_TABLE(XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW, XH_SKIP_ROW, NAMED)
    default:
        return xh_format_info_of(xh_d3d12_portable_format((DXGI_FORMAT)format));
    }
}

const xh_format_info *xh_d3d12_get_format_info(DXGI_FORMAT format)
{
    return xh_d3d12_native_format_info((uint32_t)format);
}

DXGI_FORMAT xh_d3d12_typeless_depth(DXGI_FORMAT format)
{
    const xh_format portable = xh_d3d12_portable_format(format);
    return xh_format_infos[portable].has_depth ? xh_d3d12_typeless_format(portable) : format;
}

DXGI_FORMAT xh_d3d12_typed_depth(DXGI_FORMAT format)
{
    for (xh_format depth = XH_FORMAT_D16_UNORM; depth <= XH_FORMAT_D32_FLOAT_S8_UINT; depth++) {
        if (xh_d3d12_typeless_format(depth) == format)
            return xh_d3d12_format(depth);
    }
    return format;
}

/* As a standard tile holds it; 0 for a format that has no such tiles. */
static uint32_t block_bytes_of(DXGI_FORMAT format)
{
    const xh_format_info *info = xh_d3d12_get_format_info(format);
    const bool is_video =
        format >= DXGI_FORMAT_AYUV && format != DXGI_FORMAT_B4G4R4A4_UNORM && format != DXGI_FORMAT_A4B4G4R4_UNORM;
    if (info == NULL || is_video || info->block_width != info->block_height || info->block_bytes % 3 == 0)
        return 0;
    return format >= DXGI_FORMAT_R32G8X24_TYPELESS && format <= DXGI_FORMAT_X32_TYPELESS_G8X24_UINT ? 8
                                                                                                    : info->block_bytes;
}

/* Into blocks of 4 by 4 texels. */
static bool is_compressed(DXGI_FORMAT format)
{
    const xh_format_info *info = xh_d3d12_get_format_info(format);
    return info != NULL && info->is_compressed;
}

static uint64_t tiles_along(uint64_t length, uint32_t tile_bits)
{
    return (length + (UINT64_C(1) << tile_bits) - 1) >> tile_bits;
}

/* The runtime counts standard tiles of the small alignment, which are as square or cubic as powers of two allow, the
 * width taking any odd bit. A probe for a texture that is too large would be an error to the debug layer. */
bool xh_d3d12_is_small(const D3D12_RESOURCE_DESC *desc)
{
    const uint32_t block_bytes = block_bytes_of(desc->Format);
    if (block_bytes == 0)
        return false;
    const bool multisampled = desc->SampleDesc.Count > 1;
    const uint32_t bits = (multisampled ? 16 : 12) - xh_highest_bit(block_bytes);
    const uint32_t block_bits = is_compressed(desc->Format) ? 2 : 0;
    const uint64_t width = tiles_along(desc->Width, block_bits);
    const uint64_t height = tiles_along(desc->Height, block_bits);
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D)
        return tiles_along(width, bits) <= 16;
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D) {
        const uint64_t in_a_layer = tiles_along(width, (bits + 2) / 3) * tiles_along(height, (bits + 1) / 3);
        return in_a_layer * tiles_along(desc->DepthOrArraySize, bits / 3) <= 16;
    }
    const uint32_t sample_bits = xh_highest_bit(desc->SampleDesc.Count);
    return tiles_along(width, (bits + 1) / 2 - (sample_bits + 1) / 2) *
               tiles_along(height, bits / 2 - sample_bits / 2) <=
           (multisampled ? 64U : 16U);
}

static xh_result check_extent(const char *field, uint64_t value, uint32_t limit)
{
    if (value > limit)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "the texture's %s is %" PRIu64 ", above D3D12's limit of %" PRIu32, field,
                       value, limit);
    return XH_OK;
}

static xh_result check_size(const D3D12_RESOURCE_DESC *desc)
{
    const bool is_3d = desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
    const uint32_t limit = is_3d ? D3D12_REQ_TEXTURE3D_U_V_OR_W_DIMENSION : D3D12_REQ_TEXTURE2D_U_OR_V_DIMENSION;
    xh_result result = check_extent("width", desc->Width, limit);
    if (result == XH_OK)
        result = check_extent("height", desc->Height, limit);
    if (result == XH_OK)
        result = check_extent(is_3d ? "depth" : "number of layers", desc->DepthOrArraySize,
                              is_3d ? limit : D3D12_REQ_TEXTURE2D_ARRAY_AXIS_DIMENSION);
    return result;
}

static xh_result refuse(DXGI_FORMAT format, const char *what)
{
    const xh_format_info *info = xh_d3d12_get_format_info(format);
    if (info != NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "on this device format %s does not allow %s", info->name, what);
    return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "on this device DXGI format %d does not allow %s", (int)format, what);
}

/* D3D12_FORMAT_SUPPORT1. The query fails for a format that the device lacks. */
static uint32_t support_of(xh_d3d12_allocator *allocator, DXGI_FORMAT format)
{
    const bool has_slot = (uint32_t)format < XH_D3D12_FORMAT_COUNT;
    const uint32_t known = has_slot ? xh_load_u32(&allocator->format_support[format]) : 0;
    if (known != 0)
        return known;
    D3D12_FEATURE_DATA_FORMAT_SUPPORT data = {.Format = format};
    xh_d3d12_check_feature(allocator, D3D12_FEATURE_FORMAT_SUPPORT, &data, sizeof data);
    if (has_slot)
        xh_store_u32(&allocator->format_support[format], (uint32_t)data.Support1);
    return (uint32_t)data.Support1;
}

static xh_result check_dimension(const xh_d3d12_allocator *allocator, const D3D12_RESOURCE_DESC *desc,
                                 DXGI_FORMAT format, uint32_t support)
{
    const xh_format_info *info = xh_d3d12_get_format_info(format);
    if (support == 0 && info != NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "this device has no textures of format %s", info->name);
    /* vkd3d claims every dimension for every format. */
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D &&
        ((support & D3D12_FORMAT_SUPPORT1_TEXTURE1D) == 0 || is_compressed(format)))
        return refuse(format, "dimension 1D");
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE2D && (support & D3D12_FORMAT_SUPPORT1_TEXTURE2D) == 0)
        return refuse(format, "dimension 2D");
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D &&
        ((support & D3D12_FORMAT_SUPPORT1_TEXTURE3D) == 0 || xh_d3d12_typeless_depth(format) != format))
        return refuse(format, "dimension 3D");
    if (is_compressed(format) && !allocator->unaligned_block_textures && (desc->Width | desc->Height) % 4 != 0)
        return refuse(format, "a width or height that is no multiple of 4");
    return XH_OK;
}

static xh_result check_usage(const D3D12_RESOURCE_DESC *desc, DXGI_FORMAT format, uint32_t support)
{
    static const struct {
        uint32_t flag;
        uint32_t support;
        const char *what;
    } uses[] = {
        {D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET, D3D12_FORMAT_SUPPORT1_RENDER_TARGET, "usage as a render target"},
        {D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL, D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL, "usage as a depth target"},
        {D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS, D3D12_FORMAT_SUPPORT1_TYPED_UNORDERED_ACCESS_VIEW,
         "usage as storage"},
    };
    for (size_t i = 0; i < XH_COUNT_OF(uses); i++) {
        if (((uint32_t)desc->Flags & uses[i].flag) != 0 && (support & uses[i].support) == 0)
            return refuse(format, uses[i].what);
    }
    return XH_OK;
}

static xh_result check_samples(const xh_d3d12_allocator *allocator, const D3D12_RESOURCE_DESC *desc, DXGI_FORMAT format)
{
    D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS data = {.Format = format, .SampleCount = desc->SampleDesc.Count};
    xh_d3d12_check_feature(allocator, D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS, &data, sizeof data);
    return data.NumQualityLevels != 0 ? XH_OK : refuse(format, "this number of samples");
}

xh_result xh_d3d12_check_texture(xh_d3d12_allocator *allocator, const xh_request *request,
                                 const D3D12_RESOURCE_DESC *desc)
{
    const xh_d3d12_resource_desc *native = request->native;
    const DXGI_FORMAT typed = xh_d3d12_format((xh_format)request->shape.texture.format);
    const DXGI_FORMAT format = typed != DXGI_FORMAT_UNKNOWN ? typed : desc->Format;
    if (format == DXGI_FORMAT_UNKNOWN)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "D3D12 has no format %s",
                       xh_format_infos[request->shape.texture.format].name);
    xh_result result = check_size(desc);
    if (result == XH_OK)
        result = xh_check_subsampling(xh_d3d12_get_format_info(format), desc->Width, desc->Height);
    if (result != XH_OK || (native != NULL && native->mip_region[0] != 0))
        return result;
    const uint32_t support = support_of(allocator, format);
    result = check_dimension(allocator, desc, format, support);
    /* What a typeless or castable resource allows depends on its views, so the runtime judges those. */
    if (result != XH_OK || typed == DXGI_FORMAT_UNKNOWN || (native != NULL && native->castable_format_count != 0))
        return result;
    if (desc->Format == format || xh_format_infos[request->shape.texture.format].has_depth)
        result = check_usage(desc, format, support);
    if (result != XH_OK || desc->SampleDesc.Count == 1)
        return result;
    if (native == NULL && (desc->Flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS) != 0)
        return refuse(format, "usage as storage with several samples");
    return check_samples(allocator, desc, format);
}
