/* Brings up a Vulkan device through volk. Several can be open at once, each with an instance of its own. */
#ifndef SUPPORT_VULKAN_DEVICE_H
#define SUPPORT_VULKAN_DEVICE_H

#include <volk.h>

#include <crossheap/vulkan.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum vulkan_feature {
    VULKAN_EXTERNAL_MEMORY = 1 << 0,    /* opaque fds, or Win32 handles on Windows */
    VULKAN_EXTERNAL_SEMAPHORE = 1 << 1, /* likewise */
    VULKAN_HOST_POINTERS = 1 << 2,
    VULKAN_TIMELINE_SEMAPHORES = 1 << 3,
    VULKAN_SYNCHRONIZATION2 = 1 << 4,
    VULKAN_DEVICE_ADDRESS = 1 << 5,
    VULKAN_BUDGET = 1 << 6,
    VULKAN_PRIORITY = 1 << 7,
    VULKAN_PAGEABLE_MEMORY = 1 << 8,
    VULKAN_MAINTENANCE4 = 1 << 9,
    VULKAN_SPARSE = 1 << 10,
    VULKAN_BC = 1 << 11,
    /* These are on only where vulkan_options.with asks for them. */
    VULKAN_RAY_PIPELINES = 1 << 15, /* ask for it together with the next */
    VULKAN_RAY_TRACING = 1 << 16,   /* acceleration structures */
    VULKAN_DESCRIPTOR_BUFFERS = 1 << 17,
    VULKAN_HEADLESS_SWAPCHAIN = 1 << 18, /* without VK_EXT_headless_surface, vulkan_open fails */
    VULKAN_DMA_BUF = 1 << 19,            /* all that dma-buf pictures need, from Vulkan 1.2 on */
    VULKAN_KEYED_MUTEX = 1 << 20,
} vulkan_feature;

typedef struct vulkan_options {
    uint32_t api_version; /* 0: the highest that the headers, the loader and the device share */
    uint32_t without;     /* vulkan_feature bits to leave off; all others are on where the device has them */
    bool validation;      /* the Khronos layer, with synchronisation validation */
    const uint8_t *luid;  /* the adapter to open on Windows; null for any */
    uint32_t adapter;     /* its place in the loader's list, counted from 1; 0 for the best one */
    const char *driver;   /* the manifest of the one driver to load; null for those of the system */
    uint32_t with;        /* vulkan_feature bits that are off by default */
} vulkan_options;

typedef struct vulkan_queue {
    VkQueue queue; /* null if the device has no such queue */
    uint32_t family;
} vulkan_queue;

/* What create_info points to. */
typedef struct vulkan_setup {
    const char *extensions[32];
    VkDeviceQueueCreateInfo queues[2];
    VkPhysicalDeviceFeatures2 features;
    VkPhysicalDeviceTimelineSemaphoreFeatures timeline;
    VkPhysicalDeviceSynchronization2Features synchronization2;
    VkPhysicalDeviceBufferDeviceAddressFeatures address;
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priority;
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable;
    VkPhysicalDeviceMaintenance4Features maintenance4;
    VkPhysicalDeviceAccelerationStructureFeaturesKHR acceleration;
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR ray_pipelines;
    VkPhysicalDeviceDescriptorBufferFeaturesEXT descriptor_buffers;
} vulkan_setup;

typedef struct vulkan_device {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    struct VolkDeviceTable vk; /* device functions; instance functions are volk's global ones */
    VkPhysicalDeviceProperties properties;
    uint32_t api_version;
    uint32_t features; /* the vulkan_feature bits that are on */
    vulkan_queue graphics;
    vulkan_queue second;   /* another queue of the graphics family */
    vulkan_queue transfer; /* a queue that does neither graphics nor compute */
    VkDeviceCreateInfo create_info;
    vulkan_setup setup;
    VkDebugUtilsMessengerEXT messenger;
} vulkan_device;

/* Opens the best device. Options may be null. On failure, prints the cause and returns null. Not thread-safe. */
vulkan_device *vulkan_open(const vulkan_options *options);
void vulkan_close(vulkan_device *device);

/* The description for xh_vk_create_allocator. */
xh_vk_allocator_desc vulkan_allocator_desc(const vulkan_device *device);

/* Whether the driver lists a device extension, enabled or not. */
bool vulkan_has_extension(const vulkan_device *device, const char *name);

/* Loads the Vulkan loader, once. On failure, prints the cause. */
bool vulkan_load(void);

/* The physical devices that the loader lists. On failure, prints the cause and returns 0. */
uint32_t vulkan_count_adapters(void);

/* Among those that the options' `luid` and `adapter` allow: a discrete GPU before an integrated one, and any GPU before
 * a CPU renderer. Options may be null. Null if there is none. */
VkPhysicalDevice vulkan_choose_physical_device(VkInstance instance, const vulkan_options *options,
                                               VkPhysicalDeviceProperties *properties);

/* vkCreateInstance with the Khronos layer and synchronisation validation, whose errors and warnings go to on_message.
 */
VkResult vulkan_create_validated_instance(const VkInstanceCreateInfo *plain,
                                          PFN_vkDebugUtilsMessengerCallbackEXT on_message, VkInstance *instance,
                                          VkDebugUtilsMessengerEXT *messenger);

/* Either may be null. */
void vulkan_destroy_instance(VkInstance instance, VkDebugUtilsMessengerEXT messenger);

/* Counts and prints a message. */
VKAPI_ATTR VkBool32 VKAPI_CALL vulkan_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                 VkDebugUtilsMessageTypeFlagsEXT types,
                                                 const VkDebugUtilsMessengerCallbackDataEXT *data, void *user);

/* The errors and validity warnings of all devices so far. Each is also printed. */
uint32_t vulkan_validation_messages(void);

#ifdef __cplusplus
}
#endif

#endif
