/* A device of native vkd3d-proton. It has no DXGI, and takes its adapter from VKD3D_VULKAN_DEVICE or by itself. */
#include "d3d12/new_device.h"

#include "d3d12/library.h"

#define LIBRARY "libvkd3d-proton-d3d12.so"

xh_result xh_d3d12_new_device(const xh_d3d12_device_desc *desc, ID3D12Device **device)
{
    const PFN_D3D12_CREATE_DEVICE create = (PFN_D3D12_CREATE_DEVICE)xh_load_function(LIBRARY, "D3D12CreateDevice");
    if (create == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, LIBRARY " is not on the library path");
    if (desc->adapter > 1)
        return xh_d3d12_refuse_adapter(desc);
    return xh_d3d12_check_new_device(create(NULL, desc->minimum_feature_level, XH_IID(Device), (void **)device),
                                     "D3D12CreateDevice");
}
