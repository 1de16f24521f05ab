#include "series.h"

/* A name may make a call take this many times as long. */
#define MOST_NAME_COST 1.3

series begin_series(double least_mean_ratio)
{
    return (series){
        .beside_peer.row = {.name = {"geometric mean"}, .least_ratio = least_mean_ratio},
        .beside_unnamed.row = {.name = {"geometric mean, named"}, .peer = "no name", .least_ratio = 1 / MOST_NAME_COST},
    };
}

void print_series_case(const bench *run, series *self, row result, bool named)
{
    result.least_ratio = LEAST_CASE_RATIO;
    if (named) {
        row unnamed = result;
        unnamed.theirs = result.driver;
        add_to_mean(&self->beside_unnamed, &unnamed);
        add_note(&result, "%.3g without names", result.driver);
        result.driver = ABSENT;
    } else {
        add_to_mean(&self->beside_peer, &result);
    }
    print_row(run, &result);
}

void end_series(const bench *run, const series *self)
{
    print_mean(run, &self->beside_peer);
    print_mean(run, &self->beside_unnamed);
}
