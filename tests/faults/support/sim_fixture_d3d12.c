#include "sim_fixture.h"

#include "sim/d3d12.h"

/* As on Wine and vkd3d, so fences fall back to the CPU. */
static HRESULT STDMETHODCALLTYPE refuse_to_share(ID3D12Device *device, ID3D12DeviceChild *object,
                                                 const SECURITY_ATTRIBUTES *attributes, DWORD access, const WCHAR *name,
                                                 HANDLE *handle)
{
    (void)device, (void)object, (void)attributes, (void)access, (void)name, (void)handle;
    return E_NOTIMPL;
}

sim_fixture d3d12_sim_fixture(void *gpu)
{
    return (sim_fixture){&d3d12_fixtures, gpu, &((sim_d3d12 *)gpu)->driver, .granularity = 1, .atom = 1};
}

static void open_device(sim_fixture *device, uint32_t index)
{
    static const char *const names[SIM_D3D12_MODEL_COUNT] = {"D3D12 tier 1", "D3D12 tier 2",       "newest D3D12",
                                                             "D3D12 UMA",    "coherent D3D12 UMA", "plain D3D12"};
    sim_d3d12_config config = sim_d3d12_config_of((sim_d3d12_model)index);
#ifdef _WIN32
    /* Or each of thousands of allocators would ask the system's own DXGI for one. */
    config.has_adapter = true;
#endif
    config.luid = 1 + index;
    if (index == SIM_D3D12_PLAIN)
        config.runtime = XH_D3D12_RUNTIME_VKD3D;
    sim_d3d12 *gpu = sim_d3d12_create(&config);
    *device = d3d12_sim_fixture(gpu);
    device->name = names[index];
    /* Three in a row, so that each kind of fault meets a device that shares and one that does not. */
    device->can_share = device->shares_buffers = device->shares_fences =
        index >= SIM_D3D12_TIER_2 && index <= SIM_D3D12_UMA;
    if (device->can_share)
        sim_d3d12_add_handles(gpu);
    else
        ((ID3D12DeviceVtbl *)gpu->device->lpVtbl)->CreateSharedHandle = refuse_to_share;
}

static void close_device(sim_fixture *device)
{
    sim_d3d12_destroy(device->native);
}

static xh_result create_allocator(sim_fixture *device, const xh_allocator_settings *settings, xh_allocator **allocator)
{
    xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(device->native);
    desc.settings = *settings;
    return xh_d3d12_create_allocator(&desc, allocator);
}

static xh_result create_queue(sim_fixture *device, xh_allocator *allocator, bool for_copies, xh_queue **queue)
{
    const D3D12_COMMAND_LIST_TYPE type = for_copies ? D3D12_COMMAND_LIST_TYPE_COPY : D3D12_COMMAND_LIST_TYPE_DIRECT;
    return xh_d3d12_create_queue(allocator, &(xh_d3d12_queue_desc){sim_d3d12_queue(device->native, type)}, queue);
}

static uint64_t memory_of(const xh_allocation *allocation)
{
    const bool sliced = xh_get_info(allocation).placement == XH_PLACEMENT_SLICE;
    return sliced ? (uintptr_t)xh_d3d12_resource(allocation) : (uintptr_t)xh_d3d12_heap(allocation);
}

const sim_fixture_api d3d12_fixtures = {XH_API_D3D12,     SIM_D3D12_MODEL_COUNT, open_device, close_device,
                                        create_allocator, create_queue,          memory_of};
