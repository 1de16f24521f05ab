/* What a prepared request and its description come to: which memory types, in which order, placed how. */
#ifndef XH_COMMON_PLAN_H
#define XH_COMMON_PLAN_H

#include "common/device/ranking.h"
#include "common/pool/config.h"

typedef struct xh_plan {
    const xh_allocation_desc *desc; /* never null */
    xh_intent intent;
    xh_ranking ranking; /* only the types that may be used; at least one */
    uint64_t size;      /* with the guard */
    uint64_t counted_size;
    uint64_t alignment;
    xh_contents contents;
    uint32_t group;
    bool is_slice;
    bool wants_mapping;
    bool is_for_cpu; /* its memory is mapped if it is host-visible: for itself, or for its aliases */
    bool may_suballocate;
    bool may_dedicate;
    bool prefers_dedication;
} xh_plan;

/* Each file has its own copy, whose zeros the compiler can see. */
static const xh_allocation_desc xh_default_desc = {0};

/* The checks that need no request. `desc` is not null. */
xh_result xh_check_desc(const xh_allocator *allocator, const xh_allocation_desc *desc);

static inline bool xh_asks_for_slice(const xh_allocation_desc *desc)
{
    return desc->placement == XH_PLACEMENT_SLICE || (desc->pool != NULL && xh_config_of(desc->pool)->holds_slices);
}

static XH_ALWAYS_INLINE bool xh_asks_for_mapping(const xh_allocation_desc *desc)
{
    const xh_memory_properties for_the_cpu = XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT | XH_MEMORY_HOST_CACHED;
    return ((uint32_t)desc->access | desc->mapped | desc->mappable |
            ((desc->required | desc->preferred) & for_the_cpu)) != 0 ||
           (desc->pool != NULL && xh_config_of(desc->pool)->lends_mapping);
}

/* The priority of the default pool that a valid description goes to. Where none reaches the driver, all share one. */
static XH_ALWAYS_INLINE xh_priority xh_block_priority(const xh_allocator *allocator, const xh_allocation_desc *desc)
{
    return desc->priority != XH_PRIORITY_NORMAL && allocator->device.info.has_priority ? desc->priority
                                                                                       : XH_PRIORITY_NORMAL;
}

static inline uint32_t xh_slice_group(const xh_device_traits *device, xh_buffer_usage usage)
{
    if ((usage & XH_DESCRIPTOR_USAGE) != 0)
        return (usage & XH_BUFFER_SAMPLER_DESCRIPTORS) != 0 ? XH_GROUP_SAMPLER_SLICES : XH_GROUP_DESCRIPTOR_SLICES;
    return device->separates_storage && (usage & XH_BUFFER_STORAGE) != 0 ? XH_GROUP_STORAGE_SLICES : XH_GROUP_SLICES;
}

/* Whether the CPU could ever touch a started request as the description says. */
xh_result xh_check_access(const xh_request *request, const xh_allocation_desc *desc);

/* Prepares a started request as its checked description demands. */
xh_result xh_prepare_for(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc);

xh_result xh_make_plan(const xh_allocator *allocator, const xh_request *request, const xh_allocation_desc *desc,
                       xh_plan *plan);

/* The plan's pool for a memory type. Null if host memory ran out. */
xh_pool *xh_plan_pool(xh_allocator *allocator, const xh_plan *plan, uint32_t memory_type);

/* Whether the plan gets memory of its own in this pool, once the existing blocks have no room. */
bool xh_plan_dedicates(const xh_plan *plan, const xh_pool *pool);

/* Whether the CPU can reach an allocation that asks for it, in memory with these properties. */
static inline bool xh_can_map(const xh_allocator *allocator, xh_memory_properties properties, const xh_request *request)
{
    return (properties & XH_MEMORY_HOST_VISIBLE) != 0 && !request->is_opaque &&
           (request->kind == XH_KIND_BUFFER || !allocator->device.maps_resources);
}

bool xh_plan_is_mappable(const xh_plan *plan, const xh_request *request, const xh_pool *pool);

#endif
