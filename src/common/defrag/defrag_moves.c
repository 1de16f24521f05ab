/* One move, from its claim to its release. */
#include "common/allocation/debug.h"
#include "common/allocation/extra.h"
#include "common/defrag/defrag.h"
#include "common/queue/queue.h"
#include "common/util/error.h"

static xh_pool *pool_of(const xh_defrag_claim *claim)
{
    return claim->work->pool;
}

/* Claiming. */

bool xh_may_move(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status)
{
    /* The rest of a record that is not live may be being written. */
    if ((status & (defrag->barring_status | XH_STATUS_LIVE | XH_STATUS_MOVING)) != XH_STATUS_LIVE)
        return false;
    const bool can_be_remade = allocation->kind != XH_KIND_MEMORY && (allocation->traits & XH_TRAIT_IRREGULAR) == 0;
    return (can_be_remade || defrag->desc.queue == NULL) && (allocation->traits & XH_TRAIT_ALIAS) == 0 &&
           allocation->size <= defrag->desc.max_bytes &&
           (defrag->refused.count == 0 || xh_find_in_table(&defrag->refused, (uintptr_t)allocation) == NULL);
}

/* The caller's own commands take a texture through states that crossheap never hears of. Only one that has come to rest
 * for sampling, and has no other use, is taken to stay there. */
static xh_state known_state(const xh_allocation *allocation)
{
    const bool is_only_sampled =
        allocation->kind == XH_KIND_TEXTURE && allocation->shape.texture.usage == XH_TEXTURE_SAMPLED;
    return is_only_sampled && xh_noted_state(allocation) == XH_STATE_READ ? XH_STATE_READ : XH_STATE_AUTO;
}

static void start_twin(xh_allocation *twin, const xh_allocation *allocation)
{
    const xh_block *block = xh_block_of(twin);
    const bool is_slice = block->buffer != 0;
    const uint32_t inherited = XH_TRAIT_SLICE | (block->memory.mapped != NULL ? XH_TRAIT_MAPPABLE : 0U);
    twin->size = allocation->size;
    twin->resource = block->buffer;
    twin->traits = (uint16_t)(allocation->traits & inherited);
    twin->alignment_log2 = allocation->alignment_log2;
    twin->kind = is_slice ? XH_KIND_BUFFER : XH_KIND_MEMORY;
    twin->contents = allocation->contents;
    twin->user_data = NULL;
    if (is_slice) {
        twin->buffer.shape = allocation->buffer.shape;
        xh_store_pointer(&twin->buffer.mapped, NULL);
    }
    xh_store_u32(&twin->status, XH_STATUS_LIVE | XH_STATUS_MOVING);
}

xh_allocation *xh_claim_move_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation, uint32_t status,
                                    xh_range *before, uint64_t offset)
{
    if (xh_compare_exchange_u32(&allocation->status, status, status | XH_STATUS_MOVING) != status)
        return NULL;
    xh_pool *pool = work->pool;
    xh_allocation *twin =
        xh_pool_note_taken_locked(pool, xh_ranges_take_at(&pool->ranges, before, offset, allocation->range.size));
    start_twin(twin, allocation);
    xh_tally_add(&pool->tally, 1, twin->size);
    *XH_PUSH(&defrag->claims, xh_defrag_claim) =
        (xh_defrag_claim){.work = work, .allocation = allocation, .twin = twin};
    *XH_PUSH(&defrag->moves, xh_move) = (xh_move){.allocation = allocation,
                                                  .destination = twin,
                                                  .size = allocation->size,
                                                  .user_data = allocation->user_data,
                                                  .state = known_state(allocation),
                                                  .refuse = defrag->desc.queue == NULL};
    defrag->pass_bytes += allocation->size;
    return twin;
}

/* Swapping. */

bool xh_is_move_sound(const xh_defrag *defrag, const xh_defrag_claim *claim)
{
    const uint32_t status = xh_load_u32(&claim->allocation->status);
    return (status & (defrag->barring_status | XH_STATUS_LIVE)) == XH_STATUS_LIVE && xh_is_live(claim->twin);
}

/* The twin leaves the counts and the dumps here, though its range stays taken until it is released. */
static void hide_twin_locked(xh_pool *pool, xh_allocation *twin)
{
    xh_store_u32(&twin->status, 0);
    xh_tally_subtract(&pool->tally, 1, twin->size);
}

static void swap_locked(xh_allocation *allocation, xh_allocation *twin)
{
    xh_range_swap(&allocation->range, &twin->range);
    const uint64_t resource = allocation->resource;
    allocation->resource = twin->resource;
    twin->resource = resource;
    if ((twin->traits & ~allocation->traits & XH_TRAIT_IRREGULAR) != 0)
        allocation->traits |= XH_TRAIT_IRREGULAR;
    if (allocation->kind == XH_KIND_BUFFER) {
        void *mapped = xh_load_pointer(&twin->buffer.mapped);
        xh_store_pointer(&twin->buffer.mapped, xh_load_pointer(&allocation->buffer.mapped));
        xh_store_pointer(&allocation->buffer.mapped, mapped);
    }
}

static void end_move_locked(xh_defrag *defrag, const xh_defrag_claim *claim, xh_move *move)
{
    xh_allocation *allocation = claim->allocation;
    move->moved = claim->is_wanted && xh_is_move_sound(defrag, claim);
    move->allocation = xh_is_live(allocation) ? allocation : NULL;
    move->destination = NULL;
    if (move->moved) {
        swap_locked(allocation, claim->twin);
        claim->work->unmade_moves--;
        defrag->totals.moves++;
        defrag->totals.bytes_moved += allocation->size;
    }
    /* The uploader must not take what the queue is still copying for new, and so for safe on another queue. */
    if (move->moved && defrag->desc.queue != NULL)
        xh_note_state(allocation, allocation->kind == XH_KIND_TEXTURE ? move->state : XH_STATE_COMMON);
    hide_twin_locked(pool_of(claim), claim->twin);
}

/* The end of the claims from `first` on that one hold of their pool's lock deals with. */
static uint32_t end_of_batch(const xh_defrag *defrag, uint32_t first)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    uint32_t end = first + 1;
    while (end < defrag->claims.count && end - first < XH_DEFRAG_BATCH &&
           pool_of(&claims[end]) == pool_of(&claims[first]))
        end++;
    return end;
}

void xh_swap_moves(xh_defrag *defrag)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    for (uint32_t i = 0; i < defrag->claims.count;) {
        xh_pool *pool = pool_of(&claims[i]);
        const uint32_t end = end_of_batch(defrag, i);
        xh_acquire_lock(&pool->lock);
        for (; i < end; i++)
            end_move_locked(defrag, &claims[i], XH_ITEM(&defrag->moves, xh_move, i));
        xh_release_lock(&pool->lock);
    }
    defrag->is_in_pass = false;
}

/* Releasing. */

static void drop_if_empty_locked(xh_pool *pool, xh_block *block, xh_block **unwanted)
{
    if (block->counts_as_empty && !xh_is_reserved_locked(pool, block))
        xh_remove_block_locked(pool, block, unwanted);
}

static void destroy_blocks(xh_defrag *defrag, xh_block *first)
{
    for (const xh_block *block = first; block != NULL; block = block->next)
        defrag->totals.blocks_freed++;
    defrag->totals.bytes_freed += xh_destroy_blocks(first);
}

void xh_drop_empty_blocks(xh_defrag *defrag, xh_pool *pool)
{
    xh_block *unwanted = NULL;
    xh_acquire_lock(&pool->lock);
    for (xh_block *block = pool->blocks.first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        drop_if_empty_locked(pool, block, &unwanted);
    }
    xh_release_lock(&pool->lock);
    destroy_blocks(defrag, unwanted);
}

static void release_claim(const xh_defrag *defrag, const xh_defrag_claim *claim)
{
    xh_allocation *twin = claim->twin;
    if (defrag->allocator->is_debugging)
        xh_debug_freeing(twin, 0);
    xh_destroy_resource_of(twin);
    if (xh_extra_of(twin) != NULL)
        xh_delete_extra(defrag->allocator, xh_exchange_pointer(&twin->extra, NULL));
    xh_allocation *allocation = claim->allocation;
    if ((xh_change_status(allocation, 0, XH_STATUS_MOVING | XH_STATUS_SPOILED) & XH_STATUS_LIVE) == 0) {
        /* Its last status is lost. Only extra data can have aliases, and to look for them does no harm. */
        xh_finish_free(allocation, xh_extra_of(allocation) != NULL ? XH_STATUS_ALIASED : 0);
    }
}

void xh_release_moves(xh_defrag *defrag)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    for (uint32_t first = 0, end = 0; first < defrag->claims.count; first = end) {
        xh_pool *pool = pool_of(&claims[first]);
        end = end_of_batch(defrag, first);
        for (uint32_t i = first; i < end; i++)
            release_claim(defrag, &claims[i]);
        xh_aftermath aftermath = {0};
        xh_acquire_lock(&pool->lock);
        for (uint32_t i = first; i < end; i++) {
            xh_block *block = xh_block_of(claims[i].twin);
            xh_pool_give_locked(pool, claims[i].twin, &aftermath);
            drop_if_empty_locked(pool, block, &aftermath.unwanted_blocks);
        }
        xh_release_lock(&pool->lock);
        destroy_blocks(defrag, aftermath.unwanted_blocks);
    }
    defrag->claims.count = 0;
}
