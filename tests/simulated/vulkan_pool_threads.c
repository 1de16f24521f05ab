/* A pool's end, while another thread is still freeing into it. */
#include "sim/vulkan.h"
#include "support/test.h"
#include "support/thread.h"

enum {
    ROUNDS = 200,
    ALLOCATIONS = 8
};

static void free_all(void *context)
{
    xh_allocation **allocations = context;
    for (size_t i = 0; i < ALLOCATIONS; i++)
        xh_free(allocations[i]);
}

static void a_pool_can_be_destroyed_as_soon_as_it_is_empty(void **state)
{
    (void)state;
    sim_vk *gpu = sim_vk_open(SIM_MALI);
    /* With no empty block kept, the last free goes on to the driver after it has been counted. */
    xh_allocator *allocator = sim_vk_allocator(gpu, &(xh_allocator_settings){.max_empty_bytes = 1});
    for (int round = 0; round < ROUNDS; round++) {
        xh_pool *pool;
        xh_allocation *allocations[ALLOCATIONS];
        assert_ok(xh_create_pool(allocator, &(xh_pool_desc){.max_blocks = round % 2 ? 4 : 0}, &pool));
        for (size_t i = 0; i < ALLOCATIONS; i++)
            assert_ok(xh_allocate(allocator, &(xh_requirements){.size = 4 * KIB}, &(xh_allocation_desc){.pool = pool},
                                  &allocations[i]));
        test_thread *thread = thread_start(free_all, allocations);
        xh_result result;
        while ((result = xh_destroy_pool(pool)) == XH_ERROR_IN_USE)
            thread_yield();
        const uint64_t block_count = xh_get_counts(allocator, XH_ALL_HEAPS).block_count;
        thread_join(thread);
        assert_ok(result);
        assert_int_equal(block_count, 0);
    }
    sim_vk_close(gpu, allocator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pool_can_be_destroyed_as_soon_as_it_is_empty)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
