#define INITGUID

#ifdef ENGINE_USES_VKD3D_HEADERS
#include <vkd3d.h>
#endif

#include <crossheap/d3d12.h>

#ifndef _WIN32
#include <vkd3d.h>
#endif

#include "use.h"

#ifdef __cplusplus
#define CALL(object, method, ...) (object)->method(__VA_ARGS__)
#define RELEASE(object) (object)->Release()
#define DEVICE_ID IID_ID3D12Device
#else
#define CALL(object, method, ...) (object)->lpVtbl->method((object), __VA_ARGS__)
#define RELEASE(object) (object)->lpVtbl->Release(object)
#define DEVICE_ID (&IID_ID3D12Device)
#endif

#ifndef ENGINE_USES_VKD3D_HEADERS
static HRESULT create_device(ID3D12Device **device)
{
    return xh_d3d12_create_device(NULL, device) == XH_OK ? S_OK : E_FAIL;
}
#else
/* An engine that sets vkd3d up by itself. */
static HRESULT ignore_event(HANDLE event)
{
    (void)event;
    return S_OK;
}

static HRESULT create_device(ID3D12Device **device)
{
    const struct vkd3d_instance_create_info instance = {
        VKD3D_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, NULL, ignore_event, NULL, NULL, sizeof(WCHAR)};
    const struct vkd3d_device_create_info info = {VKD3D_STRUCTURE_TYPE_DEVICE_CREATE_INFO, NULL, D3D_FEATURE_LEVEL_11_0,
                                                  NULL, &instance};
    return vkd3d_create_device(&info, DEVICE_ID, (void **)device);
}
#endif

int main(void)
{
    xh_d3d12_allocator_desc desc = {NULL};
    REQUIRE(SUCCEEDED(create_device(&desc.device)));

    xh_allocator *allocator;
    REQUIRE(xh_d3d12_create_allocator(&desc, &allocator) == XH_OK);
    xh_allocation *buffer = use_buffer(allocator);
    /* A method with arguments shows that the engine and the runtime agree on the calling convention. */
    void *bytes = NULL;
    REQUIRE(SUCCEEDED(CALL(xh_d3d12_resource(buffer), Map, 0, NULL, &bytes)));
    REQUIRE(strcmp((const char *)bytes + 100, "engine") == 0);
    CALL(xh_d3d12_resource(buffer), Unmap, 0, NULL);
    xh_free(buffer);
    REQUIRE(xh_destroy_allocator(allocator) == 0);

    REQUIRE(RELEASE(desc.device) == 0);
    return EXIT_SUCCESS;
}
