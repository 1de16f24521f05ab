#include "subject.h"

#include <windows.h>

/* Wine's GetProcessHandleCount always says 0. Handles are small multiples of 4, so try them. */
#define HIGHEST_HANDLE 1024

int64_t open_handle_count(void)
{
    int64_t count = 0;
    for (uintptr_t handle = 4; handle <= HIGHEST_HANDLE; handle += 4) {
        DWORD flags = 0;
        count += GetHandleInformation((HANDLE)handle, &flags) != 0;
    }
    return count;
}
