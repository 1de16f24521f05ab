/* What sharing asks of a backend, and the rules that both follow. */
#ifndef XH_COMMON_SHARE_H
#define XH_COMMON_SHARE_H

#include "common/allocation/handle.h"
#include "common/queue/queue.h"
#include "common/share/handles.h"
#include "common/share/share_record.h"

/* What a timeout of 0 stands for in a description. */
static inline uint64_t xh_timeout_or_default(uint64_t timeout_ns)
{
    return timeout_ns != 0 ? timeout_ns : UINT64_C(10000000000);
}

/* A value on a fence that may be gone. The time tells it from a later fence at the same address. */
typedef struct xh_fence_point {
    const struct xh_fence *fence;
    uint64_t created_ns;
    uint64_t value;
} xh_fence_point;

/* The start of what xh_memory.sharing points to. */
typedef struct xh_shared_memory {
    xh_share_record record;    /* with no handle; handle_type is that of xh_export, or none if it cannot be exported */
    xh_allocation *underlying; /* on vkd3d, the Vulkan image that the resource wraps */
    xh_atomic_u32 was_acquired;
    bool is_foreign; /* the other side may be another device or driver */
    xh_atomic_u32 has_callers_barriers;
    /* The buffers of an imported picture, kept open for their implicit fences. */
    uint32_t dma_buf_count;
    xh_os_handle dma_bufs[XH_MAX_DMA_BUF_PLANES];
    /* The rest belongs to the one thread that is handing the resource over. */
    uint8_t last_handover; /* an xh_handover */
    bool is_listed;        /* only while a list is searched for repeats */
    uint32_t steps_taken;  /* the submits of a failed hand-over that went through, which its repeat leaves out */
    xh_fence_point released;
    xh_fence_point acquired;
    /* Of a hand-over's first item: what the submit that transfers ownership waits for and signals besides a fence, and
     * the ticket that it got. */
    xh_submit submit;
    xh_ticket ticket;
    const xh_queue *unfinished_on; /* the queue of a release with no fence, whose wait on the CPU has yet to succeed */
} xh_shared_memory;

static inline xh_shared_memory *xh_shared_memory_of(const xh_allocation *allocation)
{
    return xh_block_of(allocation)->memory.sharing;
}

typedef struct xh_fence_backend xh_fence_backend;
typedef struct xh_dma_buf_backend xh_dma_buf_backend;

struct xh_share_backend {
    /* Null, or where devices differ, gives the table for this one. */
    const xh_share_backend *(*choose)(xh_allocator *allocator);
    xh_result (*identify)(xh_allocator *allocator, xh_device_id *id);
    /* Whether it can import handles of this type at all, a GPU fence's too. */
    xh_result (*accepts)(xh_allocator *allocator, xh_handle_type type);
    /* Whether a started request could be exported. `record` has its portable description, and gets the handle type and
     * the native create info. Creates nothing. */
    xh_result (*plan)(xh_allocator *allocator, const xh_request *request, xh_share_record *record);
    /* Goes on from `plan`. */
    xh_result (*create)(xh_allocator *allocator, xh_request *request, const xh_share_record *record,
                        const xh_allocation_desc *desc, xh_allocation **allocation);
    xh_result (*export_handle)(xh_allocation *allocation, xh_os_handle *handle);
    /* Whether a planned record could be imported. Creates nothing. */
    xh_result (*plan_import)(xh_allocator *allocator, const xh_share_record *record);
    /* The record is consistent. To keep or consume its handle, it sets handle_type to none; else the caller closes it.
     */
    xh_result (*import)(xh_allocator *allocator, xh_share_record *record, const xh_allocation_desc *desc,
                        xh_allocation **allocation);
    /* Null, or readies the view of a texture that nobody has written yet, so that its side may write first. */
    xh_result (*start_view)(xh_allocation *view);
    /* Frees xh_allocator.sharing, which is not null. */
    void (*destroy)(xh_allocator *allocator, void *sharing);
    const xh_fence_backend *fences;
    /* Optional: a buffer for copies in the caller's mapped pages, which must outlive it. The GPU and the CPU see each
     * other's writes with no flush. */
    xh_result (*import_pages)(xh_allocator *allocator, void *pages, uint64_t size, xh_allocation **buffer);
    const xh_dma_buf_backend *dma_bufs; /* optional */
};

static inline const xh_share_backend *xh_sharing_of(xh_allocator *allocator)
{
    const xh_share_backend *sharing = allocator->backend->sharing;
    return sharing->choose != NULL ? sharing->choose(allocator) : sharing;
}

/* Checks a description for memory that is shared or imported, and gives it with `shared` set. `desc` may be null. */
xh_result xh_describe_shared(const xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation_desc *shared);

/* XH_ERROR_NOT_SHARED unless it is a live allocation that is shared or imported. `action` completes "cannot ...". */
xh_result xh_check_shared(const xh_allocation *allocation, const char *action);

/* Whether an allocator takes a record's handle type, and is on its device. */
xh_result xh_check_importer(xh_allocator *allocator, const xh_share_record *record);

/* Leaves a new import with the other side, if that holds such a resource first. */
void xh_note_import(xh_allocation *allocation);

/* Whether the second allocator of a pair is the one that creates what they share. */
bool xh_second_creates(const xh_allocator *first, const xh_allocator *second);

/* Publishes a backend's xh_allocator.sharing, unless another thread was first: then it destroys it. Gives the one in
 * force. */
void *xh_publish_sharing(xh_allocator *allocator, void *sharing);

/* For xh_backend. The request is started but not prepared. desc->shared is set, and `desc` has been checked: its
 * placement is AUTO or DEDICATED, and it names no pool. */
xh_result xh_create_shared(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                           xh_allocation **allocation);

/* For xh_backend. Frees what the sharing code keeps for an allocator, once its allocations are gone. */
void xh_destroy_sharing(xh_allocator *allocator);

#endif
