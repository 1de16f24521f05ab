/* Channels that are full, or are closed with records in them. */
#include "support/os.h"
#include "support/thread.h"

static xh_share_record any_record(void)
{
    return (xh_share_record){.handle_type = XH_HANDLE_CPU_FENCE, .handle = open_other_handle()};
}

/* The C runtime on Windows opens a handle when it formats its first message. */
static uint32_t count_settled_handles(void)
{
    assert_int_equal(xh_send_record(NULL, NULL), XH_ERROR_INVALID_ARGUMENT);
    return count_open_handles();
}

static void closing_leaves_no_handle_of_an_unread_record(void **state)
{
    (void)state;
    for (int sender_first = 0; sender_first < 2; sender_first++) {
        const uint32_t handles = count_settled_handles();
        xh_channel from, to;
        open_channels(&from, &to);
        xh_share_record record = any_record();
        for (int i = 0; i < 8; i++)
            assert_ok(xh_send_record(&from, &record));
        xh_close_channel(sender_first ? &from : &to);
        if (!sender_first)
            assert_int_equal(xh_send_record(&from, &record), XH_ERROR_SYSTEM);
        xh_close_record(&record);
        xh_close_channel(&from), xh_close_channel(&to);
        assert_int_equal(count_open_handles(), handles);
    }
    xh_close_channel(NULL);
}

static void send_until_closed(void *channel)
{
    xh_share_record record = any_record();
    while (xh_send_record(channel, &record) == XH_OK)
        thread_yield();
    xh_close_record(&record);
}

static void closing_leaves_no_handle_of_a_record_on_its_way(void **state)
{
    (void)state;
    const uint32_t handles = count_settled_handles();
    for (int round = 0; round < 200; round++) {
        xh_channel from, to;
        open_channels(&from, &to);
        test_thread *sender = thread_start(send_until_closed, &from);
        xh_share_record received;
        assert_ok(xh_receive_record(&to, &received));
        xh_close_record(&received);
        xh_close_channel(&to);
        thread_join(sender);
        xh_close_channel(&from);
    }
    assert_int_equal(count_open_handles(), handles);
}

static void a_full_channel_times_out_and_loses_nothing(void **state)
{
    (void)state;
    const uint32_t handles = count_settled_handles();
    xh_channel from, to;
    open_channels(&from, &to);
    from.timeout_ns = to.timeout_ns = XH_NO_WAIT;
    xh_share_record record = any_record(), received;
    uint32_t sent = 0;
    while (xh_send_record(&from, &record) == XH_OK)
        sent++;
    from.timeout_ns = MILLISECOND;
    assert_fails(xh_send_record(&from, &record), XH_ERROR_TIMEOUT, "channel.timeout_ns");
    assert_true(sent > 8);
    for (; sent > 0; sent--) {
        assert_ok(xh_receive_record(&to, &received));
        assert_false(is_inherited(received.handle));
        xh_close_record(&received);
    }
    assert_int_equal(xh_receive_record(&to, &received), XH_ERROR_TIMEOUT);
    assert_ok(xh_send_record(&from, &record));
    xh_close_record(&record);
    xh_close_channel(&from), xh_close_channel(&to);
    assert_int_equal(count_open_handles(), handles);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closing_leaves_no_handle_of_an_unread_record),
        cmocka_unit_test(closing_leaves_no_handle_of_a_record_on_its_way),
        cmocka_unit_test(a_full_channel_times_out_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
