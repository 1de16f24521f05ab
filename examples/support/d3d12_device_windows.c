#include "d3d12_device.h"

#include <initguid.h>

#include <directx/d3d12sdklayers.h>
#include <dxgi1_6.h>

#include <stdio.h>
#include <stdlib.h>

bool d3d12_wait_fence(ID3D12Fence *fence, uint64_t value)
{
    HANDLE event = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (!event)
        return false;
    const bool reached = SUCCEEDED(fence->lpVtbl->SetEventOnCompletion(fence, value, event)) &&
                         WaitForSingleObject(event, INFINITE) == WAIT_OBJECT_0;
    CloseHandle(event);
    return reached;
}

static void enable_debug_layer(void)
{
    ID3D12Debug *debug = NULL;
    if (SUCCEEDED(D3D12GetDebugInterface(&IID_ID3D12Debug, (void **)&debug)))
        debug->lpVtbl->EnableDebugLayer(debug);
    d3d12_release(debug);
}

static HRESULT find_adapter(IDXGIAdapter1 **adapter)
{
    IDXGIFactory6 *factory = NULL;
    HRESULT result = CreateDXGIFactory1(&IID_IDXGIFactory6, (void **)&factory);
    if (SUCCEEDED(result))
        result = factory->lpVtbl->EnumAdapterByGpuPreference(factory, 0, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE,
                                                             &IID_IDXGIAdapter1, (void **)adapter);
    d3d12_release(factory);
    return result;
}

bool d3d12_create_device(d3d12_device *device, const d3d12_options *options)
{
    /* Switching the layer on again would remove the devices that exist. */
    static bool first = true;
    if (first && options->validation)
        enable_debug_layer();
    first = false;

    IDXGIAdapter1 *adapter = NULL;
    DXGI_ADAPTER_DESC1 desc;
    HRESULT result = find_adapter(&adapter);
    device->adapter = (IDXGIAdapter *)adapter;
    if (SUCCEEDED(result))
        result = adapter->lpVtbl->GetDesc1(adapter, &desc);
    if (SUCCEEDED(result)) {
        WideCharToMultiByte(CP_UTF8, 0, desc.Description, -1, device->name, sizeof device->name - 1, NULL, NULL);
        result =
            D3D12CreateDevice((IUnknown *)adapter, D3D_FEATURE_LEVEL_11_0, &IID_ID3D12Device, (void **)&device->device);
    }
    if (FAILED(result))
        fprintf(stderr, "D3D12: no device (HRESULT 0x%08x)\n", (unsigned)result);
    return SUCCEEDED(result);
}

static bool print_if_error(ID3D12InfoQueue *messages, UINT64 index)
{
    SIZE_T size = 0;
    messages->lpVtbl->GetMessage(messages, index, NULL, &size);
    D3D12_MESSAGE *message = malloc(size);
    const bool is_error = message && SUCCEEDED(messages->lpVtbl->GetMessage(messages, index, message, &size)) &&
                          message->Severity <= D3D12_MESSAGE_SEVERITY_ERROR;
    if (is_error)
        fprintf(stderr, "%s\n", message->pDescription);
    free(message);
    return is_error;
}

uint32_t d3d12_validation_messages(const d3d12_device *device)
{
    static uint32_t errors;
    ID3D12InfoQueue *messages;
    if (FAILED(device->device->lpVtbl->QueryInterface(device->device, &IID_ID3D12InfoQueue, (void **)&messages)))
        return errors;
    for (UINT64 i = 0; i < messages->lpVtbl->GetNumStoredMessages(messages); i++)
        if (print_if_error(messages, i))
            errors++;
    messages->lpVtbl->ClearStoredMessages(messages);
    d3d12_release(messages);
    return errors;
}
