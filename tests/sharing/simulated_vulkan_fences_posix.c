/* Fences while the simulated GPU runs late: the order of values, and destroying what is still in use. The driver fails
 * a test in which a signal does not rise, or a semaphore is destroyed while a queue uses it. */
#include "support/counting_host.h"
#include "support/simulated.h"
#include "support/thread.h"

static const xh_texture_desc square = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};

typedef struct end {
    sim_vk *gpu;
    xh_queue *queue;
    xh_fence *fence;
    xh_allocation *texture;
} end;

typedef struct connection {
    twins devices;
    end writer, reader;
} connection;

static xh_queue *queue_on(sim_vk *gpu, xh_allocator *allocator, uint32_t index)
{
    xh_queue *queue = NULL;
    assert_ok(xh_vk_create_queue(allocator, &(xh_vk_queue_desc){.queue = sim_vk_queue(gpu, 0, index)}, &queue));
    return queue;
}

static connection connect_twins(twins t)
{
    connection c = {t, {t.from_gpu, queue_on(t.from_gpu, t.from, 0)}, {t.to_gpu, queue_on(t.to_gpu, t.to, 0)}};
    assert_ok(xh_create_fence_pair(t.from, t.to, NULL, &c.writer.fence, &c.reader.fence));
    assert_ok(xh_create_texture_pair(t.from, t.to, &square, NULL, &c.writer.texture, &c.reader.texture));
    return c;
}

static connection open_connection(bool on_gpu)
{
    return connect_twins(open_twins(SIM_VK_MEMORY_FD | (on_gpu ? SIM_VK_SEMAPHORE_FD : 0)));
}

static void close_connection(const connection *c)
{
    const end *ends[] = {&c->writer, &c->reader};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        sim_vk_set_pace(ends[i]->gpu, SIM_VK_WHEN_AWAITED);
        xh_destroy_fence(ends[i]->fence);
        xh_destroy_queue(ends[i]->queue);
        xh_free(ends[i]->texture);
    }
    close_twins(&c->devices);
}

/* Neither waits. They name the texture if the end has one. */
static xh_result release(const end *e, uint64_t value)
{
    const xh_handover_item item = {e->texture, XH_STATE_UNDEFINED};
    return xh_release(e->queue, &(xh_handover_desc){&item, e->texture != NULL, e->fence, value, XH_NO_WAIT});
}

static xh_result acquire(const end *e, uint64_t value)
{
    const xh_handover_item item = {e->texture, XH_STATE_READ};
    return xh_acquire(e->queue, &(xh_handover_desc){&item, e->texture != NULL, e->fence, value, XH_NO_WAIT});
}

static end without_items(end e)
{
    e.texture = NULL;
    return e;
}

static uint64_t value_of(const end *e)
{
    uint64_t value = 0;
    assert_ok(xh_get_fence_value(e->fence, &value));
    return value;
}

static void a_wait_that_an_own_release_would_end_is_refused_before_either_runs(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        const connection c = open_connection(on_gpu);
        const end bare = without_items(c.writer);
        sim_vk_set_pace(c.writer.gpu, SIM_VK_HELD);
        assert_int_equal(release(&c.writer, 1), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_int_equal(release(&bare, 3), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_fails(acquire(&c.writer, 2), XH_ERROR_INVALID_ARGUMENT, "own release with 3");
        assert_fails(xh_signal_fence(c.writer.fence, 2), XH_ERROR_IN_USE, "release with 1");
        assert_int_equal(sim_vk_pending(c.writer.gpu), 2);
        close_connection(&c);
    }
}

static void a_release_cannot_take_the_value_that_its_side_waits_for(void **state)
{
    (void)state;
    const connection c = open_connection(true);
    assert_ok(acquire(&c.reader, 5));
    assert_fails(release(&c.reader, 5), XH_ERROR_INVALID_ARGUMENT, "above 5");
    assert_ok(release(&c.writer, 5));
    close_connection(&c);
}

static void a_skipped_value_stays_refused_after_later_turns(void **state)
{
    (void)state;
    const connection c = open_connection(true);
    const end writer = without_items(c.writer), reader = without_items(c.reader);
    assert_ok(release(&c.writer, 1));
    assert_ok(release(&writer, 3));
    for (uint64_t value = 4; value < 4 + 2 * 127; value += 2) {
        assert_ok(release(&reader, value));
        assert_ok(acquire(&writer, value));
        assert_ok(release(&writer, value + 1));
    }
    assert_fails(acquire(&c.writer, 2), XH_ERROR_INVALID_ARGUMENT, "own release with 3");
    assert_ok(acquire(&c.writer, 4));
    close_connection(&c);
}

static void a_third_side_cannot_end_a_wait_on_the_cpu(void **state)
{
    (void)state;
    const connection c = open_connection(false);
    end third = without_items(c.reader);
    xh_share_record record;
    assert_ok(xh_export_fence(c.writer.fence, &record));
    assert_ok(xh_import_fence(c.devices.to, &record, &third.fence));
    xh_close_record(&record);
    assert_ok(release(&c.writer, 1));
    assert_ok(acquire(&c.reader, 1));
    assert_ok(release(&third, 3));
    assert_fails(acquire(&c.writer, 2), XH_ERROR_INVALID_ARGUMENT, "no side has released");
    xh_destroy_fence(third.fence);
    close_connection(&c);
}

static void a_release_does_not_pass_a_wait_on_another_queue(void **state)
{
    (void)state;
    const connection c = open_connection(true);
    end second = without_items(c.reader);
    second.queue = queue_on(c.reader.gpu, c.devices.to, 1);
    assert_ok(acquire(&c.reader, 1));
    assert_ok(release(&second, 2));
    assert_int_equal(value_of(&second), 0);
    assert_int_equal(c.reader.gpu->acquires, 0);
    assert_ok(release(&c.writer, 1));
    assert_int_equal(value_of(&second), 2);
    xh_destroy_queue(second.queue);
    close_connection(&c);
}

static void a_release_does_not_pass_one_on_another_queue(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        const connection c = open_connection(on_gpu);
        /* Another fence holds the first queue up. */
        end gate = without_items(c.writer), second = gate;
        second.queue = queue_on(c.writer.gpu, c.devices.from, 1);
        assert_ok(xh_create_fence(c.devices.from, NULL, &gate.fence));
        if (on_gpu)
            assert_ok(acquire(&gate, 1));
        else
            sim_vk_set_pace(c.writer.gpu, SIM_VK_HELD);
        assert_int_equal(release(&c.writer, 1), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_int_equal(release(&second, 2), on_gpu ? XH_OK : XH_ERROR_IN_USE);
        assert_int_equal(value_of(&c.reader), 0);
        assert_ok(xh_signal_fence(gate.fence, 1));
        sim_vk_set_pace(c.writer.gpu, SIM_VK_AT_SUBMIT);
        if (!on_gpu) {
            assert_ok(release(&c.writer, 1));
            assert_ok(release(&second, 2));
        }
        assert_int_equal(value_of(&c.reader), 2);
        xh_destroy_fence(gate.fence);
        xh_destroy_queue(second.queue);
        close_connection(&c);
    }
}

static void repeating_a_release_that_timed_out_submits_nothing(void **state)
{
    (void)state;
    const connection c = open_connection(false);
    sim_vk_set_pace(c.writer.gpu, SIM_VK_HELD);
    for (int i = 0; i < 3; i++)
        assert_fails(release(&c.writer, 1), XH_ERROR_TIMEOUT, "ticket");
    assert_int_equal(sim_vk_run(c.writer.gpu, 9), 1);
    assert_ok(release(&c.writer, 1));
    assert_fails(release(&c.writer, 1), XH_ERROR_INVALID_ARGUMENT, "must rise");
    assert_ok(acquire(&c.reader, 1));
    close_connection(&c);
}

static void an_acquire_finishes_the_release_that_the_peer_waits_for(void **state)
{
    (void)state;
    const connection c = open_connection(false);
    sim_vk_set_pace(c.writer.gpu, SIM_VK_HELD);
    assert_int_equal(release(&c.writer, 1), XH_ERROR_TIMEOUT);
    sim_vk_run(c.writer.gpu, 9);
    assert_fails(acquire(&c.writer, 2), XH_ERROR_TIMEOUT, "value 2");
    assert_ok(acquire(&c.reader, 1));
    close_connection(&c);
}

static void a_release_signals_after_its_fence_and_item_are_gone(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        connection c = open_connection(on_gpu);
        sim_vk_set_pace(c.writer.gpu, SIM_VK_WHEN_AWAITED);
        assert_int_equal(release(&c.writer, 1), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        xh_free(c.writer.texture);
        xh_destroy_fence(c.writer.fence);
        assert_int_equal(value_of(&c.reader), 0);
        assert_int_equal(c.writer.gpu->driver.live_memories, 1);
        xh_destroy_queue(c.writer.queue);
        assert_true(c.writer.gpu->driver.live_memories == 0 && c.writer.gpu->releases == 1);
        c.writer = (end){c.writer.gpu};
        assert_ok(acquire(&c.reader, 1));
        assert_int_equal(value_of(&c.reader), 1);
        close_connection(&c);
    }
}

static void a_lost_device_signals_nothing_and_lets_the_caller_do_so(void **state)
{
    (void)state;
    connection c = open_connection(false);
    sim_vk_set_pace(c.writer.gpu, SIM_VK_HELD);
    assert_int_equal(release(&c.writer, 5), XH_ERROR_TIMEOUT);
    sim_lose_device(&c.writer.gpu->driver);
    assert_int_equal(release(&c.writer, 5), XH_ERROR_DEVICE_LOST);
    assert_int_equal(value_of(&c.reader), 0);
    assert_ok(xh_signal_fence(c.writer.fence, 6));
    close_connection(&c);
}

static void destroying_frees_a_queue_from_a_dead_peer(void **state)
{
    (void)state;
    for (int queue_first = 0; queue_first < 2; queue_first++) {
        connection c = open_connection(true);
        for (uint64_t value = 1; value < 7; value += 2) {
            assert_ok(acquire(&c.reader, value));
            assert_ok(release(&c.reader, value + 1));
        }
        assert_int_equal(sim_vk_pending(c.reader.gpu), 6);
        if (queue_first)
            xh_destroy_queue(c.reader.queue), c.reader.queue = NULL;
        else
            xh_destroy_fence(c.reader.fence), c.reader.fence = NULL;
        assert_int_equal(sim_vk_pending(c.reader.gpu), 0);
        assert_int_equal(value_of(&c.writer), 6);
        close_connection(&c);
    }
}

static void an_uploader_ends_only_the_waits_that_hold_it_up(void **state)
{
    (void)state;
    const connection c = open_connection(true);
    const end bare = without_items(c.reader);
    xh_uploader *uploader = NULL;
    const uint8_t pixels[16 * 16 * 4] = {0};
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = c.reader.queue}, &uploader));
    assert_ok(acquire(&c.reader, 1));
    assert_ok(xh_upload_texture(uploader, c.reader.texture, NULL, pixels, sizeof pixels));
    assert_ok(xh_submit_uploads(uploader, NULL));
    assert_ok(acquire(&bare, 2));
    xh_destroy_uploader(uploader);
    assert_int_equal(value_of(&c.writer), 1);
    close_connection(&c);
}

static void steady_hand_overs_allocate_nothing(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        twins t = open_twins(SIM_VK_MEMORY_FD | (on_gpu ? SIM_VK_SEMAPHORE_FD : 0));
        counting_host host = {0};
        xh_destroy_allocator(t.from);
        t.from = sim_vk_allocator(t.from_gpu, &(xh_allocator_settings){.host = counting_host_allocator(&host)});
        const connection c = connect_twins(t);
        int64_t warm_calls = 0;
        for (uint64_t value = 1; value < 100; value += 2) {
            warm_calls = value == 11 ? host.calls : warm_calls;
            assert_ok(release(&c.writer, value));
            assert_ok(acquire(&c.reader, value));
            assert_ok(release(&c.reader, value + 1));
            assert_ok(acquire(&c.writer, value + 1));
        }
        assert_int_equal(host.calls, warm_calls);
        close_connection(&c);
        assert_int_equal(host.live, 0);
    }
}

typedef struct race {
    connection connection;
    xh_result results[3];
} race;

enum {
    LAST_TURN = 400
};

/* Two threads take turns, and a third runs the writer's completion callbacks meanwhile. */
static void take_turns(void *context, uint32_t index)
{
    race *all = context;
    const end *own = index == 1 ? &all->connection.reader : &all->connection.writer;
    const xh_handover_item item = {own->texture, XH_STATE_READ};
    xh_result result = XH_OK;
    for (uint64_t value = index == 1 ? 1 : 2; result == XH_OK && value <= LAST_TURN; value += 2) {
        xh_ticket ticket;
        result = xh_wait_fence(own->fence, value, 60000 * MILLISECOND);
        if (result == XH_OK && index == 2)
            result = xh_signal_queue(own->queue, &ticket);
        if (result == XH_OK && index != 2)
            result = xh_acquire(own->queue, &(xh_handover_desc){&item, 1, own->fence, value});
        if (result == XH_OK && index != 2)
            result = xh_release(own->queue, &(xh_handover_desc){&item, 1, own->fence, value + 1});
    }
    all->results[index] = result;
}

static void threads_share_a_fence_and_a_queue(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        race all = {open_connection(on_gpu)};
        assert_ok(release(&all.connection.writer, 1));
        run_on_threads(3, take_turns, &all);
        for (size_t i = 0; i < COUNT_OF(all.results); i++)
            assert_int_equal(all.results[i], XH_OK);
        assert_int_equal(value_of(&all.connection.reader), LAST_TURN + 1);
        close_connection(&all.connection);
    }
}

/* The simulated driver spoils what a barrier takes from the undefined layout. */
static void a_release_of_a_new_texture_keeps_its_queued_upload(void **state)
{
    (void)state;
    const connection c = open_connection(true);
    static const uint8_t texels[KIB] = {1, 2, 3};
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = c.writer.queue}, &uploader));
    assert_ok(xh_upload_texture(uploader, c.writer.texture, NULL, texels, KIB));
    assert_ok(release(&c.writer, 1));
    xh_destroy_uploader(uploader);
    (void)sim_vk_run(c.writer.gpu, UINT64_MAX);
    const VkImageSubresource first = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0};
    assert_same_bytes(sim_vk_image_bytes(c.reader.gpu, xh_vk_image(c.reader.texture), first), texels, KIB);
    close_connection(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_that_an_own_release_would_end_is_refused_before_either_runs),
        cmocka_unit_test(a_release_cannot_take_the_value_that_its_side_waits_for),
        cmocka_unit_test(a_skipped_value_stays_refused_after_later_turns),
        cmocka_unit_test(a_third_side_cannot_end_a_wait_on_the_cpu),
        cmocka_unit_test(a_release_does_not_pass_a_wait_on_another_queue),
        cmocka_unit_test(a_release_does_not_pass_one_on_another_queue),
        cmocka_unit_test(repeating_a_release_that_timed_out_submits_nothing),
        cmocka_unit_test(an_acquire_finishes_the_release_that_the_peer_waits_for),
        cmocka_unit_test(a_release_signals_after_its_fence_and_item_are_gone),
        cmocka_unit_test(a_lost_device_signals_nothing_and_lets_the_caller_do_so),
        cmocka_unit_test(destroying_frees_a_queue_from_a_dead_peer),
        cmocka_unit_test(an_uploader_ends_only_the_waits_that_hold_it_up),
        cmocka_unit_test(a_release_of_a_new_texture_keeps_its_queued_upload),
        cmocka_unit_test(threads_share_a_fence_and_a_queue),
        cmocka_unit_test(steady_hand_overs_allocate_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
