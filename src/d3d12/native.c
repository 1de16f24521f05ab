/* The public calls that take or give D3D12's own types. */
#include "d3d12/describe.h"

#include "common/allocation/alias.h"
#include "common/allocation/create.h"
#include "common/allocation/custom_pool.h"
#include "common/queue/queue.h"
#include "common/queue/resource_state.h"
#include "d3d12/heap_types.h"
#include "d3d12/requirements.h"
#include "d3d12/resource.h"

/* Naming a heap type that the CPU can reach is asking to reach it. */
static xh_access implied_access(D3D12_HEAP_TYPE heap_type, xh_access access)
{
    if ((access != XH_ACCESS_NONE && access != XH_ACCESS_WRITE_OR_STAGE) || heap_type == 0 ||
        heap_type == D3D12_HEAP_TYPE_DEFAULT)
        return access;
    return heap_type == D3D12_HEAP_TYPE_READBACK ? XH_ACCESS_READ : XH_ACCESS_WRITE;
}

static xh_result refuse_heap_flags(D3D12_HEAP_FLAGS flags, const char *what)
{
    if ((flags & D3D12_HEAP_FLAG_SHARED) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "heap_flags has SHARED, which %s cannot have: an importer would get the whole heap, with other "
                       "resources in it, so only a committed resource is shared",
                       what);
    return XH_FAIL(XH_ERROR_CONFLICT,
                   "heap_flags is 0x%X, but %s takes the flags of its heap: see xh_d3d12_create_pool", (unsigned)flags,
                   what);
}

static xh_result create(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                        xh_allocation **allocation)
{
    const xh_d3d12_resource_desc *native = request->native;
    const bool leaves_common = request->kind == XH_KIND_TEXTURE &&
                               (native->initial_state != D3D12_RESOURCE_STATE_COMMON || native->initial_layout != 0);
    const xh_result result = xh_create(allocator, request, desc, allocation);
    if (result == XH_OK && leaves_common)
        xh_note_callers_state(*allocation);
    return result;
}

xh_result xh_d3d12_create_resource(xh_allocator *allocator, const xh_d3d12_resource_desc *resource,
                                   const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_request request;
    xh_result result = xh_begin_native_call(allocator, XH_API_D3D12, allocation);
    if (result == XH_OK)
        result = xh_d3d12_describe(resource, &request);
    if (result != XH_OK)
        return result;
    if (XH_LIKELY(resource->heap_type == 0 && resource->heap_flags == D3D12_HEAP_FLAG_NONE))
        return create(allocator, &request, desc, allocation);

    xh_allocation_desc completed = desc != NULL ? *desc : (xh_allocation_desc){0};
    if ((resource->heap_flags & ~XH_D3D12_CLASS_FLAGS) != 0 &&
        (completed.pool != NULL || completed.placement == XH_PLACEMENT_SUBALLOCATED || completed.can_alias))
        return refuse_heap_flags(resource->heap_flags, "a resource that is sub-allocated, in a pool or can_alias");
    completed.shared |= (resource->heap_flags & D3D12_HEAP_FLAG_SHARED) != 0;
    if (request.kind == XH_KIND_BUFFER)
        completed.access = implied_access(resource->heap_type, completed.access);
    return create(allocator, &request, &completed, allocation);
}

static xh_result prepare_placed(xh_allocator *allocator, const xh_d3d12_resource_desc *resource, xh_request *request)
{
    xh_result result = xh_d3d12_describe(resource, request);
    if (result != XH_OK)
        return result;
    if ((resource->heap_flags & ~XH_D3D12_CLASS_FLAGS) != 0)
        return refuse_heap_flags(resource->heap_flags, "a placed resource");
    result = xh_d3d12_prepare(allocator, request);
    if (result == XH_OK && request->dedication == XH_DEDICATION_REQUIRED)
        return XH_FAIL(XH_ERROR_CONFLICT, "with this heap_type or these castable_formats the runtime cannot tell the "
                                          "texture's size, so it can only be committed");
    return result;
}

xh_result xh_d3d12_get_requirements(xh_allocator *allocator, const xh_d3d12_resource_desc *resource,
                                    xh_requirements *requirements)
{
    if (requirements == NULL)
        return XH_FAIL_NULL("requirements");
    *requirements = (xh_requirements){0};
    xh_request request;
    xh_result result = xh_check_api(allocator, XH_API_D3D12);
    if (result == XH_OK)
        result = prepare_placed(allocator, resource, &request);
    if (result == XH_OK)
        *requirements = request.requirements;
    return result;
}

xh_result xh_d3d12_place_resource(xh_allocation *memory, uint64_t offset, const xh_d3d12_resource_desc *resource,
                                  ID3D12Resource **placed)
{
    if (placed == NULL)
        return XH_FAIL_NULL("placed");
    *placed = NULL;
    xh_result result = xh_check_handle(memory, "place a resource in");
    if (result != XH_OK)
        return result;
    xh_allocator *allocator = xh_allocator_of(memory);
    xh_request request;
    result = xh_check_api(allocator, XH_API_D3D12);
    if (result == XH_OK)
        result = prepare_placed(allocator, resource, &request);
    if (result == XH_OK)
        result = xh_admit_tenant(memory, offset, &request);
    if (result != XH_OK)
        return result;
    const xh_block *block = xh_block_of(memory);
    result = xh_d3d12_attach(allocator, &request, &block->memory, block->memory_type, memory->range.offset + offset);
    *placed = XH_D3D12_HANDLE(ID3D12Resource, request.resource);
    return result;
}

static xh_result apply_class_flags(D3D12_HEAP_FLAGS flags, xh_pool_desc *desc)
{
    const uint32_t class_flags = (uint32_t)flags & XH_D3D12_CLASS_FLAGS;
    const xh_contents contents = class_flags == D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS              ? XH_CONTENTS_BUFFERS
                                 : class_flags == D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES ? XH_CONTENTS_TEXTURES
                                 : class_flags == D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES     ? XH_CONTENTS_TARGETS
                                                                                                : XH_CONTENTS_ANY;
    if (contents == XH_CONTENTS_ANY || desc->buffer != NULL || desc->texture != NULL)
        return XH_OK;
    if (desc->contents != XH_CONTENTS_ANY && desc->contents != contents)
        return XH_FAIL(XH_ERROR_CONFLICT, "native.heap_flags allows other resources than desc.contents names");
    desc->contents = contents;
    return XH_OK;
}

static xh_result apply_native_pool(const xh_d3d12_allocator *allocator, const xh_d3d12_pool_desc *native,
                                   xh_pool_desc *desc)
{
    if ((native->heap_flags & D3D12_HEAP_FLAG_SHARED) != 0)
        return refuse_heap_flags(native->heap_flags, "a pool");
    if (native->protected_session != NULL && allocator->device4 == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "native.protected_session needs ID3D12Device4, which this runtime lacks");
    uint32_t types = 0;
    const xh_result result = xh_d3d12_types_of(allocator, native->heap_type, "native.heap_type", &types);
    if (result != XH_OK)
        return result;
    if (native->heap_type != 0) {
        desc->memory_types = desc->memory_types != 0 ? desc->memory_types & types : types;
        if (desc->memory_types == 0)
            return XH_FAIL(XH_ERROR_CONFLICT, "desc.memory_types has no type of native.heap_type");
        desc->access = implied_access(native->heap_type, desc->access);
    }
    return apply_class_flags(native->heap_flags, desc);
}

xh_result xh_d3d12_create_pool(xh_allocator *allocator, const xh_pool_desc *desc, const xh_d3d12_pool_desc *native,
                               xh_pool **pool)
{
    if (pool == NULL)
        return XH_FAIL_NULL("pool");
    *pool = NULL;
    xh_result result = xh_check_api(allocator, XH_API_D3D12);
    if (result != XH_OK)
        return result;
    if (desc == NULL || native == NULL)
        return XH_FAIL_NULL(desc == NULL ? "desc" : "native");
    xh_pool_desc completed = *desc;
    result = apply_native_pool(xh_d3d12(allocator), native, &completed);
    if (result != XH_OK)
        return result;
    const xh_native_options options = {
        .pointer = native->protected_session,
        .flags = (uint32_t)native->heap_flags & ~XH_D3D12_CLASS_FLAGS,
    };
    return xh_create_native_pool(allocator, &completed, options, pool);
}

ID3D12Resource *xh_d3d12_resource(const xh_allocation *allocation)
{
    if (!xh_belongs_to(allocation, XH_API_D3D12))
        return NULL;
    return XH_D3D12_HANDLE(ID3D12Resource, xh_hand_out_resource(allocation));
}

ID3D12Heap *xh_d3d12_heap(const xh_allocation *allocation)
{
    if (!xh_belongs_to(allocation, XH_API_D3D12))
        return NULL;
    return XH_D3D12_HANDLE(ID3D12Heap, xh_block_of(allocation)->memory.handle);
}

const xh_d3d12_capabilities *xh_d3d12_get_capabilities(const xh_allocator *allocator)
{
    return xh_check_api(allocator, XH_API_D3D12) == XH_OK ? &((const xh_d3d12_allocator *)allocator)->capabilities
                                                          : NULL;
}

uint32_t xh_d3d12_memory_types(const xh_allocator *allocator, D3D12_HEAP_TYPE heap_type)
{
    uint32_t types = 0;
    if (xh_check_api(allocator, XH_API_D3D12) == XH_OK)
        (void)xh_d3d12_types_of((const xh_d3d12_allocator *)allocator, heap_type, "heap_type", &types);
    return types;
}
