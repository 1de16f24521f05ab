#include "vkd3d_validation.h"

#include <pthread.h>
#include <string.h>

#define MAX_INSTANCES 64

/* vkd3d destroys its instance by itself, with its last device, and the messenger must go first. */
static struct watched {
    VkInstance instance;
    VkDebugUtilsMessengerEXT messenger;
} watched[MAX_INSTANCES];
static pthread_mutex_t watched_lock = PTHREAD_MUTEX_INITIALIZER;

/* Replaces the entry of an instance, and gives the old one. */
static struct watched exchange(VkInstance instance, struct watched entry)
{
    struct watched old = {0};
    pthread_mutex_lock(&watched_lock);
    for (size_t i = 0; i < MAX_INSTANCES; i++) {
        if (watched[i].instance == instance) {
            old = watched[i];
            watched[i] = entry;
            break;
        }
    }
    pthread_mutex_unlock(&watched_lock);
    return old;
}

static struct excuse {
    const char *id;
    const char *text;
    uint32_t count;
} excuse;

void vkd3d_excuse(const char *id, const char *text)
{
    excuse = (struct excuse){id, text, 0};
}

uint32_t vkd3d_excused_messages(void)
{
    return excuse.count;
}

static VKAPI_ATTR VkBool32 VKAPI_CALL on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                 VkDebugUtilsMessageTypeFlagsEXT types,
                                                 const VkDebugUtilsMessengerCallbackDataEXT *data, void *user)
{
    if (!excuse.id || !data->pMessageIdName || strcmp(data->pMessageIdName, excuse.id) != 0 ||
        !strstr(data->pMessage, excuse.text))
        return vulkan_on_message(severity, types, data, user);
    excuse.count++;
    return VK_FALSE;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *info,
                                                      const VkAllocationCallbacks *callbacks, VkInstance *instance)
{
    (void)callbacks;
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    const VkResult result = vulkan_create_validated_instance(info, on_message, instance, &messenger);
    if (result == VK_SUCCESS)
        exchange(VK_NULL_HANDLE, (struct watched){*instance, messenger});
    return result;
}

static VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance instance, const VkAllocationCallbacks *callbacks)
{
    (void)callbacks;
    vulkan_destroy_instance(instance, exchange(instance, (struct watched){0}).messenger);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL vkd3d_validating_loader(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkCreateInstance") == 0)
        return (PFN_vkVoidFunction)create_instance;
    if (strcmp(name, "vkDestroyInstance") == 0)
        return (PFN_vkVoidFunction)destroy_instance;
    return vkGetInstanceProcAddr(instance, name);
}
