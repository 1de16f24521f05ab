#include <stdio.h>

#include "common/stats/dump_map.h"

enum {
    MAX_LINE = 192, /* of a range, but for its name */
    USUAL_LINE = 96,
    USUAL_FREE_LINE = 64,
    USUAL_HEADING = 256, /* of a pool or a block */
};

xh_label xh_memory_type_label(const xh_device_info *device, uint32_t memory_type, const char *suffix)
{
    const char *name = device->memory_types[memory_type].name;
    if (name == NULL)
        return xh_numbered_label("Type ", memory_type, suffix);
    xh_label label;
    (void)snprintf(label.text, sizeof(label.text), "%s%s", name, suffix);
    return label;
}

size_t xh_expected_map_length(const xh_snapshot *first)
{
    size_t length = 0;
    for (const xh_snapshot *snapshot = first; snapshot != NULL; snapshot = snapshot->next) {
        length += (size_t)(1 + snapshot->statistics.counts.block_count) * USUAL_HEADING;
        length += (size_t)snapshot->statistics.free_range_count * USUAL_FREE_LINE;
        length += snapshot->entry_count * USUAL_LINE + 2 * snapshot->name_bytes;
    }
    return length;
}

/* AMD's tool stops at any other word, and at a word of the other API. */
static char *put_type(char *at, xh_api api, const xh_entry *entry)
{
    if (entry->kind == XH_KIND_MEMORY)
        return xh_put(at, "UNKNOWN");
    if (entry->kind == XH_KIND_BUFFER)
        return xh_put(at, "BUFFER");
    if (api == XH_API_VULKAN)
        return entry->contents == XH_CONTENTS_BUFFERS ? xh_put(at, "IMAGE_LINEAR") : xh_put(at, "IMAGE_OPTIMAL");
    if (entry->dimension == XH_DIMENSION_1D)
        return xh_put(at, "TEXTURE1D");
    return entry->dimension == XH_DIMENSION_3D ? xh_put(at, "TEXTURE3D") : xh_put(at, "TEXTURE2D");
}

static void write_allocation(xh_json *json, xh_api api, const xh_entry *entry)
{
    const xh_range_entry *range = &entry->range;
    const bool is_named = range->name[0] != '\0';
    char *at = xh_json_begin_value(json, MAX_LINE + (is_named ? strlen(range->name) * XH_JSON_MAX_ESCAPE : 0));
    if (at == NULL)
        return;
    at = xh_put(at, "{");
    if (entry->role == XH_ENTRY_RANGE)
        at = xh_put(xh_put_number(xh_put(at, "\"Offset\": "), range->offset), ", ");
    at = put_type(xh_put(at, "\"Type\": \""), api, entry);
    at = xh_put_number(xh_put(at, "\", \"Size\": "), range->footprint);
    at = xh_put_number(xh_put(at, ", \"Usage\": "), entry->native_usage);
    if (range->user_data != NULL)
        at = xh_put(xh_put_hex(xh_put(at, ", \"CustomData\": \""), (uintptr_t)range->user_data, 16), "\"");
    if (is_named)
        at = xh_put(xh_put_escaped(xh_put(at, ", \"Name\": \""), range->name), "\"");
    xh_json_end_value(json, xh_put(at, "}"));
}

static void write_free_range(xh_json *json, uint64_t start, uint64_t end)
{
    char *at = start != end ? xh_json_begin_value(json, MAX_LINE) : NULL;
    if (at == NULL)
        return;
    at = xh_put_number(xh_put(at, "{\"Offset\": "), start);
    at = xh_put_number(xh_put(at, ", \"Type\": \"FREE\", \"Size\": "), end - start);
    xh_json_end_value(json, xh_put(at, "}"));
}

/* Gives the entry that follows the block's own. */
static const xh_entry *write_block(xh_json *json, xh_api api, const xh_entry *entry, const xh_entry *last)
{
    const xh_block_entry *block = &entry->block;
    xh_json_open(json, xh_numbered_label("", block->id, "").text, '{');
    xh_json_number(json, "TotalBytes", block->counts.block_bytes);
    xh_json_number(json, "UnusedBytes", block->free_bytes);
    xh_json_number(json, "Allocations", block->counts.allocation_count);
    xh_json_number(json, "UnusedRanges", block->free_range_count);
    xh_json_open(json, "Suballocations", '[');
    uint64_t end = 0;
    for (entry++; entry != last && (entry->role == XH_ENTRY_RANGE || entry->role == XH_ENTRY_ALIAS); entry++) {
        if (entry->role == XH_ENTRY_ALIAS)
            continue;
        write_free_range(json, end, entry->range.offset);
        write_allocation(json, api, entry);
        end = entry->range.offset + entry->range.footprint;
    }
    write_free_range(json, end, block->counts.block_bytes);
    xh_json_close(json, ']');
    xh_json_close(json, '}');
    return entry;
}

static void write_pool_members(xh_json *json, xh_api api, const xh_snapshot *pool)
{
    xh_json_open(json, "Flags", '[');
    if (pool->is_linear)
        xh_json_string(json, NULL, "LINEAR");
    if (pool->holds_slices)
        xh_json_string(json, NULL, "SLICES");
    xh_json_close(json, ']');
    xh_json_number(json, "PreferredBlockSize", pool->block_size);

    const xh_entry *entry = pool->entries;
    const xh_entry *last = entry + pool->entry_count;
    xh_json_open(json, "Blocks", '{');
    while (entry != last && entry->role == XH_ENTRY_BLOCK)
        entry = write_block(json, api, entry, last);
    xh_json_close(json, '}');
    xh_json_open(json, "DedicatedAllocations", '[');
    for (; entry != last; entry++) {
        if (entry->role == XH_ENTRY_DEDICATED)
            write_allocation(json, api, entry);
    }
    xh_json_close(json, ']');
}

/* A memory type has two default pools for the same contents if the CPU uses only part of them. */
static bool has_unmapped_sibling(const xh_snapshot *pool, const xh_snapshot *other)
{
    while (other != NULL && (other == pool || other->custom_pool != NULL || other->is_mapped ||
                             other->memory_type != pool->memory_type || other->group != pool->group))
        other = other->next;
    return pool->is_mapped && other != NULL;
}

static void write_default_pools(xh_json *json, const xh_device_info *device, const xh_snapshot *first)
{
    static const char *const suffixes[XH_GROUP_COUNT] = {
        [XH_CONTENTS_ANY] = "",
        [XH_CONTENTS_BUFFERS] = " - Buffers",
        [XH_CONTENTS_TEXTURES] = " - Textures",
        [XH_CONTENTS_TARGETS] = " - Textures RT/DS",
        [XH_GROUP_SLICES] = " - Slices",
        [XH_GROUP_STORAGE_SLICES] = " - Storage slices",
        [XH_GROUP_DESCRIPTOR_SLICES] = " - Descriptor slices",
        [XH_GROUP_SAMPLER_SLICES] = " - Sampler descriptor slices",
    };
    xh_json_open(json, "DefaultPools", '{');
    for (const xh_snapshot *pool = first; pool != NULL; pool = pool->next) {
        if (pool->custom_pool != NULL)
            continue;
        xh_label suffix;
        (void)snprintf(suffix.text, sizeof suffix.text, "%s%s%s%s", suffixes[pool->group],
                       has_unmapped_sibling(pool, first) ? " - Mapped" : "", pool->name[0] != '\0' ? " - " : "",
                       pool->name);
        xh_json_open(json, xh_memory_type_label(device, pool->memory_type, suffix.text).text, '{');
        write_pool_members(json, device->api, pool);
        xh_json_close(json, '}');
    }
    xh_json_close(json, '}');
}

/* Each name starts with a number, since AMD's tool keeps only one of two pools of the same name. */
static void write_custom_pools(xh_json *json, const xh_device_info *device, const xh_snapshot *first, uint32_t type)
{
    uint64_t count = 0;
    for (const xh_snapshot *pool = first; pool != NULL; pool = pool->next) {
        if (pool->custom_pool == NULL || pool->memory_type != type)
            continue;
        if (count == 0)
            xh_json_open(json, xh_memory_type_label(device, type, "").text, '[');
        xh_json_open(json, NULL, '{');
        xh_json_key(json, "Name");
        xh_json_joined(json, xh_numbered_label("", count++, pool->name[0] != '\0' ? " - " : "").text, pool->name);
        write_pool_members(json, device->api, pool);
        xh_json_close(json, '}');
    }
    if (count != 0)
        xh_json_close(json, ']');
}

void xh_write_map(xh_json *json, const xh_device_info *device, const xh_snapshot *first)
{
    write_default_pools(json, device, first);
    xh_json_open(json, "CustomPools", '{');
    for (uint32_t type = 0; type < device->memory_type_count; type++)
        write_custom_pools(json, device, first, type);
    xh_json_close(json, '}');
}
