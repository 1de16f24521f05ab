/* Compacting one pool, a short piece at a time. */
#ifndef XH_COMMON_DEFRAG_ROUNDS_H
#define XH_COMMON_DEFRAG_ROUNDS_H

#include "common/defrag/defrag.h"

/* Does one short piece of a pool's work, which may add moves to the pass. The pool's thread caches are suspended.
 * *can_go_on becomes false when the rest must wait for another pass. */
xh_result xh_advance_round(xh_defrag *defrag, xh_defrag_pool *work, bool *can_go_on);

#endif
