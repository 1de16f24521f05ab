#include "common/allocation/choice.h"

#include <stdio.h>

#include "common/allocation/describe.h"
#include "common/allocation/plan.h"
#include "common/pool/growth.h"
#include "crossheap/budget.h"

static bool has_room(xh_pool *pool, const xh_plan *plan)
{
    const xh_pool_config *config = xh_config_of(pool);
    const xh_heap *heap = xh_heap_at(config->allocator, config->heap);
    (void)xh_get_budget(config->allocator, config->heap); /* renews a stale budget */
    if (!xh_plan_dedicates(plan, pool) && xh_free_bytes_of(pool) >= plan->size)
        return true;
    return xh_fits_budget(heap, plan->size, xh_first_budget_rule(plan->desc)) && xh_fits_cap(heap, plan->size);
}

static const char *explain_intent(const xh_plan *plan)
{
    const xh_intent *intent = &plan->intent;
    if (plan->desc->pool != NULL)
        return "the pool decides";
    if (plan->ranking.count == 1)
        return "no other type suits";
    if ((intent->preferred | intent->avoided) != 0)
        return "it has the most of the preferred properties, and the fewest of the avoided";
    if (intent->location == XH_LOCATION_ANY)
        return "the driver lists it first";
    if (intent->location != XH_LOCATION_AUTO && intent->access != XH_ACCESS_READ)
        return intent->location == XH_LOCATION_HOST ? "the host's memory was asked for" : "device memory was asked for";
    if (intent->access == XH_ACCESS_READ)
        return "the CPU reads it, which is fastest from cached memory";
    if (intent->access == XH_ACCESS_NONE)
        return intent->use == XH_GPU_USE_TRANSIENT
                   ? "a transient target takes lazy memory if it can, else device memory"
                   : "only the GPU uses it, which is fastest in device memory";
    return xh_wants_device_memory(intent) ? "the CPU writes it and the GPU uses it, best in mappable device memory"
                                          : "the CPU writes it for copying, which needs no device memory";
}

static const char *explain_placement(const xh_plan *plan, const xh_pool_config *pool, bool is_dedicated)
{
    if (!is_dedicated)
        return plan->is_slice ? "a slice" : "sub-allocated";
    if (!plan->may_suballocate)
        return "dedicated, as the description or the driver demands";
    if (plan->prefers_dedication)
        return pool->allocator->settings.debug.dedicated ? "dedicated, for debugging"
                                                         : "dedicated, as the driver prefers";
    return (pool->properties & XH_MEMORY_LAZY) != 0 ? "dedicated, as lazy memory is" : "dedicated, as it is large";
}

static void fill_choice(const xh_plan *plan, const xh_request *request, const xh_pool *pool, const char *remark,
                        xh_memory_choice *choice)
{
    const bool is_dedicated = xh_plan_dedicates(plan, pool);
    const xh_pool_config *config = xh_config_of(pool);
    const xh_memory_properties properties = config->properties;
    choice->memory_type = config->memory_type;
    choice->heap = config->heap;
    choice->properties = properties;
    choice->placement = is_dedicated     ? XH_PLACEMENT_DEDICATED
                        : plan->is_slice ? XH_PLACEMENT_SLICE
                                         : XH_PLACEMENT_SUBALLOCATED;
    choice->mappable = xh_plan_is_mappable(plan, request, pool);
    (void)snprintf(choice->reason, sizeof choice->reason, "type %" PRIu32 " (%s%s%s) in heap %" PRIu32 ": %s%s; %s",
                   config->memory_type, (properties & XH_MEMORY_DEVICE_LOCAL) != 0 ? "device-local" : "host",
                   (properties & XH_MEMORY_HOST_VISIBLE) != 0 ? ", host-visible" : "",
                   (properties & XH_MEMORY_HOST_CACHED) != 0 ? ", cached" : "", config->heap, explain_intent(plan),
                   remark, explain_placement(plan, config, is_dedicated));
}

static xh_result choose_for_plan(xh_allocator *allocator, const xh_request *request, const xh_plan *plan,
                                 xh_memory_choice *choice)
{
    const xh_pool *best = NULL;
    for (uint32_t i = 0; i < plan->ranking.count; i++) {
        xh_pool *pool = xh_plan_pool(allocator, plan, plan->ranking.order[i]);
        if (pool == NULL)
            return XH_ERROR_OUT_OF_HOST_MEMORY;
        if (has_room(pool, plan)) {
            fill_choice(plan, request, pool, i != 0 ? ", but better types are at their budget" : "", choice);
            return XH_OK;
        }
        if (best == NULL && xh_fits_cap(xh_heap_at(allocator, xh_config_of(pool)->heap), plan->size))
            best = pool;
    }
    if (best == NULL)
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "%" PRIu64 " more bytes would pass each suitable heap's cap",
                       plan->size);
    if (plan->desc->within_budget)
        return XH_FAIL(XH_ERROR_OVER_BUDGET, "%" PRIu64 " more bytes would pass each suitable heap's budget",
                       plan->size);
    fill_choice(plan, request, best, ", although it is over budget", choice);
    return XH_OK;
}

xh_result xh_choose(xh_allocator *allocator, xh_result result, xh_request *request, const xh_allocation_desc *desc,
                    xh_memory_choice *choice)
{
    if (choice == NULL)
        return XH_FAIL_NULL("choice");
    *choice = (xh_memory_choice){0};
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    desc = desc != NULL ? desc : &xh_default_desc;
    if (result == XH_OK)
        result = xh_check_desc(allocator, desc);
    if (result == XH_OK)
        result = xh_prepare_for(allocator, request, desc);
    if (result != XH_OK)
        return result;
    xh_abandon(allocator, request);
    xh_plan plan;
    result = xh_make_plan(allocator, request, desc, &plan);
    return result == XH_OK ? choose_for_plan(allocator, request, &plan, choice) : result;
}

xh_result xh_choose_buffer_memory(xh_allocator *allocator, const xh_buffer_desc *buffer, const xh_allocation_desc *desc,
                                  xh_memory_choice *choice)
{
    xh_request request;
    return xh_choose(allocator, xh_describe_buffer(buffer, &request), &request, desc, choice);
}

xh_result xh_choose_texture_memory(xh_allocator *allocator, const xh_texture_desc *texture,
                                   const xh_allocation_desc *desc, xh_memory_choice *choice)
{
    xh_request request;
    return xh_choose(allocator, xh_describe_texture(texture, &request), &request, desc, choice);
}

xh_result xh_choose_memory(xh_allocator *allocator, const xh_requirements *requirements, const xh_allocation_desc *desc,
                           xh_memory_choice *choice)
{
    xh_request request;
    const xh_result result = allocator != NULL ? xh_describe_memory(allocator, requirements, &request) : XH_OK;
    return xh_choose(allocator, result, &request, desc, choice);
}

xh_result xh_find_memory_type(xh_allocator *allocator, uint32_t memory_types, const xh_allocation_desc *desc,
                              uint32_t *memory_type)
{
    if (allocator == NULL || memory_type == NULL)
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "memory_type");
    desc = desc != NULL ? desc : &xh_default_desc;
    xh_request request;
    xh_plan plan;
    xh_result result =
        xh_describe_memory(allocator, &(xh_requirements){.size = 1, .memory_types = memory_types}, &request);
    if (result == XH_OK)
        result = xh_check_desc(allocator, desc);
    if (result == XH_OK)
        result = xh_make_plan(allocator, &request, desc, &plan);
    if (result == XH_OK)
        *memory_type = plan.ranking.order[0];
    return result;
}
