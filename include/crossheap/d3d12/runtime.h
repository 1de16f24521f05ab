/* Brings in a D3D12 header that matches the runtime, unless there is one already. */
#ifndef CROSSHEAP_D3D12_RUNTIME_H
#define CROSSHEAP_D3D12_RUNTIME_H

/* Outside Windows: vkd3d keeps Windows' calling convention on x86-64, and vkd3d-proton has the system's. The build
 * option XH_VKD3D_PROTON defines the macro of that name for all who link crossheap. */
#if !defined(_WIN32) && defined(__x86_64__) && !defined(XH_VKD3D_PROTON)
#define XH_COM_CALL __attribute__((ms_abi))
#elif !defined(_WIN32)
#define XH_COM_CALL
#endif

#if defined(__d3d12_h__) || defined(__vkd3d_d3d12_h__)
/* The caller has chosen. */

#elif defined(_WIN32)
/* First, or DirectX-Headers would demand a newer rpcndr.h than MinGW has. */
#include <unknwn.h>
#if defined(__has_include)
#if __has_include(<directx/d3d12.h>)
#include <directx/d3d12.h>
#endif
#endif
#ifndef __d3d12_h__
#include <d3d12.h>
#endif

#elif defined(__VKD3D_WINDOWS_H)
#include <vkd3d_d3d12.h>

#else
#include "directx_headers.h"
#endif

/* With declarations for another convention, a program would compile and its COM calls would return garbage. */
#ifndef _WIN32
#ifndef __cplusplus
/* NOLINTNEXTLINE(bugprone-macro-parentheses): one argument is a type */
#define XH_DEMAND_TYPE(value, type, message) _Static_assert(_Generic((value), type : 1, default : 0), message)
#else
#define XH_DEMAND_TYPE(value, type, message) static_assert(sizeof(xh_type_check<type>::of(value)) == 1, message)
extern "C++" {
template <typename Type> struct xh_type_check {
    static char of(Type value);
    static long of(...);
};
}
#endif
#define XH_WRONG_ORDER                                                                                                 \
    "include <crossheap/d3d12.h> first: these D3D12 headers lack the calling convention of the runtime"

#if defined(__cplusplus) && !defined(CINTERFACE)
XH_DEMAND_TYPE(&IUnknown::Release, ULONG (XH_COM_CALL IUnknown::*)(), XH_WRONG_ORDER);
#ifdef __d3d12_h__
XH_DEMAND_TYPE(&ID3D12Heap::GetDesc, D3D12_HEAP_DESC *(XH_COM_CALL ID3D12Heap::*)(D3D12_HEAP_DESC *), XH_WRONG_ORDER);
#endif
#else
XH_DEMAND_TYPE(((IUnknown *)0)->lpVtbl->Release, ULONG(XH_COM_CALL *)(IUnknown *), XH_WRONG_ORDER);
#ifdef __d3d12_h__
XH_DEMAND_TYPE(((ID3D12Heap *)0)->lpVtbl->GetDesc, D3D12_HEAP_DESC *(XH_COM_CALL *)(ID3D12Heap *, D3D12_HEAP_DESC *),
               XH_WRONG_ORDER);
#endif
#endif

#undef XH_WRONG_ORDER
#undef XH_DEMAND_TYPE
#endif

#endif
