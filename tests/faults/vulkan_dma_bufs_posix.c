/* dma-buf pictures, sync files and implicit fences, with each driver call, system call and host allocation failed in
 * turn. */
#include "support/sweep.h"

#include "sim/kernel.h"
#include "sim/vulkan.h"

#include <unistd.h>

#define NV12 XH_FOURCC('N', 'V', '1', '2')
#define RGBA8 XH_FOURCC('A', 'B', '2', '4')

/* What a script has open, which may end at any step. */
static xh_dma_buf pictures[2];
static int sync_file = -1;

static void close_sync_file(void)
{
    if (sync_file >= 0)
        close(sync_file);
    sync_file = -1;
}

static void play_and_close(scene *s, scenario *play)
{
    if (s->device.has_dma_bufs)
        play(s);
    xh_close_dma_buf(&pictures[0]), xh_close_dma_buf(&pictures[1]);
    close_sync_file();
    sim_restart_kernel(false);
}

static void import_planes(scene *s)
{
    const uint64_t modifiers[] = {SIM_VK_TILED, SIM_VK_COMPRESSED};
    STEP(s, xh_create_dma_buf(s->allocator, &(xh_dma_buf_desc){8, 8, RGBA8, 0, modifiers, 2}, NULL, &s->held[0]));
    for (size_t i = 0; i < COUNT_OF(pictures); i++) {
        STEP(s, xh_create_dma_buf(s->allocator, &(xh_dma_buf_desc){8, 8, NV12}, NULL, &s->held[1 + i]));
        STEP(s, xh_export_dma_buf(s->held[1 + i], &pictures[i]));
    }
    xh_dma_buf separate = pictures[0];
    separate.planes[1] = pictures[1].planes[1];
    STEP(s, xh_import_dma_buf(s->allocator, &separate, 0, &(xh_allocation_desc){.name = "camera"}, &s->held[3]));
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    const xh_handover_desc handover = {&(xh_handover_item){s->held[3]}, 1};
    STEP(s, xh_acquire(s->queue, &handover));
    STEP(s, xh_release(s->queue, &handover));
}

static void play_planes(scene *s)
{
    play_and_close(s, import_planes);
}

static void planes_in_several_buffers(void **state)
{
    (void)state;
    sweep(play_planes, NULL);
}

static void list_formats(scene *s)
{
    uint32_t count = 0;
    STEP(s, xh_list_dma_buf_formats(s->allocator, XH_TEXTURE_STORAGE, NULL, 0, &count));
    assert_true(count > 0);
}

static void play_list(scene *s)
{
    play_and_close(s, list_formats);
}

static void the_list_of_formats(void **state)
{
    (void)state;
    sweep(play_list, NULL);
}

/* The drivers object to a change of owner that a repeated call makes twice. */
static void hand_over(scene *s)
{
    sim_fixture *other = s->device.peer ? s->device.peer : &s->device;
    STEP(s, other->api->create_allocator(other, &s->settings, &s->peer));
    STEP(s, s->device.api->create_queue(&s->device, s->allocator, false, &s->queue));
    STEP(s, other->api->create_queue(other, s->peer, false, &s->second_queue));
    const bool is_first = s->device.api->api == XH_API_VULKAN;
    xh_queue *creator = is_first ? s->queue : s->second_queue, *importer = is_first ? s->second_queue : s->queue;
    STEP(s, xh_create_dma_buf(is_first ? s->allocator : s->peer, &(xh_dma_buf_desc){8, 8, RGBA8}, NULL, &s->held[0]));
    STEP(s, xh_export_dma_buf(s->held[0], &pictures[0]));
    STEP(s, xh_import_dma_buf(is_first ? s->peer : s->allocator, &pictures[0], 0, NULL, &s->held[1]));
    STEP(s, xh_release(creator, &(xh_handover_desc){&(xh_handover_item){s->held[0], XH_STATE_UNDEFINED}, 1}));
    const xh_handover_item made = {s->held[0], XH_STATE_READ}, view = {s->held[1], XH_STATE_READ};
    STEP(s, xh_acquire(importer, &(xh_handover_desc){&view, 1}));
    STEP(s, xh_release(importer, &(xh_handover_desc){&view, 1, .sync_file = &sync_file}));
    STEP(s, xh_acquire(creator, &(xh_handover_desc){&made, 1, .sync_file = &sync_file}));
}

static void play_hand_overs(scene *s)
{
    play_and_close(s, hand_over);
}

static void hand_overs_with_no_fence(void **state)
{
    (void)state;
    sweep_sharing(play_hand_overs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(planes_in_several_buffers),
                                       cmocka_unit_test(the_list_of_formats),
                                       cmocka_unit_test(hand_overs_with_no_fence)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
