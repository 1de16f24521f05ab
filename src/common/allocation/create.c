/* The way from a description to a live allocation. */
#include "common/allocation/create.h"

#include "common/allocation/debug.h"
#include "common/allocation/describe_texture.h"

static xh_result add_extra(xh_allocation *allocation, const char *name)
{
    xh_pool *pool = xh_block_of(allocation)->pool;
    xh_extra *extra = xh_new_extra(pool, name);
    if (extra == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    if (pool->allocator->settings.debug.track_frees) {
        xh_acquire_lock(&pool->lock);
        extra->spare_record = xh_ranges_prepare(&pool->ranges) ? xh_ranges_take_record(&pool->ranges) : NULL;
        xh_release_lock(&pool->lock);
        if (extra->spare_record == NULL) {
            xh_delete_extra(pool->allocator, extra);
            return XH_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    xh_store_pointer(&allocation->extra, extra);
    return XH_OK;
}

/* The extra data comes last, so that a failure never has one to undo. */
xh_result xh_furnish(xh_allocation *allocation, const xh_allocation_desc *desc, bool is_supplied)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    xh_result result = XH_OK;
    if ((allocation->traits & XH_TRAIT_ALWAYS_MAPPED) != 0) {
        uint8_t *data = NULL;
        result = xh_reach(allocation, &data);
    }
    if (result == XH_OK && allocator->is_debugging && !is_supplied && !desc->shared)
        result = xh_debug_created(allocation);
    if (result == XH_OK && (desc->name != NULL || allocator->settings.debug.track_frees))
        result = add_extra(allocation, desc->name);
    return result;
}

void xh_undo_create(xh_allocation *allocation, bool is_fresh)
{
    xh_destroy_resource_of(allocation);
    xh_pool_release(xh_block_of(allocation)->pool, allocation, is_fresh);
}

static XH_ALWAYS_INLINE xh_result attach(xh_allocator *allocator, xh_request *request, const xh_allocation *found)
{
    const xh_block *block = xh_block_of(found);
    return request->kind == XH_KIND_MEMORY ? XH_OK
                                           : allocator->backend->attach(allocator, request, &block->memory,
                                                                        block->pool->memory_type, found->range.offset);
}

static xh_result move_in(xh_allocator *allocator, xh_request *request, const xh_plan *plan, xh_allocation *found,
                         bool is_fresh)
{
    xh_block *block = xh_block_of(found);
    xh_result result = xh_load_u32(&block->is_evicted) != 0 ? xh_wake_block(block) : XH_OK;
    uint32_t traits = xh_traits_for(plan->desc, xh_plan_is_mappable(plan, request, block->pool));
    if (block->buffer != 0) {
        request->resource = block->buffer;
        traits |= XH_TRAIT_SLICE;
    } else if (result == XH_OK) {
        result = attach(allocator, request, found);
    }
    result = xh_move_in(allocator, request, plan->desc, found, plan->contents, traits, is_fresh, result);
    if (result != XH_OK)
        request->resource = 0;
    return result;
}

xh_result xh_place(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                   xh_allocation **allocation)
{
    desc = desc != NULL ? desc : &xh_default_desc;
    xh_plan plan;
    xh_allocation *found = NULL;
    bool is_fresh = false;
    xh_result result = xh_make_plan(allocator, request, desc, &plan);
    if (result == XH_OK)
        result = xh_find_memory(allocator, request, &plan, &found, &is_fresh);
    if (result == XH_OK)
        result = move_in(allocator, request, &plan, found, is_fresh);
    else
        xh_abandon(allocator, request);
    if (result != XH_OK && desc->name != NULL)
        xh_set_error("%s (for \"%s\")", xh_last_error(), desc->name);
    *allocation = result == XH_OK ? found : NULL;
    return result;
}

static XH_NEVER_INLINE xh_result create_in_full(xh_allocator *allocator, xh_request *request,
                                                const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_result result = xh_check_desc(allocator, desc);
    if (result != XH_OK)
        return result;
    if (desc->shared)
        return xh_create_shared(allocator, request, desc, allocation);
    result = xh_prepare_for(allocator, request, desc);
    return result == XH_OK ? xh_place(allocator, request, desc, allocation) : result;
}

static XH_ALWAYS_INLINE xh_result create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                                         xh_allocation **allocation)
{
    if (!xh_start_quickly(allocator, request, desc))
        return create_in_full(allocator, request, desc, allocation);
    const xh_result result = request->kind != XH_KIND_MEMORY ? allocator->backend->prepare(allocator, request) : XH_OK;
    if (XH_UNLIKELY(result != XH_OK))
        return result;
    xh_allocation *found = xh_find_quickly(allocator, request, desc);
    if (XH_UNLIKELY(found == NULL))
        return xh_place(allocator, request, desc, allocation);
    return xh_move_in_quickly(allocator, request, desc, found, attach(allocator, request, found), allocation);
}

/* Compiled twice, since the defaults fold most of it away. */
static XH_ALWAYS_INLINE xh_result create_with_defaults(xh_allocator *allocator, xh_request *request,
                                                       const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return desc == NULL ? create(allocator, request, &xh_default_desc, allocation)
                        : create(allocator, request, desc, allocation);
}

xh_result xh_create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                    xh_allocation **allocation)
{
    return create_with_defaults(allocator, request, desc, allocation);
}

XH_NEVER_INLINE xh_result xh_create_buffer_stepwise(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                                    const xh_allocation_desc *desc, xh_allocation **allocation,
                                                    uint64_t made)
{
    xh_request request;
    xh_clear_request(&request, XH_KIND_BUFFER);
    request.resource = made;
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_fill_buffer_request(buffer, &request);
    return result == XH_OK ? create_with_defaults(allocator, &request, desc, allocation) : result;
}

static XH_NEVER_INLINE xh_result create_any_slice(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                                  const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (XH_LIKELY(allocator != NULL && buffer != NULL && allocation != NULL)) {
        *allocation = xh_slice_quickly(allocator, buffer, desc);
        if (XH_LIKELY(*allocation != NULL))
            return XH_OK;
    }
    return xh_create_buffer_stepwise(allocator, buffer, desc, allocation, 0);
}

static XH_NEVER_INLINE xh_result create_slice(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                              const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (XH_UNLIKELY(allocator == NULL || buffer == NULL || allocation == NULL || !xh_is_brief(desc)))
        return create_any_slice(allocator, buffer, desc, allocation);
    xh_allocation_desc brief = xh_brief_copy(desc);
    brief.placement = XH_PLACEMENT_SLICE;
    *allocation = xh_slice_quickly(allocator, buffer, &brief);
    return XH_LIKELY(*allocation != NULL) ? XH_OK : xh_create_buffer_stepwise(allocator, buffer, desc, allocation, 0);
}

xh_result xh_create_buffer(xh_allocator *allocator, const xh_buffer_desc *buffer, const xh_allocation_desc *desc,
                           xh_allocation **allocation)
{
    if (desc != NULL && desc->placement == XH_PLACEMENT_SLICE)
        return create_slice(allocator, buffer, desc, allocation);
    if (allocator != NULL && allocator->backend->create_buffer != NULL)
        return allocator->backend->create_buffer(allocator, buffer, desc, allocation);
    return xh_create_buffer_stepwise(allocator, buffer, desc, allocation, 0);
}

XH_NEVER_INLINE xh_result xh_create_texture_stepwise(xh_allocator *allocator, const xh_texture_desc *texture,
                                                     const xh_allocation_desc *desc, xh_allocation **allocation,
                                                     uint64_t made)
{
    xh_request request;
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_describe_texture(texture, &request);
    request.resource = made;
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

xh_result xh_create_texture(xh_allocator *allocator, const xh_texture_desc *texture, const xh_allocation_desc *desc,
                            xh_allocation **allocation)
{
    if (allocator != NULL && allocator->backend->create_flat_texture != NULL && texture != NULL && xh_is_flat(texture))
        return allocator->backend->create_flat_texture(allocator, texture, desc, allocation);
    return xh_create_texture_stepwise(allocator, texture, desc, allocation, 0);
}

static XH_NEVER_INLINE xh_result allocate(xh_allocator *allocator, const xh_requirements *requirements,
                                          const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_describe_memory(allocator, requirements, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

xh_result xh_allocate(xh_allocator *allocator, const xh_requirements *requirements, const xh_allocation_desc *desc,
                      xh_allocation **allocation)
{
    if (XH_LIKELY(allocator != NULL && requirements != NULL && allocation != NULL)) {
        *allocation = desc == NULL ? xh_allocate_quickly(allocator, requirements, &xh_default_desc)
                                   : xh_allocate_quickly(allocator, requirements, desc);
        if (XH_LIKELY(*allocation != NULL))
            return XH_OK;
    }
    return allocate(allocator, requirements, desc, allocation);
}
