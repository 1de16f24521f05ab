/* The simulated devices that the engine model runs on. */
#if XH_D3D12
#include "sim/d3d12.h"
#endif
#if XH_VULKAN
#include "sim/vulkan.h"
#endif

#include "engine.h"

enum {
    VULKAN_DEVICES = XH_VULKAN ? 3 : 0,
    D3D12_DEVICES = XH_D3D12 ? 2 : 0,
};

uint32_t engine_device_count(void)
{
    return VULKAN_DEVICES + D3D12_DEVICES;
}

#if XH_VULKAN
static sim_fixture open_vulkan(uint32_t index)
{
    static const sim_vk_model models[] = {SIM_NV_BAR, SIM_INTEL_IGPU, SIM_MALI};
    sim_vk_config config = sim_vk_config_of(models[index]);
    config.pace = SIM_VK_WHEN_AWAITED;
    config.features = SIM_VK_ADDRESS | (index != 2 ? SIM_VK_TIMELINE : 0);
#ifdef _WIN32
    config.features |= SIM_VK_MEMORY_WIN32;
#else
    config.features |= SIM_VK_MEMORY_FD;
#endif
    for (uint32_t i = 0; i < config.memory.memoryTypeCount; i++) {
        VkMemoryPropertyFlags *flags = &config.memory.memoryTypes[i].propertyFlags;
        if (index == 0 && (*flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT))
            *flags = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
    }
    return vulkan_sim_fixture(sim_vk_create(&config));
}
#endif

static sim_fixture open_device(uint32_t index)
{
#if XH_VULKAN
    if (index < VULKAN_DEVICES)
        return open_vulkan(index);
#endif
#if XH_D3D12
    return sim_fixture_open(sim_fixture_count() - SIM_D3D12_MODEL_COUNT +
                            (index == VULKAN_DEVICES ? SIM_D3D12_TIER_2 : SIM_D3D12_UMA));
#else
    abort();
#endif
}

/* The simulated driver has a lock of its own. */
static xh_queue *create_queue(engine *e, bool for_copies)
{
    xh_queue *queue = NULL;
#if XH_VULKAN
    if (e->device.api->api == XH_API_VULKAN) {
        const uint32_t family = for_copies ? SIM_VK_TRANSFER_FAMILY : SIM_VK_GRAPHICS_FAMILY;
        const xh_vk_queue_desc desc = {sim_vk_queue(e->device.native, family, 0), family, {.exclusive = e->threaded}};
        assert_ok(xh_vk_create_queue(e->allocator, &desc, &queue));
        return queue;
    }
#endif
    assert_ok(e->device.api->create_queue(&e->device, e->allocator, for_copies, &queue));
    return queue;
}

static void sum_events(void *sum, const xh_allocation_event *event)
{
    const uint64_t place = (uintptr_t)event->allocation * 31 + event->memory * 7 + event->offset * 3 + event->size;
    const uint32_t mark = (uint32_t)(place * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    (void)xh_add_u32(sum, event->created ? mark : 0U - mark);
}

engine *engine_create(uint32_t device, uint64_t seed, bool threaded)
{
    rng random = {seed};
    engine *e = checked_calloc(1, sizeof(*e));
    e->device = open_device(device);
    e->threaded = threaded;
    e->memory_types = device == 2 && VULKAN_DEVICES != 0 ? 1 << 1 : 0; /* Mali's type that is not coherent */
    /* Not in every run, since the callback turns the fast path off. */
    const xh_allocator_settings settings = {.block_size = MIB,
                                            .host = counting_host_allocator(&e->host),
                                            .on_allocation = (seed + device) % 3 == 0 ? sum_events : NULL,
                                            .context = &e->event_sum};
    assert_ok(e->device.api->create_allocator(&e->device, &settings, &e->allocator));
    e->queue = create_queue(e, false);
    e->copy_queue = create_queue(e, true);
    const xh_uploader_desc desc = {e->queue, rng_below(&random, 2) ? e->copy_queue : NULL, MIB};
    assert_ok(xh_create_uploader(&desc, &e->uploader));
    return e;
}

/* The queues go first, as any order must do. */
void engine_destroy(engine *e)
{
    xh_destroy_queue(e->queue);
    xh_destroy_queue(e->copy_queue);
    xh_destroy_uploader(e->uploader);
    assert_int_equal(xh_get_counts(e->allocator, XH_ALL_HEAPS).allocation_count, 0);
    assert_int_equal(xh_destroy_allocator(e->allocator), 0);
    assert_int_equal(xh_load_u32(&e->event_sum), 0);
    sim_fixture_close(&e->device);
    assert_int_equal(e->host.live, 0);
    free(e);
}

void engine_advance_gpu(engine *e, uint64_t submits)
{
    (void)e, (void)submits;
#if XH_VULKAN
    if (e->device.api->api == XH_API_VULKAN)
        (void)sim_vk_run(e->device.native, submits);
#endif
}

const uint8_t *engine_gpu_bytes(const engine *e, const xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    (void)e;
#if XH_VULKAN
    if (e->device.api->api == XH_API_VULKAN && info.kind == XH_KIND_TEXTURE)
        return sim_vk_image_bytes(e->device.native, xh_vk_image(allocation),
                                  (VkImageSubresource){VK_IMAGE_ASPECT_COLOR_BIT});
    if (e->device.api->api == XH_API_VULKAN)
        return sim_vk_buffer_bytes(e->device.native, xh_vk_buffer(allocation)) + info.buffer_offset;
#endif
#if XH_D3D12
    return sim_d3d12_bytes(xh_d3d12_resource(allocation)) + info.buffer_offset;
#else
    return NULL;
#endif
}
