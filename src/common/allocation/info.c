/* What a live allocation tells, and the little of it that can change. */
#include "common/allocation/handle.h"
#include "common/allocation/pending.h"
#include "common/allocation/raw_access.h"
#include "common/allocation/tools.h"
#include "common/pool/config.h"
#include "common/pool/extra.h"
#include "common/util/error.h"

static xh_placement placement_of(const xh_allocation *allocation)
{
    if ((allocation->traits & XH_TRAIT_SLICE) != 0)
        return XH_PLACEMENT_SLICE;
    return xh_block_of(allocation)->is_dedicated ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_SUBALLOCATED;
}

xh_allocation_info xh_get_info(const xh_allocation *allocation)
{
    if (xh_check_handle(allocation, "query") != XH_OK)
        return (xh_allocation_info){0};
    const xh_block *block = xh_block_of(allocation);
    const uint32_t traits = allocation->traits;
    const bool is_mapped =
        (traits & XH_TRAIT_ALWAYS_MAPPED) != 0 || xh_load_u32(&allocation->status) >= XH_STATUS_ONE_MAP;
    return (xh_allocation_info){
        .kind = (xh_kind)allocation->kind,
        .placement = placement_of(allocation),
        .size = allocation->size,
        .offset = allocation->range.offset,
        .buffer_offset = xh_buffer_offset(allocation),
        .block_size = xh_span_size(&block->span),
        .memory_type = block->memory_type,
        .heap = block->heap,
        .properties = block->properties,
        .mappable = (traits & XH_TRAIT_MAPPABLE) != 0,
        .shared = (traits & XH_TRAIT_SHARED) != 0,
        .needs_clear = (traits & XH_TRAIT_NEEDS_CLEAR) != 0,
        .mapped = is_mapped ? xh_mapped_data(allocation) : NULL,
        .name = xh_name_of(allocation),
        .user_data = allocation->user_data,
        .wrapped = (traits & XH_TRAIT_WRAPPED) != 0,
        .pool = xh_config_of(block->pool)->is_custom ? block->pool : NULL,
        .named = xh_is_named(allocation),
    };
}

xh_buffer_desc xh_get_buffer_desc(const xh_allocation *allocation)
{
    if (xh_check_handle(allocation, "query") != XH_OK || allocation->kind != XH_KIND_BUFFER)
        return (xh_buffer_desc){0};
    return (xh_buffer_desc){.size = allocation->shape.buffer.size, .usage = allocation->shape.buffer.usage};
}

xh_texture_desc xh_get_texture_desc(const xh_allocation *allocation)
{
    if (xh_check_handle(allocation, "query") != XH_OK || allocation->kind != XH_KIND_TEXTURE)
        return (xh_texture_desc){0};
    return xh_texture_desc_of(&allocation->shape.texture);
}

static XH_NEVER_INLINE xh_result rename_natively(xh_allocation *allocation, const char *name)
{
    /* Otherwise a name that the caller gave to the native object would be erased. */
    if (name == NULL && !xh_is_named(allocation))
        return XH_OK;
    if (!xh_rename_allocation(allocation, name))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    (void)xh_begin_access(allocation, false);
    xh_name_native_objects(allocation, xh_name_of(allocation));
    xh_end_access(allocation, false);
    return XH_OK;
}

xh_result xh_set_name(xh_allocation *allocation, const char *name)
{
    const xh_result result = xh_check_handle(allocation, "name");
    if (result != XH_OK)
        return result;
    if (XH_UNLIKELY(xh_allocator_of(allocation)->names_natively))
        return rename_natively(allocation, name);
    return xh_rename_allocation(allocation, name) ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
}

void xh_set_user_data(xh_allocation *allocation, void *user_data)
{
    if (xh_check_handle(allocation, "change") == XH_OK)
        xh_store_user_data(allocation, user_data);
}

void xh_set_pinned(xh_allocation *allocation, bool pinned)
{
    if (xh_check_handle(allocation, "pin") != XH_OK)
        return;
    xh_change_status(allocation, pinned ? XH_STATUS_PINNED : 0U, pinned ? 0U : XH_STATUS_PINNED);
    xh_wait_for_move(allocation);
}

uint64_t xh_gpu_address(xh_allocation *allocation)
{
    if (xh_check_handle(allocation, "address") != XH_OK || allocation->kind != XH_KIND_BUFFER)
        return 0;
    xh_change_status(allocation, XH_STATUS_ADDRESS_HELD, 0);
    xh_wait_for_move(allocation);
    xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_buffer_usage usage = allocation->shape.buffer.usage;
    if (!allocator->device.addresses_every_buffer && (usage & XH_BUFFER_ADDRESS) == 0) {
        xh_change_status(allocation, 0, XH_STATUS_ADDRESS_HELD);
        return 0;
    }
    if ((allocation->traits & XH_TRAIT_SLICE) != 0)
        return xh_block_of(allocation)->buffer_address + allocation->range.offset;
    return allocator->backend->gpu_address(allocator, allocation->resource, usage);
}
