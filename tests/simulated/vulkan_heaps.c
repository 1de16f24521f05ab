/* Scarce memory goes to what needs it: a small BAR, video memory with no budget extension, and address space. */
#include "support/vulkan_fixture.h"

static void static_data_leaves_a_small_bar_to_dynamic_data(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    for (int i = 0; i < 300; i++)
        assert_int_equal(type_of(&f, keep_buffer(&f, MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE_OR_STAGE))),
                         1);
    assert_int_equal(type_of(&f, keep_buffer(&f, 16 * MIB, XH_BUFFER_UNIFORM, DESC(.access = XH_ACCESS_WRITE))), 5);

    /* It spills past the BAR too, unless it must stay on the device. */
    f.driver->refused_heaps = 1;
    assert_int_equal(xh_get_info(keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, NULL)).heap, 1);
    const xh_allocation_desc on_device = {.required = XH_MEMORY_DEVICE_LOCAL};
    assert_int_equal(xh_get_info(keep_buffer(&f, 100 * MIB, XH_BUFFER_VERTEX, &on_device)).heap, 2);
    sim_fixture_stop(&f);

    f = sim_fixture_open(SIM_NV_REBAR);
    assert_true(xh_get_info(keep_buffer(&f, MIB, XH_BUFFER_VERTEX, DESC(.access = XH_ACCESS_WRITE_OR_STAGE))).mappable);
    sim_fixture_stop(&f);
}

static bool count_and_decline(void *calls, const xh_pressure *pressure)
{
    *(int *)calls += pressure->heap == 0;
    return false;
}

static void an_estimated_budget_causes_no_spill(void **state)
{
    (void)state;
    for (int has_callback = 0; has_callback < 2; has_callback++) {
        int calls = 0;
        sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
        config.memory.memoryHeaps[0].size = 4 * GIB;
        sim_fixture f = sim_fixture_start(
            &config,
            &(xh_allocator_settings){.context = &calls, .on_pressure = has_callback ? count_and_decline : NULL});
        for (int i = 0; i < 900; i++) {
            xh_memory_choice choice;
            assert_ok(xh_choose_buffer_memory(f.allocator, BUFFER(4 * MIB, XH_BUFFER_STORAGE), NULL, &choice));
            assert_int_equal(choice.heap, 0);
            assert_int_equal(xh_get_info(keep_buffer(&f, 4 * MIB, XH_BUFFER_STORAGE, NULL)).heap, 0);
        }
        assert_int_equal(calls != 0, has_callback);
        /* The heap's own size does, even where the driver would give more. */
        assert_int_equal(xh_get_info(keep_buffer(&f, GIB, XH_BUFFER_STORAGE, NULL)).heap, 1);
        sim_fixture_stop(&f);
    }
}

static void only_what_the_cpu_can_reach_is_mapped(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_RASPBERRY_PI);
    xh_pool *textures = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.texture = RGBA(.width = 4, .height = 4)}, &textures));
    for (int i = 0; i < 190; i++) {
        keep_texture(&f, RGBA(.width = 2048, .height = 2048), DESC(.pool = i % 2 ? textures : NULL));
        keep_buffer(&f, KIB, XH_BUFFER_VERTEX, DESC(.placement = i % 2 ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO));
    }
    keep_texture(&f, RGBA(.width = 64, .height = 64), DESC(.access = XH_ACCESS_WRITE_OR_STAGE));
    assert_int_equal(sim_calls(f.driver, "vkMapMemory"), 0);
    assert_ok(xh_write(keep_buffer(&f, MIB, 0, DESC(.access = XH_ACCESS_WRITE)), 0, "staged", 6));
    assert_int_equal(sim_calls(f.driver, "vkMapMemory"), 1);

    /* Both pools of the one memory type are in the dump, under names of their own. */
    char *json = NULL;
    assert_ok(xh_dump(f.allocator, XH_DUMP_MAP, &json));
    assert_non_null(strstr(json, "\"Type 0 - Mapped\""));
    xh_free_dump(json);

    /* A pool for textures serves the CPU with memory of its own, if the description allows that. */
    xh_allocation_desc written = {.access = XH_ACCESS_WRITE, .pool = textures};
    assert_ok(xh_write(keep_buffer(&f, KIB, 0, &written), 0, "written", 7));
    written.placement = XH_PLACEMENT_SUBALLOCATED;
    xh_allocation *refused = NULL;
    assert_fails(xh_create_buffer(f.allocator, BUFFER(KIB), &written, &refused), XH_ERROR_NOT_MAPPABLE, "desc.pool");
    sim_fixture_stop(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(static_data_leaves_a_small_bar_to_dynamic_data),
        cmocka_unit_test(an_estimated_budget_causes_no_spill),
        cmocka_unit_test(only_what_the_cpu_can_reach_is_mapped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
