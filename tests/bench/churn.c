/* The workloads that free and allocate on one thread: alloc, buffer, texture, slice and virtual. */
#include "player.h"
#include "series.h"

enum {
    TYPICAL_LIVE = 10000
};

static const recipe small = {"small", MIX_SMALL};
static const recipe small_phases = {"phases", MIX_SMALL, .phases = true};
static const recipe textures = {"textures", MIX_TEXTURES};
static const recipe mixed = {"mixed", MIX_BOTH};
static const recipe mixed_phases = {"phases", MIX_BOTH, .phases = true};

/* False if the case is not wanted. */
static bool measure(const bench *run, side_desc desc, const recipe *work, uint32_t live, row *result)
{
    const char *prefix = desc.named                           ? "named/"
                         : desc.style == STYLE_NATIVE         ? "native/"
                         : desc.style == STYLE_VIRTUAL_LOCKED ? "locked/"
                                                              : "";
    case_name name;
    if (!begin_case(run, &name, "%s%s/%u", prefix, work->name, live))
        return false;
    *result = time_recipe(run, work, live, desc);
    result->name = name;
    return true;
}

static void run_case(const bench *run, series *all, side_desc desc, const recipe *work, uint32_t live)
{
    row result;
    if (measure(run, desc, work, live, &result))
        print_series_case(run, all, result, desc.named);
}

static void run_at_each_count(const bench *run, series *all, side_desc desc, const recipe *work)
{
    for (size_t i = 0; i < live_count_choices(run); i++)
        run_case(run, all, desc, work, live_counts[i]);
}

void bench_alloc(const bench *run)
{
    const recipe coarse = {"small", MIX_SMALL, .alignment = 1024};
    const side_desc memory = {STYLE_MEMORY};
    series all = begin_series(7);
    run_at_each_count(run, &all, memory, &coarse);
    run_at_each_count(run, &all, memory, &textures);
    run_case(run, &all, memory, &mixed, TYPICAL_LIVE);
    run_case(run, &all, memory, &mixed_phases, TYPICAL_LIVE);
    run_at_each_count(run, &all, (side_desc){STYLE_MEMORY, .named = true}, &coarse);
    end_series(run, &all);
}

static series run_small_buffers(const bench *run, style how, double least_mean_ratio)
{
    series all = begin_series(least_mean_ratio);
    run_at_each_count(run, &all, (side_desc){how}, &small);
    run_at_each_count(run, &all, (side_desc){how}, &small_phases);
    run_at_each_count(run, &all, (side_desc){how, .named = true}, &small);
    return all;
}

void bench_buffer(const bench *run)
{
    series all = run_small_buffers(run, STYLE_PORTABLE, 2.3);
    run_case(run, &all, (side_desc){STYLE_NATIVE}, &small, TYPICAL_LIVE);
    end_series(run, &all);
}

void bench_slice(const bench *run)
{
    const series all = run_small_buffers(run, STYLE_SLICE, 10);
    end_series(run, &all);
}

/* The driver takes most of a texture's time, so the target is for what each side adds to that. */
static void run_texture_case(const bench *run, style how, const recipe *work, uint32_t live)
{
    row result;
    if (!measure(run, (side_desc){how}, work, live, &result))
        return;
    result.most_excess = 0.25;
    print_row(run, &result);
}

void bench_texture(const bench *run)
{
    run_texture_case(run, STYLE_PORTABLE, &textures, 1000);
    run_texture_case(run, STYLE_PORTABLE, &textures, TYPICAL_LIVE);
    run_texture_case(run, STYLE_PORTABLE, &mixed_phases, TYPICAL_LIVE);
    run_texture_case(run, STYLE_NATIVE, &textures, TYPICAL_LIVE);
}

void bench_virtual(const bench *run)
{
    const side_desc ranges = {STYLE_VIRTUAL};
    series all = begin_series(2.5);
    run_at_each_count(run, &all, ranges, &small);
    run_at_each_count(run, &all, ranges, &mixed_phases);
    run_case(run, &all, ranges, &(recipe){"unaligned", MIX_SMALL, .alignment = 1}, TYPICAL_LIVE);
    run_case(run, &all, (side_desc){STYLE_VIRTUAL_LOCKED}, &small, TYPICAL_LIVE);
    end_series(run, &all);
}
