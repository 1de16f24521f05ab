/* Transfers and writes that meet defragmentation, on real devices. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define SIZE (64 * KIB)

/* A buffer with room before it, so that a run will list it. */
static model straggler(fixture *r, xh_buffer_usage usage, xh_access access)
{
    xh_allocation *all[8];
    (void)xh_trim(r->allocator);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        all[i] = fixture_buffer(r, SIZE, usage, &(xh_allocation_desc){.access = access});
    for (size_t i = 0; i + 1 < COUNT_OF(all); i++)
        xh_free(all[i]);
    return model_of(all[COUNT_OF(all) - 1], 1);
}

static uint64_t count_moves(fixture *r, const xh_defrag_desc *desc)
{
    xh_defrag *run = NULL;
    assert_ok(xh_begin_defrag(r->allocator, desc, &run));
    for (xh_defrag_pass pass;;) {
        assert_ok(xh_begin_defrag_pass(run, &pass));
        if (pass.finished)
            return xh_end_defrag(run).moves;
        assert_ok(xh_end_defrag_pass(run, NULL));
    }
}

static void write_in_some_way(const upload_fixture *d, const model *m, int way)
{
    void *mapped = NULL;
    xh_staging staging;
    if (way == 0) {
        assert_ok(model_upload(d->uploader, m, XH_STATE_AUTO, XH_STATE_AUTO));
    } else if (way == 1) {
        assert_ok(xh_stage_buffer(d->uploader, m->allocation, NULL, SIZE, &staging));
        memcpy(staging.data, m->bytes, SIZE);
        assert_ok(xh_commit_staging(&staging));
    } else if (way == 2) {
        assert_ok(xh_write(m->allocation, 0, m->bytes, SIZE));
    } else {
        assert_ok(xh_map(m->allocation, &mapped));
        memcpy(mapped, m->bytes, SIZE);
        assert_ok(xh_flush(m->allocation, 0, SIZE));
        assert_ok(xh_unmap(m->allocation));
    }
    finish_uploads(d->uploader);
}

static void any_write_during_a_pass_cancels_the_move(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (int i = 0; i < 8; i++) {
        model m = straggler(r, XH_BUFFER_VERTEX, i % 2 ? XH_ACCESS_WRITE : XH_ACCESS_READ);
        xh_defrag *run = NULL;
        xh_defrag_pass pass;
        assert_ok(xh_begin_defrag(r->allocator, NULL, &run));
        assert_ok(xh_begin_defrag_pass(run, &pass));
        assert_int_equal(pass.move_count, 1);
        assert_ok(xh_remake_resource(&pass.moves[0]));
        assert_fails(xh_read_back_buffer(d.uploader, pass.moves[0].destination, NULL, m.bytes, 4), XH_ERROR_IN_USE,
                     "destination");
        write_in_some_way(&d, &m, i / 2);
        assert_ok(xh_end_defrag_pass(run, NULL));
        assert_int_equal(xh_end_defrag(run).moves, 0);
        model_check(d.uploader, &m);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void what_is_recorded_or_staged_stays(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.manual = true});
    const xh_defrag_desc desc = {.queue = d.queue};
    model m = straggler(r, XH_BUFFER_VERTEX, XH_ACCESS_NONE);
    xh_staging staging;
    assert_ok(xh_stage_buffer(d.uploader, m.allocation, NULL, SIZE, &staging));
    assert_int_equal(count_moves(r, &desc), 0);
    memcpy(staging.data, m.bytes, SIZE);
    assert_ok(xh_commit_staging(&staging));
    assert_ok(xh_record_uploads(d.uploader, begin_own_list(r)));
    assert_int_equal(count_moves(r, &desc), 0);
    fixture_submit(r);
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    assert_int_equal(count_moves(r, &desc), 1);
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void a_buffer_that_can_have_an_address_stays(fixture *r)
{
    skip_unless(xh_get_device_info(r->allocator)->has_addresses, "the device has no buffer addresses");
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    /* On D3D12 the resource alone gives the address. */
    model m = straggler(r, r->api == XH_API_VULKAN ? XH_BUFFER_ADDRESS : XH_BUFFER_VERTEX, XH_ACCESS_NONE);
    fixture_fetch_handle(m.allocation);
    assert_int_equal(count_moves(r, &(xh_defrag_desc){.queue = d.queue}), 0);
    assert_int_equal(count_moves(r, &(xh_defrag_desc){.queue = d.queue, .move_addressed = true}), 1);
    model_free(&m);
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(any_write_during_a_pass_cancels_the_move), FIXTURE_TEST(what_is_recorded_or_staged_stays),
             FIXTURE_TEST(a_buffer_that_can_have_an_address_stays))
