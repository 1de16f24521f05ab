/* Simulated queues and fences. Work is done when it is submitted, so nothing ever waits. */
#include "d3d12_objects.h"

SIM_DEFINE_COUNTING(ID3D12Fence)
SIM_DEFINE_COUNTING(ID3D12CommandQueue)

static UINT64 STDMETHODCALLTYPE get_completed_value(ID3D12Fence *self)
{
    sim_driver *driver = &sim_gpu_of(self)->driver;
    sim_enter(driver, "GetCompletedValue");
    const uint64_t value = driver->lost ? UINT64_MAX : *((sim_fence *)self)->value;
    sim_leave(driver);
    return value;
}

static HRESULT STDMETHODCALLTYPE signal_fence(ID3D12Fence *self, UINT64 value)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "Signal");
    if (SUCCEEDED(result))
        *((sim_fence *)self)->value = value;
    return sim_d3d12_leave(gpu, result);
}

/* No value comes while its one thread waits, so the event is never set. */
static HRESULT STDMETHODCALLTYPE set_event(ID3D12Fence *self, UINT64 value, HANDLE event)
{
    (void)value, (void)event;
    sim_d3d12 *gpu = sim_gpu_of(self);
    return sim_d3d12_leave(gpu, sim_d3d12_try(gpu, "SetEventOnCompletion"));
}

static const ID3D12FenceVtbl fence_methods = {
    SIM_COUNTING(ID3D12Fence),
    .GetCompletedValue = get_completed_value,
    .SetEventOnCompletion = set_event,
    .Signal = signal_fence,
};

sim_fence *sim_d3d12_new_fence(sim_d3d12 *gpu, uint64_t value)
{
    sim_fence *fence = sim_d3d12_new(gpu, sizeof *fence, &fence_methods);
    fence->own_value = value;
    fence->value = &fence->own_value;
    return fence;
}

static HRESULT STDMETHODCALLTYPE create_fence(ID3D12Device11 *self, UINT64 value, D3D12_FENCE_FLAGS flags, REFIID iid,
                                              void **object)
{
    (void)flags;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateFence");
    (void)sim_require(&gpu->driver, sim_d3d12_same_iid(iid, &IID_ID3D12Fence), "the IID is not a fence's");
    *object = SUCCEEDED(result) ? sim_d3d12_new_fence(gpu, value) : NULL;
    return sim_d3d12_leave(gpu, result);
}

static void STDMETHODCALLTYPE execute_lists(ID3D12CommandQueue *self, UINT count, ID3D12CommandList *const *lists)
{
    sim_driver *driver = &sim_gpu_of(self)->driver;
    sim_enter(driver, "ExecuteCommandLists");
    driver->submissions++;
    for (UINT i = 0; i < count && !driver->lost; i++)
        sim_d3d12_execute((sim_queue *)self, (sim_list *)lists[i]);
    sim_leave(driver);
}

static HRESULT STDMETHODCALLTYPE signal_from_queue(ID3D12CommandQueue *self, ID3D12Fence *fence, UINT64 value)
{
    sim_driver *driver = &sim_gpu_of(self)->driver;
    const HRESULT result = signal_fence(fence, value);
    sim_lock(driver);
    driver->submissions += SUCCEEDED(result);
    sim_leave(driver);
    return result;
}

static HRESULT STDMETHODCALLTYPE wait_on_queue(ID3D12CommandQueue *self, ID3D12Fence *fence, UINT64 value)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "Wait");
    (void)sim_require(&gpu->driver, FAILED(result) || *((sim_fence *)fence)->value >= value,
                      "the simulation cannot wait for a value that has not been signalled");
    return sim_d3d12_leave(gpu, result);
}

static D3D12_COMMAND_QUEUE_DESC *STDMETHODCALLTYPE describe_queue(ID3D12CommandQueue *self,
                                                                  D3D12_COMMAND_QUEUE_DESC *desc)
{
    *desc = (D3D12_COMMAND_QUEUE_DESC){.Type = ((sim_queue *)self)->type};
    return desc;
}

static HRESULT STDMETHODCALLTYPE get_device(ID3D12CommandQueue *self, REFIID iid, void **device)
{
    return sim_d3d12_get_device(sim_gpu_of(self)->device, iid, device);
}

static const ID3D12CommandQueueVtbl queue_methods = {
    SIM_COUNTING(ID3D12CommandQueue), .ExecuteCommandLists = execute_lists,
    .Signal = signal_from_queue,      .Wait = wait_on_queue,
    .GetDesc = describe_queue,        .GetDevice = get_device,
};

static HRESULT STDMETHODCALLTYPE create_queue(ID3D12Device11 *self, const D3D12_COMMAND_QUEUE_DESC *desc, REFIID iid,
                                              void **object)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateCommandQueue");
    (void)sim_require(&gpu->driver, sim_d3d12_same_iid(iid, &IID_ID3D12CommandQueue), "the IID is not a queue's");
    sim_queue *queue = SUCCEEDED(result) ? sim_d3d12_new(gpu, sizeof *queue, &queue_methods) : NULL;
    if (queue)
        queue->type = desc->Type;
    *object = queue;
    return sim_d3d12_leave(gpu, result);
}

void sim_d3d12_add_queues(sim_device *device)
{
    device->methods.inherited.CreateCommandQueue = create_queue;
    device->methods.inherited.CreateFence = create_fence;
    for (size_t i = 0; i < XH_COUNT_OF(device->queues); i++)
        device->queues[i] = (sim_queue){
            .object = {.methods = &queue_methods, .gpu = &device->gpu, .references = 1},
            .type = (D3D12_COMMAND_LIST_TYPE)i,
        };
}

ID3D12CommandQueue *sim_d3d12_queue(sim_d3d12 *gpu, D3D12_COMMAND_LIST_TYPE type)
{
    return (ID3D12CommandQueue *)&((sim_device *)gpu)->queues[type];
}
