#include "common/device/buffer_usage.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define LEAST_ALIGNMENT 16 /* which suits vertices, indices and all the inputs of a build */

xh_result xh_complete_buffer_usage(xh_buffer_usage *usage)
{
    if ((*usage & ~XH_ALL_BUFFER_USAGE) != 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "buffer.usage has the unknown value %d", (int)*usage);
    *usage |= XH_BUFFER_ADDRESS | ((*usage & XH_BUFFER_SCRATCH) != 0 ? XH_BUFFER_STORAGE : 0U);
    return XH_OK;
}

xh_result xh_check_buffer_usage(const xh_device_traits *device, xh_buffer_usage usage)
{
    static const struct {
        xh_buffer_usage usage;
        const char *name;
        const char *need;
    } needs[] = {
        {XH_BUFFER_BUILD_INPUT, "BUILD_INPUT", "VK_KHR_acceleration_structure and "},
        {XH_BUFFER_SCRATCH, "SCRATCH", "VK_KHR_acceleration_structure and "},
        {XH_BUFFER_SHADER_TABLE, "SHADER_TABLE", "VK_KHR_ray_tracing_pipeline and "},
        {XH_BUFFER_DESCRIPTORS, "DESCRIPTORS", "VK_EXT_descriptor_buffer and "},
        {XH_BUFFER_SAMPLER_DESCRIPTORS, "SAMPLER_DESCRIPTORS", "VK_EXT_descriptor_buffer and "},
        {XH_BUFFER_ADDRESS, "ADDRESS", ""},
    };
    for (size_t i = 0; i < XH_COUNT_OF(needs); i++) {
        if ((usage & ~device->slice_usage & needs[i].usage) != 0)
            return XH_FAIL(
                XH_ERROR_UNSUPPORTED,
                "buffer.usage has XH_BUFFER_%s, which needs a Vulkan device with %sbufferDeviceAddress enabled",
                needs[i].name, needs[i].need);
    }
    return XH_OK;
}

uint64_t xh_usage_alignment(const xh_device_traits *device, xh_buffer_usage usage)
{
    uint64_t alignment = LEAST_ALIGNMENT;
    alignment = xh_max(alignment, (usage & XH_BUFFER_UNIFORM) != 0 ? device->uniform_alignment : 1);
    alignment =
        xh_max(alignment, (usage & (XH_BUFFER_STORAGE | XH_BUFFER_SCRATCH)) != 0 ? device->storage_alignment : 1);
    alignment = xh_max(alignment, (usage & XH_BUFFER_TEXEL) != 0 ? device->texel_alignment : 1);
    alignment = xh_max(alignment, (usage & XH_BUFFER_SCRATCH) != 0 ? device->scratch_alignment : 1);
    alignment = xh_max(alignment, (usage & XH_BUFFER_SHADER_TABLE) != 0 ? device->shader_table_alignment : 1);
    return xh_max(alignment, (usage & XH_DESCRIPTOR_USAGE) != 0 ? device->descriptor_alignment : 1);
}
