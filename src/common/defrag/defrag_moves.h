/* Claiming, swapping and releasing the moves of a pass. */
#ifndef XH_COMMON_DEFRAG_MOVES_H
#define XH_COMMON_DEFRAG_MOVES_H

#include "common/defrag/defrag.h"

/* Whether an allocated range may move, given its status. Needs a walk, with the caches suspended. */
bool xh_may_move(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status);

/* Whether the caps of the pass allow one more move. */
bool xh_has_room_in_pass(const xh_defrag *defrag, const xh_allocation *allocation);

/* Makes room in the run's arrays. False if host memory ran out. */
bool xh_reserve_moves(xh_defrag *defrag, uint32_t count);

/* Adds a move to the pass, after xh_reserve_moves. False if `status` is outdated. Otherwise one of the next two calls
 * must follow. */
bool xh_claim_move_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation, uint32_t status);

/* Gives the newest move its destination: a counted range that is not live yet. */
void xh_set_destination(xh_defrag *defrag, xh_allocation *destination);

/* Takes the newest move back. No walk may be open. */
void xh_withdraw_claim(xh_defrag *defrag);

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
