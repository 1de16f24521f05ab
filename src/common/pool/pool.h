/* Pools, default and custom: their list, their ranges and their blocks. */
#ifndef XH_COMMON_POOL_H
#define XH_COMMON_POOL_H

#include "common/device/budget.h"
#include "common/pool/growth.h"

/* The range that an allocation takes up in one pool. */
typedef struct xh_footprint {
    uint64_t size;
    uint64_t alignment;
    uint64_t counted_size; /* xh_allocation.size */
    uint64_t max_sliver;   /* see xh_list_gap_or_sliver */
    bool from_top;
} xh_footprint;

/* For a range of an elastic pool that passes the lanes by. Textures of one extent differ by a few KiB from format to
 * format, and evening that out lets each fit the hole of any other. A small range in a sliver beside a large one would
 * keep their holes from merging, so slivers stay free. */
static XH_ALWAYS_INLINE void xh_pad_footprint(xh_footprint *footprint)
{
    enum {
        SIZE_BITS = 8
    };
    footprint->size = xh_align_up(footprint->size, UINT64_C(1) << xh_highest_bit(footprint->size >> SIZE_BITS | 1));
    footprint->max_sliver = footprint->size / XH_SLIVER_SHARE;
}

/* The list (registry.c). */

/* Visits each pool with no lock held; the one returned cannot be destroyed until the next call. Start from null. To
 * stop before the end, call xh_leave_pool. */
xh_pool *xh_next_pool(xh_allocator *allocator, xh_pool *previous);
void xh_leave_pool(xh_pool *pool);

/* An unlisted pool with the settings that follow from the device. `name` may be null. Null if host memory ran out. */
xh_pool *xh_new_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group, xh_algorithm algorithm,
                     const char *name);
void xh_list_pool(xh_pool *pool);
/* False while it is being defragmented. */
bool xh_unlist_pool(xh_pool *pool);
/* Frees an unlisted pool that has no allocation, with its blocks. */
void xh_delete_pool(xh_pool *pool);
/* Adds a tally of a default pool, or of one of its lanes, to those that xh_get_counts sums. */
void xh_list_tally(const xh_pool *pool, xh_tally *tally);
/* Creates it on first use. Null if host memory ran out. */
xh_pool *xh_default_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group);

/* Ranges (pool.c). The calls ending in _locked need the pool's lock. */

static inline void xh_tally_add(xh_tally *tally, uint64_t count, uint64_t bytes)
{
    xh_store_u64(&tally->count, xh_load_u64(&tally->count) + count);
    xh_store_u64(&tally->bytes, xh_load_u64(&tally->bytes) + bytes);
}

static inline void xh_tally_subtract(xh_tally *tally, uint64_t count, uint64_t bytes)
{
    xh_tally_add(tally, 0 - count, 0 - bytes);
}

void xh_collide_at_pool(xh_pool *pool);

/* Locks the pool to take or give ranges, and says whether another thread was in the way. */
static XH_ALWAYS_INLINE bool xh_visit_pool(xh_pool *pool)
{
    if (XH_LIKELY(xh_try_lock(&pool->lock)))
        return false;
    xh_collide_at_pool(pool);
    return true;
}

/* Takes a range from the existing blocks, or gives null. Needs xh_ranges_prepare. It is not yet in any tally. */
xh_allocation *xh_pool_take_locked(xh_pool *pool, const xh_footprint *footprint, size_t search_limit);

/* Locks a pool of the general algorithm, takes a range from the existing blocks and tallies it. Null if they have no
 * room to spare. */
xh_allocation *xh_pool_take(xh_pool *pool, uint64_t size, uint64_t alignment, uint64_t counted_size);

/* Books a range that the caller took from pool->ranges itself. */
xh_allocation *xh_pool_note_taken_locked(xh_pool *pool, xh_range *range);

/* Whether min_blocks or xh_reserve would keep this block if it were empty. */
bool xh_is_reserved_locked(const xh_pool *pool, const xh_block *block);

/* What must wait until no lock is held. Start from {0}. */
typedef struct xh_aftermath {
    xh_block *unwanted_blocks;
    bool should_empty_lanes;
} xh_aftermath;

/* Gives back a range, leaving the tallies alone. Release the lock with xh_pool_unlock, and once no lock is held call
 * xh_pool_settle. */
void xh_pool_give_locked(xh_pool *pool, xh_allocation *allocation, xh_aftermath *aftermath);
void xh_pool_unlock(xh_pool *pool, const xh_aftermath *aftermath);
void xh_pool_settle(xh_pool *pool, const xh_aftermath *aftermath);

/* Locks the pool, gives back an allocation's range and takes it out of the tally. With `drop_block`, a block that this
 * leaves empty goes to the driver at once. */
void xh_pool_release(xh_pool *pool, xh_allocation *allocation, bool drop_block);

/* Frees the pool's live allocations and gives their number. `visit`, if not null, sees each one first. */
uint64_t xh_free_all(xh_pool *pool, void (*visit)(const xh_allocation *allocation));

/* Returns the pool's empty blocks to the driver, but for min_blocks, and gives their bytes. */
uint64_t xh_trim_pool(xh_pool *pool);

/* The same for every pool of one heap, or of XH_ALL_HEAPS. */
uint64_t xh_trim_heap(xh_allocator *allocator, uint32_t heap);

/* Lanes (lanes.c). */

/* Sets shelf_bytes and max_shelved_size to suit what the pool holds now, and whether threads collide. */
void xh_fit_shelves_locked(xh_pool *pool);

/* Gives all cached ranges back to the pool. The caller holds no lock. */
void xh_empty_lanes(xh_pool *pool);

/* Empties the lanes and keeps them so: until the matching resume, every allocation and free goes through the pool's
 * lock. Holding that lock then keeps each live allocation's record and name in place, though its resource may be
 * destroyed at any time unless it is claimed with XH_STATUS_MOVING. Calls nest. The caller holds no lock. */
void xh_suspend_lanes(xh_pool *pool);
void xh_resume_lanes(xh_pool *pool);

/* The depot (depot.c). */

/* Gives its ranges back to the pool: in any case, or if they keep blocks from emptying now that a range has `left` a
 * block. */
void xh_empty_depot_locked(xh_pool *pool, xh_aftermath *aftermath);
void xh_watch_depot_locked(xh_pool *pool, const xh_block *left, xh_aftermath *aftermath);

/* Blocks (blocks.c). */

/* Gets a block from the driver, not yet in the pool. No lock may be held. */
xh_result xh_create_block(xh_pool *pool, const xh_memory_order *order, xh_budget_rule rule, xh_block **block);

/* The order for an ordinary block of the pool. */
xh_memory_order xh_block_order_locked(const xh_pool *pool, uint64_t size);

/* Destroys a chain of blocks that are in no pool's list, and gives their bytes. No lock may be held. */
uint64_t xh_destroy_blocks(xh_block *first);

/* Needs xh_ranges_prepare. For a dedicated block, gives its one range. */
xh_range *xh_insert_block_locked(xh_pool *pool, xh_block *block, uint64_t size);

/* Adds empty blocks, all or none, until the pool has `free_bytes` free and `block_count` blocks. No lock may be held.
 */
xh_result xh_stock_pool(xh_pool *pool, uint64_t free_bytes, uint32_t block_count, xh_budget_rule rule);

/* Moves a block with no taken range to the chain *unwanted. */
void xh_remove_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted);

#endif
