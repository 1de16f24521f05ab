// D3D12 as C++ programs for Windows write it, on Linux, and beside the headers of the window systems.
#define INITGUID // d3dx12.h names IID_ID3D12Device, which a program defines in one file or takes from DirectX-Guids
#include <crossheap/d3d12.h>

#include <directx/d3dx12.h>
#include <wsl/wrladapter.h>

#include <X11/Xlib.h>
#include <wayland-client.h>
#include <xcb/xcb.h>

#include "use.h"

using Microsoft::WRL::ComPtr;

static void use_descriptors(ID3D12Device *device)
{
    const D3D12_DESCRIPTOR_HEAP_DESC desc = {D3D12_DESCRIPTOR_HEAP_TYPE_RTV, 4, D3D12_DESCRIPTOR_HEAP_FLAG_NONE, 0};
    ComPtr<ID3D12DescriptorHeap> heap;
    REQUIRE(SUCCEEDED(device->CreateDescriptorHeap(&desc, IID_PPV_ARGS(&heap))));
    REQUIRE(heap->GetDesc().NumDescriptors == 4);
    D3D12_CPU_DESCRIPTOR_HANDLE through_pointer;
    heap->GetCPUDescriptorHandleForHeapStart(&through_pointer);
    const CD3DX12_CPU_DESCRIPTOR_HANDLE second(heap->GetCPUDescriptorHandleForHeapStart(), 1, 32);
    REQUIRE(second.ptr == through_pointer.ptr + 32);
}

static void use_texture(ID3D12Device *device, xh_allocator *allocator)
{
    xh_d3d12_resource_desc desc = {};
    desc.resource = CD3DX12_RESOURCE_DESC::Tex2D(DXGI_FORMAT_R8G8B8A8_UNORM, 256, 128, 1, 1);
    xh_allocation *texture = nullptr;
    REQUIRE(xh_d3d12_create_resource(allocator, &desc, nullptr, &texture) == XH_OK);
    REQUIRE(xh_d3d12_resource(texture)->GetDesc().Height == 128);
    REQUIRE(GetRequiredIntermediateSize(xh_d3d12_resource(texture), 0, 1) == 256 * 128 * 4);
    REQUIRE(device->GetResourceAllocationInfo(0, 1, &desc.resource).SizeInBytes >= 256 * 128 * 4);
    xh_free(texture);
}

int main()
{
    ComPtr<ID3D12Device> device;
    REQUIRE(xh_d3d12_create_device(nullptr, &device) == XH_OK);
    xh_d3d12_allocator_desc desc = {};
    desc.device = device.Get();
    xh_allocator *allocator = nullptr;
    REQUIRE(xh_d3d12_create_allocator(&desc, &allocator) == XH_OK);
    xh_free(use_buffer(allocator));
    use_descriptors(device.Get());
    use_texture(device.Get(), allocator);
    REQUIRE(xh_destroy_allocator(allocator) == 0);
    return EXIT_SUCCESS;
}
