/* The two simulated drivers as those of one GPU. */
#include "pose.h"
#include "sim_fixture.h"

#include "sim/d3d12.h"
#include "sim/vulkan.h"
#include "support/test.h"

#define WIN32_HANDLES (SIM_VK_MEMORY_WIN32 | SIM_VK_SEMAPHORE_WIN32)
#define DESCRIPTORS (SIM_VK_MEMORY_FD | SIM_VK_SEMAPHORE_FD)

static const struct pairing {
    const char *name;
    uint32_t features; /* with descriptors, D3D12 is vkd3d on the Vulkan device */
    xh_api first, second;
} pairings[] = {
    {"D3D12 with Vulkan", WIN32_HANDLES, XH_API_D3D12, XH_API_VULKAN},
    {"Vulkan with D3D12", WIN32_HANDLES, XH_API_VULKAN, XH_API_D3D12},
#if XH_ON_VKD3D
    {"vkd3d with Vulkan", DESCRIPTORS | SIM_VK_PICTURES | SIM_VK_SYNC_FILES, XH_API_D3D12, XH_API_VULKAN},
    {"Vulkan with vkd3d", SIM_VK_PICTURES, XH_API_VULKAN, XH_API_D3D12},
    {"vkd3d with vkd3d", DESCRIPTORS, XH_API_D3D12, XH_API_D3D12},
#endif
};

uint32_t pair_count(void)
{
    return COUNT_OF(pairings);
}

static sim_fixture open_d3d12(sim_vk *vulkan)
{
    const bool is_vkd3d = vulkan->config.features & SIM_VK_MEMORY_FD;
    sim_d3d12_config config = sim_d3d12_config_of(is_vkd3d ? SIM_D3D12_PLAIN : SIM_D3D12_TIER_2);
    config.luid = vulkan->config.luid;
    config.runtime = is_vkd3d ? XH_D3D12_RUNTIME_VKD3D : XH_D3D12_RUNTIME_WINDOWS;
    sim_d3d12 *gpu = sim_d3d12_create(&config);
    gpu->driver.twin = &vulkan->driver;
    vulkan->driver.twin = &gpu->driver;
#if XH_ON_VKD3D
    if (is_vkd3d)
        pose_as_vkd3d(gpu, vulkan);
#endif
    if (!is_vkd3d)
        sim_d3d12_add_handles(gpu);
    return d3d12_sim_fixture(gpu);
}

sim_fixture pair_open(uint32_t index)
{
    const struct pairing *pairing = &pairings[index];
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.api_version = VK_API_VERSION_1_1;
    config.features = SIM_VK_TIMELINE | SIM_VK_HOST_POINTER | pairing->features;
    config.luid = 0x1234;
    config.pace = SIM_VK_WHEN_AWAITED;
    const sim_fixture vulkan = vulkan_sim_fixture(sim_vk_create(&config)), d3d12 = open_d3d12(vulkan.native);
    sim_fixture device = pairing->first == XH_API_VULKAN ? vulkan : d3d12;
    device.other = checked_calloc(1, sizeof *device.other);
    *device.other = pairing->first == XH_API_VULKAN ? d3d12 : vulkan;
    device.peer = pairing->first != pairing->second ? device.other : NULL;
    device.name = pairing->name;
    device.can_share = true;
    device.shares_buffers = pairing->features == WIN32_HANDLES;
    device.shares_fences = vulkan.shares_fences;
    device.has_dma_bufs = vulkan.has_dma_bufs;
    return device;
}
