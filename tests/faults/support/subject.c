#include "subject.h"

#include "support/test.h"

static const subject_api *const apis[] = {
#if XH_VULKAN
    &vulkan_subjects,
#endif
#if XH_D3D12
    &d3d12_subjects,
#endif
};

uint32_t subject_count(void)
{
    uint32_t count = 0;
    for (size_t i = 0; i < COUNT_OF(apis); i++)
        count += apis[i]->device_count;
    return count;
}

subject subject_open(uint32_t index)
{
    subject device = {0};
    for (size_t i = 0; i < COUNT_OF(apis) && !device.api; i++) {
        if (index < apis[i]->device_count) {
            device.api = apis[i];
            device.api->open(&device, index);
        }
        index -= apis[i]->device_count;
    }
    assert_non_null(device.api);
    return device;
}
