/* Wine has no shared handles in D3D12 or Vulkan. Under Wine, and nowhere else, this stand-in adds them to its drivers.
 *
 * A shared resource or fence is an NT section, so its handles can be duplicated, sent and counted. The drivers take a
 * section's pages as device memory, which works on lavapipe alone: two images of one shape there have one layout.
 *
 * A call that breaks a rule of Vulkan or D3D12 on sharing ends the program with that rule and a failure. So does
 * closing a handle twice, or leaving one open at exit. */
#ifndef SHARING_STAND_IN_H
#define SHARING_STAND_IN_H

#ifdef _WIN32

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Call it before the first device opens. Later calls do nothing. */
void stand_in_install(void);

/* From here to stand_in_catch, a broken rule only fails its call. */
void stand_in_try(void);

/* The first rule that was broken since stand_in_try, or "". */
const char *stand_in_catch(void);

/* Applies the check that exit makes. */
void stand_in_check_leaks(void);

typedef enum stand_in_step {
    STAND_IN_NO_STEP,
    STAND_IN_IMPORT,
    STAND_IN_BIND,
} stand_in_step;

/* Vulkan runs out of memory the next time that it takes this step for shared memory. */
void stand_in_fail_next(stand_in_step step);

/* What D3D11 does on its side. Such a texture starts as a shared one of D3D12's, through which a test writes and reads
 * its texels. `handle` is that one's NT handle, which must stay open until stand_in_forget_d3d11. */
typedef struct stand_in_d3d11 {
    void *handle;
    bool is_kmt; /* it was created without D3D11_RESOURCE_MISC_SHARED_NTHANDLE */
    bool has_keyed_mutex;
    const wchar_t *name;
} stand_in_d3d11;

/* For one texture at a time. Gives the handle that D3D11 would. */
void *stand_in_share_d3d11(const stand_in_d3d11 *described);
void stand_in_forget_d3d11(void);

/* As IDXGIKeyedMutex's, with no wait. The mutex starts out released with key 0. */
bool stand_in_acquire_sync(uint64_t key);
void stand_in_release_sync(uint64_t key);

#else

static inline void stand_in_install(void)
{
}

#endif

#endif
