/* Copying the moves of a pass on the run's queue. */
#ifndef XH_COMMON_DEFRAG_COPY_H
#define XH_COMMON_DEFRAG_COPY_H

#include "common/defrag/defrag.h"

/* Remakes and copies the wanted moves, and refuses those that it cannot copy. Sets defrag->ticket if it submits. */
xh_result xh_copy_moves(xh_defrag *defrag);

#endif
