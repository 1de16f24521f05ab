/* Hand-overs that would lose pixels are refused first. Each runs with the device's own kind of fence and with one on
 * the CPU, between a real device of either API and a Vulkan one. */
#include "support/side.h"

static const xh_texture_desc picture = {.width = 37, .height = 21, .format = XH_FORMAT_RGBA8_UNORM};

#define PICTURE_BYTES ((size_t)37 * 21 * 4)
#define LONG_ENOUGH (120000 * MILLISECOND)

typedef struct pair {
    side writer, reader;
    xh_allocation *written[2], *read[2];
} pair;

typedef void pair_test(pair *p);

static void run_with_each_fence(fixture *r, pair_test *test)
{
    fixture *other = open_vulkan();
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        pair p = {open_side(r), open_side(other)};
        assert_ok(xh_create_fence_pair(r->allocator, other->allocator, &(xh_fence_desc){.on_cpu = on_cpu},
                                       &p.writer.fence, &p.reader.fence));
        tell_fixture(r, XH_STATE_COMMON);
        for (uint32_t i = 0; i < 2; i++) {
            assert_ok(
                xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &p.written[i], &p.read[i]));
            fixture_fill(r, p.written[i], i);
        }
        test(&p);
        close_side(&p.writer), close_side(&p.reader);
        for (uint32_t i = 0; i < 2; i++)
            xh_free(p.written[i]), xh_free(p.read[i]);
    }
    fixture_close(other);
}

static xh_result try_release(const side *s, xh_allocation *texture, uint64_t value)
{
    return xh_release(s->queue, &(xh_handover_desc){&(xh_handover_item){texture, XH_STATE_COMMON}, 1, s->fence, value});
}

static xh_result try_acquire(const side *s, xh_allocation *texture, uint64_t value)
{
    return xh_acquire(s->queue, &(xh_handover_desc){&(xh_handover_item){texture, XH_STATE_COMMON}, 1, s->fence, value});
}

/* The writer uses odd values, and expects the reader to give each frame back with the next even one. */
static void run_ahead(const side *writer, xh_allocation *first, xh_allocation *second)
{
    assert_ok(try_release(writer, second, 3));
    assert_fails(try_acquire(writer, first, 2), XH_ERROR_INVALID_ARGUMENT, "one fence for each direction");
    assert_fails(try_acquire(writer, first, 3), XH_ERROR_INVALID_ARGUMENT, "own release");
    assert_fails(xh_acquire(writer->queue, &(xh_handover_desc){.fence = writer->fence, .value = 2}),
                 XH_ERROR_INVALID_ARGUMENT, "own release");
}

static void find_frame_intact(const side *reader, xh_allocation *first)
{
    assert_ok(xh_wait_fence(reader->fence, 3, LONG_ENOUGH));
    fixture_check(reader->fixture, first, 0);
    assert_fails(try_release(reader, first, 2), XH_ERROR_INVALID_ARGUMENT, "above 3");
    assert_ok(try_release(reader, first, 4));
}

static void two_frames_on_one_fence(pair *p)
{
    release_from(&p->writer, p->written[0], XH_STATE_COMMON, 1);
    acquire_into(&p->reader, p->read[0], XH_STATE_COMMON, 1);
    run_ahead(&p->writer, p->written[0], p->written[1]);
    find_frame_intact(&p->reader, p->read[0]);
    assert_fails(try_acquire(&p->writer, p->written[0], 2), XH_ERROR_INVALID_ARGUMENT, "own release");
    assert_ok(try_acquire(&p->writer, p->written[0], 4));
}

static void a_side_cannot_end_its_own_wait(fixture *r)
{
    run_with_each_fence(r, two_frames_on_one_fence);
}

/* Values may rise in any steps, and a side may release twice running, as long as the peer answers above both. */
static void sparse_values_in_turns(pair *p)
{
    for (uint64_t base = 0; base < 300; base += 100) {
        for (uint32_t i = 0; i < 2; i++)
            release_from(&p->writer, p->written[i], XH_STATE_COMMON, base + 10 + UINT64_C(10) * i);
        for (uint32_t i = 0; i < 2; i++) {
            acquire_into(&p->reader, p->read[i], XH_STATE_COMMON, base + 10 + UINT64_C(10) * i);
            fixture_check(p->reader.fixture, p->read[i], i);
        }
        for (uint32_t i = 0; i < 2; i++)
            release_from(&p->reader, p->read[i], XH_STATE_COMMON, base + 50 + i);
        for (uint32_t i = 2; i-- > 0;)
            acquire_into(&p->writer, p->written[i], XH_STATE_COMMON, base + 50 + i);
    }
}

static void sides_that_take_turns_are_not_refused(fixture *r)
{
    run_with_each_fence(r, sparse_values_in_turns);
}

static void stale_values(pair *p)
{
    side back = p->writer, answering = p->reader;
    const xh_fence_desc desc = {.on_cpu = !xh_is_gpu_fence(back.fence)};
    assert_ok(xh_create_fence_pair(back.fixture->allocator, answering.fixture->allocator, &desc, &back.fence,
                                   &answering.fence));
    for (uint64_t frame = 1; frame <= 3; frame++) {
        release_from(&p->writer, p->written[0], XH_STATE_COMMON, frame);
        acquire_into(&p->reader, p->read[0], XH_STATE_COMMON, frame);
        assert_fails(try_acquire(&back, p->written[0], frame - 1), XH_ERROR_INVALID_ARGUMENT, "must come above");
        release_from(&answering, p->read[0], XH_STATE_COMMON, frame);
        acquire_into(&back, p->written[0], XH_STATE_COMMON, frame);
    }
    xh_destroy_fence(back.fence), xh_destroy_fence(answering.fence);
}

static void a_value_from_before_the_release_is_refused(fixture *r)
{
    run_with_each_fence(r, stale_values);
}

static void repeated_hand_overs(pair *p)
{
    const xh_handover_item twice[] = {{p->written[0], XH_STATE_COMMON}, {p->written[0], XH_STATE_COMMON}};
    assert_fails(xh_release(p->writer.queue, &(xh_handover_desc){twice, 2, p->writer.fence, 1}),
                 XH_ERROR_INVALID_ARGUMENT, "items[1]: allocation is named twice");
    release_from(&p->writer, p->written[0], XH_STATE_COMMON, 1);
    assert_fails(try_release(&p->writer, p->written[0], 2), XH_ERROR_IN_USE, "released already");
    acquire_into(&p->reader, p->read[0], XH_STATE_READ, 1);
    assert_fails(try_acquire(&p->reader, p->read[0], 1), XH_ERROR_IN_USE, "acquired already");
    fixture_check(p->reader.fixture, p->read[0], 0);
    release_from(&p->reader, p->read[0], XH_STATE_READ, 2);
    acquire_into(&p->writer, p->written[0], XH_STATE_COMMON, 2);
}

static void releases_and_acquires_alternate(fixture *r)
{
    run_with_each_fence(r, repeated_hand_overs);
}

static void frame_that_nobody_took(pair *p)
{
    release_from(&p->writer, p->written[0], XH_STATE_COMMON, 1);
    const xh_handover_item item = {p->written[0], XH_STATE_COMMON};
    xh_handover_desc back = {&item, 1, p->writer.fence};
    assert_fails(xh_acquire(p->writer.queue, &back), XH_ERROR_INVALID_ARGUMENT, "handover.reclaim");
    back.reclaim = true;
    assert_ok(xh_acquire(p->writer.queue, &back));
    fixture_check(p->writer.fixture, p->written[0], 0);
    fixture_wait(p->writer.fixture);
    send_contents(&p->writer, p->written[0], &p->reader, p->read[0]);
}

static void a_frame_can_be_reclaimed(fixture *r)
{
    run_with_each_fence(r, frame_that_nobody_took);
}

static void fence_destroyed_behind_a_release(pair *p)
{
    const xh_handover_item item = {p->written[0], XH_STATE_COMMON};
    const xh_result result = xh_release(p->writer.queue, &(xh_handover_desc){&item, 1, p->writer.fence, 1, XH_NO_WAIT});
    assert_true(result == XH_OK || result == XH_ERROR_TIMEOUT);
    xh_free(p->written[0]);
    p->written[0] = NULL;
    xh_destroy_fence(p->writer.fence);
    xh_destroy_queue(p->writer.queue);
    p->writer = (side){p->writer.fixture};
    acquire_into(&p->reader, p->read[0], XH_STATE_COMMON, 1);
    fixture_check(p->reader.fixture, p->read[0], 0);
}

static void a_release_outlives_its_fence_and_its_item(fixture *r)
{
    run_with_each_fence(r, fence_destroyed_behind_a_release);
}

static xh_uploader *uploader_on(const side *s, bool is_manual)
{
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = s->queue, .manual = is_manual}, &uploader));
    return uploader;
}

static void queued_upload(pair *p)
{
    xh_uploader *uploader = uploader_on(&p->writer, false);
    const xh_texture_transfer transfer = {.before = XH_STATE_COMMON, .after = XH_STATE_COMMON};
    uint8_t *pixels = random_bytes(9, PICTURE_BYTES), seen[PICTURE_BYTES];
    assert_ok(xh_upload_texture(uploader, p->written[0], &transfer, pixels, PICTURE_BYTES));
    release_from(&p->writer, p->written[0], XH_STATE_COMMON, 1);
    assert_fails(xh_upload_texture(uploader, p->written[0], &transfer, seen, sizeof seen), XH_ERROR_IN_USE,
                 "xh_acquire");
    assert_fails(xh_read_back_texture(uploader, p->written[0], &transfer, seen, sizeof seen), XH_ERROR_IN_USE,
                 "xh_acquire");
    acquire_into(&p->reader, p->read[0], XH_STATE_COMMON, 1);
    fixture_read_texture(p->reader.fixture, p->read[0], (fixture_subresource){0}, seen);
    assert_same_bytes(seen, pixels, sizeof seen);
    release_from(&p->reader, p->read[0], XH_STATE_COMMON, 2);
    acquire_into(&p->writer, p->written[0], XH_STATE_COMMON, 2);
    assert_ok(xh_upload_texture(uploader, p->written[0], &transfer, pixels, PICTURE_BYTES));
    assert_ok(xh_submit_uploads(uploader, NULL));
    xh_destroy_uploader(uploader);
    free(pixels);
}

static void the_peer_sees_a_queued_upload_and_no_later_one(fixture *r)
{
    run_with_each_fence(r, queued_upload);
}

static void transfers_that_cannot_be_submitted(pair *p)
{
    xh_uploader *uploader = uploader_on(&p->writer, true);
    xh_staging staging;
    assert_ok(xh_stage_texture(uploader, p->written[0], &(xh_texture_transfer){.before = XH_STATE_COMMON}, &staging));
    assert_fails(try_release(&p->writer, p->written[0], 1), XH_ERROR_IN_USE, "open staging");
    memset(staging.data, 0, staging.size);
    assert_ok(xh_commit_staging(&staging));
    assert_fails(try_release(&p->writer, p->written[0], 1), XH_ERROR_IN_USE, "manual uploader");
    assert_ok(xh_submit_uploads(uploader, NULL));
    assert_ok(try_release(&p->writer, p->written[0], 1));
    xh_destroy_uploader(uploader);
}

static void a_release_does_not_pass_a_staging_or_a_manual_uploader(fixture *r)
{
    run_with_each_fence(r, transfers_that_cannot_be_submitted);
}

/* The fixture has fetched the textures' native handles to fill them. */
static void unknown_states(pair *p)
{
    xh_handover_desc handover = {&(xh_handover_item){p->written[0]}, 1, p->writer.fence, 1};
    assert_fails(xh_release(p->writer.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "state is needed");
    release_from(&p->writer, p->written[0], XH_STATE_COMMON, 1);
    acquire_into(&p->reader, p->read[0], XH_STATE_READ, 1);
    release_from(&p->reader, p->read[0], XH_STATE_AUTO, 2);
    acquire_into(&p->writer, p->written[0], XH_STATE_READ, 2);
    handover.value = 3;
    assert_fails(xh_release(p->writer.queue, &handover), XH_ERROR_INVALID_ARGUMENT, "state is needed");
    assert_ok(xh_set_texture_state(p->written[0], XH_STATE_READ));
    assert_ok(xh_release(p->writer.queue, &handover));
    acquire_into(&p->reader, p->read[0], XH_STATE_COMMON, 3);
    fixture_check(p->reader.fixture, p->read[0], 0);
}

static void a_release_guesses_no_state(fixture *r)
{
    run_with_each_fence(r, unknown_states);
}

static void the_cpu_cannot_write_to_a_released_buffer(fixture *r)
{
    const xh_buffer_desc desc = {64};
    skip_unless(xh_can_share_buffer(r->allocator, r->allocator, &desc, NULL) == XH_OK, "the device shares no buffers");
    xh_allocation *buffer = NULL;
    const xh_result created =
        xh_create_buffer(r->allocator, &desc, &(xh_allocation_desc){.access = XH_ACCESS_READ, .shared = true}, &buffer);
    skip_unless(created != XH_ERROR_UNSUPPORTED && created != XH_ERROR_NO_SUITABLE_MEMORY,
                "the device shares no memory that the CPU can reach");
    assert_ok(created);
    side s = open_side(r);
    assert_ok(xh_create_fence(r->allocator, NULL, &s.fence));
    char text[6] = "";
    assert_ok(xh_write(buffer, 0, "first", sizeof text));
    assert_ok(try_release(&s, buffer, 1));
    assert_fails(xh_write(buffer, 0, "later", sizeof text), XH_ERROR_IN_USE, "xh_acquire");
    assert_ok(xh_acquire(s.queue, &(xh_handover_desc){&(xh_handover_item){buffer}, 1, s.fence, .reclaim = true}));
    assert_ok(xh_read(buffer, 0, text, sizeof text));
    assert_string_equal(text, "first");
    assert_ok(xh_write(buffer, 0, "later", sizeof text));
    close_side(&s);
    xh_free(buffer);
}

/* The reader in another process. */

static int run_reader(const char *address)
{
    xh_channel channel = connect_to_parent(address);
    channel.timeout_ns = LONG_ENOUGH;
    fixture *r = open_vulkan();
    side own = open_side(r);
    xh_allocation *texture = NULL;
    xh_share_record record;
    assert_ok(xh_receive_record(&channel, &record));
    assert_ok(xh_import_fence(r->allocator, &record, &own.fence));
    xh_close_record(&record);
    assert_ok(xh_receive_record(&channel, &record));
    assert_ok(xh_import(r->allocator, &record, NULL, &texture));
    xh_close_record(&record);
    acquire_into(&own, texture, XH_STATE_COMMON, 1);
    find_frame_intact(&own, texture);
    close_side(&own);
    xh_free(texture);
    fixture_close(r);
    xh_close_channel(&channel);
    return EXIT_SUCCESS;
}

static void nor_can_it_with_the_reader_in_another_process(fixture *r)
{
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        side own = open_side(r);
        assert_ok(xh_create_fence(r->allocator, &(xh_fence_desc){.on_cpu = on_cpu}, &own.fence));
        const xh_allocation_desc shared = {.shared = true};
        xh_allocation *first = fixture_texture(r, &picture, &shared), *second = fixture_texture(r, &picture, &shared);
        fixture_fill(r, first, 0), fixture_fill(r, second, 1);
        release_from(&own, first, XH_STATE_COMMON, 1);
        peer other = start_peer("reads");
        xh_share_record records[2];
        assert_ok(xh_export_fence(own.fence, &records[0]));
        assert_ok(xh_export(first, &records[1]));
        for (size_t i = 0; i < COUNT_OF(records); i++) {
            assert_ok(xh_send_record(&other.channel, &records[i]));
            xh_close_record(&records[i]);
        }
        run_ahead(&own, first, second);
        assert_int_equal(finish_peer(&other), EXIT_SUCCESS);
        assert_ok(try_acquire(&own, first, 4));
        close_side(&own);
        xh_free(first), xh_free(second);
    }
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[1], "--peer") == 0)
        return run_reader(argv[3]);
    static fixture_test tests[] = {
        FIXTURE_TEST(a_side_cannot_end_its_own_wait),
        FIXTURE_TEST(nor_can_it_with_the_reader_in_another_process),
        FIXTURE_TEST(sides_that_take_turns_are_not_refused),
        FIXTURE_TEST(a_value_from_before_the_release_is_refused),
        FIXTURE_TEST(releases_and_acquires_alternate),
        FIXTURE_TEST(the_peer_sees_a_queued_upload_and_no_later_one),
        FIXTURE_TEST(a_release_does_not_pass_a_staging_or_a_manual_uploader),
        FIXTURE_TEST(a_release_guesses_no_state),
        VULKAN_TEST(the_cpu_cannot_write_to_a_released_buffer),
        FIXTURE_TEST(a_frame_can_be_reclaimed),
        FIXTURE_TEST(a_release_outlives_its_fence_and_its_item),
    };
    return run_sharing_tests(tests, COUNT_OF(tests), argc, argv);
}
