/* The D3D12 allocator: the device, its newer interfaces, and the heap type behind each memory type. */
#ifndef XH_D3D12_DEVICE_H
#define XH_D3D12_DEVICE_H

#include "common/allocation/handle.h"
#include "common/util/error.h"
#include "d3d12/library.h"
#include "d3d12/result.h"
#include "d3d12/workarounds.h"

#if UINTPTR_MAX != UINT64_MAX
#error "The D3D12 backend needs a 64-bit program."
#endif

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
    LUID luid;
    xh_d3d12_capabilities capabilities;
    uint32_t workarounds;                  /* xh_workaround bits */
    bool has_vulkan_underneath;            /* the device is vkd3d's own, and this build can reach under it */
    xh_function vkd3d_queue_signal_on_cpu; /* null before vkd3d 1.15 */
    xh_atomic_u32 has_shared_handles;      /* once that has been seen */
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

static inline bool xh_d3d12_needs(const xh_allocator *allocator, uint32_t workarounds)
{
    return (((const xh_d3d12_allocator *)allocator)->workarounds & workarounds) != 0;
}

/* The one state that a buffer in an UPLOAD or READBACK heap has for life, and that no barrier may name; else COMMON. */
static inline D3D12_RESOURCE_STATES xh_d3d12_fixed_state(const xh_d3d12_allocator *allocator, uint32_t memory_type)
{
    const D3D12_HEAP_TYPE type = allocator->heap_properties[memory_type].Type;
    if (type == D3D12_HEAP_TYPE_UPLOAD)
        return D3D12_RESOURCE_STATE_GENERIC_READ;
    return type == D3D12_HEAP_TYPE_READBACK ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COMMON;
}

/* Fills `data` from CheckFeatureSupport, or with zeros if the runtime does not know the feature. */
HRESULT xh_d3d12_check_feature(const xh_d3d12_allocator *allocator, D3D12_FEATURE feature, void *data, size_t size);

#endif
