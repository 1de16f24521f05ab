#include "common/lanes.h"

#include "common/host.h"

enum {
    MAX_SHELF_CAPACITY = 128,
    CAPACITY_STEP = 2,
    MAX_BATCH = 8,
    /* A shelf's share of the pool's blocks, and of the heap's allowance of empty ones. */
    SHELF_SHARE_OF_POOL = 1024,
    SHELF_SHARE_OF_ALLOWANCE = 64,
};

#define MANY_TOP_UP_BYTES (32 * XH_MIB)
#define LEAN_SHELF_BYTES (64 * XH_KIB)
#define MIN_SHELF_BYTES (256 * XH_KIB)
#define MAX_QUIET_SHELF_BYTES XH_MIB

XH_THREAD_LOCAL uint32_t xh_lane_number;

static xh_lane *create_lane(xh_pool *pool, uint32_t number)
{
    const xh_host_allocator *host = &pool->allocator->settings.host;
    xh_lane *lane = xh_host_allocate(host, sizeof *lane);
    if (lane == NULL)
        return NULL;
    xh_acquire_lock(&pool->lock);
    xh_lane *existing = xh_compare_exchange_pointer(&pool->lanes[number], NULL, lane);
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

static void shrink_shelf_locked(xh_pool *pool, xh_shelf *shelf, uint32_t count, xh_aftermath *aftermath)
{
    for (; shelf->count > count; shelf->count--) {
        xh_range *range = shelf->first;
        shelf->first = range->next;
        xh_pool_give_locked(pool, (xh_allocation *)range, aftermath);
    }
}

/* Says whether another thread was in the way. */
static bool visit_pool(xh_pool *pool)
{
    if (xh_exchange_u32(&pool->lock.held, 1) == 0)
        return false;
    xh_acquire_lock(&pool->lock);
    pool->collisions++;
    return true;
}

static uint64_t quiet_shelf_bytes_locked(const xh_pool *pool)
{
    /* Cached ranges keep holes from merging, which a pool that needs many top-ups cannot afford. */
    if (pool->top_up_bytes >= MANY_TOP_UP_BYTES)
        return LEAN_SHELF_BYTES;
    return xh_min(xh_max(pool->blocks.bytes / SHELF_SHARE_OF_POOL, MIN_SHELF_BYTES), MAX_QUIET_SHELF_BYTES);
}

/* A visit to the pool is cheap unless threads collide there, so only that earns a shelf much memory. */
static uint32_t next_capacity_locked(const xh_pool *pool, uint32_t capacity, uint64_t size, bool has_collided)
{
    if (pool->suspensions != 0)
        return 0;
    const uint64_t share = quiet_shelf_bytes_locked(pool);
    const uint64_t allowance = pool->allocator->heaps[pool->heap].max_empty_bytes / SHELF_SHARE_OF_ALLOWANCE;
    const uint64_t max_bytes = has_collided ? allowance : xh_min(share, allowance);
    const uint64_t wanted = xh_min(2 * capacity + CAPACITY_STEP, MAX_SHELF_CAPACITY);
    return wanted * size <= max_bytes ? (uint32_t)wanted : (uint32_t)xh_max(capacity, max_bytes / size);
}

/* How many ranges one visit to the pool moves besides its own. */
static uint32_t batch_size(const xh_shelf *shelf)
{
    return (uint32_t)xh_min(shelf->capacity / 4, MAX_BATCH);
}

static xh_allocation *take_locked(xh_pool *pool, const xh_footprint *footprint)
{
    return xh_ranges_prepare(&pool->ranges) ? xh_pool_take_locked(pool, footprint, XH_QUICK_SEARCH) : NULL;
}

xh_allocation *xh_refill_shelf(xh_pool *pool, xh_lane *lane, uint32_t size_class, uint64_t alignment,
                               uint64_t counted_size)
{
    const xh_footprint footprint = {.size = xh_step_size(size_class, XH_CLASS_STEP_BITS), .alignment = alignment};
    xh_shelf *shelf = &lane->shelves[size_class];
    xh_aftermath aftermath = {0};
    const bool has_collided = visit_pool(pool);
    /* A first range that is less aligned than this request goes, so shelves come to suit the strictest user. */
    const bool was_dry = shelf->count == 0;
    if (!was_dry)
        shrink_shelf_locked(pool, shelf, shelf->count - 1, &aftermath);
    xh_allocation *allocation = take_locked(pool, &footprint);
    if (allocation != NULL && was_dry) {
        shelf->capacity = next_capacity_locked(pool, shelf->capacity, footprint.size, has_collided);
        /* A shelf that has only just run dry may have seen its last request. */
        const uint32_t stock = shelf->capacity > CAPACITY_STEP ? batch_size(shelf) : 0;
        pool->lanes_in_use |= shelf->capacity != 0;

        for (; shelf->count < stock; shelf->count++) {
            xh_allocation *spare = take_locked(pool, &footprint);
            if (spare == NULL)
                break;
            spare->range.next = shelf->first;
            shelf->first = &spare->range;
        }
    }
    xh_pool_unlock(pool, &aftermath);
    if (allocation != NULL)
        xh_tally_add(&lane->tally, 1, counted_size);
    xh_leave_lane(lane);
    xh_pool_settle(pool, &aftermath);
    return allocation;
}

void xh_spill_shelf(xh_pool *pool, xh_lane *lane, xh_shelf *shelf, xh_allocation *allocation)
{
    xh_aftermath aftermath = {0};
    if (visit_pool(pool) && shelf->capacity != 0)
        shelf->capacity = next_capacity_locked(pool, shelf->capacity, allocation->range.size, true);
    xh_pool_give_locked(pool, allocation, &aftermath);
    shrink_shelf_locked(pool, shelf, shelf->capacity - batch_size(shelf), &aftermath);
    xh_pool_unlock(pool, &aftermath);
    xh_leave_lane(lane);
    xh_pool_settle(pool, &aftermath);
}

static void empty_lane(xh_pool *pool, xh_lane *lane, xh_aftermath *aftermath)
{
    for (uint32_t round = 0; xh_compare_exchange_u32(&lane->holder, XH_LANE_VACANT, XH_LANE_EMPTIER) != XH_LANE_VACANT;
         round++)
        xh_back_off(round);
    xh_acquire_lock(&pool->lock);
    for (uint32_t i = 0; i < XH_CLASS_COUNT; i++) {
        shrink_shelf_locked(pool, &lane->shelves[i], 0, aftermath);
        lane->shelves[i].capacity = 0;
    }
    xh_release_lock(&pool->lock);
    xh_leave_lane(lane);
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
