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
    VkBufferUsageFlags native_buffer_usages[XH_PLAIN_BUFFER_USAGE + 1];   /* by portable usage */
    xh_atomic_u64 buffer_requirements[XH_VK_BUFFER_REQUIREMENTS_CACHE]; /* by usage; see buffer.c */
    xh_vk_image_limits image_limits[XH_VK_IMAGE_LIMITS_CACHE];
    uint32_t given_function_count;
    xh_vk_given_function given_functions[];
} xh_vk_allocator;

static inline xh_vk_allocator *xh_vk(xh_allocator *allocator)
{
    return (xh_vk_allocator *)allocator;
}

/* device.c */

/* Creates an allocator with the features given, for callers that have no VkDeviceCreateInfo. */
xh_result xh_vk_create_with_features(const xh_vk_allocator_desc *desc, const xh_vk_features *features,
                                     xh_allocator **allocator);

/* Sets the message for a failed call, and gives the matching result, which is never XH_OK. */
xh_result xh_vk_fail(VkResult result, const char *call);

static inline xh_result xh_vk_check(VkResult result, const char *call)
{
    return result == VK_SUCCESS ? XH_OK : xh_vk_fail(result, call);
}

/* loader.c */

typedef enum xh_vk_level {
    XH_VK_LEVEL_INSTANCE,
    XH_VK_LEVEL_DEVICE,
} xh_vk_level;

/* The loading of one table, which remembers an entry point that should be there and is not. */
typedef struct xh_vk_loader {
    const xh_vk_allocator *allocator;
    const char *missing;
} xh_vk_loader;

/* An entry point that became core in `version`, under its core name or with KHR appended. Null if it is missing. An
 * extension's own has one name, like those of Vulkan 1.0. */
PFN_vkVoidFunction xh_vk_load(xh_vk_loader *loader, xh_vk_level level, const char *name, uint32_t version);

#define XH_VK_LOAD(loader, level, name, version)                                                                       \
    ((PFN_vk##name)xh_vk_load(loader, XH_VK_LEVEL_##level, "vk" #name, version))

/* XH_ERROR_UNSUPPORTED if one was missing. */
xh_result xh_vk_check_loaded(const xh_vk_loader *loader);

xh_result xh_vk_check_given_functions(const xh_vk_allocator_desc *desc);

/* Fills in given_functions, for which the allocator has room, and all of `vk`. Lowers api_version to the device's, and
 * makes `features` agree with what was found. */
xh_result xh_vk_load_functions(xh_vk_allocator *allocator, const xh_vk_allocator_desc *desc);

/* features.c */

/* The first structure of a type in a pNext chain, or null. */
const void *xh_vk_find_in_chain(const void *chain, VkStructureType type);

xh_result xh_vk_read_features(const xh_vk_allocator_desc *desc, xh_vk_features *features);

/* buffer.c and image.c. For Vulkan, xh_request.native is a VkBufferCreateInfo or a VkImageCreateInfo. */

/* Start a request from a native create info, which must outlive it. */
xh_result xh_vk_describe_buffer(const VkBufferCreateInfo *info, xh_request *request);
xh_result xh_vk_describe_image(const VkImageCreateInfo *info, xh_request *request);

/* The create info for a shape. They fill in its native words if those are 0. */
VkBufferCreateInfo xh_vk_buffer_info(xh_buffer_shape *shape);
VkImageCreateInfo xh_vk_image_info(xh_texture_shape *shape);

xh_result xh_vk_prepare_buffer(xh_vk_allocator *allocator, xh_request *request);
xh_result xh_vk_prepare_image(xh_vk_allocator *allocator, xh_request *request);
uint64_t xh_vk_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage);

/* resource.c */

xh_result xh_vk_prepare(xh_allocator *allocator, xh_request *request);
xh_result xh_vk_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                       uint64_t offset);
void xh_vk_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource);

/* memory.c */

/* vkAllocateMemory with `chain` after the dedication, address and priority structures. It does not map. */
xh_result xh_vk_allocate_memory(xh_allocator *allocator, const xh_memory_order *order, const void *chain,
                                xh_memory *memory);
/* Maps it whole if the order asks for that. On failure the memory is freed. */
xh_result xh_vk_map_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);

xh_result xh_vk_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory);
void xh_vk_destroy_memory(xh_allocator *allocator, const xh_memory *memory);
xh_result xh_vk_flush(xh_allocator *allocator, const xh_memory_range *ranges, uint32_t count, bool invalidate);
bool xh_vk_query_budget(xh_allocator *allocator, xh_driver_budget *heaps);
xh_result xh_vk_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority);

#endif
