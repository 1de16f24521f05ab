/* D3D12's own descriptions, placed resources in bare memory, and tiles for reserved resources. */
#define COBJMACROS
#include "support/checks.h"

#define UNIT (64 * KIB)

static xh_d3d12_resource_desc buffer_desc(uint64_t size)
{
    return (xh_d3d12_resource_desc){.resource = {.Dimension = D3D12_RESOURCE_DIMENSION_BUFFER,
                                                 .Width = size,
                                                 .Height = 1,
                                                 .DepthOrArraySize = 1,
                                                 .MipLevels = 1,
                                                 .SampleDesc = {.Count = 1},
                                                 .Layout = D3D12_TEXTURE_LAYOUT_ROW_MAJOR}};
}

static xh_d3d12_resource_desc texture_desc(uint32_t side, D3D12_RESOURCE_FLAGS flags)
{
    return (xh_d3d12_resource_desc){.resource = {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                                 .Width = side,
                                                 .Height = side,
                                                 .DepthOrArraySize = 1,
                                                 .MipLevels = 1,
                                                 .Format = DXGI_FORMAT_R8G8B8A8_UNORM,
                                                 .SampleDesc = {.Count = 1},
                                                 .Flags = flags}};
}

static xh_allocation *create(const fixture *r, const xh_d3d12_resource_desc *resource, xh_placement placement)
{
    xh_allocation *allocation;
    assert_ok(
        xh_d3d12_create_resource(r->allocator, resource, &(xh_allocation_desc){.placement = placement}, &allocation));
    return allocation;
}

static void native_descriptions_give_placed_and_committed_resources(fixture *r)
{
    xh_d3d12_resource_desc descs[] = {buffer_desc(3000), texture_desc(40, D3D12_RESOURCE_FLAG_NONE)};
    descs[1].resource.MipLevels = 0; /* D3D12's way to ask for all */
    xh_allocation *all[4];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = create(r, &descs[i % 2], i < 2 ? XH_PLACEMENT_SUBALLOCATED : XH_PLACEMENT_DEDICATED);
        assert_int_equal(xh_d3d12_heap(all[i]) != NULL, i < 2);
        D3D12_RESOURCE_DESC actual;
        xh_d3d12_resource(all[i])->lpVtbl->GetDesc(xh_d3d12_resource(all[i]), &actual);
        assert_int_equal(actual.Width, descs[i % 2].resource.Width);
        fixture_fill(r, all[i], i);
    }
    assert_int_equal(xh_get_texture_desc(all[1]).mips, 6);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        fixture_check(r, all[i], i);
    free_all(all, COUNT_OF(all));
}

static void a_heap_type_decides_the_memory(fixture *r)
{
    xh_d3d12_resource_desc desc = buffer_desc(500);
    desc.heap_type = D3D12_HEAP_TYPE_UPLOAD;
    xh_allocation *upload = create(r, &desc, XH_PLACEMENT_AUTO);
    desc.heap_type = D3D12_HEAP_TYPE_READBACK;
    xh_allocation *readback = create(r, &desc, XH_PLACEMENT_AUTO);
    assert_true(xh_d3d12_memory_types(r->allocator, desc.heap_type) >> xh_get_info(readback).memory_type & 1);
    assert_true(xh_get_info(upload).mappable && xh_get_info(readback).mappable);
    fixture_fill(r, upload, 8);
    fixture_copy_buffer(r, readback, 0, upload, 0, 500);
    fixture_check(r, readback, 8);
    xh_free(readback);
    xh_free(upload);
}

static void a_placed_target_says_that_it_needs_a_clear(fixture *r)
{
    xh_d3d12_resource_desc desc = texture_desc(64, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    desc.initial_state = r->d3d12_state = D3D12_RESOURCE_STATE_RENDER_TARGET;
    desc.clear_value = &(D3D12_CLEAR_VALUE){.Format = desc.resource.Format, .Color = {0, 0, 0, 1}};
    const xh_d3d12_resource_desc sampled = texture_desc(64, D3D12_RESOURCE_FLAG_NONE);
    xh_allocation *all[] = {create(r, &desc, XH_PLACEMENT_SUBALLOCATED), create(r, &desc, XH_PLACEMENT_DEDICATED),
                            create(r, &sampled, XH_PLACEMENT_SUBALLOCATED)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_int_equal(xh_get_info(all[i]).needs_clear, i == 0);
    fixture_fill(r, all[0], 1);
    fixture_check(r, all[0], 1);
    free_all(all, COUNT_OF(all));
}

static void the_callers_resources_are_placed_in_bare_memory(fixture *r)
{
    const xh_d3d12_resource_desc descs[] = {buffer_desc(777), texture_desc(200, D3D12_RESOURCE_FLAG_NONE)};
    fixture_resource shapes[] = {{.size = 777}, {.texture = {200, 200, 1, 1, 1, 1, XH_FORMAT_RGBA8_UNORM}}};
    for (size_t i = 0; i < COUNT_OF(descs); i++) {
        xh_requirements needs;
        assert_ok(xh_d3d12_get_requirements(r->allocator, &descs[i], &needs));
        const uint64_t step = (needs.size + needs.alignment - 1) / needs.alignment * needs.alignment;
        needs.size += step;
        xh_allocation *memory;
        assert_ok(xh_allocate(r->allocator, &needs, NULL, &memory));
        assert_null(xh_d3d12_resource(memory));

        fixture_resource placed[] = {shapes[i], shapes[i]};
        assert_fails(xh_d3d12_place_resource(memory, 2 * step, &descs[i], &placed[0].resource), XH_ERROR_OUT_OF_RANGE,
                     "offset");
        assert_fails(xh_d3d12_place_resource(memory, 1, &descs[i], &placed[0].resource), XH_ERROR_INVALID_ARGUMENT,
                     "offset");
        for (size_t j = 0; j < 2; j++) {
            assert_ok(xh_d3d12_place_resource(memory, j * step, &descs[i], &placed[j].resource));
            fixture_fill_native(r, &placed[j], j);
        }
        for (size_t j = 0; j < 2; j++) {
            fixture_check_native(r, &placed[j], j);
            assert_int_equal(ID3D12Resource_Release(placed[j].resource), 0);
        }
        xh_free(memory);
    }
}

static void bad_descriptions_are_refused(fixture *r)
{
    xh_allocation *output;
    xh_d3d12_resource_desc desc = buffer_desc(0);
    assert_fails(xh_d3d12_create_resource(r->allocator, &desc, NULL, &output), XH_ERROR_INVALID_ARGUMENT, "Width");
    desc = buffer_desc(UINT64_MAX);
    assert_fails(xh_d3d12_create_resource(r->allocator, &desc, NULL, &output), XH_ERROR_TOO_LARGE, "");
    desc = texture_desc(1U << 20, D3D12_RESOURCE_FLAG_NONE);
    assert_fails(xh_d3d12_create_resource(r->allocator, &desc, NULL, &output), XH_ERROR_TOO_LARGE, "");
    desc = texture_desc(4, D3D12_RESOURCE_FLAG_NONE);
    desc.heap_flags = D3D12_HEAP_FLAG_SHARED;
    const xh_allocation_desc placed = {.placement = XH_PLACEMENT_SUBALLOCATED};
    assert_fails(xh_d3d12_create_resource(r->allocator, &desc, &placed, &output), XH_ERROR_CONFLICT, "");
    assert_fails(xh_d3d12_create_resource(r->allocator, NULL, NULL, &output), XH_ERROR_INVALID_ARGUMENT, "resource");
    assert_int_equal(all_counts(r).block_count, 0);
}

static ULONG references_to(ID3D12Device *device)
{
    ID3D12Device_AddRef(device);
    return ID3D12Device_Release(device);
}

static void every_reference_to_the_device_is_given_back(fixture *r)
{
    const ULONG before = references_to(r->d3d12->device);
    xh_allocator *other;
    assert_ok(fixture_create_allocator(r, NULL, &other));
    for (xh_placement placement = XH_PLACEMENT_SUBALLOCATED; placement <= XH_PLACEMENT_SLICE; placement++) {
        xh_allocation *leaked;
        assert_ok(xh_create_buffer(other, &(xh_buffer_desc){.size = KIB}, &(xh_allocation_desc){.placement = placement},
                                   &leaked));
    }
    assert_int_equal(xh_destroy_allocator(other), 3);
    assert_int_equal(references_to(r->d3d12->device), before);
}

static void formats_map_both_ways(fixture *r)
{
    (void)r;
    for (xh_format format = XH_FORMAT_R8_UNORM; format <= XH_FORMAT_P010; format++)
        assert_int_equal(xh_d3d12_portable_format(xh_d3d12_format(format)), format);
    assert_int_equal(xh_d3d12_format(XH_FORMAT_RG11B10_FLOAT), DXGI_FORMAT_R11G11B10_FLOAT);
    assert_int_equal(xh_d3d12_format(XH_FORMAT_COUNT), DXGI_FORMAT_UNKNOWN);
}

/* vkd3d reports the tier of its Vulkan device, yet its UpdateTileMappings does nothing. */
static bool maps_tiles(const fixture *r)
{
    D3D12_FEATURE_DATA_D3D12_OPTIONS options = {0};
    ID3D12Device_CheckFeatureSupport(r->d3d12->device, D3D12_FEATURE_D3D12_OPTIONS, &options, sizeof options);
    return on_windows_itself() && options.TiledResourcesTier != D3D12_TILED_RESOURCES_TIER_NOT_SUPPORTED;
}

static void a_reserved_buffer_lives_in_pages(fixture *r)
{
    skip_unless(maps_tiles(r), "the runtime cannot map tiles");
    xh_allocation *pages[8];
    const xh_requirements page = {.size = UNIT, .alignment = UNIT, .contents = XH_CONTENTS_BUFFERS};
    assert_ok(xh_allocate_pages(r->allocator, &page, NULL, COUNT_OF(pages), pages));
    fixture_resource reserved = {.size = COUNT_OF(pages) * UNIT};
    const xh_d3d12_resource_desc desc = buffer_desc(reserved.size);
    assert_true(
        SUCCEEDED(ID3D12Device_CreateReservedResource(r->d3d12->device, &desc.resource, D3D12_RESOURCE_STATE_COMMON,
                                                      NULL, &IID_ID3D12Resource, (void **)&reserved.resource)));
    for (UINT i = 0; i < COUNT_OF(pages); i++) {
        const UINT first_tile = (UINT)(xh_get_info(pages[i]).offset / UNIT), one = 1;
        const D3D12_TILED_RESOURCE_COORDINATE tile = {.X = (UINT)COUNT_OF(pages) - 1 - i};
        const D3D12_TILE_REGION_SIZE region = {.NumTiles = 1};
        ID3D12CommandQueue_UpdateTileMappings(r->d3d12->queue, reserved.resource, 1, &tile, &region,
                                              xh_d3d12_heap(pages[i]), 1, NULL, &first_tile, &one,
                                              D3D12_TILE_MAPPING_FLAG_NONE);
    }
    fixture_fill_native(r, &reserved, 1);
    fixture_check_native(r, &reserved, 1);
    d3d12_release(reserved.resource);
    free_all(pages, COUNT_OF(pages));
}

/* An object that a resource keeps as private data, and that frees another allocation when the resource lets go. */
typedef struct dependant {
    IUnknown unknown;
    xh_allocator *allocator;
    xh_allocation *allocation;
} dependant;

static ULONG STDMETHODCALLTYPE hold_dependant(IUnknown *self)
{
    (void)self;
    return 1;
}

static ULONG STDMETHODCALLTYPE release_dependant(IUnknown *unknown)
{
    dependant *self = (dependant *)unknown;
    xh_free(self->allocation);
    self->allocation = NULL;
    xh_trim(self->allocator);
    return 0;
}

static void the_end_of_a_resource_may_call_the_allocator(fixture *r)
{
    enum {
        CROWD = 4300,
        FREED = 6
    };
    static const GUID key = {0x6a1f0c52, 0x93be, 0x4d07, {0x8c, 0x41, 0x2e, 0x5d, 0x70, 0xb9, 0x13, 0xa6}};
    IUnknownVtbl methods = {.AddRef = hold_dependant, .Release = release_dependant};
    const xh_d3d12_resource_desc desc = buffer_desc(256);
    xh_allocation **crowd = checked_calloc(CROWD, sizeof *crowd);
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = create(r, &desc, XH_PLACEMENT_AUTO);
    for (size_t i = 0; i < FREED; i += 2) {
        dependant other = {{&methods}, r->allocator, create(r, &desc, XH_PLACEMENT_AUTO)};
        assert_int_equal(ID3D12Resource_SetPrivateDataInterface(xh_d3d12_resource(crowd[i]), &key, &other.unknown),
                         S_OK);
        xh_free(crowd[i]);
        /* Either a later free or the trim ends it. */
        if (i != 0)
            xh_free(crowd[i + 1]);
        xh_trim(r->allocator);
        assert_null(other.allocation);
    }
    xh_free(crowd[1]);
    free_all(crowd + FREED, CROWD - FREED);
    free(crowd);
}

FIXTURE_MAIN(D3D12_TEST(the_end_of_a_resource_may_call_the_allocator),
             D3D12_TEST(native_descriptions_give_placed_and_committed_resources),
             D3D12_TEST(a_heap_type_decides_the_memory), D3D12_TEST(a_placed_target_says_that_it_needs_a_clear),
             D3D12_TEST(the_callers_resources_are_placed_in_bare_memory), D3D12_TEST(bad_descriptions_are_refused),
             D3D12_TEST(every_reference_to_the_device_is_given_back), D3D12_TEST(formats_map_both_ways),
             D3D12_TEST(a_reserved_buffer_lives_in_pages))
