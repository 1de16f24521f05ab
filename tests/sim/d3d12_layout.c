/* Which descriptions the simulated runtime accepts, and how much memory each needs. */
#include "d3d12_objects.h"

#define HAS(desc, flag) (((desc)->Flags & D3D12_RESOURCE_FLAG_##flag) != 0)

D3D12_RESOURCE_DESC1 sim_d3d12_widen(const D3D12_RESOURCE_DESC *desc)
{
    return (D3D12_RESOURCE_DESC1){
        .Dimension = desc->Dimension,
        .Alignment = desc->Alignment,
        .Width = desc->Width,
        .Height = desc->Height,
        .DepthOrArraySize = desc->DepthOrArraySize,
        .MipLevels = desc->MipLevels,
        .Format = desc->Format,
        .SampleDesc = desc->SampleDesc,
        .Layout = desc->Layout,
        .Flags = desc->Flags,
    };
}

/* An opaque format counts as four bytes a texel. */
static const xh_format_info *info_of(DXGI_FORMAT format)
{
    const xh_format_info *info = xh_d3d12_get_format_info(format);
    return info ? info : xh_get_format_info(XH_FORMAT_R32_UINT);
}

static bool is_3d(const D3D12_RESOURCE_DESC1 *desc)
{
    return desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE3D;
}

static uint32_t parts_in_a_plane(const D3D12_RESOURCE_DESC1 *desc)
{
    return desc->MipLevels * (is_3d(desc) ? 1U : desc->DepthOrArraySize);
}

uint32_t sim_d3d12_subresource_count(const D3D12_RESOURCE_DESC1 *desc)
{
    return parts_in_a_plane(desc) * info_of(desc->Format)->plane_count;
}

static uint32_t count_of(uint64_t length, uint32_t unit)
{
    return (uint32_t)((xh_max(length, 1) + unit - 1) / unit);
}

sim_subresource sim_d3d12_subresource(const D3D12_RESOURCE_DESC1 *desc, uint32_t index)
{
    const xh_format_info *info = info_of(desc->Format);
    sim_subresource part = {.block_width = info->block_width, .block_height = info->block_height};
    for (uint32_t i = 0; i <= index; i++) {
        const uint32_t mip = i % desc->MipLevels;
        const xh_plane_info *plane = &info->planes[i / parts_in_a_plane(desc) % info->plane_count];
        part.offset += (uint64_t)part.columns * part.rows * part.slices * part.block_bytes * desc->SampleDesc.Count;
        part.columns = count_of(desc->Width >> mip, (uint32_t)info->block_width * plane->width_divisor);
        part.rows = count_of(desc->Height >> mip, (uint32_t)info->block_height * plane->height_divisor);
        part.slices = is_3d(desc) ? count_of((uint32_t)desc->DepthOrArraySize >> mip, 1) : 1;
        part.block_bytes = plane->block_bytes;
    }
    return part;
}

/* Halves the longest side of a tile, the last of equals, until its texels fit the small alignment. */
static bool is_small(const D3D12_RESOURCE_DESC1 *desc)
{
    const sim_subresource top = sim_d3d12_subresource(desc, 0);
    const bool multisampled = desc->SampleDesc.Count > 1;
    const uint32_t axes = desc->Dimension == D3D12_RESOURCE_DIMENSION_TEXTURE1D ? 1 : is_3d(desc) ? 3 : 2;
    uint32_t tile[3] = {4096, axes > 1 ? 4096 : 1, axes > 2 ? 4096 : 1};
    while ((uint64_t)tile[0] * tile[1] * tile[2] * top.block_bytes > (multisampled ? 64 : 4) * XH_KIB)
        tile[tile[2] == tile[0] ? 2 : tile[1] == tile[0] ? 1 : 0] /= 2;
    for (uint32_t samples = 1, axis = 0; samples < desc->SampleDesc.Count; samples *= 2, axis ^= 1)
        tile[axis] /= 2;
    const uint64_t tiles =
        (uint64_t)count_of(top.columns, tile[0]) * count_of(top.rows, tile[1]) * count_of(top.slices, tile[2]);
    return tiles <= (multisampled ? 64U : 16U);
}

static bool check_buffer(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc)
{
    SIM_DEMAND(gpu,
               desc->Width > 0 && desc->Height == 1 && desc->DepthOrArraySize == 1 && desc->MipLevels == 1 &&
                   desc->Format == DXGI_FORMAT_UNKNOWN && desc->SampleDesc.Count == 1 &&
                   desc->Layout == D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
               "a buffer's description is malformed");
    SIM_DEMAND(gpu, desc->Alignment == 0 || desc->Alignment == 64 * XH_KIB, "a buffer's alignment is 0 or 64 KiB");
    SIM_DEMAND(gpu, !HAS(desc, ALLOW_SIMULTANEOUS_ACCESS), "a buffer has ALLOW_SIMULTANEOUS_ACCESS");
    return true;
}

static bool check_format(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc, uint32_t castable_format_count)
{
    if (desc->SamplerFeedbackMipRegion.Width)
        return true;
    const uint32_t support = (uint32_t)sim_d3d12_format_support(gpu, desc->Format);
    const uint32_t dimension = (uint32_t)D3D12_FORMAT_SUPPORT1_TEXTURE1D
                               << (desc->Dimension - D3D12_RESOURCE_DIMENSION_TEXTURE1D);
    const xh_format_info *info = info_of(desc->Format);
    const xh_plane_info *last = &info->planes[info->plane_count - 1];
    SIM_DEMAND(gpu, support & dimension, "format %d lacks this dimension", (int)desc->Format);
    SIM_DEMAND(gpu,
               desc->Width % ((uint64_t)info->block_width * last->width_divisor) == 0 &&
                   desc->Height % ((uint32_t)info->block_height * last->height_divisor) == 0,
               "a texture's size cuts a block");
    if (xh_d3d12_portable_format(desc->Format) == XH_FORMAT_UNKNOWN || castable_format_count)
        return true;
    const uint32_t uses = (HAS(desc, ALLOW_RENDER_TARGET) ? D3D12_FORMAT_SUPPORT1_RENDER_TARGET : 0U) |
                          (HAS(desc, ALLOW_DEPTH_STENCIL) ? D3D12_FORMAT_SUPPORT1_DEPTH_STENCIL : 0U) |
                          (HAS(desc, ALLOW_UNORDERED_ACCESS) ? D3D12_FORMAT_SUPPORT1_TYPED_UNORDERED_ACCESS_VIEW : 0U);
    SIM_DEMAND(gpu, (support & uses) == uses, "format %d does not allow the flags", (int)desc->Format);
    return true;
}

static bool check_texture(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc)
{
    const uint64_t longest = xh_max(xh_max(desc->Width, desc->Height), is_3d(desc) ? desc->DepthOrArraySize : 1);
    const bool is_target = (desc->Flags & SIM_D3D12_TARGET) != 0;
    const bool multisampled = desc->SampleDesc.Count > 1;
    SIM_DEMAND(gpu, desc->Width && desc->Height && desc->DepthOrArraySize, "a texture is empty");
    SIM_DEMAND(gpu, longest <= (is_3d(desc) ? 2048U : 16384U) && desc->DepthOrArraySize <= 2048,
               "a texture is too large");
    SIM_DEMAND(gpu, desc->MipLevels >= 1 && desc->MipLevels <= xh_highest_bit(longest) + 1, "wrong number of mips");
    SIM_DEMAND(gpu, !HAS(desc, DENY_SHADER_RESOURCE) || HAS(desc, ALLOW_DEPTH_STENCIL),
               "DENY_SHADER_RESOURCE needs ALLOW_DEPTH_STENCIL");
    SIM_DEMAND(gpu,
               !HAS(desc, ALLOW_DEPTH_STENCIL) ||
                   !(HAS(desc, ALLOW_RENDER_TARGET) || HAS(desc, ALLOW_UNORDERED_ACCESS) ||
                     HAS(desc, ALLOW_SIMULTANEOUS_ACCESS) || is_3d(desc)),
               "a depth target is 3D, or has flags that it cannot have");
    SIM_DEMAND(gpu,
               !multisampled || (is_target && desc->MipLevels == 1 && desc->SampleDesc.Count <= 8 &&
                                 !HAS(desc, ALLOW_UNORDERED_ACCESS) && !HAS(desc, ALLOW_SIMULTANEOUS_ACCESS)),
               "a multisampled texture must be a plain target with one mip");
    const uint64_t normal = multisampled ? 4 * XH_MIB : 64 * XH_KIB;
    if (desc->Alignment == 0 || desc->Alignment == normal)
        return true;
    SIM_DEMAND(gpu, desc->Alignment == (multisampled ? 64 : 4) * XH_KIB, "a texture's alignment is invalid");
    SIM_DEMAND(gpu,
               desc->Layout == D3D12_TEXTURE_LAYOUT_UNKNOWN && is_small(desc) &&
                   (multisampled ? gpu->config.small_msaa_alignment : !is_target),
               "the small alignment was asked for a texture that cannot have it");
    return true;
}

static bool check_tight(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc)
{
    SIM_DEMAND(gpu, gpu->config.tight_alignment, "the device lacks tight alignment");
    SIM_DEMAND(gpu, desc->Alignment == 0, "tight alignment with an Alignment");
    SIM_DEMAND(gpu, !HAS(desc, ALLOW_CROSS_ADAPTER) && desc->Layout <= D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
               "tight alignment across adapters, or with a 64 KiB swizzle");
    return true;
}

D3D12_RESOURCE_ALLOCATION_INFO sim_d3d12_measure(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc,
                                                 uint32_t castable_format_count)
{
    const D3D12_RESOURCE_ALLOCATION_INFO invalid = {UINT64_MAX, 64 * XH_KIB};
    const bool is_tight = (desc->Flags & XH_D3D12_RESOURCE_FLAG_TIGHT) != 0;
    if (is_tight && !check_tight(gpu, desc))
        return invalid;
    if (desc->Dimension == D3D12_RESOURCE_DIMENSION_BUFFER) {
        const uint64_t alignment = is_tight ? 64 : 64 * XH_KIB;
        const uint64_t size = xh_align_up(desc->Width + (is_tight ? gpu->config.tight_padding : 0), alignment);
        return check_buffer(gpu, desc) ? (D3D12_RESOURCE_ALLOCATION_INFO){size, alignment} : invalid;
    }
    if (!check_texture(gpu, desc) || !check_format(gpu, desc, castable_format_count))
        return invalid;
    const uint64_t normal = desc->SampleDesc.Count > 1 ? 4 * XH_MIB : 64 * XH_KIB;
    const uint64_t alignment = desc->Alignment && !gpu->config.declines_small_alignment ? desc->Alignment : normal;
    /* A texture that can be cast is larger, as a driver's may be. */
    const uint64_t bytes =
        sim_d3d12_subresource(desc, sim_d3d12_subresource_count(desc)).offset + castable_format_count * alignment;
    return (D3D12_RESOURCE_ALLOCATION_INFO){xh_align_up(bytes, alignment), alignment};
}
