/* Finding the device's DXGI adapter. dxgi.dll is loaded here, so that users link no import library for it. */
#include "d3d12/adapter.h"

#include <dxgi1_4.h>

#include "d3d12/library.h"

_Static_assert(sizeof(xh_dxgi_adapter_desc) == sizeof(DXGI_ADAPTER_DESC), "com.h must match DXGI");
_Static_assert(offsetof(xh_dxgi_adapter_methods, GetDesc) == offsetof(IDXGIAdapter3Vtbl, GetDesc) &&
                   offsetof(xh_dxgi_adapter_methods, CheckInterfaceSupport) ==
                       offsetof(IDXGIAdapter3Vtbl, CheckInterfaceSupport) &&
                   offsetof(xh_dxgi_adapter_methods, QueryVideoMemoryInfo) ==
                       offsetof(IDXGIAdapter3Vtbl, QueryVideoMemoryInfo),
               "com.h must match DXGI");

typedef HRESULT(WINAPI *create_factory_function)(REFIID iid, void **factory);

void xh_d3d12_find_adapter(xh_d3d12_allocator *allocator)
{
    const create_factory_function create_factory =
        (create_factory_function)xh_load_function("dxgi.dll", "CreateDXGIFactory1");
    void *factory = NULL;
    void *adapter = NULL;
    if (create_factory != NULL && SUCCEEDED(create_factory(XH_IID(DXGIFactory4), &factory)) &&
        SUCCEEDED(
            IDXGIFactory4_EnumAdapterByLuid((IDXGIFactory4 *)factory, allocator->luid, XH_IID(DXGIAdapter3), &adapter)))
        allocator->adapter = adapter;
    else
        xh_log(&allocator->common, XH_LOG_INFO, "DXGI has no adapter with the device's LUID, so budgets are unknown");
    xh_com_release(factory);
}

void xh_d3d12_name_device(const xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter,
                          xh_device_info *info)
{
    if (allocator->adapter == NULL)
        return;
    /* A name that does not fit is cut before the last byte, which stays 0. */
    WideCharToMultiByte(CP_UTF8, 0, (const WCHAR *)adapter->Description, -1, info->name, (int)sizeof info->name - 1,
                        NULL, NULL);
}
