/* xh_vk_allocate_external: bare memory with the caller's own handle types. */
#include "vulkan/external.h"

#include "common/allocation/create.h"
#include "common/allocation/describe.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "vulkan/share_memory.h"

static bool is_dedicated(const xh_vk_external_desc *external)
{
    return external->dedicated_buffer != VK_NULL_HANDLE || external->dedicated_image != VK_NULL_HANDLE;
}

static xh_result check_host_import(const xh_allocator *allocator, const xh_vk_external_desc *external)
{
    const uint64_t alignment = xh_vk_external_of(allocator)->host_pointer_alignment;
    const uint64_t size = external->exporter_size != 0 ? external->exporter_size : external->requirements.size;
    if (external->host_pointer == NULL)
        return XH_FAIL_NULL("external.host_pointer");
    if ((uintptr_t)external->host_pointer % alignment != 0 || size % alignment != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "external.host_pointer and its size (exporter_size) must be multiples of %" PRIu64, alignment);
    if (is_dedicated(external))
        return XH_FAIL(XH_ERROR_CONFLICT, "external.host_pointer cannot be dedicated to a buffer or image");
    return XH_OK;
}

static xh_result check_import(const xh_allocator *allocator, const xh_vk_external_desc *external)
{
    const uint32_t type = (uint32_t)external->import_type;
    const uint32_t type_bit = external->exporter_memory_type_bit;
    if (external->exporter_size >= XH_MAX_SIZE)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "external.exporter_size is %" PRIu64, external->exporter_size);
    if ((type & (XH_VK_OPAQUE_TYPES | VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT)) != 0 &&
        external->exporter_size == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "external.exporter_size is 0, and this import must repeat it");
    if ((type & XH_VK_OPAQUE_TYPES) != 0 && (type_bit == 0 || !xh_is_power_of_two_or_zero(type_bit) ||
                                             xh_lowest_bit(type_bit) >= allocator->device.info.memory_type_count))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT,
                       "external.exporter_memory_type_bit is 0x%" PRIx32 ", and must name the exporter's one type",
                       type_bit);
    if ((type & XH_VK_RESOURCE_TYPES) != 0 && !is_dedicated(external))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "a Direct3D resource needs external.dedicated_image or _buffer");
    if ((type & XH_VK_KMT_TYPES) != 0 && external->win32_handle == NULL)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "external.win32_handle is null");
    return (type & XH_VK_HOST_TYPES) != 0 ? check_host_import(allocator, external) : XH_OK;
}

static xh_result check_external(xh_allocator *allocator, const xh_vk_external_desc *external)
{
    const uint32_t import_type = (uint32_t)external->import_type;
    if (external->export_types != 0 && import_type != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "external.export_types and external.import_type are both set");
    if (external->export_types == 0 && import_type == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "external.export_types and external.import_type are both 0");
    if (!xh_is_power_of_two_or_zero(import_type))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "external.import_type is 0x%" PRIx32 ", not one type", import_type);
    if ((external->export_types & XH_VK_HOST_TYPES) != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "external.export_types has a host pointer, which is only imported");
    if (external->dedicated_buffer != VK_NULL_HANDLE && external->dedicated_image != VK_NULL_HANDLE)
        return XH_FAIL(XH_ERROR_CONFLICT, "external.dedicated_buffer and external.dedicated_image are both set");
    const xh_vk_external *loaded = NULL;
    xh_result result = xh_vk_check_handle_types(xh_vk(allocator), external->export_types | import_type);
    if (result == XH_OK)
        result = xh_vk_get_external(allocator, &loaded);
    return result == XH_OK && import_type != 0 ? check_import(allocator, external) : result;
}

static xh_result describe(xh_allocator *allocator, const xh_vk_external_desc *external, xh_request *request)
{
    xh_requirements needs = {.size = external->requirements.size,
                             .alignment = external->requirements.alignment,
                             .memory_types = external->requirements.memoryTypeBits};
    if ((external->import_type & XH_VK_RESOURCE_TYPES) != 0)
        needs.size = xh_max(needs.size, 1);
    const xh_result result = xh_describe_memory(allocator, &needs, request);
    if (result != XH_OK)
        return result;
    request->single_attempt = true;
    if (is_dedicated(external)) {
        const bool is_buffer = external->dedicated_buffer != VK_NULL_HANDLE;
        request->foreign_kind = is_buffer ? XH_KIND_BUFFER : XH_KIND_TEXTURE;
        request->resource =
            is_buffer ? XH_VK_INTEGER(external->dedicated_buffer) : XH_VK_INTEGER(external->dedicated_image);
        request->dedication = XH_DEDICATION_REQUIRED;
    }
    return XH_OK;
}

/* The type that xh_export gives. */
static xh_handle_type portable_type(VkExternalMemoryHandleTypeFlags types)
{
    static const xh_handle_type preferred[] = {XH_HANDLE_OPAQUE_FD, XH_HANDLE_OPAQUE_WIN32, XH_HANDLE_DMA_BUF};
    for (size_t i = 0; i < XH_COUNT_OF(preferred); i++) {
        if ((types & xh_vk_memory_handle_type(preferred[i])) != 0)
            return preferred[i];
    }
    return XH_HANDLE_NONE;
}

xh_result xh_vk_allocate_external(xh_allocator *allocator, const xh_vk_external_desc *external,
                                  const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (external == NULL)
        return XH_FAIL_NULL("external");
    const bool has_fd = (external->import_type & XH_VK_FD_TYPES) != 0;
    xh_share_record record = {.handle_type = portable_type(external->export_types),
                              .memory_size = external->exporter_size,
                              .dedicated = is_dedicated(external)};
    xh_vk_transfer transfer = {
        .export_types = external->export_types,
        .import_type = external->import_type,
        .handle = has_fd ? external->fd : (xh_os_handle)external->win32_handle,
        .host_pointer = external->host_pointer,
        .owns_handle = has_fd,
        .record = &record,
        .exporter_types = external->exporter_memory_type_bit,
    };
    xh_handle_identity identity = {0};
    const bool is_open = (external->import_type & (XH_VK_FD_TYPES | XH_VK_NT_TYPES)) == 0 ||
                         xh_identify_handle(transfer.handle, &identity);
    if (result == XH_OK && !is_open)
        result = XH_FAIL(XH_ERROR_INVALID_HANDLE, "external.%s is not open", has_fd ? "fd" : "win32_handle");
    xh_allocation_desc shared;
    xh_request request;
    if (result == XH_OK)
        result = xh_describe_shared(allocator, desc, &shared);
    if (result == XH_OK)
        result = check_external(allocator, external);
    if (result == XH_OK)
        result = describe(allocator, external, &request);
    if (result == XH_OK) {
        record.device = xh_vk_device_id(&xh_vk(allocator)->identity);
        result = xh_vk_place_external(allocator, &transfer, &request, &shared, allocation);
    }
    if (transfer.owns_handle)
        xh_close_unless_gone(transfer.handle, &identity);
    return result;
}
