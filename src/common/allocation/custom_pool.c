/* The user's own pools, and reserving room in any pool. */
#include "common/allocation/custom_pool.h"

#include "common/allocation/describe.h"
#include "common/allocation/fast_path.h"
#include "common/allocation/free.h"
#include "common/allocation/pending_pools.h"
#include "common/allocation/search.h"
#include "common/pool/growth.h"
#include "common/pool/pool.h"
#include "common/pool/registry.h"
#include "crossheap/budget.h"

#define MAX_RESERVATION (XH_MIB * XH_MIB)
#define MAX_MIN_BLOCKS 65536U

static xh_result check_pool_desc(const xh_allocator *allocator, const xh_pool_desc *desc)
{
    const uint64_t max_size = allocator->device.info.max_allocation_size;
    if ((uint32_t)desc->algorithm > XH_ALGORITHM_LINEAR)
        return XH_FAIL_UNKNOWN("desc.algorithm", desc->algorithm);
    if (desc->buffer != NULL && desc->texture != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.buffer and desc.texture are both set");
    if (desc->slices && desc->texture != NULL)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.slices is for buffers, but desc.texture is set");
    if (desc->max_blocks != 0 && desc->min_blocks > desc->max_blocks)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.min_blocks is above desc.max_blocks");
    if (desc->min_block_size != 0 && desc->block_size != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.min_block_size and desc.block_size are both set");
    if (desc->min_blocks > MAX_MIN_BLOCKS)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "desc.min_blocks is %" PRIu32 ", above %u", desc->min_blocks,
                       MAX_MIN_BLOCKS);
    if (desc->block_size > max_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE,
                       "desc.block_size is %" PRIu64 ", and the device's largest allocation %" PRIu64, desc->block_size,
                       max_size);
    if (desc->priority < XH_PRIORITY_LOWEST || desc->priority > XH_PRIORITY_HIGHEST)
        return XH_FAIL_UNKNOWN("desc.priority", desc->priority);
    return XH_OK;
}

static xh_result start_typical_request(const xh_allocator *allocator, const xh_pool_desc *desc, xh_request *request)
{
    if (desc->texture != NULL)
        return xh_describe_texture(desc->texture, request);
    if (desc->buffer == NULL && !desc->slices)
        return xh_describe_memory(allocator, &(xh_requirements){.size = 1, .contents = desc->contents}, request);
    /* Only the usage matters, so the size may be left out. */
    return xh_describe_buffer(&(xh_buffer_desc){.size = 1, .usage = desc->buffer != NULL ? desc->buffer->usage : 0},
                              request);
}

/* For bare memory and no first blocks, the fast path's tables have all that a pool needs of a plan. */
static bool plan_pool_fast(const xh_allocator *allocator, const xh_pool_desc *desc, const xh_allocation_desc *typical,
                           xh_plan *plan)
{
    const xh_device_traits *device = &allocator->device;
    if (desc->buffer != NULL || desc->texture != NULL || desc->min_blocks != 0 ||
        (uint32_t)desc->contents >= XH_CONTENTS_COUNT || desc->alignment > device->max_alignment ||
        !xh_suits_fast_path(allocator, typical, XH_PLACEMENT_AUTO))
        return false;
    const uint32_t types = xh_allowed_types(allocator, typical, device->types_by_contents[desc->contents]);
    const uint32_t type = xh_fast_memory_type(allocator, typical, types, XH_GPU_USE_COPIES);
    plan->desc = typical;
    plan->ranking.count = 1;
    plan->ranking.order[0] = (uint8_t)type;
    plan->size = desc->block_size;
    plan->contents = desc->contents;
    plan->group = allocator->group_by_contents[desc->contents];
    plan->wants_mapping = xh_asks_for_mapping(typical);
    return type != XH_NO_TYPE && desc->block_size <= device->info.heaps[device->info.memory_types[type].heap].size;
}

/* Plans the typical allocation, as large as a block. */
static xh_result plan_pool(xh_allocator *allocator, const xh_pool_desc *desc, const xh_allocation_desc *typical,
                           xh_plan *plan)
{
    xh_request request;
    xh_result result = xh_check_desc(allocator, typical);
    if (result == XH_OK)
        result = start_typical_request(allocator, desc, &request);
    if (result == XH_OK)
        result = xh_prepare_for(allocator, &request, typical);
    if (result != XH_OK)
        return result;
    xh_abandon(allocator, &request);
    request.dedication = XH_DEDICATION_NONE;
    request.requirements.size = xh_max(desc->block_size, 1);
    return xh_make_plan(allocator, &request, typical, plan);
}

static void configure_pool(xh_pool_config *config, xh_allocator *allocator, const xh_pool_desc *desc,
                           const xh_plan *plan, uint32_t memory_type)
{
    const bool is_confined = desc->slices || allocator->device.separates_contents;
    xh_init_pool_config(config, allocator, memory_type, is_confined ? plan->group : XH_CONTENTS_ANY, desc->algorithm);
    config->is_custom = true;
    config->name = desc->name != NULL ? desc->name : "";
    config->lends_mapping = plan->wants_mapping;
    /* Any other pool may be asked for access by a single allocation, and a block cannot be mapped once it is in use. */
    const bool is_for_textures = plan->contents == XH_CONTENTS_TEXTURES || plan->contents == XH_CONTENTS_TARGETS;
    if (is_for_textures && !plan->wants_mapping && !allocator->device.maps_resources)
        config->is_mapped = false;
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        config->alignments[contents] = xh_max(config->granules[contents], desc->alignment);
    config->block_size = xh_align_up(desc->block_size, xh_block_granularity(config));
    /* A size that is rounded up to its class must still fit a block. */
    if (config->block_size != 0 && config->block_size < config->max_cached_size)
        config->max_cached_size =
            xh_step_size(xh_size_step(config->block_size, XH_CLASS_STEP_BITS), XH_CLASS_STEP_BITS);
    config->min_blocks = desc->min_blocks;
    config->min_block_size = xh_min(desc->min_block_size, xh_max_memory_size(config));
    config->max_empty_blocks = desc->max_empty_blocks;
    config->max_blocks = desc->max_blocks != 0 ? desc->max_blocks : UINT32_MAX;
    /* Whoever counts a pool's blocks relies on what fits in them, so sizes are not rounded and ranges not cached. */
    if (desc->max_blocks != 0 || (desc->max_empty_blocks != 0 && desc->block_size != 0))
        config->max_cached_size = 0;
}

static xh_result build_pool(const xh_pool_config *config, xh_priority priority, xh_budget_rule rule, xh_pool **built)
{
    xh_pool *pool = xh_new_pool(config, priority);
    if (pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_result result = config->min_blocks != 0 ? xh_reserve_blocks(pool, 0, config->min_blocks, rule) : XH_OK;
    if (result != XH_OK) {
        xh_delete_pool(pool);
        return result;
    }
    xh_register_pool(pool);
    *built = pool;
    return XH_OK;
}

/* Attempts go through the memory types within budget, and then once more with nothing held back. */
static uint32_t attempt_count(const xh_plan *plan)
{
    return 2 * plan->ranking.count;
}

static uint32_t begin_attempt(xh_allocator *allocator, const xh_plan *plan, uint32_t attempt, xh_budget_rule *rule)
{
    const bool is_last_round = attempt >= plan->ranking.count;
    const uint32_t memory_type = plan->ranking.order[attempt - (is_last_round ? plan->ranking.count : 0)];
    *rule = is_last_round ? xh_last_budget_rule(plan->desc) : xh_first_budget_rule(plan->desc);
    if (is_last_round)
        xh_trim_heap(allocator, allocator->device.info.memory_types[memory_type].heap);
    return memory_type;
}

static XH_ALWAYS_INLINE xh_allocation_desc typical_desc(const xh_pool_desc *desc)
{
    return (xh_allocation_desc){
        .access = desc->access,
        .location = desc->location,
        .placement = desc->slices ? XH_PLACEMENT_SLICE : XH_PLACEMENT_SUBALLOCATED,
        .required = desc->required,
        .preferred = desc->preferred,
        .memory_types = desc->memory_types,
        .alignment = desc->alignment,
    };
}

xh_result xh_create_native_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_native_options options,
                                xh_pool **pool)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    *pool = NULL;
    if (allocator == NULL || desc == NULL)
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "desc");
    const xh_allocation_desc typical = typical_desc(desc);
    xh_plan plan;
    xh_result result = check_pool_desc(allocator, desc);
    if (result == XH_OK && !plan_pool_fast(allocator, desc, &typical, &plan))
        result = plan_pool(allocator, desc, &typical, &plan);
    if (result != XH_OK)
        return result;
    uint32_t attempt = 0;
    do {
        xh_budget_rule rule;
        xh_pool_config config;
        configure_pool(&config, allocator, desc, &plan, begin_attempt(allocator, &plan, attempt, &rule));
        config.options = options;
        result = build_pool(&config, desc->priority, rule, pool);
    } while (xh_is_shortage(result) && ++attempt < attempt_count(&plan));
    return xh_is_shortage(result)
               ? xh_explain_shortage(allocator, &plan, plan.size * desc->min_blocks, result, xh_last_error())
               : result;
}

xh_result xh_create_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_pool **pool)
{
    return xh_create_native_pool(allocator, desc, (xh_native_options){0}, pool);
}

xh_result xh_destroy_pool(xh_pool *pool)
{
    return pool != NULL ? xh_destroy_pool_when_idle(pool) : XH_OK;
}

void xh_reset_pool(xh_pool *pool)
{
    if (pool == NULL)
        return;
    xh_disown_deferred_frees(pool);
    xh_free_all(pool, NULL);
}

xh_result xh_set_pool_name(xh_pool *pool, const char *name)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    return xh_rename_pool(pool, name != NULL ? name : "") ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
}

static xh_result plan_reservation(const xh_allocator *allocator, const xh_requirements *room,
                                  const xh_allocation_desc *desc, xh_plan *plan)
{
    xh_request request;
    xh_result result = xh_describe_memory(allocator, room, &request);
    if (result == XH_OK)
        result = xh_check_desc(allocator, desc);
    if (result != XH_OK)
        return result;
    if (room->size > MAX_RESERVATION)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "room.size is %" PRIu64 ", above 1 TiB", room->size);
    request.requirements.size = 1;
    if (xh_asks_for_slice(desc)) {
        request.requirements.contents = XH_CONTENTS_BUFFERS;
        request.requirements.memory_types &= allocator->slice_rules[0].memory_types;
    }
    result = xh_make_plan(allocator, &request, desc, plan);
    if (result == XH_OK && !plan->may_suballocate)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc asks for dedicated memory, which cannot be reserved ahead");
    return result;
}

xh_result xh_reserve(xh_allocator *allocator, const xh_requirements *room, const xh_allocation_desc *desc)
{
    if (allocator == NULL || room == NULL)
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "room");
    xh_plan plan;
    xh_result result = plan_reservation(allocator, room, desc != NULL ? desc : &xh_default_desc, &plan);
    if (result != XH_OK)
        return result;
    uint32_t attempt = 0;
    do {
        xh_budget_rule rule;
        xh_pool *pool = xh_plan_pool(allocator, &plan, begin_attempt(allocator, &plan, attempt, &rule));
        result = pool != NULL ? xh_reserve_blocks(pool, room->size, 0, rule) : XH_ERROR_OUT_OF_HOST_MEMORY;
    } while (xh_is_shortage(result) && ++attempt < attempt_count(&plan));
    return xh_is_shortage(result) ? xh_explain_shortage(allocator, &plan, room->size, result, xh_last_error()) : result;
}
