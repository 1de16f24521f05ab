/* The fast path: a common description, whose best memory type has room. It skips the plan and the search. Where it
 * gives null, the general path decides, and explains what is wrong. Where it does not, that would have chosen the same.
 */
#ifndef XH_COMMON_FAST_PATH_H
#define XH_COMMON_FAST_PATH_H

#include "common/allocation/plan.h"
#include "common/pool/pool.h"
#include "common/pool/registry.h"

/* Whether a description is valid, and leaves the choice of memory to the allocator's tables. `placement` is
 * XH_PLACEMENT_SLICE or XH_PLACEMENT_AUTO. */
static XH_ALWAYS_INLINE bool xh_suits_fast_path(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                xh_placement placement)
{
    const uint64_t unusual = (uint32_t)desc->access / XH_ACCESS_COUNT | (uint32_t)desc->priority | desc->preferred |
                             (desc->required & ~(uint32_t)XH_MEMORY_DEVICE_LOCAL) |
                             (desc->alignment & (desc->alignment - 1));
    const bool has_switch =
        desc->shared | desc->can_alias | desc->from_top | desc->no_new_block | allocator->is_debugging;
    const bool is_placed = desc->placement == placement ||
                           (placement == XH_PLACEMENT_AUTO && desc->placement == XH_PLACEMENT_SUBALLOCATED);
    const xh_pool_config *pool = xh_config_of(desc->pool);
    const bool has_common_pool =
        pool == NULL || (placement == XH_PLACEMENT_AUTO && pool->allocator == allocator && pool->max_cached_size != 0 &&
                         !pool->holds_slices && (pool->is_mapped || desc->access == XH_ACCESS_NONE));
    return unusual == 0 && !has_switch && is_placed && has_common_pool &&
           (uint32_t)desc->location < XH_LOCATION_COUNT && (!desc->mapped || desc->access != XH_ACCESS_NONE);
}

/* Whether a description sets any of the fields that few do. */
static XH_ALWAYS_INLINE bool xh_has_rare_fields(const xh_allocation_desc *desc)
{
    return ((uint32_t)desc->priority | desc->required | desc->preferred | desc->memory_types | desc->alignment |
            (uintptr_t)desc->pool | (uint32_t)(desc->shared | desc->no_new_block | desc->can_alias | desc->from_top)) !=
           0;
}

/* An equal copy of a description that has none, in which the compiler can see that. */
static XH_ALWAYS_INLINE xh_allocation_desc xh_without_rare_fields(const xh_allocation_desc *desc)
{
    xh_allocation_desc copy = *desc;
    copy.priority = XH_PRIORITY_NORMAL;
    copy.required = copy.preferred = copy.memory_types = 0;
    copy.alignment = 0;
    copy.pool = NULL;
    copy.shared = copy.no_new_block = copy.can_alias = copy.from_top = false;
    return copy;
}

/* Those of `types` that a description allows, if it suits the fast path. */
static XH_ALWAYS_INLINE uint32_t xh_allowed_types(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                  uint32_t types)
{
    types &= desc->memory_types != 0 ? desc->memory_types : UINT32_MAX;
    return types & (desc->required != 0 ? allocator->types_having[XH_MEMORY_DEVICE_LOCAL] : UINT32_MAX);
}

/* The best of the allowed types, or XH_NO_TYPE. */
static XH_ALWAYS_INLINE uint32_t xh_fast_memory_type(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                     uint32_t types, xh_gpu_use use)
{
    const uint32_t type = allocator->best_types[desc->access][desc->location][use];
    return XH_LIKELY(((uint64_t)types >> type & 1) != 0)
               ? type
               : xh_best_type_among(allocator, desc->access, desc->location, use, types);
}

/* The description's own pool if that suits, else the best memory type's. Null if there is none yet. */
static XH_ALWAYS_INLINE xh_pool *xh_fast_pool(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                              xh_requirements requirements, xh_gpu_use use, uint32_t group)
{
    uint32_t types = xh_allowed_types(allocator, desc, requirements.memory_types);
    if (desc->pool != NULL) {
        const xh_pool_config *pool = xh_config_of(desc->pool);
        types &= allocator->rankings[desc->access][desc->location][use].types;
        const bool holds_contents = pool->contents == XH_CONTENTS_ANY || pool->contents == requirements.contents;
        return holds_contents && (types >> pool->memory_type & 1) != 0 ? desc->pool : NULL;
    }
    const uint32_t type = xh_fast_memory_type(allocator, desc, types, use);
    return xh_existing_default_pool(allocator, type, group, desc->access != XH_ACCESS_NONE);
}

/* For a description that suits: a counted range of a resident block, with its size and alignment recorded; or null. */
static XH_ALWAYS_INLINE xh_allocation *xh_find_memory_fast(const xh_allocator *allocator,
                                                           const xh_allocation_desc *desc, xh_requirements requirements,
                                                           xh_gpu_use use, uint32_t group, uint64_t counted_size)
{
    xh_pool *pool = xh_fast_pool(allocator, desc, requirements, use, group);
    if (XH_UNLIKELY(pool == NULL))
        return NULL;
    const uint64_t alignment =
        xh_max(xh_max(requirements.alignment, desc->alignment), xh_config_of(pool)->alignments[requirements.contents]);
    if (XH_UNLIKELY(alignment > XH_MAX_PADDING))
        return NULL;
    xh_allocation *allocation =
        xh_pool_allocate(pool, xh_align_up(requirements.size, alignment), alignment, counted_size);
    if (XH_UNLIKELY(allocation == NULL))
        return NULL;
    allocation->size = counted_size;
    allocation->alignment_log2 = (uint8_t)xh_lowest_bit(alignment);
    if (XH_LIKELY(xh_load_u32(&xh_block_of(allocation)->is_evicted) == 0))
        return allocation;
    xh_pool_free(allocation);
    return NULL;
}

#endif
