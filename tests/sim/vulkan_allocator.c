/* crossheap on a simulated Vulkan device. */
#include "vulkan.h"

#include "support/test.h"

xh_vk_allocator_desc sim_vk_allocator_desc(const sim_vk *gpu)
{
    return (xh_vk_allocator_desc){.instance = gpu->instance,
                                  .physical_device = gpu->physical_device,
                                  .device = gpu->device,
                                  .get_instance_proc_addr = sim_vk_get_instance_proc_addr,
                                  .api_version = gpu->config.api_version,
                                  .device_create_info = &gpu->create_info};
}

xh_allocator *sim_vk_allocator(sim_vk *gpu, const xh_allocator_settings *settings)
{
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    if (settings)
        desc.settings = *settings;
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    return allocator;
}

void sim_vk_close(sim_vk *gpu, xh_allocator *allocator)
{
    assert_int_equal(xh_destroy_allocator(allocator), 0);
    sim_vk_destroy(gpu);
}
