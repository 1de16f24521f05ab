/* Copies between allocations, on real devices. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define TRANSFER(...) (&(xh_texture_transfer){__VA_ARGS__})

static model filled(const upload_fixture *d, xh_allocation *allocation, uint64_t seed)
{
    model m = model_of(allocation, seed);
    assert_ok(model_upload(d->uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    return m;
}

static void buffers_and_slices_copy_any_range_in_order(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    model all[4];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        const xh_allocation_desc desc = {.placement = i < 2 ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO};
        all[i] = filled(&d, fixture_buffer(r, 5000, XH_BUFFER_VERTEX, &desc), i);
    }
    rng random = {1};
    for (int step = 0; step < 200; step++) {
        model *to = &all[rng_below(&random, 4)], *from = &all[rng_below(&random, 4)];
        const uint64_t size = rng_size(&random, 1, 5000);
        const xh_buffer_transfer place = {rng_below(&random, 5001 - size)}, range = {rng_below(&random, 5001 - size)};
        assert_ok(xh_copy_buffer(d.uploader, to->allocation, &place, from->allocation, &range, size));
        memmove(to->bytes + place.offset, from->bytes + range.offset, size);
        if (step % 8 == 0)
            assert_ok(model_scribble(d.uploader, from, &random));
    }
    finish_uploads(d.uploader);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        model_check_on_fixture(r, &all[i]);
        model_free(&all[i]);
    }
    upload_fixture_close(&d);
}

static void a_whole_texture_is_copied_by_default(fixture *r)
{
    const xh_texture_desc kinds[] = {
        {37, 21, .layers = 3, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RGBA8_UNORM},
        {16, 16, .mips = 3, .format = XH_FORMAT_RGBA16_FLOAT, .dimension = XH_DIMENSION_CUBE},
        {9, 10, 11, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM},
        {40, 24, .mips = XH_ALL_MIPS, .format = XH_FORMAT_BC1_UNORM},
        {20, 20, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_SAMPLED | XH_TEXTURE_DEPTH_STENCIL},
    };
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        model m = filled(&d, fixture_texture(r, &kinds[i], NULL), i);
        xh_allocation *source = m.allocation;
        m.allocation = fixture_texture(r, &kinds[i], NULL);
        assert_ok(xh_copy_texture(d.uploader, m.allocation, NULL, source, NULL));
        xh_free(source);
        finish_uploads(d.uploader);
        model_check_on_fixture(r, &m);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void a_box_goes_to_another_place_layer_and_mip(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model tile = filled(&d, fixture_texture(r, &(xh_texture_desc){8, 8, .format = XH_FORMAT_R8_UNORM}, NULL), 1);
    model atlas = filled(
        &d, fixture_texture(r, &(xh_texture_desc){32, 32, .layers = 2, .mips = 2, .format = XH_FORMAT_R8_UNORM}, NULL),
        2);
    assert_ok(xh_copy_texture(d.uploader, atlas.allocation, TRANSFER(.mip = 1, .layer = 1, .x = 9, .y = 3),
                              tile.allocation, TRANSFER(.x = 1, .y = 2, .width = 5, .height = 4)));
    uint8_t *mip = atlas.bytes + atlas.size - (size_t)16 * 16;
    for (size_t y = 0; y < 4; y++)
        memcpy(mip + (3 + y) * 16 + 9, tile.bytes + (2 + y) * 8 + 1, 5);
    assert_ok(xh_copy_texture(d.uploader, atlas.allocation, TRANSFER(.x = 24), tile.allocation, NULL));
    for (size_t y = 0; y < 8; y++)
        memcpy(atlas.bytes + y * 32 + 24, tile.bytes + y * 8, 8);
    model_check(d.uploader, &atlas);
    model_check(d.uploader, &tile);
    model_free(&tile);
    model_free(&atlas);
    upload_fixture_close(&d);
}

static void a_bad_copy_is_refused_and_changes_nothing(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    const xh_texture_desc small = {8, 8, .format = XH_FORMAT_R8_UNORM};
    model a = filled(&d, fixture_texture(r, &small, NULL), 1), b = filled(&d, fixture_texture(r, &small, NULL), 2);
    model buffer = filled(&d, fixture_buffer(r, 64, 0, NULL), 3);
    xh_allocation *fresh = fixture_texture(r, &small, NULL);
    xh_allocation *wide = fixture_texture(r, &(xh_texture_desc){8, 8, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
    xh_uploader *u = d.uploader;
    assert_fails(xh_copy_texture(NULL, a.allocation, NULL, b.allocation, NULL), XH_ERROR_INVALID_ARGUMENT, "uploader");
    assert_fails(xh_copy_texture(u, NULL, NULL, b.allocation, NULL), XH_ERROR_INVALID_ARGUMENT, "null");
    assert_fails(xh_copy_texture(u, a.allocation, NULL, a.allocation, NULL), XH_ERROR_CONFLICT, "one texture");
    assert_fails(xh_copy_texture(u, wide, NULL, a.allocation, NULL), XH_ERROR_CONFLICT, "format");
    assert_fails(xh_copy_texture(u, a.allocation, NULL, buffer.allocation, NULL), XH_ERROR_INVALID_ARGUMENT,
                 "no texture");
    assert_fails(xh_copy_texture(u, a.allocation, NULL, fresh, NULL), XH_ERROR_INVALID_ARGUMENT, "source: before");
    assert_fails(xh_copy_texture(u, a.allocation, TRANSFER(.x = 1), b.allocation, NULL), XH_ERROR_OUT_OF_RANGE,
                 "destination");
    assert_fails(xh_copy_texture(u, a.allocation, TRANSFER(.width = 4), b.allocation, NULL), XH_ERROR_CONFLICT, "size");
    assert_fails(xh_copy_buffer(u, buffer.allocation, &(xh_buffer_transfer){1}, buffer.allocation, NULL, 64),
                 XH_ERROR_OUT_OF_RANGE, "offset");
    assert_fails(xh_copy_buffer(u, buffer.allocation, NULL, a.allocation, NULL, 4), XH_ERROR_INVALID_ARGUMENT,
                 "no buffer");
    model *const all[] = {&a, &b, &buffer};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        model_check(u, all[i]);
        model_free(all[i]);
    }
    xh_free(fresh);
    xh_free(wide);
    upload_fixture_close(&d);
}

/* As a renderer makes its mips: the view first, then the top mip, and the rest on the GPU. */
static void a_whole_mip_needs_no_state_after_a_view_was_made(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_texture_desc desc = {16, 16, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM};
    uint8_t *texels = random_bytes(1, 256), actual[256];
    xh_allocation *texture = fixture_texture(r, &desc, NULL);
    fixture_fetch_handle(texture);
    assert_fails(xh_upload_texture(d.uploader, texture, TRANSFER(.height = 1), texels, 16), XH_ERROR_INVALID_ARGUMENT,
                 "before");
    assert_ok(xh_upload_texture(d.uploader, texture, NULL, texels, 256));
    assert_ok(xh_upload_texture(d.uploader, texture, TRANSFER(.mip = 1), texels, 64));
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    expect_state(r, XH_STATE_READ);
    fixture_read_texture(r, texture, (fixture_subresource){0}, actual);
    assert_same_bytes(actual, texels, 256);
    xh_free(texture);

    /* The engine may have drawn the other mips of a target. */
    desc.usage = XH_TEXTURE_SAMPLED | XH_TEXTURE_RENDER_TARGET;
    texture = fixture_texture(r, &desc, NULL);
    fixture_fetch_handle(texture);
    assert_fails(xh_upload_texture(d.uploader, texture, NULL, texels, 256), XH_ERROR_INVALID_ARGUMENT, "before");
    xh_free(texture);
    free(texels);
    upload_fixture_close(&d);
}

static void aliased_buffers_may_overlap_but_aliased_textures_may_not(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model host = model_of(fixture_buffer(r, 256 * KIB, 0, &(xh_allocation_desc){.can_alias = true}), 1);
    xh_allocation *aliases[2];
    assert_ok(xh_alias_buffer(host.allocation, 64 * KIB, &(xh_buffer_desc){128 * KIB}, &aliases[0]));
    assert_ok(model_upload(d.uploader, &host, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_ok(xh_copy_buffer(d.uploader, aliases[0], NULL, host.allocation, NULL, 128 * KIB));
    memmove(host.bytes + 64 * KIB, host.bytes, 128 * KIB);
    model_check(d.uploader, &host);
    xh_free(aliases[0]);
    model_free(&host);

    const xh_texture_desc desc = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};
    aliases[0] = fixture_texture(r, &desc, &(xh_allocation_desc){.can_alias = true});
    assert_ok(xh_alias_texture(aliases[0], 0, &desc, &aliases[1]));
    assert_fails(xh_copy_texture(d.uploader, aliases[1], NULL, aliases[0], NULL), XH_ERROR_CONFLICT, "overlap");
    xh_free(aliases[0]);
    xh_free(aliases[1]);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(aliased_buffers_may_overlap_but_aliased_textures_may_not),
             FIXTURE_TEST(buffers_and_slices_copy_any_range_in_order),
             FIXTURE_TEST(a_whole_texture_is_copied_by_default),
             FIXTURE_TEST(a_box_goes_to_another_place_layer_and_mip),
             FIXTURE_TEST(a_bad_copy_is_refused_and_changes_nothing),
             FIXTURE_TEST(a_whole_mip_needs_no_state_after_a_view_was_made))
