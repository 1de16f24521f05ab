/* Brings in a D3D12 header that matches the runtime, unless there is one already. */
#ifndef CROSSHEAP_D3D12_RUNTIME_H
#define CROSSHEAP_D3D12_RUNTIME_H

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
/* vkd3d keeps the calling conventions of Windows, while the Linux half of DirectX-Headers is written for WSL's. */
#include <wsl/stubs/basetsd.h>
#ifdef __x86_64__
#undef STDMETHODCALLTYPE
#undef WINAPI
#define STDMETHODCALLTYPE __attribute__((ms_abi))
#define WINAPI __attribute__((ms_abi))
#endif
#include <wsl/winadapter.h>
/* Selects the declarations in which a method returns a struct through a pointer. */
#define _WIN32 1 /* NOLINT(bugprone-reserved-identifier) */
#include <directx/d3d12.h>
#undef _WIN32
#ifndef VKD3D_NO_WIN32_TYPES
#define VKD3D_NO_WIN32_TYPES /* lets vkd3d.h follow */
#endif
#endif

#endif
