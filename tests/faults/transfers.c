/* Queues, the uploader, the frame ring and deferred frees, with each driver call and host allocation failed in turn.
 * Whatever failed on the way, the bytes must arrive. */
#include "support/sweep.h"

#include "support/random.h"

#define BUFFER(...) (&(xh_buffer_desc){__VA_ARGS__})

/* Larger than a sixteenth of the staging memory, so that it goes in pieces. */
#define PAYLOAD (80 * KIB)

static const xh_texture_desc picture = {.width = 160, .height = 64, .layers = 2, .format = XH_FORMAT_RGBA8_UNORM};

static void finish(scene *s)
{
    xh_ticket ticket = {0};
    STEP(s, xh_submit_uploads(s->uploader, &ticket));
    STEP(s, xh_wait_ticket(ticket, XH_WAIT_FOREVER));
}

static void set_up(scene *s, bool with_copy_queue)
{
    s->bytes = checked_calloc(3, PAYLOAD);
    rng_fill(&(rng){1}, s->bytes, PAYLOAD);
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    if (with_copy_queue)
        STEP(s, s->device.api->create_queue(&s->device, s->allocator, true, &s->second_queue));
    STEP(s, xh_create_uploader(&(xh_uploader_desc){s->queue, s->second_queue, MIB}, &s->uploader));
    STEP(s, xh_create_buffer(s->allocator, BUFFER(PAYLOAD, XH_BUFFER_VERTEX), NULL, &s->held[0]));
    STEP(s, xh_create_texture(s->allocator, &picture, NULL, &s->held[1]));
}

static void read_back_and_compare(scene *s)
{
    STEP(s, xh_read_back_buffer(s->uploader, s->held[0], NULL, s->bytes + PAYLOAD, PAYLOAD));
    STEP(s, xh_read_back_texture(s->uploader, s->held[1], NULL, s->bytes + 2 * PAYLOAD, PAYLOAD));
    finish(s);
    if (s->device.driver->lost)
        return;
    assert_same_bytes(s->bytes + PAYLOAD, s->bytes, PAYLOAD);
    assert_same_bytes(s->bytes + 2 * PAYLOAD, s->bytes, PAYLOAD);
}

static void round_trip(scene *s, bool with_copy_queue)
{
    set_up(s, with_copy_queue);
    STEP(s, xh_upload_buffer(s->uploader, s->held[0], NULL, s->bytes, PAYLOAD));
    STEP(s, xh_upload_texture(s->uploader, s->held[1], NULL, s->bytes, PAYLOAD));
    finish(s);
    read_back_and_compare(s);
    xh_trim_uploader(s->uploader);
}

static void play_one_queue(scene *s)
{
    round_trip(s, false);
}

static void play_two_queues(scene *s)
{
    round_trip(s, true);
}

static void uploads_and_readbacks(void **state)
{
    (void)state;
    sweep(play_one_queue, NULL);
}

static void the_same_through_a_copy_queue(void **state)
{
    (void)state;
    sweep(play_two_queues, NULL);
}

static void play_staging(scene *s)
{
    set_up(s, false);
    STEP(s, xh_stage_buffer(s->uploader, s->held[0], NULL, PAYLOAD, &s->staging));
    memcpy(s->staging.data, s->bytes, PAYLOAD);
    STEP(s, xh_commit_staging(&s->staging));
    const size_t row_bytes = 4 * (size_t)picture.width;
    for (uint32_t layer = 0; layer < picture.layers; layer++) {
        STEP(s, xh_stage_texture(s->uploader, s->held[1], &(xh_texture_transfer){.layer = layer, .layers = 1},
                                 &s->staging));
        for (size_t y = 0; y < picture.height; y++)
            memcpy((uint8_t *)s->staging.data + y * s->staging.row_pitch,
                   s->bytes + ((size_t)layer * picture.height + y) * row_bytes, row_bytes);
        STEP(s, xh_commit_staging(&s->staging));
    }
    read_back_and_compare(s);
}

static void decoding_into_staging_memory(void **state)
{
    (void)state;
    sweep(play_staging, NULL);
}

static void play_copies_and_captures(scene *s)
{
    set_up(s, false);
    STEP(s, xh_create_buffer(s->allocator, BUFFER(PAYLOAD), NULL, &s->held[2]));
    STEP(s, xh_create_texture(s->allocator, &picture, NULL, &s->held[3]));
    STEP(s, xh_upload_buffer(s->uploader, s->held[2], NULL, s->bytes, PAYLOAD));
    STEP(s, xh_upload_texture(s->uploader, s->held[3], NULL, s->bytes, PAYLOAD));
    STEP(s, xh_copy_buffer(s->uploader, s->held[0], NULL, s->held[2], NULL, PAYLOAD));
    STEP(s, xh_copy_texture(s->uploader, s->held[1], NULL, s->held[3], NULL));
    xh_capture captures[2] = {0};
    STEP(s, xh_capture_buffer(s->uploader, s->held[0], NULL, KIB, &captures[0]));
    STEP(s,
         xh_capture_texture(s->uploader, s->held[1], &(xh_texture_transfer){.layers = 1, .height = 1}, &captures[1]));
    read_back_and_compare(s);
    for (size_t i = 0; i < COUNT_OF(captures); i++) {
        STEP(s, xh_wait_capture(&captures[i], XH_WAIT_FOREVER));
        if (!s->device.driver->lost)
            assert_same_bytes(captures[i].data, s->bytes, 4 * (size_t)picture.width);
        xh_release_capture(&captures[i]);
    }
}

static void copies_and_captures(void **state)
{
    (void)state;
    sweep(play_copies_and_captures, NULL);
}

/* The second write must first see the readback through. */
static void play_in_place(scene *s)
{
    set_up(s, false);
    STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), &(xh_allocation_desc){.access = XH_ACCESS_WRITE}, &s->held[2]));
    STEP(s, xh_upload_buffer(s->uploader, s->held[2], NULL, s->bytes, KIB));
    STEP(s, xh_read_back_buffer(s->uploader, s->held[2], NULL, s->bytes + PAYLOAD, KIB));
    STEP(s, xh_stage_buffer(s->uploader, s->held[2], NULL, KIB, &s->staging));
    memcpy(s->staging.data, s->bytes + KIB, KIB);
    STEP(s, xh_commit_staging(&s->staging));
    STEP(s, xh_read_back_buffer(s->uploader, s->held[2], NULL, s->bytes + PAYLOAD + KIB, KIB));
    finish(s);
    if (!s->device.driver->lost)
        assert_same_bytes(s->bytes + PAYLOAD, s->bytes, 2 * KIB);
}

static void a_buffer_that_is_written_in_place(void **state)
{
    (void)state;
    sweep(play_in_place, NULL);
}

/* More than the staging memory holds, so the uploader submits and waits on its own. */
static void play_full_ring(scene *s)
{
    set_up(s, false);
    STEP(s, xh_upload_texture(s->uploader, s->held[1], NULL, s->bytes, PAYLOAD));
    for (int i = 0; i < 15; i++)
        STEP(s, xh_upload_buffer(s->uploader, s->held[0], NULL, s->bytes + (i < 14 ? PAYLOAD : 0), PAYLOAD));
    read_back_and_compare(s);
}

static void a_staging_ring_that_wraps(void **state)
{
    (void)state;
    sweep(play_full_ring, NULL);
}

static xh_result free_later(scene *s, const xh_ticket *ticket, xh_allocation **allocation)
{
    const xh_result result = ticket ? xh_free_after(*ticket, *allocation) : xh_free_after_frame(s->ring, *allocation);
    if (result == XH_OK)
        *allocation = NULL;
    return result;
}

static void play_tickets(scene *s)
{
    xh_ticket first = {0}, second = {0};
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, true, &s->second_queue));
    STEP(s, xh_signal_queue(s->second_queue, &first));
    for (size_t i = 0; i < 20; i++) {
        STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE},
                                 &s->held[0]));
        STEP(s, free_later(s, &first, &s->held[0]));
    }
    STEP(s, xh_queue_wait(s->queue, first));
    STEP(s, xh_signal_queue(s->queue, &second));
    STEP(s, xh_wait_ticket(second, XH_WAIT_FOREVER));
    STEP(s, xh_wait_ticket(first, 0));
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 0);
}

static void tickets_and_deferred_frees(void **state)
{
    (void)state;
    sweep(play_tickets, NULL);
}

/* These have no error to give, so a fault may only delay their answer. */
static xh_result ask(scene *s, xh_ticket ticket, bool *is_complete)
{
    *is_complete = xh_poll_ticket(ticket);
    if (xh_get_device_info(s->allocator)->heaps[0].size != 0)
        assert_true(xh_get_budget(s->allocator, 0).budget > 0);
    if (s->device.api->api == XH_API_D3D12)
        assert_true(xh_gpu_address(s->held[1]) != 0);
    return XH_OK;
}

static void play_polling(scene *s)
{
    xh_ticket ticket = {0};
    bool is_complete = false;
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    for (size_t i = 0; i < 2; i++)
        STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), NULL, &s->held[i]));
    STEP(s, xh_signal_queue(s->queue, &ticket));
    STEP(s, free_later(s, &ticket, &s->held[0]));
    STEP(s, ask(s, ticket, &is_complete));
    if (!is_complete)
        STEP(s, xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 1);
}

static void calls_that_give_no_error(void **state)
{
    (void)state;
    sweep(play_polling, NULL);
}

static void play_frames(scene *s)
{
    if (s->device.lacks_coherent_buffers)
        return;
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, xh_create_frame_ring(&(xh_frame_ring_desc){s->queue, 256 * KIB}, &s->ring));
    for (int frame = 0; frame < 5; frame++) {
        xh_frame_data data;
        STEP(s, xh_frame_allocate(s->ring, 60 * KIB, XH_BUFFER_VERTEX, &data));
        memset(data.data, frame, 256);
        STEP(s, xh_create_buffer(s->allocator, BUFFER(KIB), NULL, &s->held[0]));
        STEP(s, free_later(s, NULL, &s->held[0]));
        STEP(s, xh_flush_frame(s->ring));
        STEP(s, xh_end_frame(s->ring, NULL));
    }
}

static void frames(void **state)
{
    (void)state;
    sweep(play_frames, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uploads_and_readbacks),
        cmocka_unit_test(the_same_through_a_copy_queue),
        cmocka_unit_test(decoding_into_staging_memory),
        cmocka_unit_test(copies_and_captures),
        cmocka_unit_test(a_staging_ring_that_wraps),
        cmocka_unit_test(tickets_and_deferred_frees),
        cmocka_unit_test(frames),
        cmocka_unit_test(a_buffer_that_is_written_in_place),
        cmocka_unit_test(calls_that_give_no_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
