/* What the common layer asks of a graphics API, and what it offers in return. Handles travel as 64-bit integers. */
#ifndef XH_COMMON_BACKEND_H
#define XH_COMMON_BACKEND_H

#include "common/os/platform.h"
#include "crossheap/pool.h"

#define XH_CONTENTS_COUNT 4

/* A buffer as checked, and as much of its native description as fits in a word. */
typedef struct xh_buffer_shape {
    uint64_t size;
    xh_buffer_usage usage;
    uint32_t native_usage; /* VkBufferUsageFlags or D3D12_RESOURCE_FLAGS */
} xh_buffer_shape;

/* A texture with its defaults filled in. Every allocation has one inside, so it is packed. */
typedef struct xh_texture_shape {
    uint32_t width;
    uint32_t height;
    uint16_t depth_or_layers; /* the depth of a 3D texture, else the layers */
    uint8_t mips;
    uint8_t samples;
    uint8_t dimension;      /* xh_dimension, never AUTO */
    uint8_t format;         /* xh_format */
    uint16_t usage;         /* xh_texture_usage */
    uint32_t native_format; /* VkFormat or DXGI_FORMAT */
    uint32_t native_usage;  /* VkImageUsageFlags or D3D12_RESOURCE_FLAGS */
} xh_texture_shape;

static inline xh_texture_desc xh_texture_desc_of(const xh_texture_shape *shape)
{
    const bool is_3d = shape->dimension == XH_DIMENSION_3D;
    return (xh_texture_desc){
        .width = shape->width,
        .height = shape->height,
        .depth = is_3d ? shape->depth_or_layers : 1U,
        .layers = is_3d ? 1U : shape->depth_or_layers,
        .mips = shape->mips,
        .samples = shape->samples,
        .format = (xh_format)shape->format,
        .usage = shape->usage,
        .dimension = (xh_dimension)shape->dimension,
    };
}

typedef union xh_shape {
    xh_texture_shape texture; /* first, as the largest, so that {0} clears all */
    xh_buffer_shape buffer;
} xh_shape;

/* How the GPU uses a resource, as far as the choice of memory cares. */
typedef enum xh_gpu_use {
    XH_GPU_USE_COPIES = 0, /* only copies, or unknown */
    XH_GPU_USE_DIRECT,
    XH_GPU_USE_TRANSIENT,
    XH_GPU_USE_COUNT,
} xh_gpu_use;

typedef enum xh_dedication {
    XH_DEDICATION_NONE = 0,
    XH_DEDICATION_PREFERRED,
    XH_DEDICATION_REQUIRED,
} xh_dedication;

typedef struct xh_request xh_request;

/* A memory object of the driver's. */
typedef struct xh_memory xh_memory;
struct xh_memory {
    uint64_t handle;   /* VkDeviceMemory or ID3D12Heap; 0 for a committed resource */
    uint64_t pageable; /* the object that takes a priority and residency, if it is not `handle` */
    uint8_t *mapped;   /* its first byte, if it is mapped for its whole life */
    /* For memory that xh_request.supply made: `destroy` then replaces the backend's destroy_memory. */
    void *sharing;
    void (*destroy)(xh_allocator *allocator, const xh_memory *memory);
};

/* What a native pool adds to each of its memory objects. */
typedef struct xh_native_options {
    const void *pointer;
    uint32_t flags;
} xh_native_options;

typedef struct xh_memory_order {
    uint32_t memory_type;
    uint64_t size;
    uint64_t alignment; /* that the owner needs */
    xh_contents contents;
    xh_priority priority;
    bool map; /* the type is host-visible, and the CPU may use it */
    xh_native_options options;
    /* If not null, the memory is for this prepared resource alone: dedicated information on Vulkan; on D3D12 a
     * committed resource, which create_memory stores in owner->resource. */
    xh_request *owner;
} xh_memory_order;

/* One allocation on its way. Whoever starts it fills in the first part and zeroes the rest. */
struct xh_request {
    xh_kind kind;
    /* From a portable description the native words are 0, and prepare fills them in. With them set and `native` null,
     * prepare makes the same resource again. */
    xh_shape shape;
    const void *native; /* the backend's own description, which prepare prefers to the shape */
    bool is_irregular;  /* the shape does not tell all, so the resource cannot be made again from it */
    bool is_opaque;     /* a texture in the driver's own layout, which cannot be mapped; prepare may set it */
    /* Sharing. With `supply` the allocation is dedicated, and that call replaces the backend's create_memory. */
    xh_result (*supply)(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
    void *supply_context;     /* reach it as order->owner->supply_context: with `supply`, the owner is always set */
    uint64_t supplied_size;   /* of the memory object, if it is not needs.size */
    uint64_t supplied_offset; /* of the allocation in it */
    bool single_attempt;      /* ask for memory once, in the best type alone, whatever the budget */

    bool may_estimate;    /* set by the common layer: it will go into a block, so needs.size may be too high */
    uint32_t guard_bytes; /* set by the common layer: where only resources map, prepare widens a buffer by this */

    /* Filled in by prepare; for bare memory, by whoever starts the request. */
    xh_requirements needs; /* here memory_types of 0 means none */
    xh_memory_properties required;
    xh_gpu_use use;
    xh_dedication dedication;
    /* Vulkan creates it in prepare, D3D12 in attach or create_memory, unless it is set. For bare memory it may be the
     * caller's own, of `foreign_kind`, which serves for dedication alone. */
    uint64_t resource;
    xh_kind foreign_kind;
    uint32_t backend_notes; /* from prepare to the backend's later steps */
    bool needs_clear;       /* set by attach or create_memory */
};

typedef struct xh_memory_range {
    uint64_t memory;
    uint64_t offset;
    uint64_t size;
} xh_memory_range;

#define XH_MAX_FLUSH_RANGES 64

typedef struct xh_driver_budget {
    uint64_t budget;
    uint64_t usage;
} xh_driver_budget;

typedef struct xh_share_backend xh_share_backend;

/* Each may be called from any thread. Only set_priority may run under a pool's lock, and none inside a lane.
 * On failure each sets the message and leaves nothing behind. Those marked with a trait
 * are called only where the device has it. */
typedef struct xh_backend {
    /* Checks a buffer or texture against the device, and works out its needs. */
    xh_result (*prepare)(xh_allocator *allocator, xh_request *request);
    /* Gives a prepared resource its place: binds it, or creates it as a placed resource. Also called after
     * create_memory for the owner, where a committed resource needs nothing more. */
    xh_result (*attach)(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                        uint64_t offset);
    void (*destroy_resource)(xh_allocator *allocator, xh_kind kind, uint64_t resource);
    /* XH_ERROR_OUT_OF_DEVICE_MEMORY makes the common layer try less, or elsewhere. */
    xh_result (*create_memory)(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
    void (*destroy_memory)(xh_allocator *allocator, const xh_memory *memory);
    /* The memory types that a buffer of this usage can live in, with no call to the driver. */
    uint32_t (*slice_memory_types)(const xh_allocator *allocator, xh_buffer_usage usage);
    /* The facts of a VkFormat or DXGI_FORMAT, or null. */
    const xh_format_info *(*format_info)(uint32_t native_format);
    /* 0 if the buffer has no address. */
    uint64_t (*gpu_address)(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage);
    /* maps_resources. Calls nest. */
    xh_result (*map_buffer)(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type, void **data);
    void (*unmap_buffer)(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type);
    /* Memory that is not coherent. The ranges are whole atoms, at most XH_MAX_FLUSH_RANGES. */
    xh_result (*flush)(xh_allocator *allocator, const xh_memory_range *ranges, uint32_t count, bool invalidate);
    /* has_budget. Fills one entry a heap; false leaves the last answer in force. */
    bool (*query_budget)(xh_allocator *allocator, xh_driver_budget *heaps);
    /* has_repriority. */
    xh_result (*set_priority)(xh_allocator *allocator, const xh_memory *memory, xh_priority priority);
    /* has_residency. Calls alternate, starting with false. */
    xh_result (*set_resident)(xh_allocator *allocator, const xh_memory *memory, bool resident);
    /* Optional: frees the host memory that the backend keeps for reuse. */
    void (*trim)(xh_allocator *allocator);
    /* Releases what the backend holds. The common layer frees the allocator itself. */
    void (*destroy)(xh_allocator *allocator);
    const xh_share_backend *sharing;
    /* Optional, for speed: the whole of xh_create_buffer, and of xh_create_texture where xh_is_flat; see create.h. */
    xh_result (*create_buffer)(xh_allocator *allocator, const xh_buffer_desc *buffer, const xh_allocation_desc *desc,
                               xh_allocation **allocation);
    xh_result (*create_flat_texture)(xh_allocator *allocator, const xh_texture_desc *texture,
                                     const xh_allocation_desc *desc, xh_allocation **allocation);
} xh_backend;

/* The device as data. Alignments and granularities are powers of two, at least 1. */
typedef struct xh_device_traits {
    xh_device_info info;
    uint32_t usable_types;                         /* those that may be allocated from at all */
    uint32_t types_by_contents[XH_CONTENTS_COUNT]; /* those that can hold each; 0 where the contents are refused */
    uint32_t barred_by_access[4]; /* by xh_access: those that it gets only if a mask or a pool leaves no other */
    /* Buffers and textures must not share a page of this size. */
    uint64_t neighbour_granularity;
    bool separates_contents;     /* a memory object holds one kind of contents only (heap tier 1) */
    bool maps_resources;         /* buffers are mapped one by one, and memory objects cannot be */
    bool has_buffer_states;      /* a buffer is in one state at a time, so it cannot be both ends of a copy */
    bool addresses_every_buffer; /* a buffer has a GPU address whatever its usage */
    bool textures_start_common;  /* a new texture is in XH_STATE_COMMON, not undefined */
    bool creates_shared;         /* it cannot count on opening what a device without this trait has made */
    uint64_t atom_size;
    uint64_t default_alignment; /* of bare memory whose requirements give none */
    uint64_t max_alignment;     /* that the start of a memory object can have */
    uint64_t block_granularity; /* blocks are a multiple of this */
    /* Slices. */
    xh_buffer_usage slice_usage; /* all that the buffer behind them can serve */
    bool separates_storage;      /* slices with XH_BUFFER_STORAGE need buffers of their own */
    uint64_t uniform_alignment;
    uint64_t storage_alignment;
    uint64_t texel_alignment;
} xh_device_traits;

/* Allocates a zeroed allocator of `size` bytes: the backend's struct, which starts with an xh_allocator. The backend
 * then fills in allocator->device, and calls xh_start_allocator. From here on, xh_destroy_allocator undoes all. */
xh_result xh_new_allocator(const xh_backend *backend, const xh_allocator_settings *settings, size_t size,
                           xh_allocator **allocator);
void xh_start_allocator(xh_allocator *allocator);

/* XH_ERROR_INVALID_ARGUMENT for an allocator that is null or of the other API. */
xh_result xh_check_api(const xh_allocator *allocator, xh_api api);

/* Check a portable description and start a request from it. */
xh_result xh_describe_buffer(const xh_buffer_desc *buffer, xh_request *request);
xh_result xh_describe_texture(const xh_texture_desc *texture, xh_request *request);
xh_result xh_describe_memory(const xh_allocator *allocator, const xh_requirements *requirements, xh_request *request);

/* The way in for every started request. `desc` may be null. A shared one goes to xh_create_shared; any other is
 * prepared and placed. */
xh_result xh_create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                    xh_allocation **allocation);

/* The two halves of xh_create, for the sharing code. xh_place takes over request->resource, also when it fails;
 * xh_abandon destroys that of a request that will not be placed. */
xh_result xh_prepare(xh_allocator *allocator, xh_request *request);
xh_result xh_place(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                   xh_allocation **allocation);
void xh_abandon(xh_allocator *allocator, xh_request *request);

/* In the sharing code. The request is started but not prepared. desc->shared is set, and `desc` has been checked: its
 * placement is AUTO or DEDICATED, and it names no pool. */
xh_result xh_create_shared(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                           xh_allocation **allocation);

/* Finishes a call that asks for requirements. `result` is that of starting the request. */
xh_result xh_get_requirements(xh_allocator *allocator, xh_result result, xh_request *request,
                              xh_requirements *requirements);

/* Frees what the sharing code keeps for an allocator, once its allocations are gone. */
void xh_destroy_sharing(xh_allocator *allocator);

/* Whether a resource with these needs may stand at `offset` in `memory`. `resource` is its handle, or 0 if it has none
 * yet. */
xh_result xh_check_tenant(const xh_allocation *memory, uint64_t offset, const xh_requirements *needs,
                          xh_dedication dedication, uint64_t resource);

/* The same for the caller's own resource, which is about to be bound or placed there. */
xh_result xh_admit_tenant(xh_allocation *memory, uint64_t offset, const xh_request *request);

xh_result xh_create_native_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_native_options options,
                                xh_pool **pool);

XH_PRINTF(3) void xh_log(const xh_allocator *allocator, xh_log_level level, const char *format, ...);

#endif
