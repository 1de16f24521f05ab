/* Between D3D12_RESOURCE_DESC and a request, whose `native` is an xh_d3d12_resource_desc. What the fast path needs is
 * inline. Descriptions are filled in place: copying a struct right after writing its narrow fields stalls the
 * processor.
 */
#ifndef XH_D3D12_DESCRIBE_H
#define XH_D3D12_DESCRIBE_H

#include "common/util/arithmetic.h"
#include "d3d12/device.h"

/* Starts a request from a native description, which must outlive it. A typeless format that may be a depth target gets
 * the portable depth format of its family. */
xh_result xh_d3d12_describe(const xh_d3d12_resource_desc *desc, xh_request *request);

/* The description of a buffer or texture shape, with an Alignment of 0. Fills in the native words if those are 0. */
D3D12_RESOURCE_DESC xh_d3d12_shape_desc(xh_kind kind, xh_shape *shape);
D3D12_RESOURCE_DESC1 xh_d3d12_newer_desc(const D3D12_RESOURCE_DESC *desc, const xh_d3d12_resource_desc *native);

/* For a shape whose native_format is 0. */
void xh_d3d12_complete_texture(xh_texture_shape *shape);

static XH_ALWAYS_INLINE void xh_d3d12_complete_buffer(xh_buffer_shape *shape)
{
    shape->native_usage |= (shape->usage & XH_BUFFER_STORAGE) != 0 ? D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS : 0U;
}

/* With the tight flag an Alignment is a mere floor, as in what GetDesc returns, and any place given here meets it. */
static XH_ALWAYS_INLINE uint64_t xh_d3d12_demanded_alignment(const D3D12_RESOURCE_DESC *desc)
{
    if (XH_LIKELY((desc->Flags & XH_D3D12_RESOURCE_FLAG_TIGHT) == 0))
        return desc->Alignment;
    const uint64_t met = desc->Dimension == D3D12_RESOURCE_DIMENSION_BUFFER ? XH_D3D12_TIGHT_ALIGNMENT
                                                                            : D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT;
    return desc->Alignment <= met ? 0 : desc->Alignment;
}

/* A constant buffer view covers a multiple of 256 bytes, all of which must lie in the resource. */
static XH_ALWAYS_INLINE uint64_t xh_d3d12_buffer_width(const xh_request *request)
{
    const xh_buffer_shape *shape = &request->shape.buffer;
    const uint64_t step = (shape->usage & XH_BUFFER_UNIFORM) != 0 ? D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT : 1;
    return xh_max(xh_align_up(shape->size, step), shape->size + request->guard_bytes);
}

static XH_ALWAYS_INLINE void xh_d3d12_buffer_desc(const xh_request *request, D3D12_RESOURCE_DESC *desc)
{
    desc->Dimension = D3D12_RESOURCE_DIMENSION_BUFFER;
    desc->Alignment = request->backend_notes & ~XH_D3D12_NOTE_TIGHT;
    desc->Width = xh_d3d12_buffer_width(request);
    desc->Height = 1;
    desc->DepthOrArraySize = 1;
    desc->MipLevels = 1;
    desc->Format = DXGI_FORMAT_UNKNOWN;
    desc->SampleDesc = (DXGI_SAMPLE_DESC){.Count = 1};
    desc->Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR;
    desc->Flags =
        (D3D12_RESOURCE_FLAGS)(request->shape.buffer.native_usage | (request->backend_notes & XH_D3D12_NOTE_TIGHT));
}

static XH_ALWAYS_INLINE void xh_d3d12_texture_desc(const xh_request *request, D3D12_RESOURCE_DESC *desc)
{
    static const uint8_t dimensions[] = {
        [XH_DIMENSION_1D] = D3D12_RESOURCE_DIMENSION_TEXTURE1D,
        [XH_DIMENSION_2D] = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
        [XH_DIMENSION_3D] = D3D12_RESOURCE_DIMENSION_TEXTURE3D,
        [XH_DIMENSION_CUBE] = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
    };
    const xh_texture_shape *shape = &request->shape.texture;
    const xh_d3d12_resource_desc *native = request->native;
    desc->Dimension = (D3D12_RESOURCE_DIMENSION)dimensions[shape->dimension];
    desc->Alignment = request->backend_notes;
    desc->Width = shape->width;
    desc->Height = shape->height;
    desc->DepthOrArraySize = shape->depth_or_layers;
    desc->MipLevels = shape->mips;
    desc->Format = (DXGI_FORMAT)shape->native_format;
    desc->SampleDesc.Count = shape->samples;
    desc->SampleDesc.Quality = native != NULL ? native->resource.SampleDesc.Quality : 0;
    desc->Layout = native != NULL ? native->resource.Layout : D3D12_TEXTURE_LAYOUT_UNKNOWN;
    desc->Flags = (D3D12_RESOURCE_FLAGS)shape->native_usage;
}

/* What the runtime is given for a prepared request. */
static XH_ALWAYS_INLINE void xh_d3d12_request_desc(const xh_request *request, D3D12_RESOURCE_DESC *desc)
{
    if (request->kind == XH_KIND_BUFFER)
        xh_d3d12_buffer_desc(request, desc);
    else
        xh_d3d12_texture_desc(request, desc);
}

#endif
