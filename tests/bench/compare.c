#include "compare.h"

static double repeat(timed_call *call, void *context, size_t count)
{
    const stopwatch watch = start_stopwatch();
    for (size_t i = 0; i < count; i++)
        call(context);
    return read_stopwatch(watch);
}

void compare_calls(const bench *run, timed_call *const calls[ROLES], void *context, row *result)
{
    /* Finds how many calls fill a turn. One round is not enough, as a slow first call ends it too soon. */
    size_t counts[ROLES] = {1, 1, 1};
    for (uint32_t round = 0; round < 3; round++)
        for (role who = 0; who < ROLES; who++)
            while (calls[who] && repeat(calls[who], context, counts[who]) < run->turn_seconds / 4)
                counts[who] *= 2;

    double samples[ROLES][MAX_TURNS];
    for (uint32_t turn = 0; turn < run->turns; turn++)
        for (role who = 0; who < ROLES; who++)
            samples[who][turn] =
                calls[who] ? repeat(calls[who], context, counts[who]) * 1e9 / (double)counts[who] : ABSENT;
    set_medians(result, samples, run->turns);
    result->unit = "ns";
}
