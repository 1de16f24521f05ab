/* What only a GPU that is held back can show: an upload's place among the queue's work, and who uses the queue. */
#include "sim/vulkan.h"
#include "support/fixture.h"

typedef struct scene {
    sim_vk *gpu;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
    xh_allocation *buffer;
    size_t size;
    xh_result result;
    char error[512];
} scene;

static xh_queue *open_queue(const scene *s, uint32_t index, xh_queue_settings settings)
{
    xh_queue *queue = NULL;
    const xh_vk_queue_desc desc = {sim_vk_queue(s->gpu, SIM_VK_GRAPHICS_FAMILY, index), SIM_VK_GRAPHICS_FAMILY,
                                   settings};
    assert_ok(xh_vk_create_queue(s->allocator, &desc, &queue));
    return queue;
}

static scene open_scene(sim_vk_model model, xh_queue_settings settings)
{
    sim_vk_config config = sim_vk_config_of(model);
    config.pace = SIM_VK_WHEN_AWAITED;
    scene s = {sim_vk_create(&config)};
    s.allocator = sim_vk_allocator(s.gpu, NULL);
    s.queue = open_queue(&s, 0, settings);
    assert_ok(xh_create_uploader(&(xh_uploader_desc){s.queue, .staging_size = MIB}, &s.uploader));
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE_OR_STAGE};
    assert_ok(xh_create_buffer(s.allocator, &(xh_buffer_desc){2 * MIB, XH_BUFFER_VERTEX}, &desc, &s.buffer));
    fixture_fetch_handle(s.buffer);
    return s;
}

static void close_scene(const scene *s)
{
    xh_free(s->buffer);
    xh_destroy_uploader(s->uploader);
    xh_destroy_queue(s->queue);
    sim_vk_close(s->gpu, s->allocator);
}

static const char *on_gpu(const scene *s)
{
    return (const char *)sim_vk_buffer_bytes(s->gpu, xh_vk_buffer(s->buffer));
}

static void an_earlier_frame_never_sees_an_upload(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        const scene s = open_scene(model, (xh_queue_settings){0});
        xh_ticket ticket = {0}, frame = {0};
        assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, "one", 4));
        assert_ok(xh_submit_uploads(s.uploader, NULL));
        assert_ok(xh_signal_queue(s.queue, &frame));
        assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, "two", 4));
        assert_ok(xh_submit_uploads(s.uploader, &ticket));
        assert_ok(xh_wait_ticket(frame, XH_WAIT_FOREVER));
        assert_string_equal(on_gpu(&s), "one");
        assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
        assert_string_equal(on_gpu(&s), "two");
        close_scene(&s);
    }
}

static void a_buffer_that_only_the_cpu_can_write_waits_for_the_queue(void **state)
{
    (void)state;
    scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){.timeout_ns = XH_NO_WAIT});
    const VkBufferCreateInfo info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4,
                                     .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    xh_free(s.buffer);
    assert_ok(xh_vk_create_buffer(s.allocator, &info, &(xh_allocation_desc){.access = XH_ACCESS_WRITE}, &s.buffer));
    assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, "one", 4));
    fixture_fetch_handle(s.buffer);
    assert_fails(xh_upload_buffer(s.uploader, s.buffer, NULL, "two", 4), XH_ERROR_TIMEOUT, "after the queue's work");
    assert_string_equal(on_gpu(&s), "one");
    sim_vk_set_pace(s.gpu, SIM_VK_AT_SUBMIT);
    assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, "two", 4));
    assert_string_equal(on_gpu(&s), "two");
    close_scene(&s);
}

static void uploaders_on_two_queues_keep_their_order(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){0});
    xh_queue *second = open_queue(&s, 1, (xh_queue_settings){0});
    xh_uploader *other = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){second}, &other));
    assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, "one", 4));
    assert_ok(xh_submit_uploads(s.uploader, NULL));
    assert_ok(xh_upload_buffer(other, s.buffer, NULL, "two", 4));
    xh_destroy_uploader(other);
    xh_destroy_queue(second);
    (void)sim_vk_run(s.gpu, UINT64_MAX);
    assert_string_equal(on_gpu(&s), "two");
    close_scene(&s);
}

static void a_queue_can_be_destroyed_while_another_waits_for_it(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){0});
    for (int round = 0; round < 3; round++) {
        xh_queue *second = open_queue(&s, 1, (xh_queue_settings){0});
        xh_ticket ticket = {0};
        assert_ok(xh_signal_queue(s.queue, &ticket));
        assert_ok(xh_queue_wait(second, ticket));
        assert_ok(xh_signal_queue(second, &ticket));
        assert_ok(xh_queue_wait(s.queue, ticket));
        xh_destroy_queue(second);
        assert_ok(xh_upload_buffer(s.uploader, s.buffer, NULL, &round, sizeof round));
        assert_ok(xh_submit_uploads(s.uploader, &ticket));
        assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
        assert_memory_equal(on_gpu(&s), &round, sizeof round);
    }
    close_scene(&s);
}

static void load(void *context)
{
    scene *s = context;
    uint8_t *data = random_bytes(1, s->size);
    s->result = xh_upload_buffer(s->uploader, s->buffer, NULL, data, s->size);
    (void)snprintf(s->error, sizeof(s->error), "%s", xh_last_error());
    free(data);
}

static uint64_t submits_of_loader(scene *s, size_t size)
{
    const uint64_t before = sim_calls(&s->gpu->driver, "vkQueueSubmit");
    s->size = size;
    thread_join(thread_start(load, s));
    return sim_calls(&s->gpu->driver, "vkQueueSubmit") - before;
}

static void submit_a_frame(void *context)
{
    scene *s = context;
    s->result = xh_signal_queue(s->queue, &(xh_ticket){0});
}

static void with_no_lock_a_second_thread_never_submits_unasked(void **state)
{
    (void)state;
    scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){0});
    assert_int_equal(submits_of_loader(&s, 700 * KIB), 0);
    assert_ok(s.result);
    assert_int_equal(submits_of_loader(&s, 700 * KIB), 0);
    assert_int_equal(s.result, XH_ERROR_CONFLICT);
    assert_contains(s.error, "xh_queue_settings.lock");
    assert_ok(xh_submit_uploads(s.uploader, NULL));
    assert_int_equal(submits_of_loader(&s, 700 * KIB), 0);
    assert_ok(s.result);

    /* Once a render thread has submitted, the thread that created the queue is the second one. */
    s.size = 2 * MIB;
    load(&s);
    assert_ok(s.result);
    thread_join(thread_start(submit_a_frame, &s));
    load(&s);
    assert_int_equal(s.result, XH_ERROR_CONFLICT);
    close_scene(&s);
}

static void an_exclusive_queue_is_used_from_any_thread(void **state)
{
    (void)state;
    scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){.exclusive = true});
    assert_true(submits_of_loader(&s, 2 * MIB) > 0);
    assert_ok(s.result);
    close_scene(&s);
}

static void memory_is_back_after_a_wait_that_crossheap_did_not_see(void **state)
{
    (void)state;
    const scene s = open_scene(SIM_NV_BAR, (xh_queue_settings){0});
    xh_pool *pool = NULL;
    const xh_buffer_desc whole = {MIB, XH_BUFFER_VERTEX};
    assert_ok(xh_create_pool(s.allocator, &(xh_pool_desc){&whole, .block_size = MIB, .max_blocks = 1}, &pool));
    for (int round = 0; round < 2; round++) {
        xh_allocation *buffer = NULL;
        assert_ok(xh_create_buffer(s.allocator, &whole, &(xh_allocation_desc){.pool = pool}, &buffer));
        assert_ok(xh_upload_buffer(s.uploader, buffer, NULL, "one", 4));
        assert_ok(xh_submit_uploads(s.uploader, NULL));
        xh_free(buffer);
        assert_int_equal(xh_get_pool_info(pool).counts.allocation_count, 1);
        (void)sim_vk_run(s.gpu, UINT64_MAX);
    }
    (void)xh_trim(s.allocator);
    assert_int_equal(xh_get_pool_info(pool).counts.block_count, 0);
    assert_ok(xh_destroy_pool(pool));
    close_scene(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_earlier_frame_never_sees_an_upload),
        cmocka_unit_test(a_buffer_that_only_the_cpu_can_write_waits_for_the_queue),
        cmocka_unit_test(uploaders_on_two_queues_keep_their_order),
        cmocka_unit_test(a_queue_can_be_destroyed_while_another_waits_for_it),
        cmocka_unit_test(with_no_lock_a_second_thread_never_submits_unasked),
        cmocka_unit_test(an_exclusive_queue_is_used_from_any_thread),
        cmocka_unit_test(memory_is_back_after_a_wait_that_crossheap_did_not_see),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
