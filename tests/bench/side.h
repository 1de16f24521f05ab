/* One contestant: crossheap, VMA or the driver alone, behind the same function pointers. */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include "trace.h"

#include <stdatomic.h>

/* What a step allocates. */
typedef enum style {
    STYLE_MEMORY,         /* bare memory, from requirements */
    STYLE_PORTABLE,       /* a resource. Only crossheap tells this from the next two */
    STYLE_NATIVE,         /* a resource, from the API's own description */
    STYLE_SLICE,          /* a buffer as a slice */
    STYLE_VIRTUAL,        /* a range, with no lock */
    STYLE_VIRTUAL_LOCKED, /* a range, under a lock */
} style;

typedef struct slot {
    void *allocation;
    union {
        VkBuffer buffer;
        VkImage image;
        void *resource;
    };
    uint32_t size;
    uint8_t kind; /* STEP_FREE while it is empty */
    uint8_t alignment_log2;
} slot;

typedef struct place {
    uint64_t memory;
    uint64_t offset;
    uint64_t size;
} place;

/* A number of bytes, with the most that it has been. Any thread. */
typedef struct gauge {
    _Atomic int64_t now;
    _Atomic int64_t peak;
} gauge;

typedef struct side_desc {
    style style;
    uint64_t space;   /* the size of a virtual space */
    bool pooled;      /* allocate from a pool of one's own, in device memory */
    bool named;       /* each allocation gets a name of NAME_BYTES. Not for virtual ranges */
    bool asks_budget; /* VMA gets the budget from the driver, where the device can tell it, as crossheap always does */
    bool old_usage;   /* VMA is asked for GPU_ONLY */
    bool count_host;  /* measure side.host */
} side_desc;

typedef struct side side;
struct side {
    /* Each ends the workload if it fails. Any thread. */
    void (*acquire)(side *self, const step *request, slot *into);
    void (*release)(side *self, slot *held);
    place (*locate)(side *self, const slot *held); /* null if the side does not place anything */
    void (*close)(side *self);

    const char *name;
    side_desc desc;
    const vulkan_device *device;
    uint32_t memory_types;
    bool holds_nothing; /* frees at once, and may be far slower than the others: it needs no fill and sets its own pace
                         */
    bool own_texture_sizes; /* on D3D12, where the sizes in a trace do not hold */
    gauge reserved;         /* device memory */
    gauge blocks;           /* memory objects */
    gauge host;
    VkAllocationCallbacks host_callbacks;
};

/* The description of a Vulkan side may be null. */
side *open_ours(const bench *run, const side_desc *desc);
side *open_theirs(const bench *run, const side_desc *desc); /* null without VMA */
side *open_driver(const bench *run, const side_desc *desc); /* null for virtual ranges */
side *open_side(const bench *run, role who, const side_desc *desc);
/* The third side of a comparison: the driver, or crossheap without names if `desc` has them. */
side *open_baseline(const bench *run, const side_desc *desc);
/* Null is ignored. */
void close_side(side *self);

typedef struct our_side {
    side base;
    xh_allocator *allocator;
    xh_allocation_desc allocation;
    xh_virtual *space;
} our_side;

static inline xh_allocator *our_allocator(side *self)
{
    return ((our_side *)self)->allocator;
}

#if BENCH_VMA
VmaAllocator their_allocator(side *self);
#endif

/* For the files that implement sides. */
void *new_side(const bench *run, const side_desc *desc, size_t size, const char *name);
/* Sets up all of crossheap's side but its allocator, which is to be created with the settings returned. */
xh_allocator_settings prepare_our_side(our_side *self);
void gauge_add(gauge *meter, int64_t bytes);
/* Negative for a block that is freed. */
void count_block(side *self, int64_t bytes);
void *counted_allocate(gauge *meter, size_t size, size_t alignment);
void counted_free(gauge *meter, void *memory);

#endif
