/* NT handles, shared pages and pipes on Windows. */
#include "common/share/handles.h"

#include <string.h>
#include <windows.h>

#include "common/share/delivery.h"
#include "common/util/error.h"

/* What goes through a pipe. The handle is valid in the receiver, who must never close a value that is none: hence its
 * complement. */
typedef struct pipe_message {
    uint64_t handle;
    uint64_t complement;
    uint8_t bytes[XH_MAX_RECORD_BYTES - sizeof(uint32_t)];
    /* The end of the padding: the process that has the handle, if the sender took it from the pipe; else 0. A pipe
     * names the process that opened an end, even after another has inherited that. */
    uint32_t holder;
} pipe_message;

static xh_result fail(const char *call)
{
    const unsigned long code = GetLastError();
    if (code == ERROR_INVALID_HANDLE)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "%s: the handle is closed or of the wrong kind", call);
    return XH_FAIL(XH_ERROR_SYSTEM, "%s failed with error %lu", call, code);
}

static xh_result duplicate_into(HANDLE process, xh_os_handle handle, HANDLE *copy)
{
    /* Negative values name the current process and thread, and INVALID_HANDLE_VALUE is one of them. */
    if (handle <= 0)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "the handle is null or INVALID_HANDLE_VALUE");
    if (!DuplicateHandle(GetCurrentProcess(), (HANDLE)handle, process, copy, 0, FALSE, DUPLICATE_SAME_ACCESS))
        return fail("DuplicateHandle");
    return XH_OK;
}

xh_result xh_duplicate_handle(xh_os_handle handle, xh_os_handle *copy)
{
    HANDLE native = NULL;
    const xh_result result = duplicate_into(GetCurrentProcess(), handle, &native);
    *copy = (xh_os_handle)native;
    return result;
}

bool xh_reopen_handle(xh_os_handle handle, xh_os_handle *copy)
{
    (void)handle;
    *copy = 0;
    return false;
}

void xh_close_handle(xh_os_handle handle)
{
    CloseHandle((HANDLE)handle);
}

/* An NT handle is inherited only if its security attributes say so. */
xh_result xh_adopt_handle(xh_os_handle handle)
{
    (void)handle;
    return XH_OK;
}

bool xh_identify_handle(xh_os_handle handle, xh_handle_identity *identity)
{
    DWORD flags = 0;
    *identity = (xh_handle_identity){0};
    return handle > 0 && (GetHandleInformation((HANDLE)handle, &flags) || GetLastError() != ERROR_INVALID_HANDLE);
}

uint64_t xh_handle_size(xh_os_handle handle)
{
    (void)handle;
    return 0;
}

xh_result xh_create_shared_page(xh_os_handle *handle)
{
    HANDLE mapping = CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, 0, XH_SHARED_PAGE_SIZE, NULL);
    *handle = (xh_os_handle)mapping;
    return mapping != NULL ? XH_OK : fail("CreateFileMapping");
}

xh_result xh_map_shared_page(xh_os_handle handle, void **page)
{
    *page = MapViewOfFile((HANDLE)handle, FILE_MAP_WRITE, 0, 0, XH_SHARED_PAGE_SIZE);
    return *page != NULL ? XH_OK : fail("MapViewOfFile");
}

void xh_unmap_shared_page(void *page)
{
    UnmapViewOfFile(page);
}

/* WaitOnAddress stops at the edge of a process, so waiters poll. */
void xh_wait_for_word(xh_atomic_u32 *word, uint32_t expected, uint64_t timeout_ns, uint32_t round)
{
    (void)timeout_ns;
    if (xh_load_u32(word) == expected)
        xh_back_off(round);
}

void xh_wake_word(xh_atomic_u32 *word)
{
    (void)word;
}

static xh_result open_peer(HANDLE pipe, ULONG *id, HANDLE *process)
{
    DWORD flags = 0;
    if (!GetNamedPipeInfo(pipe, &flags, NULL, NULL, NULL))
        return GetLastError() != ERROR_ACCESS_DENIED
                   ? fail("GetNamedPipeInfo")
                   : XH_FAIL(XH_ERROR_INVALID_HANDLE, "channel.connection is write-only, so it cannot name its peer: "
                                                      "open it with FILE_READ_ATTRIBUTES too, or set channel.process");
    if (!((flags & PIPE_SERVER_END) != 0 ? GetNamedPipeClientProcessId(pipe, id)
                                         : GetNamedPipeServerProcessId(pipe, id)))
        return fail("finding the pipe's peer");
    *process = OpenProcess(PROCESS_DUP_HANDLE, FALSE, *id);
    return *process != NULL ? XH_OK : fail("OpenProcess");
}

/* Whether a write can be tried without blocking. One that is larger than the pipe's buffer would then never succeed. */
static bool can_poll_writes(HANDLE pipe, DWORD *mode)
{
    DWORD flags = 0;
    DWORD outbound = 0;
    DWORD inbound = 0;
    return GetNamedPipeInfo(pipe, &flags, &outbound, &inbound, NULL) &&
           ((flags & PIPE_SERVER_END) != 0 ? outbound : inbound) >= sizeof(pipe_message) &&
           GetNamedPipeHandleStateW(pipe, mode, NULL, NULL, NULL, NULL, 0);
}

/* A write to a pipe has no timeout. With PIPE_NOWAIT it writes nothing to a pipe that is too full, and so can poll. */
static xh_result write_message(HANDLE pipe, const pipe_message *message, uint64_t deadline_ns)
{
    DWORD mode = 0;
    DWORD written = 0;
    xh_result result = XH_OK;
    if (deadline_ns != UINT64_MAX && can_poll_writes(pipe, &mode) &&
        SetNamedPipeHandleState(pipe, &(DWORD){mode | PIPE_NOWAIT}, NULL, NULL)) {
        for (uint32_t round = 0; result == XH_OK && written == 0; round++) {
            if (!WriteFile(pipe, message, sizeof *message, &written, NULL))
                result = fail("WriteFile");
            else if (written == 0 && xh_time_until(deadline_ns) == 0)
                result = XH_FAIL(XH_ERROR_TIMEOUT, "the pipe stayed full for channel.timeout_ns");
            else if (written == 0)
                xh_back_off(round);
        }
        (void)SetNamedPipeHandleState(pipe, &mode, NULL, NULL);
    }
    const DWORD left = (DWORD)sizeof *message - written;
    if (result == XH_OK && left > 0 &&
        (!WriteFile(pipe, (const uint8_t *)message + written, left, &written, NULL) || written != left))
        return fail("WriteFile");
    return result;
}

static xh_result deliver(HANDLE pipe, HANDLE process, uint32_t holder, const uint8_t *bytes, xh_os_handle handle,
                         uint64_t deadline_ns)
{
    HANDLE remote = NULL;
    xh_result result = duplicate_into(process, handle, &remote);
    if (result != XH_OK)
        return result;
    pipe_message message = {.handle = (uintptr_t)remote, .complement = ~(uint64_t)(uintptr_t)remote, .holder = holder};
    memcpy(message.bytes, bytes, sizeof message.bytes);
    result = write_message(pipe, &message, deadline_ns);
    if (result != XH_OK)
        xh_take_back_handle((xh_os_handle)process, (xh_os_handle)remote);
    return result;
}

xh_result xh_send_message(const xh_channel *channel, const uint8_t *bytes, xh_os_handle handle, uint64_t deadline_ns)
{
    HANDLE pipe = (HANDLE)channel->connection;
    HANDLE process = (HANDLE)channel->process;
    ULONG id = 0;
    xh_result result = process == NULL ? open_peer(pipe, &id, &process) : XH_OK;
    if (result != XH_OK)
        return result;
    const xh_os_handle delivery = xh_begin_delivery((xh_os_handle)process);
    result = deliver(pipe, process, id, bytes, handle, deadline_ns);
    xh_end_delivery(delivery);
    if (channel->process == 0)
        CloseHandle(process);
    return result;
}

/* Reads only what has come, since a read of a pipe has no timeout. */
static xh_result read_some(HANDLE pipe, uint8_t *rest, DWORD wanted, DWORD *received)
{
    DWORD available = 0;
    if (!PeekNamedPipe(pipe, NULL, 0, NULL, &available, NULL))
        return fail("PeekNamedPipe");
    if (available > 0 && !ReadFile(pipe, rest, available < wanted ? available : wanted, received, NULL))
        return fail("ReadFile");
    return XH_OK;
}

xh_result xh_receive_message(const xh_channel *channel, uint8_t *bytes, xh_os_handle *handle, uint64_t deadline_ns)
{
    pipe_message message = {0};
    DWORD size = 0;
    xh_result result = XH_OK;
    for (uint32_t round = 0; result == XH_OK && size < sizeof message; round++) {
        DWORD received = 0;
        result =
            read_some((HANDLE)channel->connection, (uint8_t *)&message + size, (DWORD)sizeof message - size, &received);
        size += received;
        if (result != XH_OK || received > 0)
            continue;
        if (xh_time_until(deadline_ns) == 0)
            result = XH_FAIL(XH_ERROR_TIMEOUT, "the peer sent nothing within channel.timeout_ns");
        else
            xh_back_off(round);
    }
    const bool has_handle = message.complement == ~message.handle;
    if (size > 0 && (result != XH_OK || !has_handle))
        result = XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is truncated or corrupt: %lu bytes came", size);
    if (has_handle && message.holder != 0 && message.holder != GetCurrentProcessId())
        return XH_FAIL(XH_ERROR_INVALID_HANDLE,
                       "the handle went to process %" PRIu32
                       ", which opened this end of the pipe: the sender must set channel.process",
                       message.holder);
    if (result == XH_OK) {
        memcpy(bytes, message.bytes, sizeof message.bytes);
        memset(bytes + sizeof message.bytes, 0, sizeof message.holder);
        *handle = (xh_os_handle)message.handle;
    } else if (has_handle) {
        CloseHandle((HANDLE)(uintptr_t)message.handle);
    }
    return result;
}

/* A sender has put each record's handle into this process already, and closing the pipe would leave it there. */
static void discard_messages(void *context)
{
    const xh_channel *channel = context;
    DWORD available = 0;
    while (PeekNamedPipe((HANDLE)channel->connection, NULL, 0, NULL, &available, NULL) &&
           available >= sizeof(pipe_message)) {
        uint8_t bytes[XH_MAX_RECORD_BYTES];
        xh_os_handle handle = 0;
        const xh_result result = xh_receive_message(channel, bytes, &handle, 0);
        if (result == XH_OK)
            xh_close_handle(handle);
        else if (result != XH_ERROR_INVALID_HANDLE)
            break;
    }
}

void xh_close_connection(xh_os_handle connection)
{
    xh_close_pipe(connection, discard_messages, &(xh_channel){.connection = connection});
}
