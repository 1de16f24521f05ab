/* How many mips the data of a transfer holds, and in which order. */
#include "upload/support/dock.h"
#include "upload/support/model.h"

#define FIRST_MIPS 96 /* bytes of the cube */
#define WHOLE_CHAIN 126

static const xh_texture_desc cube = {
    .width = 4, .height = 4, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM, .dimension = XH_DIMENSION_CUBE};

/* None of these says how many mips there are. */
static const xh_texture_transfer named[] = {{0}, {.after = XH_STATE_READ}, {.layers = 6}};
static const xh_texture_transfer *const open_transfers[] = {NULL, &named[0], &named[1], &named[2]};

static void the_size_tells_a_chain_from_its_first_mips(fixture *r)
{
    dock d = dock_open(r, (dock_options){0});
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
    dock_close(&d);
}

static void any_other_size_is_refused_with_both(fixture *r)
{
    static const size_t sizes[] = {1, FIRST_MIPS - 1, FIRST_MIPS + 1, 120, WHOLE_CHAIN - 1, WHOLE_CHAIN + 1};
    static const char both[] = "96 bytes for its first mip, or 126 for its whole chain";
    uint8_t junk[WHOLE_CHAIN + 1] = {0};
    dock d = dock_open(r, (dock_options){0});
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
    dock_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(the_size_tells_a_chain_from_its_first_mips),
             FIXTURE_TEST(any_other_size_is_refused_with_both))
