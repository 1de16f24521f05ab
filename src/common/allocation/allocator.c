/* The allocator's life. */
#include "common/allocation/allocator.h"

#include "common/allocation/free.h"
#include "common/allocation/pending.h"
#include "common/device/ranking.h"
#include "common/pool/label.h"
#include "common/pool/registry.h"
#include "common/pool/wrapped.h"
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
    if (settings->max_block_size != 0 && settings->block_size > settings->max_block_size)
        return XH_FAIL(XH_ERROR_CONFLICT, "settings.block_size is above settings.max_block_size");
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
    created->is_watched = created->is_debugging || settings->on_allocation != NULL;
    created->budgets = xh_host_allocate(&host, sizeof *created->budgets);
    created->pools = created->budgets != NULL ? xh_new_registry(&host) : NULL;
    if (created->pools == NULL || !xh_create_pending_table(created)) {
        if (created->pools != NULL)
            xh_delete_registry(created, NULL);
        xh_host_free(&host, created->budgets);
        xh_host_free(&host, created);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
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

void xh_start_allocator(xh_allocator *allocator)
{
    xh_device_info *info = &allocator->device.info;
    info->max_allocation_size = xh_min(info->max_allocation_size, XH_MAX_SIZE / 2);
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        allocator->group_by_contents[contents] = (uint8_t)group_of(&allocator->device, (xh_contents)contents);
    for (xh_buffer_usage usage = 0; usage <= XH_PLAIN_BUFFER_USAGE; usage++)
        allocator->slice_rules[usage] = xh_slice_rule_for(allocator, usage);
    allocator->names_natively = allocator->device.has_object_names && !allocator->settings.no_native_names;
    allocator->has_hooks = allocator->is_watched || allocator->names_natively;
    xh_rank_common_intents(allocator);
    xh_start_budgets(allocator);
}

static void report_leak(const xh_allocation *allocation)
{
    static const char *const kinds[] = {"memory", "buffer", "texture"};
    const xh_block *block = xh_block_of(allocation);
    if (*xh_name_of(allocation) == '\0')
        xh_log(block->allocator, XH_LOG_WARNING, "leaked %s in memory type %" PRIu32, xh_label_of(allocation),
               block->memory_type);
    else
        xh_log(block->allocator, XH_LOG_WARNING, "leaked %s of %" PRIu64 " bytes in memory type %" PRIu32 ": %s",
               kinds[allocation->kind], allocation->size, block->memory_type, xh_label_of(allocation));
}

static void free_leaked_wrapper(xh_allocation *allocation)
{
    xh_log(xh_allocator_of(allocation), XH_LOG_WARNING, "leaked wrapper of a %s: %s",
           allocation->kind == XH_KIND_BUFFER ? "buffer" : "texture", xh_label_of(allocation));
    xh_free(allocation);
}

static uint64_t free_leaks(xh_pool *pool)
{
    return xh_free_all(pool, report_leak);
}

uint64_t xh_destroy_allocator(xh_allocator *allocator)
{
    if (allocator == NULL)
        return 0;
    xh_destroy_pending_table(allocator);
    uint64_t leaks = xh_delete_wrapped(allocator, free_leaked_wrapper);
    leaks += xh_delete_registry(allocator, free_leaks);
    allocator->backend->destroy_sharing(allocator);
    if (allocator->backend->destroy != NULL)
        allocator->backend->destroy(allocator);
    const xh_host_allocator host = allocator->settings.host;
    xh_host_free(&host, allocator->budgets);
    xh_host_free(&host, allocator);
    return leaks;
}

const xh_device_info *xh_get_device_info(const xh_allocator *allocator)
{
    return allocator != NULL ? &allocator->device.info : NULL;
}

uint64_t xh_trim(xh_allocator *allocator)
{
    if (allocator == NULL)
        return 0;
    xh_poll_pending(allocator);
    return xh_trim_heap(allocator, XH_ALL_HEAPS);
}
