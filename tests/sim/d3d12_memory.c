/* Simulated heaps, with their residency and priority. */
#include "d3d12_objects.h"

bool sim_d3d12_is_cpu_visible(const D3D12_HEAP_PROPERTIES *properties)
{
    if (properties->Type == D3D12_HEAP_TYPE_CUSTOM)
        return properties->CPUPageProperty != D3D12_CPU_PAGE_PROPERTY_NOT_AVAILABLE;
    return properties->Type != D3D12_HEAP_TYPE_DEFAULT;
}

static uint32_t memory_type_of(const sim_d3d12 *gpu, const D3D12_HEAP_PROPERTIES *properties)
{
    if (properties->Type == XH_D3D12_HEAP_TYPE_GPU_UPLOAD)
        return gpu->config.cache_coherent_uma ? 4 : 5;
    if (properties->Type == D3D12_HEAP_TYPE_CUSTOM)
        return properties->CPUPageProperty == D3D12_CPU_PAGE_PROPERTY_WRITE_BACK ? 3 : 4;
    return (uint32_t)properties->Type - 1;
}

static bool check_properties(sim_d3d12 *gpu, const D3D12_HEAP_PROPERTIES *properties)
{
    const D3D12_HEAP_TYPE last = gpu->config.gpu_upload_heap ? XH_D3D12_HEAP_TYPE_GPU_UPLOAD : D3D12_HEAP_TYPE_CUSTOM;
    SIM_DEMAND(gpu, properties->Type >= D3D12_HEAP_TYPE_DEFAULT && properties->Type <= last, "no such heap type");
    if (properties->Type == D3D12_HEAP_TYPE_CUSTOM)
        SIM_DEMAND(gpu, properties->CPUPageProperty && properties->MemoryPoolPreference == D3D12_MEMORY_POOL_L0,
                   "a CUSTOM heap needs a page property, and pool L0");
    else
        SIM_DEMAND(gpu, !properties->CPUPageProperty && !properties->MemoryPoolPreference,
                   "only a CUSTOM heap has a page property and a pool");
    return true;
}

static bool check_flags(sim_d3d12 *gpu, const D3D12_HEAP_DESC *desc)
{
    const bool skips_work = desc->Flags & (D3D12_HEAP_FLAG_CREATE_NOT_ZEROED | D3D12_HEAP_FLAG_CREATE_NOT_RESIDENT);
    const bool is_shared = desc->Flags & D3D12_HEAP_FLAG_SHARED;
    SIM_DEMAND(gpu, !skips_work || gpu->config.options7, "CREATE_NOT_ZEROED and CREATE_NOT_RESIDENT need OPTIONS7");
    SIM_DEMAND(gpu, !skips_work || !is_shared, "a shared heap must be zeroed and resident");
    SIM_DEMAND(gpu, !is_shared || !sim_d3d12_is_cpu_visible(&desc->Properties), "a shared heap is CPU-visible");
    SIM_DEMAND(gpu, is_shared || !(desc->Flags & D3D12_HEAP_FLAG_SHARED_CROSS_ADAPTER),
               "SHARED_CROSS_ADAPTER needs SHARED");
    return true;
}

HRESULT sim_d3d12_start_heap(sim_d3d12 *gpu, const D3D12_HEAP_DESC *desc, const void *session, sim_heap *heap)
{
    if (!check_properties(gpu, &desc->Properties) || !check_flags(gpu, desc))
        return E_INVALIDARG;
    const D3D12_HEAP_TYPE type = desc->Properties.Type;
    const bool is_local = gpu->config.uma || type == D3D12_HEAP_TYPE_DEFAULT || type == XH_D3D12_HEAP_TYPE_GPU_UPLOAD;
    heap->segment = is_local ? 0 : 1;
    if (!sim_claim_memory(&gpu->driver, memory_type_of(gpu, &desc->Properties), heap->segment, desc->SizeInBytes))
        return E_OUTOFMEMORY;
    heap->object.gpu = gpu;
    heap->facts = (sim_d3d12_heap_facts){
        .desc = *desc,
        .session = session,
        .residency = desc->Flags & D3D12_HEAP_FLAG_CREATE_NOT_RESIDENT ? 0 : 1,
        .priority = D3D12_RESIDENCY_PRIORITY_NORMAL,
    };
    gpu->evicted_memories += heap->facts.residency == 0;
    /* Aligned as was asked and no better, so that a test sees an alignment that was only hoped for. */
    sim_device *device = (sim_device *)gpu;
    heap->address = xh_align_up(device->next_address, 2 * desc->Alignment) + desc->Alignment;
    device->next_address = heap->address + desc->SizeInBytes;
    return S_OK;
}

void sim_d3d12_end_heap(sim_heap *heap)
{
    sim_d3d12 *gpu = heap->object.gpu;
    gpu->evicted_memories -= heap->facts.residency == 0;
    sim_release_memory(&gpu->driver, heap->segment, heap->facts.desc.SizeInBytes);
    sim_free_tenants(&heap->tenants);
    if (heap->pages)
        sim_destroy_pages(heap->pages, heap->facts.desc.SizeInBytes);
}

uint8_t *sim_d3d12_pages(sim_heap *heap)
{
    if (!heap->pages)
        heap->pages = sim_create_pages(heap->facts.desc.SizeInBytes);
    return heap->pages;
}

/* Windows would keep the heap for its resources, but vkd3d does not. */
static void destroy_heap(sim_object *self)
{
    sim_heap *heap = (sim_heap *)self;
    (void)sim_require(&self->gpu->driver, heap->resources == 0, "a heap was released before its placed resources");
    sim_d3d12_end_heap(heap);
    self->gpu->driver.live_objects++; /* it was counted as memory */
}

SIM_DEFINE_COUNTING(ID3D12Heap)

static D3D12_HEAP_DESC *STDMETHODCALLTYPE describe_heap(ID3D12Heap *self, D3D12_HEAP_DESC *desc)
{
    *desc = sim_d3d12_inspect_heap(self).desc;
    return desc;
}

static HRESULT STDMETHODCALLTYPE name_heap(ID3D12Heap *self, const WCHAR *name)
{
    return sim_d3d12_set_name(self, name);
}

static const ID3D12HeapVtbl heap_methods = {SIM_COUNTING(ID3D12Heap), .GetDesc = describe_heap, .SetName = name_heap};

static bool check_heap(sim_d3d12 *gpu, const D3D12_HEAP_DESC *desc, const IID *iid)
{
    const uint32_t denied = desc->Flags & (D3D12_HEAP_FLAG_DENY_BUFFERS | D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS);
    const bool has_one_class = denied == D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS ||
                               denied == D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES ||
                               denied == D3D12_HEAP_FLAG_ALLOW_ONLY_RT_DS_TEXTURES;
    SIM_DEMAND(gpu, sim_d3d12_same_iid(iid, &IID_ID3D12Heap), "the IID is not a heap's");
    SIM_DEMAND(gpu, desc->SizeInBytes > 0, "a heap is empty");
    SIM_DEMAND(gpu, desc->Alignment == 64 * XH_KIB || desc->Alignment == 4 * XH_MIB, "a heap's alignment is invalid");
    SIM_DEMAND(gpu, has_one_class || (denied == 0 && gpu->config.heap_tier > 1), "a heap must allow one class");
    SIM_DEMAND(gpu, !(desc->Flags & D3D12_HEAP_FLAG_ALLOW_DISPLAY), "ALLOW_DISPLAY is for committed resources");
    return true;
}

static HRESULT make_heap(void *self, const char *call, const D3D12_HEAP_DESC *desc, const void *session, const IID *iid,
                         void **object)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    HRESULT result = sim_d3d12_try(gpu, call);
    *object = NULL;
    sim_heap started = {0};
    if (SUCCEEDED(result))
        result = check_heap(gpu, desc, iid) ? sim_d3d12_start_heap(gpu, desc, session, &started) : E_INVALIDARG;
    if (SUCCEEDED(result)) {
        sim_heap *heap = sim_calloc(1, sizeof *heap);
        *heap = started;
        heap->object = (sim_object){&heap_methods, gpu, 1, "ReleaseHeap", destroy_heap};
        *object = heap;
    }
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE create_heap(ID3D12Device11 *self, const D3D12_HEAP_DESC *desc, REFIID iid,
                                             void **object)
{
    return make_heap(self, "CreateHeap", desc, NULL, iid, object);
}

static HRESULT STDMETHODCALLTYPE create_heap1(ID3D12Device11 *self, const D3D12_HEAP_DESC *desc,
                                              ID3D12ProtectedResourceSession *session, REFIID iid, void **object)
{
    return make_heap(self, "CreateHeap1", desc, session, iid, object);
}

/* Null, and a broken rule, for a placed resource. */
static sim_heap *pageable_heap(ID3D12Pageable *object)
{
    sim_resource *resource = sim_d3d12_as_resource(object);
    if (!resource)
        return (sim_heap *)object;
    const bool is_committed = resource->facts.is_committed;
    return sim_require(&sim_gpu_of(object)->driver, is_committed, "a placed resource is not pageable") ? resource->heap
                                                                                                       : NULL;
}

static HRESULT STDMETHODCALLTYPE make_resident(ID3D12Device11 *self, UINT count, ID3D12Pageable *const *objects)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "MakeResident");
    for (UINT i = 0; i < count && SUCCEEDED(result); i++) {
        sim_heap *heap = pageable_heap(objects[i]);
        if (heap)
            gpu->evicted_memories -= heap->facts.residency++ == 0;
    }
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE evict(ID3D12Device11 *self, UINT count, ID3D12Pageable *const *objects)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "Evict");
    for (UINT i = 0; i < count && SUCCEEDED(result); i++) {
        sim_heap *heap = pageable_heap(objects[i]);
        if (heap && sim_require(&gpu->driver, heap->facts.residency > 0, "memory was evicted twice"))
            gpu->evicted_memories += --heap->facts.residency == 0;
    }
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE set_priority(ID3D12Device11 *self, UINT count, ID3D12Pageable *const *objects,
                                              const D3D12_RESIDENCY_PRIORITY *priorities)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "SetResidencyPriority");
    for (UINT i = 0; i < count && SUCCEEDED(result); i++) {
        sim_heap *heap = pageable_heap(objects[i]);
        if (heap)
            heap->facts.priority = priorities[i];
    }
    return sim_d3d12_leave(gpu, result);
}

void sim_d3d12_add_memory(sim_device *device)
{
    ID3D12Device11Vtbl *methods = &device->methods.inherited;
    methods->CreateHeap = create_heap;
    methods->MakeResident = make_resident;
    methods->Evict = evict;
    if (device->gpu.config.version >= 1)
        methods->SetResidencyPriority = set_priority;
    if (device->gpu.config.version >= 4)
        methods->CreateHeap1 = create_heap1;
}

sim_d3d12_heap_facts sim_d3d12_inspect_heap(ID3D12Heap *heap)
{
    sim_driver *driver = &sim_gpu_of(heap)->driver;
    sim_lock(driver);
    const sim_d3d12_heap_facts facts = ((sim_heap *)heap)->facts;
    sim_leave(driver);
    return facts;
}

uint8_t *sim_d3d12_heap_bytes(ID3D12Heap *heap)
{
    sim_driver *driver = &sim_gpu_of(heap)->driver;
    sim_lock(driver);
    uint8_t *pages = sim_d3d12_pages((sim_heap *)heap);
    sim_leave(driver);
    return pages;
}
