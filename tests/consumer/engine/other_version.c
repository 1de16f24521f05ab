/* A program that was compiled with the headers of another version. */
#include <crossheap/base.h>

#ifdef ENGINE_HAS_OTHER_PATCH
#undef XH_VERSION_PATCH
#define XH_VERSION_PATCH 99
#define EXPECTED XH_ERROR_INVALID_ARGUMENT /* it got as far as the description */
#else
#undef XH_VERSION_MINOR
#define XH_VERSION_MINOR 99
#define EXPECTED XH_ERROR_VERSION_MISMATCH
#endif

#ifndef ENGINE_LACKS_VULKAN
#include <crossheap/vulkan.h>
#endif
#ifndef ENGINE_LACKS_D3D12
#include <crossheap/d3d12.h>
#endif

#include "require.h"

int main(void)
{
    REQUIRE(xh_version() != XH_VERSION);
    xh_virtual *space;
    xh_allocator *allocator;
    REQUIRE(xh_create_virtual(NULL, &space) == EXPECTED && space == NULL);
#ifndef ENGINE_LACKS_VULKAN
    REQUIRE(xh_vk_create_allocator(NULL, &allocator) == EXPECTED && allocator == NULL);
#endif
#ifndef ENGINE_LACKS_D3D12
    REQUIRE(xh_d3d12_create_allocator(NULL, &allocator) == EXPECTED && allocator == NULL);
#endif
#if !defined(ENGINE_LACKS_D3D12) && !defined(ENGINE_HAS_OTHER_PATCH)
    ID3D12Device *device;
    REQUIRE(xh_d3d12_create_device(NULL, &device) == EXPECTED && device == NULL);
#endif
    REQUIRE(strstr(xh_last_error(), EXPECTED == XH_ERROR_VERSION_MISMATCH ? "headers of crossheap 0.99," : "desc"));
    return EXIT_SUCCESS;
}
