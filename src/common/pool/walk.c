#include "common/pool/walk.h"

#include "common/pool/aliases.h"
#include "common/pool/thread_cache.h"

static void add_suspensions(xh_pool *pool, uint32_t count)
{
    /* The lock orders this with the creation of a cache, which the flush might otherwise miss. */
    xh_acquire_lock(&pool->lock);
    xh_add_u32(&pool->suspensions, count);
    xh_release_lock(&pool->lock);
}

void xh_suspend_caches(xh_pool *pool)
{
    add_suspensions(pool, 1);
    xh_flush_caches(pool);
}

void xh_resume_caches(xh_pool *pool)
{
    add_suspensions(pool, UINT32_MAX);
}

void xh_begin_walk(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
}

void xh_end_walk(xh_pool *pool)
{
    xh_release_lock(&pool->lock);
}

xh_block *xh_newest_block(const xh_pool *pool, bool is_dedicated)
{
    return is_dedicated ? pool->dedicated.first : pool->blocks.first;
}

uint64_t xh_preferred_block_size(const xh_pool *pool)
{
    return xh_next_block_size(&pool->config, pool->blocks.bytes, 1);
}

size_t xh_record_count(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    const size_t count = pool->ranges.used_records + pool->blocks.count;
    xh_release_lock(&pool->lock);
    return count;
}

static bool visit_ranges(const xh_range *range, xh_live_visitor visit, void *context)
{
    for (; range != NULL; range = xh_next_range(range)) {
        xh_allocation *allocation = (xh_allocation *)range;
        if (xh_is_live(allocation) && !visit(context, allocation))
            return false;
        for (xh_allocation *alias = xh_first_alias(allocation); alias != NULL; alias = xh_next_alias(alias)) {
            if (xh_is_live(alias) && !visit(context, alias))
                return false;
        }
    }
    return true;
}

static bool visit_blocks(const xh_block *block, xh_live_visitor visit, void *context)
{
    while (block != NULL && visit_ranges(xh_next_range(&block->span.head), visit, context))
        block = block->next;
    return block == NULL;
}

void xh_visit_live(xh_pool *pool, const xh_allocation *from, xh_live_visitor visit, void *context)
{
    xh_acquire_lock(&pool->lock);
    const xh_block *block = from != NULL ? xh_block_of(from) : NULL;
    const bool goes_on = from == NULL ? visit_blocks(pool->blocks.first, visit, context)
                                      : visit_ranges(&xh_owner_of_range(from)->range, visit, context) &&
                                            visit_blocks(block->next, visit, context);
    if (goes_on && (block == NULL || !block->is_dedicated))
        (void)visit_blocks(pool->dedicated.first, visit, context);
    xh_release_lock(&pool->lock);
}

void xh_rewind_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->current = NULL;
    xh_release_lock(&pool->lock);
}
