/* The cases of a workload that is judged by their geometric mean, and by what a name adds to them. */
#ifndef BENCH_SERIES_H
#define BENCH_SERIES_H

#include "bench.h"

typedef struct series {
    mean beside_peer;
    mean beside_unnamed;
} series;

series begin_series(double least_mean_ratio);

/* For a `named` case, result.driver holds crossheap's figure without names, as from open_baseline. */
void print_series_case(const bench *run, series *self, row result, bool named);

void end_series(const bench *run, const series *self);

#endif
