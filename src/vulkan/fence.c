/* Shared timeline semaphores. */
#include "vulkan/fence.h"

#include "common/util/error.h"
#include "vulkan/external.h"
#include "vulkan/handover.h"
#include "vulkan/sync_file.h"

bool xh_vk_shares_timeline(const xh_vk_external *external, xh_handle_type type,
                           VkExternalSemaphoreFeatureFlagBits feature)
{
    return type != XH_HANDLE_CPU_FENCE && (external->timeline_features[type - XH_HANDLE_TIMELINE_FD] & feature) != 0;
}

static xh_result find_provider(xh_allocator *allocator, xh_allocator **provider)
{
    const xh_vk_external *external = NULL;
    *provider = allocator;
    return xh_vk_get_external(allocator, &external);
}

static xh_result exported_type(xh_allocator *provider, xh_handle_type *type)
{
    for (*type = XH_HANDLE_TIMELINE_FD; *type <= XH_HANDLE_TIMELINE_WIN32; (*type)++) {
        if (xh_vk_shares_timeline(xh_vk_external_of(provider), *type, VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT))
            return XH_OK;
    }
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "this device exports no timeline semaphore");
}

static const xh_vk_external *functions_of(const xh_fence *fence)
{
    return xh_vk_external_of(fence->provider);
}

static VkDevice device_of(const xh_fence *fence)
{
    return xh_vk(fence->provider)->device;
}

static VkSemaphore semaphore_of(const xh_fence *fence)
{
    return XH_VK_HANDLE(VkSemaphore, fence->native);
}

static xh_result create_timeline(xh_fence *fence, const void *chain, uint64_t initial_value)
{
    const VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, chain,
                                                VK_SEMAPHORE_TYPE_TIMELINE, initial_value};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &timeline};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    const VkResult result =
        functions_of(fence)->CreateSemaphore(device_of(fence), &info, xh_vk(fence->provider)->callbacks, &semaphore);
    if (result == VK_SUCCESS)
        fence->native = XH_VK_INTEGER(semaphore);
    return xh_vk_check(result, "vkCreateSemaphore");
}

static xh_result create(xh_fence *fence, uint64_t initial_value)
{
    const VkExternalSemaphoreHandleTypeFlagBits type = xh_vk_semaphore_handle_type(fence->type);
    const bool is_fd = fence->type == XH_HANDLE_TIMELINE_FD;
    const VkExportSemaphoreWin32HandleInfoKHR win32 = {
        .sType = VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_WIN32_HANDLE_INFO_KHR, .dwAccess = GENERIC_ALL};
    const VkExportSemaphoreCreateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, is_fd ? NULL : &win32,
                                                  type};
    xh_result result = create_timeline(fence, &exported, initial_value);
    if (result != XH_OK)
        return result;
    if (is_fd) {
        const VkSemaphoreGetFdInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL, semaphore_of(fence),
                                              type};
        int fd = -1;
        result =
            xh_vk_check(functions_of(fence)->GetSemaphoreFdKHR(device_of(fence), &info, &fd), "vkGetSemaphoreFdKHR");
        fence->handle = fd;
        if (result == XH_OK)
            result = xh_adopt_handle(fd);
    } else {
        const VkSemaphoreGetWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_WIN32_HANDLE_INFO_KHR, NULL,
                                                       semaphore_of(fence), type};
        HANDLE handle = NULL;
        result = xh_vk_check(functions_of(fence)->GetSemaphoreWin32HandleKHR(device_of(fence), &info, &handle),
                             "vkGetSemaphoreWin32HandleKHR");
        fence->handle = (xh_os_handle)handle;
    }
    fence->has_handle = result == XH_OK;
    return result;
}

static xh_result import(xh_fence *fence, xh_os_handle borrowed)
{
    xh_result result = xh_duplicate_handle(borrowed, &fence->handle);
    fence->has_handle = result == XH_OK;
    if (result == XH_OK)
        result = create_timeline(fence, NULL, 0);
    if (result != XH_OK)
        return result;
    const VkExternalSemaphoreHandleTypeFlagBits type = xh_vk_semaphore_handle_type(fence->type);
    if (fence->type == XH_HANDLE_TIMELINE_FD) {
        const VkImportSemaphoreFdInfoKHR info = {.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                                 .semaphore = semaphore_of(fence),
                                                 .handleType = type,
                                                 .fd = (int)fence->handle};
        result =
            xh_vk_check(functions_of(fence)->ImportSemaphoreFdKHR(device_of(fence), &info), "vkImportSemaphoreFdKHR");
        fence->has_handle = result != XH_OK;
        return result;
    }
    const VkImportSemaphoreWin32HandleInfoKHR info = {.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_WIN32_HANDLE_INFO_KHR,
                                                      .semaphore = semaphore_of(fence),
                                                      .handleType = type,
                                                      .handle = (HANDLE)fence->handle};
    return xh_vk_check(functions_of(fence)->ImportSemaphoreWin32HandleKHR(device_of(fence), &info),
                       "vkImportSemaphoreWin32HandleKHR");
}

static void destroy(xh_fence *fence)
{
    functions_of(fence)->DestroySemaphore(device_of(fence), semaphore_of(fence), xh_vk(fence->provider)->callbacks);
}

static xh_result get_value(xh_fence *fence, uint64_t *value)
{
    return xh_vk_check(functions_of(fence)->GetSemaphoreCounterValue(device_of(fence), semaphore_of(fence), value),
                       "vkGetSemaphoreCounterValue");
}

static xh_result wait_for_value(xh_fence *fence, uint64_t value, uint64_t timeout_ns)
{
    VkSemaphore semaphore = semaphore_of(fence);
    const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                      .semaphoreCount = 1,
                                      .pSemaphores = &semaphore,
                                      .pValues = &value};
    const VkResult result = functions_of(fence)->WaitSemaphores(device_of(fence), &info, timeout_ns);
    return result == VK_TIMEOUT ? XH_ERROR_TIMEOUT : xh_vk_check(result, "vkWaitSemaphores");
}

static xh_result signal_value(xh_fence *fence, uint64_t value)
{
    const VkSemaphoreSignalInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, semaphore_of(fence), value};
    return xh_vk_check(functions_of(fence)->SignalSemaphore(device_of(fence), &info), "vkSignalSemaphore");
}

VkSemaphore xh_vk_semaphore(const xh_fence *fence)
{
    const bool has_one = xh_is_gpu_fence(fence) && fence->allocator->device.info.api == XH_API_VULKAN;
    return has_one ? semaphore_of(fence) : VK_NULL_HANDLE;
}

const xh_fence_backend xh_vk_fences = {
    find_provider, exported_type,  create,       import,          destroy,
    get_value,     wait_for_value, signal_value, xh_vk_hand_over, &xh_vk_sync_files,
};
