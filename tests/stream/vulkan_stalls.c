/* Streams on a queue that is held up by a semaphore, as one behind a GPU that hangs would be. While the gate is shut,
 * results are only noted: an assertion would leave the queue waiting for ever. */
#include "support/ends.h"

typedef struct gate {
    fixture *fixture;
    VkSemaphore semaphore;
    uint64_t value;
} gate;

static gate create_gate(fixture *r)
{
    const vulkan_device *gpu = r->vulkan;
    skip_unless((gpu->features & VULKAN_TIMELINE_SEMAPHORES) != 0 && gpu->vk.vkSignalSemaphore,
                "the device has no timeline semaphores");
    const VkSemaphoreTypeCreateInfo type = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL,
                                            VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    gate made = {r};
    assert_int_equal(gpu->vk.vkCreateSemaphore(gpu->device, &info, NULL, &made.semaphore), VK_SUCCESS);
    return made;
}

static void destroy_gate(const gate *g)
{
    g->fixture->vulkan->vk.vkDestroySemaphore(g->fixture->vulkan->device, g->semaphore, NULL);
}

static void shut_gate(gate *g)
{
    const vulkan_device *gpu = g->fixture->vulkan;
    g->value++;
    const VkTimelineSemaphoreSubmitInfo values = {VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, NULL, 1, &g->value};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkSubmitInfo wait = {VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &g->semaphore, &stage};
    fixture_wait(g->fixture);
    assert_int_equal(gpu->vk.vkQueueSubmit(gpu->graphics.queue, 1, &wait, VK_NULL_HANDLE), VK_SUCCESS);
}

static void open_gate(const gate *g)
{
    const vulkan_device *gpu = g->fixture->vulkan;
    const VkSemaphoreSignalInfo signal = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, g->semaphore, g->value};
    assert_int_equal(gpu->vk.vkSignalSemaphore(gpu->device, &signal), VK_SUCCESS);
    fixture_wait(g->fixture);
}

static void an_unfinished_frame_reaches_no_receiver_and_holds_up_none(fixture *r)
{
    gate stall = create_gate(r);
    fixture *other = fixture_open((fixture_options){.api = XH_API_VULKAN});
    stream_end from = open_end(r), to = open_end(other);
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        const stream_name name = new_name();
        xh_sender *sender = open_sender(&from, (xh_sender_desc){name.text, .slots = 2, .no_sharing = no_sharing,
                                                                .no_gpu_wait = true, .timeout_ns = XH_NO_WAIT});
        xh_receiver *receiver = open_receiver(&to, (xh_receiver_desc){name.text});
        shut_gate(&stall);
        send_frame(&from, sender, 64, 64);
        send_frame(&from, sender, 64, 64);
        xh_stream_frame frame;
        const xh_texture_desc picture = picture_of(64, 64);
        const xh_result third = xh_begin_send(sender, &picture, 1, &frame);
        const xh_result received = xh_begin_receive(receiver, 5 * MILLISECOND, &frame);
        fixture_wait(other);
        open_gate(&stall);
        assert_int_equal(third, XH_ERROR_TIMEOUT);
        assert_fails(received, XH_ERROR_TIMEOUT, "has not finished its frame");
        assert_ok(xh_poll_sender(sender));
        receive_up_to(&to, receiver, 2);
        xh_close_sender(sender);
        xh_close_receiver(receiver);
    }
    close_end(&to);
    close_end(&from);
    fixture_close(other);
    destroy_gate(&stall);
}

/* The second frame is given back although the queue has not finished the first. The third has to wait. */
static void a_late_queue_gives_back_two_frames_and_keeps_the_third(fixture *r)
{
    gate stall = create_gate(r);
    fixture *other = fixture_open((fixture_options){.api = XH_API_VULKAN});
    stream_end from = open_end(other), to = open_end(r), hasty = to;
    const xh_vk_queue_desc desc = {
        .queue = r->vulkan->graphics.queue, .family = r->vulkan->graphics.family, .settings.timeout_ns = XH_NO_WAIT};
    assert_ok(xh_vk_create_queue(r->allocator, &desc, &hasty.queue));
    for (int no_sharing = 0; no_sharing < 2; no_sharing++) {
        const stream_name name = new_name();
        xh_sender *sender = open_sender(&from, (xh_sender_desc){name.text, XH_SEND_EVERY_FRAME});
        xh_receiver *receiver = open_receiver(&hasty, (xh_receiver_desc){name.text, .no_sharing = no_sharing});
        for (int i = 0; i < 3; i++)
            send_frame(&from, sender, 32, 32);
        xh_stream_frame frame;
        xh_result begun[3], ended[3];
        shut_gate(&stall);
        for (int i = 0; i < 3; i++) {
            begun[i] = xh_begin_receive(receiver, PATIENCE, &frame);
            ended[i] = xh_end_receive(receiver, &frame);
        }
        open_gate(&stall);
        for (int i = 0; i < 3; i++) {
            assert_int_equal(begun[i], XH_OK);
            assert_int_equal(ended[i], i < 2 ? XH_OK : XH_ERROR_TIMEOUT);
        }
        send_frame(&from, sender, 32, 32);
        send_frame(&from, sender, 32, 32);
        check_frame(&to, &frame);
        assert_ok(xh_end_receive(receiver, &frame));
        assert_int_equal(receive_frame(&to, receiver), 4);
        assert_int_equal(receive_frame(&to, receiver), 5);
        xh_close_sender(sender);
        xh_close_receiver(receiver);
    }
    xh_destroy_queue(hasty.queue);
    close_end(&to);
    close_end(&from);
    fixture_close(other);
    destroy_gate(&stall);
}

static void a_receiver_that_comes_while_the_queue_is_full_gets_the_last_frame(fixture *r)
{
    gate stall = create_gate(r);
    stream_end end = open_end(r);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text, .slots = 2});
    (void)xh_get_sender_handle(sender);
    shut_gate(&stall);
    send_frame(&end, sender, 16, 16);
    send_frame(&end, sender, 16, 16);
    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    xh_result polled = XH_OK;
    for (int i = 0; i < 2; i++)
        polled = xh_poll_sender(sender);
    open_gate(&stall);
    assert_ok(polled);
    assert_true(wait_for_handle(xh_get_sender_handle(sender), PATIENCE));
    assert_ok(xh_poll_sender(sender));
    assert_int_equal(receive_frame(&end, receiver), 2);
    xh_close_sender(sender);
    xh_close_receiver(receiver);
    close_end(&end);
    destroy_gate(&stall);
}

STREAM_MAIN(VULKAN_TEST(a_receiver_that_comes_while_the_queue_is_full_gets_the_last_frame),
            VULKAN_TEST(an_unfinished_frame_reaches_no_receiver_and_holds_up_none),
            VULKAN_TEST(a_late_queue_gives_back_two_frames_and_keeps_the_third))
