/* The workload drop_in: VMA's side of the other workloads, compiled a second time with <crossheap/vma.h>. */

/* VMA's own functions are in this program too, so these stay in this file. They are still called as a program's other
 * files would call them. */
#ifdef __clang__
#define VMA_CALL_PRE static __attribute__((used, noinline))
#else
#define VMA_CALL_PRE static __attribute__((used, noipa))
#endif
#define open_theirs open_drop_in
#define their_allocator drop_in_allocator
#include "side_theirs.c" /* NOLINT(bugprone-suspicious-include): both sides must be the same program */
#undef open_theirs

#include "player.h"

#if BENCH_VMA
#include <crossheap/vma.h>

static void run_case(const bench *run, mean *all, side_desc desc, const recipe *work, uint32_t live)
{
    row result = {.least_ratio = LEAST_CASE_RATIO};
    if (!begin_case(run, &result.name, "%s/%s/%u", work->name, desc.old_usage ? "gpu_only" : "auto", live))
        return;
    trace steps = make_trace(run, &(trace_desc){.recipe = *work, .live = live, .steps = churn_steps(run)});
    side *const sides[ROLES] = {open_side(run, THEIRS, &desc), open_drop_in(run, &desc),
                                desc.style != STYLE_MEMORY ? open_driver(run, &desc) : NULL};
    time_trace(run, sides, &steps, &result);
    for (size_t who = 0; who < ROLES; who++)
        close_side(sides[who]);
    free_trace(&steps);
    print_row(run, &result);
    add_to_mean(all, &result);
}

static void run_series(const bench *run, side_desc desc, const recipe *work, double least_ratio)
{
    mean all = {.row = {.name = name_case("%s/mean", work->name), .least_ratio = least_ratio}};
    for (size_t i = 0; i < 2 * live_count_choices(run); i++) {
        desc.old_usage = i % 2;
        run_case(run, &all, desc, work, live_counts[i / 2]);
    }
    print_mean(run, &all);
}

void bench_drop_in(const bench *run)
{
    run_series(run, (side_desc){STYLE_NATIVE, .named = true}, &(recipe){"named buffers", MIX_SMALL}, 2);
    run_series(run, (side_desc){STYLE_MEMORY}, &(recipe){"bare", MIX_SMALL, .alignment = 1024}, 5);
}

#else

void bench_drop_in(const bench *run)
{
    (void)run;
}

#endif
