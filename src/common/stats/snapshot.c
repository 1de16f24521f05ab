#include "common/stats/snapshot.h"

#include <string.h>

#include "common/pool/registry.h"
#include "common/pool/walk.h"
#include "common/suballoc/virtual.h"
#include "common/util/error.h"
#include "common/util/host.h"

#define WALK_LOOK_AHEAD 2048 /* bytes */

/* Room for a snapshot. The host allocator is the user's code and must not run under a lock, so the room is set aside
 * first. A walk that finds it too small goes on counting, and is then repeated with enough. */
typedef struct recorder {
    xh_entry *entries;
    char *names;
    size_t entry_capacity;
    size_t name_capacity;
    size_t entry_count;
    size_t name_bytes;
    xh_entry overflow;
} recorder;

static xh_entry *record_entry(recorder *buffer, xh_entry_role role)
{
    xh_entry *entry =
        buffer->entry_count < buffer->entry_capacity ? &buffer->entries[buffer->entry_count] : &buffer->overflow;
    buffer->entry_count++;
    *entry = (xh_entry){.role = (uint8_t)role};
    return entry;
}

static const char *record_name(recorder *buffer, const char *name)
{
    if (name == NULL || name[0] == '\0')
        return "";
    const size_t start = buffer->name_bytes;
    const size_t size = strlen(name) + 1;
    buffer->name_bytes += size;
    return buffer->name_bytes <= buffer->name_capacity ? memcpy(buffer->names + start, name, size) : "";
}

static void record_handle(recorder *buffer, xh_entry_role role, xh_allocation *allocation, uint64_t footprint)
{
    xh_entry *entry = record_entry(buffer, role);
    entry->range = (xh_range_entry){
        .offset = allocation->range.offset,
        .footprint = footprint,
        .size = allocation->size,
        .allocation = xh_is_live(allocation) ? allocation : NULL,
        .user_data = allocation->user_data,
        .name = record_name(buffer, xh_name_of(allocation)),
    };
    entry->kind = allocation->kind;
    entry->contents = allocation->contents;
    if (allocation->kind == XH_KIND_BUFFER) {
        entry->native_usage = allocation->shape.buffer.native_usage;
    } else if (allocation->kind == XH_KIND_TEXTURE) {
        entry->native_usage = allocation->shape.texture.native_usage;
        entry->dimension = allocation->shape.texture.dimension;
    }
}

static void record_allocation(recorder *buffer, xh_entry_role role, xh_allocation *allocation, uint64_t footprint)
{
    record_handle(buffer, role, allocation, footprint);
    const xh_extra *extra = xh_extra_of(allocation);
    xh_allocation *alias = extra != NULL ? extra->first_alias : NULL;
    for (; alias != NULL; alias = (xh_allocation *)alias->range.after) {
        if (xh_is_live(alias))
            record_handle(buffer, XH_ENTRY_ALIAS, alias, 0);
    }
}

static void record_virtual_range(recorder *buffer, const xh_range *range)
{
    record_entry(buffer, XH_ENTRY_RANGE)->range = (xh_range_entry){
        .offset = range->offset,
        .footprint = range->size,
        .size = range->size,
        .user_data = range->user_data,
        .name = "",
    };
}

/* 0 means none yet. Subtracting 1 wraps it to the largest value, so that any other wins. */
static uint64_t smaller_of(uint64_t a, uint64_t b)
{
    return xh_min(a - 1, b - 1) + 1;
}

static XH_ALWAYS_INLINE void count_free_range(xh_statistics *sum, uint64_t size)
{
    sum->free_bytes += size;
    sum->free_range_count += size != 0;
    sum->smallest_free_range = smaller_of(sum->smallest_free_range, size);
    sum->largest_free_range = xh_max(sum->largest_free_range, size);
}

static XH_ALWAYS_INLINE void count_allocation(xh_statistics *sum, uint64_t size, uint64_t footprint)
{
    sum->counts.allocation_count++;
    sum->counts.allocation_bytes += size;
    sum->padding_bytes += footprint - size;
    sum->smallest_footprint = smaller_of(sum->smallest_footprint, footprint);
    sum->largest_footprint = xh_max(sum->largest_footprint, footprint);
}

static void add_statistics(xh_statistics *sum, const xh_statistics *part)
{
    sum->counts.block_count += part->counts.block_count;
    sum->counts.block_bytes += part->counts.block_bytes;
    sum->counts.allocation_count += part->counts.allocation_count;
    sum->counts.allocation_bytes += part->counts.allocation_bytes;
    sum->padding_bytes += part->padding_bytes;
    sum->free_bytes += part->free_bytes;
    sum->free_range_count += part->free_range_count;
    sum->smallest_free_range = smaller_of(sum->smallest_free_range, part->smallest_free_range);
    sum->largest_free_range = xh_max(sum->largest_free_range, part->largest_free_range);
    sum->smallest_footprint = smaller_of(sum->smallest_footprint, part->smallest_footprint);
    sum->largest_footprint = xh_max(sum->largest_footprint, part->largest_footprint);
}

void xh_add_statistics(xh_allocator_statistics *all, const xh_device_info *device, uint32_t memory_type,
                       const xh_statistics *part)
{
    add_statistics(&all->total, part);
    add_statistics(&all->heaps[device->memory_types[memory_type].heap], part);
    add_statistics(&all->memory_types[memory_type], part);
}

/* Other allocated ranges are being created or freed, and count as free. */
static XH_ALWAYS_INLINE bool holds_data(const xh_allocation *allocation)
{
    if (XH_LIKELY((xh_load_u32(&allocation->status) & (XH_STATUS_LIVE | XH_STATUS_PENDING)) != 0))
        return true;
    const xh_extra *extra = xh_extra_of(allocation);
    return extra != NULL && extra->awaits_aliases;
}

/* `buffer` may be null. */
static XH_ALWAYS_INLINE xh_statistics walk_span(const xh_span *span, uint64_t id, bool is_virtual, recorder *buffer)
{
    xh_entry *entry = buffer != NULL ? record_entry(buffer, XH_ENTRY_BLOCK) : NULL;
    xh_statistics sum = {.counts = {.block_count = 1, .block_bytes = xh_span_size(span)}};
    uint64_t end = 0;
    for (xh_range *range = xh_next_range(&span->head); range != NULL; range = xh_next_range(range)) {
        xh_allocation *allocation = (xh_allocation *)range;
        /* Ranges that were allocated one after another have adjacent records. */
        xh_prefetch_allocation((const xh_allocation *)((uintptr_t)range + WALK_LOOK_AHEAD));
        if (!is_virtual && !holds_data(allocation))
            continue;
        count_free_range(&sum, range->offset - end);
        count_allocation(&sum, is_virtual ? range->size : allocation->size, range->size);
        end = range->offset + range->size;
        if (buffer != NULL && is_virtual)
            record_virtual_range(buffer, range);
        else if (buffer != NULL)
            record_allocation(buffer, XH_ENTRY_RANGE, allocation, range->size);
    }
    count_free_range(&sum, xh_span_size(span) - end);
    if (entry != NULL)
        entry->block = (xh_block_entry){id, sum.counts, sum.free_bytes, sum.free_range_count};
    return sum;
}

static const xh_block *oldest_block(const xh_pool *pool, bool is_dedicated)
{
    const xh_block *block = xh_newest_block(pool, is_dedicated);
    while (block != NULL && block->next != NULL)
        block = block->next;
    return block;
}

static XH_ALWAYS_INLINE xh_statistics walk_pool_locked(const xh_pool *pool, recorder *buffer)
{
    xh_statistics sum = {0};
    for (const xh_block *block = oldest_block(pool, false); block != NULL; block = block->previous) {
        const xh_statistics part = walk_span(&block->span, block->id, false, buffer);
        add_statistics(&sum, &part);
    }
    for (const xh_block *block = oldest_block(pool, true); block != NULL; block = block->previous) {
        xh_allocation *allocation = (xh_allocation *)xh_next_range(&block->span.head);
        if (allocation == NULL || !holds_data(allocation))
            continue;
        sum.counts.block_count++;
        sum.counts.block_bytes += xh_span_size(&block->span);
        count_allocation(&sum, allocation->size, xh_span_size(&block->span));
        if (buffer != NULL)
            record_allocation(buffer, XH_ENTRY_DEDICATED, allocation, xh_span_size(&block->span));
    }
    return sum;
}

static void freeze_pool(xh_pool *pool)
{
    xh_suspend_caches(pool);
    xh_begin_walk(pool);
}

static void thaw_pool(xh_pool *pool)
{
    xh_end_walk(pool);
    xh_resume_caches(pool);
}

xh_statistics xh_measure_pool(xh_pool *pool)
{
    freeze_pool(pool);
    const xh_statistics statistics = walk_pool_locked(pool, NULL);
    thaw_pool(pool);
    return statistics;
}

xh_statistics xh_measure_virtual(xh_virtual *space)
{
    xh_settle_and_lock_virtual(space);
    const xh_statistics statistics = walk_span(&space->span, 0, true, NULL);
    xh_unlock_virtual(space);
    return statistics;
}

static void record_pool(void *source, recorder *buffer, xh_snapshot *snapshot)
{
    xh_pool *pool = source;
    const xh_pool_config *config = xh_config_of(pool);
    snapshot->custom_pool = config->is_custom ? pool : NULL;
    snapshot->memory_type = config->memory_type;
    snapshot->group = config->holds_slices ? config->group : (uint32_t)config->contents;
    snapshot->holds_slices = config->holds_slices;
    snapshot->is_mapped = config->is_mapped;
    freeze_pool(pool);
    snapshot->name = record_name(buffer, config->name);
    snapshot->is_linear = config->algorithm == XH_ALGORITHM_LINEAR;
    snapshot->block_size = xh_preferred_block_size(pool);
    snapshot->statistics = walk_pool_locked(pool, buffer);
    thaw_pool(pool);
}

static void record_virtual(void *source, recorder *buffer, xh_snapshot *snapshot)
{
    xh_virtual *space = source;
    snapshot->name = "";
    xh_settle_and_lock_virtual(space);
    snapshot->is_linear = space->ranges.algorithm == XH_ALGORITHM_LINEAR;
    snapshot->block_size = xh_span_size(&space->span);
    snapshot->statistics = walk_span(&space->span, 0, true, buffer);
    xh_unlock_virtual(space);
}

/* Other threads may allocate between the count and the walk. Each retry takes a quarter more, so they soon end. */
static size_t with_slack(size_t count)
{
    return count + count / 4 + 64;
}

static xh_result take_snapshot(const xh_host_allocator *host, void (*record)(void *, recorder *, xh_snapshot *),
                               void *source, size_t expected_entries, xh_snapshot **snapshot)
{
    enum {
        USUAL_NAME_BYTES = 32
    };
    recorder buffer = {.entry_count = expected_entries, .name_bytes = expected_entries * USUAL_NAME_BYTES};
    for (;;) {
        buffer = (recorder){.entry_capacity = with_slack(buffer.entry_count),
                            .name_capacity = with_slack(buffer.name_bytes)};
        /* No overflow: each entry stands for a larger record that is in memory. Not zeroed, as much stays untouched. */
        const size_t size = sizeof(xh_snapshot) + buffer.entry_capacity * sizeof(xh_entry) + buffer.name_capacity;
        xh_snapshot *taken = host->allocate(host->context, size);
        if (taken == NULL)
            return XH_FAIL(XH_ERROR_OUT_OF_HOST_MEMORY, "out of host memory for a list of allocations, %zu bytes",
                           size);
        buffer.entries = (xh_entry *)(taken + 1);
        buffer.names = (char *)(buffer.entries + buffer.entry_capacity);
        *taken = (xh_snapshot){.entries = buffer.entries};
        record(source, &buffer, taken);
        if (buffer.entry_count <= buffer.entry_capacity && buffer.name_bytes <= buffer.name_capacity) {
            taken->entry_count = buffer.entry_count;
            taken->name_bytes = buffer.name_bytes;
            *snapshot = taken;
            return XH_OK;
        }
        xh_host_free(host, taken);
    }
}

xh_result xh_snapshot_allocator(xh_allocator *allocator, xh_snapshot **first)
{
    const xh_host_allocator *host = &allocator->settings.host;
    xh_snapshot **link = first;
    *first = NULL;
    for (xh_pool *pool = xh_next_pool(allocator, NULL); pool != NULL; pool = xh_next_pool(allocator, pool)) {
        const xh_result result = take_snapshot(host, record_pool, pool, xh_record_count(pool), link);
        if (result != XH_OK) {
            xh_leave_pool(pool);
            xh_free_snapshots(host, *first);
            *first = NULL;
            return result;
        }
        link = &(*link)->next;
    }
    return XH_OK;
}

xh_result xh_snapshot_virtual(xh_virtual *space, xh_snapshot **snapshot)
{
    const size_t expected_entries = (size_t)xh_virtual_get_counts(space).allocation_count;
    return take_snapshot(&space->host, record_virtual, space, expected_entries, snapshot);
}

void xh_free_snapshots(const xh_host_allocator *host, xh_snapshot *first)
{
    while (first != NULL) {
        xh_snapshot *next = first->next;
        xh_host_free(host, first);
        first = next;
    }
}
