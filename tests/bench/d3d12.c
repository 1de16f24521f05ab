/* Resources on D3D12, beside the runtime alone, and the memory that slices take there. */
#define COBJMACROS
#include "support/d3d12_device.h"

#include "player.h"

enum {
    LIVE = 10000
};

typedef struct runtime_side {
    side base;
    ID3D12Device *device;
    ID3D12Heap *heaps[2]; /* for buffers and for textures, as heap tier 1 keeps them apart */
} runtime_side;

static DXGI_FORMAT native_formats[VARIANTS];

static void check_hr(HRESULT result)
{
    if (FAILED(result))
        fail("the D3D12 runtime returned 0x%08x", (unsigned)result);
}

static D3D12_RESOURCE_DESC resource_desc(const step *request)
{
    if (request->kind == STEP_TEXTURE)
        return (D3D12_RESOURCE_DESC){.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                     .Width = request->width,
                                     .Height = request->height,
                                     .DepthOrArraySize = 1,
                                     .MipLevels = request->mips,
                                     .Format = native_formats[request->variant],
                                     .SampleDesc = {1, 0}};
    const bool is_storage = buffer_usages[request->variant].portable == XH_BUFFER_STORAGE;
    return (D3D12_RESOURCE_DESC){.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                 .Width = request->size,
                                 .Height = 1,
                                 .DepthOrArraySize = 1,
                                 .MipLevels = 1,
                                 .SampleDesc = {1, 0},
                                 .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR,
                                 .Flags = is_storage ? D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS : 0};
}

/* A buffer's size is known. A texture's must be asked for, by anyone who places it. */
static void acquire_placed(side *base, const step *request, slot *into)
{
    const runtime_side *self = (runtime_side *)base;
    const D3D12_RESOURCE_DESC desc = resource_desc(request);
    const bool is_texture = request->kind == STEP_TEXTURE;
    if (is_texture) {
        D3D12_RESOURCE_ALLOCATION_INFO info;
        self->device->lpVtbl->GetResourceAllocationInfo(self->device, &info, 0, 1, &desc);
    }
    check_hr(ID3D12Device_CreatePlacedResource(self->device, self->heaps[is_texture], 0, &desc,
                                               D3D12_RESOURCE_STATE_COMMON, NULL, &IID_ID3D12Resource,
                                               &into->resource));
}

static void release_placed(side *base, slot *held)
{
    (void)base;
    ID3D12Resource_Release((ID3D12Resource *)held->resource);
}

static void close_runtime(side *base)
{
    for (size_t i = 0; i < 2; i++)
        d3d12_release(((runtime_side *)base)->heaps[i]);
}

static side *open_runtime(const bench *run, const d3d12_device *device)
{
    runtime_side *self = new_side(run, NULL, sizeof *self, "the runtime");
    self->device = device->device;
    for (size_t i = 0; i < 2; i++) {
        const D3D12_HEAP_DESC heap = {.SizeInBytes = 64 * MIB,
                                      .Properties = {.Type = D3D12_HEAP_TYPE_DEFAULT},
                                      .Flags = i ? D3D12_HEAP_FLAG_ALLOW_ONLY_NON_RT_DS_TEXTURES
                                                 : D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS};
        check_hr(ID3D12Device_CreateHeap(self->device, &heap, &IID_ID3D12Heap, (void **)&self->heaps[i]));
    }
    self->base.acquire = acquire_placed;
    self->base.release = release_placed;
    self->base.close = close_runtime;
    return &self->base;
}

static void acquire_native(side *base, const step *request, slot *into)
{
    const xh_d3d12_resource_desc desc = {.resource = resource_desc(request)};
    xh_allocation *allocation;
    const xh_result result = xh_d3d12_create_resource(our_allocator(base), &desc, NULL, &allocation);
    if (result != XH_OK)
        check_xh(result);
    into->allocation = allocation;
}

static place locate_resource(side *base, const slot *held)
{
    (void)base;
    const xh_allocation_info info = xh_get_info(held->allocation);
    const void *heap = xh_d3d12_heap(held->allocation);
    return (place){(uintptr_t)(heap ? heap : xh_d3d12_resource(held->allocation)), info.offset, info.size};
}

static side *open_ours_on_d3d12(const bench *run, const d3d12_device *device, style how)
{
    our_side *self = new_side(run, &(side_desc){.style = how}, sizeof *self, "crossheap");
    xh_d3d12_allocator_desc desc = d3d12_allocator_desc(device);
    desc.settings = prepare_our_side(self);
    check_xh(xh_d3d12_create_allocator(&desc, &self->allocator));
    self->base.locate = locate_resource;
    self->base.own_texture_sizes = true;
    if (how == STYLE_NATIVE)
        self->base.acquire = acquire_native;
    return &self->base;
}

static d3d12_device *open_device(void)
{
    d3d12_device *device = d3d12_open(NULL);
    if (!device)
        fail("no D3D12 device");
    for (size_t i = 0; i < VARIANTS; i++)
        native_formats[i] = xh_d3d12_format(texture_formats[i].portable);
    return device;
}

static void run_case(const bench *run, d3d12_device *const devices[2], style how, const recipe *work)
{
    static const char *const names[] = {
        [STYLE_PORTABLE] = "portable", [STYLE_NATIVE] = "native", [STYLE_SLICE] = "slice"};
    row result = {.backend = "d3d12", .peer = "runtime", .least_ratio = 1 / 1.25, .aside = how == STYLE_SLICE};
    if (!begin_case(run, &result.name, "%s/%s/%u", names[how], work->name, LIVE))
        return;
    trace steps = make_trace(run, &(trace_desc){.recipe = *work, .live = LIVE, .steps = churn_steps(run)});
    side *const sides[ROLES] = {
        [OURS] = open_ours_on_d3d12(run, devices[0], how), [DRIVER] = open_runtime(run, devices[1])};
    time_trace(run, sides, &steps, &result);
    result.theirs = result.driver;
    print_row(run, &result);
    close_side(sides[OURS]);
    close_side(sides[DRIVER]);
    free_trace(&steps);
}

static void measure_slice_memory(const bench *run, const d3d12_device *device)
{
    row result = {.backend = "d3d12", .peer = "asked", .unit = "MiB", .aside = true, .least_ratio = 1 / 1.3};
    if (!begin_case(run, &result.name, "slice memory/%u", LIVE))
        return;
    trace steps = make_trace(run, &(trace_desc){{.mix = MIX_SMALL}, LIVE, churn_steps(run)});
    side *ours = open_ours_on_d3d12(run, device, STYLE_SLICE);
    player self = new_player(ours, &steps);
    gauge asked = {0};
    play_gauged(&self, steps.count, &asked);
    result.ours = (double)ours->reserved.peak / MIB;
    result.theirs = (double)asked.peak / MIB;
    result.driver = 64.0 * KIB * LIVE / MIB;
    print_row(run, &result);
    finish_player(&self);
    close_side(ours);
    free_trace(&steps);
}

void bench_d3d12(const bench *run)
{
    const recipe small = {"small", MIX_SMALL}, textures = {"textures", MIX_TEXTURES};
    /* One each: vkd3d has fast addresses for only so many buffers, and the side that filled first would take them. */
    d3d12_device *const devices[2] = {open_device(), open_device()};
    run_case(run, devices, STYLE_PORTABLE, &small);
    run_case(run, devices, STYLE_PORTABLE, &textures);
    run_case(run, devices, STYLE_NATIVE, &(recipe){"phases", MIX_BOTH, .phases = true});
    run_case(run, devices, STYLE_SLICE, &small);
    measure_slice_memory(run, devices[0]);
    d3d12_close(devices[0]);
    d3d12_close(devices[1]);
}
