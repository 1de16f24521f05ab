#include "common/pool/counters.h"

#include "common/pool/thread_cache.h"

void xh_register_counters(const xh_pool_config *config, xh_counters *counters)
{
    xh_atomic_pointer *newest = &config->allocator->pools->newest_counters;
    counters->heap = config->heap;
    void *older = NULL;
    do {
        counters->older = older = xh_load_pointer(newest);
    } while (xh_compare_exchange_pointer(newest, older, counters) != older);
}

static XH_ALWAYS_INLINE void add_counters(xh_counts *sum, const xh_counters *counters)
{
    sum->allocation_count += xh_load_u64(&counters->count);
    sum->allocation_bytes += xh_load_u64(&counters->bytes);
}

static XH_ALWAYS_INLINE void add_pool(xh_counts *sum, const xh_pool *pool)
{
    add_counters(sum, &pool->counters);
    const uint32_t cache_count = xh_load_u32(&pool->cache_count);
    for (uint32_t i = 0; i < cache_count; i++) {
        const xh_thread_cache *cache = xh_cache_at(pool, i);
        if (cache != NULL)
            add_counters(sum, &cache->counters);
    }
}

/* While threads are at work, a free can be seen without its allocation. */
static XH_ALWAYS_INLINE xh_counts not_below_zero(xh_counts sum)
{
    sum.allocation_count = sum.allocation_count < XH_MAX_SIZE ? sum.allocation_count : 0;
    sum.allocation_bytes = sum.allocation_bytes < XH_MAX_SIZE ? sum.allocation_bytes : 0;
    return sum;
}

uint64_t xh_allocation_count(const xh_pool *pool)
{
    xh_counts sum = {0};
    add_pool(&sum, pool);
    return not_below_zero(sum).allocation_count;
}

xh_pool_info xh_get_pool_info(xh_pool *pool)
{
    if (pool == NULL)
        return (xh_pool_info){0};
    xh_counts sum = {0};
    xh_acquire_lock(&pool->lock);
    sum.block_count = (uint64_t)pool->blocks.count + pool->dedicated.count;
    sum.block_bytes = pool->blocks.bytes + pool->dedicated.bytes;
    xh_release_lock(&pool->lock);
    add_pool(&sum, pool);
    return (xh_pool_info){pool->config.memory_type, pool->config.name, not_below_zero(sum)};
}

static XH_ALWAYS_INLINE xh_counts add_default_pools(const xh_allocator *allocator, uint32_t heap, xh_counts sum)
{
    const xh_counters *counters = xh_load_pointer(&allocator->pools->newest_counters);
    for (; counters != NULL; counters = counters->older) {
        if (heap == XH_ALL_HEAPS || heap == counters->heap)
            add_counters(&sum, counters);
    }
    const xh_budgets *budgets = allocator->budgets;
    if (heap == XH_ALL_HEAPS) {
        sum.block_count = xh_load_u32(&budgets->memory_object_count);
        sum.block_bytes = xh_load_u64(&budgets->block_bytes);
    } else if (heap < allocator->device.info.heap_count) {
        sum.block_count = xh_load_u64(&budgets->heaps[heap].block_count);
        sum.block_bytes = xh_load_u64(&budgets->heaps[heap].block_bytes);
    }
    return not_below_zero(sum);
}

static XH_NEVER_INLINE xh_counts count_all_pools(const xh_allocator *allocator, uint32_t heap)
{
    xh_registry *registry = allocator->pools;
    xh_counts sum = {0};
    xh_acquire_lock(&registry->lock);
    for (const xh_pool *pool = registry->oldest_pool; pool != NULL; pool = pool->next) {
        if (pool->config.is_custom && (heap == XH_ALL_HEAPS || heap == pool->config.heap))
            add_pool(&sum, pool);
    }
    xh_release_lock(&registry->lock);
    return add_default_pools(allocator, heap, sum);
}

xh_counts xh_get_counts(xh_allocator *allocator, uint32_t heap)
{
    if (allocator == NULL)
        return (xh_counts){0};
    if (xh_load_u32(&allocator->pools->custom_pool_count) != 0)
        return count_all_pools(allocator, heap);
    return add_default_pools(allocator, heap, (xh_counts){0});
}
