/* Seeded random operations against the reference model, on every simulated device.
 * For a long run: faults_random OPERATIONS [SEED] */
#include "support/model.h"

/* Each world has other settings, so a long run goes through many. */
#define MOST_OPERATIONS_IN_A_WORLD 200000
#define CROWD 6000

static uint64_t operations = 400000, seed = 1;

static void random_operations_agree_with_the_model(void **state)
{
    (void)state;
    const uint64_t even_share = operations / (2 * (uint64_t)sim_fixture_count()) + 1;
    const uint64_t each = even_share < MOST_OPERATIONS_IN_A_WORLD ? even_share : MOST_OPERATIONS_IN_A_WORLD;
    uint64_t done = 0, allocations = 0, failures = 0, transfers = 0, moves = 0;
    rng seeds = {seed};
    for (uint32_t round = 0; done < operations; round++) {
        world *w = world_create(round % sim_fixture_count(), rng_next(&seeds), false, 0);
        model *m = model_create(w, rng_next(&seeds));
        model_run(m, each);
        model_assert_totals(&m, 1);
        done += m->operations, allocations += m->allocations, failures += m->failures;
        transfers += m->transfers, moves += m->moves;
        model_destroy(m);
        world_destroy(w);
    }
    print_message("%.0f operations: %.0f allocations, %.0f explained failures, %.0f readbacks, %.0f moves\n",
                  (double)done, (double)allocations, (double)failures, (double)transfers, (double)moves);
    assert_true(allocations >= done / 8);
}

/* From each end of the devices in turn, so of both APIs. */
static void they_agree_among_thousands_that_come_and_go_in_bulk(void **state)
{
    (void)state;
    rng seeds = {seed};
    const uint64_t least = operations / 50000;
    for (uint32_t round = 0; round < least || round < 2; round++) {
        const uint32_t step = round / 2 % sim_fixture_count();
        world *w = world_create(round % 2 ? sim_fixture_count() - 1 - step : step, rng_next(&seeds), false, CROWD);
        model *m = model_create(w, rng_next(&seeds));
        for (int burst = 0; burst < 16; burst++) {
            model_run(m, 256);
            model_assert_totals(&m, 1);
        }
        model_destroy(m);
        world_destroy(w);
    }
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv, &operations, &seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operations_agree_with_the_model),
        cmocka_unit_test(they_agree_among_thousands_that_come_and_go_in_bulk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
