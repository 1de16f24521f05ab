/* xh_use_idle_time. Each pool holds empty blocks for twice the largest recent rise of its use, and returns the rest.
 * That stays well under the heap's max_empty_bytes, so in a frame neither allocating nor freeing calls the driver. */
#include "common/pool/empty_blocks.h"
#include "common/pool/growth.h"
#include "common/util/error.h"
#include "crossheap/budget.h"

enum {
    FADING_CALLS = 512 /* a rise counts half after 350 calls, which is six seconds at 60 frames a second */
};

#define MIN_BURST (256 * XH_KIB) /* less is forgotten */

static uint64_t allowance_of(const xh_pool *pool)
{
    return xh_heap_at(pool->config.allocator, pool->config.heap)->max_empty_bytes;
}

static void update_demand_locked(xh_pool *pool)
{
    const uint64_t rise = pool->demand.peak_use - pool->demand.use_at_idle;
    pool->demand.cycled = xh_min(rise, pool->demand.peak_use - xh_use_locked(pool));
    const uint64_t faded = pool->demand.burst - pool->demand.burst / FADING_CALLS;
    pool->demand.burst = xh_max(xh_min(rise, allowance_of(pool) / 4), faded >= MIN_BURST ? faded : 0);
    pool->demand.largest_size = xh_min(pool->demand.largest_size, pool->demand.burst);
    pool->demand.use_at_idle = pool->demand.peak_use = xh_use_locked(pool);
}

/* One driver call, or none. */
typedef struct step {
    xh_block *surplus_block;
    uint64_t size; /* of that block, or else of one to create */
} step;

/* The bytes of a block that ranges of the recent size could use. */
static uint64_t usable_bytes_locked(const xh_pool *pool, const xh_block *block)
{
    const uint64_t size = xh_span_size(&block->span);
    return size - size % xh_max(pool->demand.largest_size, 1);
}

static step plan_step_locked(const xh_pool *pool)
{
    const xh_pool_config *config = &pool->config;
    const uint64_t allowance = allowance_of(pool);
    const uint64_t wanted = 2 * pool->demand.burst;
    /* More than is wanted, so that blocks are not made and returned by turns; and all that a steady frame uses. */
    const uint64_t kept = xh_max(wanted + wanted / 8, pool->demand.cycled);
    xh_block *first = pool->empty_bytes != 0 ? pool->blocks.first : NULL;
    uint64_t usable = 0;
    for (const xh_block *block = first; block != NULL; block = block->next)
        usable += block->allocation_count == 0 ? usable_bytes_locked(pool, block) : 0;

    for (xh_block *block = first; block != NULL; block = block->next) {
        const uint64_t size = xh_span_size(&block->span);
        if (block->is_kept && pool->empty_bytes - size >= kept && !xh_is_reserved_locked(pool, block) &&
            usable - usable_bytes_locked(pool, block) >= xh_min(wanted, usable))
            return (step){block, size};
    }
    const uint64_t size = xh_next_block_size(config, pool->blocks.bytes, xh_max(pool->demand.largest_size, 1));
    const uint64_t kept_in_heap = xh_load_u64(&config->allocator->pools->empty_blocks[config->heap].bytes);
    const bool adds_block = usable < wanted && kept_in_heap + size <= allowance - allowance / 4;
    return (step){NULL, adds_block ? size : 0};
}

static xh_result tend_pool(xh_pool *pool, uint64_t deadline_ns, bool *has_worked)
{
    /* Other threads may use up the new blocks as fast as they come, and the deadline may be far away. */
    enum {
        MAX_STEPS = 256
    };
    xh_result result = XH_OK;
    for (uint32_t i = 0; i < MAX_STEPS && result == XH_OK; i++) {
        xh_block *unwanted = NULL;
        xh_acquire_lock(&pool->lock);
        if (i == 0)
            update_demand_locked(pool);
        const step next = plan_step_locked(pool);
        const bool goes_on = next.size != 0 && xh_expected_driver_ns(pool, next.size) < xh_time_until(deadline_ns);
        if (goes_on && next.surplus_block != NULL)
            xh_drop_block_locked(pool, next.surplus_block, &unwanted);
        xh_release_lock(&pool->lock);
        if (!goes_on)
            break;
        if (next.surplus_block != NULL)
            xh_destroy_blocks(unwanted);
        else
            result = xh_add_spare_block(pool, next.size);
        *has_worked |= result == XH_OK;
    }
    /* Nobody waits for the block, so it is no failure if memory is short. */
    return xh_is_shortage(result) ? XH_OK : result;
}

xh_result xh_use_idle_time(xh_allocator *allocator, uint64_t budget_ns)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    const uint64_t deadline_ns = xh_deadline_after(budget_ns);
    bool has_worked = false;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        const xh_result result = tend_pool(pool, deadline_ns, &has_worked);
        if (result != XH_OK || xh_time_until(deadline_ns) == 0) {
            xh_leave_pool(pool);
            /* A call that fails has changed nothing, so a lasting failure is left for the next call to report. */
            return has_worked ? XH_OK : result;
        }
    }
    return XH_OK;
}
