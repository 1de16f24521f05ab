/* The D3D12 allocator: the device, its newer interfaces, and the heap type behind each memory type. */
#ifndef XH_D3D12_DEVICE_H
#define XH_D3D12_DEVICE_H

#include "common/state.h"
#include "d3d12/com.h"

#define XH_D3D12_MAX_MEMORY_TYPES 6
#define XH_D3D12_HEAP_TYPE_COUNT 6 /* with 0, which stands for any */

/* What the runtime answered about one description of a texture. */
#define XH_D3D12_ANSWER_WORDS 6
typedef struct xh_d3d12_answer {
    xh_atomic_u32 version; /* odd while it is being written */
    xh_atomic_u64 words[XH_D3D12_ANSWER_WORDS];
} xh_d3d12_answer;

#define XH_D3D12_ANSWER_COUNT 2048
#define XH_D3D12_FORMAT_COUNT 192

typedef struct xh_d3d12_allocator {
    xh_allocator common;
    ID3D12Device *device;
    /* Null where the runtime lacks them. */
    ID3D12Device1 *device1;
    ID3D12Device4 *device4;
    ID3D12Device8 *device8;
    ID3D12Device10 *device10;
    xh_d3d12_device12 *device12;
    xh_dxgi_adapter *adapter;
    void *dxgi_library; /* if the adapter was looked up */
    LUID luid;
    xh_d3d12_capabilities capabilities;
    D3D12_HEAP_PROPERTIES heap_properties[XH_D3D12_MAX_MEMORY_TYPES]; /* by memory type */
    uint32_t types_by_heap_type[XH_D3D12_HEAP_TYPE_COUNT];
    uint32_t texture_types;
    uint32_t host_visible_types;
    xh_atomic_u64 format_support[XH_D3D12_FORMAT_COUNT]; /* 0 until asked */
    xh_d3d12_answer answers[XH_D3D12_ANSWER_COUNT];
} xh_d3d12_allocator;

static inline xh_d3d12_allocator *xh_d3d12(xh_allocator *allocator)
{
    return (xh_d3d12_allocator *)allocator;
}

/* The one state that a buffer in an UPLOAD or READBACK heap has for life, and that no barrier may name; else COMMON. */
static inline D3D12_RESOURCE_STATES xh_d3d12_fixed_state(const xh_d3d12_allocator *allocator, uint32_t memory_type)
{
    const D3D12_HEAP_TYPE type = allocator->heap_properties[memory_type].Type;
    if (type == D3D12_HEAP_TYPE_UPLOAD)
        return D3D12_RESOURCE_STATE_GENERIC_READ;
    return type == D3D12_HEAP_TYPE_READBACK ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COMMON;
}

/* device.c */

/* Sets the message for a failed call, and gives the matching result, which is never XH_OK. E_OUTOFMEMORY counts as the
 * device's memory. */
xh_result xh_d3d12_fail(HRESULT result, const char *call);

/* describe.c. For D3D12, xh_request.native is an xh_d3d12_resource_desc. */

/* Starts a request from a native description, which must outlive it. A typeless format that may be a depth target gets
 * the portable depth format of its family. */
xh_result xh_d3d12_describe(const xh_d3d12_resource_desc *desc, xh_request *request);

/* The description of a buffer or texture shape, with an Alignment of 0. Fills in the native words if those are 0. */
D3D12_RESOURCE_DESC xh_d3d12_shape_desc(xh_kind kind, xh_shape *shape);

/* resource.c */

/* With request->supply set, it asks for neither tight nor small alignment. */
xh_result xh_d3d12_prepare(xh_allocator *allocator, xh_request *request);
xh_result xh_d3d12_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                          uint64_t offset);
void xh_d3d12_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource);

/* Creates order->owner as a committed resource, with `flags` beside its own heap flags and its pool's. Then
 * owner->resource and memory->pageable each hold a reference to it, and memory->handle is 0. Attaching an owner whose
 * resource is set does nothing. */
xh_result xh_d3d12_create_committed(xh_allocator *allocator, const xh_memory_order *order, D3D12_HEAP_FLAGS flags,
                                    xh_memory *memory);

/* memory.c */

xh_result xh_d3d12_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
/* Releases memory->handle and memory->pageable, where they are set. */
void xh_d3d12_destroy_memory(xh_allocator *allocator, const xh_memory *memory);

#endif
