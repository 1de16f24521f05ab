/* The short way to an allocation, for the usual description when the best memory type has room. Where it gives null,
 * the full way decides, and explains what is wrong. Where it does not, the full way would have chosen the same. */
#ifndef XH_COMMON_QUICK_H
#define XH_COMMON_QUICK_H

#include "common/allocation/describe.h"
#include "common/allocation/plan.h"

static XH_ALWAYS_INLINE uint32_t xh_traits_for(const xh_allocation_desc *desc, bool is_mappable)
{
    return (is_mappable ? XH_TRAIT_MAPPABLE : 0U) | (is_mappable && desc->mapped ? XH_TRAIT_ALWAYS_MAPPED : 0U) |
           (desc->shared ? XH_TRAIT_SHARED : 0U) | (desc->can_alias ? XH_TRAIT_CAN_ALIAS : 0U);
}

/* The last step of either way: from here on, other threads may look at the record. */
static XH_ALWAYS_INLINE void xh_go_live(xh_allocation *allocation, const xh_allocation_desc *desc)
{
    allocation->user_data = desc->user_data;
    xh_store_u32(&allocation->status, XH_STATUS_LIVE | (desc->pinned ? XH_STATUS_PINNED : 0U));
}

/* Whether a description is valid, and leaves the choice of memory as the allocator's tables have it. */
static XH_ALWAYS_INLINE bool xh_is_plain(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                         xh_placement placement)
{
    const uint64_t unusual = (uint32_t)desc->access / XH_ACCESS_COUNT | (uint32_t)desc->priority | desc->preferred |
                             (desc->required & ~(uint32_t)XH_MEMORY_DEVICE_LOCAL) |
                             (desc->alignment & (desc->alignment - 1));
    const bool has_switch =
        desc->shared | desc->can_alias | desc->from_top | desc->no_new_block | allocator->is_debugging;
    const bool is_placed = desc->placement == placement ||
                           (placement == XH_PLACEMENT_AUTO && desc->placement == XH_PLACEMENT_SUBALLOCATED);
    const bool has_plain_pool =
        desc->pool == NULL || (placement == XH_PLACEMENT_AUTO && desc->pool->allocator == allocator &&
                               desc->pool->max_cached_size != 0 && !desc->pool->holds_slices);
    return unusual == 0 && !has_switch && is_placed && has_plain_pool && (uint32_t)desc->location < XH_LOCATION_COUNT &&
           (!desc->mapped || desc->access != XH_ACCESS_NONE);
}

/* Whether a description says no more than where and how the memory is used. */
static XH_ALWAYS_INLINE bool xh_is_brief(const xh_allocation_desc *desc)
{
    return ((uint32_t)desc->priority | desc->required | desc->preferred | desc->memory_types | desc->alignment |
            (uintptr_t)desc->pool | (uintptr_t)desc->name |
            (uint32_t)(desc->shared | desc->no_new_block | desc->can_alias | desc->from_top)) == 0;
}

/* A copy of such a description, whose zeros the compiler can see. */
static XH_ALWAYS_INLINE xh_allocation_desc xh_brief_copy(const xh_allocation_desc *desc)
{
    return (xh_allocation_desc){.access = desc->access,
                                .location = desc->location,
                                .placement = desc->placement,
                                .mapped = desc->mapped,
                                .pinned = desc->pinned,
                                .user_data = desc->user_data};
}

/* Those of `types` that a plain description allows. */
static XH_ALWAYS_INLINE uint32_t xh_allowed_types(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                  uint32_t types)
{
    types &= desc->required != 0 ? allocator->types_having[XH_MEMORY_DEVICE_LOCAL] : UINT32_MAX;
    return types & (desc->memory_types != 0 ? desc->memory_types : UINT32_MAX);
}

/* The best of them, or XH_NO_TYPE. */
static XH_ALWAYS_INLINE uint32_t xh_plain_type(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                               uint32_t types, xh_gpu_use use)
{
    types = xh_allowed_types(allocator, desc, types);
    const uint32_t type = allocator->best_types[desc->access][desc->location][use];
    return XH_LIKELY(((uint64_t)types >> type & 1) != 0)
               ? type
               : xh_best_type_among(allocator, desc->access, desc->location, use, types);
}

/* For a plain description: its own pool if that suits, else the best memory type's. Null if there is none yet. */
static XH_ALWAYS_INLINE xh_pool *xh_plain_pool(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                               xh_requirements needs, xh_gpu_use use, uint32_t group)
{
    if (desc->pool != NULL) {
        const uint32_t types = xh_allowed_types(allocator, desc, needs.memory_types) &
                               allocator->rankings[desc->access][desc->location][use].types;
        const bool holds_contents = desc->pool->contents == XH_CONTENTS_ANY || desc->pool->contents == needs.contents;
        return holds_contents && (types >> desc->pool->memory_type & 1) != 0 ? desc->pool : NULL;
    }
    return xh_load_pointer(&allocator->default_pools[xh_plain_type(allocator, desc, needs.memory_types, use)][group]);
}

/* For a plain description, a range of that pool's existing blocks, unless its block is evicted. */
static XH_ALWAYS_INLINE xh_allocation *xh_take_quickly(xh_allocator *allocator, const xh_allocation_desc *desc,
                                                       xh_requirements needs, xh_gpu_use use, uint32_t group,
                                                       uint64_t counted_size)
{
    xh_pool *pool = xh_plain_pool(allocator, desc, needs, use, group);
    if (XH_UNLIKELY(pool == NULL))
        return NULL;
    const uint64_t alignment = xh_alignment_in(pool, xh_max(needs.alignment, desc->alignment), needs.contents);
    if (XH_UNLIKELY(alignment > XH_MAX_PADDING))
        return NULL;
    const uint64_t size = xh_align_up(needs.size, alignment);
    xh_allocation *allocation = XH_LIKELY(xh_is_shelved(pool, size))
                                    ? xh_take_cached(pool, size, alignment, counted_size)
                                    : xh_pool_take(pool, size, alignment, counted_size);
    if (XH_UNLIKELY(allocation == NULL))
        return NULL;
    allocation->size = counted_size;
    allocation->alignment_log2 = (uint8_t)xh_lowest_bit(alignment);
    if (XH_LIKELY(xh_load_u32(&xh_block_of(allocation)->is_evicted) == 0))
        return allocation;
    xh_pool_release(pool, allocation, false);
    return NULL;
}

/* Finishes bare memory or a slice, which need no word with the driver. */
static XH_ALWAYS_INLINE xh_allocation *xh_finish_quickly(xh_allocation *allocation, const xh_allocation_desc *desc,
                                                         xh_kind kind, xh_contents contents)
{
    const xh_block *block = xh_block_of(allocation);
    const uint32_t traits = xh_traits_for(desc, xh_asks_for_mapping(desc) && block->memory.mapped != NULL);
    allocation->resource = block->buffer;
    allocation->traits = (uint16_t)(traits | (kind == XH_KIND_BUFFER ? XH_TRAIT_SLICE : 0U));
    allocation->kind = kind & 3U;
    allocation->contents = contents & 3U;
    xh_go_live(allocation, desc);
    return allocation;
}

static XH_ALWAYS_INLINE xh_allocation *xh_allocate_quickly(xh_allocator *allocator, const xh_requirements *given,
                                                           const xh_allocation_desc *desc)
{
    const bool is_valid = xh_is_valid_size(given->size) && xh_is_power_of_two_or_zero(given->alignment) &&
                          (uint32_t)given->contents < XH_CONTENTS_COUNT;
    if (XH_UNLIKELY(!is_valid || !xh_is_plain(allocator, desc, XH_PLACEMENT_AUTO) || desc->name != NULL))
        return NULL;
    const xh_requirements needs = xh_with_default_needs(&allocator->device, given);
    xh_allocation *allocation = xh_take_quickly(allocator, desc, needs, XH_GPU_USE_COPIES,
                                                allocator->group_by_contents[needs.contents], needs.size);
    return XH_LIKELY(allocation != NULL) ? xh_finish_quickly(allocation, desc, XH_KIND_MEMORY, needs.contents) : NULL;
}

static XH_ALWAYS_INLINE xh_allocation *xh_slice_quickly(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                                        const xh_allocation_desc *desc)
{
    const xh_buffer_shape shape = {.size = buffer->size, .usage = buffer->usage};
    const bool is_valid = xh_is_valid_size(shape.size) && (shape.usage & ~allocator->device.slice_usage) == 0;
    if (XH_UNLIKELY(!is_valid || !xh_is_plain(allocator, desc, XH_PLACEMENT_SLICE) || desc->name != NULL))
        return NULL;
    xh_allocation *allocation =
        xh_take_quickly(allocator, desc, xh_slice_needs(allocator, &shape), xh_buffer_use(shape.usage),
                        xh_slice_group(&allocator->device, shape.usage), shape.size);
    if (XH_UNLIKELY(allocation == NULL))
        return NULL;
    allocation->buffer.shape = shape;
    return xh_finish_quickly(allocation, desc, XH_KIND_BUFFER, XH_CONTENTS_BUFFERS);
}

#endif
