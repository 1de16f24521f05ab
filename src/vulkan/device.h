/* The Vulkan allocator: the device, what is enabled on it, and its entry points. */
#ifndef XH_VULKAN_DEVICE_H
#define XH_VULKAN_DEVICE_H

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#endif

#include "common/device/device.h"
#include "crossheap/vulkan.h"

/* A non-dispatchable handle is a pointer on 64-bit targets, and an integer on others. */
#if VK_USE_64_BIT_PTR_DEFINES
#define XH_VK_HANDLE(type, value) ((type)(uintptr_t)(value))
#define XH_VK_INTEGER(handle) ((uint64_t)(uintptr_t)(handle))
#else
#define XH_VK_HANDLE(type, value) ((type)(value))
#define XH_VK_INTEGER(handle) ((uint64_t)(handle))
#endif

/* What the device was created with: extensions and features that are on, not merely supported. */
typedef struct xh_vk_features {
    bool buffer_device_address;
    bool device_coherent_memory;
    bool protected_memory;
    bool maintenance4;
    bool memory_budget;
    bool memory_priority;
    bool pageable_memory;
    bool timeline_semaphore;
    bool synchronization2;
    bool multisampled_storage;
    bool formats_4444;
    bool acceleration_structure;
    bool ray_tracing_pipeline;
    bool descriptor_buffer;
    bool external_memory_fd;
    bool external_memory_dma_buf;
    bool external_memory_win32;
    bool external_memory_host;
    bool external_semaphore_fd;
    bool external_semaphore_win32;
    bool queue_family_foreign;
    bool drm_format_modifier;
    bool keyed_mutex;
    bool dedicated_allocation; /* these two are also on wherever Vulkan 1.1 is */
    bool bind_memory2;
} xh_vk_features;

/* Those that every allocator has. */
#define XH_VK_DEVICE_FUNCTIONS(ROW)                                                                                    \
    ROW(AllocateMemory)                                                                                                \
    ROW(FreeMemory)                                                                                                    \
    ROW(MapMemory)                                                                                                     \
    ROW(FlushMappedMemoryRanges)                                                                                       \
    ROW(InvalidateMappedMemoryRanges)                                                                                  \
    ROW(CreateBuffer)                                                                                                  \
    ROW(DestroyBuffer)                                                                                                 \
    ROW(CreateImage)                                                                                                   \
    ROW(DestroyImage)

#define XH_VK_DECLARE_FUNCTION(name) PFN_vk##name name;

typedef struct xh_vk_functions {
    XH_VK_DEVICE_FUNCTIONS(XH_VK_DECLARE_FUNCTION)
    PFN_vkGetPhysicalDeviceProperties GetPhysicalDeviceProperties;
    /* Of each pair, the second is loaded only where the first cannot be used. */
    PFN_vkGetPhysicalDeviceMemoryProperties2 GetPhysicalDeviceMemoryProperties2;
    PFN_vkGetPhysicalDeviceMemoryProperties GetPhysicalDeviceMemoryProperties;
    PFN_vkGetBufferMemoryRequirements2 GetBufferMemoryRequirements2;
    PFN_vkGetBufferMemoryRequirements GetBufferMemoryRequirements;
    PFN_vkGetImageMemoryRequirements2 GetImageMemoryRequirements2;
    PFN_vkGetImageMemoryRequirements GetImageMemoryRequirements;
    PFN_vkBindBufferMemory2 BindBufferMemory2;
    PFN_vkBindBufferMemory BindBufferMemory;
    PFN_vkBindImageMemory2 BindImageMemory2;
    PFN_vkBindImageMemory BindImageMemory;
    /* Any of these may be null. */
    PFN_vkGetDeviceProcAddr GetDeviceProcAddr;
    PFN_vkGetPhysicalDeviceProperties2 GetPhysicalDeviceProperties2;
    PFN_vkGetPhysicalDeviceImageFormatProperties2 GetPhysicalDeviceImageFormatProperties2;
    PFN_vkGetBufferDeviceAddress GetBufferDeviceAddress;
    PFN_vkSetDeviceMemoryPriorityEXT SetDeviceMemoryPriorityEXT;
    PFN_vkSetDebugUtilsObjectNameEXT SetDebugUtilsObjectNameEXT;
} xh_vk_functions;

/* What the device allows for one combination of format, type, tiling, usage and flags. */
typedef struct xh_vk_image_limits {
    xh_atomic_u32 state; /* empty, being written, or ready; see image.c */
    uint64_t key[2];
    VkImageFormatProperties limits;
} xh_vk_image_limits;

#define XH_VK_IMAGE_LIMITS_CACHE 256
#define XH_VK_BUFFER_REQUIREMENTS_CACHE 256

/* The copy of an xh_vk_function. Vulkan's longest name has 66 characters. */
typedef struct xh_vk_given_function {
    char name[88];
    PFN_vkVoidFunction function;
} xh_vk_given_function;

typedef struct xh_vk_allocator {
    xh_allocator common;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    uint32_t api_version;                   /* the lower of the instance's and the device's */
    const VkAllocationCallbacks *callbacks; /* the user's, or null */
    VkAllocationCallbacks callbacks_copy;
    xh_vk_features features;
    xh_vk_functions vk;
    VkPhysicalDeviceLimits limits;
    VkPhysicalDeviceIDProperties identity;
    uint64_t max_buffer_size;
    uint32_t slice_memory_types[3]; /* with no descriptors, with those of resources, and with all */
    VkBufferUsageFlags native_buffer_usages[XH_PLAIN_BUFFER_USAGE + 1]; /* by portable usage */
    VkExternalMemoryHandleTypeFlags export_types[XH_MAX_MEMORY_TYPES];
    xh_atomic_u64 buffer_requirements[XH_VK_BUFFER_REQUIREMENTS_CACHE]; /* by usage; see buffer.c */
    xh_vk_image_limits image_limits[XH_VK_IMAGE_LIMITS_CACHE];
    uint32_t given_function_count;
    xh_vk_given_function given_functions[];
} xh_vk_allocator;

static inline xh_vk_allocator *xh_vk(xh_allocator *allocator)
{
    return (xh_vk_allocator *)allocator;
}

/* Creates an allocator with the features given, for callers that have no VkDeviceCreateInfo. */
xh_result xh_vk_create_with_features(const xh_vk_allocator_desc *desc, const xh_vk_features *features,
                                     xh_allocator **allocator);

/* Sets the message for a failed call, and gives the matching result, which is never XH_OK. */
xh_result xh_vk_fail(VkResult result, const char *call);

static inline xh_result xh_vk_check(VkResult result, const char *call)
{
    return result == VK_SUCCESS ? XH_OK : xh_vk_fail(result, call);
}

#endif
