/* What a frame costs at the driver: steady frames, streaming, the idle call, and a reservation on another thread. */
#include "support/vulkan_fixture.h"

#include "support/counting_host.h"
#include "support/random.h"
#include "support/thread.h"

#define NO_HURRY UINT64_MAX

static uint64_t block_calls(const sim_fixture *f)
{
    return f->driver->memories_created + f->driver->memories_freed;
}

/* Gives the driver's calls in a hundred frames that each make and free one allocation, after the first few. */
static uint64_t calls_in_steady_frames(const sim_fixture *f, uint64_t size, const xh_allocation_desc *desc, bool idles)
{
    uint64_t settled = 0;
    for (int frame = 0; frame < 105; frame++) {
        settled = frame == 5 ? block_calls(f) : settled;
        xh_allocation *temporary = NULL;
        assert_ok(xh_create_buffer(f->allocator, BUFFER(size, XH_BUFFER_STORAGE), desc, &temporary));
        xh_free(temporary);
        if (idles)
            assert_ok(xh_use_idle_time(f->allocator, NO_HURRY));
    }
    return block_calls(f) - settled;
}

static void unload_a_level(sim_fixture *f)
{
    for (int i = 0; i < 200; i++)
        keep_texture(f, RGBA(.width = 1024, .height = 1024), NULL);
    free_kept(f);
}

static void another_pools_empty_blocks_cost_a_steady_frame_nothing(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_BAR);
    unload_a_level(&f);
    assert_in_range(f.driver->live_bytes, 224 * MIB, 256 * MIB);
    for (uint64_t size = 2 * MIB; size <= 64 * MIB; size *= 32)
        assert_int_equal(calls_in_steady_frames(&f, size, DESC(.placement = XH_PLACEMENT_SLICE), false), 0);
    assert_in_range(f.driver->live_bytes, 0, 256 * MIB);
    sim_fixture_stop(&f);
}

static void a_large_resource_in_each_frame_calls_no_driver(void **state)
{
    (void)state;
    static const uint64_t sizes[] = {67 * MIB + 512 * KIB, 128 * MIB};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        sim_fixture f = sim_fixture_open(SIM_NV_BAR);
        unload_a_level(&f);
        assert_int_equal(calls_in_steady_frames(&f, sizes[i / 2], NULL, i % 2), 0);
        sim_fixture_stop(&f);
    }
}

/* Assets of up to 21 MiB come and go, while their sum swells to 2 GiB and back. */
typedef struct stream {
    sim_fixture f;
    rng random;
    uint64_t bytes;
    uint64_t most_bytes_in_a_call; /* that the driver created or freed */
    uint32_t frames_with_calls;
} stream;

static void change_one_asset(stream *s, bool adds)
{
    const uint64_t before = s->f.driver->live_bytes;
    if (adds) {
        const uint64_t size = rng_below(&s->random, 4) ? rng_size(&s->random, 16 * KIB, 4 * MIB)
                                                       : (85 * KIB) << 2 * rng_below(&s->random, 5);
        s->bytes += xh_get_info(keep_memory(&s->f, REQUIREMENTS(size, KIB), NULL)).size;
    } else if (s->f.kept_count != 0) {
        xh_allocation **slot = &s->f.kept[rng_below(&s->random, s->f.kept_count)];
        s->bytes -= xh_get_info(*slot).size;
        xh_free(*slot);
        *slot = s->f.kept[--s->f.kept_count];
    }
    const uint64_t after = s->f.driver->live_bytes, change = after > before ? after - before : before - after;
    s->most_bytes_in_a_call = change > s->most_bytes_in_a_call ? change : s->most_bytes_in_a_call;
}

static void play_stream(stream *s, bool idles)
{
    enum {
        FRAMES = 600,
        WARM_UP = 20
    };
    for (uint64_t frame = 0; frame < FRAMES; frame++) {
        const uint64_t wanted = 4 * GIB * (frame < FRAMES / 2 ? frame : FRAMES - frame) / FRAMES;
        const uint64_t calls = block_calls(&s->f);
        for (int i = 0; i < 24 && (i < 6 || s->bytes > wanted); i++)
            change_one_asset(s, false);
        for (int i = 0; i < 24 && s->bytes < wanted; i++)
            change_one_asset(s, true);
        s->frames_with_calls += frame >= WARM_UP && block_calls(&s->f) != calls;
        if (idles)
            assert_ok(xh_use_idle_time(s->f.allocator, NO_HURRY));
    }
}

static void no_call_gives_the_driver_much_work(void **state)
{
    (void)state;
    stream s = {sim_fixture_open(SIM_NV_REBAR), {1}};
    play_stream(&s, false);
    assert_in_range(s.most_bytes_in_a_call, MIB, 96 * MIB);
    assert_true(s.frames_with_calls > 50);
    sim_fixture_stop(&s.f);
}

static void the_idle_call_takes_that_work_out_of_the_frames(void **state)
{
    (void)state;
    stream s = {sim_fixture_open(SIM_NV_REBAR), {1}};
    play_stream(&s, true);
    assert_in_range(s.frames_with_calls, 0, 3);
    assert_in_range(s.f.driver->peak_heap_bytes[0], 2 * GIB, 2 * GIB + 384 * MIB);
    free_kept(&s.f);
    for (int frame = 0; frame < 4000; frame++)
        assert_ok(xh_use_idle_time(s.f.allocator, NO_HURRY));
    assert_int_equal(s.f.driver->live_bytes, 0);
    sim_fixture_stop(&s.f);
}

static void a_load_between_two_idle_calls_does_not_make_them_hoard(void **state)
{
    (void)state;
    sim_fixture f = sim_fixture_open(SIM_NV_REBAR);
    for (int i = 0; i < 200; i++)
        keep_memory(&f, REQUIREMENTS(16 * MIB), NULL);
    while (f.kept_count != 0) {
        assert_ok(xh_use_idle_time(f.allocator, NO_HURRY));
        const uint64_t calls = block_calls(&f);
        for (int i = 0; i < 4; i++)
            xh_free(f.kept[--f.kept_count]);
        assert_int_equal(block_calls(&f), calls);
    }
    sim_fixture_stop(&f);
}

static void the_idle_call_keeps_to_its_time_the_budget_and_reservations(void **state)
{
    (void)state;
    sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    config.features |= SIM_VK_BUDGET;
    config.budgets[0] = 100 * MIB;
    sim_fixture f = sim_fixture_start(&config, NULL);
    for (int i = 0; i < 10; i++)
        keep_memory(&f, REQUIREMENTS(8 * MIB), NULL);
    assert_ok(xh_use_idle_time(f.allocator, 0));
    assert_int_equal(f.driver->live_bytes, 80 * MIB);
    assert_ok(xh_use_idle_time(f.allocator, NO_HURRY));
    assert_int_equal(f.driver->live_bytes, 96 * MIB);
    free_kept(&f);
    assert_ok(xh_reserve(f.allocator, REQUIREMENTS(40 * MIB), NULL));
    for (int frame = 0; frame < 4000; frame++)
        assert_ok(xh_use_idle_time(f.allocator, NO_HURRY));
    assert_int_equal(f.driver->live_bytes, 40 * MIB);
    assert_fails(xh_use_idle_time(NULL, 0), XH_ERROR_INVALID_ARGUMENT, "allocator");
    sim_fixture_stop(&f);
}

typedef struct reservation {
    sim_fixture *f;
    xh_result result;
} reservation;

static void park_after_first_block(void *context, const xh_block_event *event)
{
    const reservation *job = context;
    if (event->created && job->f->driver->memories_created == 1)
        sim_park(job->f->driver, "vkAllocateMemory");
}

static void reserve_4_gib(void *context)
{
    reservation *job = context;
    job->result = xh_reserve(job->f->allocator, REQUIREMENTS(4 * GIB, .contents = XH_CONTENTS_TEXTURES), NULL);
}

static void a_reservation_can_be_used_from_its_first_block_on(void **state)
{
    (void)state;
    sim_fixture f;
    reservation job = {&f};
    const sim_vk_config config = sim_vk_config_of(SIM_NV_REBAR);
    f = sim_fixture_start(&config, &(xh_allocator_settings){.context = &job, .on_block = park_after_first_block});
    test_thread *loader = thread_start(reserve_4_gib, &job);
    const bool is_in_second_call = sim_wait_until_parked(f.driver);
    xh_allocation *texture = NULL;
    const xh_result result =
        xh_create_texture(f.allocator, RGBA(.width = 2048, .height = 2048), DESC(.no_new_block = true), &texture);
    const bool finished_first = sim_unpark(f.driver);
    thread_join(loader);
    assert_true(is_in_second_call && finished_first);
    assert_ok(result);
    assert_ok(job.result);
    keep(&f, texture);
    assert_int_equal(f.driver->live_bytes, 4 * GIB);
    sim_fixture_stop(&f);
}

static void steady_frames_allocate_no_host_memory_for_names(void **state)
{
    (void)state;
    counting_host host = {0};
    const sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    sim_fixture f = sim_fixture_start(&config, &(xh_allocator_settings){.host = counting_host_allocator(&host)});
    static const char *const names[] = {"levels/harbour/props/crane_arm_lod0.mesh", NULL, "short"};
    int64_t settled = 0;
    for (size_t frame = 0; frame < 20; frame++) {
        settled = frame == 10 ? host.calls : settled;
        for (size_t i = 0; i < 30; i++) {
            const char *name = names[(i + frame) % COUNT_OF(names)];
            xh_allocation *buffer = keep_buffer(&f, KIB << i % 10, XH_BUFFER_VERTEX, DESC(.name = i % 2 ? name : NULL));
            if (i % 2 == 0)
                assert_ok(xh_set_name(buffer, name));
            assert_string_equal(xh_get_info(buffer).name, name ? name : "");
        }
        free_kept(&f);
    }
    assert_int_equal(host.calls, settled);
    sim_fixture_stop(&f);
    assert_int_equal(host.live, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_pools_empty_blocks_cost_a_steady_frame_nothing),
        cmocka_unit_test(a_large_resource_in_each_frame_calls_no_driver),
        cmocka_unit_test(no_call_gives_the_driver_much_work),
        cmocka_unit_test(the_idle_call_takes_that_work_out_of_the_frames),
        cmocka_unit_test(a_load_between_two_idle_calls_does_not_make_them_hoard),
        cmocka_unit_test(the_idle_call_keeps_to_its_time_the_budget_and_reservations),
        cmocka_unit_test(a_reservation_can_be_used_from_its_first_block_on),
        cmocka_unit_test(steady_frames_allocate_no_host_memory_for_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
