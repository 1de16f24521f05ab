#include "vulkan_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((uint32_t)(sizeof(array) / sizeof((array)[0])))
#define VALIDATION_LAYER "VK_LAYER_KHRONOS_validation"
#define DRIVER_VARIABLE "VK_DRIVER_FILES"
#define NEVER_CORE UINT32_MAX

#ifdef _WIN32
#define OS_HANDLES "_win32"
#define VALIDATION_PACKAGE "the Vulkan SDK"
#else
#define OS_HANDLES "_fd"
#define VALIDATION_PACKAGE "the package vulkan-validationlayers"
#endif

enum {
    MAX_INSTANCE_EXTENSIONS = 32,
    MAX_LAYERS = 64,
    MAX_PHYSICAL_DEVICES = 32,
    MAX_QUEUE_FAMILIES = 32,
};

static uint32_t validation_messages;
static uint32_t validation_layer_version;

static bool fail(const char *what, VkResult result)
{
    fprintf(stderr, "Vulkan: %s (VkResult %d)\n", what, (int)result);
    return false;
}

static uint32_t lower_version(uint32_t a, uint32_t b)
{
    const uint32_t lower = a < b ? a : b;
    return VK_MAKE_API_VERSION(0, VK_API_VERSION_MAJOR(lower), VK_API_VERSION_MINOR(lower), 0);
}

/* The 1.3 layer takes each reading of a shared timeline semaphore for a signal that stays pending. */
static bool is_false_report(const char *id)
{
    if (!id || strcmp(id, "VUID-VkSemaphoreSignalInfo-value-03259") != 0)
        return false;
    return VK_API_VERSION_MINOR(validation_layer_version) < 4;
}

/* SwiftShader imports host memory but does not report that, and the 1.4 layer believes the report. On other drivers
 * crossheap asks first. */
static bool doubts_host_import(const char *message)
{
    return strstr(message, "HOST_ALLOCATION_BIT_EXT") && strstr(message, "VkExternalBufferProperties");
}

VKAPI_ATTR VkBool32 VKAPI_CALL vulkan_on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                 VkDebugUtilsMessageTypeFlagsEXT types,
                                                 const VkDebugUtilsMessengerCallbackDataEXT *data, void *user)
{
    (void)severity, (void)types, (void)user;
    if (is_false_report(data->pMessageIdName) || doubts_host_import(data->pMessage))
        return VK_FALSE;
    validation_messages++; /* a race could lose a count, but never the fact */
    fprintf(stderr, "%s\n", data->pMessage);
    return VK_FALSE;
}

static void note_layer_version(void)
{
    VkLayerProperties layers[MAX_LAYERS];
    uint32_t count = COUNT(layers);
    if (validation_layer_version == 0 && vkEnumerateInstanceLayerProperties(&count, layers) >= 0)
        for (uint32_t i = 0; i < count; i++)
            if (strcmp(layers[i].layerName, VALIDATION_LAYER) == 0)
                validation_layer_version = layers[i].specVersion;
}

static VkResult create_messenger(VkInstance instance, PFN_vkDebugUtilsMessengerCallbackEXT on_message,
                                 VkDebugUtilsMessengerEXT *messenger)
{
    const VkDebugUtilsMessengerCreateInfoEXT info = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                                                     .messageSeverity =
                                                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                                                         VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                                                     .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                                                     .pfnUserCallback = on_message};
    const PFN_vkVoidFunction create = vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT");
    return ((PFN_vkCreateDebugUtilsMessengerEXT)create)(instance, &info, NULL, messenger);
}

VkResult vulkan_create_validated_instance(const VkInstanceCreateInfo *plain,
                                          PFN_vkDebugUtilsMessengerCallbackEXT on_message, VkInstance *instance,
                                          VkDebugUtilsMessengerEXT *messenger)
{
    static const char *const layers[] = {VALIDATION_LAYER};
    static const VkValidationFeatureEnableEXT checks[] = {VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT};
    const VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                              .pNext = plain->pNext,
                                              .enabledValidationFeatureCount = COUNT(checks),
                                              .pEnabledValidationFeatures = checks};
    const char *extensions[MAX_INSTANCE_EXTENSIONS] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                                       VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    VkInstanceCreateInfo info = *plain;
    info.pNext = &features;
    info.enabledLayerCount = COUNT(layers);
    info.ppEnabledLayerNames = layers;
    info.enabledExtensionCount = 2;
    info.ppEnabledExtensionNames = extensions;
    for (uint32_t i = 0; i < plain->enabledExtensionCount && info.enabledExtensionCount < COUNT(extensions); i++)
        extensions[info.enabledExtensionCount++] = plain->ppEnabledExtensionNames[i];

    VkResult result = vkCreateInstance(&info, NULL, instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        fail(VALIDATION_LAYER " is not installed; it comes with " VALIDATION_PACKAGE, result);
    if (result != VK_SUCCESS)
        return result;
    note_layer_version();
    result = create_messenger(*instance, on_message, messenger);
    if (result != VK_SUCCESS) {
        vulkan_destroy_instance(*instance, VK_NULL_HANDLE);
        *instance = VK_NULL_HANDLE;
    }
    return result;
}

/* volk's global pointers may be those of another instance, or not loaded. */
void vulkan_destroy_instance(VkInstance instance, VkDebugUtilsMessengerEXT messenger)
{
    if (messenger) {
        const PFN_vkVoidFunction destroy = vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT");
        ((PFN_vkDestroyDebugUtilsMessengerEXT)destroy)(instance, messenger, NULL);
    }
    if (instance)
        ((PFN_vkDestroyInstance)vkGetInstanceProcAddr(instance, "vkDestroyInstance"))(instance, NULL);
}

static bool create_instance(vulkan_device *device, const vulkan_options *options)
{
    static const char *const surfaces[] = {VK_KHR_SURFACE_EXTENSION_NAME, VK_EXT_HEADLESS_SURFACE_EXTENSION_NAME};
    const bool is_headless = (options->with & VULKAN_HEADLESS_SWAPCHAIN) != 0;
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = device->api_version};
    const VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                       .pApplicationInfo = &application,
                                       .enabledExtensionCount = is_headless ? COUNT(surfaces) : 0,
                                       .ppEnabledExtensionNames = surfaces};
    const VkResult result =
        options->validation
            ? vulkan_create_validated_instance(&info, vulkan_on_message, &device->instance, &device->messenger)
            : vkCreateInstance(&info, NULL, &device->instance);
    if (result != VK_SUCCESS)
        return result != VK_ERROR_LAYER_NOT_PRESENT && fail("no instance; is a driver installed?", result);
    /* The loader's own entry points, which serve every instance. */
    volkLoadInstanceOnly(device->instance);
    return true;
}

/* A null value removes the variable. */
static void set_variable(const char *name, const char *value)
{
#ifdef _WIN32
    _putenv_s(name, value ? value : "");
#else
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
#endif
}

/* The loader reads its list of drivers from the environment, and only while it creates an instance. */
static bool create_instance_on_driver(vulkan_device *device, const vulkan_options *options)
{
    if (!options->driver)
        return create_instance(device, options);
    char before[4096];
    const char *listed = getenv(DRIVER_VARIABLE);
    snprintf(before, sizeof before, "%s", listed ? listed : "");
    set_variable(DRIVER_VARIABLE, options->driver);
    const bool created = create_instance(device, options);
    set_variable(DRIVER_VARIABLE, before[0] ? before : NULL);
    return created;
}

static int rank(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return 3;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return 2;
    case VK_PHYSICAL_DEVICE_TYPE_CPU:
        return 0;
    default:
        return 1;
    }
}

static bool has_luid(VkPhysicalDevice candidate, const uint8_t *luid)
{
    VkPhysicalDeviceIDProperties id = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &id};
    vkGetPhysicalDeviceProperties2(candidate, &properties);
    return id.deviceLUIDValid && memcmp(id.deviceLUID, luid, VK_LUID_SIZE) == 0;
}

VkPhysicalDevice vulkan_choose_physical_device(VkInstance instance, const vulkan_options *options,
                                               VkPhysicalDeviceProperties *properties)
{
    /* The instance may be vkd3d's, for which volk has loaded nothing. */
    const PFN_vkEnumeratePhysicalDevices enumerate =
        (PFN_vkEnumeratePhysicalDevices)vkGetInstanceProcAddr(instance, "vkEnumeratePhysicalDevices");
    const PFN_vkGetPhysicalDeviceProperties describe =
        (PFN_vkGetPhysicalDeviceProperties)vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceProperties");
    VkPhysicalDevice candidates[MAX_PHYSICAL_DEVICES];
    uint32_t count = COUNT(candidates);
    if (enumerate(instance, &count, candidates) < 0)
        return VK_NULL_HANDLE;
    VkPhysicalDevice best = VK_NULL_HANDLE;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties candidate;
        describe(candidates[i], &candidate);
        if (options && options->adapter && options->adapter != i + 1)
            continue;
        if (options && options->luid && !has_luid(candidates[i], options->luid))
            continue;
        if (!best || rank(candidate.deviceType) > rank(properties->deviceType)) {
            best = candidates[i];
            *properties = candidate;
        }
    }
    return best;
}

bool vulkan_has_extension(const vulkan_device *device, const char *name)
{
    uint32_t count = 0;
    vkEnumerateDeviceExtensionProperties(device->physical_device, NULL, &count, NULL);
    VkExtensionProperties *extensions = calloc(count + 1, sizeof *extensions);
    bool found = false;
    if (extensions && vkEnumerateDeviceExtensionProperties(device->physical_device, NULL, &count, extensions) >= 0)
        for (uint32_t i = 0; i < count && !found; i++)
            found = strcmp(extensions[i].extensionName, name) == 0;
    free(extensions);
    return found;
}

typedef struct optional_feature {
    vulkan_feature feature;
    const char *extension;
    uint32_t core_since;
    void *structure; /* null if the extension has no feature to switch on */
    VkStructureType type;
    const VkBool32 *supported;
} optional_feature;

static void enable_if_present(vulkan_device *device, const optional_feature *option)
{
    const bool is_core = device->api_version >= option->core_since;
    if (!is_core && !vulkan_has_extension(device, option->extension))
        return;
    VkBaseOutStructure *structure = option->structure;
    if (structure) {
        structure->sType = option->type;
        VkPhysicalDeviceFeatures2 query = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = structure};
        vkGetPhysicalDeviceFeatures2(device->physical_device, &query);
        if (!*option->supported)
            return;
        structure->pNext = device->setup.features.pNext;
        device->setup.features.pNext = structure;
    }
    if (!is_core)
        device->setup.extensions[device->create_info.enabledExtensionCount++] = option->extension;
    device->features |= (uint32_t)option->feature;
}

static void choose_extensions(vulkan_device *device, uint32_t without)
{
    vulkan_setup *setup = &device->setup;
    const optional_feature options[] = {
        {VULKAN_EXTERNAL_MEMORY, "VK_KHR_external_memory" OS_HANDLES, NEVER_CORE},
        {VULKAN_EXTERNAL_SEMAPHORE, "VK_KHR_external_semaphore" OS_HANDLES, NEVER_CORE},
        {VULKAN_HOST_POINTERS, VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_BUDGET, VK_EXT_MEMORY_BUDGET_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_TIMELINE_SEMAPHORES, VK_KHR_TIMELINE_SEMAPHORE_EXTENSION_NAME, VK_API_VERSION_1_2, &setup->timeline,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, &setup->timeline.timelineSemaphore},
        {VULKAN_SYNCHRONIZATION2, VK_KHR_SYNCHRONIZATION_2_EXTENSION_NAME, VK_API_VERSION_1_3, &setup->synchronization2,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SYNCHRONIZATION_2_FEATURES, &setup->synchronization2.synchronization2},
        {VULKAN_DEVICE_ADDRESS, VK_KHR_BUFFER_DEVICE_ADDRESS_EXTENSION_NAME, VK_API_VERSION_1_2, &setup->address,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, &setup->address.bufferDeviceAddress},
        {VULKAN_PRIORITY, VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME, NEVER_CORE, &setup->priority,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, &setup->priority.memoryPriority},
        {VULKAN_PAGEABLE_MEMORY, VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME, NEVER_CORE, &setup->pageable,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT,
         &setup->pageable.pageableDeviceLocalMemory},
        {VULKAN_MAINTENANCE4, VK_KHR_MAINTENANCE_4_EXTENSION_NAME, VK_API_VERSION_1_3, &setup->maintenance4,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, &setup->maintenance4.maintenance4},
    };
    if (without & VULKAN_PRIORITY) /* which pageable memory depends on */
        without |= VULKAN_PAGEABLE_MEMORY;
    for (uint32_t i = 0; i < COUNT(options); i++)
        if (!(without & (uint32_t)options[i].feature))
            enable_if_present(device, &options[i]);
    setup->address.bufferDeviceAddressCaptureReplay = VK_FALSE;
    setup->address.bufferDeviceAddressMultiDevice = VK_FALSE;
}

static void choose_asked_extensions(vulkan_device *device, uint32_t with)
{
    vulkan_setup *setup = &device->setup;
    const optional_feature options[] = {
        {VULKAN_DMA_BUF, VK_EXT_EXTERNAL_MEMORY_DMA_BUF_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_DMA_BUF, VK_EXT_IMAGE_DRM_FORMAT_MODIFIER_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_DMA_BUF, VK_EXT_QUEUE_FAMILY_FOREIGN_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_KEYED_MUTEX, "VK_KHR_win32_keyed_mutex", NEVER_CORE},
        {VULKAN_HEADLESS_SWAPCHAIN, VK_KHR_SWAPCHAIN_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_RAY_TRACING, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME, NEVER_CORE},
        {VULKAN_RAY_TRACING, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME, NEVER_CORE, &setup->acceleration,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR,
         &setup->acceleration.accelerationStructure},
        {VULKAN_RAY_PIPELINES, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME, NEVER_CORE, &setup->ray_pipelines,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR, &setup->ray_pipelines.rayTracingPipeline},
        {VULKAN_DESCRIPTOR_BUFFERS, VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME, NEVER_CORE, &setup->descriptor_buffers,
         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT, &setup->descriptor_buffers.descriptorBuffer},
    };
    if (device->api_version < VK_API_VERSION_1_2)
        with &= ~(uint32_t)VULKAN_DMA_BUF;
    /* Vulkan 1.3 has all that these depend on. */
    if (device->api_version < VK_API_VERSION_1_3)
        with &= ~(uint32_t)(VULKAN_RAY_TRACING | VULKAN_RAY_PIPELINES | VULKAN_DESCRIPTOR_BUFFERS);
    for (uint32_t i = 0; i < COUNT(options); i++)
        if (with & (uint32_t)options[i].feature)
            enable_if_present(device, &options[i]);
    if (!setup->acceleration.accelerationStructure)
        device->features &= ~(uint32_t)VULKAN_RAY_TRACING;
}

static void choose_core_features(vulkan_device *device, uint32_t without)
{
    VkPhysicalDeviceFeatures has;
    vkGetPhysicalDeviceFeatures(device->physical_device, &has);
    VkPhysicalDeviceFeatures *on = &device->setup.features.features;
    on->imageCubeArray = has.imageCubeArray;
    if (has.textureCompressionBC && !(without & VULKAN_BC)) {
        on->textureCompressionBC = VK_TRUE;
        device->features |= VULKAN_BC;
    }
    if (has.sparseBinding && !(without & VULKAN_SPARSE)) {
        on->sparseBinding = VK_TRUE;
        on->sparseResidencyBuffer = has.sparseResidencyBuffer;
        on->sparseResidencyImage2D = has.sparseResidencyImage2D;
        device->features |= VULKAN_SPARSE;
    }
}

/* Asks for up to `most` queues of the first family that can do all of `wanted` and nothing of `unwanted`. */
static uint32_t add_queues(vulkan_device *device, VkQueueFlags wanted, VkQueueFlags unwanted, uint32_t most,
                           uint32_t *family)
{
    static const float priorities[] = {1.0F, 1.0F};
    VkQueueFamilyProperties families[MAX_QUEUE_FAMILIES];
    uint32_t family_count = COUNT(families);
    vkGetPhysicalDeviceQueueFamilyProperties(device->physical_device, &family_count, families);
    for (uint32_t i = 0; i < family_count; i++) {
        if ((families[i].queueFlags & (wanted | unwanted)) != wanted)
            continue;
        const uint32_t count = families[i].queueCount < most ? families[i].queueCount : most;
        device->setup.queues[device->create_info.queueCreateInfoCount++] =
            (VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = i,
                                      .queueCount = count,
                                      .pQueuePriorities = priorities};
        *family = i;
        return count;
    }
    return 0;
}

static bool create_device(vulkan_device *device, const vulkan_options *options)
{
    device->setup.features.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2;
    device->create_info = (VkDeviceCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                               .pNext = &device->setup.features,
                                               .pQueueCreateInfos = device->setup.queues,
                                               .ppEnabledExtensionNames = device->setup.extensions};
    choose_extensions(device, options->without);
    choose_asked_extensions(device, options->with);
    choose_core_features(device, options->without);
    const VkQueueFlags shading = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
    const uint32_t graphics_queues = add_queues(device, shading, 0, 2, &device->graphics.family);
    const uint32_t transfer_queues = add_queues(device, VK_QUEUE_TRANSFER_BIT, shading, 1, &device->transfer.family);
    if (graphics_queues == 0)
        return fail("the device has no graphics queue", VK_ERROR_FEATURE_NOT_PRESENT);

    const VkResult result = vkCreateDevice(device->physical_device, &device->create_info, NULL, &device->device);
    if (result != VK_SUCCESS)
        return fail("no device", result);
    volkLoadDeviceTable(&device->vk, device->device);
    device->second.family = device->graphics.family;
    device->vk.vkGetDeviceQueue(device->device, device->graphics.family, 0, &device->graphics.queue);
    if (graphics_queues > 1)
        device->vk.vkGetDeviceQueue(device->device, device->second.family, 1, &device->second.queue);
    if (transfer_queues > 0)
        device->vk.vkGetDeviceQueue(device->device, device->transfer.family, 0, &device->transfer.queue);
    return true;
}

bool vulkan_load(void)
{
    return vkGetInstanceProcAddr || volkInitialize() == VK_SUCCESS ||
           fail("the loader is not installed", VK_ERROR_INITIALIZATION_FAILED);
}

uint32_t vulkan_count_adapters(void)
{
    vulkan_device probe = {.api_version = VK_API_VERSION_1_1};
    uint32_t count = 0;
    if (!vulkan_load() || !create_instance(&probe, &(vulkan_options){0}))
        return 0;
    const VkResult result = vkEnumeratePhysicalDevices(probe.instance, &count, NULL);
    vkDestroyInstance(probe.instance, NULL);
    return result == VK_SUCCESS || fail("no physical device", result) ? count : 0;
}

static bool bring_up(vulkan_device *device, const vulkan_options *options)
{
    if (!vulkan_load())
        return false;
    const uint32_t loader_version = lower_version(volkGetInstanceVersion(), VK_HEADER_VERSION_COMPLETE);
    device->api_version = options->api_version ? options->api_version : loader_version;
    if (!create_instance_on_driver(device, options))
        return false;

    device->physical_device = vulkan_choose_physical_device(device->instance, options, &device->properties);
    if (!device->physical_device)
        return fail("no physical device", VK_ERROR_INITIALIZATION_FAILED);
    device->api_version = lower_version(device->api_version, device->properties.apiVersion);
    if (device->api_version < options->api_version || device->api_version < VK_API_VERSION_1_1)
        return fail("the device's API version is too low", VK_ERROR_INCOMPATIBLE_DRIVER);
    return create_device(device, options);
}

vulkan_device *vulkan_open(const vulkan_options *options)
{
    static const vulkan_options defaults = {0};
    vulkan_device *device = calloc(1, sizeof *device);
    if (device && bring_up(device, options ? options : &defaults))
        return device;
    vulkan_close(device);
    return NULL;
}

void vulkan_close(vulkan_device *device)
{
    if (!device)
        return;
    if (device->device) {
        device->vk.vkDeviceWaitIdle(device->device);
        device->vk.vkDestroyDevice(device->device, NULL);
    }
    vulkan_destroy_instance(device->instance, device->messenger);
    free(device);
}

xh_vk_allocator_desc vulkan_allocator_desc(const vulkan_device *device)
{
    return (xh_vk_allocator_desc){.instance = device->instance,
                                  .physical_device = device->physical_device,
                                  .device = device->device,
                                  .get_instance_proc_addr = vkGetInstanceProcAddr,
                                  .api_version = device->api_version,
                                  .device_create_info = &device->create_info};
}

uint32_t vulkan_validation_messages(void)
{
    return validation_messages;
}
