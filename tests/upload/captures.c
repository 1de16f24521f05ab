/* Readbacks whose staging memory is lent, on real devices. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

enum {
    WIDTH = 100,
    HEIGHT = 70,
    ROW = 4 * WIDTH,
};

static const xh_texture_desc frame = {WIDTH, HEIGHT, .format = XH_FORMAT_RGBA8_UNORM};

static void assert_rows(const xh_capture *capture, const uint8_t *expected)
{
    for (size_t y = 0; y < HEIGHT; y++)
        assert_same_bytes((const uint8_t *)capture->data + y * capture->row_pitch, expected + y * ROW, ROW);
}

static void every_frame_is_captured_with_several_in_flight(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    xh_allocation *target = fixture_texture(r, &frame, NULL);
    xh_capture captures[3] = {0};
    uint8_t *drawn[3] = {0};
    for (uint64_t number = 0; number < 100 + COUNT_OF(captures); number++) {
        const size_t slot = number % COUNT_OF(captures);
        if (drawn[slot]) {
            assert_null(captures[slot].data);
            assert_ok(xh_wait_capture(&captures[slot], XH_WAIT_FOREVER));
            assert_rows(&captures[slot], drawn[slot]);
            xh_release_capture(&captures[slot]);
            free(drawn[slot]);
        }
        if (number >= 100)
            continue;
        drawn[slot] = random_bytes(number, (size_t)ROW * HEIGHT);
        assert_ok(xh_upload_texture(d.uploader, target, NULL, drawn[slot], (size_t)ROW * HEIGHT));
        assert_ok(xh_capture_texture(d.uploader, target, NULL, &captures[slot]));
        assert_ok(xh_submit_uploads(d.uploader, NULL));
    }
    xh_free(target);
    upload_fixture_close(&d);
}

static void lent_memory_keeps_its_bytes_until_it_is_released(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    model kept = model_of(fixture_buffer(r, 300 * KIB, 0, NULL), 1),
          other = model_of(fixture_buffer(r, 3 * MIB, 0, NULL), 2);
    xh_capture capture;
    assert_ok(model_upload(d.uploader, &kept, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_ok(
        xh_capture_buffer(d.uploader, kept.allocation, &(xh_buffer_transfer){.offset = 5}, kept.size - 5, &capture));
    assert_fails(xh_wait_capture(&capture, XH_WAIT_FOREVER), XH_ERROR_IN_USE, "xh_submit_uploads");
    xh_free(kept.allocation);
    kept.allocation = NULL;
    assert_ok(model_upload(d.uploader, &other, XH_STATE_AUTO, XH_STATE_AUTO));
    model_check(d.uploader, &other);
    (void)xh_trim_uploader(d.uploader);
    assert_ok(xh_wait_capture(&capture, XH_NO_WAIT));
    assert_same_bytes(capture.data, kept.bytes + 5, capture.size);
    xh_release_capture(&capture);
    xh_release_capture(&capture);
    assert_true(xh_trim_uploader(d.uploader) >= kept.size);
    model_free(&kept);
    model_free(&other);
    upload_fixture_close(&d);
}

static void staging_memory_that_is_all_lent_out_is_named(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    xh_allocation *buffer = fixture_buffer(r, 2 * MIB, 0, NULL);
    xh_capture captures[5];
    assert_fails(xh_capture_buffer(d.uploader, buffer, NULL, MIB + 1, &captures[0]), XH_ERROR_TOO_LARGE,
                 "staging_size");
    assert_fails(xh_capture_buffer(d.uploader, buffer, NULL, 0, &captures[0]), XH_ERROR_INVALID_ARGUMENT, "size");
    assert_fails(xh_capture_buffer(d.uploader, buffer, NULL, 1, NULL), XH_ERROR_INVALID_ARGUMENT, "capture");
    assert_fails(xh_capture_texture(d.uploader, buffer, NULL, &captures[0]), XH_ERROR_INVALID_ARGUMENT, "no texture");
    assert_fails(xh_wait_capture(&captures[0], XH_NO_WAIT), XH_ERROR_INVALID_ARGUMENT, "not open");
    for (size_t i = 0; i < 4; i++)
        assert_ok(xh_capture_buffer(d.uploader, buffer, NULL, MIB / 4, &captures[i]));
    assert_fails(xh_capture_buffer(d.uploader, buffer, NULL, MIB / 4, &captures[4]), XH_ERROR_NO_SPACE, "lent out");
    assert_fails(xh_upload_buffer(d.uploader, buffer, NULL, "a", 1), XH_ERROR_NO_SPACE, "lent out");
    xh_release_capture(&captures[1]);
    assert_ok(xh_capture_buffer(d.uploader, buffer, NULL, MIB / 4, &captures[4]));
    upload_fixture_close(&d);
    assert_contains(r->log, "not released");
    xh_free(buffer);
}

FIXTURE_MAIN(FIXTURE_TEST(every_frame_is_captured_with_several_in_flight),
             FIXTURE_TEST(lent_memory_keeps_its_bytes_until_it_is_released),
             FIXTURE_TEST(staging_memory_that_is_all_lent_out_is_named))
