#include "common/pool/freed.h"

#include "common/pool/extra.h"
#include "common/pool/internal.h"
#include "common/pool/pool.h"

enum {
    MAX_REMEMBERED_FREES = 65536
};

bool xh_track_allocation(xh_allocation *allocation)
{
    xh_pool *pool = xh_pool_of(allocation);
    xh_acquire_lock(&pool->lock);
    const bool has_record = xh_ranges_prepare(&pool->ranges);
    xh_extra_of(allocation)->spare_record = has_record ? xh_ranges_new_record(&pool->ranges) : NULL;
    xh_release_lock(&pool->lock);
    return has_record;
}

void xh_remember_freed_locked(xh_pool *pool, xh_allocation *allocation)
{
    allocation->next = NULL;
    *(pool->freed.count != 0 ? &pool->freed.newest->next : &pool->freed.oldest) = allocation;
    pool->freed.newest = allocation;
    if (pool->freed.count < MAX_REMEMBERED_FREES) {
        pool->freed.count++;
        return;
    }
    xh_allocation *oldest = pool->freed.oldest;
    pool->freed.oldest = oldest->next;
    xh_release_extra(oldest);
    xh_ranges_free_record(&pool->ranges, &oldest->range);
}

/* The handle stays behind with its name, and the spare record frees the range in its place. */
void xh_free_tracked(xh_allocation *allocation)
{
    xh_pool *pool = xh_pool_of(allocation);
    xh_extra *extra = xh_extra_of(allocation);
    xh_acquire_lock(&pool->lock);
    xh_allocation *spare = (xh_allocation *)extra->spare_record;
    extra->spare_record = NULL;
    xh_range_replace(&allocation->range, &spare->range);
    spare->size = allocation->size;
    xh_remember_freed_locked(pool, allocation);
    xh_release_lock(&pool->lock);
    xh_pool_free(spare);
}
