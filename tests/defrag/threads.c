/* Other threads at work during a run, on the simulated drivers. It tells most under ThreadSanitizer. */
#include "support/sim_fixture.h"

typedef struct other_thread {
    sim_fixture *device;
    xh_allocation *source;
    xh_allocation *neighbour;
    xh_allocation *newcomer;
    bool has_failed;
} other_thread;

static void interfere(void *context)
{
    other_thread *self = context;
    void *data = NULL;
    xh_free(self->source);
    self->has_failed = xh_create_buffer(self->device->allocator, &(xh_buffer_desc){MIB, XH_BUFFER_VERTEX},
                                        DESC(.access = XH_ACCESS_WRITE), &self->newcomer) != XH_OK ||
                       xh_map(self->neighbour, &data) != XH_OK || xh_get_info(self->neighbour).mapped != data ||
                       xh_unmap(self->neighbour) != XH_OK;
}

static void free_a_source_during_the_pass(sim_fixture *s, xh_queue *queue, bool races_with_the_end)
{
    allocation_set c = create_buffer_set(s->allocator, 64, MIB, DESC(.access = XH_ACCESS_WRITE));
    thin_out(&c, 2);
    mark_set(s, &c);
    xh_defrag_pass pass;
    xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = queue), &pass);
    for (uint32_t i = 0; i < pass.move_count && queue == NULL; i++)
        copy_like_the_gpu(s, &pass.moves[i]);
    other_thread other = {.device = s, .source = pass.moves[0].allocation, .neighbour = c.items[0]};
    forget_item(&c, other.source);
    test_thread *thread = thread_start(interfere, &other);
    if (races_with_the_end)
        assert_ok(xh_end_defrag_pass(defrag, NULL));
    thread_join(thread);
    assert_false(other.has_failed);
    if (!races_with_the_end) {
        assert_int_equal(xh_get_info(pass.moves[0].allocation).size, 0);
        for (uint32_t i = 0; i < pass.move_count; i++)
            assert_int_not_equal(xh_get_info(pass.moves[i].destination).offset, xh_get_info(other.newcomer).offset);
        assert_ok(xh_end_defrag_pass(defrag, NULL));
        assert_false(pass.moves[0].moved);
        assert_null(pass.moves[0].allocation);
        assert_true(pass.moves[1].moved);
    }
    xh_end_defrag(defrag);
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_bytes, 32 * MIB);
    check_marks(s, &c);
    xh_free(other.newcomer);
    free_set(&c);
    xh_trim(s->allocator);
    assert_int_equal(s->driver->live_memories, 0);
}

SIM_FIXTURE_TEST(freeing_a_source_cancels_its_move, .block_size = 64 * MIB)
{
    for (int i = 0; i < 4; i++)
        free_a_source_during_the_pass(s, i % 2 != 0 ? s->queue : NULL, i / 2 != 0);
}

enum {
    WORKERS = 3,
    SLOTS = 400,
    LEAST_RUNS = 12,
    LEAST_CHURNS = 20000
};

typedef struct churn_state {
    sim_fixture *device;
    int64_t is_closing;
    int64_t churns;
    int64_t failures;
    int64_t workers;
} churn_state;

/* Grows and shrinks by turns, so that blocks come and go too. */
static void churn(void *context)
{
    churn_state *shared = context;
    xh_allocator *allocator = shared->device->allocator;
    rng random = {(uint64_t)counter_add(&shared->workers, 1)};
    xh_allocation *slots[SLOTS] = {0};
    for (uint64_t step = 0; counter_add(&shared->is_closing, 0) == 0; step++) {
        xh_allocation **slot = &slots[rng_below(&random, SLOTS)];
        xh_free(*slot);
        *slot = NULL;
        const xh_buffer_desc buffer = {.size = rng_size(&random, 64, 64 * KIB)};
        const xh_allocation_desc desc = {.placement = step % 2 != 0 ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO,
                                         .name = step % 7 == 0 ? "churn" : NULL};
        if (rng_below(&random, 8) < (step / 1000 % 2 == 0 ? 7U : 1U))
            counter_add(&shared->failures, xh_create_buffer(allocator, &buffer, &desc, slot) != XH_OK);
        char *json = NULL;
        if (step % 1500 == 0)
            counter_add(&shared->failures, xh_dump(allocator, XH_DUMP_MAP, &json) != XH_OK);
        xh_free_dump(json);
        if (step % 700 == 0)
            xh_trim(allocator);
        if (counter_add(&shared->churns, 1) % 64 == 0)
            thread_yield();
    }
    for (size_t i = 0; i < SLOTS; i++)
        xh_free(slots[i]);
}

static void defragment_amid_churn(sim_fixture *s)
{
    churn_state shared = {.device = s};
    test_thread *threads[WORKERS];
    for (size_t i = 0; i < WORKERS; i++)
        threads[i] = thread_start(churn, &shared);
    uint64_t moves = 0;
    for (uint32_t run = 0; run < LEAST_RUNS || counter_add(&shared.churns, 0) < LEAST_CHURNS; run++) {
        allocation_set c =
            create_buffer_set(s->allocator, 200, 5000, DESC(.placement = run % 2 != 0 ? XH_PLACEMENT_SLICE : 0));
        thin_out(&c, 4);
        mark_set(s, &c);
        moves += defragment(s->allocator, DEFRAG(.queue = s->queue, .max_moves = run % 3 * 20), NULL, NULL).moves;
        check_marks(s, &c);
        free_set(&c);
    }
    counter_add(&shared.is_closing, 1);
    for (size_t i = 0; i < WORKERS; i++)
        thread_join(threads[i]);
    assert_true(moves != 0);
    assert_int_equal(shared.failures, 0);
    assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 0);
    xh_trim(s->allocator);
    assert_int_equal(s->driver->live_memories, 0);
}

SIM_FIXTURE_TEST(runs_end_while_others_allocate_free_trim_and_dump, .block_size = 2 * MIB)
{
    defragment_amid_churn(s);
}

SIM_FIXTURE_TEST(the_same_while_frees_are_tracked, .block_size = 2 * MIB, .debug.track_frees = true)
{
    defragment_amid_churn(s);
}

typedef struct reset_race {
    xh_pool *pool;
    int64_t is_over;
    int64_t wrong_data;
} reset_race;

static reset_race race;

static void check_user_data(void *context, const xh_allocation_event *event)
{
    (void)context;
    counter_add(&race.wrong_data, event->user_data != &race);
}

static void reset(void *context)
{
    (void)context;
    xh_reset_pool(race.pool);
    counter_add(&race.is_over, 1);
}

SIM_FIXTURE_TEST(a_reset_spoils_nothing_of_a_run_on_another_thread, .on_allocation = check_user_data)
{
    const xh_pool_desc desc = {.contents = XH_CONTENTS_BUFFERS, .block_size = MIB};
    for (uint32_t round = 0; round < 20; round++) {
        race = (reset_race){0};
        assert_ok(xh_create_pool(s->allocator, &desc, &race.pool));
        allocation_set c = create_buffer_set(s->allocator, 3000, 4 * KIB, DESC(.pool = race.pool, .user_data = &race));
        thin_out(&c, 2);
        xh_defrag_pass pass;
        xh_defrag *defrag = begin_first_pass(s->allocator, DEFRAG(.queue = s->queue, .max_moves = 4), &pass);
        test_thread *thread = thread_start(reset, NULL);
        while (!pass.finished && counter_add(&race.is_over, 0) == 0) {
            for (uint32_t i = 0; i < pass.move_count; i++)
                counter_add(&race.wrong_data, pass.moves[i].user_data != &race);
            assert_ok(xh_end_defrag_pass(defrag, NULL));
            assert_ok(xh_begin_defrag_pass(defrag, &pass));
        }
        thread_join(thread);
        xh_end_defrag(defrag);
        assert_int_equal(race.wrong_data, 0);
        assert_int_equal(xh_get_counts(s->allocator, XH_ALL_HEAPS).allocation_count, 0);
        assert_ok(xh_destroy_pool(race.pool));
        free(c.items);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(freeing_a_source_cancels_its_move),
        cmocka_unit_test(runs_end_while_others_allocate_free_trim_and_dump),
        cmocka_unit_test(the_same_while_frees_are_tracked),
        cmocka_unit_test(a_reset_spoils_nothing_of_a_run_on_another_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
