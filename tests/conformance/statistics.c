/* Detailed statistics and the visitor. */
#include <crossheap/crossheap.h>

#include "support/fixture.h"

#define PAGE (64 * KIB)

static xh_allocation *allocate_pages(fixture *r, uint64_t pages, const xh_allocation_desc *desc)
{
    xh_allocation *memory = NULL;
    assert_ok(xh_allocate(r->allocator, &(xh_requirements){.size = pages * PAGE, .contents = XH_CONTENTS_BUFFERS}, desc,
                          &memory));
    return memory;
}

static void check_against_counts(const xh_statistics *statistics, xh_counts counts)
{
    assert_memory_equal(&statistics->counts, &counts, sizeof(counts));
    assert_int_equal(counts.block_bytes, counts.allocation_bytes + statistics->padding_bytes + statistics->free_bytes);
}

static void a_new_allocator_has_none(fixture *r)
{
    static const xh_allocator_statistics zero;
    xh_allocator_statistics all;
    memset(&all, 0xFF, sizeof(all));
    assert_ok(xh_get_statistics(r->allocator, &all));
    assert_memory_equal(&all, &zero, sizeof(all));

    assert_fails(xh_get_statistics(NULL, &all), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_get_statistics(r->allocator, NULL), XH_ERROR_INVALID_ARGUMENT, "statistics");
    assert_int_equal(xh_get_pool_statistics(NULL).counts.block_count, 0);
    assert_int_equal(xh_virtual_get_statistics(NULL).counts.block_count, 0);
}

static void a_pool_tells_its_gaps(fixture *r)
{
    for (xh_algorithm algorithm = XH_ALGORITHM_GENERAL; algorithm <= XH_ALGORITHM_LINEAR; algorithm++) {
        xh_pool *pool = NULL;
        const xh_pool_desc desc = {.contents = XH_CONTENTS_BUFFERS, .algorithm = algorithm, .block_size = 64 * PAGE};
        assert_ok(xh_create_pool(r->allocator, &desc, &pool));
        static const uint64_t pages[] = {8, 6, 12, 7, 5};
        xh_allocation *held[COUNT_OF(pages)];
        for (size_t i = 0; i < COUNT_OF(pages); i++) {
            held[i] = allocate_pages(r, pages[i], &(xh_allocation_desc){.pool = pool});
            /* Leaves nothing in a thread's cache, so that the next one is this one's neighbour. */
            assert_int_equal(xh_get_pool_statistics(pool).counts.allocation_count, i + 1);
        }
        xh_free(held[1]);
        xh_free(held[3]);

        const xh_statistics actual = xh_get_pool_statistics(pool);
        const xh_statistics expected = {
            .counts = {1, 64 * PAGE, 3, 25 * PAGE},
            .free_bytes = 39 * PAGE,
            .free_range_count = 3,
            .smallest_free_range = 6 * PAGE,
            .largest_free_range = 26 * PAGE,
            .smallest_footprint = 5 * PAGE,
            .largest_footprint = 12 * PAGE,
        };
        assert_memory_equal(&actual, &expected, sizeof(actual));
        xh_reset_pool(pool);
        assert_ok(xh_destroy_pool(pool));
    }
}

static void a_virtual_space_tells_its_gaps(fixture *r)
{
    (void)r;
    const uint64_t size = UINT64_C(1) << 63;
    xh_virtual *space = NULL;
    xh_virtual_range *range = NULL;
    assert_ok(xh_create_virtual(&(xh_virtual_desc){.size = size, .algorithm = XH_ALGORITHM_LINEAR}, &space));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 3}, &range, NULL));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 5 * GIB, .alignment = 16}, &range, NULL));
    assert_ok(xh_virtual_allocate(space, &(xh_virtual_request){.size = 100, .from_top = true}, &range, NULL));
    const xh_statistics actual = xh_virtual_get_statistics(space);
    check_against_counts(&actual, xh_virtual_get_counts(space));
    assert_int_equal(actual.free_range_count, 2);
    assert_int_equal(actual.smallest_free_range, 13);
    assert_int_equal(actual.largest_free_range, size - 116 - 5 * GIB);
    assert_int_equal(actual.smallest_footprint, 3);
    assert_int_equal(actual.largest_footprint, 5 * GIB);
    xh_destroy_virtual(space);
}

static void statistics_follow_a_random_mix(fixture *r)
{
    static const xh_placement placements[] = {XH_PLACEMENT_AUTO, XH_PLACEMENT_SLICE, XH_PLACEMENT_DEDICATED};
    const xh_device_info *device = xh_get_device_info(r->allocator);
    xh_allocation *held[200] = {0};
    uint64_t bytes_by_type[XH_MAX_MEMORY_TYPES] = {0};
    rng random = {5};
    for (uint32_t step = 1; step <= 1000; step++) {
        xh_allocation **slot = &held[rng_below(&random, COUNT_OF(held))];
        bytes_by_type[xh_get_info(*slot).memory_type] -= xh_get_info(*slot).size;
        xh_free(*slot);
        const xh_allocation_desc desc = {.access = (xh_access)rng_below(&random, 3), .placement = placements[step % 3]};
        *slot = fixture_buffer(r, rng_size(&random, 1, 256 * KIB), 0, &desc);
        bytes_by_type[xh_get_info(*slot).memory_type] += xh_get_info(*slot).size;
        if (step % 100 != 0)
            continue;
        xh_allocator_statistics all;
        const int64_t host_calls = r->host.calls;
        assert_ok(xh_get_statistics(r->allocator, &all));
        assert_int_equal(r->host.calls, host_calls);
        check_against_counts(&all.total, xh_get_counts(r->allocator, XH_ALL_HEAPS));
        for (uint32_t heap = 0; heap < device->heap_count; heap++)
            check_against_counts(&all.heaps[heap], xh_get_counts(r->allocator, heap));
        for (uint32_t type = 0; type < device->memory_type_count; type++)
            assert_int_equal(all.memory_types[type].counts.allocation_bytes, bytes_by_type[type]);
    }
    for (size_t i = 0; i < COUNT_OF(held); i++)
        xh_free(held[i]);
}

static void memory_that_aliases_keep_is_not_free(fixture *r)
{
    xh_allocation *memory = allocate_pages(r, 8, NULL);
    xh_allocation *alias = NULL;
    assert_ok(xh_alias_buffer(memory, 0, &(xh_buffer_desc){.size = PAGE}, &alias));
    xh_free(memory);
    xh_allocator_statistics all;
    assert_ok(xh_get_statistics(r->allocator, &all));
    assert_int_equal(all.total.counts.allocation_bytes, 8 * PAGE);
    check_against_counts(&all.total, xh_get_counts(r->allocator, XH_ALL_HEAPS));
    xh_free(alias);
}

typedef struct visit_counts {
    uint32_t visits;
    uint32_t mismatches;
    uint32_t limit;
} visit_counts;

static bool check_and_free(void *context, const xh_visit *visit)
{
    visit_counts *seen = context;
    const xh_allocation_info info = xh_get_info(visit->allocation);
    seen->mismatches += info.kind != visit->kind || info.size != visit->size || info.pool != visit->pool ||
                        info.memory_type != visit->memory_type || info.user_data != visit->user_data ||
                        strcmp(info.name, visit->name) != 0;
    xh_free(visit->allocation);
    return ++seen->visits != seen->limit;
}

static void the_visitor_sees_each_once_and_may_free_it(fixture *r)
{
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(r->allocator, &(xh_pool_desc){.contents = XH_CONTENTS_BUFFERS}, &pool));
    for (uint32_t i = 0; i < 300; i++)
        fixture_buffer(r, 100 + i, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE, .user_data = r});
    fixture_buffer(r, 1000, 0, &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED, .name = "own"});
    fixture_texture(r, &(xh_texture_desc){.width = 8, .height = 8, .format = XH_FORMAT_RGBA8_UNORM}, NULL);
    xh_allocation *memory = allocate_pages(r, 2, &(xh_allocation_desc){.pool = pool, .name = "host"});
    xh_allocation *alias = NULL;
    assert_ok(xh_alias_buffer(memory, 0, &(xh_buffer_desc){.size = PAGE}, &alias));
    assert_ok(xh_alias_buffer(memory, PAGE, &(xh_buffer_desc){.size = 10}, &alias));

    visit_counts seen = {.limit = 10};
    assert_ok(xh_visit_allocations(r->allocator, check_and_free, &seen));
    assert_int_equal(seen.visits, 10);
    counting_host_refuse(&r->host, 1, 1);
    assert_fails(xh_visit_allocations(r->allocator, check_and_free, &seen), XH_ERROR_OUT_OF_HOST_MEMORY, "host memory");
    assert_int_equal(seen.visits, 10);
    assert_ok(xh_visit_allocations(r->allocator, check_and_free, &seen));
    assert_int_equal(seen.visits, 305);
    assert_int_equal(seen.mismatches, 0);
    assert_ok(xh_destroy_pool(pool));

    assert_fails(xh_visit_allocations(NULL, check_and_free, NULL), XH_ERROR_INVALID_ARGUMENT, "allocator");
    assert_fails(xh_visit_allocations(r->allocator, NULL, NULL), XH_ERROR_INVALID_ARGUMENT, "visitor");
}

FIXTURE_MAIN(FIXTURE_TEST(a_new_allocator_has_none), FIXTURE_TEST(a_pool_tells_its_gaps),
             FIXTURE_TEST(a_virtual_space_tells_its_gaps), FIXTURE_TEST(statistics_follow_a_random_mix),
             FIXTURE_TEST(memory_that_aliases_keep_is_not_free),
             FIXTURE_TEST(the_visitor_sees_each_once_and_may_free_it))
