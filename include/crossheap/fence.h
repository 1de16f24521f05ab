/* A timeline fence that devices and processes share, and the hand-over of shared resources.
 *
 * One side holds a shared resource at a time. It calls xh_release with a new fence value, and the other xh_acquire with
 * the same value. In between a texture is in VK_IMAGE_LAYOUT_GENERAL, which is D3D12_RESOURCE_STATE_COMMON. Where the
 * driver cannot share a fence, the same calls wait on the CPU.
 *
 * Each xh_fence object is one side. Two sides that take strict turns can use one fence. With several frames in flight,
 * or more sides, each side that releases needs a fence of its own: docs/sharing.md shows how. */
#ifndef CROSSHEAP_FENCE_H
#define CROSSHEAP_FENCE_H

#include "queue.h"
#include "share.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_fence xh_fence;

typedef struct xh_fence_desc {
    uint64_t initial_value;
    bool on_cpu; /* a value in host memory even if this device could share a fence, for a peer that cannot */
} xh_fence_desc;

/* Creates a fence that can be exported: a timeline semaphore or an ID3D12Fence where the driver shares those, else a
 * value in host memory. `desc` may be null. The caller destroys it with xh_destroy_fence, before the allocator.
 * XH_ERROR_INVALID_ARGUMENT for an initial_value of UINT64_MAX; XH_ERROR_SYSTEM if the system refuses a handle. Any
 * thread. */
XH_API xh_result xh_create_fence(xh_allocator *allocator, const xh_fence_desc *desc, xh_fence **fence);

/* Creates one fence for two allocators, on the side that the platform demands, and on the CPU unless both can share it
 * on the GPU. `desc` may be null. The caller destroys both results, in any order. A failure leaves neither. Any
 * thread. */
XH_API xh_result xh_create_fence_pair(xh_allocator *first, xh_allocator *second, const xh_fence_desc *desc,
                                      xh_fence **in_first, xh_fence **in_second);

/* Fills in a record with a new handle, which the caller closes with xh_close_record. It travels like any other record.
 * XH_ERROR_NOT_SHARED for an imported fence. Any thread. */
XH_API xh_result xh_export_fence(xh_fence *fence, xh_share_record *record);

/* Opens a record's fence. It only borrows the handle, and fails as xh_import does. Any allocator can open a fence that
 * is on the CPU. The caller destroys it with xh_destroy_fence. Any thread. */
XH_API xh_result xh_import_fence(xh_allocator *allocator, const xh_share_record *record, xh_fence **fence);

/* Destroys this side's fence and closes its handle; other sides keep theirs. Releases that are on their way still
 * signal it. If a queue still waits for a value, this call waits for that within the timeout of its xh_acquire, and
 * then signals it and logs a warning, as does any destructor that waits for that queue. Null is ignored. Never fails.
 * Any thread. */
XH_API void xh_destroy_fence(xh_fence *fence);

/* Whether queues wait for it, so that hand-overs never hold up the CPU. False for null. Any thread. */
XH_API bool xh_is_gpu_fence(const xh_fence *fence);

/* The highest value that any side has signalled and reached. Only a fence on the GPU can fail, with the driver's error.
 * Any thread. */
XH_API xh_result xh_get_fence_value(xh_fence *fence, uint64_t *value);

/* Waits on the CPU until the fence reaches `value`. XH_NO_WAIT only looks, and XH_WAIT_FOREVER never ends.
 * XH_ERROR_TIMEOUT if the peer is late or dead; the fence stays usable. Any thread. */
XH_API xh_result xh_wait_fence(xh_fence *fence, uint64_t value, uint64_t timeout_ns);

/* Raises the fence from the CPU, which also frees a queue that waits for a dead peer. XH_ERROR_INVALID_ARGUMENT unless
 * the value is higher than the fence's. XH_ERROR_IN_USE if it would reach or pass a release of this side's that is
 * still on its way. Any thread. */
XH_API xh_result xh_signal_fence(xh_fence *fence, uint64_t value);

typedef struct xh_handover_item {
    xh_allocation *allocation; /* a shared or imported buffer or texture, with all its mips and layers */
    /* For xh_release, the state that it is in. Default: where crossheap last left it. A texture whose native handle you
     * have fetched has none until xh_set_texture_state, nor has a Vulkan texture that crossheap has never touched.
     * For xh_acquire, the one to leave it in. Default: the one that suits its usage best. */
    xh_state state;
} xh_handover_item;

typedef struct xh_handover_desc {
    const xh_handover_item *items;
    uint32_t item_count; /* with none, the calls only signal and wait */
    /* Of the queue's allocator, as the items are. It may be null if `sync_file` is set, or if each item has a keyed
     * mutex or is a dma-buf picture, whose implicit fence is then used. */
    xh_fence *fence;
    uint64_t value;      /* each release needs a higher one than the last, whichever side made that */
    uint64_t timeout_ns; /* of a wait on the CPU; or XH_NO_WAIT, XH_WAIT_FOREVER. Default: 10 seconds */
    /* For xh_acquire: you know by other means that no peer uses the items, as when it has died or never took them. Any
     * value is then accepted, and 0 waits for nothing. */
    bool reclaim;
    /* On Linux, in place of `fence`, with at least one item. xh_acquire borrows the sync file and waits for it.
     * xh_release stores a new one, which the caller closes, or -1 if it fails. Otherwise -1 means that the work is
     * done, both ways. */
    int *sync_file;
    uint64_t key; /* of the items' keyed mutexes: the one that xh_acquire waits for, and that xh_release sets */
} xh_handover_desc;

/* Gives resources up: it submits their queued transfers, and after all that was submitted to the queue before, and this
 * side's earlier hand-overs on the fence, it moves them to the shared state, transfers their ownership and signals the
 * fence. Until xh_acquire, transfers of them and xh_write are refused. They may be freed at once.
 *
 * With a fence on the CPU it returns when the queue has finished. After XH_ERROR_TIMEOUT or a failure of the driver,
 * repeat the call, which does only what is left. A release that was submitted also signals the fence when a later
 * hand-over or xh_destroy_queue finds it finished. A refusal has released nothing:
 *   XH_ERROR_NOT_SHARED        an item is private
 *   XH_ERROR_INVALID_ARGUMENT  the value is not above all that the fence has reached and this side has used on it; a
 *                              texture's state is not known
 *   XH_ERROR_IN_USE            an item is released already, or has an open staging or a manual uploader's transfers; on
 *                              the CPU, another queue's release has not finished
 * With no fence it returns at once if the driver exports sync files, and otherwise as with a fence on the CPU. Before
 * it exports one, it waits within the timeout for the values of earlier xh_acquire calls on this queue. Any thread, and
 * one at a time for each item. */
XH_API xh_result xh_release(xh_queue *queue, const xh_handover_desc *handover);

/* Takes resources over with their contents, for all that is submitted to the queue afterwards. With a fence on the CPU
 * it first waits for the value, and after XH_ERROR_TIMEOUT has done nothing. With one on the GPU it returns at once and
 * the queue waits: call xh_wait_fence first if the peer may die. After a failure of the driver, repeat it as
 * xh_release. A refusal has acquired nothing:
 *   XH_ERROR_NOT_SHARED        an item is private
 *   XH_ERROR_INVALID_ARGUMENT  the value cannot stand for the peer's release: this side's own releases, in its last 128
 *                              turns, signal or skip it; or it dates from before this side released an item; or on the
 *                              CPU, any side's release skipped it
 *   XH_ERROR_IN_USE            an item is acquired already
 *   XH_ERROR_INVALID_HANDLE    `sync_file` is closed, or is not a sync file
 * The queue waits for a sync file or an implicit fence if the driver imports sync files; otherwise this call does. It
 * may wait for a keyed mutex too. After XH_ERROR_TIMEOUT of either it has done nothing.
 * Any thread, and one at a time for each item. */
XH_API xh_result xh_acquire(xh_queue *queue, const xh_handover_desc *handover);

#ifdef __cplusplus
}
#endif

#endif
