/* The allocator's life, its counts and its log. */
#include <stdarg.h>
#include <stdio.h>

#include "common/allocation/pending.h"
#include "common/device/ranking.h"
#include "common/pool/lanes.h"
#include "common/util/error.h"
#include "common/util/host.h"

enum {
    MAX_GUARD_BYTES = 65536,
    MIN_SLICE_ALIGNMENT = 16, /* suits any vertex, index or indirect data, and copies */
    /* Up to here, padding textures to whole pages wastes less than blocks of their own would. */
    MAX_PADDED_GRANULARITY = 1024,
};

xh_result xh_new_allocator(const xh_backend *backend, const xh_allocator_settings *settings, size_t size,
                           xh_allocator **allocator)
{
    *allocator = NULL;
    if (settings->debug.guard_bytes > MAX_GUARD_BYTES)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "settings.debug.guard_bytes is %" PRIu32 ", above %d",
                       settings->debug.guard_bytes, MAX_GUARD_BYTES);
    if (settings->block_size > XH_MAX_SIZE)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "settings.block_size is %" PRIu64 ", above 2^63", settings->block_size);
    xh_host_allocator host;
    const xh_result result = xh_resolve_host(&settings->host, &host);
    if (result != XH_OK)
        return result;
    xh_allocator *created = xh_host_allocate(&host, size);
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    created->backend = backend;
    created->settings = *settings;
    created->settings.host = host;
    const xh_debug_desc *debug = &settings->debug;
    created->is_debugging = debug->guard_bytes != 0 || debug->fill || debug->dedicated || debug->track_frees;
    if (!xh_create_pending_table(created)) {
        xh_host_free(&host, created);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    xh_mutex_init(&created->paging_mutex);
    *allocator = created;
    return XH_OK;
}

static xh_contents group_of(const xh_device_traits *device, xh_contents contents)
{
    if (device->separates_contents)
        return contents;
    if (device->neighbour_granularity <= MAX_PADDED_GRANULARITY)
        return XH_CONTENTS_ANY;
    return contents == XH_CONTENTS_TARGETS ? XH_CONTENTS_TEXTURES : contents;
}

static xh_slice_rule slice_rule_for(const xh_allocator *allocator, xh_buffer_usage usage)
{
    const xh_device_traits *device = &allocator->device;
    uint64_t alignment = MIN_SLICE_ALIGNMENT;
    alignment = xh_max(alignment, (usage & XH_BUFFER_UNIFORM) != 0 ? device->uniform_alignment : 1);
    alignment = xh_max(alignment, (usage & XH_BUFFER_STORAGE) != 0 ? device->storage_alignment : 1);
    alignment = xh_max(alignment, (usage & XH_BUFFER_TEXEL) != 0 ? device->texel_alignment : 1);
    return (xh_slice_rule){(uint32_t)alignment, allocator->backend->slice_memory_types(allocator, usage)};
}

void xh_start_allocator(xh_allocator *allocator)
{
    xh_device_info *info = &allocator->device.info;
    info->max_allocation_size = xh_min(info->max_allocation_size, XH_MAX_SIZE / 2);
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        allocator->group_by_contents[contents] = (uint8_t)group_of(&allocator->device, (xh_contents)contents);
    for (xh_buffer_usage usage = 0; usage <= XH_ALL_BUFFER_USAGE; usage++)
        allocator->slice_rules[usage] = slice_rule_for(allocator, usage);
    xh_rank_common_intents(allocator);
    xh_open_ledger(allocator);
}

static void report_leak(const xh_allocation *allocation)
{
    static const char *const kinds[] = {"memory", "buffer", "texture"};
    xh_log(xh_allocator_of(allocation), XH_LOG_WARNING,
           "leaked %s of %" PRIu64 " bytes in memory type %" PRIu32 ": \"%s\"", kinds[allocation->kind],
           allocation->size, xh_block_of(allocation)->pool->memory_type, xh_name_of(allocation));
}

uint64_t xh_destroy_allocator(xh_allocator *allocator)
{
    if (allocator == NULL)
        return 0;
    xh_store_pointer(&allocator->newest_tally, NULL); /* a callback may still ask for counts */
    xh_destroy_pending_table(allocator);
    uint64_t leaks = 0;
    while (allocator->first_pool != NULL) {
        xh_pool *pool = allocator->first_pool;
        leaks += xh_free_all(pool, report_leak);
        allocator->first_pool = pool->next;
        xh_delete_pool(pool);
    }
    xh_destroy_sharing(allocator);
    allocator->backend->destroy(allocator);
    xh_mutex_destroy(&allocator->paging_mutex);
    const xh_host_allocator host = allocator->settings.host;
    xh_host_free(&host, allocator);
    return leaks;
}

const xh_device_info *xh_get_device_info(const xh_allocator *allocator)
{
    return allocator != NULL ? &allocator->device.info : NULL;
}

static XH_ALWAYS_INLINE xh_counts add_default_pools(const xh_allocator *allocator, uint32_t heap, xh_counts counts)
{
    uint64_t count = 0;
    uint64_t bytes = 0;
    for (const xh_tally *tally = xh_load_pointer(&allocator->newest_tally); tally != NULL; tally = tally->older) {
        if (heap == XH_ALL_HEAPS || heap == tally->heap) {
            count += xh_load_u64(&tally->count);
            bytes += xh_load_u64(&tally->bytes);
        }
    }
    xh_add_sum_of_tallies(&counts, count, bytes);
    if (heap == XH_ALL_HEAPS) {
        counts.block_count = xh_load_u32(&allocator->memory_object_count);
        counts.block_bytes = xh_load_u64(&allocator->block_bytes);
    } else if (heap < allocator->device.info.heap_count) {
        counts.block_count = xh_load_u64(&allocator->heaps[heap].block_count);
        counts.block_bytes = xh_load_u64(&allocator->heaps[heap].block_bytes);
    }
    return counts;
}

static XH_NEVER_INLINE xh_counts count_all_pools(xh_allocator *allocator, uint32_t heap)
{
    xh_counts counts = {0};
    xh_acquire_lock(&allocator->registry_lock);
    for (const xh_pool *pool = allocator->first_pool; pool != NULL; pool = pool->next) {
        if (pool->is_custom && (heap == XH_ALL_HEAPS || heap == pool->heap))
            xh_count_allocations(pool, &counts);
    }
    xh_release_lock(&allocator->registry_lock);
    return add_default_pools(allocator, heap, counts);
}

xh_counts xh_get_counts(xh_allocator *allocator, uint32_t heap)
{
    if (allocator == NULL)
        return (xh_counts){0};
    if (xh_load_u32(&allocator->custom_pool_count) != 0)
        return count_all_pools(allocator, heap);
    return heap == XH_ALL_HEAPS ? add_default_pools(allocator, XH_ALL_HEAPS, (xh_counts){0})
                                : add_default_pools(allocator, heap, (xh_counts){0});
}

uint64_t xh_trim(xh_allocator *allocator)
{
    if (allocator == NULL)
        return 0;
    const uint64_t bytes = xh_trim_heap(allocator, XH_ALL_HEAPS);
    if (allocator->backend->trim != NULL)
        allocator->backend->trim(allocator);
    return bytes;
}

void xh_log(const xh_allocator *allocator, xh_log_level level, const char *format, ...)
{
    if (allocator->settings.log == NULL)
        return;
    char message[XH_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    xh_tidy_message(message);
    allocator->settings.log(allocator->settings.context, level, message);
}
