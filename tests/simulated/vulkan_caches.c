/* What the lanes and the depot put off must never cost memory that somebody could use. */
#include "support/vulkan_machine.h"

#include "common/pool/pool.h"
#include "support/random.h"

enum {
    MANY = 20000
};

#define ALLOWANCE (32 * MIB)

typedef struct level {
    machine m;
    rng random;
    xh_allocation *slots[MANY];
} level;

static void load(level *l, size_t first, size_t end, uint64_t size)
{
    for (size_t i = first; i < end; i++) {
        const xh_requirements needs = {size != 0 ? size : rng_size(&l->random, 4 * KIB, 64 * KIB), 256};
        if (l->slots[i] == NULL)
            assert_ok(xh_allocate(l->m.allocator, &needs, NULL, &l->slots[i]));
    }
}

static void unload(level *l, size_t slot)
{
    xh_free(l->slots[slot]);
    l->slots[slot] = NULL;
}

static level *start_level_with(uint64_t allowance)
{
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    level *l = checked_calloc(1, sizeof *l);
    l->m = machine_start(&config, &(xh_allocator_settings){.block_size = 8 * MIB, .max_empty_bytes = allowance});
    return l;
}

static level *start_level(void)
{
    return start_level_with(ALLOWANCE);
}

static void end_level(level *l)
{
    for (size_t i = 0; i < MANY; i++)
        unload(l, i);
    assert_in_range(l->m.driver->live_bytes, 0, 2 * ALLOWANCE);
    machine_stop(&l->m);
    free(l);
}

static void scattered_holes_serve_the_next_load(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 0);
    const uint64_t held = l->m.driver->live_bytes;
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < MANY; i++)
            unload(l, rng_below(&l->random, MANY));
        load(l, 0, MANY, 0);
        assert_int_equal(xh_get_counts(l->m.allocator, XH_ALL_HEAPS).allocation_count, MANY);
        assert_in_range(l->m.driver->live_bytes, 0, held + held / 16);
    }
    end_level(l);
}

static void scattered_holes_merge_before_the_pool_grows(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 16 * KIB);
    const uint64_t created = l->m.driver->memories_created;
    for (size_t i = 0; i < MANY; i++) {
        if (i % 4 != 0)
            unload(l, i);
    }
    for (size_t i = 1; i < MANY - MANY / 8; i += 4)
        load(l, i, i + 1, 48 * KIB);
    assert_int_equal(l->m.driver->memories_created, created);
    end_level(l);
}

static void blocks_go_back_when_a_stretch_is_unloaded(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 0);
    for (size_t i = 0; i < MANY; i++) {
        unload(l, i);
        const uint64_t live = xh_get_counts(l->m.allocator, XH_ALL_HEAPS).allocation_bytes;
        assert_in_range(l->m.driver->live_bytes, live, live + live / 8 + 3 * ALLOWANCE);
    }
    end_level(l);
}

static void blocks_go_back_when_the_last_to_leave_are_too_large_to_cache(void **state)
{
    (void)state;
    level *l = start_level();
    for (size_t i = 0; i < 8000; i++)
        load(l, i, i + 1, i % 40 == 0 ? MIB + KIB : 64 * KIB);
    for (size_t i = 0; i < 8000; i++) {
        if (i % 40 != 0)
            unload(l, i);
    }
    end_level(l);
}

static void blocks_go_back_when_all_leave_in_random_order(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 0);
    for (size_t i = 0; i < (size_t)6 * MANY; i++)
        unload(l, rng_below(&l->random, MANY));
    end_level(l);
}

/* As when a level's textures go and then its buffers, beside as much that stays. Every stride-th leaves last. */
typedef struct late_leavers {
    size_t staying, leaving, stride;
    uint64_t size, size_of_last;
} late_leavers;

static void assert_unloading_returns_blocks(late_leavers plan)
{
    level *l = start_level();
    load(l, 0, plan.staying, 64 * KIB);
    const uint64_t held = l->m.driver->live_bytes;
    for (size_t i = 0; i < plan.leaving; i++)
        load(l, plan.staying + i, plan.staying + i + 1, i % plan.stride == 0 ? plan.size_of_last : plan.size);
    for (size_t i = 0; i < plan.leaving; i++) {
        if (i % plan.stride != 0)
            unload(l, plan.staying + i);
    }
    for (size_t i = 0; i < plan.leaving; i++)
        unload(l, plan.staying + i);
    assert_in_range(l->m.driver->live_bytes, held, held + 2 * ALLOWANCE);
    end_level(l);
}

static void blocks_go_back_when_the_last_to_leave_are_tiny(void **state)
{
    (void)state;
    assert_unloading_returns_blocks((late_leavers){10000, 5000, 2, 64 * KIB, 256});
}

static void blocks_go_back_when_one_that_is_not_cached_leaves_each(void **state)
{
    (void)state;
    /* Each stride fills a block. */
    for (size_t blocks = 9; blocks < 13; blocks++)
        assert_unloading_returns_blocks((late_leavers){3072, blocks * 56, 56, 128 * KIB, 1152 * KIB});
}

/* Use does not halve here, and the last ranges to leave are of every class. */
static void blocks_go_back_when_the_newer_third_leaves(void **state)
{
    (void)state;
    const size_t staying = MANY - MANY / 3;
    for (size_t step = 1; step <= 1009; step += 1008) {
        level *l = start_level();
        load(l, 0, staying, 0);
        const uint64_t held = l->m.driver->live_bytes;
        load(l, staying, MANY, 0);
        for (size_t i = 0; i < MANY - staying; i++)
            unload(l, staying + i * step % (MANY - staying));
        assert_in_range(l->m.driver->live_bytes, held, held + 2 * ALLOWANCE);
        end_level(l);
    }
}

static void no_freed_resource_keeps_a_block_if_none_may_be_kept(void **state)
{
    (void)state;
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    machine m = machine_start(&config, &(xh_allocator_settings){.block_size = 8 * MIB, .max_empty_bytes = 1});
    while (m.driver->live_memories <= 10)
        keep_buffer(&m, 16 * KIB, XH_BUFFER_VERTEX, NULL);
    keep_buffer(&m, 16 * KIB, XH_BUFFER_VERTEX, NULL);
    for (int i = 0; i < 2; i++)
        xh_free(m.kept[--m.kept_count]);
    assert_int_equal(m.driver->live_memories, 10);
    machine_stop(&m);
}

static void at_most_one_freed_resource_lingers_and_only_among_thousands(void **state)
{
    (void)state;
    for (int64_t count = 1000; count <= 5000; count += 4000) {
        machine m = machine_open(SIM_NV_BAR);
        const int64_t others = m.driver->live_objects;
        for (int64_t i = 0; i < count; i++)
            keep_buffer(&m, 1000, XH_BUFFER_VERTEX, NULL);
        for (int64_t left = count - 1; left >= count - 300; left--) {
            xh_free(m.kept[--m.kept_count]);
            assert_int_equal(xh_get_counts(m.allocator, XH_ALL_HEAPS).allocation_count, left);
            assert_int_equal(m.driver->live_objects - others, left + (count > 1000));
        }
        xh_trim(m.allocator);
        assert_int_equal(m.driver->live_objects - others, count - 300);
        machine_stop(&m);
    }
}

/* The depot's own limits cost time or room, which no count shows. So these tests look inside. */

/* The first slot must be taken. */
static xh_pool *pool_of(const level *l)
{
    return xh_block_of(l->slots[0])->pool;
}

static void unload_all_but_each(level *l, size_t stride, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        if (i % stride != 0)
            unload(l, i);
    }
}

static void the_depot_takes_nothing_while_the_pool_is_nearly_full(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 16 * KIB);
    unload_all_but_each(l, 2, 0, 1400);
    assert_int_equal(pool_of(l)->depot_bytes, 0);
    unload_all_but_each(l, 2, 0, MANY);
    assert_true(pool_of(l)->depot_bytes > 64 * MIB);
    end_level(l);
}

static void the_depot_is_empty_after_a_trim_and_during_a_walk(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 16 * KIB);
    unload_all_but_each(l, 2, 0, MANY / 2);
    assert_true(pool_of(l)->depot_bytes != 0);
    xh_trim(l->m.allocator);
    assert_int_equal(pool_of(l)->depot_bytes, 0);
    xh_suspend_lanes(pool_of(l));
    unload_all_but_each(l, 2, 0, MANY);
    assert_int_equal(pool_of(l)->depot_bytes, 0);
    xh_resume_lanes(pool_of(l));
    end_level(l);
}

static void the_depot_drains_once_allocations_mix_with_the_frees(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY - 200, 16 * KIB);
    unload_all_but_each(l, 2, 0, MANY / 2);
    assert_true(pool_of(l)->depot_bytes != 0);
    for (int frame = 0; frame < 200; frame++) {
        load(l, MANY - 200, MANY, 8 * KIB);
        const uint64_t before = pool_of(l)->depot_bytes;
        for (size_t i = MANY - 200; i < MANY; i++)
            unload(l, i);
        assert_in_range(pool_of(l)->depot_bytes, 0, before);
    }
    assert_int_equal(pool_of(l)->depot_bytes, 0);
    end_level(l);
}

static void the_depot_closes_when_little_is_left_or_use_has_fallen_for_long(void **state)
{
    (void)state;
    for (int is_long = 0; is_long < 2; is_long++) {
        level *l = start_level();
        load(l, 0, MANY, is_long ? 64 * KIB : 16 * KIB);
        unload_all_but_each(l, is_long ? 4 : 16, 0, MANY);
        assert_int_equal(pool_of(l)->depot_bytes, 0);
        end_level(l);
    }
}

static void the_depot_stays_closed_if_hardly_an_empty_byte_may_be_kept(void **state)
{
    (void)state;
    level *l = start_level_with(64 * KIB);
    load(l, 0, MANY, 16 * KIB);
    for (size_t i = 1; i < MANY; i += 2) {
        unload(l, i);
        assert_int_equal(pool_of(l)->depot_bytes, 0);
    }
    end_level(l);
}

static void the_depot_holds_a_bounded_number_of_ranges(void **state)
{
    (void)state;
    machine m = machine_open(SIM_NV_BAR);
    for (int i = 0; i < 200000; i++)
        keep_memory(&m, NEEDS(KIB, 256), NULL);
    for (size_t i = 1; i < m.kept_count; i += 2) {
        xh_free(m.kept[i]);
        m.kept[i] = NULL;
    }
    assert_in_range(xh_block_of(m.kept[0])->pool->depot_bytes / KIB, 65536, 65536 + 16);
    machine_stop(&m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_holes_serve_the_next_load),
        cmocka_unit_test(scattered_holes_merge_before_the_pool_grows),
        cmocka_unit_test(blocks_go_back_when_a_stretch_is_unloaded),
        cmocka_unit_test(blocks_go_back_when_the_last_to_leave_are_too_large_to_cache),
        cmocka_unit_test(blocks_go_back_when_all_leave_in_random_order),
        cmocka_unit_test(blocks_go_back_when_the_last_to_leave_are_tiny),
        cmocka_unit_test(blocks_go_back_when_one_that_is_not_cached_leaves_each),
        cmocka_unit_test(blocks_go_back_when_the_newer_third_leaves),
        cmocka_unit_test(no_freed_resource_keeps_a_block_if_none_may_be_kept),
        cmocka_unit_test(at_most_one_freed_resource_lingers_and_only_among_thousands),
        cmocka_unit_test(the_depot_takes_nothing_while_the_pool_is_nearly_full),
        cmocka_unit_test(the_depot_is_empty_after_a_trim_and_during_a_walk),
        cmocka_unit_test(the_depot_drains_once_allocations_mix_with_the_frees),
        cmocka_unit_test(the_depot_closes_when_little_is_left_or_use_has_fallen_for_long),
        cmocka_unit_test(the_depot_stays_closed_if_hardly_an_empty_byte_may_be_kept),
        cmocka_unit_test(the_depot_holds_a_bounded_number_of_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
