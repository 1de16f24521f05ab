/* What the calls promise, with both ends on one device and one thread. */
#include "support/ends.h"

#include "common/os/platform.h"
#include "support/child.h"

static uint64_t allocation_count(const stream_end *end)
{
    return xh_get_counts(end->fixture->allocator, XH_ALL_HEAPS).allocation_count;
}

static void bad_descriptions_are_refused(fixture *r)
{
    stream_end end = open_end(r);
    char long_name[XH_MAX_STREAM_NAME + 2] = "";
    memset(long_name, 'x', XH_MAX_STREAM_NAME + 1);
    xh_sender *sender = NULL;
    xh_receiver *receiver = NULL;
#define OPEN(...) xh_open_sender(end.queue, &(xh_sender_desc){__VA_ARGS__}, &sender)
    assert_fails(OPEN(NULL), XH_ERROR_INVALID_ARGUMENT, "desc.name");
    assert_fails(OPEN(""), XH_ERROR_INVALID_ARGUMENT, "desc.name");
    assert_fails(OPEN(long_name), XH_ERROR_TOO_LARGE, "desc.name");
    assert_fails(OPEN("a", .mode = (xh_send_mode)2), XH_ERROR_INVALID_ARGUMENT, "desc.mode");
    assert_fails(OPEN("a", .slots = 1), XH_ERROR_INVALID_ARGUMENT, "desc.slots");
    assert_fails(OPEN("a", .slots = XH_MAX_STREAM_SLOTS + 1), XH_ERROR_TOO_LARGE, "desc.slots");
    assert_fails(OPEN("a", .no_copies = true, .no_sharing = true), XH_ERROR_CONFLICT, "no_copies");
    assert_fails(xh_open_sender(NULL, &(xh_sender_desc){"a"}, &sender), XH_ERROR_INVALID_ARGUMENT, "queue");
    assert_fails(xh_open_sender(end.queue, NULL, &sender), XH_ERROR_INVALID_ARGUMENT, "desc");
    assert_fails(xh_open_receiver(end.queue, NULL, &receiver), XH_ERROR_INVALID_ARGUMENT, "desc");
    assert_fails(xh_open_receiver(end.queue, &(xh_receiver_desc){long_name}, &receiver), XH_ERROR_TOO_LARGE, "name");
    assert_true(!sender && !receiver);
    xh_close_sender(NULL);
    xh_close_receiver(NULL);
    xh_cancel_send(NULL);
    assert_int_equal(xh_get_sender_links(NULL, NULL, 0), 0);
    assert_int_equal(xh_get_receiver_link(NULL).route, XH_STREAM_NO_ROUTE);
    assert_true(xh_get_sender_handle(NULL) == -1 && xh_get_receiver_handle(NULL) == -1);
    close_end(&end);
}

static void calls_out_of_turn_are_refused_and_lose_nothing(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME});
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    const xh_texture_desc pictures[5] = {picture_of(8, 8)};
    xh_stream_frame frame = {0}, held[3];
    assert_fails(xh_end_send(sender, &frame), XH_ERROR_INVALID_ARGUMENT, "xh_begin_send");
    assert_fails(xh_end_receive(receiver, &frame), XH_ERROR_INVALID_ARGUMENT, "xh_begin_receive");
    assert_fails(xh_begin_send(sender, pictures, 0, &frame), XH_ERROR_INVALID_ARGUMENT, "texture_count");
    assert_fails(xh_begin_send(sender, pictures, 5, &frame), XH_ERROR_TOO_LARGE, "texture_count");
    assert_fails(xh_begin_send(sender, pictures, 2, &frame), XH_ERROR_INVALID_ARGUMENT, "textures[1]");
    assert_fails(xh_send_copy(sender, &frame), XH_ERROR_INVALID_ARGUMENT, "texture_count");
    xh_allocation *untouched = fixture_texture(r, pictures, NULL), *buffer = fixture_buffer(r, 64, 0, NULL);
    assert_fails(xh_send_copy(sender, &(xh_stream_frame){{untouched}}), XH_ERROR_INVALID_ARGUMENT, "frame.states[0]");
    assert_fails(xh_send_copy(sender, &(xh_stream_frame){{buffer}}), XH_ERROR_INVALID_ARGUMENT, "frame.textures[0]");
    xh_free(untouched);
    xh_free(buffer);
    assert_fails(xh_wait_receivers(sender, XH_MAX_STREAM_RECEIVERS + 1, 0), XH_ERROR_TOO_LARGE, "count");

    assert_ok(xh_begin_send(sender, pictures, 1, &frame));
    draw_frame(&end, &frame);
    xh_cancel_send(sender);
    assert_ok(xh_begin_send(sender, pictures, 1, &frame));
    assert_fails(xh_begin_send(sender, pictures, 1, &frame), XH_ERROR_IN_USE, "open");
    draw_frame(&end, &frame);
    frame.states[0] = XH_STATE_DEPTH_WRITE;
    assert_fails(xh_end_send(sender, &frame), XH_ERROR_INVALID_ARGUMENT, "frame.states[0]");
    frame.states[0] = XH_STATE_RENDER_TARGET;
    const uint64_t before_ns = xh_now_ns();
    assert_ok(xh_end_send(sender, &frame));
    send_frame(&end, sender, 8, 8);
    send_frame(&end, sender, 8, 8);

    assert_ok(xh_begin_receive(receiver, PATIENCE, &held[0]));
    assert_true(held[0].number == 1 && held[0].timestamp_ns >= before_ns && held[0].timestamp_ns <= xh_now_ns());
    assert_ok(xh_begin_receive(receiver, PATIENCE, &held[1]));
    assert_fails(xh_begin_receive(receiver, PATIENCE, &held[2]), XH_ERROR_IN_USE, "open");
    for (int i = 1; i >= 0; i--) {
        check_frame(&end, &held[i]);
        assert_ok(xh_end_receive(receiver, &held[i]));
    }
    assert_int_equal(receive_frame(&end, receiver), 3);
    xh_close_receiver(receiver);
    xh_close_sender(sender);
    close_end(&end);
}

static bool is_listed(const char *name)
{
    static xh_sender_info senders[256];
    uint32_t count = 0, found = 0;
    assert_ok(xh_list_senders(senders, COUNT_OF(senders), &count));
    for (uint32_t i = 0; i < count && i < COUNT_OF(senders); i++)
        found += strcmp(senders[i].name, name) == 0 && senders[i].process_id == own_process_id();
    assert_true(found <= 1);
    return found == 1;
}

static void a_name_is_only_text_and_has_one_sender(fixture *r)
{
    static const char *const parts[][2] = {
        {"../../", ""}, {"\\\\.\\pipe\\", "/"}, {"", "%n\n*?"}, {"", " \xE2\x9C\x93\xFF"}, {"", ""}};
    stream_end end = open_end(r);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char name[XH_MAX_STREAM_NAME + 1];
        snprintf(name, sizeof name, "%s%s%s", parts[i][0], new_name().text, parts[i][1]);
        if (i + 1 == COUNT_OF(parts))
            snprintf(name, sizeof name, "%-*s", XH_MAX_STREAM_NAME, new_name().text);
        assert_false(is_listed(name));
        xh_sender *sender = open_sender(&end, (xh_sender_desc){name}), *second = NULL;
        assert_true(is_listed(name));
        if (i == 0)
            assert_fails(xh_open_sender(end.queue, &(xh_sender_desc){name}, &second), XH_ERROR_IN_USE, name);
        xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name});
        receive_up_to(&end, receiver, send_frame(&end, sender, 8, 8));
        xh_close_receiver(receiver);
        xh_close_sender(sender);
        assert_false(is_listed(name));
    }
    close_end(&end);
}

static void either_side_may_start_first_and_leave_first(fixture *r)
{
    stream_end end = open_end(r);
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        const stream_name name = new_name();
        xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text, .no_sharing = no_sharing});
        xh_stream_frame frame, held;
        assert_fails(xh_begin_receive(receiver, MILLISECOND, &frame), XH_ERROR_NO_PEER, name.text);
        for (int life = 0; life < 2; life++) {
            xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME});
            assert_fails(xh_poll_sender(sender), XH_ERROR_NO_PEER, name.text);
            send_frame(&end, sender, 16, 16);
            assert_fails(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, name.text);
            assert_ok(xh_wait_receivers(sender, 1, PATIENCE));
            for (int i = 0; i < 3; i++)
                send_frame(&end, sender, 16, 16);
            xh_close_sender(sender);
            assert_int_equal(receive_frame(&end, receiver), 2);
            assert_int_equal(receive_frame(&end, receiver), 3);
            if (life == 1)
                assert_ok(xh_end_receive(receiver, &held));
            assert_ok(xh_begin_receive(receiver, PATIENCE, &held));
            assert_fails(xh_begin_receive(receiver, XH_WAIT_FOREVER, &frame), XH_ERROR_NO_PEER, "closed");
            assert_int_equal(xh_get_receiver_link(receiver).route, XH_STREAM_NO_ROUTE);
            check_frame(&end, &held);
        }
        xh_close_receiver(receiver);
    }
    close_end(&end);
}

static void a_late_receiver_gets_the_last_frame(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    send_frame(&end, sender, 16, 16);
    send_frame(&end, sender, 16, 16);
    const xh_texture_desc too_wide = picture_of(1 << 20, 16);
    assert_int_not_equal(xh_begin_send(sender, &too_wide, 1, &(xh_stream_frame){0}), XH_OK);
    xh_receiver *receivers[4];
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        receivers[i] = open_receiver(&end, (xh_receiver_desc){name.text, .no_sharing = i % 2 == 1});
        assert_ok(xh_poll_sender(sender));
        assert_int_equal(receive_frame(&end, receivers[i]), 2);
    }
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        xh_stream_frame frame;
        assert_ok(xh_poll_sender(sender));
        assert_fails(xh_begin_receive(receivers[i], XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, "no new frame");
        xh_close_receiver(receivers[i]);
    }
    assert_fails(xh_poll_sender(sender), XH_ERROR_NO_PEER, name.text);
    xh_close_sender(sender);
    close_end(&end);
}

static void every_frame_waits_for_the_slowest_receiver(fixture *r)
{
    stream_end end = open_end(r);
    const xh_texture_desc picture = picture_of(16, 16);
    for (uint32_t slots = 0; slots <= XH_MAX_STREAM_SLOTS; slots += XH_MAX_STREAM_SLOTS) {
        const stream_name name = new_name();
        const uint32_t depth = slots != 0 ? slots : 3;
        xh_sender *sender =
            open_sender(&end, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME, slots, .timeout_ns = MILLISECOND});
        xh_receiver *fast = open_receiver(&end, (xh_receiver_desc){name.text});
        xh_receiver *slow = open_receiver(&end, (xh_receiver_desc){name.text, .no_sharing = slots != 0});
        for (uint64_t first = 1; first <= 2 * depth; first += depth) {
            for (uint32_t i = 0; i < depth; i++)
                receive_up_to(&end, fast, send_frame(&end, sender, 16, 16));
            xh_stream_frame frame;
            assert_fails(xh_begin_send(sender, &picture, 1, &frame), XH_ERROR_TIMEOUT, "behind");
            for (uint32_t i = 0; i < depth; i++)
                assert_int_equal(receive_frame(&end, slow), first + i);
        }
        xh_close_receiver(slow);
        xh_close_receiver(fast);
        xh_close_sender(sender);
    }
    close_end(&end);
}

static void slow_receivers_hold_up_nobody_and_keep_their_frames(fixture *r)
{
    stream_end end = open_end(r);
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        const stream_name name = new_name();
        xh_sender *sender =
            open_sender(&end, (xh_sender_desc){name.text, .no_sharing = no_sharing, .timeout_ns = XH_NO_WAIT});
        xh_receiver *receivers[3];
        xh_stream_frame held[4];
        for (size_t i = 0; i < COUNT_OF(receivers); i++)
            receivers[i] = open_receiver(&end, (xh_receiver_desc){name.text});
        uint64_t number = 0, most = 0;
        for (uint32_t i = 0; i < 120; i++) {
            number = send_frame(&end, sender, i < 30 ? 16 : i, 16);
            assert_int_equal(receive_frame(&end, receivers[2]), number);
            if (i < COUNT_OF(held))
                assert_ok(xh_begin_receive(receivers[i % 2], PATIENCE, &held[i]));
            most = i == 40 ? allocation_count(&end) + 2 : most;
        }
        assert_true(allocation_count(&end) <= most);
        for (size_t i = 0; i < COUNT_OF(held); i++) {
            check_frame(&end, &held[i]);
            assert_ok(xh_end_receive(receivers[i % 2], &held[i]));
        }
        /* It has too many slots to read about for the sender to have offered it the last. */
        xh_stream_frame frame;
        if (xh_begin_receive(receivers[0], XH_NO_WAIT, &frame) == XH_OK) {
            check_frame(&end, &frame);
            assert_ok(xh_end_receive(receivers[0], &frame));
        }
        assert_ok(xh_poll_sender(sender));
        receive_up_to(&end, receivers[0], number);
        for (size_t i = 0; i < COUNT_OF(receivers); i++)
            xh_close_receiver(receivers[i]);
        for (int i = 0; i < 4; i++) {
            send_frame(&end, sender, 119, 16);
            fixture_wait(r);
        }
        assert_int_equal(allocation_count(&end), 1);
        xh_close_sender(sender);
    }
    close_end(&end);
}

static void count_free(void *count, xh_allocation *texture)
{
    assert_int_equal(xh_get_info(texture).kind, XH_KIND_TEXTURE);
    ++*(uint32_t *)count;
}

static void steady_frames_allocate_nothing(fixture *r)
{
    stream_end end = open_end(r);
    for (int kind = 0; kind < 4; kind++) {
        const stream_name name = new_name();
        uint32_t frees = 0;
        xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, (xh_send_mode)(kind % 2)});
        xh_receiver *receiver = open_receiver(
            &end, (xh_receiver_desc){name.text, .no_sharing = kind >= 2, .on_free = count_free, .context = &frees});
        uint32_t frames_with_host_calls = 0;
        uint64_t allocations = 0;
        for (int i = 0; i < 60; i++) {
            const int64_t host_calls = r->host.calls;
            allocations = i == 10 ? allocation_count(&end) : allocations;
            receive_up_to(&end, receiver, send_frame(&end, sender, 32, 32));
            frames_with_host_calls += i >= 10 && r->host.calls != host_calls;
        }
        /* The queue keeps a list for each submit in flight, and how many those are depends on the GPU's pace. So
         * a frame now and then adds one, but only until there are enough. */
        assert_in_range(frames_with_host_calls, 0, 20);
        assert_int_equal(allocation_count(&end), allocations);
        assert_int_equal(frees, 0);
        const bool shares = xh_get_receiver_link(receiver).route == XH_STREAM_SHARED;
        xh_close_receiver(receiver);
        assert_int_equal(frees, shares ? 4 : 1);
        xh_close_sender(sender);
    }
    close_end(&end);
}

/* It is a race on vkd3d, whose fences can still be behind when the release after them is seen to be over. */
static void a_closed_senders_textures_go_with_no_other_call(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    for (uint32_t round = 0; round < 100; round++) {
        xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
        xh_stream_frame frame, none;
        assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
        send_frame(&end, sender, 16, 16);
        xh_close_sender(sender);
        assert_ok(xh_begin_receive(receiver, PATIENCE, &frame));
        assert_int_equal(xh_begin_receive(receiver, PATIENCE, &none), XH_ERROR_NO_PEER);
        assert_ok(xh_end_receive(receiver, &frame));
        const uint64_t deadline_ns = xh_deadline_after(PATIENCE);
        while (allocation_count(&end) > 0) {
            assert_true(xh_time_until(deadline_ns) > 0);
            assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &none), XH_ERROR_NO_PEER);
        }
    }
    xh_close_receiver(receiver);
    close_end(&end);
}

static void an_upload_fills_a_frame(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = end.queue}, &uploader));
    for (uint8_t i = 0; i < 6; i++) {
        const uint8_t sent[8] = {i, 1, 2, 3, 4, 5, 6, i};
        uint8_t received[8] = {0};
        xh_stream_frame frame;
        xh_ticket ticket;
        assert_ok(xh_begin_send(sender, &(xh_texture_desc){2, 1, .format = XH_FORMAT_RGBA8_UNORM}, 1, &frame));
        assert_ok(xh_upload_texture(uploader, frame.textures[0], NULL, sent, sizeof sent));
        if (i % 2 == 0)
            assert_ok(xh_submit_uploads(uploader, NULL));
        assert_ok(xh_end_send(sender, &frame));
        assert_ok(xh_begin_receive(receiver, PATIENCE, &frame));
        assert_ok(xh_read_back_texture(uploader, frame.textures[0], NULL, received, sizeof received));
        assert_ok(xh_submit_uploads(uploader, &ticket));
        assert_ok(xh_end_receive(receiver, &frame));
        assert_ok(xh_wait_ticket(ticket, PATIENCE));
        assert_memory_equal(received, sent, sizeof sent);
    }
    xh_destroy_uploader(uploader);
    xh_close_receiver(receiver);
    xh_close_sender(sender);
    close_end(&end);
}

static void a_cancelled_frame_outlasts_its_transfers_and_then_goes(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    uint32_t frees = 0;
    xh_sender *sender = NULL;
    assert_ok(
        xh_open_sender(end.queue, &(xh_sender_desc){name.text, .on_free = count_free, .context = &frees}, &sender));
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = end.queue}, &uploader));
    for (uint32_t round = 0; round < 20; round++) {
        const bool is_staged = round % 2 == 1;
        xh_stream_frame frame;
        xh_staging staging;
        assert_ok(xh_begin_send(sender, &(xh_texture_desc){2, 1, .format = XH_FORMAT_RGBA8_UNORM}, 1, &frame));
        assert_ok(is_staged ? xh_stage_texture(uploader, frame.textures[0], NULL, &staging)
                            : xh_upload_texture(uploader, frame.textures[0], NULL, "8 bytes", 8));
        const uint64_t with_frame = allocation_count(&end);
        xh_cancel_send(sender);
        for (int call = 0; is_staged && call < 3; call++) {
            assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);
            fixture_wait(r);
            assert_int_equal(frees, round);
        }
        if (is_staged)
            xh_cancel_staging(&staging);
        const uint64_t deadline_ns = xh_deadline_after(PATIENCE);
        while (frees == round) {
            assert_true(xh_time_until(deadline_ns) > 0);
            assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);
        }
        assert_int_equal(allocation_count(&end), with_frame - 1);
    }
    xh_destroy_uploader(uploader);
    xh_close_sender(sender);
    close_end(&end);
}

static void expect_writes_refused(xh_uploader *uploader, xh_allocation *texture, xh_allocation *source)
{
    static const uint8_t texels[8 * 8 * 4];
    const xh_texture_transfer to = {.before = XH_STATE_READ};
    xh_staging staging;
    assert_int_equal(xh_upload_texture(uploader, texture, &to, texels, sizeof texels), XH_ERROR_IN_USE);
    assert_int_equal(xh_stage_texture(uploader, texture, &to, &staging), XH_ERROR_IN_USE);
    assert_int_equal(xh_copy_texture(uploader, texture, &to, source, NULL), XH_ERROR_IN_USE);
}

static void no_transfer_changes_a_frame_that_has_gone_out(fixture *r)
{
    static const uint8_t texels[8 * 8 * 4];
    stream_end end = open_end(r);
    const xh_texture_desc picture = picture_of(8, 8);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = end.queue}, &uploader));
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        xh_allocation *own = NULL;
        assert_ok(xh_create_texture(r->allocator, &picture, &(xh_allocation_desc){.name = "own"}, &own));
        assert_ok(xh_upload_texture(uploader, own, NULL, texels, sizeof texels));
        const stream_name name = new_name();
        xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, .no_sharing = no_sharing});
        xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
        for (int i = 0; i < 5; i++) {
            xh_stream_frame frame;
            xh_staging staging;
            assert_ok(xh_begin_send(sender, &picture, 1, &frame));
            xh_allocation *sent = frame.textures[0];
            draw_frame(&end, &frame);
            assert_ok(xh_stage_texture(uploader, sent, NULL, &staging));
            assert_fails(xh_end_send(sender, &frame), XH_ERROR_IN_USE, "open staging");
            xh_cancel_staging(&staging);
            assert_ok(xh_end_send(sender, &frame));
            expect_writes_refused(uploader, sent, own);
            assert_ok(xh_begin_receive(receiver, PATIENCE, &frame));
            expect_writes_refused(uploader, frame.textures[0], own);
            assert_contains(xh_last_error(), "belongs to a stream");
            assert_ok(xh_submit_uploads(uploader, NULL));
            check_frame(&end, &frame);
            assert_ok(xh_end_receive(receiver, &frame));
        }
        xh_free(own);
        xh_close_receiver(receiver);
        xh_close_sender(sender);
    }
    xh_destroy_uploader(uploader);
    close_end(&end);
}

static void a_receiver_past_the_limit_waits_its_turn(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    xh_receiver *receivers[XH_MAX_STREAM_RECEIVERS + 1];
    for (size_t i = 0; i < COUNT_OF(receivers); i++) {
        receivers[i] = open_receiver(&end, (xh_receiver_desc){name.text});
        assert_ok(xh_poll_sender(sender));
    }
    xh_receiver *extra = receivers[XH_MAX_STREAM_RECEIVERS];
    xh_stream_frame frame;
    assert_int_equal(xh_get_sender_links(sender, NULL, 0), XH_MAX_STREAM_RECEIVERS);
    assert_fails(xh_begin_receive(extra, PATIENCE, &frame), XH_ERROR_TOO_MANY_OBJECTS, "16 receivers");
    xh_close_receiver(receivers[0]);
    assert_fails(xh_begin_receive(extra, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, "no call");
    const uint64_t number = send_frame(&end, sender, 8, 8);
    for (size_t i = 1; i < COUNT_OF(receivers); i++) {
        receive_up_to(&end, receivers[i], number);
        xh_close_receiver(receivers[i]);
    }
    xh_close_sender(sender);
    close_end(&end);
}

/* An event loop: it calls a side only when that side's handle is ready. */
static xh_result receive_by_handles(xh_sender *sender, xh_receiver *receiver, xh_stream_frame *frame)
{
    xh_result result = XH_ERROR_TIMEOUT;
    const uint64_t deadline_ns = xh_deadline_after(PATIENCE);
    while ((result == XH_ERROR_TIMEOUT || (sender && result == XH_ERROR_NO_PEER)) && xh_time_until(deadline_ns) > 0) {
        if (sender && wait_for_handle(xh_get_sender_handle(sender), 0))
            (void)xh_poll_sender(sender);
        if (wait_for_handle(xh_get_receiver_handle(receiver), MILLISECOND))
            result = xh_begin_receive(receiver, XH_NO_WAIT, frame);
    }
    return result;
}

static void expect_quiet(xh_sender *sender, xh_receiver *receiver)
{
    xh_stream_frame frame;
    for (int i = 0; i < 3; i++) {
        assert_ok(xh_poll_sender(sender));
        assert_int_equal(xh_begin_receive(receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT);
    }
#ifndef _WIN32 /* where they also go off by the clock */
    assert_false(wait_for_handle(xh_get_receiver_handle(receiver), 2 * MILLISECOND));
    assert_false(wait_for_handle(xh_get_sender_handle(sender), 2 * MILLISECOND));
#endif
}

static void the_handles_drive_an_event_loop(fixture *r)
{
    stream_end end = open_end(r);
    for (int mode = XH_SEND_LATEST; mode <= XH_SEND_EVERY_FRAME; mode++) {
        const stream_name name = new_name();
        xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
        xh_stream_frame frame;
        assert_int_equal(receive_by_handles(NULL, receiver, &frame), XH_ERROR_NO_PEER);
        xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, (xh_send_mode)mode, .no_gpu_wait = true});
        while (xh_get_sender_links(sender, NULL, 0) == 0) {
            assert_true(wait_for_handle(xh_get_receiver_handle(receiver), PATIENCE));
            (void)xh_begin_receive(receiver, XH_NO_WAIT, &frame);
            assert_true(wait_for_handle(xh_get_sender_handle(sender), PATIENCE));
            (void)xh_poll_sender(sender);
        }
        for (int burst = 0; burst < 4; burst++) {
            send_frame(&end, sender, 16, 16);
            const uint64_t last = send_frame(&end, sender, 16, 16);
            for (uint64_t number = 0; number < last;) {
                assert_ok(receive_by_handles(sender, receiver, &frame));
                number = frame.number;
                check_frame(&end, &frame);
                assert_ok(xh_end_receive(receiver, &frame));
            }
            if (burst % 2 == 1)
                expect_quiet(sender, receiver);
        }
        xh_close_sender(sender);
        assert_int_equal(receive_by_handles(NULL, receiver, &frame), XH_ERROR_NO_PEER);
        xh_close_receiver(receiver);
    }
    close_end(&end);
}

static void a_receiver_that_slept_through_resizes_catches_up_by_the_handles(fixture *r)
{
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    (void)xh_get_sender_handle(sender);
    uint64_t last = 0;
    for (uint32_t i = 0; i < 30; i++)
        last = send_frame(&end, sender, 8 + i, 8);
    fixture_wait(r);
    assert_ok(xh_poll_sender(sender));
    for (uint64_t number = 0; number < last;) {
        xh_stream_frame frame;
        assert_ok(receive_by_handles(sender, receiver, &frame));
        number = frame.number;
        check_frame(&end, &frame);
        assert_ok(xh_end_receive(receiver, &frame));
    }
    xh_close_receiver(receiver);
    xh_close_sender(sender);
    close_end(&end);
}

STREAM_MAIN(VULKAN_TEST(bad_descriptions_are_refused), FIXTURE_TEST(calls_out_of_turn_are_refused_and_lose_nothing),
            VULKAN_TEST(a_name_is_only_text_and_has_one_sender),
            FIXTURE_TEST(either_side_may_start_first_and_leave_first),
            FIXTURE_TEST(a_late_receiver_gets_the_last_frame), FIXTURE_TEST(every_frame_waits_for_the_slowest_receiver),
            FIXTURE_TEST(slow_receivers_hold_up_nobody_and_keep_their_frames),
            FIXTURE_TEST(steady_frames_allocate_nothing), FIXTURE_TEST(an_upload_fills_a_frame),
            VULKAN_TEST(a_receiver_past_the_limit_waits_its_turn), FIXTURE_TEST(the_handles_drive_an_event_loop),
            FIXTURE_TEST(no_transfer_changes_a_frame_that_has_gone_out),
            FIXTURE_TEST(a_closed_senders_textures_go_with_no_other_call),
            FIXTURE_TEST(a_cancelled_frame_outlasts_its_transfers_and_then_goes),
            VULKAN_TEST(a_receiver_that_slept_through_resizes_catches_up_by_the_handles))
