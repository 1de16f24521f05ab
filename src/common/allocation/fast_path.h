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
    const uint32_t beyond_tables =
        desc->location == XH_LOCATION_ANY
            ? (uint32_t)desc->access | ((desc->required | desc->preferred | desc->avoided) & ~XH_ALL_PROPERTIES)
            : (uint32_t)desc->access / XH_ACCESS_COUNT | (uint32_t)desc->location / XH_LOCATION_COUNT |
                  desc->preferred | desc->avoided | (desc->required & ~(uint32_t)XH_MEMORY_DEVICE_LOCAL);
    const uint64_t unusual = beyond_tables | (desc->alignment & (desc->alignment - 1)) | (uintptr_t)desc->memory_next |
                             ((uint32_t)desc->priority - (uint32_t)XH_PRIORITY_LOWEST >= XH_PRIORITY_COUNT);
    const bool has_switch =
        desc->shared | desc->can_alias | desc->from_top | desc->no_new_block | allocator->is_watched;
    const bool is_placed = desc->placement == placement ||
                           (placement == XH_PLACEMENT_AUTO && desc->placement == XH_PLACEMENT_SUBALLOCATED);
    const xh_pool_config *pool = xh_config_of(desc->pool);
    const bool has_common_pool =
        pool == NULL ||
        (placement == XH_PLACEMENT_AUTO && pool->allocator == allocator && pool->max_cached_size != 0 &&
         !pool->holds_slices &&
         (pool->is_mapped || (pool->properties & XH_MEMORY_HOST_VISIBLE) == 0 || !xh_asks_for_mapping(desc)));
    return unusual == 0 && !has_switch && is_placed && has_common_pool;
}

/* Whether a description sets any of the fields that few do, leaving aside those that name memory properties. */
static XH_ALWAYS_INLINE bool xh_has_rare_placement(const xh_allocation_desc *desc)
{
    return ((uint32_t)desc->priority | desc->memory_types | desc->alignment | (uintptr_t)desc->memory_next |
            (uintptr_t)desc->pool | (uint32_t)(desc->shared | desc->no_new_block | desc->can_alias | desc->from_top)) !=
           0;
}

static XH_ALWAYS_INLINE bool xh_has_rare_fields(const xh_allocation_desc *desc)
{
    return xh_has_rare_placement(desc) | ((desc->required | desc->preferred | desc->avoided) != 0);
}

/* An equal copy of a description that has none, in which the compiler can see that. */
static XH_ALWAYS_INLINE xh_allocation_desc xh_without_rare_fields(const xh_allocation_desc *desc)
{
    xh_allocation_desc copy = *desc;
    copy.priority = XH_PRIORITY_NORMAL;
    copy.required = copy.preferred = copy.avoided = copy.memory_types = 0;
    copy.alignment = 0;
    copy.pool = NULL;
    copy.memory_next = NULL;
    copy.shared = copy.no_new_block = copy.can_alias = copy.from_top = false;
    return copy;
}

/* The other common kind of description, which names properties in place of an access and a location. */
static XH_ALWAYS_INLINE bool xh_has_only_properties(const xh_allocation_desc *desc)
{
    return desc->location == XH_LOCATION_ANY && ((uint32_t)desc->access | (uint32_t)desc->placement) == 0 &&
           !xh_has_rare_placement(desc);
}

static XH_ALWAYS_INLINE xh_allocation_desc xh_with_only_properties(const xh_allocation_desc *desc)
{
    xh_allocation_desc copy = xh_without_rare_fields(desc);
    copy.access = XH_ACCESS_NONE;
    copy.location = XH_LOCATION_ANY;
    copy.placement = XH_PLACEMENT_AUTO;
    copy.required = desc->required;
    copy.preferred = desc->preferred;
    copy.avoided = desc->avoided;
    return copy;
}

/* Those of `types` that a description allows, if it suits the fast path. */
static XH_ALWAYS_INLINE uint32_t xh_allowed_types(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                  uint32_t types)
{
    types &= desc->memory_types != 0 ? desc->memory_types : UINT32_MAX;
    if (desc->location == XH_LOCATION_ANY)
        return types; /* its ranking sees to what is required */
    return types & (desc->required != 0 ? allocator->types_having[XH_MEMORY_DEVICE_LOCAL] : UINT32_MAX);
}

/* The best of the allowed types, or XH_NO_TYPE. */
static XH_ALWAYS_INLINE uint32_t xh_fast_memory_type(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                     uint32_t types, xh_gpu_use use)
{
    if (desc->location == XH_LOCATION_ANY)
        return xh_best_type_by_properties(allocator, desc, types);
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
    const bool is_by_properties = desc->location == XH_LOCATION_ANY;
    if (desc->pool != NULL) {
        const xh_pool_config *pool = xh_config_of(desc->pool);
        if (!is_by_properties)
            types &= allocator->rankings[desc->access][desc->location][use].types;
        const bool suits = (pool->contents == XH_CONTENTS_ANY || pool->contents == requirements.contents) &&
                           (desc->required & ~pool->properties) == 0;
        return suits && (types >> pool->memory_type & 1) != 0 ? desc->pool : NULL;
    }
    const uint32_t type = xh_fast_memory_type(allocator, desc, types, use);
    return xh_existing_default_pool(allocator, type, group, xh_asks_for_mapping(desc),
                                    xh_block_priority(allocator, desc));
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
