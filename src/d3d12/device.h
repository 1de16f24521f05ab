/* The D3D12 allocator: the device, its newer interfaces, and the heap type behind each memory type. */
#ifndef XH_D3D12_DEVICE_H
#define XH_D3D12_DEVICE_H

#include "common/device/state.h"
#include "common/util/error.h"
#include "d3d12/com.h"

#define XH_D3D12_MAX_MEMORY_TYPES 6
#define XH_D3D12_HEAP_TYPE_COUNT 6 /* with 0, which stands for any */

#define XH_D3D12_ANSWER_COUNT 2048
#define XH_D3D12_ANSWER_WAYS 4 /* the slots in a row where an answer may be */
#define XH_D3D12_FORMAT_COUNT 192

/* What the runtime answered about one description of a texture; see requirements.c. */
typedef struct xh_d3d12_answer {
    xh_atomic_u32 version; /* 0 while it is empty, and odd while it is being written */
    xh_atomic_u64 key[3];
    xh_atomic_u64 value;
} xh_d3d12_answer;

/* xh_request.backend_notes is the Alignment that the runtime is given, or else this flag, which is no valid one. */
#define XH_D3D12_NOTE_TIGHT ((uint32_t)XH_D3D12_RESOURCE_FLAG_TIGHT)

#define XH_D3D12_TARGET_FLAGS (D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)
#define XH_D3D12_CLASS_FLAGS ((uint32_t)(D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS))
/* The most that any use of a tightly aligned buffer asks for, and that any device may. */
#define XH_D3D12_TIGHT_ALIGNMENT 256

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
    bool unaligned_block_textures;
    xh_atomic_u32 format_support[XH_D3D12_FORMAT_COUNT]; /* 0 until asked */
    xh_d3d12_answer answers[XH_D3D12_ANSWER_COUNT + XH_D3D12_ANSWER_WAYS - 1];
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

static inline xh_result xh_d3d12_check(HRESULT result, const char *call)
{
    return SUCCEEDED(result) ? XH_OK : xh_d3d12_fail(result, call);
}

/* Fills `data` from CheckFeatureSupport, or with zeros if the runtime does not know the feature. */
HRESULT xh_d3d12_check_feature(const xh_d3d12_allocator *allocator, D3D12_FEATURE feature, void *data, size_t size);

/* heap_types.c */

/* Fills in the heaps and memory types, from the capabilities and the adapter's description (all zero if unknown). */
void xh_d3d12_list_memory(xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter);

static inline uint32_t xh_d3d12_buffer_types(const xh_allocator *allocator, xh_buffer_usage usage)
{
    const uint32_t *types = ((const xh_d3d12_allocator *)allocator)->types_by_heap_type;
    uint32_t allowed = types[0];
    if ((usage & (XH_BUFFER_COPY_DESTINATION | XH_BUFFER_STORAGE)) != 0)
        allowed &= ~types[D3D12_HEAP_TYPE_UPLOAD];
    if ((usage & ~(xh_buffer_usage)XH_BUFFER_COPY_DESTINATION) != 0)
        allowed &= ~types[D3D12_HEAP_TYPE_READBACK];
    return allowed;
}

/* The memory types of a heap type that the caller named in `field`, or all for 0. Fails if there are none. */
static inline xh_result xh_d3d12_types_of(const xh_d3d12_allocator *allocator, D3D12_HEAP_TYPE heap_type,
                                          const char *field, uint32_t *types)
{
    if (XH_UNLIKELY((uint32_t)heap_type >= XH_D3D12_HEAP_TYPE_COUNT))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %d, which is unknown", field, (int)heap_type);
    *types = allocator->types_by_heap_type[heap_type];
    if (XH_UNLIKELY(*types == 0))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "%s is %d, which this device lacks", field, (int)heap_type);
    return XH_OK;
}

/* adapter_windows.c and adapter_posix.c */

/* Sets allocator->adapter from its LUID, if the system has such an adapter. */
void xh_d3d12_find_adapter(xh_d3d12_allocator *allocator);
void xh_d3d12_release_adapter(xh_d3d12_allocator *allocator);
void xh_d3d12_name_device(const xh_dxgi_adapter_desc *adapter, xh_device_info *info);

/* format.c */

/* The typeless format through which a depth format is sampled, else the format itself; and the way back. */
DXGI_FORMAT xh_d3d12_typeless_depth(DXGI_FORMAT format);
DXGI_FORMAT xh_d3d12_typed_depth(DXGI_FORMAT format);

/* Whether the top mip is small enough for the small alignment, by the runtime's own estimate. */
bool xh_d3d12_is_small(const D3D12_RESOURCE_DESC *desc);

/* Checks a texture's size, format, usage and samples against the device. */
xh_result xh_d3d12_check_texture(xh_d3d12_allocator *allocator, const xh_request *request,
                                 const D3D12_RESOURCE_DESC *desc);

/* requirements.c */

/* With request->supply set, it asks for neither tight nor small alignment. */
xh_result xh_d3d12_prepare(xh_allocator *allocator, xh_request *request);

/* resource.c */

xh_result xh_d3d12_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                          uint64_t offset);
void xh_d3d12_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource);

/* Creates order->owner as a committed resource, with `flags` beside its own heap flags and its pool's. Then
 * owner->resource and memory->pageable each hold a reference to it, and memory->handle is 0. Attaching an owner whose
 * resource is set does nothing. */
xh_result xh_d3d12_create_committed(xh_allocator *allocator, const xh_memory_order *order, D3D12_HEAP_FLAGS flags,
                                    xh_memory *memory);

uint64_t xh_d3d12_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage);
xh_result xh_d3d12_map_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type, void **data);
void xh_d3d12_unmap_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type);

/* memory.c */

xh_result xh_d3d12_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
/* Releases memory->handle and memory->pageable, where they are set. */
void xh_d3d12_destroy_memory(xh_allocator *allocator, const xh_memory *memory);
bool xh_d3d12_query_budget(xh_allocator *allocator, xh_driver_budget *heaps);
xh_result xh_d3d12_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority);
xh_result xh_d3d12_set_resident(xh_allocator *allocator, const xh_memory *memory, bool resident);

/* Gives new memory the order's priority. On failure the memory is destroyed. */
xh_result xh_d3d12_finish_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);

#endif
