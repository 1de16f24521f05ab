/* The workloads that free and allocate on one thread: alloc, buffer, texture, slice and virtual. */
#include "player.h"

typedef struct series {
    const char *prefix; /* of the cases' names */
    style style;
    double least_ratio;
    double most_excess;
} series;

static const recipe small_buffers[] = {{"small", MIX_SMALL}, {"phases", MIX_SMALL, .phases = true}};

/* Gives our time, or ABSENT if the case is not wanted. */
static double run_case(const bench *run, const series *kind, const recipe *work, uint32_t live)
{
    case_name name;
    if (!begin_case(run, &name, "%s%s/%u", kind->prefix, work->name, live))
        return ABSENT;
    row result = race_recipe(run, work, live, (side_desc){.style = kind->style});
    result.name = name;
    result.least_ratio = kind->least_ratio;
    result.most_excess = kind->most_excess;
    print_row(run, &result);
    return result.ours;
}

static void run_series(const bench *run, const series *kind, const recipe *recipes, size_t count)
{
    for (const recipe *work = recipes; work < recipes + count; work++)
        for (size_t i = 0; i < live_count_choices(run); i++)
            run_case(run, kind, work, live_counts[i]);
}

/* A cliff would make the hard case take more than 1.5 times as long as our own easy one. */
static void print_cliff(const bench *run, const char *what, uint32_t live, double hard, double easy)
{
    if (isnan(hard) || isnan(easy))
        return;
    print_row(run, &(row){.name = name_case("no cliff: %s/%u", what, live),
                          .peer = "ourselves",
                          .unit = "ns",
                          .aside = true,
                          .ours = hard,
                          .theirs = easy,
                          .driver = ABSENT,
                          .least_ratio = 1 / 1.5});
}

void bench_alloc(const bench *run)
{
    const series kind = {"", STYLE_MEMORY, 6};
    for (size_t i = 0; i < live_count_choices(run); i++) {
        const uint32_t live = live_counts[i];
        const double small = run_case(run, &kind, &(recipe){"small", MIX_SMALL, .alignment = 1024}, live);
        const double fine = run_case(run, &kind, &(recipe){"align256", MIX_SMALL}, live);
        const double textures = run_case(run, &kind, &(recipe){"textures", MIX_TEXTURES}, live);
        const double mixed = run_case(run, &kind, &(recipe){"mixed", MIX_BOTH}, live);
        run_case(run, &kind, &(recipe){"phases", MIX_BOTH, .phases = true}, live);
        print_cliff(run, "align256", live, fine, small);
        print_cliff(run, "mixed", live, mixed, (small + textures) / 2);
    }
}

void bench_buffer(const bench *run)
{
    run_series(run, &(series){"portable/", STYLE_PORTABLE, 2.5, 0.25}, small_buffers, COUNT(small_buffers));
    run_series(run, &(series){"native/", STYLE_NATIVE, 2.5, 0.25}, small_buffers, COUNT(small_buffers));
}

void bench_texture(const bench *run)
{
    const recipe recipes[] = {{"textures", MIX_TEXTURES}, {"mixed", MIX_BOTH}, {"phases", MIX_BOTH, .phases = true}};
    run_series(run, &(series){"portable/", STYLE_PORTABLE, 0, 0.25}, recipes, COUNT(recipes));
    run_series(run, &(series){"native/", STYLE_NATIVE, 0, 0.25}, recipes, COUNT(recipes));
}

void bench_slice(const bench *run)
{
    run_series(run, &(series){"", STYLE_SLICE, 8}, small_buffers, COUNT(small_buffers));
#if XH_D3D12
    bench_d3d12_slices(run);
#endif
}

void bench_virtual(const bench *run)
{
    const recipe recipes[] = {{"small", MIX_SMALL},
                              {"unaligned", MIX_SMALL, .alignment = 1},
                              {"textures", MIX_TEXTURES},
                              {"mixed", MIX_BOTH},
                              {"phases", MIX_BOTH, .phases = true}};
    run_series(run, &(series){"", STYLE_VIRTUAL, 2.5}, recipes, COUNT(recipes));
    run_series(run, &(series){"locked/", STYLE_VIRTUAL_LOCKED, 2.5}, recipes, 1);
}
