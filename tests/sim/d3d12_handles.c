/* Shared handles of the simulated D3D12 runtime, which the simulated Vulkan driver can import too. A fence's value is
 * in its file. A resource's bytes are not: its file names the object. A handle outlives that object, and
 * then opens as a new resource of the same description. */
#include "d3d12_objects.h"
#include "files.h"

#include <string.h>

static void unshare_fence(sim_object *self)
{
    const sim_fence *fence = (sim_fence *)self;
    sim_unmap_file(fence->value, sizeof *fence->value);
    sim_close_file(fence->file);
}

static void share_fence(sim_fence *fence, int file)
{
    fence->file = file;
    fence->value = sim_map_file(file, sizeof *fence->value);
    fence->object.destroy = unshare_fence;
}

static int export_resource(sim_resource *resource)
{
    sim_device *device = (sim_device *)resource->object.gpu;
    if (!resource->serial) {
        resource->serial = ++device->exports;
        resource->next_exported = device->exported;
        device->exported = resource;
    }
    sim_label label = {SIM_MEMORY_LABEL, .size = resource->heap->facts.desc.SizeInBytes, .resource = resource,
                       .serial = resource->serial};
    _Static_assert(sizeof label.desc == sizeof(D3D12_RESOURCE_DESC), "which is the start of a D3D12_RESOURCE_DESC1");
    memcpy(label.desc, &resource->facts.desc, sizeof label.desc);
    return sim_create_file(label);
}

static bool is_alive(const sim_d3d12 *gpu, const sim_label *label)
{
    const sim_resource *resource = ((const sim_device *)gpu)->exported;
    while (resource && resource->serial != label->serial)
        resource = resource->next_exported;
    return resource != NULL;
}

static int export_object(ID3D12DeviceChild *object)
{
    sim_resource *resource = sim_d3d12_as_resource(object);
    if (resource)
        return export_resource(resource);
    sim_fence *fence = (sim_fence *)object;
    if (fence->value == &fence->own_value) {
        share_fence(fence, sim_create_file((sim_label){SIM_SEMAPHORE_LABEL, true, sizeof *fence->value}));
        *fence->value = fence->own_value;
    }
    return sim_duplicate_file(fence->file);
}

static HRESULT STDMETHODCALLTYPE create_handle(ID3D12Device11 *self, ID3D12DeviceChild *object,
                                               const SECURITY_ATTRIBUTES *attributes, DWORD access, LPCWSTR name,
                                               HANDLE *handle)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateSharedHandle");
    (void)sim_require(&gpu->driver, access == 0x10000000 && !attributes && !name,
                      "a handle is not a plain GENERIC_ALL");
    if (SUCCEEDED(result))
        *handle = (HANDLE)(intptr_t)export_object(object);
    return sim_d3d12_leave(gpu, result);
}

static void *open_object(sim_d3d12 *gpu, int file, bool is_fence)
{
    sim_label label;
    if (!sim_read_label(file, is_fence ? SIM_SEMAPHORE_LABEL : SIM_MEMORY_LABEL, &label))
        return NULL;
    if (is_fence) {
        sim_fence *fence = sim_d3d12_new_fence(gpu, 0);
        share_fence(fence, sim_duplicate_file(file));
        return fence;
    }
    if (label.resource)
        ((sim_object *)label.resource)->references++;
    return label.resource;
}

static HRESULT STDMETHODCALLTYPE open_handle(ID3D12Device11 *self, HANDLE handle, REFIID iid, void **object)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "OpenSharedHandle");
    if (FAILED(result))
        return sim_d3d12_leave(gpu, result);
    sim_label label;
    if (sim_d3d12_same_iid(iid, &IID_ID3D12Resource) &&
        sim_read_label((int)(intptr_t)handle, SIM_MEMORY_LABEL, &label) && label.resource && !is_alive(gpu, &label)) {
        D3D12_RESOURCE_DESC desc;
        memcpy(&desc, label.desc, sizeof desc);
        (void)sim_d3d12_leave(gpu, S_OK);
        return self->lpVtbl->CreateCommittedResource(self, &(D3D12_HEAP_PROPERTIES){D3D12_HEAP_TYPE_DEFAULT},
                                                     D3D12_HEAP_FLAG_SHARED, &desc, D3D12_RESOURCE_STATE_COMMON, NULL,
                                                     iid, object);
    }
    *object = open_object(gpu, (int)(intptr_t)handle, sim_d3d12_same_iid(iid, &IID_ID3D12Fence));
    return sim_d3d12_leave(gpu, *object ? S_OK : E_INVALIDARG);
}

void sim_d3d12_add_handles(sim_d3d12 *gpu)
{
    ID3D12Device11Vtbl *methods = &((sim_device *)gpu)->methods.inherited;
    methods->CreateSharedHandle = create_handle;
    methods->OpenSharedHandle = open_handle;
}
