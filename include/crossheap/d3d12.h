/* crossheap on Direct3D 12: Windows' own, or vkd3d on Linux. If you have included a D3D12 header already, vkd3d's too,
 * this one uses it; otherwise it brings one in. A call here that is given an object of a Vulkan allocator fails with
 * XH_ERROR_INVALID_ARGUMENT, or returns null. */
#ifndef CROSSHEAP_D3D12_H
#define CROSSHEAP_D3D12_H

#include "crossheap.h"
#include "d3d12/runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

struct IDXGIAdapter;
struct ID3D12ProtectedResourceSession;

/* The implementations of D3D12. crossheap works around the faults of each. */
typedef enum xh_d3d12_runtime {
    XH_D3D12_RUNTIME_AUTO = 0,
    XH_D3D12_RUNTIME_WINDOWS,
    XH_D3D12_RUNTIME_VKD3D, /* on Linux, or inside Wine */
    XH_D3D12_RUNTIME_VKD3D_PROTON,
} xh_d3d12_runtime;

typedef struct xh_d3d12_runtime_info {
    xh_d3d12_runtime kind;
    const char *name; /* "Windows", "vkd3d" or "vkd3d-proton"; static */
    uint32_t major;   /* both are 0 if the runtime does not tell. On Windows, its D3D12SDKVersion */
    uint32_t minor;
} xh_d3d12_runtime_info;

typedef struct xh_d3d12_allocator_desc {
    ID3D12Device *device;
    /* Tells the device's name, heap sizes and budgets. Default: on Windows the one with the device's LUID. */
    struct IDXGIAdapter *adapter;
    bool no_tight_alignment; /* keep to 64 KiB for each buffer, also where the device can pack them closer */
    /* Have the system zero each new heap, which takes time. Memory that is reused is never zeroed; shared resources and
     * committed targets always are. */
    bool zero_new_heaps;
    xh_allocator_settings settings;
    xh_d3d12_runtime runtime; /* Default: found out. Name it for a device of your own making, such as a mock */
    /* Place resources also on the adapters whose drivers are known to mishandle that; see docs/d3d12.md. */
    bool no_adapter_workarounds;
} xh_d3d12_allocator_desc;

/* What the allocator found in the device, and uses. */
typedef struct xh_d3d12_capabilities {
    uint32_t heap_tier; /* 1: a heap holds buffers, targets or other textures, but no mixture */
    bool uma;
    bool cache_coherent_uma;
    bool gpu_upload_heap;
    bool tight_alignment;
    bool small_msaa_alignment; /* small multisampled textures need 64 KiB, not 4 MiB */
    bool unzeroed_heaps;
    bool enhanced_barriers; /* xh_d3d12_resource_desc.initial_layout works */
    bool castable_formats;
    xh_d3d12_runtime_info runtime;
} xh_d3d12_capabilities;

/* All that the runtime's creating calls take. Only `resource` is needed. */
typedef struct xh_d3d12_resource_desc {
    D3D12_RESOURCE_DESC resource; /* with an Alignment of 0 it gets the smallest that the device allows */
    /* Default: COMMON. In an UPLOAD heap it is always GENERIC_READ, and in a READBACK heap COPY_DEST. A texture
     * with another one needs its state named in its first transfer or release. */
    D3D12_RESOURCE_STATES initial_state;
    /* A D3D12_BARRIER_LAYOUT, in place of initial_state. Buffers have none. crossheap records legacy barriers, which
     * may meet a layout only in COMMON. So for a texture with another one it takes no state but XH_STATE_COMMON: bring
     * the texture to that layout before a transfer, move or release, which leaves it there. */
    uint32_t initial_layout;
    const D3D12_CLEAR_VALUE *clear_value;
    const DXGI_FORMAT *castable_formats; /* these go with initial_layout, not with initial_state */
    uint32_t castable_format_count;
    uint32_t mip_region[3]; /* of a sampler feedback map: width, height and depth */
    /* Default: chosen from xh_allocation_desc. A type that the CPU can reach makes a buffer mappable. */
    D3D12_HEAP_TYPE heap_type;
    /* Any flag makes it a committed resource; SHARED is xh_allocation_desc.shared. ALLOW_ONLY_* is ignored. */
    D3D12_HEAP_FLAGS heap_flags;
} xh_d3d12_resource_desc;

/* What a native pool adds to each of its heaps and committed resources. */
typedef struct xh_d3d12_pool_desc {
    D3D12_HEAP_TYPE heap_type;                                /* Default: chosen from xh_pool_desc */
    D3D12_HEAP_FLAGS heap_flags;                              /* ALLOW_ONLY_* stands for xh_pool_desc.contents */
    struct ID3D12ProtectedResourceSession *protected_session; /* stays the caller's, and must outlive the pool */
} xh_d3d12_pool_desc;

/* For the call below; see xh_version. */
XH_API xh_result xh_d3d12_create_allocator_versioned(uint32_t header_version, const xh_d3d12_allocator_desc *desc,
                                                     xh_allocator **allocator);

/* Creates an allocator, which holds no device memory yet, and a reference to the device and the adapter. The caller
 * destroys it with xh_destroy_allocator. XH_ERROR_UNSUPPORTED for a device of vkd3d-proton in a Linux build for vkd3d,
 * or the reverse. Any thread. */
static inline xh_result xh_d3d12_create_allocator(const xh_d3d12_allocator_desc *desc, xh_allocator **allocator)
{
    return xh_d3d12_create_allocator_versioned(XH_VERSION, desc, allocator);
}

/* xh_create_buffer or xh_create_texture for a native description. Defaults, ownership, errors and threading are the
 * same. XH_ERROR_UNSUPPORTED for a heap type, a layout or castable formats that the device lacks; XH_ERROR_CONFLICT for
 * XH_PLACEMENT_SLICE, and for heap flags on a resource that is sub-allocated, in a pool or open to aliases. */
XH_API xh_result xh_d3d12_create_resource(xh_allocator *allocator, const xh_d3d12_resource_desc *resource,
                                          const xh_allocation_desc *desc, xh_allocation **allocation);

/* Wraps a resource that stays yours, such as a swap chain's buffer, a reserved one or one from another allocator, so
 * that the uploader can reach it. No reference is added. `name` is copied, and may be null. The allocation has no
 * memory: it cannot be mapped, aliased, shared or moved, and no count includes it. A texture's state is never guessed:
 * give `before`, or call xh_set_texture_state. Give it to xh_free before you release the resource; that submits and
 * awaits its transfers, or cancels a manual uploader's and logs an error. Fails for null, or for host memory. Any
 * thread. */
XH_API xh_result xh_d3d12_wrap_resource(xh_allocator *allocator, ID3D12Resource *resource, const char *name,
                                        xh_allocation **allocation);

/* The memory that a placed resource needs, for xh_allocate or xh_pack_transients. Fails as xh_d3d12_create_resource
 * does for a bad description. Keeps nothing. Any thread. */
XH_API xh_result xh_d3d12_get_requirements(xh_allocator *allocator, const xh_d3d12_resource_desc *resource,
                                           xh_requirements *requirements);

/* Creates a placed resource at an offset in bare memory, or in memory created with can_alias. The caller releases it,
 * before freeing `memory`. A target must be cleared, discarded or wholly copied to before any other use.
 * XH_ERROR_OUT_OF_RANGE if it does not fit; XH_ERROR_INVALID_ARGUMENT for a misaligned offset; XH_ERROR_CONFLICT if the
 * memory cannot hold it, or it has heap flags. Any thread. */
XH_API xh_result xh_d3d12_place_resource(xh_allocation *memory, uint64_t offset, const xh_d3d12_resource_desc *resource,
                                         ID3D12Resource **placed);

/* xh_create_pool, with native settings for its heaps. XH_ERROR_CONFLICT for D3D12_HEAP_FLAG_SHARED, as an importer
 * would get all that is in the heap; XH_ERROR_UNSUPPORTED for a heap type or a session that the device cannot take. */
XH_API xh_result xh_d3d12_create_pool(xh_allocator *allocator, const xh_pool_desc *desc,
                                      const xh_d3d12_pool_desc *native, xh_pool **pool);

/* The resource of a buffer or texture allocation, else null. For a slice it is the whole buffer: add
 * xh_allocation_info.buffer_offset. The allocation owns it, and no reference is added. Any thread. */
XH_API ID3D12Resource *xh_d3d12_resource(const xh_allocation *allocation);

/* The heap, in which the allocation starts at xh_allocation_info.offset; null for a committed resource. The allocator
 * owns it, and no reference is added. Any thread. */
XH_API ID3D12Heap *xh_d3d12_heap(const xh_allocation *allocation);

/* The allocator owns the result, which never changes. Null for a null allocator. Any thread. */
XH_API const xh_d3d12_capabilities *xh_d3d12_get_capabilities(const xh_allocator *allocator);

/* The memory types of a heap type, as a mask for any `memory_types` field. 0 if the device lacks it: test for that, as
 * a mask of 0 allows all. Any thread. */
XH_API uint32_t xh_d3d12_memory_types(const xh_allocator *allocator, D3D12_HEAP_TYPE heap_type);

/* The native twin of a format, for views and clear values; DXGI_FORMAT_UNKNOWN for an unknown one. The resource of a
 * sampled depth texture has the typeless format of that family. Any thread. */
XH_API DXGI_FORMAT xh_d3d12_format(xh_format format);

/* The portable twin of a native format; XH_FORMAT_UNKNOWN if it has none. Any thread. */
XH_API xh_format xh_d3d12_portable_format(DXGI_FORMAT format);

/* xh_get_format_info for any native format; null for an opaque one, or one that crossheap does not know. Any thread. */
XH_API const xh_format_info *xh_d3d12_get_format_info(DXGI_FORMAT format);

#ifdef __cplusplus
}
#endif

#include "d3d12/defrag.h"
#include "d3d12/device.h"
#include "d3d12/fence.h"
#include "d3d12/queue.h"
#include "d3d12/share.h"

#endif
