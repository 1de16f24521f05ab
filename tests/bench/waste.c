/* Peak reserved bytes over peak live bytes, with real buffers and textures. */
#include "player.h"
#include "workers.h"

enum {
    MANY_THREADS = 8,
    MAX_OBJECTS = 128, /* for 2 GiB */
};

typedef struct replay {
    player players[MANY_THREADS];
    size_t round_end;
    gauge live;
} replay;

typedef struct footprint {
    double reserved;
    double live;
    size_t steps; /* of each thread */
} footprint;

static void play_round(void *context, uint32_t thread)
{
    replay *all = context;
    play_gauged(&all->players[thread], all->round_end, &all->live);
}

/* Threads meet after each round, so that they advance together however few cores there are. */
static footprint measure(side *contestant, const trace *traces, uint32_t threads, size_t steps, double seconds)
{
    enum {
        ROUND_STEPS = 250
    };
    if (!contestant)
        return (footprint){ABSENT, ABSENT, steps};
    replay all = {0};
    for (uint32_t i = 0; i < threads; i++)
        all.players[i] = new_player(contestant, &traces[i]);
    worker_pool *workers = start_workers(threads);
    const double deadline = seconds_now() + seconds;
    while (all.round_end < steps && seconds_now() < deadline) {
        all.round_end = all.round_end + ROUND_STEPS < steps ? all.round_end + ROUND_STEPS : steps;
        run_workers(workers, play_round, &all);
    }
    stop_workers(workers);
    const footprint peaks = {(double)contestant->reserved.peak, (double)all.live.peak, all.round_end};
    for (uint32_t i = 0; i < threads; i++)
        finish_player(&all.players[i]);
    close_side(contestant);
    return peaks;
}

typedef struct means {
    mean all;
    mean streaming;
} means;

static void run_case(const bench *run, means *summary, const recipe *work, uint32_t live, uint32_t threads)
{
    row result = {.unit = "x live", .driver = 1, .least_ratio = 1};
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
    add_to_mean(&summary->all, &result);
    if (work->mix == MIX_STREAMING)
        add_to_mean(&summary->streaming, &result);
    for (uint32_t i = 0; i < threads; i++)
        free_trace(&traces[i]);
}

static double objects_after_loading(side *contestant, const trace *steps, uint64_t bytes)
{
    if (!contestant)
        return ABSENT;
    player self = new_player(contestant, steps);
    gauge live = {0};
    while (self.cursor < steps->live && (uint64_t)live.now < bytes)
        play_gauged(&self, self.cursor + 1, &live);
    const double objects = (double)contestant->blocks.now;
    finish_player(&self);
    close_side(contestant);
    return objects;
}

/* Small blocks waste less, but drivers allow few memory objects, and some pay for each at every submit. */
static void count_objects(const bench *run, const recipe *work, uint32_t enough)
{
    row result = {.unit = "objects", .aside = true, .driver = ABSENT};
    if (!begin_case(run, &result.name, "objects for 2 GiB/%s", work->name))
        return;
    trace steps = make_trace(run, &(trace_desc){*work, enough});
    const side_desc resources = {.style = STYLE_PORTABLE};
    result.theirs = objects_after_loading(open_theirs(run, &resources), &steps, 2 * GIB);
    result.ours = objects_after_loading(open_ours(run, &resources), &steps, 2 * GIB);
    if (is_real_gpu(run))
        result.most_ours = MAX_OBJECTS;
    else
        add_note(&result, "the target needs a real GPU: this may be past the budget");
    print_row(run, &result);
    free_trace(&steps);
}

void bench_waste(const bench *run)
{
    const recipe streaming = {"streaming", MIX_STREAMING}, small = {"small", MIX_SMALL}, mixed = {"mixed", MIX_BOTH};
    const recipe recipes[] = {small, {"textures", MIX_TEXTURES}, mixed, {"phases", MIX_BOTH, .phases = true}};
    means summary = {.all.row = {.name = {"geometric mean"}, .most_ours = 1.15},
                     .streaming.row = {.name = {"geometric mean, streaming"}, .most_ours = 1.2}};
    run_case(run, &summary, &streaming, 400, 1);
    run_case(run, &summary, &streaming, 1500, 1);
    for (const recipe *work = recipes; work < recipes + COUNT(recipes); work++) {
        run_case(run, &summary, work, 1000, 1);
        run_case(run, &summary, work, 10000, 1);
    }
    run_case(run, &summary, &streaming, 400, MANY_THREADS);
    run_case(run, &summary, &small, 10000, MANY_THREADS);
    run_case(run, &summary, &mixed, 10000, MANY_THREADS);
    print_mean(run, &summary.all);
    print_mean(run, &summary.streaming);
    count_objects(run, &streaming, 2000);
    count_objects(run, &(recipe){"mixed", MIX_BOTH, .sized_for = 1000}, 10000);
}
