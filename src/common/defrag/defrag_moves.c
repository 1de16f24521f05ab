/* One move, from its claim to its release. */
#include "common/defrag/defrag_moves.h"

#include "common/allocation/debug.h"
#include "common/allocation/free.h"
#include "common/allocation/raw_access.h"
#include "common/allocation/tools.h"
#include "common/queue/queue.h"
#include "common/queue/resource_state.h"
#include "common/util/error.h"

static xh_pool *pool_of(const xh_defrag_claim *claim)
{
    return claim->work->pool;
}

/* Claiming. */

static const xh_executor *executor_of(const xh_defrag *defrag)
{
    return defrag->desc.queue != NULL ? &defrag->desc.queue->executor : NULL;
}

/* Whether the caller may hold a pointer or a GPU address that would go stale. An address can be had natively from any
 * D3D12 buffer, and from a Vulkan one that has the usage. */
static bool may_be_addressed(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status)
{
    if (defrag->desc.move_addressed)
        return false;
    const uint32_t address_bits =
        XH_STATUS_ADDRESS_HELD | (defrag->allocator->device.addresses_every_buffer ? XH_STATUS_HANDLE_SEEN : 0U);
    return (allocation->traits & XH_TRAIT_ALWAYS_MAPPED) != 0 ||
           (allocation->kind == XH_KIND_BUFFER &&
            ((allocation->shape.buffer.usage & XH_BUFFER_ADDRESS) != 0 || (status & address_bits) != 0));
}

bool xh_may_move(const xh_defrag *defrag, const xh_allocation *allocation, uint32_t status)
{
    /* Another thread may be writing the other fields of a record that is not live. */
    if ((status & (defrag->blocking_status | XH_STATUS_LIVE | XH_STATUS_MOVING)) != XH_STATUS_LIVE ||
        may_be_addressed(defrag, allocation, status) || !xh_is_ordered_on(allocation, status, executor_of(defrag)))
        return false;
    const bool can_be_remade = allocation->kind != XH_KIND_MEMORY && (allocation->traits & XH_TRAIT_IRREGULAR) == 0;
    return (can_be_remade || defrag->desc.queue == NULL) &&
           (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_MARKED)) == (defrag->desc.marked ? XH_TRAIT_MARKED : 0U) &&
           allocation->size <= defrag->desc.max_bytes &&
           (defrag->refused.count == 0 || xh_find_in_table(&defrag->refused, (uintptr_t)allocation) == NULL);
}

static xh_state known_state(const xh_allocation *allocation)
{
    return allocation->kind == XH_KIND_TEXTURE ? xh_known_state(allocation) : XH_STATE_AUTO;
}

static void start_destination(xh_allocation *destination, const xh_allocation *allocation)
{
    const xh_block *block = xh_block_of(destination);
    const bool is_slice = block->buffer != 0;
    const uint32_t inherited = XH_TRAIT_SLICE | (block->memory.mapped != NULL ? XH_TRAIT_MAPPABLE : 0U);
    destination->resource = block->buffer;
    destination->traits = (uint16_t)(allocation->traits & inherited);
    destination->alignment_log2 = allocation->alignment_log2;
    destination->kind = is_slice ? XH_KIND_BUFFER : XH_KIND_MEMORY;
    destination->contents = allocation->contents;
    destination->user_data = NULL;
    if (is_slice) {
        destination->buffer.shape = allocation->buffer.shape;
        xh_store_pointer(&destination->buffer.mapped, NULL);
    }
    xh_mark_destination(destination);
}

bool xh_has_room_in_pass(const xh_defrag *defrag, const xh_allocation *allocation)
{
    return defrag->moves.count < defrag->desc.max_moves &&
           allocation->size <= defrag->desc.max_bytes - defrag->pass_bytes;
}

bool xh_reserve_moves(xh_defrag *defrag, uint32_t count)
{
    return XH_RESERVE(defrag->host, &defrag->moves, xh_move, count) &&
           XH_RESERVE(defrag->host, &defrag->claims, xh_defrag_claim, count);
}

bool xh_claim_move_locked(xh_defrag *defrag, xh_defrag_pool *work, xh_allocation *allocation, uint32_t status)
{
    if (!xh_list_move(allocation, status, executor_of(defrag)))
        return false;
    const xh_state state = known_state(allocation);
    *XH_PUSH(&defrag->claims, xh_defrag_claim) =
        (xh_defrag_claim){.work = work, .allocation = allocation, .known_state = state};
    *XH_PUSH(&defrag->moves, xh_move) =
        (xh_move){.allocation = allocation,
                  .size = allocation->size,
                  .user_data = allocation->user_data,
                  .state = state,
                  .refuse = defrag->desc.queue == NULL,
                  .data = (allocation->traits & XH_TRAIT_MAPPABLE) != 0 ? xh_mapped_data(allocation) : NULL};
    return true;
}

void xh_set_destination(xh_defrag *defrag, xh_allocation *destination)
{
    xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, defrag->claims.count - 1);
    start_destination(destination, claim->allocation);
    claim->destination = destination;
    claim->destination_pool = xh_pool_of(destination);
    XH_ITEM(&defrag->moves, xh_move, defrag->moves.count - 1)->destination = destination;
    defrag->pass_bytes += destination->size;
}

void xh_withdraw_claim(xh_defrag *defrag)
{
    defrag->moves.count--;
    xh_release_move(XH_ITEM(&defrag->claims, xh_defrag_claim, --defrag->claims.count)->allocation);
}

/* Swapping. */

/* The status bits that give up a listed move. A caller who copies has to fetch the native handle, and knows of the
 * move. Otherwise whoever fetched it since may have taken an address, or changed the state that the move assumes. */
static uint32_t blocking_status_of(const xh_defrag *defrag, const xh_defrag_claim *claim, const xh_move *move)
{
    const xh_allocation *allocation = claim->allocation;
    bool depends_on_handle = false;
    uint32_t blocking = defrag->blocking_status;
    if (allocation->kind == XH_KIND_TEXTURE) {
        depends_on_handle = claim->known_state != XH_STATE_AUTO && move->state == claim->known_state &&
                            (xh_load_u32(&allocation->status) & XH_STATUS_STATE_TOLD) == 0;
    } else if (!defrag->desc.move_addressed) {
        depends_on_handle = defrag->allocator->device.addresses_every_buffer;
        blocking |= XH_STATUS_ADDRESS_HELD;
    }
    return blocking | (depends_on_handle && defrag->desc.queue != NULL ? XH_STATUS_HANDLE_SEEN : 0U);
}

bool xh_is_move_valid(const xh_defrag *defrag, const xh_defrag_claim *claim, const xh_move *move)
{
    return xh_can_commit_move(claim->allocation, blocking_status_of(defrag, claim, move)) &&
           xh_is_live(claim->destination);
}

void xh_commit_moves(xh_defrag *defrag)
{
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, i);
        const uint32_t blocking = blocking_status_of(defrag, claim, XH_ITEM(&defrag->moves, xh_move, i));
        claim->is_wanted = claim->is_wanted && xh_commit_move(claim->allocation, blocking);
        claim->is_copied_by_cpu = claim->is_copied_by_cpu && claim->is_wanted;
    }
}

/* The destination leaves the counts and the dumps here, though its range stays allocated until it is released. */
static void hide_destination_locked(xh_allocation *destination)
{
    xh_store_u32(&destination->status, 0);
    xh_uncount_destination(destination);
}

static void swap_locked(xh_allocation *allocation, xh_allocation *destination)
{
    xh_swap_places(allocation, destination);
    const uint64_t resource = allocation->resource;
    allocation->resource = destination->resource;
    destination->resource = resource;
    if ((destination->traits & ~allocation->traits & XH_TRAIT_IRREGULAR) != 0)
        allocation->traits |= XH_TRAIT_IRREGULAR;
    if (allocation->kind == XH_KIND_BUFFER) {
        void *mapped = xh_load_pointer(&destination->buffer.mapped);
        xh_store_pointer(&destination->buffer.mapped, xh_load_pointer(&allocation->buffer.mapped));
        xh_store_pointer(&allocation->buffer.mapped, mapped);
    }
}

static void end_move_locked(xh_defrag *defrag, const xh_defrag_claim *claim, xh_move *move)
{
    xh_allocation *allocation = claim->allocation;
    move->moved = claim->is_wanted && xh_is_live(allocation);
    move->allocation = xh_is_live(allocation) ? allocation : NULL;
    move->destination = NULL;
    move->data = NULL;
    if (move->moved) {
        swap_locked(allocation, claim->destination);
        if (claim->destination_pool == pool_of(claim))
            claim->work->unmade_moves--;
        else
            defrag->totals.bytes_unspilled += allocation->size;
        defrag->totals.moves++;
        defrag->totals.bytes_moved += allocation->size;
    }
    /* Otherwise the uploader would see a new resource, and use it on another queue while this one still copies. */
    if (move->moved && defrag->desc.queue != NULL)
        xh_note_state(allocation, allocation->kind == XH_KIND_TEXTURE ? move->state : XH_STATE_COMMON);
    xh_settle_move(allocation);
    hide_destination_locked(claim->destination);
}

/* The end of the claims from `first` on that one hold of their pools' locks deals with. */
static uint32_t end_of_batch(const xh_defrag *defrag, uint32_t first)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    uint32_t end = first + 1;
    while (end < defrag->claims.count && end - first < XH_DEFRAG_BATCH &&
           pool_of(&claims[end]) == pool_of(&claims[first]) &&
           claims[end].destination_pool == claims[first].destination_pool)
        end++;
    return end;
}

/* Just before the swap, as the name may change during a pass and no other thread has the new objects yet. */
static void name_destinations(const xh_defrag *defrag)
{
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        const xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, i);
        if (claim->is_wanted && xh_is_named(claim->allocation))
            xh_name_native_objects(claim->destination, xh_name_of(claim->allocation));
    }
}

/* The claims keep their allocations until they are released, so the report of a free cannot come before these. */
static void report_moves(const xh_defrag *defrag)
{
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        const xh_defrag_claim *claim = XH_ITEM(&defrag->claims, xh_defrag_claim, i);
        if (XH_ITEM(&defrag->moves, xh_move, i)->moved)
            xh_report_move(claim->allocation, claim->destination);
    }
}

void xh_swap_moves(xh_defrag *defrag)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    if (defrag->allocator->names_natively)
        name_destinations(defrag);
    for (uint32_t i = 0; i < defrag->claims.count;) {
        xh_pool *pool = pool_of(&claims[i]);
        const uint32_t end = end_of_batch(defrag, i);
        xh_pool *destination_pool = claims[i].destination_pool;
        xh_begin_walks(pool, destination_pool);
        for (; i < end; i++)
            end_move_locked(defrag, &claims[i], XH_ITEM(&defrag->moves, xh_move, i));
        xh_end_walks(pool, destination_pool);
    }
    if (defrag->allocator->is_watched)
        report_moves(defrag);
    defrag->is_in_pass = false;
}

/* Releasing. */

static void add_to_totals(xh_defrag *defrag, xh_counts returned)
{
    defrag->totals.blocks_freed += (uint32_t)returned.block_count;
    defrag->totals.bytes_freed += returned.block_bytes;
}

void xh_drop_empty_blocks(xh_defrag *defrag, xh_pool *pool)
{
    xh_counts returned = {0};
    xh_return_empty_blocks(pool, &returned);
    add_to_totals(defrag, returned);
}

static void release_claim(const xh_defrag *defrag, const xh_defrag_claim *claim)
{
    xh_allocation *destination = claim->destination;
    if (defrag->allocator->is_debugging)
        xh_debug_freeing(destination, 0);
    xh_destroy_resource_of(destination);
    xh_release_move(claim->allocation);
}

void xh_release_moves(xh_defrag *defrag)
{
    const xh_defrag_claim *claims = defrag->claims.items;
    xh_counts returned = {0};
    for (uint32_t i = 0; i < defrag->claims.count; i++) {
        release_claim(defrag, &claims[i]);
        xh_free_destination(claims[i].destination, &returned);
    }
    add_to_totals(defrag, returned);
    defrag->claims.count = 0;
}
