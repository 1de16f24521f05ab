#include "os.h"

#include <windows.h>

enum {
    PIPE_BYTES = 16384,
    HIGHEST_HANDLE = 4096,
};

/* Wine's GetProcessHandleCount always says 0. */
uint32_t count_open_handles(void)
{
    uint32_t count = 0;
    for (xh_os_handle handle = 4; handle <= HIGHEST_HANDLE; handle += 4)
        count += is_open(handle);
    return count;
}

bool is_open(xh_os_handle handle)
{
    DWORD flags = 0;
    return GetHandleInformation((HANDLE)handle, &flags) != 0;
}

bool is_inherited(xh_os_handle handle)
{
    DWORD flags = 0;
    assert_true(GetHandleInformation((HANDLE)handle, &flags));
    return (flags & HANDLE_FLAG_INHERIT) != 0;
}

void close_handle(xh_os_handle handle)
{
    assert_true(CloseHandle((HANDLE)handle));
}

xh_os_handle open_other_handle(void)
{
    HANDLE event = CreateEventA(NULL, FALSE, FALSE, NULL);
    assert_non_null(event);
    return (xh_os_handle)event;
}

static xh_channel create_pipe(char *name, size_t size)
{
    static unsigned serial;
    snprintf(name, size, "\\\\.\\pipe\\crossheap-test-%lu-%u", GetCurrentProcessId(), serial++);
    HANDLE pipe = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX, PIPE_TYPE_BYTE, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
    assert_true(pipe != INVALID_HANDLE_VALUE);
    return (xh_channel){.connection = (xh_os_handle)pipe};
}

xh_channel connect_to_parent(const char *address)
{
    HANDLE pipe = CreateFileA(address, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING, 0, NULL);
    assert_true(pipe != INVALID_HANDLE_VALUE);
    return (xh_channel){.connection = (xh_os_handle)pipe};
}

void open_channels(xh_channel *first, xh_channel *second)
{
    char name[80];
    *first = create_pipe(name, sizeof name);
    *second = connect_to_parent(name);
}

void send_bytes(const xh_channel *channel, const void *bytes, size_t size)
{
    DWORD written = 0;
    assert_true(WriteFile((HANDLE)channel->connection, bytes, (DWORD)size, &written, NULL));
}

peer start_peer(const char *role)
{
    char name[80];
    peer started = {.channel = create_pipe(name, sizeof name)};
    char program[MAX_PATH];
    assert_true(GetModuleFileNameA(NULL, program, sizeof program) != 0);
    char command[160];
    snprintf(command, sizeof command, "peer --peer %s %s", role, name);
    STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION process;
    assert_true(CreateProcessA(program, command, NULL, NULL, FALSE, 0, NULL, NULL, &startup, &process));
    CloseHandle(process.hThread);
    started.process = (intptr_t)process.hProcess;
    assert_true(ConnectNamedPipe((HANDLE)started.channel.connection, NULL) || GetLastError() == ERROR_PIPE_CONNECTED);
    return started;
}

int finish_peer(peer *other)
{
    DWORD code = 1;
    assert_int_equal(WaitForSingleObject((HANDLE)other->process, INFINITE), WAIT_OBJECT_0);
    assert_true(GetExitCodeProcess((HANDLE)other->process, &code));
    close_handle(other->process);
    close_handle(other->channel.connection);
    return (int)code;
}
