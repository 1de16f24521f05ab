/* Reads a pool or a virtual space at one moment. What it copies out can be formatted, or shown to the user's code, with
 * no lock held. */
#ifndef XH_COMMON_SNAPSHOT_H
#define XH_COMMON_SNAPSHOT_H

#include "common/pool/config.h"
#include "crossheap/dump.h"

typedef enum xh_entry_role {
    XH_ENTRY_BLOCK, /* its ranges follow in address order; the space between them is free */
    XH_ENTRY_RANGE,
    XH_ENTRY_DEDICATED, /* these come after all blocks */
    XH_ENTRY_ALIAS,     /* follows the entry that holds it */
} xh_entry_role;

typedef struct xh_block_entry {
    uint64_t id;
    xh_counts counts;
    uint64_t free_bytes;
    uint64_t free_range_count;
} xh_block_entry;

typedef struct xh_range_entry {
    uint64_t offset;
    uint64_t footprint;
    uint64_t size;
    xh_allocation *allocation; /* null in a virtual space, and for freed memory that aliases keep */
    void *user_data;
    const char *name;
} xh_range_entry;

typedef struct xh_entry {
    uint8_t role;      /* xh_entry_role */
    uint8_t kind;      /* xh_kind */
    uint8_t contents;  /* xh_contents */
    uint8_t dimension; /* xh_dimension, of a texture */
    uint32_t native_usage;
    union {
        xh_block_entry block;
        xh_range_entry range;
    };
} xh_entry;

/* One host allocation holds this, its entries and their names. */
typedef struct xh_snapshot xh_snapshot;
struct xh_snapshot {
    xh_snapshot *next;
    xh_pool *custom_pool; /* which may be gone by now */
    const char *name;
    uint32_t memory_type;
    uint32_t group; /* of a default pool */
    bool is_linear;
    bool holds_slices;
    bool is_mapped;
    uint64_t block_size;
    xh_statistics statistics;
    size_t entry_count;
    size_t name_bytes;
    xh_entry *entries;
};

/* Adds to the total, the heap and the memory type. */
void xh_add_statistics(xh_allocator_statistics *all, const xh_device_info *device, uint32_t memory_type,
                       const xh_statistics *part);

xh_statistics xh_measure_pool(xh_pool *pool);
xh_statistics xh_measure_virtual(xh_virtual *space);

/* One snapshot for each pool, oldest first. */
xh_result xh_snapshot_allocator(xh_allocator *allocator, xh_snapshot **first);
xh_result xh_snapshot_virtual(xh_virtual *space, xh_snapshot **snapshot);
void xh_free_snapshots(const xh_host_allocator *host, xh_snapshot *first);

#endif
