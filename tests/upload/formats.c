/* The portable formats: what a device supports, video planes, blocks that are not square, and castable textures. */
#include "upload/support/planes.h"
#include "upload/support/upload_fixture.h"

static bool has_format(fixture *r, xh_format format)
{
    xh_format_support support;
    assert_ok(xh_get_format_support(r->allocator, format, &support));
    return (support.usage & XH_TEXTURE_SAMPLED) != 0;
}

static bool can_create(fixture *r, xh_format format, xh_texture_usage usage, uint32_t samples)
{
    const xh_texture_desc desc = {.width = 24, .height = 20, .samples = samples, .format = format, .usage = usage};
    xh_allocation *texture = NULL;
    const xh_result result = xh_create_texture(r->allocator, &desc, NULL, &texture);
    if (result != XH_OK)
        assert_fails(result, XH_ERROR_UNSUPPORTED_FORMAT, xh_get_format_info(format)->name);
    xh_free(texture);
    return result == XH_OK;
}

static void the_query_says_what_creation_does(fixture *r)
{
    xh_format_support support;
    for (xh_format format = XH_FORMAT_R8_UNORM; format < XH_FORMAT_COUNT; format++) {
        assert_ok(xh_get_format_support(r->allocator, format, &support));
        for (xh_texture_usage usage = XH_TEXTURE_SAMPLED; usage <= XH_TEXTURE_DEPTH_STENCIL; usage *= 2)
            assert_int_equal(can_create(r, format, usage, 1), (support.usage & usage) != 0);
        const xh_texture_usage target = support.usage & (XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_DEPTH_STENCIL);
        assert_int_equal(support.sample_counts & 1, support.usage != 0);
        assert_int_equal(target != 0 && can_create(r, format, target, 4), (support.sample_counts & 4) != 0);
    }
    assert_ok(xh_get_format_support(r->allocator, XH_FORMAT_RGBA8_UNORM, &support));
    assert_int_equal(support.usage, XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET);
    assert_true(r->api == XH_API_VULKAN || !has_format(r, XH_FORMAT_ASTC_4X4_UNORM));
    assert_fails(xh_get_format_support(r->allocator, XH_FORMAT_COUNT, &support), XH_ERROR_UNSUPPORTED_FORMAT, "format");
    assert_fails(xh_get_format_support(NULL, XH_FORMAT_R8_UNORM, &support), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_get_format_support(r->allocator, XH_FORMAT_R8_UNORM, NULL), XH_ERROR_INVALID_ARGUMENT, "support");
}

/* Runs a test on the first adapter if that has the format, else on SwiftShader. */
static void run_with_format(fixture *r, xh_format format, void (*test)(fixture *r))
{
    if (has_format(r, format)) {
        test(r);
        return;
    }
    skip_unless(r->api == XH_API_VULKAN, "the runtime lacks the format; formats_d3d12.c simulates it");
    fixture *second = fixture_open((fixture_options){.api = XH_API_VULKAN, .second_adapter = true});
    test(second);
    fixture_close(second);
}

static void upload_frames(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    for (xh_format format = XH_FORMAT_NV12; format <= XH_FORMAT_P010 && has_format(r, format); format++) {
        const size_t luma = (size_t)1282 * 722 * xh_get_format_info(format)->block_bytes;
        xh_allocation *texture =
            fixture_texture(r, &(xh_texture_desc){.width = 1282, .height = 722, .format = format}, NULL);
        uint8_t *frame = random_bytes(format, luma * 3 / 2);
        uint8_t *actual = checked_calloc(3, luma);
        for (size_t i = 0; format == XH_FORMAT_P010 && i < luma * 3 / 2; i += 2)
            frame[i] &= 0xC0; /* the low six bits are padding */
        assert_ok(xh_upload_texture(d.uploader, texture, NULL, frame, luma * 3 / 2));
        assert_ok(xh_read_back_texture(d.uploader, texture, NULL, actual, luma));
        assert_ok(
            xh_read_back_texture(d.uploader, texture, &(xh_texture_transfer){.plane = 1}, actual + luma, luma / 2));
        assert_ok(xh_read_back_texture(d.uploader, texture, NULL, actual + luma * 3 / 2, luma * 3 / 2));
        finish_uploads(d.uploader);
        assert_same_bytes(actual, frame, luma * 3 / 2);
        assert_same_bytes(actual + luma * 3 / 2, frame, luma * 3 / 2);

        assert_fails(xh_upload_texture(d.uploader, texture, NULL, frame, luma + 1), XH_ERROR_INVALID_ARGUMENT,
                     "all planes");
        assert_fails(xh_upload_texture(d.uploader, texture, &(xh_texture_transfer){.plane = 2}, frame, luma / 2),
                     XH_ERROR_INVALID_ARGUMENT, "plane is 2");
        assert_fails(
            xh_upload_texture(d.uploader, texture, &(xh_texture_transfer){.plane = 1, .width = 1282}, frame, luma),
            XH_ERROR_OUT_OF_RANGE, "which has 641");
        xh_staging staging;
        assert_ok(xh_stage_texture(d.uploader, texture, &(xh_texture_transfer){.plane = 1, .y = 360}, &staging));
        memset(staging.data, 0x40, (size_t)staging.size);
        assert_ok(xh_commit_staging(&staging));
        assert_ok(xh_read_back_texture(d.uploader, texture, NULL, actual, luma * 3 / 2));
        finish_uploads(d.uploader);
        memset(frame + luma * 3 / 2 - luma / 722, 0x40, luma / 722);
        assert_same_bytes(actual, frame, luma * 3 / 2);
        free(actual);
        free(frame);
        xh_free(texture);
    }
    upload_fixture_close(&d);
}

static void a_video_frame_goes_whole_or_plane_by_plane(fixture *r)
{
    run_with_format(r, XH_FORMAT_NV12, upload_frames);
}

static void upload_astc(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    const xh_texture_desc desc = {.width = 20, .height = 20, .mips = XH_ALL_MIPS, .format = XH_FORMAT_ASTC_5X4_UNORM};
    model m = model_of(fixture_texture(r, &desc, NULL), 1);
    assert_int_equal(m.size, 16 * (4 * 5 + 2 * 3 + 1 * 2 + 1 + 1));
    assert_ok(xh_upload_texture(d.uploader, m.allocation, NULL, m.bytes, m.size));
    assert_fails(xh_upload_texture(d.uploader, m.allocation, &(xh_texture_transfer){.x = 4}, m.bytes, m.size),
                 XH_ERROR_INVALID_ARGUMENT, "whose width is 5");
    assert_fails(xh_upload_texture(d.uploader, m.allocation, &(xh_texture_transfer){.height = 5}, m.bytes, m.size),
                 XH_ERROR_INVALID_ARGUMENT, "whose height is 4");
    model_check(d.uploader, &m);
    expect_state(r, XH_STATE_READ);
    model_check_on_fixture(r, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void blocks_need_not_be_square(fixture *r)
{
    run_with_format(r, XH_FORMAT_ASTC_5X4_UNORM, upload_astc);
}

static void shapes_and_planes_that_a_format_lacks_are_refused(fixture *r)
{
    static const struct {
        xh_texture_desc desc;
        xh_result result;
        const char *field;
    } refusals[] = {
        {{.width = 15, .height = 16, .format = XH_FORMAT_NV12}, XH_ERROR_INVALID_ARGUMENT, "width is 15"},
        {{.width = 16, .height = 15, .format = XH_FORMAT_P010}, XH_ERROR_INVALID_ARGUMENT, "height is 15"},
        {{.width = 16, .height = 16, .mips = 2, .format = XH_FORMAT_NV12}, XH_ERROR_UNSUPPORTED_FORMAT, "one mip"},
        {{.width = 16, .height = 16, .depth = 2, .format = XH_FORMAT_NV12}, XH_ERROR_UNSUPPORTED_FORMAT, "2D"},
    };
    xh_allocation *texture = NULL;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        assert_fails(xh_create_texture(r->allocator, &refusals[i].desc, NULL, &texture), refusals[i].result,
                     refusals[i].field);
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    texture = fixture_texture(r, &(xh_texture_desc){.width = 1, .height = 1, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
    assert_fails(xh_upload_texture(d.uploader, texture, &(xh_texture_transfer){.plane = 1}, "RGBA", 4),
                 XH_ERROR_INVALID_ARGUMENT, "plane is 1");
    xh_free(texture);
    upload_fixture_close(&d);
}

/* On Vulkan the validation layer judges the view. */
static void view_as_srgb(fixture *r, xh_allocation *texture)
{
#if XH_VULKAN
    if (r->api == XH_API_VULKAN) {
        const VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                            .image = xh_vk_image(texture),
                                            .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                            .format = VK_FORMAT_R8G8B8A8_SRGB,
                                            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        VkImageView view = VK_NULL_HANDLE;
        assert_int_equal(r->vulkan->vk.vkCreateImageView(r->vulkan->device, &info, NULL, &view), VK_SUCCESS);
        r->vulkan->vk.vkDestroyImageView(r->vulkan->device, view, NULL);
    }
#endif
#if XH_D3D12
    if (r->api == XH_API_D3D12) {
        D3D12_RESOURCE_DESC desc;
        xh_d3d12_resource(texture)->lpVtbl->GetDesc(xh_d3d12_resource(texture), &desc);
        assert_int_equal(desc.Format, DXGI_FORMAT_R8G8B8A8_TYPELESS);
    }
#endif
}

static const xh_texture_desc castable = {
    .width = 33, .height = 17, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_CASTABLE};

static void a_castable_texture_can_be_viewed_as_srgb(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(fixture_texture(r, &castable, NULL), 1);
    assert_int_equal(m.desc.format, XH_FORMAT_RGBA8_UNORM);
    assert_int_equal(m.desc.usage, XH_TEXTURE_SAMPLED | XH_TEXTURE_CASTABLE);
    view_as_srgb(r, m.allocation);
    assert_ok(xh_set_texture_state(m.allocation, XH_STATE_UNDEFINED));
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);

    for (xh_format format = XH_FORMAT_R8_UNORM; format < XH_FORMAT_COUNT; format++)
        assert_int_equal(can_create(r, format, XH_TEXTURE_CASTABLE, 1), has_format(r, format));
}

static void a_castable_texture_stays_so_when_it_is_shared(fixture *r)
{
    skip_unless(r->runs_commands, "drm-shim exports no descriptor");
    fixture_need_exports(r);
    xh_allocation *texture = NULL;
    xh_allocation *imported = NULL;
    xh_share_record record;
    const xh_result result =
        xh_create_texture(r->allocator, &castable, &(xh_allocation_desc){.shared = true}, &texture);
    skip_unless(result != XH_ERROR_UNSUPPORTED, "this device shares no textures");
    assert_ok(result);
    assert_ok(xh_export(texture, &record));
    assert_true(record.castable);
    assert_ok(xh_import(r->allocator, &record, NULL, &imported));
    assert_int_equal(xh_get_texture_desc(imported).format, XH_FORMAT_RGBA8_UNORM);
    assert_int_equal(xh_get_texture_desc(imported).usage, XH_TEXTURE_SAMPLED | XH_TEXTURE_CASTABLE);
    view_as_srgb(r, imported);
    xh_close_record(&record);
    xh_free(imported);
    xh_free(texture);
}

FIXTURE_MAIN(FIXTURE_TEST(the_query_says_what_creation_does), FIXTURE_TEST(a_video_frame_goes_whole_or_plane_by_plane),
             VULKAN_TEST(blocks_need_not_be_square), FIXTURE_TEST(shapes_and_planes_that_a_format_lacks_are_refused),
             FIXTURE_TEST(a_castable_texture_can_be_viewed_as_srgb),
             FIXTURE_TEST(a_castable_texture_stays_so_when_it_is_shared))
