#define INITGUID
#include "d3d12_device.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_ADAPTERS 32

/* By default vkd3d prints a line for each newer feature that it is asked about. */
static void quieten_vkd3d(void)
{
#ifndef _WIN32
    setenv("VKD3D_DEBUG", "err", 0);
#endif
}

static bool create_device(d3d12_device *device, const d3d12_options *options)
{
    xh_d3d12_device_desc desc = {.adapter = options->adapter};
    quieten_vkd3d();
    if (!d3d12_prepare(&desc, options->validation))
        return false;
    xh_allocator *allocator = NULL;
    xh_result result = xh_d3d12_create_device(&desc, &device->device);
    if (result == XH_OK)
        result = xh_d3d12_create_allocator(&(xh_d3d12_allocator_desc){.device = device->device}, &allocator);
    if (result == XH_OK)
        snprintf(device->name, sizeof device->name, "%s", xh_get_device_info(allocator)->name);
    else
        fprintf(stderr, "D3D12: %s\n", xh_last_error());
    xh_destroy_allocator(allocator);
    return result == XH_OK;
}

static bool create_queue(d3d12_device *device)
{
    ID3D12Device *d = device->device;
    const D3D12_COMMAND_QUEUE_DESC queue = {.Type = D3D12_COMMAND_LIST_TYPE_DIRECT};
    HRESULT result = d->lpVtbl->CreateCommandQueue(d, &queue, &IID_ID3D12CommandQueue, (void **)&device->queue);
    if (SUCCEEDED(result))
        result = d->lpVtbl->CreateFence(d, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, (void **)&device->fence);
    if (FAILED(result))
        fprintf(stderr, "D3D12: no command queue (HRESULT 0x%08x)\n", (unsigned)result);
    return SUCCEEDED(result);
}

d3d12_device *d3d12_open(const d3d12_options *options)
{
    static const d3d12_options defaults = {0};
    d3d12_device *device = calloc(1, sizeof *device);
    if (device && create_device(device, options ? options : &defaults) && create_queue(device))
        return device;
    d3d12_close(device);
    return NULL;
}

void d3d12_close(d3d12_device *device)
{
    if (!device)
        return;
    if (device->fence)
        d3d12_wait_idle(device, device->queue);
    d3d12_release(device->fence);
    d3d12_release(device->queue);
    d3d12_release(device->device);
    free(device);
}

static xh_result try_adapter(uint32_t adapter)
{
    ID3D12Device *device = NULL;
    const xh_result result = xh_d3d12_create_device(&(xh_d3d12_device_desc){.adapter = adapter}, &device);
    d3d12_release(device);
    return result;
}

uint32_t d3d12_count_adapters(void)
{
    quieten_vkd3d();
    /* Any other answer means that the runtime failed before it could list them. */
    if (try_adapter(MAX_ADAPTERS + 1) != XH_ERROR_OUT_OF_RANGE) {
        fprintf(stderr, "D3D12: %s\n", xh_last_error());
        return 0;
    }
    uint32_t count = 0;
    while (count < MAX_ADAPTERS && try_adapter(count + 1) != XH_ERROR_OUT_OF_RANGE)
        count++;
    return count;
}

xh_d3d12_allocator_desc d3d12_allocator_desc(const d3d12_device *device)
{
    return (xh_d3d12_allocator_desc){.device = device->device};
}

bool d3d12_wait_idle(d3d12_device *device, ID3D12CommandQueue *queue)
{
    const uint64_t value = ++device->fence_value;
    return SUCCEEDED(queue->lpVtbl->Signal(queue, device->fence, value)) && d3d12_wait_fence(device->fence, value);
}

void d3d12_release(void *object)
{
    IUnknown *com = object;
    if (com)
        com->lpVtbl->Release(com);
}
