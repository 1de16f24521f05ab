/* The JSON dump: its public calls, and its summary of heaps and memory types. */
#include "common/os/platform.h"
#include "common/stats/dump_map.h"
#include "common/suballoc/virtual.h"
#include "common/util/error.h"
#include "crossheap/budget.h"

/* All that a dump tells. The statistics come from the snapshots where there are any, so the two always agree. */
typedef struct report {
    const xh_device_info *device;
    bool is_virtual;
    xh_dump_detail detail;
    xh_budget budgets[XH_MAX_HEAPS];
    xh_allocator_statistics statistics;
    xh_snapshot *snapshots;
} report;

static void write_general(xh_json *json, const report *contents)
{
    xh_json_open(json, "General", '{');
    xh_json_string(json, "API", contents->device->api == XH_API_D3D12 ? "Direct3D 12" : "Vulkan");
    xh_json_string(json, "GPU", contents->device->name);
    xh_json_string(json, "Allocator", "crossheap");
    xh_json_number(json, "FormatVersion", XH_DUMP_FORMAT_VERSION);
    /* The viewer orders two dumps by this, since copying a file changes the file's own time. */
    xh_json_number(json, "UnixTimeMicroseconds", xh_unix_time_us());
    xh_json_number(json, "PaddingBytes", contents->statistics.total.padding_bytes);
    if (contents->is_virtual)
        xh_json_bool(json, "Virtual", true);
    else
        xh_json_bool(json, "EstimatedBudget", !contents->device->has_budget);
    xh_json_close(json, '}');
}

/* The format has no place for an allocation's padding, so sizes are footprints throughout. */
static void write_statistics(xh_json *json, const char *key, const xh_statistics *statistics)
{
    xh_json_open(json, key, '{');
    xh_json_number(json, "BlockCount", statistics->counts.block_count);
    xh_json_number(json, "BlockBytes", statistics->counts.block_bytes);
    xh_json_number(json, "AllocationCount", statistics->counts.allocation_count);
    xh_json_number(json, "AllocationBytes", statistics->counts.allocation_bytes + statistics->padding_bytes);
    xh_json_number(json, "UnusedRangeCount", statistics->free_range_count);
    if (statistics->counts.allocation_count != 0) {
        xh_json_number(json, "AllocationSizeMin", statistics->smallest_footprint);
        xh_json_number(json, "AllocationSizeMax", statistics->largest_footprint);
    }
    if (statistics->free_range_count != 0) {
        xh_json_number(json, "UnusedRangeSizeMin", statistics->smallest_free_range);
        xh_json_number(json, "UnusedRangeSizeMax", statistics->largest_free_range);
    }
    xh_json_close(json, '}');
}

static void write_flags(xh_json *json, xh_memory_properties properties)
{
    static const struct {
        xh_memory_properties bit;
        const char *name;
    } flags[] = {
        {XH_MEMORY_DEVICE_LOCAL, "DEVICE_LOCAL"},
        {XH_MEMORY_HOST_VISIBLE, "HOST_VISIBLE"},
        {XH_MEMORY_HOST_COHERENT, "HOST_COHERENT"},
        {XH_MEMORY_HOST_CACHED, "HOST_CACHED"},
        {XH_MEMORY_LAZY, "LAZILY_ALLOCATED"},
        {XH_MEMORY_PROTECTED, "PROTECTED"},
        {XH_MEMORY_DEVICE_COHERENT, "DEVICE_COHERENT_AMD"},
        {XH_MEMORY_DEVICE_UNCACHED, "DEVICE_UNCACHED_AMD"},
        {XH_MEMORY_EXOTIC, "EXOTIC"},
    };
    xh_json_open(json, "Flags", '[');
    for (size_t i = 0; i < XH_COUNT_OF(flags); i++) {
        if ((properties & flags[i].bit) != 0)
            xh_json_string(json, NULL, flags[i].name);
    }
    xh_json_close(json, ']');
}

static void write_heap(xh_json *json, const report *contents, uint32_t heap)
{
    const xh_device_info *device = contents->device;
    xh_json_open(json, xh_numbered_label("Heap ", heap, "").text, '{');
    write_flags(json, device->heaps[heap].device_local ? XH_MEMORY_DEVICE_LOCAL : 0);
    if (device->heaps[heap].size != 0)
        xh_json_number(json, "Size", device->heaps[heap].size);
    xh_json_open(json, "Budget", '{');
    xh_json_number(json, "BudgetBytes", contents->budgets[heap].budget);
    xh_json_number(json, "UsageBytes", contents->budgets[heap].usage);
    xh_json_close(json, '}');
    write_statistics(json, "Stats", &contents->statistics.heaps[heap]);
    xh_json_open(json, "MemoryPools", '{');
    for (uint32_t type = 0; type < device->memory_type_count; type++) {
        if (device->memory_types[type].heap != heap)
            continue;
        xh_json_open(json, xh_memory_type_label(device, type, "").text, '{');
        write_flags(json, device->memory_types[type].properties);
        write_statistics(json, "Stats", &contents->statistics.memory_types[type]);
        xh_json_close(json, '}');
    }
    xh_json_close(json, '}');
    xh_json_close(json, '}');
}

/* Also frees the snapshots. */
static xh_result write_report(const xh_host_allocator *host, report *contents, char **text)
{
    for (const xh_snapshot *snapshot = contents->snapshots; snapshot != NULL; snapshot = snapshot->next)
        xh_add_statistics(&contents->statistics, contents->device, snapshot->memory_type, &snapshot->statistics);

    enum {
        SECTION_LENGTH = 640
    };
    const size_t sections = 2 + contents->device->heap_count + contents->device->memory_type_count;
    xh_json json = xh_json_start(host, sections * SECTION_LENGTH + xh_expected_map_length(contents->snapshots));
    xh_json_open(&json, NULL, '{');
    write_general(&json, contents);
    write_statistics(&json, "Total", &contents->statistics.total);
    xh_json_open(&json, "MemoryInfo", '{');
    for (uint32_t heap = 0; heap < contents->device->heap_count; heap++)
        write_heap(&json, contents, heap);
    xh_json_close(&json, '}');
    if (contents->detail == XH_DUMP_MAP)
        xh_write_map(&json, contents->device, contents->snapshots);
    xh_json_close(&json, '}');
    xh_free_snapshots(host, contents->snapshots);
    return xh_json_finish(&json, text);
}

static xh_result check_arguments(xh_dump_detail detail, char **json)
{
    if (json == NULL)
        return XH_FAIL_NULL("json");
    *json = NULL;
    if (detail != XH_DUMP_MAP && detail != XH_DUMP_SUMMARY)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "detail is %d, which is no xh_dump_detail", (int)detail);
    return XH_OK;
}

xh_result xh_dump(xh_allocator *allocator, xh_dump_detail detail, char **json)
{
    xh_result result = check_arguments(detail, json);
    if (result != XH_OK)
        return result;
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");

    report contents = {.device = &allocator->device.info, .detail = detail};
    result = detail == XH_DUMP_MAP ? xh_snapshot_allocator(allocator, &contents.snapshots)
                                   : xh_get_statistics(allocator, &contents.statistics);
    if (result != XH_OK)
        return result;
    for (uint32_t heap = 0; heap < contents.device->heap_count; heap++)
        contents.budgets[heap] = xh_get_budget(allocator, heap);
    return write_report(&allocator->settings.host, &contents, json);
}

xh_result xh_virtual_dump(xh_virtual *space, xh_dump_detail detail, char **json)
{
    xh_result result = check_arguments(detail, json);
    if (result != XH_OK)
        return result;
    if (space == NULL)
        return XH_FAIL_NULL("space");

    /* The format demands one of two APIs. */
    xh_device_info device = {.api = XH_API_VULKAN, .name = "virtual space", .heap_count = 1, .memory_type_count = 1};
    report contents = {.device = &device, .is_virtual = true, .detail = detail};
    if (detail == XH_DUMP_MAP) {
        result = xh_snapshot_virtual(space, &contents.snapshots);
        if (result != XH_OK)
            return result;
    } else {
        const xh_statistics statistics = xh_measure_virtual(space);
        xh_add_statistics(&contents.statistics, &device, 0, &statistics);
    }
    const xh_counts counts =
        (contents.snapshots != NULL ? contents.snapshots->statistics : contents.statistics.total).counts;
    device.heaps[0].size = counts.block_bytes;
    contents.budgets[0] = (xh_budget){.budget = counts.block_bytes, .usage = counts.allocation_bytes};
    return write_report(&space->host, &contents, json);
}

void xh_free_dump(char *json)
{
    xh_json_free(json);
}
