/* Part of <crossheap/vma.h>: Win32 handles of memory that the program made exportable. Vulkan gives out one NT handle
 * for each memory object, so that is kept until the object is freed, and callers get duplicates. */
#ifndef CROSSHEAP_VMA_WIN32_H
#define CROSSHEAP_VMA_WIN32_H

#include "objects.h"

#if XH_VMA_WIN32

typedef struct xh_vma_export {
    struct xh_vma_export *next;
    VkDeviceMemory memory;
    VkExternalMemoryHandleTypeFlagBits type;
    HANDLE handle;
} xh_vma_export;

static void xh_vma_close_exports(VmaAllocator allocator, VkDeviceMemory memory)
{
    AcquireSRWLockExclusive(&allocator->export_lock);
    for (xh_vma_export **link = &allocator->exports; *link;) {
        xh_vma_export *entry = *link;
        if (entry->memory != memory) {
            link = &entry->next;
            continue;
        }
        *link = entry->next;
        CloseHandle(entry->handle);
        xh_vma_free_host(&allocator->callbacks, entry);
    }
    ReleaseSRWLockExclusive(&allocator->export_lock);
}

static VkResult xh_vma_find_export_locked(VmaAllocator allocator, const VkMemoryGetWin32HandleInfoKHR *info,
                                          HANDLE *handle)
{
    xh_vma_export *entry = allocator->exports;
    while (entry && (entry->memory != info->memory || entry->type != info->handleType))
        entry = entry->next;
    if (!entry) {
        entry = (xh_vma_export *)xh_vma_new(&allocator->callbacks, sizeof *entry);
        if (!entry)
            return VK_ERROR_OUT_OF_HOST_MEMORY;
        const VkResult result =
            allocator->vk.vkGetMemoryWin32HandleKHR(allocator->handles.device, info, &entry->handle);
        if (result != VK_SUCCESS) {
            xh_vma_free_host(&allocator->callbacks, entry);
            return result;
        }
        entry->memory = info->memory;
        entry->type = info->handleType;
        entry->next = allocator->exports;
        allocator->exports = entry;
    }
    *handle = entry->handle;
    return VK_SUCCESS;
}

XH_VMA_FUNCTION(VkResult)
vmaGetMemoryWin32Handle2(VmaAllocator allocator, VmaAllocation allocation,
                         VkExternalMemoryHandleTypeFlagBits handleType, HANDLE hTargetProcess, HANDLE *pHandle)
{
    *pHandle = NULL;
    if (!allocator->vk.vkGetMemoryWin32HandleKHR)
        return xh_vma_refuse(VK_ERROR_FEATURE_NOT_PRESENT, "a Win32 handle needs VK_KHR_external_memory_win32");
    const VkMemoryGetWin32HandleInfoKHR info = {VK_STRUCTURE_TYPE_MEMORY_GET_WIN32_HANDLE_INFO_KHR, NULL,
                                                xh_vk_memory(xh_vma_allocation(allocation)), handleType};
    /* A KMT handle is a name that every process knows. Nobody duplicates or closes it. */
    if (handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT_BIT ||
        handleType == VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT)
        return allocator->vk.vkGetMemoryWin32HandleKHR(allocator->handles.device, &info, pHandle);
    HANDLE kept = NULL;
    AcquireSRWLockExclusive(&allocator->export_lock);
    const VkResult result = xh_vma_find_export_locked(allocator, &info, &kept);
    ReleaseSRWLockExclusive(&allocator->export_lock);
    if (result != VK_SUCCESS)
        return result;
    HANDLE self = GetCurrentProcess();
    if (!DuplicateHandle(self, kept, hTargetProcess ? hTargetProcess : self, pHandle, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return xh_vma_refuse(XH_VMA_ERROR_UNKNOWN, "DuplicateHandle failed: has hTargetProcess PROCESS_DUP_HANDLE?");
    return VK_SUCCESS;
}

XH_VMA_FUNCTION(VkResult)
vmaGetMemoryWin32Handle(VmaAllocator allocator, VmaAllocation allocation, HANDLE hTargetProcess, HANDLE *pHandle)
{
    return vmaGetMemoryWin32Handle2(allocator, allocation, VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT,
                                    hTargetProcess, pHandle);
}

#endif
#endif
