#include "d3d12/result.h"

#include "common/util/error.h"

xh_result xh_d3d12_fail(HRESULT result, const char *call)
{
    const uint32_t code = (uint32_t)result;
    switch (result) {
    case E_OUTOFMEMORY:
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "%s failed with E_OUTOFMEMORY", call);
    case E_INVALIDARG:
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s failed with E_INVALIDARG; the debug layer says why", call);
    case DXGI_ERROR_DEVICE_REMOVED:
    case DXGI_ERROR_DEVICE_HUNG:
    case DXGI_ERROR_DEVICE_RESET:
    case DXGI_ERROR_DRIVER_INTERNAL_ERROR:
        return XH_FAIL(XH_ERROR_DEVICE_LOST, "%s failed with 0x%08" PRIX32 ": the device was removed", call, code);
    default:
        return XH_FAIL(XH_ERROR_DRIVER, "%s failed with 0x%08" PRIX32, call, code);
    }
}
