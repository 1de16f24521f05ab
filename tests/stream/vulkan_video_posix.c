/* NV12 and P010 frames on their way to another process: shared one by one, and in streams. */
#include "support/ends.h"

#include "sharing/support/pictures.h"

enum {
    FRAMES = 6,
};

static const picture_shape *const shapes[] = {&nv12, &p010};

/* On the first adapter if that has the formats, else on SwiftShader. */
static side open_video_side(void)
{
    fixture_options options = {XH_API_VULKAN, .with = VULKAN_DMA_BUF};
    fixture *r = fixture_open(options);
    xh_format_support support = {0};
    assert_ok(xh_get_format_support(r->allocator, XH_FORMAT_P010, &support));
    if (support.usage == 0) {
        fixture_close(r);
        options.second_adapter = true;
        r = fixture_open(options);
    }
    return open_side(r);
}

static void close_video_side(side *s)
{
    fixture *r = s->fixture;
    close_side(s);
    fixture_close(r);
}

static bool has_dma_bufs(const side *s)
{
    uint32_t count = 0;
    return xh_list_dma_buf_formats(s->fixture->allocator, 0, NULL, 0, &count) == XH_OK && count > 0;
}

/* The peer. */

static void answer_textures(side *own, const xh_channel *channel)
{
    xh_share_record record;
    assert_ok(xh_receive_record(channel, &record));
    assert_ok(xh_import_fence(own->fixture->allocator, &record, &own->fence));
    xh_close_record(&record);
    for (uint64_t i = 0; i < (has_dma_bufs(own) ? 4U : 2U); i++) {
        xh_allocation *texture = NULL;
        assert_ok(xh_receive_record(channel, &record));
        assert_ok(xh_import(own->fixture->allocator, &record, NULL, &texture));
        xh_close_record(&record);
        assert_ok(xh_acquire(own->queue, HANDOVER(texture, own->fence, 2 * i + 1, PATIENCE)));
        check_picture(own->queue, texture, shapes[i % 2], i);
        upload_picture(own->queue, texture, shapes[i % 2], 10 + i);
        assert_ok(xh_release(own->queue, HANDOVER(texture, own->fence, 2 * i + 2, PATIENCE)));
        xh_free(texture);
    }
}

/* The role is "textures", or the name of a stream. */
static int run_peer(const char *role, const char *address)
{
    xh_channel channel = connect_to_parent(address);
    channel.timeout_ns = PATIENCE;
    side own = open_video_side();
    if (strcmp(role, "textures") == 0) {
        answer_textures(&own, &channel);
    } else {
        xh_receiver *receivers[2];
        for (size_t i = 0; i < COUNT_OF(receivers); i++)
            assert_ok(xh_open_receiver(own.queue, &(xh_receiver_desc){role, .no_sharing = i == 1}, &receivers[i]));
        for (uint64_t i = 0; i < 2 * FRAMES; i++) {
            assert_int_equal(receive_picture(receivers[0], own.queue, shapes[i / FRAMES], i), XH_STREAM_SHARED);
            assert_int_not_equal(receive_picture(receivers[1], own.queue, shapes[i / FRAMES], i), XH_STREAM_SHARED);
        }
        xh_close_receiver(receivers[0]), xh_close_receiver(receivers[1]);
    }
    close_video_side(&own);
    return EXIT_SUCCESS;
}

/* The tests. */

static void send_and_close(const peer *other, xh_share_record *record)
{
    assert_ok(xh_send_record(&other->channel, record));
    xh_close_record(record);
}

static void frames_go_to_another_process_and_back(void **state)
{
    (void)state;
    side own = open_video_side();
    xh_allocator *allocator = own.fixture->allocator;
    peer other = start_peer("textures");
    xh_share_record record;
    assert_ok(xh_create_fence(allocator, NULL, &own.fence));
    assert_ok(xh_export_fence(own.fence, &record));
    send_and_close(&other, &record);
    for (uint64_t i = 0; i < (has_dma_bufs(&own) ? 4U : 2U); i++) {
        const xh_texture_desc desc = texture_of(shapes[i % 2]);
        const xh_dma_buf_desc picture = {desc.width, desc.height, shapes[i % 2]->fourcc};
        xh_allocation *texture = NULL;
        assert_ok(i < 2 ? xh_create_texture(allocator, &desc, &(xh_allocation_desc){.shared = true}, &texture)
                        : xh_create_dma_buf(allocator, &picture, NULL, &texture));
        assert_ok(xh_export(texture, &record));
        send_and_close(&other, &record);
        upload_picture(own.queue, texture, shapes[i % 2], i);
        assert_ok(xh_release(own.queue, HANDOVER(texture, own.fence, 2 * i + 1, PATIENCE)));
        assert_ok(xh_acquire(own.queue, HANDOVER(texture, own.fence, 2 * i + 2, PATIENCE)));
        check_picture(own.queue, texture, shapes[i % 2], 10 + i);
        xh_free(texture);
    }
    assert_int_equal(finish_peer(&other), EXIT_SUCCESS);
    close_video_side(&own);
}

static void frames_stream_to_another_process_shared_and_by_copies(void **state)
{
    (void)state;
    side own = open_video_side();
    const stream_name name = new_name();
    xh_sender *sender = NULL;
    assert_ok(
        xh_open_sender(own.queue, &(xh_sender_desc){name.text, XH_SEND_EVERY_FRAME, .timeout_ns = PATIENCE}, &sender));
    peer other = start_peer(name.text);
    assert_ok(xh_wait_receivers(sender, 2, PATIENCE));
    for (uint64_t i = 0; i < 2 * FRAMES; i++)
        send_picture(sender, own.queue, shapes[i / FRAMES], i);
    xh_close_sender(sender);
    assert_int_equal(finish_peer(&other), EXIT_SUCCESS);
    close_video_side(&own);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--peer") == 0)
        return run_peer(argv[2], argv[3]);
    const struct CMUnitTest tests[] = {cmocka_unit_test(frames_go_to_another_process_and_back),
                                       cmocka_unit_test(frames_stream_to_another_process_shared_and_by_copies)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
