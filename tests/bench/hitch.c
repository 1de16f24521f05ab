/* The 99.99th percentile of single calls while about 4 GiB of textures load and then stream. */
#include "player.h"

#include <stdlib.h>

enum {
    LIVE_TEXTURES = 1750,
    CALLS = 100000,
    TURNS = 3,
};

typedef enum contestant_kind {
    VMA_DEFAULT,
    OURS_DEFAULT,
    VMA_POOL,
    OURS_RESERVED,
    DRIVER_ALONE,
    CONTESTANTS,
} contestant_kind;

typedef enum figure {
    FROM_EMPTY,    /* the percentile of all calls, in microseconds */
    AFTER_LOADING, /* the same without the first load */
    SLOWEST,
    RESERVED_MIB,
    FIGURES,
} figure;

typedef struct outcome {
    double figures[FIGURES];
    size_t calls;
} outcome;

/* Sorts the times. */
static double percentile(double *seconds, size_t count)
{
    return isnan(median(seconds, count)) ? ABSENT : seconds[count - 1 - count / 10000] * 1e6;
}

static outcome stream(side *contestant, const trace *steps, size_t calls, double limit)
{
    if (!contestant)
        return (outcome){{ABSENT, ABSENT, ABSENT, ABSENT}, calls};
    double *seconds = allocate_array(calls, sizeof *seconds);
    player self = new_player(contestant, steps);
    outcome result = {0};
    double before = seconds_now();
    for (const double deadline = before + limit; result.calls < calls; result.calls++) {
        if (before > deadline && result.calls > 2 * steps->live)
            break;
        play(&self, 1);
        const double after = seconds_now();
        seconds[result.calls] = after - before;
        before = after;
    }
    result.figures[AFTER_LOADING] = percentile(seconds + steps->live, result.calls - steps->live);
    result.figures[FROM_EMPTY] = percentile(seconds, result.calls);
    result.figures[SLOWEST] = seconds[result.calls - 1] * 1e6;
    result.figures[RESERVED_MIB] = (double)contestant->reserved.peak / MIB;
    retire_player(&self);
    close_side(contestant);
    free(seconds);
    return result;
}

/* The first turn of VMA decides how many calls there is time for. */
static void measure(const bench *run, const trace *steps, outcome medians[CONTESTANTS])
{
    static const role roles[CONTESTANTS] = {THEIRS, OURS, THEIRS, OURS, DRIVER};
    const uint32_t turns = run->quick ? 1 : TURNS;
    double samples[CONTESTANTS][FIGURES][TURNS];
    size_t calls = steps->count;
    for (uint32_t turn = 0; turn < turns; turn++) {
        for (contestant_kind who = 0; who < CONTESTANTS; who++) {
            const side_desc desc = {.style = STYLE_PORTABLE,
                                    .pooled = who == VMA_POOL,
                                    .reserve =
                                        who == VMA_POOL || who == OURS_RESERVED ? steps->filled_bytes / 4 * 5 : 0};
            const double limit = turn == 0 && who == VMA_DEFAULT ? 80 * run->turn_seconds : INFINITY;
            const outcome result = stream(open_side(run, roles[who], &desc), steps, calls, limit);
            calls = result.calls;
            for (figure which = 0; which < FIGURES; which++)
                samples[who][which][turn] = result.figures[which];
        }
    }
    for (contestant_kind who = 0; who < CONTESTANTS; who++) {
        medians[who].calls = calls;
        for (figure which = 0; which < FIGURES; which++)
            medians[who].figures[which] = median(samples[who][which], turns);
    }
}

typedef struct comparison {
    const char *name;
    contestant_kind ours;
    contestant_kind theirs;
    figure figure;
} comparison;

static void print_comparison(const bench *run, const comparison *pair, case_name name, const outcome *medians)
{
    const double *ours = medians[pair->ours].figures, *theirs = medians[pair->theirs].figures;
    row result = {.name = name,
                  .unit = "us",
                  .aside = pair->ours == OURS_RESERVED || !is_real_gpu(run),
                  .ours = ours[pair->figure],
                  .theirs = theirs[pair->figure],
                  .driver = medians[DRIVER_ALONE].figures[pair->figure],
                  .least_ratio = is_real_gpu(run) && pair->theirs == VMA_DEFAULT ? 10 : 0};
    add_note(&result, "reserved %.0f MiB, slowest of %zu calls %.0f us", ours[RESERVED_MIB], medians->calls,
             ours[SLOWEST]);
    if (BENCH_VMA)
        add_note(&result, "VMA %.0f MiB, %.0f us", theirs[RESERVED_MIB], theirs[SLOWEST]);
    if (!is_real_gpu(run) && pair->theirs == VMA_DEFAULT)
        add_note(&result, "the target of 10x needs a real GPU");
    print_row(run, &result);
}

void bench_hitch(const bench *run)
{
    static const comparison comparisons[] = {
        {"default, from empty", OURS_DEFAULT, VMA_DEFAULT, FROM_EMPTY},
        {"default, after loading", OURS_DEFAULT, VMA_DEFAULT, AFTER_LOADING},
        {"with xh_reserve", OURS_RESERVED, VMA_DEFAULT, FROM_EMPTY},
        {"with xh_reserve, VMA with a filled pool", OURS_RESERVED, VMA_POOL, FROM_EMPTY},
    };
    trace steps = make_trace(run, &(trace_desc){{.mix = MIX_STREAMING}, LIVE_TEXTURES, CALLS - LIVE_TEXTURES});
    outcome medians[CONTESTANTS] = {0};
    for (const comparison *pair = comparisons; pair < comparisons + COUNT(comparisons); pair++) {
        case_name name;
        if (!begin_case(run, &name, "%s", pair->name))
            continue;
        if (medians->calls == 0)
            measure(run, &steps, medians);
        print_comparison(run, pair, name, medians);
    }
    free_trace(&steps);
}
