/* The D3D12 queue and its command lists. */
#ifndef XH_D3D12_QUEUE_H
#define XH_D3D12_QUEUE_H

#include "common/queue/queue.h"
#include "common/util/containers.h"
#include "d3d12/device.h"

typedef struct xh_d3d12_queue {
    xh_queue common;
    ID3D12Device *device;
    ID3D12CommandQueue *queue;
    ID3D12Fence *fence;
    xh_atomic_u64 signalled; /* behind the tickets if a Signal failed */
    /* Each fence is null unless its workaround is needed. The values are under the queue's lock. */
    ID3D12Fence *order_fence; /* XH_ORDER_LISTS */
    uint64_t order_value;
    ID3D12Fence *flush_fence; /* XH_FLUSH_BEFORE_VULKAN */
    uint64_t flush_value;
    xh_atomic_u64 awaited; /* XH_ONE_USE_PER_SIGNAL: the highest ticket that a queue waits for */
    xh_ticket underneath;  /* its last hand-over on vkd3d's Vulkan queue; under common.mutex */
} xh_d3d12_queue;

typedef struct xh_d3d12_commands {
    xh_commands common;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    void *event;
    ID3D12Fence *fence; /* XH_ONE_USE_PER_SIGNAL */
    uint64_t fence_value;
    xh_atomic_u32 is_signalled;
    /* Resources that start each list in COMMON, and the state that each has in this one. Slices share theirs. */
    xh_table states;
    bool has_returned_buffer; /* to COMMON, within this list */
} xh_d3d12_commands;

static inline xh_d3d12_queue *xh_d3d12_queue_of(const xh_commands *commands)
{
    return (xh_d3d12_queue *)commands->queue;
}

/* Waits for a fence of the queue's device, with an event of xh_d3d12_create_event. XH_ERROR_TIMEOUT sets no message. */
xh_result xh_d3d12_wait_for_fence(const xh_d3d12_queue *queue, ID3D12Fence *fence, uint64_t value, void *event,
                                  uint64_t timeout_ns);

#endif
