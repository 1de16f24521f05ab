#include "common/stream/textures.h"

#include "common/allocation/pending.h"
#include "common/pool/label.h"
#include "common/queue/resource_state.h"
#include "common/share/dma_buf.h"
#include "common/share/handover.h"
#include "common/util/error.h"

static void discard_set(xh_texture_set *set)
{
    for (uint32_t i = 0; i < set->count; i++)
        xh_free(set->textures[i]);
    *set = (xh_texture_set){0};
}

/* Dedicated, so that defragmentation leaves them alone and a resize gives their memory back. */
static xh_result create_set(const xh_endpoint *end, const xh_frame_shape *shape, bool is_shared, xh_texture_set *set)
{
    const xh_allocation_desc desc = {.placement = XH_PLACEMENT_DEDICATED, .shared = is_shared, .name = end->name};
    *set = (xh_texture_set){.count = shape->count};
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < shape->count; i++)
        result = xh_create_texture(end->allocator, &shape->textures[i], &desc, &set->textures[i]);
    if (result != XH_OK)
        discard_set(set);
    return result;
}

xh_result xh_create_private_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set)
{
    return create_set(end, shape, false, set);
}

static xh_result export_or_discard(xh_texture_set *set, xh_share_record *records)
{
    xh_result result = XH_OK;
    uint32_t exported = 0;
    for (; result == XH_OK && exported < set->count; exported++)
        result = xh_export(set->textures[exported], &records[exported]);
    if (result != XH_OK) {
        while (exported > 0)
            xh_close_record(&records[--exported]);
        discard_set(set);
    }
    return result;
}

xh_result xh_create_shared_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                               xh_share_record *records)
{
    const xh_result result = create_set(end, shape, true, set);
    return result == XH_OK ? export_or_discard(set, records) : result;
}

xh_result xh_create_dma_buf_set(const xh_endpoint *end, const xh_frame_shape *shape, xh_texture_set *set,
                                xh_share_record *records)
{
    /* Any GPU can reach host memory, and few can reach another's own. */
    const xh_allocation_desc desc = {.location = XH_LOCATION_HOST, .name = end->name};
    *set = (xh_texture_set){.count = shape->count, .is_internal = true};
    for (uint32_t i = 0; i < shape->count; i++) {
        /* Receivers only read, and not every GPU can draw into a linear image. */
        xh_texture_desc texture = shape->textures[i];
        texture.usage &= ~(uint32_t)XH_TEXTURE_RENDER_TARGET;
        const xh_result result = xh_create_linear_dma_buf(end->allocator, &texture, &desc, &set->textures[i]);
        if (result != XH_OK) {
            discard_set(set);
            return result;
        }
    }
    return export_or_discard(set, records);
}

xh_result xh_import_set(const xh_endpoint *end, const xh_share_record *records, uint32_t count, xh_texture_set *set)
{
    *set = (xh_texture_set){.count = count};
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < count; i++)
        result = xh_import(end->allocator, &records[i], &(xh_allocation_desc){.name = end->name}, &set->textures[i]);
    if (result != XH_OK)
        discard_set(set);
    return result;
}

static void note_ticket(xh_texture_set *set, xh_ticket ticket)
{
    if (ticket.queue != NULL) {
        set->ticket = ticket;
        set->has_users_work = false;
    }
}

xh_result xh_cover_users_work(const xh_endpoint *end, xh_texture_set *set)
{
    xh_ticket ticket = {0};
    const xh_result result = set->has_users_work ? xh_signal_queue(end->queue, &ticket) : XH_OK;
    note_ticket(set, ticket);
    return result;
}

/* A free that is put off waits for the next call on the queue, which an idle stream never makes. The ticket does not
 * rule that out: it knows nothing of a cancelled frame's transfers, and on vkd3d it can be the Vulkan queue's, and pass
 * before D3D12 reports the lists ahead of it. */
bool xh_is_set_idle(const xh_endpoint *end, xh_texture_set *set)
{
    bool is_idle = xh_cover_users_work(end, set) == XH_OK && xh_poll_ticket(set->ticket);
    for (uint32_t i = 0; is_idle && i < set->count; i++)
        is_idle = !xh_has_unfinished_work(set->textures[i]);
    return is_idle;
}

void xh_protect_set(const xh_texture_set *set, bool is_protected)
{
    for (uint32_t i = 0; i < set->count; i++)
        xh_set_read_only(set->textures[i], is_protected);
}

void xh_free_set(const xh_endpoint *end, xh_texture_set *set)
{
    xh_protect_set(set, false);
    xh_drain(set->ticket);
    for (uint32_t i = 0; end->on_free != NULL && !set->is_internal && i < set->count; i++)
        end->on_free(end->context, set->textures[i]);
    discard_set(set);
}

xh_state xh_nameable_state(const xh_endpoint *end, xh_state state)
{
    return xh_can_name_state(end->queue, state) ? state : XH_STATE_COMMON;
}

static xh_state last_state(const xh_allocation *texture)
{
    const xh_state noted = xh_noted_state(texture);
    return noted != XH_STATE_AUTO ? noted : XH_STATE_UNDEFINED;
}

void xh_record_transitions(xh_commands *commands, const xh_texture_set *set, const xh_state *before,
                           const xh_state *after)
{
    xh_barrier barriers[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < set->count; i++) {
        barriers[i] =
            (xh_barrier){xh_resource_of(set->textures[i]),
                         .before = before != NULL ? before[i] : last_state(set->textures[i]), .after = after[i]};
    }
    xh_record_barriers(commands, barriers, set->count);
}

xh_result xh_submit_for_set(xh_commands *commands, xh_texture_set *set, const xh_state *states)
{
    xh_ticket ticket;
    const xh_result result = xh_submit_commands(commands->queue, commands, NULL, &ticket);
    note_ticket(set, ticket);
    for (uint32_t i = 0; result == XH_OK && i < set->count; i++)
        xh_note_state(set->textures[i], states[i]);
    return result;
}

/* Null `states` means where they were last left. */
static xh_result hand_over(const xh_endpoint *end, xh_texture_set *set, const xh_state *states,
                           xh_handover_desc handover, xh_handover direction)
{
    xh_handover_item items[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < handover.item_count; i++)
        items[i] = (xh_handover_item){set->textures[i], states != NULL ? states[i] : last_state(set->textures[i])};
    handover.items = items;
    xh_ticket ticket = {0};
    const xh_result result = handover.fence != NULL ? xh_release(end->queue, &handover)
                                                    : xh_start_handover(end->queue, &handover, direction, &ticket);
    if (result == XH_OK && handover.fence != NULL)
        ticket = handover.fence->release_ticket;
    note_ticket(set, ticket);
    if (result == XH_OK)
        set->is_released = direction == XH_HANDOVER_RELEASE;
    return result;
}

xh_result xh_take_set(const xh_endpoint *end, xh_texture_set *set, const xh_state *states)
{
    if (set->is_released)
        return hand_over(end, set, states, (xh_handover_desc){.item_count = set->count}, XH_HANDOVER_ACQUIRE);
    xh_commands *commands = NULL;
    const xh_result result = xh_begin_commands(end->queue, &commands);
    if (result != XH_OK)
        return result;
    xh_record_transitions(commands, set, NULL, states);
    return xh_submit_for_set(commands, set, states);
}

xh_result xh_release_set(const xh_endpoint *end, xh_texture_set *set, xh_fence *fence, uint64_t value)
{
    const xh_handover_desc handover = {.item_count = set->is_released ? 0 : set->count, .fence = fence, .value = value};
    return hand_over(end, set, NULL, handover, XH_HANDOVER_RELEASE);
}

xh_result xh_copy_and_release(const xh_endpoint *end, xh_texture_set *source, xh_texture_set *destination)
{
    xh_state reading[XH_MAX_FRAME_TEXTURES], writing[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++) {
        reading[i] = XH_STATE_COPY_SOURCE;
        writing[i] = XH_STATE_COPY_DESTINATION;
    }
    xh_commands *commands = NULL;
    xh_result result = xh_take_set(end, destination, writing);
    if (result == XH_OK && source->is_released)
        result = xh_take_set(end, source, reading);
    if (result == XH_OK)
        result = xh_begin_commands(end->queue, &commands);
    if (result != XH_OK)
        return result;
    xh_record_transitions(commands, source, NULL, reading);
    for (uint32_t i = 0; i < source->count; i++)
        xh_record_texture_copy(commands, xh_resource_of(source->textures[i]), xh_resource_of(destination->textures[i]));
    result = xh_submit_for_set(commands, source, reading);
    if (result != XH_OK)
        return result;
    destination->ticket = source->ticket;
    result = xh_release_set(end, destination, NULL, 0);
    source->ticket = destination->ticket;
    return result;
}

void xh_lend_set(xh_texture_set *set, xh_loan *loan, xh_stream_frame *frame)
{
    set->has_users_work = true;
    loan->set = set;
    frame->texture_count = set->count;
    for (uint32_t i = 0; i < set->count; i++) {
        frame->textures[i] = set->textures[i];
        frame->states[i] = loan->states[i] = xh_noted_state(set->textures[i]);
        /* So that the user's uploads and readbacks need name no state. */
        (void)xh_set_texture_state(set->textures[i], loan->states[i]);
    }
}

xh_result xh_ready_texture(const xh_endpoint *end, const xh_allocation *texture)
{
    const xh_result result = xh_check_usable(texture);
    if (result != XH_OK || !xh_may_have_pending(texture, xh_load_u32(&texture->status)))
        return result;
    return xh_finish_pending(texture, XH_PENDING_ANY_ACCESS, &end->queue->executor);
}

xh_result xh_check_frame_state(const xh_endpoint *end, const xh_allocation *texture, xh_state state, uint32_t index)
{
    xh_result result = xh_check_state(texture, state, "it");
    if (result == XH_OK && (state == XH_STATE_AUTO || state == XH_STATE_UNDEFINED))
        result = XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "it must name the state that %s is in", xh_label_of(texture));
    if (result == XH_OK && !xh_can_name_state(end->queue, state))
        result = XH_FAIL(XH_ERROR_UNSUPPORTED, "it is %d, which this type of queue cannot handle", (int)state);
    return result == XH_OK ? XH_OK : XH_FAIL(result, "frame.states[%" PRIu32 "]: %s", index, xh_last_error());
}

xh_result xh_end_loan(const xh_endpoint *end, xh_loan *loan, const xh_stream_frame *frame)
{
    for (uint32_t i = 0; i < loan->set->count; i++) {
        xh_allocation *texture = loan->set->textures[i];
        /* Its commit would write into a frame that has gone out. */
        if (xh_has_pending(texture, XH_PENDING_STAGING))
            return XH_FAIL(XH_ERROR_IN_USE,
                           "frame.textures[%" PRIu32 "] has an open staging: commit or cancel it first", i);
        xh_result result = xh_ready_texture(end, texture);
        const bool is_named = frame->states[i] != loan->states[i] && frame->states[i] != XH_STATE_AUTO;
        const xh_state state = is_named ? frame->states[i] : xh_noted_state(texture);
        if (result == XH_OK)
            result = xh_check_frame_state(end, texture, state, i);
        if (result != XH_OK)
            return result;
        xh_note_state(texture, state);
        /* If the call fails later and is repeated, the texture may have left that state. */
        loan->states[i] = frame->states[i];
    }
    return XH_OK;
}
