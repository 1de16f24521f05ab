#include "system.h"

#include <io.h>
#include <stdio.h>
#include <windows.h>

typedef void (*any_function)(void);

static any_function find_in_ntdll(const char *name)
{
    return (any_function)GetProcAddress(GetModuleHandleA("ntdll.dll"), name);
}

/* GetVersionEx gives the version that the program's manifest names, and not the system's. */
void print_system(void)
{
    LONG(WINAPI * get_version)(OSVERSIONINFOW *) = (LONG(WINAPI *)(OSVERSIONINFOW *))find_in_ntdll("RtlGetVersion");
    const char *(*get_wine_version)(void) = (const char *(*)(void))find_in_ntdll("wine_get_version");
    OSVERSIONINFOW version = {.dwOSVersionInfoSize = sizeof version};
    get_version(&version);
    SYSTEM_INFO system;
    GetNativeSystemInfo(&system);
    printf("Windows %lu.%lu.%lu %s", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber,
           system.wProcessorArchitecture == PROCESSOR_ARCHITECTURE_ARM64 ? "ARM64" : "x64");
    if (get_wine_version)
        printf(" under Wine %s", get_wine_version());
}

unsigned long process_id(void)
{
    return GetCurrentProcessId();
}

void merge_error_output(void)
{
    (void)_dup2(_fileno(stdout), _fileno(stderr));
}
