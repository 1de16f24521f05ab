/* Pools: blocks of one memory type with their own sizes, bounds and algorithm. Name one in xh_allocation_desc.pool. */
#ifndef CROSSHEAP_POOL_H
#define CROSSHEAP_POOL_H

#include "allocation.h"
#include "virtual.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_pool_desc {
    /* What it is for: a typical buffer, a typical texture, or neither and `contents`. Only D3D12 heap tier 1 holds the
     * pool to that; elsewhere it takes any resource that its memory type suits. */
    const xh_buffer_desc *buffer;
    const xh_texture_desc *texture;
    xh_contents contents;
    /* These choose the memory type as in xh_allocation_desc. One bit in memory_types names an exact type. */
    xh_access access;
    xh_location location;
    xh_memory_properties required;
    xh_memory_properties preferred;
    uint32_t memory_types;

    xh_algorithm algorithm;
    bool slices;         /* each block is one buffer, and every allocation a slice of it */
    uint64_t block_size; /* Default: blocks grow, and large resources are dedicated */
    uint32_t min_blocks; /* created at once, and always kept */
    uint32_t max_blocks; /* Default: no bound. 1 makes a linear pool a true ring */
    uint64_t alignment;  /* of every allocation, a power of two */
    xh_priority priority;
    const char *name;        /* UTF-8, copied */
    uint64_t min_block_size; /* where growing blocks start. Not with block_size. Default: 4 MiB */
    /* The most empty blocks that it keeps beyond min_blocks, within settings.max_empty_bytes. A linear pool also gives
     * them up once it has shrunk by a quarter of a block. Default: no limit of its own */
    uint32_t max_empty_blocks;
} xh_pool_desc;

typedef struct xh_pool_info {
    uint32_t memory_type;
    const char *name; /* "" if it has none; the pool owns it, until it is renamed */
    xh_counts counts;
} xh_pool_info;

/* Creates a pool in the best memory type that can supply its min_blocks. It lasts until xh_destroy_pool or the end of
 * the allocator. Fails as xh_allocate does, and with XH_ERROR_TOO_LARGE for min_blocks above 65536. Any thread. */
XH_API xh_result xh_create_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_pool **pool);

/* Destroys a pool whose allocations are all freed, or given to a deferred free. Its blocks go back once crossheap's
 * pending work on them is over. XH_ERROR_IN_USE, with nothing changed, while it has other allocations or is being
 * defragmented. Null is ignored. No other thread may be allocating from it. */
XH_API xh_result xh_destroy_pool(xh_pool *pool);

/* Frees all the pool's allocations and their aliases at once, as xh_free does; one that has a deferred free still waits
 * for that. Null is ignored. Never fails. Other threads may defragment or dump the pool meanwhile, but must not
 * allocate from it or use its allocations. */
XH_API void xh_reset_pool(xh_pool *pool);

/* The pool's memory type, name and counts; all zero for null. Cheap enough for every frame. Any thread. */
XH_API xh_pool_info xh_get_pool_info(xh_pool *pool);

/* Copies a new name; null removes it. After XH_ERROR_OUT_OF_HOST_MEMORY the old name stays. Any thread, but not while
 * another uses the name from xh_get_pool_info. */
XH_API xh_result xh_set_pool_name(xh_pool *pool, const char *name);

/* Changes the priority of the pool's blocks, present and future. A dedicated allocation that exists keeps its own: see
 * xh_set_priority. XH_ERROR_UNSUPPORTED without xh_device_info.has_repriority. Any thread. */
XH_API xh_result xh_set_pool_priority(xh_pool *pool, xh_priority priority);

#ifdef __cplusplus
}
#endif

#endif
