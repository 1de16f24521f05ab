/* Defragmentation: moves allocations until fewer blocks hold them and their free space lies together, and returns the
 * emptied blocks to the driver. What spilled out of device memory goes back there, as far as the budget has room. A
 * handle stays valid, with its name and user data; its place and resource change, and after a spill its memory type.
 *
 *     xh_begin_defrag; then xh_begin_defrag_pass and xh_end_defrag_pass in turn, until finished; then xh_end_defrag.
 *
 * One thread at a time uses a run. Other threads may allocate and free throughout, even what is being moved, and may
 * map, read, write and transfer it. While a pass ends they must do nothing else with the allocations that it lists.
 * Shared, aliased and evicted allocations never move, nor do those of linear pools. A dedicated one moves only to come
 * back from a spill, and only if its placement was the library's choice. */
#ifndef CROSSHEAP_DEFRAG_H
#define CROSSHEAP_DEFRAG_H

#include "allocation.h"
#include "queue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_defrag xh_defrag;

/* A null pointer means all defaults. */
typedef struct xh_defrag_desc {
    xh_pool *pool; /* Default: all that exist now, but for those with a native chain or a protected session */
    /* crossheap remakes and copies buffers and textures on this queue, which must be the one that uses them. The run
     * keeps it alive. Default: you copy, and bare memory and resources with native extras move too. */
    xh_queue *queue;
    uint64_t max_bytes;     /* in one pass; a larger allocation stays. Default: no cap */
    uint32_t max_moves;     /* in one pass. Default: no cap */
    bool only_empty_blocks; /* move nothing merely to join free space */
    bool move_pinned;
    /* Also moves what you may hold a pointer or GPU address of, which you then fetch anew: what is mapped, a buffer
     * with XH_BUFFER_ADDRESS, and on D3D12 any buffer whose resource or address you have fetched. */
    bool move_addressed;
    /* Asked between steps of planning; true ends the planning of this pass, and the next one goes on from there. It
     * must not call crossheap. */
    bool (*should_stop)(void *context);
    void *context;
    /* Moves the allocations that were created `marked`, and no others; without it they stay. You copy them, so it takes
     * no queue. While one is listed, transfers and deferred frees of it give XH_ERROR_IN_USE, and the CPU's writes do
     * not cancel its move: keep your other threads from writing to it. */
    bool marked;
    bool only_default_pools; /* with no `pool`: leave out all of your own */
} xh_defrag_desc;

typedef struct xh_move {
    /* Once another thread has freed it, its getters give null and the move is cancelled; a native resource that you got
     * from it before lasts until the pass ends. Null after such a pass. */
    xh_allocation *allocation;
    /* The new place, which the pass owns. It is a slice for a slice, and otherwise bare memory: bind or place your own
     * resource there, or call xh_remake_resource. It takes no transfers. Null after the pass. */
    xh_allocation *destination;
    uint64_t size;   /* xh_allocation_info.size */
    void *user_data; /* the allocation's */
    /* Yours to set, with a queue: the state that a texture is in, and is left in. UNDEFINED moves it without its
     * contents; with AUTO it stays. It starts as the state that crossheap knows: if you tell it with
     * xh_set_texture_state, or have never fetched the native handle. Else it starts as AUTO. */
    xh_state state;
    /* Yours to set: it stays, and this run does not list it again. Without a queue it starts as true, so that nothing
     * moves that you have not copied. */
    bool refuse;
    bool moved; /* set when the pass ends */
    /* The old bytes, for a copy by the CPU, since an xh_map would cancel the move; xh_read works too. Null unless they
     * are mapped, which on Vulkan all mappable memory is. */
    const void *data;
} xh_move;

typedef struct xh_defrag_pass {
    xh_move *moves; /* the run owns them, until its next pass begins */
    uint32_t move_count;
    bool finished; /* nothing is left to do, and there is no pass to end */
} xh_defrag_pass;

typedef struct xh_defrag_totals {
    uint64_t moves;
    uint64_t bytes_moved;
    uint64_t blocks_freed;
    uint64_t bytes_freed;
    uint64_t bytes_unspilled; /* of bytes_moved, those that came back to device memory */
} xh_defrag_totals;

/* Starts a run, which the caller ends with xh_end_defrag before destroying the allocator. XH_ERROR_IN_USE if one of its
 * pools is in another run; XH_ERROR_CONFLICT if desc.pool is linear. Any thread. */
XH_API xh_result xh_begin_defrag(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag **defrag);

/* Lists the next moves and reserves their destinations. It creates blocks only for what comes back from a spill, within
 * the budget and without calling on_pressure. With a queue, it first waits for the last pass's ticket, within the
 * queue's timeout, and destroys that pass's old resources. After a failure there is no pass to end, and the run can go
 * on. XH_ERROR_IN_USE if the last pass has not ended. */
XH_API xh_result xh_begin_defrag_pass(xh_defrag *defrag, xh_defrag_pass *pass);

/* When you copy: clears xh_move.refuse, and gives the destination of a buffer or texture a new resource like the old
 * one, as xh_create_buffer or xh_create_texture would. The allocation takes it over when the pass ends; without one, it
 * stays. A slice or bare memory needs none. XH_ERROR_UNSUPPORTED if it was created with native extras: use
 * xh_vk_remake_buffer, xh_vk_remake_image or xh_d3d12_remake_resource. Any thread, one at a time for each move. */
XH_API xh_result xh_remake_resource(xh_move *move);

/* Carries out the moves that were not refused, and sets xh_move.moved. One is given up if its allocation has meanwhile
 * been written, mapped, pinned, transferred to or from, or told a state.
 *   When you copy, the copies must be complete and the old places out of use: they are released at once.
 *   With a queue, submit all work that names the old resources first. This call submits the copies, and later work on
 * the queue may use the new resources at once. The old ones last until the next call on the run, which waits for
 * `ticket`. If the pass moves anything mappable, this call waits too, within the queue's timeout.
 * `ticket` may be null. After a failure the pass has ended with nothing moved, and the run can go on. If the
 * copies were submitted all the same, their destinations and any buffer that they pass through last until its next
 * call. */
XH_API xh_result xh_end_defrag_pass(xh_defrag *defrag, xh_ticket *ticket);

/* Ends a run at any point: gives up a pass that has not ended, waits for the last ticket, and destroys the run. A run
 * that finished also returns the blocks that were empty anyway. Null is ignored. Never fails. No other thread may be
 * using the run. */
XH_API xh_defrag_totals xh_end_defrag(xh_defrag *defrag);

#ifdef __cplusplus
}
#endif

#endif
