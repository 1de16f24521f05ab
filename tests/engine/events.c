/* settings.on_allocation, as a profiler uses it: its table of allocations must always agree with the allocator. */
#include "defrag/support/run.h"

#define MAX_ENTRIES 256

typedef struct entry {
    xh_allocation_event event; /* of its creation */
    char name[32];
} entry;

typedef struct profiler {
    entry live[MAX_ENTRIES];
    size_t count;
    entry last_free;
    uint64_t moves;
    uint64_t faults; /* a key that came twice, or a free that matches no creation */
} profiler;

static profiler seen;

static entry *find(const xh_allocation *allocation)
{
    for (size_t i = 0; i < seen.count; i++) {
        if (seen.live[i].event.allocation == allocation)
            return &seen.live[i];
    }
    return NULL;
}

static bool matches(const xh_allocation_event *a, const xh_allocation_event *b)
{
    return a->kind == b->kind && a->size == b->size && a->heap == b->heap && a->memory_type == b->memory_type &&
           a->memory == b->memory && a->offset == b->offset && a->user_data == b->user_data;
}

static void on_allocation(void *context, const xh_allocation_event *event)
{
    entry *known = find(event->allocation);
    entry copy = {*event};
    snprintf(copy.name, sizeof copy.name, "%s", event->name);
    if (context != &seen || (known == NULL) != event->created || seen.count == MAX_ENTRIES) {
        seen.faults++;
    } else if (known == NULL) {
        seen.moves += event->moved;
        seen.live[seen.count++] = copy;
    } else {
        seen.faults += !matches(&known->event, event);
        seen.last_free = copy;
        *known = seen.live[--seen.count];
    }
}

static xh_allocator_settings profiled(void)
{
    memset(&seen, 0, sizeof seen);
    return (xh_allocator_settings){.block_size = 4 * MIB, .on_allocation = on_allocation, .context = &seen};
}

static void start(fixture *r)
{
    const xh_allocator_settings settings = profiled();
    fixture_restart(r, &settings);
}

static void check_totals(xh_allocator *allocator)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < seen.count; i++)
        bytes += seen.live[i].event.size;
    const xh_counts counts = xh_get_counts(allocator, XH_ALL_HEAPS);
    assert_int_equal(seen.faults, 0);
    assert_int_equal(seen.count, counts.allocation_count);
    assert_int_equal(bytes, counts.allocation_bytes);
}

static void check_entry(const xh_allocation *allocation)
{
    const xh_allocation_info info = xh_get_info(allocation);
    const entry *known = find(allocation);
    assert_non_null(known);
    assert_string_equal(known->name, info.name);
    assert_int_equal(known->event.kind, info.kind);
    assert_int_equal(known->event.size, info.size);
    assert_int_equal(known->event.offset, info.offset);
    assert_int_equal(known->event.heap, info.heap);
    assert_int_equal(known->event.memory_type, info.memory_type);
    assert_ptr_equal(known->event.user_data, info.user_data);
}

static void each_kind_and_placement_comes_and_goes(fixture *r)
{
    start(r);
    xh_allocation *live[24] = {0};
    rng random = {19};
    for (int step = 0; step < 400; step++) {
        xh_allocation **slot = &live[rng_below(&random, COUNT_OF(live))];
        xh_free(*slot);
        const uint64_t kind = rng_below(&random, 3);
        const xh_allocation_desc desc = {.placement = (xh_placement)rng_below(&random, kind == XH_KIND_BUFFER ? 4 : 3),
                                         .name = step % 2 ? "odd" : NULL,
                                         .user_data = slot};
        const uint64_t size = rng_size(&random, 1, 256 * KIB);
        if (kind == XH_KIND_BUFFER)
            *slot = fixture_buffer(r, size, XH_BUFFER_VERTEX, &desc);
        else if (kind == XH_KIND_TEXTURE)
            *slot = fixture_texture(r, &(xh_texture_desc){32, 32, .format = XH_FORMAT_RGBA8_UNORM}, &desc);
        else
            assert_ok(
                xh_allocate(r->allocator, &(xh_requirements){size, .contents = XH_CONTENTS_BUFFERS}, &desc, slot));
        check_entry(*slot);
        check_totals(r->allocator);
    }
    for (size_t i = 0; i < COUNT_OF(live); i++)
        xh_free(live[i]);
    check_totals(r->allocator);
}

static void a_free_has_the_latest_name(fixture *r)
{
    start(r);
    xh_allocation *buffer = fixture_buffer(r, 64, 0, DESC(.name = "first"));
    assert_ok(xh_set_name(buffer, "second"));
    xh_free(buffer);
    assert_string_equal(seen.last_free.name, "second");
    assert_false(seen.last_free.event.moved);
}

static void a_reset_pool_reports_each_with_its_user_data(fixture *r)
{
    start(r);
    for (xh_algorithm algorithm = XH_ALGORITHM_GENERAL; algorithm <= XH_ALGORITHM_LINEAR; algorithm++) {
        xh_pool *pool = NULL;
        assert_ok(xh_create_pool(r->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .algorithm = algorithm},
                                 &pool));
        char owners[8];
        for (size_t i = 0; i < COUNT_OF(owners); i++) {
            xh_allocation *host =
                fixture_buffer(r, KIB, 0, DESC(.pool = pool, .can_alias = true, .user_data = &owners[i]));
            xh_allocation *alias = NULL;
            if (i % 2 != 0)
                assert_ok(xh_alias_buffer(host, 0, &(xh_buffer_desc){KIB}, &alias));
        }
        assert_int_equal(seen.count, COUNT_OF(owners));
        xh_reset_pool(pool);
        assert_int_equal(seen.count, 0);
        check_totals(r->allocator);
        assert_ok(xh_destroy_pool(pool));
    }
}

static void leaks_are_reported_when_the_allocator_ends(fixture *r)
{
    const xh_allocator_settings settings = profiled();
    xh_allocator *allocator = NULL;
    xh_allocation *pages[3];
    assert_ok(fixture_create_allocator(r, &settings, &allocator));
    assert_ok(xh_allocate_pages(allocator, &(xh_requirements){64 * KIB, .contents = XH_CONTENTS_BUFFERS},
                                DESC(.user_data = pages), COUNT_OF(pages), pages));
    check_totals(allocator);
    assert_int_equal(xh_destroy_allocator(allocator), COUNT_OF(pages));
    assert_int_equal(seen.count + seen.faults, 0);
}

static void memory_with_aliases_goes_with_the_last_of_them(fixture *r)
{
    start(r);
    xh_allocation *host = fixture_buffer(r, KIB, 0, DESC(.can_alias = true, .name = "host", .user_data = r));
    xh_allocation *alias = NULL;
    assert_ok(xh_alias_buffer(host, 0, &(xh_buffer_desc){KIB}, &alias));
    xh_free(host);
    assert_int_equal(seen.count, 1);
    check_totals(r->allocator);
    xh_free(alias);
    assert_string_equal(seen.last_free.name, "host");
    check_totals(r->allocator);
}

static void a_deferred_free_is_reported_when_it_takes_effect(fixture *r)
{
    start(r);
    xh_queue *queue = open_queue(r);
    xh_frame_ring *ring = NULL;
    xh_uploader *uploader = NULL;
    assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){queue, .size = MIB}, &ring));
    assert_ok(xh_create_uploader(&(xh_uploader_desc){queue}, &uploader));
    xh_allocation *retired = fixture_buffer(r, KIB, 0, NULL);
    xh_allocation *uploaded = fixture_buffer(r, KIB, 0, NULL);
    assert_ok(xh_upload_buffer(uploader, uploaded, NULL, "data", 4));
    assert_ok(xh_free_after_frame(ring, retired));
    xh_free(uploaded);
    assert_true(find(retired) != NULL && find(uploaded) != NULL);
    check_totals(r->allocator);

    xh_ticket ticket;
    assert_ok(xh_submit_uploads(uploader, NULL));
    assert_ok(xh_end_frame(ring, &ticket));
    assert_ok(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    assert_true(find(retired) == NULL && find(uploaded) == NULL);
    xh_destroy_uploader(uploader);
    xh_destroy_frame_ring(ring);
    xh_destroy_queue(queue);
    check_totals(r->allocator);
}

static void a_move_is_a_free_and_a_creation(fixture *r)
{
    start(r);
    xh_queue *queue = open_queue(r);
    allocation_set buffers = create_buffer_set(r->allocator, 48, 256 * KIB, DESC(.name = "mover", .user_data = r));
    thin_out(&buffers, 3);
    assert_int_equal(defragment(r->allocator, DEFRAG(.queue = queue), refuse_move, NULL).moves, 0);
    assert_int_equal(seen.moves, 0);
    const uint64_t moves = defragment(r->allocator, DEFRAG(.queue = queue), NULL, NULL).moves;
    assert_true(moves > 0 && seen.last_free.event.moved);
    assert_int_equal(seen.moves, moves);
    for (size_t i = 0; i < buffers.count; i++) {
        if (buffers.items[i] != NULL)
            check_entry(buffers.items[i]);
    }
    free_set(&buffers);
    xh_destroy_queue(queue);
    check_totals(r->allocator);
}

static void an_allocation_that_is_freed_during_its_move_goes_once(fixture *r)
{
    start(r);
    xh_queue *queue = open_queue(r);
    allocation_set buffers = create_buffer_set(r->allocator, 48, 256 * KIB, NULL);
    thin_out(&buffers, 3);
    xh_defrag_pass pass;
    xh_defrag *run = begin_first_pass(r->allocator, DEFRAG(.queue = queue), &pass);
    xh_allocation *freed = pass.moves[0].allocation;
    forget_item(&buffers, freed);
    xh_free(freed);
    assert_ok(xh_end_defrag_pass(run, NULL));
    assert_int_equal(xh_end_defrag(run).moves, seen.moves);
    assert_null(find(freed));
    check_totals(r->allocator);
    free_set(&buffers);
    xh_destroy_queue(queue);
}

static void an_import_is_reported_by_the_importer(fixture *r)
{
    fixture_need_exports(r);
    const xh_texture_desc texture = {64, 64, .format = XH_FORMAT_RGBA8_UNORM};
    skip_unless(xh_can_share_texture(r->allocator, r->allocator, &texture, NULL) == XH_OK, "the device cannot share");
    const xh_allocator_settings settings = profiled();
    xh_allocator *importer = NULL;
    xh_allocation *view = NULL;
    assert_ok(fixture_create_allocator(r, &settings, &importer));
    xh_allocation *shared = fixture_texture(r, &texture, DESC(.shared = true, .name = "picture"));
    assert_ok(xh_share(shared, importer, &view));
    check_entry(view);
    check_totals(importer);
    xh_free(view);
    check_totals(importer);
    xh_free(shared);
    assert_int_equal(xh_destroy_allocator(importer), 0);
}

FIXTURE_MAIN(FIXTURE_TEST(each_kind_and_placement_comes_and_goes), FIXTURE_TEST(a_free_has_the_latest_name),
             FIXTURE_TEST(a_reset_pool_reports_each_with_its_user_data),
             FIXTURE_TEST(leaks_are_reported_when_the_allocator_ends),
             FIXTURE_TEST(memory_with_aliases_goes_with_the_last_of_them),
             FIXTURE_TEST(a_deferred_free_is_reported_when_it_takes_effect),
             FIXTURE_TEST(a_move_is_a_free_and_a_creation),
             FIXTURE_TEST(an_allocation_that_is_freed_during_its_move_goes_once),
             FIXTURE_TEST(an_import_is_reported_by_the_importer))
