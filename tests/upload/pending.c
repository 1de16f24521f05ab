/* Frees, resets, writes and destruction while crossheap has work pending, on real devices. */
#include "upload/support/model.h"
#include "upload/support/upload_fixture.h"

static uint64_t live_allocations(const fixture *r)
{
    return xh_get_counts(r->allocator, XH_ALL_HEAPS).allocation_count;
}

static model filled_buffer(fixture *r, const upload_fixture *d, const xh_allocation_desc *desc, uint64_t seed)
{
    model m = model_of(fixture_buffer(r, 4096, XH_BUFFER_VERTEX, desc), seed);
    assert_ok(model_upload(d->uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    return m;
}

static model filled_picture(fixture *r, const upload_fixture *d, xh_texture_usage usage)
{
    const xh_texture_desc desc = {.width = 16, .height = 16, .format = XH_FORMAT_RGBA8_UNORM, .usage = usage};
    model m = model_of(fixture_texture(r, &desc, NULL), 3);
    assert_ok(model_upload(d->uploader, &m, XH_STATE_AUTO, XH_STATE_READ));
    return m;
}

static xh_frame_ring *open_ring(const upload_fixture *d)
{
    xh_frame_ring *ring = NULL;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){d->queue, 64 * KIB}, &ring));
    return ring;
}

static xh_pool *open_pool(fixture *r, xh_algorithm algorithm)
{
    xh_pool *pool = NULL;
    const xh_pool_desc desc = {.buffer = &(xh_buffer_desc){.usage = XH_BUFFER_VERTEX}, .algorithm = algorithm};
    assert_ok(xh_create_pool(r->allocator, &desc, &pool));
    return pool;
}

static void the_upload_of_a_freed_buffer_reaches_no_other(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = open_ring(&d);
    for (int by_frame = 0; by_frame < 2; by_frame++) {
        model cancelled = filled_buffer(r, &d, NULL, 1);
        xh_ticket ticket = {0};
        if (by_frame) {
            assert_ok(xh_free_after_frame(ring, cancelled.allocation));
            assert_ok(xh_end_frame(ring, &ticket));
            assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
            cancelled.allocation = NULL;
        }
        model_free(&cancelled);
        xh_allocation *bystander = fixture_buffer(r, 4096, XH_BUFFER_VERTEX, NULL);
        fixture_fill(r, bystander, 2);
        finish_uploads(d.uploader);
        fixture_check(r, bystander, 2);
        xh_free(bystander);
    }
    xh_destroy_frame_ring(ring);
    (void)xh_trim_uploader(d.uploader);
    assert_int_equal(live_allocations(r), 0);
    upload_fixture_close(&d);
}

static void the_readback_of_a_freed_buffer_arrives(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    model m = filled_buffer(r, &d, NULL, 1);
    uint8_t actual[4096];
    assert_ok(xh_read_back_buffer(d.uploader, m.allocation, NULL, actual, sizeof(actual)));
    xh_free(m.allocation);
    m.allocation = NULL;
    finish_uploads(d.uploader);
    assert_same_bytes(actual, m.bytes, sizeof(actual));
    model_free(&m);
    upload_fixture_close(&d);
}

static void a_free_after_a_native_wait_is_immediate(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    /* vkd3d 1.2 reports a signal at once if it is already done, and earlier ones only when its worker thread runs. */
    uint32_t attempts = r->api == XH_API_D3D12 ? 100 : 1;
    for (bool is_freed = false; !is_freed; attempts--) {
        assert_true(attempts > 0);
        model m = filled_buffer(r, &d, NULL, 1);
        assert_ok(xh_submit_uploads(d.uploader, NULL));
        fixture_wait(r);
        const uint64_t before = live_allocations(r);
        model_free(&m);
        is_freed = live_allocations(r) == before - 1;
        finish_uploads(d.uploader);
    }
    upload_fixture_close(&d);
}

static void a_staging_outlives_its_buffer(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_allocation *buffer = fixture_buffer(r, 4096, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE});
    xh_staging staging;
    assert_ok(xh_stage_buffer(d.uploader, buffer, NULL, 4096, &staging));
    xh_free(buffer);
    xh_allocation *bystander = fixture_buffer(r, 4096, 0, &(xh_allocation_desc){.access = XH_ACCESS_WRITE});
    fixture_fill(r, bystander, 1);
    memset(staging.data, 0xEE, 4096);
    assert_fails(xh_commit_staging(&staging), XH_ERROR_FREED, "freed");
    xh_cancel_staging(&staging);
    finish_uploads(d.uploader);
    fixture_check(r, bystander, 1);
    xh_free(bystander);
    upload_fixture_close(&d);
}

static void a_deferred_free_spares_what_follows_a_reset(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = open_ring(&d);
    for (int i = 0; i < 4; i++) {
        xh_pool *pool = open_pool(r, i % 2 ? XH_ALGORITHM_LINEAR : XH_ALGORITHM_GENERAL);
        const xh_allocation_desc in_pool = {.pool = pool};
        assert_ok(xh_free_after_frame(ring, fixture_buffer(r, 4096, XH_BUFFER_VERTEX, &in_pool)));
        if (i / 2)
            assert_ok(xh_end_frame(ring, NULL));
        fixture_wait(r);
        xh_reset_pool(pool);
        model next = filled_buffer(r, &d, &in_pool, 1);
        xh_ticket ticket = {0};
        assert_ok(xh_end_frame(ring, &ticket));
        assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
        assert_int_equal(xh_get_pool_info(pool).counts.allocation_count, 1);
        model_check(d.uploader, &next);
        model_free(&next);
        assert_ok(xh_destroy_pool(pool));
    }
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
}

static void a_destroyed_pool_lasts_until_its_pending_frees_are_done(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = open_ring(&d);
    xh_pool *pool = open_pool(r, XH_ALGORITHM_GENERAL);
    model uploading = filled_buffer(r, &d, &(xh_allocation_desc){.pool = pool}, 1);
    assert_ok(
        xh_free_after_frame(ring, fixture_buffer(r, 4096, XH_BUFFER_VERTEX, &(xh_allocation_desc){.pool = pool})));
    assert_fails(xh_destroy_pool(pool), XH_ERROR_IN_USE, "1 allocations");
    model_free(&uploading);
    assert_ok(xh_destroy_pool(pool));
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
    (void)xh_trim(r->allocator);
    assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 0);
}

static void a_buffer_that_waits_to_be_freed_takes_no_transfer(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = open_ring(&d);
    xh_allocation *buffer = fixture_buffer(r, 4, 0, NULL);
    assert_ok(xh_free_after_frame(ring, buffer));
    assert_fails(xh_upload_buffer(d.uploader, buffer, NULL, "abc", 4), XH_ERROR_FREED, "waits to be freed");
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
}

static void the_cpu_comes_after_queued_transfers(fixture *r)
{
    static const xh_access accesses[] = {XH_ACCESS_WRITE, XH_ACCESS_READ};
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        xh_allocation *buffer = fixture_buffer(r, 4, 0, &(xh_allocation_desc){.access = accesses[i]});
        fixture_fetch_handle(buffer);
        char early[4] = "", read[4] = "", *mapped = NULL;
        assert_ok(xh_upload_buffer(d.uploader, buffer, NULL, "one", 4));
        assert_ok(xh_read(buffer, 0, read, 4));
        assert_ok(xh_upload_buffer(d.uploader, buffer, NULL, "two", 4));
        assert_ok(xh_read_back_buffer(d.uploader, buffer, NULL, early, 4));
        assert_ok(xh_write(buffer, 0, "six", 4));
        finish_uploads(d.uploader);
        assert_ok(xh_upload_buffer(d.uploader, buffer, NULL, "f", 1));
        assert_ok(xh_map(buffer, (void **)&mapped));
        assert_same_bytes(read, "one", 4);
        assert_same_bytes(early, "two", 4);
        assert_same_bytes(mapped, "fix", 4);
        xh_free(buffer);
    }
    upload_fixture_close(&d);
}

static void a_manual_uploader_is_never_submitted_for_the_cpu(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.manual = true});
    xh_allocation *buffer = fixture_buffer(r, 4, 0, &(xh_allocation_desc){.access = XH_ACCESS_READ});
    char read[4] = "";
    assert_ok(xh_upload_buffer(d.uploader, buffer, NULL, "one", 4));
    assert_fails(xh_write(buffer, 0, "two", 4), XH_ERROR_IN_USE, "xh_submit_uploads");
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    assert_ok(xh_read(buffer, 0, read, 4));
    assert_same_bytes(read, "one", 4);
    xh_free(buffer);
    upload_fixture_close(&d);
}

static void a_cancelled_staging_leaves_no_trace(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (xh_access access = XH_ACCESS_NONE; access <= XH_ACCESS_WRITE_OR_STAGE; access++) {
        model m = filled_buffer(r, &d, &(xh_allocation_desc){.access = access}, 1);
        xh_staging staging;
        assert_ok(xh_stage_buffer(d.uploader, m.allocation, NULL, m.size, &staging));
        memset(staging.data, 0xEE, m.size);
        xh_cancel_staging(&staging);
        model_check(d.uploader, &m);
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void write_through_two_names(fixture *r, xh_access access, bool has_alias)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_allocation *host = fixture_buffer(r, 4096, 0, &(xh_allocation_desc){.access = access, .can_alias = has_alias});
    xh_allocation *alias = host;
    char read[4] = "";
    if (has_alias)
        assert_ok(xh_alias_buffer(host, 0, &(xh_buffer_desc){4096}, &alias));
    assert_ok(xh_upload_buffer(d.uploader, host, NULL, "one", 4));
    assert_ok(xh_upload_buffer(d.uploader, alias, NULL, "two", 4));
    assert_ok(xh_upload_buffer(d.uploader, host, NULL, "s", 1));
    assert_ok(xh_upload_buffer(d.uploader, alias, &(xh_buffer_transfer){.offset = 1}, "ix", 2));
    assert_ok(xh_read_back_buffer(d.uploader, host, NULL, read, 4));
    finish_uploads(d.uploader);
    assert_same_bytes(read, "six", 4);
    if (has_alias)
        xh_free(alias);
    xh_free(host);
    upload_fixture_close(&d);
}

static void transfers_to_overlapping_aliases_keep_their_order(fixture *r)
{
    write_through_two_names(r, XH_ACCESS_NONE, true);
    write_through_two_names(r, XH_ACCESS_READ, true);
}

/* On D3D12 it is in a READBACK heap, where no barrier may name it. */
static void overlapping_uploads_to_a_buffer_that_the_cpu_reads_keep_their_order(fixture *r)
{
    write_through_two_names(r, XH_ACCESS_READ, false);
}

static void destroying_an_uploader_finishes_its_transfers(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){.staging_size = MIB, .with_copy_queue = true});
    model m = model_of(fixture_buffer(r, 3 * MIB + 5, 0, NULL), 1);
    uint8_t tail[64];
    assert_ok(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO));
    assert_ok(xh_read_back_buffer(d.uploader, m.allocation, &(xh_buffer_transfer){.offset = m.size - 64}, tail, 64));
    upload_fixture_close(&d);
    assert_same_bytes(tail, m.bytes + m.size - 64, 64);
    model_check_on_fixture(r, &m);
    model_free(&m);
}

static void a_queue_can_be_destroyed_before_what_names_it(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_frame_ring *ring = open_ring(&d);
    xh_defrag *run = NULL;
    assert_ok(xh_begin_defrag(r->allocator, &(xh_defrag_desc){.queue = d.queue}, &run));
    model m = filled_buffer(r, &d, NULL, 1);
    assert_ok(xh_free_after_frame(ring, fixture_buffer(r, 4, 0, NULL)));
    xh_destroy_queue(d.queue);
    d.queue = NULL;
    (void)xh_end_defrag(run);
    xh_destroy_frame_ring(ring);
    upload_fixture_close(&d);
    model_check_on_fixture(r, &m);
    model_free(&m);
}

static void a_state_that_the_engine_can_have_changed_must_be_named(fixture *r)
{
    static const xh_texture_usage usages[] = {XH_TEXTURE_SAMPLED, XH_TEXTURE_SAMPLED | XH_TEXTURE_RENDER_TARGET};
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (size_t i = 0; i < COUNT_OF(usages); i++) {
        model m = filled_picture(r, &d, usages[i]);
        model_check(d.uploader, &m);
        fixture_fetch_handle(m.allocation);
        uint8_t actual[16 * 16 * 4];
        xh_staging staging;
        assert_fails(xh_read_back_texture(d.uploader, m.allocation, NULL, actual, m.size), XH_ERROR_INVALID_ARGUMENT,
                     "xh_set_texture_state");
        assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");
        assert_fails(xh_stage_texture(d.uploader, m.allocation, NULL, &staging), XH_ERROR_INVALID_ARGUMENT, "before");

        assert_ok(model_upload(d.uploader, &m, XH_STATE_READ, XH_STATE_AUTO));
        assert_fails(model_upload(d.uploader, &m, XH_STATE_COMMON, XH_STATE_AUTO), XH_ERROR_IN_USE, "another state");
        assert_fails(xh_set_texture_state(m.allocation, XH_STATE_READ), XH_ERROR_IN_USE, "xh_submit_uploads");
        finish_uploads(d.uploader);
        assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");

        assert_ok(xh_set_texture_state(m.allocation, XH_STATE_READ));
        for (int again = 0; again < 2; again++) {
            fixture_fetch_handle(m.allocation);
            model_check(d.uploader, &m);
        }
        assert_ok(xh_set_texture_state(m.allocation, XH_STATE_AUTO));
        assert_fails(model_upload(d.uploader, &m, XH_STATE_AUTO, XH_STATE_AUTO), XH_ERROR_INVALID_ARGUMENT, "before");
        model_free(&m);
    }
    upload_fixture_close(&d);
}

static void a_state_that_cannot_be_is_not_taken(fixture *r)
{
    const xh_texture_desc desc = {.width = 4, .height = 4, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *texture = fixture_texture(r, &desc, NULL), *buffer = fixture_buffer(r, 4, 0, NULL);
    assert_fails(xh_set_texture_state(NULL, XH_STATE_READ), XH_ERROR_INVALID_ARGUMENT, "null");
    assert_fails(xh_set_texture_state(buffer, XH_STATE_READ), XH_ERROR_INVALID_ARGUMENT, "no texture");
    assert_fails(xh_set_texture_state(texture, XH_STATE_STORAGE), XH_ERROR_INVALID_ARGUMENT, "lacks the usage");
    assert_fails(xh_set_texture_state(texture, (xh_state)99), XH_ERROR_INVALID_ARGUMENT, "no xh_state");
    xh_free(texture);
    xh_free(buffer);
}

static void a_second_uploader_waits_its_turn_for_an_overlapping_alias(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    xh_uploader *second = NULL;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){d.queue}, &second));
    xh_allocation *host = fixture_buffer(r, 128 * KIB, 0, &(xh_allocation_desc){.can_alias = true});
    xh_allocation *aliases[3];
    for (uint64_t i = 0; i < 3; i++)
        assert_ok(xh_alias_buffer(host, i / 2 * 64 * KIB, &(xh_buffer_desc){4}, &aliases[i]));
    assert_ok(xh_upload_buffer(d.uploader, aliases[0], NULL, "one", 4));
    assert_fails(xh_upload_buffer(second, aliases[1], NULL, "two", 4), XH_ERROR_IN_USE, "another uploader");
    assert_ok(xh_upload_buffer(second, aliases[2], NULL, "far", 4));
    assert_ok(xh_submit_uploads(d.uploader, NULL));
    char actual[4];
    assert_ok(xh_upload_buffer(second, aliases[1], NULL, "two", 4));
    assert_ok(xh_read_back_buffer(second, host, NULL, actual, 4));
    xh_destroy_uploader(second);
    assert_same_bytes(actual, "two", 4);
    for (int i = 0; i < 3; i++)
        xh_free(aliases[i]);
    xh_free(host);
    upload_fixture_close(&d);
}

static void a_pool_can_be_destroyed_while_its_freed_aliases_have_transfers(fixture *r)
{
    upload_fixture d = upload_fixture_open(r, (upload_fixture_options){0});
    for (int fills_host = 0; fills_host < 2; fills_host++) {
        xh_pool *pool = open_pool(r, (xh_algorithm)0);
        xh_allocation *host = fixture_buffer(r, 64 * KIB, 0, &(xh_allocation_desc){.pool = pool, .can_alias = true});
        xh_allocation *aliases[3];
        for (int i = 0; i < 3; i++) {
            assert_ok(xh_alias_buffer(host, 0, &(xh_buffer_desc){4}, &aliases[i]));
            assert_ok(xh_upload_buffer(d.uploader, aliases[i], NULL, "one", 4));
        }
        if (fills_host)
            assert_ok(xh_upload_buffer(d.uploader, host, NULL, "two", 4));
        xh_free(host);
        for (int i = 0; i < 3; i++) {
            assert_fails(xh_destroy_pool(pool), XH_ERROR_IN_USE, "still has 1");
            xh_free(aliases[i]);
        }
        assert_ok(xh_destroy_pool(pool));
        finish_uploads(d.uploader);
        (void)xh_trim_uploader(d.uploader);
        assert_int_equal(xh_get_counts(r->allocator, XH_ALL_HEAPS).block_count, 0);
    }
    upload_fixture_close(&d);
}

FIXTURE_MAIN(FIXTURE_TEST(a_second_uploader_waits_its_turn_for_an_overlapping_alias),
             FIXTURE_TEST(a_pool_can_be_destroyed_while_its_freed_aliases_have_transfers),
             FIXTURE_TEST(the_upload_of_a_freed_buffer_reaches_no_other),
             FIXTURE_TEST(the_readback_of_a_freed_buffer_arrives),
             FIXTURE_TEST(a_free_after_a_native_wait_is_immediate), FIXTURE_TEST(a_staging_outlives_its_buffer),
             FIXTURE_TEST(a_deferred_free_spares_what_follows_a_reset),
             FIXTURE_TEST(a_destroyed_pool_lasts_until_its_pending_frees_are_done),
             FIXTURE_TEST(a_buffer_that_waits_to_be_freed_takes_no_transfer),
             FIXTURE_TEST(the_cpu_comes_after_queued_transfers),
             FIXTURE_TEST(a_manual_uploader_is_never_submitted_for_the_cpu),
             FIXTURE_TEST(a_cancelled_staging_leaves_no_trace),
             FIXTURE_TEST(transfers_to_overlapping_aliases_keep_their_order),
             FIXTURE_TEST(overlapping_uploads_to_a_buffer_that_the_cpu_reads_keep_their_order),
             FIXTURE_TEST(destroying_an_uploader_finishes_its_transfers),
             FIXTURE_TEST(a_queue_can_be_destroyed_before_what_names_it),
             FIXTURE_TEST(a_state_that_the_engine_can_have_changed_must_be_named),
             FIXTURE_TEST(a_state_that_cannot_be_is_not_taken))
