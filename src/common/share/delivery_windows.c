/* Each side raises its own flag and then looks for the other's, so at least one sees the other. A flag is a named event
 * of the reading process, and is up while anyone has a handle to it: many can raise it, and a death lowers it. */
#include "common/share/delivery.h"

#include <stdio.h>
#include <windows.h>

#include "common/os/platform.h"

enum {
    LONGEST_WAIT_NS = 100 * XH_NS_PER_MS,
};

typedef struct flag_names {
    char delivering[48];
    char closing[48];
} flag_names;

static flag_names name_flags(DWORD process_id)
{
    flag_names names;
    (void)snprintf(names.delivering, sizeof names.delivering, "Global\\crossheap-delivering-%lu", process_id);
    (void)snprintf(names.closing, sizeof names.closing, "Global\\crossheap-closing-%lu", process_id);
    return names;
}

/* Null if the system refuses, which is no reason to fail a send or a close. */
static HANDLE raise_flag(const char *name)
{
    return CreateEventExA(NULL, name, 0, SYNCHRONIZE);
}

static void lower_flag(HANDLE flag)
{
    if (flag != NULL)
        CloseHandle(flag);
}

static bool is_raised(const char *name)
{
    HANDLE flag = OpenEventA(SYNCHRONIZE, FALSE, name);
    lower_flag(flag);
    return flag != NULL;
}

/* The caller's handle may have no right but PROCESS_DUP_HANDLE. */
static DWORD id_of(HANDLE process)
{
    HANDLE self = GetCurrentProcess();
    HANDLE queryable = NULL;
    if (!DuplicateHandle(self, process, self, &queryable, PROCESS_QUERY_LIMITED_INFORMATION, FALSE, 0))
        return 0;
    const DWORD id = GetProcessId(queryable);
    CloseHandle(queryable);
    return id;
}

xh_os_handle xh_begin_delivery(xh_os_handle process)
{
    const flag_names names = name_flags(id_of((HANDLE)process));
    const uint64_t deadline_ns = xh_deadline_after(LONGEST_WAIT_NS);
    for (uint32_t round = 0;;) {
        HANDLE flag = raise_flag(names.delivering);
        if (!is_raised(names.closing) || xh_time_until(deadline_ns) == 0)
            return (xh_os_handle)flag;
        lower_flag(flag);
        do
            xh_back_off(round++);
        while (is_raised(names.closing) && xh_time_until(deadline_ns) > 0);
    }
}

/* Windows can close it with no target process, but Wine 8 then closes nothing. */
void xh_take_back_handle(xh_os_handle process, xh_os_handle handle)
{
    HANDLE own = NULL;
    if (DuplicateHandle((HANDLE)process, (HANDLE)handle, GetCurrentProcess(), &own, 0, FALSE,
                        DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE))
        CloseHandle(own);
}

void xh_end_delivery(xh_os_handle delivery)
{
    lower_flag((HANDLE)delivery);
}

void xh_close_pipe(xh_os_handle pipe, xh_pipe_drainer *drain, void *context)
{
    const flag_names names = name_flags(GetCurrentProcessId());
    const uint64_t deadline_ns = xh_deadline_after(LONGEST_WAIT_NS);
    HANDLE flag = raise_flag(names.closing);
    for (uint32_t round = 0; is_raised(names.delivering) && xh_time_until(deadline_ns) > 0; round++) {
        drain(context); /* the writer may be waiting for room */
        xh_back_off(round);
    }
    drain(context);
    CloseHandle((HANDLE)pipe);
    lower_flag(flag);
}
