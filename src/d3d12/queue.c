#include "d3d12/queue.h"

#include "common/util/error.h"
#include "d3d12/queue_commands.h"
#include "d3d12/queue_event.h"

static xh_result create_fence(ID3D12Device *device, ID3D12Fence **fence)
{
    return xh_d3d12_check(ID3D12Device_CreateFence(device, 0, D3D12_FENCE_FLAG_NONE, XH_IID(Fence), (void **)fence),
                          "CreateFence");
}

static xh_result create_list(ID3D12Device *device, D3D12_COMMAND_LIST_TYPE type, xh_d3d12_commands *commands)
{
    const HRESULT result =
        ID3D12Device_CreateCommandAllocator(device, type, XH_IID(CommandAllocator), (void **)&commands->allocator);
    if (FAILED(result))
        return xh_d3d12_fail(result, "CreateCommandAllocator");
    return xh_d3d12_check(ID3D12Device_CreateCommandList(device, 0, type, commands->allocator, NULL,
                                                         XH_IID(GraphicsCommandList), (void **)&commands->list),
                          "CreateCommandList");
}

static xh_result ready_list(const xh_d3d12_queue *queue, xh_d3d12_commands *commands)
{
    if (commands->list == NULL)
        return create_list(queue->device, (D3D12_COMMAND_LIST_TYPE)queue->common.family, commands);
    const HRESULT result = ID3D12CommandAllocator_Reset(commands->allocator);
    return xh_d3d12_check(FAILED(result) ? result
                                         : ID3D12GraphicsCommandList_Reset(commands->list, commands->allocator, NULL),
                          "resetting a command list");
}

xh_result xh_d3d12_wait_for_fence(const xh_d3d12_queue *queue, ID3D12Fence *fence, uint64_t value, void *event,
                                  uint64_t timeout_ns)
{
    const uint64_t start = xh_now_ns();
    xh_result result = XH_OK;
    for (uint32_t round = 0; result == XH_OK; round += round < UINT32_MAX) {
        /* Removing a device sets its fences to UINT64_MAX on Windows, and leaves them alone on vkd3d. */
        const uint64_t reached = ID3D12Fence_GetCompletedValue(fence);
        if (reached >= value && reached != UINT64_MAX)
            return XH_OK;
        const HRESULT reason = ID3D12Device_GetDeviceRemovedReason(queue->device);
        if (FAILED(reason) || reached == UINT64_MAX)
            return XH_FAIL(XH_ERROR_DEVICE_LOST, "the device was removed, with reason 0x%08" PRIX32, (uint32_t)reason);
        const uint64_t elapsed = xh_now_ns() - start;
        if (elapsed >= timeout_ns)
            return XH_ERROR_TIMEOUT;
        result = xh_d3d12_sleep_on_fence(fence, value, event, timeout_ns - elapsed, round);
    }
    return result;
}

static xh_result wait_for_end(const xh_d3d12_commands *commands, uint64_t timeout_ns)
{
    const xh_d3d12_queue *queue = xh_d3d12_queue_of(&commands->common);
    ID3D12Fence *fence = commands->fence != NULL ? commands->fence : queue->fence;
    const uint64_t value = commands->fence != NULL ? commands->fence_value : commands->common.value;
    return xh_d3d12_wait_for_fence(queue, fence, value, commands->event, timeout_ns);
}

/* Where a list has a fence of its own, its last signal must have arrived before it gets the next. */
static xh_result ready_fence(const xh_d3d12_queue *queue, xh_d3d12_commands *commands)
{
    xh_store_u32(&commands->is_signalled, 0);
    if (!xh_d3d12_needs(queue->common.allocator, XH_ONE_USE_PER_SIGNAL))
        return XH_OK;
    return commands->fence != NULL ? wait_for_end(commands, XH_WAIT_FOREVER)
                                   : create_fence(queue->device, &commands->fence);
}

static xh_result begin(xh_commands *common)
{
    xh_d3d12_commands *commands = (xh_d3d12_commands *)common;
    xh_clear_table(&common->queue->allocator->settings.host, &commands->states);
    commands->has_returned_buffer = false;
    if (common->is_borrowed)
        return XH_OK;
    xh_result result = commands->event == NULL ? xh_d3d12_create_event(&commands->event) : XH_OK;
    if (result == XH_OK)
        result = ready_fence(xh_d3d12_queue_of(common), commands);
    if (result == XH_OK && common->is_recorded) {
        result = ready_list(xh_d3d12_queue_of(common), commands);
        common->native = commands->list;
    }
    return result;
}

static xh_result end(xh_commands *commands)
{
    xh_d3d12_decay_textures(commands);
    return xh_d3d12_check(ID3D12GraphicsCommandList_Close(((xh_d3d12_commands *)commands)->list), "Close");
}

static void destroy_commands(xh_commands *common)
{
    const xh_d3d12_commands *commands = (xh_d3d12_commands *)common;
    xh_com_release(commands->list);
    xh_com_release(commands->allocator);
    xh_com_release(commands->fence);
    xh_d3d12_destroy_event(commands->event);
    xh_host_free(&common->queue->allocator->settings.host, commands->states.slots);
}

/* Windows finishes one ExecuteCommandLists before it starts the next. On vkd3d, a queue that waits for its own signal
 * does the same; a barrier would not, as those from and to COMMON name only the host's stage. */
static HRESULT keep_order(xh_d3d12_queue *queue)
{
    if (queue->order_fence == NULL)
        return S_OK;
    const HRESULT result = ID3D12CommandQueue_Signal(queue->queue, queue->order_fence, ++queue->order_value);
    return FAILED(result) ? result : ID3D12CommandQueue_Wait(queue->queue, queue->order_fence, queue->order_value);
}

/* Raises the queue's fence to `value`, and signals what the CPU waits on for this list. */
static xh_result signal_end(xh_d3d12_commands *commands, uint64_t value)
{
    xh_d3d12_queue *queue = xh_d3d12_queue_of(&commands->common);
    HRESULT result = ID3D12CommandQueue_Signal(queue->queue, queue->fence, value);
    if (SUCCEEDED(result) && commands->fence != NULL)
        result = ID3D12CommandQueue_Signal(queue->queue, commands->fence, commands->fence_value + 1);
    if (FAILED(result))
        return xh_d3d12_fail(result, "Signal");
    commands->fence_value++;
    xh_store_u64(&queue->signalled, value);
    xh_store_u32(&commands->is_signalled, 1);
    return XH_OK;
}

static xh_result submit_commands(xh_commands *commands, const xh_submit *submit)
{
    xh_d3d12_queue *queue = xh_d3d12_queue_of(commands);
    HRESULT result = commands->is_recorded ? keep_order(queue) : S_OK;
    if (SUCCEEDED(result) && submit->wait.handle != 0)
        result = ID3D12CommandQueue_Wait(queue->queue, XH_D3D12_HANDLE(ID3D12Fence, submit->wait.handle),
                                         submit->wait.value);
    if (FAILED(result))
        return xh_d3d12_fail(result, "Wait");
    if (commands->is_recorded) {
        ID3D12CommandList *list = commands->native;
        ID3D12CommandQueue_ExecuteCommandLists(queue->queue, 1, &list);
        (void)keep_order(queue);
    }
    /* The list runs now, come what may. If the ticket cannot be signalled, whoever waits for it tries again. */
    const xh_result signalled = signal_end((xh_d3d12_commands *)commands, commands->value);
    if (signalled != XH_OK && !commands->is_recorded)
        return signalled;
    if (submit->signal.handle != 0)
        result = ID3D12CommandQueue_Signal(queue->queue, XH_D3D12_HANDLE(ID3D12Fence, submit->signal.handle),
                                           submit->signal.value);
    commands->failure = xh_d3d12_check(result, "Signal");
    return XH_OK;
}

static xh_result wait_for_commands(xh_commands *common, uint64_t timeout_ns)
{
    xh_d3d12_commands *commands = (xh_d3d12_commands *)common;
    xh_result result = XH_OK;
    if (xh_load_u32(&commands->is_signalled) == 0) {
        xh_lock_queue(common->queue);
        if (xh_load_u32(&commands->is_signalled) == 0)
            result = signal_end(commands, xh_load_u64(&common->queue->submitted));
        xh_unlock_queue(common->queue);
    }
    return result == XH_OK ? wait_for_end(commands, timeout_ns) : result;
}

static bool sync_point(xh_queue *common, uint64_t value, xh_sync_point *point)
{
    xh_d3d12_queue *queue = (xh_d3d12_queue *)common;
    *point = (xh_sync_point){XH_D3D12_INTEGER(queue->fence), value};
    if (value > xh_load_u64(&queue->signalled))
        return false;
    if (!xh_d3d12_needs(common->allocator, XH_ONE_USE_PER_SIGNAL))
        return true;
    const uint64_t awaited = xh_load_u64(&queue->awaited);
    return value > awaited && xh_compare_exchange_u64(&queue->awaited, awaited, value) == awaited;
}

static void destroy(xh_queue *common)
{
    const xh_d3d12_queue *queue = (xh_d3d12_queue *)common;
    xh_drain(queue->underneath);
    xh_com_release(queue->flush_fence);
    xh_com_release(queue->order_fence);
    xh_com_release(queue->fence);
    xh_com_release(queue->queue);
}

static const xh_queue_backend backend = {
    .commands_size = sizeof(xh_d3d12_commands),
    .begin = begin,
    .end = end,
    .destroy_commands = destroy_commands,
    .submit = submit_commands,
    .wait = wait_for_commands,
    .sync_point = sync_point,
    .check_copy = xh_d3d12_check_copy,
    .decays = xh_d3d12_decays,
    .announce = xh_d3d12_announce,
    .barriers = xh_d3d12_record_barriers,
    .copy_bytes = xh_d3d12_copy_bytes,
    .copy_texels = xh_d3d12_copy_texels,
    .copy_region = xh_d3d12_copy_region,
    .copy_texture = xh_d3d12_copy_texture,
    .destroy = destroy,
};

static xh_result describe_queue(xh_d3d12_queue *queue)
{
    D3D12_COMMAND_QUEUE_DESC desc;
    ID3D12CommandQueue_GetDesc(queue->queue, &desc);
    xh_queue *common = &queue->common;
    const uint32_t copy_states = 1U << XH_STATE_UNDEFINED | 1U << XH_STATE_COMMON | 1U << XH_STATE_PRESENT;
    /* READ takes in the pixel shader. Half of it would not do for a direct queue, while COMMON promotes to either. */
    const uint32_t direct_states =
        1U << XH_STATE_READ | 1U << XH_STATE_RENDER_TARGET | 1U << XH_STATE_DEPTH_WRITE | 1U << XH_STATE_DEPTH_READ;
    if (desc.Type == D3D12_COMMAND_LIST_TYPE_DIRECT)
        common->states = XH_ALL_STATES;
    else if (desc.Type == D3D12_COMMAND_LIST_TYPE_COMPUTE)
        common->states = ~direct_states;
    else if (desc.Type == D3D12_COMMAND_LIST_TYPE_COPY)
        common->states = copy_states;
    else
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "desc.queue has type %d, which cannot copy", (int)desc.Type);
    common->family = (uint32_t)desc.Type;
    common->is_graphics = desc.Type == D3D12_COMMAND_LIST_TYPE_DIRECT;
    common->row_alignment = D3D12_TEXTURE_DATA_PITCH_ALIGNMENT;
    common->offset_alignment = D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT;
    for (int axis = 0; axis < 3; axis++)
        common->granularity[axis] = 1;
    common->copies_planes = !xh_d3d12_needs(common->allocator, XH_NO_PLANE_COPIES);
    return XH_OK;
}

/* COM tells objects apart only by their IUnknown. */
static xh_result get_parent(ID3D12DeviceChild *child, void **parent)
{
    return xh_d3d12_check(ID3D12DeviceChild_GetDevice(child, XH_IID(Unknown), parent), "GetDevice");
}

static xh_result get_parent_of_lists(ID3D12Device *device, void **parent)
{
    xh_d3d12_commands probe = {0};
    xh_result result = create_list(device, D3D12_COMMAND_LIST_TYPE_COPY, &probe);
    if (result == XH_OK)
        result = get_parent((ID3D12DeviceChild *)probe.list, parent);
    xh_com_release(probe.list);
    xh_com_release(probe.allocator);
    return result;
}

/* A tool may wrap the device and not its children, which then name the device underneath. What matters is that the
 * queue can run the device's lists. The LUID would not tell, as one adapter can have several devices. */
static xh_result check_device(ID3D12CommandQueue *queue, ID3D12Device *device)
{
    void *own = xh_com_query(device, XH_IID(Unknown));
    void *of_queue = NULL;
    void *of_lists = NULL;
    xh_result result = get_parent((ID3D12DeviceChild *)queue, &of_queue);
    if (result == XH_OK && of_queue != own) {
        result = get_parent_of_lists(device, &of_lists);
        if (result == XH_OK && of_queue != of_lists)
            result = XH_FAIL(XH_ERROR_DEVICE_MISMATCH, "desc.queue is not of the allocator's device");
    }
    xh_com_release(of_lists);
    xh_com_release(of_queue);
    xh_com_release(own);
    return result;
}

xh_result xh_d3d12_create_queue(xh_allocator *allocator, const xh_d3d12_queue_desc *desc, xh_queue **queue)
{
    xh_result result = xh_begin_queue_call(allocator, XH_API_D3D12, queue);
    if (result != XH_OK)
        return result;
    if (desc == NULL || desc->queue == NULL)
        return XH_FAIL_NULL(desc == NULL ? "desc" : "desc.queue");
    xh_queue *common = NULL;
    result = check_device(desc->queue, xh_d3d12(allocator)->device);
    if (result == XH_OK)
        result = xh_new_queue(allocator, &backend, &desc->settings, sizeof(xh_d3d12_queue), &common);
    if (result != XH_OK)
        return result;
    xh_d3d12_queue *created = (xh_d3d12_queue *)common;
    created->device = xh_d3d12(allocator)->device;
    created->queue = desc->queue;
    ID3D12CommandQueue_AddRef(desc->queue);
    result = describe_queue(created);
    if (result == XH_OK)
        result = create_fence(created->device, &created->fence);
    if (result == XH_OK && xh_d3d12_needs(allocator, XH_ORDER_LISTS))
        result = create_fence(created->device, &created->order_fence);
    if (result == XH_OK && xh_d3d12_needs(allocator, XH_FLUSH_BEFORE_VULKAN))
        result = create_fence(created->device, &created->flush_fence);
    if (result == XH_OK)
        *queue = common;
    else
        xh_destroy_queue(common);
    return result;
}

ID3D12Fence *xh_d3d12_queue_fence(const xh_queue *queue)
{
    return queue != NULL && queue->backend == &backend ? ((const xh_d3d12_queue *)queue)->fence : NULL;
}

xh_command_list xh_d3d12_command_list(ID3D12GraphicsCommandList *commands)
{
    return (xh_command_list){XH_API_D3D12, commands};
}
