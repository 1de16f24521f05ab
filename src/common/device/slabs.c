#include "common/device/slabs.h"

#include <string.h>

#include "common/pool/lanes.h"

/* Stands before each piece of memory that is handed out. */
typedef struct label {
    uint32_t size;   /* that may be used */
    uint32_t offset; /* of the memory, in its slab or in the host's piece */
} label;

/* A free one. Its label stays. */
struct xh_slot {
    xh_slot *next;
    xh_slot *next_bundle;
};

/* Its slots follow. */
typedef struct slab {
    uint32_t free_count; /* worked out by a trim, and otherwise 0 */
} slab;

/* The size in a label where the memory is the host's own piece. */
#define UNSLABBED 0x80000000U

static label *label_of(void *memory)
{
    return (label *)memory - 1;
}

static void *origin_of(void *memory)
{
    return (char *)memory - label_of(memory)->offset;
}

static size_t steps_for(size_t size)
{
    return (size_t)(xh_max(size, sizeof(xh_slot)) + sizeof(label) + XH_SLOT_ALIGNMENT - 1) / XH_SLOT_ALIGNMENT;
}

static void *put_label(char *origin, char *earliest, size_t size, size_t alignment)
{
    const uintptr_t start = (uintptr_t)(earliest + sizeof(label));
    char *memory = earliest + sizeof(label) + (xh_align_up(start, alignment) - start);
    *label_of(memory) = (label){(uint32_t)size, (uint32_t)(memory - origin)};
    return memory;
}

static XH_NEVER_INLINE void *allocate_unslabbed(const xh_slabs *slabs, size_t size, size_t alignment)
{
    alignment = (size_t)xh_max(alignment, XH_SLOT_ALIGNMENT);
    if (size >= UNSLABBED || alignment >= UNSLABBED)
        return NULL;
    char *origin = slabs->host.allocate(slabs->host.context, sizeof(label) + alignment + size);
    return origin != NULL ? put_label(origin, origin, size | UNSLABBED, alignment) : NULL;
}

/* Gives its slots as a bundle, or null. */
static xh_slot *create_slab(const xh_slabs *slabs, size_t slot_size)
{
    char *origin =
        slabs->host.allocate(slabs->host.context, sizeof(slab) + XH_SLOT_ALIGNMENT + XH_SLAB_SLOTS * slot_size);
    if (origin == NULL)
        return NULL;
    *(slab *)origin = (slab){0};
    xh_slot *first = NULL;
    for (size_t i = XH_SLAB_SLOTS; i-- > 0;) {
        xh_slot *slot =
            put_label(origin, origin + sizeof(slab) + i * slot_size, slot_size - sizeof(label), XH_SLOT_ALIGNMENT);
        slot->next = first;
        first = slot;
    }
    return first;
}

static XH_NEVER_INLINE xh_slab_lane *enter_other_lane(xh_slabs *slabs)
{
    for (uint32_t moves = 1;; moves++) {
        xh_lane_number = (xh_lane_number + 1) % XH_LANE_COUNT;
        if (xh_try_lock(&slabs->lanes[xh_lane_number].lock))
            return &slabs->lanes[xh_lane_number];
        if (moves >= XH_LANE_COUNT)
            xh_back_off(moves - XH_LANE_COUNT);
    }
}

static XH_ALWAYS_INLINE xh_slab_lane *enter_lane(xh_slabs *slabs)
{
    xh_slab_lane *lane = &slabs->lanes[xh_lane_number];
    return XH_LIKELY(xh_try_lock(&lane->lock)) ? lane : enter_other_lane(slabs);
}

static void deposit(xh_slabs *slabs, uint32_t size_class, xh_slot *bundle)
{
    xh_acquire_lock(&slabs->lock);
    bundle->next_bundle = slabs->bundles[size_class];
    slabs->bundles[size_class] = bundle;
    xh_release_lock(&slabs->lock);
}

static xh_slot *withdraw(xh_slabs *slabs, uint32_t size_class)
{
    xh_acquire_lock(&slabs->lock);
    xh_slot *bundle = slabs->bundles[size_class];
    if (bundle != NULL)
        slabs->bundles[size_class] = bundle->next_bundle;
    xh_release_lock(&slabs->lock);
    return bundle;
}

static XH_ALWAYS_INLINE void *pop_and_leave(xh_slab_lane *lane, xh_slot_shelf *shelf)
{
    xh_slot *slot = shelf->first;
    shelf->first = slot->next;
    shelf->count--;
    xh_release_lock(&lane->lock);
    XH_PREFETCH(slot->next != NULL ? slot->next : slot);
    return slot;
}

static XH_NEVER_INLINE void *refill_and_leave(xh_slabs *slabs, xh_slab_lane *lane, uint32_t size_class, size_t steps)
{
    xh_slot_shelf *shelf = &lane->shelves[size_class];
    xh_slot *bundle = shelf->bundle != NULL ? shelf->bundle : withdraw(slabs, size_class);
    if (bundle == NULL)
        bundle = create_slab(slabs, steps * XH_SLOT_ALIGNMENT);
    if (bundle == NULL) {
        xh_release_lock(&lane->lock);
        return NULL;
    }
    *shelf = (xh_slot_shelf){.first = bundle, .count = XH_SLAB_SLOTS};
    return pop_and_leave(lane, shelf);
}

static XH_NEVER_INLINE uint32_t add_class(xh_slabs *slabs, size_t steps)
{
    xh_acquire_lock(&slabs->lock);
    if (xh_load_u32(&slabs->classes[steps]) == 0) {
        slabs->class_count += slabs->class_count <= XH_SLAB_CLASSES;
        xh_store_u32(&slabs->classes[steps], slabs->class_count);
    }
    xh_release_lock(&slabs->lock);
    return xh_load_u32(&slabs->classes[steps]);
}

void *xh_slab_allocate(xh_slabs *slabs, size_t size, size_t alignment)
{
    if (XH_UNLIKELY(size > XH_MAX_SLOT_SIZE - sizeof(label) || alignment > XH_SLOT_ALIGNMENT))
        return allocate_unslabbed(slabs, size, alignment);
    const size_t steps = steps_for(size);
    uint32_t size_class = xh_load_u32(&slabs->classes[steps]) - 1;
    if (XH_UNLIKELY(size_class >= XH_SLAB_CLASSES)) {
        size_class = size_class == UINT32_MAX ? add_class(slabs, steps) - 1 : size_class;
        if (size_class >= XH_SLAB_CLASSES)
            return allocate_unslabbed(slabs, size, alignment);
    }
    xh_slab_lane *lane = enter_lane(slabs);
    xh_slot_shelf *shelf = &lane->shelves[size_class];
    return XH_LIKELY(shelf->first != NULL) ? pop_and_leave(lane, shelf)
                                           : refill_and_leave(slabs, lane, size_class, steps);
}

static XH_ALWAYS_INLINE void shelve(xh_slabs *slabs, xh_slab_lane *lane, uint32_t size_class, xh_slot *slot)
{
    xh_slot_shelf *shelf = &lane->shelves[size_class];
    if (XH_UNLIKELY(shelf->count == XH_SLAB_SLOTS)) {
        if (shelf->bundle != NULL)
            deposit(slabs, size_class, shelf->bundle);
        *shelf = (xh_slot_shelf){.bundle = shelf->first};
    }
    slot->next = shelf->first;
    shelf->first = slot;
    shelf->count++;
}

void xh_slab_free(xh_slabs *slabs, void *memory)
{
    if (XH_UNLIKELY(memory == NULL))
        return;
    const uint32_t size = label_of(memory)->size;
    if (XH_UNLIKELY((size & UNSLABBED) != 0)) {
        slabs->host.free(slabs->host.context, origin_of(memory));
        return;
    }
    const uint32_t size_class = xh_load_u32(&slabs->classes[(size + sizeof(label)) / XH_SLOT_ALIGNMENT]) - 1;
    xh_slab_lane *lane = enter_lane(slabs);
    shelve(slabs, lane, size_class, memory);
    xh_release_lock(&lane->lock);
}

void *xh_slab_reallocate(xh_slabs *slabs, void *memory, size_t size, size_t alignment)
{
    void *moved = size != 0 ? xh_slab_allocate(slabs, size, alignment) : NULL;
    if (memory == NULL || (moved == NULL && size != 0))
        return moved;
    if (moved != NULL)
        memcpy(moved, memory, (size_t)xh_min(label_of(memory)->size & ~UNSLABBED, size));
    xh_slab_free(slabs, memory);
    return moved;
}

/* Trimming. */

static void gather(xh_slot *first, xh_slot **all)
{
    for (xh_slot *slot = first, *next = NULL; slot != NULL; slot = next) {
        next = slot->next;
        slot->next = *all;
        *all = slot;
    }
}

static xh_slot *take_free_slots(xh_slabs *slabs, uint32_t size_class)
{
    xh_slot *all = NULL;
    for (xh_slab_lane *lane = slabs->lanes; lane < slabs->lanes + XH_LANE_COUNT; lane++) {
        xh_acquire_lock(&lane->lock);
        const xh_slot_shelf shelf = lane->shelves[size_class];
        lane->shelves[size_class] = (xh_slot_shelf){0};
        xh_release_lock(&lane->lock);
        gather(shelf.first, &all);
        gather(shelf.bundle, &all);
    }
    for (xh_slot *bundle = withdraw(slabs, size_class); bundle != NULL; bundle = withdraw(slabs, size_class))
        gather(bundle, &all);
    return all;
}

static void trim_class(xh_slabs *slabs, uint32_t size_class)
{
    xh_slot *all = take_free_slots(slabs, size_class);
    xh_slot *last_of_empty_slabs = NULL;
    for (xh_slot *slot = all; slot != NULL; slot = slot->next) {
        if (++((slab *)origin_of(slot))->free_count == XH_SLAB_SLOTS) {
            slot->next_bundle = last_of_empty_slabs;
            last_of_empty_slabs = slot;
        }
    }
    for (xh_slot *slot = all, *next = NULL; slot != NULL; slot = next) {
        next = slot->next;
        slab *home = origin_of(slot);
        if (home->free_count != XH_SLAB_SLOTS) {
            home->free_count = 0;
            xh_slab_free(slabs, slot);
        }
    }
    for (xh_slot *slot = last_of_empty_slabs, *next = NULL; slot != NULL; slot = next) {
        next = slot->next_bundle;
        slabs->host.free(slabs->host.context, origin_of(slot));
    }
}

void xh_trim_slabs(xh_slabs *slabs)
{
    xh_acquire_lock(&slabs->trim_lock);
    for (uint32_t size_class = 0; size_class < XH_SLAB_CLASSES; size_class++)
        trim_class(slabs, size_class);
    xh_release_lock(&slabs->trim_lock);
}
