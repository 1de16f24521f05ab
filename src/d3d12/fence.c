#include "d3d12/fence.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "d3d12/handover.h"
#include "d3d12/queue.h"
#include "d3d12/queue_event.h"
#include "d3d12/share.h"

/* Waiters share one event, so one may miss it when another resets it. */
#define LONGEST_SLEEP_NS UINT64_C(100000000)

static ID3D12Fence *native_of(const xh_fence *fence)
{
    return XH_D3D12_HANDLE(ID3D12Fence, fence->native);
}

static xh_result create_exported(xh_fence *fence, uint64_t initial_value)
{
    void *native = NULL;
    const HRESULT created = ID3D12Device_CreateFence(xh_d3d12(fence->provider)->device, initial_value,
                                                     D3D12_FENCE_FLAG_SHARED, XH_IID(Fence), &native);
    if (FAILED(created))
        return xh_d3d12_fail(created, "CreateFence");
    fence->native = XH_D3D12_INTEGER(native);
    const xh_result result = xh_d3d12_create_handle(fence->provider, fence->native, &fence->handle);
    fence->has_handle = result == XH_OK;
    return result;
}

xh_result xh_d3d12_probe_sharing(xh_allocator *allocator)
{
    if (xh_load_u32(&xh_d3d12(allocator)->has_shared_handles) != 0)
        return XH_OK;
    xh_fence probe = {.provider = allocator};
    const xh_result result = create_exported(&probe, 0);
    if (probe.has_handle)
        xh_close_handle(probe.handle);
    xh_com_release(native_of(&probe));
    if (result == XH_OK)
        xh_store_u32(&xh_d3d12(allocator)->has_shared_handles, 1);
    return result;
}

static xh_result find_provider(xh_allocator *allocator, xh_allocator **provider)
{
    *provider = allocator;
    return XH_OK;
}

static xh_result exported_type(xh_allocator *provider, xh_handle_type *type)
{
    *type = XH_HANDLE_D3D12_FENCE;
    return xh_d3d12_probe_sharing(provider);
}

static xh_result create(xh_fence *fence, uint64_t initial_value)
{
    const xh_result result = create_exported(fence, initial_value);
    return result == XH_OK ? xh_d3d12_create_event(&fence->event) : result;
}

static xh_result import(xh_fence *fence, xh_os_handle borrowed)
{
    xh_handle_identity identity;
    if (!xh_identify_handle(borrowed, &identity))
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle is not open");
    void *native = NULL;
    const HRESULT opened =
        ID3D12Device_OpenSharedHandle(xh_d3d12(fence->provider)->device, (HANDLE)borrowed, XH_IID(Fence), &native);
    if (FAILED(opened))
        return xh_d3d12_fail_to_open(opened);
    fence->native = XH_D3D12_INTEGER(native);
    return xh_d3d12_create_event(&fence->event);
}

static void destroy(xh_fence *fence)
{
    xh_com_release(native_of(fence));
    xh_d3d12_destroy_event(fence->event);
}

static xh_result get_value(xh_fence *fence, uint64_t *value)
{
    *value = ID3D12Fence_GetCompletedValue(native_of(fence));
    if (*value == UINT64_MAX)
        return XH_FAIL(XH_ERROR_DEVICE_LOST, "a device that shares the fence was removed");
    return XH_OK;
}

static xh_result wait_for_value(xh_fence *fence, uint64_t value, uint64_t timeout_ns)
{
    const uint64_t deadline_ns = xh_deadline_after(timeout_ns);
    for (uint32_t round = 0;; round += round < UINT32_MAX) {
        uint64_t reached = 0;
        xh_result result = get_value(fence, &reached);
        if (result != XH_OK || reached >= value)
            return result;
        const uint64_t left_ns = xh_time_until(deadline_ns);
        if (left_ns == 0)
            return XH_ERROR_TIMEOUT;
        result =
            xh_d3d12_sleep_on_fence(native_of(fence), value, fence->event, xh_min(left_ns, LONGEST_SLEEP_NS), round);
        if (result != XH_OK)
            return result;
    }
}

static xh_result signal_value(xh_fence *fence, uint64_t value)
{
    const HRESULT result = ID3D12Fence_Signal(native_of(fence), value);
    return xh_d3d12_check(result, "ID3D12Fence::Signal");
}

ID3D12Fence *xh_d3d12_fence(const xh_fence *fence)
{
    return xh_is_gpu_fence(fence) && fence->provider->device.info.api == XH_API_D3D12 ? native_of(fence) : NULL;
}

const xh_fence_backend xh_d3d12_fences = {
    find_provider, exported_type, create, import, destroy, get_value, wait_for_value, signal_value, xh_d3d12_hand_over,
};
