/* The fast path. A lane is a small cache of a pool's ranges, by size class, that one thread uses at a time.
 *
 * Lanes belong to the pool, not to threads, so a thread that ends leaves nothing behind and any thread can empty them
 * all. Each thread remembers the number of the lane that it last entered and moves on when it meets another thread
 * there, so busy threads soon have a lane each and touch no cache line in common. */
#ifndef XH_COMMON_LANES_H
#define XH_COMMON_LANES_H

#include "common/pool/depot.h"

enum xh_lane_holder {
    XH_LANE_VACANT = 0,
    XH_LANE_CALLER,  /* worth avoiding from now on */
    XH_LANE_EMPTIER, /* worth waiting for */
};

typedef struct xh_shelf {
    xh_allocation *first;
    uint32_t count;
    uint32_t capacity; /* starts at 0 and grows when the shelf runs dry, so that mere freeing caches nothing */
} xh_shelf;

/* A dry shelf borrows from so many larger classes before it visits the pool. */
#define XH_BORROWED_CLASSES 3

typedef struct xh_lane {
    uint8_t front_padding[XH_CACHE_LINE];
    xh_atomic_u32 holder;
    /* In a crowded pool, the resource that was freed last is destroyed only by the next free. By then the driver's
     * object has been fetched from memory. */
    xh_atomic_u32 delays_destruction;
    xh_allocation *leaver; /* in no tally */
    xh_tally tally;
    xh_stash stash; /* under the pool's lock */
    xh_shelf shelves[XH_CLASS_COUNT + XH_BORROWED_CLASSES];
    uint8_t back_padding[XH_CACHE_LINE];
} xh_lane;

extern XH_THREAD_LOCAL uint32_t xh_lane_number;

/* The slow halves of the functions below. The last two leave the lane. */
xh_lane *xh_find_lane(xh_pool *pool, bool may_create);
xh_allocation *xh_refill_shelf(xh_pool *pool, xh_lane *lane, uint32_t size_class, uint64_t alignment,
                               uint64_t counted_size);
void xh_spill_shelf(xh_pool *pool, xh_lane *lane, xh_shelf *shelf, xh_allocation *allocation);

static XH_ALWAYS_INLINE xh_lane *xh_enter_lane(xh_pool *pool, bool may_create)
{
    xh_lane *lane = xh_load_pointer(&pool->lanes[xh_lane_number]);
    if (XH_LIKELY(lane != NULL &&
                  xh_compare_exchange_u32(&lane->holder, XH_LANE_VACANT, XH_LANE_CALLER) == XH_LANE_VACANT))
        return lane;
    return xh_find_lane(pool, may_create);
}

static XH_ALWAYS_INLINE void xh_leave_lane(xh_lane *lane)
{
    xh_store_u32(&lane->holder, XH_LANE_VACANT);
}

/* The class whose every range has at least this size. */
static XH_ALWAYS_INLINE uint32_t xh_class_for(uint64_t size)
{
    return xh_size_step(size - 1, XH_CLASS_STEP_BITS) + 1;
}

static XH_ALWAYS_INLINE bool xh_is_shelved(const xh_pool *pool, uint64_t size)
{
    return size <= xh_load_u32(&pool->max_shelved_size);
}

static XH_ALWAYS_INLINE bool xh_shelf_can_serve(const xh_shelf *shelf, uint64_t alignment)
{
    return shelf->first != NULL && (shelf->first->range.offset & (alignment - 1)) == 0;
}

static XH_ALWAYS_INLINE xh_allocation *xh_pop_shelf(xh_shelf *shelf)
{
    xh_allocation *first = shelf->first;
    shelf->first = first->next;
    shelf->count--;
    xh_prefetch_next(first, first->next);
    return first;
}

static XH_ALWAYS_INLINE void xh_push_shelf(xh_shelf *shelf, xh_allocation *range)
{
    range->next = shelf->first;
    shelf->first = range;
    shelf->count++;
}

/* Tallies the shelf's first range, and leaves the lane with it. */
static XH_ALWAYS_INLINE xh_allocation *xh_serve_from(xh_lane *lane, xh_shelf *shelf, uint64_t counted_size)
{
    xh_allocation *allocation = xh_pop_shelf(shelf);
    xh_tally_add(&lane->tally, 1, counted_size);
    xh_leave_lane(lane);
    return allocation;
}

/* Takes a range of a size that is shelved from the existing blocks and tallies it, or gives null. */
static XH_ALWAYS_INLINE xh_allocation *xh_take_cached(xh_pool *pool, uint64_t size, uint64_t alignment,
                                                      uint64_t counted_size)
{
    xh_lane *lane = xh_enter_lane(pool, true);
    if (XH_UNLIKELY(lane == NULL))
        return NULL;
    const uint32_t size_class = xh_class_for(size);
    xh_shelf *shelf = &lane->shelves[size_class];
    return XH_LIKELY(xh_shelf_can_serve(shelf, alignment))
               ? xh_serve_from(lane, shelf, counted_size)
               : xh_refill_shelf(pool, lane, size_class, alignment, counted_size);
}

static XH_ALWAYS_INLINE bool xh_may_cache(const xh_pool *pool, const xh_allocation *allocation)
{
    return xh_is_shelved(pool, allocation->range.size) && !xh_block_of(allocation)->is_dedicated;
}

/* Gives back any allocation's range, through a lane if it may be cached. */
static XH_ALWAYS_INLINE void xh_give_cached(xh_pool *pool, xh_allocation *allocation)
{
    xh_lane *lane = XH_LIKELY(xh_may_cache(pool, allocation)) ? xh_enter_lane(pool, false) : NULL;
    if (XH_UNLIKELY(lane == NULL)) {
        xh_pool_release(pool, allocation, false);
        return;
    }
    xh_tally_subtract(&lane->tally, 1, allocation->size);
    xh_shelf *shelf = &lane->shelves[xh_size_step(allocation->range.size, XH_CLASS_STEP_BITS)];
    if (XH_UNLIKELY(shelf->count >= shelf->capacity)) {
        xh_spill_shelf(pool, lane, shelf, allocation);
        return;
    }
    xh_push_shelf(shelf, allocation);
    xh_leave_lane(lane);
}

static XH_ALWAYS_INLINE void xh_add_sum_of_tallies(xh_counts *counts, uint64_t count, uint64_t bytes)
{
    /* While threads are at work, a free can be seen without its allocation. */
    counts->allocation_count += count < XH_MAX_SIZE ? count : 0;
    counts->allocation_bytes += bytes < XH_MAX_SIZE ? bytes : 0;
}

/* Adds the pool's allocations to `counts`. */
static XH_ALWAYS_INLINE void xh_count_allocations(const xh_pool *pool, xh_counts *counts)
{
    uint64_t count = xh_load_u64(&pool->tally.count);
    uint64_t bytes = xh_load_u64(&pool->tally.bytes);
    const uint32_t lane_count = xh_load_u32(&pool->lane_count);
    for (uint32_t i = 0; i < lane_count; i++) {
        const xh_lane *lane = xh_load_pointer(&pool->lanes[i]);
        if (lane != NULL) {
            count += xh_load_u64(&lane->tally.count);
            bytes += xh_load_u64(&lane->tally.bytes);
        }
    }
    xh_add_sum_of_tallies(counts, count, bytes);
}

#endif
