/* What is refused gets its own result and a message that names the field, and harms nothing else in the batch. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define INVALID XH_ERROR_INVALID_ARGUMENT
#define OUTSIDE XH_ERROR_OUT_OF_RANGE

static uint8_t junk[64 * KIB];

typedef struct refusal {
    xh_texture_transfer transfer;
    size_t size;
    xh_result result;
    const char *field;
} refusal;

static void refuse_all(fixture *r, const xh_texture_desc *desc, const refusal *refusals, size_t count)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(fixture_texture(r, desc, NULL), 1);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    for (const refusal *each = refusals; each < refusals + count; each++) {
        const size_t size = each->size != 0 ? each->size : sizeof(junk);
        assert_fails(xh_upload_texture(d.uploader, m.allocation, &each->transfer, junk, size), each->result,
                     each->field);
        assert_fails(xh_read_back_texture(d.uploader, m.allocation, &each->transfer, junk, size), each->result,
                     each->field);
    }
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void bad_regions_pitches_and_states_are_refused(fixture *r)
{
    static const refusal refusals[] = {
        {{.mip = 3}, 0, OUTSIDE, "mip 3"},
        {{.mip = 1, .mips = 3}, 0, OUTSIDE, "mips 3"},
        {{.mip = UINT32_MAX, .mips = XH_ALL_MIPS}, 0, OUTSIDE, "mip"},
        {{.layer = 2}, 0, OUTSIDE, "layer 2"},
        {{.layer = 1, .layers = UINT32_MAX}, 0, OUTSIDE, "layers"},
        {{.x = 20}, 0, OUTSIDE, "x 20"},
        {{.x = 1, .width = UINT32_MAX}, 0, OUTSIDE, "width"},
        {{.mip = 1, .y = 2, .height = 4}, 0, OUTSIDE, "height 4"},
        {{.depth = 2}, 0, OUTSIDE, "depth 2"},
        {{.mips = 2, .width = 4}, 0, INVALID, "width"},
        {{.mips = 2, .row_pitch = 80}, 0, INVALID, "row_pitch"},
        {{.row_pitch = 79}, 0, INVALID, "row_pitch"},
        {{.slice_pitch = 799}, 0, INVALID, "slice_pitch"},
        {{.row_pitch = UINT64_MAX}, SIZE_MAX, OUTSIDE, "size"},
        {{.slice_pitch = UINT64_MAX - 100}, SIZE_MAX, OUTSIDE, "size"},
        {{0}, 1599, OUTSIDE, "needs 1600 bytes"},
        {{.layers = 1, .row_pitch = 100}, 979, OUTSIDE, "needs 980 bytes"},
        {{.mips = XH_ALL_MIPS}, 2079, OUTSIDE, "needs 2080 bytes"},
        {{.stencil = true}, 0, INVALID, "stencil"},
        {{.after = XH_STATE_UNDEFINED}, 0, INVALID, "after"},
        {{.after = XH_STATE_RENDER_TARGET}, 0, INVALID, "after"},
        {{.before = (xh_state)99}, 0, INVALID, "before"},
    };
    const xh_texture_desc desc = {.width = 20, .height = 10, .layers = 2, .mips = 3, .format = XH_FORMAT_RGBA8_UNORM};
    refuse_all(r, &desc, refusals, COUNT_OF(refusals));
}

static void a_region_may_not_cut_a_block(fixture *r)
{
    static const refusal refusals[] = {
        {{.x = 2}, 0, INVALID, "x 2"},
        {{.height = 6}, 0, INVALID, "height 6"},
        {{.mip = 1, .width = 12}, 0, OUTSIDE, "width 12"},
    };
    const xh_texture_desc desc = {.width = 20, .height = 12, .mips = 3, .format = XH_FORMAT_BC3_UNORM};
    xh_memory_choice choice;
    skip_unless(xh_choose_texture_memory(r->allocator, &desc, NULL, &choice) == XH_OK, "the device has no BC formats");
    refuse_all(r, &desc, refusals, COUNT_OF(refusals));
}

static void bad_buffer_transfers_are_refused(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m =
        model_of(fixture_buffer(r, 100, XH_BUFFER_VERTEX, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE}), 2);
    xh_allocation *buffer = m.allocation;
    xh_staging staging;
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_fails(xh_upload_buffer(d.uploader, buffer, NULL, junk, 101), OUTSIDE, "size 101");
    assert_fails(xh_upload_buffer(d.uploader, buffer, &(xh_buffer_transfer){.offset = UINT64_MAX}, junk, 2), OUTSIDE,
                 "offset");
    assert_fails(xh_read_back_buffer(d.uploader, buffer, &(xh_buffer_transfer){.offset = 99}, junk, 2), OUTSIDE,
                 "offset");
    assert_fails(xh_upload_buffer(d.uploader, buffer, &(xh_buffer_transfer){.after = XH_STATE_STORAGE}, junk, 1),
                 INVALID, "after");
    assert_fails(xh_upload_buffer(d.uploader, buffer, NULL, NULL, 1), INVALID, "data");
    assert_fails(xh_upload_buffer(NULL, buffer, NULL, junk, 1), INVALID, "uploader");
    assert_fails(xh_upload_buffer(d.uploader, NULL, NULL, junk, 1), INVALID, "null");
    assert_fails(xh_upload_texture(d.uploader, buffer, NULL, junk, 1), INVALID, "no texture");
    assert_fails(xh_stage_buffer(d.uploader, buffer, NULL, 0, &staging), INVALID, "size");
    assert_fails(xh_record_uploads(d.uploader, (xh_command_list){0}), XH_ERROR_CONFLICT, "manual");
    assert_ok(xh_upload_buffer(d.uploader, buffer, NULL, NULL, 0));
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void textures_that_cannot_be_copied_so_are_refused(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_texture_desc desc = {.width = 8, .height = 8, .layers = 2, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *array = fixture_texture(r, &desc, NULL);
    desc.samples = 4;
    desc.usage = XH_TEXTURE_RENDER_TARGET;
    xh_allocation *multisampled = fixture_texture(r, &desc, NULL);
    xh_staging staging;
    assert_fails(xh_upload_texture(d.uploader, multisampled, NULL, junk, sizeof(junk)), XH_ERROR_UNSUPPORTED,
                 "samples");
    assert_fails(xh_read_back_texture(d.uploader, array, NULL, junk, 512), INVALID, "before");
    assert_fails(xh_stage_texture(d.uploader, array, NULL, &staging), INVALID, "layers");
    assert_fails(xh_stage_texture(d.uploader, array, &(xh_texture_transfer){.layers = 1, .row_pitch = 64}, &staging),
                 INVALID, "row_pitch");
    xh_free(array);
    xh_free(multisampled);
    upload_fixture_close(&d);
}

static void uploaders_keep_to_their_own(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    xh_uploader *second = NULL;
    assert_fails(xh_create_uploader(&(xh_uploader_desc){0}, &second), INVALID, "desc.queue");
    assert_fails(xh_create_uploader(&(xh_uploader_desc){.queue = d.queue, .staging_size = 1}, &second), INVALID,
                 "staging_size");
    assert_fails(xh_create_uploader(&(xh_uploader_desc){d.queue, d.copy_queue, 0, true}, &second), XH_ERROR_CONFLICT,
                 "copy_queue");
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = d.queue}, &second));
    model m = model_of(fixture_buffer(r, 100, 0, NULL), 3);
    assert_ok(xh_upload_buffer(d.uploader, m.allocation, NULL, junk, 100));
    assert_fails(model_upload(second, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_IN_USE, "another uploader");
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    assert_ok(model_upload(second, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(second, &m);
    model_free(&m);

    xh_allocator *other = NULL;
    xh_allocation *foreign = NULL;
    assert_ok(fixture_create_allocator(r, &(xh_allocator_settings){0}, &other));
    assert_ok(xh_create_buffer(other, &(xh_buffer_desc){.size = 1}, NULL, &foreign));
    assert_fails(xh_upload_buffer(second, foreign, NULL, junk, 1), INVALID, "different allocators");
    xh_free(foreign);
    xh_destroy_allocator(other);
    xh_destroy_uploader(second);
    upload_fixture_close(&d);
}

static void d3d12_copies_depth_whole(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    const xh_texture_desc desc = {
        .width = 1024, .height = 1024, .mips = 2, .format = XH_FORMAT_D16_UNORM, .usage = XH_TEXTURE_DEPTH_STENCIL};
    model m = model_of(fixture_texture(r, &desc, NULL), 4);
    assert_fails(model_upload(d.uploader, &m, XH_STATE_UNDEFINED, XH_STATE_AUTO), XH_ERROR_TOO_LARGE, "staging_size");
    xh_texture_transfer part = {.mip = 1, .width = 4, .before = XH_STATE_UNDEFINED};
    assert_fails(xh_upload_texture(d.uploader, m.allocation, &part, m.bytes, m.size), XH_ERROR_UNSUPPORTED,
                 "whole mips");
    part.width = 0;
    assert_ok(xh_upload_texture(d.uploader, m.allocation, &part, m.bytes, m.size));
    finish_uploads(d.uploader);
    model_free(&m);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(bad_regions_pitches_and_states_are_refused), FIXTURE_TEST(a_region_may_not_cut_a_block),
             FIXTURE_TEST(bad_buffer_transfers_are_refused),
             FIXTURE_TEST(textures_that_cannot_be_copied_so_are_refused), FIXTURE_TEST(uploaders_keep_to_their_own),
             D3D12_TEST(d3d12_copies_depth_whole))
