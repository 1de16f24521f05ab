/* The library's own copies: on the queue where it can, and by the CPU for mappable memory that the GPU cannot copy. */
#include <string.h>

#include "common/allocation/mapping.h"
#include "common/defrag/defrag.h"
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
    uint64_t detour_bytes;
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

/* A D3D12 buffer cannot be both ends of a copy, so a slice that stays in its buffer goes by way of another. */
static bool takes_detour(const copier *c, uint32_t index)
{
    const xh_defrag_claim *claim = &c->claims[index];
    return is_copied_by_gpu(c, index) && claim->allocation->resource == claim->twin->resource &&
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
    c->detour_bytes += takes_detour(c, index) ? allocation->size : 0;
    return claim->twin->kind != allocation->kind ? xh_remake(allocation, claim->twin, NULL) : XH_OK;
}

/* The old resource gets its state back too, as the move may yet be given up. */
static void record_barriers(const copier *c, bool is_before)
{
    size_t count = 0;
    for (uint32_t i = 0; i < c->count; i++) {
        if (!is_copied_by_gpu(c, i) && !c->claims[i].is_copied_by_cpu)
            continue;
        const xh_resource source = xh_resource_of(c->claims[i].allocation);
        const xh_resource twin = xh_resource_of(c->claims[i].twin);
        const bool is_texture = source.allocation->kind == XH_KIND_TEXTURE;
        const xh_state rest = is_texture ? c->moves[i].state : XH_STATE_COMMON;
        if (c->claims[i].is_copied_by_cpu) {
            if (is_before)
                c->barriers[count++] = (xh_barrier){.resource = source, .before = rest, .after = rest};
        } else if (is_before) {
            c->barriers[count++] = (xh_barrier){.resource = source, .before = rest, .after = XH_STATE_COPY_SOURCE};
            c->barriers[count++] = (xh_barrier){
                .resource = twin, .before = is_texture ? XH_STATE_UNDEFINED : rest, .after = XH_STATE_COPY_DESTINATION};
        } else {
            c->barriers[count++] = (xh_barrier){.resource = source, .before = XH_STATE_COPY_SOURCE, .after = rest};
            c->barriers[count++] = (xh_barrier){.resource = twin, .before = XH_STATE_COPY_DESTINATION, .after = rest};
        }
    }
    xh_record_barriers(c->commands, c->barriers, count);
}

static xh_byte_copy direct_copy(const xh_defrag_claim *claim)
{
    return (xh_byte_copy){xh_resource_of(claim->allocation), xh_resource_of(claim->twin),
                          xh_buffer_offset(claim->allocation), xh_buffer_offset(claim->twin), claim->allocation->size};
}

/* The backend changes the buffers' states between the two legs. */
static void record_detours(const copier *c, bool is_outward)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < c->count && offset < c->detour_bytes; i++) {
        if (!takes_detour(c, i))
            continue;
        xh_byte_copy copy = direct_copy(&c->claims[i]);
        *(is_outward ? &copy.destination : &copy.source) = xh_resource_of(c->defrag->detour);
        *(is_outward ? &copy.destination_offset : &copy.source_offset) = offset;
        xh_record_byte_copy(c->commands, &copy);
        offset += copy.size;
    }
}

static void record_copies(const copier *c)
{
    record_barriers(c, true);
    record_detours(c, true);
    for (uint32_t i = 0; i < c->count; i++) {
        if (!is_copied_by_gpu(c, i) || takes_detour(c, i))
            continue;
        const xh_byte_copy copy = direct_copy(&c->claims[i]);
        if (copy.source.allocation->kind == XH_KIND_TEXTURE)
            xh_record_texture_copy(c->commands, copy.source, copy.destination);
        else
            xh_record_byte_copy(c->commands, &copy);
    }
    record_detours(c, false);
    record_barriers(c, false);
}

static xh_result submit_copies(copier *c)
{
    xh_defrag *defrag = c->defrag;
    if (c->detour_bytes != 0) {
        const xh_allocation_desc desc = {.placement = XH_PLACEMENT_DEDICATED, .name = "defragmentation"};
        const xh_result result =
            xh_create_buffer(defrag->allocator, &(xh_buffer_desc){.size = c->detour_bytes}, &desc, &defrag->detour);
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
        /* Only now, as all that came before can call the user's code, and that crossheap. */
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
        return xh_flush_unchecked(claim->twin, 0, size, true);
    uint8_t *source = NULL;
    xh_result result = xh_reach(claim->allocation, &source);
    if (result == XH_OK)
        result = xh_flush_unchecked(claim->allocation, 0, size, true);
    if (result != XH_OK)
        return result;
    memcpy(xh_mapped_data(claim->twin), source, (size_t)size);
    return xh_flush_unchecked(claim->twin, 0, size, false);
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
