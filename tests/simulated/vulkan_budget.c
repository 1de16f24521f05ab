/* Budgets, caps, pressure, reservations and priorities on devices with several heaps. */
#include "support/vulkan_fixture.h"

#define IN_VIDEO_MEMORY .required = XH_MEMORY_DEVICE_LOCAL, .memory_types = 1 << 1

static sim_fixture start_with_budget(uint64_t budget, const xh_allocator_settings *settings)
{
    sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    config.features |= SIM_VK_BUDGET | SIM_VK_PRIORITY | SIM_VK_PAGEABLE;
    config.budgets[0] = budget;
    return sim_fixture_start(&config, settings);
}

static uint32_t heap_for(sim_fixture *f, uint64_t size)
{
    xh_memory_choice choice;
    assert_ok(xh_choose_buffer_memory(f->allocator, BUFFER(size, XH_BUFFER_VERTEX), NULL, &choice));
    assert_int_equal(xh_get_info(keep_buffer(f, size, XH_BUFFER_VERTEX, NULL)).heap, choice.heap);
    return choice.heap;
}

static void the_budget_is_the_drivers_with_later_blocks_counted_in(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(GIB, NULL);
    f.gpu->config.outside_usage[0] = 100 * MIB;
    xh_refresh_budget(f.allocator);
    keep_buffer(&f, 300 * MIB, XH_BUFFER_VERTEX, NULL);
    assert_int_equal(xh_get_budget(f.allocator, 0).budget, GIB);
    assert_int_equal(xh_get_budget(f.allocator, 0).usage, 400 * MIB);
    xh_refresh_budget(f.allocator);
    free_kept(&f);
    assert_int_equal(xh_get_budget(f.allocator, 0).usage, 100 * MIB);

    const uint64_t calls = f.driver->calls;
    for (int i = 0; i < 10000; i++)
        xh_get_budget(f.allocator, 0);
    assert_in_range(f.driver->calls - calls, 0, 1000);
    sim_fixture_stop(&f);
}

static void without_the_extension_the_budget_is_an_estimate(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE));
    const xh_budget bar = xh_get_budget(f.allocator, 2);
    assert_in_range(bar.budget, 171 * MIB, 172 * MIB);
    assert_int_equal(bar.usage, 100 * MIB);
    const xh_allocation_desc strict = {.access = XH_ACCESS_WRITE, .within_budget = true};
    assert_int_equal(type_of(&f, keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, &strict)), 3);
    assert_int_equal(type_of(&f, keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE))), 5);
    assert_int_equal(type_of(&f, keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE))), 3);
    sim_fixture_stop(&f);
}

static void a_budget_above_the_heap_or_usage_below_ours_misleads_nobody(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(UINT64_MAX - 1, NULL);
    keep_buffer(&f, GIB, XH_BUFFER_VERTEX, NULL);
    f.gpu->config.outside_usage[0] = 0 - GIB;
    xh_refresh_budget(f.allocator);
    assert_in_range(xh_get_budget(f.allocator, 0).budget, 1, 24142 * MIB);
    free_kept(&f);
    f.gpu->config.outside_usage[0] = 0;
    assert_in_range(xh_get_budget(f.allocator, 0).usage, 0, GIB);
    assert_int_equal(heap_for(&f, GIB), 0);
    sim_fixture_stop(&f);
}

static void memory_within_budget_is_preferred_as_the_budget_moves(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(500 * MIB, NULL);
    assert_int_equal(heap_for(&f, 400 * MIB), 0);
    assert_int_equal(heap_for(&f, 400 * MIB), 1);
    f.gpu->config.budgets[0] = 900 * MIB;
    xh_refresh_budget(f.allocator);
    assert_int_equal(heap_for(&f, 400 * MIB), 0);
    f.gpu->config.outside_usage[0] = 100 * MIB;
    xh_refresh_budget(f.allocator);
    assert_int_equal(heap_for(&f, KIB), 1);
    sim_fixture_stop(&f);
}

static void with_every_budget_spent_the_best_memory_is_taken_unless_forbidden(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(MIB, NULL);
    f.gpu->config.budgets[1] = MIB;
    xh_refresh_budget(f.allocator);
    xh_allocation *refused = NULL;
    assert_fails(
        xh_create_buffer(f.allocator, BUFFER(2 * MIB, XH_BUFFER_VERTEX), DESC(.within_budget = true), &refused),
        XH_ERROR_OVER_BUDGET, "heap");
    assert_int_equal(sim_calls(f.driver, "vkAllocateMemory"), 0);
    assert_int_equal(heap_for(&f, 2 * MIB), 0);
    sim_fixture_stop(&f);
}

static void a_cap_holds_for_blocks_dedicated_memory_pools_and_reservations(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(0, &(xh_allocator_settings){.heap_caps = {50 * MIB}});
    assert_int_equal(xh_get_budget(f.allocator, 0).budget, 50 * MIB);
    xh_allocation *allocation = NULL;
    xh_pool *pool = NULL;
    const xh_pool_desc large = {.memory_types = 1 << 1, .block_size = 20 * MIB, .min_blocks = 3};
    assert_int_not_equal(xh_create_pool(f.allocator, &large, &pool), XH_OK);
    assert_int_not_equal(xh_reserve(f.allocator, REQUIREMENTS(51 * MIB), DESC(IN_VIDEO_MEMORY)), XH_OK);
    assert_int_equal(f.driver->live_memories, 0);
    keep_buffer(&f, 10 * MIB, 0, DESC(IN_VIDEO_MEMORY, .placement = XH_PLACEMENT_DEDICATED));
    for (int i = 0; i < 40; i++)
        keep_buffer(&f, MIB, 0, DESC(IN_VIDEO_MEMORY));
    assert_fails(xh_create_buffer(f.allocator, BUFFER(MIB), DESC(IN_VIDEO_MEMORY), &allocation),
                 XH_ERROR_OUT_OF_DEVICE_MEMORY, "cap");
    assert_int_equal(heap_for(&f, MIB), 1);
    assert_int_equal(f.driver->peak_heap_bytes[0], 50 * MIB);
    sim_fixture_stop(&f);
}

typedef struct engine {
    sim_fixture f;
    bool evicts, claims_success;
    uint32_t calls;
    xh_pressure first;
} engine;

static bool on_pressure(void *context, const xh_pressure *pressure)
{
    engine *self = context;
    if (self->calls++ == 0)
        self->first = *pressure;
    if (self->evicts && self->f.kept_count > 0) {
        xh_free(self->f.kept[--self->f.kept_count]);
        return true;
    }
    /* This meets the same pressure, and must not come back here. */
    xh_allocation *inner = NULL;
    if (xh_allocate(self->f.allocator, REQUIREMENTS(pressure->size), DESC(IN_VIDEO_MEMORY, .within_budget = true),
                    &inner) == XH_OK)
        xh_free(inner);
    return self->claims_success;
}

static void pressure_of_each_kind_lets_the_engine_make_room(void **state)
{
    (void)state;
    for (int bound = 0; bound < 3; bound++) {
        engine game = {.evicts = true};
        const xh_allocator_settings settings = {
            .heap_caps = {bound == 1 ? GIB : 0}, .context = &game, .on_pressure = on_pressure};
        game.f = start_with_budget(bound == 0 ? GIB : 0, &settings);
        if (bound == 2)
            game.f.driver->heap_limits[0] = GIB;
        for (int i = 0; i < 4; i++)
            keep_buffer(&game.f, 256 * MIB, XH_BUFFER_VERTEX, NULL);
        assert_int_equal(game.calls, 0);
        assert_int_equal(xh_get_info(keep_buffer(&game.f, 500 * MIB, XH_BUFFER_VERTEX, NULL)).heap, 0);
        assert_int_equal(game.calls, 2);
        assert_int_equal(game.first.heap, 0);
        assert_int_equal(game.first.size, 500 * MIB);
        sim_fixture_stop(&game.f);
    }
}

static void a_callback_that_frees_nothing_cannot_hold_an_allocation_for_ever(void **state)
{
    (void)state;
    for (int stubborn = 0; stubborn < 2; stubborn++) {
        engine game = {.claims_success = stubborn};
        game.f = start_with_budget(MIB, &(xh_allocator_settings){.context = &game, .on_pressure = on_pressure});
        assert_int_equal(xh_get_info(keep_buffer(&game.f, 500 * MIB, XH_BUFFER_VERTEX, NULL)).heap, 1);
        assert_in_range(game.calls, 1, stubborn ? 65 : 1);
        sim_fixture_stop(&game.f);
    }
}

static void reserved_room_serves_a_frame_without_the_driver(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_fixture f = sim_fixture_open(model);
        const xh_texture_desc *texture = RGBA(.width = 512, .height = 512);
        xh_requirements room;
        assert_ok(xh_get_texture_requirements(f.allocator, texture, &room));
        room.size *= 150;
        assert_ok(xh_reserve(f.allocator, &room, NULL));
        const uint64_t calls = sim_calls(f.driver, "vkAllocateMemory");
        for (int frame = 0; frame < 2; frame++) {
            for (int i = 0; i < 150; i++)
                keep_texture(&f, texture, DESC(.no_new_block = frame == 0));
            free_kept(&f);
        }
        assert_int_equal(sim_calls(f.driver, "vkAllocateMemory"), calls);
        assert_true(xh_trim(f.allocator) >= room.size);
        xh_allocation *refused = NULL;
        assert_fails(xh_create_texture(f.allocator, texture, DESC(.no_new_block = true), &refused), XH_ERROR_NO_SPACE,
                     "no_new_block");
        sim_fixture_stop(&f);
    }
}

static void a_reservation_yields_when_memory_runs_out(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_RASPBERRY_PI);
    f.driver->heap_limits[0] = 600 * MIB;
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(500 * MIB), NULL));
    keep_buffer(&f, 600 * MIB, 0, NULL);
    sim_fixture_stop(&f);
}

static void priorities_reach_the_driver_in_order(void **state)
{
    (void)state;
    sim_fixture f = start_with_budget(0, NULL);
    float previous = -1;
    for (xh_priority priority = XH_PRIORITY_LOWEST; priority <= XH_PRIORITY_HIGHEST; priority++) {
        const float given = memory_of(&f, keep_buffer(&f, KIB, 0, DESC(.priority = priority))).priority;
        assert_true(given > previous);
        assert_int_equal(given == 0.5F, priority == XH_PRIORITY_NORMAL);
        previous = given;
    }
    xh_allocation *alone = keep_buffer(&f, KIB, 0, DESC(.placement = XH_PLACEMENT_DEDICATED));
    assert_ok(xh_set_priority(alone, XH_PRIORITY_HIGHEST));
    assert_true(memory_of(&f, alone).priority == previous);
    assert_fails(xh_set_priority(f.kept[2], XH_PRIORITY_HIGH), XH_ERROR_CONFLICT, "");

    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.block_size = MIB, .priority = XH_PRIORITY_LOW}, &pool));
    const xh_allocation *early = keep_buffer(&f, MIB, 0, DESC(.pool = pool));
    assert_true(memory_of(&f, early).priority < 0.5F);
    assert_ok(xh_set_pool_priority(pool, XH_PRIORITY_HIGHEST));
    assert_true(memory_of(&f, early).priority == previous);
    assert_true(memory_of(&f, keep_buffer(&f, MIB, 0, DESC(.pool = pool))).priority == previous);
    sim_fixture_stop(&f);
}

static void a_priority_is_only_a_hint_where_the_device_has_none(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_MALI);
    xh_allocation *buffer =
        keep_buffer(&f, KIB, 0, DESC(.priority = XH_PRIORITY_HIGH, .placement = XH_PLACEMENT_DEDICATED));
    assert_fails(xh_set_priority(buffer, XH_PRIORITY_LOW), XH_ERROR_UNSUPPORTED, "");
    assert_fails(xh_evict(buffer), XH_ERROR_UNSUPPORTED, "");
    sim_fixture_stop(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_budget_is_the_drivers_with_later_blocks_counted_in),
        cmocka_unit_test(without_the_extension_the_budget_is_an_estimate),
        cmocka_unit_test(a_budget_above_the_heap_or_usage_below_ours_misleads_nobody),
        cmocka_unit_test(memory_within_budget_is_preferred_as_the_budget_moves),
        cmocka_unit_test(with_every_budget_spent_the_best_memory_is_taken_unless_forbidden),
        cmocka_unit_test(a_cap_holds_for_blocks_dedicated_memory_pools_and_reservations),
        cmocka_unit_test(pressure_of_each_kind_lets_the_engine_make_room),
        cmocka_unit_test(a_callback_that_frees_nothing_cannot_hold_an_allocation_for_ever),
        cmocka_unit_test(reserved_room_serves_a_frame_without_the_driver),
        cmocka_unit_test(a_reservation_yields_when_memory_runs_out),
        cmocka_unit_test(priorities_reach_the_driver_in_order),
        cmocka_unit_test(a_priority_is_only_a_hint_where_the_device_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
