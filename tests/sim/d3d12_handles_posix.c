/* Shared handles of the simulated D3D12 runtime. A handle is a file that holds the object's address. */
#include "d3d12_objects.h"

#include <sys/mman.h>
#include <unistd.h>

static HRESULT STDMETHODCALLTYPE create_handle(ID3D12Device11 *self, ID3D12DeviceChild *object,
                                               const SECURITY_ATTRIBUTES *attributes, DWORD access, LPCWSTR name,
                                               HANDLE *handle)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "CreateSharedHandle");
    (void)sim_require(&gpu->driver, access == 0x10000000 && !attributes && !name,
                      "a handle is not a plain GENERIC_ALL");
    if (SUCCEEDED(result)) {
        const int fd = memfd_create("simulated-d3d12", MFD_CLOEXEC);
        (void)sim_require(&gpu->driver, write(fd, &object, sizeof object) == sizeof object, "no file for a handle");
        *handle = (HANDLE)(intptr_t)fd;
    }
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE open_handle(ID3D12Device11 *self, HANDLE handle, REFIID iid, void **object)
{
    (void)iid;
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_leave(gpu, sim_d3d12_try(gpu, "OpenSharedHandle"));
    if (FAILED(result))
        return result;
    if (pread((int)(intptr_t)handle, object, sizeof *object, 0) != sizeof *object)
        return E_INVALIDARG;
    sim_d3d12_add_reference(*object);
    return S_OK;
}

void sim_d3d12_add_handles(sim_d3d12 *gpu)
{
    ID3D12Device11Vtbl *methods = &((sim_device *)gpu)->methods.inherited;
    methods->CreateSharedHandle = create_handle;
    methods->OpenSharedHandle = open_handle;
}
