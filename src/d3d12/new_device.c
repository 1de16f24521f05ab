#include "d3d12/new_device.h"
#include "common/util/version.h"

static xh_result check_extensions(xh_extension_list list, const char *field)
{
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.names == NULL || list.names[i] == NULL)
            return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s.names[%" PRIu32 "] is null", field, i);
    }
    return XH_OK;
}

xh_result xh_d3d12_create_device_versioned(uint32_t header_version, const xh_d3d12_device_desc *desc,
                                           ID3D12Device **device)
{
    if (device == NULL)
        return XH_FAIL_NULL("device");
    *device = NULL;
    if (xh_check_version(header_version) != XH_OK)
        return XH_ERROR_VERSION_MISMATCH;
    xh_d3d12_device_desc resolved = desc != NULL ? *desc : (xh_d3d12_device_desc){0};
    if (resolved.minimum_feature_level == 0)
        resolved.minimum_feature_level = D3D_FEATURE_LEVEL_11_0;
    xh_result result = check_extensions(resolved.instance_extensions, "desc.instance_extensions");
    if (result == XH_OK)
        result = check_extensions(resolved.device_extensions, "desc.device_extensions");
    return result == XH_OK ? xh_d3d12_new_device(&resolved, device) : result;
}
