/* What it takes to call D3D12 and DXGI from C, with DirectX-Headers from 1.606 on and no import library.
 * On every platform a method returns a struct through a pointer that follows `This`; see crossheap/d3d12/runtime.h. */
#ifndef XH_D3D12_COM_H
#define XH_D3D12_COM_H

#ifndef COBJMACROS
#define COBJMACROS
#endif

#include "crossheap/d3d12.h"

/* Whether this build links vkd3d, and can reach the Vulkan device under it. */
#if defined(_WIN32) || defined(XH_VKD3D_PROTON)
#define XH_ON_VKD3D 0
#else
#define XH_ON_VKD3D 1
#endif

/* As `XH_IID(Fence)`. A literal, so no file needs dxguid or INITGUID. */
#define XH_IID(name) (&(const IID)XH_IID_##name)
/* clang-format off */
#define XH_IID_Unknown {0x00000000, 0x0000, 0x0000, {0xc0, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x46}}
#define XH_IID_Device {0x189819f1, 0x1db6, 0x4b57, {0xbe, 0x54, 0x18, 0x21, 0x33, 0x9b, 0x85, 0xf7}}
#define XH_IID_Device1 {0x77acce80, 0x638e, 0x4e65, {0x88, 0x95, 0xc1, 0xf2, 0x33, 0x86, 0x86, 0x3e}}
#define XH_IID_Device4 {0xe865df17, 0xa9ee, 0x46f9, {0xa4, 0x63, 0x30, 0x98, 0x31, 0x5a, 0xa2, 0xe5}}
#define XH_IID_Device8 {0x9218e6bb, 0xf944, 0x4f7e, {0xa7, 0x5c, 0xb1, 0xb2, 0xc7, 0xb7, 0x01, 0xf3}}
#define XH_IID_Device10 {0x517f8718, 0xaa66, 0x49f9, {0xb0, 0x2b, 0xa7, 0xab, 0x89, 0xc0, 0x60, 0x31}}
#define XH_IID_Device12 {0x5af5c532, 0x4c91, 0x4cd0, {0xb5, 0x41, 0x15, 0xa4, 0x05, 0x39, 0x5f, 0xc5}}
#define XH_IID_Heap {0x6b3b2502, 0x6e51, 0x45b3, {0x90, 0xee, 0x98, 0x84, 0x26, 0x5e, 0x8d, 0xf3}}
#define XH_IID_Resource {0x696442be, 0xa72e, 0x4059, {0xbc, 0x79, 0x5b, 0x5c, 0x98, 0x04, 0x0f, 0xad}}
#define XH_IID_Fence {0x0a753dcf, 0xc4d8, 0x4b91, {0xad, 0xf6, 0xbe, 0x5a, 0x60, 0xd9, 0x5a, 0x76}}
#define XH_IID_CommandQueue {0x0ec870a6, 0x5d7e, 0x4c22, {0x8c, 0xfc, 0x5b, 0xaa, 0xe0, 0x76, 0x16, 0xed}}
#define XH_IID_CommandAllocator {0x6102dee4, 0xaf59, 0x4b09, {0xb9, 0x99, 0xb4, 0x4d, 0x73, 0xf0, 0x9b, 0x24}}
#define XH_IID_GraphicsCommandList {0x5b160d0f, 0xac1b, 0x4185, {0x8b, 0xa8, 0xb3, 0xae, 0x42, 0xa5, 0xa4, 0x55}}
#define XH_IID_DXVKInteropDevice {0x39da4e09, 0xbd1c, 0x4198, {0x9f, 0xae, 0x86, 0xbb, 0xe3, 0xbe, 0x41, 0xfd}}
#define XH_IID_DXGIDevice {0x54ec77fa, 0x1377, 0x44e6, {0x8c, 0x32, 0x88, 0xfd, 0x5f, 0x44, 0xc8, 0x4c}}
#define XH_IID_DXGIFactory4 {0x1bc6ea02, 0xef36, 0x464f, {0xbf, 0x0c, 0x21, 0xca, 0x39, 0xe5, 0x16, 0x8a}}
#define XH_IID_DXGIFactory6 {0xc1b6694f, 0xff09, 0x44a9, {0xb0, 0x3c, 0x77, 0x90, 0x0a, 0x0a, 0x1d, 0x17}}
#define XH_IID_DXGIAdapter3 {0x645967a4, 0x1392, 0x4310, {0xa7, 0x98, 0x80, 0x53, 0xce, 0x3e, 0x93, 0xfd}}
/* clang-format on */

/* An interface pointer as the common layer's handle, and back. */
#define XH_D3D12_HANDLE(type, value) ((type *)(uintptr_t)(value))
#define XH_D3D12_INTEGER(object) ((uint64_t)(uintptr_t)(object))

/* Any COM object. Null is ignored. */
static inline void xh_com_release(void *object)
{
    if (object != NULL)
        IUnknown_Release((IUnknown *)object);
}

/* A new reference, or null if the object lacks the interface. */
static inline void *xh_com_query(void *object, const IID *iid)
{
    void *found = NULL;
    return SUCCEEDED(IUnknown_QueryInterface((IUnknown *)object, iid, &found)) ? found : NULL;
}

/* Newer than DirectX-Headers 1.606. */

#define XH_D3D12_HEAP_TYPE_GPU_UPLOAD ((D3D12_HEAP_TYPE)5)
#define XH_D3D12_RESOURCE_FLAG_TIGHT ((D3D12_RESOURCE_FLAGS)0x400)
#define XH_D3D12_FEATURE_OPTIONS16 ((D3D12_FEATURE)45)
#define XH_D3D12_FEATURE_TIGHT_ALIGNMENT ((D3D12_FEATURE)54) /* its data is the tier, a UINT */

typedef struct xh_d3d12_options16 {
    BOOL DynamicDepthBiasSupported;
    BOOL GPUUploadHeapSupported;
} xh_d3d12_options16;

typedef struct xh_d3d12_device12 xh_d3d12_device12;
typedef struct xh_d3d12_device12_methods {
    ID3D12Device11Vtbl inherited;
    D3D12_RESOURCE_ALLOCATION_INFO *(STDMETHODCALLTYPE *GetResourceAllocationInfo3)(
        xh_d3d12_device12 *device, D3D12_RESOURCE_ALLOCATION_INFO *result, UINT visible_mask, UINT count,
        const D3D12_RESOURCE_DESC1 *descs, const UINT32 *format_counts, const DXGI_FORMAT *const *formats,
        D3D12_RESOURCE_ALLOCATION_INFO1 *each);
} xh_d3d12_device12_methods;
struct xh_d3d12_device12 {
    const xh_d3d12_device12_methods *lpVtbl;
};

/* IDXGIAdapter3, as far as it is used. DirectX-Headers has no DXGI. */

typedef struct xh_dxgi_adapter_desc {
    uint16_t Description[128];
    UINT VendorId;
    UINT DeviceId;
    UINT SubSysId;
    UINT Revision;
    SIZE_T DedicatedVideoMemory;
    SIZE_T DedicatedSystemMemory;
    SIZE_T SharedSystemMemory;
    LUID AdapterLuid;
} xh_dxgi_adapter_desc;

typedef struct xh_dxgi_memory_info {
    UINT64 Budget;
    UINT64 CurrentUsage;
    UINT64 AvailableForReservation;
    UINT64 CurrentReservation;
} xh_dxgi_memory_info;

typedef struct xh_dxgi_adapter xh_dxgi_adapter;
typedef struct xh_dxgi_adapter_methods {
    IUnknownVtbl unknown;
    void *unused_object_methods[5];
    HRESULT(STDMETHODCALLTYPE *GetDesc)(xh_dxgi_adapter *adapter, xh_dxgi_adapter_desc *desc);
    /* For IDXGIDevice, it gives the driver's version. */
    HRESULT(STDMETHODCALLTYPE *CheckInterfaceSupport)(xh_dxgi_adapter *adapter, REFIID iid, LARGE_INTEGER *version);
    void *unused_adapter_methods[4];
    /* Segment group 0 is LOCAL, and 1 NON_LOCAL. */
    HRESULT(STDMETHODCALLTYPE *QueryVideoMemoryInfo)
    (xh_dxgi_adapter *adapter, UINT node, UINT segment_group, xh_dxgi_memory_info *info);
} xh_dxgi_adapter_methods;
struct xh_dxgi_adapter {
    const xh_dxgi_adapter_methods *lpVtbl;
};

#endif
