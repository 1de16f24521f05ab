/* Each host allocation and each driver call of a run fails in turn, and nothing is lost. */
#include "support/sim_fixture.h"

enum {
    SETS = 4
};

typedef struct scene {
    allocation_set sets[SETS];
} scene;

static scene set_scene(const sim_fixture *s)
{
    scene made = {{
        create_buffer_set(s->allocator, 12, 200 * KIB, NULL),
        create_buffer_set(s->allocator, 6, 64 * KIB, DESC(.access = XH_ACCESS_READ)),
        create_buffer_set(s->allocator, 6, KIB, DESC(.placement = XH_PLACEMENT_SLICE)),
        create_buffer_set(s->allocator, 6, KIB, DESC(.placement = XH_PLACEMENT_SLICE, .access = XH_ACCESS_WRITE)),
    }};
    for (size_t i = 0; i < SETS; i++) {
        thin_out(&made.sets[i], 3);
        mark_set(s, &made.sets[i]);
    }
    return made;
}

static void clear_scene(const sim_fixture *s, scene *made)
{
    for (size_t i = 0; i < SETS; i++) {
        check_marks(s, &made->sets[i]);
        free_set(&made->sets[i]);
    }
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 0);
    xh_trim(s->allocator);
    assert_int_equal(s->driver->live_memories, 0);
}

static void fail_each_in_turn(sim_fixture *s, xh_queue *queue, bool on_host)
{
    for (int64_t skipped = 0;; skipped++) {
        scene made = set_scene(s);
        const uint64_t refusals = (uint64_t)s->host.refusals + s->driver->refusals;
        counting_host_refuse(&s->host, skipped, on_host);
        sim_refuse_calls(s->driver, NULL, (uint64_t)skipped, !on_host, SIM_OUT_OF_HOST_MEMORY);
        run_through_failures(s, queue);
        counting_host_refuse(&s->host, 0, 0);
        sim_refuse_calls(s->driver, NULL, 0, 0, SIM_SUCCESS);
        clear_scene(s, &made);
        if ((uint64_t)s->host.refusals + s->driver->refusals == refusals) {
            assert_true(skipped > 3);
            return;
        }
    }
}

SIM_FIXTURE_TEST(no_failure_loses_or_leaks_anything, .block_size = MIB)
{
    for (int i = 0; i < 4; i++)
        fail_each_in_turn(s, i % 2 != 0 ? s->queue : NULL, i / 2 != 0);
}

SIM_FIXTURE_TEST(a_run_can_be_ended_after_the_device_is_lost, .block_size = MIB)
{
    allocation_set c = create_buffer_set(s->allocator, 64, 64 * KIB, NULL);
    thin_out(&c, 4);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue, .max_moves = 4), &pass);
    assert_ok(xh_end_defrag_pass(defrag, NULL));
    sim_lose_device(s->driver);
    xh_result result = xh_begin_defrag_pass(defrag, &pass);
    if (result == XH_OK)
        result = xh_end_defrag_pass(defrag, NULL);
    assert_int_equal(result, XH_ERROR_DEVICE_LOST);
    assert_int_equal(xh_end_defrag(defrag).moves, 4);
    free_set(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_failure_loses_or_leaks_anything),
        cmocka_unit_test(a_run_can_be_ended_after_the_device_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
