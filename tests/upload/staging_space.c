/* Staging memory is full only when it is full. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

#define STAGING_SIZE (4 * MIB)
#define PAGE_SIZE (STAGING_SIZE / 16)

static uint64_t staging_bytes(const fixture *r, const model *m)
{
    return xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_bytes - m->size;
}

static void assert_full(uint64_t used, uint64_t refused)
{
    assert_true(used >= STAGING_SIZE / 10 * 9 || used + refused > STAGING_SIZE - STAGING_SIZE / 100);
}

static void uploads_of_any_size_fill_a_manual_uploader(fixture *r)
{
    static const uint64_t sizes[] = {PAGE_SIZE / 2 + 64, PAGE_SIZE / 3 + 64, PAGE_SIZE * 3 / 4, PAGE_SIZE + 64, 0, 0};
    rng random = {1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        upload_fixture d =
            upload_fixture_open(r, (upload_fixture_options){.staging_size = STAGING_SIZE, .manual = true});
        model m = model_of(fixture_buffer(r, 2 * STAGING_SIZE, 0, NULL), i);
        uint64_t used = 0, size = 0;
        xh_result result = XH_OK;
        for (; result == XH_OK; used += result == XH_OK ? size : 0) {
            size = sizes[i] != 0 ? sizes[i] : rng_size(&random, 4 * KIB, 3 * PAGE_SIZE);
            result =
                xh_upload_buffer(d.uploader, m.allocation, &(xh_buffer_transfer){.offset = used}, m.bytes + used, size);
        }
        assert_fails(result, XH_ERROR_NO_SPACE, "staging_size");
        assert_full(used, size);
        assert_in_range(staging_bytes(r, &m), used, STAGING_SIZE + STAGING_SIZE / 16);
        finish_uploads(d.uploader);
        uint8_t *actual = checked_calloc(1, used);
        fixture_read_buffer(r, m.allocation, 0, actual, used);
        assert_same_bytes(actual, m.bytes, used);
        free(actual);
        model_free(&m);
        upload_fixture_close(&d);
    }
}

static void a_transfer_that_cannot_fit_queues_none_of_its_chunks(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB, .manual = true});
    xh_allocation *buffer = fixture_buffer(r, 2 * MIB, 0, NULL);
    uint8_t *data = random_bytes(2, 2 * MIB);
    fixture_fill(r, buffer, 1);
    assert_fails(xh_upload_buffer(d.uploader, buffer, NULL, data, 2 * MIB), XH_ERROR_NO_SPACE, "staging_size");
    finish_uploads(d.uploader);
    fixture_check(r, buffer, 1);
    free(data);
    xh_free(buffer);
    upload_fixture_close(&d);
}

static void commit_from_model(xh_staging *staging, const model *m, uint64_t offset)
{
    memcpy(staging->data, m->bytes + offset, staging->size);
    assert_ok(xh_commit_staging(staging));
}

static void small_open_stagings_keep_only_their_own_bytes(fixture *r)
{
    enum {
        OPEN = 64
    };
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = STAGING_SIZE});
    model m = model_of(fixture_buffer(r, STAGING_SIZE, 0, NULL), 1);
    xh_staging open[OPEN], large;
    for (uint64_t i = 0; i < OPEN; i++) {
        assert_ok(xh_stage_buffer(d.uploader, m.allocation, &(xh_buffer_transfer){.offset = i * KIB}, KIB, &open[i]));
        assert_ok(xh_upload_buffer(d.uploader, m.allocation, NULL, m.bytes, i % 8 ? PAGE_SIZE - KIB : m.size));
    }
    model_check(d.uploader, &m);
    assert_in_range(staging_bytes(r, &m), 1, STAGING_SIZE + STAGING_SIZE / 16);
    assert_ok(xh_stage_buffer(d.uploader, m.allocation, NULL, STAGING_SIZE - OPEN * KIB, &large));
    commit_from_model(&large, &m, 0);
    for (uint64_t i = 0; i < OPEN; i++)
        commit_from_model(&open[i], &m, i * KIB);
    model_check(d.uploader, &m);
    assert_in_range(staging_bytes(r, &m), 1, STAGING_SIZE);
    model_free(&m);
    upload_fixture_close(&d);
}

static void stagings_of_any_size_and_order_fill_it(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = STAGING_SIZE});
    model m = model_of(fixture_buffer(r, STAGING_SIZE, 0, NULL), 1);
    xh_staging open[32] = {0};
    rng random = {2};
    uint64_t used = 0, refusals = 0;
    for (int step = 0; step < 600; step++) {
        xh_staging *slot = &open[rng_below(&random, COUNT_OF(open))];
        used -= slot->size;
        if (slot->data && step % 8 == 0)
            commit_from_model(slot, &m, 0);
        xh_cancel_staging(slot);
        const uint64_t size = rng_size(&random, 1, STAGING_SIZE);
        const xh_result result = xh_stage_buffer(d.uploader, m.allocation, NULL, size, slot);
        used += slot->size;
        if (result != XH_OK) {
            assert_fails(result, XH_ERROR_NO_SPACE, "staging_size");
            assert_full(used, size);
            refusals++;
        }
        assert_in_range(staging_bytes(r, &m), used, 2 * STAGING_SIZE + STAGING_SIZE / 4);
    }
    assert_true(refusals > 10);
    for (size_t i = 0; i < COUNT_OF(open); i++)
        xh_cancel_staging(&open[i]);
    model_free(&m);
    upload_fixture_close(&d);
}

typedef struct errand {
    xh_uploader *uploader;
    const model *target;
    xh_result result;
} errand;

static void upload_all(void *context)
{
    errand *e = context;
    e->result = model_upload(e->uploader, e->target, XH_STATE_AUTO, XH_STATE_AUTO);
}

/* Such a thread would wait for ever, as it is the one that should commit them. */
static void a_thread_that_was_handed_the_stagings_does_not_hang(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB});
    model m = model_of(fixture_buffer(r, MIB, 0, NULL), 1);
    for (uint64_t left = 0; left <= 64 * KIB; left += 64 * KIB) {
        xh_staging staging;
        assert_ok(xh_stage_buffer(d.uploader, m.allocation, NULL, MIB - left, &staging));
        errand e = {d.uploader, &m};
        thread_join(thread_start(upload_all, &e));
        assert_int_equal(e.result, left != 0 ? XH_OK : XH_ERROR_NO_SPACE);
        xh_cancel_staging(&staging);
    }
    model_check(d.uploader, &m);
    model_free(&m);
    upload_fixture_close(&d);
}

static void transfers_make_do_with_the_memory_that_is_left(fixture *r)
{
    xh_allocator_settings settings = {0};
    for (int heap = 0; heap < XH_MAX_HEAPS; heap++)
        settings.heap_caps[heap] = 8 * MIB;
    fixture_restart(r, &settings);
    /* First one page fits, which uploads and readbacks must take in turn. Then not even that. */
    for (uint64_t size = 3 * MIB; size <= 7 * MIB; size += 4 * MIB) {
        upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
        model m = model_of(fixture_buffer(r, size, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED}), 1);
        assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
        model_check(d.uploader, &m);
        model_free(&m);
        upload_fixture_close(&d);
    }
}

FIXTURE_MAIN(FIXTURE_TEST(transfers_make_do_with_the_memory_that_is_left),
             FIXTURE_TEST(uploads_of_any_size_fill_a_manual_uploader),
             FIXTURE_TEST(a_transfer_that_cannot_fit_queues_none_of_its_chunks),
             FIXTURE_TEST(small_open_stagings_keep_only_their_own_bytes),
             FIXTURE_TEST(stagings_of_any_size_and_order_fill_it),
             FIXTURE_TEST(a_thread_that_was_handed_the_stagings_does_not_hang))
