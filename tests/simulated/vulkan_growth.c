/* How much a pool of large resources reserves, and in which steps. */
#include "support/vulkan_fixture.h"

#include "support/random.h"

typedef struct block_log {
    uint64_t bytes, peak_bytes;
    uint32_t blocks, large_blocks; /* that were created */
} block_log;

static void note_block(void *context, const xh_block_event *event)
{
    block_log *seen = context;
    seen->bytes += event->created ? event->size : 0 - event->size;
    seen->peak_bytes = seen->bytes > seen->peak_bytes ? seen->bytes : seen->peak_bytes;
    seen->blocks += event->created;
    seen->large_blocks += event->created && event->size > 48 * MIB;
}

static sim_fixture watched_fixture(block_log *seen, uint64_t cap)
{
    const sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    return sim_fixture_start(&config,
                             &(xh_allocator_settings){.context = seen, .on_block = note_block, .heap_caps = {cap}});
}

static xh_allocation *allocate(const sim_fixture *f, uint64_t size)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_allocate(f->allocator, REQUIREMENTS(size, KIB, .contents = XH_CONTENTS_TEXTURES), NULL, &allocation));
    return allocation;
}

/* A power of two with its mips, and a few KiB that differ as they do between formats. The largest is rare. */
static uint64_t mip_chain_size(rng *random)
{
    const uint64_t top = 16 * KIB << (rng_below(random, 100) == 0 ? 10 : rng_below(random, 10));
    return top / 3 * 4 + rng_below(random, 4) * KIB;
}

/* Loads textures and replaces them at random. Gives the most bytes that were live, and counts only later blocks. */
static uint64_t stream(const sim_fixture *f, block_log *seen, uint32_t live, uint64_t seed)
{
    rng random = {seed};
    xh_allocation **held = checked_calloc(live, sizeof *held);
    uint64_t bytes = 0, peak_bytes = 0;
    for (uint32_t step = 0; step < 20 * live; step++) {
        if (step == live)
            seen->blocks = seen->large_blocks = 0;
        xh_allocation **slot = &held[step < live ? step : rng_below(&random, live)];
        bytes -= *slot ? xh_get_info(*slot).size : 0;
        xh_free(*slot);
        *slot = allocate(f, mip_chain_size(&random));
        assert_int_equal(xh_get_info(*slot).heap, 0);
        bytes += xh_get_info(*slot).size;
        peak_bytes = bytes > peak_bytes ? bytes : peak_bytes;
    }
    for (uint32_t i = 0; i < live; i++)
        xh_free(held[i]);
    free(held);
    return peak_bytes;
}

static void streaming_wastes_little_and_needs_no_large_block(void **state)
{
    (void)state;
    uint64_t reserved = 0, live = 0, large_blocks = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        block_log seen = {0};
        sim_fixture f = watched_fixture(&seen, 0);
        live += stream(&f, &seen, 1750, seed);
        reserved += seen.peak_bytes;
        large_blocks += seen.large_blocks;
        sim_fixture_stop(&f);
    }
    assert_in_range(reserved, live, live + live / 8);
    assert_int_equal(large_blocks, 0);
}

static void reserved_room_is_used_up_before_the_pool_grows(void **state)
{
    (void)state;
    block_log seen = {0};
    sim_fixture f = watched_fixture(&seen, 0);
    stream(&f, &seen, 1750, 1);
    const uint64_t enough = seen.peak_bytes + 128 * MIB;
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(enough, .contents = XH_CONTENTS_TEXTURES), NULL));
    stream(&f, &seen, 1750, 1);
    assert_int_equal(seen.blocks, 0);
    sim_fixture_stop(&f);
}

static void a_load_of_any_size_takes_at_most_128_blocks_for_2_gib(void **state)
{
    (void)state;
    for (uint64_t least = 256 * KIB; least <= 32 * MIB; least *= 2) {
        block_log seen = {0};
        sim_fixture f = watched_fixture(&seen, 0);
        rng random = {1};
        while (seen.bytes < 2 * GIB)
            keep(&f, allocate(&f, rng_size(&random, least, 2 * least)));
        assert_in_range(seen.blocks, 1, 128);
        sim_fixture_stop(&f);
    }
}

static void the_largest_free_range_can_be_allocated(void **state)
{
    (void)state;
    for (uint64_t size = 4 * KIB; size <= 12 * MIB; size *= 3072) {
        block_log seen = {0};
        sim_fixture f = watched_fixture(&seen, 0);
        xh_free(allocate(&f, 64 * MIB));
        keep(&f, allocate(&f, 52 * MIB));
        xh_allocator_statistics statistics;
        assert_ok(xh_get_statistics(f.allocator, &statistics));
        assert_int_equal(statistics.total.largest_free_range, 12 * MIB);
        keep(&f, allocate(&f, size));
        assert_int_equal(seen.blocks, 1);
        sim_fixture_stop(&f);
    }
}

/* Streams resources of 1 to 100 MiB at 80% of 1 GiB, and gives the number that failed. */
static uint32_t stream_near_limit(const sim_fixture *f, uint64_t seed)
{
    rng random = {seed};
    xh_allocation *held[256] = {0};
    uint32_t count = 0, failures = 0;
    uint64_t bytes = 0;
    for (int step = 0; step < 3000; step++) {
        const uint64_t size = rng_size(&random, MIB, 100 * MIB);
        while (bytes + size > GIB / 10 * 8) {
            xh_allocation **slot = &held[rng_below(&random, count)];
            bytes -= xh_get_info(*slot).size;
            xh_free(*slot);
            *slot = held[--count];
        }
        const xh_allocation_desc desc = {.required = XH_MEMORY_DEVICE_LOCAL};
        if (xh_allocate(f->allocator, REQUIREMENTS(size, KIB), &desc, &held[count]) == XH_OK)
            bytes += size, count++;
        else
            failures++;
    }
    while (count != 0)
        xh_free(held[--count]);
    return failures;
}

static void a_cap_behaves_as_a_heap_of_that_size(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 4; seed++) {
        block_log seen = {0};
        sim_fixture capped = watched_fixture(&seen, GIB);
        sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
        config.memory.memoryHeaps[0].size = GIB;
        sim_fixture small = sim_fixture_start(&config, NULL);
        const uint32_t failures = stream_near_limit(&capped, seed);
        assert_int_equal(failures, stream_near_limit(&small, seed));
        assert_in_range(failures, 0, 5);
        sim_fixture_stop(&capped);
        sim_fixture_stop(&small);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streaming_wastes_little_and_needs_no_large_block),
        cmocka_unit_test(reserved_room_is_used_up_before_the_pool_grows),
        cmocka_unit_test(a_load_of_any_size_takes_at_most_128_blocks_for_2_gib),
        cmocka_unit_test(the_largest_free_range_can_be_allocated),
        cmocka_unit_test(a_cap_behaves_as_a_heap_of_that_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
