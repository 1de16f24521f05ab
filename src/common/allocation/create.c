/* From a description to a live allocation: describe, prepare, find memory, attach, go live. */
#include "common/allocation/create.h"

#include "common/allocation/debug.h"
#include "common/allocation/describe.h"
#include "common/allocation/fast_path.h"
#include "common/allocation/free.h"
#include "common/allocation/handle.h"
#include "common/allocation/raw_access.h"
#include "common/allocation/search.h"
#include "common/allocation/spill.h"
#include "common/allocation/tools.h"
#include "common/pool/extra.h"
#include "common/pool/freed.h"
#include "common/pool/paging.h"

/* The steps that both paths share. */

static XH_ALWAYS_INLINE uint32_t traits_for(const xh_allocation_desc *desc, bool is_mappable)
{
    return (is_mappable ? XH_TRAIT_MAPPABLE : 0U) | (is_mappable && desc->mapped ? XH_TRAIT_ALWAYS_MAPPED : 0U) |
           (desc->shared ? XH_TRAIT_SHARED : 0U) | (desc->can_alias ? XH_TRAIT_CAN_ALIAS : 0U) |
           (desc->marked ? XH_TRAIT_MARKED : 0U);
}

/* From here on, other threads may look at the record. */
static XH_ALWAYS_INLINE void go_live(xh_allocation *allocation, const xh_allocation_desc *desc)
{
    allocation->user_data = desc->user_data;
    xh_store_u32(&allocation->status,
                 XH_STATUS_LIVE | (desc->pinned ? XH_STATUS_PINNED : 0U) | (desc->marked ? XH_STATUS_HANDLE_SEEN : 0U));
}

static XH_ALWAYS_INLINE xh_result attach(xh_allocator *allocator, xh_request *request, const xh_allocation *found)
{
    const xh_block *block = xh_block_of(found);
    return request->kind == XH_KIND_MEMORY ? XH_OK
                                           : allocator->backend->attach(allocator, request, &block->memory,
                                                                        block->memory_type, found->range.offset);
}

/* Supplied memory may be imported, and its bytes somebody else's, so it is neither filled nor guarded. */
static xh_result start_debugging(xh_allocation *allocation, const xh_allocation_desc *desc, bool is_supplied)
{
    const xh_result result =
        is_supplied || desc->shared || desc->memory_next != NULL ? XH_OK : xh_debug_created(allocation);
    if (result != XH_OK || !xh_allocator_of(allocation)->settings.debug.track_frees)
        return result;
    const bool has_extra = xh_ensure_extra(allocation) != NULL;
    return has_extra && xh_track_allocation(allocation) ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
}

/* The last step that can fail, so that tools hear only of allocations that go live. */
static XH_NEVER_INLINE xh_result run_hooks(xh_allocation *allocation, const xh_allocation_desc *desc, bool is_supplied)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_result result = allocator->is_debugging ? start_debugging(allocation, desc, is_supplied) : XH_OK;
    if (result != XH_OK)
        return result;
    if (desc->name != NULL)
        xh_name_native_objects(allocation, desc->name);
    allocation->user_data = desc->user_data;
    xh_report_creation(allocation);
    return XH_OK;
}

/* Fills in the record of an attached request, and makes it live. After a failure, call undo. */
static XH_ALWAYS_INLINE xh_result finish(const xh_allocator *allocator, const xh_request *request,
                                         const xh_allocation_desc *desc, xh_allocation *allocation, uint32_t traits)
{
    xh_result result = XH_OK;
    uint8_t *data = NULL;
    if ((traits & XH_TRAIT_ALWAYS_MAPPED) != 0)
        result = xh_reach(allocation, &data);
    if (result == XH_OK && desc->name != NULL && !xh_name_record(allocation, desc->name))
        result = XH_ERROR_OUT_OF_HOST_MEMORY;
    if (result == XH_OK && XH_UNLIKELY(allocator->has_hooks) && (desc->name != NULL || allocator->is_watched))
        result = run_hooks(allocation, desc, request->supply != NULL);
    if (XH_LIKELY(result == XH_OK))
        go_live(allocation, desc);
    return result;
}

/* Destroys the resource of an allocation that did not go live, and frees its range. */
static XH_NEVER_INLINE void undo(xh_allocation *allocation, bool is_in_new_block)
{
    xh_destroy_resource_of(allocation);
    xh_release_extra(allocation);
    if (is_in_new_block)
        (void)xh_pool_free_with_block(allocation, true);
    else
        xh_pool_free(allocation);
}

/* The general path. */

static xh_result move_in(xh_allocator *allocator, xh_request *request, const xh_plan *plan, xh_allocation *found)
{
    xh_block *block = xh_block_of(found);
    xh_result result = xh_load_u32(&block->is_evicted) != 0 ? xh_make_block_resident(block) : XH_OK;
    uint32_t traits = traits_for(plan->desc, xh_plan_is_mappable(plan, request, block->pool));
    /* The owner of a marked allocation counts on its memory type. */
    traits |= plan->desc->marked || plan->desc->memory_next != NULL ? 0 : xh_record_spill(plan, found);
    if (block->buffer != 0) {
        request->resource = block->buffer;
        traits |= XH_TRAIT_SLICE;
    } else if (result == XH_OK) {
        result = attach(allocator, request, found);
    }
    xh_record_request(found, request, plan->contents, traits);
    return result == XH_OK ? finish(allocator, request, plan->desc, found, traits) : result;
}

xh_result xh_place(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                   xh_allocation **allocation)
{
    desc = desc != NULL ? desc : &xh_default_desc;
    xh_plan plan;
    xh_allocation *found = NULL;
    bool is_in_new_block = false;
    xh_result result = xh_make_plan(allocator, request, desc, &plan);
    if (result == XH_OK)
        result = xh_find_memory(allocator, request, &plan, &found, &is_in_new_block);
    if (result == XH_OK)
        result = move_in(allocator, request, &plan, found);
    if (result != XH_OK && found != NULL) {
        undo(found, is_in_new_block);
        request->resource = 0;
    } else if (result != XH_OK) {
        xh_abandon(allocator, request);
    }
    if (result != XH_OK && desc->name != NULL)
        xh_set_error("%s (for \"%s\")", xh_last_error(), desc->name);
    *allocation = result == XH_OK ? found : NULL;
    return result;
}

static XH_NEVER_INLINE xh_result create_generally(xh_allocator *allocator, xh_request *request,
                                                  const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_result result = xh_check_desc(allocator, desc);
    if (result != XH_OK)
        return result;
    if (desc->shared)
        return allocator->backend->create_shared(allocator, request, desc, allocation);
    result = xh_prepare_for(allocator, request, desc);
    return result == XH_OK ? xh_place(allocator, request, desc, allocation) : result;
}

/* The fast path. It is compiled several times, since most of it folds away where the compiler knows fields to be 0.
 * `known` is then a copy of `desc` that shows it those zeros. */

static XH_ALWAYS_INLINE xh_result create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                                         const xh_allocation_desc *known, xh_allocation **allocation)
{
    const bool maps_texture = request->kind == XH_KIND_TEXTURE && xh_asks_for_mapping(known);
    if (XH_UNLIKELY(!xh_suits_fast_path(allocator, known, XH_PLACEMENT_AUTO) || maps_texture))
        return create_generally(allocator, request, desc, allocation);
    request->may_estimate =
        (known->pool != NULL ? xh_config_of(known->pool)->block_size : allocator->settings.block_size) == 0;
    xh_result result = request->kind != XH_KIND_MEMORY ? allocator->backend->prepare(allocator, request) : XH_OK;
    if (XH_UNLIKELY(result != XH_OK))
        return result;
    const xh_requirements *requirements = &request->requirements;
    xh_allocation *found = NULL;
    if (XH_LIKELY(request->dedication == XH_DEDICATION_NONE && request->required == 0 &&
                  request->use != XH_GPU_USE_TRANSIENT))
        found = xh_find_memory_fast(allocator, known, *requirements, request->use,
                                    allocator->group_by_contents[requirements->contents],
                                    request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : requirements->size);
    if (XH_UNLIKELY(found == NULL))
        return xh_place(allocator, request, desc, allocation);

    result = attach(allocator, request, found);
    const uint32_t traits =
        traits_for(known, xh_asks_for_mapping(known) && xh_can_map(allocator, xh_block_of(found)->properties, request));
    xh_record_request(found, request, requirements->contents, traits);
    if (XH_LIKELY(result == XH_OK))
        result = finish(allocator, request, desc, found, traits);
    if (XH_LIKELY(result == XH_OK))
        *allocation = found;
    else
        undo(found, false);
    return result;
}

xh_result xh_create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                    xh_allocation **allocation)
{
    if (desc == NULL)
        return create(allocator, request, &xh_default_desc, &xh_default_desc, allocation);
    if (!xh_has_only_properties(desc))
        return create(allocator, request, desc, desc, allocation);
    const xh_allocation_desc known = xh_with_only_properties(desc);
    return create(allocator, request, desc, &known, allocation);
}

/* Bare memory and slices involve no driver, so they need no request either. Null leaves them to xh_create. */
static XH_ALWAYS_INLINE xh_allocation *create_range(const xh_allocator *allocator, const xh_allocation_desc *desc,
                                                    xh_requirements requirements, const xh_buffer_shape *slice)
{
    xh_allocation *found =
        slice != NULL
            ? xh_find_memory_fast(allocator, desc, requirements, xh_buffer_use(slice->usage),
                                  xh_slice_group(&allocator->device, slice->usage & XH_PLAIN_BUFFER_USAGE), slice->size)
            : xh_find_memory_fast(allocator, desc, requirements, XH_GPU_USE_COPIES,
                                  allocator->group_by_contents[requirements.contents], requirements.size);
    if (XH_UNLIKELY(found == NULL))
        return NULL;
    const xh_block *block = xh_block_of(found);
    const uint32_t traits = traits_for(desc, xh_asks_for_mapping(desc) && block->memory.mapped != NULL);
    found->resource = block->buffer;
    found->traits = (uint16_t)(traits | (slice != NULL ? XH_TRAIT_SLICE : 0U));
    found->kind = slice != NULL ? XH_KIND_BUFFER : XH_KIND_MEMORY;
    found->contents = requirements.contents & 3U;
    if (slice != NULL)
        found->buffer.shape = *slice;
    if (desc->name != NULL && XH_UNLIKELY(!xh_name_record(found, desc->name))) {
        xh_pool_free(found);
        return NULL;
    }
    go_live(found, desc);
    return found;
}

/* The public calls. */

static XH_NEVER_INLINE xh_result create_buffer(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                               const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_request request;
    xh_clear_request(&request, XH_KIND_BUFFER);
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_fill_buffer_request(buffer, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

static XH_ALWAYS_INLINE xh_result create_slice_as(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                                  const xh_allocation_desc *desc, const xh_allocation_desc *known,
                                                  xh_allocation **allocation)
{
    if (XH_LIKELY(allocator != NULL && buffer != NULL && allocation != NULL && xh_is_valid_size(buffer->size) &&
                  (buffer->usage & ~(allocator->device.slice_usage & XH_PLAIN_BUFFER_USAGE)) == 0 &&
                  xh_suits_fast_path(allocator, known, XH_PLACEMENT_SLICE))) {
        const xh_buffer_shape shape = {.size = buffer->size, .usage = buffer->usage};
        const xh_requirements requirements = xh_slice_requirements(allocator->slice_rules[shape.usage], shape.size);
        xh_allocation *slice = create_range(allocator, known, requirements, &shape);
        *allocation = slice;
        if (XH_LIKELY(slice != NULL))
            return XH_OK;
    }
    return create_buffer(allocator, buffer, desc, allocation);
}

static XH_NEVER_INLINE xh_result create_any_slice(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                                  const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return create_slice_as(allocator, buffer, desc, desc, allocation);
}

static XH_NEVER_INLINE xh_result create_slice(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                              const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (XH_UNLIKELY(xh_has_rare_fields(desc)))
        return create_any_slice(allocator, buffer, desc, allocation);
    xh_allocation_desc known = xh_without_rare_fields(desc);
    known.placement = XH_PLACEMENT_SLICE;
    return create_slice_as(allocator, buffer, desc, &known, allocation);
}

xh_result xh_create_buffer(xh_allocator *allocator, const xh_buffer_desc *buffer, const xh_allocation_desc *desc,
                           xh_allocation **allocation)
{
    return desc != NULL && desc->placement == XH_PLACEMENT_SLICE ? create_slice(allocator, buffer, desc, allocation)
                                                                 : create_buffer(allocator, buffer, desc, allocation);
}

xh_result xh_create_texture(xh_allocator *allocator, const xh_texture_desc *texture, const xh_allocation_desc *desc,
                            xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_describe_texture(texture, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

static XH_NEVER_INLINE xh_result create_memory(xh_allocator *allocator, const xh_requirements *requirements,
                                               const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_describe_memory(allocator, requirements, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

static XH_ALWAYS_INLINE xh_result create_memory_as(xh_allocator *allocator, const xh_requirements *given,
                                                   const xh_allocation_desc *desc, const xh_allocation_desc *known,
                                                   xh_allocation **allocation)
{
    if (XH_LIKELY(allocator != NULL && given != NULL && allocation != NULL && xh_is_valid_size(given->size) &&
                  xh_is_power_of_two_or_zero(given->alignment) && (uint32_t)given->contents < XH_CONTENTS_COUNT &&
                  xh_suits_fast_path(allocator, known, XH_PLACEMENT_AUTO))) {
        xh_allocation *memory =
            create_range(allocator, known, xh_with_default_requirements(&allocator->device, given), NULL);
        *allocation = memory;
        if (XH_LIKELY(memory != NULL))
            return XH_OK;
    }
    return create_memory(allocator, given, desc, allocation);
}

static XH_NEVER_INLINE xh_result create_any_memory(xh_allocator *allocator, const xh_requirements *requirements,
                                                   const xh_allocation_desc *desc, xh_allocation **allocation)
{
    return create_memory_as(allocator, requirements, desc, desc, allocation);
}

static XH_NEVER_INLINE xh_result create_memory_by_properties(xh_allocator *allocator,
                                                             const xh_requirements *requirements,
                                                             const xh_allocation_desc *desc, xh_allocation **allocation)
{
    const xh_allocation_desc known = xh_with_only_properties(desc);
    return create_memory_as(allocator, requirements, desc, &known, allocation);
}

static XH_NEVER_INLINE xh_result create_common_memory(xh_allocator *allocator, const xh_requirements *requirements,
                                                      const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (desc == NULL)
        return create_memory_as(allocator, requirements, desc, &xh_default_desc, allocation);
    if (xh_has_rare_fields(desc))
        return create_any_memory(allocator, requirements, desc, allocation);
    const xh_allocation_desc known = xh_without_rare_fields(desc);
    return create_memory_as(allocator, requirements, desc, &known, allocation);
}

xh_result xh_allocate(xh_allocator *allocator, const xh_requirements *requirements, const xh_allocation_desc *desc,
                      xh_allocation **allocation)
{
    return desc != NULL && xh_has_only_properties(desc)
               ? create_memory_by_properties(allocator, requirements, desc, allocation)
               : create_common_memory(allocator, requirements, desc, allocation);
}
