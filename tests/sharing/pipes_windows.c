/* Pipes between processes, and pipes that cannot name their peer. Of an end that a child inherits, Windows names the
 * process that opened it. */
#include "support/os.h"

#include <windows.h>

#include <stdlib.h>

enum {
    RECEIVED = 0,
    REFUSED = 10,
    MISLED = 11,
    DECOYS = 200, /* so that a handle of the parent's has the value of one of the child's */
};

static xh_os_handle handle_from(const char *text)
{
    return (xh_os_handle)strtoull(text, NULL, 10);
}

static int receive_in_child(xh_os_handle pipe, xh_os_handle ready)
{
    const xh_channel channel = {.connection = pipe};
    for (int i = 0; i < DECOYS; i++)
        open_other_handle();
    xh_share_record record;
    /* The C runtime opens a handle when it formats its first message. */
    if (xh_receive_record(NULL, &record) != XH_ERROR_INVALID_ARGUMENT)
        return EXIT_FAILURE;
    const uint32_t handles = count_open_handles();
    SetEvent((HANDLE)ready);
    const xh_result result = xh_receive_record(&channel, &record);
    if (count_open_handles() != handles + (result == XH_OK))
        return MISLED;
    if (result == XH_ERROR_INVALID_HANDLE && strstr(xh_last_error(), "channel.process") != NULL)
        return REFUSED;
    return result == XH_OK ? RECEIVED : EXIT_FAILURE;
}

static int send_to_child(bool names_process)
{
    HANDLE reading = NULL, writing = NULL, ready = CreateEventA(NULL, TRUE, FALSE, NULL);
    assert_true(CreatePipe(&reading, &writing, NULL, 0));
    assert_true(SetHandleInformation(reading, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
    assert_true(SetHandleInformation(ready, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
    char program[MAX_PATH], command[80];
    assert_true(GetModuleFileNameA(NULL, program, sizeof program) != 0);
    snprintf(command, sizeof command, "peer --peer %lu %lu", HandleToULong(reading), HandleToULong(ready));
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    assert_true(CreateProcessA(program, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child));
    CloseHandle(child.hThread);
    CloseHandle(reading);
    assert_int_equal(WaitForSingleObject(ready, 60000), WAIT_OBJECT_0);
    CloseHandle(ready);

    peer other = {.channel.connection = (xh_os_handle)writing, .process = (intptr_t)child.hProcess};
    other.channel.process = names_process ? other.process : 0;
    xh_share_record record = {.handle_type = XH_HANDLE_CPU_FENCE, .handle = open_other_handle()};
    assert_ok(xh_send_record(&other.channel, &record));
    xh_close_record(&record);
    return finish_peer(&other);
}

static void a_child_that_is_named_gets_the_handle(void **state)
{
    (void)state;
    assert_int_equal(send_to_child(true), RECEIVED);
}

static void a_child_refuses_a_handle_that_went_to_another_process(void **state)
{
    (void)state;
    assert_int_equal(send_to_child(false), REFUSED);
}

static void a_write_only_pipe_says_what_it_lacks(void **state)
{
    (void)state;
    char name[80];
    snprintf(name, sizeof name, "\\\\.\\pipe\\crossheap-write-only-%lu", GetCurrentProcessId());
    xh_channel to = {(xh_os_handle)CreateNamedPipeA(name, PIPE_ACCESS_INBOUND, PIPE_TYPE_BYTE, 1, 0, 4096, 0, NULL)};
    xh_channel from = {(xh_os_handle)CreateFileA(name, FILE_WRITE_DATA | SYNCHRONIZE, 0, NULL, OPEN_EXISTING, 0, NULL)};
    HANDLE restricted = NULL;
    assert_true(DuplicateHandle(GetCurrentProcess(), (HANDLE)from.connection, GetCurrentProcess(), &restricted,
                                FILE_WRITE_DATA | SYNCHRONIZE, FALSE, DUPLICATE_CLOSE_SOURCE));
    from.connection = (xh_os_handle)restricted;
    xh_share_record record = {.handle_type = XH_HANDLE_CPU_FENCE, .handle = open_other_handle()}, received;
    assert_fails(xh_send_record(&from, &record), XH_ERROR_INVALID_HANDLE, "FILE_READ_ATTRIBUTES");
    from.process = (xh_os_handle)GetCurrentProcess();
    assert_ok(xh_send_record(&from, &record));
    assert_ok(xh_receive_record(&to, &received));
    xh_close_record(&record), xh_close_record(&received);
    xh_close_channel(&from), xh_close_channel(&to);
}

static int send_until_refused(const char *address)
{
    const xh_channel channel = connect_to_parent(address);
    const xh_share_record record = {.handle_type = XH_HANDLE_CPU_FENCE, .handle = open_other_handle()};
    xh_result result = XH_OK;
    while (result == XH_OK)
        result = xh_send_record(&channel, &record);
    return result == XH_ERROR_SYSTEM ? REFUSED : EXIT_FAILURE;
}

static void a_failed_send_leaves_no_handle_in_the_other_process(void **state)
{
    (void)state;
    const uint32_t handles = count_open_handles();
    peer sender = start_peer("send");
    xh_share_record record;
    assert_ok(xh_receive_record(&sender.channel, &record));
    xh_close_record(&record);
    xh_close_channel(&sender.channel);
    sender.channel.connection = open_other_handle(); /* for finish_peer to close */
    assert_int_equal(finish_peer(&sender), REFUSED);
    assert_int_equal(count_open_handles(), handles);
}

int main(int argc, char **argv)
{
    if (argc == 4 && strcmp(argv[2], "send") == 0)
        return send_until_refused(argv[3]);
    if (argc == 4 && strcmp(argv[1], "--peer") == 0)
        return receive_in_child(handle_from(argv[2]), handle_from(argv[3]));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_only_pipe_says_what_it_lacks),
        cmocka_unit_test(a_child_that_is_named_gets_the_handle),
        cmocka_unit_test(a_child_refuses_a_handle_that_went_to_another_process),
        cmocka_unit_test(a_failed_send_leaves_no_handle_in_the_other_process),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
