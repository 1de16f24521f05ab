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
    /* vkd3d differs from Windows: it takes a box in texels even where that cuts a block, keeps no order between two
     * ExecuteCommandLists, and lets only one queue wait for each Signal. */
    bool is_vkd3d;
    ID3D12Fence *order_fence;
    uint64_t order_value;
    xh_atomic_u64 awaited; /* the highest ticket that a queue waits for */
    xh_ticket underneath;  /* its last hand-over on vkd3d's Vulkan queue; under common.mutex */
} xh_d3d12_queue;

typedef struct xh_d3d12_commands {
    xh_commands common;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    void *event;
    ID3D12Fence *fence; /* on vkd3d alone */
    uint64_t fence_value;
    xh_atomic_u32 is_signalled;
    /* Resources that start each list in COMMON, and the state that each has in this one. Slices share theirs. */
    xh_table states;
} xh_d3d12_commands;

static inline xh_d3d12_queue *xh_d3d12_queue_of(const xh_commands *commands)
{
    return (xh_d3d12_queue *)commands->queue;
}

/* queue_commands.c */

xh_result xh_d3d12_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written);
bool xh_d3d12_announce(xh_commands *commands, xh_resource resource);
void xh_d3d12_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count);
void xh_d3d12_copy_bytes(xh_commands *commands, const xh_byte_copy *copy);
void xh_d3d12_copy_texels(xh_commands *commands, const xh_texel_copy *copy);
void xh_d3d12_copy_texture(xh_commands *commands, xh_resource source, xh_resource destination);

/* Whether a resource is in COMMON between any two lists of this queue. */
bool xh_d3d12_decays(const xh_queue *queue, const xh_allocation *allocation);

/* Ends a list with its tracked textures in COMMON, where Windows would put them and vkd3d would not. */
void xh_d3d12_decay_textures(xh_commands *commands);

/* queue_event_posix.c and queue_event_windows.c */

xh_result xh_d3d12_create_event(void **event);
void xh_d3d12_destroy_event(void *event);

/* Sleeps until the fence has the value, for timeout_ns at most. It may return early; `round` counts the calls. */
xh_result xh_d3d12_sleep_on_fence(ID3D12Fence *fence, uint64_t value, void *event, uint64_t timeout_ns, uint32_t round);

#endif
