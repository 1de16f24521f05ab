/* The random operations from many threads on one allocator and one uploader, during defragmentation. Each round has new
 * threads, which take over, and free, what earlier ones made. For a long run: faults_threads OPERATIONS [SEED] */
#include "support/model.h"

#include "support/thread.h"

enum {
    THREADS = 6,
    OPERATIONS_IN_A_ROUND = 1000, /* of each thread */
    ROUNDS_IN_A_WORLD = 3,
    CROWD = 1500, /* of each thread */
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

typedef struct score {
    uint64_t operations, allocations, moves;
} score;

static void run_world(uint32_t device, uint32_t crowd_size, rng *seeds, score *sum)
{
    world *w = world_create(device, rng_next(seeds), true, crowd_size);
    crew all;
    model **models = all.models;
    for (size_t i = 0; i <= THREADS; i++)
        models[i] = model_create(w, rng_next(seeds));
    for (int round = 0; round < ROUNDS_IN_A_WORLD; round++) {
        all.working = THREADS;
        run_on_threads(THREADS + 1, work, &all);
        for (size_t i = 0; i < THREADS; i++)
            model_pin_all(models[i]);
        model_assert_totals(models, THREADS + 1);
    }
    for (size_t i = 0; i <= THREADS; i++) {
        const model *m = models[i];
        sum->operations += m->operations, sum->allocations += m->allocations, sum->moves += m->moves;
        model_destroy(models[i]);
    }
    world_destroy(w);
}

static void threads_that_come_and_go_agree_with_their_models(void **state)
{
    (void)state;
    rng seeds = {seed};
    score sum = {0};
    for (uint32_t index = 0; sum.operations < operations || index < sim_fixture_count(); index++)
        run_world(index % sim_fixture_count(), 0, &seeds, &sum);
    print_message("%.0f operations, %.0f allocations, %.0f moves\n", (double)sum.operations, (double)sum.allocations,
                  (double)sum.moves);
    assert_true(sum.allocations >= sum.operations / 16 && sum.moves > 0);
}

/* From each end of the devices, so of both APIs. */
static void they_agree_among_thousands_that_come_and_go_in_bulk(void **state)
{
    (void)state;
    rng seeds = {seed};
    for (int end = 0; end < 2; end++) {
        score sum = {0};
        for (uint32_t i = 0; i <= operations / 200000; i++) {
            const uint32_t step = i % sim_fixture_count();
            run_world(end ? sim_fixture_count() - 1 - step : step, CROWD, &seeds, &sum);
        }
        assert_true(sum.allocations > 0);
    }
}

/* A free links its record through the bytes of user_data. ThreadSanitizer sees it if that can come during a visit. */
typedef struct watch {
    xh_allocator *allocator;
    int64_t working, wrong;
} watch;

static bool check_user_data(void *context, const xh_visit *visit)
{
    watch *it = context;
    it->wrong += visit->kind == XH_KIND_MEMORY && visit->user_data != it;
    return true;
}

static void free_or_visit(void *context, uint32_t index)
{
    watch *it = context;
    const xh_requirements needs = {256, .contents = XH_CONTENTS_BUFFERS};
    while (index == 0 && counter_add(&it->working, 0) > 0)
        it->wrong += xh_visit_allocations(it->allocator, check_user_data, it) != XH_OK;
    for (int i = 0; index != 0 && i < 100000; i++) {
        xh_allocation *allocation = NULL;
        (void)xh_allocate(it->allocator, &needs, &(xh_allocation_desc){.user_data = it}, &allocation);
        xh_free(allocation);
    }
    counter_add(&it->working, -1);
}

static void a_visit_shows_the_user_data_of_what_is_being_freed(void **state)
{
    (void)state;
    sim_fixture device = sim_fixture_open(0);
    watch it = {.working = 2};
    assert_ok(device.api->create_allocator(&device, &(xh_allocator_settings){0}, &it.allocator));
    run_on_threads(3, free_or_visit, &it);
    assert_int_equal(it.wrong, 0);
    assert_int_equal(xh_destroy_allocator(it.allocator), 0);
    sim_fixture_close(&device);
}

int main(int argc, char **argv)
{
    read_arguments(argc, argv, &operations, &seed);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_that_come_and_go_agree_with_their_models),
        cmocka_unit_test(they_agree_among_thousands_that_come_and_go_in_bulk),
        cmocka_unit_test(a_visit_shows_the_user_data_of_what_is_being_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
