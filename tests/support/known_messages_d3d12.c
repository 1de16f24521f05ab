#define COBJMACROS
#include "known_messages.h"

#ifdef _WIN32

void excuse_hazards_between_blocks(fixture *r)
{
    (void)r;
}

void end_excuse(void)
{
}

bool runtime_creates_invalid_image(fixture *r, const D3D12_RESOURCE_DESC *desc)
{
    (void)r, (void)desc;
    return false;
}

#else

#include "fixture_backend.h"
#include "support/vkd3d_validation.h"

enum {
    WIDTH = 100,
    HEIGHT = 60,
    MIPS = 5,
    LAYERS = 2,
};

static ID3D12Resource *create_texture(ID3D12Device *device, const D3D12_RESOURCE_DESC *desc)
{
    const D3D12_HEAP_PROPERTIES heap = {.Type = D3D12_HEAP_TYPE_DEFAULT};
    ID3D12Resource *texture = NULL;
    assert_int_equal(ID3D12Device_CreateCommittedResource(device, &heap, D3D12_HEAP_FLAG_NONE, desc,
                                                          D3D12_RESOURCE_STATE_COPY_DEST, NULL, &IID_ID3D12Resource,
                                                          (void **)&texture),
                     S_OK);
    return texture;
}

/* Writes each block of the smaller mips once, which needs no barrier. */
static void write_each_block_once(fixture *r)
{
    const D3D12_RESOURCE_DESC desc = {
        D3D12_RESOURCE_DIMENSION_TEXTURE2D, 0, WIDTH, HEIGHT, LAYERS, MIPS, DXGI_FORMAT_BC1_UNORM, {1, 0}};
    /* In this order, since the layer also takes the last block for a part of whatever is created next. */
    const fixture_staging staging = r->backend->create_staging(r, D3D12_TEXTURE_DATA_PITCH_ALIGNMENT, false);
    ID3D12Resource *texture = create_texture(r->d3d12->device, &desc);
    const D3D12_TEXTURE_COPY_LOCATION block = {
        .pResource = staging.buffer.resource,
        .Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        .PlacedFootprint.Footprint = {DXGI_FORMAT_BC1_UNORM, 4, 4, 1, D3D12_TEXTURE_DATA_PITCH_ALIGNMENT}};
    ID3D12GraphicsCommandList *list = fixture_begin_d3d12(r);
    for (UINT index = 0; index < MIPS * LAYERS; index++) {
        const UINT mip = index % MIPS;
        const D3D12_TEXTURE_COPY_LOCATION part = {.pResource = texture, .SubresourceIndex = index};
        for (UINT y = 0; mip >= 2 && y < (UINT)HEIGHT >> mip; y += 4)
            for (UINT x = 0; x < (UINT)WIDTH >> mip; x += 4)
                ID3D12GraphicsCommandList_CopyTextureRegion(list, &part, x, y, 0, &block, NULL);
    }
    fixture_submit(r);
    r->backend->destroy_staging(r, &staging);
    d3d12_release(texture);
}

void excuse_hazards_between_blocks(fixture *r)
{
    vkd3d_excuse("SYNC-HAZARD-WRITE-AFTER-WRITE", "vkCmdCopyBufferToImage");
    write_each_block_once(r);
    if (vkd3d_excused_messages() == 0)
        end_excuse();
}

void end_excuse(void)
{
    vkd3d_excuse(NULL, NULL);
}

bool runtime_creates_invalid_image(fixture *r, const D3D12_RESOURCE_DESC *desc)
{
    vkd3d_excuse("VUID-VkImageCreateInfo-imageCreateMaxMipLevels-02251", "vkCreateImage");
    d3d12_release(create_texture(r->d3d12->device, desc));
    const bool is_invalid = vkd3d_excused_messages() != 0;
    end_excuse();
    return is_invalid;
}

#endif
