#include "d3d12_device.h"

#include <initguid.h>

#include <directx/d3d12sdklayers.h>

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

static bool enable_debug_layer(void)
{
    ID3D12Debug *debug = NULL;
    if (SUCCEEDED(D3D12GetDebugInterface(&IID_ID3D12Debug, (void **)&debug))) {
        debug->lpVtbl->EnableDebugLayer(debug);
        d3d12_release(debug);
        return true;
    }
    if (GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version"))
        return true; /* Wine has no such layer to install */
    fprintf(stderr, "D3D12: the debug layer is missing. Add Windows' optional feature \"Graphics Tools\":\n"
                    "    dism /online /add-capability /capabilityname:Tools.Graphics.DirectX~~~~0.0.1.0\n");
    return false;
}

bool d3d12_prepare(xh_d3d12_device_desc *desc, bool validation)
{
    (void)desc;
    /* Switching the layer on later would remove the devices that exist. */
    static bool is_first = true;
    if (is_first && validation && !enable_debug_layer())
        return false;
    is_first = false;
    return true;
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
