/* A process that has run out of descriptors, by its real limit. */
#include "support/sim_fixture.h"
#include "support/system.h"

#include "support/os.h"

#include <sys/resource.h>

static xh_result receive_with_none_to_spare(const xh_channel *channel, xh_share_record *record)
{
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    const xh_os_handle lowest_free = open_other_handle();
    close_handle(lowest_free);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max}), 0);
    const xh_result result = xh_receive_record(channel, record);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
    return result;
}

static void a_record_waits_until_its_descriptor_has_room(void **state)
{
    (void)state;
    const int64_t handles = open_handle_count();
    sim_fixture device = sim_fixture_open(0);
    xh_allocator *allocator = NULL;
    xh_fence *fence = NULL, *imported = NULL;
    xh_share_record sent, received;
    xh_channel from, to;
    assert_ok(device.api->create_allocator(&device, &(xh_allocator_settings){0}, &allocator));
    assert_ok(xh_create_fence(allocator, &(xh_fence_desc){5, .on_cpu = true}, &fence));
    assert_ok(xh_export_fence(fence, &sent));
    open_channels(&from, &to);
    assert_ok(xh_send_record(&from, &sent));

    assert_fails(receive_with_none_to_spare(&to, &received), XH_ERROR_SYSTEM, "descriptor");
    assert_ok(xh_receive_record(&to, &received));
    assert_ok(xh_import_fence(allocator, &received, &imported));
    assert_ok(xh_wait_fence(imported, 5, 0));

    xh_close_record(&sent), xh_close_record(&received);
    close_handle(from.connection), close_handle(to.connection);
    xh_destroy_fence(fence), xh_destroy_fence(imported);
    assert_int_equal(xh_destroy_allocator(allocator), 0);
    sim_fixture_close(&device);
    assert_int_equal(open_handle_count(), handles);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_record_waits_until_its_descriptor_has_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
