#include "common/pool/depot.h"

#include "common/util/host.h"

enum {
    MAX_RANGES = 65536,    /* bounds the pause of the call that has to merge them all */
    UNLOADING_STREAK = 24, /* so many offers in a row are rare unless frees come in bulk */
    ROOM_SHARE = 16,       /* of the pool's blocks, that must be free */
    TOLERATED_SHARE = 8,   /* by which use may fall between two looks at the blocks, and of them that may be vacated */
    MAX_LOOKS = 32,        /* in one fall of use, as each takes time for every block */
    FINEST_SHARE = 1024,   /* of the blocks: to notice less than this vacated would take too many looks */
    SAMPLED_RANGES = 64,
    DRAIN_WIDTH = 16,
};

static uint64_t bytes_of(uint32_t size_class, uint32_t count)
{
    return xh_step_size(size_class, XH_CLASS_STEP_BITS) * count;
}

bool xh_create_depot(xh_pool *pool)
{
    const xh_host_allocator *host = &pool->allocator->settings.host;
    if (xh_load_u32(&pool->lane_count) != 0)
        return true;
    xh_depot *depot = xh_host_allocate(host, sizeof *depot);
    if (depot == NULL)
        return false;
    xh_acquire_lock(&pool->lock);
    const bool is_first = pool->depot == NULL;
    pool->depot = is_first ? depot : pool->depot;
    xh_release_lock(&pool->lock);
    xh_host_free(host, is_first ? NULL : depot);
    return true;
}

static xh_allocation *pop_bundle(xh_pool *pool, uint32_t size_class)
{
    xh_depot *depot = pool->depot;
    xh_allocation *first = depot->bundles[size_class];
    depot->bundles[size_class] = first->bundle.next;
    depot->stocked[size_class / 64] ^= (uint64_t)(first->bundle.next == NULL) << (size_class % 64);
    depot->range_count -= first->bundle.count;
    pool->depot_bytes -= bytes_of(size_class, first->bundle.count);
    return first;
}

xh_allocation *xh_withdraw_locked(xh_pool *pool, uint32_t size_class, uint32_t *count)
{
    xh_depot *depot = pool->depot;
    depot->streak = 0;
    if (depot->bundles[size_class] == NULL || pool->suspensions != 0)
        return NULL;
    xh_allocation *first = pop_bundle(pool, size_class);
    xh_prefetch_next(first, first->bundle.next);
    *count = first->bundle.count;
    return first;
}

/* Wraps around. The depot is not empty. */
static uint32_t stocked_class_below(const xh_depot *depot, uint32_t size_class)
{
    for (;; size_class -= size_class % 64) {
        size_class = (size_class != 0 ? size_class : XH_CLASS_COUNT) - 1;
        const uint64_t bits = depot->stocked[size_class / 64] << (63 - size_class % 64);
        if (bits != 0)
            return size_class - (63 - xh_highest_bit(bits));
    }
}

/* Gives back up to `width` bundles, of as many classes. It steps through them side by side, so that their records are
 * fetched from memory together. */
static void drain_locked(xh_pool *pool, uint32_t width, xh_aftermath *aftermath)
{
    xh_depot *depot = pool->depot;
    xh_allocation *cursors[DRAIN_WIDTH];
    uint32_t count = 0;
    while (count < width && depot->range_count != 0) {
        depot->next_to_drain = stocked_class_below(depot, depot->next_to_drain);
        cursors[count++] = pop_bundle(pool, depot->next_to_drain);
    }
    while (count != 0) {
        for (uint32_t i = 0; i < count; i++) {
            xh_prefetch_neighbours(&cursors[i]->range);
            xh_prefetch_next(cursors[i], cursors[i]->next);
        }
        for (uint32_t i = count; i-- > 0;) {
            xh_allocation *range = cursors[i];
            cursors[i] = range->next != NULL ? range->next : cursors[--count];
            xh_pool_give_locked(pool, range, aftermath);
        }
    }
}

void xh_empty_depot_locked(xh_pool *pool, xh_aftermath *aftermath)
{
    while (pool->depot != NULL && pool->depot->range_count != 0)
        drain_locked(pool, DRAIN_WIDTH, aftermath);
}

/* True of every block that only cached ranges keep from being empty. */
static bool looks_vacated(const xh_block *block)
{
    const xh_range *range = xh_next_taken(&block->span.head);
    for (uint32_t i = 0; i < SAMPLED_RANGES && range != NULL; i++, range = xh_next_taken(range)) {
        if (xh_is_live((const xh_allocation *)range))
            return false;
    }
    return block->taken_count != 0;
}

/* A share of `bytes`, but no more than part of what the heap may keep in empty blocks. */
static uint64_t tolerated_bytes(const xh_pool *pool, uint64_t bytes)
{
    return xh_min(bytes / TOLERATED_SHARE, pool->allocator->heaps[pool->heap].max_empty_bytes / 2);
}

static bool is_being_vacated_locked(const xh_pool *pool)
{
    uint64_t bytes = 0;
    for (const xh_block *block = pool->blocks.first; block != NULL; block = block->next)
        bytes += looks_vacated(block) ? xh_span_size(&block->span) : 0;
    return bytes >= tolerated_bytes(pool, pool->blocks.bytes);
}

/* Closes the depot until use rises if it keeps too many blocks from emptying. A fall of use calls for a look, and so
 * does the block that a range has just left: the last few bytes to go can vacate many blocks. */
static void look_if_due_locked(xh_pool *pool, const xh_block *left)
{
    xh_depot *depot = pool->depot;
    const uint64_t used_bytes = pool->taken_bytes - pool->depot_bytes;
    if (depot->checked_bytes - used_bytes <= tolerated_bytes(pool, used_bytes) && !looks_vacated(left))
        return;
    depot->checked_bytes = used_bytes;
    const bool must_close = used_bytes < pool->depot_bytes / TOLERATED_SHARE || is_being_vacated_locked(pool);
    depot->looks_left = must_close ? 0 : depot->looks_left - 1;
}

static void watch_locked(xh_pool *pool, const xh_block *left, bool would_take, xh_aftermath *aftermath)
{
    xh_depot *depot = pool->depot;
    const uint64_t used_bytes = pool->taken_bytes - pool->depot_bytes;
    if (used_bytes > depot->checked_bytes) {
        depot->checked_bytes = used_bytes;
        depot->looks_left = MAX_LOOKS;
    }
    if (depot->looks_left != 0 && (would_take || depot->range_count != 0))
        look_if_due_locked(pool, left);
    if (depot->looks_left != 0)
        return;
    xh_empty_depot_locked(pool, aftermath);
    /* The shelves would keep the last few ranges to leave, and with them every block of a level that was unloaded. */
    aftermath->should_empty_lanes |=
        depot->streak == UNLOADING_STREAK && pool->lanes_in_use &&
        pool->peak_bytes - pool->taken_bytes > pool->allocator->heaps[pool->heap].max_empty_bytes;
}

void xh_watch_depot_locked(xh_pool *pool, const xh_block *left, xh_aftermath *aftermath)
{
    watch_locked(pool, left, false, aftermath);
}

static bool would_take_locked(const xh_pool *pool)
{
    const uint64_t bytes = pool->blocks.bytes;
    return pool->depot->streak == UNLOADING_STREAK && pool->depot->range_count < MAX_RANGES && pool->suspensions == 0 &&
           bytes - pool->taken_bytes >= bytes / ROOM_SHARE && tolerated_bytes(pool, bytes) > bytes / FINEST_SHARE;
}

bool xh_deposit_locked(xh_pool *pool, uint32_t size_class, xh_allocation *first, uint32_t count,
                       xh_aftermath *aftermath)
{
    xh_depot *depot = pool->depot;
    depot->streak += depot->streak < UNLOADING_STREAK;
    const bool would_take = would_take_locked(pool);
    watch_locked(pool, xh_block_of(first), would_take, aftermath);
    if (would_take && depot->looks_left != 0) {
        first->bundle.next = depot->bundles[size_class];
        first->bundle.count = count;
        depot->bundles[size_class] = first;
        depot->stocked[size_class / 64] |= UINT64_C(1) << (size_class % 64);
        depot->range_count += count;
        pool->depot_bytes += bytes_of(size_class, count);
        pool->lanes_in_use = true;
        return true;
    }
    if (depot->range_count != 0 && depot->range_count < MAX_RANGES)
        drain_locked(pool, 1, aftermath);
    return false;
}
