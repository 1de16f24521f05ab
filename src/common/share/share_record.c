/* What makes a share record consistent, and which devices may use it. */
#include "common/share/share_record.h"

#include <string.h>

#include "common/allocation/describe.h"
#include "common/share/handles.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "crossheap/dma_buf.h"

#define BAD_RECORD(...) XH_FAIL(XH_ERROR_INVALID_RECORD, __VA_ARGS__)

const xh_share_record xh_empty_record = {0};

static const char *const handle_type_names[] = {
    [XH_HANDLE_NONE] = "XH_HANDLE_NONE",
    [XH_HANDLE_OPAQUE_FD] = "XH_HANDLE_OPAQUE_FD",
    [XH_HANDLE_DMA_BUF] = "XH_HANDLE_DMA_BUF",
    [XH_HANDLE_OPAQUE_WIN32] = "XH_HANDLE_OPAQUE_WIN32",
    [XH_HANDLE_D3D12_RESOURCE] = "XH_HANDLE_D3D12_RESOURCE",
    [XH_HANDLE_D3D12_HEAP] = "XH_HANDLE_D3D12_HEAP",
    [XH_HANDLE_D3D11_TEXTURE] = "XH_HANDLE_D3D11_TEXTURE",
    [XH_HANDLE_TIMELINE_FD] = "XH_HANDLE_TIMELINE_FD",
    [XH_HANDLE_TIMELINE_WIN32] = "XH_HANDLE_TIMELINE_WIN32",
    [XH_HANDLE_D3D12_FENCE] = "XH_HANDLE_D3D12_FENCE",
    [XH_HANDLE_CPU_FENCE] = "XH_HANDLE_CPU_FENCE",
    [XH_HANDLE_D3D11_TEXTURE_KMT] = "XH_HANDLE_D3D11_TEXTURE_KMT",
};

const char *xh_handle_type_name(xh_handle_type type)
{
    return (uint32_t)type < XH_COUNT_OF(handle_type_names) ? handle_type_names[type] : "unknown";
}

xh_result xh_blame_record(xh_result result)
{
    if (result == XH_ERROR_INVALID_ARGUMENT || result == XH_ERROR_CONFLICT || result == XH_ERROR_TOO_LARGE)
        return BAD_RECORD("the record's description is unusable: %s", xh_last_error());
    return result;
}

xh_result xh_describe_record(const xh_share_record *record, xh_request *request)
{
    if (record->kind == XH_KIND_BUFFER)
        return xh_blame_record(xh_describe_buffer(&record->buffer, request));
    if (record->texture.format == XH_FORMAT_UNKNOWN)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "record.texture.format has no equivalent in the importer's API");
    return xh_blame_record(xh_describe_texture(&record->texture, request));
}

xh_result xh_describe_extent(const xh_texture_desc *texture, xh_request *request)
{
    xh_texture_desc plain = *texture;
    plain.format = XH_FORMAT_RGBA8_UNORM;
    plain.usage = plain.samples > 1 ? XH_TEXTURE_RENDER_TARGET : 0;
    return xh_describe_texture(&plain, request);
}

xh_result xh_narrow_to_record(xh_texture_shape *shape, uint8_t dimension, const xh_share_record *record,
                              const char *native_field)
{
    if ((record->texture.usage & ~(uint32_t)(shape->usage | (record->castable ? XH_TEXTURE_CASTABLE : 0))) != 0)
        return BAD_RECORD("record.texture.usage has more than %s", native_field);
    shape->dimension = dimension;
    if (record->texture.usage != 0)
        shape->usage = (uint16_t)record->texture.usage;
    return XH_OK;
}

static bool is_d3d11_type(xh_handle_type type)
{
    return type == XH_HANDLE_D3D11_TEXTURE || type == XH_HANDLE_D3D11_TEXTURE_KMT;
}

static xh_result check_picture(const xh_share_record *record)
{
    const xh_dma_buf_facts *layout = &record->dma_buf;
    if (layout->plane_count == 0 || layout->plane_count > XH_MAX_DMA_BUF_PLANES)
        return BAD_RECORD("the dma-buf's plane_count is %" PRIu32 ", not 1 to 4", layout->plane_count);
    if (layout->modifier == XH_MODIFIER_INVALID)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "the dma-buf's modifier is DRM_FORMAT_MOD_INVALID, so its layout "
                                                    "is unknown: agree on a modifier with the producer");
    for (uint32_t i = 0; i < layout->plane_count; i++) {
        if (layout->pitches[i] == 0 || layout->pitches[i] > INT32_MAX)
            return BAD_RECORD("the pitch of the dma-buf's plane %" PRIu32 " is %" PRIu32, i, layout->pitches[i]);
    }
    if (record->offset != 0)
        return BAD_RECORD("record.offset is %" PRIu64 ", but a dma-buf's planes have their own", record->offset);
    if (!xh_is_plain_2d(&record->texture))
        return BAD_RECORD("record.texture is not 2D with one mip, layer and sample, as a dma-buf's must be");
    return XH_OK;
}

/* The fields that only some handle types have. */
static xh_result check_additions(const xh_share_record *record)
{
    const xh_handle_type type = record->handle_type;
    if (record->keyed_mutex && !is_d3d11_type(type))
        return BAD_RECORD("record.keyed_mutex is set, but %s has none", xh_handle_type_name(type));
    if (record->name != NULL && type != XH_HANDLE_D3D11_TEXTURE && type != XH_HANDLE_D3D12_RESOURCE)
        return BAD_RECORD("record.name is set, but %s is not opened by name", xh_handle_type_name(type));
    if (record->name != NULL && record->name[0] == 0)
        return BAD_RECORD("record.name is empty");
    if (type == XH_HANDLE_DMA_BUF && record->kind == XH_KIND_TEXTURE)
        return check_picture(record);
    if (xh_is_dma_buf_picture(record))
        return BAD_RECORD("record.dma_buf has planes, but the record is not of a texture in a dma-buf");
    return XH_OK;
}

static xh_result check_texture(const xh_share_record *record)
{
    if (record->vulkan.view_format_count > XH_MAX_VIEW_FORMATS)
        return BAD_RECORD("record.vulkan.view_format_count is %" PRIu32, record->vulkan.view_format_count);
    if ((uint32_t)record->texture.format >= XH_FORMAT_COUNT)
        return BAD_RECORD("record.texture.format is %u, which is unknown", (unsigned)record->texture.format);
    if (record->vulkan.usage == 0 && record->d3d12.format == 0 && record->texture.format == XH_FORMAT_UNKNOWN)
        return BAD_RECORD("record.texture.format is missing");

    /* Which format takes which usage is for the native create info to say, where there is one. */
    xh_request request;
    const bool is_native = record->vulkan.usage != 0 || record->d3d12.format != 0;
    const xh_result result = (is_native ? xh_describe_extent : xh_describe_texture)(&record->texture, &request);
    return result == XH_OK ? XH_OK : xh_blame_record(XH_ERROR_INVALID_ARGUMENT);
}

static xh_result check_memory(const xh_share_record *record)
{
    const xh_handle_type type = record->handle_type;
    if (record->memory_size >= XH_MAX_SIZE)
        return BAD_RECORD("record.memory_size is %" PRIu64, record->memory_size);
    if (record->memory_size == 0 && (xh_is_opaque_type(type) || type == XH_HANDLE_D3D12_HEAP))
        return BAD_RECORD("record.memory_size is 0, and %s needs the exporter's", xh_handle_type_name(type));
    if (xh_is_opaque_type(type) && record->memory_type >= XH_MAX_MEMORY_TYPES)
        return BAD_RECORD("record.memory_type is %" PRIu32, record->memory_type);
    const bool is_resource = type == XH_HANDLE_D3D12_RESOURCE || is_d3d11_type(type);
    if (record->offset != 0 && (record->dedicated || is_resource))
        return BAD_RECORD("record.offset is %" PRIu64 ", but the memory is dedicated", record->offset);
    if (record->kind == XH_KIND_MEMORY && is_resource)
        return BAD_RECORD("record.kind is bare memory, but %s is a resource", xh_handle_type_name(type));
    if (record->kind == XH_KIND_BUFFER && is_d3d11_type(type))
        return BAD_RECORD("record.kind is a buffer, but the handle is a texture's");
    return XH_OK;
}

xh_result xh_check_record(const xh_share_record *record)
{
    if (record == NULL)
        return XH_FAIL_NULL("record");
    if (record->handle_type == XH_HANDLE_NONE)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle_type is XH_HANDLE_NONE: the record is empty or closed");
    if ((uint32_t)record->handle_type >= XH_COUNT_OF(handle_type_names))
        return BAD_RECORD("record.handle_type is %u, which is unknown", (unsigned)record->handle_type);
    xh_result result = check_additions(record);
    if (result != XH_OK || xh_is_fence_type(record->handle_type))
        return result;
    result = check_memory(record);
    if (result != XH_OK)
        return result;
    xh_request request;
    switch (record->kind) {
    case XH_KIND_MEMORY:
        return XH_OK;
    case XH_KIND_BUFFER:
        return xh_describe_record(record, &request);
    case XH_KIND_TEXTURE:
        return check_texture(record);
    }
    return BAD_RECORD("record.kind is %u, which is unknown", (unsigned)record->kind);
}

static const xh_device_id unknown_device = {{0}, {0}, {0}};

static bool has_uuid(const xh_device_id *id)
{
    return memcmp(id->device_uuid, unknown_device.device_uuid, sizeof id->device_uuid) != 0;
}

static bool have_same_luid(const xh_device_id *first, const xh_device_id *second)
{
    return memcmp(first->luid, unknown_device.luid, sizeof first->luid) != 0 &&
           memcmp(first->luid, second->luid, sizeof first->luid) == 0;
}

/* The name of the UUID that differs, or null. */
static const char *differing_uuid(const xh_device_id *first, const xh_device_id *second)
{
    if (memcmp(first->device_uuid, second->device_uuid, sizeof first->device_uuid) != 0)
        return "device_uuid";
    return memcmp(first->driver_uuid, second->driver_uuid, sizeof first->driver_uuid) != 0 ? "driver_uuid" : NULL;
}

bool xh_is_same_device(const xh_device_id *first, const xh_device_id *second)
{
    if (has_uuid(first) && has_uuid(second))
        return differing_uuid(first, second) == NULL;
    return have_same_luid(first, second) || memcmp(first, second, sizeof *first) == 0;
}

xh_result xh_check_device(const xh_share_record *record, const xh_device_id *own)
{
    const char *differing = NULL;
    switch (record->handle_type) {
    case XH_HANDLE_OPAQUE_FD:
    case XH_HANDLE_OPAQUE_WIN32:
    case XH_HANDLE_TIMELINE_FD:
    case XH_HANDLE_TIMELINE_WIN32:
        differing = differing_uuid(&record->device, own);
        break;
    case XH_HANDLE_D3D12_RESOURCE:
    case XH_HANDLE_D3D12_HEAP:
    case XH_HANDLE_D3D11_TEXTURE:
    case XH_HANDLE_D3D11_TEXTURE_KMT:
    case XH_HANDLE_D3D12_FENCE:
        differing = have_same_luid(&record->device, own) ? NULL : "luid";
        break;
    default:
        break;
    }
    if (differing == NULL)
        return XH_OK;
    return XH_FAIL(XH_ERROR_DEVICE_MISMATCH,
                   "record.device.%s is not the importer's: %s works on one device and driver", differing,
                   xh_handle_type_name(record->handle_type));
}

void xh_close_record(xh_share_record *record)
{
    if (record == NULL)
        return;
    const bool is_open = xh_has_closable_handle(record);
    const xh_os_handle handle = record->handle;
    *record = xh_empty_record;
    if (is_open)
        xh_close_handle(handle);
}
