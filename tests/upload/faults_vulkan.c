/* Every driver call and every host allocation of a session fails in turn. Repeating the call must make it good. */
#include "upload/support/model.h"

#include "sim/vulkan.h"

typedef struct session {
    sim_vk *gpu;
    counting_host host;
    xh_allocator *allocator;
    xh_queue *queues[2];
    xh_uploader *uploader;
    xh_frame_ring *ring;
    model models[3];
    uint8_t *read[3];
    xh_staging staging;
    xh_ticket ticket;
    xh_allocation *spare;
} session;

static void open_session(session *s)
{
    sim_vk_config config = sim_vk_config_of(SIM_MALI);
    config.pace = SIM_VK_WHEN_AWAITED;
    *s = (session){.gpu = sim_vk_create(&config)};
    s->allocator = sim_vk_allocator(s->gpu, &(xh_allocator_settings){.host = counting_host_allocator(&s->host)});
    const xh_texture_desc desc = {.width = 200, .height = 150, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *created[3];
    assert_ok(xh_create_texture(s->allocator, &desc, NULL, &created[0]));
    assert_ok(xh_create_buffer(s->allocator, &(xh_buffer_desc){.size = 100},
                               &(xh_allocation_desc){.access = XH_ACCESS_READ}, &created[1]));
    assert_ok(xh_create_buffer(s->allocator, &(xh_buffer_desc){.size = 1000}, NULL, &created[2]));
    assert_ok(xh_create_buffer(s->allocator, &(xh_buffer_desc){.size = 1}, NULL, &s->spare));
    for (size_t i = 0; i < COUNT_OF(created); i++) {
        s->models[i] = model_of(created[i], i);
        s->read[i] = checked_calloc(1, s->models[i].size);
    }
}

static void close_session(session *s)
{
    xh_destroy_frame_ring(s->ring);
    xh_destroy_uploader(s->uploader);
    xh_destroy_queue(s->queues[0]);
    xh_destroy_queue(s->queues[1]);
    xh_free(s->spare);
    for (size_t i = 0; i < COUNT_OF(s->models); i++) {
        model_free(&s->models[i]);
        free(s->read[i]);
    }
    sim_vk_close(s->gpu, s->allocator);
    assert_int_equal(s->host.live, 0);
}

static xh_result free_spare(session *s)
{
    const xh_result result = xh_free_after_frame(s->ring, s->spare);
    if (result == XH_OK)
        s->spare = NULL;
    return result;
}

#define STEPS 15

static xh_result take_step(session *s, uint32_t step)
{
    const model *m = s->models;
    switch (step) {
    case 0:
    case 1:
        return xh_vk_create_queue(s->allocator,
                                  &(xh_vk_queue_desc){.queue = sim_vk_queue(s->gpu, step, 0), .family = step},
                                  &s->queues[step]);
    case 2:
        return xh_create_uploader(&(xh_uploader_desc){s->queues[0], s->queues[1], MIB, false}, &s->uploader);
    case 3:
    case 4:
        return model_upload(s->uploader, &m[step - 3], XH_STATE_AUTO, XH_STATE_AUTO);
    case 5:
        return xh_stage_buffer(s->uploader, m[2].allocation, NULL, m[2].size, &s->staging);
    case 6:
        memcpy(s->staging.data, m[2].bytes, m[2].size);
        return xh_commit_staging(&s->staging);
    case 7:
        return xh_read_back_texture(s->uploader, m[0].allocation, &(xh_texture_transfer){.mips = 2}, s->read[0],
                                    m[0].size);
    case 8:
    case 9:
        return xh_read_back_buffer(s->uploader, m[step - 7].allocation, NULL, s->read[step - 7], m[step - 7].size);
    case 10:
        return xh_submit_uploads(s->uploader, NULL);
    case 11:
        return xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s->queues[0], .size = 1}, &s->ring);
    case 12:
        return free_spare(s);
    case 13:
        return xh_end_frame(s->ring, &s->ticket);
    default:
        return xh_wait_ticket(s->ticket, XH_WAIT_FOREVER);
    }
}

static void survive_one_failure(session *s)
{
    for (uint32_t step = 0; step < STEPS; step++) {
        const xh_result result = take_step(s, step);
        if (result == XH_OK)
            continue;
        assert_true(result == XH_ERROR_OUT_OF_HOST_MEMORY || result == XH_ERROR_OUT_OF_DEVICE_MEMORY);
        assert_ok(take_step(s, step));
    }
    for (size_t i = 0; i < COUNT_OF(s->models); i++)
        assert_same_bytes(s->read[i], s->models[i].bytes, s->models[i].size);
}

static void each_driver_call_fails_in_turn(void **state)
{
    (void)state;
    uint64_t skipped = 0;
    for (bool refused = true; refused; skipped++) {
        session s;
        open_session(&s);
        sim_refuse_calls(&s.gpu->driver, NULL, skipped, 1, SIM_OUT_OF_DEVICE_MEMORY);
        survive_one_failure(&s);
        refused = s.gpu->driver.refusals != 0;
        close_session(&s);
    }
    assert_true(skipped > 50);
}

static void each_host_allocation_fails_in_turn(void **state)
{
    (void)state;
    int64_t skipped = 0;
    for (bool refused = true; refused; skipped++) {
        session s;
        open_session(&s);
        counting_host_refuse(&s.host, skipped, 1);
        survive_one_failure(&s);
        refused = s.host.refusals != 0;
        close_session(&s);
    }
    assert_true(skipped > 25);
}

static void a_device_lost_at_any_call_is_reported_and_all_can_be_freed(void **state)
{
    (void)state;
    for (uint64_t skipped = 0, refused = 1; refused != 0; skipped++) {
        session s;
        open_session(&s);
        sim_refuse_calls(&s.gpu->driver, NULL, skipped, 1, SIM_DEVICE_LOST);
        xh_result result = XH_OK;
        for (uint32_t step = 0; step < STEPS && result == XH_OK; step++)
            result = take_step(&s, step);
        refused = s.gpu->driver.refusals;
        assert_int_equal(result, refused != 0 ? XH_ERROR_DEVICE_LOST : XH_OK);
        close_session(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_driver_call_fails_in_turn),
        cmocka_unit_test(each_host_allocation_fails_in_turn),
        cmocka_unit_test(a_device_lost_at_any_call_is_reported_and_all_can_be_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
