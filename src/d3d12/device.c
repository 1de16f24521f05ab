/* Creating the allocator: what the device can do, as data for the common layer. */
#include "d3d12/describe.h"

#include <string.h>

#include "common/allocation/allocator.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/version.h"
#include "d3d12/adapter.h"
#include "d3d12/format.h"
#include "d3d12/heap_types.h"
#include "d3d12/memory.h"
#include "d3d12/names.h"
#include "d3d12/requirements.h"
#include "d3d12/resource.h"
#include "d3d12/runtime.h"
#include "d3d12/share.h"

HRESULT xh_d3d12_check_feature(const xh_d3d12_allocator *allocator, D3D12_FEATURE feature, void *data, size_t size)
{
    const HRESULT result = ID3D12Device_CheckFeatureSupport(allocator->device, feature, data, (UINT)size);
    if (FAILED(result))
        memset(data, 0, size);
    return result;
}

/* Buffers are sized without asking, which is right only if the driver does not pad them. */
static bool packs_buffers(const xh_d3d12_allocator *allocator)
{
    static const uint64_t widths[] = {1, XH_D3D12_TIGHT_ALIGNMENT, 64 * XH_KIB + XH_D3D12_TIGHT_ALIGNMENT};
    for (size_t i = 0; i < XH_COUNT_OF(widths); i++) {
        xh_shape shape = {.buffer = {.size = widths[i], .native_usage = D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS}};
        D3D12_RESOURCE_DESC desc = xh_d3d12_shape_desc(XH_KIND_BUFFER, &shape);
        desc.Flags |= XH_D3D12_RESOURCE_FLAG_TIGHT;
        D3D12_RESOURCE_ALLOCATION_INFO info = {0};
        ID3D12Device_GetResourceAllocationInfo(allocator->device, &info, 0, 1, &desc);
        if (info.Alignment > XH_D3D12_TIGHT_ALIGNMENT ||
            info.SizeInBytes > xh_align_up(widths[i], XH_D3D12_TIGHT_ALIGNMENT))
            return false;
    }
    return true;
}

/* A runtime fails the query of a feature that is newer than itself. */
static void read_newer_features(xh_d3d12_allocator *allocator, const xh_d3d12_allocator_desc *desc)
{
    D3D12_FEATURE_DATA_D3D12_OPTIONS7 options7 = {0};
    D3D12_FEATURE_DATA_D3D12_OPTIONS8 options8 = {0};
    D3D12_FEATURE_DATA_D3D12_OPTIONS12 options12 = {0};
    xh_d3d12_options16 options16 = {0};
    UINT tight_tier = 0;
    const HRESULT knows_options7 =
        xh_d3d12_check_feature(allocator, D3D12_FEATURE_D3D12_OPTIONS7, &options7, sizeof options7);
    xh_d3d12_check_feature(allocator, D3D12_FEATURE_D3D12_OPTIONS8, &options8, sizeof options8);
    xh_d3d12_check_feature(allocator, D3D12_FEATURE_D3D12_OPTIONS12, &options12, sizeof options12);
    xh_d3d12_check_feature(allocator, XH_D3D12_FEATURE_OPTIONS16, &options16, sizeof options16);
    xh_d3d12_check_feature(allocator, XH_D3D12_FEATURE_TIGHT_ALIGNMENT, &tight_tier, sizeof tight_tier);

    xh_d3d12_capabilities *capabilities = &allocator->capabilities;
    capabilities->unzeroed_heaps = SUCCEEDED(knows_options7) && !desc->zero_new_heaps;
    capabilities->enhanced_barriers = allocator->device10 != NULL && options12.EnhancedBarriersSupported;
    /* Only the calls that take a layout take castable formats. */
    capabilities->castable_formats = capabilities->enhanced_barriers && options12.RelaxedFormatCastingSupported;
    capabilities->gpu_upload_heap = options16.GPUUploadHeapSupported != 0;
    capabilities->tight_alignment = tight_tier != 0 && !desc->no_tight_alignment && packs_buffers(allocator);
    allocator->unaligned_block_textures = options8.UnalignedBlockTexturesSupported != 0;
}

static xh_result read_features(xh_d3d12_allocator *allocator, const xh_d3d12_allocator_desc *desc)
{
    D3D12_FEATURE_DATA_D3D12_OPTIONS options = {0};
    D3D12_FEATURE_DATA_ARCHITECTURE architecture = {0};
    HRESULT result = xh_d3d12_check_feature(allocator, D3D12_FEATURE_D3D12_OPTIONS, &options, sizeof options);
    if (SUCCEEDED(result))
        result = xh_d3d12_check_feature(allocator, D3D12_FEATURE_ARCHITECTURE, &architecture, sizeof architecture);
    if (FAILED(result))
        return xh_d3d12_fail(result, "CheckFeatureSupport");

    allocator->capabilities.heap_tier = (uint32_t)options.ResourceHeapTier;
    allocator->capabilities.uma = architecture.UMA != 0;
    allocator->capabilities.cache_coherent_uma = architecture.CacheCoherentUMA != 0;
    /* D3D12 states no other limit. Every device has at least 31 bits. */
    const uint64_t address_bits = xh_min(xh_max(options.MaxGPUVirtualAddressBitsPerResource, 31), 48);
    allocator->common.device.info.max_allocation_size = UINT64_C(1) << address_bits;

    D3D12_FEATURE_DATA_D3D12_OPTIONS4 options4 = {0};
    xh_d3d12_check_feature(allocator, D3D12_FEATURE_D3D12_OPTIONS4, &options4, sizeof options4);
    allocator->capabilities.small_msaa_alignment = options4.MSAA64KBAlignedTextureSupported != 0;
    /* None of the others is older than ID3D12Device8, and vkd3d prints a line for each that it does not know. */
    if (allocator->device8 != NULL)
        read_newer_features(allocator, desc);
    return XH_OK;
}

static void take_interfaces(xh_d3d12_allocator *allocator, const xh_d3d12_allocator_desc *desc)
{
    ID3D12Device_AddRef(desc->device);
    allocator->device = desc->device;
    allocator->device1 = xh_com_query(desc->device, XH_IID(Device1));
    allocator->device4 = xh_com_query(desc->device, XH_IID(Device4));
    allocator->device8 = xh_com_query(desc->device, XH_IID(Device8));
    allocator->device10 = xh_com_query(desc->device, XH_IID(Device10));
    allocator->device12 = xh_com_query(desc->device, XH_IID(Device12));
    ID3D12Device_GetAdapterLuid(desc->device, &allocator->luid);
    if (desc->adapter != NULL)
        allocator->adapter = xh_com_query(desc->adapter, XH_IID(DXGIAdapter3));
    else
        xh_d3d12_find_adapter(allocator);
}

static xh_result read_adapter(const xh_d3d12_allocator *allocator, xh_dxgi_adapter_desc *desc)
{
    if (allocator->adapter == NULL)
        return XH_OK;
    const HRESULT result = allocator->adapter->lpVtbl->GetDesc(allocator->adapter, desc);
    if (FAILED(result))
        return xh_d3d12_fail(result, "IDXGIAdapter::GetDesc");
    if (memcmp(&desc->AdapterLuid, &allocator->luid, sizeof(LUID)) != 0)
        return XH_FAIL(XH_ERROR_DEVICE_MISMATCH, "desc.adapter is not the adapter of desc.device");
    return XH_OK;
}

static void choose_workarounds(xh_d3d12_allocator *allocator, const xh_d3d12_allocator_desc *desc,
                               const xh_dxgi_adapter_desc *adapter)
{
    const xh_d3d12_runtime_info *runtime = &allocator->capabilities.runtime;
    allocator->workarounds = xh_d3d12_runtime_workarounds(runtime);
    allocator->has_vulkan_underneath = XH_ON_VKD3D && xh_is_vkd3d_device(allocator->device);
    if (allocator->has_vulkan_underneath)
        allocator->vkd3d_queue_signal_on_cpu =
            xh_find_function_near(allocator->device->lpVtbl, "vkd3d_queue_signal_on_cpu");
    /* The other runtimes name the same adapters, but run on their Vulkan drivers. */
    if (runtime->kind != XH_D3D12_RUNTIME_WINDOWS || allocator->adapter == NULL || desc->no_adapter_workarounds)
        return;
    LARGE_INTEGER driver = {.QuadPart = 0};
    if (FAILED(allocator->adapter->lpVtbl->CheckInterfaceSupport(allocator->adapter, XH_IID(DXGIDevice), &driver)))
        driver.QuadPart = 0;
    allocator->workarounds |= xh_d3d12_adapter_workarounds(&allocator->common, adapter, (uint64_t)driver.QuadPart);
}

static void describe_device(xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter)
{
    xh_device_traits *device = &allocator->common.device;
    device->info.api = XH_API_D3D12;
    strcpy(device->info.name, "Direct3D 12 device"); /* NOLINT(clang-analyzer-security.insecureAPI.strcpy) */
    xh_d3d12_name_device(allocator, adapter, &device->info);
    device->info.max_memory_objects = UINT32_MAX;
    device->info.has_budget = allocator->adapter != NULL;
    device->info.has_priority = allocator->device1 != NULL;
    device->info.has_repriority = allocator->device1 != NULL;
    device->info.has_residency = true;
    device->info.has_addresses = true;

    /* Without tight alignment a buffer fills whole pages anyway. */
    device->neighbour_granularity =
        allocator->capabilities.tight_alignment ? D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT : 1;
    device->separates_contents = allocator->capabilities.heap_tier < D3D12_RESOURCE_HEAP_TIER_2;
    device->maps_resources = true;
    device->has_object_names = true;
    device->has_buffer_states = true;
    device->addresses_every_buffer = true;
    device->textures_start_common = true;
    /* Windows opens no handle of Vulkan's, and vkd3d assumes a layout that only its creator can give an image. */
    device->creates_shared = true;
    device->atom_size = 1;
    device->default_alignment = D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
    device->max_alignment = D3D12_DEFAULT_MSAA_RESOURCE_PLACEMENT_ALIGNMENT;
    device->block_granularity = D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
    for (int contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        device->block_steps[contents] = xh_d3d12_heap_alignment((xh_contents)contents);

    device->slice_usage = XH_PLAIN_BUFFER_USAGE | XH_RAY_TRACING_USAGE;
    device->separates_storage = true;
    device->uniform_alignment = D3D12_CONSTANT_BUFFER_DATA_PLACEMENT_ALIGNMENT;
    device->storage_alignment = D3D12_RAW_UAV_SRV_BYTE_ALIGNMENT;
    device->texel_alignment = 16; /* a view starts at a whole element */
    device->scratch_alignment = D3D12_RAYTRACING_ACCELERATION_STRUCTURE_BYTE_ALIGNMENT;
    device->shader_table_alignment = D3D12_RAYTRACING_SHADER_TABLE_BYTE_ALIGNMENT;
    xh_d3d12_list_memory(allocator, adapter);
}

static void destroy(xh_allocator *common)
{
    xh_d3d12_allocator *allocator = xh_d3d12(common);
    xh_com_release(allocator->adapter);
    xh_com_release(allocator->device12);
    xh_com_release(allocator->device10);
    xh_com_release(allocator->device8);
    xh_com_release(allocator->device4);
    xh_com_release(allocator->device1);
    xh_com_release(allocator->device);
}

static const xh_backend backend = {
    .prepare = xh_d3d12_prepare,
    .attach = xh_d3d12_attach,
    .destroy_resource = xh_d3d12_destroy_resource,
    .create_memory = xh_d3d12_create_memory,
    .destroy_memory = xh_d3d12_destroy_memory,
    .slice_memory_types = xh_d3d12_buffer_types,
    .format_info = xh_d3d12_native_format_info,
    .gpu_address = xh_d3d12_gpu_address,
    .map_buffer = xh_d3d12_map_buffer,
    .unmap_buffer = xh_d3d12_unmap_buffer,
    .query_budget = xh_d3d12_query_budget,
    .set_priority = xh_d3d12_set_priority,
    .set_resident = xh_d3d12_set_resident,
    .name_object = xh_d3d12_name_object,
    .destroy = destroy,
    .sharing = &xh_d3d12_sharing,
    .create_shared = xh_create_shared,
    .destroy_sharing = xh_destroy_sharing,
};

xh_result xh_d3d12_create_allocator_versioned(uint32_t header_version, const xh_d3d12_allocator_desc *desc,
                                              xh_allocator **allocator)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    *allocator = NULL;
    if (xh_check_version(header_version) != XH_OK)
        return XH_ERROR_VERSION_MISMATCH;
    if (desc == NULL)
        return XH_FAIL_NULL("desc");
    if (desc->device == NULL)
        return XH_FAIL_NULL("desc.device");

    xh_allocator *created = NULL;
    xh_d3d12_runtime_info runtime;
    xh_result result = xh_d3d12_identify_runtime(desc->device, desc->runtime, &runtime);
    if (result == XH_OK)
        result = xh_new_allocator(&backend, &desc->settings, sizeof(xh_d3d12_allocator), &created);
    if (result != XH_OK)
        return result;
    xh_d3d12(created)->capabilities.runtime = runtime;
    take_interfaces(xh_d3d12(created), desc);
    xh_dxgi_adapter_desc adapter = {0};
    result = read_features(xh_d3d12(created), desc);
    if (result == XH_OK)
        result = read_adapter(xh_d3d12(created), &adapter);
    if (result != XH_OK) {
        xh_destroy_allocator(created);
        return result;
    }
    choose_workarounds(xh_d3d12(created), desc, &adapter);
    describe_device(xh_d3d12(created), &adapter);
    xh_start_allocator(created);
    *allocator = created;
    return XH_OK;
}
