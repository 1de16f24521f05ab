/* On vkd3d an event means whatever the application's callback makes of it, and a null one does not block. So we poll.
 */
#include "d3d12/queue_event.h"

#include "common/os/platform.h"

xh_result xh_d3d12_create_event(void **event)
{
    *event = NULL;
    return XH_OK;
}

void xh_d3d12_destroy_event(void *event)
{
    (void)event;
}

xh_result xh_d3d12_sleep_on_fence(ID3D12Fence *fence, uint64_t value, void *event, uint64_t timeout_ns, uint32_t round)
{
    (void)fence, (void)value, (void)event, (void)timeout_ns;
    xh_back_off(round);
    return XH_OK;
}
