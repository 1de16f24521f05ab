/* Many threads on one allocator. Each turn lasts a fixed time, and the figure is the rate of all threads together. */
#include "player.h"
#include "series.h"
#include "workers.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* To free each other's allocations, threads swap batches of them through shared mailboxes. One exchange for a whole
 * batch keeps the cost of the swap out of the figure. */
enum {
    BATCH_SIZE = 16,
    LIVE = 10000, /* in all threads together */
};

typedef struct worker {
    alignas(128) player player;
    slot *batch;  /* empty between swaps */
    size_t pairs; /* allocations, each with one free, in the latest turn */
} worker;

typedef struct thread_group {
    side *side;
    uint32_t size;
    bool swaps;
    double deadline;
    slot *batches;
    _Atomic(slot *) *mailboxes;
    uint32_t mailbox_count;
    worker workers[MAX_WORKERS];
} thread_group;

/* Fills a batch with the next allocations of the thread's trace, and gives a random number. */
static uint32_t fill_batch(player *source, slot *batch)
{
    if (source->cursor + 2 * BATCH_SIZE > source->trace->count)
        source->cursor = source->trace->live;
    const step *pairs = source->trace->steps + source->cursor;
    for (size_t i = 0; i < BATCH_SIZE; i++)
        take_step(source->side, &pairs[2 * i + 1], &batch[i]);
    source->cursor += 2 * BATCH_SIZE;
    return pairs[0].slot * source->trace->live + pairs[2].slot;
}

static void fill(void *context, uint32_t thread)
{
    thread_group *all = context;
    player *self = &all->workers[thread].player;
    if (!all->swaps) {
        play(self, self->trace->live - self->cursor);
        return;
    }
    self->cursor = self->trace->live;
    for (uint32_t mailbox = thread; mailbox < all->mailbox_count; mailbox += all->size)
        fill_batch(self, all->mailboxes[mailbox]);
}

static void churn_alone(void *context, uint32_t thread)
{
    thread_group *all = context;
    all->workers[thread].pairs = play_until(&all->workers[thread].player, SIZE_MAX, all->deadline) / 2;
}

static void churn_swapping(void *context, uint32_t thread)
{
    enum {
        SWAPS_BETWEEN_CLOCKS = 16
    };
    thread_group *all = context;
    worker *self = &all->workers[thread];
    self->pairs = 0;
    do {
        for (size_t i = 0; i < SWAPS_BETWEEN_CLOCKS; i++) {
            const uint32_t mailbox = fill_batch(&self->player, self->batch) % all->mailbox_count;
            self->batch = atomic_exchange(&all->mailboxes[mailbox], self->batch);
            release_slots(all->side, self->batch, BATCH_SIZE);
        }
        self->pairs += SWAPS_BETWEEN_CLOCKS * BATCH_SIZE;
    } while (seconds_now() < all->deadline);
}

static size_t batch_slots(const thread_group *all)
{
    return (size_t)(all->mailbox_count + all->size) * BATCH_SIZE;
}

static thread_group *create_group(side *contestant, const trace *traces, uint32_t size, bool swaps)
{
    thread_group *all = allocate_array(1, sizeof *all);
    all->side = contestant;
    all->size = size;
    all->swaps = swaps;
    all->mailbox_count = traces[0].live * size / BATCH_SIZE;
    all->mailboxes = allocate_array(all->mailbox_count, sizeof *all->mailboxes);
    all->batches = allocate_array(batch_slots(all), sizeof(slot));
    for (uint32_t i = 0; i < all->mailbox_count; i++)
        all->mailboxes[i] = &all->batches[i * BATCH_SIZE];
    for (uint32_t i = 0; i < size; i++) {
        all->workers[i].player = new_player(contestant, &traces[i]);
        all->workers[i].batch = &all->batches[(all->mailbox_count + i) * BATCH_SIZE];
    }
    return all;
}

/* Gathers every thread's slots, so that overlaps between threads are found too. */
static void destroy_group(thread_group *all)
{
    const size_t each = all->workers[0].player.trace->live, count = each * all->size + batch_slots(all);
    slot *slots = allocate_array(count, sizeof *slots);
    for (uint32_t i = 0; i < all->size; i++) {
        memcpy(slots + i * each, all->workers[i].player.slots, each * sizeof *slots);
        free(all->workers[i].player.slots);
    }
    memcpy(slots + all->size * each, all->batches, batch_slots(all) * sizeof *slots);
    verify_slots(all->side, slots, count);
    release_slots(all->side, slots, count);
    close_side(all->side);
    free(slots);
    free(all->batches);
    free(all->mailboxes);
    free(all);
}

/* Gives millions of pairs a second. */
static double take_turn(const bench *run, worker_pool *workers, thread_group *all)
{
    all->deadline = seconds_now() + run->turn_seconds * 0.8;
    const double seconds = run_workers(workers, all->swaps ? churn_swapping : churn_alone, all);
    size_t pairs = 0;
    for (uint32_t i = 0; i < all->size; i++)
        pairs += all->workers[i].pairs;
    return (double)pairs / seconds * 1e-6;
}

static row measure(const bench *run, uint32_t threads, bool swaps, bool named)
{
    const side_desc memory = {.named = named};
    side *const sides[ROLES] = {open_theirs(run, &memory), open_ours(run, &memory),
                                named ? open_baseline(run, &memory) : NULL};
    trace_desc desc = {{.mix = MIX_SMALL, .alignment = 1024}, LIVE, churn_steps(run), threads};
    trace traces[MAX_WORKERS];
    for (desc.stream = 0; desc.stream < threads; desc.stream++)
        traces[desc.stream] = make_trace(run, &desc);
    worker_pool *workers = start_workers(threads);
    thread_group *groups[ROLES] = {0};
    for (role who = 0; who < ROLES; who++) {
        if (!sides[who])
            continue;
        groups[who] = create_group(sides[who], traces, threads, swaps);
        run_workers(workers, fill, groups[who]);
        take_turn(run, workers, groups[who]);
    }
    double rates[ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < run->turns; turn++)
        for (role who = 0; who < ROLES; who++)
            rates[who][turn] = groups[who] ? take_turn(run, workers, groups[who]) : ABSENT;

    stop_workers(workers);
    for (role who = 0; who < ROLES; who++)
        if (groups[who])
            destroy_group(groups[who]);
    for (uint32_t i = 0; i < threads; i++)
        free_trace(&traces[i]);
    row result = {.unit = "M/s", .is_rate = true};
    set_medians(&result, rates, run->turns);
    return result;
}

static void run_cases(const bench *run, series *all, uint32_t threads, bool named)
{
    for (int swaps = 0; swaps <= 1; swaps++) {
        case_name name;
        if (!begin_case(run, &name, "%s%s/%ut", named ? "named/" : "", swaps ? "others" : "own", threads))
            continue;
        row result = measure(run, threads, swaps, named);
        result.name = name;
        if (threads > run->cores)
            add_note(&result, "more threads than cores");
        print_series_case(run, all, result, named);
    }
}

void bench_threads(const bench *run)
{
    series all = begin_series(20);
    for (uint32_t threads = 2; threads <= MAX_WORKERS; threads *= run->quick ? 4 : 2)
        run_cases(run, &all, threads, false);
    run_cases(run, &all, 8, true);
    end_series(run, &all);
}
