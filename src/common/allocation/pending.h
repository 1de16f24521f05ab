/* The one place that knows what work crossheap has pending for an allocation, and the one rule that follows from it:
 *
 *   a free            takes effect when the last of that work is over;
 *   the CPU's access, an eviction, a release, or a transfer on another queue first carries the work out, or refuses;
 *   a move            starts only where its copy comes after all of it, and is cancelled by any new work or write;
 *                     but that of a marked allocation refuses new work, and leaves writes to its owner.
 *
 * Transfers, open stagings, ownership transfers and deferred frees each put an xh_pending record in the allocator's
 * table. A move is two bits of the status. An allocation with neither pays only a test of its status word. */
#ifndef XH_COMMON_ALLOCATION_PENDING_H
#define XH_COMMON_ALLOCATION_PENDING_H

#include "common/allocation/move_status.h"

typedef enum xh_pending_kind {
    XH_PENDING_STAGING = 0x1,     /* an open xh_staging */
    XH_PENDING_QUEUED = 0x2,      /* transfers that wait for xh_submit_uploads */
    XH_PENDING_RECORDED = 0x4,    /* the same, and already in the caller's command list */
    XH_PENDING_SUBMITTED = 0x8,   /* commands on a queue */
    XH_PENDING_MOVE_COPY = 0x10,  /* the same, of defragmentation */
    XH_PENDING_CPU_READ = 0x20,   /* a readback that the CPU reads in place once the queue is done */
    XH_PENDING_INVALIDATE = 0x40, /* an upload to memory that is not coherent, after which the CPU's cache is stale */
    XH_PENDING_FREE = 0x80,       /* a deferred free */
    XH_PENDING_RING = 0x100,      /* a frame ring hands out its bytes */

    XH_PENDING_UNSUBMITTED = XH_PENDING_QUEUED | XH_PENDING_RECORDED,
    XH_PENDING_ON_GPU = XH_PENDING_SUBMITTED | XH_PENDING_MOVE_COPY,
    XH_PENDING_ANY_ACCESS = XH_PENDING_UNSUBMITTED | XH_PENDING_ON_GPU | XH_PENDING_CPU_READ | XH_PENDING_INVALIDATE,
} xh_pending_kind;

/* Who has the work now: an uploader, or a queue. */
typedef struct xh_executor xh_executor;
struct xh_executor {
    /* Whether the GPU has passed `value`. It neither waits nor calls anything of the user's. Null for an uploader. */
    bool (*has_passed)(xh_executor *executor, uint64_t value);
    /* Completes the work or passes it on, or refuses with the cause. `queue` is as for xh_finish_pending. */
    xh_result (*carry_out)(xh_executor *executor, uint64_t value, const xh_executor *queue);
    /* Takes the allocation out of all that is not submitted, and waits for the rest. Null for a queue. */
    void (*cancel)(xh_executor *executor, const xh_allocation *allocation);
    xh_atomic_u32 visitors; /* threads that found it in the table, and are in one of those calls */
};

typedef struct xh_pending_table xh_pending_table;

/* Its owner provides the memory. The fields are pending.c's. */
typedef struct xh_pending xh_pending;
struct xh_pending {
    xh_pending_table *table;
    xh_allocation *allocation; /* null once it has left the table */
    xh_pool *pool;
    const void *key;
    const xh_block *block; /* with the next two, the bytes that an alias may overlap */
    uint64_t start;
    uint64_t end;
    xh_pending_kind kind;
    xh_executor *executor; /* null while nobody can hasten it */
    uint64_t value;        /* of a queue's ticket */
    xh_pending *next;
};

/* False if host memory ran out. */
bool xh_create_pending_table(xh_allocator *allocator);

/* Drops the records that a leaked queue or uploader has left, and finishes the frees that waited for them. */
void xh_destroy_pending_table(xh_allocator *allocator);

/* Records work on a live allocation, and cancels its move. XH_ERROR_IN_USE for queued transfers while another executor
 * has some, for a move's destination, and as xh_check_owners_move. Call it between xh_begin_access and xh_end_access.
 */
xh_result xh_add_pending(xh_pending *pending, xh_allocation *allocation, xh_pending_kind kind, xh_executor *executor);

/* The refusal of queued transfers, ahead of time. */
xh_result xh_check_sole_uploader(const xh_allocation *allocation, const xh_executor *uploader);

/* Queued transfers are now in the caller's list. */
void xh_note_recorded(xh_pending *pending);

/* The work now ends with a ticket of this queue. */
void xh_note_submitted(xh_pending *pending, xh_executor *queue, uint64_t value);

/* The work is over. This may free the allocation, so the caller holds no lock that the user's callbacks could need. */
void xh_remove_pending(xh_pending *pending);

/* Takes back a record whose work never began. A deferred free leaves the allocation alive. */
void xh_withdraw_pending(xh_pending *pending);

/* Waits until no thread uses an executor that has no more records. */
void xh_retire_executor(xh_executor *executor);

bool xh_has_pending(const xh_allocation *allocation, uint32_t kinds);

/* Sees through the work of these kinds on the allocation and on the aliases that overlap it. With a `queue`, it is
 * enough for the work to be submitted there. XH_ERROR_FREED if that could set off a deferred free of the allocation. */
xh_result xh_finish_pending(const xh_allocation *allocation, uint32_t kinds, const xh_executor *queue);

/* Drops the records of all work that the GPU has finished, which nobody may have asked about yet. */
void xh_poll_pending(xh_allocator *allocator);

/* Whether it has work that would put off a free. It asks the queues, and never waits. */
bool xh_has_unfinished_work(const xh_allocation *allocation);

/* Frees. */

uint32_t xh_begin_free_slowly(xh_allocation *allocation);

/* Takes an allocation from its owner. Gives its last status for xh_finish_free, or 0 if there is no more to do: pending
 * work will finish the free, or the allocation was freed before. */
static XH_ALWAYS_INLINE uint32_t xh_begin_free(xh_allocation *allocation)
{
    const uint32_t status = xh_load_u32(&allocation->status);
    if (XH_LIKELY((status & (XH_STATUS_LIVE | XH_STATUS_PENDING | XH_STATUS_MOVING)) == XH_STATUS_LIVE &&
                  xh_compare_exchange_u32(&allocation->status, status, 0) == status))
        return status;
    return xh_begin_free_slowly(allocation);
}

/* Whether xh_finish_pending could find anything. */
static XH_ALWAYS_INLINE bool xh_may_have_pending(const xh_allocation *allocation, uint32_t status)
{
    return ((status & (XH_STATUS_PENDING | XH_STATUS_ALIASED)) | (allocation->traits & XH_TRAIT_ALIAS)) != 0;
}

/* The steps of a move that depend on pending work; move_status.h has the others. */

/* Whether all its pending work is submitted to `queue`, so that a copy there comes after it. `queue` may be null. The
 * caller may hold a pool's lock, and so gets false while the table is busy. */
bool xh_is_ordered_on(const xh_allocation *allocation, uint32_t status, const xh_executor *queue);

/* False if `status` is out of date. */
bool xh_list_move(xh_allocation *allocation, uint32_t status, const xh_executor *queue);

/* Finishes a free that came meanwhile. */
void xh_release_move(xh_allocation *allocation);

#endif
