/* What the common layer asks of a graphics API: a table of functions, and the device as data. */
#ifndef XH_COMMON_BACKEND_H
#define XH_COMMON_BACKEND_H

#include "common/device/request.h"
#include "common/os/platform.h"

typedef struct xh_memory_range {
    uint64_t memory;
    uint64_t offset;
    uint64_t size;
} xh_memory_range;

#define XH_MAX_FLUSH_RANGES 64
#define XH_NATIVE_NAME_SIZE 1024

typedef struct xh_driver_budget {
    uint64_t budget;
    uint64_t usage;
} xh_driver_budget;

typedef struct xh_share_backend xh_share_backend;

/* Each may be called from any thread. Only set_priority may run under a pool's lock, and none inside a thread
 * cache.
 * On failure each sets the message and leaves nothing behind. Those marked with a trait
 * are called only where the device has it. */
typedef struct xh_backend {
    /* Checks a buffer or texture against the device, and works out its requirements. */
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
    /* has_object_names. Names a buffer or texture, or with XH_KIND_MEMORY a memory object; "" removes the name. It is
     * valid UTF-8 within XH_NATIVE_NAME_SIZE. Names only serve tools, so a failure is ignored. */
    void (*name_object)(xh_allocator *allocator, xh_kind kind, uint64_t object, const char *name);
    /* Optional. Releases what the backend holds. The common layer frees the allocator itself. */
    void (*destroy)(xh_allocator *allocator);
    const xh_share_backend *sharing;
    /* xh_create_shared and xh_destroy_sharing, which are in a layer that the allocation code cannot call. */
    xh_result (*create_shared)(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                               xh_allocation **allocation);
    void (*destroy_sharing)(xh_allocator *allocator);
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
    bool has_object_names;       /* tools can show a name for each of the driver's objects */
    uint64_t atom_size;
    uint64_t default_alignment; /* of bare memory whose requirements give none */
    uint64_t max_alignment;     /* that the start of a memory object can have */
    uint64_t block_granularity; /* blocks are a multiple of this */
    /* 0, or the system rounds a block for these contents up to a multiple of this. Sizes that we choose are such. */
    uint64_t block_steps[XH_CONTENTS_COUNT];
    /* Slices. */
    xh_buffer_usage slice_usage; /* all that the device has */
    bool separates_storage;      /* slices with XH_BUFFER_STORAGE need buffers of their own */
    uint64_t uniform_alignment;
    uint64_t storage_alignment;
    uint64_t texel_alignment;
    /* These are 0 where the device lacks the use. */
    uint64_t scratch_alignment;
    uint64_t shader_table_alignment;
    uint64_t descriptor_alignment;
} xh_device_traits;

#endif
