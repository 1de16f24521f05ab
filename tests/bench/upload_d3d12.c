/* Loading a scene on D3D12. The peer is a ring written by hand. Its resources are crossheap's, which is faster at
 * making them than D3D12MA, so only the uploading differs. */
#define COBJMACROS
#include "support/d3d12_device.h"

#include "upload.h"

#include <stdlib.h>
#include <string.h>

typedef struct staged_asset {
    const scene_asset *asset;
    size_t offset;
} staged_asset;

typedef struct page {
    xh_allocation *buffer;
    uint8_t *data;
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
    ID3D12Fence *fence;
    uint64_t value;
} page;

typedef struct ring {
    page pages[RING_PAGES];
    uint32_t current;
    size_t used;
    staged_asset *staged;
    D3D12_RESOURCE_BARRIER *barriers;
    size_t count;
} ring;

typedef struct their_load {
    scene_load *load;
    d3d12_device *device;
    xh_allocator *allocator;
    ring *rings; /* one for each thread */
} their_load;

static void check(HRESULT result)
{
    if (FAILED(result))
        fail("the D3D12 runtime returned 0x%08x", (unsigned)result);
}

static xh_queue *open_d3d12(void *device, xh_allocator **allocator)
{
    const xh_d3d12_allocator_desc desc = d3d12_allocator_desc(device);
    xh_queue *queue;
    check_xh(xh_d3d12_create_allocator(&desc, allocator));
    check_xh(xh_d3d12_create_queue(*allocator, &(xh_d3d12_queue_desc){((d3d12_device *)device)->queue}, &queue));
    return queue;
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static size_t row_pitch(const scene_asset *asset, uint32_t mip)
{
    return round_up(mip_row_bytes(asset, mip), D3D12_TEXTURE_DATA_PITCH_ALIGNMENT);
}

static size_t staged_mip_size(const scene_asset *asset, uint32_t mip)
{
    return round_up(row_pitch(asset, mip) * mip_rows(asset, mip), D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT);
}

static size_t staged_size(const scene_asset *asset)
{
    size_t size = asset->side == 0 ? round_up(asset->size, D3D12_TEXTURE_DATA_PLACEMENT_ALIGNMENT) : 0;
    for (uint32_t mip = 0; mip < asset->mips; mip++)
        size += staged_mip_size(asset, mip);
    return size;
}

static void stage_asset(uint8_t *to, const scene_asset *asset)
{
    const uint8_t *from = asset->data;
    if (asset->side == 0)
        memcpy(to, from, asset->size);
    for (uint32_t mip = 0; mip < asset->mips; to += staged_mip_size(asset, mip++)) {
        const size_t bytes = mip_row_bytes(asset, mip), pitch = row_pitch(asset, mip), rows = mip_rows(asset, mip);
        for (size_t y = 0; y < (bytes == pitch ? 1 : rows); y++)
            memcpy(to + y * pitch, from + y * bytes, bytes == pitch ? rows * bytes : bytes);
        from += rows * bytes;
    }
}

static void wait_for_page(const page *self)
{
    if (self->value != 0 && !d3d12_wait_fence(self->fence, self->value))
        fail("a D3D12 fence was not reached");
}

static void begin_page(const their_load *self, page *current)
{
    ID3D12Device *device = self->device->device;
    const D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
    if (current->data != NULL) {
        wait_for_page(current);
        check(ID3D12CommandAllocator_Reset(current->allocator));
        check(ID3D12GraphicsCommandList_Reset(current->list, current->allocator, NULL));
        return;
    }
    const xh_allocation_desc upload_heap = {XH_ACCESS_WRITE, XH_LOCATION_HOST, XH_PLACEMENT_DEDICATED, .mapped = true};
    check_xh(xh_create_buffer(self->allocator, &(xh_buffer_desc){RING_PAGE_BYTES}, &upload_heap, &current->buffer));
    current->data = xh_get_info(current->buffer).mapped;
    check(ID3D12Device_CreateCommandAllocator(device, type, &IID_ID3D12CommandAllocator, (void **)&current->allocator));
    check(ID3D12Device_CreateCommandList(device, 0, type, current->allocator, NULL, &IID_ID3D12GraphicsCommandList,
                                         (void **)&current->list));
    check(ID3D12Device_CreateFence(device, 0, D3D12_FENCE_FLAG_NONE, &IID_ID3D12Fence, (void **)&current->fence));
}

static void record_copy(const page *from, staged_asset staged)
{
    const scene_asset *asset = staged.asset;
    ID3D12Resource *source = xh_d3d12_resource(from->buffer), *target = xh_d3d12_resource(asset->ours);
    if (asset->side == 0)
        ID3D12GraphicsCommandList_CopyBufferRegion(from->list, target, 0, source, staged.offset, asset->size);
    for (uint32_t mip = 0; mip < asset->mips; staged.offset += staged_mip_size(asset, mip++)) {
        const UINT side = mip_rows(asset, mip) * (asset->format == XH_FORMAT_BC7_UNORM ? 4 : 1);
        const D3D12_TEXTURE_COPY_LOCATION texture = {target, D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                                     .SubresourceIndex = mip};
        const D3D12_TEXTURE_COPY_LOCATION buffer = {
            source, D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
            .PlacedFootprint = {staged.offset,
                                {xh_d3d12_format(asset->format), side, side, 1, (UINT)row_pitch(asset, mip)}}};
        ID3D12GraphicsCommandList_CopyTextureRegion(from->list, &texture, 0, 0, 0, &buffer, NULL);
    }
}

static void record_transitions(ring *own, xh_state from, xh_state to)
{
    UINT count = 0;
    for (size_t i = 0; i < own->count; i++) {
        if (own->staged[i].asset->side != 0)
            own->barriers[count++] = (D3D12_RESOURCE_BARRIER){
                .Transition = {xh_d3d12_resource(own->staged[i].asset->ours), D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
                               xh_d3d12_state(from), xh_d3d12_state(to)}};
    }
    if (count != 0)
        ID3D12GraphicsCommandList_ResourceBarrier(own->pages[own->current].list, count, own->barriers);
}

static void submit_page(const their_load *self, ring *own)
{
    page *current = &own->pages[own->current];
    if (own->count == 0)
        return;
    record_transitions(own, XH_STATE_COMMON, XH_STATE_COPY_DESTINATION);
    for (size_t i = 0; i < own->count; i++)
        record_copy(current, own->staged[i]);
    record_transitions(own, XH_STATE_COPY_DESTINATION, XH_STATE_READ);
    check(ID3D12GraphicsCommandList_Close(current->list));
    ID3D12CommandQueue_ExecuteCommandLists(self->device->queue, 1, (ID3D12CommandList **)&current->list);
    check(ID3D12CommandQueue_Signal(self->device->queue, current->fence, ++current->value));
    own->current = (own->current + 1) % RING_PAGES;
    own->used = own->count = 0;
}

static void load_assets(void *context, uint32_t thread)
{
    const their_load *self = context;
    ring own = self->rings[thread];
    for (scene_asset *asset; (asset = take_asset(self->load)) != NULL;) {
        create_our_asset(self->allocator, asset);
        if (own.used + staged_size(asset) > RING_PAGE_BYTES)
            submit_page(self, &own);
        if (own.count == 0)
            begin_page(self, &own.pages[own.current]);
        stage_asset(own.pages[own.current].data + own.used, asset);
        own.staged[own.count++] = (staged_asset){asset, own.used};
        own.used += staged_size(asset);
    }
    submit_page(self, &own);
    for (size_t i = 0; i < RING_PAGES; i++)
        wait_for_page(&own.pages[i]);
    self->rings[thread] = own;
}

static double load_by_hand(scene_load *load, d3d12_device *device)
{
    their_load self = {load, device, .rings = allocate_array(load->threads, sizeof(ring))};
    for (ring *own = self.rings; own < self.rings + load->threads; own++) {
        own->staged = allocate_array(load->count, sizeof *own->staged);
        own->barriers = allocate_array(load->count, sizeof *own->barriers);
    }
    const double start = seconds_now();
    xh_queue *queue = open_d3d12(device, &self.allocator);
    run_workers(load->workers, load_assets, &self);
    const double seconds = seconds_now() - start;
    verify_and_free(load, queue);
    for (ring *own = self.rings; own < self.rings + load->threads; own++) {
        for (const page *each = own->pages; each < own->pages + RING_PAGES; each++) {
            xh_free(each->buffer);
            d3d12_release(each->list);
            d3d12_release(each->allocator);
            d3d12_release(each->fence);
        }
        free(own->staged);
        free(own->barriers);
    }
    free(self.rings);
    xh_destroy_queue(queue);
    (void)xh_destroy_allocator(self.allocator);
    return seconds;
}

static double take_turn(scene_load *load, role who, void *device)
{
    return who == OURS ? load_with_uploader(load, open_d3d12, device) : load_by_hand(load, device);
}

void bench_upload_d3d12(const bench *run)
{
    d3d12_device *device = d3d12_open(NULL);
    if (device == NULL)
        fail("there is no D3D12 device");
    compare_loads(run, &(row){.backend = "d3d12", .peer = "by hand", .aside = true}, take_turn, device);
    d3d12_close(device);
}
