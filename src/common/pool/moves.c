#include "common/pool/moves.h"

#include "common/pool/counters.h"
#include "common/pool/extra.h"
#include "common/pool/pool.h"
#include "common/pool/suballocate.h"

bool xh_claim_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    const bool was_free = !pool->is_defragmenting;
    pool->is_defragmenting = true;
    xh_release_lock(&pool->lock);
    return was_free;
}

void xh_unclaim_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->is_defragmenting = false;
    xh_release_lock(&pool->lock);
}

void xh_note_spill(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    pool->has_spills = true;
    xh_release_lock(&pool->lock);
}

bool xh_has_spills(xh_pool *pool)
{
    xh_acquire_lock(&pool->lock);
    const bool has_spills = pool->has_spills;
    xh_release_lock(&pool->lock);
    return has_spills;
}

/* Nothing else holds two pools' locks, and only one run at a time has the default pools, so any order is safe. */
void xh_begin_walks(xh_pool *first, xh_pool *second)
{
    xh_acquire_lock(&first->lock);
    if (second != first)
        xh_acquire_lock(&second->lock);
}

void xh_end_walks(xh_pool *first, xh_pool *second)
{
    if (second != first)
        xh_release_lock(&second->lock);
    xh_release_lock(&first->lock);
}

bool xh_prepare_destination(xh_pool *pool)
{
    return xh_ranges_prepare(&pool->ranges);
}

xh_allocation *xh_allocate_destination(const xh_allocation *source, xh_range *before, uint64_t offset)
{
    xh_pool *pool = ((xh_block *)before->span)->pool;
    xh_allocation *destination =
        xh_note_allocated_locked(pool, xh_ranges_allocate_at(&pool->ranges, before, offset, source->range.size));
    destination->size = source->size;
    xh_count_allocation(&pool->counters, destination->size);
    return destination;
}

void xh_swap_places(xh_allocation *allocation, xh_allocation *destination)
{
    xh_pool *from = xh_pool_of(allocation);
    xh_pool *to = xh_pool_of(destination);
    xh_range_swap(&allocation->range, &destination->range);
    if (from == to)
        return;
    from->shares_records = to->shares_records = true;
    const xh_extra *extra = xh_extra_of(allocation);
    if (extra != NULL && extra->spare_record != NULL) {
        from->ranges.used_records--;
        to->ranges.used_records++;
    }
}

void xh_uncount_destination(xh_allocation *destination)
{
    xh_count_free(&xh_pool_of(destination)->counters, destination->size);
}

void xh_free_destination(xh_allocation *destination, xh_counts *returned)
{
    xh_release_extra(destination);
    const uint64_t bytes = xh_pool_free_with_block(destination, false);
    returned->block_count += bytes != 0;
    returned->block_bytes += bytes;
}

void xh_return_empty_blocks(xh_pool *pool, xh_counts *returned)
{
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    const uint32_t count_before = pool->blocks.count;
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        if (block->is_kept)
            xh_drop_block_locked(pool, block, &unwanted);
    }
    returned->block_count += count_before - pool->blocks.count;
    xh_release_lock(&pool->lock);
    returned->block_bytes += xh_destroy_blocks(unwanted);
}
