#include "fixture_backend.h"

#define assert_hr(call) assert_int_equal((uint32_t)(call), 0)

typedef struct d3d12_commands {
    ID3D12CommandAllocator *allocator;
    ID3D12GraphicsCommandList *list;
} d3d12_commands;

static ID3D12GraphicsCommandList *list_of(const fixture *r)
{
    return ((const d3d12_commands *)r->commands)->list;
}

static void open_device(fixture *r, const fixture_options *options)
{
    (void)options;
    r->d3d12 = d3d12_open(&(d3d12_options){.validation = wants_validation()});
    assert_non_null(r->d3d12);
    ID3D12Device *d = r->d3d12->device;
    d3d12_commands *commands = r->commands = checked_calloc(1, sizeof *commands);
    assert_hr(d->lpVtbl->CreateCommandAllocator(d, D3D12_COMMAND_LIST_TYPE_DIRECT, &IID_ID3D12CommandAllocator,
                                                (void **)&commands->allocator));
    assert_hr(d->lpVtbl->CreateCommandList(d, 0, D3D12_COMMAND_LIST_TYPE_DIRECT, commands->allocator, NULL,
                                           &IID_ID3D12GraphicsCommandList, (void **)&commands->list));
    assert_hr(commands->list->lpVtbl->Close(commands->list));
}

static void close_device(fixture *r)
{
    d3d12_commands *commands = r->commands;
    d3d12_release(commands->list);
    d3d12_release(commands->allocator);
    free(commands);
    d3d12_close(r->d3d12);
}

static xh_result create_allocator(fixture *r, const xh_allocator_settings *settings, xh_allocator **allocator)
{
    xh_d3d12_allocator_desc desc = d3d12_allocator_desc(r->d3d12);
    desc.settings = *settings;
    return xh_d3d12_create_allocator(&desc, allocator);
}

static uint32_t validation_messages(const fixture *r)
{
    return d3d12_validation_messages(r->d3d12);
}

static fixture_resource resource(const xh_allocation *allocation)
{
    return (fixture_resource){.resource = xh_d3d12_resource(allocation)};
}

static fixture_staging create_staging(fixture *r, size_t size, bool for_reading)
{
    ID3D12Device *d = r->d3d12->device;
    const D3D12_HEAP_PROPERTIES heap = {.Type = for_reading ? D3D12_HEAP_TYPE_READBACK : D3D12_HEAP_TYPE_UPLOAD};
    const D3D12_RESOURCE_DESC desc = {.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                      .Width = size,
                                      .Height = 1,
                                      .DepthOrArraySize = 1,
                                      .MipLevels = 1,
                                      .SampleDesc = {.Count = 1},
                                      .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR};
    const D3D12_RESOURCE_STATES state =
        for_reading ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_GENERIC_READ;
    ID3D12Resource *buffer;
    assert_hr(d->lpVtbl->CreateCommittedResource(d, &heap, D3D12_HEAP_FLAG_NONE, &desc, state, NULL,
                                                 &IID_ID3D12Resource, (void **)&buffer));
    void *bytes;
    assert_hr(buffer->lpVtbl->Map(buffer, 0, NULL, &bytes));
    return (fixture_staging){.buffer = {.resource = buffer}, .bytes = bytes};
}

static void destroy_staging(fixture *r, const fixture_staging *staging)
{
    (void)r;
    d3d12_release(staging->buffer.resource);
}

static void begin(fixture *r)
{
    const d3d12_commands *commands = r->commands;
    assert_hr(commands->allocator->lpVtbl->Reset(commands->allocator));
    assert_hr(commands->list->lpVtbl->Reset(commands->list, commands->allocator, NULL));
}

ID3D12GraphicsCommandList *fixture_begin_d3d12(fixture *r)
{
    begin(r);
    return list_of(r);
}

/* Buffers need no barrier: each submission promotes them from COMMON, and they decay back. */
static void copy_buffer(fixture *r, const fixture_resource *to, const fixture_resource *from, uint64_t size)
{
    list_of(r)->lpVtbl->CopyBufferRegion(list_of(r), to->resource, to->offset, from->resource, from->offset, size);
}

static void change_state(fixture *r, ID3D12Resource *texture, D3D12_RESOURCE_STATES from, D3D12_RESOURCE_STATES to)
{
    const D3D12_RESOURCE_BARRIER barrier = {.Type = D3D12_RESOURCE_BARRIER_TYPE_TRANSITION,
                                            .Transition = {texture, D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES, from, to}};
    if (from != to)
        list_of(r)->lpVtbl->ResourceBarrier(list_of(r), 1, &barrier);
}

/* A plane of a depth-stencil texture has a format of its own in a buffer. */
static DXGI_FORMAT plane_format(xh_format format, bool stencil)
{
    if (!xh_get_format_info(format)->has_stencil)
        return xh_d3d12_format(format);
    return stencil ? DXGI_FORMAT_R8_TYPELESS : DXGI_FORMAT_R32_TYPELESS;
}

static void copy_texture(fixture *r, const fixture_resource *texture, const fixture_footprint *footprint,
                         const fixture_resource *buffer, bool to_texture)
{
    const xh_texture_desc *desc = &texture->texture;
    const fixture_subresource part = footprint->part;
    const D3D12_TEXTURE_COPY_LOCATION in_texture = {
        .pResource = texture->resource,
        .Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
        .SubresourceIndex = part.mip + desc->mips * (part.stencil ? desc->layers + part.layer : part.layer)};
    const D3D12_TEXTURE_COPY_LOCATION in_buffer = {
        .pResource = buffer->resource,
        .Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        .PlacedFootprint.Footprint = {.Format = plane_format(desc->format, part.stencil),
                                      .Width = footprint->row_bytes / footprint->block_bytes * footprint->block_width,
                                      .Height = footprint->rows * footprint->block_height,
                                      .Depth = footprint->depth,
                                      .RowPitch = footprint->row_pitch}};
    const D3D12_RESOURCE_STATES during = to_texture ? D3D12_RESOURCE_STATE_COPY_DEST : D3D12_RESOURCE_STATE_COPY_SOURCE;

    change_state(r, texture->resource, r->d3d12_state, during);
    list_of(r)->lpVtbl->CopyTextureRegion(list_of(r), to_texture ? &in_texture : &in_buffer, 0, 0, 0,
                                          to_texture ? &in_buffer : &in_texture, NULL);
    change_state(r, texture->resource, during, r->d3d12_state);
}

static void wait_idle(fixture *r)
{
    assert_true(d3d12_wait_idle(r->d3d12, r->d3d12->queue));
}

static void submit(fixture *r)
{
    assert_hr(list_of(r)->lpVtbl->Close(list_of(r)));
    ID3D12CommandList *lists[] = {(ID3D12CommandList *)list_of(r)};
    r->d3d12->queue->lpVtbl->ExecuteCommandLists(r->d3d12->queue, 1, lists);
    wait_idle(r);
}

const fixture_backend fixture_d3d12_backend = {
    .open = open_device,
    .close = close_device,
    .create_allocator = create_allocator,
    .validation_messages = validation_messages,
    .resource = resource,
    .create_staging = create_staging,
    .destroy_staging = destroy_staging,
    .begin = begin,
    .copy_buffer = copy_buffer,
    .copy_texture = copy_texture,
    .submit = submit,
    .wait = wait_idle,
};
