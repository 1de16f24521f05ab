#include "d3d12/library.h"

#include <dlfcn.h>
#include <string.h>

static void *find_symbol(const char *library, int flags, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | flags);
    if (handle == NULL)
        return NULL;
    void *symbol = dlsym(handle, name);
    dlclose(handle);
    return symbol;
}

/* ISO C has no cast for this. */
static xh_function as_function(void *symbol)
{
    xh_function function;
    memcpy(&function, &symbol, sizeof function);
    return function;
}

xh_function xh_load_function(const char *library, const char *name)
{
    return as_function(find_symbol(library, RTLD_NODELETE, name));
}

xh_function xh_find_function(const char *library, const char *name)
{
    return as_function(find_symbol(library, RTLD_NOLOAD, name));
}

xh_function xh_find_function_near(const void *address, const char *name)
{
    Dl_info library;
    return dladdr(address, &library) != 0 ? xh_find_function(library.dli_fname, name) : NULL;
}

bool xh_library_defines(const void *address, const char *name)
{
    Dl_info library;
    Dl_info definer;
    if (dladdr(address, &library) == 0)
        return false;
    const void *symbol = find_symbol(library.dli_fname, RTLD_NOLOAD, name);
    return symbol != NULL && dladdr(symbol, &definer) != 0 && definer.dli_fbase == library.dli_fbase;
}
