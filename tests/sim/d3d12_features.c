/* What the simulated device says about itself. */
#include "d3d12_objects.h"

#include <string.h>

static bool is_one_of(DXGI_FORMAT format, DXGI_FORMAT a, DXGI_FORMAT b)
{
    return format == a || format == b;
}

/* As on Windows, a typeless format tells its dimensions and no use. */
D3D12_FORMAT_SUPPORT1 sim_d3d12_format_support(const sim_d3d12 *gpu, DXGI_FORMAT format)
{
    if (format == DXGI_FORMAT_UNKNOWN || format == gpu->config.unsupported_format || !xh_d3d12_get_format_info(format))
        return D3D12_FORMAT_SUPPORT1_NONE;
    const xh_format_info *info = xh_get_format_info(xh_d3d12_portable_format(format));
    uint32_t support = D3D12_FORMAT_SUPPORT1_TEXTURE2D | D3D12_FORMAT_SUPPORT1_TEXTURECUBE | D3D12_FORMAT_SUPPORT1_MIP;
    if (!info || info->block_side == 1)
        support |= D3D12_FORMAT_SUPPORT1_TEXTURE1D;
    support |= info && info->has_depth ? D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL : D3D12_FORMAT_SUPPORT1_TEXTURE3D;
    if (!info || info->has_depth || info->block_side > 1 || format == DXGI_FORMAT_R9G9B9E5_SHAREDEXP)
        return (D3D12_FORMAT_SUPPORT1)support;
    support |= D3D12_FORMAT_SUPPORT1_RENDER_TARGET;
    if (!is_one_of(format, DXGI_FORMAT_R8G8B8A8_UNORM_SRGB, DXGI_FORMAT_B8G8R8A8_UNORM_SRGB))
        support |= D3D12_FORMAT_SUPPORT1_TYPED_UNORDERED_ACCESS_VIEW;
    return (D3D12_FORMAT_SUPPORT1)support;
}

static HRESULT answer(sim_d3d12 *gpu, void *data, UINT size, const void *truth, size_t true_size)
{
    if (!sim_require(&gpu->driver, size == true_size, "CheckFeatureSupport was given the wrong size"))
        return E_INVALIDARG;
    memcpy(data, truth, size);
    return S_OK;
}

#define ANSWER(type, ...) answer(gpu, data, size, &(type){__VA_ARGS__}, sizeof(type))

static HRESULT answer_feature(sim_d3d12 *gpu, D3D12_FEATURE feature, void *data, UINT size)
{
    const sim_d3d12_config *config = &gpu->config;
    if (feature == D3D12_FEATURE_D3D12_OPTIONS)
        return ANSWER(D3D12_FEATURE_DATA_D3D12_OPTIONS, .MaxGPUVirtualAddressBitsPerResource = 40,
                      .ResourceHeapTier = (D3D12_RESOURCE_HEAP_TIER)config->heap_tier);
    if (feature == D3D12_FEATURE_ARCHITECTURE)
        return ANSWER(D3D12_FEATURE_DATA_ARCHITECTURE, .UMA = config->uma,
                      .CacheCoherentUMA = config->cache_coherent_uma);
    if (feature == D3D12_FEATURE_D3D12_OPTIONS4 && config->small_msaa_alignment)
        return ANSWER(D3D12_FEATURE_DATA_D3D12_OPTIONS4, .MSAA64KBAlignedTextureSupported = TRUE);
    if (feature == D3D12_FEATURE_D3D12_OPTIONS7 && config->options7)
        return ANSWER(D3D12_FEATURE_DATA_D3D12_OPTIONS7, .SamplerFeedbackTier = D3D12_SAMPLER_FEEDBACK_TIER_1_0);
    if (feature == D3D12_FEATURE_D3D12_OPTIONS12 && config->options12)
        return ANSWER(D3D12_FEATURE_DATA_D3D12_OPTIONS12, .EnhancedBarriersSupported = !config->lacks_enhanced_barriers,
                      .RelaxedFormatCastingSupported = TRUE);
    if (feature == XH_D3D12_FEATURE_OPTIONS16 && config->gpu_upload_heap)
        return ANSWER(xh_d3d12_options16, .GPUUploadHeapSupported = TRUE);
    if (feature == XH_D3D12_FEATURE_TIGHT_ALIGNMENT && config->tight_alignment)
        return ANSWER(UINT, 1);
    if (feature == D3D12_FEATURE_FORMAT_SUPPORT) {
        D3D12_FEATURE_DATA_FORMAT_SUPPORT *support = data;
        support->Support1 = sim_d3d12_format_support(gpu, support->Format);
        return support->Support1 ? S_OK : E_FAIL;
    }
    if (feature == D3D12_FEATURE_MULTISAMPLE_QUALITY_LEVELS) {
        D3D12_FEATURE_DATA_MULTISAMPLE_QUALITY_LEVELS *levels = data;
        const uint32_t targets = D3D12_FORMAT_SUPPORT1_RENDER_TARGET | D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL;
        levels->NumQualityLevels =
            levels->SampleCount <= 8 && ((uint32_t)sim_d3d12_format_support(gpu, levels->Format) & targets);
        return S_OK;
    }
    return E_INVALIDARG;
}

static HRESULT STDMETHODCALLTYPE check_feature(ID3D12Device11 *self, D3D12_FEATURE feature, void *data, UINT size)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    sim_enter(&gpu->driver, "CheckFeatureSupport");
    return sim_d3d12_leave(gpu, answer_feature(gpu, feature, data, size));
}

static D3D12_HEAP_PROPERTIES *STDMETHODCALLTYPE get_custom_properties(ID3D12Device11 *self,
                                                                      D3D12_HEAP_PROPERTIES *result, UINT node_mask,
                                                                      D3D12_HEAP_TYPE type)
{
    (void)node_mask;
    const sim_d3d12_config *config = &sim_gpu_of(self)->config;
    const bool is_cached = type == D3D12_HEAP_TYPE_READBACK || config->cache_coherent_uma;
    const bool is_local = type != D3D12_HEAP_TYPE_UPLOAD && type != D3D12_HEAP_TYPE_READBACK && !config->uma;
    *result = (D3D12_HEAP_PROPERTIES){
        .Type = D3D12_HEAP_TYPE_CUSTOM,
        .CPUPageProperty = is_cached ? D3D12_CPU_PAGE_PROPERTY_WRITE_BACK : D3D12_CPU_PAGE_PROPERTY_WRITE_COMBINE,
        .MemoryPoolPreference = is_local ? D3D12_MEMORY_POOL_L1 : D3D12_MEMORY_POOL_L0,
        .CreationNodeMask = 1,
        .VisibleNodeMask = 1,
    };
    if (type == D3D12_HEAP_TYPE_DEFAULT)
        result->CPUPageProperty = D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE;
    return result;
}

static D3D12_RESOURCE_ALLOCATION_INFO *measure(void *self, const char *call, D3D12_RESOURCE_ALLOCATION_INFO *result,
                                               UINT count, const D3D12_RESOURCE_DESC1 *desc, uint32_t castable_count)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    sim_enter(&gpu->driver, call);
    (void)sim_require(&gpu->driver, count == 1, "the simulation measures one resource at a time");
    if (desc->Dimension != D3D12_RESOURCE_DIMENSION_BUFFER)
        gpu->small_probes += desc->Alignment == (desc->SampleDesc.Count > 1 ? 64 * XH_KIB : 4 * XH_KIB);
    *result = sim_d3d12_measure(gpu, desc, castable_count);
    if (gpu->config.wraps_sizes)
        result->SizeInBytes &= UINT32_MAX;
    sim_leave(&gpu->driver);
    return result;
}

static D3D12_RESOURCE_ALLOCATION_INFO *STDMETHODCALLTYPE get_info(ID3D12Device11 *self,
                                                                  D3D12_RESOURCE_ALLOCATION_INFO *result, UINT mask,
                                                                  UINT count, const D3D12_RESOURCE_DESC *descs)
{
    (void)mask;
    const D3D12_RESOURCE_DESC1 desc = sim_d3d12_widen(descs);
    return measure(self, "GetResourceAllocationInfo", result, count, &desc, 0);
}

static D3D12_RESOURCE_ALLOCATION_INFO *STDMETHODCALLTYPE get_info2(ID3D12Device11 *self,
                                                                   D3D12_RESOURCE_ALLOCATION_INFO *result, UINT mask,
                                                                   UINT count, const D3D12_RESOURCE_DESC1 *descs,
                                                                   D3D12_RESOURCE_ALLOCATION_INFO1 *each)
{
    (void)mask, (void)each;
    return measure(self, "GetResourceAllocationInfo2", result, count, descs, 0);
}

static D3D12_RESOURCE_ALLOCATION_INFO *STDMETHODCALLTYPE get_info3(xh_d3d12_device12 *self,
                                                                   D3D12_RESOURCE_ALLOCATION_INFO *result, UINT mask,
                                                                   UINT count, const D3D12_RESOURCE_DESC1 *descs,
                                                                   const UINT32 *format_counts,
                                                                   const DXGI_FORMAT *const *formats,
                                                                   D3D12_RESOURCE_ALLOCATION_INFO1 *each)
{
    (void)mask, (void)each;
    return measure(self, "GetResourceAllocationInfo3", result, count, descs, formats[0] ? format_counts[0] : 0);
}

/* A method that is newer than the device stays null, so that calling it ends the test. */
void sim_d3d12_add_features(sim_device *device)
{
    ID3D12Device11Vtbl *methods = &device->methods.inherited;
    methods->CheckFeatureSupport = check_feature;
    methods->GetCustomHeapProperties = get_custom_properties;
    methods->GetResourceAllocationInfo = get_info;
    if (device->gpu.config.version >= 8)
        methods->GetResourceAllocationInfo2 = get_info2;
    if (device->gpu.config.version >= 12)
        device->methods.GetResourceAllocationInfo3 = get_info3;
}
