/* The allocator's list of pools, and their creation and deletion. */
#include <string.h>

#include "common/allocation/debug.h"
#include "common/pool/lanes.h"
#include "common/util/host.h"

static void set_granules(xh_pool *pool, bool has_mixed_neighbours)
{
    const xh_device_traits *device = &pool->allocator->device;
    const xh_memory_properties coherence = XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT;
    /* Whole atoms let a range be flushed or invalidated without touching its neighbours. */
    const uint64_t atom = (pool->properties & coherence) == XH_MEMORY_HOST_VISIBLE ? device->atom_size : 1;
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++) {
        /* If all but buffers take whole pages, no page holds both, and buffers still pack tightly. */
        const bool needs_pages = has_mixed_neighbours && contents != XH_CONTENTS_BUFFERS;
        pool->granules[contents] = xh_max(atom, needs_pages ? device->neighbour_granularity : 1);
        pool->alignments[contents] = pool->granules[contents];
    }
}

xh_pool *xh_new_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group, xh_algorithm algorithm,
                     const char *name)
{
    const xh_device_traits *device = &allocator->device;
    const size_t name_size = name != NULL ? strlen(name) + 1 : 0;
    xh_pool *pool = xh_host_allocate(&allocator->settings.host, sizeof *pool + name_size);
    if (pool == NULL)
        return NULL;
    pool->name = name != NULL ? memcpy(pool + 1, name, name_size) : "";
    pool->allocator = allocator;
    pool->memory_type = memory_type;
    pool->heap = device->info.memory_types[memory_type].heap;
    pool->properties = device->info.memory_types[memory_type].properties;
    pool->holds_slices = group >= XH_GROUP_SLICES;
    if (pool->holds_slices) {
        const bool lacks_storage = device->separates_storage && group != XH_GROUP_STORAGE_SLICES;
        pool->contents = XH_CONTENTS_BUFFERS;
        pool->slice_usage = device->slice_usage & ~(lacks_storage ? XH_BUFFER_STORAGE : 0U);
    } else if (device->separates_contents || group == XH_CONTENTS_BUFFERS) {
        pool->contents = (xh_contents)group;
    }

    set_granules(pool, group == XH_CONTENTS_ANY);
    pool->max_cached_size = algorithm == XH_ALGORITHM_GENERAL && !allocator->is_debugging ? XH_MAX_CACHED_SIZE : 0;
    pool->max_blocks = UINT32_MAX;
    xh_ranges_init(&pool->ranges, algorithm, sizeof(xh_allocation), &allocator->settings.host);
    return pool;
}

static void append_locked(xh_pool *pool)
{
    xh_pool **link = &pool->allocator->first_pool;
    while (*link != NULL)
        link = &(*link)->next;
    *link = pool;
}

void xh_list_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->allocator->registry_lock);
    append_locked(pool);
    xh_store_u32(&pool->allocator->custom_pool_count, xh_load_u32(&pool->allocator->custom_pool_count) + 1);
    xh_release_lock(&pool->allocator->registry_lock);
}

bool xh_unlist_pool(xh_pool *pool)
{
    xh_allocator *allocator = pool->allocator;
    xh_acquire_lock(&allocator->registry_lock);
    for (uint32_t round = 0; pool->visitors != 0; round++) {
        xh_release_lock(&allocator->registry_lock);
        xh_back_off(round);
        xh_acquire_lock(&allocator->registry_lock);
    }
    /* Only now, as a visitor may have claimed it for a run. */
    xh_acquire_lock(&pool->lock);
    const bool is_defragmenting = pool->is_defragmenting;
    xh_release_lock(&pool->lock);
    if (is_defragmenting) {
        xh_release_lock(&allocator->registry_lock);
        return false;
    }
    xh_pool **link = &allocator->first_pool;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    xh_store_u32(&allocator->custom_pool_count, xh_load_u32(&allocator->custom_pool_count) - pool->is_custom);
    xh_release_lock(&allocator->registry_lock);
    return true;
}

void xh_delete_pool(xh_pool *pool)
{
    const xh_host_allocator *host = &pool->allocator->settings.host;
    /* Another thread's last free may be counted already and still be on its way out. */
    if (xh_load_u32(&pool->lane_count) != 0)
        xh_empty_lanes(pool);
    for (uint32_t round = 0; xh_load_u32(&pool->settlers) != 0; round++)
        xh_back_off(round);
    pool->min_blocks = 0;
    if (pool->blocks.count != 0)
        xh_trim_pool(pool);
    xh_forget_freed(pool);
    for (uint32_t i = 0; i < xh_load_u32(&pool->lane_count); i++)
        xh_host_free(host, xh_load_pointer(&pool->lanes[i]));
    xh_host_free(host, pool->depot);
    xh_ranges_clear(&pool->ranges);
    xh_host_free(host, pool);
}

void xh_list_tally(const xh_pool *pool, xh_tally *tally)
{
    xh_atomic_pointer *newest = &pool->allocator->newest_tally;
    tally->heap = pool->heap;
    void *older = NULL;
    do {
        tally->older = older = xh_load_pointer(newest);
    } while (xh_compare_exchange_pointer(newest, older, tally) != older);
}

xh_pool *xh_default_pool(xh_allocator *allocator, uint32_t memory_type, uint32_t group)
{
    xh_atomic_pointer *slot = &allocator->default_pools[memory_type][group];
    xh_pool *existing = xh_load_pointer(slot);
    if (existing != NULL)
        return existing;
    xh_pool *pool = xh_new_pool(allocator, memory_type, group, XH_ALGORITHM_GENERAL, NULL);
    if (pool == NULL)
        return NULL;
    pool->block_size = allocator->settings.block_size;
    xh_acquire_lock(&allocator->registry_lock);
    existing = xh_load_pointer(slot);
    if (existing == NULL) {
        xh_list_tally(pool, &pool->tally);
        xh_store_pointer(slot, pool);
        append_locked(pool);
    }
    xh_release_lock(&allocator->registry_lock);
    if (existing == NULL)
        return pool;
    xh_delete_pool(pool);
    return existing;
}

xh_pool *xh_next_pool(xh_allocator *allocator, xh_pool *previous)
{
    xh_acquire_lock(&allocator->registry_lock);
    xh_pool *next = previous != NULL ? previous->next : allocator->first_pool;
    if (previous != NULL)
        previous->visitors--;
    if (next != NULL)
        next->visitors++;
    xh_release_lock(&allocator->registry_lock);
    return next;
}

void xh_leave_pool(xh_pool *pool)
{
    xh_acquire_lock(&pool->allocator->registry_lock);
    pool->visitors--;
    xh_release_lock(&pool->allocator->registry_lock);
}

uint64_t xh_trim_heap(xh_allocator *allocator, uint32_t heap)
{
    uint64_t bytes = 0;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        if (heap == XH_ALL_HEAPS || heap == pool->heap)
            bytes += xh_trim_pool(pool);
    }
    return bytes;
}
