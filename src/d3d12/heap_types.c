/* D3D12's heap types as memory types. UPLOAD and READBACK hold a buffer in one state for life, so each has a CUSTOM
 * twin in the same memory, which takes what they cannot. The twins come later in the list and so lose any tie. */
#include "d3d12/heap_types.h"

#define HOST (XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT)

static void add_type(xh_d3d12_allocator *allocator, D3D12_HEAP_PROPERTIES native, xh_memory_properties properties,
                     const char *name)
{
    if (allocator->capabilities.uma)
        properties |= XH_MEMORY_DEVICE_LOCAL;
    xh_device_info *info = &allocator->common.device.info;
    const uint32_t index = info->memory_type_count++;
    info->memory_types[index] = (xh_memory_type_info){
        .heap = (properties & XH_MEMORY_DEVICE_LOCAL) != 0 ? 0 : 1,
        .properties = properties,
        .name = name,
    };
    allocator->heap_properties[index] = native;
    allocator->types_by_heap_type[native.Type] |= 1U << index;
    allocator->types_by_heap_type[0] |= 1U << index;
}

static void list_types(xh_d3d12_allocator *allocator)
{
    D3D12_HEAP_PROPERTIES upload = {0};
    D3D12_HEAP_PROPERTIES readback = {0};
    ID3D12Device_GetCustomHeapProperties(allocator->device, &upload, 0, D3D12_HEAP_TYPE_UPLOAD);
    ID3D12Device_GetCustomHeapProperties(allocator->device, &readback, 0, D3D12_HEAP_TYPE_READBACK);
    const bool upload_is_cached = upload.CPUPageProperty == D3D12_CPU_PAGE_PROPERTY_WRITE_BACK;

    add_type(allocator, (D3D12_HEAP_PROPERTIES){.Type = D3D12_HEAP_TYPE_DEFAULT}, XH_MEMORY_DEVICE_LOCAL, "DEFAULT");
    add_type(allocator, (D3D12_HEAP_PROPERTIES){.Type = D3D12_HEAP_TYPE_UPLOAD},
             upload_is_cached ? HOST | XH_MEMORY_HOST_CACHED : HOST, "UPLOAD");
    add_type(allocator, (D3D12_HEAP_PROPERTIES){.Type = D3D12_HEAP_TYPE_READBACK}, HOST | XH_MEMORY_HOST_CACHED,
             "READBACK");
    add_type(allocator, readback, HOST | XH_MEMORY_HOST_CACHED, "CUSTOM_WRITE_BACK");
    if (!upload_is_cached)
        add_type(allocator, upload, HOST, "CUSTOM_WRITE_COMBINE");
    if (allocator->capabilities.gpu_upload_heap)
        add_type(allocator, (D3D12_HEAP_PROPERTIES){.Type = XH_D3D12_HEAP_TYPE_GPU_UPLOAD},
                 XH_MEMORY_DEVICE_LOCAL | HOST | (upload_is_cached ? XH_MEMORY_HOST_CACHED : 0), "GPU_UPLOAD");
}

/* In the order of DXGI's segment groups. */
static void list_heaps(xh_device_info *info, bool uma, const xh_dxgi_adapter_desc *adapter)
{
    const uint64_t own = (uint64_t)adapter->DedicatedVideoMemory + adapter->DedicatedSystemMemory;
    info->heap_count = uma ? 1 : 2;
    info->heaps[0] = (xh_heap_info){.size = uma ? own + adapter->SharedSystemMemory : own, .device_local = true};
    if (!uma)
        info->heaps[1] = (xh_heap_info){.size = adapter->SharedSystemMemory};
}

void xh_d3d12_list_memory(xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter)
{
    xh_device_traits *device = &allocator->common.device;
    list_heaps(&device->info, allocator->capabilities.uma, adapter);
    list_types(allocator);

    const uint32_t *types = allocator->types_by_heap_type;
    device->usable_types = types[0];
    device->types_by_contents[XH_CONTENTS_ANY] = device->separates_contents ? 0 : types[0];
    device->types_by_contents[XH_CONTENTS_BUFFERS] = types[0];
    device->types_by_contents[XH_CONTENTS_TEXTURES] = types[D3D12_HEAP_TYPE_DEFAULT];
    device->types_by_contents[XH_CONTENTS_TARGETS] = types[D3D12_HEAP_TYPE_DEFAULT];

    const uint32_t upload = types[D3D12_HEAP_TYPE_UPLOAD];
    const uint32_t readback = types[D3D12_HEAP_TYPE_READBACK];
    device->barred_by_access[XH_ACCESS_NONE] = upload | readback;
    device->barred_by_access[XH_ACCESS_WRITE] = readback;
    device->barred_by_access[XH_ACCESS_READ] = upload;
    device->barred_by_access[XH_ACCESS_WRITE_OR_STAGE] = upload | readback;
}
