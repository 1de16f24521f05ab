/* Connections on Windows: named pipes in message mode that never block. A pipe cannot be waited on without a read in
 * flight, so a waiter is a timer: peers set it off, and it goes off by itself often enough to notice a death. */
#include "common/stream/connection.h"

#include <stdio.h>
#include <string.h>
#include <windows.h>

#include <sddl.h>

#include "common/share/delivery.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

enum {
    PIPE_BYTES = 128 * 1024,
    LONGEST_ALARM_NS = 50 * XH_NS_PER_MS,
    NS_PER_TICK = 100,
    MOST_PROBES = 64, /* that one call reads, so that a flood cannot keep it busy */
};

#define PIPE_MODE (PIPE_READMODE_MESSAGE | PIPE_NOWAIT)

/* What goes in front of a packet's bytes. The handles are valid in the reader, who must never close a value that is
 * none: hence the check, which is the complement of the other fields' sum. */
typedef struct envelope {
    uint64_t handle_count;
    uint64_t handles[XH_MAX_PACKET_HANDLES];
    uint64_t waiter; /* valid in the writer */
    uint64_t check;
} envelope;

typedef struct wire_packet {
    envelope head;
    uint8_t bytes[XH_MAX_PACKET_BYTES];
} wire_packet;

/* A user's SID as text. */
typedef struct user_name {
    char text[192];
} user_name;

typedef struct object_name {
    char text[256];
} object_name;

static xh_result fail_call(const char *call)
{
    return XH_FAIL(XH_ERROR_SYSTEM, "%s failed with error %lu", call, GetLastError());
}

static void close_if_open(xh_os_handle handle)
{
    if (handle > 0)
        CloseHandle((HANDLE)handle);
}

/* Waiters. */

xh_result xh_open_waiter(xh_waiter *waiter)
{
    HANDLE timer = CreateWaitableTimerW(NULL, TRUE, NULL);
    *waiter = (xh_waiter){.is_open = timer != NULL, .handle = (xh_os_handle)timer};
    return timer != NULL ? XH_OK : fail_call("CreateWaitableTimer");
}

void xh_close_waiter(xh_waiter *waiter)
{
    close_if_open(waiter->handle);
    *waiter = (xh_waiter){0};
}

static void set_timer(xh_os_handle timer, uint64_t delay_ns)
{
    /* A negative time is relative, and waits for a tick of the clock. A positive one is a date, here long past. */
    const LARGE_INTEGER due = {.QuadPart = delay_ns == 0 ? 1 : -1 - (LONGLONG)(delay_ns / NS_PER_TICK)};
    (void)SetWaitableTimer((HANDLE)timer, &due, 0, NULL, NULL, FALSE);
}

void xh_set_alarm(const xh_waiter *waiter, uint64_t delay_ns)
{
    set_timer(waiter->handle, xh_min(delay_ns, LONGEST_ALARM_NS));
}

void xh_wait_on(const xh_waiter *waiter, uint64_t timeout_ns)
{
    (void)WaitForSingleObject((HANDLE)waiter->handle, (DWORD)(xh_min(timeout_ns, LONGEST_ALARM_NS) / XH_NS_PER_MS + 1));
}

bool xh_may_have_news(const xh_waiter *waiter)
{
    (void)waiter;
    return true;
}

void xh_wake_peer(const xh_connection *connection)
{
    if (connection->peer_waiter != 0)
        set_timer(connection->peer_waiter, 0);
}

/* Users and names. */

static xh_result get_user(HANDLE process, user_name *user)
{
    HANDLE token = NULL;
    if (!OpenProcessToken(process, TOKEN_QUERY, &token))
        return fail_call("OpenProcessToken");
    union {
        TOKEN_USER user;
        uint8_t bytes[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } info;
    DWORD size = 0;
    char *text = NULL;
    const bool is_known = GetTokenInformation(token, TokenUser, &info, sizeof info, &size) &&
                          ConvertSidToStringSidA(info.user.User.Sid, &text);
    const xh_result result = is_known ? XH_OK : fail_call("reading a process's user");
    if (is_known)
        (void)snprintf(user->text, sizeof user->text, "%s", text);
    LocalFree(text);
    CloseHandle(token);
    return result;
}

static object_name name_object(const char *prefix, const user_name *user, uint64_t key)
{
    object_name name;
    (void)snprintf(name.text, sizeof name.text, "%scrossheap-%s-%016" PRIx64, prefix, user->text, key);
    return name;
}

static object_name name_pipe(const user_name *user, uint64_t key)
{
    return name_object("\\\\.\\pipe\\", user, key);
}

/* Gives this user, and attributes that admit nobody else. Free their descriptor with LocalFree. */
static xh_result admit_only_user(user_name *user, SECURITY_ATTRIBUTES *attributes)
{
    *attributes = (SECURITY_ATTRIBUTES){.nLength = sizeof *attributes};
    const xh_result result = get_user(GetCurrentProcess(), user);
    if (result != XH_OK)
        return result;
    char rule[sizeof user->text + 16];
    (void)snprintf(rule, sizeof rule, "D:P(A;;GA;;;%s)", user->text);
    if (!ConvertStringSecurityDescriptorToSecurityDescriptorA(rule, SDDL_REVISION_1, &attributes->lpSecurityDescriptor,
                                                              NULL))
        return fail_call("making a security descriptor");
    return XH_OK;
}

/* Entries are files in the user's temporary folder, which the system deletes with their last handle. */

typedef struct entry_path {
    WCHAR text[2 * MAX_PATH + 2];
} entry_path;

static bool in_temporary_folder(const char *file, entry_path *path)
{
    const DWORD length = GetTempPathW(MAX_PATH + 1, path->text);
    return length > 0 && length <= MAX_PATH && MultiByteToWideChar(CP_ACP, 0, file, -1, path->text + length, MAX_PATH);
}

static xh_result write_entry(xh_listener *listener, const char *name, const user_name *user,
                             SECURITY_ATTRIBUTES *attributes)
{
    /* A listing may still hold the last owner's file, so each process has its own. */
    char file[MAX_PATH];
    (void)snprintf(file, sizeof file, "%.230s-%lu.entry", name_object("", user, listener->key).text,
                   GetCurrentProcessId());
    entry_path path;
    if (!in_temporary_folder(file, &path))
        return fail_call("GetTempPath");
    HANDLE entry = CreateFileW(path.text, GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_DELETE, attributes, CREATE_ALWAYS,
                               FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL);
    listener->entry = (xh_os_handle)entry;
    xh_sender_info info = {.process_id = GetCurrentProcessId()};
    memcpy(info.name, name, strlen(name));
    DWORD size = 0;
    if (entry == INVALID_HANDLE_VALUE || !WriteFile(entry, &info, sizeof info, &size, NULL))
        return fail_call("writing a sender's entry");
    return XH_OK;
}

static HANDLE open_entry(const entry_path *path, DWORD sharing)
{
    return CreateFileW(path->text, GENERIC_READ, sharing, NULL, OPEN_EXISTING, 0, NULL);
}

static bool read_entry(const WCHAR *file, xh_sender_info *info)
{
    char narrow[MAX_PATH];
    entry_path path;
    if (!WideCharToMultiByte(CP_ACP, 0, file, -1, narrow, sizeof narrow, NULL, NULL) ||
        !in_temporary_folder(narrow, &path))
        return false;
    /* One that nobody has open for writing is left over from a crash of the system. */
    HANDLE entry = open_entry(&path, FILE_SHARE_READ | FILE_SHARE_DELETE);
    if (entry != INVALID_HANDLE_VALUE) {
        CloseHandle(entry);
        return false;
    }
    entry = open_entry(&path, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE);
    if (entry == INVALID_HANDLE_VALUE)
        return false;
    DWORD size = 0;
    const bool is_whole = ReadFile(entry, info, sizeof *info, &size, NULL) && size == sizeof *info;
    CloseHandle(entry);
    info->name[XH_MAX_STREAM_NAME] = '\0';
    return is_whole;
}

xh_result xh_visit_listeners(xh_listener_visitor *visit, void *context)
{
    user_name user;
    const xh_result result = get_user(GetCurrentProcess(), &user);
    if (result != XH_OK)
        return result;
    char pattern[MAX_PATH];
    (void)snprintf(pattern, sizeof pattern, "crossheap-%s-*.entry", user.text);
    entry_path path;
    if (!in_temporary_folder(pattern, &path))
        return fail_call("GetTempPath");
    WIN32_FIND_DATAW file;
    HANDLE files = FindFirstFileW(path.text, &file);
    if (files == INVALID_HANDLE_VALUE)
        return GetLastError() == ERROR_FILE_NOT_FOUND ? XH_OK : fail_call("FindFirstFile");
    do {
        xh_sender_info info;
        if (read_entry(file.cFileName, &info))
            visit(context, &info);
    } while (FindNextFileW(files, &file));
    FindClose(files);
    return XH_OK;
}

/* Listeners. */

/* An instance of a pipe takes one client, so a listener keeps several ready. */
static xh_result add_instances(xh_listener *listener)
{
    user_name user;
    SECURITY_ATTRIBUTES attributes;
    xh_result result = admit_only_user(&user, &attributes);
    for (size_t i = 0; result == XH_OK && i < XH_COUNT_OF(listener->instances); i++) {
        if (listener->instances[i] != 0)
            continue;
        HANDLE pipe = CreateNamedPipeA(name_pipe(&user, listener->key).text, PIPE_ACCESS_DUPLEX,
                                       PIPE_TYPE_MESSAGE | PIPE_MODE | PIPE_REJECT_REMOTE_CLIENTS,
                                       PIPE_UNLIMITED_INSTANCES, PIPE_BYTES, PIPE_BYTES, 0, &attributes);
        if (pipe == INVALID_HANDLE_VALUE)
            result = fail_call("CreateNamedPipe");
        else
            listener->instances[i] = (xh_os_handle)pipe;
    }
    LocalFree(attributes.lpSecurityDescriptor);
    return result;
}

/* The pipe cannot hold the name, as a frozen client would keep it taken after its server had gone. */
static xh_result claim_name(xh_listener *listener, const char *name, const user_name *user,
                            SECURITY_ATTRIBUTES *attributes)
{
    SetLastError(ERROR_SUCCESS);
    listener->claim =
        (xh_os_handle)CreateEventA(attributes, TRUE, FALSE, name_object("Global\\", user, listener->key).text);
    if (GetLastError() == ERROR_ALREADY_EXISTS)
        return XH_FAIL(XH_ERROR_IN_USE, "desc.name is \"%s\", which another sender has", name);
    return listener->claim != 0 ? XH_OK : fail_call("CreateEvent");
}

xh_result xh_listen(const char *name, const xh_waiter *waiter, xh_listener *listener)
{
    *listener = (xh_listener){true, xh_key_of_name(name), waiter};
    user_name user;
    SECURITY_ATTRIBUTES attributes;
    xh_result result = admit_only_user(&user, &attributes);
    if (result == XH_OK)
        result = claim_name(listener, name, &user, &attributes);
    if (result == XH_OK)
        result = add_instances(listener);
    if (result == XH_OK)
        result = write_entry(listener, name, &user, &attributes);
    LocalFree(attributes.lpSecurityDescriptor);
    if (result != XH_OK)
        xh_close_listener(listener);
    return result;
}

/* Connections. */

/* Takes over a connected pipe. Anybody may create a pipe of any name, so both ends check the other's user. */
static xh_result adopt_pipe(HANDLE pipe, bool is_server, const xh_waiter *waiter, xh_connection *connection)
{
    *connection = (xh_connection){.is_open = true, .waiter = waiter, .handle = (xh_os_handle)pipe};
    ULONG id = 0;
    HANDLE process = NULL;
    if (is_server ? GetNamedPipeClientProcessId(pipe, &id) : GetNamedPipeServerProcessId(pipe, &id))
        process = OpenProcess(PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
    /* The second code is that of a process that has ended. */
    const bool is_stranger = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_INVALID_PARAMETER;
    connection->process = (xh_os_handle)process;
    connection->process_id = id;
    user_name own;
    user_name peer;
    xh_result result = process != NULL ? get_user(GetCurrentProcess(), &own)
                       : is_stranger   ? XH_ERROR_NO_PEER
                                       : fail_call("opening the peer's process");
    if (result == XH_OK && (get_user(process, &peer) != XH_OK || strcmp(own.text, peer.text) != 0))
        result = XH_ERROR_NO_PEER;
    if (result != XH_OK)
        xh_disconnect(connection);
    return result;
}

xh_result xh_accept(xh_listener *listener, xh_connection *connection)
{
    *connection = (xh_connection){0};
    for (size_t i = 0; i < XH_COUNT_OF(listener->instances); i++) {
        HANDLE pipe = (HANDLE)listener->instances[i];
        if (pipe == NULL)
            return add_instances(listener) == XH_OK ? XH_ERROR_NO_PEER : XH_ERROR_SYSTEM;
        /* The second code is that of a client that came and went. */
        if (ConnectNamedPipe(pipe, NULL) || (GetLastError() != ERROR_PIPE_CONNECTED && GetLastError() != ERROR_NO_DATA))
            continue;
        listener->instances[i] = 0;
        (void)add_instances(listener);
        return adopt_pipe(pipe, true, listener->waiter, connection);
    }
    return XH_ERROR_NO_PEER;
}

void xh_close_listener(xh_listener *listener)
{
    for (size_t i = 0; i < XH_COUNT_OF(listener->instances); i++) {
        xh_connection unaccepted = {.is_open = listener->instances[i] != 0, .handle = listener->instances[i]};
        xh_disconnect(&unaccepted);
    }
    close_if_open(listener->entry);
    close_if_open(listener->claim);
    *listener = (xh_listener){0};
}

xh_result xh_connect(const char *name, const xh_waiter *waiter, xh_connection *connection)
{
    *connection = (xh_connection){0};
    user_name user;
    xh_result result = get_user(GetCurrentProcess(), &user);
    if (result != XH_OK)
        return result;
    /* The server may learn who we are, but not act as us. */
    HANDLE pipe = CreateFileA(name_pipe(&user, xh_key_of_name(name)).text, GENERIC_READ | GENERIC_WRITE, 0, NULL,
                              OPEN_EXISTING, SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    if (pipe == INVALID_HANDLE_VALUE) {
        const DWORD code = GetLastError();
        const bool is_absent = code == ERROR_FILE_NOT_FOUND || code == ERROR_PIPE_BUSY || code == ERROR_ACCESS_DENIED;
        return is_absent ? XH_ERROR_NO_PEER : fail_call("connecting to a sender");
    }
    DWORD mode = PIPE_MODE;
    if (SetNamedPipeHandleState(pipe, &mode, NULL, NULL))
        return adopt_pipe(pipe, false, waiter, connection);
    result = GetLastError() == ERROR_PIPE_NOT_CONNECTED ? XH_ERROR_NO_PEER : fail_call("SetNamedPipeHandleState");
    CloseHandle(pipe);
    return result;
}

/* The handles of unread packets are ours already. */
static void discard_packets(void *connection)
{
    xh_packet packet;
    for (int left = PIPE_BYTES / sizeof(envelope); left > 0 && xh_receive_packet(connection, &packet) == XH_OK;
         left--) {
        for (uint32_t i = 0; i < packet.handle_count; i++)
            close_if_open(packet.handles[i]);
    }
}

void xh_disconnect(xh_connection *connection)
{
    if (!connection->is_open)
        return;
    xh_close_pipe(connection->handle, discard_packets, connection);
    xh_wake_peer(connection);
    close_if_open(connection->peer_waiter);
    close_if_open(connection->process);
    *connection = (xh_connection){0};
}

static uint64_t check_of(const envelope *head)
{
    uint64_t sum = head->handle_count + head->waiter;
    for (size_t i = 0; i < XH_MAX_PACKET_HANDLES; i++)
        sum += head->handles[i];
    return ~sum;
}

static xh_result fail_on_pipe(const char *call)
{
    const DWORD code = GetLastError();
    /* The last is what DuplicateHandle gives for a process that is ending. */
    if (code == ERROR_BROKEN_PIPE || code == ERROR_NO_DATA || code == ERROR_PIPE_NOT_CONNECTED ||
        code == ERROR_ACCESS_DENIED)
        return XH_FAIL(XH_ERROR_PEER_LOST, "the peer has gone");
    return fail_call(call);
}

static xh_result write_packet(const xh_connection *connection, wire_packet *wire, uint32_t byte_count)
{
    wire->head.check = check_of(&wire->head);
    DWORD size = 0;
    if (!WriteFile((HANDLE)connection->handle, wire, (DWORD)(sizeof wire->head + byte_count), &size, NULL))
        return fail_on_pipe("WriteFile");
    return size != 0 ? XH_OK : XH_FAIL(XH_ERROR_TIMEOUT, "the peer has left too many messages unread");
}

xh_result xh_send_packet(const xh_connection *connection, const xh_packet *packet)
{
    HANDLE process = (HANDLE)connection->process;
    wire_packet wire = {.head.waiter = (uint64_t)connection->waiter->handle};
    const xh_os_handle delivery = packet->handle_count > 0 ? xh_begin_delivery(connection->process) : 0;
    /* An empty packet probes whether the peer is still there. Under Wine, taking handles back from one that has left
     * waits for as long as its process is stopped. */
    xh_result result = packet->handle_count > 0 ? write_packet(connection, &wire, 0) : XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < packet->handle_count; i++) {
        HANDLE copy = NULL;
        if (DuplicateHandle(GetCurrentProcess(), (HANDLE)packet->handles[i], process, &copy, 0, FALSE,
                            DUPLICATE_SAME_ACCESS))
            wire.head.handles[wire.head.handle_count++] = (uintptr_t)copy;
        else
            result = fail_on_pipe("DuplicateHandle");
    }
    memcpy(wire.bytes, packet->bytes, packet->size);
    if (result == XH_OK)
        result = write_packet(connection, &wire, packet->size);
    for (uint64_t i = 0; result != XH_OK && i < wire.head.handle_count; i++)
        xh_take_back_handle(connection->process, (xh_os_handle)wire.head.handles[i]);
    xh_end_delivery(delivery);
    if (result == XH_OK)
        xh_wake_peer(connection);
    return result;
}

static xh_result read_packet(xh_connection *connection, xh_packet *packet)
{
    packet->size = packet->handle_count = 0;
    wire_packet wire;
    DWORD size = 0;
    const bool is_whole = ReadFile((HANDLE)connection->handle, &wire, sizeof wire, &size, NULL);
    if (!is_whole && GetLastError() != ERROR_MORE_DATA)
        return GetLastError() == ERROR_NO_DATA ? XH_ERROR_TIMEOUT : fail_on_pipe("ReadFile");
    if (!is_whole || size < sizeof wire.head || wire.head.check != check_of(&wire.head) ||
        wire.head.handle_count > XH_MAX_PACKET_HANDLES)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "a message is garbled, or has more than %d bytes or %d handles",
                       XH_MAX_PACKET_BYTES, XH_MAX_PACKET_HANDLES);
    HANDLE timer = NULL;
    if (connection->peer_waiter == 0 && connection->process != 0 &&
        DuplicateHandle((HANDLE)connection->process, (HANDLE)(uintptr_t)wire.head.waiter, GetCurrentProcess(), &timer,
                        TIMER_MODIFY_STATE, FALSE, 0))
        connection->peer_waiter = (xh_os_handle)timer;
    for (; packet->handle_count < wire.head.handle_count; packet->handle_count++)
        packet->handles[packet->handle_count] = (xh_os_handle)wire.head.handles[packet->handle_count];
    packet->size = size - (uint32_t)sizeof wire.head;
    memcpy(packet->bytes, wire.bytes, packet->size);
    return XH_OK;
}

xh_result xh_receive_packet(xh_connection *connection, xh_packet *packet)
{
    for (int round = 0; round < MOST_PROBES; round++) {
        const xh_result result = read_packet(connection, packet);
        if (result != XH_OK || packet->size > 0 || packet->handle_count > 0)
            return result;
    }
    return XH_ERROR_TIMEOUT;
}
