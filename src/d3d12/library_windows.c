#include "d3d12/library.h"

#include <windows.h>

static xh_function function_of(HMODULE library, const char *name)
{
    return library != NULL ? (xh_function)GetProcAddress(library, name) : NULL;
}

/* The program's own folder counts too, as it does for an import library: vkd3d-proton and DXVK are installed there. */
xh_function xh_load_function(const char *library, const char *name)
{
    return function_of(LoadLibraryExA(library, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS), name);
}

xh_function xh_find_function(const char *library, const char *name)
{
    return function_of(GetModuleHandleA(library), name);
}

xh_function xh_find_function_near(const void *address, const char *name)
{
    HMODULE library = NULL;
    const DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    return GetModuleHandleExA(flags, address, &library) ? function_of(library, name) : NULL;
}

bool xh_library_defines(const void *address, const char *name)
{
    return xh_find_function_near(address, name) != NULL;
}
