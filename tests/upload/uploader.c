/* States, stagings, the caller's own list, tickets and threads. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define THREADS 4

static model picture(fixture *r, uint32_t side, xh_texture_usage usage, uint64_t seed)
{
    const xh_texture_desc desc = {.width = side, .height = side, .format = XH_FORMAT_RGBA8_UNORM, .usage = usage};
    return model_of(fixture_texture(r, &desc, NULL), seed);
}

static uint64_t live_allocations(fixture *r)
{
    return xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count;
}

static void a_texture_is_left_in_the_state_asked_for(fixture *r)
{
    static const xh_state states[] = {XH_STATE_COMMON,        XH_STATE_READ,        XH_STATE_STORAGE,
                                      XH_STATE_RENDER_TARGET, XH_STATE_COPY_SOURCE, XH_STATE_COPY_DESTINATION};
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = picture(r, 40, XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET, 1);
    rng random = {1};
    assert_ok(xh_set_texture_state(m.allocation, XH_STATE_UNDEFINED));
    for (size_t i = 0; i < COUNT_OF(states); i++) {
        assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, states[i]));
        assert_ok(xh_submit_uploads(d.uploader, NULL));
        assert_ok(model_scribble(d.uploader, &m, &random));
        assert_ok(xh_submit_uploads(d.uploader, NULL));
        expect_state(r, states[i]);
        model_check_on_fixture(r, &m);
    }
    model_free(&m);
    upload_fixture_close(&d);
}

static void a_partial_upload_keeps_what_the_caller_wrote(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    model m = picture(r, 32, XH_TEXTURE_SAMPLED, 2);
    fixture_write_texture(r, m.allocation, (fixture_subresource){0}, m.bytes);
    xh_texture_transfer corner = {.width = 1, .height = 1};
    memcpy(m.bytes, "new", 4);
    assert_fails(xh_upload_texture(d.uploader, m.allocation, &corner, m.bytes, 4), XH_ERROR_INVALID_ARGUMENT, "before");
    corner.before = XH_STATE_COMMON;
    assert_ok(xh_upload_texture(d.uploader, m.allocation, &corner, m.bytes, 4));
    finish_uploads(d.uploader);
    model_check_on_fixture(r, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void mips_sent_one_by_one_are_all_kept(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    const xh_texture_desc desc = {.width = 16, .height = 16, .mips = 5, .format = XH_FORMAT_R8_UNORM};
    for (xh_state before = XH_STATE_AUTO; before <= XH_STATE_UNDEFINED; before++) {
        model m = model_of(fixture_texture(r, &desc, NULL), 3);
        size_t offset = 0;
        for (uint32_t mip = 0; mip < desc.mips; mip++) {
            const size_t size = (size_t)256 >> 2 * mip;
            const xh_texture_transfer one = {.mip = mip, .before = before};
            assert_ok(xh_upload_texture(d.uploader, m.allocation, &one, m.bytes + offset, size));
            assert_ok(xh_submit_uploads(d.uploader, NULL));
            offset += size;
        }
        model_check(d.uploader, &m);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void a_texture_in_use_is_back_in_its_state_after_each_batch(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    model m = picture(r, 128, 0, 4);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    expect_state(r, XH_STATE_READ);
    model_check_on_fixture(r, &m); /* it fills a batch, which has gone without being asked */
    finish_uploads(d.uploader);
    model_free(&m);
    upload_fixture_close(&d);
}

static void a_new_mappable_buffer_is_written_in_place(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = model_of(fixture_buffer(r, 1000, XH_BUFFER_VERTEX, &(xh_allocation_desc){.access = XH_ACCESS_WRITE}), 5);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_int_equal(live_allocations(r), 1);
    xh_staging staging;
    assert_ok(xh_stage_buffer(d.uploader, m.allocation, &(xh_buffer_transfer){.offset = 10}, 5, &staging));
    memcpy(staging.data, memcpy(m.bytes + 10, "here", 5), 5);
    assert_ok(xh_commit_staging(&staging));
    finish_uploads(d.uploader);
    uint8_t actual[1000];
    fixture_read_buffer(r, m.allocation, 0, actual, sizeof(actual));
    assert_same_bytes(actual, m.bytes, sizeof(actual));
    model_free(&m);
    upload_fixture_close(&d);
}

static void fill_staging(const xh_staging *staging, const model *m)
{
    const size_t row_bytes = m->desc.width * 4;
    assert_true(staging->row_pitch >= row_bytes && staging->size >= staging->row_pitch * m->desc.height);
    for (size_t y = 0; y < m->desc.height; y++)
        memcpy((uint8_t *)staging->data + y * staging->row_pitch, m->bytes + y * row_bytes, row_bytes);
}

static void an_open_staging_outlasts_turns_of_the_ring(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    model slow = picture(r, 201, 0, 6);
    model other = picture(r, 1024, 0, 7);
    model mesh = model_of(fixture_buffer(r, 5000, XH_BUFFER_INDEX, NULL), 8);
    xh_staging texels, indices, cancelled;
    assert_ok(xh_stage_texture(d.uploader, slow.allocation, NULL, &texels));
    assert_ok(xh_stage_buffer(d.uploader, mesh.allocation, NULL, mesh.size, &indices));
    assert_ok(xh_stage_buffer(d.uploader, mesh.allocation, NULL, mesh.size, &cancelled));
    fill_staging(&texels, &slow);
    memcpy(indices.data, mesh.bytes, mesh.size);
    assert_ok(model_upload(d.uploader, &other, XH_STATE_AUTO, XH_STATE_AUTO));
    finish_uploads(d.uploader);
    assert_ok(xh_commit_staging(&indices));
    assert_ok(xh_commit_staging(&texels));
    xh_cancel_staging(&cancelled);
    assert_fails(xh_commit_staging(&cancelled), XH_ERROR_INVALID_ARGUMENT, "staging");
    model *const models[] = {&slow, &other, &mesh};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        model_check(d.uploader, models[i]);
        model_free(models[i]);
    }
    upload_fixture_close(&d);
}

static void stagings_that_fill_the_ring_give_an_error_and_no_deadlock(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    xh_allocation *buffer = fixture_buffer(r, 2 * MIB, 0, NULL);
    xh_staging first, second;
    assert_fails(xh_stage_buffer(d.uploader, buffer, NULL, MIB + 1, &first), XH_ERROR_TOO_LARGE, "staging_size");
    assert_ok(xh_stage_buffer(d.uploader, buffer, NULL, MIB, &first));
    assert_fails(xh_stage_buffer(d.uploader, buffer, NULL, 1, &second), XH_ERROR_NO_SPACE, "staging_size");
    xh_cancel_staging(&first);
    assert_ok(xh_stage_buffer(d.uploader, buffer, NULL, 1, &second));
    upload_fixture_close(&d);
    assert_contains(r->log, "not committed");
    xh_free(buffer);
}

static void transfers_can_go_in_the_callers_own_list(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB, .manual = true});
    const xh_allocation_desc slice = {.placement = XH_PLACEMENT_SLICE};
    model models[] = {picture(r, 200, 0, 9), model_of(fixture_buffer(r, 100, XH_BUFFER_VERTEX, &slice), 10),
                      model_of(fixture_buffer(r, 300, XH_BUFFER_VERTEX, &slice), 11)};
    rng random = {2};
    for (int round = 0; round < 8; round++) {
        probe probes[COUNT_OF(models)];
        const xh_command_list list = begin_own_list(r);
        for (size_t i = 0; i < COUNT_OF(models); i++) {
            assert_ok(model_upload(d.uploader, &models[i], XH_STATE_AUTO, XH_STATE_AUTO));
            assert_ok(xh_record_uploads(d.uploader, list));
            assert_ok(model_scribble(d.uploader, &models[i], &random));
            assert_ok(model_probe(d.uploader, &models[i], &random, &probes[i]));
        }
        assert_ok(xh_record_uploads(d.uploader, list));
        fixture_submit(r);
        finish_uploads(d.uploader);
        for (size_t i = 0; i < COUNT_OF(models); i++)
            probe_check(&probes[i]);
    }
    expect_state(r, XH_STATE_READ);
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        model_check_on_fixture(r, &models[i]);
        model_free(&models[i]);
    }
    upload_fixture_close(&d);
}

static void a_manual_uploader_never_reuses_what_is_only_recorded(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB, .manual = true});
    model full = model_of(fixture_buffer(r, MIB, 0, NULL), 12);
    model more = model_of(fixture_buffer(r, 10, 0, NULL), 13);
    assert_ok(model_upload(d.uploader, &full, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_ok(xh_record_uploads(d.uploader, begin_own_list(r)));
    assert_fails(model_upload(d.uploader, &more, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_NO_SPACE, "staging_size");
    fixture_submit(r);
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    assert_ok(model_upload(d.uploader, &more, XH_STATE_AUTO, XH_STATE_AUTO));
    finish_uploads(d.uploader);
    model_check_on_fixture(r, &full);
    model_check_on_fixture(r, &more);
    model_free(&full);
    model_free(&more);
    upload_fixture_close(&d);
}

static void another_queue_can_wait_for_a_ticket(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.with_copy_queue = true});
    model m = model_of(fixture_buffer(r, 8 * MIB, XH_BUFFER_STORAGE, NULL), 14);
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    xh_ticket uploaded, later;
    assert_ok(xh_submit_uploads(d.uploader, &uploaded));
    assert_ok(xh_queue_wait(d.copy_queue, uploaded));
    assert_ok(xh_queue_wait(d.copy_queue, uploaded));
    assert_ok(xh_signal_queue(d.copy_queue, &later));
    assert_ok(xh_wait_ticket(later, XH_WAIT_FOREVER));
    assert_ok(xh_wait_ticket(uploaded, XH_WAIT_FOREVER));
    assert_true(xh_poll_ticket(uploaded) && xh_poll_ticket((xh_ticket){0}));
    uploaded.value += 100;
    assert_fails(xh_wait_ticket(uploaded, 0), XH_ERROR_INVALID_ARGUMENT, "ticket.value");
    assert_fails(xh_queue_wait(d.copy_queue, uploaded), XH_ERROR_INVALID_ARGUMENT, "ticket.value");
    model_free(&m);
    upload_fixture_close(&d);
}

static void a_deferred_free_is_done_by_the_wait_or_by_the_queues_end(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_ticket ticket;
    assert_ok(xh_signal_queue(d.queue, &ticket));
    assert_ok(xh_free_after(ticket, fixture_buffer(r, 100, 0, NULL)));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_int_equal(live_allocations(r), 0);
    assert_ok(xh_free_after(ticket, fixture_buffer(r, 100, 0, NULL)));
    assert_ok(xh_free_after((xh_ticket){0}, fixture_buffer(r, 100, 0, NULL)));
    assert_int_equal(live_allocations(r), 0);
    assert_ok(xh_signal_queue(d.queue, &ticket));
    assert_ok(xh_free_after(ticket, fixture_buffer(r, 100, 0, NULL)));
    upload_fixture_close(&d);
    assert_int_equal(live_allocations(r), 0);
}

typedef struct crowd {
    xh_uploader *uploader;
    model models[THREADS][2];
    int64_t failures;
} crowd;

static bool stage_all(xh_uploader *uploader, const model *m)
{
    xh_staging staging;
    if (xh_stage_buffer(uploader, m->allocation, NULL, m->size, &staging) != XH_OK)
        return false;
    memcpy(staging.data, m->bytes, m->size);
    return xh_commit_staging(&staging) == XH_OK;
}

static void feed(void *context, uint32_t index)
{
    crowd *c = context;
    model *models = c->models[index];
    rng random = {index};
    bool ok = model_upload(c->uploader, &models[0], XH_STATE_AUTO, XH_STATE_AUTO) == XH_OK;
    for (int round = 0; round < 20 && ok; round++) {
        ok = stage_all(c->uploader, &models[1]);
        for (int i = 0; i < 6; i++)
            ok &= model_scribble(c->uploader, &models[i % 2], &random) == XH_OK;
        probe p;
        xh_ticket ticket;
        ok &= model_probe(c->uploader, &models[round % 2], &random, &p) == XH_OK;
        ok &= xh_submit_uploads(c->uploader, &ticket) == XH_OK && xh_wait_ticket(ticket, XH_WAIT_FOREVER) == XH_OK;
        ok &= memcmp(p.actual, p.expected, p.size) == 0;
        free(p.actual);
        free(p.expected);
    }
    counter_add(&c->failures, !ok);
}

static void many_threads_feed_one_uploader(fixture *r)
{
    fixture_need_gpu_results(r);
    for (int with_copy_queue = 0; with_copy_queue < 2; with_copy_queue++) {
        upload_fixture d =
            upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB, .with_copy_queue = with_copy_queue});
        crowd c = {.uploader = d.uploader};
        for (uint32_t i = 0; i < THREADS; i++) {
            c.models[i][0] = picture(r, 300, 0, i);
            c.models[i][1] = model_of(fixture_buffer(r, 400 * KIB, 0, NULL), 10 + i);
        }
        run_on_threads(THREADS, feed, &c);
        assert_int_equal(c.failures, 0);
        for (uint32_t i = 0; i < 2 * THREADS; i++) {
            model_check(d.uploader, &c.models[i / 2][i % 2]);
            model_free(&c.models[i / 2][i % 2]);
        }
        upload_fixture_close(&d);
    }
}

FIXTURE_MAIN(FIXTURE_TEST(a_texture_is_left_in_the_state_asked_for),
             FIXTURE_TEST(a_partial_upload_keeps_what_the_caller_wrote),
             FIXTURE_TEST(mips_sent_one_by_one_are_all_kept),
             FIXTURE_TEST(a_texture_in_use_is_back_in_its_state_after_each_batch),
             FIXTURE_TEST(a_new_mappable_buffer_is_written_in_place),
             FIXTURE_TEST(an_open_staging_outlasts_turns_of_the_ring),
             FIXTURE_TEST(stagings_that_fill_the_ring_give_an_error_and_no_deadlock),
             FIXTURE_TEST(transfers_can_go_in_the_callers_own_list),
             FIXTURE_TEST(a_manual_uploader_never_reuses_what_is_only_recorded),
             FIXTURE_TEST(another_queue_can_wait_for_a_ticket),
             FIXTURE_TEST(a_deferred_free_is_done_by_the_wait_or_by_the_queues_end),
             FIXTURE_TEST(many_threads_feed_one_uploader))
