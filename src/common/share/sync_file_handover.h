/* Hand-overs with no xh_fence: by a sync file, by the implicit fences of dma-bufs, or by keyed mutexes alone. */
#ifndef XH_COMMON_SYNC_FILE_HANDOVER_H
#define XH_COMMON_SYNC_FILE_HANDOVER_H

#include "crossheap/fence.h"

/* For at least one item, which xh_prepare_items has passed. */
xh_result xh_release_without_fence(xh_queue *queue, const xh_handover_desc *handover);
xh_result xh_acquire_without_fence(xh_queue *queue, const xh_handover_desc *handover);

#endif
