/* The random operations from many threads on one allocator and one uploader, during defragmentation. Each round has new
 * threads, which take over, and free, what earlier ones made. For a long run: faults_threads OPERATIONS [SEED] */
#include "support/model.h"

#include "support/thread.h"

enum {
    THREADS = 6,
    OPERATIONS_IN_A_ROUND = 1000, /* of each thread */
    ROUNDS_IN_A_WORLD = 3,
};

static uint64_t operations = 250000, seed = 1;

/* The last thread defragments for as long as the others work. */
typedef struct crew {
    model *models[THREADS + 1];
    int64_t working;
} crew;

static void work(void *context, uint32_t index)
{
    crew *all = context;
    model *m = all->models[index];
    if (index == THREADS) {
        for (uint32_t run = 0; run < 4 || counter_add(&all->working, 0) > 0; run++) {
            model_defragment(m, run);
            thread_yield();
        }
        return;
    }
    /* Unequal shares, so that some threads end while others are busy; and yields, so that few cores interleave too. */
    for (uint32_t burst = 0; burst < 5 + 2 * index; burst++) {
        model_run(m, OPERATIONS_IN_A_ROUND / 10);
        thread_yield();
    }
    counter_add(&all->working, -1);
}

static void threads_that_come_and_go_agree_with_their_models(void **state)
{
    (void)state;
    rng seeds = {seed};
    uint64_t done = 0, allocations = 0, moves = 0;
    for (uint32_t index = 0; done < operations || index < subject_count(); index++) {
        world *w = world_create(index % subject_count(), rng_next(&seeds), true);
        crew all;
        model **models = all.models;
        for (size_t i = 0; i <= THREADS; i++)
            models[i] = model_create(w, rng_next(&seeds));
        for (int round = 0; round < ROUNDS_IN_A_WORLD; round++) {
            all.working = THREADS;
            run_on_threads(THREADS + 1, work, &all);
            for (size_t i = 0; i < THREADS; i++)
                model_pin_all(models[i]);
            model_assert_totals(models, THREADS + 1);
        }
        for (size_t i = 0; i <= THREADS; i++) {
            done += models[i]->operations, allocations += models[i]->allocations, moves += models[i]->moves;
            model_destroy(models[i]);
        }
        world_destroy(w);
    }
    print_message("%.0f operations, %.0f allocations, %.0f moves\n", (double)done, (double)allocations, (double)moves);
    assert_true(allocations >= done / 16 && moves > 0);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv, &operations, &seed);
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_that_come_and_go_agree_with_their_models)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
