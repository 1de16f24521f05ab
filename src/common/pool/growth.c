#include "common/pool/growth.h"

#define MIN_BLOCK_SIZE (4 * XH_MIB)
#define MAX_BLOCK_SIZE (128 * XH_MIB)
#define MIN_SLICE_BLOCK_SIZE (256 * XH_KIB)
#define MIN_TOP_UP_SIZE (2 * XH_MIB)
#define MIN_COSTLY_SIZE (8 * XH_MIB)
#define BLOCK_SIZE_UNIT (64 * XH_KIB)

enum {
    SCATTERED_SHARE = 48,
    SPARED_SHARE = 40, /* of the pool, that may stay free for its costly size */
    TOP_UP_SHARE = 64,
    QUICK_TOP_UP_SHARE = 4,
};

/* Doubling at first keeps small programs small. After that, the unused end of the last block is what a pool wastes, so
 * blocks grow only as fast as it takes to hold 2 GiB in about thirty. Each block brings the pool to a round total, so
 * that odd sizes do not add up. */
static uint64_t growing_block_size(uint64_t pool_bytes)
{
    static const struct {
        uint64_t from;
        uint64_t step;
    } stages[] = {{992 * XH_MIB, MAX_BLOCK_SIZE}, {96 * XH_MIB, 64 * XH_MIB}, {32 * XH_MIB, 32 * XH_MIB},
                  {16 * XH_MIB, 16 * XH_MIB},     {8 * XH_MIB, 8 * XH_MIB},   {0, MIN_BLOCK_SIZE}};
    size_t stage = 0;
    while (pool_bytes + stages[stage].step / 8 < stages[stage].from)
        stage++;
    const uint64_t step = stages[stage].step;
    const uint64_t total = stages[stage].from + xh_align_up(pool_bytes + step / 4 - stages[stage].from, step);
    return xh_align_up(total - pool_bytes, BLOCK_SIZE_UNIT);
}

/* Slices are for saving memory, so their pools grow in smaller steps. */
static uint64_t growing_slice_block_size(uint64_t pool_bytes)
{
    return xh_max(xh_align_down(pool_bytes / 16, BLOCK_SIZE_UNIT), MIN_SLICE_BLOCK_SIZE);
}

uint64_t xh_max_memory_size(const xh_pool *pool)
{
    const xh_device_info *info = &pool->allocator->device.info;
    const uint64_t heap_size = info->heaps[pool->heap].size;
    return xh_min(info->max_allocation_size, heap_size != 0 ? heap_size : UINT64_MAX);
}

static uint64_t usual_max_block_size(const xh_pool *pool)
{
    if (pool->block_size != 0)
        return xh_min(pool->block_size, xh_max_memory_size(pool));
    const uint64_t heap_size = pool->allocator->device.info.heaps[pool->heap].size;
    const uint64_t share = heap_size != 0 ? xh_align_up(heap_size / 8, BLOCK_SIZE_UNIT) : UINT64_MAX;
    return xh_min(xh_min(MAX_BLOCK_SIZE, share), xh_max_memory_size(pool));
}

uint64_t xh_block_granularity(const xh_pool *pool)
{
    /* Drivers pad a buffer to its alignment, which must not make a block of slices larger than it is booked. */
    return xh_max(pool->allocator->device.block_granularity, pool->holds_slices ? BLOCK_SIZE_UNIT : 1);
}

uint64_t xh_max_suballocation(const xh_pool *pool)
{
    return usual_max_block_size(pool) / 2;
}

uint64_t xh_next_block_size_locked(const xh_pool *pool, uint64_t needed)
{
    uint64_t size = usual_max_block_size(pool);
    if (pool->block_size == 0) {
        const uint64_t pool_bytes = pool->blocks.bytes;
        size = xh_min(size, pool->holds_slices ? growing_slice_block_size(pool_bytes) : growing_block_size(pool_bytes));
        /* Large resources come in sets of one size, which should leave no stub at the end. */
        if (needed > size / 8)
            size = xh_align_up(xh_max(size / needed, 1) * needed, BLOCK_SIZE_UNIT);
    }
    return xh_max(xh_min(size, xh_max_memory_size(pool)), needed);
}

static bool has_free_locked(const xh_pool *pool, uint64_t bytes)
{
    return pool->blocks.bytes - pool->taken_bytes >= bytes;
}

/* Top-ups grow with their own sum, so a pool that does go on growing is soon back at full blocks; and sooner if nothing
 * is freed, as the free space is then only the stubs at the ends of its blocks. */
static uint64_t least_top_up_locked(const xh_pool *pool, uint64_t full_size)
{
    if (pool->holds_slices)
        return xh_max(full_size, pool->top_up_bytes) / QUICK_TOP_UP_SHARE;
    return xh_max(xh_max(pool->top_up_bytes / TOP_UP_SHARE, pool->loading_bytes / QUICK_TOP_UP_SHARE), MIN_TOP_UP_SIZE);
}

uint64_t xh_plan_growth_locked(xh_pool *pool, uint64_t needed, bool is_short)
{
    const uint64_t full_size = xh_next_block_size_locked(pool, needed);
    const bool wants_little = is_short || has_free_locked(pool, xh_max(needed, pool->blocks.bytes / SCATTERED_SHARE));
    if (xh_is_elastic(pool) && needed >= MIN_COSTLY_SIZE && needed <= xh_max_suballocation(pool))
        pool->costly_size = xh_max(pool->costly_size, needed);

    if (is_short)
        pool->loading_bytes = 0; /* every byte counts */
    const uint64_t top_up = xh_align_up(xh_max(needed, least_top_up_locked(pool, full_size)), BLOCK_SIZE_UNIT);
    if (!wants_little || top_up >= full_size || !xh_is_elastic(pool)) {
        pool->top_up_bytes = wants_little ? pool->top_up_bytes : 0;
        return full_size;
    }
    pool->top_up_bytes += top_up;
    pool->loading_bytes += top_up;
    return top_up;
}

uint64_t xh_plan_reserve_locked(const xh_pool *pool, uint64_t lacking)
{
    return xh_max(xh_next_block_size_locked(pool, 1),
                  xh_min(xh_align_up(lacking, BLOCK_SIZE_UNIT), usual_max_block_size(pool)));
}

/* How many ranges of this size the gaps could hold, counting no further than `limit`. */
static uint64_t count_places(const xh_bins *bins, uint64_t size, uint64_t limit)
{
    uint64_t places = 0;
    for (uint32_t bin = xh_find_filled_bin(bins, xh_bin_holding(size)); bin != 0 && places < limit;
         bin = xh_find_filled_bin(bins, bin + 1)) {
        for (const xh_range *before = bins->first[bin]; before != &bins->end && places < limit; before = before->next)
            places += before->gap / size;
    }
    return places;
}

bool xh_prefers_top_up_locked(const xh_pool *pool, uint64_t size)
{
    const uint64_t costly = pool->costly_size;
    if (size >= costly - costly / 4 || pool->floor_bytes != 0 || pool->blocks.count <= pool->min_blocks)
        return false;
    const xh_bins *bins = pool->ranges.bins;
    const uint64_t gap = bins->first[xh_find_best_bin(bins, size)]->gap;
    if (gap < costly || gap % costly >= size)
        return false;
    const uint64_t wanted = pool->blocks.bytes / SPARED_SHARE / costly;
    const uint64_t places = count_places(bins, costly, wanted);
    return places < wanted && has_free_locked(pool, places * costly + pool->blocks.bytes / SCATTERED_SHARE);
}
