#include "d3d12/share_record.h"

#include "common/allocation/create.h"
#include "common/device/ranking.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "d3d12/format.h"
#include "d3d12/requirements.h"

xh_format xh_d3d12_typed_twin(DXGI_FORMAT format)
{
    static const uint8_t twins[] = {
        [DXGI_FORMAT_R32G32B32A32_TYPELESS] = XH_FORMAT_RGBA32_FLOAT,
        [DXGI_FORMAT_R16G16B16A16_TYPELESS] = XH_FORMAT_RGBA16_FLOAT,
        [DXGI_FORMAT_R32G32_TYPELESS] = XH_FORMAT_RG32_FLOAT,
        [DXGI_FORMAT_R10G10B10A2_TYPELESS] = XH_FORMAT_RGB10A2_UNORM,
        [DXGI_FORMAT_R8G8B8A8_TYPELESS] = XH_FORMAT_RGBA8_UNORM,
        [DXGI_FORMAT_R16G16_TYPELESS] = XH_FORMAT_RG16_FLOAT,
        [DXGI_FORMAT_R32_TYPELESS] = XH_FORMAT_R32_UINT,
        [DXGI_FORMAT_R8G8_TYPELESS] = XH_FORMAT_RG8_UNORM,
        [DXGI_FORMAT_R16_TYPELESS] = XH_FORMAT_R16_UINT,
        [DXGI_FORMAT_R8_TYPELESS] = XH_FORMAT_R8_UNORM,
        [DXGI_FORMAT_BC1_TYPELESS] = XH_FORMAT_BC1_UNORM,
        [DXGI_FORMAT_BC2_TYPELESS] = XH_FORMAT_BC2_UNORM,
        [DXGI_FORMAT_BC3_TYPELESS] = XH_FORMAT_BC3_UNORM,
        [DXGI_FORMAT_BC4_TYPELESS] = XH_FORMAT_BC4_UNORM,
        [DXGI_FORMAT_BC5_TYPELESS] = XH_FORMAT_BC5_UNORM,
        [DXGI_FORMAT_B8G8R8A8_TYPELESS] = XH_FORMAT_BGRA8_UNORM,
        [DXGI_FORMAT_BC6H_TYPELESS] = XH_FORMAT_BC6H_UFLOAT,
        [DXGI_FORMAT_BC7_TYPELESS] = XH_FORMAT_BC7_UNORM,
    };
    return (uint32_t)format < XH_COUNT_OF(twins) ? (xh_format)twins[format] : XH_FORMAT_UNKNOWN;
}

static xh_result refuse_cpu_access(const char *field)
{
    return XH_FAIL(XH_ERROR_CONFLICT, "%s asks for memory that the CPU can reach, which D3D12 never shares", field);
}

xh_result xh_d3d12_check_on_device(xh_allocator *allocator, const xh_request *request)
{
    xh_request trial = *request;
    return xh_d3d12_prepare(allocator, &trial);
}

xh_result xh_d3d12_take_facts(xh_allocator *allocator, const xh_request *request, xh_share_record *record)
{
    const xh_d3d12_resource_desc *native = request->native;
    if (request->kind == XH_KIND_MEMORY)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "desc.shared is set for bare memory, but only committed resources are shared");
    if (native != NULL && native->heap_type != 0 && native->heap_type != D3D12_HEAP_TYPE_DEFAULT)
        return refuse_cpu_access("heap_type");
    record->dedicated = true;
    if (request->kind == XH_KIND_BUFFER) {
        /* A native description says nothing of these, as D3D12 allows them for any buffer. */
        if (native != NULL)
            record->buffer.usage |=
                XH_BUFFER_VERTEX | XH_BUFFER_INDEX | XH_BUFFER_UNIFORM | XH_BUFFER_INDIRECT | XH_BUFFER_TEXEL;
        return xh_d3d12_check_on_device(allocator, request);
    }
    if (native != NULL && (native->resource.Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN ||
                           native->resource.SampleDesc.Quality != 0 || native->mip_region[0] != 0))
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "resource.Layout, SampleDesc.Quality and mip_region cannot travel in a share record");
    xh_shape shape = request->shape;
    const D3D12_RESOURCE_DESC desc = xh_d3d12_shape_desc(XH_KIND_TEXTURE, &shape);
    record->d3d12 = (xh_d3d12_facts){.format = (uint32_t)desc.Format, .flags = (uint32_t)desc.Flags};
    record->castable =
        (native != NULL && native->castable_format_count != 0) || (shape.texture.usage & XH_TEXTURE_CASTABLE) != 0;
    if (record->texture.format == XH_FORMAT_UNKNOWN) {
        record->texture.format = xh_d3d12_typed_twin(desc.Format);
        record->castable |= record->texture.format != XH_FORMAT_UNKNOWN;
    }
    return xh_d3d12_check_on_device(allocator, request);
}

xh_result xh_d3d12_follow_record(const xh_share_record *record, xh_d3d12_resource_desc *native, xh_request *request)
{
    if (record->kind == XH_KIND_MEMORY)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "record.kind is bare memory, and D3D12 imports only resources");
    if (record->kind == XH_KIND_BUFFER || record->d3d12.format == 0)
        return xh_describe_record(record, request);
    xh_result result = xh_describe_extent(&record->texture, request);
    if (result != XH_OK)
        return xh_blame_record(result);
    const uint8_t dimension = request->shape.texture.dimension;
    request->shape.texture.native_format = record->d3d12.format;
    request->shape.texture.native_usage = record->d3d12.flags;
    *native = (xh_d3d12_resource_desc){.resource = xh_d3d12_shape_desc(XH_KIND_TEXTURE, &request->shape)};
    result = xh_d3d12_describe(native, request);
    if (result != XH_OK)
        return xh_blame_record(result);
    xh_texture_shape *shape = &request->shape.texture;
    if ((record->texture.usage & XH_TEXTURE_CASTABLE) != 0 &&
        xh_d3d12_typeless_format(record->texture.format) == native->resource.Format)
        shape->format = (uint8_t)record->texture.format;
    if (shape->format != XH_FORMAT_UNKNOWN && record->texture.format != XH_FORMAT_UNKNOWN &&
        record->texture.format != (xh_format)shape->format)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.texture.format is not record.d3d12.format");
    return xh_narrow_to_record(shape, dimension, record, "record.d3d12.flags");
}

xh_result xh_d3d12_place_shared(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                                xh_allocation **allocation)
{
    if (xh_needs_mapping(desc->access))
        return refuse_cpu_access("desc.access");
    if ((desc->required & XH_MEMORY_HOST_VISIBLE) != 0)
        return refuse_cpu_access("desc.required");
    const xh_result result = xh_prepare(allocator, request);
    const bool is_import = request->single_attempt;
    if (result != XH_OK)
        return is_import ? xh_blame_record(result) : result;
    request->requirements.memory_types &= xh_d3d12(allocator)->types_by_heap_type[D3D12_HEAP_TYPE_DEFAULT];
    return xh_place(allocator, request, desc, allocation);
}

void xh_d3d12_adopt(const xh_memory_order *order, ID3D12Resource *resource, xh_memory *memory)
{
    ID3D12Resource_AddRef(resource);
    memory->pageable = XH_D3D12_INTEGER(resource);
    order->owner->resource = XH_D3D12_INTEGER(resource);
}
