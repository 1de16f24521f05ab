/* What no driver at hand can show: memory that hides unflushed writes, a late GPU, and transfer queues with limits. */
#include "upload/support/upload_fixture.h"
#include "upload/support/workout.h"

#include "sim/vulkan.h"

#define MILLISECOND UINT64_C(1000000)

typedef struct scene {
    sim_vk *gpu;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_queue *transfer_queue;
    xh_uploader *uploader;
    int64_t locks, unlocks;
} scene;

static void count_lock(void *context)
{
    scene *s = context;
    assert_int_equal(s->locks++, s->unlocks);
}

static void count_unlock(void *context)
{
    ((scene *)context)->unlocks++;
}

/* Waits time out after a millisecond. */
static scene *open_scene(const sim_vk_config *config, bool with_copy_queue)
{
    scene *s = checked_calloc(1, sizeof(*s));
    s->gpu = sim_vk_create(config);
    s->allocator = sim_vk_allocator(s->gpu, NULL);
    xh_queue **const queues[] = {[SIM_VK_GRAPHICS_FAMILY] = &s->queue, [SIM_VK_TRANSFER_FAMILY] = &s->transfer_queue};
    for (uint32_t family = 0; family < COUNT_OF(queues); family++) {
        const xh_vk_queue_desc desc = {
            sim_vk_queue(s->gpu, family, 0), family, {count_lock, count_unlock, s, MILLISECOND}};
        assert_ok(xh_vk_create_queue(s->allocator, &desc, queues[family]));
    }
    assert_ok(xh_create_uploader(&(xh_uploader_desc){s->queue, with_copy_queue ? s->transfer_queue : NULL, MIB, false},
                                 &s->uploader));
    return s;
}

static void close_scene(scene *s)
{
    assert_int_equal(s->locks, sim_calls(&s->gpu->driver, "vkQueueSubmit"));
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    xh_destroy_uploader(s->uploader);
    xh_destroy_queue(s->queue);
    xh_destroy_queue(s->transfer_queue);
    sim_vk_close(s->gpu, s->allocator);
    free(s);
}

static sim_vk_config discrete(sim_vk_pace pace)
{
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.pace = pace;
    return config;
}

static sim_vk_config never_coherent(void)
{
    sim_vk_config config = discrete(SIM_VK_WHEN_AWAITED);
    config.atom = 256;
    for (uint32_t i = 0; i < config.memory.memoryTypeCount; i++)
        config.memory.memoryTypes[i].propertyFlags &= ~(VkFlags)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    return config;
}

static model buffer_of(const scene *s, uint64_t size, uint64_t seed)
{
    xh_allocation *buffer = NULL;
    assert_ok(xh_create_buffer(s->allocator, &(xh_buffer_desc){size, XH_BUFFER_VERTEX}, NULL, &buffer));
    return model_of(buffer, seed);
}

static model picture_of(const scene *s, uint32_t width, uint32_t height, uint64_t seed)
{
    xh_allocation *texture = NULL;
    const xh_texture_desc desc = {.width = width, .height = height, .format = XH_FORMAT_RGBA8_UNORM};
    assert_ok(xh_create_texture(s->allocator, &desc, NULL, &texture));
    return model_of(texture, seed);
}

static void work_out(scene *s, uint64_t seed, uint32_t steps)
{
    workout w = workout_start(s->allocator, seed, ALL_BLOCKS);
    workout_run(&w, s->uploader, steps);
    workout_end(&w);
}

static void memory_that_is_not_coherent_is_flushed_and_invalidated(void **state)
{
    (void)state;
    const sim_vk_config config = never_coherent();
    scene *s = open_scene(&config, false);
    work_out(s, 1, 2000);
    model m = buffer_of(s, 1000, 1);
    xh_staging staging;
    assert_ok(xh_stage_buffer(s->uploader, m.allocation, NULL, m.size, &staging));
    memcpy(staging.data, m.bytes, m.size);
    assert_ok(xh_commit_staging(&staging));
    model_check(s->uploader, &m);
    assert_true(sim_calls(&s->gpu->driver, "vkFlushMappedMemoryRanges") > 0);
    assert_true(sim_calls(&s->gpu->driver, "vkInvalidateMappedMemoryRanges") > 0);
    model_free(&m);
    close_scene(s);
}

static void every_device_gets_its_data_from_a_late_gpu(void **state)
{
    (void)state;
    for (int device = 0; device < SIM_VK_MODEL_COUNT; device++) {
        sim_vk_config config = sim_vk_config_of((sim_vk_model)device);
        config.pace = SIM_VK_WHEN_AWAITED;
        scene *s = open_scene(&config, device % 2 == 0);
        work_out(s, (uint64_t)device, 300);
        close_scene(s);
    }
}

static void a_transfer_queue_keeps_to_its_granularity_and_hands_over(void **state)
{
    (void)state;
    static const VkExtent3D granules[] = {{1, 1, 1}, {16, 16, 8}, {0, 0, 0}};
    static const uint32_t features[] = {0, SIM_VK_TIMELINE, SIM_VK_TIMELINE | SIM_VK_SYNCHRONIZATION2};
    for (uint32_t i = 0; i < 9; i++) {
        sim_vk_config config = discrete(SIM_VK_WHEN_AWAITED);
        config.transfer_granule = granules[i % 3];
        config.features = features[i / 3];
        scene *s = open_scene(&config, true);
        work_out(s, i, 100);
        assert_true(s->gpu->releases >= 6);
        assert_int_equal(s->gpu->releases, s->gpu->acquires);
        assert_int_equal(sim_calls(&s->gpu->driver, "vkCmdPipelineBarrier") == 0, i / 3 == 2);
        close_scene(s);
    }
}

static void the_main_queue_is_left_alone_until_the_handover(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_WHEN_AWAITED);
    scene *s = open_scene(&config, true);
    model m = picture_of(s, 1024, 1024, 2);
    assert_ok(model_upload(s->uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_true(s->gpu->copied_bytes >= 3 * MIB);
    xh_ticket ticket;
    assert_ok(xh_submit_uploads(s->uploader, &ticket));
    assert_true(ticket.queue == s->queue && ticket.value == 1);
    assert_ok(xh_wait_ticket(ticket, MILLISECOND));
    assert_int_equal(s->gpu->acquires, 1);
    const VkImageSubresource first = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0};
    assert_int_equal(sim_vk_image_layout(s->gpu, xh_vk_image(m.allocation), first),
                     VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    assert_same_bytes(sim_vk_image_bytes(s->gpu, xh_vk_image(m.allocation), first), m.bytes, m.size);
    model_free(&m);
    close_scene(s);
}

static void a_transfer_queue_alone_refuses_what_it_cannot_copy(void **state)
{
    (void)state;
    sim_vk_config config = discrete(SIM_VK_AT_SUBMIT);
    config.transfer_granule = (VkExtent3D){16, 16, 8};
    scene *s = open_scene(&config, false);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = s->transfer_queue, .staging_size = MIB}, &uploader));
    model m = picture_of(s, 700, 500, 3);
    assert_ok(model_upload(uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_fails(xh_upload_texture(uploader, m.allocation, &(xh_texture_transfer){.y = 8}, m.bytes, m.size),
                 XH_ERROR_UNSUPPORTED, "minImageTransferGranularity");
    model_check(uploader, &m);
    model_free(&m);
    xh_destroy_uploader(uploader);
    close_scene(s);
}

static void small_textures_share_their_barriers_and_their_submit(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_AT_SUBMIT);
    scene *s = open_scene(&config, false);
    model models[50];
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        models[i] = picture_of(s, 16, 16, i);
        for (uint32_t tile = 0; tile < 4; tile++) {
            const xh_texture_transfer quarter = {.x = tile % 2 * 8, .y = tile / 2 * 8, .width = 8, .height = 8};
            assert_ok(xh_upload_texture(s->uploader, models[i].allocation, &quarter, models[i].bytes, 256));
        }
    }
    finish_uploads(s->uploader);
    assert_int_equal(sim_calls(&s->gpu->driver, "vkCmdPipelineBarrier"), 2);
    assert_int_equal(sim_calls(&s->gpu->driver, "vkQueueSubmit"), 1);
    for (size_t i = 0; i < COUNT_OF(models); i++)
        model_free(&models[i]);
    close_scene(s);
}

static void a_timeout_loses_no_staging_memory(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_HELD);
    scene *s = open_scene(&config, false);
    model first = buffer_of(s, MIB, 4);
    model second = buffer_of(s, 1000, 5);
    xh_ticket ticket;
    assert_ok(model_upload(s->uploader, &first, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_ok(xh_submit_uploads(s->uploader, &ticket));
    assert_fails(xh_wait_ticket(ticket, MILLISECOND), XH_ERROR_TIMEOUT, "ticket");
    assert_fails(xh_wait_ticket(ticket, 0), XH_ERROR_TIMEOUT, "ticket");
    assert_false(xh_poll_ticket(ticket));
    assert_fails(model_upload(s->uploader, &second, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_TIMEOUT, "staging memory");
    assert_int_equal(xh_trim_uploader(s->uploader), 0);
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    assert_ok(model_upload(s->uploader, &second, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(s->uploader, &first);
    model_check(s->uploader, &second);
    model_free(&first);
    model_free(&second);
    close_scene(s);
}

static void a_queue_that_waits_for_a_ticket_does_not_pass_it(void **state)
{
    (void)state;
    for (uint32_t features = 0; features <= SIM_VK_TIMELINE; features += SIM_VK_TIMELINE) {
        sim_vk_config config = discrete(SIM_VK_HELD);
        config.features = features;
        scene *s = open_scene(&config, false);
        model m = buffer_of(s, 1000, 9);
        xh_ticket uploaded, later;
        assert_ok(model_upload(s->uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
        assert_ok(xh_submit_uploads(s->uploader, &uploaded));
        assert_int_equal(xh_vk_queue_semaphore(s->queue) != VK_NULL_HANDLE, features != 0);
        /* With no timeline semaphore the waiting falls to the CPU. */
        assert_int_equal(xh_queue_wait(s->transfer_queue, uploaded), features != 0 ? XH_OK : XH_ERROR_TIMEOUT);
        sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
        assert_int_equal(s->gpu->copied_bytes, 0);
        if (features == 0)
            assert_ok(xh_queue_wait(s->transfer_queue, uploaded));
        assert_ok(xh_signal_queue(s->transfer_queue, &later));
        assert_ok(xh_wait_ticket(later, MILLISECOND));
        assert_int_equal(s->gpu->copied_bytes, m.size);
        model_free(&m);
        close_scene(s);
    }
}

static void a_failed_submit_is_made_good_by_the_next(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_WHEN_AWAITED);
    for (uint64_t skipped = 0; skipped < 2; skipped++) {
        scene *s = open_scene(&config, true);
        model first = picture_of(s, 50, 50, 6);
        model large = buffer_of(s, 2 * MIB, 7);
        xh_ticket ticket;
        assert_ok(model_upload(s->uploader, &first, XH_STATE_AUTO, XH_STATE_AUTO));
        sim_refuse_calls(&s->gpu->driver, "vkQueueSubmit", skipped, SIM_FOR_GOOD, SIM_OUT_OF_HOST_MEMORY);
        assert_fails(xh_submit_uploads(s->uploader, &ticket), XH_ERROR_OUT_OF_HOST_MEMORY, "vkQueueSubmit");
        assert_null(ticket.queue);
        assert_fails(model_upload(s->uploader, &large, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_OUT_OF_HOST_MEMORY,
                     "vkQueueSubmit");
        sim_refuse_calls(&s->gpu->driver, NULL, 0, 0, SIM_SUCCESS);
        assert_ok(model_upload(s->uploader, &large, XH_STATE_AUTO, XH_STATE_AUTO));
        model_check(s->uploader, &first);
        model_check(s->uploader, &large);
        model_free(&first);
        model_free(&large);
        close_scene(s);
    }
}

static void native_resources_that_cannot_be_copied_are_refused(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_AT_SUBMIT);
    scene *s = open_scene(&config, false);
    uint8_t data[256] = {0};
    xh_allocation *created = NULL;
    const VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 256, .usage = VK_BUFFER_USAGE_INDEX_BUFFER_BIT};
    assert_ok(xh_vk_create_buffer(s->allocator, &buffer, NULL, &created));
    assert_fails(xh_upload_buffer(s->uploader, created, NULL, data, 1), XH_ERROR_UNSUPPORTED,
                 "VK_BUFFER_USAGE_TRANSFER_DST_BIT");
    xh_free(created);
    VkImageCreateInfo image = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = VK_FORMAT_R8_UNORM,
                               .extent = {4, 4, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    assert_ok(xh_vk_create_image(s->allocator, &image, NULL, &created));
    assert_ok(xh_upload_texture(s->uploader, created, NULL, data, 16));
    assert_fails(xh_read_back_texture(s->uploader, created, NULL, data, sizeof(data)), XH_ERROR_UNSUPPORTED,
                 "VK_IMAGE_USAGE_TRANSFER_SRC_BIT");
    finish_uploads(s->uploader);
    xh_free(created);
    image.format = (VkFormat)1000999000 /* of some later extension */;
    assert_ok(xh_vk_create_image(s->allocator, &image, NULL, &created));
    assert_fails(xh_upload_texture(s->uploader, created, NULL, data, sizeof(data)), XH_ERROR_UNSUPPORTED_FORMAT,
                 "format");
    xh_free(created);
    close_scene(s);
}

static void a_frame_needs_no_flush_where_the_best_memory_would(void **state)
{
    (void)state;
    sim_vk_config config = discrete(SIM_VK_WHEN_AWAITED);
    for (uint32_t i = 0; i < config.memory.memoryTypeCount; i++) {
        if ((config.memory.memoryTypes[i].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0)
            config.memory.memoryTypes[i].propertyFlags &= ~(VkFlags)VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    }
    scene *s = open_scene(&config, false);
    xh_frame_ring *ring = NULL;
    xh_frame_data data;
    uint8_t *bytes = random_bytes(1, 1000);
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s->queue}, &ring));
    assert_ok(xh_frame_allocate(ring, 1000, 0, &data));
    memcpy(data.data, bytes, 1000);
    assert_same_bytes(sim_vk_buffer_bytes(s->gpu, xh_vk_buffer(data.buffer)) + data.offset, bytes, 1000);
    free(bytes);
    xh_destroy_frame_ring(ring);
    close_scene(s);
}

/* Each byte remembers the frame that had it last, which must be complete before another gets it. */
static void late_frames_keep_their_bytes_and_small_requests_fill_the_ring(void **state)
{
    (void)state;
    const uint64_t size = 64 * KIB;
    const sim_vk_config config = discrete(SIM_VK_HELD);
    scene *s = open_scene(&config, false);
    xh_frame_ring *ring = NULL;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s->queue, .size = size}, &ring));
    uint16_t *owners = checked_calloc(size, sizeof(*owners));
    uint16_t finished = 0;
    rng random = {7};
    for (uint16_t frame = 1; frame <= 900; frame++) {
        /* In the middle, the GPU falls hundreds of small frames behind. */
        const bool stalls = frame > 300 && frame <= 600;
        const uint64_t goal = stalls ? 16 : frame % 20 == 0 ? size + 1 : rng_size(&random, 16, size / 4);
        for (uint64_t used = 0; used < goal;) {
            const uint64_t asked = 16 * rng_size(&random, 1, stalls ? 4 : 64);
            xh_frame_data data;
            const xh_result result = xh_frame_allocate(ring, asked, XH_BUFFER_VERTEX, &data);
            if (result == XH_ERROR_TIMEOUT) {
                assert_int_equal(sim_vk_run(s->gpu, 1), 1);
                finished++;
                continue;
            }
            if (result == XH_ERROR_NO_SPACE) {
                assert_in_range(used, size * 9 / 10, size);
                break;
            }
            assert_ok(result);
            for (uint64_t i = data.offset; i < data.offset + asked; i++) {
                assert_true(owners[i] <= finished);
                owners[i] = frame;
            }
            used += asked;
        }
        assert_ok(xh_end_frame(ring, NULL));
        if (!stalls)
            finished += (uint16_t)sim_vk_run(s->gpu, (uint32_t)rng_below(&random, 3));
    }
    free(owners);
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    xh_destroy_frame_ring(ring);
    close_scene(s);
}

static void small_frames_in_flight_leave_room_for_a_large_request(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_HELD);
    scene *s = open_scene(&config, false);
    xh_frame_ring *ring = NULL;
    xh_frame_data data;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s->queue}, &ring));
    for (uint32_t frame = 0; frame < 200; frame++) {
        assert_ok(xh_frame_allocate(ring, 256, 0, &data));
        assert_ok(xh_frame_allocate(ring, frame % 10 == 9 ? 9 * MIB : 700 * KIB, XH_BUFFER_VERTEX, &data));
        assert_ok(xh_end_frame(ring, NULL));
        if (frame >= 2)
            assert_int_equal(sim_vk_run(s->gpu, 1), 1);
    }
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    xh_destroy_frame_ring(ring);
    close_scene(s);
}

static void a_frame_in_flight_keeps_its_memory_and_its_frees(void **state)
{
    (void)state;
    const sim_vk_config config = discrete(SIM_VK_HELD);
    scene *s = open_scene(&config, false);
    xh_frame_ring *ring = NULL;
    xh_frame_data data;
    xh_ticket first;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s->queue, .size = 64 * KIB}, &ring));
    model m = buffer_of(s, 100, 8);
    assert_ok(xh_free_after_frame(ring, m.allocation));
    free(m.bytes);
    for (uint64_t frame = 0; frame < 64; frame++) {
        assert_ok(xh_frame_allocate(ring, KIB, 0, &data));
        assert_int_equal(data.offset, frame * KIB);
        assert_ok(xh_end_frame(ring, frame == 0 ? &first : NULL));
    }
    assert_fails(xh_frame_allocate(ring, 1, 0, &data), XH_ERROR_TIMEOUT, "frames in flight");
    assert_false(xh_poll_ticket(first));
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 2);
    assert_int_equal(sim_vk_run(s->gpu, 1), 1);
    assert_ok(xh_frame_allocate(ring, KIB, 0, &data));
    assert_int_equal(data.offset, 0);
    assert_fails(xh_frame_allocate(ring, 1, 0, &data), XH_ERROR_TIMEOUT, "frames in flight");
    assert_ok(xh_end_frame(ring, NULL));
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 1);
    assert_int_equal(sim_vk_run(s->gpu, 40), 40);
    assert_fails(xh_frame_allocate(ring, 41 * KIB, 0, &data), XH_ERROR_TIMEOUT, "frames in flight");
    sim_vk_set_pace(s->gpu, SIM_VK_WHEN_AWAITED);
    xh_destroy_frame_ring(ring);
    close_scene(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_is_not_coherent_is_flushed_and_invalidated),
        cmocka_unit_test(every_device_gets_its_data_from_a_late_gpu),
        cmocka_unit_test(a_transfer_queue_keeps_to_its_granularity_and_hands_over),
        cmocka_unit_test(the_main_queue_is_left_alone_until_the_handover),
        cmocka_unit_test(a_transfer_queue_alone_refuses_what_it_cannot_copy),
        cmocka_unit_test(small_textures_share_their_barriers_and_their_submit),
        cmocka_unit_test(a_timeout_loses_no_staging_memory),
        cmocka_unit_test(a_queue_that_waits_for_a_ticket_does_not_pass_it),
        cmocka_unit_test(a_failed_submit_is_made_good_by_the_next),
        cmocka_unit_test(native_resources_that_cannot_be_copied_are_refused),
        cmocka_unit_test(a_frame_needs_no_flush_where_the_best_memory_would),
        cmocka_unit_test(late_frames_keep_their_bytes_and_small_requests_fill_the_ring),
        cmocka_unit_test(small_frames_in_flight_leave_room_for_a_large_request),
        cmocka_unit_test(a_frame_in_flight_keeps_its_memory_and_its_frees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
