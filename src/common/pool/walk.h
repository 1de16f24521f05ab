/* Looking at a pool's blocks and ranges, for statistics, dumps, debug checks and defragmentation. */
#ifndef XH_COMMON_WALK_H
#define XH_COMMON_WALK_H

#include "common/pool/config.h"
#include "common/pool/record.h"

/* Flushes the thread caches, and keeps them empty until the matching resume. Calls nest. No walk may be open. */
void xh_suspend_caches(xh_pool *pool);
void xh_resume_caches(xh_pool *pool);

/* During a walk the pool's lists of blocks and ranges stand still, and other threads that need them wait. If the caches
 * are suspended, each live allocation's record and name also stay in place. Its resource may still be destroyed at any
 * time, unless the allocation is claimed with XH_STATUS_MOVING. A walk must be short, and must not call the driver,
 * allocate, free or open another walk. */
void xh_begin_walk(xh_pool *pool);
void xh_end_walk(xh_pool *pool);

/* During a walk: the newest of the ordinary or the dedicated blocks, or null. xh_block.next leads to older ones. */
xh_block *xh_newest_block(const xh_pool *pool, bool is_dedicated);

/* During a walk: the size that the next block would have. */
uint64_t xh_preferred_block_size(const xh_pool *pool);

/* With no walk open: the number of the pool's blocks, ranges and aliases together. */
size_t xh_record_count(xh_pool *pool);

/* Gives whether to go on. */
typedef bool (*xh_live_visitor)(void *context, xh_allocation *allocation);

/* Opens a walk, and calls `visit` for each live allocation and alias. With a live `from`, it starts at that range. */
void xh_visit_live(xh_pool *pool, const xh_allocation *from, xh_live_visitor visit, void *context);

/* Makes a linear pool start again from its newest block. */
void xh_rewind_pool(xh_pool *pool);

#endif
