/* Bringing spilled allocations back to device memory. */
#ifndef XH_COMMON_DEFRAG_SPILLS_H
#define XH_COMMON_DEFRAG_SPILLS_H

#include "common/defrag/defrag.h"

/* Does one short piece of a pool's work: lists its spilled allocations, or adds a move for the next if there is room
 * for it. Sets work->spills.is_done after the last. The pool's thread caches are suspended. */
xh_result xh_advance_spills(xh_defrag *defrag, xh_defrag_pool *work);

#endif
