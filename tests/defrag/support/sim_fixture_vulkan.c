#include "sim/vulkan.h"
#include "sim_fixture.h"

static uint8_t *bytes(const sim_fixture *s, const xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    if (info.kind == XH_KIND_TEXTURE)
        return sim_vk_image_bytes(s->gpu, xh_vk_image(allocation),
                                  (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT, 0, 0});
    if (info.kind == XH_KIND_BUFFER)
        return sim_vk_buffer_bytes(s->gpu, xh_vk_buffer(allocation)) + info.buffer_offset;
    return sim_vk_memory_bytes(s->gpu, xh_vk_memory(allocation)) + info.offset;
}

static void close_device(sim_fixture *s)
{
    sim_vk_close(s->gpu, s->allocator);
}

sim_fixture *sim_fixture_open_vulkan(uint32_t model, xh_allocator_settings settings)
{
    sim_fixture *s = checked_calloc(1, sizeof *s);
    sim_vk_config config = sim_vk_config_of((sim_vk_model)model);
    config.features |= SIM_VK_BUDGET;
    sim_vk *gpu = sim_vk_create(&config);
    *s = (sim_fixture){.gpu = gpu,
                       .driver = &gpu->driver,
                       .budgets = gpu->config.budgets,
                       .bytes = bytes,
                       .close_device = close_device};
    settings.host = counting_host_allocator(&s->host);
    s->allocator = sim_vk_allocator(gpu, &settings);
    const xh_vk_queue_desc desc = {.queue = sim_vk_queue(gpu, SIM_VK_GRAPHICS_FAMILY, 0)};
    assert_ok(xh_vk_create_queue(s->allocator, &desc, &s->queue));
    return s;
}
