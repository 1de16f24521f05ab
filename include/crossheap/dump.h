/* A close look at an allocator: detailed statistics, its live allocations, and a JSON dump for tools/viewer.html.
 *
 * These calls take time in proportion to the allocations; xh_get_counts is the one for every frame. They read one pool
 * at a time, and threads that use that pool wait meanwhile. Each pool is seen as it was at one moment. */
#ifndef CROSSHEAP_DUMP_H
#define CROSSHEAP_DUMP_H

#include "allocation.h"
#include "virtual.h"

#ifdef __cplusplus
extern "C" {
#endif

/* "FormatVersion" in a dump. It rises only when a key changes its meaning. */
#define XH_DUMP_FORMAT_VERSION 1

/* counts.block_bytes is counts.allocation_bytes + padding_bytes + free_bytes. The footprint of an allocation is its
 * size and its padding. A smallest or largest of nothing is 0. */
typedef struct xh_statistics {
    xh_counts counts;
    uint64_t padding_bytes; /* taken by allocations beyond their size: rounding and guard margins */
    uint64_t free_bytes;
    uint64_t free_range_count;
    uint64_t smallest_free_range;
    uint64_t largest_free_range; /* far below free_bytes when memory is fragmented */
    uint64_t smallest_footprint;
    uint64_t largest_footprint;
} xh_statistics;

/* Your own pools are included. The indices are those of xh_device_info. */
typedef struct xh_allocator_statistics {
    xh_statistics total;
    xh_statistics heaps[XH_MAX_HEAPS];
    xh_statistics memory_types[XH_MAX_MEMORY_TYPES];
} xh_allocator_statistics;

/* Fills in `statistics`, which the caller owns. Allocates nothing, and fails only for a null pointer. Any thread. */
XH_API xh_result xh_get_statistics(xh_allocator *allocator, xh_allocator_statistics *statistics);

/* The statistics of one pool; all zero for null. Never fails. Any thread. */
XH_API xh_statistics xh_get_pool_statistics(xh_pool *pool);

/* The statistics of a virtual space, as one block; all zero for null. Never fails. Any thread. */
XH_API xh_statistics xh_virtual_get_statistics(xh_virtual *space);

/* A copy of what was known of an allocation. It lasts until the visitor returns. */
typedef struct xh_visit {
    xh_allocation *allocation; /* use it only if you know that it has not been freed since the visit began */
    xh_kind kind;
    uint32_t memory_type;
    uint64_t size;    /* xh_allocation_info.size */
    const char *name; /* "" if it has none */
    void *user_data;
    xh_pool *pool; /* null outside your own pools */
} xh_visit;

/* Return false to end the visit. */
typedef bool (*xh_visitor)(void *context, const xh_visit *visit);

/* Shows every live allocation and alias to `visitor`, in no set order; also those that an uploader, a frame ring or a
 * pass of defragmentation owns. The visitor runs with no lock held and may make any call, xh_free too. What it
 * allocates is not shown. After XH_ERROR_OUT_OF_HOST_MEMORY it has not run at all. Any thread. */
XH_API xh_result xh_visit_allocations(xh_allocator *allocator, xh_visitor visitor, void *context);

typedef enum xh_dump_detail {
    XH_DUMP_MAP = 0, /* the summary, and every block with its allocations and free ranges */
    XH_DUMP_SUMMARY, /* budgets, and statistics for each heap and memory type */
} xh_dump_detail;

/* Describes the allocator as null-terminated UTF-8 JSON, in the format that AMD's GpuMemDumpVis reads too. The caller
 * gives the text to xh_free_dump, before or after destroying the allocator. Any thread. */
XH_API xh_result xh_dump(xh_allocator *allocator, xh_dump_detail detail, char **json);

/* The same for a virtual space, shown as one heap with one block. */
XH_API xh_result xh_virtual_dump(xh_virtual *space, xh_dump_detail detail, char **json);

/* Gives a dump back to the host allocator that it came from. Null is ignored. Never fails. Any thread. */
XH_API void xh_free_dump(char *json);

#ifdef __cplusplus
}
#endif

#endif
