/* Every feature interleaved with no care taken; see support/engine.h. For a long run: faults_interleaving OPERATIONS
 * [SEED] */
#include "support/engine.h"
#include "support/model.h"

#define MOST_OPERATIONS_OF_A_WORKER 100000
#define THREADS 4

static uint64_t operations = 200000, seed = 1;

typedef struct shift {
    worker *workers[THREADS];
    uint64_t each;
} shift;

static void run_worker(void *context, uint32_t index)
{
    const shift *s = context;
    worker_run(s->workers[index], s->each);
}

static void interleave(uint32_t threads)
{
    const uint64_t even_share = operations / (2 * (uint64_t)engine_device_count() * threads) + 1;
    engine_totals sum = {0};
    rng seeds = {seed};
    for (uint32_t round = 0; sum.operations < operations; round++) {
        engine *e = engine_create(round % engine_device_count(), rng_next(&seeds), threads > 1);
        shift s = {.each = even_share < MOST_OPERATIONS_OF_A_WORKER ? even_share : MOST_OPERATIONS_OF_A_WORKER};
        for (uint32_t i = 0; i < threads; i++)
            s.workers[i] = worker_create(e, rng_next(&seeds), i == 0);
        if (threads > 1)
            run_on_threads(threads, run_worker, &s);
        else
            run_worker(&s, 0);
        for (uint32_t i = 0; i < threads; i++)
            worker_destroy(s.workers[i], &sum);
        engine_destroy(e);
    }
    print_message("%.0f operations: %.0f reads checked, %.0f frees with work pending, %.0f moves, %.0f cancelled, %.0f "
                  "releases, %.0f refusals\n",
                  (double)sum.operations, (double)sum.checked_reads, (double)sum.early_frees, (double)sum.moves,
                  (double)sum.cancelled_moves, (double)sum.releases, (double)sum.refusals);
    assert_true(sum.checked_reads > operations / 20 && sum.early_frees > operations / 200);
    assert_true(sum.moves > 0 && sum.releases > 0 && sum.refusals < operations / 8);
}

static void no_order_of_calls_loses_a_byte(void **state)
{
    (void)state;
    interleave(1);
}

static void nor_does_any_from_several_threads(void **state)
{
    (void)state;
    interleave(THREADS);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv, &operations, &seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_order_of_calls_loses_a_byte),
        cmocka_unit_test(nor_does_any_from_several_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
