/* Adding blocks to a pool: for an allocation that found no room, or ahead of time. The caller holds no lock. */
#ifndef XH_COMMON_GROWTH_H
#define XH_COMMON_GROWTH_H

#include "common/pool/config.h"
#include "common/pool/record.h"

/* Until the last resort no block is smaller, or a full heap would end up as thousands of memory objects. */
#define XH_MIN_WORTHWHILE_BLOCK XH_MIB

/* An allocation's request for a new block, and what came of it. */
typedef struct xh_growth {
    xh_footprint footprint;
    xh_budget_rule rule;
    bool is_last_resort; /* every suitable memory type has been tried within its budget */

    xh_allocation *allocation; /* counted, and not yet live */
    bool is_in_new_block;      /* else another thread's block served */
    bool was_skipped;          /* because of xh_note_refusal */
} xh_growth;

/* Adds a block and allocates from it. If the block is refused, it tries smaller ones. */
xh_result xh_grow_pool(xh_pool *pool, xh_growth *growth);

/* The order for a block of the pool, to be changed for xh_allocate_dedicated. */
xh_memory_order xh_block_order(xh_pool *pool, uint64_t size);

/* Gives an allocation a memory object of its own. If it fails after the driver's call, it abandons the request. */
xh_result xh_allocate_dedicated(xh_pool *pool, const xh_memory_order *order, xh_request *request, xh_growth *growth);

/* The next few requests will not ask for a block unless the heap changes. That spares the driver and the pressure
 * callback a question from each small allocation that spills. */
void xh_note_refusal(xh_pool *pool);
void xh_forget_refusal(xh_pool *pool);

/* Adds empty blocks until the pool has `free_bytes` free and `block_count` blocks. Other threads can use each as it
 * arrives. After a failure, those that are still empty are returned. */
xh_result xh_reserve_blocks(xh_pool *pool, uint64_t free_bytes, uint32_t block_count, xh_budget_rule rule);

/* Adds one empty block, which the heap keeps as it keeps any other. */
xh_result xh_add_spare_block(xh_pool *pool, uint64_t size);

/* The free bytes of the pool's blocks. */
uint64_t xh_free_bytes_of(xh_pool *pool);

#endif
