/* Sync files and implicit fences, with simulated GPUs that can be held up, and a simulated kernel. */
#include "support/linear_pictures.h"
#include "support/simulated.h"

#include "sim/files.h"
#include "sim/kernel.h"

#include <sys/ioctl.h>

/* The linker takes this in place of the library's own. */
#define ioctl(...) sim_ioctl(__VA_ARGS__)
#define poll(...) sim_poll(__VA_ARGS__)
#include "common/share/kernel_fences_posix.c" /* NOLINT(bugprone-suspicious-include) */

typedef struct scene {
    picture_gpu gpu;
    xh_dma_buf picture;
    xh_allocation *texture;
} scene;

/* A picture has come in with a buffer for each plane, and is not yet acquired. */
static scene open_scene(bool has_sync_files, bool is_before_6_0)
{
    sim_restart_kernel(is_before_6_0);
    scene s = {open_picture_gpu(SIM_NV_BAR, has_sync_files ? SIM_VK_EXPLICIT_FENCES : 0)};
    s.picture = produce_picture(make_simulated_dma_buf, &nv12, 1, true);
    assert_ok(xh_import_dma_buf(s.gpu.allocator, &s.picture, 0, NULL, &s.texture));
    return s;
}

static void close_scene(scene *s)
{
    xh_close_dma_buf(&s->picture);
    xh_free(s->texture);
    sim_restart_kernel(false);
    close_picture_gpu(&s->gpu);
}

/* Takes the picture, and stops the GPU. */
static void start_work(const scene *s)
{
    assert_ok(xh_acquire(s->gpu.queue, IMPLICITLY(s->texture)));
    sim_vk_set_pace(s->gpu.sim, SIM_VK_HELD);
}

static void an_acquire_waits_on_the_gpu_where_it_can_and_else_on_the_cpu(void **state)
{
    (void)state;
    for (int i = 0; i < 12; i++) {
        const bool has_sync_files = i % 2, is_old_kernel = i / 2 % 2, is_explicit = i / 4 == 2;
        scene s = open_scene(has_sync_files, is_old_kernel);
        int producer = sim_create_sync_file();
        if (!is_explicit)
            sim_set_implicit_fence(s.picture.planes[i / 4].fd, producer);
        const xh_handover_desc *handover =
            HANDOVER(s.texture, .sync_file = is_explicit ? &producer : NULL, .timeout_ns = MILLISECOND);
        const bool is_on_gpu = has_sync_files && (is_explicit || !is_old_kernel);
        if (is_on_gpu)
            assert_ok(xh_acquire(s.gpu.queue, handover));
        else
            assert_fails(xh_acquire(s.gpu.queue, handover), XH_ERROR_TIMEOUT, is_explicit ? "sync_file" : "implicit");
        assert_int_equal(sim_vk_run(s.gpu.sim, 10), 0);
        assert_int_equal(sim_vk_pending(s.gpu.sim), is_on_gpu);
        assert_int_equal(s.gpu.sim->acquires, 0);

        sim_signal_sync_file(producer);
        if (!is_on_gpu)
            assert_ok(xh_acquire(s.gpu.queue, handover));
        assert_int_equal(close(producer), 0);
        check_picture(s.gpu.queue, s.texture, &nv12, 1);
        close_scene(&s);
    }
}

static void a_release_gives_a_sync_file_that_signals_with_its_work(void **state)
{
    (void)state;
    scene s = open_scene(true, false);
    start_work(&s);
    int done = -1;
    assert_ok(xh_release(s.gpu.queue, HANDOVER(s.texture, .sync_file = &done)));
    assert_true(done >= 0 && !sim_has_signalled(done) && !is_inherited(done));
    assert_true(sim_is_dma_buf_idle(s.picture.planes[0].fd));
    /* The release outlives the caller's handle. */
    xh_free(s.texture);
    s.texture = NULL;
    sim_vk_set_pace(s.gpu.sim, SIM_VK_AT_SUBMIT);
    assert_true(sim_has_signalled(done) && s.gpu.sim->releases == 1);
    close(done);
    close_scene(&s);
}

static void a_release_leaves_its_fence_in_every_buffer(void **state)
{
    (void)state;
    scene s = open_scene(true, false);
    start_work(&s);
    xh_allocation *own = NULL;
    xh_dma_buf exported;
    assert_ok(xh_create_dma_buf(s.gpu.allocator, &(xh_dma_buf_desc){8, 8, rgba8.fourcc}, NULL, &own));
    assert_ok(xh_export_dma_buf(own, &exported));
    const xh_handover_item items[] = {{s.texture}, {own, XH_STATE_UNDEFINED}};
    assert_ok(xh_release(s.gpu.queue, &(xh_handover_desc){items, COUNT_OF(items)}));
    const int buffers[] = {s.picture.planes[0].fd, s.picture.planes[1].fd, exported.planes[0].fd};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_false(sim_is_dma_buf_idle(buffers[i]));
    sim_vk_set_pace(s.gpu.sim, SIM_VK_AT_SUBMIT);
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        assert_true(sim_is_dma_buf_idle(buffers[i]));
    xh_close_dma_buf(&exported);
    xh_free(own);
    close_scene(&s);
}

static void a_release_whose_fence_reaches_nobody_waits_and_can_be_repeated(void **state)
{
    (void)state;
    for (int i = 0; i < 4; i++) {
        /* The driver has no sync files; the kernel cannot take one; the export fails. */
        scene s = open_scene(i >= 2, i == 2);
        start_work(&s);
        if (i == 3)
            sim_refuse_calls(&s.gpu.sim->driver, "vkGetSemaphoreFdKHR", 0, 1, SIM_OUT_OF_HOST_MEMORY);
        int done = 0;
        const xh_handover_desc *handover =
            HANDOVER(s.texture, .sync_file = i % 2 ? &done : NULL, .timeout_ns = XH_NO_WAIT);
        for (int attempt = 0; attempt < 2; attempt++)
            assert_fails(xh_release(s.gpu.queue, handover), XH_ERROR_TIMEOUT, "");
        assert_int_equal(sim_vk_pending(s.gpu.sim), 1);
        sim_vk_set_pace(s.gpu.sim, SIM_VK_AT_SUBMIT);
        assert_ok(xh_release(s.gpu.queue, handover));
        assert_true(done == -(i % 2) && s.gpu.sim->releases == 1);
        assert_fails(xh_release(s.gpu.queue, handover), XH_ERROR_IN_USE, "released already");
        close_scene(&s);
    }
}

/* A real driver would block in the export, for as long as the peer is late. */
static void a_release_behind_a_late_peer_times_out_and_can_be_repeated(void **state)
{
    (void)state;
    for (int is_explicit = 0; is_explicit < 2; is_explicit++) {
        scene s = open_scene(true, false);
        start_work(&s);
        xh_fence *fences[2];
        for (size_t i = 0; i < COUNT_OF(fences); i++) {
            assert_ok(xh_create_fence(s.gpu.allocator, NULL, &fences[i]));
            assert_ok(xh_acquire(s.gpu.queue, &(xh_handover_desc){.fence = fences[i], .value = 1}));
        }
        int done = 0;
        const xh_handover_desc *handover =
            HANDOVER(s.texture, .sync_file = is_explicit ? &done : NULL, .timeout_ns = MILLISECOND);
        for (size_t i = 0; i < COUNT_OF(fences); i++) {
            assert_fails(xh_release(s.gpu.queue, handover), XH_ERROR_TIMEOUT, "waits for a peer");
            assert_int_equal(sim_vk_pending(s.gpu.sim), COUNT_OF(fences));
            assert_ok(xh_signal_fence(fences[i], 1));
        }
        /* It has waited for the peers alone, and not for its own queue. */
        assert_ok(xh_release(s.gpu.queue, handover));
        assert_false(is_explicit ? sim_has_signalled(done) : sim_is_dma_buf_idle(s.picture.planes[0].fd));
        sim_vk_set_pace(s.gpu.sim, SIM_VK_AT_SUBMIT);
        assert_true(!is_explicit || close(done) == 0);
        xh_destroy_fence(fences[0]), xh_destroy_fence(fences[1]);
        close_scene(&s);
    }
}

static void two_gpus_take_turns_and_gather_no_descriptors(void **state)
{
    (void)state;
    scene s = open_scene(true, false);
    const picture_gpu other = open_picture_gpu(SIM_INTEL_ARC, SIM_VK_EXPLICIT_FENCES);
    const picture_gpu *gpus[] = {&s.gpu, &other};
    xh_allocation *textures[] = {s.texture, NULL};
    assert_ok(xh_import_dma_buf(other.allocator, &s.picture, 0, NULL, &textures[1]));
    int done = -1;
    for (uint64_t turn = 0; turn < 100; turn++) {
        const picture_gpu *gpu = gpus[turn % 2];
        assert_ok(xh_acquire(gpu->queue, HANDOVER(textures[turn % 2], .sync_file = &done)));
        assert_true(done == -1 || close(done) == 0);
        sim_vk_set_pace(gpus[1 - turn % 2]->sim, SIM_VK_AT_SUBMIT);
        check_picture(gpu->queue, textures[turn % 2], &nv12, turn + 1);
        upload_picture(gpu->queue, textures[turn % 2], &nv12, turn + 2);
        sim_vk_set_pace(gpu->sim, SIM_VK_HELD);
        assert_ok(xh_release(gpu->queue, HANDOVER(textures[turn % 2], .sync_file = &done)));
        assert_in_range(count_open_handles() - other.handles, 1, 10);
    }
    close(done);
    sim_vk_set_pace(other.sim, SIM_VK_AT_SUBMIT);
    xh_free(textures[1]);
    xh_destroy_queue(other.queue);
    sim_vk_close(other.sim, other.allocator);
    close_scene(&s);
}

static void a_wrong_hand_over_is_refused(void **state)
{
    (void)state;
    for (int has_sync_files = 0; has_sync_files < 2; has_sync_files++) {
        scene s = open_scene(has_sync_files, false);
        int files[] = {s.picture.planes[0].fd, 400, -2};
        for (size_t i = 0; i < COUNT_OF(files); i++)
            assert_fails(xh_acquire(s.gpu.queue, HANDOVER(s.texture, .sync_file = &files[i])), XH_ERROR_INVALID_HANDLE,
                         "handover.sync_file");
        xh_fence *fence = NULL;
        assert_ok(xh_create_fence(s.gpu.allocator, NULL, &fence));
        assert_fails(xh_release(s.gpu.queue, HANDOVER(s.texture, fence, 1, .sync_file = files)), XH_ERROR_CONFLICT,
                     "both set");
        assert_int_equal(files[0], -1);
        xh_destroy_fence(fence);

        const xh_texture_desc desc = texture_of(&rgba8);
        xh_allocation *plain = NULL;
        assert_ok(xh_create_texture(s.gpu.allocator, &desc, &(xh_allocation_desc){.shared = true}, &plain));
        assert_fails(xh_release(s.gpu.queue, IMPLICITLY(plain)), XH_ERROR_INVALID_ARGUMENT, "no implicit fence");
        assert_int_equal(s.gpu.sim->driver.submissions, 0);
        xh_free(plain);
        close_scene(&s);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_acquire_waits_on_the_gpu_where_it_can_and_else_on_the_cpu),
        cmocka_unit_test(a_release_gives_a_sync_file_that_signals_with_its_work),
        cmocka_unit_test(a_release_leaves_its_fence_in_every_buffer),
        cmocka_unit_test(a_release_whose_fence_reaches_nobody_waits_and_can_be_repeated),
        cmocka_unit_test(a_release_behind_a_late_peer_times_out_and_can_be_repeated),
        cmocka_unit_test(two_gpus_take_turns_and_gather_no_descriptors),
        cmocka_unit_test(a_wrong_hand_over_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
