/* The shared fence, and what it and hand-overs ask of a backend. */
#ifndef XH_COMMON_FENCE_H
#define XH_COMMON_FENCE_H

#include "common/queue/queue.h"
#include "common/share/fence_values.h"
#include "common/share/share.h"
#include "crossheap/fence.h"

typedef struct xh_cpu_fence xh_cpu_fence;
typedef struct xh_fence_use xh_fence_use;

struct xh_fence {
    xh_allocator *allocator;
    xh_handle_type type;
    bool is_imported;
    bool has_handle;
    xh_os_handle handle;    /* fetched once, and duplicated for each export */
    xh_cpu_fence *cpu;      /* on the CPU */
    xh_allocator *provider; /* on the GPU: the allocator whose device has it */
    uint64_t native;        /* on the GPU: VkSemaphore or ID3D12Fence */
    void *event;            /* what the CPU sleeps on, for an ID3D12Fence */
    uint64_t created_ns;

    xh_atomic_u32 references;   /* the caller's, and one for each pending use */
    xh_atomic_u32 is_abandoned; /* a destructor has given up on the peer */
    xh_atomic_u64 confirmed;    /* on the CPU: the highest value for which xh_release has succeeded */

    /* Held from a hand-over's checks until it is submitted, so that values reach the queues in order. */
    xh_mutex handover_mutex;
    xh_fence_use *submitting;
    /* These two are only compared, as the queues may be gone. */
    const xh_queue *last_queue;
    const xh_queue *releasing_queue;
    bool spans_queues;
    xh_ticket release_ticket; /* of the latest release; good until the fence has reached its value */
    xh_fence_values values;

    xh_lock uses_lock;
    xh_fence_use_list uses;
    xh_fence_use *spare_uses;
};

/* Binary semaphores that stand for sync files. Each serves for one submit. */
typedef struct xh_sync_file_backend {
    /* Whether it can import one for an acquire, or export one for a release. */
    bool (*supports)(xh_allocator *provider, xh_handover direction);
    /* One that waits for a borrowed sync file, or with -1, one to signal and export. */
    xh_result (*create)(xh_allocator *provider, xh_os_handle sync_file, uint64_t *semaphore);
    /* Once its signal is submitted. It may give -1 if that is done already. */
    xh_result (*export_file)(xh_allocator *provider, uint64_t semaphore, xh_os_handle *sync_file);
    void (*destroy)(xh_allocator *provider, uint64_t semaphore);
} xh_sync_file_backend;

struct xh_fence_backend {
    /* The allocator whose table serves for all below but `hand_over`: this one, or on vkd3d the one underneath. */
    xh_result (*find_provider)(xh_allocator *allocator, xh_allocator **provider);
    /* The type of the fences that it creates. XH_ERROR_UNSUPPORTED if it shares none. */
    xh_result (*exported_type)(xh_allocator *provider, xh_handle_type *type);
    /* These two set `native`, and where they get one `handle`. After a failure the fence is destroyed as it is. */
    xh_result (*create)(xh_fence *fence, uint64_t initial_value);
    xh_result (*import)(xh_fence *fence, xh_os_handle borrowed);
    void (*destroy)(xh_fence *fence);
    xh_result (*get_value)(xh_fence *fence, uint64_t *value);
    /* XH_ERROR_TIMEOUT sets no message. */
    xh_result (*wait)(xh_fence *fence, uint64_t value, uint64_t timeout_ns);
    xh_result (*signal)(xh_fence *fence, uint64_t value);
    /* Submits a checked hand-over, with its wait or signal if the fence is on the GPU. */
    xh_result (*hand_over)(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket);
    const xh_sync_file_backend *sync_files; /* optional */
};

static inline const xh_fence_backend *xh_fence_backend_of(xh_allocator *allocator)
{
    return xh_sharing_of(allocator)->fences;
}

/* The fence of the GPU that `creator` would make, if `importer` could open it; else none. */
xh_result xh_find_gpu_fence_type(xh_allocator *creator, xh_allocator *importer, xh_handle_type *type);

static inline void xh_raise_u64(xh_atomic_u64 *atomic, uint64_t value)
{
    for (uint64_t seen = xh_load_u64(atomic); seen < value; seen = xh_load_u64(atomic))
        xh_compare_exchange_u64(atomic, seen, value);
}

#endif
