/* Memory objects that are exported or imported, and who owns their handles. */
#include "vulkan/share_memory.h"

#include "common/allocation/create.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "vulkan/external.h"
#include "vulkan/memory.h"

/* By the position of a handle type's bit, up to the last of those for Windows. */
#define KEPT_HANDLE_COUNT 7

typedef struct shared_memory {
    xh_shared_memory common;
    VkExternalMemoryHandleTypeFlags export_types;
    xh_mutex mutex;
    /* An NT handle may be fetched only once, and some drivers need an imported one to stay open. */
    VkExternalMemoryHandleTypeFlags kept_types;
    xh_os_handle kept[KEPT_HANDLE_COUNT];
    uint32_t plane_count; /* of a disjoint image, after its first */
    uint64_t planes[XH_MAX_DMA_BUF_PLANES - 1];
} shared_memory;

static void keep_handle(shared_memory *shared, VkExternalMemoryHandleTypeFlagBits type, xh_os_handle handle)
{
    shared->kept_types |= type;
    shared->kept[xh_lowest_bit(type)] = handle;
}

static void destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    shared_memory *shared = memory->sharing;
    xh_vk_destroy_memory(allocator, memory);
    for (uint32_t i = 0; i < shared->plane_count; i++)
        xh_vk_destroy_memory(allocator, &(xh_memory){.handle = shared->planes[i]});
    for (uint32_t i = 0; i < shared->common.dma_buf_count; i++)
        xh_close_handle(shared->common.dma_bufs[i]);
    for (uint32_t types = shared->kept_types; types != 0; types &= types - 1)
        xh_close_handle(shared->kept[xh_lowest_bit(types)]);
    xh_mutex_destroy(&shared->mutex);
    xh_host_free(&allocator->settings.host, shared);
}

typedef union allocate_chain {
    struct {
        VkExportMemoryAllocateInfo export_types;
        VkExportMemoryWin32HandleInfoKHR export_win32;
    };
    VkImportMemoryFdInfoKHR fd;
    VkImportMemoryWin32HandleInfoKHR win32;
    VkImportMemoryHostPointerInfoEXT host;
} allocate_chain;

static void build_chain(const xh_vk_transfer *transfer, allocate_chain *chain)
{
    const VkExternalMemoryHandleTypeFlagBits type = transfer->import_type;
    if (type == 0) {
        const bool exports_win32 = (transfer->export_types & VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT) != 0;
        chain->export_types =
            (VkExportMemoryAllocateInfo){VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                         exports_win32 ? &chain->export_win32 : NULL, transfer->export_types};
        chain->export_win32 = (VkExportMemoryWin32HandleInfoKHR){
            .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_WIN32_HANDLE_INFO_KHR, .dwAccess = GENERIC_ALL};
    } else if ((type & XH_VK_FD_TYPES) != 0) {
        chain->fd =
            (VkImportMemoryFdInfoKHR){VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, NULL, type, (int)transfer->handle};
    } else if ((type & XH_VK_HOST_TYPES) != 0) {
        chain->host = (VkImportMemoryHostPointerInfoEXT){VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                                         type, transfer->host_pointer};
    } else {
        chain->win32 = (VkImportMemoryWin32HandleInfoKHR){
            VK_STRUCTURE_TYPE_IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR, NULL, type,
            transfer->name == NULL ? (HANDLE)transfer->handle : NULL, (LPCWSTR)transfer->name};
    }
}

static xh_result allocate(xh_allocator *allocator, const xh_memory_order *order, xh_vk_transfer *transfer,
                          xh_memory *memory)
{
    xh_memory_order exact = *order;
    if (!transfer->record->dedicated)
        exact.owner = NULL;
    allocate_chain chain;
    build_chain(transfer, &chain);
    const xh_result result = xh_vk_allocate_memory(allocator, &exact, &chain, memory);
    if (result == XH_OK && (transfer->import_type & XH_VK_FD_TYPES) != 0)
        transfer->owns_handle = false;
    return result == XH_OK ? xh_vk_map_memory(allocator, order, memory) : result;
}

static xh_result supply(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    xh_vk_transfer *transfer = order->owner->supply_context;
    shared_memory *shared = xh_host_allocate(&allocator->settings.host, sizeof *shared);
    if (shared == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_result result = allocate(allocator, order, transfer, memory);
    if (result != XH_OK) {
        xh_host_free(&allocator->settings.host, shared);
        return result;
    }
    xh_share_record *record = &shared->common.record;
    *record = *transfer->record;
    record->handle = 0;
    record->name = NULL;
    record->memory_size = order->size;
    record->memory_type = order->memory_type;
    if (transfer->import_type != 0)
        record->handle_type = XH_HANDLE_NONE;
    shared->common.is_foreign =
        transfer->import_type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT || xh_is_dma_buf_picture(record);
    shared->export_types = transfer->export_types;
    xh_mutex_init(&shared->mutex);
    if (transfer->owns_handle)
        keep_handle(shared, transfer->import_type, transfer->handle);
    transfer->owns_handle = false;
    memory->sharing = shared;
    memory->destroy = destroy_memory;
    return XH_OK;
}

static xh_result query_handle(xh_allocator *allocator, const xh_vk_transfer *transfer, uint32_t *types)
{
    /* Vulkan has no such query by name. */
    if (transfer->name != NULL) {
        *types = UINT32_MAX;
        return XH_OK;
    }
    const xh_vk_external *vk = xh_vk_external_of(allocator);
    const VkExternalMemoryHandleTypeFlagBits type = transfer->import_type;
    VkDevice device = xh_vk(allocator)->device;
    VkMemoryFdPropertiesKHR fd = {.sType = VK_STRUCTURE_TYPE_MEMORY_FD_PROPERTIES_KHR};
    VkMemoryHostPointerPropertiesEXT host = {.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkMemoryWin32HandlePropertiesKHR win32 = {.sType = VK_STRUCTURE_TYPE_MEMORY_WIN32_HANDLE_PROPERTIES_KHR};
    VkResult result = VK_SUCCESS;
    if ((type & XH_VK_FD_TYPES) != 0)
        result = vk->GetMemoryFdPropertiesKHR(device, type, (int)transfer->handle, &fd);
    else if ((type & XH_VK_HOST_TYPES) != 0)
        result = vk->GetMemoryHostPointerPropertiesEXT(device, type, transfer->host_pointer, &host);
    else
        result = vk->GetMemoryWin32HandlePropertiesKHR(device, type, (HANDLE)transfer->handle, &win32);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "the query of the handle's memory types");
    *types = fd.memoryTypeBits | host.memoryTypeBits | win32.memoryTypeBits;
    if (*types == 0 && (type & XH_VK_RESOURCE_TYPES) != 0) {
        xh_log(allocator, XH_LOG_WARNING,
               "the driver names no memory type for a Direct3D handle; using the resource's");
        *types = UINT32_MAX;
    }
    return XH_OK;
}

static uint32_t host_visible_types(const xh_allocator *allocator)
{
    uint32_t types = 0;
    for (uint32_t i = 0; i < allocator->device.info.memory_type_count; i++)
        types |=
            (allocator->device.info.memory_types[i].properties & XH_MEMORY_HOST_VISIBLE) != 0 ? UINT32_C(1) << i : 0;
    return types;
}

static xh_result fit_types(xh_allocator *allocator, const xh_vk_transfer *transfer, xh_request *request)
{
    uint32_t types = transfer->exporter_types;
    if ((transfer->import_type & XH_VK_OPAQUE_TYPES) == 0) {
        const xh_result result = query_handle(allocator, transfer, &types);
        if (result != XH_OK)
            return result;
    } else {
        /* The exporter has chosen, even a type that is never taken by default. */
        const xh_memory_properties properties = allocator->device.info.memory_types[xh_lowest_bit(types)].properties;
        request->required |= properties & ~(uint32_t)(XH_MEMORY_PROTECTED | XH_MEMORY_LAZY);
    }
    /* Only mapping demands a host-visible type, and Intel's Windows driver offers none for host pages. */
    if ((transfer->import_type & XH_VK_HOST_TYPES) != 0 &&
        (types & request->requirements.memory_types & host_visible_types(allocator)) != 0)
        request->required |= XH_MEMORY_HOST_VISIBLE;
    if ((types & request->requirements.memory_types) == 0)
        return XH_FAIL(XH_ERROR_NO_SUITABLE_MEMORY,
                       "the handle fits memory types 0x%" PRIx32 ", and the resource 0x%" PRIx32, types,
                       request->requirements.memory_types);
    request->requirements.memory_types &= types;
    return XH_OK;
}

static xh_result fit_size(const xh_vk_transfer *transfer, xh_request *request)
{
    if ((transfer->import_type & XH_VK_RESOURCE_TYPES) != 0) {
        request->requirements.size = xh_max(request->requirements.size, 1);
        return XH_OK;
    }
    const uint64_t offset = transfer->record->offset;
    const uint64_t needed = request->requirements.size;
    uint64_t size = transfer->record->memory_size != 0 ? transfer->record->memory_size : offset + needed;
    if (!xh_range_fits(offset, needed, size))
        return XH_FAIL(XH_ERROR_OUT_OF_RANGE,
                       "%" PRIu64 " bytes at offset %" PRIu64 " reach past the exporter's memory of %" PRIu64 " bytes",
                       needed, offset, size);
    if (offset % xh_max(request->requirements.alignment, 1) != 0)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.offset is %" PRIu64 ", no multiple of the alignment %" PRIu64,
                       offset, request->requirements.alignment);
    if (transfer->import_type == VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT) {
        const uint64_t real_size = xh_handle_size(transfer->handle);
        if (real_size != 0 && size > real_size)
            return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "the dma-buf has %" PRIu64 " bytes, not %" PRIu64, real_size, size);
    }
    request->supplied_size = size;
    request->supplied_offset = offset;
    return XH_OK;
}

static xh_result fit_import(xh_allocator *allocator, const xh_vk_transfer *transfer, xh_request *request)
{
    request->single_attempt = true;
    const xh_result result = fit_size(transfer, request);
    return result == XH_OK ? fit_types(allocator, transfer, request) : result;
}

xh_result xh_vk_place_external(xh_allocator *allocator, xh_vk_transfer *transfer, xh_request *request,
                               const xh_allocation_desc *desc, xh_allocation **allocation)
{
    const xh_result result = transfer->import_type != 0 ? fit_import(allocator, transfer, request) : XH_OK;
    if (result != XH_OK) {
        xh_abandon(allocator, request);
        return result;
    }
    request->supply = supply;
    request->supply_context = transfer;
    return xh_place(allocator, request, desc, allocation);
}

xh_result xh_vk_import_plane(xh_allocation *picture, xh_os_handle handle, const VkMemoryRequirements *requirements,
                             VkDeviceMemory *memory)
{
    xh_allocator *allocator = xh_allocator_of(picture);
    xh_vk_transfer transfer = {.import_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT, .handle = handle};
    xh_request request = {.requirements.memory_types = requirements->memoryTypeBits & allocator->device.usable_types};
    xh_result result = fit_types(allocator, &transfer, &request);
    if (result == XH_OK)
        result = xh_duplicate_handle(handle, &transfer.handle);
    if (result != XH_OK)
        return result;
    const xh_memory_order order = {.memory_type = xh_lowest_bit(request.requirements.memory_types),
                                   .size = requirements->size};
    allocate_chain chain;
    build_chain(&transfer, &chain);
    xh_memory imported = {0};
    result = xh_vk_allocate_memory(allocator, &order, &chain, &imported);
    if (result != XH_OK) {
        xh_close_refused_copy(transfer.handle, handle);
        return result;
    }
    shared_memory *shared = xh_block_of(picture)->memory.sharing;
    shared->planes[shared->plane_count++] = imported.handle;
    *memory = XH_VK_HANDLE(VkDeviceMemory, imported.handle);
    return XH_OK;
}

static xh_result fetch_handle(const xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                              xh_os_handle *handle)
{
    xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_vk_external *vk = xh_vk_external_of(allocator);
    VkDeviceMemory memory = XH_VK_HANDLE(VkDeviceMemory, xh_block_of(allocation)->memory.handle);
    if ((type & XH_VK_FD_TYPES) != 0) {
        const VkMemoryGetFdInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, NULL, memory, type};
        int fd = -1;
        const VkResult result = vk->GetMemoryFdKHR(xh_vk(allocator)->device, &info, &fd);
        if (result != VK_SUCCESS)
            return xh_vk_fail(result, "vkGetMemoryFdKHR");
        *handle = fd;
        return fd >= 0 ? xh_adopt_handle(fd)
                       : XH_FAIL(XH_ERROR_SYSTEM, "vkGetMemoryFdKHR gave no descriptor: too many are open");
    }
    const VkMemoryGetWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR, NULL, memory, type};
    HANDLE native = NULL;
    const VkResult result = vk->GetMemoryWin32HandleKHR(xh_vk(allocator)->device, &info, &native);
    *handle = (xh_os_handle)native;
    return xh_vk_check(result, "vkGetMemoryWin32HandleKHR");
}

static xh_result duplicate_kept(const xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                                xh_os_handle *handle)
{
    shared_memory *shared = xh_block_of(allocation)->memory.sharing;
    xh_result result = XH_OK;
    xh_os_handle kept = 0;
    xh_mutex_lock(&shared->mutex);
    if ((shared->kept_types & type) != 0)
        kept = shared->kept[xh_lowest_bit(type)];
    else
        result = fetch_handle(allocation, type, &kept);
    if (result == XH_OK)
        keep_handle(shared, type, kept);
    xh_mutex_unlock(&shared->mutex);
    return result == XH_OK ? xh_duplicate_handle(kept, handle) : result;
}

xh_result xh_vk_new_handle(const xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type,
                           xh_os_handle *handle)
{
    return (type & XH_VK_NT_TYPES) != 0 ? duplicate_kept(allocation, type, handle)
                                        : fetch_handle(allocation, type, handle);
}

xh_result xh_vk_export_handle(xh_allocation *allocation, VkExternalMemoryHandleTypeFlagBits type, xh_os_handle *handle)
{
    if (handle == NULL)
        return XH_FAIL_NULL("handle");
    *handle = -1;
    const xh_result result = xh_check_shared(allocation, "export");
    if (result != XH_OK)
        return result;
    if (!xh_belongs_to(allocation, XH_API_VULKAN))
        return XH_ERROR_INVALID_ARGUMENT;
    const shared_memory *shared = xh_block_of(allocation)->memory.sharing;
    if (!xh_is_power_of_two_or_zero((uint32_t)type) || (shared->export_types & type) == 0)
        return XH_FAIL(XH_ERROR_NOT_SHARED, "type 0x%x is not one of the export types 0x%" PRIx32, (unsigned)type,
                       shared->export_types);
    return xh_vk_new_handle(allocation, type, handle);
}
