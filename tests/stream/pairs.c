/* Two devices in one process: each pair of APIs, on each route. The test's own device sends. */
#include "support/ends.h"

typedef struct pair {
    stream_end from, to;
    stream_name name;
    xh_sender *sender;
    xh_receiver *receiver;
} pair;

static void join(pair *p, xh_sender_desc sender, xh_receiver_desc receiver)
{
    p->name = new_name();
    sender.name = receiver.name = p->name.text;
    p->sender = open_sender(&p->from, sender);
    p->receiver = open_receiver(&p->to, receiver);
}

static void part(pair *p)
{
    xh_close_sender(p->sender);
    xh_close_receiver(p->receiver);
    assert_int_equal(xh_get_counts(p->from.fixture->allocator, XH_ALL_HEAPS).allocation_count, 0);
    assert_int_equal(xh_get_counts(p->to.fixture->allocator, XH_ALL_HEAPS).allocation_count, 0);
}

static bool imports_pages(const stream_end *end)
{
    return end->fixture->vulkan && (end->fixture->vulkan->features & VULKAN_HOST_POINTERS) != 0;
}

/* Wine reports no external buffers of any kind, whatever the driver. */
static bool is_known_to_import(const stream_end *end)
{
    return !under_wine() && end->fixture->vulkan->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
}

/* As on Windows, where D3D12 cannot open Vulkan's memory. */
static bool receiver_creates(const pair *p)
{
    return p->from.fixture->vulkan && p->to.fixture->d3d12 && !shares_through_vulkan(p->to.fixture);
}

static void expect_route(const pair *p, bool shares, const char *reason)
{
    xh_stream_link links[2] = {xh_get_receiver_link(p->receiver)};
    assert_int_equal(xh_get_sender_links(p->sender, &links[1], 1), 1);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(links[i].route == XH_STREAM_SHARED, shares);
        /* A GPU's driver with the extension may still refuse shared pages, and then the reason says so. */
        if (!shares && imports_pages(&p->from) && imports_pages(&p->to) &&
            (links[i].route == XH_STREAM_HOST_PAGES || (is_known_to_import(&p->from) && is_known_to_import(&p->to)))) {
            assert_int_equal(links[i].route, XH_STREAM_HOST_PAGES);
        } else if (!shares) {
            assert_int_equal(links[i].route, XH_STREAM_COPIES);
            assert_contains(links[i].reason, "import host pages");
        }
        assert_int_equal(links[i].receiver_creates, shares && receiver_creates(p));
        assert_contains(links[i].reason, reason);
    }
    assert_int_equal(links[0].route, links[1].route);
    assert_int_equal(links[0].gpu_fence, links[1].gpu_fence);
}

static void stream_with_resizes(const pair *p, bool is_every_frame)
{
    static const uint32_t sizes[][2] = {{64, 48}, {301, 7}, {64, 48}, {5, 130}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        /* The last of these finds frames of the size before still on their way. */
        for (int burst = 1; burst <= 3; burst++) {
            uint64_t number = 0;
            for (int sent = 0; sent < burst; sent++)
                number = send_frame(&p->from, p->sender, sizes[(i + (sent == 2)) % 4][0], sizes[i][1]);
            for (int left = burst - 1; is_every_frame && left >= 0; left--)
                assert_int_equal(receive_frame(&p->to, p->receiver), number - (uint64_t)left);
            if (!is_every_frame)
                receive_up_to(&p->to, p->receiver, number);
        }
    }
    for (int i = 0; i < 8; i++)
        receive_up_to(&p->to, p->receiver, send_frame(&p->from, p->sender, 32, 32));
}

static void stream_in_both_modes(pair *p, bool no_sharing, bool shares, const char *reason)
{
    for (int mode = XH_SEND_LATEST; mode <= XH_SEND_EVERY_FRAME; mode++) {
        join(p, (xh_sender_desc){.mode = (xh_send_mode)mode, .no_sharing = no_sharing && mode == 0},
             (xh_receiver_desc){.no_sharing = no_sharing && mode == 1});
        stream_with_resizes(p, mode == XH_SEND_EVERY_FRAME);
        expect_route(p, shares, reason);
        xh_share_support support = {0};
        const xh_texture_desc picture = picture_of(32, 32);
        if (shares)
            assert_ok(xh_can_share_texture(p->from.fixture->allocator, p->to.fixture->allocator, &picture, &support));
        assert_int_equal(xh_get_receiver_link(p->receiver).gpu_fence, support.gpu_fence);
        part(p);
    }
}

static void send_layers_mips_and_depth(pair *p, bool no_sharing)
{
    const xh_texture_desc textures[] = {
        picture_of(70, 50),
        {.width = 70, .height = 50, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL},
        {.width = 37, .height = 20, .layers = 3, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RG16_UINT},
        {.width = 9, .height = 5, .depth = 6, .mips = 2, .format = XH_FORMAT_R8_UNORM},
    };
    join(p, (xh_sender_desc){.no_sharing = no_sharing}, (xh_receiver_desc){0});
    for (uint64_t round = 1; round <= 3; round++) {
        xh_stream_frame frame;
        assert_ok(xh_begin_send(p->sender, textures, COUNT_OF(textures), &frame));
        assert_int_equal(frame.states[1], XH_STATE_DEPTH_WRITE);
        assert_int_equal(frame.states[2], XH_STATE_COPY_DESTINATION);
        draw_frame(&p->from, &frame);
        for (uint32_t i = 1; i < frame.texture_count; i++) {
            expect_state(p->from.fixture, frame.states[i]);
            fixture_fill(p->from.fixture, frame.textures[i], 10 * round + i);
        }
        frame.timestamp_ns = 1000 * round;
        frame.data[0] = (uint8_t)round;
        assert_ok(xh_end_send(p->sender, &frame));

        assert_ok(xh_begin_receive(p->receiver, PATIENCE, &frame));
        assert_int_equal(frame.texture_count, COUNT_OF(textures));
        assert_int_equal(frame.number, round);
        assert_int_equal(frame.timestamp_ns, 1000 * round);
        assert_int_equal(frame.data[0], round);
        check_frame(&p->to, &frame);
        for (uint32_t i = 1; i < frame.texture_count; i++)
            fixture_check(p->to.fixture, frame.textures[i], 10 * round + i);
        assert_ok(xh_end_receive(p->receiver, &frame));
    }
    part(p);
}

static void send_own_texture(pair *p, bool no_sharing)
{
    const xh_texture_desc texture = {.width = 50, .height = 30, .mips = 2, .format = XH_FORMAT_RGBA16_UINT};
    const size_t size = (50 * 30 + 25 * 15) * 8;
    xh_allocation *own = fixture_texture(p->from.fixture, &texture, NULL);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = p->from.queue}, &uploader));
    uint8_t *bytes = checked_calloc(size, 1);
    assert_ok(xh_upload_texture(uploader, own, &(xh_texture_transfer){.mips = 2}, bytes, size));
    assert_ok(xh_submit_uploads(uploader, NULL));
    xh_destroy_uploader(uploader);
    free(bytes);
    join(p, (xh_sender_desc){.no_sharing = no_sharing}, (xh_receiver_desc){0});
    for (uint8_t round = 1; round <= 3; round++) {
        fixture_wait(p->from.fixture);
        expect_state(p->from.fixture, XH_STATE_READ);
        fixture_fill(p->from.fixture, own, round);
        assert_ok(xh_send_copy(p->sender, &(xh_stream_frame){{own}, {XH_STATE_READ}, .data = {round}}));
        xh_stream_frame frame;
        assert_ok(xh_begin_receive(p->receiver, PATIENCE, &frame));
        assert_int_equal(frame.data[0], round);
        expect_state(p->to.fixture, XH_STATE_READ);
        fixture_check(p->to.fixture, frame.textures[0], round);
        assert_ok(xh_end_receive(p->receiver, &frame));
    }
    fixture_wait(p->from.fixture);
    fixture_check(p->from.fixture, own, 3);
    xh_free(own);
    part(p);
}

static void for_each_receiver(fixture *r, void (*run)(pair *p))
{
    for (uint32_t i = 0; i < api_count(); i++) {
        pair p = {.from = open_end(r)};
        fixture *other = fixture_open((fixture_options){.api = api_at(i)});
        p.to = open_end(other);
        run(&p);
        close_end(&p.to);
        close_end(&p.from);
        fixture_close(other);
    }
}

static void take_best_route(pair *p)
{
    stream_in_both_modes(p, false, has_shared_handles(), has_shared_handles() ? "one device" : "cannot share");
    send_layers_mips_and_depth(p, false);
    send_own_texture(p, false);
    if (!has_shared_handles())
        return;
    join(p, (xh_sender_desc){.mode = XH_SEND_EVERY_FRAME, .timeout_ns = XH_NO_WAIT},
         (xh_receiver_desc){.no_copies = true});
    xh_stream_frame frame;
    const xh_texture_desc picture = picture_of(32, 32);
    if (receiver_creates(p)) {
        assert_fails(xh_begin_send(p->sender, &picture, 1, &frame), XH_ERROR_TIMEOUT, "yet to create");
        assert_fails(xh_begin_receive(p->receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, "no new frame");
    }
    receive_up_to(&p->to, p->receiver, send_frame(&p->from, p->sender, 32, 32));
    expect_route(p, true, "one device");
    part(p);
}

static void each_api_gets_frames_on_the_best_route(fixture *r)
{
    for_each_receiver(r, take_best_route);
}

static void take_host_pages(pair *p)
{
    stream_in_both_modes(p, true, false, "cannot share");
    send_layers_mips_and_depth(p, true);
    send_own_texture(p, true);
}

static void each_api_gets_frames_through_host_pages(fixture *r)
{
    for_each_receiver(r, take_host_pages);
}

static void frames_cross_between_two_drivers(fixture *r)
{
    fixture *other = fixture_open((fixture_options){.api = XH_API_VULKAN, .second_adapter = true});
    stream_end ends[2] = {open_end(r), open_end(other)};
    for (int turn = 0; turn < 2; turn++) {
        pair p = {ends[turn], ends[1 - turn]};
        stream_in_both_modes(&p, false, false, "different GPUs or drivers");
        send_layers_mips_and_depth(&p, false);

        join(&p, (xh_sender_desc){.no_copies = turn == 0}, (xh_receiver_desc){.no_copies = turn == 1});
        send_frame(&p.from, p.sender, 8, 8);
        xh_stream_frame frame;
        assert_fails(xh_begin_receive(p.receiver, PATIENCE, &frame), XH_ERROR_UNSUPPORTED, "no_copies");
        assert_int_equal(xh_get_sender_links(p.sender, NULL, 0), 0);
        part(&p);
    }
    close_end(&ends[0]);
    close_end(&ends[1]);
    fixture_close(other);
}

static void a_device_with_no_extension_takes_plain_copies(fixture *r)
{
    fixture *bare = fixture_open((fixture_options){XH_API_VULKAN, VK_API_VERSION_1_1, UINT32_MAX});
    stream_end ends[2] = {open_end(r), open_end(bare)};
    for (int turn = 0; turn < 2; turn++) {
        pair p = {ends[turn], ends[1 - turn]};
        stream_in_both_modes(&p, false, false, "cannot share");
    }
    xh_receiver *receiver = NULL;
    assert_fails(xh_open_receiver(ends[1].queue, &(xh_receiver_desc){.name = "any", .no_copies = true}, &receiver),
                 XH_ERROR_UNSUPPORTED, "no_copies");
    close_end(&ends[0]);
    close_end(&ends[1]);
    fixture_close(bare);
}

static void a_frame_that_pages_cannot_carry_is_refused_until_the_next_resize(fixture *r)
{
    pair p = {.from = open_end(r)};
    p.to = p.from;
    join(&p, (xh_sender_desc){.no_sharing = true}, (xh_receiver_desc){0});
    xh_texture_desc sampled = picture_of(16, 16);
    sampled.samples = 4;
    xh_stream_frame frame;
    assert_ok(xh_begin_send(p.sender, &sampled, 1, &frame));
    assert_ok(xh_end_send(p.sender, &frame));
    assert_fails(xh_begin_receive(p.receiver, PATIENCE, &frame), XH_ERROR_UNSUPPORTED, "several samples");
    assert_fails(xh_begin_receive(p.receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, "no call");
    receive_up_to(&p.to, p.receiver, send_frame(&p.from, p.sender, 16, 16));
    part(&p);
    close_end(&p.from);
}

static xh_format find_format_of_only(const fixture *sender, const fixture *receiver)
{
    for (int format = XH_FORMAT_UNKNOWN + 1; format < XH_FORMAT_NV12; format++) {
        xh_format_support has, lacks;
        assert_ok(xh_get_format_support(sender->allocator, (xh_format)format, &has));
        assert_ok(xh_get_format_support(receiver->allocator, (xh_format)format, &lacks));
        if ((has.usage & XH_TEXTURE_SAMPLED) != 0 && lacks.usage == 0)
            return (xh_format)format;
    }
    return XH_FORMAT_UNKNOWN;
}

static void a_format_that_the_receiver_lacks_is_refused_until_the_next_resize(fixture *r)
{
    skip_unless(api_count() == 2, "this build has one API");
    pair p = {.from = open_end(r)};
    fixture *other = fixture_open((fixture_options){.api = XH_API_D3D12});
    p.to = open_end(other);
    const xh_texture_desc odd = {.width = 16, .height = 16, .format = find_format_of_only(r, other)};
    for (int no_sharing = 0; odd.format != XH_FORMAT_UNKNOWN && no_sharing < 2; no_sharing++) {
        join(&p, (xh_sender_desc){.mode = XH_SEND_EVERY_FRAME, .no_sharing = no_sharing}, (xh_receiver_desc){0});
        xh_stream_frame frame;
        assert_ok(xh_begin_send(p.sender, &odd, 1, &frame));
        assert_ok(xh_end_send(p.sender, &frame));
        assert_fails(xh_begin_receive(p.receiver, PATIENCE, &frame), XH_ERROR_UNSUPPORTED, "cannot have textures[0]");
        assert_fails(xh_begin_receive(p.receiver, XH_NO_WAIT, &frame), XH_ERROR_TIMEOUT, "no call");
        for (int i = 0; i < 5; i++)
            receive_up_to(&p.to, p.receiver, send_frame(&p.from, p.sender, 16, 16));
        assert_int_equal(xh_get_receiver_link(p.receiver).route == XH_STREAM_SHARED,
                         has_shared_handles() && !no_sharing);
        part(&p);
    }
    close_end(&p.to);
    close_end(&p.from);
    fixture_close(other);
    skip_unless(odd.format != XH_FORMAT_UNKNOWN, "D3D12 has each of Vulkan's formats");
}

STREAM_MAIN(FIXTURE_TEST(each_api_gets_frames_on_the_best_route), FIXTURE_TEST(each_api_gets_frames_through_host_pages),
            FIXTURE_TEST(frames_cross_between_two_drivers), VULKAN_TEST(a_device_with_no_extension_takes_plain_copies),
            FIXTURE_TEST(a_frame_that_pages_cannot_carry_is_refused_until_the_next_resize),
            VULKAN_TEST(a_format_that_the_receiver_lacks_is_refused_until_the_next_resize))
