/* The native D3D12 calls on a real runtime. */
#include "support/d3d12_descs.h"
#include "support/fixture.h"

static xh_allocation *create(fixture *r, xh_d3d12_resource_desc resource, const xh_allocation_desc *desc)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_d3d12_create_resource(r->allocator, &resource, desc, &allocation));
    return allocation;
}

static void bytes_pass_through_every_heap_type(fixture *r)
{
    enum {
        SIZE = 70000
    };
    static const D3D12_HEAP_TYPE route[] = {D3D12_HEAP_TYPE_UPLOAD, D3D12_HEAP_TYPE_DEFAULT, D3D12_HEAP_TYPE_CUSTOM,
                                            XH_D3D12_HEAP_TYPE_GPU_UPLOAD, D3D12_HEAP_TYPE_READBACK};
    for (int committed = 0; committed < 2; committed++) {
        const xh_allocation_desc desc = {.placement = committed ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_SUBALLOCATED};
        xh_allocation *previous = NULL;
        for (size_t i = 0; i < COUNT_OF(route); i++) {
            if (!xh_d3d12_memory_types(r->allocator, route[i]))
                continue;
            xh_d3d12_resource_desc resource = native_buffer(SIZE);
            resource.heap_type = route[i];
            xh_allocation *buffer = create(r, resource, &desc);
            D3D12_HEAP_PROPERTIES properties;
            assert_int_equal(ID3D12Resource_GetHeapProperties(xh_d3d12_resource(buffer), &properties, NULL), S_OK);
            assert_int_equal(properties.Type, route[i]);
            assert_int_equal(xh_d3d12_heap(buffer) == NULL, committed);
            if (previous)
                fixture_copy_buffer(r, buffer, 0, previous, 0, SIZE);
            else
                fixture_fill(r, buffer, 1);
            xh_free(previous);
            previous = buffer;
        }
        fixture_check(r, previous, 1);
        xh_free(previous);
    }
}

static void small_native_textures_are_packed_and_keep_their_texels(fixture *r)
{
    xh_allocation *textures[24];
    for (uint32_t i = 0; i < COUNT_OF(textures); i++) {
        xh_d3d12_resource_desc resource = native_texture(8 + 2 * i, 0);
        resource.resource.MipLevels = 0;
        textures[i] = create(r, resource, NULL);
        fixture_fill(r, textures[i], i);
    }
    for (uint32_t i = 0; i < COUNT_OF(textures); i++) {
        D3D12_RESOURCE_DESC desc;
        ID3D12Resource_GetDesc(xh_d3d12_resource(textures[i]), &desc);
        assert_int_equal(desc.MipLevels, xh_get_texture_desc(textures[i]).mips);
        assert_int_equal(xh_get_info(textures[i]).size % desc.Alignment, 0);
        fixture_check(r, textures[i], i);
    }
    assert_true(xh_get_info(textures[0]).size < 64 * KIB);
    for (uint32_t i = 0; i < COUNT_OF(textures); i++)
        xh_free(textures[i]);
}

static void a_placed_target_starts_in_its_state_and_can_be_cleared(fixture *r)
{
    const D3D12_CLEAR_VALUE magenta = {.Format = DXGI_FORMAT_R8G8B8A8_UNORM, .Color = {1, 0, 1, 1}};
    xh_d3d12_resource_desc resource = native_texture(16, D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET);
    resource.clear_value = &magenta;
    resource.initial_state = r->d3d12_state = D3D12_RESOURCE_STATE_RENDER_TARGET;
    xh_allocation *target = create(r, resource, NULL);
    assert_true(xh_get_info(target).needs_clear);

    ID3D12DescriptorHeap *views = NULL;
    const D3D12_DESCRIPTOR_HEAP_DESC one_view = {.Type = D3D12_DESCRIPTOR_HEAP_TYPE_RTV, .NumDescriptors = 1};
    assert_int_equal(
        ID3D12Device_CreateDescriptorHeap(r->d3d12->device, &one_view, &IID_ID3D12DescriptorHeap, (void **)&views),
        S_OK);
    D3D12_CPU_DESCRIPTOR_HANDLE view;
    ID3D12DescriptorHeap_GetCPUDescriptorHandleForHeapStart(views, &view);
    ID3D12Device_CreateRenderTargetView(r->d3d12->device, xh_d3d12_resource(target), NULL, view);
    ID3D12GraphicsCommandList *commands = fixture_begin_d3d12(r);
    ID3D12GraphicsCommandList_ClearRenderTargetView(commands, view, magenta.Color, 0, NULL);
    fixture_submit(r);

    uint32_t texels[16 * 16];
    fixture_read_texture(r, target, (fixture_subresource){0}, texels);
    for (size_t i = 0; i < COUNT_OF(texels); i++)
        assert_int_equal(texels[i], 0xFFFF00FF);
    xh_com_release(views);
    xh_free(target);
}

static void resources_placed_in_bare_memory_see_its_bytes(fixture *r)
{
    const xh_d3d12_resource_desc whole = native_buffer(128 * KIB);
    const xh_d3d12_resource_desc half = native_buffer(64 * KIB);
    xh_requirements needs;
    assert_ok(xh_d3d12_get_requirements(r->allocator, &whole, &needs));
    xh_allocation *neighbour = fixture_buffer(r, 64 * KIB, 0, NULL);
    fixture_fill(r, neighbour, 1);
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(r->allocator, &needs, NULL, &memory));
    assert_null(xh_d3d12_resource(memory));

    fixture_resource written = {.offset = 64 * KIB, .size = 64 * KIB};
    fixture_resource read = {.size = 64 * KIB};
    assert_ok(xh_d3d12_place_resource(memory, 0, &whole, &written.resource));
    assert_ok(xh_d3d12_place_resource(memory, 64 * KIB, &half, &read.resource));
    fixture_fill_native(r, &written, 2);
    fixture_check_native(r, &read, 2);
    fixture_check(r, neighbour, 1);
    xh_com_release(read.resource);
    xh_com_release(written.resource);
    xh_free(memory);
    xh_free(neighbour);
}

static void a_native_pool_makes_heaps_of_its_type(fixture *r)
{
    xh_pool *pool = NULL;
    const xh_d3d12_pool_desc native = {.heap_type = D3D12_HEAP_TYPE_UPLOAD,
                                       .heap_flags = D3D12_HEAP_FLAG_ALLOW_ONLY_BUFFERS};
    assert_ok(xh_d3d12_create_pool(r->allocator, &(xh_pool_desc){.block_size = MIB}, &native, &pool));
    xh_allocation *buffer = fixture_buffer(r, KIB, XH_BUFFER_UNIFORM, &(xh_allocation_desc){.pool = pool});
    D3D12_HEAP_DESC heap;
    ID3D12Heap_GetDesc(xh_d3d12_heap(buffer), &heap);
    assert_true(heap.Properties.Type == D3D12_HEAP_TYPE_UPLOAD && heap.SizeInBytes == MIB);
    assert_true(xh_get_info(buffer).mappable);
    xh_free(buffer);
    assert_ok(xh_destroy_pool(pool));
}

static void the_device_alone_is_enough(fixture *r)
{
    xh_allocator *allocator = NULL;
    assert_fails(xh_d3d12_create_allocator(&(xh_d3d12_allocator_desc){0}, &allocator), XH_ERROR_INVALID_ARGUMENT,
                 "device");
    assert_ok(xh_d3d12_create_allocator(&(xh_d3d12_allocator_desc){.device = r->d3d12->device}, &allocator));
    const xh_device_info *info = xh_get_device_info(allocator);
    if (XH_ON_VKD3D || info->has_budget) /* native vkd3d-proton does not tell it */
        assert_string_not_equal(info->name, "Direct3D 12 device");
    assert_int_equal(info->has_budget, under_wine() || on_windows_itself());
    if (info->has_budget)
        assert_true(xh_get_budget(allocator, 0).budget > 0 && info->heaps[0].size > 0);
    assert_int_equal(xh_destroy_allocator(allocator), 0);
}

static void formats_convert_both_ways(fixture *r)
{
    (void)r;
    for (xh_format format = 1; format <= XH_FORMAT_P010; format++)
        assert_int_equal(xh_d3d12_portable_format(xh_d3d12_format(format)), format);
    assert_int_equal(xh_d3d12_format(XH_FORMAT_BGRA8_SRGB), DXGI_FORMAT_B8G8R8A8_UNORM_SRGB);
    assert_int_equal(xh_d3d12_format(XH_FORMAT_COUNT), DXGI_FORMAT_UNKNOWN);
    assert_int_equal(xh_d3d12_portable_format(DXGI_FORMAT_YUY2), XH_FORMAT_UNKNOWN);
    assert_int_equal(xh_d3d12_format(XH_FORMAT_ASTC_4X4_UNORM), DXGI_FORMAT_UNKNOWN);
    assert_int_equal(xh_d3d12_portable_format(DXGI_FORMAT_FORCE_UINT), XH_FORMAT_UNKNOWN);
}

#define REFUSED(start, change, result, field)                                                                          \
    do {                                                                                                               \
        xh_d3d12_resource_desc d = (start);                                                                            \
        xh_allocation *none = NULL;                                                                                    \
        (change);                                                                                                      \
        assert_fails(xh_d3d12_create_resource(r->allocator, &d, NULL, &none), (result), (field));                      \
    } while (0)

static void a_bad_description_names_its_field(fixture *r)
{
    const xh_result invalid = XH_ERROR_INVALID_ARGUMENT;
    const xh_d3d12_resource_desc buffer = native_buffer(KIB);
    const xh_d3d12_resource_desc texture = native_texture(64, 0);
    const D3D12_CLEAR_VALUE clear = {.Format = DXGI_FORMAT_R8G8B8A8_UNORM};
    REFUSED(buffer, d.resource.Width = 0, invalid, "Width");
    REFUSED(buffer, d.resource.Dimension = D3D12_RESOURCE_DIMENSION_UNKNOWN, invalid, "Dimension");
    REFUSED(buffer, d.resource.MipLevels = 0, invalid, "MipLevels");
    REFUSED(buffer, d.resource.SampleDesc.Count = 0, invalid, "SampleDesc");
    REFUSED(buffer, d.resource.Format = DXGI_FORMAT_R8_UINT, invalid, "Format");
    REFUSED(buffer, d.resource.Layout = D3D12_TEXTURE_LAYOUT_UNKNOWN, invalid, "Layout");
    REFUSED(buffer, d.resource.Alignment = 256, invalid, "Alignment");
    REFUSED(buffer, d.resource.Flags = D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS, invalid, "Flags");
    REFUSED(buffer, d.initial_layout = D3D12_BARRIER_LAYOUT_COPY_DEST, invalid, "initial_layout");
    REFUSED(buffer, d.clear_value = &clear, invalid, "clear_value");
    REFUSED(buffer, d.heap_type = (D3D12_HEAP_TYPE)7, invalid, "heap_type");
    REFUSED(texture, d.resource.Width = UINT64_C(1) << 32, XH_ERROR_TOO_LARGE, "Width");
    REFUSED(texture, d.resource.Height = 20000, XH_ERROR_TOO_LARGE, "height");
    REFUSED(texture, d.resource.DepthOrArraySize = 0, invalid, "DepthOrArraySize");
    REFUSED(texture, d.resource.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE1D, invalid, "Height");
    REFUSED(texture, d.resource.MipLevels = 8, invalid, "MipLevels");
    REFUSED(texture, d.resource.Format = DXGI_FORMAT_UNKNOWN, invalid, "Format");
    REFUSED(texture, d.resource.Format = (DXGI_FORMAT)250, XH_ERROR_UNSUPPORTED_FORMAT, "250");
    REFUSED(texture, d.resource.SampleDesc.Count = 3, invalid, "SampleDesc");
    REFUSED(texture, d.resource.SampleDesc.Count = 4, invalid, "SampleDesc");
    REFUSED(texture, d.resource.Alignment = 4 * MIB, invalid, "Alignment");
    REFUSED(texture, d.clear_value = &clear, invalid, "clear_value");
    REFUSED(texture, d.castable_format_count = 1, invalid, "castable_formats");

    xh_allocation *none = NULL;
    assert_fails(xh_d3d12_create_resource(r->allocator, NULL, NULL, &none), invalid, "resource");
    assert_fails(
        xh_d3d12_create_resource(r->allocator, &buffer, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE}, &none),
        XH_ERROR_CONFLICT, "");
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 0);
}

static void objects_of_a_vulkan_allocator_are_refused(fixture *r)
{
    const xh_d3d12_resource_desc buffer = native_buffer(KIB);
    xh_allocation *foreign = fixture_buffer(r, KIB, 0, &(xh_allocation_desc){.can_alias = true});
    xh_allocation *none = NULL;
    ID3D12Resource *placed = NULL;
    xh_requirements needs;
    xh_pool *pool = NULL;
    assert_fails(xh_d3d12_create_resource(r->allocator, &buffer, NULL, &none), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_d3d12_get_requirements(r->allocator, &buffer, &needs), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_d3d12_place_resource(foreign, 0, &buffer, &placed), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_d3d12_create_pool(r->allocator, &(xh_pool_desc){0}, &(xh_d3d12_pool_desc){0}, &pool),
                 XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_true(!xh_d3d12_resource(foreign) && !xh_d3d12_heap(foreign) && !xh_d3d12_get_capabilities(r->allocator));
    assert_int_equal(xh_d3d12_memory_types(r->allocator, D3D12_HEAP_TYPE_DEFAULT), 0);
    xh_free(foreign);
}

FIXTURE_MAIN(D3D12_TEST(bytes_pass_through_every_heap_type),
             D3D12_TEST(small_native_textures_are_packed_and_keep_their_texels),
             D3D12_TEST(a_placed_target_starts_in_its_state_and_can_be_cleared),
             D3D12_TEST(resources_placed_in_bare_memory_see_its_bytes),
             D3D12_TEST(a_native_pool_makes_heaps_of_its_type), D3D12_TEST(the_device_alone_is_enough),
             D3D12_TEST(formats_convert_both_ways), D3D12_TEST(a_bad_description_names_its_field),
             VULKAN_TEST(objects_of_a_vulkan_allocator_are_refused))
