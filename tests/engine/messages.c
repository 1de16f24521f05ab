/* Messages give an allocation's name, or else its kind and size. */
#include "defrag/support/run.h"

static void errors_describe_what_has_no_name(fixture *r)
{
    xh_allocation *buffer = fixture_buffer(r, 256, 0, NULL);
    xh_allocation *wide = fixture_texture(r, &(xh_texture_desc){64, 32, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
    xh_allocation *grey = fixture_texture(r, &(xh_texture_desc){8, 8, .format = XH_FORMAT_R8_UNORM}, DESC(.name = ""));
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(r->allocator, &(xh_requirements){64 * KIB, .contents = XH_CONTENTS_BUFFERS}, NULL, &memory));
    assert_fails(xh_write(buffer, 0, "x", 1), XH_ERROR_NOT_MAPPABLE, " an unnamed buffer of 256 bytes: ");
    assert_fails(xh_write(memory, 0, "x", 1), XH_ERROR_NOT_MAPPABLE, " unnamed memory of 65536 bytes: ");

    xh_queue *queue = open_queue(r);
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){queue}, &uploader));
    assert_fails(xh_copy_texture(uploader, wide, NULL, grey, NULL), XH_ERROR_CONFLICT, "an unnamed 8x8 texture of ");
    assert_contains(xh_last_error(), "an unnamed 64x32 texture of ");
    xh_destroy_uploader(uploader);
    xh_destroy_queue(queue);
    xh_free(buffer), xh_free(wide), xh_free(grey), xh_free(memory);
}

static void a_long_name_leaves_room_for_the_reason(fixture *r)
{
    char name[2000] = "";
    memset(name, 'n', sizeof name - 1);
    xh_allocation *buffer = fixture_buffer(r, 256, 0, DESC(.name = name));
    assert_fails(xh_write(buffer, 0, "x", 1), XH_ERROR_NOT_MAPPABLE, "nnn\": ");
    assert_contains(xh_last_error(), "desc.access");
    xh_free(buffer);
}

static void so_do_reports_of_leaks_double_frees_and_pools(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.debug.track_frees = true});
    xh_allocation *freed = fixture_buffer(r, 100, 0, NULL);
    xh_free(freed);
    xh_free(freed);
    assert_contains(r->log, "already freed: an unnamed buffer of 100 bytes\n");

    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(r->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS}, &pool));
    fixture_buffer(r, 200, 0, DESC(.pool = pool));
    fixture_buffer(r, 300, 0, DESC(.name = "terrain"));
    assert_fails(xh_destroy_pool(pool), XH_ERROR_IN_USE, "an unnamed pool in memory type ");
    assert_int_equal(xh_destroy_allocator(r->allocator), 2);
    r->allocator = NULL;
    assert_contains(r->log, "leaked an unnamed buffer of 200 bytes in memory type ");
    assert_contains(r->log, ": \"terrain\"\n");
    assert_null(strstr(r->log, "\"\""));
}

FIXTURE_MAIN(FIXTURE_TEST(errors_describe_what_has_no_name), FIXTURE_TEST(a_long_name_leaves_room_for_the_reason),
             FIXTURE_TEST(so_do_reports_of_leaks_double_frees_and_pools))
