/* Many threads on one allocator. Each turn lasts a fixed time, and the figure is the rate of all threads together. */
#include "crew.h"
#include "player.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* To free each other's allocations, threads swap baskets of them through shared shelves. One exchange for a whole
 * basket keeps the cost of the swap out of the figure. */
enum {
    BASKET_SIZE = 16
};

typedef struct worker {
    alignas(128) player player;
    slot *basket; /* empty between swaps */
    size_t pairs; /* allocations, each with one free, in the latest turn */
} worker;

typedef struct team {
    side *side;
    uint32_t size;
    bool swaps;
    double deadline;
    slot *baskets;
    _Atomic(slot *) *shelves;
    uint32_t shelf_count;
    worker workers[MAX_CREW];
} team;

/* Fills a basket with the next allocations of the thread's trace, and gives a random number. */
static uint32_t fill_basket(player *source, slot *basket)
{
    if (source->cursor + 2 * BASKET_SIZE > source->trace->count)
        source->cursor = source->trace->live;
    const step *pairs = source->trace->steps + source->cursor;
    for (size_t i = 0; i < BASKET_SIZE; i++)
        take_step(source->side, &pairs[2 * i + 1], &basket[i]);
    source->cursor += 2 * BASKET_SIZE;
    return pairs[0].slot * source->trace->live + pairs[2].slot;
}

static void fill(void *context, uint32_t member)
{
    team *all = context;
    player *self = &all->workers[member].player;
    if (!all->swaps) {
        play(self, self->trace->live - self->cursor);
        return;
    }
    self->cursor = self->trace->live;
    for (uint32_t shelf = member; shelf < all->shelf_count; shelf += all->size)
        fill_basket(self, all->shelves[shelf]);
}

static void churn_alone(void *context, uint32_t member)
{
    team *all = context;
    all->workers[member].pairs = play_until(&all->workers[member].player, SIZE_MAX, all->deadline) / 2;
}

static void churn_swapping(void *context, uint32_t member)
{
    enum {
        SWAPS_BETWEEN_CLOCKS = 16
    };
    team *all = context;
    worker *self = &all->workers[member];
    self->pairs = 0;
    do {
        for (size_t i = 0; i < SWAPS_BETWEEN_CLOCKS; i++) {
            const uint32_t shelf = fill_basket(&self->player, self->basket) % all->shelf_count;
            self->basket = atomic_exchange(&all->shelves[shelf], self->basket);
            release_slots(all->side, self->basket, BASKET_SIZE);
        }
        self->pairs += SWAPS_BETWEEN_CLOCKS * BASKET_SIZE;
    } while (seconds_now() < all->deadline);
}

static size_t basket_slots(const team *all)
{
    return (size_t)(all->shelf_count + all->size) * BASKET_SIZE;
}

static team *form_team(side *contestant, const trace *traces, uint32_t size, bool swaps)
{
    team *all = allocate_array(1, sizeof *all);
    all->side = contestant;
    all->size = size;
    all->swaps = swaps && !contestant->holds_nothing;
    all->shelf_count = traces[0].live * size / BASKET_SIZE;
    all->shelves = allocate_array(all->shelf_count, sizeof *all->shelves);
    all->baskets = allocate_array(basket_slots(all), sizeof(slot));
    for (uint32_t i = 0; i < all->shelf_count; i++)
        all->shelves[i] = &all->baskets[i * BASKET_SIZE];
    for (uint32_t i = 0; i < size; i++) {
        all->workers[i].player = new_player(contestant, &traces[i]);
        all->workers[i].basket = &all->baskets[(all->shelf_count + i) * BASKET_SIZE];
    }
    return all;
}

/* Gathers every thread's slots, so that overlaps between threads are found too. */
static void disband_team(team *all)
{
    const size_t each = all->workers[0].player.trace->live, count = each * all->size + basket_slots(all);
    slot *slots = allocate_array(count, sizeof *slots);
    for (uint32_t i = 0; i < all->size; i++) {
        memcpy(slots + i * each, all->workers[i].player.slots, each * sizeof *slots);
        free(all->workers[i].player.slots);
    }
    memcpy(slots + all->size * each, all->baskets, basket_slots(all) * sizeof *slots);
    verify_slots(all->side, slots, count);
    release_slots(all->side, slots, count);
    close_side(all->side);
    free(slots);
    free(all->baskets);
    free(all->shelves);
    free(all);
}

/* Gives millions of pairs a second. */
static double take_turn(const bench *run, crew *workers, team *all)
{
    all->deadline = seconds_now() + run->turn_seconds * (all->side->holds_nothing ? 0.1 : 0.8);
    const double seconds = run_crew(workers, all->swaps ? churn_swapping : churn_alone, all);
    size_t pairs = 0;
    for (uint32_t i = 0; i < all->size; i++)
        pairs += all->workers[i].pairs;
    return (double)pairs / seconds * 1e-6;
}

static row measure(const bench *run, uint32_t threads, uint32_t live, bool swaps)
{
    trace_desc desc = {{.mix = MIX_SMALL, .alignment = 1024}, live, churn_steps(run), threads};
    trace traces[MAX_CREW];
    for (desc.stream = 0; desc.stream < threads; desc.stream++)
        traces[desc.stream] = make_trace(run, &desc);
    crew *workers = hire_crew(threads);
    team *teams[ROLES] = {0};
    for (role who = 0; who < ROLES; who++) {
        side *contestant = open_side(run, who, NULL);
        if (!contestant)
            continue;
        teams[who] = form_team(contestant, traces, threads, swaps);
        run_crew(workers, fill, teams[who]);
        take_turn(run, workers, teams[who]);
    }
    double rates[ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < run->turns; turn++)
        for (role who = 0; who < ROLES; who++)
            rates[who][turn] = teams[who] ? take_turn(run, workers, teams[who]) : ABSENT;

    dismiss_crew(workers);
    for (role who = 0; who < ROLES; who++)
        if (teams[who])
            disband_team(teams[who]);
    for (uint32_t i = 0; i < threads; i++)
        free_trace(&traces[i]);
    row result = {.unit = "M/s", .is_rate = true};
    set_medians(&result, rates, run->turns);
    return result;
}

/* Gives our rate, or ABSENT if the case is not wanted. */
static double run_case(const bench *run, uint32_t threads, uint32_t live, bool swaps)
{
    case_name name;
    if (!begin_case(run, &name, "%s/%ut/%u", swaps ? "others" : "own", threads, live))
        return ABSENT;
    row result = measure(run, threads, live, swaps);
    result.name = name;
    result.aside = threads == 1;
    result.least_ratio = threads == 1 ? 0 : 20;
    if (threads > run->cores)
        add_note(&result, "more threads than cores");
    print_row(run, &result);
    return result.ours;
}

static void print_scaling(const bench *run, uint32_t live, double eight, double one)
{
    if (isnan(eight) || isnan(one))
        return;
    row result = {.name = name_case("8 threads against 1/%u", live),
                  .peer = "ourselves",
                  .unit = "M/s",
                  .is_rate = true,
                  .aside = true,
                  .ours = eight,
                  .theirs = one,
                  .driver = ABSENT,
                  .least_ratio = run->cores >= 16 ? 6 : 0};
    if (run->cores < 16)
        add_note(&result, "the target of 6x needs 16 cores");
    print_row(run, &result);
}

void bench_threads(const bench *run)
{
    for (size_t i = 0; i < live_count_choices(run); i++) {
        const uint32_t live = live_counts[i];
        const double one = run_case(run, 1, live, false);
        double eight = ABSENT;
        for (uint32_t threads = 2; threads <= MAX_CREW; threads *= run->quick ? 4 : 2) {
            const double rate = run_case(run, threads, live, false);
            eight = threads == 8 ? rate : eight;
            run_case(run, threads, live, true);
        }
        print_scaling(run, live, eight, one);
    }
}
