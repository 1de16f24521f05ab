/* Under Wine, closing a handle in another process waits for as long as that process is stopped by a signal. A Windows
 * program cannot send one, so this counts the calls that would wait. */
#include "support/ends.h"

#include "sharing/support/stand_in_parts.h"

static BOOL(WINAPI *system_duplicate)(HANDLE, HANDLE, HANDLE, LPHANDLE, DWORD, BOOL, DWORD);
static uint32_t remote_closes;

static BOOL WINAPI duplicate_counted(HANDLE from, HANDLE handle, HANDLE to, LPHANDLE copy, DWORD access, BOOL inherits,
                                     DWORD options)
{
    remote_closes += from != GetCurrentProcess() && (options & DUPLICATE_CLOSE_SOURCE) != 0;
    return system_duplicate(from, handle, to, copy, access, inherits, options);
}

static void a_receiver_that_has_left_is_given_no_handle(fixture *r)
{
    stream_end end = open_end(r);
    system_duplicate = (BOOL(WINAPI *)(HANDLE, HANDLE, HANDLE, LPHANDLE, DWORD, BOOL, DWORD))patch_import(
        GetModuleHandleA(NULL), "kernel32.dll", "DuplicateHandle", (PFN_vkVoidFunction)duplicate_counted);
    const stream_name name = new_name();
    xh_sender *sender = open_sender(&end, (xh_sender_desc){name.text});
    xh_close_receiver(open_receiver(&end, (xh_receiver_desc){name.text}));
    assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);

    xh_receiver *receiver = open_receiver(&end, (xh_receiver_desc){name.text});
    assert_ok(xh_wait_receivers(sender, 1, PATIENCE));
    const xh_texture_desc picture = picture_of(16, 16);
    xh_stream_frame frame;
    assert_ok(xh_begin_send(sender, &picture, 1, &frame));
    xh_close_receiver(receiver);
    assert_ok(xh_end_send(sender, &frame));
    assert_int_equal(xh_poll_sender(sender), XH_ERROR_NO_PEER);
    xh_close_sender(sender);
    close_end(&end);
    assert_int_equal(remote_closes, 0);
}

STREAM_MAIN(VULKAN_TEST(a_receiver_that_has_left_is_given_no_handle))
