/* The sender's public calls. */
#include "common/stream/sender.h"

#include <string.h>

#include "common/allocation/pending.h"
#include "common/queue/hold.h"
#include "common/queue/resource_state.h"
#include "common/share/share.h"
#include "common/stream/sender_links.h"
#include "common/stream/sender_post.h"
#include "common/stream/sender_slots.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"

enum {
    DEFAULT_SLOTS = 3,
    FINISH_ATTEMPTS = 8, /* when closing, which cannot fail */
};

static xh_result check_desc(const xh_sender_desc *desc)
{
    if (desc == NULL)
        return XH_FAIL_NULL("desc");
    if ((uint32_t)desc->mode > XH_SEND_EVERY_FRAME)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.mode is %d, which is no xh_send_mode", (int)desc->mode);
    if (desc->slots == 1 || desc->slots > XH_MAX_STREAM_SLOTS)
        return XH_FAIL(desc->slots == 1 ? XH_ERROR_INVALID_ARGUMENT : XH_ERROR_TOO_LARGE,
                       "desc.slots is %" PRIu32 ", and must be from 2 to %d", desc->slots, XH_MAX_STREAM_SLOTS);
    return XH_OK;
}

xh_result xh_open_sender(xh_queue *queue, const xh_sender_desc *desc, xh_sender **sender)
{
    if (sender == NULL)
        return XH_FAIL_NULL("sender");
    *sender = NULL;
    xh_endpoint end;
    xh_result result = check_desc(desc);
    if (result == XH_OK) {
        const xh_endpoint_desc common = {desc->name, desc->no_copies, desc->no_sharing, desc->on_free, desc->context};
        result = xh_open_endpoint(queue, &common, &end);
    }
    if (result != XH_OK)
        return result;
    xh_sender *made = xh_host_allocate(end.host, sizeof *made);
    if (made == NULL) {
        xh_close_endpoint(&end);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->end = end;
    made->mode = desc->mode;
    made->depth = desc->slots != 0 ? desc->slots : DEFAULT_SLOTS;
    made->no_gpu_wait = desc->no_gpu_wait;
    made->timeout_ns = xh_timeout_or_default(desc->timeout_ns);
    result = xh_listen(end.name, &made->end.waiter, &made->listener);
    if (result == XH_OK)
        *sender = made;
    else
        xh_close_sender(made);
    return result;
}

void xh_close_sender(xh_sender *sender)
{
    if (sender == NULL)
        return;
    xh_cancel_send(sender);
    if (sender->slot_end > 0)
        xh_drain_endpoint(&sender->end);
    for (int attempt = 0; sender->in_flight_count > 0 && attempt < FINISH_ATTEMPTS; attempt++)
        (void)xh_finish_frames(sender, 0, XH_WAIT_FOREVER);
    /* Those that have only just connected get a goodbye too, and then find no sender. */
    if (sender->listener.is_open)
        (void)xh_serve_links(sender);
    xh_close_listener(&sender->listener);
    xh_free_slots(sender);
    xh_close_links(sender);
    xh_close_endpoint(&sender->end);
    xh_host_free(sender->end.host, sender);
}

/* Waiting. */

/* From here on, whatever a receiver does makes the waiter ready. */
static void ask_for_wakes(const xh_sender *sender)
{
    XH_EACH_LINK (i, sender->mode == XH_SEND_EVERY_FRAME ? sender->admitted : 0)
        (void)xh_exchange_u32(&xh_control_of(&sender->links[i])->wake_sender, 1);
}

/* Nothing tells the user's handle of the GPU's progress, so it goes off by the clock while that matters. */
static void watch_queue(const xh_sender *sender, bool is_full)
{
    if (sender->end.has_given_handle && (is_full || xh_is_awaited(sender)))
        xh_set_alarm(&sender->end.waiter, XH_GPU_POLL_NS);
}

typedef xh_result sender_step(xh_sender *sender, void *context);

/* Serves the receivers and repeats a step, for as long as that gives XH_ERROR_TIMEOUT and there is time. */
static xh_result repeat(xh_sender *sender, uint64_t timeout_ns, sender_step *step, void *context)
{
    const uint64_t deadline_ns = xh_deadline_after(timeout_ns);
    for (bool is_armed = sender->end.has_given_handle;; is_armed = true) {
        if (is_armed)
            xh_set_alarm(&sender->end.waiter, UINT64_MAX);
        const xh_result served = xh_serve_links(sender);
        if (is_armed)
            ask_for_wakes(sender);
        xh_result result = xh_finish_frames(sender, sender->depth, 0);
        if (result == XH_OK)
            result = step(sender, context);
        xh_collect_slots(sender);
        const uint64_t left_ns = result == XH_ERROR_TIMEOUT ? xh_time_until(deadline_ns) : 0;
        const bool is_full = sender->in_flight_count == sender->depth;
        if (left_ns == 0 || served != XH_OK) {
            watch_queue(sender, is_full);
            return result == XH_ERROR_TIMEOUT && served != XH_OK ? served : result;
        }
        if (is_full || xh_is_awaited(sender))
            (void)xh_finish_frames(sender, sender->in_flight_count - 1, left_ns);
        else if (is_armed)
            xh_wait_on(&sender->end.waiter, left_ns);
    }
}

/* Frames. */

static xh_result check_room(const xh_sender *sender)
{
    if (sender->in_flight_count == sender->depth)
        return XH_FAIL(XH_ERROR_TIMEOUT, "the queue has yet to finish the last %" PRIu32 " frames", sender->depth);
    XH_EACH_LINK (i, sender->mode == XH_SEND_EVERY_FRAME ? sender->admitted : 0) {
        if (xh_backlog_of(sender, i) >= sender->depth)
            return XH_FAIL(XH_ERROR_TIMEOUT, "the receiver in process %" PRIu32 " is %" PRIu32 " frames behind",
                           sender->links[i].connection.process_id, sender->depth);
    }
    return XH_OK;
}

/* Gives null if none is free. The answers to requests come in later calls, so that no receiver holds up the sender. */
static xh_sender_slot *find_supplied_slot(xh_sender *sender, uint32_t receivers)
{
    const uint32_t wanted = xh_slots_wanted(sender, receivers);
    const uint32_t count = xh_count_slots(sender, XH_SLOT_SUPPLIED_TEXTURES);
    xh_sender_slot *slot = xh_find_free_slot(sender, XH_SLOT_SUPPLIED_TEXTURES);
    xh_request_slots(sender, count < wanted ? wanted - count : slot == NULL);
    if (slot != NULL)
        xh_retire_slots(sender, XH_SLOT_OWN_TEXTURES);
    return slot;
}

static xh_result choose_slot(xh_sender *sender, void *context)
{
    xh_sender_slot **slot = context;
    const xh_result result = check_room(sender);
    if (result != XH_OK)
        return result;
    uint32_t receivers = 0;
    bool has_supplier = false;
    bool must_be_supplied = false;
    XH_EACH_LINK (i, sender->admitted) {
        const xh_link *link = &sender->links[i];
        receivers += link->shares;
        if (xh_supplies_now(sender, link)) {
            has_supplier = true;
            must_be_supplied |=
                sender->mode == XH_SEND_EVERY_FRAME &&
                (!xh_allows_copies(sender, link) || xh_check_host_frame(&sender->end, &sender->shape) != XH_OK);
        }
    }
    if (!has_supplier)
        xh_retire_slots(sender, XH_SLOT_SUPPLIED_TEXTURES);
    *slot = has_supplier ? find_supplied_slot(sender, receivers) : NULL;
    if (*slot != NULL)
        return XH_OK;
    if (must_be_supplied)
        return XH_FAIL(XH_ERROR_TIMEOUT, "a receiver has yet to create the textures");
    return xh_get_slot(sender, XH_SLOT_OWN_TEXTURES, receivers, slot);
}

static xh_state state_for_writing(const xh_texture_desc *texture)
{
    if ((texture->usage & XH_TEXTURE_RENDER_TARGET) != 0)
        return XH_STATE_RENDER_TARGET;
    if ((texture->usage & XH_TEXTURE_DEPTH_STENCIL) != 0)
        return XH_STATE_DEPTH_WRITE;
    return (texture->usage & XH_TEXTURE_STORAGE) != 0 ? XH_STATE_STORAGE : XH_STATE_COPY_DESTINATION;
}

static void set_shape(xh_sender *sender, const xh_frame_shape *shape)
{
    if (xh_is_same_shape(shape, &sender->shape))
        return;
    sender->shape = *shape;
    for (int kind = XH_SLOT_OWN_TEXTURES; kind <= XH_SLOT_PAGES; kind++)
        xh_retire_slots(sender, (xh_slot_kind)kind);
}

static xh_result begin_frame(xh_sender *sender, const xh_frame_shape *shape, bool is_for_copy, xh_stream_frame *frame)
{
    if (sender->open != NULL)
        return XH_FAIL(XH_ERROR_IN_USE, "a frame is open: call xh_end_send or xh_cancel_send first");
    set_shape(sender, shape);
    xh_sender_slot *slot = NULL;
    xh_result result = repeat(sender, sender->timeout_ns, choose_slot, &slot);
    /* New receivers still get the last frame. After a timeout, textures of the new shape may be on their way. */
    if (result != XH_OK && result != XH_ERROR_TIMEOUT && sender->last != NULL)
        set_shape(sender, &sender->last->shape);
    if (result != XH_OK)
        return result;
    xh_state states[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < shape->count; i++)
        states[i] = xh_nameable_state(&sender->end,
                                      is_for_copy ? XH_STATE_COPY_DESTINATION : state_for_writing(&shape->textures[i]));
    slot->frame_number = 0;
    if (sender->last == slot)
        sender->last = NULL;
    result = xh_take_set(&sender->end, &slot->set, states);
    if (result != XH_OK) {
        slot->is_retired = true; /* its barriers may have run in part */
        return result;
    }
    sender->open = slot;
    *frame = (xh_stream_frame){.number = sender->label.number + 1};
    xh_protect_set(&slot->set, false);
    xh_lend_set(&slot->set, &sender->loan, frame);
    return XH_OK;
}

xh_result xh_begin_send(xh_sender *sender, const xh_texture_desc *textures, uint32_t texture_count,
                        xh_stream_frame *frame)
{
    if (sender == NULL || frame == NULL)
        return XH_FAIL_NULL(sender == NULL ? "sender" : "frame");
    if (sender->open == NULL)
        *frame = (xh_stream_frame){0};
    xh_frame_shape shape;
    const xh_result result = xh_describe_frame(textures, texture_count, &shape);
    return result == XH_OK ? begin_frame(sender, &shape, false, frame) : result;
}

/* The frame is on its way whatever this gives, and a later call takes up what it leaves. */
static void see_frame_off(xh_sender *sender)
{
    if (!sender->no_gpu_wait && xh_is_awaited(sender))
        (void)xh_finish_frames(sender, 0, sender->end.queue->settings.timeout_ns);
    watch_queue(sender, false);
}

xh_result xh_end_send(xh_sender *sender, xh_stream_frame *frame)
{
    if (sender == NULL || frame == NULL)
        return XH_FAIL_NULL(sender == NULL ? "sender" : "frame");
    xh_sender_slot *slot = sender->open;
    if (slot == NULL || frame->textures[0] != slot->set.textures[0])
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "frame is not one that xh_begin_send has opened on this sender");
    xh_frame_label label = {sender->label.number + 1, frame->timestamp_ns != 0 ? frame->timestamp_ns : xh_now_ns()};
    memcpy(label.data, frame->data, sizeof label.data);
    xh_result result = xh_end_loan(&sender->end, &sender->loan, frame);
    if (result == XH_OK)
        result = xh_post_frame(sender, slot, &label);
    if (result != XH_OK)
        return result;
    xh_protect_set(&slot->set, true);
    sender->label = label;
    sender->last = slot;
    sender->open = NULL;
    *frame = (xh_stream_frame){0};
    see_frame_off(sender);
    return XH_OK;
}

void xh_cancel_send(xh_sender *sender)
{
    if (sender == NULL || sender->open == NULL)
        return;
    /* Transfers that cannot be submitted now keep the textures until they are over. */
    for (uint32_t i = 0; i < sender->open->set.count; i++)
        (void)xh_ready_texture(&sender->end, sender->open->set.textures[i]);
    /* Nobody has said which states the textures are in now, so they are not used again. */
    sender->open->is_retired = true;
    sender->open = NULL;
}

/* Copies of the user's textures. */

static xh_result describe_source(const xh_sender *sender, const xh_stream_frame *frame, xh_texture_set *source,
                                 xh_state *states, xh_frame_shape *shape)
{
    uint32_t count = frame->texture_count;
    while (frame->texture_count == 0 && count < XH_MAX_FRAME_TEXTURES && frame->textures[count] != NULL)
        count++;
    xh_texture_desc descs[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < xh_min(count, XH_MAX_FRAME_TEXTURES); i++) {
        xh_allocation *texture = frame->textures[i];
        xh_result result = xh_check_handle(texture, "send");
        if (result == XH_OK && (texture->kind != XH_KIND_TEXTURE || xh_allocator_of(texture) != sender->end.allocator))
            result = XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "it is no texture of the queue's allocator");
        for (uint32_t earlier = 0; result == XH_OK && earlier < i; earlier++)
            result = frame->textures[earlier] != texture ? XH_OK : XH_FAIL(XH_ERROR_CONFLICT, "it is there twice");
        if (result == XH_OK)
            result = xh_check_copy(sender->end.queue, texture, false);
        if (result == XH_OK)
            result = xh_ready_texture(&sender->end, texture);
        if (result != XH_OK)
            return XH_FAIL(result, "frame.textures[%" PRIu32 "]: %s", i, xh_last_error());
        states[i] = frame->states[i] != XH_STATE_AUTO ? frame->states[i] : xh_known_state(texture);
        result = xh_check_frame_state(&sender->end, texture, states[i], i);
        if (result != XH_OK)
            return result;
        descs[i] = xh_get_texture_desc(texture);
        source->textures[source->count++] = texture;
    }
    return xh_describe_frame(descs, count, shape);
}

static xh_result submit_copies(const xh_sender *sender, xh_texture_set *source, const xh_state *states)
{
    xh_commands *commands = NULL;
    const xh_result result = xh_begin_commands(sender->end.queue, &commands);
    if (result != XH_OK)
        return result;
    xh_state during[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++)
        during[i] = XH_STATE_COPY_SOURCE;
    xh_record_transitions(commands, source, states, during);
    for (uint32_t i = 0; i < source->count; i++)
        xh_record_texture_copy(commands, xh_resource_of(source->textures[i]),
                               xh_resource_of(sender->open->set.textures[i]));
    xh_record_transitions(commands, source, during, states);
    return xh_submit_for_set(commands, source, states);
}

/* The user may free or defragment the textures as soon as the call returns. */
static xh_result copy_textures(const xh_sender *sender, xh_texture_set *source, const xh_state *states)
{
    xh_callback_list holds = {0};
    xh_result result = XH_OK;
    for (uint32_t i = 0; i < source->count; i++) {
        (void)xh_begin_access(source->textures[i], true);
        if (result == XH_OK)
            result = xh_hold(sender->end.queue, source->textures[i], XH_PENDING_SUBMITTED, NULL, &holds);
    }
    if (result == XH_OK)
        result = submit_copies(sender, source, states);
    for (uint32_t i = 0; i < source->count; i++)
        xh_end_access(source->textures[i], true);
    xh_end_holds(source->ticket, &holds);
    return result;
}

xh_result xh_send_copy(xh_sender *sender, const xh_stream_frame *frame)
{
    if (sender == NULL || frame == NULL)
        return XH_FAIL_NULL(sender == NULL ? "sender" : "frame");
    xh_texture_set source = {0};
    xh_state states[XH_MAX_FRAME_TEXTURES] = {XH_STATE_AUTO};
    xh_frame_shape shape;
    xh_stream_frame copy;
    xh_result result = describe_source(sender, frame, &source, states, &shape);
    if (result == XH_OK)
        result = begin_frame(sender, &shape, true, &copy);
    if (result != XH_OK)
        return result;
    copy.timestamp_ns = frame->timestamp_ns;
    memcpy(copy.data, frame->data, sizeof copy.data);
    result = copy_textures(sender, &source, states);
    if (result == XH_OK)
        result = xh_end_send(sender, &copy);
    xh_cancel_send(sender);
    return result;
}

/* Receivers. */

static xh_result look_for_receivers(xh_sender *sender, void *context)
{
    xh_sender_slot *last = sender->last;
    if (sender->mode == XH_SEND_LATEST && sender->open == NULL && last != NULL &&
        xh_is_same_shape(&last->shape, &sender->shape) && sender->in_flight_count < sender->depth) {
        const xh_result result = xh_post_frame(sender, last, &sender->label);
        if (result != XH_OK)
            return result;
        see_frame_off(sender);
    }
    return xh_count_links(sender->admitted) >= *(const uint32_t *)context ? XH_OK : XH_ERROR_TIMEOUT;
}

xh_result xh_wait_receivers(xh_sender *sender, uint32_t count, uint64_t timeout_ns)
{
    if (sender == NULL)
        return XH_FAIL_NULL("sender");
    if (count > XH_MAX_STREAM_RECEIVERS)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "count is %" PRIu32 ", and a sender takes up to %d receivers", count,
                       XH_MAX_STREAM_RECEIVERS);
    const xh_result result = repeat(sender, timeout_ns, look_for_receivers, &count);
    if (result != XH_ERROR_TIMEOUT)
        return result;
    return XH_FAIL(XH_ERROR_NO_PEER, "the stream \"%s\" has %" PRIu32 " receivers, not %" PRIu32, sender->end.name,
                   xh_count_links(sender->admitted), count);
}

xh_result xh_poll_sender(xh_sender *sender)
{
    const xh_result result = xh_wait_receivers(sender, 1, XH_NO_WAIT);
    if ((result != XH_OK && result != XH_ERROR_NO_PEER) || sender->losses == 0)
        return result;
    if (--sender->losses > 0 && sender->end.has_given_handle)
        xh_set_alarm(&sender->end.waiter, 0);
    return XH_FAIL(XH_ERROR_PEER_LOST, "a receiver of \"%s\" has died, or broken the protocol", sender->end.name);
}

uint32_t xh_get_sender_links(const xh_sender *sender, xh_stream_link *links, uint32_t capacity)
{
    uint32_t count = 0;
    XH_EACH_LINK (i, sender != NULL ? sender->admitted : 0) {
        if (links != NULL && count < capacity)
            links[count] = xh_describe_link(&sender->links[i]);
        count++;
    }
    return count;
}

xh_os_handle xh_get_sender_handle(xh_sender *sender)
{
    return sender != NULL ? xh_give_handle(&sender->end) : -1;
}
