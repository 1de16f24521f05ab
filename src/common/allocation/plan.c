#include "common/allocation/plan.h"

#include "common/allocation/describe.h"
#include "common/pool/registry.h"

/* That of multisampled targets on D3D12. Above it, a small allocation could get a new block each time. */
#define MAX_USUAL_ALIGNMENT (4 * XH_MIB)

static xh_result check_values(const xh_allocation_desc *desc)
{
    if ((uint32_t)desc->access >= XH_ACCESS_COUNT)
        return XH_FAIL_UNKNOWN("desc.access", desc->access);
    if ((uint32_t)desc->location > XH_LOCATION_ANY)
        return XH_FAIL_UNKNOWN("desc.location", desc->location);
    if ((uint32_t)desc->placement > XH_PLACEMENT_SLICE)
        return XH_FAIL_UNKNOWN("desc.placement", desc->placement);
    if (desc->priority < XH_PRIORITY_LOWEST || desc->priority > XH_PRIORITY_HIGHEST)
        return XH_FAIL_UNKNOWN("desc.priority", desc->priority);
    if ((desc->required & ~XH_ALL_PROPERTIES) != 0)
        return XH_FAIL_UNKNOWN("desc.required", desc->required);
    if ((desc->preferred & ~XH_ALL_PROPERTIES) != 0)
        return XH_FAIL_UNKNOWN("desc.preferred", desc->preferred);
    if ((desc->avoided & ~XH_ALL_PROPERTIES) != 0)
        return XH_FAIL_UNKNOWN("desc.avoided", desc->avoided);
    if (!xh_is_power_of_two_or_zero(desc->alignment))
        return XH_FAIL_ALIGNMENT("desc.alignment", desc->alignment);
    return XH_OK;
}

/* A linear pool that has no bounds keeps all in its order, but for what asks to be dedicated. */
static bool has_fixed_blocks(const xh_allocation_desc *desc)
{
    const xh_pool_config *pool = xh_config_of(desc->pool);
    return pool != NULL && (pool->block_size != 0 || pool->max_blocks != UINT32_MAX ||
                            (pool->algorithm == XH_ALGORITHM_LINEAR && desc->placement != XH_PLACEMENT_DEDICATED));
}

/* The field that confines the allocation to a block, or null. */
static const char *reason_to_suballocate(const xh_allocation_desc *desc)
{
    if (desc->placement == XH_PLACEMENT_SUBALLOCATED || desc->placement == XH_PLACEMENT_SLICE)
        return "desc.placement";
    if (desc->no_new_block)
        return "desc.no_new_block";
    return has_fixed_blocks(desc) || xh_asks_for_slice(desc) ? "desc.pool" : NULL;
}

/* The field that gives it memory of its own, or null. */
static const char *reason_to_dedicate(const xh_allocation_desc *desc)
{
    if (desc->shared)
        return "desc.shared";
    if (desc->placement == XH_PLACEMENT_DEDICATED)
        return "desc.placement";
    return desc->memory_next != NULL ? "desc.memory_next" : NULL;
}

xh_result xh_check_desc(const xh_allocator *allocator, const xh_allocation_desc *desc)
{
    const xh_result result = check_values(desc);
    if (result != XH_OK)
        return result;
    const xh_pool_config *pool = xh_config_of(desc->pool);
    if (pool != NULL && pool->allocator != allocator)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.pool belongs to another allocator");
    const char *dedicating = reason_to_dedicate(desc);
    if (dedicating != NULL && reason_to_suballocate(desc) != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT, "%s needs a memory object of its own, but %s asks for it to be sub-allocated",
                       dedicating, reason_to_suballocate(desc));
    if (desc->shared && (pool != NULL || desc->can_alias))
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.shared memory holds one resource alone, so desc.%s cannot be set",
                       pool != NULL ? "pool" : "can_alias");
    if (desc->placement == XH_PLACEMENT_SLICE && pool != NULL && !pool->holds_slices)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.placement is a slice, but desc.pool was not created for slices");
    if (desc->can_alias && xh_asks_for_slice(desc))
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.can_alias cannot be set for a slice");
    if (desc->from_top && (pool == NULL || pool->algorithm != XH_ALGORITHM_LINEAR))
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.from_top needs a linear pool");
    if (desc->memory_next != NULL && allocator->device.info.api != XH_API_VULKAN)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.memory_next is for Vulkan alone");
    if (desc->memory_next != NULL && (desc->shared || (pool != NULL && pool->options.pointer != NULL)))
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.memory_next is set, but desc.%s brings a chain of its own",
                       desc->shared ? "shared" : "pool");
    return XH_OK;
}

xh_result xh_check_access(const xh_request *request, const xh_allocation_desc *desc)
{
    const bool needs_mapping = xh_needs_mapping(desc->access);
    if (request->kind == XH_KIND_TEXTURE && request->native == NULL && needs_mapping)
        return XH_FAIL(XH_ERROR_NOT_MAPPABLE,
                       "desc.access asks to map a texture, whose layout only the driver knows; use the uploader");
    return XH_OK;
}

xh_result xh_prepare_for(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc)
{
    xh_result result = xh_check_access(request, desc);
    if (result != XH_OK)
        return result;
    request->guard_bytes = desc->shared || desc->memory_next != NULL ? 0 : allocator->settings.debug.guard_bytes;
    /* The chain may import a descriptor, which the first success uses up. */
    request->single_attempt |= desc->memory_next != NULL;
    result = xh_asks_for_slice(desc) ? xh_describe_slice(allocator, request) : xh_prepare(allocator, request);
    request->is_opaque &= !desc->mappable || request->native == NULL;
    return result;
}

static xh_result plan_placement(const xh_allocator *allocator, const xh_request *request, xh_plan *plan)
{
    const xh_allocation_desc *desc = plan->desc;
    const bool is_demanded = request->dedication == XH_DEDICATION_REQUIRED || request->supply != NULL;
    const char *suballocating = reason_to_suballocate(desc);
    if (is_demanded && (suballocating != NULL || desc->can_alias))
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "this resource needs a memory object of its own and cannot be sub-allocated, which %s asks for",
                       suballocating != NULL ? suballocating : "desc.can_alias");
    const xh_pool_config *pool = xh_config_of(desc->pool);
    const bool lacks_mapping =
        plan->is_for_cpu && pool != NULL && !pool->is_mapped && (pool->properties & XH_MEMORY_HOST_VISIBLE) != 0;
    if (lacks_mapping && suballocating != NULL)
        return XH_FAIL(XH_ERROR_NOT_MAPPABLE, "desc.pool is for textures, and was created with no access by the CPU");
    plan->may_dedicate = suballocating == NULL;
    plan->may_suballocate = !is_demanded && !lacks_mapping && reason_to_dedicate(desc) == NULL;

    const bool is_preferred =
        request->dedication == XH_DEDICATION_PREFERRED && !desc->can_alias && xh_has_spare_objects(allocator);
    plan->prefers_dedication =
        plan->may_dedicate && (!plan->may_suballocate || is_preferred || allocator->settings.debug.dedicated);
    return XH_OK;
}

static xh_result plan_size(const xh_allocator *allocator, const xh_request *request, xh_plan *plan)
{
    const xh_device_traits *device = &allocator->device;
    const xh_pool_config *pool = xh_config_of(plan->desc->pool);
    const xh_requirements *requirements = &request->requirements;
    plan->counted_size = request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : requirements->size;
    plan->size = xh_max(requirements->size, plan->counted_size + request->guard_bytes);
    plan->alignment = xh_max(xh_max(requirements->alignment, plan->desc->alignment), 1);
    if (requirements->size > device->info.max_allocation_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "a size of %" PRIu64 " bytes is more than the device's largest allocation, %" PRIu64,
                       requirements->size, device->info.max_allocation_size);
    if (plan->alignment > device->max_alignment)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "an alignment of %" PRIu64 " is more than the device's largest, %" PRIu64,
                       plan->alignment, device->max_alignment);
    if (pool == NULL)
        return XH_OK;
    if (pool->block_size != 0 &&
        xh_footprint_in(pool, plan->size, plan->alignment, plan->contents).size > pool->block_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "a size of %" PRIu64 " bytes does not fit desc.pool's block_size of %" PRIu64, plan->size,
                       pool->block_size);
    return XH_OK;
}

static xh_result plan_contents(const xh_allocator *allocator, const xh_request *request, xh_plan *plan)
{
    const xh_device_traits *device = &allocator->device;
    const xh_pool_config *pool = xh_config_of(plan->desc->pool);
    const xh_buffer_usage usage = plan->is_slice ? request->shape.buffer.usage : 0;
    plan->contents = request->requirements.contents;
    if (plan->desc->can_alias && !device->separates_contents)
        plan->contents = XH_CONTENTS_ANY;
    plan->group = allocator->group_by_contents[plan->contents];
    if (plan->is_slice)
        plan->group = xh_slice_group(device, usage);
    if (pool != NULL && pool->contents != XH_CONTENTS_ANY && pool->contents != plan->contents)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.pool holds other contents, and this device keeps them apart");
    if (pool != NULL && (usage & ~pool->slice_usage) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "buffer.usage has %s, which desc.pool's typical buffer lacked",
                       (usage & ~pool->slice_usage & XH_BUFFER_STORAGE) != 0 ? "XH_BUFFER_STORAGE"
                                                                             : "a kind of descriptors");
    return XH_OK;
}

static xh_result plan_types(const xh_allocator *allocator, const xh_request *request, xh_plan *plan)
{
    const xh_allocation_desc *desc = plan->desc;
    const xh_device_info *info = &allocator->device.info;
    xh_intent *intent = &plan->intent;
    *intent = (xh_intent){desc->access,    desc->location, request->use, desc->required | request->required,
                          desc->preferred, desc->avoided};
    if (request->is_opaque && intent->access == XH_ACCESS_WRITE_OR_STAGE)
        intent->access = XH_ACCESS_NONE;
    uint32_t types = request->requirements.memory_types & (desc->memory_types != 0 ? desc->memory_types : UINT32_MAX);
    const xh_pool_config *pool = xh_config_of(desc->pool);
    if (pool != NULL) {
        types &= 1U << pool->memory_type;
        intent->preferred = pool->properties & ~XH_ORDINARY_PROPERTIES;
        intent->required |= pool->properties & XH_MEMORY_PROTECTED;
    }
    xh_ranking unusual;
    const xh_ranking *ranking = &unusual;
    if ((intent->preferred | intent->avoided) != 0 || intent->required > XH_ORDINARY_PROPERTIES ||
        intent->location == XH_LOCATION_ANY)
        xh_rank_memory_types(&allocator->device, intent, &unusual);
    else
        ranking = &allocator->rankings[intent->access][intent->location][intent->use];
    types &= ranking->types & allocator->types_having[intent->required & XH_ORDINARY_PROPERTIES];
    const uint32_t unbarred = types & ~allocator->device.barred_by_access[intent->access];
    types = unbarred != 0 ? unbarred : types;
    if (types == 0)
        return XH_FAIL(XH_ERROR_NO_SUITABLE_MEMORY,
                       "no memory type suits desc.access %d, desc.required 0x%" PRIx32 ", desc.memory_types 0x%" PRIx32
                       "%s and the resource's types 0x%" PRIx32,
                       (int)desc->access, intent->required, desc->memory_types, desc->pool != NULL ? ", desc.pool" : "",
                       request->requirements.memory_types);
    plan->ranking.count = 0;
    plan->ranking.types = 0;
    for (uint32_t i = 0; i < ranking->count; i++) {
        const uint8_t type = ranking->order[i];
        const uint64_t heap_size = info->heaps[info->memory_types[type].heap].size;
        if ((types >> type & 1) != 0 && (heap_size == 0 || request->requirements.size <= heap_size)) {
            plan->ranking.order[plan->ranking.count++] = type;
            plan->ranking.types |= 1U << type;
        }
    }
    if (plan->ranking.count == 0)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "a size of %" PRIu64 " bytes is more than any suitable heap has",
                       request->requirements.size);
    return XH_OK;
}

xh_result xh_make_plan(const xh_allocator *allocator, const xh_request *request, const xh_allocation_desc *desc,
                       xh_plan *plan)
{
    plan->desc = desc;
    plan->is_slice = xh_asks_for_slice(desc);
    plan->wants_mapping = xh_asks_for_mapping(desc);
    plan->is_for_cpu = plan->wants_mapping && (!request->is_opaque || desc->can_alias);
    xh_result result = plan_placement(allocator, request, plan);
    if (result == XH_OK)
        result = plan_contents(allocator, request, plan);
    if (result == XH_OK)
        result = plan_size(allocator, request, plan);
    return result == XH_OK ? plan_types(allocator, request, plan) : result;
}

xh_pool *xh_plan_pool(xh_allocator *allocator, const xh_plan *plan, uint32_t memory_type)
{
    return plan->desc->pool != NULL ? plan->desc->pool
                                    : xh_default_pool(allocator, memory_type, plan->group, plan->is_for_cpu,
                                                      xh_block_priority(allocator, plan->desc));
}

bool xh_plan_dedicates(const xh_plan *plan, const xh_pool *pool)
{
    const xh_pool_config *config = xh_config_of(pool);
    /* Lazy memory is committed by the memory object, so sharing one would commit too much. */
    return plan->prefers_dedication ||
           (plan->may_dedicate &&
            ((config->properties & XH_MEMORY_LAZY) != 0 || plan->size > xh_max_suballocation(config) ||
             plan->alignment > xh_max(plan->size, MAX_USUAL_ALIGNMENT)));
}

bool xh_plan_is_mappable(const xh_plan *plan, const xh_request *request, const xh_pool *pool)
{
    return plan->wants_mapping && xh_can_map(xh_config_of(pool)->allocator, xh_config_of(pool)->properties, request);
}
