/* Sleeping on a fence: queue_event_posix.c and queue_event_windows.c. */
#ifndef XH_D3D12_QUEUE_EVENT_H
#define XH_D3D12_QUEUE_EVENT_H

#include "d3d12/result.h"

xh_result xh_d3d12_create_event(void **event);
void xh_d3d12_destroy_event(void *event);

/* Sleeps until the fence has the value, for timeout_ns at most. It may return early; `round` counts the calls. */
xh_result xh_d3d12_sleep_on_fence(ID3D12Fence *fence, uint64_t value, void *event, uint64_t timeout_ns, uint32_t round);

#endif
