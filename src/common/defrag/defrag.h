/* A run of defragmentation. Each pool goes through rounds: a survey of its blocks, a plan made from that with no lock
 * held, and the plan's steps, over as many passes as they take. Other threads change the pool all the while, so a step
 * is checked against the pool when its turn comes, and dropped if it no longer holds. */
#ifndef XH_COMMON_DEFRAG_H
#define XH_COMMON_DEFRAG_H

#include "common/defrag/defrag_plan.h"
#include "common/pool/moves.h"
#include "crossheap/defrag.h"

/* The ranges that are visited in one hold of a pool's lock. */
#define XH_DEFRAG_BATCH 256

typedef enum xh_round_phase {
    XH_ROUND_SURVEYING = 0,
    XH_ROUND_PLANNING,
    XH_ROUND_STEPPING,
    XH_ROUND_NONE, /* the pool is finished */
} xh_round_phase;

/* A run's work on one pool. */
typedef struct xh_defrag_pool xh_defrag_pool;
struct xh_defrag_pool {
    xh_defrag_pool *next;
    xh_pool *pool;
    /* Where a walk can go on after the lock was released: the last live range that it passed, and the two records of
     * the last move, of which one stands at its destination. Any may be stale. */
    const xh_range *bookmarks[3];
    xh_round_phase phase;
    uint32_t round;
    bool has_claims; /* in this pass */
    xh_survey survey;
    uint64_t survey_block_id; /* the survey goes on here */
    uint64_t survey_offset;
    xh_plan_effort effort;
    xh_array steps;
    /* A sweep tries each step once, and keeps at the front those whose place is still taken. */
    uint32_t next_step;
    uint32_t waiting_steps;
    uint32_t unmade_moves; /* of the plan */
};

/* A move as the library keeps it. Both records have XH_STATUS_MOVING, so neither can go. */
typedef struct xh_defrag_claim {
    xh_defrag_pool *work;
    xh_allocation *allocation;
    xh_allocation *twin;  /* the destination; once they have changed places, it has the old range and resource */
    xh_state known_state; /* of a texture, when it was claimed */
    bool is_wanted;
    bool is_copied_by_cpu;
} xh_defrag_claim;

struct xh_defrag {
    xh_allocator *allocator;
    const xh_host_allocator *host;
    xh_defrag_desc desc; /* with the caps resolved */
    uint32_t barring_status;
    xh_table refused; /* of allocations */
    xh_defrag_pool *first_pool;
    bool is_in_pass;
    bool is_pass_full;
    uint64_t pass_bytes;
    xh_array moves;
    xh_array claims; /* one for each move, those of a pool together, until they are released */
    xh_ticket ticket;
    xh_allocation *detour; /* a buffer that the copies of the last pass go through, or null */
    xh_defrag_totals totals;
};

/* Rounds (defrag_rounds.c). */

/* Does one short piece of a pool's work, which may add moves to the pass. The pool's thread caches are suspended.
 * *can_go_on becomes false when the rest must wait for another pass. */
xh_result xh_advance_round(xh_defrag *defrag, xh_defrag_pool *work, bool *can_go_on);

/* Moves (defrag_moves.c). */

/* Whether a taken range may move, given its status. Needs a walk, with the caches suspended. */
bool xh_may_move(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status);

/* Adds a move to `offset`, in the gap after `before`, and gives its destination; null if `status` is outdated.
 * Needs xh_prepare_destination, and room in the run's arrays. */
xh_allocation *xh_claim_move_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation, uint32_t status,
                                    xh_range *before, uint64_t offset);

/* Whether nothing has happened since the claim that a move would undo. */
bool xh_is_move_sound(const xh_defrag *defrag, const xh_defrag_claim *claim, const xh_move *move);

/* The point of no return: gives up the wanted moves that are no longer sound, and holds other threads off the rest. */
void xh_commit_moves(xh_defrag *defrag);

/* Ends the pass: swaps the committed moves, and tells the caller. */
void xh_swap_moves(xh_defrag *defrag);

/* Destroys what the twins hold and lets go of the allocations. The GPU must have finished with both. */
void xh_release_moves(xh_defrag *defrag);

/* Returns the pool's empty blocks to the driver, but for those that it must keep. */
void xh_drop_empty_blocks(xh_defrag *defrag, xh_pool *pool);

/* New resources (defrag_remake.c). */

/* Gives a destination that can be reached the guard of its source. */
xh_result xh_carry_guard(const xh_allocation *allocation, xh_allocation *twin);

/* Creates the destination's resource from a started request, or from the allocation's shape if that is null. */
xh_result xh_remake(const xh_allocation *allocation, xh_allocation *twin, xh_request *request);

/* Finishes a call that remakes from a native description. `result` is that of starting the request. */
xh_result xh_remake_natively(xh_move *move, xh_api api, xh_result result, xh_request *request);

/* The library's copies (defrag_copy.c). */

/* Remakes and copies the wanted moves, and refuses those that it cannot copy. Sets defrag->ticket if it submits. */
xh_result xh_copy_moves(xh_defrag *defrag);

#endif
