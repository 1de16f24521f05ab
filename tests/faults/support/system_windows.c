#include "system.h"

#if XH_D3D12
#include "d3d12/queue.h"
#endif

#include <windows.h>

/* Wine's GetProcessHandleCount always says 0, and listing all handles crashes its server while a program starts. But it
 * hands out the lowest free handle, so those from our first event on end where a run of closed ones begins. */
int64_t open_handle_count(void)
{
    enum {
        STEP = 4,
        CLOSED_RUN = 4
    };
    static xh_os_handle first = 0;
    DWORD count = 0, flags = 0;
    if (GetProcessHandleCount(GetCurrentProcess(), &count) && count != 0)
        return count;
    if (first == 0)
        first = (xh_os_handle)CreateEventA(NULL, FALSE, FALSE, NULL);
    for (xh_os_handle handle = first, last_open = first; handle <= last_open + CLOSED_RUN * STEP; handle += STEP) {
        if (GetHandleInformation((HANDLE)handle, &flags)) {
            last_open = handle;
            count++;
        }
    }
    return count;
}

system_calls the_system;

static bool fails(void)
{
    if (!system_refuses())
        return false;
    SetLastError(ERROR_NO_SYSTEM_RESOURCES);
    return true;
}

static void *count_mapping(void *address)
{
    the_system.mappings += address != NULL;
    return address;
}

#define DuplicateHandle(...) (!fails() && DuplicateHandle(__VA_ARGS__))
#define CreateEventW(...) (fails() ? NULL : CreateEventW(__VA_ARGS__))
#define CreateFileMappingW(...) (fails() ? NULL : CreateFileMappingW(__VA_ARGS__))
#define CreateEventA(...) (fails() ? NULL : CreateEventA(__VA_ARGS__))
#define CreateWaitableTimerW(...) (fails() ? NULL : CreateWaitableTimerW(__VA_ARGS__))
#define CreateFileA(...) (fails() ? INVALID_HANDLE_VALUE : CreateFileA(__VA_ARGS__))
#define CreateFileW(...) (fails() ? INVALID_HANDLE_VALUE : CreateFileW(__VA_ARGS__))
#define CreateNamedPipeA(...) (fails() ? INVALID_HANDLE_VALUE : CreateNamedPipeA(__VA_ARGS__))
#define OpenProcessToken(...) (!fails() && OpenProcessToken(__VA_ARGS__))
#define SetNamedPipeHandleState(...) (fails() ? FALSE : SetNamedPipeHandleState(__VA_ARGS__))
#define OpenProcess(...) (fails() ? NULL : OpenProcess(__VA_ARGS__))
#define GetHandleInformation(...) (!fails() && GetHandleInformation(__VA_ARGS__))
#define GetNamedPipeInfo(...) (!fails() && GetNamedPipeInfo(__VA_ARGS__))
#define GetNamedPipeClientProcessId(...) (!fails() && GetNamedPipeClientProcessId(__VA_ARGS__))
#define GetNamedPipeServerProcessId(...) (!fails() && GetNamedPipeServerProcessId(__VA_ARGS__))
#define PeekNamedPipe(...) (!fails() && PeekNamedPipe(__VA_ARGS__))
#define ReadFile(...) (!fails() && ReadFile(__VA_ARGS__))
#define WriteFile(...) (!fails() && WriteFile(__VA_ARGS__))
#define WaitForSingleObject(...) (fails() ? WAIT_FAILED : WaitForSingleObject(__VA_ARGS__))
#define MapViewOfFile(...) (fails() ? NULL : count_mapping(MapViewOfFile(__VA_ARGS__)))
#define UnmapViewOfFile(address) (the_system.mappings -= UnmapViewOfFile(address) != 0)
#define CloseHandle(handle) (!CloseHandle(handle) ? the_system.bad_closes++ : 0)

#include "common/share/handles_windows.c"     /* NOLINT(bugprone-suspicious-include) */
#include "common/stream/connection_windows.c" /* NOLINT(bugprone-suspicious-include) */
#include "common/stream/pages_windows.c"      /* NOLINT(bugprone-suspicious-include) */
#if XH_D3D12
#include "d3d12/queue_event_windows.c" /* NOLINT(bugprone-suspicious-include) */
#endif
