/* Replays a trace on a side. This is the one timed loop of all churning workloads. */
#ifndef BENCH_PLAYER_H
#define BENCH_PLAYER_H

#include "side.h"

typedef struct player {
    side *side;
    const trace *trace;
    slot *slots;
    size_t cursor;
} player;

player new_player(side *contestant, const trace *steps);

static inline void take_step(side *contestant, const step *next, slot *target)
{
    if (next->kind == STEP_FREE) {
        contestant->release(contestant, target);
    } else {
        contestant->acquire(contestant, next, target);
        target->size = next->size;
        target->alignment_log2 = next->alignment_log2;
    }
    target->kind = next->kind;
}

/* Takes the next steps. At the end of the trace it goes on from the first step after the fill. */
void play(player *self, size_t steps);

/* Plays until `most` steps are taken or the clock passes the deadline, and gives the even number of steps taken. */
size_t play_until(player *self, size_t most, double deadline);

/* Plays up to step `end`, and keeps count of the bytes that were asked for and are live. */
void play_gauged(player *self, size_t end, gauge *live);

/* Ends the workload if what the slots hold is too small, misaligned or overlapping. */
void verify_slots(side *contestant, const slot *slots, size_t count);

void release_slots(side *contestant, slot *slots, size_t count);

/* Verifies and releases all that the player holds. */
void finish_player(player *self);

/* Sets the row's figures to each side's median time for one allocation and one free. Sides may be null. */
void time_trace(const bench *run, side *const sides[ROLES], const trace *steps, row *result);

/* Times new sides on a new trace, and gives the row with its figures. */
row time_recipe(const bench *run, const recipe *work, uint32_t live, side_desc desc);

#endif
