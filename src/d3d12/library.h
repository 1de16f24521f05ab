/* Functions of shared libraries that crossheap does not link: library_posix.c and library_windows.c. */
#ifndef XH_D3D12_LIBRARY_H
#define XH_D3D12_LIBRARY_H

#include <stdbool.h>

#define XH_VULKAN_LOADER "libvulkan.so.1"

/* To be cast to its real type. */
typedef void (*xh_function)(void);

/* Loads the library for the rest of the process, as what it creates may outlive any of our objects. Null if it or the
 * function is missing. */
xh_function xh_load_function(const char *library, const char *name);

/* The same for a library that is loaded already, and stays so for its user's sake. */
xh_function xh_find_function(const char *library, const char *name);

/* A function of the library that holds the address. Null if it has none. On Linux, also those of its dependencies. */
xh_function xh_find_function_near(const void *address, const char *name);

/* Whether the library that holds the address defines the function itself. */
bool xh_library_defines(const void *address, const char *name);

#endif
