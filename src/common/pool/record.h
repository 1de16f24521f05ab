/* The records that a pool keeps: one for each allocation, and one for each block. */
#ifndef XH_COMMON_RECORD_H
#define XH_COMMON_RECORD_H

#include "common/device/device.h"
#include "common/suballoc/ranges.h"

/* xh_allocation.status, which changes only atomically. pending.c and move_status.c own the bits of work and moves. */
enum xh_status_bit {
    XH_STATUS_LIVE = 0x1, /* its owner has it. Clear while its range is cached, being set up or being freed */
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
    /* The xh_state in which crossheap last left it, or one of the four values that follow; see resource_state.h. */
    XH_STATUS_STATE = 0xF00,
    XH_STATUS_ONE_STATE = 0x100,
    XH_STATUS_UNKNOWN_PAST = 0xC00,  /* the caller has used its resource without crossheap */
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
    XH_TRAIT_MARKED = 0x200,
    /* Five bits: 0, or one more than the memory type that it wanted; see spill.h. */
    XH_TRAIT_SPILLED = 0x7C00,
    XH_TRAIT_ONE_SPILL = 0x400,
    XH_TRAIT_WRAPPED = 0x8000, /* the caller owns its resource; see wrapped.h */
};

/* What not every allocation needs. The pool's lock guards it. It stays with its record when the allocation is freed,
 * so that the next name costs no host allocation. */
typedef struct xh_extra {
    const xh_allocator *allocator;
    xh_allocation *host;        /* of an alias */
    xh_allocation *first_alias; /* linked through range.before and range.after */
    bool awaits_aliases;        /* freed, and kept only for their sake */
    bool is_read_only;          /* see xh_set_read_only */
    bool leaves_resource;       /* its free, which pending work has put off, leaves the resource to the caller */
    xh_range *spare_record;     /* debug.track_frees: takes its place when it is freed */
    char *name;                 /* behind this struct, until a longer one comes */
    size_t name_capacity;
} xh_extra;

/* The low bits of xh_allocation.extra. They are in the record, so that a free waits for no other cache line. */
enum xh_extra_tag {
    XH_EXTRA_UNUSED = 1, /* the record only keeps it for a later allocation */
    XH_EXTRA_NAMED = 2,  /* without it nobody reads `name`, so the first name needs no lock */
};

struct xh_allocation {
    xh_range range; /* its footprint, at least `size` long */
    union {
        void *user_data;     /* while it is live */
        xh_allocation *next; /* else, in whichever list holds it */
    };
    uint64_t size; /* xh_allocation_info.size */
    uint64_t resource;
    xh_atomic_pointer extra; /* see xh_extra_of */
    xh_atomic_u32 status;
    uint16_t traits;
    uint8_t alignment_log2;           /* that its place must keep */
    unsigned char kind : 2;           /* xh_kind */
    unsigned char contents : 5;       /* xh_contents */
    unsigned char has_own_layout : 1; /* see xh_request. It fills the byte, so that one store sets all three */
    union {
        xh_shape shape;
        struct {
            xh_buffer_shape shape;
            xh_atomic_pointer mapped; /* maps_resources: set by the first use, and kept until it is freed */
        } buffer;
    };
};

/* Both cache lines. */
static XH_ALWAYS_INLINE void xh_prefetch_allocation(const xh_allocation *allocation)
{
    XH_PREFETCH(allocation);
    XH_PREFETCH((const void *)((uintptr_t)allocation + XH_CACHE_LINE));
}

/* One memory object of the driver's. */
typedef struct xh_block xh_block;
struct xh_block {
    /* Under the pool's lock. */
    xh_span span;
    uint64_t allocation_count; /* both count cached ranges too */
    uint64_t allocated_bytes;
    uint64_t evicted_count;
    xh_block *previous;
    xh_block *next;
    uint32_t reservation; /* the number of the xh_reserve that created it, or 0 */
    bool is_kept;         /* in its heap's list of empty blocks, whose lock guards the two links */
    xh_block *older_empty;
    xh_block *newer_empty;

    /* All threads read the rest, which is fixed or seldom written. */
    uint8_t padding[XH_CACHE_LINE];
    xh_pool *pool;
    xh_allocator *allocator;
    xh_atomic_u32 is_draining; /* none of its ranges may be cached; see thread_cache.h */
    xh_atomic_u32 is_evicted;  /* an allocation that lands in it brings it back */
    uint64_t buffer;           /* in a pool of slices */
    xh_memory memory;
    uint32_t memory_type;
    uint32_t heap;
    xh_memory_properties properties;
    bool is_dedicated;
    uint64_t buffer_address; /* of `buffer`, or 0 */
    uint64_t dedicated_to;   /* the one resource that may be bound to it, or 0 */
    uint64_t id;             /* rises in each pool */
};

static inline xh_block *xh_block_of(const xh_allocation *allocation)
{
    return (xh_block *)allocation->range.span;
}

static inline xh_allocator *xh_allocator_of(const xh_allocation *allocation)
{
    return xh_block_of(allocation)->allocator;
}

static inline xh_pool *xh_pool_of(const xh_allocation *allocation)
{
    return xh_block_of(allocation)->pool;
}

/* Whether it is in use or not. */
static inline xh_extra *xh_untagged_extra(void *tagged)
{
    return (xh_extra *)((uintptr_t)tagged & ~(uintptr_t)(XH_EXTRA_UNUSED | XH_EXTRA_NAMED));
}

/* Null if the allocation has none. */
static inline xh_extra *xh_extra_of(const xh_allocation *allocation)
{
    void *tagged = xh_load_pointer(&allocation->extra);
    return ((uintptr_t)tagged & XH_EXTRA_UNUSED) == 0 ? xh_untagged_extra(tagged) : NULL;
}

static inline bool xh_is_named(const xh_allocation *allocation)
{
    return ((uintptr_t)xh_load_pointer(&allocation->extra) & XH_EXTRA_NAMED) != 0;
}

static inline const char *xh_name_of(const xh_allocation *allocation)
{
    void *tagged = xh_load_pointer(&allocation->extra);
    return ((uintptr_t)tagged & XH_EXTRA_NAMED) != 0 ? xh_untagged_extra(tagged)->name : "";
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

#endif
