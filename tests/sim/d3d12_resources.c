/* Simulated placed and committed resources. */
#include "d3d12_objects.h"

#include <string.h>

static bool is_buffer(const sim_d3d12_resource_facts *facts)
{
    return facts->desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER;
}

static void destroy_resource(sim_object *self)
{
    sim_resource *resource = (sim_resource *)self;
    (void)sim_require(&self->gpu->driver, resource->facts.map_count == 0, "a resource was released while mapped");
    if (resource->serial) {
        sim_resource **link = &((sim_device *)self->gpu)->exported;
        while (*link != resource)
            link = &(*link)->next_exported;
        *link = resource->next_exported;
    }
    if (resource->is_tenant)
        sim_remove_tenant(&resource->heap->tenants, resource->facts.offset);
    if (resource->facts.is_committed)
        sim_d3d12_end_heap(resource->heap);
    else
        resource->heap->resources--;
}

SIM_DEFINE_COUNTING(ID3D12Resource)

static HRESULT STDMETHODCALLTYPE map(ID3D12Resource *self, UINT subresource, const D3D12_RANGE *read, void **data)
{
    (void)read;
    sim_resource *resource = (sim_resource *)self;
    sim_d3d12 *gpu = sim_gpu_of(self);
    HRESULT result = sim_d3d12_try(gpu, "Map");
    const bool is_mappable = is_buffer(&resource->facts) && subresource == 0 &&
                             sim_d3d12_is_cpu_visible(&resource->heap->facts.desc.Properties);
    if (!sim_require(&gpu->driver, is_mappable, "the resource cannot be mapped"))
        result = E_INVALIDARG;
    *data = SUCCEEDED(result) ? sim_d3d12_pages(resource->heap) + resource->facts.offset : NULL;
    resource->facts.map_count += SUCCEEDED(result);
    return sim_d3d12_leave(gpu, result);
}

static void STDMETHODCALLTYPE unmap(ID3D12Resource *self, UINT subresource, const D3D12_RANGE *written)
{
    (void)subresource, (void)written;
    sim_resource *resource = (sim_resource *)self;
    sim_driver *driver = &sim_gpu_of(self)->driver;
    sim_enter(driver, "Unmap");
    if (sim_require(driver, resource->facts.map_count > 0, "the resource is not mapped"))
        resource->facts.map_count--;
    sim_leave(driver);
}

static D3D12_RESOURCE_DESC *STDMETHODCALLTYPE describe_resource(ID3D12Resource *self, D3D12_RESOURCE_DESC *desc)
{
    const sim_d3d12_resource_facts facts = sim_d3d12_inspect(self);
    memcpy(desc, &facts.desc, sizeof *desc);
    return desc;
}

static D3D12_GPU_VIRTUAL_ADDRESS STDMETHODCALLTYPE get_address(ID3D12Resource *self)
{
    const sim_resource *resource = (sim_resource *)self;
    sim_driver *driver = &sim_gpu_of(self)->driver;
    sim_enter(driver, "GetGPUVirtualAddress");
    (void)sim_require(driver, is_buffer(&resource->facts), "a texture has no address");
    const uint64_t address = resource->heap->address + resource->facts.offset;
    sim_leave(driver);
    return address;
}

static HRESULT STDMETHODCALLTYPE set_private_data(ID3D12Resource *self, REFGUID key, const IUnknown *data)
{
    (void)key;
    sim_object *object = (sim_object *)self;
    const HRESULT result = sim_d3d12_try(object->gpu, "SetPrivateDataInterface");
    if (SUCCEEDED(result) &&
        sim_require(&object->gpu->driver, !object->private_data, "the simulation keeps one datum")) {
        object->private_data = (IUnknown *)data;
        IUnknown_AddRef(object->private_data);
    }
    return sim_d3d12_leave(object->gpu, result);
}

static HRESULT STDMETHODCALLTYPE name_resource(ID3D12Resource *self, const WCHAR *name)
{
    return sim_d3d12_set_name(self, name);
}

static HRESULT STDMETHODCALLTYPE describe_own_heap(ID3D12Resource *self, D3D12_HEAP_PROPERTIES *properties,
                                                   D3D12_HEAP_FLAGS *flags)
{
    const D3D12_HEAP_DESC heap = sim_d3d12_inspect(self).heap.desc;
    *properties = heap.Properties;
    *flags = heap.Flags;
    return S_OK;
}

static const ID3D12ResourceVtbl resource_methods = {
    SIM_COUNTING(ID3D12Resource),
    .Map = map,
    .Unmap = unmap,
    .GetDesc = describe_resource,
    .GetGPUVirtualAddress = get_address,
    .SetPrivateDataInterface = set_private_data,
    .GetHeapProperties = describe_own_heap,
    .SetName = name_resource,
};

sim_resource *sim_d3d12_as_resource(void *object)
{
    return ((sim_object *)object)->methods == &resource_methods ? object : NULL;
}

static bool check_start(sim_d3d12 *gpu, const sim_d3d12_resource_facts *facts, D3D12_HEAP_TYPE type, const IID *iid)
{
    const D3D12_RESOURCE_FLAGS flags = facts->desc.Flags;
    SIM_DEMAND(gpu, sim_d3d12_same_iid(iid, &IID_ID3D12Resource), "the IID is not a resource's");
    SIM_DEMAND(gpu, !facts->has_clear_value || (!is_buffer(facts) && (flags & SIM_D3D12_TARGET)),
               "only a target has a clear value");
    SIM_DEMAND(gpu, (!facts->layout && !facts->castable_format_count) || gpu->config.options12,
               "the device lacks layouts and castable formats");
    if (type != D3D12_HEAP_TYPE_UPLOAD && type != D3D12_HEAP_TYPE_READBACK)
        return true;
    SIM_DEMAND(gpu, is_buffer(facts) && !(flags & (SIM_D3D12_TARGET | D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS)),
               "UPLOAD and READBACK heaps take only buffers that shaders do not write");
    SIM_DEMAND(gpu,
               facts->state == (type == D3D12_HEAP_TYPE_UPLOAD ? D3D12_RESOURCE_STATE_GENERIC_READ
                                                               : D3D12_RESOURCE_STATE_COPY_DEST),
               "a buffer starts in the wrong state for its heap type");
    return true;
}

static bool check_place(sim_d3d12 *gpu, const sim_d3d12_resource_facts *facts, const D3D12_HEAP_DESC *heap,
                        D3D12_RESOURCE_ALLOCATION_INFO info)
{
    const D3D12_HEAP_FLAGS denial = is_buffer(facts)                       ? D3D12_HEAP_FLAG_DENY_BUFFERS
                                    : facts->desc.Flags & SIM_D3D12_TARGET ? D3D12_HEAP_FLAG_DENY_RT_DS_TEXTURES
                                                                           : D3D12_HEAP_FLAG_DENY_NON_RT_DS_TEXTURES;
    SIM_DEMAND(gpu, !(heap->Flags & denial), "the heap does not allow this class of resource");
    SIM_DEMAND(gpu, facts->offset % info.Alignment == 0, "a placed resource is misaligned");
    SIM_DEMAND(gpu, xh_range_fits(facts->offset, info.SizeInBytes, heap->SizeInBytes), "a resource passes its heap");
    SIM_DEMAND(gpu, facts->desc.SampleDesc.Count == 1 || heap->Alignment == 4 * XH_MIB,
               "a multisampled texture needs a heap aligned to 4 MiB");
    return true;
}

static sim_resource *new_resource(sim_d3d12 *gpu, const sim_d3d12_resource_facts *facts)
{
    sim_resource *resource = sim_d3d12_new(gpu, sizeof *resource, &resource_methods);
    resource->object.last_release = facts->is_committed ? "ReleaseCommitted" : "ReleasePlaced";
    resource->object.destroy = destroy_resource;
    resource->facts = *facts;
    return resource;
}

static HRESULT place(void *self, ID3D12Heap *in, sim_d3d12_resource_facts facts, const IID *iid, void **object)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    sim_heap *heap = (sim_heap *)in;
    *object = NULL;
    const HRESULT result = sim_d3d12_try(gpu, facts.call);
    if (FAILED(result))
        return sim_d3d12_leave(gpu, result);
    const D3D12_RESOURCE_ALLOCATION_INFO info = sim_d3d12_measure(gpu, &facts.desc, facts.castable_format_count);
    if (!sim_require(&gpu->driver, heap != NULL, "a placed resource has no heap") || info.SizeInBytes == UINT64_MAX ||
        !check_start(gpu, &facts, heap->facts.desc.Properties.Type, iid) ||
        !check_place(gpu, &facts, &heap->facts.desc, info))
        return sim_d3d12_leave(gpu, E_INVALIDARG);

    sim_resource *resource = new_resource(gpu, &facts);
    resource->heap = heap;
    resource->awaits_clear = !is_buffer(&facts) && (facts.desc.Flags & SIM_D3D12_TARGET);
    heap->resources++;
    const sim_tenant tenant = {facts.offset, info.SizeInBytes, is_buffer(&facts)};
    resource->is_tenant = sim_add_tenant(&gpu->driver, &heap->tenants, tenant, 64 * XH_KIB);
    *object = resource;
    return sim_d3d12_leave(gpu, S_OK);
}

static HRESULT commit(void *self, const D3D12_HEAP_PROPERTIES *properties, D3D12_HEAP_FLAGS flags, const void *session,
                      sim_d3d12_resource_facts facts, const IID *iid, void **object)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    *object = NULL;
    HRESULT result = sim_d3d12_try(gpu, facts.call);
    if (FAILED(result))
        return sim_d3d12_leave(gpu, result);
    const D3D12_RESOURCE_ALLOCATION_INFO info = sim_d3d12_measure(gpu, &facts.desc, facts.castable_format_count);
    const bool has_class = flags & (D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS);
    const bool is_tight_share = (flags & D3D12_HEAP_FLAG_SHARED) && (facts.desc.Flags & XH_D3D12_RESOURCE_FLAG_TIGHT);
    if (info.SizeInBytes == UINT64_MAX || !check_start(gpu, &facts, properties->Type, iid) ||
        !sim_require(&gpu->driver, !has_class, "a committed resource has class flags") ||
        !sim_require(&gpu->driver, !is_tight_share, "a shared resource is tightly aligned"))
        return sim_d3d12_leave(gpu, E_INVALIDARG);

    sim_heap heap = {0};
    const D3D12_HEAP_DESC desc = {info.SizeInBytes, *properties, xh_max(info.Alignment, 4 * XH_KIB), flags};
    result = sim_d3d12_start_heap(gpu, &desc, session, &heap);
    if (SUCCEEDED(result)) {
        facts.is_committed = true;
        sim_resource *resource = new_resource(gpu, &facts);
        resource->own_heap = heap;
        resource->heap = &resource->own_heap;
        resource->awaits_clear = (facts.desc.Flags & SIM_D3D12_TARGET) && (flags & D3D12_HEAP_FLAG_CREATE_NOT_ZEROED);
        *object = resource;
    }
    return sim_d3d12_leave(gpu, result);
}

#define FACTS(name, ...) ((sim_d3d12_resource_facts){.call = (name), .has_clear_value = clear != NULL, __VA_ARGS__})

static HRESULT STDMETHODCALLTYPE create_placed(ID3D12Device11 *self, ID3D12Heap *heap, UINT64 offset,
                                               const D3D12_RESOURCE_DESC *desc, D3D12_RESOURCE_STATES state,
                                               const D3D12_CLEAR_VALUE *clear, REFIID iid, void **object)
{
    return place(self, heap,
                 FACTS("CreatePlacedResource", .desc = sim_d3d12_widen(desc), .offset = offset, .state = state), iid,
                 object);
}

static HRESULT STDMETHODCALLTYPE create_placed1(ID3D12Device11 *self, ID3D12Heap *heap, UINT64 offset,
                                                const D3D12_RESOURCE_DESC1 *desc, D3D12_RESOURCE_STATES state,
                                                const D3D12_CLEAR_VALUE *clear, REFIID iid, void **object)
{
    return place(self, heap, FACTS("CreatePlacedResource1", .desc = *desc, .offset = offset, .state = state), iid,
                 object);
}

static HRESULT STDMETHODCALLTYPE create_placed2(ID3D12Device11 *self, ID3D12Heap *heap, UINT64 offset,
                                                const D3D12_RESOURCE_DESC1 *desc, D3D12_BARRIER_LAYOUT layout,
                                                const D3D12_CLEAR_VALUE *clear, UINT32 count,
                                                const DXGI_FORMAT *formats, REFIID iid, void **object)
{
    return place(self, heap,
                 FACTS("CreatePlacedResource2", .desc = *desc, .offset = offset, .layout = layout,
                       .castable_format_count = formats ? count : 0),
                 iid, object);
}

static HRESULT STDMETHODCALLTYPE create_committed(ID3D12Device11 *self, const D3D12_HEAP_PROPERTIES *properties,
                                                  D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                                  D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                                  REFIID iid, void **object)
{
    return commit(self, properties, flags, NULL,
                  FACTS("CreateCommittedResource", .desc = sim_d3d12_widen(desc), .state = state), iid, object);
}

static HRESULT STDMETHODCALLTYPE create_committed1(ID3D12Device11 *self, const D3D12_HEAP_PROPERTIES *properties,
                                                   D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC *desc,
                                                   D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                                   ID3D12ProtectedResourceSession *session, REFIID iid, void **object)
{
    return commit(self, properties, flags, session,
                  FACTS("CreateCommittedResource1", .desc = sim_d3d12_widen(desc), .state = state), iid, object);
}

static HRESULT STDMETHODCALLTYPE create_committed2(ID3D12Device11 *self, const D3D12_HEAP_PROPERTIES *properties,
                                                   D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC1 *desc,
                                                   D3D12_RESOURCE_STATES state, const D3D12_CLEAR_VALUE *clear,
                                                   ID3D12ProtectedResourceSession *session, REFIID iid, void **object)
{
    return commit(self, properties, flags, session, FACTS("CreateCommittedResource2", .desc = *desc, .state = state),
                  iid, object);
}

static HRESULT STDMETHODCALLTYPE create_committed3(ID3D12Device11 *self, const D3D12_HEAP_PROPERTIES *properties,
                                                   D3D12_HEAP_FLAGS flags, const D3D12_RESOURCE_DESC1 *desc,
                                                   D3D12_BARRIER_LAYOUT layout, const D3D12_CLEAR_VALUE *clear,
                                                   ID3D12ProtectedResourceSession *session, UINT32 count,
                                                   const DXGI_FORMAT *formats, REFIID iid, void **object)
{
    return commit(self, properties, flags, session,
                  FACTS("CreateCommittedResource3", .desc = *desc, .layout = layout,
                        .castable_format_count = formats ? count : 0),
                  iid, object);
}

void sim_d3d12_add_resources(sim_device *device)
{
    ID3D12Device11Vtbl *methods = &device->methods.inherited;
    const uint32_t version = device->gpu.config.version;
    methods->CreatePlacedResource = create_placed;
    methods->CreateCommittedResource = create_committed;
    if (version >= 4)
        methods->CreateCommittedResource1 = create_committed1;
    if (version >= 8) {
        methods->CreatePlacedResource1 = create_placed1;
        methods->CreateCommittedResource2 = create_committed2;
    }
    if (version >= 10) {
        /* Copied, since versions of the headers disagree on whether the castable formats are const. */
        void (*const newest[])(void) = {(void (*)(void))create_placed2, (void (*)(void))create_committed3};
        memcpy(&methods->CreatePlacedResource2, &newest[0], sizeof newest[0]);
        memcpy(&methods->CreateCommittedResource3, &newest[1], sizeof newest[1]);
    }
}

sim_d3d12_resource_facts sim_d3d12_inspect(ID3D12Resource *resource)
{
    sim_driver *driver = &sim_gpu_of(resource)->driver;
    sim_lock(driver);
    sim_d3d12_resource_facts facts = ((sim_resource *)resource)->facts;
    facts.heap = ((sim_resource *)resource)->heap->facts;
    sim_leave(driver);
    return facts;
}

uint8_t *sim_d3d12_bytes(ID3D12Resource *resource)
{
    sim_driver *driver = &sim_gpu_of(resource)->driver;
    sim_lock(driver);
    uint8_t *bytes = sim_d3d12_pages(((sim_resource *)resource)->heap) + ((sim_resource *)resource)->facts.offset;
    sim_leave(driver);
    return bytes;
}

void sim_d3d12_move_to_common_layout(ID3D12Resource *resource)
{
    ((sim_resource *)resource)->facts.layout = D3D12_BARRIER_LAYOUT_COMMON;
}
