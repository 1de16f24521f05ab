/* Each side's detailed statistics and dump, as timed calls on an array of sides. */
#ifndef BENCH_REPORTS_H
#define BENCH_REPORTS_H

#include "duel.h"
#include "side.h"

typedef struct crowd {
    side *sides[ROLES];
    uint64_t allocations; /* that each must report */
} crowd;

/* Their context is a crowd. */
extern timed_call *const statistics_calls[ROLES];
extern timed_call *const summary_calls[ROLES];
extern timed_call *const dump_calls[ROLES];

#endif
