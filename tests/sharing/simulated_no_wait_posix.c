/* XH_NO_WAIT in each kind of timeout. The simulated GPU runs only for a wait that may last, so any such wait would
 * succeed here. */
#include "support/simulated.h"

static xh_queue *impatient_queue(sim_vk *gpu, xh_allocator *allocator)
{
    const xh_vk_queue_desc desc = {.queue = sim_vk_queue(gpu, 0, 0), .settings.timeout_ns = XH_NO_WAIT};
    xh_queue *queue = NULL;
    assert_ok(xh_vk_create_queue(allocator, &desc, &queue));
    sim_vk_set_pace(gpu, SIM_VK_WHEN_AWAITED);
    return queue;
}

static void a_ticket_and_a_queue_only_look(void **state)
{
    (void)state;
    const twins t = open_twins(0);
    xh_queue *first = impatient_queue(t.from_gpu, t.from), *second = impatient_queue(t.to_gpu, t.to);
    xh_ticket ticket;
    assert_ok(xh_signal_queue(first, &ticket));
    assert_fails(xh_wait_ticket(ticket, XH_NO_WAIT), XH_ERROR_TIMEOUT, "ticket 1");
    assert_fails(xh_queue_wait(second, ticket), XH_ERROR_TIMEOUT, "ticket 1");
    assert_int_equal(sim_vk_run(t.from_gpu, 9), 1);
    assert_ok(xh_wait_ticket(ticket, XH_NO_WAIT));
    assert_ok(xh_queue_wait(second, ticket));
    xh_destroy_queue(first), xh_destroy_queue(second);
    close_twins(&t);
}

static void fences_and_hand_overs_only_look(void **state)
{
    (void)state;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
        const twins t = open_twins(on_gpu ? SIM_VK_SEMAPHORE_FD : 0);
        xh_queue *first = impatient_queue(t.from_gpu, t.from), *second = impatient_queue(t.to_gpu, t.to);
        xh_handover_desc release = {.value = 1, .timeout_ns = XH_NO_WAIT}, acquire = release;
        assert_ok(xh_create_fence_pair(t.from, t.to, NULL, &release.fence, &acquire.fence));
        assert_int_equal(xh_release(first, &release), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_int_equal(xh_acquire(second, &acquire), on_gpu ? XH_OK : XH_ERROR_TIMEOUT);
        assert_fails(xh_wait_fence(acquire.fence, 1, XH_NO_WAIT), XH_ERROR_TIMEOUT, "value 1");
        xh_destroy_queue(first), xh_destroy_queue(second);
        xh_destroy_fence(release.fence), xh_destroy_fence(acquire.fence);
        close_twins(&t);
    }
}

static void a_channel_only_looks(void **state)
{
    (void)state;
    const twins t = open_twins(SIM_VK_MEMORY_FD);
    xh_channel from, to;
    open_channels(&from, &to);
    from.timeout_ns = to.timeout_ns = XH_NO_WAIT;
    xh_share_record sent = export_memory(&t, MIB, 1), received;
    assert_fails(xh_receive_record(&to, &received), XH_ERROR_TIMEOUT, "channel.timeout_ns");
    assert_ok(xh_send_record(&from, &sent));
    assert_ok(xh_receive_record(&to, &received));
    assert_int_equal(received.memory_size, MIB);
    xh_close_record(&sent), xh_close_record(&received);
    close_handle(from.connection), close_handle(to.connection);
    close_twins(&t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ticket_and_a_queue_only_look),
        cmocka_unit_test(fences_and_hand_overs_only_look),
        cmocka_unit_test(a_channel_only_looks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
