/* D3D12's shared fences: an ID3D12Fence in front of a bridge. */
#include "stand_in_parts.h"

typedef struct shared_fence {
    ID3D12Fence base;
    volatile LONG references;
    bridge *end;
} shared_fence;

static ID3D12DeviceVtbl wine_device;
static ID3D12CommandQueueVtbl wine_queue;

static ID3D12Fence *native(uint64_t fence)
{
    return (ID3D12Fence *)(uintptr_t)fence;
}

static bridge *end_of(const ID3D12Fence *fence)
{
    return ((const shared_fence *)fence)->end;
}

static ULONG STDMETHODCALLTYPE add_reference(ID3D12Fence *fence)
{
    return (ULONG)InterlockedIncrement(&((shared_fence *)fence)->references);
}

static ULONG STDMETHODCALLTYPE release(ID3D12Fence *fence)
{
    const LONG left = InterlockedDecrement(&((shared_fence *)fence)->references);
    if (left == 0) {
        const bridge parts = *end_of(fence);
        close_bridge(end_of(fence));
        d3d12_release(native(parts.in));
        d3d12_release(native(parts.out));
        free(fence);
    }
    return (ULONG)left;
}

static HRESULT STDMETHODCALLTYPE query_interface(ID3D12Fence *fence, REFIID iid, void **object)
{
    *object = IsEqualGUID(iid, &IID_ID3D12Fence) ? fence : NULL;
    if (!*object)
        return E_NOINTERFACE;
    add_reference(fence);
    return S_OK;
}

static UINT64 STDMETHODCALLTYPE get_value(ID3D12Fence *fence)
{
    update_bridges();
    ID3D12Fence *in = native(end_of(fence)->in);
    return in->lpVtbl->GetCompletedValue(in);
}

static HRESULT STDMETHODCALLTYPE set_event(ID3D12Fence *fence, UINT64 value, HANDLE event)
{
    ID3D12Fence *in = native(end_of(fence)->in);
    return in->lpVtbl->SetEventOnCompletion(in, value, event);
}

static HRESULT STDMETHODCALLTYPE signal_on_cpu(ID3D12Fence *fence, UINT64 value)
{
    return signal_bridge(end_of(fence), value) ? S_OK : E_INVALIDARG;
}

/* crossheap calls no other method of a fence. */
static ID3D12FenceVtbl methods = {
    .QueryInterface = query_interface,
    .AddRef = add_reference,
    .Release = release,
    .GetCompletedValue = get_value,
    .SetEventOnCompletion = set_event,
    .Signal = signal_on_cpu,
};

const section *section_of_fence(const void *object)
{
    const ID3D12Fence *fence = object;
    return fence->lpVtbl == &methods ? &end_of(fence)->shared : NULL;
}

static uint64_t read_out(const bridge *end)
{
    return native(end->out)->lpVtbl->GetCompletedValue(native(end->out));
}

static void signal_in(const bridge *end, uint64_t value)
{
    require(SUCCEEDED(native(end->in)->lpVtbl->Signal(native(end->in), value)), "the device is not lost");
}

static uint64_t create_private(ID3D12Device *device)
{
    void *fence = NULL;
    assert_int_equal(wine_device.CreateFence(device, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, &fence), S_OK);
    return (uintptr_t)fence;
}

HRESULT wrap_fence(ID3D12Device *device, section shared, REFIID iid, void **fence)
{
    const bridge parts = {.shared = shared,
                          .in = create_private(device),
                          .out = create_private(device),
                          .read_out = read_out,
                          .signal_in = signal_in};
    shared_fence *made = checked_calloc(1, sizeof *made);
    *made = (shared_fence){{&methods}, 1, open_bridge(&parts)};
    const HRESULT result = query_interface(&made->base, iid, fence);
    release(&made->base);
    return result;
}

static HRESULT STDMETHODCALLTYPE create_fence(ID3D12Device *device, UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                              void **fence)
{
    if ((flags & D3D12_FENCE_FLAG_SHARED) == 0)
        return wine_device.CreateFence(device, value, flags, iid, fence);
    const section shared = create_section(SECTION_D3D12_FENCE, 0);
    shared.header->reached = (LONG64)value;
    return wrap_fence(device, shared, iid, fence);
}

static HRESULT STDMETHODCALLTYPE signal_on_queue(ID3D12CommandQueue *queue, ID3D12Fence *fence, UINT64 value)
{
    if (!section_of_fence(fence))
        return wine_queue.Signal(queue, fence, value);
    if (!promise_signal(end_of(fence), value))
        return E_INVALIDARG;
    return wine_queue.Signal(queue, native(end_of(fence)->out), value);
}

static HRESULT STDMETHODCALLTYPE wait_on_queue(ID3D12CommandQueue *queue, ID3D12Fence *fence, UINT64 value)
{
    if (!section_of_fence(fence))
        return wine_queue.Wait(queue, fence, value);
    /* So that the value cannot arrive while vkd3d is putting the queue to sleep. */
    lock_bridges();
    const HRESULT result = wine_queue.Wait(queue, native(end_of(fence)->in), value);
    unlock_bridges();
    return result;
}

void install_d3d12_fences(const d3d12_device *device)
{
    wine_device = *device->device->lpVtbl;
    wine_queue = *device->queue->lpVtbl;
    PATCH(device->device->lpVtbl->CreateFence, create_fence);
    PATCH(device->queue->lpVtbl->Signal, signal_on_queue);
    PATCH(device->queue->lpVtbl->Wait, wait_on_queue);
}
