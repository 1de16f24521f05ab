/* What defragmentation needs to change in a pool. */
#ifndef XH_COMMON_MOVES_H
#define XH_COMMON_MOVES_H

#include "common/pool/walk.h"

/* Claims a pool for one run; false if another has it. A claimed pool cannot be destroyed, and keeps all its records, so
 * a stale pointer to one can still be read, and told by its status. */
bool xh_claim_pool(xh_pool *pool);
void xh_unclaim_pool(xh_pool *pool);

/* Whether an allocation has ever spilled into the pool from a better one. */
void xh_note_spill(xh_pool *pool);
bool xh_has_spills(xh_pool *pool);

/* A walk of two pools, which may be the same. */
void xh_begin_walks(xh_pool *first, xh_pool *second);
void xh_end_walks(xh_pool *first, xh_pool *second);

/* The next four need a walk. */

/* Makes sure of a record for one destination. False if host memory ran out. */
bool xh_prepare_destination(xh_pool *pool);

/* Allocates and counts a range like that of `source` at `offset`, in the free range after `before`. */
xh_allocation *xh_allocate_destination(const xh_allocation *source, xh_range *before, uint64_t offset);

/* Gives each the other's range. If they are in two pools, those are default pools, and the walk covers both. */
void xh_swap_places(xh_allocation *allocation, xh_allocation *destination);

/* Takes a destination out of the counts, while its range stays allocated until xh_free_destination. */
void xh_uncount_destination(xh_allocation *destination);

/* These two need no walk to be open. They return the blocks that are left empty to the driver, unless they are
 * reserved, and add them to `returned`. */
void xh_free_destination(xh_allocation *destination, xh_counts *returned);
void xh_return_empty_blocks(xh_pool *pool, xh_counts *returned);

#endif
