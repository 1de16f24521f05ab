/* Claiming, swapping and releasing the moves of a pass. */
#ifndef XH_COMMON_DEFRAG_MOVES_H
#define XH_COMMON_DEFRAG_MOVES_H

#include "common/defrag/defrag.h"

/* Whether an allocated range may move, given its status. Needs a walk, with the caches suspended. */
bool xh_may_move(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status);

/* Adds a move to `offset`, in the free range after `before`, and gives its destination; null if `status` is outdated.
 * Needs xh_prepare_destination, and room in the run's arrays. */
xh_allocation *xh_claim_move_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation, uint32_t status,
                                    xh_range *before, uint64_t offset);

/* Whether nothing has happened since the claim that a move would undo. */
bool xh_is_move_valid(const xh_defrag *defrag, const xh_defrag_claim *claim, const xh_move *move);

/* The point of no return: gives up the wanted moves that are no longer valid. Other threads wait for the rest. */
void xh_commit_moves(xh_defrag *defrag);

/* Ends the pass: swaps the committed moves, and tells the caller. */
void xh_swap_moves(xh_defrag *defrag);

/* Destroys what the destinations hold and releases the claims. The GPU must have finished with both. */
void xh_release_moves(xh_defrag *defrag);

/* Returns the pool's empty blocks to the driver, except those that it must keep. */
void xh_drop_empty_blocks(xh_defrag *defrag, xh_pool *pool);

#endif
