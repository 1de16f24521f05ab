/* The library's own copies: on the queue where it can, and by the CPU for mappable memory that the GPU cannot copy. */
#include "common/defrag/defrag_copy.h"

#include <string.h>

#include "common/allocation/raw_access.h"
#include "common/defrag/defrag_moves.h"
#include "common/defrag/defrag_remake.h"
#include "common/queue/hold.h"
#include "common/queue/queue.h"
#include "common/queue/resource_state.h"
#include "common/util/error.h"

typedef struct copier {
    xh_defrag *defrag;
    xh_queue *queue;
    xh_defrag_claim *claims;
    xh_move *moves;
    uint32_t count;
    bool has_wanted;
    bool has_mappable;
    uint64_t scratch_bytes;
    xh_commands *commands;
    xh_barrier *barriers;
} copier;

static bool is_mappable(const xh_allocation *allocation)
{
    return (allocation->traits & XH_TRAIT_MAPPABLE) != 0;
}

static bool can_copy(const xh_queue *queue, const xh_allocation *allocation)
{
    return xh_check_copy(queue, allocation, false) == XH_OK && xh_check_copy(queue, allocation, true) == XH_OK;
}

static bool can_move_texture(const xh_queue *queue, const xh_allocation *texture, xh_state state)
{
    if (state == XH_STATE_AUTO || state == XH_STATE_UNDEFINED)
        return state == XH_STATE_UNDEFINED;
    const xh_texture_shape *shape = &texture->shape.texture;
    const xh_format_info *format = xh_get_format_info((xh_format)shape->format);
    const bool is_plain_colour = shape->samples == 1 && shape->format != XH_FORMAT_UNKNOWN && !format->has_depth &&
                                 (shape->usage & XH_TEXTURE_DEPTH_STENCIL) == 0;
    return xh_can_name_state(queue, state) && (queue->is_graphics || is_plain_colour) && can_copy(queue, texture);
}

static bool is_copied_by_gpu(const copier *c, uint32_t index)
{
    const xh_defrag_claim *claim = &c->claims[index];
    const bool is_discarded = claim->allocation->kind == XH_KIND_TEXTURE && c->moves[index].state == XH_STATE_UNDEFINED;
    return claim->is_wanted && !claim->is_copied_by_cpu && !is_discarded;
}

/* A D3D12 buffer cannot be both ends of a copy, so a slice that stays in its buffer goes through a scratch buffer. */
static bool needs_scratch(const copier *c, uint32_t index)
{
    const xh_defrag_claim *claim = &c->claims[index];
    return is_copied_by_gpu(c, index) && claim->allocation->resource == claim->destination->resource &&
           c->queue->allocator->device.has_buffer_states;
}

/* Decides how a wanted move is copied, or that it cannot be, and makes its resource. */
static xh_result prepare_move(copier *c, uint32_t index)
{
    xh_defrag_claim *claim = &c->claims[index];
    const xh_allocation *allocation = claim->allocation;
    if (allocation->kind == XH_KIND_TEXTURE) {
        const xh_result result = xh_check_state(allocation, c->moves[index].state, "move.state");
        if (result != XH_OK)
            return result;
        claim->is_wanted = can_move_texture(c->queue, allocation, c->moves[index].state);
    } else if (!can_copy(c->queue, allocation)) {
        claim->is_wanted = claim->is_copied_by_cpu = is_mappable(allocation);
    }
    c->moves[index].refuse = !claim->is_wanted;
    if (!claim->is_wanted)
        return XH_OK;
    c->has_wanted = true;
    c->has_mappable |= is_mappable(allocation);
    c->scratch_bytes += needs_scratch(c, index) ? allocation->size : 0;
    return claim->destination->kind != allocation->kind ? xh_remake(allocation, claim->destination, NULL) : XH_OK;
}

/* The old resource gets its state back too, as the move may yet be given up. */
static void record_barriers(const copier *c, bool is_before)
{
    size_t count = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        if (!is_copied_by_gpu(c, i) && !c->claims[i].is_copied_by_cpu)
            continue;
        const xh_resource source = xh_resource_of(c->claims[i].allocation);
        const xh_resource destination = xh_resource_of(c->claims[i].destination);
        const bool is_texture = source.allocation->kind == XH_KIND_TEXTURE;
        const xh_state rest = is_texture ? c->moves[i].state : XH_STATE_COMMON;
        if (c->claims[i].is_copied_by_cpu) {
            if (is_before)
                c->barriers[count++] = (xh_barrier){.resource = source, .before = rest, .after = rest};
        } else if (is_before) {
            c->barriers[count++] = (xh_barrier){.resource = source, .before = rest, .after = XH_STATE_COPY_SOURCE};
            c->barriers[count++] = (xh_barrier){.resource = destination,
                                                .before = is_texture ? XH_STATE_UNDEFINED : rest,
                                                .after = XH_STATE_COPY_DESTINATION};
        } else {
            c->barriers[count++] = (xh_barrier){.resource = source, .before = XH_STATE_COPY_SOURCE, .after = rest};
            c->barriers[count++] =
                (xh_barrier){.resource = destination, .before = XH_STATE_COPY_DESTINATION, .after = rest};
        }
    }
    xh_record_barriers(c->commands, c->barriers, count);
}

static xh_byte_copy direct_copy(const xh_defrag_claim *claim)
{
    return (xh_byte_copy){xh_resource_of(claim->allocation), xh_resource_of(claim->destination),
                          xh_buffer_offset(claim->allocation), xh_buffer_offset(claim->destination),
                          claim->allocation->size};
}

/* The backend changes the buffers' states between the copy out and the copy back. */
static void record_scratch_copies(const copier *c, bool is_outward)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < c->count && offset < c->scratch_bytes; i++) {
        if (!needs_scratch(c, i))
            continue;
        xh_byte_copy copy = direct_copy(&c->claims[i]);
        *(is_outward ? &copy.destination : &copy.source) = xh_resource_of(c->defrag->scratch);
        *(is_outward ? &copy.destination_offset : &copy.source_offset) = offset;
        xh_record_byte_copy(c->commands, &copy);
        offset += copy.size;
    }
}

static void record_copies(const copier *c)
{
    record_barriers(c, true);
    record_scratch_copies(c, true);
    for (uint32_t i = 0; i < c->count; i++) {
        if (!is_copied_by_gpu(c, i) || needs_scratch(c, i))
            continue;
        const xh_byte_copy copy = direct_copy(&c->claims[i]);
        if (copy.source.allocation->kind == XH_KIND_TEXTURE)
            xh_record_texture_copy(c->commands, copy.source, copy.destination);
        else
            xh_record_byte_copy(c->commands, &copy);
    }
    record_scratch_copies(c, false);
    record_barriers(c, false);
}

static xh_result submit_copies(copier *c)
{
    xh_defrag *defrag = c->defrag;
    if (c->scratch_bytes != 0) {
        const xh_allocation_desc desc = {.placement = XH_PLACEMENT_DEDICATED, .name = "defragmentation"};
        const xh_result result =
            xh_create_buffer(defrag->allocator, &(xh_buffer_desc){.size = c->scratch_bytes}, &desc, &defrag->scratch);
        if (result != XH_OK)
            return result;
    }
    c->barriers = xh_host_allocate_array(defrag->host, c->count, 2 * sizeof *c->barriers);
    xh_result result = c->barriers != NULL ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
    xh_callback_list holds = {0};
    for (uint32_t i = 0; i < c->count && result == XH_OK; i++) {
        if (c->claims[i].is_wanted)
            result = xh_hold(c->queue, c->claims[i].allocation, XH_PENDING_MOVE_COPY, NULL, &holds);
    }
    if (result == XH_OK)
        result = xh_begin_commands(c->queue, &c->commands);
    if (result == XH_OK) {
        /* Not sooner: the calls above can run the user's callbacks, whose calls would wait for a committed move. */
        xh_commit_moves(defrag);
        record_copies(c);
        result = xh_submit_commands(c->queue, c->commands, NULL, &defrag->ticket);
    }
    xh_end_holds(defrag->ticket, &holds);
    xh_host_free(defrag->host, c->barriers);
    return result;
}

/* Once the queue is done, brings the CPU's view of a mappable destination up to date. */
static xh_result finish_on_cpu(const xh_defrag_claim *claim)
{
    const uint64_t size = claim->allocation->size;
    if (!claim->is_copied_by_cpu)
        return xh_flush_unchecked(claim->destination, 0, size, true);
    uint8_t *source = NULL;
    xh_result result = xh_reach(claim->allocation, &source);
    if (result == XH_OK)
        result = xh_flush_unchecked(claim->allocation, 0, size, true);
    if (result != XH_OK)
        return result;
    memcpy(xh_mapped_data(claim->destination), source, (size_t)size);
    return xh_flush_unchecked(claim->destination, 0, size, false);
}

xh_result xh_copy_moves(xh_defrag *defrag)
{
    copier c = {.defrag = defrag,
                .queue = defrag->desc.queue,
                .claims = defrag->claims.items,
                .moves = defrag->moves.items,
                .count = defrag->claims.count};
    xh_result result = XH_OK;
    for (uint32_t i = 0; i < c.count && result == XH_OK; i++)
        result = c.claims[i].is_wanted ? prepare_move(&c, i) : XH_OK;
    if (result == XH_OK && c.has_wanted)
        result = submit_copies(&c);
    /* The CPU is not ordered by the queue, so it must not see a new place before the copy has arrived. */
    if (result == XH_OK && c.has_mappable)
        result = xh_await(defrag->ticket, c.queue->settings.timeout_ns);
    for (uint32_t i = 0; i < c.count && c.has_mappable && result == XH_OK; i++) {
        if (c.claims[i].is_wanted && is_mappable(c.claims[i].allocation))
            result = finish_on_cpu(&c.claims[i]);
    }
    return result;
}
