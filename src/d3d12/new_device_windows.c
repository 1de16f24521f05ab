/* A device through DXGI. Both libraries are loaded here, so that users link no import library. */
#include "d3d12/new_device.h"

#include <dxgi1_6.h>

#include "d3d12/library.h"

typedef HRESULT(WINAPI *create_factory_function)(REFIID iid, void **factory);

/* DXGI lists the adapter of the main display first, and sorts by speed only from Windows 10 1803 on. */
static HRESULT find_adapter(IDXGIFactory4 *factory, uint32_t number, void **adapter)
{
    IDXGIFactory6 *sorting = number == 0 ? xh_com_query(factory, XH_IID(DXGIFactory6)) : NULL;
    if (sorting == NULL)
        return IDXGIFactory4_EnumAdapters1(factory, number != 0 ? number - 1 : 0, (IDXGIAdapter1 **)adapter);
    const HRESULT result = IDXGIFactory6_EnumAdapterByGpuPreference(sorting, 0, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE,
                                                                    XH_IID(DXGIAdapter3), adapter);
    xh_com_release(sorting);
    return result;
}

xh_result xh_d3d12_new_device(const xh_d3d12_device_desc *desc, ID3D12Device **device)
{
    const create_factory_function create_factory =
        (create_factory_function)xh_load_function("dxgi.dll", "CreateDXGIFactory1");
    const PFN_D3D12_CREATE_DEVICE create_device =
        (PFN_D3D12_CREATE_DEVICE)xh_load_function("d3d12.dll", "D3D12CreateDevice");
    if (create_factory == NULL || create_device == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "dxgi.dll or d3d12.dll is not installed");
    void *factory = NULL;
    const HRESULT created = create_factory(XH_IID(DXGIFactory4), &factory);
    if (FAILED(created))
        return xh_d3d12_check_new_device(created, "CreateDXGIFactory1");
    void *adapter = NULL;
    const HRESULT found = find_adapter(factory, desc->adapter, &adapter);
    xh_com_release(factory);
    if (found == DXGI_ERROR_NOT_FOUND && desc->adapter != 0)
        return xh_d3d12_refuse_adapter(desc);
    if (FAILED(found))
        return xh_d3d12_check_new_device(found, "listing the adapters");
    const HRESULT result = create_device(adapter, desc->minimum_feature_level, XH_IID(Device), (void **)device);
    xh_com_release(adapter);
    return xh_d3d12_check_new_device(result, "D3D12CreateDevice");
}
