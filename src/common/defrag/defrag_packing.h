/* Finding a place for each allocation that a plan moves. */
#ifndef XH_COMMON_DEFRAG_PACKING_H
#define XH_COMMON_DEFRAG_PACKING_H

#include "common/defrag/defrag_plan.h"

/* Finds places below each block's kept_size for all that lies above it. *unplaced_size is 0 on success, else the size
 * that found no place. False if host memory ran out. */
bool xh_pack_blocks(const xh_host_allocator *host, const xh_defrag_snapshot *snapshot, xh_plan_rules rules,
                    xh_array *steps, uint64_t *unplaced_size);

#endif
