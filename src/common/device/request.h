/* An allocation on its way from a description to the driver. Handles travel as 64-bit integers. */
#ifndef XH_COMMON_REQUEST_H
#define XH_COMMON_REQUEST_H

#include "common/os/platform_compiler.h"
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
    const void *native;  /* the backend's own description, which prepare prefers to the shape */
    bool is_irregular;   /* the shape does not tell all, so the resource cannot be made again from it */
    bool has_own_layout; /* a texture that starts in a layout of D3D12's enhanced barriers, other than the common one */
    bool is_opaque;      /* a texture in the driver's own layout, which cannot be mapped; prepare may set it */
    /* Sharing. With `supply` the allocation is dedicated, and that call replaces the backend's create_memory. */
    xh_result (*supply)(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
    void *supply_context;     /* reach it as order->owner->supply_context: with `supply`, the owner is always set */
    uint64_t supplied_size;   /* of the memory object, if it is not requirements.size */
    uint64_t supplied_offset; /* of the allocation in it */
    bool single_attempt;      /* ask for memory once, in the best type alone, whatever the budget */

    bool may_estimate;    /* set by the common layer: it will go into a block, so requirements.size may be too high */
    uint32_t guard_bytes; /* set by the common layer: where only resources map, prepare widens a buffer by this */

    /* Filled in by prepare; for bare memory, by whoever starts the request. */
    xh_requirements requirements; /* here memory_types of 0 means none */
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

extern const xh_request xh_blank_request;

/* A copy from a constant, since compilers clear a struct of this size with a string instruction that is slow to start.
 */
static XH_ALWAYS_INLINE void xh_clear_request(xh_request *request, xh_kind kind)
{
    *request = xh_blank_request;
    request->kind = kind;
}

/* Has the backend check a started buffer or texture and fill in its requirements. Bare memory needs nothing. */
xh_result xh_prepare(xh_allocator *allocator, xh_request *request);

/* Destroys the resource of a prepared request that will not be placed. */
void xh_abandon(xh_allocator *allocator, xh_request *request);

#endif
