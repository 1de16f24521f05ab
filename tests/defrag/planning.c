/* The planner alone, on snapshots that are written out. */
#include "common/defrag/defrag_plan.h"
#include "support/counting_host.h"
#include "support/test.h"

enum {
    MAX_BLOCKS = 4,
    MAX_ALLOCATIONS = 16,
};

typedef struct plan_fixture {
    counting_host host;
    xh_defrag_block blocks[MAX_BLOCKS];
    xh_defrag_allocation allocations[MAX_ALLOCATIONS];
    xh_defrag_snapshot snapshot;
    xh_array steps;
} plan_fixture;

static void start_snapshot(plan_fixture *d)
{
    d->snapshot.blocks = (xh_array){d->blocks, 0, MAX_BLOCKS};
    d->snapshot.allocations = (xh_array){d->allocations, 0, MAX_ALLOCATIONS};
}

/* A block that starts with `count` allocations of one size. */
static void add_block(plan_fixture *d, uint64_t block_size, uint32_t count, uint64_t size)
{
    xh_defrag_snapshot *snapshot = &d->snapshot;
    const uint32_t index = snapshot->blocks.count;
    *XH_PUSH(&snapshot->blocks, xh_defrag_block) = (xh_defrag_block){.block_id = MAX_BLOCKS - index,
                                                                     .size = block_size,
                                                                     .allocated_bytes = count * size,
                                                                     .used_end = count * size,
                                                                     .first_allocation = snapshot->allocations.count,
                                                                     .allocation_count = count};
    /* The planner asks only whether there is an allocation. */
    for (uint32_t i = 0; i < count; i++)
        *XH_PUSH(&snapshot->allocations, xh_defrag_allocation) =
            (xh_defrag_allocation){(xh_allocation *)d, i * size, size, index};
}

/* Gives the number of tries. */
static uint32_t plan(plan_fixture *d)
{
    const xh_host_allocator host = counting_host_allocator(&d->host);
    uint32_t tries = 0;
    for (xh_plan_effort effort = {0}; !effort.is_over; tries++)
        assert_true(xh_try_plan(&host, &d->snapshot, (xh_plan_rules){.moves_within_block = true}, &effort, &d->steps));
    return tries;
}

static void assert_one_step(const plan_fixture *d, uint32_t from_block, uint32_t to_block, uint64_t offset)
{
    assert_int_equal(d->steps.count, 1);
    const xh_step *step = d->steps.items;
    assert_int_equal(d->allocations[step->allocation].block, from_block);
    assert_int_equal(step->block, to_block);
    assert_int_equal(step->offset, offset);
}

static void clear_desk(plan_fixture *d)
{
    const xh_host_allocator host = counting_host_allocator(&d->host);
    xh_host_free(&host, d->snapshot.ranking.items);
    xh_host_free(&host, d->steps.items);
    assert_int_equal(d->host.live, 0);
}

static void each_snapshot_is_ranked_afresh(void **state)
{
    (void)state;
    plan_fixture d = {0};
    for (uint32_t fuller = 0; fuller < 2; fuller++) {
        start_snapshot(&d);
        for (uint32_t i = 0; i < 2; i++)
            add_block(&d, 4 * MIB, i == fuller ? 3 : 1, MIB);
        plan(&d);
        assert_one_step(&d, 1 - fuller, fuller, 3 * MIB);
    }
    clear_desk(&d);
}

/* By their bytes all would fit two blocks, but a block holds only two of them. */
static void a_later_try_still_empties_the_least_dense_block(void **state)
{
    (void)state;
    plan_fixture d = {0};
    start_snapshot(&d);
    add_block(&d, 100 * MIB, 1, 34 * MIB);
    add_block(&d, 100 * MIB, 2, 38 * MIB);
    add_block(&d, 100 * MIB, 1, 40 * MIB);
    add_block(&d, 100 * MIB, 1, 36 * MIB);
    assert_true(plan(&d) > 1);
    assert_one_step(&d, 0, 2, 40 * MIB);
    clear_desk(&d);
}

static void blocks_of_any_size_are_packed(void **state)
{
    (void)state;
    plan_fixture d = {0};
    for (uint64_t unit = 1; unit <= UINT64_C(1) << 58; unit *= 2) {
        start_snapshot(&d);
        add_block(&d, 3 * unit, 1, unit);
        add_block(&d, 4 * unit, 1, 3 * unit);
        plan(&d);
        assert_one_step(&d, 0, 1, 3 * unit);
    }
    clear_desk(&d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_snapshot_is_ranked_afresh),
        cmocka_unit_test(a_later_try_still_empties_the_least_dense_block),
        cmocka_unit_test(blocks_of_any_size_are_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
