/* The runtime's part of xh_d3d12_create_device: new_device_vkd3d.c, new_device_proton.c or new_device_windows.c. */
#ifndef XH_D3D12_NEW_DEVICE_H
#define XH_D3D12_NEW_DEVICE_H

#include "common/util/error.h"
#include "d3d12/result.h"

/* `desc` is checked, and has its feature level. */
xh_result xh_d3d12_new_device(const xh_d3d12_device_desc *desc, ID3D12Device **device);

static inline xh_result xh_d3d12_refuse_adapter(const xh_d3d12_device_desc *desc)
{
    return XH_FAIL(XH_ERROR_OUT_OF_RANGE, "desc.adapter is %" PRIu32 ", and there are not that many", desc->adapter);
}

/* Runtimes report a missing driver, feature level or extension with various codes. */
static inline xh_result xh_d3d12_check_new_device(HRESULT result, const char *call)
{
    if (SUCCEEDED(result))
        return XH_OK;
    if (result == E_OUTOFMEMORY)
        return XH_FAIL(XH_ERROR_OUT_OF_HOST_MEMORY, "%s failed with E_OUTOFMEMORY", call);
    return XH_FAIL(XH_ERROR_UNSUPPORTED,
                   "%s failed with 0x%08" PRIX32 ": no driver is installed, or it lacks a feature or an extension",
                   call, (uint32_t)result);
}

#endif
