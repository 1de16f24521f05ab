/* Host memory for the driver's own buffer and image objects. A driver asks for the same few sizes again and again, and
 * with the general heap that is a third of its time for a buffer. Any thread may make any call. */
#ifndef XH_COMMON_SLABS_H
#define XH_COMMON_SLABS_H

#include "common/device/state.h"

enum {
    XH_SLAB_SLOTS = 32,  /* in a slab, and in a bundle of free ones */
    XH_SLAB_CLASSES = 7, /* so many sizes get slabs, in the order that they are met */
    XH_MAX_SLOT_SIZE = 4096,
    XH_SLOT_ALIGNMENT = 16,
};

typedef struct xh_slot xh_slot;

/* The free slots of one size that a lane holds. */
typedef struct xh_slot_shelf {
    xh_slot *first;
    xh_slot *bundle; /* or null. It spares a lane that hovers at a bundle's edge the common lock */
    uint32_t count;  /* from `first` */
} xh_slot_shelf;

/* Threads spread over these as over a pool's lanes. */
typedef struct xh_slab_lane {
    xh_lock lock;
    xh_slot_shelf shelves[XH_SLAB_CLASSES];
    uint8_t padding[XH_CACHE_LINE];
} xh_slab_lane;

/* Start from {0}, and set `host`. */
typedef struct xh_slabs {
    xh_host_allocator host;
    xh_atomic_u32 classes[XH_MAX_SLOT_SIZE / XH_SLOT_ALIGNMENT + 1]; /* by slot size; from 1, or 0 if not yet met */
    uint8_t padding[XH_CACHE_LINE];
    xh_slab_lane lanes[XH_LANE_COUNT];
    xh_lock trim_lock; /* taken first */
    xh_lock lock;      /* taken after a lane's */
    uint32_t class_count;
    xh_slot *bundles[XH_SLAB_CLASSES];
} xh_slabs;

/* As aligned_alloc, realloc and free, for any size and any alignment that is a power of two. They set no message. */
void *xh_slab_allocate(xh_slabs *slabs, size_t size, size_t alignment);
void *xh_slab_reallocate(xh_slabs *slabs, void *memory, size_t size, size_t alignment);
void xh_slab_free(xh_slabs *slabs, void *memory);

/* Frees the slabs that hold nothing. */
void xh_trim_slabs(xh_slabs *slabs);

#endif
