#include "player.h"

#include <stdlib.h>

enum {
    WARM_UP_TURNS = 2,
    /* In turns: how long the fill, and a turn that waits for the end of a phase, may take. */
    FILL_LIMIT = 40,
    PHASE_LIMIT = 4,
};

player new_player(side *contestant, const trace *steps)
{
    return (player){.side = contestant,
                    .trace = steps,
                    .slots = allocate_array(steps->live, sizeof(slot)),
                    .cursor = contestant->holds_nothing ? steps->live : 0};
}

void play(player *self, size_t steps)
{
    side *contestant = self->side;
    slot *slots = self->slots;
    while (steps > 0) {
        if (self->cursor == self->trace->count)
            self->cursor = self->trace->live;
        const size_t left = self->trace->count - self->cursor;
        const size_t count = steps < left ? steps : left;
        const step *first = self->trace->steps + self->cursor;
        for (const step *next = first; next < first + count; next++) {
            /* The cache miss on the handle's slot is the benchmark's, not the allocator's. */
            __builtin_prefetch(&slots[next[LOOK_AHEAD].slot], 1);
            take_step(contestant, next, &slots[next->slot]);
        }
        self->cursor += count;
        steps -= count;
    }
}

/* Strides double while they are short, so that the clock costs a fast side nothing and still stops a slow one. */
size_t play_until(player *self, size_t most, double deadline)
{
    size_t done = 0, stride = 2;
    double before = seconds_now();
    do {
        const size_t count = stride < most - done ? stride : most - done;
        play(self, count);
        done += count;
        const double now = seconds_now();
        if (now - before < 100e-6 && stride < 4096)
            stride *= 2;
        before = now;
    } while (done < most && before < deadline);
    return done;
}

void play_gauged(player *self, size_t end, gauge *live)
{
    while (self->cursor < end) {
        const step *next = &self->trace->steps[self->cursor];
        gauge_add(live, next->kind == STEP_FREE ? -(int64_t)self->slots[next->slot].size : next->size);
        play(self, 1);
    }
}

static int compare_places(const void *left, const void *right)
{
    const place *a = left, *b = right;
    if (a->memory != b->memory)
        return a->memory < b->memory ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool suits(const side *contestant, const slot *held, place found)
{
    if (held->kind == STEP_TEXTURE && contestant->own_texture_sizes)
        return found.size > 0;
    /* A buffer's alignment is the driver's choice, not the step's. */
    const bool must_align =
        held->kind == STEP_TEXTURE || contestant->desc.style == STYLE_MEMORY || contestant->desc.space;
    return found.size >= held->size && (!must_align || found.offset % (UINT64_C(1) << held->alignment_log2) == 0);
}

void verify_slots(side *contestant, const slot *slots, size_t count)
{
    if (!contestant->locate)
        return;
    place *places = allocate_array(count, sizeof *places);
    size_t held = 0;
    for (const slot *next = slots; next < slots + count; next++) {
        if (next->kind == STEP_FREE)
            continue;
        const place found = contestant->locate(contestant, next);
        if (!suits(contestant, next, found))
            fail("%s made an allocation that is too small or misaligned", contestant->name);
        places[held++] = found;
    }
    qsort(places, held, sizeof *places, compare_places);
    for (size_t i = 1; i < held; i++)
        if (places[i].memory == places[i - 1].memory && places[i].offset < places[i - 1].offset + places[i - 1].size)
            fail("%s made allocations that overlap", contestant->name);
    free(places);
}

void release_slots(side *contestant, slot *slots, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slots[i].kind != STEP_FREE)
            take_step(contestant, &(step){.kind = STEP_FREE}, &slots[i]);
}

void finish_player(player *self)
{
    if (!self->side)
        return;
    verify_slots(self->side, self->slots, self->trace->live);
    release_slots(self->side, self->slots, self->trace->live);
    free(self->slots);
    self->side = NULL;
}

/* Plays for a turn's time, and on to the end of the period. Gives the number of steps. */
static size_t lead_turn(const bench *run, player *self, double start)
{
    const trace *steps = self->trace;
    const size_t done = play_until(self, SIZE_MAX, start + run->turn_seconds);
    const size_t into_period = (self->cursor - steps->live) % steps->period;
    if (into_period == 0)
        return done;
    return done + play_until(self, steps->period - into_period, start + PHASE_LIMIT * run->turn_seconds);
}

/* The first side leads, and the others take the same steps after it. */
static void take_turns(const bench *run, player players[ROLES], double nanoseconds[ROLES])
{
    size_t led = 0;
    for (player *self = players; self < players + ROLES; self++) {
        if (!self->side)
            continue;
        const stopwatch watch = start_stopwatch();
        size_t done = led;
        if (self->side->holds_nothing)
            done = play_until(self, SIZE_MAX, watch.started + run->turn_seconds / 10);
        else if (led == 0)
            done = led = lead_turn(run, self, watch.started);
        else
            play(self, led);
        nanoseconds[self - players] = read_stopwatch(watch) * 2e9 / (double)done;
    }
}

/* A peer that cannot even fill the slots in time drops out. Its time for an allocation alone, with fewer live,
 * then stands for it, which understates its cost. */
static double fill_or_give_up(const bench *run, player *peer, row *result)
{
    const stopwatch watch = start_stopwatch();
    const size_t done = play_until(peer, peer->trace->live, watch.started + FILL_LIMIT * run->turn_seconds);
    if (done == peer->trace->live)
        return ABSENT;
    const double nanoseconds = read_stopwatch(watch) * 1e9 / (double)done;
    add_note(result, "%s was stopped after %zu allocations: its time is a lower bound", peer->side->name, done);
    finish_player(peer);
    return nanoseconds;
}

void time_trace(const bench *run, side *const sides[ROLES], const trace *steps, row *result)
{
    player players[ROLES] = {0};
    double nanoseconds[ROLES] = {ABSENT, ABSENT, ABSENT};
    for (size_t who = 0; who < ROLES; who++) {
        if (!sides[who])
            continue;
        players[who] = new_player(sides[who], steps);
        if (who == THEIRS)
            nanoseconds[who] = fill_or_give_up(run, &players[who], result);
        else if (!sides[who]->holds_nothing)
            play(&players[who], steps->live);
    }
    for (uint32_t turn = 0; turn < WARM_UP_TURNS; turn++)
        take_turns(run, players, nanoseconds);

    double samples[ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < run->turns; turn++) {
        take_turns(run, players, nanoseconds);
        for (size_t who = 0; who < ROLES; who++)
            samples[who][turn] = nanoseconds[who];
    }
    for (size_t who = 0; who < ROLES; who++)
        finish_player(&players[who]);
    result->unit = "ns";
    set_medians(result, samples, run->turns);
}

row time_recipe(const bench *run, const recipe *work, uint32_t live, side_desc desc)
{
    trace steps = make_trace(run, &(trace_desc){.recipe = *work, .live = live, .steps = churn_steps(run)});
    if (desc.style == STYLE_VIRTUAL || desc.style == STYLE_VIRTUAL_LOCKED)
        desc.space = 2 * steps.filled_bytes;
    side *const sides[ROLES] = {open_theirs(run, &desc), open_ours(run, &desc), open_baseline(run, &desc)};
    row result = {0};
    time_trace(run, sides, &steps, &result);
    for (size_t who = 0; who < ROLES; who++)
        close_side(sides[who]);
    free_trace(&steps);
    return result;
}
