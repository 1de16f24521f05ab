/* Buffers, textures and bare memory. Each is an xh_allocation, freed by xh_free. */
#ifndef CROSSHEAP_ALLOCATION_H
#define CROSSHEAP_ALLOCATION_H

#include "allocator.h"
#include "format.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How the CPU touches the memory. */
typedef enum xh_access {
    XH_ACCESS_NONE = 0,       /* never: it cannot be mapped on any device, unless `mapped` or `mappable` is set */
    XH_ACCESS_WRITE,          /* writes it, best in order; reading may be very slow */
    XH_ACCESS_READ,           /* reads it, or reads and writes it in any order */
    XH_ACCESS_WRITE_OR_STAGE, /* writes it if all device memory can be mapped; see xh_allocation_info.mappable */
} xh_access;

/* Where the memory would rather live. A preference: `required` makes a demand. */
typedef enum xh_location {
    XH_LOCATION_AUTO = 0, /* on the device, but for staging, readback, and bare memory that the CPU writes */
    XH_LOCATION_DEVICE,
    XH_LOCATION_HOST,
    XH_LOCATION_ANY, /* `preferred` and `avoided` alone rank the memory types, and ties keep the driver's order */
} xh_location;

typedef enum xh_placement {
    XH_PLACEMENT_AUTO = 0,     /* dedicated if it is large or the driver prefers it; else in a block */
    XH_PLACEMENT_SUBALLOCATED, /* a range of a block; a placed resource on D3D12 */
    XH_PLACEMENT_DEDICATED,    /* a memory object of its own; a committed resource on D3D12 */
    XH_PLACEMENT_SLICE,        /* for xh_create_buffer: a range of a larger buffer, made with no call to the driver */
} xh_placement;

/* What the system keeps in device memory longest. It belongs to a whole memory object. */
typedef enum xh_priority {
    XH_PRIORITY_LOWEST = -2,
    XH_PRIORITY_LOW = -1,
    XH_PRIORITY_NORMAL = 0,
    XH_PRIORITY_HIGH = 1,
    XH_PRIORITY_HIGHEST = 2,
} xh_priority;

/* How to allocate. A null pointer means all defaults. */
typedef struct xh_allocation_desc {
    xh_access access;
    xh_location location;
    xh_placement placement;
    xh_priority priority;           /* it shares blocks with its equals. A pool's blocks have the pool's */
    xh_memory_properties required;  /* XH_MEMORY_DEVICE_LOCAL forbids spilling to the host's memory */
    xh_memory_properties preferred; /* counts for more than access and location */
    uint32_t memory_types;          /* bit i allows memory type i. Default: all */
    bool shared;                    /* can be exported; always dedicated */
    bool mapped;                    /* mapped for its whole life, if its memory allows: xh_allocation_info.mapped */
    bool within_budget;             /* fail rather than exceed a heap's budget */
    bool no_new_block;              /* fail rather than ask the driver for memory */
    bool can_alias;                 /* other resources may be created in this one's memory */
    bool pinned;                    /* defragmentation leaves it where it is */
    bool from_top;                  /* in a linear pool: from the stack that grows down from the end */
    uint64_t alignment;             /* a power of two, if more than the driver's is needed */
    xh_pool *pool;                  /* the pool then decides the memory type, and lends its access */
    const char *name;               /* UTF-8, copied; shown in leak reports, dumps, errors and graphics debuggers */
    void *user_data;
    xh_memory_properties avoided; /* the opposite of `preferred`, and of the same weight */
    /* It can be mapped if its memory turns out host-visible, even if it is a native image in the driver's own layout.
     * Unlike `access`, this and `mapped` do not change the choice of memory. */
    bool mappable;
    /* For resources that other code fills and keeps the handles of. It is moved only by a run with
     * xh_defrag_desc.marked, and passes a budget rather than spill, unless within_budget is set. */
    bool marked;
    /* Vulkan: a pNext chain for its VkMemoryAllocateInfo, read during the call. It is then dedicated, and asked for
     * once, in one memory type. A dedication, flags or priority structure in it takes the place of crossheap's own. */
    const void *memory_next;
} xh_allocation_desc;

/* Any buffer can be copied to and from with the uploader. The two copy bits declare copies in your own commands. */
typedef uint32_t xh_buffer_usage;
enum xh_buffer_usage_bit {
    XH_BUFFER_COPY_SOURCE = 0x1,
    XH_BUFFER_COPY_DESTINATION = 0x2,
    XH_BUFFER_VERTEX = 0x4,
    XH_BUFFER_INDEX = 0x8,
    XH_BUFFER_UNIFORM = 0x10,
    XH_BUFFER_STORAGE = 0x20,
    XH_BUFFER_INDIRECT = 0x40,
    XH_BUFFER_TEXEL = 0x80,    /* viewed with a format */
    XH_BUFFER_ADDRESS = 0x100, /* xh_gpu_address works; on Vulkan this needs the bufferDeviceAddress feature */
    /* The rest imply XH_BUFFER_ADDRESS, and align that address as their use demands. On Vulkan each needs its extension
     * enabled, or gives XH_ERROR_UNSUPPORTED. */
    XH_BUFFER_BUILD_INPUT = 0x200,          /* the geometry or instances of an acceleration structure */
    XH_BUFFER_SCRATCH = 0x400,              /* for building one; implies XH_BUFFER_STORAGE */
    XH_BUFFER_SHADER_TABLE = 0x800,         /* of a ray tracing pipeline */
    XH_BUFFER_DESCRIPTORS = 0x1000,         /* a descriptor buffer for resources; Vulkan only */
    XH_BUFFER_SAMPLER_DESCRIPTORS = 0x2000, /* the same for samplers. Combined image samplers need both */
};

typedef struct xh_buffer_desc {
    uint64_t size;
    xh_buffer_usage usage; /* Default: copies alone, as for staging and readback */
} xh_buffer_desc;

/* Any texture but a transient one can be copied to and from. */
typedef uint32_t xh_texture_usage;
enum xh_texture_usage_bit {
    XH_TEXTURE_SAMPLED = 0x1,
    XH_TEXTURE_STORAGE = 0x2,
    XH_TEXTURE_RENDER_TARGET = 0x4,
    XH_TEXTURE_DEPTH_STENCIL = 0x8,
    XH_TEXTURE_TRANSIENT = 0x10, /* a target that lives within one pass: takes lazy memory where there is any */
    /* Views may have another format of its family, such as sRGB for UNORM, or that of a plane. The texture is mutable
     * on Vulkan and typeless on D3D12, so each view must name its format. */
    XH_TEXTURE_CASTABLE = 0x20,
};

typedef enum xh_dimension {
    XH_DIMENSION_AUTO = 0, /* 3D if depth is above 1, else 2D */
    XH_DIMENSION_1D,
    XH_DIMENSION_2D,
    XH_DIMENSION_3D,
    XH_DIMENSION_CUBE,
} xh_dimension;

/* As a number of mips: down to one texel. */
#define XH_ALL_MIPS UINT32_MAX

typedef struct xh_texture_desc {
    uint32_t width;
    uint32_t height;  /* may be left out only for XH_DIMENSION_1D */
    uint32_t depth;   /* Default: 1 */
    uint32_t layers;  /* a cube counts as 6. Default: 1, or one cube */
    uint32_t mips;    /* Default: 1 */
    uint32_t samples; /* Default: 1 */
    xh_format format;
    xh_texture_usage usage; /* Default, also beside XH_TEXTURE_CASTABLE alone: XH_TEXTURE_SAMPLED */
    xh_dimension dimension;
} xh_texture_desc;

/* What a device can do with 2D textures of a format; all zero if it lacks the format. */
typedef struct xh_format_support {
    xh_texture_usage usage; /* which of SAMPLED, STORAGE, RENDER_TARGET and DEPTH_STENCIL they can have */
    uint32_t sample_counts; /* the sum of the powers of two that xh_texture_desc.samples of a target can be */
} xh_format_support;

/* Tells what xh_create_texture would accept, and allocates no device memory. XH_ERROR_UNSUPPORTED_FORMAT only for a
 * value that is no format. The caller owns `support`. Any thread. */
XH_API xh_result xh_get_format_support(xh_allocator *allocator, xh_format format, xh_format_support *support);

/* What bare memory will hold. Some devices keep these apart. */
typedef enum xh_contents {
    XH_CONTENTS_ANY = 0,  /* padded to be anybody's neighbour; refused on D3D12 heap tier 1 */
    XH_CONTENTS_BUFFERS,  /* and Vulkan images of linear tiling */
    XH_CONTENTS_TEXTURES, /* that are not targets */
    XH_CONTENTS_TARGETS,  /* render-target and depth-stencil textures */
} xh_contents;

typedef struct xh_requirements {
    uint64_t size;
    uint64_t alignment;    /* a power of two. Default: 1, or the least that the API allows */
    uint32_t memory_types; /* bit i allows memory type i. Default: all */
    xh_contents contents;
} xh_requirements;

typedef enum xh_kind {
    XH_KIND_MEMORY = 0,
    XH_KIND_BUFFER,
    XH_KIND_TEXTURE,
} xh_kind;

typedef struct xh_allocation_info {
    xh_kind kind;
    xh_placement placement; /* never XH_PLACEMENT_AUTO */
    uint64_t size;          /* of a buffer that crossheap created, its own; else what the requirements asked for */
    uint64_t offset;        /* in the memory object */
    uint64_t buffer_offset; /* of a slice in its buffer; otherwise 0 */
    uint64_t block_size;    /* of the memory object */
    uint32_t memory_type;
    uint32_t heap;
    xh_memory_properties properties;
    bool mappable;
    bool shared;
    bool needs_clear; /* a D3D12 target that must be cleared, discarded or wholly copied to before any other use */
    void *mapped;     /* null unless it was created mapped, or is between xh_map and xh_unmap */
    const char *name; /* "" if it has none; lasts until it is renamed or freed */
    void *user_data;
    xh_pool *pool; /* null outside your own pools */
    bool wrapped;  /* the resource is yours. Its memory is unknown, so the fields about that mean nothing */
    bool named;    /* tells a name of "" from none */
} xh_allocation_info;

/* For xh_allocator_settings.on_allocation: an allocation has just got its memory, or is about to give it back. A free
 * that must wait for the GPU or for aliases is reported when it takes effect. Aliases and wrapped resources have no
 * memory of their own, and are not reported. The event and its name last until the callback returns. */
struct xh_allocation_event {
    bool created;
    bool moved; /* defragmentation reports a move as a free of the old place, and then a creation of the new one */
    const xh_allocation *allocation; /* only a key: no other has it until this one's free has been reported */
    xh_kind kind;
    uint32_t memory_type;
    uint32_t heap;
    uint64_t size;    /* xh_allocation_info.size */
    uint64_t memory;  /* as in xh_block_event */
    uint64_t offset;  /* in that memory object */
    const char *name; /* "" if it has none */
    void *user_data;
};

/* The three calls below allocate. Each takes the best memory type that is within budget; when that is full, a smaller
 * block; then the next-best type. The caller owns the result and gives it to xh_free. Any thread. They fail with:
 *   XH_ERROR_TOO_LARGE, XH_ERROR_CONFLICT, XH_ERROR_UNSUPPORTED or XH_ERROR_NO_SUITABLE_MEMORY, for the description;
 *   XH_ERROR_OUT_OF_DEVICE_MEMORY or XH_ERROR_TOO_MANY_OBJECTS, when nothing is left;
 *   XH_ERROR_OVER_BUDGET or XH_ERROR_NO_SPACE, when the description or its pool set a bound. */

/* Creates a buffer with its memory. The contents are undefined. */
XH_API xh_result xh_create_buffer(xh_allocator *allocator, const xh_buffer_desc *buffer, const xh_allocation_desc *desc,
                                  xh_allocation **allocation);

/* Creates a texture with its memory, in VK_IMAGE_LAYOUT_UNDEFINED or D3D12_RESOURCE_STATE_COMMON. Its layout is the
 * driver's own, so it is never mappable: use the uploader. Also fails with XH_ERROR_UNSUPPORTED_FORMAT. */
XH_API xh_result xh_create_texture(xh_allocator *allocator, const xh_texture_desc *texture,
                                   const xh_allocation_desc *desc, xh_allocation **allocation);

/* Allocates bare memory, for resources that the caller binds or places. On D3D12 only resources can be mapped, so map
 * one that you place in it. */
XH_API xh_result xh_allocate(xh_allocator *allocator, const xh_requirements *requirements,
                             const xh_allocation_desc *desc, xh_allocation **allocation);

/* Frees any allocation, with its resource and mapping. Your own commands must have finished with it; see xh_free_after.
 * If crossheap has a transfer, an open staging or a move of it pending, its memory stays taken and counted until that
 * is over. Null is ignored. Never fails and allocates nothing. Any thread, not only the one that allocated. */
XH_API void xh_free(xh_allocation *allocation);

/* Where the allocation lives; all zero for null. Defragmentation may change its place. Never fails. Any thread. */
XH_API xh_allocation_info xh_get_info(const xh_allocation *allocation);

/* The description of a buffer, also of a native one, as far as it is portable; all zero for anything else. Never fails.
 * Any thread. */
XH_API xh_buffer_desc xh_get_buffer_desc(const xh_allocation *allocation);

/* The description of a texture with its defaults filled in, also of a native one, as far as it is portable; all zero
 * for anything else. Never fails. Any thread. */
XH_API xh_texture_desc xh_get_texture_desc(const xh_allocation *allocation);

/* Copies a new name; null removes it. The allocation's own buffer or texture and its dedicated memory get it too; see
 * xh_allocator_settings.no_native_names. After XH_ERROR_OUT_OF_HOST_MEMORY the old name stays. Any thread, but not
 * while another reads this allocation's name or, with Vulkan's debug utils, passes its handles to Vulkan. */
XH_API xh_result xh_set_name(xh_allocation *allocation, const char *name);

/* Stores a pointer that crossheap never follows. Null allocations are ignored. Any thread, but not while another reads
 * this allocation's info. */
XH_API void xh_set_user_data(xh_allocation *allocation, void *user_data);

/* Changes xh_allocation_desc.pinned, from the next pass of defragmentation on. Null is ignored. Any thread. */
XH_API void xh_set_pinned(xh_allocation *allocation, bool pinned);

/* The GPU's address of the first byte of a buffer or slice that has XH_BUFFER_ADDRESS (on D3D12, of any), else 0.
 * Defragmentation moves such a buffer only with move_addressed. Any thread. */
XH_API uint64_t xh_gpu_address(xh_allocation *allocation);

typedef struct xh_memory_choice {
    uint32_t memory_type;
    uint32_t heap;
    xh_memory_properties properties;
    xh_placement placement; /* never XH_PLACEMENT_AUTO */
    bool mappable;
    char reason[256]; /* one line, for people */
} xh_memory_choice;

/* The three calls below say which memory the matching call above would take now, and why. They allocate nothing, and
 * fail as it would for a bad description. They know budgets and caps, but not whether the driver will refuse. The
 * caller owns `choice`. Any thread. */

/* For xh_create_buffer. */
XH_API xh_result xh_choose_buffer_memory(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                         const xh_allocation_desc *desc, xh_memory_choice *choice);

/* For xh_create_texture. */
XH_API xh_result xh_choose_texture_memory(xh_allocator *allocator, const xh_texture_desc *texture,
                                          const xh_allocation_desc *desc, xh_memory_choice *choice);

/* For xh_allocate. */
XH_API xh_result xh_choose_memory(xh_allocator *allocator, const xh_requirements *requirements,
                                  const xh_allocation_desc *desc, xh_memory_choice *choice);

/* The memory type that xh_allocate tries first for requirements with these `memory_types`, where 0 means all. Unlike
 * the calls above it ignores how full the heaps are, so the answer never changes. Fails as they do for a bad
 * description. Any thread. */
XH_API xh_result xh_find_memory_type(xh_allocator *allocator, uint32_t memory_types, const xh_allocation_desc *desc,
                                     uint32_t *memory_type);

#ifdef __cplusplus
}
#endif

#endif
