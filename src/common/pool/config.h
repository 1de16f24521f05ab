/* What is fixed about a pool, and the sizes of ranges and blocks that follow from it. Any layer may read this. */
#ifndef XH_COMMON_CONFIG_H
#define XH_COMMON_CONFIG_H

#include "common/device/budget.h"

/* Each memory type has up to one default pool for each xh_contents, and some for slices. Buffers for descriptors
 * take scarce address space, most of all those for samplers, so no other slices go into them. */
enum {
    XH_GROUP_SLICES = XH_CONTENTS_COUNT,
    XH_GROUP_STORAGE_SLICES,
    XH_GROUP_DESCRIPTOR_SLICES,
    XH_GROUP_SAMPLER_SLICES,
    XH_GROUP_COUNT,
};

/* Ranges of up to 64 KiB are rounded up to a size class, so that the thread caches can reuse them. */
enum {
    XH_CLASS_STEP_BITS = 4, /* 16 classes for each power of two: rounding adds 2% on average */
    XH_MAX_CACHED_LOG2 = 16,
    XH_CLASS_COUNT = ((XH_MAX_CACHED_LOG2 - XH_CLASS_STEP_BITS + 1) << XH_CLASS_STEP_BITS) + 1,
};

/* Sizes are padded to their alignment up to this, since nothing could use the free ranges between them. */
#define XH_MAX_PADDING (64 * XH_KIB)

/* Blocks grow up to this size. A driver's time for a block rises with its size, and this one costs under 1 ms. */
#define XH_USUAL_BLOCK_SIZE (32 * XH_MIB)

typedef struct xh_pool_config {
    xh_allocator *allocator;
    uint64_t max_cached_size;               /* 0 where sizes must stay exact, so that nothing is cached */
    uint64_t block_size;                    /* 0: they grow */
    uint64_t alignments[XH_CONTENTS_COUNT]; /* of offsets; at least the granules */
    uint64_t granules[XH_CONTENTS_COUNT];   /* offsets and sizes are multiples: whole atoms, and whole pages */
    uint32_t memory_type;
    uint32_t heap;
    xh_memory_properties properties;
    uint32_t group;
    xh_contents contents; /* XH_CONTENTS_ANY where they may mix */
    xh_algorithm algorithm;
    bool is_custom;
    bool holds_slices;
    bool is_mapped;     /* the CPU can reach its blocks */
    bool lends_mapping; /* its description asked for access by the CPU */
    xh_buffer_usage slice_usage;
    uint32_t min_blocks;
    uint32_t max_blocks;
    uint32_t max_empty_blocks; /* 0: only the heap limits them */
    uint64_t min_block_size;   /* of those that grow, or 0 */
    xh_native_options options;
    const char *name; /* never null. It alone can change, under the pool's lock */
} xh_pool_config;

/* A pool starts with its configuration. */
static inline const xh_pool_config *xh_config_of(const xh_pool *pool)
{
    return (const xh_pool_config *)pool;
}

/* The range that an allocation takes up in one pool. */
typedef struct xh_footprint {
    uint64_t size;
    uint64_t alignment;
    uint64_t counted_size; /* xh_allocation.size */
    bool from_top;
} xh_footprint;

/* The configuration that follows from the device, for a custom pool to change. */
void xh_init_pool_config(xh_pool_config *config, xh_allocator *allocator, uint32_t memory_type, uint32_t group,
                         xh_algorithm algorithm);

/* The largest memory object that the pool's heap can supply. */
uint64_t xh_max_memory_size(const xh_pool_config *config);

/* The pool's blocks are a multiple of this. */
uint64_t xh_block_granularity(const xh_pool_config *config);

/* The largest size that goes into a block when the placement is the library's choice. */
uint64_t xh_max_suballocation(const xh_pool_config *config);

/* The size of the next block of a pool that has `pool_bytes` in blocks, for a range of `needed` bytes. */
uint64_t xh_next_block_size(const xh_pool_config *config, uint64_t pool_bytes, uint64_t needed);

/* The smallest class whose ranges all have at least this size. */
static XH_ALWAYS_INLINE uint32_t xh_class_for(uint64_t size)
{
    return xh_size_step(size - 1, XH_CLASS_STEP_BITS) + 1;
}

/* Rounds a small size up to its class, and a larger one by at most a 256th. Textures of one extent differ by a few KiB
 * from format to format, and the rounding lets each fit the range that any other has freed. */
static XH_ALWAYS_INLINE uint64_t xh_rounded_size(const xh_pool_config *config, uint64_t size)
{
    enum {
        KEPT_BITS = 8
    };
    if (size <= config->max_cached_size)
        return xh_step_size(xh_class_for(size), XH_CLASS_STEP_BITS);
    if (config->max_cached_size == 0 || config->block_size != 0)
        return size;
    return xh_align_up(size, UINT64_C(1) << xh_highest_bit(size >> KEPT_BITS | 1));
}

static XH_ALWAYS_INLINE xh_footprint xh_footprint_in(const xh_pool_config *config, uint64_t size, uint64_t alignment,
                                                     xh_contents contents)
{
    alignment = xh_max(alignment, config->alignments[contents]);
    const uint64_t unit =
        config->max_cached_size != 0 && alignment <= XH_MAX_PADDING ? alignment : config->granules[contents];
    return (xh_footprint){.size = xh_align_up(size, unit), .alignment = alignment};
}

#endif
