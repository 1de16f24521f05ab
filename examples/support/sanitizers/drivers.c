/* Linked into every program of a sanitizer build, to keep the drivers' own doings out of the reports. */
#include <dlfcn.h>

#define VISIBLE __attribute__((visibility("default")))

/* Once a driver or a layer is unloaded, its global tables look like leaks, and its frames have no names. */
VISIBLE int dlclose(void *handle)
{
    (void)handle;
    return 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers look for these names. */

VISIBLE const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}

/* The layer, lavapipe and its compiler leak a little with each device.
 * A Vulkan object that we leak, the layer reports. */
VISIBLE const char *__lsan_default_suppressions(void)
{
    return "leak:libVkLayer_khronos_validation.so\nleak:libvulkan_lvp.so\nleak:libLLVM\n";
}

/* vkd3d formats its debug strings in an unguarded ring, even when it prints none. Lavapipe tears its
 * objects down after atomics that the sanitizer cannot see. Naming those libraries would also hide a race between our
 * writes and lavapipe's copies. SwiftShader counts its references with such atomics, and is only the second adapter. */
VISIBLE const char *__tsan_default_suppressions(void)
{
    return "race_top:__vsnprintf_chk\n"
           "race_top:operator delete\n"
           "race_top:pthread_cond_destroy\n"
           "race_top:pthread_mutex_destroy\n"
           "race:libvk_swiftshader.so\n";
}

/* NOLINTEND(bugprone-reserved-identifier) */
