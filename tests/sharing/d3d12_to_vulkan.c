/* D3D12's own descriptions, on a real runtime. */
#define COBJMACROS
#include "support/side.h"

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc picture = {45, 23, 1, 1, 1, 1, XH_FORMAT_RGBA8_UNORM, XH_TEXTURE_SAMPLED, XH_DIMENSION_2D};
static const D3D12_RESOURCE_DESC plain = {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                                          .Width = 45,
                                          .Height = 23,
                                          .DepthOrArraySize = 1,
                                          .MipLevels = 1,
                                          .Format = DXGI_FORMAT_R8G8B8A8_UNORM,
                                          .SampleDesc = {1, 0}};

static void a_typeless_target_arrives_as_a_mutable_image(fixture *r)
{
    fixture *other = open_vulkan();
    xh_d3d12_resource_desc native = {.resource = plain, .heap_flags = D3D12_HEAP_FLAG_SHARED};
    native.resource.Format = DXGI_FORMAT_R8G8B8A8_TYPELESS;
    native.resource.Flags = D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS;
    xh_allocation *texture = NULL, *view = NULL, *twin = NULL;
    assert_ok(xh_d3d12_create_resource(r->allocator, &native, NULL, &texture));
    assert_null(xh_d3d12_heap(texture));
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    assert_true(record.castable && record.texture.format == XH_FORMAT_RGBA8_UNORM);
    assert_ok(xh_import(other->allocator, &record, NULL, &view));
    assert_ok(xh_import(r->allocator, &record, NULL, &twin));
    xh_close_record(&record);
    D3D12_RESOURCE_DESC seen;
    ID3D12Resource_GetDesc(xh_d3d12_resource(twin), &seen);
    assert_true(seen.Format == native.resource.Format && seen.Flags == native.resource.Flags);

    side first, second;
    open_sides(r, other, &first, &second);
    fixture_fill(other, view, 6);
    release_from(&second, view, XH_STATE_COMMON, 1);
    acquire_into(&first, texture, XH_STATE_COMMON, 1);
    fixture_check_native(r, &(fixture_resource){.resource = xh_d3d12_resource(texture), .texture = picture}, 6);
    close_side(&first), close_side(&second);
    xh_free(texture), xh_free(view), xh_free(twin);
    fixture_close(other);
}

static void a_second_d3d12_device_opens_it(fixture *r)
{
    fixture *other = fixture_open((fixture_options){.api = XH_API_D3D12});
    xh_allocation *texture = NULL, *view = NULL;
    assert_ok(xh_create_texture_pair(r->allocator, other->allocator, &picture, NULL, &texture, &view));
    side first, second;
    open_sides(r, other, &first, &second);
    assert_int_equal(xh_d3d12_fence(first.fence) != NULL, !shares_through_vulkan(r));
    send_contents(&second, view, &first, texture);
    send_contents(&first, texture, &second, view);
    close_side(&first), close_side(&second);
    xh_free(texture), xh_free(view);
    fixture_close(other);
}

static void a_reference_keeps_the_resource_past_its_allocator(fixture *r)
{
    xh_allocator *allocator = NULL;
    xh_allocation *texture = NULL;
    assert_ok(fixture_create_allocator(r, NULL, &allocator));
    assert_ok(xh_create_texture(allocator, &picture, &shared, &texture));
    const fixture_resource held = {.resource = xh_d3d12_resource(texture), .texture = picture};
    ID3D12Resource_AddRef(held.resource);
    fixture_fill_native(r, &held, 5);
    xh_free(texture);
    assert_int_equal(xh_destroy_allocator(allocator), 0);
    fixture_check_native(r, &held, 5);
    assert_int_equal(ID3D12Resource_Release(held.resource), 0);
}

static void only_committed_device_memory_is_shared(fixture *r)
{
    xh_allocation *none = NULL;
    xh_d3d12_resource_desc native = {.resource = plain, .heap_flags = D3D12_HEAP_FLAG_SHARED};
    assert_fails(xh_d3d12_create_resource(r->allocator, &native,
                                          &(xh_allocation_desc){.placement = XH_PLACEMENT_SUBALLOCATED}, &none),
                 XH_ERROR_CONFLICT, "committed");
    assert_fails(
        xh_allocate(r->allocator, &(xh_requirements){.size = MIB, .contents = XH_CONTENTS_TEXTURES}, &shared, &none),
        XH_ERROR_CONFLICT, "committed");
    native.heap_type = D3D12_HEAP_TYPE_CUSTOM;
    assert_fails(xh_d3d12_create_resource(r->allocator, &native, NULL, &none), XH_ERROR_CONFLICT, "CPU");
    const xh_allocation_desc visible = {.shared = true, .required = XH_MEMORY_HOST_VISIBLE};
    assert_fails(xh_create_texture(r->allocator, &picture, &visible, &none), XH_ERROR_CONFLICT, "CPU");
    const xh_allocation_desc written = {.shared = true, .access = XH_ACCESS_WRITE};
    if (!shares_through_vulkan(r))
        assert_fails(xh_create_buffer(r->allocator, &(xh_buffer_desc){.size = 64}, &written, &none), XH_ERROR_CONFLICT,
                     "CPU");
    native = (xh_d3d12_resource_desc){.resource = plain};
    native.resource.Layout = D3D12_TEXTURE_LAYOUT_64KB_UNDEFINED_SWIZZLE;
    assert_fails(xh_d3d12_create_resource(r->allocator, &native, &shared, &none), XH_ERROR_UNSUPPORTED, "Layout");
}

static void an_image_that_d3d12_cannot_use_is_refused(fixture *r)
{
    fixture *other = open_vulkan();
    const VkImageCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                    .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R8G8B8A8_UNORM,
                                    .extent = {8, 8, 1},
                                    .mipLevels = 1,
                                    .arrayLayers = 1,
                                    .samples = VK_SAMPLE_COUNT_1_BIT,
                                    .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    xh_allocation *image = NULL, *view = NULL;
    assert_ok(xh_vk_create_image(other->allocator, &info, &shared, &image));
    assert_fails(xh_share(image, r->allocator, &view), XH_ERROR_UNSUPPORTED,
                 shares_through_vulkan(r) ? "usage" : "create it on the D3D12 side");
    xh_free(image);
    fixture_close(other);
}

static void a_record_must_fit_the_opened_resource(fixture *r)
{
    xh_allocation *texture = fixture_texture(r, &picture, &shared), *view = NULL;
    xh_share_record record;
    assert_ok(xh_export(texture, &record));
    xh_share_record lie = record;
    lie.d3d12.flags |= D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET;
    assert_int_equal(xh_import(r->allocator, &lie, NULL, &view),
                     shares_through_vulkan(r) ? XH_ERROR_UNSUPPORTED : XH_ERROR_INVALID_RECORD);
    lie = record, lie.d3d12.format = DXGI_FORMAT_R16_FLOAT, lie.texture.format = XH_FORMAT_R16_FLOAT;
    assert_fails(xh_import(r->allocator, &lie, NULL, &view), XH_ERROR_INVALID_RECORD, "format");
    lie = record, lie.texture.width = 4000;
    assert_int_equal(xh_import(r->allocator, &lie, NULL, &view),
                     shares_through_vulkan(r) ? XH_ERROR_OUT_OF_RANGE : XH_ERROR_INVALID_RECORD);
    xh_close_record(&record);
    xh_free(texture);
}

SHARING_MAIN(D3D12_TEST(a_typeless_target_arrives_as_a_mutable_image), D3D12_TEST(a_second_d3d12_device_opens_it),
             D3D12_TEST(a_reference_keeps_the_resource_past_its_allocator),
             D3D12_TEST(only_committed_device_memory_is_shared), D3D12_TEST(an_image_that_d3d12_cannot_use_is_refused),
             D3D12_TEST(a_record_must_fit_the_opened_resource))
