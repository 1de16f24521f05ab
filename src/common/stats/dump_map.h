/* The part of the JSON dump that lists pools, blocks and allocations. docs/wire-formats.md describes the format, which
 * is AMD's GpuMemDump. */
#ifndef XH_COMMON_DUMP_MAP_H
#define XH_COMMON_DUMP_MAP_H

#include "common/stats/json_writer.h"
#include "common/stats/snapshot.h"

typedef struct xh_label {
    char text[96];
} xh_label;

/* As "Heap 1". Both texts are short literals. */
static inline xh_label xh_numbered_label(const char *prefix, uint64_t number, const char *suffix)
{
    xh_label label;
    *xh_put(xh_put_number(xh_put(label.text, prefix), number), suffix) = '\0';
    return label;
}

/* The key of a memory type: "Type 1" on Vulkan, "UPLOAD" on D3D12. */
xh_label xh_memory_type_label(const xh_device_info *device, uint32_t memory_type, const char *suffix);

/* About how long the map will be. */
size_t xh_expected_map_length(const xh_snapshot *first);

/* Writes "DefaultPools" and "CustomPools". */
void xh_write_map(xh_json *json, const xh_device_info *device, const xh_snapshot *first);

#endif
