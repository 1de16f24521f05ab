/* The caller's resources as allocations. */
#include "d3d12/describe.h"

#include "common/allocation/create.h"
#include "common/allocation/wrap.h"
#include "common/util/error.h"

/* All that matters is whether its heap fixes its state. No texture's does, and a reserved buffer has no heap. */
static uint32_t memory_type_of(const xh_d3d12_allocator *allocator, ID3D12Resource *resource, xh_kind kind)
{
    D3D12_HEAP_PROPERTIES heap = {0};
    D3D12_HEAP_FLAGS flags = D3D12_HEAP_FLAG_NONE;
    const bool is_fixed = kind == XH_KIND_BUFFER &&
                          SUCCEEDED(ID3D12Resource_GetHeapProperties(resource, &heap, &flags)) &&
                          (heap.Type == D3D12_HEAP_TYPE_UPLOAD || heap.Type == D3D12_HEAP_TYPE_READBACK);
    return xh_lowest_bit(allocator->types_by_heap_type[is_fixed ? heap.Type : D3D12_HEAP_TYPE_DEFAULT]);
}

xh_result xh_d3d12_wrap_resource(xh_allocator *allocator, ID3D12Resource *resource, const char *name,
                                 xh_allocation **allocation)
{
    xh_result result = xh_begin_native_call(allocator, XH_API_D3D12, allocation);
    if (result != XH_OK)
        return result;
    if (resource == NULL)
        return XH_FAIL_NULL("resource");
    xh_d3d12_resource_desc desc = {0};
    ID3D12Resource_GetDesc(resource, &desc.resource);
    desc.resource.Alignment = 0;
    xh_request request;
    result = xh_d3d12_describe(&desc, &request);
    if (result != XH_OK)
        return result;
    request.resource = XH_D3D12_INTEGER(resource);
    return xh_wrap(allocator, &request, memory_type_of(xh_d3d12(allocator), resource, request.kind), name, allocation);
}
