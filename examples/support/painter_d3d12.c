#include "painter.h"

#include <stdlib.h>

#if XH_D3D12

typedef struct d3d12_painter {
    painter base;
    d3d12_device *gpu;
    xh_queue *queue;
    ID3D12DescriptorHeap *views; /* a list copies a target's view when it records it, so one is enough */
    ID3D12CommandAllocator *allocators[PAINTER_LISTS];
    ID3D12GraphicsCommandList *list;
    xh_ticket tickets[PAINTER_LISTS];
    uint32_t next;
} d3d12_painter;

/* The C headers disagree on how a method returns a struct. The runtimes all take a pointer for it. */
static D3D12_CPU_DESCRIPTOR_HANDLE first_view(ID3D12DescriptorHeap *heap)
{
    typedef D3D12_CPU_DESCRIPTOR_HANDLE *STDMETHODCALLTYPE get_start(ID3D12DescriptorHeap *,
                                                                     D3D12_CPU_DESCRIPTOR_HANDLE *);
    D3D12_CPU_DESCRIPTOR_HANDLE view = {0};
    ((get_start *)(void (*)(void))heap->lpVtbl->GetCPUDescriptorHandleForHeapStart)(heap, &view);
    return view;
}

static bool draw(painter *self, xh_allocation *texture, uint64_t seed)
{
    d3d12_painter *p = (d3d12_painter *)self;
    const uint32_t turn = p->next++ % PAINTER_LISTS;
    ID3D12CommandAllocator *allocator = p->allocators[turn];
    if (xh_wait_ticket(p->tickets[turn], XH_WAIT_FOREVER) != XH_OK || FAILED(allocator->lpVtbl->Reset(allocator)) ||
        FAILED(p->list->lpVtbl->Reset(p->list, allocator, NULL)))
        return false;
    const D3D12_CPU_DESCRIPTOR_HANDLE view = first_view(p->views);
    p->gpu->device->lpVtbl->CreateRenderTargetView(p->gpu->device, xh_d3d12_resource(texture), NULL, view);
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    for (uint32_t i = 0; i < PAINTER_TILES * PAINTER_TILES; i++) {
        const painter_tile tile = painter_get_tile(&desc, seed, i);
        const D3D12_RECT area = {(LONG)tile.left, (LONG)tile.top, (LONG)tile.right, (LONG)tile.bottom};
        p->list->lpVtbl->ClearRenderTargetView(p->list, view, tile.colour, 1, &area);
    }
    if (FAILED(p->list->lpVtbl->Close(p->list)))
        return false;
    ID3D12CommandList *list = (ID3D12CommandList *)p->list;
    p->gpu->queue->lpVtbl->ExecuteCommandLists(p->gpu->queue, 1, &list);
    return xh_signal_queue(p->queue, &p->tickets[turn]) == XH_OK;
}

static void forget(void *self, xh_allocation *texture)
{
    (void)self, (void)texture;
}

static void close_painter(painter *self)
{
    d3d12_painter *p = (d3d12_painter *)self;
    d3d12_wait_idle(p->gpu, p->gpu->queue);
    d3d12_release(p->list);
    for (int i = 0; i < PAINTER_LISTS; i++)
        d3d12_release(p->allocators[i]);
    d3d12_release(p->views);
    free(p);
}

painter *painter_open_d3d12(d3d12_device *device, xh_queue *queue)
{
    d3d12_painter *p = calloc(1, sizeof *p);
    if (!p)
        return NULL;
    *p = (d3d12_painter){{draw, forget, close_painter}, device, queue};
    ID3D12Device *native = device->device;
    const D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT;
    const D3D12_DESCRIPTOR_HEAP_DESC heap = {.Type = D3D12_DESCRIPTOR_HEAP_TYPE_RTV, .NumDescriptors = 1};
    HRESULT result = native->lpVtbl->CreateDescriptorHeap(native, &heap, &IID_ID3D12DescriptorHeap, (void **)&p->views);
    for (int i = 0; SUCCEEDED(result) && i < PAINTER_LISTS; i++)
        result = native->lpVtbl->CreateCommandAllocator(native, type, &IID_ID3D12CommandAllocator,
                                                        (void **)&p->allocators[i]);
    if (SUCCEEDED(result))
        result = native->lpVtbl->CreateCommandList(native, 0, type, p->allocators[0], NULL,
                                                   &IID_ID3D12GraphicsCommandList, (void **)&p->list);
    if (SUCCEEDED(result) && SUCCEEDED(p->list->lpVtbl->Close(p->list)))
        return &p->base;
    close_painter(&p->base);
    return NULL;
}

#endif
