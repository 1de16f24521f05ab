/* Detailed statistics, and the visitor over live allocations. */
#include "common/pool/registry.h"
#include "common/stats/snapshot.h"
#include "common/util/error.h"

xh_result xh_get_statistics(xh_allocator *allocator, xh_allocator_statistics *statistics)
{
    if (statistics == NULL)
        return XH_FAIL_NULL("statistics");
    *statistics = (xh_allocator_statistics){0};
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        const xh_statistics part = xh_measure_pool(pool);
        xh_add_statistics(statistics, &allocator->device.info, xh_config_of(pool)->memory_type, &part);
    }
    return XH_OK;
}

xh_statistics xh_get_pool_statistics(xh_pool *pool)
{
    return pool != NULL ? xh_measure_pool(pool) : (xh_statistics){0};
}

xh_statistics xh_virtual_get_statistics(xh_virtual *space)
{
    return space != NULL ? xh_measure_virtual(space) : (xh_statistics){0};
}

static bool visit_snapshot(const xh_snapshot *snapshot, xh_visitor visitor, void *context)
{
    for (size_t i = 0; i < snapshot->entry_count; i++) {
        const xh_entry *entry = &snapshot->entries[i];
        if (entry->role == XH_ENTRY_BLOCK || entry->range.allocation == NULL)
            continue;
        const xh_visit visit = {
            .allocation = entry->range.allocation,
            .kind = (xh_kind)entry->kind,
            .memory_type = snapshot->memory_type,
            .size = entry->range.size,
            .name = entry->range.name,
            .user_data = entry->range.user_data,
            .pool = snapshot->custom_pool,
        };
        if (!visitor(context, &visit))
            return false;
    }
    return true;
}

xh_result xh_visit_allocations(xh_allocator *allocator, xh_visitor visitor, void *context)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    if (visitor == NULL)
        return XH_FAIL_NULL("visitor");
    xh_snapshot *first = NULL;
    const xh_result result = xh_snapshot_allocator(allocator, &first);
    if (result != XH_OK)
        return result;
    const xh_host_allocator host = allocator->settings.host;
    const xh_snapshot *snapshot = first;
    while (snapshot != NULL && visit_snapshot(snapshot, visitor, context))
        snapshot = snapshot->next;
    xh_free_snapshots(&host, first);
    return XH_OK;
}
