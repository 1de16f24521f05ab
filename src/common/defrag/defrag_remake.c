/* The new resource of a move, with its mapping and its guard. */
#include "common/defrag/defrag_remake.h"

#include <string.h>

#include "common/allocation/describe.h"
#include "common/allocation/handle.h"
#include "common/allocation/raw_access.h"
#include "common/pool/walk.h"
#include "common/util/error.h"

/* Copied rather than written anew, so that an overrun from before the move is still found. */
xh_result xh_copy_guard(const xh_allocation *allocation, xh_allocation *destination)
{
    if ((allocation->traits & XH_TRAIT_GUARDED) == 0 || xh_mapped_data(destination) == NULL)
        return XH_OK;
    const uint32_t guard_bytes = xh_allocator_of(destination)->settings.debug.guard_bytes;
    memcpy(xh_mapped_data(destination) + destination->size, xh_mapped_data(allocation) + destination->size,
           guard_bytes);
    return xh_flush_unchecked(destination, destination->size, guard_bytes, false);
}

static bool is_same_resource(const xh_allocation *allocation, const xh_request *request)
{
    if (request->kind != allocation->kind)
        return false;
    if (request->kind == XH_KIND_BUFFER)
        return request->shape.buffer.size == allocation->shape.buffer.size &&
               request->shape.buffer.native_usage == allocation->shape.buffer.native_usage;
    const xh_texture_shape *a = &request->shape.texture;
    const xh_texture_shape *b = &allocation->shape.texture;
    return a->width == b->width && a->height == b->height && a->depth_or_layers == b->depth_or_layers &&
           a->mips == b->mips && a->samples == b->samples && a->native_format == b->native_format &&
           a->native_usage == b->native_usage && a->dimension == b->dimension;
}

static xh_result check_fit(const xh_allocation *allocation, const xh_allocation *destination, const xh_request *request)
{
    const xh_requirements *requirements = &request->requirements;
    if (!is_same_resource(allocation, request))
        return XH_FAIL(XH_ERROR_CONFLICT, "the description is not that of the resource that moves");
    const bool suits_contents =
        allocation->contents == XH_CONTENTS_ANY || allocation->contents == requirements->contents;
    if (!suits_contents || requirements->size > destination->range.size ||
        (destination->range.offset & (requirements->alignment - 1)) != 0 ||
        (requirements->memory_types >> xh_block_of(destination)->memory_type & 1) == 0 ||
        request->dedication == XH_DEDICATION_REQUIRED)
        return XH_FAIL(XH_ERROR_CONFLICT, "the new resource needs other memory than the one that moves");
    return XH_OK;
}

/* Dumps may be reading the destination, so it changes under the lock. */
static void record_resource(const xh_allocation *allocation, xh_allocation *destination, const xh_request *request,
                            void *mapped)
{
    xh_pool *pool = xh_block_of(destination)->pool;
    xh_begin_walk(pool);
    xh_record_request(destination, request, (xh_contents)destination->contents, allocation->traits & XH_TRAIT_MAPPABLE);
    if (mapped != NULL)
        xh_store_pointer(&destination->buffer.mapped, mapped);
    xh_end_walk(pool);
}

xh_result xh_remake(const xh_allocation *allocation, xh_allocation *destination, xh_request *request)
{
    const xh_block *block = xh_block_of(destination);
    const uint32_t memory_type = block->memory_type;
    xh_allocator *allocator = block->allocator;
    xh_request from_shape = {.kind = (xh_kind)allocation->kind};
    if (allocation->kind == XH_KIND_BUFFER)
        from_shape.shape.buffer = allocation->shape.buffer;
    else
        from_shape.shape.texture = allocation->shape.texture;
    request = request != NULL ? request : &from_shape;
    request->guard_bytes = allocator->settings.debug.guard_bytes;
    xh_result result = xh_prepare(allocator, request);
    if (result != XH_OK)
        return result;
    result = check_fit(allocation, destination, request);
    if (result == XH_OK)
        result = allocator->backend->attach(allocator, request, &block->memory, memory_type, destination->range.offset);
    /* The old buffer may be mapped at any time until the swap, which cannot fail; so the new one is mapped now. */
    void *mapped = NULL;
    if (result == XH_OK && (allocation->traits & XH_TRAIT_MAPPABLE) != 0 && block->memory.mapped == NULL)
        result = allocator->backend->map_buffer(allocator, request->resource, memory_type, &mapped);
    if (result != XH_OK) {
        xh_abandon(allocator, request);
        return result;
    }
    record_resource(allocation, destination, request, mapped);
    /* Buffers that map one by one are coherent, so this has no flush to fail. */
    return mapped != NULL ? xh_copy_guard(allocation, destination) : XH_OK;
}

static xh_result check_move(const xh_move *move)
{
    if (move == NULL)
        return XH_FAIL_NULL("move");
    if (move->allocation == NULL || move->destination == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "move belongs to no pass that is under way");
    return XH_OK;
}

static xh_result accept_move(xh_move *move, xh_request *request)
{
    const bool lacks_resource = move->destination->kind != move->allocation->kind;
    const xh_result result = lacks_resource ? xh_remake(move->allocation, move->destination, request) : XH_OK;
    move->refuse = result != XH_OK;
    return result;
}

xh_result xh_remake_resource(xh_move *move)
{
    const xh_result result = check_move(move);
    if (result != XH_OK)
        return result;
    if ((move->allocation->traits & XH_TRAIT_IRREGULAR) != 0 && move->destination->kind != move->allocation->kind)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "move.allocation has native extras: remake it from its native description");
    return accept_move(move, NULL);
}

xh_result xh_remake_natively(xh_move *move, xh_api api, xh_result result, xh_request *request)
{
    if (result == XH_OK)
        result = check_move(move);
    if (result != XH_OK)
        return result;
    if (!xh_belongs_to(move->destination, api))
        return XH_ERROR_INVALID_ARGUMENT;
    if (move->destination->kind == move->allocation->kind)
        return XH_FAIL(XH_ERROR_CONFLICT, "move.destination lacks no resource");
    return accept_move(move, request);
}
