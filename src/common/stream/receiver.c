/* The receiver's public calls. A frame goes to the user only once the CPU has seen that it is whole. So the queue never
 * waits for the sender, and a sender that dies in the middle of a frame leaves nothing torn. */
#include "common/stream/receiver.h"

#include <string.h>

#include "common/stream/receiver_link.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"

/* How often it looks for a sender, and for the death of one whose fence it waits on. */
#define RETRY_NS UINT64_C(20000000)

xh_result xh_open_receiver(xh_queue *queue, const xh_receiver_desc *desc, xh_receiver **receiver)
{
    if (receiver == NULL)
        return XH_FAIL_NULL("receiver");
    *receiver = NULL;
    if (desc == NULL)
        return XH_FAIL_NULL("desc");
    xh_endpoint end;
    const xh_endpoint_desc common = {desc->name, desc->no_copies, desc->no_sharing, desc->on_free, desc->context};
    xh_result result = xh_open_endpoint(queue, &common, &end);
    if (result != XH_OK)
        return result;
    xh_receiver *made = xh_host_allocate(end.host, sizeof *made);
    if (made == NULL) {
        xh_close_endpoint(&end);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->end = end;
    result = xh_join_sender(made);
    if (result != XH_OK && result != XH_ERROR_NO_PEER) {
        xh_close_receiver(made);
        return result;
    }
    *receiver = made;
    return XH_OK;
}

static void set_state(const xh_receiver_slot *slot, xh_slot_state state)
{
    if (slot != NULL && slot->entry != NULL)
        xh_store_u64(&slot->entry->status, xh_slot_status(slot->sequence, state));
}

void xh_close_receiver(xh_receiver *receiver)
{
    if (receiver == NULL)
        return;
    if (receiver->slots != NULL)
        xh_drain_endpoint(&receiver->end);
    /* The textures of an open frame were never released, so the sender must not use those again. */
    set_state(receiver->claimed, XH_SLOT_FREE);
    set_state(receiver->ended[0], XH_SLOT_FREE);
    set_state(receiver->ended[1], XH_SLOT_FREE);
    xh_leave_sender(receiver, XH_OK);
    xh_free_receiver_slots(receiver);
    xh_close_endpoint(&receiver->end);
    xh_host_free(receiver->end.host, receiver);
}

/* Gives the oldest ended frame's slot back to the sender, once the queue has finished with it. */
static xh_result return_ended(xh_receiver *receiver, uint64_t timeout_ns)
{
    const xh_receiver_slot *slot = receiver->ended[0];
    if (slot == NULL)
        return XH_OK;
    const xh_result result = xh_wait_ticket(xh_has_pages(slot) ? slot->pages.ticket : slot->set.ticket, timeout_ns);
    if (result == XH_OK) {
        set_state(slot, XH_SLOT_FREE);
        receiver->ended[0] = receiver->ended[1];
        receiver->ended[1] = NULL;
    }
    return result;
}

/* Choosing a frame. */

typedef struct progress {
    uint64_t told;      /* the sender has said that frames up to here are whole */
    uint64_t signalled; /* its GPU has, which counts only for shared textures */
} progress;

typedef struct offer {
    xh_receiver_slot *slot;
    uint64_t sequence;
    bool is_whole;
} offer;

static offer offer_of(xh_receiver_slot *slot, uint64_t sequence, progress done)
{
    return (offer){slot, sequence, sequence <= done.told || (!xh_has_pages(slot) && sequence <= done.signalled)};
}

/* The newest whole frame, or failing that the one that will be whole first. */
static bool is_better(offer candidate, offer best)
{
    if (best.slot == NULL || candidate.is_whole != best.is_whole)
        return best.slot == NULL || candidate.is_whole;
    return candidate.is_whole == (candidate.sequence > best.sequence);
}

static offer find_best_offer(const xh_receiver *receiver, progress done)
{
    offer best =
        receiver->claimed != NULL ? offer_of(receiver->claimed, receiver->claimed->sequence, done) : (offer){0};
    for (xh_receiver_slot *slot = receiver->slots; slot != NULL; slot = slot->next) {
        if (slot->entry == NULL || xh_is_slot_held(receiver, slot))
            continue;
        /* The status comes first: if it is still the same when it is claimed, so was the rest. */
        const uint64_t status = xh_load_u64(&slot->entry->status);
        const offer candidate = offer_of(slot, xh_sequence_in(status), done);
        const bool is_in_turn = receiver->mode == XH_SEND_LATEST
                                    ? candidate.sequence > receiver->sequence
                                    : xh_load_u64(&slot->entry->previous) == receiver->sequence;
        if (xh_state_in(status) == XH_SLOT_POSTED && xh_load_u64(&slot->entry->serial) == slot->serial && is_in_turn &&
            is_better(candidate, best))
            best = candidate;
    }
    return best;
}

/* Claims the best frame even if it is not whole yet, or a fast sender could take each one back before it was. Gives
 * whether it is whole. */
static bool claim_frame(xh_receiver *receiver, progress done)
{
    for (int attempt = 0; attempt < XH_SLOT_TABLE_SIZE; attempt++) {
        const offer best = find_best_offer(receiver, done);
        if (best.slot == receiver->claimed)
            return best.is_whole;
        const uint64_t posted = xh_slot_status(best.sequence, XH_SLOT_POSTED);
        const uint64_t held = xh_slot_status(best.sequence, XH_SLOT_HELD);
        if (xh_compare_exchange_u64(&best.slot->entry->status, posted, held) == posted) {
            set_state(receiver->claimed, XH_SLOT_FREE);
            receiver->claimed = best.slot;
            best.slot->sequence = best.sequence;
            return best.is_whole;
        }
    }
    return false;
}

static uint64_t read_fence(xh_receiver *receiver)
{
    uint64_t value = 0;
    if (receiver->fence == NULL || receiver->control_page.data == NULL)
        return 0;
    /* Windows sets the fences of a dead process to UINT64_MAX, whatever became of its work. */
    if (xh_get_fence_value(receiver->fence, &value) == XH_OK && value != UINT64_MAX)
        return value;
    xh_give_up_fence(receiver);
    return 0;
}

/* XH_OK once `claimed` is a whole frame. XH_ERROR_TIMEOUT, with no message, if there is none yet. */
static xh_result look_for_frame(xh_receiver *receiver, bool asks_for_wake, progress *done)
{
    xh_result result = receiver->connection.is_open ? XH_OK : xh_join_sender(receiver);
    if (result != XH_OK)
        return result == XH_ERROR_NO_PEER ? XH_ERROR_TIMEOUT : result;
    /* A driver may signal the fence when it drops a dead process's work, so its value counts only if the sender was
     * still there afterwards. */
    done->signalled = read_fence(receiver);
    result = xh_read_sender(receiver);
    if (result != XH_OK)
        return result;
    if (receiver->farewell != XH_OK)
        done->signalled = 0;
    if (receiver->control_page.data != NULL) {
        if (asks_for_wake)
            (void)xh_exchange_u32(&xh_receivers_control(receiver)->wake_receiver, 1);
        done->told = xh_load_u64(&xh_receivers_control(receiver)->finished);
        if (claim_frame(receiver, *done) && receiver->claimed->entry != NULL)
            return XH_OK;
    }
    result = receiver->farewell;
    if (result == XH_OK)
        return XH_ERROR_TIMEOUT;
    xh_leave_sender(receiver, XH_OK);
    receiver->has_failed_to_import = false;
    return XH_FAIL(result, "the sender of \"%s\" %s", receiver->end.name, receiver->farewell_reason.text);
}

/* Waiting. */

static bool waits_for_gpu(const xh_receiver *receiver, const xh_receiver_slot *slot)
{
    return slot != NULL && receiver->fence != NULL && !xh_has_pages(slot);
}

static void sleep_for_frame(xh_receiver *receiver, uint64_t left_ns)
{
    if (!waits_for_gpu(receiver, receiver->claimed)) {
        xh_wait_on(&receiver->end.waiter, receiver->connection.is_open ? left_ns : xh_min(left_ns, RETRY_NS));
        return;
    }
    const xh_result result = xh_wait_fence(receiver->fence, receiver->claimed->sequence, xh_min(left_ns, RETRY_NS));
    if (result != XH_OK && result != XH_ERROR_TIMEOUT)
        xh_give_up_fence(receiver);
}

/* Sets off the user's handle for the work that the sender will not announce. */
static void schedule_next_call(const xh_receiver *receiver, progress done)
{
    const xh_waiter *waiter = &receiver->end.waiter;
    const offer next = find_best_offer(receiver, done);
    if (!receiver->connection.is_open)
        xh_set_alarm(waiter, RETRY_NS);
    else if (next.is_whole || receiver->farewell != XH_OK)
        xh_set_alarm(waiter, 0);
    else if (waits_for_gpu(receiver, next.slot))
        xh_set_alarm(waiter, XH_GPU_POLL_NS);
}

/* Frames. */

static xh_result open_frame(xh_receiver *receiver, xh_open_frame *open, xh_stream_frame *frame)
{
    const xh_endpoint *end = &receiver->end;
    xh_receiver_slot *carrier = receiver->claimed;
    xh_receiver_slot *textures = carrier;
    xh_state states[XH_MAX_FRAME_TEXTURES];
    for (uint32_t i = 0; i < XH_MAX_FRAME_TEXTURES; i++)
        states[i] = xh_nameable_state(end, XH_STATE_READ);
    xh_result result = xh_has_pages(carrier) ? xh_get_own_textures(receiver, &carrier->shape, &textures) : XH_OK;
    if (result == XH_OK)
        result = xh_has_pages(carrier) ? xh_start_upload(end, &carrier->shape, &carrier->pages, &textures->set, states)
                                       : xh_take_set(end, &carrier->set, states);
    if (result != XH_OK)
        return result;
    const xh_frame_label *label = &carrier->entry->label;
    *frame = (xh_stream_frame){.number = label->number, .timestamp_ns = label->timestamp_ns};
    memcpy(frame->data, label->data, sizeof frame->data);
    *open = (xh_open_frame){carrier, textures};
    xh_protect_set(&textures->set, true);
    xh_lend_set(&textures->set, &open->loan, frame);
    carrier->is_open = textures->is_open = true;
    receiver->claimed = NULL;
    receiver->sequence = carrier->sequence;
    receiver->link = carrier->link;
    receiver->link.gpu_fence &= receiver->fence != NULL;
    return XH_OK;
}

static xh_result explain_timeout(const xh_receiver *receiver)
{
    if (!receiver->connection.is_open)
        return XH_FAIL(XH_ERROR_NO_PEER, "this user has no sender named \"%s\"", receiver->end.name);
    return XH_FAIL(XH_ERROR_TIMEOUT, "the sender of \"%s\", in process %" PRIu32 ", %s", receiver->end.name,
                   receiver->connection.process_id,
                   receiver->control_page.data == NULL ? "has made no call since this receiver came"
                   : receiver->claimed != NULL         ? "has not finished its frame"
                                                       : "has sent no new frame");
}

xh_result xh_begin_receive(xh_receiver *receiver, uint64_t timeout_ns, xh_stream_frame *frame)
{
    if (receiver == NULL || frame == NULL)
        return XH_FAIL_NULL(receiver == NULL ? "receiver" : "frame");
    xh_open_frame *open = &receiver->open[receiver->open[0].carrier != NULL];
    if (open->carrier != NULL)
        return XH_FAIL(XH_ERROR_IN_USE, "%d frames are open: call xh_end_receive first", XH_MAX_OPEN_FRAMES);
    *frame = (xh_stream_frame){0};
    const uint64_t deadline_ns = xh_deadline_after(timeout_ns);
    xh_result result = XH_OK;
    progress done = {0};
    for (bool may_sleep = receiver->end.has_given_handle;; may_sleep = true) {
        (void)return_ended(receiver, 0);
        xh_collect_receiver_slots(receiver);
        if (may_sleep)
            xh_set_alarm(&receiver->end.waiter, UINT64_MAX);
        done = (progress){0};
        result = look_for_frame(receiver, may_sleep, &done);
        const uint64_t left_ns = result == XH_ERROR_TIMEOUT ? xh_time_until(deadline_ns) : 0;
        if (left_ns == 0)
            break;
        if (may_sleep)
            sleep_for_frame(receiver, left_ns);
    }
    if (result == XH_OK)
        result = open_frame(receiver, open, frame);
    else if (result == XH_ERROR_TIMEOUT)
        result = explain_timeout(receiver);
    if (receiver->end.has_given_handle)
        schedule_next_call(receiver, done);
    return result;
}

xh_result xh_end_receive(xh_receiver *receiver, xh_stream_frame *frame)
{
    if (receiver == NULL || frame == NULL)
        return XH_FAIL_NULL(receiver == NULL ? "receiver" : "frame");
    xh_open_frame *open = receiver->open;
    while (open < receiver->open + XH_MAX_OPEN_FRAMES &&
           (open->carrier == NULL || open->textures->set.textures[0] != frame->textures[0]))
        open++;
    if (open == receiver->open + XH_MAX_OPEN_FRAMES)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "frame is not one that xh_begin_receive has opened on this receiver");
    xh_receiver_slot *carrier = open->carrier;
    xh_result result = xh_end_loan(&receiver->end, &open->loan, frame);
    const uint64_t timeout_ns = receiver->end.queue->settings.timeout_ns;
    if (result == XH_OK && receiver->ended[1] != NULL)
        result = return_ended(receiver, timeout_ns);
    if (result == XH_OK && !xh_has_pages(carrier))
        result = xh_release_set(&receiver->end, &carrier->set, NULL, 0);
    if (result != XH_OK)
        return result;
    carrier->is_open = open->textures->is_open = false;
    *open = (xh_open_frame){0};
    *frame = (xh_stream_frame){0};
    /* No thread watches the queue, so a slot goes back only in a call, and the sender has room for one that is late.
     * The release is submitted before this wait so that the GPU does not run dry: it would turn to the sender's
     * device, and each such switch costs far more than a frame's hand-over. A wait that fails is left to the next call.
     */
    receiver->ended[receiver->ended[0] != NULL] = carrier;
    if (receiver->ended[1] != NULL)
        (void)return_ended(receiver, timeout_ns);
    set_state(carrier, XH_SLOT_ENDED);
    if (carrier->entry != NULL)
        xh_wake_sender(receiver);
    return XH_OK;
}

xh_stream_link xh_get_receiver_link(const xh_receiver *receiver)
{
    return receiver != NULL ? receiver->link : (xh_stream_link){0};
}

xh_os_handle xh_get_receiver_handle(xh_receiver *receiver)
{
    return receiver != NULL ? xh_give_handle(&receiver->end) : -1;
}
