/* Each list has a manual-reset event, so that several threads can wait for it and a timeout leaves nothing dangling. */
#include "common/os/platform.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "d3d12/queue_event.h"

#define LONGEST_SLEEP_MS 1000 /* so that the caller notices a removed device */

xh_result xh_d3d12_create_event(void **event)
{
    *event = CreateEventW(NULL, TRUE, FALSE, NULL);
    return *event != NULL ? XH_OK : XH_FAIL(XH_ERROR_SYSTEM, "CreateEventW failed with error %lu", GetLastError());
}

void xh_d3d12_destroy_event(void *event)
{
    if (event != NULL)
        CloseHandle(event);
}

xh_result xh_d3d12_sleep_on_fence(ID3D12Fence *fence, uint64_t value, void *event, uint64_t timeout_ns, uint32_t round)
{
    (void)round;
    /* If this hides the completion from another waiter, the next line sets the event again. */
    ResetEvent(event);
    const HRESULT result = ID3D12Fence_SetEventOnCompletion(fence, value, event);
    if (FAILED(result))
        return xh_d3d12_fail(result, "SetEventOnCompletion");
    if (WaitForSingleObject(event, (DWORD)xh_min(timeout_ns / XH_NS_PER_MS + 1, LONGEST_SLEEP_MS)) == WAIT_FAILED)
        return XH_FAIL(XH_ERROR_SYSTEM, "WaitForSingleObject failed with error %lu", GetLastError());
    return XH_OK;
}
