/* Simulated command lists, which record barriers and copies. */
#include "d3d12_objects.h"

#include <stdlib.h>

SIM_DEFINE_COUNTING(ID3D12CommandAllocator)
SIM_DEFINE_COUNTING(ID3D12GraphicsCommandList)

static HRESULT STDMETHODCALLTYPE reset_allocator(ID3D12CommandAllocator *self)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    return sim_d3d12_leave(gpu, sim_d3d12_try(gpu, "ID3D12CommandAllocator::Reset"));
}

static const ID3D12CommandAllocatorVtbl allocator_methods = {SIM_COUNTING(ID3D12CommandAllocator),
                                                             .Reset = reset_allocator};

static void record(void *self, const char *call, sim_command command)
{
    sim_list *list = self;
    sim_driver *driver = &sim_gpu_of(self)->driver;
    sim_enter(driver, call);
    (void)sim_require(driver, list->is_open, "%s on a closed list", call);
    list->commands = sim_grow(list->commands, list->count, &list->capacity, sizeof command);
    list->commands[list->count++] = command;
    sim_leave(driver);
}

static void STDMETHODCALLTYPE record_barriers(ID3D12GraphicsCommandList *self, UINT count,
                                              const D3D12_RESOURCE_BARRIER *barriers)
{
    for (UINT i = 0; i < count; i++) {
        const D3D12_RESOURCE_TRANSITION_BARRIER *transition = &barriers[i].Transition;
        if (barriers[i].Type == D3D12_RESOURCE_BARRIER_TYPE_ALIASING)
            record(self, "ResourceBarrier", (sim_command){.kind = SIM_ALIASING});
        else if (barriers[i].Type == D3D12_RESOURCE_BARRIER_TYPE_TRANSITION)
            record(
                self, "ResourceBarrier",
                (sim_command){.kind = SIM_TRANSITION,
                              .to = {.pResource = transition->pResource, .SubresourceIndex = transition->Subresource},
                              .before = transition->StateBefore,
                              .after = transition->StateAfter});
    }
}

static void STDMETHODCALLTYPE discard(ID3D12GraphicsCommandList *self, ID3D12Resource *resource,
                                      const D3D12_DISCARD_REGION *region)
{
    (void)region;
    record(self, "DiscardResource", (sim_command){.kind = SIM_DISCARD, .to = {.pResource = resource}});
}

static void STDMETHODCALLTYPE copy_bytes(ID3D12GraphicsCommandList *self, ID3D12Resource *to, UINT64 to_offset,
                                         ID3D12Resource *from, UINT64 from_offset, UINT64 size)
{
    record(self, "CopyBufferRegion",
           (sim_command){.kind = SIM_COPY_BYTES,
                         .to = {.pResource = to, .PlacedFootprint = {.Offset = to_offset}},
                         .from = {.pResource = from, .PlacedFootprint = {.Offset = from_offset}},
                         .size = size});
}

static void STDMETHODCALLTYPE copy_texels(ID3D12GraphicsCommandList *self, const D3D12_TEXTURE_COPY_LOCATION *to,
                                          UINT x, UINT y, UINT z, const D3D12_TEXTURE_COPY_LOCATION *from,
                                          const D3D12_BOX *box)
{
    record(self, "CopyTextureRegion",
           (sim_command){.kind = SIM_COPY_TEXELS,
                         .to = *to,
                         .from = *from,
                         .origin = {x, y, z},
                         .has_box = box != NULL,
                         .box = box ? *box : (D3D12_BOX){0}});
}

static void STDMETHODCALLTYPE copy_resource(ID3D12GraphicsCommandList *self, ID3D12Resource *to, ID3D12Resource *from)
{
    record(self, "CopyResource",
           (sim_command){.kind = SIM_COPY_RESOURCE, .to = {.pResource = to}, .from = {.pResource = from}});
}

static HRESULT STDMETHODCALLTYPE close_list(ID3D12GraphicsCommandList *self)
{
    sim_list *list = (sim_list *)self;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "Close");
    (void)sim_require(&gpu->driver, list->is_open, "a list was closed twice");
    list->is_open = false;
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE reset_list(ID3D12GraphicsCommandList *self, ID3D12CommandAllocator *allocator,
                                            ID3D12PipelineState *pipeline)
{
    (void)allocator, (void)pipeline;
    sim_list *list = (sim_list *)self;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "ID3D12GraphicsCommandList::Reset");
    (void)sim_require(&gpu->driver, !list->is_open, "an open list was reset");
    list->is_open = SUCCEEDED(result);
    list->count = 0;
    return sim_d3d12_leave(gpu, result);
}

static D3D12_COMMAND_LIST_TYPE STDMETHODCALLTYPE get_type(ID3D12GraphicsCommandList *self)
{
    return ((sim_list *)self)->type;
}

static HRESULT STDMETHODCALLTYPE get_device(ID3D12GraphicsCommandList *self, REFIID iid, void **device)
{
    return sim_d3d12_get_device(((sim_list *)self)->parent, iid, device);
}

static const ID3D12GraphicsCommandListVtbl list_methods = {
    SIM_COUNTING(ID3D12GraphicsCommandList),
    .GetDevice = get_device,
    .GetType = get_type,
    .Close = close_list,
    .Reset = reset_list,
    .CopyBufferRegion = copy_bytes,
    .CopyTextureRegion = copy_texels,
    .CopyResource = copy_resource,
    .ResourceBarrier = record_barriers,
    .DiscardResource = discard,
};

static HRESULT STDMETHODCALLTYPE create_allocator(ID3D12Device11 *self, D3D12_COMMAND_LIST_TYPE type, REFIID iid,
                                                  void **object)
{
    (void)type, (void)iid;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateCommandAllocator");
    *object = SUCCEEDED(result) ? sim_d3d12_new(gpu, sizeof(sim_object), &allocator_methods) : NULL;
    return sim_d3d12_leave(gpu, result);
}

static void destroy_list(sim_object *self)
{
    free(((sim_list *)self)->commands);
}

static HRESULT STDMETHODCALLTYPE create_list(ID3D12Device11 *self, UINT node_mask, D3D12_COMMAND_LIST_TYPE type,
                                             ID3D12CommandAllocator *allocator, ID3D12PipelineState *pipeline,
                                             REFIID iid, void **object)
{
    (void)node_mask, (void)allocator, (void)pipeline, (void)iid;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateCommandList");
    sim_list *list = SUCCEEDED(result) ? sim_d3d12_new(gpu, sizeof *list, &list_methods) : NULL;
    if (list) {
        list->object.destroy = destroy_list;
        list->type = type;
        list->parent = gpu->config.wraps_lists ? (ID3D12Device *)self : gpu->device;
        list->is_open = true;
    }
    *object = list;
    return sim_d3d12_leave(gpu, result);
}

void sim_d3d12_add_commands(sim_device *device)
{
    device->methods.inherited.CreateCommandAllocator = create_allocator;
    device->methods.inherited.CreateCommandList = create_list;
}
