/* What pools and reservations promise, as the driver sees it. */
#include "support/vulkan_fixture.h"

static void a_block_size_between_two_size_classes_is_kept(void **state)
{
    (void)state;
    const uint64_t block_size = 100000;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.block_size = block_size, .min_blocks = 1}, &pool));
    for (uint64_t count = 1; count <= 2; count++) {
        keep_memory(&f, REQUIREMENTS(.size = block_size, .contents = XH_CONTENTS_BUFFERS), DESC(.pool = pool));
        assert_int_equal(f.driver->live_bytes, count * block_size);
    }
    sim_fixture_stop(&f);
}

static void room_for_slices_is_reserved_where_their_buffer_can_live(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.buffer_types = 1 << 2;
    sim_fixture f = sim_fixture_start(&config, NULL);
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(.size = MIB), DESC(.placement = XH_PLACEMENT_SLICE)));
    keep_buffer(&f, 256, XH_BUFFER_VERTEX, DESC(.placement = XH_PLACEMENT_SLICE, .no_new_block = true));

    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.slices = true}, &pool));
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(.size = MIB), DESC(.pool = pool)));
    keep_buffer(&f, 256, XH_BUFFER_VERTEX, DESC(.pool = pool, .no_new_block = true));
    sim_fixture_stop(&f);
}

static void pages_that_do_not_fit_their_pool_end_no_reservation_elsewhere(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(.size = 8 * MIB), NULL));
    const uint64_t reserved = f.driver->live_bytes;
    xh_pool *pool = NULL;
    assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.block_size = MIB, .max_blocks = 1}, &pool));
    xh_allocation *pages[17];
    assert_fails(
        xh_allocate_pages(f.allocator, REQUIREMENTS(.size = 64 * KIB), DESC(.pool = pool), COUNT_OF(pages), pages),
        XH_ERROR_NO_SPACE, "max_blocks");
    assert_int_equal(f.driver->live_bytes, reserved);
    sim_fixture_stop(&f);
}

/* The benchmark shows that this takes linear time. */
static void thousands_of_pools_come_and_go_in_any_order(void **state)
{
    (void)state;
    enum {
        COUNT = 20000,
        USED = 20
    };
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    xh_pool **pools = checked_calloc(COUNT, sizeof *pools);
    for (size_t i = 0; i < COUNT; i++)
        assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){0}, &pools[i]));
    for (size_t i = 0; i < COUNT / 2; i++)
        assert_ok(xh_destroy_pool(pools[2 * (i * 7919 % (COUNT / 2)) + 1]));
    for (size_t i = COUNT - 2 * USED; i < COUNT; i += 2)
        keep_memory(&f, REQUIREMENTS(KIB), DESC(.pool = pools[i]));
    xh_allocator_statistics statistics;
    assert_ok(xh_get_statistics(f.allocator, &statistics));
    assert_int_equal(statistics.total.counts.allocation_count, USED);
    assert_int_equal(xh_get_counts(f.allocator, XH_ALL_HEAPS).allocation_count, USED);
    sim_fixture_stop(&f);
    free(pools);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_size_between_two_size_classes_is_kept),
        cmocka_unit_test(room_for_slices_is_reserved_where_their_buffer_can_live),
        cmocka_unit_test(pages_that_do_not_fit_their_pool_end_no_reservation_elsewhere),
        cmocka_unit_test(thousands_of_pools_come_and_go_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
