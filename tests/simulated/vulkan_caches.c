/* What the thread caches hold must never cost memory that somebody could use. */
#include "support/vulkan_fixture.h"

#include "support/random.h"

enum {
    MANY = 20000
};

#define ALLOWANCE (32 * MIB)

typedef struct level {
    sim_fixture f;
    rng random;
    xh_allocation *slots[MANY];
} level;

static void load(level *l, size_t first, size_t end, uint64_t size)
{
    for (size_t i = first; i < end; i++) {
        const xh_requirements requirements = {size != 0 ? size : rng_size(&l->random, 4 * KIB, 64 * KIB), 256};
        if (l->slots[i] == NULL)
            assert_ok(xh_allocate(l->f.allocator, &requirements, NULL, &l->slots[i]));
    }
}

static void unload(level *l, size_t slot)
{
    xh_free(l->slots[slot]);
    l->slots[slot] = NULL;
}

static level *start_level(void)
{
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    level *l = checked_calloc(1, sizeof *l);
    l->f = sim_fixture_start(&config, &(xh_allocator_settings){.block_size = 8 * MIB, .max_empty_bytes = ALLOWANCE});
    return l;
}

static void end_level(level *l)
{
    for (size_t i = 0; i < MANY; i++)
        unload(l, i);
    assert_in_range(l->f.driver->live_bytes, 0, 2 * ALLOWANCE);
    sim_fixture_stop(&l->f);
    free(l);
}

static void scattered_free_ranges_serve_the_next_load(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 0);
    const uint64_t held = l->f.driver->live_bytes;
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < MANY; i++)
            unload(l, rng_below(&l->random, MANY));
        load(l, 0, MANY, 0);
        assert_int_equal(xh_get_counts(l->f.allocator, XH_ALL_HEAPS).allocation_count, MANY);
        assert_in_range(l->f.driver->live_bytes, 0, held + held / 16);
    }
    end_level(l);
}

static void scattered_free_ranges_coalesce_before_the_pool_grows(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 16 * KIB);
    const uint64_t created = l->f.driver->memories_created;
    for (size_t i = 0; i < MANY; i++) {
        if (i % 4 != 0)
            unload(l, i);
    }
    for (size_t i = 1; i < MANY - MANY / 8; i += 4)
        load(l, i, i + 1, 48 * KIB);
    assert_int_equal(l->f.driver->memories_created, created);
    end_level(l);
}

static void blocks_go_back_when_a_stretch_is_unloaded(void **state)
{
    (void)state;
    level *l = start_level();
    load(l, 0, MANY, 0);
    for (size_t i = 0; i < MANY; i++) {
        unload(l, i);
        const uint64_t live = xh_get_counts(l->f.allocator, XH_ALL_HEAPS).allocation_bytes;
        assert_in_range(l->f.driver->live_bytes, live, live + live / 8 + 3 * ALLOWANCE);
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
typedef struct unloading_order {
    size_t staying, leaving, stride;
    uint64_t size, size_of_last;
} unloading_order;

static void assert_unloading_returns_blocks(unloading_order plan)
{
    level *l = start_level();
    load(l, 0, plan.staying, 64 * KIB);
    const uint64_t held = l->f.driver->live_bytes;
    for (size_t i = 0; i < plan.leaving; i++)
        load(l, plan.staying + i, plan.staying + i + 1, i % plan.stride == 0 ? plan.size_of_last : plan.size);
    for (size_t i = 0; i < plan.leaving; i++) {
        if (i % plan.stride != 0)
            unload(l, plan.staying + i);
    }
    for (size_t i = 0; i < plan.leaving; i++)
        unload(l, plan.staying + i);
    assert_in_range(l->f.driver->live_bytes, held, held + 2 * ALLOWANCE);
    end_level(l);
}

static void blocks_go_back_when_the_last_to_leave_are_tiny(void **state)
{
    (void)state;
    assert_unloading_returns_blocks((unloading_order){10000, 5000, 2, 64 * KIB, 256});
}

static void blocks_go_back_when_one_that_is_not_cached_leaves_each(void **state)
{
    (void)state;
    /* Each stride fills a block. */
    for (size_t blocks = 9; blocks < 13; blocks++)
        assert_unloading_returns_blocks((unloading_order){3072, blocks * 56, 56, 128 * KIB, 1152 * KIB});
}

/* Use does not halve here, and the last ranges to leave are of every class. */
static void blocks_go_back_when_the_newer_third_leaves(void **state)
{
    (void)state;
    const size_t staying = MANY - MANY / 3;
    for (size_t step = 1; step <= 1009; step += 1008) {
        level *l = start_level();
        load(l, 0, staying, 0);
        const uint64_t held = l->f.driver->live_bytes;
        load(l, staying, MANY, 0);
        for (size_t i = 0; i < MANY - staying; i++)
            unload(l, staying + i * step % (MANY - staying));
        assert_in_range(l->f.driver->live_bytes, held, held + 2 * ALLOWANCE);
        end_level(l);
    }
}

static void no_freed_resource_keeps_a_block_if_none_may_be_kept(void **state)
{
    (void)state;
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    sim_fixture f = sim_fixture_start(&config, &(xh_allocator_settings){.block_size = 8 * MIB, .max_empty_bytes = 1});
    while (f.driver->live_memories <= 10)
        keep_buffer(&f, 16 * KIB, XH_BUFFER_VERTEX, NULL);
    keep_buffer(&f, 16 * KIB, XH_BUFFER_VERTEX, NULL);
    for (int i = 0; i < 2; i++)
        xh_free(f.kept[--f.kept_count]);
    assert_int_equal(f.driver->live_memories, 10);
    sim_fixture_stop(&f);
}

static void a_free_destroys_its_resource_before_it_returns(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    const int64_t others = f.driver->live_objects;
    for (int i = 0; i < 5000; i++)
        keep_buffer(&f, 1000, XH_BUFFER_VERTEX, NULL);
    while (f.kept_count != 0) {
        xh_free(f.kept[--f.kept_count]);
        assert_int_equal(f.driver->live_objects - others, f.kept_count);
    }
    sim_fixture_stop(&f);
}

/* With the default settings, and with frames that go on using the caches all the while. */
static void a_level_that_is_unloaded_slowly_goes_back(void **state)
{
    (void)state;
    enum {
        FREES_IN_A_FRAME = 50,
        TEMPORARIES = 8,
        STAYING = MANY / 4,
        LEAVING = MANY - STAYING - TEMPORARIES,
    };
    for (size_t step = 1; step <= 1009; step += 1008) {
        level *l = checked_calloc(1, sizeof *l);
        l->f = sim_fixture_open(SIM_NV_BAR);
        for (size_t i = 0; i < STAYING; i++)
            load(l, i, i + 1, rng_size(&l->random, 256, 512 * KIB));
        const uint64_t held = l->f.driver->live_bytes;
        for (size_t i = STAYING; i < STAYING + LEAVING; i++)
            load(l, i, i + 1, rng_size(&l->random, 256, 512 * KIB));
        assert_true(l->f.driver->live_bytes > held + 900 * MIB);
        for (size_t i = 0; i < LEAVING; i++) {
            unload(l, STAYING + i * step % LEAVING);
            if (i % FREES_IN_A_FRAME != 0)
                continue;
            load(l, MANY - TEMPORARIES, MANY, 0);
            for (size_t slot = MANY - TEMPORARIES; slot < MANY; slot++)
                unload(l, slot);
        }
        /* The allowance, and one block that the frames use. */
        assert_in_range(l->f.driver->live_bytes, held, held + 256 * MIB + 32 * MIB);
        for (size_t i = 0; i < STAYING; i++)
            unload(l, i);
        sim_fixture_stop(&l->f);
        free(l);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scattered_free_ranges_serve_the_next_load),
        cmocka_unit_test(scattered_free_ranges_coalesce_before_the_pool_grows),
        cmocka_unit_test(blocks_go_back_when_a_stretch_is_unloaded),
        cmocka_unit_test(blocks_go_back_when_the_last_to_leave_are_too_large_to_cache),
        cmocka_unit_test(blocks_go_back_when_all_leave_in_random_order),
        cmocka_unit_test(blocks_go_back_when_the_last_to_leave_are_tiny),
        cmocka_unit_test(blocks_go_back_when_one_that_is_not_cached_leaves_each),
        cmocka_unit_test(blocks_go_back_when_the_newer_third_leaves),
        cmocka_unit_test(no_freed_resource_keeps_a_block_if_none_may_be_kept),
        cmocka_unit_test(a_free_destroys_its_resource_before_it_returns),
        cmocka_unit_test(a_level_that_is_unloaded_slowly_goes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
