/* Peak reserved bytes over peak live bytes, with real buffers and textures. */
#include "crew.h"
#include "player.h"

enum {
    MANY_THREADS = 8
};

typedef struct survey {
    player players[MANY_THREADS];
    size_t round_end;
    gauge live;
} survey;

typedef struct footprint {
    double reserved;
    double live;
    size_t steps; /* of each thread */
} footprint;

static void play_round(void *context, uint32_t member)
{
    survey *all = context;
    play_gauged(&all->players[member], all->round_end, &all->live);
}

/* Threads meet after each round, so that they advance together however few cores there are. */
static footprint measure(side *contestant, const trace *traces, uint32_t threads, size_t steps, double seconds)
{
    enum {
        ROUND_STEPS = 250
    };
    if (!contestant)
        return (footprint){ABSENT, ABSENT, steps};
    survey all = {0};
    for (uint32_t i = 0; i < threads; i++)
        all.players[i] = new_player(contestant, &traces[i]);
    crew *workers = hire_crew(threads);
    const double deadline = seconds_now() + seconds;
    while (all.round_end < steps && seconds_now() < deadline) {
        all.round_end = all.round_end + ROUND_STEPS < steps ? all.round_end + ROUND_STEPS : steps;
        run_crew(workers, play_round, &all);
    }
    dismiss_crew(workers);
    const footprint peaks = {(double)contestant->reserved.peak, (double)all.live.peak, all.round_end};
    for (uint32_t i = 0; i < threads; i++)
        retire_player(&all.players[i]);
    close_side(contestant);
    return peaks;
}

static void run_case(const bench *run, const recipe *work, uint32_t live, uint32_t threads)
{
    row result = {.unit = "x live", .driver = 1, .least_ratio = 1, .most_excess = work->mix == MIX_STREAMING ? 0.5 : 0};
    if (!begin_case(run, &result.name, "%s/%ut/%u", work->name, threads, live))
        return;
    trace_desc desc = {*work, live, run->quick ? 20000 : 50000 + 3 * live, threads};
    trace traces[MANY_THREADS];
    for (desc.stream = 0; desc.stream < threads; desc.stream++)
        traces[desc.stream] = make_trace(run, &desc);

    const side_desc resources = {.style = STYLE_PORTABLE};
    const size_t steps = traces[0].count;
    const footprint theirs = measure(open_theirs(run, &resources), traces, threads, steps, 30 * run->turn_seconds);
    const footprint ours = measure(open_ours(run, &resources), traces, threads, theirs.steps, INFINITY);
    /* Threads interleave differently in each run. One divisor for both keeps that from deciding a tie. */
    const double peak_live = fmin(ours.live, theirs.live);
    result.ours = ours.reserved / peak_live;
    result.theirs = theirs.reserved / peak_live;
    add_note(&result, "%.0f MiB live", peak_live / MIB);
    if (theirs.steps < steps)
        add_note(&result, "both stopped at %zu%% of the steps, when VMA's time ran out", 100 * theirs.steps / steps);
    print_row(run, &result);
    for (uint32_t i = 0; i < threads; i++)
        free_trace(&traces[i]);
}

void bench_waste(const bench *run)
{
    const recipe streaming = {"streaming", MIX_STREAMING};
    const recipe recipes[] = {
        {"small", MIX_SMALL}, {"textures", MIX_TEXTURES}, {"mixed", MIX_BOTH}, {"phases", MIX_BOTH, .phases = true}};
    for (uint32_t threads = 1; threads <= MANY_THREADS; threads *= MANY_THREADS) {
        run_case(run, &streaming, 400, threads);
        run_case(run, &streaming, 1500, threads);
        for (const recipe *work = recipes; work < recipes + COUNT(recipes); work++)
            for (size_t i = 0; i < live_count_choices(run); i++)
                run_case(run, work, live_counts[i], threads);
    }
}
