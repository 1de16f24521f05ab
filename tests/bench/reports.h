/* Each side's detailed statistics and dump, as timed calls on an array of sides. */
#ifndef BENCH_REPORTS_H
#define BENCH_REPORTS_H

#include "compare.h"
#include "side.h"

typedef struct report_scene {
    side *sides[ROLES];
    uint64_t allocations; /* that each must report */
} report_scene;

/* Their context is a report_scene. */
extern timed_call *const statistics_calls[ROLES];
extern timed_call *const dump_calls[ROLES];

#endif
