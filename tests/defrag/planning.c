/* The planner alone, on surveys that are written out. */
#include "common/defrag/defrag_plan.h"
#include "support/counting_host.h"
#include "support/test.h"

enum {
    MAX_SITES = 4,
    MAX_RESIDENTS = 16,
};

typedef struct desk {
    counting_host host;
    xh_site sites[MAX_SITES];
    xh_resident residents[MAX_RESIDENTS];
    xh_survey survey;
    xh_array steps;
} desk;

static void start_survey(desk *d)
{
    d->survey.sites = (xh_array){d->sites, 0, MAX_SITES};
    d->survey.residents = (xh_array){d->residents, 0, MAX_RESIDENTS};
}

/* A site that starts with `count` residents of one size. */
static void add_site(desk *d, uint64_t site_size, uint32_t count, uint64_t size)
{
    xh_survey *survey = &d->survey;
    const uint32_t index = survey->sites.count;
    *XH_PUSH(&survey->sites, xh_site) = (xh_site){.block_id = MAX_SITES - index,
                                                  .size = site_size,
                                                  .taken_bytes = count * size,
                                                  .used_end = count * size,
                                                  .first_resident = survey->residents.count,
                                                  .resident_count = count};
    /* The planner asks only whether there is an allocation. */
    for (uint32_t i = 0; i < count; i++)
        *XH_PUSH(&survey->residents, xh_resident) = (xh_resident){(xh_allocation *)d, i * size, size, index};
}

/* Gives the number of tries. */
static uint32_t plan(desk *d)
{
    const xh_host_allocator host = counting_host_allocator(&d->host);
    uint32_t tries = 0;
    for (xh_plan_effort effort = {0}; !effort.is_over; tries++)
        assert_true(xh_try_plan(&host, &d->survey, (xh_plan_rules){.moves_within_block = true}, &effort, &d->steps));
    return tries;
}

static void assert_one_step(const desk *d, uint32_t from_site, uint32_t to_site, uint64_t offset)
{
    assert_int_equal(d->steps.count, 1);
    const xh_step *step = d->steps.items;
    assert_int_equal(d->residents[step->resident].site, from_site);
    assert_int_equal(step->site, to_site);
    assert_int_equal(step->offset, offset);
}

static void clear_desk(desk *d)
{
    const xh_host_allocator host = counting_host_allocator(&d->host);
    xh_host_free(&host, d->survey.ranking.items);
    xh_host_free(&host, d->steps.items);
    assert_int_equal(d->host.live, 0);
}

static void each_survey_is_ranked_afresh(void **state)
{
    (void)state;
    desk d = {0};
    for (uint32_t fuller = 0; fuller < 2; fuller++) {
        start_survey(&d);
        for (uint32_t i = 0; i < 2; i++)
            add_site(&d, 4 * MIB, i == fuller ? 3 : 1, MIB);
        plan(&d);
        assert_one_step(&d, 1 - fuller, fuller, 3 * MIB);
    }
    clear_desk(&d);
}

/* By their bytes all would fit two sites, but a site holds only two of them. */
static void a_later_try_still_empties_the_least_dense_site(void **state)
{
    (void)state;
    desk d = {0};
    start_survey(&d);
    add_site(&d, 100 * MIB, 1, 34 * MIB);
    add_site(&d, 100 * MIB, 2, 38 * MIB);
    add_site(&d, 100 * MIB, 1, 40 * MIB);
    add_site(&d, 100 * MIB, 1, 36 * MIB);
    assert_true(plan(&d) > 1);
    assert_one_step(&d, 0, 2, 40 * MIB);
    clear_desk(&d);
}

static void sites_of_any_size_are_packed(void **state)
{
    (void)state;
    desk d = {0};
    for (uint64_t unit = 1; unit <= UINT64_C(1) << 58; unit *= 2) {
        start_survey(&d);
        add_site(&d, 3 * unit, 1, unit);
        add_site(&d, 4 * unit, 1, 3 * unit);
        plan(&d);
        assert_one_step(&d, 0, 1, 3 * unit);
    }
    clear_desk(&d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_survey_is_ranked_afresh),
        cmocka_unit_test(a_later_try_still_empties_the_least_dense_site),
        cmocka_unit_test(sites_of_any_size_are_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
