/* Random data through every format and shape. The fixture's own copies check each direction apart from the other. */
#include "support/known_messages.h"
#include "upload/support/upload_fixture.h"
#include "upload/support/workout.h"

static const xh_texture_desc shapes[] = {
    {.width = 52, .height = 28, .mips = XH_ALL_MIPS},
    {.width = 12, .height = 20, .layers = 3, .mips = 2},
    {.width = 12, .height = 12, .dimension = XH_DIMENSION_CUBE, .mips = 2},
    {.width = 20, .height = 12, .depth = 5, .mips = 3},
    {.width = 37, .dimension = XH_DIMENSION_1D, .layers = 2, .mips = 2},
};

/* Null if the device lacks the format, or lacks it in this shape. */
static xh_allocation *try_texture(fixture *r, xh_texture_desc desc, xh_format format)
{
    const xh_format_info *info = xh_get_format_info(format);
    if ((info->has_depth && desc.depth > 1) || ((info->has_depth || info->block_side > 1) && desc.height == 0))
        return NULL;
    if (format == XH_FORMAT_NV12 || format == XH_FORMAT_P010) /* which have no mips */
        return NULL;
    desc.format = format;
    desc.usage = info->has_depth ? XH_TEXTURE_DEPTH_STENCIL : XH_TEXTURE_SAMPLED;
    xh_allocation *texture = NULL;
    const xh_result result = xh_create_texture(r->allocator, &desc, NULL, &texture);
    if (result != XH_ERROR_UNSUPPORTED_FORMAT)
        assert_ok(result);
    return texture;
}

static bool has_bc(fixture *r)
{
    xh_allocation *texture = try_texture(r, shapes[0], XH_FORMAT_BC1_UNORM);
    xh_free(texture);
    return texture != NULL;
}

static void every_format_in_every_shape_comes_back(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    size_t tried = 0;
    for (int format = XH_FORMAT_UNKNOWN + 1; format < XH_FORMAT_COUNT; format++) {
        const xh_format_info *info = xh_get_format_info((xh_format)format);
        for (size_t shape = 0; shape < COUNT_OF(shapes) && !info->has_stencil; shape++) {
            xh_allocation *texture = try_texture(r, shapes[shape], (xh_format)format);
            if (texture == NULL)
                continue;
            model m = model_of(texture, tried++);
            assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
            model_check(d.uploader, &m);
            expect_state(r, info->has_depth ? XH_STATE_DEPTH_WRITE : XH_STATE_READ);
            if (shape == (size_t)format % COUNT_OF(shapes) || info->has_depth || info->block_side > 1)
                model_check_on_fixture(r, &m);
            model_free(&m);
        }
    }
    assert_true(tried >= 200);
    upload_fixture_close(&d);
}

static void depth_and_stencil_planes_keep_apart(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_result result = XH_OK;
    size_t tried = 0;
    for (int format = XH_FORMAT_D24_UNORM_S8_UINT; format <= XH_FORMAT_D32_FLOAT_S8_UINT; format++) {
        xh_allocation *texture = try_texture(r, shapes[1], (xh_format)format);
        if (texture == NULL)
            continue;
        model depth = model_of(texture, 1);
        model stencil = model_of_stencil(texture, 2);
        result = model_upload(d.uploader, &depth, XH_STATE_UNDEFINED, XH_STATE_COMMON);
        if (result == XH_OK) {
            finish_uploads(d.uploader);
            assert_ok(model_upload(d.uploader, &stencil, XH_STATE_AUTO, XH_STATE_AUTO));
            model_check(d.uploader, &depth);
            model_check(d.uploader, &stencil);
            model_check_on_fixture(r, &stencil);
        } else {
            assert_int_equal(r->api, XH_API_D3D12);
            assert_fails(result, XH_ERROR_UNSUPPORTED_FORMAT, "planes");
        }
        free(stencil.bytes);
        model_free(&depth);
        tried++;
    }
    upload_fixture_close(&d);
    assert_true(tried > 0);
    skip_unless(result == XH_OK, "vkd3d has no planes in its depth-stencil textures");
}

static void a_readback_gives_what_the_callers_own_copy_wrote(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(
        fixture_texture(r, &(xh_texture_desc){.width = 61, .height = 35, .format = XH_FORMAT_RG8_UNORM}, NULL), 3);
    fixture_write_texture(r, m.allocation, (fixture_subresource){0}, m.bytes);
    uint8_t *actual = checked_calloc(1, m.size);
    assert_ok(xh_read_back_texture(d.uploader, m.allocation, &(xh_texture_transfer){.before = XH_STATE_COMMON}, actual,
                                   m.size));
    finish_uploads(d.uploader);
    assert_same_bytes(actual, m.bytes, m.size);
    model_check_on_fixture(r, &m);
    free(actual);
    model_free(&m);
    upload_fixture_close(&d);
}

static void split_on(fixture *r, upload_fixture_options options)
{
    const xh_texture_desc large[] = {
        {.width = 1023, .height = 701, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 40, .height = 50, .depth = 200, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 300, .height = 300, .depth = 4, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 8192, .height = 11, .format = XH_FORMAT_RGBA32_UINT},
        {.width = 1500, .height = 1100, .mips = 4, .format = has_bc(r) ? XH_FORMAT_BC7_UNORM : XH_FORMAT_R8_UINT},
    };
    upload_fixture d = upload_fixture_open(r, options);
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i <= COUNT_OF(large); i++) {
        model m = model_of(
            i < COUNT_OF(large) ? fixture_texture(r, &large[i], NULL) : fixture_buffer(r, 3 * MIB + 5, 0, NULL), i);
        assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
        assert_ok(xh_submit_uploads(d.uploader, NULL));
        model_check_on_fixture(r, &m);
        if (i < COUNT_OF(large))
            assert_ok(xh_set_texture_state(m.allocation, XH_STATE_READ));
        model_check(d.uploader, &m);
        model_free(&m);
        assert_in_range(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_bytes, 1, MIB);
    }
    assert_true(xh_trim_uploader(d.uploader) > 0);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count, 0);
    upload_fixture_close(&d);
}

static void resources_larger_than_the_ring_are_split(fixture *r)
{
    split_on(r, (upload_fixture_options){.staging_size = MIB});
}

static void they_are_split_on_a_copy_queue_too(fixture *r)
{
    split_on(r, (upload_fixture_options){.staging_size = MIB, .with_copy_queue = true});
}

static void work_out_with(fixture *r, workout_blocks blocks, upload_fixture_options options, uint64_t seed,
                          uint32_t steps)
{
    upload_fixture d = upload_fixture_open(r, options);
    workout w = workout_start(r->allocator, seed, has_bc(r) ? blocks : NO_BLOCKS);
    workout_run(&w, d.uploader, steps);
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < w.count; i++)
        model_check_on_fixture(r, &w.models[i]);
    workout_end(&w);
    upload_fixture_close(&d);
}

static void work_out(fixture *r, upload_fixture_options options, uint64_t seed, uint32_t steps)
{
    work_out_with(r, TAME_BLOCKS, options, seed, steps);
#if XH_D3D12
    if (r->d3d12 && has_bc(r)) {
        excuse_hazards_between_blocks(r);
        work_out_with(r, ALL_BLOCKS, options, seed, steps);
        end_excuse();
    }
#endif
}

static void random_regions_keep_their_order(fixture *r)
{
    work_out(r, (upload_fixture_options){0}, 1, 600);
    work_out(r, (upload_fixture_options){.staging_size = MIB}, 2, 600);
}

static void random_regions_keep_their_order_across_two_queues(fixture *r)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        work_out(r, (upload_fixture_options){.staging_size = seed % 2 * MIB, .with_copy_queue = true}, seed, 100);
}

static void vulkan_1_1_needs_no_feature(fixture *r)
{
    (void)r;
    fixture *plain = fixture_open((fixture_options){XH_API_VULKAN, VK_API_VERSION_1_1, ~(uint32_t)VULKAN_BC});
    work_out(plain, (upload_fixture_options){.staging_size = MIB}, 5, 300);
    work_out(plain, (upload_fixture_options){.with_copy_queue = true}, 6, 100);
    fixture_close(plain);
}

FIXTURE_MAIN(FIXTURE_TEST(every_format_in_every_shape_comes_back), FIXTURE_TEST(depth_and_stencil_planes_keep_apart),
             FIXTURE_TEST(a_readback_gives_what_the_callers_own_copy_wrote),
             FIXTURE_TEST(resources_larger_than_the_ring_are_split), FIXTURE_TEST(they_are_split_on_a_copy_queue_too),
             FIXTURE_TEST(random_regions_keep_their_order),
             FIXTURE_TEST(random_regions_keep_their_order_across_two_queues), VULKAN_TEST(vulkan_1_1_needs_no_feature))
