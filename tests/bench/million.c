/* A million live allocations: how each cost grows on the way there, and the host memory that they take. */
#include "player.h"
#include "reports.h"

#include <stdlib.h>

enum {
    GROWTH = 4,
    TURNS = 3,
};

typedef enum cost {
    COST_FILL,
    COST_CHURN,
    COST_STATISTICS,
    COST_DUMP,
    COST_FREE,
    COST_HOST_BYTES,
    COSTS,
} cost;

static const char *const cost_names[COSTS] = {"fill", "churn", "statistics", "dump", "free all", "host memory"};

static double nanoseconds_each(stopwatch *watch, size_t items)
{
    const double seconds = read_stopwatch(*watch);
    *watch = start_stopwatch();
    return seconds * 1e9 / (double)items;
}

static void live_once(const bench *run, role who, const trace *steps, double costs[COSTS])
{
    report_scene scene = {.allocations = steps->live};
    side *contestant = scene.sides[who] = open_side(run, who, &(side_desc){.count_host = true});
    if (!contestant)
        return;
    player self = new_player(contestant, steps);
    stopwatch watch = start_stopwatch();
    play(&self, steps->live);
    costs[COST_FILL] = nanoseconds_each(&watch, steps->live);
    const size_t churned = play_until(&self, steps->count - steps->live, watch.started + 4 * run->turn_seconds);
    costs[COST_CHURN] = nanoseconds_each(&watch, churned / 2);
    costs[COST_HOST_BYTES] = (double)contestant->host.peak / steps->live;
    statistics_calls[who](&scene);
    costs[COST_STATISTICS] = nanoseconds_each(&watch, steps->live);
    dump_calls[who](&scene);
    costs[COST_DUMP] = nanoseconds_each(&watch, steps->live);

    verify_slots(contestant, self.slots, steps->live);
    watch = start_stopwatch();
    release_slots(contestant, self.slots, steps->live);
    close_side(contestant);
    costs[COST_FREE] = nanoseconds_each(&watch, steps->live);
    free(self.slots);
}

static void measure(const bench *run, uint32_t live, row rows[COSTS])
{
    /* An alignment under the granularity would slow VMA down, which is not the question here. */
    const uint32_t alignment = run->device->properties.limits.bufferImageGranularity > 256 ? 1024 : 256;
    trace steps = make_trace(run, &(trace_desc){{.mix = MIX_TINY, .alignment = alignment}, live, live});
    const uint32_t turns = run->quick ? 1 : TURNS;
    double samples[COSTS][ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < turns; turn++) {
        for (role who = 0; who < ROLES; who++) {
            double costs[COSTS] = {ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT};
            if (who != DRIVER)
                live_once(run, who, &steps, costs);
            for (cost which = 0; which < COSTS; which++)
                samples[which][who][turn] = costs[which];
        }
    }
    for (cost which = 0; which < COSTS; which++)
        set_medians(&rows[which], samples[which], turns);
    free_trace(&steps);
}

/* With four times as many live, the cost of each stays the same if the whole grows linearly, and is four times as high
 * if it grows with the square. Caches raise it a little in any case, so the line is drawn halfway, at twice. */
static void print_growth(const bench *run, case_name name, const row *many, const row *few)
{
    row result = {.name = name,
                  .peer = "ourselves",
                  .unit = many->unit,
                  .aside = true,
                  .ours = many->ours,
                  .theirs = few->ours,
                  .driver = ABSENT,
                  .least_ratio = 0.5};
    if (BENCH_VMA)
        add_note(&result, "VMA against itself %.2f", few->theirs / many->theirs);
    print_row(run, &result);
}

void bench_million(const bench *run)
{
    const uint32_t live = run->quick ? 100000 : 1000000;
    row many[COSTS] = {0}, few[COSTS] = {0};
    bool measured = false;
    for (cost which = 0; which < COSTS; which++) {
        row *result = &many[which];
        if (!begin_case(run, &result->name, "%s/%u", cost_names[which], live))
            continue;
        if (!measured) {
            measure(run, live / GROWTH, few);
            measure(run, live, many);
            measured = true;
        }
        result->unit = which == COST_HOST_BYTES ? "B each" : "ns each";
        result->least_ratio = SMALL_CALL_RATIO;
        print_row(run, result);
        if (which != COST_HOST_BYTES)
            print_growth(run, name_case("%s against %u", result->name.text, live / GROWTH), result, &few[which]);
    }
}
