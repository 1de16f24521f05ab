#include "common/pool/lanes.h"

#include "common/util/host.h"

enum {
    MAX_SHELF_CAPACITY = 128,
    CAPACITY_STEP = 2,
    MAX_BATCH = 8,
    MAX_BUNDLE = 16,
    /* A shelf's share of the pool's blocks, and of the heap's allowance of empty ones. */
    SHELF_SHARE_OF_POOL = 512,
    SHELF_SHARE_OF_ALLOWANCE = 64,
};

#define MIN_SHELF_BYTES (256 * XH_KIB)
#define MAX_QUIET_SHELF_BYTES (2 * XH_MIB)
#define SMALL_SPLIT_POOL_BYTES (64 * XH_MIB)

XH_THREAD_LOCAL uint32_t xh_lane_number;

/* Finding a lane. */

static xh_lane *create_lane(xh_pool *pool, uint32_t number)
{
    const xh_host_allocator *host = &pool->allocator->settings.host;
    xh_lane *lane = xh_create_depot(pool) ? xh_host_allocate(host, sizeof *lane) : NULL;
    if (lane == NULL)
        return NULL;
    xh_acquire_lock(&pool->lock);
    xh_lane *existing = xh_load_pointer(&pool->lanes[number]);
    if (existing == NULL && !pool->is_custom)
        xh_list_tally(pool, &lane->tally);
    if (existing == NULL)
        xh_store_pointer(&pool->lanes[number], lane);
    xh_store_u32(&pool->lane_count, (uint32_t)xh_max(xh_load_u32(&pool->lane_count), number + 1));
    xh_release_lock(&pool->lock);
    if (existing == NULL)
        return lane;
    xh_host_free(host, lane);
    return existing;
}

xh_lane *xh_find_lane(xh_pool *pool, bool may_create)
{
    for (uint32_t moves = 0, waits = 0; moves < XH_LANE_COUNT;) {
        xh_lane *lane = xh_load_pointer(&pool->lanes[xh_lane_number]);
        if (lane == NULL && may_create)
            lane = create_lane(pool, xh_lane_number);
        if (lane == NULL)
            return NULL;
        const uint32_t holder = xh_compare_exchange_u32(&lane->holder, XH_LANE_VACANT, XH_LANE_CALLER);
        if (holder == XH_LANE_VACANT)
            return lane;
        if (holder == XH_LANE_EMPTIER) {
            xh_back_off(waits++);
        } else {
            xh_lane_number = (xh_lane_number + 1) % XH_LANE_COUNT;
            moves++;
        }
    }
    return NULL;
}

/* How much a shelf may hold. */

/* Cached ranges keep holes from merging. Where most bytes are in large ranges, that costs much and saves little. */
static bool holds_large_ranges_locked(const xh_pool *pool)
{
    return pool->taken_bytes > pool->ranges.used_records * MIN_SHELF_BYTES;
}

static uint64_t quiet_shelf_bytes_locked(const xh_pool *pool)
{
    /* Slices are for saving memory, and where they take two pools, each of them needs its own slack. */
    const bool is_split = pool->holds_slices && pool->allocator->device.separates_storage;
    if (holds_large_ranges_locked(pool) || (is_split && pool->blocks.bytes < SMALL_SPLIT_POOL_BYTES))
        return 0;
    return xh_min(xh_max(pool->blocks.bytes / SHELF_SHARE_OF_POOL, MIN_SHELF_BYTES), MAX_QUIET_SHELF_BYTES);
}

void xh_fit_shelves_locked(xh_pool *pool)
{
    pool->shelf_bytes = quiet_shelf_bytes_locked(pool);
    /* In a crowded pool, a lane also serves a range that no shelf has room for: it puts off the cold work. */
    const bool is_crowded = pool->ranges.used_records >= XH_CROWDED_RANGES && pool->shelf_bytes != 0;
    const bool is_contended = pool->collisions != 0 && !holds_large_ranges_locked(pool);
    const uint64_t size = xh_min(is_crowded || is_contended ? UINT64_MAX : pool->shelf_bytes, pool->max_cached_size);
    /* A whole class, so that no size under it is rounded up past it. */
    const uint32_t whole = (uint32_t)xh_step_size(xh_size_step(size, XH_CLASS_STEP_BITS), XH_CLASS_STEP_BITS);
    /* Every thread reads that cache line. */
    if (xh_load_u32(&pool->max_shelved_size) != whole)
        xh_store_u32(&pool->max_shelved_size, whole);
}

/* A visit to the pool is cheap unless threads collide there, so only that earns a shelf much memory. */
static uint32_t next_capacity_locked(const xh_pool *pool, uint32_t capacity, uint64_t size, bool has_collided)
{
    if (pool->suspensions != 0)
        return 0;
    const uint64_t allowance = pool->allocator->heaps[pool->heap].max_empty_bytes / SHELF_SHARE_OF_ALLOWANCE;
    const uint64_t max_bytes = has_collided ? allowance : xh_min(pool->shelf_bytes, allowance);
    const uint64_t wanted = xh_min(2 * capacity + CAPACITY_STEP, MAX_SHELF_CAPACITY);
    return wanted * size <= max_bytes ? (uint32_t)wanted : (uint32_t)xh_max(capacity, max_bytes / size);
}

/* Visits to the pool. */

static bool open_stash_locked(xh_pool *pool, xh_lane *lane, bool will_give)
{
    return xh_load_u32(&pool->lane_count) > 1 && xh_open_stash(&pool->ranges, &lane->stash, will_give);
}

static void give_list_locked(xh_pool *pool, xh_lane *lane, xh_allocation *first, xh_aftermath *aftermath)
{
    const bool has_stash = open_stash_locked(pool, lane, true);
    for (xh_allocation *range = first, *next = NULL; range != NULL; range = next) {
        next = range->next;
        xh_pool_give_locked(pool, range, aftermath);
    }
    if (has_stash)
        xh_close_stash(&pool->ranges, &lane->stash);
}

static xh_allocation *take_locked(xh_pool *pool, xh_lane *lane, const xh_footprint *footprint)
{
    const bool has_stash = open_stash_locked(pool, lane, false);
    xh_allocation *range =
        xh_ranges_prepare(&pool->ranges) ? xh_pool_take_locked(pool, footprint, XH_QUICK_SEARCH) : NULL;
    if (has_stash)
        xh_close_stash(&pool->ranges, &lane->stash);
    return range;
}

static void stock_shelf_locked(xh_pool *pool, xh_lane *lane, xh_shelf *shelf, const xh_footprint *footprint)
{
    while (shelf->count < xh_min(shelf->capacity / 4, MAX_BATCH)) {
        xh_allocation *spare = take_locked(pool, lane, footprint);
        if (spare == NULL)
            break;
        xh_push_shelf(shelf, spare);
    }
}

static void end_visit(xh_pool *pool, xh_lane *lane, const xh_shelf *shelf, const xh_aftermath *aftermath)
{
    /* A leaver keeps its block as a shelf would, so it needs the same leave. */
    if (pool->ranges.used_records >= XH_CROWDED_RANGES && next_capacity_locked(pool, 0, 1, true) != 0)
        xh_store_u32(&lane->delays_destruction, 1);
    pool->lanes_in_use |= (shelf->capacity | shelf->count) != 0 || xh_load_u32(&lane->delays_destruction) != 0;
    xh_pool_unlock(pool, aftermath);
    xh_leave_lane(lane);
    xh_pool_settle(pool, aftermath);
}

static XH_NEVER_INLINE xh_allocation *refill_from_pool(xh_pool *pool, xh_lane *lane, uint32_t size_class,
                                                       uint64_t alignment, uint64_t counted_size)
{
    const xh_footprint footprint = {.size = xh_step_size(size_class, XH_CLASS_STEP_BITS), .alignment = alignment};
    xh_shelf *shelf = &lane->shelves[size_class];
    xh_aftermath aftermath = {0};
    const bool has_collided = xh_visit_pool(pool);
    const bool was_dry = shelf->count == 0;
    if (was_dry)
        shelf->first = xh_withdraw_locked(pool, size_class, &shelf->count);
    xh_allocation *allocation = NULL;
    if (xh_shelf_can_serve(shelf, alignment)) {
        allocation = xh_pop_shelf(shelf);
    } else {
        /* A range that is less aligned than this request goes, so shelves come to suit the strictest user. */
        if (shelf->count != 0)
            xh_pool_give_locked(pool, xh_pop_shelf(shelf), &aftermath);
        allocation = take_locked(pool, lane, &footprint);
    }
    if (allocation != NULL)
        xh_tally_add(&lane->tally, 1, counted_size);
    if (allocation != NULL && was_dry) {
        shelf->capacity = next_capacity_locked(pool, shelf->capacity, footprint.size, has_collided);
        /* Ranges taken ahead use up large holes, so that needs a reason: collisions, or a long run of requests. */
        if (shelf->count == 0 && (pool->collisions != 0 || shelf->capacity == MAX_SHELF_CAPACITY))
            stock_shelf_locked(pool, lane, shelf, &footprint);
    }
    end_visit(pool, lane, shelf, &aftermath);
    return allocation;
}

xh_allocation *xh_refill_shelf(xh_pool *pool, xh_lane *lane, uint32_t size_class, uint64_t alignment,
                               uint64_t counted_size)
{
    xh_shelf *shelf = &lane->shelves[size_class];
    for (uint32_t i = 1; i <= XH_BORROWED_CLASSES && shelf->count == 0 && shelf->capacity >= CAPACITY_STEP; i++) {
        if (xh_shelf_can_serve(&shelf[i], alignment))
            return xh_serve_from(lane, &shelf[i], counted_size);
    }
    return refill_from_pool(pool, lane, size_class, alignment, counted_size);
}

/* Makes a bundle of a range and of the shelf's first ones, leaving it about half full. Gives their number. */
static uint32_t bundle_up(xh_shelf *shelf, xh_allocation *first)
{
    const uint32_t others = (uint32_t)xh_min(shelf->count - shelf->capacity / 2, MAX_BUNDLE - 1);
    xh_allocation *last = first;
    first->next = shelf->first;
    for (uint32_t i = 0; i < others; i++)
        last = last->next;
    shelf->first = last->next;
    shelf->count -= others;
    last->next = NULL;
    return others + 1;
}

void xh_spill_shelf(xh_pool *pool, xh_lane *lane, xh_shelf *shelf, xh_allocation *allocation)
{
    xh_aftermath aftermath = {0};
    const bool has_collided = xh_visit_pool(pool);
    /* Only now, as the link overwrites user_data, which a walk of the pool may be reading. */
    const uint32_t count = bundle_up(shelf, allocation);
    if (has_collided && shelf->capacity != 0)
        shelf->capacity = next_capacity_locked(pool, shelf->capacity, allocation->range.size, true);
    if (!xh_deposit_locked(pool, (uint32_t)(shelf - lane->shelves), allocation, count, &aftermath))
        give_list_locked(pool, lane, allocation, &aftermath);
    end_visit(pool, lane, shelf, &aftermath);
}

/* Emptying. */

static void empty_lane(xh_pool *pool, xh_lane *lane, xh_aftermath *aftermath)
{
    for (uint32_t round = 0; xh_compare_exchange_u32(&lane->holder, XH_LANE_VACANT, XH_LANE_EMPTIER) != XH_LANE_VACANT;
         round++)
        xh_back_off(round);
    xh_allocation *leaver = lane->leaver;
    lane->leaver = NULL;
    xh_store_u32(&lane->delays_destruction, 0);
    xh_acquire_lock(&pool->lock);
    for (xh_shelf *shelf = lane->shelves; shelf < lane->shelves + XH_CLASS_COUNT; shelf++) {
        if ((shelf->count | shelf->capacity) != 0) {
            give_list_locked(pool, lane, shelf->first, aftermath);
            *shelf = (xh_shelf){0};
        }
    }
    xh_release_lock(&pool->lock);
    xh_leave_lane(lane);
    if (leaver == NULL)
        return;
    xh_destroy_resource_of(leaver);
    xh_acquire_lock(&pool->lock);
    xh_pool_give_locked(pool, leaver, aftermath);
    xh_release_lock(&pool->lock);
}

void xh_empty_lanes(xh_pool *pool)
{
    /* Cleared first, so that a refill during the loop sets it again. */
    xh_acquire_lock(&pool->lock);
    pool->lanes_in_use = false;
    xh_release_lock(&pool->lock);
    xh_aftermath aftermath = {0};
    const uint32_t lane_count = xh_load_u32(&pool->lane_count);
    for (uint32_t i = 0; i < lane_count; i++) {
        xh_lane *lane = xh_load_pointer(&pool->lanes[i]);
        if (lane != NULL)
            empty_lane(pool, lane, &aftermath);
    }
    xh_acquire_lock(&pool->lock);
    xh_empty_depot_locked(pool, &aftermath);
    xh_fit_shelves_locked(pool);
    pool->peak_bytes = pool->taken_bytes;
    xh_release_lock(&pool->lock);
    xh_destroy_blocks(aftermath.unwanted_blocks);
}

void xh_suspend_lanes(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->suspensions++;
    xh_release_lock(&pool->lock);
    xh_empty_lanes(pool);
}

void xh_resume_lanes(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->suspensions--;
    xh_release_lock(&pool->lock);
}
