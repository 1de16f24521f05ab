#include "d3d12/memory.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "d3d12/resource.h"

static D3D12_HEAP_DESC heap_desc(const xh_d3d12_allocator *allocator, const xh_memory_order *order)
{
    static const uint32_t class_flags[XH_CONTENTS_COUNT] = {
        [XH_CONTENTS_ANY] = D3D12_HEAP_FLAG_ALLOW_ALL_BUFFERS_AND_TEXTURES,
        [XH_CONTENTS_BUFFERS] = D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS,
        [XH_CONTENTS_TEXTURES] = D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES,
        [XH_CONTENTS_TARGETS] = D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES,
    };
    const D3D12_HEAP_PROPERTIES *properties = &allocator->heap_properties[order->memory_type];
    xh_contents contents = allocator->common.device.separates_contents ? order->contents : XH_CONTENTS_ANY;
    if (properties->Type != D3D12_HEAP_TYPE_DEFAULT)
        contents = XH_CONTENTS_BUFFERS;
    const uint32_t zeroing = allocator->capabilities.unzeroed_heaps ? D3D12_HEAP_FLAG_CREATE_NOT_ZEROED : 0;
    return (D3D12_HEAP_DESC){
        .SizeInBytes = xh_align_up(order->size, D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT),
        .Properties = *properties,
        .Alignment = xh_d3d12_heap_alignment(contents),
        .Flags = (D3D12_HEAP_FLAGS)(class_flags[contents] | zeroing | order->options.flags),
    };
}

xh_result xh_d3d12_create_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    const xh_kind kind = order->owner != NULL ? order->owner->kind : XH_KIND_MEMORY;
    const bool outgrows_committed =
        kind == XH_KIND_BUFFER && order->alignment > D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
    if (outgrows_committed && order->owner->dedication == XH_DEDICATION_REQUIRED)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "heap_flags needs a committed resource, and desc.alignment above 64 KiB a heap");
    if (kind != XH_KIND_MEMORY && !outgrows_committed)
        return xh_d3d12_create_committed(allocator, order, D3D12_HEAP_FLAG_NONE, memory);

    const xh_d3d12_allocator *own = xh_d3d12(allocator);
    const D3D12_HEAP_DESC desc = heap_desc(own, order);
    ID3D12ProtectedResourceSession *session = (ID3D12ProtectedResourceSession *)order->options.pointer;
    void *heap = NULL;
    const HRESULT result = session != NULL
                               ? ID3D12Device4_CreateHeap1(own->device4, &desc, session, XH_IID(Heap), &heap)
                               : ID3D12Device_CreateHeap(own->device, &desc, XH_IID(Heap), &heap);
    if (FAILED(result))
        return xh_d3d12_fail(result, "CreateHeap");
    memory->handle = XH_D3D12_INTEGER(heap);
    memory->pageable = 0;
    return xh_d3d12_finish_memory(allocator, order, memory);
}

xh_result xh_d3d12_finish_memory(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    if (order->priority == XH_PRIORITY_NORMAL || !allocator->device.info.has_priority)
        return XH_OK;
    const xh_result result = xh_d3d12_set_priority(allocator, memory, order->priority);
    if (result != XH_OK) {
        xh_d3d12_destroy_memory(allocator, memory);
        memory->handle = 0;
        memory->pageable = 0;
    }
    return result;
}

void xh_d3d12_destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    (void)allocator;
    xh_com_release(XH_D3D12_HANDLE(ID3D12Pageable, memory->pageable));
    xh_com_release(XH_D3D12_HANDLE(ID3D12Heap, memory->handle));
}

bool xh_d3d12_query_budget(xh_allocator *allocator, xh_driver_budget *heaps)
{
    xh_dxgi_adapter *adapter = xh_d3d12(allocator)->adapter;
    for (uint32_t heap = 0; heap < allocator->device.info.heap_count; heap++) {
        xh_dxgi_memory_info info = {0};
        if (FAILED(adapter->lpVtbl->QueryVideoMemoryInfo(adapter, 0, heap, &info)))
            return false;
        heaps[heap] = (xh_driver_budget){.budget = info.Budget, .usage = info.CurrentUsage};
    }
    return true;
}

static ID3D12Pageable *pageable_of(const xh_memory *memory)
{
    return XH_D3D12_HANDLE(ID3D12Pageable, memory->pageable != 0 ? memory->pageable : memory->handle);
}

xh_result xh_d3d12_set_priority(xh_allocator *allocator, const xh_memory *memory, xh_priority priority)
{
    static const D3D12_RESIDENCY_PRIORITY priorities[] = {
        D3D12_RESIDENCY_PRIORITY_MINIMUM, D3D12_RESIDENCY_PRIORITY_LOW,     D3D12_RESIDENCY_PRIORITY_NORMAL,
        D3D12_RESIDENCY_PRIORITY_HIGH,    D3D12_RESIDENCY_PRIORITY_MAXIMUM,
    };
    ID3D12Pageable *pageable = pageable_of(memory);
    const HRESULT result = ID3D12Device1_SetResidencyPriority(xh_d3d12(allocator)->device1, 1, &pageable,
                                                              &priorities[priority - XH_PRIORITY_LOWEST]);
    return xh_d3d12_check(result, "SetResidencyPriority");
}

xh_result xh_d3d12_set_resident(xh_allocator *allocator, const xh_memory *memory, bool resident)
{
    ID3D12Device *device = xh_d3d12(allocator)->device;
    ID3D12Pageable *pageable = pageable_of(memory);
    const HRESULT result =
        resident ? ID3D12Device_MakeResident(device, 1, &pageable) : ID3D12Device_Evict(device, 1, &pageable);
    return xh_d3d12_check(result, resident ? "MakeResident" : "Evict");
}
