#include "kills.h"

#include "sharing/support/stand_in_parts.h"

static BOOL(WINAPI *system_duplicate)(HANDLE, HANDLE, HANDLE, LPHANDLE, DWORD, BOOL, DWORD);
static BOOL(WINAPI *system_write)(HANDLE, LPCVOID, DWORD, LPDWORD, LPOVERLAPPED);
static HANDLE own_guard;

/* The mutex that a child holds once for each handle that it has put into its peer, and neither named nor taken back. */
static HANDLE open_guard(uint32_t process_id)
{
    char name[64];
    snprintf(name, sizeof name, "crossheap-test-packets-%u", (unsigned)process_id);
    HANDLE guard = CreateMutexA(NULL, FALSE, name);
    assert_non_null(guard);
    return guard;
}

static BOOL WINAPI duplicate_guarded(HANDLE from, HANDLE handle, HANDLE to, LPHANDLE copy, DWORD access, BOOL inherits,
                                     DWORD options)
{
    const bool gives = to != GetCurrentProcess();
    if (gives)
        WaitForSingleObject(own_guard, INFINITE);
    const BOOL result = system_duplicate(from, handle, to, copy, access, inherits, options);
    const DWORD error = GetLastError();
    if ((options & DUPLICATE_CLOSE_SOURCE) != 0 || (gives && !result))
        ReleaseMutex(own_guard);
    SetLastError(error);
    return result;
}

static BOOL WINAPI write_guarded(HANDLE file, LPCVOID bytes, DWORD size, LPDWORD written, LPOVERLAPPED overlapped)
{
    const BOOL result = system_write(file, bytes, size, written, overlapped);
    const DWORD error = GetLastError();
    while (result && *written > 0 && ReleaseMutex(own_guard)) {
    }
    SetLastError(error);
    return result;
}

void guard_packets(void)
{
    HMODULE program = GetModuleHandleA(NULL);
    own_guard = open_guard(own_process_id());
    system_duplicate = (BOOL(WINAPI *)(HANDLE, HANDLE, HANDLE, LPHANDLE, DWORD, BOOL, DWORD))patch_import(
        program, "kernel32.dll", "DuplicateHandle", (PFN_vkVoidFunction)duplicate_guarded);
    system_write = (BOOL(WINAPI *)(HANDLE, LPCVOID, DWORD, LPDWORD, LPOVERLAPPED))patch_import(
        program, "kernel32.dll", "WriteFile", (PFN_vkVoidFunction)write_guarded);
}

bool kill_between_packets(child *c)
{
    HANDLE guard = open_guard(c->id);
    WaitForSingleObject(guard, INFINITE);
    const bool is_killed = child_kill(c);
    ReleaseMutex(guard);
    CloseHandle(guard);
    return is_killed;
}
