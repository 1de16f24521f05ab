/* The JSON dump, read line by line. tests/viewer reads it with a real parser. */
#include <crossheap/crossheap.h>
#include <time.h>

#include "support/fixture.h"

/* The number after the first `key` in `text`, or 0. */
static uint64_t number_at(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found != NULL ? strtoull(found + strlen(key) + strlen("\": "), NULL, 10) : 0;
}

/* Whether the ranges of each block fill it in order, and all of them add up to "Total". Asserts nothing, so that any
 * thread can use it. */
static bool adds_up(const char *json)
{
    xh_counts sum = {0};
    uint64_t free_ranges = 0;
    uint64_t block_size = 0;
    uint64_t end = 0;
    bool is_tiled = true;
    for (const char *next = json; *next != '\0';) {
        char line[128] = {0};
        const size_t length = (size_t)(strchr(next, '\n') - next);
        memcpy(line, next, length < sizeof(line) ? length : sizeof(line) - 1);
        next += length + 1;
        const uint64_t size = number_at(line, "Size");
        if (strstr(line, "TotalBytes") != NULL) {
            is_tiled &= end == block_size;
            block_size = number_at(line, "TotalBytes");
            end = 0;
            sum.block_count++;
            sum.block_bytes += block_size;
        } else if (strstr(line, "{\"Offset\"") != NULL) {
            is_tiled &= number_at(line, "Offset") == end && size != 0;
            end += size;
        } else if (strstr(line, "{\"Type\"") != NULL) {
            sum.block_count++;
            sum.block_bytes += size;
        }
        free_ranges += strstr(line, "\"FREE\"") != NULL;
        if (strstr(line, "\"Usage\"") != NULL) {
            sum.allocation_count++;
            sum.allocation_bytes += size;
        }
    }
    return is_tiled && end == block_size && free_ranges == number_at(json, "UnusedRangeCount") &&
           sum.block_count == number_at(json, "BlockCount") && sum.block_bytes == number_at(json, "BlockBytes") &&
           sum.allocation_count == number_at(json, "AllocationCount") &&
           sum.allocation_bytes == number_at(json, "AllocationBytes");
}

static bool free_visited(void *context, const xh_visit *visit)
{
    (void)context;
    xh_free(visit->allocation);
    return true;
}

static void fill(fixture *r)
{
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(r->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS, .name = "a\"b"}, &pool));
    fixture_buffer(r, 1000, XH_BUFFER_VERTEX,
                   &(xh_allocation_desc){.pool = pool, .user_data = (void *)(uintptr_t)0xAB12});
    fixture_buffer(r, 70, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE, .name = "slice"});
    fixture_buffer(r, 5000, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED, .name = "tab\there\xFF"});
    fixture_texture(r, &(xh_texture_desc){.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
}

static void the_map_shows_every_allocation(fixture *r)
{
    fill(r);
    char *json = NULL;
    assert_ok(xh_dump(r->allocator, XH_DUMP_MAP, &json));
    assert_true(adds_up(json));
    const xh_counts counts = xh_get_counts(r->allocator, XH_ALL_HEAPS);
    assert_int_equal(number_at(json, "FormatVersion"), 1);
    assert_int_equal(number_at(json, "AllocationCount"), 4);
    assert_int_equal(number_at(json, "BlockBytes"), counts.block_bytes);
    assert_int_equal(number_at(json, "AllocationBytes") - number_at(json, "PaddingBytes"), counts.allocation_bytes);
    assert_contains(json, r->api == XH_API_VULKAN ? "\"API\": \"Vulkan\"" : "\"API\": \"Direct3D 12\"");
    assert_contains(json, r->api == XH_API_VULKAN ? "\"IMAGE_OPTIMAL\"" : "\"TEXTURE2D\"");
    assert_contains(json, "\"Name\": \"0 - a\\\"b\"");
    assert_contains(json, "\"Name\": \"tab\\u0009here\\uFFFD\"");
    assert_contains(json, "\"CustomData\": \"000000000000AB12\"");

    char *summary = NULL;
    assert_ok(xh_dump(r->allocator, XH_DUMP_SUMMARY, &summary));
    assert_null(strstr(summary, "DefaultPools"));
    const char *totals = strstr(json, "PaddingBytes");
    assert_memory_equal(strstr(summary, "PaddingBytes"), totals, (size_t)(strstr(json, "MemoryInfo") - totals));

    const uint64_t written = number_at(json, "UnixTimeMicroseconds");
    const uint64_t now = (uint64_t)time(NULL);
    assert_in_range(written / 1000000, now - 3600, now + 3600);
    assert_true(number_at(summary, "UnixTimeMicroseconds") >= written);
    xh_free_dump(summary);
    xh_free_dump(json);
    assert_ok(xh_visit_allocations(r->allocator, free_visited, NULL));
}

static void bad_arguments_are_named(fixture *r)
{
    char *json = r->log;
    assert_fails(xh_dump(NULL, XH_DUMP_MAP, &json), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_null(json);
    assert_fails(xh_dump(r->allocator, (xh_dump_detail)2, &json), XH_ERROR_INVALID_ARGUMENT, "detail");
    assert_fails(xh_dump(r->allocator, XH_DUMP_MAP, NULL), XH_ERROR_INVALID_ARGUMENT, "json");
    assert_fails(xh_virtual_dump(NULL, XH_DUMP_MAP, &json), XH_ERROR_INVALID_ARGUMENT, "space");
    xh_free_dump(NULL);
}

/* The name is longer than the room set aside for names, and its escapes longer than that for the text. */
static void each_failed_host_allocation_is_clean(fixture *r)
{
    enum {
        NAME_LENGTH = 100000
    };
    char *name = checked_calloc(NAME_LENGTH + 1, 1);
    memset(name, '\n', NAME_LENGTH);
    fixture_buffer(r, 16, 0, &(xh_allocation_desc){.name = name});
    free(name);
    fill(r);

    char *json = NULL;
    const int64_t calls_before = r->host.calls;
    assert_ok(xh_dump(r->allocator, XH_DUMP_MAP, &json));
    const int64_t calls = r->host.calls - calls_before;
    assert_true(adds_up(json));
    assert_true(strlen(json) > 6 * NAME_LENGTH);
    xh_free_dump(json);
    const int64_t live = r->host.live;
    for (int64_t skipped = 0; skipped < calls; skipped++) {
        counting_host_refuse(&r->host, skipped, 1);
        assert_fails(xh_dump(r->allocator, XH_DUMP_MAP, &json), XH_ERROR_OUT_OF_HOST_MEMORY, "host memory");
        assert_null(json);
        assert_int_equal(r->host.live, live);
    }
    assert_ok(xh_visit_allocations(r->allocator, free_visited, NULL));
}

static void a_virtual_space_is_one_block(fixture *r)
{
    xh_virtual *space = NULL;
    xh_virtual_range *range = NULL;
    const xh_virtual_desc desc = {.size = UINT64_C(1) << 63, .host = counting_host_allocator(&r->host)};
    assert_ok(xh_create_virtual(&desc, &space));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 5 * GIB}, &range, NULL));
    char *json = NULL;
    for (int64_t skipped = 0; skipped < 2; skipped++) {
        counting_host_refuse(&r->host, skipped, 1);
        assert_fails(xh_virtual_dump(space, XH_DUMP_MAP, &json), XH_ERROR_OUT_OF_HOST_MEMORY, "host memory");
    }
    assert_ok(xh_virtual_dump(space, XH_DUMP_MAP, &json));
    assert_true(adds_up(json));
    assert_contains(json, "\"TotalBytes\": 9223372036854775808,");
    xh_free_dump(json);
    assert_ok(xh_virtual_dump(space, XH_DUMP_SUMMARY, &json));
    xh_destroy_virtual(space);
    assert_int_equal(number_at(json, "AllocationBytes"), 5 * GIB);
    xh_free_dump(json);
}

enum {
    READERS = 2,
    WRITERS = 2,
    READS = 40
};

typedef struct race {
    xh_allocator *allocator;
    xh_virtual *space;
    xh_pool *moving_pool;
    int64_t readers_done;
    int64_t steps;
    int64_t faults;
} race;

static bool check_name(void *context, const xh_visit *visit)
{
    counter_add(context, strcmp(visit->name, "") != 0 && strcmp(visit->name, "first") != 0 &&
                             strcmp(visit->name, "renamed") != 0);
    return true;
}

static void read_all(race *shared)
{
    for (int64_t i = 1; i <= READS; i++) {
        while (counter_add(&shared->steps, 0) < 50 * i)
            thread_yield();
        char *json[2] = {0};
        xh_allocator_statistics all;
        const xh_statistics *total = &all.total;
        const bool is_right =
            xh_dump(shared->allocator, XH_DUMP_MAP, &json[0]) == XH_OK && adds_up(json[0]) &&
            xh_virtual_dump(shared->space, XH_DUMP_MAP, &json[1]) == XH_OK && adds_up(json[1]) &&
            xh_visit_allocations(shared->allocator, check_name, &shared->faults) == XH_OK &&
            xh_get_statistics(shared->allocator, &all) == XH_OK &&
            total->counts.block_bytes == total->counts.allocation_bytes + total->padding_bytes + total->free_bytes;
        counter_add(&shared->faults, !is_right);
        xh_free_dump(json[0]);
        xh_free_dump(json[1]);
    }
    counter_add(&shared->readers_done, 1);
}

static bool use_a_pool_briefly(xh_allocator *allocator)
{
    xh_pool *pool = NULL;
    xh_allocation *memory = NULL;
    xh_allocation *alias = NULL;
    const xh_requirements needs = {.size = 64 * KIB, .contents = XH_CONTENTS_BUFFERS};
    const bool worked =
        xh_create_pool(allocator, &(xh_pool_desc){.contents = needs.contents, .name = "brief"}, &pool) == XH_OK &&
        xh_allocate(allocator, &needs, &(xh_allocation_desc){.pool = pool, .name = "first"}, &memory) == XH_OK &&
        xh_alias_buffer(memory, 0, &(xh_buffer_desc){.size = 256}, &alias) == XH_OK;
    xh_free(memory);
    xh_free(alias);
    return xh_destroy_pool(pool) == XH_OK && worked;
}

static void churn(race *shared, rng random)
{
    static const xh_placement placements[] = {XH_PLACEMENT_AUTO, XH_PLACEMENT_SLICE, XH_PLACEMENT_DEDICATED};
    xh_allocation *held[64] = {0};
    xh_virtual_range *ranges[COUNT_OF(held)] = {0};
    while (counter_add(&shared->readers_done, 0) < READERS) {
        const uint64_t step = (uint64_t)counter_add(&shared->steps, 1);
        const size_t slot = (size_t)rng_below(&random, COUNT_OF(held));
        const uint64_t size = rng_size(&random, 16, 64 * KIB);
        xh_free(held[slot]);
        xh_virtual_free(shared->space, ranges[slot]);
        const xh_allocation_desc desc = {.placement = placements[step % 3], .name = step % 2 != 0 ? "first" : NULL};
        const bool worked =
            xh_create_buffer(shared->allocator, &(xh_buffer_desc){.size = size}, &desc, &held[slot]) == XH_OK &&
            xh_virtual_allocate(shared->space, &(xh_virtual_request){.size = size}, &ranges[slot], NULL) == XH_OK &&
            (step % 5 != 0 || xh_set_name(held[slot], "renamed") == XH_OK) &&
            (step % 32 != 0 || use_a_pool_briefly(shared->allocator));
        xh_set_user_data(held[slot], shared);
        xh_virtual_set_user_data(shared->space, ranges[slot], shared);
        counter_add(&shared->faults, !worked);
    }
    for (size_t i = 0; i < COUNT_OF(held); i++)
        xh_free(held[i]);
}

/* The contents do not matter here, so nothing is copied. */
static bool defragment(xh_allocator *allocator, xh_pool *pool, uint64_t *moves)
{
    xh_defrag *defrag = NULL;
    xh_defrag_pass pass;
    bool worked = xh_begin_defrag(allocator, &(xh_defrag_desc){.pool = pool}, &defrag) == XH_OK;
    while (worked && (worked = xh_begin_defrag_pass(defrag, &pass) == XH_OK) && !pass.finished) {
        for (uint32_t i = 0; i < pass.move_count; i++)
            worked &= xh_remake_resource(&pass.moves[i]) == XH_OK;
        worked &= xh_end_defrag_pass(defrag, NULL) == XH_OK;
    }
    *moves += xh_end_defrag(defrag).moves;
    return worked;
}

static void fragment_and_mend(race *shared)
{
    const xh_allocation_desc desc = {.pool = shared->moving_pool, .name = "first"};
    uint64_t moves = 0;
    do {
        xh_allocation *held[24];
        bool worked = true;
        for (size_t i = 0; i < COUNT_OF(held); i++)
            worked &=
                xh_create_buffer(shared->allocator, &(xh_buffer_desc){.size = 64 * KIB}, &desc, &held[i]) == XH_OK;
        for (size_t i = 0; i < COUNT_OF(held); i += 2)
            xh_free(held[i]);
        counter_add(&shared->faults, !(worked && defragment(shared->allocator, desc.pool, &moves)));
        xh_reset_pool(desc.pool);
    } while (counter_add(&shared->readers_done, 0) < READERS);
    counter_add(&shared->faults, moves == 0);
}

static void play_a_part(void *context, uint32_t index)
{
    if (index < READERS)
        read_all(context);
    else if (index < READERS + WRITERS)
        churn(context, (rng){index});
    else
        fragment_and_mend(context);
}

static void dumps_add_up_while_other_threads_work(fixture *r)
{
    race shared = {.allocator = r->allocator};
    const xh_pool_desc pool = {.contents = XH_CONTENTS_BUFFERS, .block_size = 512 * KIB};
    assert_ok(xh_create_pool(r->allocator, &pool, &shared.moving_pool));
    assert_ok(xh_create_virtual(&(xh_virtual_desc){.size = GIB}, &shared.space));
    run_on_threads(READERS + WRITERS + 1, play_a_part, &shared);
    xh_destroy_virtual(shared.space);
    assert_int_equal(shared.faults, 0);
}

static void they_do_so_with_debug_switches_too(fixture *r)
{
    fixture_restart(r, &(xh_allocator_settings){.debug = {.guard_bytes = 64, .fill = true, .track_frees = true}});
    dumps_add_up_while_other_threads_work(r);
}

FIXTURE_MAIN(FIXTURE_TEST(the_map_shows_every_allocation), FIXTURE_TEST(bad_arguments_are_named),
             FIXTURE_TEST(each_failed_host_allocation_is_clean), FIXTURE_TEST(a_virtual_space_is_one_block),
             FIXTURE_TEST(dumps_add_up_while_other_threads_work), FIXTURE_TEST(they_do_so_with_debug_switches_too))
