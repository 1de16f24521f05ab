/* An engine that streams assets at a steady frame rate. The figure is the allocator's time in the 99.5th percentile
 * frame, which is where the driver's allocations show as stutter. */
#include "player.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    FRAMES = 1500,
    SWELLS = 2,
    MAX_CHANGES = 24,  /* creations in a frame, and frees */
    MAX_TURNOVER = 12, /* assets that a frame replaces whatever the size of the live set */
    MESHES_PER_TEXTURE = 3,
    SMALLEST_EDGE = 256,
    EDGES = 5, /* up to 4,096 */
    MAX_LIVE = 16384,
    QUICK_DIVISOR = 10, /* of the frames and of the bytes */
    FRAME_NS = 1000000000 / 240,
    IDLE_BUDGET_NS = 2000000,
};

#define LEAST_BYTES 0.3e9
#define MOST_BYTES 3e9

/* Frame i takes the steps from starts[i] up to starts[i + 1]. Those before the first frame are the initial load. */
typedef struct timeline {
    trace trace;
    uint32_t frames;
    size_t starts[FRAMES + 1];
} timeline;

typedef struct timeline_builder {
    trace *trace;
    rng random;
    step textures[EDGES];
    step assets[MAX_LIVE]; /* the first live_count are live; the others hold only an unused slot */
    uint32_t live_count;
    double live_bytes;
} timeline_builder;

/* In milliseconds. */
typedef struct distribution {
    double percentile;
    double slowest;
    double mean;
} distribution;

typedef struct outcome {
    distribution frames;
    distribution idle_calls;
    double peak_mib;
} outcome;

static step random_asset(timeline_builder *builder)
{
    if (random_below(&builder->random, MESHES_PER_TEXTURE + 1) == 0)
        return builder->textures[random_below(&builder->random, EDGES)];
    const uint32_t size = (uint32_t)random_size(&builder->random, 16 * KIB, 4 * MIB);
    return (step){.kind = STEP_BUFFER, .size = size / 256 * 256, .variant = (uint8_t)random_below(&builder->random, 2)};
}

static void add_creation(timeline_builder *builder)
{
    if (builder->live_count == MAX_LIVE)
        fail("the live set needs more than %d assets", MAX_LIVE);
    step *entry = &builder->assets[builder->live_count++];
    step asset = random_asset(builder);
    asset.slot = entry->slot;
    *entry = builder->trace->steps[builder->trace->count++] = asset;
    builder->live_bytes += asset.size;
}

static void add_free(timeline_builder *builder)
{
    step *entry = &builder->assets[random_below(&builder->random, builder->live_count)];
    const step asset = *entry;
    *entry = builder->assets[--builder->live_count];
    builder->assets[builder->live_count] = asset;
    builder->trace->steps[builder->trace->count++] = (step){.kind = STEP_FREE, .slot = asset.slot};
    builder->live_bytes -= asset.size;
}

static void add_frame(timeline_builder *builder, double wanted_bytes)
{
    const uint32_t turnover = random_below(&builder->random, MAX_TURNOVER + 1);
    for (uint32_t i = 0; i < MAX_CHANGES && builder->live_count > 0; i++)
        if (i < turnover || builder->live_bytes > wanted_bytes)
            add_free(builder);
    for (uint32_t i = 0; i < MAX_CHANGES && builder->live_bytes < wanted_bytes; i++)
        add_creation(builder);
}

static void make_timeline(const bench *run, timeline *result)
{
    const uint32_t divisor = run->quick ? QUICK_DIVISOR : 1;
    result->frames = FRAMES / divisor;
    result->trace = (trace){.steps = allocate_array(MAX_LIVE + 2 * MAX_CHANGES * FRAMES + LOOK_AHEAD, sizeof(step)),
                            .live = MAX_LIVE};
    timeline_builder *builder = allocate_array(1, sizeof *builder);
    builder->trace = &result->trace;
    builder->random = make_rng(run, 0);
    for (uint32_t i = 0; i < MAX_LIVE; i++)
        builder->assets[i].slot = i;
    /* Without BC7, RGBA8 of half the edge has as many bytes. */
    const bool has_bc = run->device->features & VULKAN_BC;
    for (uint32_t i = 0; i < EDGES; i++) {
        const uint16_t edge = (uint16_t)((SMALLEST_EDGE << i) / (has_bc ? 1 : 2));
        builder->textures[i] = texture_step(run, has_bc ? VARIANT_BC7 : VARIANT_RGBA8, edge, edge);
    }

    while (builder->live_bytes < LEAST_BYTES / divisor)
        add_creation(builder);
    result->starts[0] = result->trace.count;
    for (uint32_t frame = 1; frame <= result->frames; frame++) {
        const double swell = (1 - cos(2 * M_PI * SWELLS * frame / result->frames)) / 2;
        add_frame(builder, (LEAST_BYTES + (MOST_BYTES - LEAST_BYTES) * swell) / divisor);
        result->starts[frame] = result->trace.count;
    }
    free(builder);
}

static distribution summarize(double *seconds, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += seconds[i];
    (void)median(seconds, count); /* sorts them */
    return (distribution){seconds[count - 1 - count / 200] * 1e3, seconds[count - 1] * 1e3, sum / count * 1e3};
}

static void sleep_until(double seconds)
{
    const struct timespec deadline = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL) == EINTR) {
    }
}

/* Closes the side. */
static outcome play_frames(side *contestant, const timeline *frames, bool uses_idle_time)
{
    if (!contestant)
        return (outcome){.frames = {ABSENT, ABSENT, ABSENT}, .peak_mib = ABSENT};
    double frame_seconds[FRAMES], idle_seconds[FRAMES];
    player self = new_player(contestant, &frames->trace);
    play(&self, frames->starts[0]);
    for (uint32_t frame = 0; frame < frames->frames; frame++) {
        double clock = seconds_now();
        const double next_frame = clock + FRAME_NS * 1e-9;
        play(&self, frames->starts[frame + 1] - frames->starts[frame]);
        frame_seconds[frame] = lap(&clock);
        if (uses_idle_time)
            check_xh(xh_use_idle_time(our_allocator(contestant), IDLE_BUDGET_NS));
        idle_seconds[frame] = lap(&clock);
        sleep_until(next_frame);
    }
    const outcome result = {summarize(frame_seconds, frames->frames), summarize(idle_seconds, frames->frames),
                            (double)contestant->reserved.peak / MIB};
    finish_player(&self);
    close_side(contestant);
    return result;
}

static void print_case(const bench *run, case_name name, const outcome sides[ROLES], bool uses_idle_time)
{
    const distribution ours = sides[OURS].frames, theirs = sides[THEIRS].frames, idle = sides[OURS].idle_calls;
    row times = {.name = name,
                 .unit = "ms",
                 .ours = ours.percentile,
                 .theirs = theirs.percentile,
                 .driver = sides[DRIVER].frames.percentile};
    add_note(&times, "slowest frame %.2f, mean %.3f", ours.slowest, ours.mean);
    if (BENCH_VMA)
        add_note(&times, "VMA %.2f, %.3f", theirs.slowest, theirs.mean);
    if (is_real_gpu(run))
        times.least_ratio = uses_idle_time ? 25 : 5;
    else
        add_note(&times, "the target needs a real GPU");
    print_row(run, &times);

    row other = {.unit = "ms", .aside = true, .ours = idle.percentile, .theirs = ABSENT, .driver = ABSENT};
    if (uses_idle_time) {
        other.name = name_case("%s, its own time", name.text);
        add_note(&other, "slowest %.2f, mean %.3f; its budget is %g", idle.slowest, idle.mean, IDLE_BUDGET_NS * 1e-6);
        print_row(run, &other);
    }
    print_row(run, &(row){.name = name_case("%s, peak memory", name.text),
                          .unit = "MiB",
                          .aside = true,
                          .ours = sides[OURS].peak_mib,
                          .theirs = sides[THEIRS].peak_mib,
                          .driver = ABSENT});
}

void bench_frames(const bench *run)
{
    const side_desc assets = {.style = STYLE_PORTABLE, .named = true};
    timeline frames;
    make_timeline(run, &frames);
    outcome sides[ROLES];
    bool has_peers = false;
    for (int uses_idle_time = 0; uses_idle_time <= 1; uses_idle_time++) {
        case_name name;
        if (!begin_case(run, &name, uses_idle_time ? "idle call" : "default"))
            continue;
        if (!has_peers) {
            sides[DRIVER] = play_frames(open_driver(run, &assets), &frames, false);
            sides[THEIRS] = play_frames(open_theirs(run, &assets), &frames, false);
            has_peers = true;
        }
        sides[OURS] = play_frames(open_ours(run, &assets), &frames, uses_idle_time);
        print_case(run, name, sides, uses_idle_time);
    }
    free_trace(&frames.trace);
}
