#include "d3d12/runtime.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "d3d12/library.h"

typedef const char *(*get_vkd3d_version)(unsigned int *major, unsigned int *minor);

bool xh_is_vkd3d_device(ID3D12Device *device)
{
    return xh_library_defines(device->lpVtbl, "vkd3d_get_vk_device");
}

#ifdef _WIN32

static xh_result find_kind(ID3D12Device *device, xh_d3d12_runtime *kind)
{
    void *interop = xh_com_query(device, XH_IID(DXVKInteropDevice));
    if (interop != NULL)
        *kind = XH_D3D12_RUNTIME_VKD3D_PROTON;
    else if (xh_is_vkd3d_device(device) || xh_find_function("ntdll.dll", "wine_get_version") != NULL)
        *kind = XH_D3D12_RUNTIME_VKD3D;
    else
        *kind = XH_D3D12_RUNTIME_WINDOWS;
    xh_com_release(interop);
    return XH_OK;
}

/* The inbox runtime and the Agility SDK's are both called D3D12Core.dll. Older Windows has none. */
static uint32_t windows_sdk_version(void)
{
    const UINT *version = (const UINT *)(uintptr_t)xh_find_function("D3D12Core.dll", "D3D12SDKVersion");
    return version != NULL ? *version : 0;
}

#else

/* A device that neither library owns is a tool's wrapper, or linked statically. It is what the build is for. */
static xh_result find_kind(ID3D12Device *device, xh_d3d12_runtime *kind)
{
    const xh_d3d12_runtime built_for = XH_ON_VKD3D ? XH_D3D12_RUNTIME_VKD3D : XH_D3D12_RUNTIME_VKD3D_PROTON;
    if (xh_library_defines(device->lpVtbl, "D3D12GetInterface"))
        *kind = XH_D3D12_RUNTIME_VKD3D_PROTON;
    else
        *kind = xh_is_vkd3d_device(device) ? XH_D3D12_RUNTIME_VKD3D : built_for;
#ifdef __x86_64__
    if (*kind != built_for)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "desc.device is of %s, which has another calling convention: build with XH_VKD3D_PROTON=%s",
                       XH_ON_VKD3D ? "vkd3d-proton" : "vkd3d", XH_ON_VKD3D ? "ON" : "OFF");
#endif
    return XH_OK;
}

static uint32_t windows_sdk_version(void)
{
    return 0;
}

#endif

/* vkd3d tells only the version of its shader library, which is released with it. Wine links both into one DLL. */
static void read_vkd3d_version(ID3D12Device *device, xh_d3d12_runtime_info *runtime)
{
    const get_vkd3d_version get_version =
        (get_vkd3d_version)xh_find_function_near(device->lpVtbl, "vkd3d_shader_get_version");
    if (get_version != NULL)
        (void)get_version(&runtime->major, &runtime->minor);
}

xh_result xh_d3d12_identify_runtime(ID3D12Device *device, xh_d3d12_runtime named, xh_d3d12_runtime_info *runtime)
{
    static const char *const names[] = {
        [XH_D3D12_RUNTIME_WINDOWS] = "Windows",
        [XH_D3D12_RUNTIME_VKD3D] = "vkd3d",
        [XH_D3D12_RUNTIME_VKD3D_PROTON] = "vkd3d-proton",
    };
    if ((size_t)named >= XH_COUNT_OF(names))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.runtime is %d, which is unknown", (int)named);
    xh_d3d12_runtime kind = XH_D3D12_RUNTIME_AUTO;
    const xh_result result = find_kind(device, &kind);
    if (result != XH_OK)
        return result;
    if (named != XH_D3D12_RUNTIME_AUTO)
        kind = named;
    *runtime = (xh_d3d12_runtime_info){.kind = kind, .name = names[kind]};
    if (kind == XH_D3D12_RUNTIME_WINDOWS)
        runtime->major = windows_sdk_version();
    else if (kind == XH_D3D12_RUNTIME_VKD3D)
        read_vkd3d_version(device, runtime);
    return XH_OK;
}
