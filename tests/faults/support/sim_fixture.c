#include "sim_fixture.h"

#include "support/test.h"

static const sim_fixture_api *const apis[] = {
#if XH_VULKAN
    &vulkan_fixtures,
#endif
#if XH_D3D12
    &d3d12_fixtures,
#endif
};

uint32_t sim_fixture_count(void)
{
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(apis); i++)
        count += apis[i]->device_count;
    return count;
}

#if !XH_VULKAN || !XH_D3D12
uint32_t pair_count(void)
{
    return 0;
}

sim_fixture pair_open(uint32_t index)
{
    return sim_fixture_open(index);
}
#endif

void sim_fixture_close(sim_fixture *device)
{
    device->api->close(device);
    if (device->other)
        device->other->api->close(device->other);
    free(device->other);
}

sim_fixture sim_fixture_open(uint32_t index)
{
    sim_fixture device = {0};
    for (size_t i = 0; i < COUNT_OF(apis) && !device.api; i++) {
        if (index < apis[i]->device_count)
            apis[i]->open(&device, index);
        index -= apis[i]->device_count;
    }
    assert_non_null(device.api);
    return device;
}
