/* The allocator: its settings, the memory that its device has, and what it holds. */
#ifndef CROSSHEAP_ALLOCATOR_H
#define CROSSHEAP_ALLOCATOR_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define XH_MAX_HEAPS 16
#define XH_MAX_MEMORY_TYPES 32
#define XH_ALL_HEAPS UINT32_MAX

typedef enum xh_api {
    XH_API_VULKAN = 1,
    XH_API_D3D12,
} xh_api;

typedef uint32_t xh_memory_properties;
enum xh_memory_property {
    XH_MEMORY_DEVICE_LOCAL = 0x1,
    XH_MEMORY_HOST_VISIBLE = 0x2,
    XH_MEMORY_HOST_COHERENT = 0x4,
    XH_MEMORY_HOST_CACHED = 0x8,
    /* A type with one of the following is chosen only if the description requires or prefers it, or the resource calls
     * for it: transient textures take lazy memory, protected resources protected memory. */
    XH_MEMORY_LAZY = 0x10,
    XH_MEMORY_PROTECTED = 0x20,
    XH_MEMORY_DEVICE_COHERENT = 0x40,
    XH_MEMORY_DEVICE_UNCACHED = 0x80,
    XH_MEMORY_EXOTIC = 0x100, /* has a native property that crossheap does not know */
};

typedef struct xh_heap_info {
    uint64_t size; /* 0 where the runtime does not tell */
    bool device_local;
} xh_heap_info;

typedef struct xh_memory_type_info {
    uint32_t heap;
    xh_memory_properties properties;
    const char *name; /* on D3D12 the heap type, such as "UPLOAD"; null on Vulkan, where the index is the name */
} xh_memory_type_info;

/* On Vulkan the indices are the driver's. On D3D12 a heap is a segment group, and a memory type is a heap type. */
typedef struct xh_device_info {
    xh_api api;
    char name[256]; /* UTF-8 */
    uint32_t heap_count;
    uint32_t memory_type_count;
    xh_heap_info heaps[XH_MAX_HEAPS];
    xh_memory_type_info memory_types[XH_MAX_MEMORY_TYPES];
    uint64_t max_allocation_size;
    uint32_t max_memory_objects;
    bool has_budget;     /* the driver reports budgets; otherwise they are estimates */
    bool has_priority;   /* priorities given at creation reach the driver */
    bool has_repriority; /* xh_set_priority works */
    bool has_residency;  /* xh_evict and xh_make_resident work */
    bool has_addresses;  /* buffers can have XH_BUFFER_ADDRESS */
} xh_device_info;

typedef enum xh_log_level {
    XH_LOG_INFO = 1, /* a fallback was taken */
    XH_LOG_WARNING,  /* a leak, or a driver that broke its own rules */
    XH_LOG_ERROR,    /* a fault that a debug switch found */
} xh_log_level;

/* A memory object that was just created, or is about to be freed. */
typedef struct xh_block_event {
    bool created;
    uint32_t memory_type;
    uint64_t size;
    uint64_t memory; /* the VkDeviceMemory or ID3D12Heap pointer; 0 for a committed resource */
} xh_block_event;

typedef struct xh_allocation_event xh_allocation_event; /* in allocation.h */

/* A heap that cannot take an allocation, because of its budget, its cap or the driver. */
typedef struct xh_pressure {
    uint32_t heap;
    uint64_t size; /* of the allocation that waits */
} xh_pressure;

/* Checks that work in any build. Each costs speed, and guard_bytes memory. Findings go to the log callback. */
typedef struct xh_debug_desc {
    uint32_t guard_bytes; /* a margin after each range of a block, up to 65536; if mappable, it is checked on free */
    bool fill;            /* fill mappable memory with 0xCD when it is allocated and with 0xDD when it is freed */
    bool dedicated;       /* give memory of its own to all that leaves its placement to the library */
    bool track_frees;     /* report double frees and uses after free by name, for each pool's last 65536 frees */
    uint8_t fresh_byte;   /* what `fill` writes in place of 0xCD */
    uint8_t freed_byte;   /* and of 0xDD */
} xh_debug_desc;

/* The settings that both APIs share. Callbacks run on the thread whose call causes them, possibly several at once. */
typedef struct xh_allocator_settings {
    uint64_t block_size; /* one size for all blocks. Default: a sixteenth of the pool, from 4 to 32 MiB */
    /* Bytes of empty blocks kept for reuse in each heap. Default: 256 MiB, or an eighth of a smaller heap. 1: none. */
    uint64_t max_empty_bytes;
    uint64_t heap_caps[XH_MAX_HEAPS]; /* treat each heap as if it had this size. Default: no cap */
    xh_host_allocator host;
    xh_debug_desc debug;
    void *context; /* passed to the callbacks */
    /* Gets one line of text. Must not call crossheap. */
    void (*log)(void *context, xh_log_level level, const char *message);
    /* Must not call crossheap. */
    void (*on_block)(void *context, const xh_block_event *event);
    /* Runs, with no lock held, before an allocation gives up on a heap. Free something and return true to have it try
     * again, up to 64 times; return false to let it move on. Allocations made inside do not call it again. */
    bool (*on_pressure)(void *context, const xh_pressure *pressure);
    /* Blocks that grow stay within this, and larger allocations are dedicated. Default: no ceiling */
    uint64_t max_block_size;
    /* Hears of each allocation that xh_get_counts counts, as it comes and goes. Must not call crossheap. */
    void (*on_allocation)(void *context, const xh_allocation_event *event);
    /* Keeps allocations' names from the native objects. Default: they get them on D3D12, and on Vulkan if the instance
     * has VK_EXT_debug_utils enabled. */
    bool no_native_names;
} xh_allocator_settings;

typedef struct xh_counts {
    uint64_t block_count; /* memory objects held from the driver, dedicated ones included */
    uint64_t block_bytes;
    uint64_t allocation_count;
    uint64_t allocation_bytes; /* the sum of xh_allocation_info.size; aliases are not counted */
} xh_counts;

/* Destroys the allocator and its pools. Allocations that are still alive are leaks: each is named to the log callback
 * and freed, and their number is returned. Destroy first what else was made from the allocator (queues, uploaders,
 * rings, fences, runs of defragmentation), and let the GPU finish. Null is ignored. Never fails. No other thread may be
 * using the allocator. */
XH_API uint64_t xh_destroy_allocator(xh_allocator *allocator);

/* The device's heaps, memory types and limits. The allocator owns the result, which never changes. Null for a null
 * allocator. Any thread. */
XH_API const xh_device_info *xh_get_device_info(const xh_allocator *allocator);

/* What the allocator holds in one heap, or in XH_ALL_HEAPS. Cheap enough for every frame. All zero for a null allocator
 * or an unknown heap. Any thread; exact whenever no other thread is allocating or freeing. */
XH_API xh_counts xh_get_counts(xh_allocator *allocator, uint32_t heap);

/* Returns every empty block to the driver, but for a pool's min_blocks, and ends what xh_reserve asked for. Gives the
 * bytes returned. It also frees host memory that was kept for reuse. Null is ignored. Never fails. Any thread. */
XH_API uint64_t xh_trim(xh_allocator *allocator);

/* Checks the margin of every mappable allocation. XH_ERROR_CORRUPTED names the first damaged one, and the log gets all;
 * XH_ERROR_UNSUPPORTED without debug.guard_bytes. Any thread; others wait while their pool is checked. */
XH_API xh_result xh_check_guards(xh_allocator *allocator);

/* The same for one of your own pools. */
XH_API xh_result xh_check_pool_guards(xh_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
