/* The user's own pools, and reserving room in any pool. */
#include "common/allocation/pending.h"
#include "common/allocation/quick.h"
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
    request.needs.size = xh_max(desc->block_size, 1);
    return xh_make_plan(allocator, &request, typical, plan);
}

/* What the typical allocation settles about a pool. */
typedef struct site {
    uint32_t memory_type;
    uint32_t group;
    bool lends_mapping;
    xh_budget_rule rule;
} site;

static XH_ALWAYS_INLINE xh_result build_pool(xh_allocator *allocator, const xh_pool_desc *desc,
                                             xh_native_options options, site where, xh_pool **built)
{
    const bool is_confined = desc->slices || allocator->device.separates_contents;
    xh_pool *pool = xh_new_pool(allocator, where.memory_type, is_confined ? where.group : XH_CONTENTS_ANY,
                                desc->algorithm, desc->name);
    if (pool == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    pool->is_custom = true;
    pool->lends_mapping = where.lends_mapping;
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        pool->alignments[contents] = xh_max(pool->granules[contents], desc->alignment);
    pool->block_size = xh_align_up(desc->block_size, xh_block_granularity(pool));
    /* A size that is rounded up to its class must still fit a block. */
    if (pool->block_size != 0 && pool->block_size < pool->max_cached_size)
        pool->max_cached_size = xh_step_size(xh_size_step(pool->block_size, XH_CLASS_STEP_BITS), XH_CLASS_STEP_BITS);
    pool->min_blocks = desc->min_blocks;
    pool->priority = desc->priority;
    pool->options = options;
    if (desc->max_blocks != 0) {
        /* Whoever bounds a pool counts on what fits, so sizes are not rounded to a class. */
        pool->max_blocks = desc->max_blocks;
        pool->max_cached_size = 0;
    }
    const xh_result result = desc->min_blocks != 0 ? xh_stock_pool(pool, 0, desc->min_blocks, where.rule) : XH_OK;
    if (result != XH_OK) {
        xh_delete_pool(pool);
        return result;
    }
    xh_list_pool(pool);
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
    *rule = is_last_round && !plan->desc->within_budget ? XH_BUDGET_EXCEED : XH_BUDGET_KEEP;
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

static XH_NEVER_INLINE xh_result create_in_full(xh_allocator *allocator, const xh_pool_desc *desc,
                                                xh_native_options options, xh_pool **pool)
{
    const xh_allocation_desc typical = typical_desc(desc);
    xh_plan plan;
    xh_result result = plan_pool(allocator, desc, &typical, &plan);
    if (result != XH_OK)
        return result;
    site where = {.group = plan.group, .lends_mapping = plan.wants_mapping};
    uint32_t attempt = 0;
    do {
        where.memory_type = begin_attempt(allocator, &plan, attempt, &where.rule);
        result = build_pool(allocator, desc, options, where, pool);
    } while (xh_is_shortage(result) && ++attempt < attempt_count(&plan));
    return xh_is_shortage(result)
               ? xh_explain_shortage(allocator, &plan, plan.size * desc->min_blocks, result, xh_last_error())
               : result;
}

/* For a pool of bare memory that starts with no block, the tables have the answer. Else XH_NO_TYPE. */
static uint32_t find_type_quickly(const xh_allocator *allocator, const xh_pool_desc *desc,
                                  const xh_allocation_desc *typical)
{
    const xh_device_traits *device = &allocator->device;
    if (desc->buffer != NULL || desc->texture != NULL || desc->min_blocks != 0 ||
        (uint32_t)desc->contents >= XH_CONTENTS_COUNT || desc->alignment > device->max_alignment ||
        !xh_is_plain(allocator, typical, XH_PLACEMENT_AUTO))
        return XH_NO_TYPE;
    const uint32_t type =
        xh_plain_type(allocator, typical, device->types_by_contents[desc->contents], XH_GPU_USE_COPIES);
    return type != XH_NO_TYPE && desc->block_size <= device->info.heaps[device->info.memory_types[type].heap].size
               ? type
               : XH_NO_TYPE;
}

xh_result xh_create_native_pool(xh_allocator *allocator, const xh_pool_desc *desc, xh_native_options options,
                                xh_pool **pool)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    *pool = NULL;
    if (allocator == NULL || desc == NULL)
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "desc");
    const xh_result result = check_pool_desc(allocator, desc);
    if (result != XH_OK)
        return result;
    const xh_allocation_desc typical = typical_desc(desc);
    const uint32_t type = find_type_quickly(allocator, desc, &typical);
    if (type == XH_NO_TYPE)
        return create_in_full(allocator, desc, options, pool);
    const site where = {type, allocator->group_by_contents[desc->contents], xh_asks_for_mapping(&typical),
                        XH_BUDGET_KEEP};
    return build_pool(allocator, desc, options, where, pool);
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

xh_pool_info xh_get_pool_info(xh_pool *pool)
{
    if (pool == NULL)
        return (xh_pool_info){0};
    xh_pool_info info = {.memory_type = pool->memory_type, .name = pool->name};
    xh_acquire_lock(&pool->lock);
    info.counts.block_count = (uint64_t)pool->blocks.count + pool->dedicated.count;
    info.counts.block_bytes = pool->blocks.bytes + pool->dedicated.bytes;
    xh_release_lock(&pool->lock);
    xh_count_allocations(pool, &info.counts);
    return info;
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
    request.needs.size = 1;
    if (xh_asks_for_slice(desc)) {
        request.needs.contents = XH_CONTENTS_BUFFERS;
        request.needs.memory_types &= allocator->slice_rules[0].memory_types;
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
        result = pool != NULL ? xh_stock_pool(pool, room->size, 0, rule) : XH_ERROR_OUT_OF_HOST_MEMORY;
    } while (xh_is_shortage(result) && ++attempt < attempt_count(&plan));
    return xh_is_shortage(result) ? xh_explain_shortage(allocator, &plan, room->size, result, xh_last_error()) : result;
}
