/* Shared committed resources, and their NT handles. */
#include "d3d12/share.h"

#include <string.h>

#include "common/util/error.h"
#include "common/util/host.h"
#include "d3d12/fence.h"
#include "d3d12/format.h"
#include "d3d12/memory.h"
#include "d3d12/resource.h"
#include "d3d12/share_record.h"
#include "d3d12/share_vkd3d.h"

#ifndef GENERIC_ALL
#define GENERIC_ALL 0x10000000
#endif

xh_result xh_d3d12_create_handle(xh_allocator *allocator, uint64_t object, xh_os_handle *handle)
{
    HANDLE native = NULL;
    const HRESULT result = ID3D12Device_CreateSharedHandle(
        xh_d3d12(allocator)->device, XH_D3D12_HANDLE(ID3D12DeviceChild, object), NULL, GENERIC_ALL, NULL, &native);
    *handle = (xh_os_handle)native;
    if (result == E_NOTIMPL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "this D3D12 runtime (%s) has no shared handles: CreateSharedHandle is not implemented",
                       xh_d3d12(allocator)->capabilities.runtime.name);
    return xh_d3d12_check(result, "CreateSharedHandle");
}

xh_result xh_d3d12_fail_to_open(HRESULT result)
{
    if (result == E_INVALIDARG || result == E_NOINTERFACE || result == E_HANDLE)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "OpenSharedHandle refused record.handle with 0x%08" PRIX32,
                       (uint32_t)result);
    return xh_d3d12_fail(result, "OpenSharedHandle");
}

static const xh_share_backend *choose(xh_allocator *allocator)
{
    const xh_share_backend *vkd3d = xh_vkd3d_sharing_of(allocator);
    return vkd3d != NULL ? vkd3d : &xh_d3d12_sharing;
}

static xh_result identify(xh_allocator *allocator, xh_device_id *id)
{
    *id = (xh_device_id){{0}, {0}, {0}};
    memcpy(id->luid, &xh_d3d12(allocator)->luid, sizeof id->luid);
    return XH_OK;
}

static xh_result accepts(xh_allocator *allocator, xh_handle_type type)
{
    (void)allocator;
    if (type == XH_HANDLE_D3D12_RESOURCE || type == XH_HANDLE_D3D11_TEXTURE || type == XH_HANDLE_D3D12_FENCE)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED,
                   "D3D12 opens only Direct3D's resources and fences, not %s: create it on the D3D12 side",
                   xh_handle_type_name(type));
}

static xh_result plan(xh_allocator *allocator, const xh_request *request, xh_share_record *record)
{
    record->handle_type = XH_HANDLE_D3D12_RESOURCE;
    xh_result result = xh_d3d12_take_facts(allocator, request, record);
    if (result == XH_OK)
        result = xh_d3d12_probe_sharing(allocator);
    /* It turns compression off, which drivers do not all carry from one API to the other. */
    if (result == XH_OK && request->kind == XH_KIND_TEXTURE && request->native == NULL &&
        record->texture.samples == 1 && !xh_get_format_info(record->texture.format)->has_depth)
        record->d3d12.flags |= D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    return result;
}

static xh_result plan_import(xh_allocator *allocator, const xh_share_record *record)
{
    xh_d3d12_resource_desc native;
    xh_request request;
    xh_result result = xh_d3d12_probe_sharing(allocator);
    if (result == XH_OK)
        result = xh_d3d12_follow_record(record, &native, &request);
    return result == XH_OK ? xh_d3d12_check_on_device(allocator, &request) : result;
}

static void destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    xh_d3d12_destroy_memory(allocator, memory);
    xh_host_free(&allocator->settings.host, memory->sharing);
}

static bool has_shape(const D3D12_RESOURCE_DESC *real, const D3D12_RESOURCE_DESC *claimed, const xh_request *request)
{
    if (real->Dimension != claimed->Dimension)
        return false;
    if (request->kind == XH_KIND_BUFFER)
        return real->Width >= request->shape.buffer.size;
    return real->Width == claimed->Width && real->Height == claimed->Height &&
           real->DepthOrArraySize == claimed->DepthOrArraySize && real->MipLevels == claimed->MipLevels &&
           real->SampleDesc.Count == claimed->SampleDesc.Count;
}

/* Another program's record may name a typeless resource by any format with blocks of that size. */
static bool has_format(DXGI_FORMAT real, DXGI_FORMAT claimed, bool is_castable)
{
    if (xh_d3d12_typeless_depth(real) == xh_d3d12_typeless_depth(claimed))
        return true;
    const xh_format_info *family = xh_get_format_info(xh_d3d12_typed_twin(real));
    const xh_format_info *named = xh_get_format_info(xh_d3d12_portable_format(claimed));
    return is_castable && family != NULL && named != NULL && family->block_bytes == named->block_bytes &&
           family->block_side == named->block_side;
}

/* The opened resource knows what it is, whatever the record claims. */
static xh_result check_opened(ID3D12Resource *resource, const xh_share_record *record, xh_request *request)
{
    D3D12_RESOURCE_DESC real;
    ID3D12Resource_GetDesc(resource, &real);
    const D3D12_RESOURCE_DESC claimed = xh_d3d12_shape_desc(request->kind, &request->shape);
    const uint32_t uses = XH_D3D12_TARGET_FLAGS | D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS;
    const char *wrong = NULL;
    if (!has_shape(&real, &claimed, request))
        wrong = "size or shape";
    else if (((uint32_t)claimed.Flags & uses & ~(uint32_t)real.Flags) != 0)
        wrong = "usage";
    else if (!has_format(real.Format, claimed.Format, record->castable))
        wrong = "format";
    if (wrong != NULL)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record's %s is not that of the handle's resource", wrong);
    if (request->kind == XH_KIND_TEXTURE)
        request->shape.texture.native_usage = (uint32_t)real.Flags;
    return XH_OK;
}

static xh_result open_resource(xh_allocator *allocator, const xh_memory_order *order, const xh_share_record *record,
                               xh_memory *memory)
{
    ID3D12Device *device = xh_d3d12(allocator)->device;
    HANDLE handle = (HANDLE)record->handle;
    if (record->name != NULL) {
        const HRESULT found = ID3D12Device_OpenSharedHandleByName(device, (LPCWSTR)record->name, GENERIC_ALL, &handle);
        if (found == E_OUTOFMEMORY || found == E_NOTIMPL)
            return xh_d3d12_fail(found, "OpenSharedHandleByName");
        if (FAILED(found))
            return XH_FAIL(XH_ERROR_INVALID_HANDLE, "OpenSharedHandleByName refused record.name with 0x%08" PRIX32,
                           (uint32_t)found);
    }
    ID3D12Resource *resource = NULL;
    const HRESULT opened = ID3D12Device_OpenSharedHandle(device, handle, XH_IID(Resource), (void **)&resource);
    if (record->name != NULL)
        xh_close_handle((xh_os_handle)handle);
    const xh_result result =
        FAILED(opened) ? xh_d3d12_fail_to_open(opened) : check_opened(resource, record, order->owner);
    if (result == XH_OK)
        xh_d3d12_adopt(order, resource, memory);
    else if (SUCCEEDED(opened))
        xh_com_release(resource);
    return result;
}

typedef struct transfer {
    const xh_share_record *record;
    bool is_import;
} transfer;

static xh_result supply(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    const transfer *job = order->owner->supply_context;
    xh_shared_memory *shared = xh_host_allocate(&allocator->settings.host, sizeof *shared);
    if (shared == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_result result = job->is_import
                                 ? open_resource(allocator, order, job->record, memory)
                                 : xh_d3d12_create_committed(allocator, order, D3D12_HEAP_FLAG_SHARED, memory);
    if (result != XH_OK) {
        xh_host_free(&allocator->settings.host, shared);
        return result;
    }
    if (!job->is_import) {
        shared->record = *job->record;
        shared->record.memory_size = order->size;
    }
    memory->sharing = shared;
    memory->destroy = destroy_memory;
    return XH_OK;
}

static xh_result create(xh_allocator *allocator, xh_request *request, const xh_share_record *record,
                        const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (request->kind == XH_KIND_TEXTURE) {
        request->shape.texture.native_format = record->d3d12.format;
        request->shape.texture.native_usage = record->d3d12.flags;
    }
    transfer job = {.record = record};
    request->supply = supply;
    request->supply_context = &job;
    return xh_d3d12_place_shared(allocator, request, desc, allocation);
}

static xh_result export_handle(xh_allocation *allocation, xh_os_handle *handle)
{
    return xh_d3d12_create_handle(xh_allocator_of(allocation), allocation->resource, handle);
}

static xh_result import(xh_allocator *allocator, xh_share_record *record, const xh_allocation_desc *desc,
                        xh_allocation **allocation)
{
    if (record->keyed_mutex)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "record.keyed_mutex is set, and D3D12 cannot take one: share the texture "
                                             "without it, and with a fence");
    xh_d3d12_resource_desc native;
    xh_request request;
    const xh_result result = xh_d3d12_follow_record(record, &native, &request);
    if (result != XH_OK)
        return result;
    transfer job = {.record = record, .is_import = true};
    request.supply = supply;
    request.supply_context = &job;
    request.single_attempt = true;
    return xh_d3d12_place_shared(allocator, &request, desc, allocation);
}

const xh_share_backend xh_d3d12_sharing = {
    .choose = choose,
    .identify = identify,
    .accepts = accepts,
    .plan = plan,
    .create = create,
    .export_handle = export_handle,
    .plan_import = plan_import,
    .import = import,
    .fences = &xh_d3d12_fences,
};
