/* The portable sharing calls on Vulkan. */
#include "vulkan/share.h"

#include "common/allocation/describe.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "vulkan/dma_buf.h"
#include "vulkan/dma_buf_import.h"
#include "vulkan/external.h"
#include "vulkan/fence.h"
#include "vulkan/host_pages.h"
#include "vulkan/share_memory.h"
#include "vulkan/share_query.h"

static xh_result identify(xh_allocator *allocator, xh_device_id *id)
{
    *id = xh_vk_device_id(&xh_vk(allocator)->identity);
    return XH_OK;
}

static xh_result accepts(xh_allocator *allocator, xh_handle_type type)
{
    const xh_vk_external *external = NULL;
    xh_result result = xh_vk_check_handle_types(xh_vk(allocator), xh_vk_memory_handle_type(type));
    if (result == XH_OK)
        result = xh_vk_get_external(allocator, &external);
    if (result == XH_OK && xh_is_fence_type(type) &&
        !xh_vk_shares_timeline(external, type, VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT))
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "this device cannot import %s, or its extension or timelineSemaphore is off: create the fence "
                       "with desc.on_cpu",
                       xh_handle_type_name(type));
    return result;
}

static xh_handle_type opaque_type(const xh_vk_allocator *allocator)
{
#ifdef _WIN32
    (void)allocator;
    return XH_HANDLE_OPAQUE_WIN32;
#else
    const xh_vk_features *on = &allocator->features;
    return on->external_memory_win32 && !on->external_memory_fd ? XH_HANDLE_OPAQUE_WIN32 : XH_HANDLE_OPAQUE_FD;
#endif
}

/* Starts the request for a record's resource, if the driver can export or import it. */
static xh_result follow(xh_allocator *allocator, const xh_share_record *record, VkExternalMemoryFeatureFlagBits feature,
                        xh_vk_recipe *recipe, xh_request *request, bool *is_dedicated_only)
{
    const xh_result result = xh_vk_follow_record(allocator, record, recipe, request);
    return result == XH_OK ? xh_vk_query_external(allocator, recipe, feature, is_dedicated_only) : result;
}

xh_result xh_vk_try_record(xh_allocator *allocator, const xh_share_record *record,
                           VkExternalMemoryFeatureFlagBits feature)
{
    xh_vk_recipe recipe;
    xh_request request;
    bool is_dedicated_only = false;
    return follow(allocator, record, feature, &recipe, &request, &is_dedicated_only);
}

static xh_result plan(xh_allocator *allocator, const xh_request *request, xh_share_record *record)
{
    record->handle_type = opaque_type(xh_vk(allocator));
    /* Some drivers demand it only through the external query, and none forbids it. */
    record->dedicated = request->kind != XH_KIND_MEMORY || request->resource != 0;
    xh_result result = accepts(allocator, record->handle_type);
    if (result != XH_OK || request->kind == XH_KIND_MEMORY)
        return result;
    result = xh_vk_store_create_info(request, record);
    /* A descriptor may end up in vkd3d, which cannot add these itself. */
    if (request->kind == XH_KIND_TEXTURE && request->native == NULL && record->handle_type == XH_HANDLE_OPAQUE_FD)
        record->vulkan.flags |= xh_vk_flags_for_d3d12(record->texture.dimension, record->vulkan.usage);
    record->castable = (record->vulkan.flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0;
    return result == XH_OK ? xh_vk_try_record(allocator, record, VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT) : result;
}

static xh_result plan_import(xh_allocator *allocator, const xh_share_record *record)
{
    return xh_vk_try_record(allocator, record, VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT);
}

static xh_result create(xh_allocator *allocator, xh_request *request, const xh_share_record *record,
                        const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_vk_recipe recipe;
    xh_result result = XH_OK;
    if (request->kind != XH_KIND_MEMORY) {
        result = xh_vk_follow_record(allocator, record, &recipe, request);
        if (result == XH_OK)
            result = xh_prepare(allocator, request);
    }
    xh_vk_transfer transfer = {.export_types = xh_vk_memory_handle_type(record->handle_type), .record = record};
    return result == XH_OK ? xh_vk_place_external(allocator, &transfer, request, desc, allocation) : result;
}

static xh_result export_handle(xh_allocation *allocation, xh_os_handle *handle)
{
    const xh_handle_type type = xh_shared_memory_of(allocation)->record.handle_type;
    return xh_vk_new_handle(allocation, xh_vk_memory_handle_type(type), handle);
}

static xh_result prepare_bare_import(xh_allocator *allocator, const xh_share_record *record, xh_request *request)
{
    if (record->dedicated)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "record.dedicated is set, but the record does not describe the resource: "
                                             "create it, and use xh_vk_allocate_external");
    const uint64_t size = record->memory_size != 0 ? record->memory_size : xh_handle_size(record->handle);
    if (record->offset >= size)
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "record.offset is %" PRIu64 " in memory of %" PRIu64 " bytes",
                       record->offset, size);
    return xh_describe_memory(allocator, &(xh_requirements){.size = size - record->offset}, request);
}

static xh_result prepare_import(xh_allocator *allocator, xh_share_record *record, xh_vk_recipe *recipe,
                                xh_request *request)
{
    if (record->kind == XH_KIND_MEMORY)
        return prepare_bare_import(allocator, record, request);
    bool is_dedicated_only = false;
    xh_result result =
        follow(allocator, record, VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, recipe, request, &is_dedicated_only);
    if (result == XH_OK)
        result = xh_prepare(allocator, request);
    if (result != XH_OK)
        return xh_blame_record(result);
    if (record->dedicated || !(is_dedicated_only || request->dedication == XH_DEDICATION_REQUIRED ||
                               (recipe->handle_type & XH_VK_RESOURCE_TYPES) != 0))
        return XH_OK;
    if (xh_is_opaque_type(record->handle_type) || record->offset != 0) {
        xh_abandon(allocator, request);
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.dedicated is off, but the driver demands it of this resource");
    }
    record->dedicated = true;
    return XH_OK;
}

static xh_result import(xh_allocator *allocator, xh_share_record *record, const xh_allocation_desc *desc,
                        xh_allocation **allocation)
{
    if (xh_is_dma_buf_picture(record))
        return xh_vk_import_picture(allocator, record, NULL, desc, allocation);
    if (record->keyed_mutex && !xh_vk(allocator)->features.keyed_mutex)
        return xh_vk_explain_missing(xh_vk(allocator), VK_KHR_WIN32_KEYED_MUTEX_EXTENSION_NAME);
    const bool is_opaque = xh_is_opaque_type(record->handle_type);
    if (is_opaque && record->memory_type >= allocator->device.info.memory_type_count)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.memory_type is %" PRIu32 ", which the device does not have",
                       record->memory_type);
    xh_vk_transfer transfer = {
        .import_type = xh_vk_memory_handle_type(record->handle_type),
        .handle = record->handle,
        .name = record->name,
        .owns_handle = xh_has_closable_handle(record),
        .record = record,
        .exporter_types = is_opaque ? UINT32_C(1) << record->memory_type : 0,
    };
    xh_vk_recipe recipe;
    xh_request request;
    xh_result result = prepare_import(allocator, record, &recipe, &request);
    if (result == XH_OK)
        result = xh_vk_place_external(allocator, &transfer, &request, desc, allocation);
    if (!transfer.owns_handle)
        record->handle_type = XH_HANDLE_NONE;
    return result;
}

static void destroy(xh_allocator *allocator, void *sharing)
{
    xh_host_free(&allocator->settings.host, sharing);
}

const xh_share_backend xh_vk_sharing = {
    .identify = identify,
    .accepts = accepts,
    .plan = plan,
    .create = create,
    .export_handle = export_handle,
    .plan_import = plan_import,
    .import = import,
    .destroy = destroy,
    .fences = &xh_vk_fences,
    .import_pages = xh_vk_import_pages,
    .dma_bufs = &xh_vk_dma_bufs,
};
