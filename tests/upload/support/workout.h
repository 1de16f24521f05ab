/* Random transfers of many kinds of resource, checked against their models. */
#ifndef UPLOAD_SUPPORT_WORKOUT_H
#define UPLOAD_SUPPORT_WORKOUT_H

#include "model.h"

#define WORKOUT_MODELS 12

/* The BC texture among them. The Khronos layer misplaces regions of such a texture, and reports hazards between some
 * that do not meet: version 1.3.239 side by side, and later ones still below a partial block. */
typedef enum workout_blocks {
    NO_BLOCKS,
    TAME_BLOCKS, /* partial blocks at the right edge alone, and a submit after each region */
    ALL_BLOCKS,
} workout_blocks;

typedef struct workout {
    model models[WORKOUT_MODELS];
    size_t count;
    rng random;
    workout_blocks blocks;
} workout;

/* Creates the resources. Nothing is uploaded yet. */
workout workout_start(xh_allocator *allocator, uint64_t seed, workout_blocks blocks);

/* Uploads them whole, then mixes uploads, readbacks and submits, and checks each readback. */
void workout_run(workout *w, xh_uploader *uploader, uint32_t steps);

void workout_end(workout *w);

#endif
