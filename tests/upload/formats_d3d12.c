/* Every format that a D3D12 runtime lists, and on a simulated one every format there is. */
#define COBJMACROS
#include "sim/d3d12.h"

#include "support/known_messages.h"
#include "upload/support/planes.h"
#include "upload/support/upload_fixture.h"

#define FORMAT_COUNT 192

static xh_d3d12_resource_desc texture_of(DXGI_FORMAT format, const xh_format_info *info, uint32_t scale)
{
    return (xh_d3d12_resource_desc){
        .resource = {.Dimension = D3D12_RESOURCE_DIMENSION_TEXTURE2D,
                     .Width = (UINT64)24 * scale,
                     .Height = 20 * scale,
                     .DepthOrArraySize = 2,
                     .MipLevels = is_video(info) ? 1 : 3,
                     .Format = format,
                     .SampleDesc = {1, 0},
                     .Flags = info->has_depth ? D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL : D3D12_RESOURCE_FLAG_NONE}};
}

/* These are for views of a depth texture, and no resource has them. */
static bool is_for_views(const xh_format_info *info)
{
    return info->has_depth && (strstr(info->name, "_X8") != NULL || info->name[0] == 'X');
}

static void check_with_the_runtimes_footprint(fixture *r, const D3D12_RESOURCE_DESC *desc, const xh_format_info *info)
{
    UINT rows = 0;
    UINT64 row_bytes = 0;
    ID3D12Device_GetCopyableFootprints(r->d3d12->device, desc, 0, 1, 0, NULL, &rows, &row_bytes, NULL);
    assert_int_equal(rows, desc->Height / info->block_height);
    assert_int_equal(row_bytes, desc->Width / info->block_width * info->block_bytes);
}

static void every_format_that_the_runtime_lists_goes_up_and_comes_back(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    uint32_t listed = 0;
    for (DXGI_FORMAT format = 1; format < FORMAT_COUNT; format++) {
        D3D12_FEATURE_DATA_FORMAT_SUPPORT support = {.Format = format};
        if (FAILED(ID3D12Device_CheckFeatureSupport(r->d3d12->device, D3D12_FEATURE_FORMAT_SUPPORT, &support,
                                                    sizeof(support))) ||
            (support.Support1 & D3D12_FORMAT_SUPPORT1_TEXTURE2D) == 0 || format == DXGI_FORMAT_420_OPAQUE ||
            format == DXGI_FORMAT_SAMPLER_FEEDBACK_MIN_MIP_OPAQUE ||
            format == DXGI_FORMAT_SAMPLER_FEEDBACK_MIP_REGION_USED_OPAQUE)
            continue;
        const xh_format_info *info = xh_d3d12_get_format_info(format);
        assert_non_null(info);
        /* vkd3d cannot copy planes, which round_trip.c has. */
        if (is_for_views(info) || (info->plane_count > 1 && !on_windows_itself()))
            continue;
        const xh_d3d12_resource_desc desc = texture_of(format, info, 1);
        if (runtime_creates_invalid_image(r, &desc.resource))
            continue;
        xh_allocation *texture = NULL;
        model planes[XH_MAX_PLANES];
        assert_ok(xh_d3d12_create_resource(r->allocator, &desc, &(xh_allocation_desc){.name = info->name}, &texture));
        check_with_the_runtimes_footprint(r, &desc.resource, info);
        exercise_planes(d.uploader, texture, info, info->has_depth ? 0 : 2, planes);
        free_planes(planes);
        listed++;
    }
    print_message("%u formats\n", (unsigned)listed);
    assert_true(listed >= 60);
    upload_fixture_close(&d);
}

/* The runtime demands that the top byte of a 24-bit depth is zero, and callers need not know that. */
static void check_depth_padding(xh_allocator *allocator, xh_uploader *uploader)
{
    const xh_texture_desc desc = {
        .width = 1, .height = 2, .format = XH_FORMAT_D24_UNORM_S8_UINT, .usage = XH_TEXTURE_DEPTH_STENCIL};
    xh_allocation *texture = NULL;
    xh_staging staging;
    uint8_t actual[16];
    assert_ok(xh_create_texture(allocator, &desc, NULL, &texture));
    assert_ok(xh_upload_texture(uploader, texture, NULL, "abcdefgh", 8));
    assert_ok(xh_read_back_texture(uploader, texture, NULL, actual, 8));
    assert_ok(xh_stage_texture(uploader, texture, NULL, &staging));
    memset(staging.data, 'x', (size_t)staging.size);
    assert_ok(xh_commit_staging(&staging));
    assert_ok(xh_read_back_texture(uploader, texture, NULL, actual + 8, 8));
    finish_uploads(uploader);
    assert_same_bytes(actual, "abc\0efg\0xxx\0xxx", sizeof(actual));
    xh_free(texture);
}

static void every_format_of_dxgi_works_on_a_simulated_runtime(fixture *r)
{
    (void)r;
    sim_d3d12 *gpu = sim_d3d12_open(SIM_D3D12_NEWEST);
    xh_allocator *allocator = sim_d3d12_allocator(gpu, NULL);
    xh_queue *queue = NULL;
    xh_uploader *uploader = NULL;
    const xh_d3d12_queue_desc direct = {.queue = sim_d3d12_queue(gpu, D3D12_COMMAND_LIST_TYPE_DIRECT)};
    assert_ok(xh_d3d12_create_queue(allocator, &direct, &queue));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = queue, .staging_size = MIB}, &uploader));
    uint32_t known = 0;
    for (DXGI_FORMAT format = 1; format < FORMAT_COUNT; format++) {
        const xh_format_info *info = xh_d3d12_get_format_info(format);
        known += info != NULL;
        if (info == NULL || is_for_views(info))
            continue;
        /* The unusual ones are large enough to go in pieces. */
        const xh_d3d12_resource_desc desc =
            texture_of(format, info, is_video(info) || info->block_bytes == 12 ? 15 : 1);
        xh_allocation *texture = NULL;
        model planes[XH_MAX_PLANES];
        assert_ok(xh_d3d12_create_resource(allocator, &desc, NULL, &texture));
        exercise_planes(uploader, texture, info, info->has_depth ? 0 : 3, planes);
        const uint8_t *held = sim_d3d12_bytes(xh_d3d12_resource(texture));
        for (uint32_t i = 0; i < info->plane_count; held += planes[i++].size)
            assert_same_bytes(held, planes[i].bytes, planes[i].size);
        free_planes(planes);
    }
    assert_int_equal(known, 118); /* all but the three opaque ones */
    check_depth_padding(allocator, uploader);
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    sim_d3d12_close(gpu, allocator);
}

static void odd_sizes_of_native_video_are_refused(fixture *r)
{
    xh_allocation *texture = NULL;
    xh_d3d12_resource_desc desc = texture_of(DXGI_FORMAT_NV11, xh_d3d12_get_format_info(DXGI_FORMAT_NV11), 1);
    desc.resource.Width = 22;
    assert_fails(xh_d3d12_create_resource(r->allocator, &desc, NULL, &texture), XH_ERROR_INVALID_ARGUMENT,
                 "multiple of 4");
}

FIXTURE_MAIN(D3D12_TEST(every_format_that_the_runtime_lists_goes_up_and_comes_back),
             D3D12_TEST(every_format_of_dxgi_works_on_a_simulated_runtime),
             D3D12_TEST(odd_sizes_of_native_video_are_refused))
