/* The entry points of sharing. Those for Win32 handles are compiled everywhere, so that every build tests them. */
#ifndef XH_VULKAN_EXTERNAL_H
#define XH_VULKAN_EXTERNAL_H

#include "vulkan/share_device.h"

#ifdef _WIN32
#include <windows.h>
#undef CreateSemaphore
#else
typedef void *HANDLE;
typedef void *HINSTANCE;
typedef void *HMONITOR;
typedef void *HWND;
typedef uint32_t DWORD;
typedef const uint16_t *LPCWSTR;
typedef struct SECURITY_ATTRIBUTES SECURITY_ATTRIBUTES;
#define GENERIC_ALL 0x10000000
#endif
#include <vulkan/vulkan_win32.h>

enum {
    XH_VK_FD_TYPES = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT | VK_EXTERNAL_MEMORY_HANDLE_TYPE_DMA_BUF_BIT_EXT,
    XH_VK_KMT_TYPES =
        VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT_BIT | VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT,
    XH_VK_NT_TYPES = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT |
                     VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT | VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP_BIT |
                     VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
    XH_VK_HOST_TYPES = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT |
                       VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_MAPPED_FOREIGN_MEMORY_BIT_EXT,
    /* The importer repeats the exporter's size, memory type and dedication. */
    XH_VK_OPAQUE_TYPES = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT |
                         VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT |
                         VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT_BIT,
    /* Always dedicated, and of no size that means anything. */
    XH_VK_RESOURCE_TYPES = VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT |
                           VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT |
                           VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT,
};

#define XH_VK_FENCE_TYPE_COUNT (XH_HANDLE_CPU_FENCE - XH_HANDLE_TIMELINE_FD)

typedef struct xh_vk_image_answer {
    uint32_t key[6];
    VkExternalMemoryFeatureFlags features;
    VkImageFormatProperties limits;
} xh_vk_image_answer;

struct xh_vk_external {
    xh_lock answers_lock;
    xh_vk_image_answer answers[13]; /* all else is fixed once it is published */
    uint32_t family_count;
    uint64_t host_pointer_alignment;
    VkExternalSemaphoreFeatureFlags timeline_features[XH_VK_FENCE_TYPE_COUNT]; /* from XH_HANDLE_TIMELINE_FD on */
    VkExternalSemaphoreFeatureFlags sync_file_features;
    PFN_vkGetPhysicalDeviceFormatProperties2 GetPhysicalDeviceFormatProperties2;
    PFN_vkGetImageDrmFormatModifierPropertiesEXT GetImageDrmFormatModifierPropertiesEXT;
    PFN_vkGetImageSubresourceLayout GetImageSubresourceLayout;
    PFN_vkGetPhysicalDeviceExternalBufferProperties GetPhysicalDeviceExternalBufferProperties;
    PFN_vkCmdPipelineBarrier CmdPipelineBarrier;
    PFN_vkGetMemoryFdKHR GetMemoryFdKHR;
    PFN_vkGetMemoryFdPropertiesKHR GetMemoryFdPropertiesKHR;
    PFN_vkGetMemoryWin32HandleKHR GetMemoryWin32HandleKHR;
    PFN_vkGetMemoryWin32HandlePropertiesKHR GetMemoryWin32HandlePropertiesKHR;
    PFN_vkGetMemoryHostPointerPropertiesEXT GetMemoryHostPointerPropertiesEXT;
    PFN_vkCreateSemaphore CreateSemaphore;
    PFN_vkDestroySemaphore DestroySemaphore;
    PFN_vkGetSemaphoreCounterValue GetSemaphoreCounterValue;
    PFN_vkWaitSemaphores WaitSemaphores;
    PFN_vkSignalSemaphore SignalSemaphore;
    PFN_vkGetSemaphoreFdKHR GetSemaphoreFdKHR;
    PFN_vkImportSemaphoreFdKHR ImportSemaphoreFdKHR;
    PFN_vkGetSemaphoreWin32HandleKHR GetSemaphoreWin32HandleKHR;
    PFN_vkImportSemaphoreWin32HandleKHR ImportSemaphoreWin32HandleKHR;
};

/* For an allocator that has a shared allocation or fence, and so has loaded them. */
static inline const xh_vk_external *xh_vk_external_of(const xh_allocator *allocator)
{
    return xh_load_pointer(&allocator->sharing);
}

static inline VkExternalSemaphoreHandleTypeFlagBits xh_vk_semaphore_handle_type(xh_handle_type type)
{
    if (type == XH_HANDLE_TIMELINE_FD)
        return VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    return type == XH_HANDLE_TIMELINE_WIN32 ? VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT
                                            : VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_D3D12_FENCE_BIT;
}

#endif
