/* The core's records: allocator, pool, block and allocation.
 *
 * Locks are taken in this order: the allocator's registry, a lane, a pool, the allocator's ledger. None is held while
 * the driver allocates, frees or destroys. */
#ifndef XH_COMMON_STATE_H
#define XH_COMMON_STATE_H

#include "common/device/backend.h"
#include "common/suballoc/ranges.h"

/* xh_allocation.status, which changes only atomically. pending.c owns the bits of pending work and of moves. */
enum xh_status_bit {
    XH_STATUS_LIVE = 0x1, /* its owner has it. Clear while a taken range is cached, being set up or being freed */
    /* Defragmentation has claimed it. The two bits tell how far the move has come. */
    XH_STATUS_MOVING = 0x82,
    XH_STATUS_MOVE_LISTED = 0x2,
    XH_STATUS_MOVE_COMMITTED = 0x80,
    XH_STATUS_MOVE_SETTLED = 0x82, /* done, given up or cancelled */
    XH_STATUS_PINNED = 0x4,
    XH_STATUS_ADDRESS_HELD = 0x8, /* of a buffer: the caller has its GPU address */
    XH_STATUS_STATE_TOLD = 0x8,   /* of a texture: the caller reports its own changes of state */
    XH_STATUS_ALIASED = 0x10,     /* resources that crossheap made live in it */
    XH_STATUS_EVICTED = 0x20,
    XH_STATUS_PENDING = 0x40, /* the table of pending work has records of it */
    /* The xh_state in which crossheap last left it, or one of the three values that follow; see resource_state.h. */
    XH_STATUS_STATE = 0xF00,
    XH_STATUS_ONE_STATE = 0x100,
    XH_STATUS_DESTINATION = 0xD00,   /* it is the new place of a move */
    XH_STATUS_RELEASED = 0xE00,      /* another side of a sharing holds it */
    XH_STATUS_CALLERS_STATE = 0xF00, /* it was created in a state of the caller's choice */
    XH_STATUS_FIXED = 0x1000,        /* never moves, as the caller has bound a resource to it */
    XH_STATUS_HANDLE_SEEN = 0x2000,  /* the caller has had its resource, so commands of theirs may have used it */
    XH_STATUS_ONE_MAP = 0x4000,      /* the bits from here up count xh_map and xh_begin_access */
};

/* xh_allocation.traits, fixed before it is live. */
enum xh_trait_bit {
    XH_TRAIT_MAPPABLE = 0x1,
    XH_TRAIT_ALWAYS_MAPPED = 0x2,
    XH_TRAIT_SHARED = 0x4,
    XH_TRAIT_NEEDS_CLEAR = 0x8,
    XH_TRAIT_CAN_ALIAS = 0x10,
    XH_TRAIT_IRREGULAR = 0x20, /* xh_request.is_irregular */
    XH_TRAIT_GUARDED = 0x40,
    XH_TRAIT_SLICE = 0x80,  /* `resource` is its block's buffer */
    XH_TRAIT_ALIAS = 0x100, /* a record of its own in no span; extra->host holds its memory */
};

/* What few allocations need. Its pool's lock guards it. */
typedef struct xh_extra {
    char *name;
    xh_pool *pool;
    xh_allocation *host;        /* of an alias */
    xh_allocation *first_alias; /* linked through range.before and range.after */
    bool awaits_aliases;        /* freed, and kept only for their sake */
    xh_range *spare_record;     /* debug.track_frees: takes its place when it is freed */
} xh_extra;

struct xh_allocation {
    xh_range range; /* its footprint, at least `size` long */
    union {
        void *user_data;     /* while it is live */
        xh_allocation *next; /* else, in whichever list holds it */
    };
    uint64_t size; /* xh_allocation_info.size */
    uint64_t resource;
    xh_atomic_pointer extra;
    xh_atomic_u32 status;
    uint16_t traits;
    uint8_t alignment_log2;     /* that its place must keep */
    unsigned char kind : 2;     /* xh_kind */
    unsigned char contents : 6; /* xh_contents; it fills the byte, so that both are set by one store */
    union {
        xh_shape shape;
        struct {
            xh_buffer_shape shape;
            xh_atomic_pointer mapped; /* maps_resources: set by the first use, and kept until it is freed */
        } buffer;
        struct {
            xh_allocation *next;
            uint32_t count;
        } bundle; /* of which it is the first; see depot.h. It leaves buffer.mapped alone */
    };
};

/* Both cache lines. */
static XH_ALWAYS_INLINE void xh_prefetch_allocation(const xh_allocation *allocation)
{
    XH_PREFETCH(allocation);
    XH_PREFETCH((const void *)((uintptr_t)allocation + XH_CACHE_LINE));
}

/* `next` may be null, which is not prefetched: an unmapped address costs a walk of the page tables each time. */
static XH_ALWAYS_INLINE void xh_prefetch_next(const xh_allocation *allocation, const xh_allocation *next)
{
    xh_prefetch_allocation(next != NULL ? next : allocation);
}

typedef struct xh_block xh_block;
struct xh_block {
    xh_span span;
    uint64_t taken_count;           /* of its ranges */
    uint8_t padding[XH_CACHE_LINE]; /* the span changes under the pool's lock, while all threads read what follows */
    xh_pool *pool;
    xh_memory memory;
    uint64_t buffer;         /* in a pool of slices */
    uint64_t buffer_address; /* likewise, or 0 */
    uint64_t dedicated_to;   /* the one resource that may be bound to it, or 0 */
    uint64_t id;             /* rises in each pool */
    bool is_dedicated;
    bool counts_as_empty;     /* in its heap's empty_bytes */
    xh_atomic_u32 is_evicted; /* an allocation that lands in it brings it back */
    uint64_t evicted_count;
    xh_block *previous;
    xh_block *next;
};

typedef struct xh_block_list {
    xh_block *first; /* the newest */
    uint32_t count;
    uint64_t bytes;
} xh_block_list;

/* Counted where the work happens, so one tally can go below zero; their sum cannot. Written under the owner's lock. */
typedef struct xh_tally xh_tally;
struct xh_tally {
    xh_atomic_u64 count;
    xh_atomic_u64 bytes;
    const xh_tally *older; /* see xh_allocator.newest_tally */
    uint32_t heap;
};

/* More than the threads that usually allocate at one moment, yet a pool stays within the 1 KiB that heaps serve
 * fastest. */
#define XH_LANE_COUNT 48

typedef struct xh_depot xh_depot;

/* Each memory type has up to one default pool for each xh_contents, and two for slices. */
enum {
    XH_GROUP_SLICES = XH_CONTENTS_COUNT,
    XH_GROUP_STORAGE_SLICES,
    XH_GROUP_COUNT,
};

struct xh_pool {
    /* Fixed at creation. */
    xh_allocator *allocator;
    uint32_t memory_type;
    uint32_t heap;
    xh_memory_properties properties;
    xh_contents contents; /* XH_CONTENTS_ANY where they may mix */
    bool is_custom;
    bool holds_slices;
    xh_buffer_usage slice_usage;
    bool lends_mapping;                     /* its description asked for access by the CPU */
    uint64_t alignments[XH_CONTENTS_COUNT]; /* of offsets; at least the granules */
    uint64_t granules[XH_CONTENTS_COUNT];   /* offsets and sizes are multiples: whole atoms, and whole pages */
    uint64_t max_cached_size;               /* 0 where sizes must stay exact, so that nothing is cached */
    uint64_t block_size;                    /* 0: they grow */
    uint32_t min_blocks;
    uint32_t max_blocks;
    xh_native_options options;
    const char *name; /* follows the pool, in one host allocation */
    /* Rarely written. */
    xh_atomic_u32 max_shelved_size; /* larger ranges pass the lanes by; see xh_fit_shelves_locked */
    xh_atomic_u32 lane_count;
    xh_atomic_pointer lanes[XH_LANE_COUNT]; /* xh_lane; see lanes.h */

    /* Under the registry's lock. */
    xh_pool *next;
    uint32_t visitors;

    uint8_t padding[XH_CACHE_LINE];
    /* Under `lock`. */
    xh_lock lock;
    xh_atomic_u32 settlers; /* threads that have left the lock, but have an aftermath to see to */
    xh_tally tally;
    uint64_t taken_bytes; /* of `blocks`, cached ranges included */
    uint64_t peak_bytes;  /* of taken_bytes, since the lanes were last emptied */
    uint64_t floor_bytes; /* xh_reserve: blocks are kept up to this total */
    uint32_t suspensions; /* xh_suspend_lanes */
    uint64_t shelf_bytes; /* that a shelf may hold while no threads collide */
    xh_depot *depot;      /* comes with the first lane */
    uint64_t depot_bytes;
    bool lanes_in_use; /* a lane or the depot may hold ranges */
    bool is_defragmenting;
    uint32_t pending_blocks; /* that the driver is creating now */
    struct {
        uint32_t requests; /* that will not ask for a block, unless the heap changes from the state below */
        uint64_t block_bytes;
        uint64_t budget;
    } rest;                 /* after a refusal */
    uint32_t collisions;    /* of lanes at this lock, since they were last emptied to avoid a new block */
    uint32_t squeezes;      /* how often that happened since the last new block */
    uint64_t top_up_bytes;  /* of the small blocks that were added since the last full one */
    uint64_t loading_bytes; /* of those that were added since a range was last given back */
    uint64_t costly_size;   /* the largest request that made it grow, if that takes a driver long; else 0 */
    xh_priority priority;
    uint64_t next_block_id;
    xh_block_list blocks;
    xh_block_list dedicated;
    xh_block *current; /* linear: the block that served last */
    struct {
        xh_allocation *oldest;
        xh_allocation *newest;
        uint32_t count;
    } freed; /* debug.track_frees */
    xh_ranges ranges;
};

/* Written under the ledger's lock; the atomics may be read without it. */
typedef struct xh_heap {
    uint64_t cap;
    uint64_t max_empty_bytes;
    xh_atomic_u64 block_count;
    xh_atomic_u64 block_bytes;
    xh_atomic_u64 empty_bytes;
    xh_atomic_u64 budget;        /* UINT64_MAX if unknown */
    xh_atomic_u64 outside_bytes; /* the driver's usage less block_bytes when it was last asked; may wrap below 0 */
} xh_heap;

/* Memory types, best first. */
typedef struct xh_ranking {
    uint32_t types; /* the same as a mask */
    uint32_t count;
    uint8_t order[XH_MAX_MEMORY_TYPES];
} xh_ranking;

/* What a slice of one usage needs. */
typedef struct xh_slice_rule {
    uint32_t alignment;
    uint32_t memory_types;
} xh_slice_rule;

#define XH_ALL_BUFFER_USAGE 0x1FFU
#define XH_ACCESS_COUNT 4
#define XH_LOCATION_COUNT 3

struct xh_allocator {
    const xh_backend *backend;
    xh_allocator_settings settings; /* with `host` resolved */
    xh_device_traits device;
    bool is_debugging;
    uint8_t group_by_contents[XH_CONTENTS_COUNT];
    uint32_t types_having[16]; /* by each set of the four ordinary properties */
    xh_ranking rankings[XH_ACCESS_COUNT][XH_LOCATION_COUNT][XH_GPU_USE_COUNT];
    uint8_t best_types[XH_ACCESS_COUNT][4][4]; /* xh_best_type_among all; padded for quick indexing */
    xh_slice_rule slice_rules[XH_ALL_BUFFER_USAGE + 1];
    /* Created on first use. The last row, for XH_NO_TYPE, stays null. */
    xh_atomic_pointer default_pools[XH_MAX_MEMORY_TYPES + 1][XH_GROUP_COUNT];
    xh_atomic_pointer newest_tally; /* of those and their lanes, as a list that needs no lock since it only grows */
    xh_atomic_u32 custom_pool_count;
    struct xh_pending_table *pending;
    xh_atomic_pointer sharing; /* the sharing code's state, created on first use */

    uint8_t padding[XH_CACHE_LINE];
    xh_lock registry_lock;
    xh_pool *first_pool; /* default and custom, oldest first */

    xh_lock ledger_lock;
    xh_atomic_u32 memory_object_count;
    xh_atomic_u64 block_bytes; /* of all heaps */
    xh_atomic_u64 budget_expiry_ms;
    xh_heap heaps[XH_MAX_HEAPS];

    xh_mutex paging_mutex; /* orders the driver calls for residency; taken before any lock */
};

static inline xh_block *xh_block_of(const xh_allocation *allocation)
{
    return (xh_block *)allocation->range.span;
}

static inline xh_allocator *xh_allocator_of(const xh_allocation *allocation)
{
    return xh_block_of(allocation)->pool->allocator;
}

static inline xh_extra *xh_extra_of(const xh_allocation *allocation)
{
    return xh_load_pointer(&allocation->extra);
}

static inline const char *xh_name_of(const xh_allocation *allocation)
{
    const xh_extra *extra = xh_extra_of(allocation);
    return extra != NULL && extra->name != NULL ? extra->name : "";
}

static inline bool xh_is_live(const xh_allocation *allocation)
{
    return (xh_load_u32(&allocation->status) & XH_STATUS_LIVE) != 0;
}

/* Of a slice in its buffer; 0 for any other allocation. */
static inline uint64_t xh_buffer_offset(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_SLICE) != 0 ? allocation->range.offset : 0;
}

/* Explains a null or freed handle, and logs the latter if frees are tracked. */
xh_result xh_reject_handle(const xh_allocation *allocation, const char *action);

/* Every public call checks a handle with this. `action` completes "cannot ...", as "map". */
static inline xh_result xh_check_handle(const xh_allocation *allocation, const char *action)
{
    if (XH_LIKELY(allocation != NULL && xh_is_live(allocation)))
        return XH_OK;
    return xh_reject_handle(allocation, action) == XH_ERROR_FREED ? XH_ERROR_FREED : XH_ERROR_INVALID_ARGUMENT;
}

/* For the native getters: whether the handle is live and of this API. Sets the message if not. */
bool xh_belongs_to(const xh_allocation *allocation, xh_api api);

/* Sets and clears status bits of a live allocation, and gives the status from before. */
uint32_t xh_change_status(xh_allocation *allocation, uint32_t set, uint32_t clear);

/* The resource of a live allocation, on its way to the caller. */
static inline uint64_t xh_hand_out_resource(const xh_allocation *allocation)
{
    if ((xh_load_u32(&allocation->status) & XH_STATUS_HANDLE_SEEN) == 0)
        (void)xh_change_status((xh_allocation *)allocation, XH_STATUS_HANDLE_SEEN, 0);
    return allocation->resource;
}

/* Destroys the resource and gives back the range of an allocation whose status is already 0. `status` is its last. */
void xh_finish_free(xh_allocation *allocation, uint32_t status);

/* Destroys the resource of a buffer or texture that is no slice, and ends its mapping. */
void xh_destroy_resource_of(xh_allocation *allocation);

/* The first byte of a mappable allocation, mapping its buffer if need be. Does not count as an xh_map. */
xh_result xh_reach(xh_allocation *allocation, uint8_t **data);

#endif
