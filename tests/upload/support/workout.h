/* Random transfers of many kinds of resource, checked against their models. */
#ifndef UPLOAD_SUPPORT_WORKOUT_H
#define UPLOAD_SUPPORT_WORKOUT_H

#include "model.h"

#define WORKOUT_MODELS 12

typedef struct workout {
    model models[WORKOUT_MODELS];
    size_t count;
    rng random;
} workout;

/* Creates the resources. Nothing is uploaded yet. */
workout workout_start(xh_allocator *allocator, uint64_t seed, bool with_bc);

/* Uploads them whole, then mixes uploads, readbacks and submits, and checks each readback. */
void workout_run(workout *w, xh_uploader *uploader, uint32_t steps);

void workout_end(workout *w);

#endif
