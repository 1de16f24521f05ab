/* Resources in memory that another allocation owns, and pages for sparse resources. */
#include "common/allocation/alias.h"

#include "common/allocation/describe.h"
#include "common/allocation/handle.h"
#include "common/allocation/plan.h"
#include "common/pool/aliases.h"
#include "common/pool/pool.h"
#include "crossheap/alias.h"

xh_result xh_get_requirements(xh_allocator *allocator, xh_result result, xh_request *request,
                              xh_requirements *requirements)
{
    if (allocator == NULL || requirements == NULL)
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "requirements");
    *requirements = (xh_requirements){0};
    if (result == XH_OK)
        result = xh_prepare(allocator, request);
    if (result != XH_OK)
        return result;
    xh_abandon(allocator, request);
    if (request->requirements.size > allocator->device.info.max_allocation_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "a size of %" PRIu64 " bytes is more than the device's largest allocation",
                       request->requirements.size);
    *requirements = request->requirements;
    return XH_OK;
}

xh_result xh_get_buffer_requirements(xh_allocator *allocator, const xh_buffer_desc *buffer,
                                     xh_requirements *requirements)
{
    xh_request request;
    return xh_get_requirements(allocator, xh_describe_buffer(buffer, &request), &request, requirements);
}

xh_result xh_get_texture_requirements(xh_allocator *allocator, const xh_texture_desc *texture,
                                      xh_requirements *requirements)
{
    xh_request request;
    return xh_get_requirements(allocator, xh_describe_texture(texture, &request), &request, requirements);
}

static bool may_hold(const xh_device_traits *device, xh_contents memory, xh_contents tenant)
{
    if (memory == tenant || memory == XH_CONTENTS_ANY || tenant == XH_CONTENTS_ANY)
        return true;
    const bool mixes_layouts = memory == XH_CONTENTS_BUFFERS || tenant == XH_CONTENTS_BUFFERS;
    return !device->separates_contents && !(mixes_layouts && device->neighbour_granularity > 1);
}

/* `resource` is the handle that the memory may be dedicated to, or 0. */
static xh_result check_tenant(const xh_allocation *memory, uint64_t offset, const xh_request *request,
                              uint64_t resource)
{
    const xh_requirements *requirements = &request->requirements;
    const xh_block *block = xh_block_of(memory);
    /* A buffer's own size leaves out the padding that an equal buffer needs too. */
    const bool is_padded = memory->kind == XH_KIND_BUFFER && (memory->traits & XH_TRAIT_GUARDED) == 0;
    const uint64_t room = is_padded ? memory->range.size : memory->size;
    if (memory->kind != XH_KIND_MEMORY && (memory->traits & XH_TRAIT_CAN_ALIAS) == 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "memory holds a resource, and was created without desc.can_alias");
    if (block->dedicated_to != 0 && block->dedicated_to != resource)
        return XH_FAIL(XH_ERROR_CONFLICT, "memory is dedicated to another resource; create it with desc.can_alias");
    if (block->dedicated_to == 0 && request->dedication == XH_DEDICATION_REQUIRED)
        return XH_FAIL(XH_ERROR_CONFLICT, "the resource needs memory that is dedicated to it");
    if ((requirements->memory_types >> block->memory_type & 1) == 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "memory is of type %" PRIu32 ", and the resource's types are 0x%" PRIx32,
                       block->memory_type, requirements->memory_types);
    if (!may_hold(&block->allocator->device, (xh_contents)memory->contents, requirements->contents))
        return XH_FAIL(XH_ERROR_CONFLICT, "memory was allocated for other contents, and this device keeps them apart");
    if (!xh_range_fits(offset, requirements->size, room))
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                       "the resource needs %" PRIu64 " bytes at offset %" PRIu64 ", and memory has %" PRIu64,
                       requirements->size, offset, room);
    if (((memory->range.offset + offset) & (requirements->alignment - 1)) != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "offset %" PRIu64 ", in memory that starts at %" PRIu64
                       ", breaks the resource's alignment of %" PRIu64,
                       offset, memory->range.offset, requirements->alignment);
    return XH_OK;
}

xh_result xh_admit_tenant(xh_allocation *memory, uint64_t offset, const xh_request *request)
{
    const xh_result result = check_tenant(memory, offset, request, request->resource);
    /* Moving the allocation's own resource would leave this one behind. */
    if (result == XH_OK && memory->kind != XH_KIND_MEMORY)
        xh_change_status(memory, XH_STATUS_FIXED, 0);
    return result;
}

static uint32_t alias_traits(const xh_allocation *host, const xh_request *request)
{
    /* Where only buffers map, the host is not mappable itself even if it was allocated for the CPU. */
    const xh_block *block = xh_block_of(host);
    const bool is_reachable = (host->traits & XH_TRAIT_MAPPABLE) != 0 || block->allocator->device.maps_resources;
    return XH_TRAIT_ALIAS |
           (is_reachable && xh_can_map(block->allocator, block->properties, request) ? XH_TRAIT_MAPPABLE : 0U);
}

static xh_result register_alias(xh_allocation *host, uint64_t offset, const xh_request *request,
                                xh_allocation **registered)
{
    xh_allocation *alias = xh_add_alias(host, offset, request->requirements.size);
    if (alias == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    alias->size = request->kind == XH_KIND_BUFFER ? request->shape.buffer.size : request->requirements.size;
    alias->user_data = NULL;
    xh_record_request(alias, request, request->requirements.contents, alias_traits(host, request));
    xh_store_u32(&alias->status, XH_STATUS_LIVE);
    xh_change_status(host, XH_STATUS_ALIASED, 0);
    *registered = alias;
    return XH_OK;
}

/* `result` is that of starting the request. */
static xh_result create_alias(xh_allocation *memory, uint64_t offset, xh_result result, xh_request *request,
                              xh_allocation **alias)
{
    if (alias == NULL)
        return XH_FAIL_NULL("alias");
    *alias = NULL;
    if (result == XH_OK)
        result = xh_check_handle(memory, "alias");
    if (result != XH_OK)
        return result;
    if ((memory->traits & XH_TRAIT_SHARED) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "memory is shared, and only a resource that declares its handle type may be bound to it");
    const xh_block *block = xh_block_of(memory);
    xh_allocator *allocator = block->allocator;
    result = xh_prepare(allocator, request);
    if (result != XH_OK)
        return result;
    result = check_tenant(memory, offset, request, 0);
    if (result == XH_OK && (xh_load_u32(&memory->status) & XH_STATUS_MOVING) != 0)
        result = XH_FAIL(XH_ERROR_IN_USE, "memory is being moved by defragmentation");
    if (result == XH_OK)
        result = allocator->backend->attach(allocator, request, &block->memory, block->memory_type,
                                            memory->range.offset + offset);
    if (result == XH_OK)
        result = register_alias(memory, offset, request, alias);
    if (result != XH_OK)
        xh_abandon(allocator, request);
    return result;
}

xh_result xh_alias_buffer(xh_allocation *memory, uint64_t offset, const xh_buffer_desc *buffer, xh_allocation **alias)
{
    xh_request request;
    return create_alias(memory, offset, xh_describe_buffer(buffer, &request), &request, alias);
}

xh_result xh_alias_texture(xh_allocation *memory, uint64_t offset, const xh_texture_desc *texture,
                           xh_allocation **alias)
{
    xh_request request;
    return create_alias(memory, offset, xh_describe_texture(texture, &request), &request, alias);
}

/* Frees pages newest first, and with them the blocks that were created for them. */
static void take_back_pages(xh_allocator *allocator, xh_allocation **pages, size_t count, uint64_t block_bytes_before)
{
    for (size_t i = count; i-- > 0;) {
        xh_pool *pool = xh_block_of(pages[i])->pool;
        xh_free(pages[i]);
        pages[i] = NULL;
        const bool leaves_pool = i == 0 || xh_block_of(pages[i - 1])->pool != pool;
        if (leaves_pool && xh_get_counts(allocator, XH_ALL_HEAPS).block_bytes > block_bytes_before)
            xh_trim_pool(pool);
    }
}

xh_result xh_allocate_pages(xh_allocator *allocator, const xh_requirements *page, const xh_allocation_desc *desc,
                            size_t count, xh_allocation **pages)
{
    if (pages == NULL)
        return XH_FAIL_NULL("pages");
    if (count == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "count is 0");
    for (size_t i = 0; i < count; i++)
        pages[i] = NULL;
    xh_allocation_desc pinned = desc != NULL ? *desc : xh_default_desc;
    pinned.pinned = true;
    const uint64_t block_bytes_before = xh_get_counts(allocator, XH_ALL_HEAPS).block_bytes;
    for (size_t i = 0; i < count; i++) {
        const xh_result result = xh_allocate(allocator, page, &pinned, &pages[i]);
        if (result != XH_OK) {
            take_back_pages(allocator, pages, i, block_bytes_before);
            return result;
        }
    }
    return XH_OK;
}
