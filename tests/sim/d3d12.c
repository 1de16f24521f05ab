/* The simulated device's life, its interfaces and its adapter. */
#include "d3d12_objects.h"
#include "support/test.h"

static LUID luid_of(const sim_d3d12 *gpu)
{
    return (LUID){(DWORD)gpu->config.luid, (LONG)(gpu->config.luid >> 32)};
}

HRESULT sim_d3d12_try(sim_d3d12 *gpu, const char *call)
{
    static const HRESULT results[] = {
        [SIM_SUCCESS] = S_OK,
        [SIM_OUT_OF_DEVICE_MEMORY] = E_OUTOFMEMORY,
        [SIM_OUT_OF_HOST_MEMORY] = E_OUTOFMEMORY,
        [SIM_DEVICE_LOST] = DXGI_ERROR_DEVICE_REMOVED,
        [SIM_UNKNOWN_ERROR] = E_FAIL,
    };
    return results[sim_try(&gpu->driver, call)];
}

HRESULT sim_d3d12_leave(sim_d3d12 *gpu, HRESULT result)
{
    sim_leave(&gpu->driver);
    return result;
}

void *sim_d3d12_new(sim_d3d12 *gpu, size_t size, const void *methods)
{
    sim_object *object = sim_calloc(1, size);
    *object = (sim_object){.methods = methods, .gpu = gpu, .references = 1, .last_release = "Release"};
    gpu->driver.live_objects++;
    return object;
}

ULONG sim_d3d12_add_reference(void *object)
{
    sim_driver *driver = &sim_gpu_of(object)->driver;
    sim_lock(driver);
    const ULONG references = ++((sim_object *)object)->references;
    sim_leave(driver);
    return references;
}

ULONG sim_d3d12_release(void *object)
{
    sim_object *self = object;
    sim_driver *driver = &self->gpu->driver;
    sim_lock(driver);
    const ULONG references = --self->references;
    const char *call = self->last_release;
    (void)sim_require(driver, references > 0 || call, "an object that the device owns was released too often");
    sim_leave(driver);
    if (references > 0 || !call)
        return references;
    sim_enter(driver, call);
    if (self->destroy)
        self->destroy(self);
    IUnknown *private_data = self->private_data;
    free(self);
    driver->live_objects--;
    sim_leave(driver);
    xh_com_release(private_data);
    return 0;
}

HRESULT sim_d3d12_set_name(void *object, const void *name)
{
#if defined(_WIN32) || defined(XH_VKD3D_PROTON)
    const uint16_t *unit = name;
#else
    const uint32_t *unit = name;
#endif
    sim_object *self = object;
    memset(self->name, 0, sizeof self->name);
    for (size_t i = 0; i + 1 < SIM_D3D12_NAME_SIZE && *unit != 0; i++) {
        self->name[i] = *unit++;
        if (sizeof *unit == 2 && self->name[i] >> 10 == 0xD800 >> 10)
            self->name[i] = 0x10000 + ((self->name[i] - 0xD800) << 10) + (*unit++ - 0xDC00U);
    }
    return S_OK;
}

const uint32_t *sim_d3d12_name(const void *object)
{
    return ((const sim_object *)object)->name;
}

bool sim_d3d12_same_iid(const IID *a, const IID *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

HRESULT sim_d3d12_get_device(ID3D12Device *parent, REFIID iid, void **device)
{
    sim_d3d12 *gpu = sim_gpu_of(parent);
    const HRESULT result = sim_d3d12_leave(gpu, sim_d3d12_try(gpu, "GetDevice"));
    return FAILED(result) ? result : ID3D12Device_QueryInterface(parent, iid, device);
}

SIM_DEFINE_COUNTING(ID3D12Device11)
SIM_DEFINE_COUNTING(IUnknown)

static HRESULT answer_query(void *self, bool has_it, void **object)
{
    *object = has_it ? self : NULL;
    if (has_it)
        sim_d3d12_add_reference(self);
    return has_it ? S_OK : E_NOINTERFACE;
}

static HRESULT STDMETHODCALLTYPE query_device(ID3D12Device11 *self, REFIID iid, void **object)
{
    const IID *const versions[] = {
        [0] = &IID_ID3D12Device,  [1] = &IID_ID3D12Device1,   [4] = &IID_ID3D12Device4,
        [8] = &IID_ID3D12Device8, [10] = &IID_ID3D12Device10, [12] = XH_IID(Device12),
    };
    bool has_it = sim_d3d12_same_iid(iid, &IID_IUnknown);
    for (uint32_t version = 0; version <= sim_gpu_of(self)->config.version; version++)
        has_it |= versions[version] && sim_d3d12_same_iid(iid, versions[version]);
    return answer_query(self, has_it, object);
}

static LUID *STDMETHODCALLTYPE get_luid(ID3D12Device11 *self, LUID *result)
{
    *result = luid_of(sim_gpu_of(self));
    return result;
}

static HRESULT STDMETHODCALLTYPE get_removed_reason(ID3D12Device11 *self)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    sim_enter(&gpu->driver, "GetDeviceRemovedReason");
    return sim_d3d12_leave(gpu, gpu->driver.lost ? DXGI_ERROR_DEVICE_HUNG : S_OK);
}

static HRESULT STDMETHODCALLTYPE query_adapter(IUnknown *self, REFIID iid, void **object)
{
    return answer_query(self, sim_d3d12_same_iid(iid, XH_IID(DXGIAdapter3)), object);
}

static HRESULT STDMETHODCALLTYPE describe_adapter(xh_dxgi_adapter *self, xh_dxgi_adapter_desc *desc)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "IDXGIAdapter::GetDesc");
    const uint64_t *sizes = gpu->config.heap_sizes;
    const uint64_t own = gpu->config.uma ? 128 * MIB : sizes[0];
    if (SUCCEEDED(result))
        *desc = (xh_dxgi_adapter_desc){
            .Description = {'S', 'i', 'm', 0x00AE},
            .DedicatedVideoMemory = (SIZE_T)own,
            .SharedSystemMemory = (SIZE_T)(gpu->config.uma ? sizes[0] - own : sizes[1]),
            .VendorId = gpu->config.vendor_id,
            .DeviceId = gpu->config.device_id,
            .AdapterLuid = luid_of(gpu),
        };
    const char *name = gpu->config.adapter_name;
    for (size_t i = 0; SUCCEEDED(result) && name && i <= strlen(name); i++)
        desc->Description[i] = (uint8_t)name[i];
    return sim_d3d12_leave(gpu, result);
}

static HRESULT STDMETHODCALLTYPE get_driver_version(xh_dxgi_adapter *self, REFIID iid, LARGE_INTEGER *version)
{
    version->QuadPart = (int64_t)sim_gpu_of(self)->config.driver_version;
    return sim_d3d12_same_iid(iid, XH_IID(DXGIDevice)) && version->QuadPart != 0 ? S_OK : DXGI_ERROR_UNSUPPORTED;
}

static HRESULT STDMETHODCALLTYPE query_memory(xh_dxgi_adapter *self, UINT node, UINT group, xh_dxgi_memory_info *info)
{
    sim_d3d12 *gpu = sim_gpu_of(self);
    const HRESULT result = sim_d3d12_try(gpu, "QueryVideoMemoryInfo");
    if (!sim_require(&gpu->driver, node == 0 && group < 2, "there is no such node or segment group"))
        return sim_d3d12_leave(gpu, E_INVALIDARG);
    const sim_d3d12_config *config = &gpu->config;
    if (SUCCEEDED(result))
        *info = (xh_dxgi_memory_info){
            .Budget = config->budgets[group] ? config->budgets[group] : config->heap_sizes[group],
            .CurrentUsage = gpu->driver.heap_bytes[group] + config->outside_usage[group],
        };
    return sim_d3d12_leave(gpu, result);
}

static const xh_dxgi_adapter_methods adapter_methods = {
    .unknown = {.QueryInterface = query_adapter, SIM_COUNTING(IUnknown)},
    .GetDesc = describe_adapter,
    .CheckInterfaceSupport = get_driver_version,
    .QueryVideoMemoryInfo = query_memory,
};

sim_d3d12_config sim_d3d12_config_of(sim_d3d12_model which)
{
    const bool is_old = which == SIM_D3D12_TIER_1 || which == SIM_D3D12_PLAIN;
    const bool is_uma = which == SIM_D3D12_UMA || which == SIM_D3D12_COHERENT_UMA;
    static const uint32_t versions[SIM_D3D12_MODEL_COUNT] = {1, 10, 12, 4, 8, 0};
    return (sim_d3d12_config){
        .version = versions[which],
        .runtime = XH_D3D12_RUNTIME_WINDOWS,
        .heap_tier = which == SIM_D3D12_TIER_1 ? 1 : 2,
        .uma = is_uma,
        .cache_coherent_uma = which == SIM_D3D12_COHERENT_UMA,
        .gpu_upload_heap = which == SIM_D3D12_NEWEST || which == SIM_D3D12_COHERENT_UMA,
        .tight_alignment = which == SIM_D3D12_NEWEST,
        .small_msaa_alignment = !is_old,
        .options7 = versions[which] >= 8,
        .options12 = versions[which] >= 10,
        .has_adapter = which != SIM_D3D12_PLAIN,
        .luid = UINT64_C(0x7E57000D3D12),
        .heap_sizes = {8 * GIB, is_uma ? 0 : 16 * GIB},
    };
}

sim_d3d12 *sim_d3d12_create(const sim_d3d12_config *config)
{
    assert_true(config->version <= 12);
    sim_device *device = sim_calloc(1, sizeof *device);
    sim_d3d12 *gpu = &device->gpu;
    sim_init(&gpu->driver);
    gpu->config = *config;
    device->methods.inherited = (ID3D12Device11Vtbl){
        .QueryInterface = query_device,
        SIM_COUNTING(ID3D12Device11),
        .GetAdapterLuid = get_luid,
        .GetDeviceRemovedReason = get_removed_reason,
    };
    sim_d3d12_add_features(device);
    sim_d3d12_add_memory(device);
    sim_d3d12_add_resources(device);
    sim_d3d12_add_queues(device);
    sim_d3d12_add_commands(device);
    device->device = (sim_object){.methods = &device->methods, .gpu = gpu, .references = 1};
    device->wrapper = device->device;
    device->adapter = (sim_object){.methods = &adapter_methods, .gpu = gpu, .references = 1};
    gpu->device = (ID3D12Device *)&device->device;
    gpu->wrapper = (ID3D12Device *)&device->wrapper;
    gpu->adapter = config->has_adapter ? (struct IDXGIAdapter *)&device->adapter : NULL;
    return gpu;
}

sim_d3d12 *sim_d3d12_open(sim_d3d12_model model)
{
    const sim_d3d12_config config = sim_d3d12_config_of(model);
    return sim_d3d12_create(&config);
}

void sim_d3d12_destroy(sim_d3d12 *gpu)
{
    sim_device *device = (sim_device *)gpu;
    (void)sim_require(&gpu->driver, device->device.references == 1, "a reference to the device leaked");
    (void)sim_require(&gpu->driver, device->wrapper.references == 1, "a reference to the wrapper leaked");
    (void)sim_require(&gpu->driver, device->adapter.references == 1, "a reference to the adapter leaked");
    for (size_t i = 0; i < COUNT_OF(device->queues); i++)
        (void)sim_require(&gpu->driver, device->queues[i].object.references == 1, "a reference to a queue leaked");
    sim_finish(&gpu->driver);
    sim_driver driver = gpu->driver;
    free(device);
    sim_assert_no_violation(&driver);
}

xh_d3d12_allocator_desc sim_d3d12_allocator_desc(const sim_d3d12 *gpu)
{
    return (xh_d3d12_allocator_desc){.device = gpu->device, .adapter = gpu->adapter, .runtime = gpu->config.runtime};
}

xh_allocator *sim_d3d12_allocator(sim_d3d12 *gpu, const xh_allocator_settings *settings)
{
    xh_d3d12_allocator_desc desc = sim_d3d12_allocator_desc(gpu);
    if (settings)
        desc.settings = *settings;
    xh_allocator *allocator = NULL;
    assert_ok(xh_d3d12_create_allocator(&desc, &allocator));
    return allocator;
}

void sim_d3d12_close(sim_d3d12 *gpu, xh_allocator *allocator)
{
    const uint64_t leaks = xh_destroy_allocator(allocator);
    sim_d3d12_destroy(gpu);
    assert_int_equal(leaks, 0);
}
