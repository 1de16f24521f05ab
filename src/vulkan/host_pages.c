#include "vulkan/host_pages.h"

#include "common/util/error.h"
#include "vulkan/buffer.h"
#include "vulkan/external.h"
#include "vulkan/share_create_info.h"
#include "vulkan/share_device.h"
#include "vulkan/share_memory.h"
#include "vulkan/share_query.h"

#define HOST_PAGES VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

static xh_result check_pages(xh_allocator *allocator, const void *pages, uint64_t size)
{
    const xh_vk_external *external = NULL;
    xh_result result = xh_vk_check_handle_types(xh_vk(allocator), HOST_PAGES);
    if (result == XH_OK)
        result = xh_vk_get_external(allocator, &external);
    if (result == XH_OK && ((uintptr_t)pages | size) % external->host_pointer_alignment != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device imports only host pages that are aligned to %" PRIu64,
                       external->host_pointer_alignment);
    return result;
}

/* SwiftShader imports host memory, but its query of external buffers knows nothing of that handle type. */
static bool is_swiftshader(const xh_vk_allocator *allocator)
{
    VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    allocator->vk.GetPhysicalDeviceProperties2(allocator->physical_device, &all);
    return all.properties.vendorID == 0x1AE0 && all.properties.deviceID == 0xC0DE;
}

xh_result xh_vk_import_pages(xh_allocator *allocator, void *pages, uint64_t size, xh_allocation **buffer)
{
    *buffer = NULL;
    xh_vk_recipe recipe = {
        .kind = XH_KIND_BUFFER,
        .handle_type = HOST_PAGES,
        .buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                   .pNext = &recipe.buffer_external,
                   .size = size,
                   .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
        .buffer_external = {.sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = HOST_PAGES},
    };
    /* A flush would cover only a mapping that Vulkan made. */
    const xh_allocation_desc desc = {.shared = true, .required = XH_MEMORY_HOST_COHERENT, .name = "a stream's pages"};
    const xh_share_record record = {.kind = XH_KIND_BUFFER, .memory_size = size, .buffer.size = size};
    xh_vk_transfer transfer = {.import_type = HOST_PAGES, .host_pointer = pages, .record = &record};
    xh_request request;
    bool is_dedicated_only = false;
    xh_result result = check_pages(allocator, pages, size);
    if (result == XH_OK && !is_swiftshader(xh_vk(allocator)))
        result =
            xh_vk_query_external(allocator, &recipe, VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT, &is_dedicated_only);
    if (result == XH_OK)
        result = xh_vk_describe_buffer(&recipe.buffer, &request);
    if (result == XH_OK)
        result = xh_prepare(allocator, &request);
    return result == XH_OK ? xh_vk_place_external(allocator, &transfer, &request, &desc, buffer) : result;
}
