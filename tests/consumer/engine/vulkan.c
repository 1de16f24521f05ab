#ifdef ENGINE_USES_VOLK
#define VOLK_IMPLEMENTATION
#include <volk.h>
#else
#include <vulkan/vulkan.h>
#endif

#include <crossheap/vulkan.h>

#include "use.h"

static VkInstance create_instance(void)
{
#ifdef ENGINE_USES_VOLK
    REQUIRE(volkInitialize() == VK_SUCCESS);
#endif
    const VkApplicationInfo application = {
        VK_STRUCTURE_TYPE_APPLICATION_INFO, NULL, NULL, 0, NULL, 0, VK_API_VERSION_1_1};
    const VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, NULL, 0, &application};
    VkInstance instance;
    REQUIRE(vkCreateInstance(&info, NULL, &instance) == VK_SUCCESS);
#ifdef ENGINE_USES_VOLK
    volkLoadInstance(instance);
#endif
    return instance;
}

int main(void)
{
    xh_vk_allocator_desc desc = {create_instance()};
    uint32_t count = 1;
    REQUIRE(vkEnumeratePhysicalDevices(desc.instance, &count, &desc.physical_device) >= 0 && count == 1);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, 0, 1, &priority};
    const VkDeviceCreateInfo device = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, NULL, 0, 1, &queue};
    REQUIRE(vkCreateDevice(desc.physical_device, &device, NULL, &desc.device) == VK_SUCCESS);
    desc.get_instance_proc_addr = vkGetInstanceProcAddr;

    xh_allocator *allocator;
    REQUIRE(xh_vk_create_allocator(&desc, &allocator) == XH_OK);
    xh_allocation *buffer = use_buffer(allocator);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(desc.device, xh_vk_buffer(buffer), &needs);
    REQUIRE(needs.size >= 256);
    xh_free(buffer);
    REQUIRE(xh_destroy_allocator(allocator) == 0);

    vkDestroyDevice(desc.device, NULL);
    vkDestroyInstance(desc.instance, NULL);
    return EXIT_SUCCESS;
}
