#include "vulkan/sync_file.h"

#include "vulkan/external.h"

#define SYNC_FD VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_SYNC_FD_BIT

static bool supports(xh_allocator *provider, xh_handover direction)
{
    const VkExternalSemaphoreFeatureFlags needed = direction == XH_HANDOVER_ACQUIRE
                                                       ? VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT
                                                       : VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
    return (xh_vk_external_of(provider)->sync_file_features & needed) != 0;
}

static xh_result import_file(xh_allocator *provider, VkSemaphore semaphore, xh_os_handle sync_file)
{
    xh_os_handle copy = -1;
    xh_result result = xh_duplicate_handle(sync_file, &copy);
    if (result != XH_OK)
        return result;
    const VkImportSemaphoreFdInfoKHR info = {.sType = VK_STRUCTURE_TYPE_IMPORT_SEMAPHORE_FD_INFO_KHR,
                                             .semaphore = semaphore,
                                             .flags = VK_SEMAPHORE_IMPORT_TEMPORARY_BIT,
                                             .handleType = SYNC_FD,
                                             .fd = (int)copy};
    result = xh_vk_check(xh_vk_external_of(provider)->ImportSemaphoreFdKHR(xh_vk(provider)->device, &info),
                         "vkImportSemaphoreFdKHR of a sync file");
    if (result != XH_OK)
        xh_close_refused_copy(copy, sync_file);
    return result;
}

static xh_result create(xh_allocator *provider, xh_os_handle sync_file, uint64_t *semaphore)
{
    const VkExportSemaphoreCreateInfo exported = {VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, NULL, SYNC_FD};
    const VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                        .pNext = sync_file < 0 ? &exported : NULL};
    VkSemaphore created = VK_NULL_HANDLE;
    const VkResult result = xh_vk_external_of(provider)->CreateSemaphore(xh_vk(provider)->device, &info,
                                                                         xh_vk(provider)->callbacks, &created);
    if (result != VK_SUCCESS)
        return xh_vk_fail(result, "vkCreateSemaphore");
    *semaphore = XH_VK_INTEGER(created);
    return sync_file < 0 ? XH_OK : import_file(provider, created, sync_file);
}

static xh_result export_file(xh_allocator *provider, uint64_t semaphore, xh_os_handle *sync_file)
{
    const VkSemaphoreGetFdInfoKHR info = {VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, NULL,
                                          XH_VK_HANDLE(VkSemaphore, semaphore), SYNC_FD};
    int fd = -1;
    xh_result result = xh_vk_check(xh_vk_external_of(provider)->GetSemaphoreFdKHR(xh_vk(provider)->device, &info, &fd),
                                   "vkGetSemaphoreFdKHR of a sync file");
    if (result == XH_OK && fd >= 0)
        result = xh_adopt_handle(fd);
    *sync_file = result == XH_OK ? fd : -1;
    return result;
}

static void destroy(xh_allocator *provider, uint64_t semaphore)
{
    xh_vk_external_of(provider)->DestroySemaphore(xh_vk(provider)->device, XH_VK_HANDLE(VkSemaphore, semaphore),
                                                  xh_vk(provider)->callbacks);
}

const xh_sync_file_backend xh_vk_sync_files = {supports, create, export_file, destroy};
