#include "api.h"

#include "support/vulkan_device.h"

#include <inttypes.h>
#include <stdio.h>

static void *open_device(uint32_t number)
{
    return vulkan_open(&(vulkan_options){.adapter = number});
}

static void close_device(void *device)
{
    vulkan_close(device);
}

static xh_result create_allocator(void *device, xh_allocator **allocator)
{
    const xh_vk_allocator_desc desc = vulkan_allocator_desc(device);
    return xh_vk_create_allocator(&desc, allocator);
}

static xh_result create_queue(void *device, xh_allocator *allocator, const xh_queue_settings *settings,
                              xh_queue **queue)
{
    const vulkan_queue graphics = ((const vulkan_device *)device)->graphics;
    const xh_vk_queue_desc desc = {.queue = graphics.queue, .family = graphics.family, .settings = *settings};
    return xh_vk_create_queue(allocator, &desc, queue);
}

static void print_driver(const vulkan_device *device)
{
    VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = &driver};
    if (device->api_version >= VK_API_VERSION_1_2 ||
        vulkan_has_extension(device, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
        vkGetPhysicalDeviceProperties2(device->physical_device, &properties);
    printf(DETAIL "driver 0x%08" PRIx32 " %s %s\n", device->properties.driverVersion, driver.driverName,
           driver.driverInfo);
}

static void describe(void *opened, xh_allocator *allocator)
{
    (void)allocator;
    const vulkan_device *device = opened;
    const uint32_t version = device->properties.apiVersion;
    printf(DETAIL "Vulkan %" PRIu32 ".%" PRIu32 ".%" PRIu32 ", vendor 0x%04" PRIx32 ", device 0x%04" PRIx32 "\n",
           VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version),
           device->properties.vendorID, device->properties.deviceID);
    print_driver(device);
    const xh_extension_list sharing = xh_vk_sharing_extensions();
    for (uint32_t i = 0; i < sharing.count; i++)
        if (!vulkan_has_extension(device, sharing.names[i]))
            printf(DETAIL "lacks %s\n", sharing.names[i]);
}

const graphics_api vulkan_api = {
    .name = "Vulkan",
    .count_adapters = vulkan_count_adapters,
    .open = open_device,
    .close = close_device,
    .create_allocator = create_allocator,
    .create_queue = create_queue,
    .describe = describe,
};
