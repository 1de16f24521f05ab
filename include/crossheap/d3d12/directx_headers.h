/* DirectX-Headers for vkd3d and vkd3d-proton, as their Linux half is written for WSL. A part of runtime.h. */
#ifndef CROSSHEAP_D3D12_DIRECTX_HEADERS_H
#define CROSSHEAP_D3D12_DIRECTX_HEADERS_H

#pragma push_macro("interface")
#include <wsl/stubs/basetsd.h>
#undef STDMETHODCALLTYPE
#undef WINAPI
#define STDMETHODCALLTYPE XH_COM_CALL
#define WINAPI XH_COM_CALL
#include <wsl/winadapter.h>

/* Both runtimes return a struct through a pointer that follows `this`. C++ written for Windows, d3dx12.h among it,
 * takes the result by value. So the declaration of each such method gets an overload that does that. The macro stands
 * between the declaration's `virtual Type *` and its `= 0;`. */
#if defined(__cplusplus) && !defined(CINTERFACE)
extern "C++" {
template <typename Method> struct xh_returned;
template <typename Result, typename... Rest> struct xh_returned<void(Result *, Rest...)> {
    typedef Result type;
};
}
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists of parameters */
#define XH_ALSO_BY_VALUE(method, declared, parameters, arguments)                                                      \
    method declared = 0;                                                                                               \
    xh_returned<void declared>::type method parameters                                                                 \
    {                                                                                                                  \
        xh_returned<void declared>::type result;                                                                       \
        method arguments;                                                                                              \
        return result;                                                                                                 \
    }                                                                                                                  \
    static const int xh_after_##method
/* NOLINTEND(bugprone-macro-parentheses) */
#define GetAdapterLuid(...) XH_ALSO_BY_VALUE(GetAdapterLuid, (__VA_ARGS__), (), (&result))
#define GetCPUDescriptorHandleForHeapStart(...)                                                                        \
    XH_ALSO_BY_VALUE(GetCPUDescriptorHandleForHeapStart, (__VA_ARGS__), (), (&result))
#define GetDesc(...) XH_ALSO_BY_VALUE(GetDesc, (__VA_ARGS__), (), (&result))
#define GetDesc1(...) XH_ALSO_BY_VALUE(GetDesc1, (__VA_ARGS__), (), (&result))
#define GetGPUDescriptorHandleForHeapStart(...)                                                                        \
    XH_ALSO_BY_VALUE(GetGPUDescriptorHandleForHeapStart, (__VA_ARGS__), (), (&result))
#define GetCustomHeapProperties(...)                                                                                   \
    XH_ALSO_BY_VALUE(GetCustomHeapProperties, (__VA_ARGS__), (UINT nodes, D3D12_HEAP_TYPE type), (&result, nodes, type))
#define GetResourceAllocationInfo(...)                                                                                 \
    XH_ALSO_BY_VALUE(GetResourceAllocationInfo, (__VA_ARGS__),                                                         \
                     (UINT nodes, UINT count, const D3D12_RESOURCE_DESC *descs), (&result, nodes, count, descs))
#define GetResourceAllocationInfo1(...)                                                                                \
    XH_ALSO_BY_VALUE(                                                                                                  \
        GetResourceAllocationInfo1, (__VA_ARGS__),                                                                     \
        (UINT nodes, UINT count, const D3D12_RESOURCE_DESC *descs, D3D12_RESOURCE_ALLOCATION_INFO1 *each),             \
        (&result, nodes, count, descs, each))
#define GetResourceAllocationInfo2(...)                                                                                \
    XH_ALSO_BY_VALUE(                                                                                                  \
        GetResourceAllocationInfo2, (__VA_ARGS__),                                                                     \
        (UINT nodes, UINT count, const D3D12_RESOURCE_DESC1 *descs, D3D12_RESOURCE_ALLOCATION_INFO1 *each),            \
        (&result, nodes, count, descs, each))
#define GetResourceAllocationInfo3(...)                                                                                \
    XH_ALSO_BY_VALUE(GetResourceAllocationInfo3, (__VA_ARGS__),                                                        \
                     (UINT nodes, UINT count, const D3D12_RESOURCE_DESC1 *descs, const UINT32 *counts,                 \
                      const DXGI_FORMAT *const *formats, D3D12_RESOURCE_ALLOCATION_INFO1 *each),                       \
                     (&result, nodes, count, descs, counts, formats, each))
#endif

/* _WIN32 selects the declarations with that pointer. */
#define _WIN32 1 /* NOLINT(bugprone-reserved-identifier) */
#include <directx/d3d12.h>
#include <directx/d3d12video.h>
#undef _WIN32

#ifdef XH_ALSO_BY_VALUE
#undef GetAdapterLuid
#undef GetCPUDescriptorHandleForHeapStart
#undef GetDesc
#undef GetDesc1
#undef GetGPUDescriptorHandleForHeapStart
#undef GetCustomHeapProperties
#undef GetResourceAllocationInfo
#undef GetResourceAllocationInfo1
#undef GetResourceAllocationInfo2
#undef GetResourceAllocationInfo3
#undef XH_ALSO_BY_VALUE
#endif

/* Wayland's headers and others have `interface` as a name, so that macro ends here, after the headers that need it. */
#include <directx/d3d12shader.h>
#pragma pop_macro("interface")

#ifdef __cplusplus
extern "C++" {
#include <dxguids/dxguids.h> /* for IID_PPV_ARGS and __uuidof */
}
#endif

#ifndef VKD3D_NO_WIN32_TYPES
#define VKD3D_NO_WIN32_TYPES /* lets vkd3d.h follow */
#endif

#endif
