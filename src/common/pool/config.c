#include "common/pool/config.h"

#define MIN_BLOCK_SIZE (4 * XH_MIB)
#define MIN_SLICE_BLOCK_SIZE XH_MIB /* slices are for saving memory */
#define MAX_SUBALLOCATION (128 * XH_MIB)
#define BLOCK_SIZE_UNIT (64 * XH_KIB)

enum {
    BLOCKS_IN_POOL = 16,       /* the unused end of the newest block then wastes 6% at most */
    BLOCKS_IN_HUGE_POOL = 256, /* keeps a pool of 100 GiB under a quarter of the usual 4,096 memory objects */
    BLOCKS_IN_HEAP = 16,
};

static xh_buffer_usage slice_usage_of(const xh_device_traits *device, uint32_t group)
{
    xh_buffer_usage usage = device->slice_usage;
    if (device->separates_storage && group != XH_GROUP_STORAGE_SLICES)
        usage &= ~(xh_buffer_usage)(XH_BUFFER_STORAGE | XH_BUFFER_SCRATCH);
    if (group == XH_GROUP_SAMPLER_SLICES)
        return usage;
    return usage & ~(group == XH_GROUP_DESCRIPTOR_SLICES ? XH_BUFFER_SAMPLER_DESCRIPTORS : XH_DESCRIPTOR_USAGE);
}

void xh_init_pool_config(xh_pool_config *config, xh_allocator *allocator, uint32_t memory_type, uint32_t group,
                         xh_algorithm algorithm)
{
    const xh_device_traits *device = &allocator->device;
    const xh_memory_type_info *type = &device->info.memory_types[memory_type];
    config->allocator = allocator;
    config->max_cached_size =
        algorithm == XH_ALGORITHM_GENERAL && !allocator->is_debugging ? UINT64_C(1) << XH_MAX_CACHED_LOG2 : 0;
    config->block_size = 0;
    config->memory_type = memory_type;
    config->heap = type->heap;
    config->properties = type->properties;
    config->group = group;
    config->algorithm = algorithm;
    config->is_custom = false;
    config->holds_slices = group >= XH_GROUP_SLICES;
    config->is_mapped = (type->properties & XH_MEMORY_HOST_VISIBLE) != 0;
    config->lends_mapping = false;
    config->min_blocks = 0;
    config->max_blocks = UINT32_MAX;
    config->max_empty_blocks = 0;
    config->min_block_size = 0;
    config->options = (xh_native_options){0};
    config->name = "";
    if (config->holds_slices) {
        config->contents = XH_CONTENTS_BUFFERS;
        config->slice_usage = slice_usage_of(device, group);
    } else {
        const bool is_confined = device->separates_contents || group == XH_CONTENTS_BUFFERS;
        config->contents = is_confined ? (xh_contents)group : XH_CONTENTS_ANY;
        config->slice_usage = 0;
    }

    /* Whole atoms let a range be flushed or invalidated without touching its neighbours. */
    const xh_memory_properties coherence = XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT;
    const uint64_t atom = (type->properties & coherence) == XH_MEMORY_HOST_VISIBLE ? device->atom_size : 1;
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++) {
        /* If all but buffers take whole pages, no page holds both, and buffers still pack tightly. */
        const bool needs_pages = group == XH_CONTENTS_ANY && contents != XH_CONTENTS_BUFFERS;
        config->granules[contents] = xh_max(atom, needs_pages ? device->neighbour_granularity : 1);
        config->alignments[contents] = config->granules[contents];
    }
}

uint64_t xh_max_memory_size(const xh_pool_config *config)
{
    const xh_device_info *info = &config->allocator->device.info;
    const uint64_t heap_size = info->heaps[config->heap].size;
    return xh_min(info->max_allocation_size, heap_size != 0 ? heap_size : UINT64_MAX);
}

uint64_t xh_block_granularity(const xh_pool_config *config)
{
    /* Drivers pad a buffer to its alignment, which must not make a block of slices larger than was counted. */
    return xh_max(config->allocator->device.block_granularity, config->holds_slices ? BLOCK_SIZE_UNIT : 1);
}

static uint64_t under_ceiling(const xh_pool_config *config, uint64_t size)
{
    const uint64_t ceiling = config->allocator->settings.max_block_size;
    return ceiling != 0 ? xh_min(size, ceiling) : size;
}

static uint64_t share_of_heap(const xh_pool_config *config)
{
    const uint64_t share = xh_heap_at(config->allocator, config->heap)->size / BLOCKS_IN_HEAP;
    return xh_min(xh_align_up(share, BLOCK_SIZE_UNIT), xh_max_memory_size(config));
}

uint64_t xh_max_suballocation(const xh_pool_config *config)
{
    if (config->block_size != 0)
        return xh_min(config->block_size, xh_max_memory_size(config)) / 2;
    return xh_max(under_ceiling(config, xh_min(MAX_SUBALLOCATION, share_of_heap(config))), config->min_block_size / 2);
}

/* A sixteenth of the pool, within bounds. */
static uint64_t growing_block_size(const xh_pool_config *config, uint64_t pool_bytes, uint64_t needed)
{
    const uint64_t least = config->holds_slices ? MIN_SLICE_BLOCK_SIZE : MIN_BLOCK_SIZE;
    const uint64_t most = xh_max(XH_USUAL_BLOCK_SIZE, pool_bytes / BLOCKS_IN_HUGE_POOL);
    const uint64_t share = xh_align_down(xh_min(pool_bytes / BLOCKS_IN_POOL, most), XH_MIB);
    const uint64_t size = xh_min(xh_max(share, least), share_of_heap(config));
    if (needed <= size / 8)
        return size;
    /* Large resources come in sets of one size, so the nearest multiple of it leaves no unusable end. */
    return xh_align_up(xh_max((size + needed / 2) / needed, 1) * needed, BLOCK_SIZE_UNIT);
}

static uint64_t in_whole_steps(const xh_pool_config *config, uint64_t size)
{
    const uint64_t step = config->holds_slices ? 0 : config->allocator->device.block_steps[config->contents];
    return step != 0 ? xh_align_up(size, step) : size;
}

uint64_t xh_next_block_size(const xh_pool_config *config, uint64_t pool_bytes, uint64_t needed)
{
    uint64_t size = config->block_size;
    if (size == 0)
        size =
            xh_max(under_ceiling(
                       config, in_whole_steps(config, xh_max(growing_block_size(config, pool_bytes, needed), needed))),
                   config->min_block_size);
    return xh_max(xh_min(size, xh_max_memory_size(config)), needed);
}
