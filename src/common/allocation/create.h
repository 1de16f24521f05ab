/* The steps from a started request to a live resource. They are inline, so that a backend can join them with its own
 * into one function. What is known of the request then folds away and the rest lives in registers, as long as it is
 * neither copied nor passed on. */
#ifndef XH_COMMON_CREATE_H
#define XH_COMMON_CREATE_H

#include "common/allocation/extra.h"
#include "common/allocation/quick.h"

/* xh_create_buffer and xh_create_texture in separate steps, for a backend's short way to fall back on. `made` is the
 * resource that it has created already, or 0. */
xh_result xh_create_buffer_stepwise(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                    const xh_allocation_desc *desc, xh_allocation **allocation, uint64_t made);
xh_result xh_create_texture_stepwise(xh_allocator *allocator, const xh_texture_desc *texture,
                                     const xh_allocation_desc *desc, xh_allocation **allocation, uint64_t made);

/* The steps that few allocations need. Supplied memory may be imported, and its bytes somebody else's. */
xh_result xh_furnish(xh_allocation *allocation, const xh_allocation_desc *desc, bool is_supplied);

/* Destroys the resource of an allocation that is not yet live, and gives back its range. */
void xh_undo_create(xh_allocation *allocation, bool is_fresh);

/* Checks the two arguments that every creating call has, and sets *allocation to null. */
static XH_ALWAYS_INLINE xh_result xh_begin_call(const xh_allocator *allocator, xh_allocation **allocation)
{
    if (XH_UNLIKELY(allocation == NULL))
        return XH_FAIL_NULL("allocation");
    *allocation = NULL;
    return XH_LIKELY(allocator != NULL) ? XH_OK : XH_FAIL_NULL("allocator");
}

static XH_ALWAYS_INLINE xh_result xh_begin_native_call(const xh_allocator *allocator, xh_api api,
                                                       xh_allocation **allocation)
{
    const xh_result result = xh_begin_call(allocator, allocation);
    return result == XH_OK && XH_UNLIKELY(allocator->device.info.api != api) ? xh_check_api(allocator, api) : result;
}

/* Whether a started request may go the short way, on which it is prepared next. */
static XH_ALWAYS_INLINE bool xh_start_quickly(const xh_allocator *allocator, xh_request *request,
                                              const xh_allocation_desc *desc)
{
    const bool maps_texture = request->kind == XH_KIND_TEXTURE && desc->access != XH_ACCESS_NONE;
    if (XH_UNLIKELY(!xh_is_plain(allocator, desc, XH_PLACEMENT_AUTO) || maps_texture))
        return false;
    request->may_estimate = (desc->pool != NULL ? desc->pool->block_size : allocator->settings.block_size) == 0;
    return true;
}

/* A range of a resident block for the prepared request, which is attached next; or null. */
static XH_ALWAYS_INLINE xh_allocation *xh_find_quickly(xh_allocator *allocator, const xh_request *request,
                                                       const xh_allocation_desc *desc)
{
    if (XH_UNLIKELY(request->dedication != XH_DEDICATION_NONE || request->required != 0 ||
                    request->use == XH_GPU_USE_TRANSIENT))
        return NULL;
    const xh_requirements *needs = &request->needs;
    const uint64_t counted_size = request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : needs->size;
    return xh_take_quickly(allocator, desc, *needs, request->use, allocator->group_by_contents[needs->contents],
                           counted_size);
}

/* Gives the allocation to its owner, or undoes it. `result` is that of attaching the request. */
static XH_ALWAYS_INLINE xh_result xh_move_in(const xh_allocator *allocator, const xh_request *request,
                                             const xh_allocation_desc *desc, xh_allocation *allocation,
                                             xh_contents contents, uint32_t traits, bool is_fresh, xh_result result)
{
    xh_record_request(allocation, request, contents, traits);
    if (XH_UNLIKELY(desc->name != NULL || desc->mapped || allocator->is_debugging) && result == XH_OK)
        result = xh_furnish(allocation, desc, request->supply != NULL);
    if (XH_LIKELY(result == XH_OK))
        xh_go_live(allocation, desc);
    else
        xh_undo_create(allocation, is_fresh);
    return result;
}

/* The same for what xh_find_quickly has found. */
static XH_ALWAYS_INLINE xh_result xh_move_in_quickly(const xh_allocator *allocator, const xh_request *request,
                                                     const xh_allocation_desc *desc, xh_allocation *found,
                                                     xh_result result, xh_allocation **allocation)
{
    const bool is_mappable =
        xh_asks_for_mapping(desc) && xh_can_map(xh_block_of(found)->pool, request->kind, request->is_opaque);
    result = xh_move_in(allocator, request, desc, found, request->needs.contents, xh_traits_for(desc, is_mappable),
                        false, result);
    if (XH_LIKELY(result == XH_OK))
        *allocation = found;
    return result;
}

#endif
