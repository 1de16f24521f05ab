/* How many mips the data of a transfer holds, and in which order. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define FIRST_MIPS 96 /* bytes of the cube */
#define WHOLE_CHAIN 126

static const xh_texture_desc cube = {
    .width = 4, .height = 4, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM, .dimension = XH_DIMENSION_CUBE};

/* None of these says how many mips there are. */
static const xh_texture_transfer named[] = {{0}, {.after = XH_STATE_READ}, {.layers = 6}};
static const xh_texture_transfer *const open_transfers[] = {NULL, &named[0], &named[1], &named[2]};

static void the_size_tells_a_chain_from_its_first_mips(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < COUNT_OF(open_transfers); i++) {
        model m = model_of(fixture_texture(r, &cube, NULL), i);
        uint8_t *first = random_bytes(100 + i, FIRST_MIPS);
        uint8_t actual[WHOLE_CHAIN];
        assert_ok(xh_upload_texture(d.uploader, m.allocation, open_transfers[i], m.bytes, WHOLE_CHAIN));
        assert_ok(xh_read_back_texture(d.uploader, m.allocation, open_transfers[i], actual, WHOLE_CHAIN));
        finish_uploads(d.uploader);
        assert_same_bytes(actual, m.bytes, WHOLE_CHAIN);

        assert_ok(xh_upload_texture(d.uploader, m.allocation, open_transfers[i], first, FIRST_MIPS));
        assert_ok(xh_read_back_texture(d.uploader, m.allocation, open_transfers[i], actual, FIRST_MIPS));
        finish_uploads(d.uploader);
        assert_same_bytes(actual, first, FIRST_MIPS);
        for (size_t face = 0; face < 6; face++)
            memcpy(m.bytes + face * WHOLE_CHAIN / 6, first + face * FIRST_MIPS / 6, FIRST_MIPS / 6);
        model_check_on_fixture(r, &m);
        free(first);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void any_other_size_is_refused_with_both(fixture *r)
{
    static const size_t sizes[] = {1, FIRST_MIPS - 1, FIRST_MIPS + 1, 120, WHOLE_CHAIN - 1, WHOLE_CHAIN + 1};
    static const char both[] = "96 bytes for its first mip, or 126 for its whole chain";
    uint8_t junk[WHOLE_CHAIN + 1] = {0};
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(fixture_texture(r, &cube, NULL), 1);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    for (size_t i = 0; i < COUNT_OF(open_transfers) * COUNT_OF(sizes); i++) {
        const xh_texture_transfer *transfer = open_transfers[i / COUNT_OF(sizes)];
        const size_t size = sizes[i % COUNT_OF(sizes)];
        const xh_result expected = size < FIRST_MIPS ? XH_ERROR_OUT_OF_RANGE : XH_ERROR_INVALID_ARGUMENT;
        assert_fails(xh_upload_texture(d.uploader, m.allocation, transfer, junk, size), expected, both);
        assert_fails(xh_read_back_texture(d.uploader, m.allocation, transfer, junk, size), expected, both);
    }
    model_check(d.uploader, &m);
    /* A caller who names the mips may have more data than those need. */
    assert_ok(xh_upload_texture(d.uploader, m.allocation, &(xh_texture_transfer){.mips = 1}, junk, sizeof(junk)));
    finish_uploads(d.uploader);
    model_free(&m);
    upload_fixture_close(&d);
}

/* Lays a model's bytes out as the levels of a KTX2 file, with zeros in the gaps. */
static size_t write_ktx2_levels(const model *m, uint8_t *levels)
{
    const size_t block_bytes = m->format->block_bytes;
    const size_t alignment = block_bytes % 4 == 0 ? block_bytes : 4;
    size_t size = 0;
    size_t in_layer = m->size / m->desc.layers;
    for (uint32_t mip = m->desc.mips; mip-- > 0;) {
        const size_t bytes = fixture_subresource_size(&m->desc, (fixture_subresource){.mip = mip});
        in_layer -= bytes;
        while (size % alignment != 0)
            levels[size++] = 0;
        for (uint32_t layer = 0; layer < m->desc.layers; layer++, size += bytes)
            memcpy(levels + size, m->bytes + layer * (m->size / m->desc.layers) + in_layer, bytes);
    }
    return size;
}

static void ktx2_levels_go_up_and_come_back_in_one_call(fixture *r)
{
    static const xh_texture_desc textures[] = {
        {.width = 7, .height = 5, .layers = 3, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM},
        {.width = 9, .height = 9, .mips = 3, .format = XH_FORMAT_RG8_UNORM, .dimension = XH_DIMENSION_CUBE},
        {.width = 6, .height = 3, .depth = 5, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UINT},
        {.width = 600, .height = 500, .layers = 2, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 20, .height = 12, .layers = 2, .mips = XH_ALL_MIPS, .format = XH_FORMAT_BC1_UNORM},
    };
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_format_support support;
        assert_ok(xh_get_format_support(r->allocator, textures[i].format, &support));
        if (support.usage == 0)
            continue;
        model m = model_of(fixture_texture(r, &textures[i], NULL), i);
        uint8_t *levels = checked_calloc(1, m.size + KIB);
        uint8_t *actual = checked_calloc(1, m.size + KIB);
        const xh_texture_transfer ktx2 = {.order = XH_MIP_ORDER_KTX2, .mips = i % 2 == 0 ? 0 : XH_ALL_MIPS};
        const size_t size = write_ktx2_levels(&m, levels);
        assert_fails(xh_upload_texture(d.uploader, m.allocation, &ktx2, levels, size - 1),
                     ktx2.mips == 0 ? XH_ERROR_INVALID_ARGUMENT : XH_ERROR_OUT_OF_RANGE, "size");
        assert_ok(xh_upload_texture(d.uploader, m.allocation, &ktx2, levels, size));
        assert_ok(xh_read_back_texture(d.uploader, m.allocation, &ktx2, actual, size));
        finish_uploads(d.uploader);
        assert_same_bytes(actual, levels, size);
        model_check_on_fixture(r, &m);
        free(actual);
        free(levels);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

/* A streamer sends the small mips of some layers first. */
static void ktx2_order_holds_for_a_part_of_the_chain(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_allocation *texture = fixture_texture(r, &cube, NULL);
    const uint8_t levels[] = {1, 2, 0, 0, 3, 3, 3, 3, 4, 4, 4, 4};
    const uint8_t expected[] = {3, 3, 3, 3, 1, 4, 4, 4, 4, 2};
    uint8_t actual[sizeof(expected)];
    xh_texture_transfer tail = {.mip = 1, .mips = 2, .layer = 3, .layers = 2, .order = XH_MIP_ORDER_KTX2};
    assert_ok(xh_upload_texture(d.uploader, texture, &tail, levels, sizeof(levels)));
    tail.order = XH_MIP_ORDER_DDS;
    assert_ok(xh_read_back_texture(d.uploader, texture, &tail, actual, sizeof(actual)));
    finish_uploads(d.uploader);
    assert_same_bytes(actual, expected, sizeof(expected));
    tail.order = (xh_mip_order)2;
    assert_fails(xh_upload_texture(d.uploader, texture, &tail, levels, sizeof(levels)), XH_ERROR_INVALID_ARGUMENT,
                 "order");
    xh_free(texture);
    upload_fixture_close(&d);
}

static void ktx2_data_with_more_levels_than_the_texture_is_refused(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    const xh_texture_desc desc = {.width = 4, .height = 4, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *texture = fixture_texture(r, &desc, NULL);
    const uint8_t levels[4 + 16 + 64] = {0};
    const xh_texture_transfer all = {.mips = XH_ALL_MIPS, .order = XH_MIP_ORDER_KTX2};
    assert_fails(xh_upload_texture(d.uploader, texture, &all, levels, sizeof(levels)), XH_ERROR_INVALID_ARGUMENT,
                 "exactly 80");
    assert_ok(xh_upload_texture(d.uploader, texture, &all, levels + 4, sizeof(levels) - 4));
    xh_free(texture);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(ktx2_data_with_more_levels_than_the_texture_is_refused),
             FIXTURE_TEST(the_size_tells_a_chain_from_its_first_mips),
             FIXTURE_TEST(any_other_size_is_refused_with_both),
             FIXTURE_TEST(ktx2_levels_go_up_and_come_back_in_one_call),
             FIXTURE_TEST(ktx2_order_holds_for_a_part_of_the_chain))
