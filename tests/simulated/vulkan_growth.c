/* How much a pool of large resources reserves, and in which steps. */
#include "support/vulkan_machine.h"

#include "support/random.h"

typedef struct ledger {
    uint64_t bytes, peak_bytes;
    uint32_t blocks, large_blocks; /* that were created */
} ledger;

static void note_block(void *context, const xh_block_event *event)
{
    ledger *seen = context;
    seen->bytes += event->created ? event->size : 0 - event->size;
    seen->peak_bytes = seen->bytes > seen->peak_bytes ? seen->bytes : seen->peak_bytes;
    seen->blocks += event->created;
    seen->large_blocks += event->created && event->size > 16 * MIB;
}

static machine watched_machine(ledger *seen, uint64_t cap)
{
    const sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    return machine_start(&config,
                         &(xh_allocator_settings){.context = seen, .on_block = note_block, .heap_caps = {cap}});
}

static xh_allocation *allocate(const machine *m, uint64_t size)
{
    xh_allocation *allocation = NULL;
    assert_ok(xh_allocate(m->allocator, NEEDS(size, KIB, .contents = XH_CONTENTS_TEXTURES), NULL, &allocation));
    return allocation;
}

/* A power of two with its mips, and a few KiB that differ as they do between formats. The largest is rare. */
static uint64_t mip_chain_size(rng *random)
{
    const uint64_t top = 16 * KIB << (rng_below(random, 100) == 0 ? 10 : rng_below(random, 10));
    return top / 3 * 4 + rng_below(random, 4) * KIB;
}

/* Loads textures and replaces them at random. Gives the most bytes that were live, and counts only later blocks. */
static uint64_t stream(const machine *m, ledger *seen, uint32_t live, uint64_t seed)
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
        *slot = allocate(m, mip_chain_size(&random));
        assert_int_equal(xh_get_info(*slot).heap, 0);
        bytes += xh_get_info(*slot).size;
        peak_bytes = bytes > peak_bytes ? bytes : peak_bytes;
    }
    for (uint32_t i = 0; i < live; i++)
        xh_free(held[i]);
    free(held);
    return peak_bytes;
}

static void streaming_wastes_little_and_seldom_needs_a_large_block(void **state)
{
    (void)state;
    uint64_t reserved = 0, live = 0, large_blocks = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        ledger seen = {0};
        machine m = watched_machine(&seen, 0);
        live += stream(&m, &seen, 1750, seed);
        reserved += seen.peak_bytes;
        large_blocks += seen.large_blocks;
        machine_stop(&m);
    }
    assert_in_range(reserved, live, live + live / 12);
    assert_in_range(large_blocks, 0, 8 * 8);
}

static void reserved_room_is_used_up_before_any_top_up(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 0);
    stream(&m, &seen, 1750, 1);
    const uint64_t enough = seen.peak_bytes + 128 * MIB;
    assert_ok(xh_reserve(m.allocator, NEEDS(enough, .contents = XH_CONTENTS_TEXTURES), NULL));
    stream(&m, &seen, 1750, 1);
    assert_int_equal(seen.blocks, 0);
    machine_stop(&m);
}

/* Leaves a pool of 1.75 GiB with many small holes, and one that is just large enough for its largest request. */
static void scatter(machine *m)
{
    xh_allocation *large = allocate(m, 20 * MIB);
    xh_allocation *doomed[200];
    for (size_t i = 0; i < COUNT_OF(doomed); i++) {
        doomed[i] = allocate(m, 2 * MIB);
        keep(m, allocate(m, 6 * MIB));
    }
    const xh_allocation_desc existing = {.no_new_block = true};
    for (xh_allocation *filler = NULL;
         xh_allocate(m->allocator, NEEDS(2 * MIB, .contents = XH_CONTENTS_TEXTURES), &existing, &filler) == XH_OK;)
        keep(m, filler);
    for (size_t i = 0; i < COUNT_OF(doomed); i += 4)
        xh_free(doomed[i]), doomed[i] = NULL;
    for (size_t i = 0; i < COUNT_OF(doomed); i++)
        if (doomed[i])
            keep(m, doomed[i]);
    xh_free(large);
}

static void the_last_large_gap_is_spared_only_while_memory_is_plenty(void **state)
{
    (void)state;
    for (int is_short = 0; is_short < 2; is_short++) {
        ledger seen = {0};
        machine m = watched_machine(&seen, 0);
        scatter(&m);
        const uint64_t before = seen.bytes;
        if (is_short)
            m.driver->heap_limits[0] = before;
        assert_int_equal(xh_get_info(keep(&m, allocate(&m, 10 * MIB))).heap, 0);
        assert_int_equal(seen.bytes, is_short ? before : before + 10 * MIB);
        machine_stop(&m);
    }
}

static void a_load_of_odd_sizes_is_soon_back_at_full_blocks(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 0);
    rng random = {1};
    while (seen.bytes < 2 * GIB)
        keep(&m, allocate(&m, rng_size(&random, MIB, 2 * MIB)));
    assert_in_range(seen.blocks, 1, 64);
    machine_stop(&m);
}

static void slivers_are_used_before_memory_runs_out(void **state)
{
    (void)state;
    for (int no_new_block = 0; no_new_block < 2; no_new_block++) {
        ledger seen = {0};
        machine m = watched_machine(&seen, no_new_block ? 0 : 4 * MIB);
        const xh_allocation_desc desc = {.required = XH_MEMORY_DEVICE_LOCAL, .no_new_block = no_new_block};
        xh_free(allocate(&m, 4 * MIB));
        keep(&m, allocate(&m, 3 * MIB + 512 * KIB));
        keep_memory(&m, NEEDS(512 * KIB, .contents = XH_CONTENTS_TEXTURES), &desc);
        assert_int_equal(seen.blocks, 1);
        machine_stop(&m);
    }
}

/* Fills blocks with ranges of 8 MiB, then makes every other one smaller, which leaves a sliver of 1.5 MiB. */
static void leave_slivers(machine *m, size_t count)
{
    xh_allocation **held = checked_calloc(count, sizeof *held);
    for (size_t i = 0; i < count; i++)
        held[i] = allocate(m, 8 * MIB);
    for (size_t i = 0; i < count; i++) {
        if (i % 2 != 0) {
            xh_free(held[i]);
            held[i] = allocate(m, 6 * MIB + 512 * KIB);
        }
        keep(m, held[i]);
    }
    free(held);
}

static void steady_frames_make_no_top_ups_where_none_is_kept(void **state)
{
    (void)state;
    ledger seen = {0};
    const sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    machine m = machine_start(&config,
                              &(xh_allocator_settings){.context = &seen, .on_block = note_block, .max_empty_bytes = 1});
    leave_slivers(&m, 250);
    seen.blocks = 0;
    for (int frame = 0; frame < 100; frame++)
        xh_free(allocate(&m, 3 * MIB));
    assert_in_range(seen.blocks, 0, 1);
    machine_stop(&m);
}

static void slivers_that_count_as_reserved_are_used(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 0);
    leave_slivers(&m, 252);
    assert_ok(xh_reserve(m.allocator, NEEDS(128 * MIB, .contents = XH_CONTENTS_TEXTURES), NULL));
    seen.blocks = 0;
    for (int i = 0; i < 128; i++)
        keep(&m, allocate(&m, 512 * KIB));
    assert_int_equal(seen.blocks, 0);
    machine_stop(&m);
}

static void slivers_are_used_before_a_worse_memory_type(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 992 * MIB);
    leave_slivers(&m, 124);
    assert_int_equal(xh_get_info(keep(&m, allocate(&m, MIB))).heap, 0);
    machine_stop(&m);
}

static void a_load_beside_spared_gaps_is_soon_back_at_full_blocks(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 0);
    leave_slivers(&m, 250);
    seen.blocks = 0;
    for (int i = 0; i < 8000; i++)
        keep(&m, allocate(&m, 256 * KIB));
    assert_in_range(seen.blocks, 1, 64);
    machine_stop(&m);
}

static void a_load_fills_the_slivers_before_it_grows_far(void **state)
{
    (void)state;
    ledger seen = {0};
    machine m = watched_machine(&seen, 0);
    leave_slivers(&m, 252);
    const uint64_t before = seen.bytes;
    for (int i = 0; i < 300; i++)
        keep(&m, allocate(&m, 512 * KIB));
    assert_in_range(seen.bytes, before, before + 16 * MIB);
    machine_stop(&m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streaming_wastes_little_and_seldom_needs_a_large_block),
        cmocka_unit_test(reserved_room_is_used_up_before_any_top_up),
        cmocka_unit_test(the_last_large_gap_is_spared_only_while_memory_is_plenty),
        cmocka_unit_test(a_load_of_odd_sizes_is_soon_back_at_full_blocks),
        cmocka_unit_test(slivers_are_used_before_memory_runs_out),
        cmocka_unit_test(steady_frames_make_no_top_ups_where_none_is_kept),
        cmocka_unit_test(slivers_that_count_as_reserved_are_used),
        cmocka_unit_test(slivers_are_used_before_a_worse_memory_type),
        cmocka_unit_test(a_load_fills_the_slivers_before_it_grows_far),
        cmocka_unit_test(a_load_beside_spared_gaps_is_soon_back_at_full_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
