#include "sim_fixture.h"

#include "sim/vulkan.h"

sim_fixture vulkan_sim_fixture(void *gpu)
{
    sim_vk *simulated = gpu;
    const sim_vk_config *config = &simulated->config;
    const bool can_share = config->features & (SIM_VK_MEMORY_FD | SIM_VK_MEMORY_WIN32);
    return (sim_fixture){&vulkan_fixtures,
                         gpu,
                         &simulated->driver,
                         config->name,
                         config->granularity,
                         config->atom,
                         .can_share = can_share,
                         .shares_buffers = can_share,
                         .shares_fences = (config->features & SIM_VK_TIMELINE) &&
                                          (config->features & (SIM_VK_SEMAPHORE_FD | SIM_VK_SEMAPHORE_WIN32)),
                         .has_dma_bufs = config->features & SIM_VK_MODIFIERS,
                         .has_keyed_mutexes = config->extra_extension != NULL};
}

/* The versions and features are spread over the models, so that each path of the backend meets several devices. */
static void open_device(sim_fixture *device, uint32_t index)
{
    sim_vk_config config = sim_vk_config_of((sim_vk_model)index);
    config.api_version = VK_MAKE_API_VERSION(0, 1, 4 - index % 4, 0);
#ifdef _WIN32
    const bool has_descriptors = false;
#else
    const bool has_descriptors = index < 6;
#endif
    config.features = SIM_VK_HOST_POINTER | (has_descriptors ? SIM_VK_PICTURES : SIM_VK_MEMORY_WIN32);
    config.luid = has_descriptors ? 0 : 0x1234;
    config.extra_extension = has_descriptors ? NULL : "VK_KHR_win32_keyed_mutex";
    if (index % 3 != 2)
        config.features |= SIM_VK_TIMELINE | (has_descriptors ? SIM_VK_SEMAPHORE_FD : SIM_VK_SEMAPHORE_WIN32);
    /* Each kind of fault meets a device with sync files and one without. */
    if (index < 3 && has_descriptors)
        config.features |= SIM_VK_SEMAPHORE_FD | SIM_VK_SYNC_FILES;
    if (index % 2 == 0)
        config.features |= SIM_VK_ADDRESS | SIM_VK_BUDGET | SIM_VK_PRIORITY | SIM_VK_PAGEABLE;
    if (index % 4 < 2)
        config.features |= SIM_VK_SYNCHRONIZATION2 | SIM_VK_MAINTENANCE4;
    config.prefer_dedicated_from = index % 3 == 1 ? 1 << 20 : 0;
    config.max_allocation_count = index % 5 == 1 ? 40 : config.max_allocation_count;
    config.pace = SIM_VK_WHEN_AWAITED;
    /* Only then is Mali's incoherent memory used for writing too. */
    config.buffer_types = index == SIM_MALI ? 1 << 1 : config.buffer_types;
    *device = vulkan_sim_fixture(sim_vk_create(&config));
    device->index = index;
    device->lacks_coherent_buffers = index == SIM_MALI;
}

static void close_device(sim_fixture *device)
{
    sim_vk_destroy(device->native);
}

static xh_result create_allocator(sim_fixture *device, const xh_allocator_settings *settings, xh_allocator **allocator)
{
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(device->native);
    desc.settings = *settings;
    return xh_vk_create_allocator(&desc, allocator);
}

static xh_result create_queue(sim_fixture *device, xh_allocator *allocator, bool for_copies, xh_queue **queue)
{
    const uint32_t family = for_copies ? SIM_VK_TRANSFER_FAMILY : SIM_VK_GRAPHICS_FAMILY;
    return xh_vk_create_queue(allocator, &(xh_vk_queue_desc){sim_vk_queue(device->native, family, 0), family}, queue);
}

static uint64_t memory_of(const xh_allocation *allocation)
{
    return (uint64_t)(uintptr_t)xh_vk_memory(allocation);
}

const sim_fixture_api vulkan_fixtures = {XH_API_VULKAN,    SIM_VK_MODEL_COUNT, open_device, close_device,
                                         create_allocator, create_queue,       memory_of};
