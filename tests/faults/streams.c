/* Streams, with each driver call, system call and host allocation failed in turn. A stream keeps the slots that a
 * failed call did create, and may drop a receiver, who then comes back. So a step here need not leave all as it was: it
 * must fail only when struck, frames must get through afterwards, and in the end nothing may be left. */
#include "support/sweep.h"

#include "support/child.h"
#if XH_VULKAN
#include "sim/vulkan.h"
#endif

#define PATIENCE_NS UINT64_C(60000000000)

typedef struct stream {
    xh_send_mode mode;
    bool no_sharing;
    bool crosses_gpus;
    char name[64];
    xh_sender *sender;
    xh_receiver *receiver;
} stream;

static bool must_try_again(scene *s, xh_result result, const char *call, uint32_t attempt)
{
    /* This ends a fault that has struck. */
    (void)must_repeat(s, XH_OK, call);
    if (result != XH_OK && (!has_struck(s) || attempt > 0 || xh_last_error()[0] == '\0') && !s->device.driver->lost)
        fail_msg("%s gave %s: %s", call, xh_result_name(result), xh_last_error());
    return result != XH_OK && !s->device.driver->lost;
}

#define TRY(s, call)                                                                                                   \
    do {                                                                                                               \
        for (uint32_t attempt = 0; !(s)->device.driver->lost; attempt++) {                                             \
            begin_step(s);                                                                                             \
            if (!must_try_again((s), (call), #call, attempt))                                                          \
                break;                                                                                                 \
        }                                                                                                              \
        if ((s)->device.driver->lost)                                                                                  \
            return;                                                                                                    \
    } while (0)

/* A receiver that was dropped gets no frame, which is no failure of this call. */
static xh_result receive(const scene *s, xh_receiver *receiver, xh_stream_frame *frame)
{
    const xh_result result = xh_begin_receive(receiver, has_struck(s) ? 5000000 : 200000000, frame);
    const bool was_dropped = result == XH_ERROR_TIMEOUT || result == XH_ERROR_PEER_LOST;
    return was_dropped && has_struck(s) ? XH_OK : result;
}

static xh_result poll_sender(const scene *s, xh_sender *sender)
{
    const xh_result result = xh_poll_sender(sender);
    return (result == XH_ERROR_NO_PEER || result == XH_ERROR_PEER_LOST) && has_struck(s) ? XH_OK : result;
}

/* Sets *has_arrived if the receiver got this very frame. */
static void pass_frame(scene *s, stream *it, uint32_t width, bool is_copy, bool *has_arrived)
{
    static uint8_t mark;
    const xh_texture_desc picture = {.width = width, .height = 8, .format = XH_FORMAT_RGBA8_UNORM};
    xh_stream_frame frame = {{s->held[0]}, {XH_STATE_READ}, .data = {++mark}};
    *has_arrived = false;
    if (is_copy) {
        TRY(s, xh_send_copy(it->sender, &frame));
    } else {
        TRY(s, xh_begin_send(it->sender, &picture, 1, &frame));
        frame.data[0] = mark;
        TRY(s, xh_end_send(it->sender, &frame));
    }
    /* The simulated GPU works only when it is waited for. */
    xh_ticket ticket;
    TRY(s, xh_signal_queue(s->queue, &ticket));
    TRY(s, xh_wait_ticket(ticket, PATIENCE_NS));
    TRY(s, poll_sender(s, it->sender));
    do {
        TRY(s, receive(s, it->receiver, &frame));
        if (frame.texture_count == 0)
            return;
        *has_arrived = frame.data[0] == mark;
        assert_true(!*has_arrived || xh_get_texture_desc(frame.textures[0]).width == width);
        TRY(s, xh_end_receive(it->receiver, &frame));
    } while (!*has_arrived);
}

static void open_stream(scene *s, stream *it)
{
    sim_fixture *other = s->device.peer ? s->device.peer : &s->device;
    uint32_t count = 0;
#if XH_VULKAN
    /* An allocator reads the UUID once. */
    if (it->crosses_gpus)
        ((sim_vk *)other->native)->config.uuid++;
#endif
    TRY(s, other->api->create_allocator(other, &s->settings, &s->peer));
    TRY(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    TRY(s, other->api->create_queue(other, s->peer, false, &s->second_queue));
    TRY(s, xh_open_sender(s->queue, &(xh_sender_desc){it->name, it->mode, 2}, &it->sender));
    TRY(s, xh_list_senders(NULL, 0, &count));
    TRY(s, xh_wait_receivers(it->sender, 0, XH_NO_WAIT));
    TRY(s,
        xh_open_receiver(s->second_queue, &(xh_receiver_desc){it->name, .no_sharing = it->no_sharing}, &it->receiver));
}

static void add_own_texture(scene *s)
{
    const xh_texture_desc picture = {.width = 4, .height = 8, .format = XH_FORMAT_RGBA8_UNORM};
    static const uint8_t texels[4 * 8 * 4];
    TRY(s, xh_create_texture(s->allocator, &picture, NULL, &s->held[0]));
    TRY(s, xh_create_uploader(&(xh_uploader_desc){.queue = s->queue}, &s->uploader));
    TRY(s, xh_upload_texture(s->uploader, s->held[0], NULL, texels, sizeof texels));
    TRY(s, xh_submit_uploads(s->uploader, NULL));
}

static void play(scene *s, stream it)
{
    snprintf(it.name, sizeof it.name, "faults-%u", (unsigned)own_process_id());
    open_stream(s, &it);
    bool has_arrived = false;
    /* The fourth frame takes the first one's slot again. */
    for (int i = 0; i < (it.no_sharing ? 2 : 4) && !s->device.driver->lost; i++) {
        pass_frame(s, &it, 8, false, &has_arrived);
        assert_true(has_arrived || has_struck(s));
    }
    assert_true(!it.crosses_gpus || has_struck(s) || xh_get_receiver_link(it.receiver).route == XH_STREAM_DMA_BUF);
    if (it.no_sharing && !s->device.driver->lost)
        add_own_texture(s);
    has_arrived = false;
    for (int i = 0; i < 4 && !has_arrived && !s->device.driver->lost; i++)
        pass_frame(s, &it, 4, it.no_sharing, &has_arrived);
    assert_true(has_arrived || s->device.driver->lost);
    end_lasting_fault(s);
    xh_close_sender(it.sender);
    xh_close_receiver(it.receiver);
}

static void play_shared(scene *s)
{
    play(s, (stream){XH_SEND_LATEST});
}

static void play_pages(scene *s)
{
    play(s, (stream){XH_SEND_EVERY_FRAME, .no_sharing = true});
}

static void play_dma_bufs(scene *s)
{
    /* The first three devices meet each kind of fault once. */
    if (s->device.has_dma_bufs && s->device.index < 3)
        play(s, (stream){XH_SEND_EVERY_FRAME, .crosses_gpus = true});
}

static void frames_in_dma_bufs(void **state)
{
    (void)state;
    sweep(play_dma_bufs, NULL);
}

static void frames_on_the_best_route(void **state)
{
    (void)state;
    sweep_pairs(play_shared, 3);
}

static void frames_through_host_pages(void **state)
{
    (void)state;
    sweep_pairs(play_pages, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(frames_on_the_best_route),
                                       cmocka_unit_test(frames_through_host_pages),
                                       cmocka_unit_test(frames_in_dma_bufs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
