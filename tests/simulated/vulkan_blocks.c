/* How blocks come and go, as the driver sees it. */
#include "support/vulkan_fixture.h"

#include "support/thread.h"

static uint64_t block_calls(const sim_fixture *f)
{
    return sim_calls(f->driver, "vkAllocateMemory") + sim_calls(f->driver, "vkFreeMemory");
}

static void assert_trim_returns_all(sim_fixture *f)
{
    const uint64_t held = f->driver->live_bytes;
    assert_int_equal(xh_trim(f->allocator), held);
    assert_int_equal(f->driver->live_memories, 0);
}

/* Each frame frees the buffers of `lag` frames ago and makes `count` new ones. */
static void run_frames(uint64_t block_size, uint32_t count, uint32_t lag, uint64_t size)
{
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    sim_fixture f = sim_fixture_start(&config, &(xh_allocator_settings){.block_size = block_size});
    xh_allocation **buffers = checked_calloc((size_t)count * lag, sizeof *buffers);
    uint64_t settled = 0;
    for (uint32_t frame = 0; frame < 1000; frame++) {
        xh_allocation **own = buffers + (size_t)(frame % lag) * count;
        for (uint32_t i = 0; i < count; i++)
            xh_free(own[i]);
        for (uint32_t i = 0; i < count; i++)
            assert_ok(xh_create_buffer(f.allocator, BUFFER(size, XH_BUFFER_VERTEX), NULL, &own[i]));
        if (frame == 3)
            settled = block_calls(&f);
    }
    assert_int_equal(block_calls(&f), settled);
    for (uint32_t i = 0; i < count * lag; i++)
        xh_free(buffers[i]);
    free(buffers);
    assert_trim_returns_all(&f);
    sim_fixture_stop(&f);
}

static void steady_frames_stop_calling_the_driver(void **state)
{
    (void)state;
    for (uint64_t block_size = 0; block_size <= 16 * MIB; block_size += 16 * MIB) {
        run_frames(block_size, 10, 2, MIB);
        run_frames(block_size, 64, 1, MIB);
        run_frames(block_size, 1, 1, 7 * MIB);
        run_frames(block_size, 100, 3, 100 * KIB);
    }
}

static void a_small_program_holds_little_and_a_large_one_few_blocks(void **state)
{
    (void)state;
    for (sim_vk_model model = 0; model < SIM_VK_MODEL_COUNT; model++) {
        sim_fixture f = sim_fixture_open(model);
        assert_int_equal(f.driver->memories_created, 0);
        keep_buffer(&f, 256, XH_BUFFER_VERTEX, NULL);
        keep_buffer(&f, 256, XH_BUFFER_COPY_SOURCE, DESC(.access = XH_ACCESS_WRITE));
        assert_in_range(f.driver->live_bytes, 512, 16 * MIB);
        for (int i = 0; i < 2048; i++)
            keep_buffer(&f, MIB, XH_BUFFER_VERTEX, NULL);
        /* The APU fills two small heaps on the way. */
        assert_in_range(f.driver->live_memories, 1, model == SIM_AMD_APU ? 192 : 128);
        assert_in_range(f.driver->live_bytes, 2 * GIB, 2 * GIB + 256 * MIB);
        free_kept(&f);
        for (uint32_t heap = 0; heap < f.gpu->config.memory.memoryHeapCount; heap++)
            assert_in_range(f.driver->heap_bytes[heap], 0, 256 * MIB);
        assert_trim_returns_all(&f);
        sim_fixture_stop(&f);
    }
}

static void empty_blocks_are_given_up_before_memory_runs_out(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_REBAR);
    f.driver->heap_limits[0] = 64 * MIB;
    for (int i = 0; i < 4000; i++)
        keep_buffer(&f, 8 * KIB, XH_BUFFER_UNIFORM, DESC(.access = XH_ACCESS_WRITE));
    free_kept(&f);
    assert_true(f.driver->heap_bytes[0] > 0);
    assert_int_equal(xh_get_info(keep_buffer(&f, 64 * MIB, XH_BUFFER_VERTEX, NULL)).heap, 0);
    sim_fixture_stop(&f);
}

static void churn_small_buffers(void *context, uint32_t index)
{
    const sim_fixture *f = context;
    xh_allocation *held[200] = {0};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        xh_create_buffer(f->allocator, BUFFER(64 * (1 + (i + index) % 50)), NULL, &held[i]);
    for (size_t i = 0; i < COUNT_OF(held); i++)
        xh_free(held[i]);
}

static void what_ended_threads_held_is_not_lost(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_RASPBERRY_PI);
    f.driver->heap_limits[0] = 8 * MIB;
    for (int round = 0; round < 20; round++)
        run_on_threads(4, churn_small_buffers, &f);
    assert_true(f.driver->memories_created > 0);
    keep_buffer(&f, 8 * MIB, 0, NULL);
    sim_fixture_stop(&f);
}

typedef struct errand {
    xh_allocator *allocator;
    xh_allocation_desc desc;
    uint64_t size;
    xh_allocation *allocation;
    xh_result result;
} errand;

static void allocate_errand(void *context)
{
    errand *job = context;
    job->result = xh_create_buffer(job->allocator, BUFFER(job->size), &job->desc, &job->allocation);
}

static void free_errand(void *context)
{
    const errand *job = context;
    xh_free(job->allocation);
    xh_trim(job->allocator);
}

/* While a thread is inside the driver, this one does all that a frame does with memory of the same pool. */
static void work_beside(sim_fixture *f, const char *call, void (*run)(void *context), errand *job)
{
    sim_park(f->driver, call);
    test_thread *worker = thread_start(run, job);
    const bool arrived = sim_wait_until_parked(f->driver);
    xh_allocation *little = NULL;
    void *data = NULL;
    const xh_allocation_desc desc = {.access = XH_ACCESS_WRITE, .pool = job->desc.pool, .name = "small"};
    xh_result result = xh_create_buffer(f->allocator, BUFFER(4 * KIB), &desc, &little);
    result = result ? result : xh_map(little, &data);
    xh_free(little);
    xh_get_counts(f->allocator, XH_ALL_HEAPS);
    xh_get_budget(f->allocator, 1);
    const bool finished_first = sim_unpark(f->driver);
    thread_join(worker);
    assert_true(arrived && finished_first);
    assert_ok(result);
    assert_ok(job->result);
}

static void a_thread_in_the_driver_stalls_no_other(void **state)
{
    (void)state;
    for (int variant = 0; variant < 8; variant++) {
        sim_fixture f = sim_fixture_open(SIM_NV_BAR);
        errand job = {f.allocator, {.access = XH_ACCESS_WRITE}, GIB};
        if (variant & 1)
            job.desc.placement = XH_PLACEMENT_SUBALLOCATED, job.size = 30 * MIB;
        if (variant & 2)
            assert_ok(xh_create_pool(f.allocator, &(xh_pool_desc){.access = XH_ACCESS_WRITE}, &job.desc.pool));
        keep_buffer(&f, 4 * KIB, 0, &job.desc);
        work_beside(&f, variant & 4 ? "vkMapMemory" : "vkAllocateMemory", allocate_errand, &job);
        work_beside(&f, "vkFreeMemory", free_errand, &job);
        sim_fixture_stop(&f);
    }
}

static void a_block_is_mapped_once_however_often_it_is_asked(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    for (int i = 0; i < 100; i++) {
        xh_allocation *buffer = keep_buffer(&f, KIB, 0, DESC(.access = XH_ACCESS_WRITE, .mapped = i % 2));
        void *data = NULL;
        assert_ok(xh_map(buffer, &data));
        assert_ptr_equal(data, sim_vk_buffer_bytes(f.gpu, xh_vk_buffer(buffer)));
        assert_ok(xh_unmap(buffer));
    }
    assert_int_equal(sim_calls(f.driver, "vkMapMemory"), 1);
    sim_fixture_stop(&f);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steady_frames_stop_calling_the_driver),
        cmocka_unit_test(a_small_program_holds_little_and_a_large_one_few_blocks),
        cmocka_unit_test(empty_blocks_are_given_up_before_memory_runs_out),
        cmocka_unit_test(what_ended_threads_held_is_not_lost),
        cmocka_unit_test(a_thread_in_the_driver_stalls_no_other),
        cmocka_unit_test(a_block_is_mapped_once_however_often_it_is_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
