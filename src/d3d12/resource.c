/* Creating, mapping and releasing resources. Each is made by the oldest call that can express it. */
#include "d3d12/describe.h"

#include "common/util/error.h"
#include "d3d12/memory.h"
#include "d3d12/resource.h"

static const xh_d3d12_resource_desc no_extras = {0};

static const xh_d3d12_resource_desc *extras_of(const xh_request *request)
{
    return request->native != NULL ? request->native : &no_extras;
}

static bool starts_in_layout(const xh_request *request)
{
    const xh_d3d12_resource_desc *extras = extras_of(request);
    return request->kind == XH_KIND_TEXTURE && (extras->initial_layout != 0 || extras->castable_format_count != 0);
}

static D3D12_RESOURCE_STATES initial_state(const xh_d3d12_allocator *allocator, const xh_request *request,
                                           uint32_t memory_type)
{
    const D3D12_RESOURCE_STATES fixed = xh_d3d12_fixed_state(allocator, memory_type);
    return fixed != D3D12_RESOURCE_STATE_COMMON ? fixed : extras_of(request)->initial_state;
}

/* For calls that take no memory of the device's. */
static xh_result fail_on_host(HRESULT code, const char *call)
{
    const xh_result result = xh_d3d12_fail(code, call);
    return result == XH_ERROR_OUT_OF_DEVICE_MEMORY ? XH_ERROR_OUT_OF_HOST_MEMORY : result;
}

static XH_NEVER_INLINE HRESULT create_newer_placed(const xh_d3d12_allocator *allocator, const xh_request *request,
                                                   ID3D12Heap *heap, uint64_t offset, const D3D12_RESOURCE_DESC *desc,
                                                   D3D12_RESOURCE_STATES state, void **resource)
{
    const xh_d3d12_resource_desc *extras = extras_of(request);
    const D3D12_RESOURCE_DESC1 newer = xh_d3d12_newer_desc(desc, extras);
    if (!starts_in_layout(request))
        return ID3D12Device8_CreatePlacedResource1(allocator->device8, heap, offset, &newer, state, extras->clear_value,
                                                   XH_IID(Resource), resource);
    return ID3D12Device10_CreatePlacedResource2(
        allocator->device10, heap, offset, &newer, (D3D12_BARRIER_LAYOUT)extras->initial_layout, extras->clear_value,
        extras->castable_format_count, (DXGI_FORMAT *)extras->castable_formats, XH_IID(Resource), resource);
}

static XH_ALWAYS_INLINE HRESULT create_placed(const xh_d3d12_allocator *allocator, const xh_request *request,
                                              ID3D12Heap *heap, uint64_t offset, D3D12_RESOURCE_STATES state,
                                              void **resource)
{
    static const IID iid = XH_IID_Resource; /* a literal would be built anew for each call */
    const xh_d3d12_resource_desc *extras = extras_of(request);
    D3D12_RESOURCE_DESC desc;
    xh_d3d12_request_desc(request, &desc);
    if (XH_UNLIKELY(request->kind == XH_KIND_TEXTURE && (starts_in_layout(request) || extras->mip_region[0] != 0)))
        return create_newer_placed(allocator, request, heap, offset, &desc, state, resource);
    return ID3D12Device_CreatePlacedResource(allocator->device, heap, offset, &desc, state, extras->clear_value, &iid,
                                             resource);
}

xh_result xh_d3d12_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                          uint64_t offset)
{
    if (XH_UNLIKELY(request->resource != 0))
        return XH_OK;
    void *resource = NULL;
    const HRESULT result = create_placed(xh_d3d12(allocator), request, XH_D3D12_HANDLE(ID3D12Heap, memory->handle),
                                         offset, initial_state(xh_d3d12(allocator), request, memory_type), &resource);
    if (XH_UNLIKELY(FAILED(result)))
        return fail_on_host(result, "CreatePlacedResource");
    request->resource = XH_D3D12_INTEGER(resource);
    request->needs_clear = request->requirements.contents == XH_CONTENTS_TARGETS;
    return XH_OK;
}

static HRESULT create_committed(const xh_d3d12_allocator *allocator, const xh_memory_order *order,
                                D3D12_HEAP_FLAGS flags, void **resource)
{
    const xh_d3d12_resource_desc *extras = extras_of(order->owner);
    const D3D12_HEAP_PROPERTIES *heap = &allocator->heap_properties[order->memory_type];
    const D3D12_RESOURCE_STATES state = initial_state(allocator, order->owner, order->memory_type);
    D3D12_RESOURCE_DESC desc;
    xh_d3d12_request_desc(order->owner, &desc);
    /* The address of a tight committed buffer is aligned to 4 KiB. */
    if (order->alignment > D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT)
        desc.Flags = (D3D12_RESOURCE_FLAGS)((uint32_t)desc.Flags & ~(uint32_t)XH_D3D12_RESOURCE_FLAG_TIGHT);
    const D3D12_RESOURCE_DESC1 newer = xh_d3d12_newer_desc(&desc, extras);
    ID3D12ProtectedResourceSession *session = (ID3D12ProtectedResourceSession *)order->options.pointer;
    if (starts_in_layout(order->owner))
        return ID3D12Device10_CreateCommittedResource3(
            allocator->device10, heap, flags, &newer, (D3D12_BARRIER_LAYOUT)extras->initial_layout, extras->clear_value,
            session, extras->castable_format_count, (DXGI_FORMAT *)extras->castable_formats, XH_IID(Resource),
            resource);
    if (extras->mip_region[0] != 0)
        return ID3D12Device8_CreateCommittedResource2(allocator->device8, heap, flags, &newer, state,
                                                      extras->clear_value, session, XH_IID(Resource), resource);
    if (session != NULL)
        return ID3D12Device4_CreateCommittedResource1(allocator->device4, heap, flags, &desc, state,
                                                      extras->clear_value, session, XH_IID(Resource), resource);
    return ID3D12Device_CreateCommittedResource(allocator->device, heap, flags, &desc, state, extras->clear_value,
                                                XH_IID(Resource), resource);
}

xh_result xh_d3d12_create_committed(xh_allocator *allocator, const xh_memory_order *order, D3D12_HEAP_FLAGS flags,
                                    xh_memory *memory)
{
    xh_request *owner = order->owner;
    const bool is_target = owner->requirements.contents == XH_CONTENTS_TARGETS;
    uint32_t all_flags =
        ((uint32_t)flags | (uint32_t)extras_of(owner)->heap_flags | order->options.flags) & ~XH_D3D12_CLASS_FLAGS;
    /* Zeroing spares a target its first clear. */
    const bool is_zeroed = is_target || (all_flags & D3D12_HEAP_FLAG_SHARED) != 0 ||
                           (owner->kind == XH_KIND_TEXTURE && xh_d3d12_needs(allocator, XH_ZERO_COMMITTED_TEXTURES));
    if (xh_d3d12(allocator)->capabilities.unzeroed_heaps && !is_zeroed)
        all_flags |= D3D12_HEAP_FLAG_CREATE_NOT_ZEROED;

    void *resource = NULL;
    const HRESULT created = create_committed(xh_d3d12(allocator), order, (D3D12_HEAP_FLAGS)all_flags, &resource);
    if (FAILED(created))
        return xh_d3d12_fail(created, "CreateCommittedResource");
    memory->handle = 0;
    memory->pageable = XH_D3D12_INTEGER(resource);
    const xh_result result = xh_d3d12_finish_memory(allocator, order, memory);
    if (result != XH_OK)
        return result;
    ID3D12Resource_AddRef((ID3D12Resource *)resource);
    owner->resource = XH_D3D12_INTEGER(resource);
    owner->needs_clear = is_target && (all_flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED) != 0;
    return XH_OK;
}

void xh_d3d12_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource)
{
    (void)allocator;
    (void)kind;
    xh_com_release(XH_D3D12_HANDLE(ID3D12Resource, resource));
}

uint64_t xh_d3d12_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage)
{
    (void)allocator;
    (void)usage;
    return ID3D12Resource_GetGPUVirtualAddress(XH_D3D12_HANDLE(ID3D12Resource, buffer));
}

/* The two ranges tell tools what the CPU may touch: null is all of the buffer. */
static const D3D12_RANGE no_bytes = {0};

xh_result xh_d3d12_map_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type, void **data)
{
    const bool only_writes = xh_d3d12(allocator)->heap_properties[memory_type].Type == D3D12_HEAP_TYPE_UPLOAD;
    const HRESULT result =
        ID3D12Resource_Map(XH_D3D12_HANDLE(ID3D12Resource, buffer), 0, only_writes ? &no_bytes : NULL, data);
    return SUCCEEDED(result) ? XH_OK : fail_on_host(result, "ID3D12Resource::Map");
}

void xh_d3d12_unmap_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type)
{
    const bool only_reads = xh_d3d12(allocator)->heap_properties[memory_type].Type == D3D12_HEAP_TYPE_READBACK;
    ID3D12Resource_Unmap(XH_D3D12_HANDLE(ID3D12Resource, buffer), 0, only_reads ? &no_bytes : NULL);
}
