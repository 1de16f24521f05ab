#include "common/pool/registry.h"

#include "common/pool/counters.h"
#include "common/pool/internal.h"
#include "common/pool/pool.h"
#include "common/pool/thread_cache.h"
#include "common/util/host.h"

/* The names of the default pools, which tell them apart in a dump. */
static const char *const priority_names[XH_PRIORITY_COUNT] = {"Lowest priority", "Low priority", "", "High priority",
                                                              "Highest priority"};

xh_registry *xh_new_registry(const xh_host_allocator *host)
{
    xh_registry *registry = xh_host_allocate(host, sizeof *registry);
    if (registry != NULL)
        xh_mutex_init(&registry->paging_mutex);
    return registry;
}

static void append_pool(xh_registry *registry, xh_pool *pool)
{
    pool->previous = registry->newest_pool;
    *(pool->previous != NULL ? &pool->previous->next : &registry->oldest_pool) = pool;
    registry->newest_pool = pool;
}

static void remove_pool(xh_registry *registry, const xh_pool *pool)
{
    *(pool->previous != NULL ? &pool->previous->next : &registry->oldest_pool) = pool->next;
    *(pool->next != NULL ? &pool->next->previous : &registry->newest_pool) = pool->previous;
}

uint64_t xh_delete_registry(xh_allocator *allocator, uint64_t (*empty_pool)(xh_pool *pool))
{
    xh_registry *registry = allocator->pools;
    xh_store_pointer(&registry->newest_counters, NULL); /* a callback may still ask for counts */
    uint64_t sum = 0;
    /* All are emptied first, since defragmentation may have left one pool's records in another. */
    for (xh_pool *pool = registry->oldest_pool; pool != NULL; pool = pool->next) {
        sum += empty_pool(pool);
        xh_flush_caches(pool);
    }
    while (registry->oldest_pool != NULL) {
        xh_pool *pool = registry->oldest_pool;
        remove_pool(registry, pool);
        xh_delete_pool(pool);
    }
    xh_mutex_destroy(&registry->paging_mutex);
    xh_host_free(&allocator->settings.host, registry);
    return sum;
}

xh_pool *xh_default_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group, bool is_for_cpu,
                         xh_priority priority)
{
    xh_pool *existing = xh_existing_default_pool(allocator, memory_type, group, is_for_cpu, priority);
    if (existing != NULL)
        return existing;
    xh_pool_config config;
    xh_init_pool_config(&config, allocator, memory_type, group, XH_ALGORITHM_GENERAL);
    config.block_size = allocator->settings.block_size;
    /* Mapping a block takes address space and the driver's time, so what only the GPU uses gets a pool of its own. */
    const bool maps_blocks = config.is_mapped && (config.holds_slices || !allocator->device.maps_resources);
    config.is_mapped = maps_blocks ? is_for_cpu : config.is_mapped;
    config.name = priority_names[priority - XH_PRIORITY_LOWEST];
    xh_pool *pool = xh_new_pool(&config, priority);
    if (pool == NULL)
        return NULL;
    xh_registry *registry = allocator->pools;
    xh_atomic_pointer *slots = registry->default_pools[priority - XH_PRIORITY_LOWEST][memory_type][group];
    xh_acquire_lock(&registry->lock);
    existing = xh_load_pointer(&slots[is_for_cpu]);
    if (existing == NULL) {
        xh_register_counters(&config, &pool->counters);
        append_pool(registry, pool);
        xh_store_pointer(&slots[is_for_cpu], pool);
        if (!maps_blocks)
            xh_store_pointer(&slots[!is_for_cpu], pool);
    }
    xh_release_lock(&registry->lock);
    if (existing == NULL)
        return pool;
    xh_delete_pool(pool);
    return existing;
}

void xh_register_pool(xh_pool *pool)
{
    xh_registry *registry = pool->config.allocator->pools;
    xh_acquire_lock(&registry->lock);
    append_pool(registry, pool);
    xh_store_u32(&registry->custom_pool_count, xh_load_u32(&registry->custom_pool_count) + 1);
    xh_release_lock(&registry->lock);
}

bool xh_unregister_pool(xh_pool *pool)
{
    xh_registry *registry = pool->config.allocator->pools;
    xh_acquire_lock(&registry->lock);
    for (uint32_t round = 0; pool->visitors != 0; round++) {
        xh_release_lock(&registry->lock);
        xh_back_off(round);
        xh_acquire_lock(&registry->lock);
    }
    /* Only now, since a visitor may have claimed it for defragmentation. */
    xh_acquire_lock(&pool->lock);
    const bool may_go = !pool->is_defragmenting;
    xh_release_lock(&pool->lock);
    if (may_go) {
        remove_pool(registry, pool);
        xh_store_u32(&registry->custom_pool_count, xh_load_u32(&registry->custom_pool_count) - 1);
    }
    xh_release_lock(&registry->lock);
    return may_go;
}

xh_pool *xh_next_pool(xh_allocator *allocator, xh_pool *previous)
{
    xh_registry *registry = allocator->pools;
    xh_acquire_lock(&registry->lock);
    xh_pool *next = previous != NULL ? previous->next : registry->oldest_pool;
    if (previous != NULL)
        previous->visitors--;
    if (next != NULL)
        next->visitors++;
    xh_release_lock(&registry->lock);
    return next;
}

void xh_leave_pool(xh_pool *pool)
{
    xh_registry *registry = pool->config.allocator->pools;
    xh_acquire_lock(&registry->lock);
    pool->visitors--;
    xh_release_lock(&registry->lock);
}

uint64_t xh_trim_heap(xh_allocator *allocator, uint32_t heap)
{
    uint64_t bytes = 0;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        if (heap == XH_ALL_HEAPS || heap == pool->config.heap)
            bytes += xh_trim_pool(pool);
    }
    return bytes;
}
