/* The platform interface on Linux. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "common/os/platform.h"

#include <sched.h>
#include <time.h>

enum {
    SPIN_ROUNDS = 10,
    YIELD_ROUNDS = 40,
    SLEEP_NS = 50000,
};

void xh_mutex_init(xh_mutex *mutex)
{
    pthread_mutex_init(&mutex->native, NULL);
}

void xh_mutex_destroy(xh_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->native);
}

void xh_mutex_lock(xh_mutex *mutex)
{
    pthread_mutex_lock(&mutex->native);
}

void xh_mutex_unlock(xh_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->native);
}

void xh_condition_init(xh_condition *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&condition->native, &attributes);
    pthread_condattr_destroy(&attributes);
}

void xh_condition_destroy(xh_condition *condition)
{
    pthread_cond_destroy(&condition->native);
}

void xh_condition_wait(xh_condition *condition, xh_mutex *mutex, uint64_t timeout_ns)
{
    /* Returning early is allowed, and the bound keeps the sum from overflowing. */
    const uint64_t hour_ns = UINT64_C(3600) * XH_NS_PER_SECOND;
    const uint64_t end = xh_now_ns() + (timeout_ns < hour_ns ? timeout_ns : hour_ns);
    const struct timespec deadline = {.tv_sec = (time_t)(end / XH_NS_PER_SECOND),
                                      .tv_nsec = (long)(end % XH_NS_PER_SECOND)};
    pthread_cond_timedwait(&condition->native, &mutex->native, &deadline);
}

void xh_condition_wake_all(xh_condition *condition)
{
    pthread_cond_broadcast(&condition->native);
}

static uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * XH_NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t xh_now_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC);
}

uint64_t xh_coarse_now_ms(void)
{
    return read_clock_ns(CLOCK_MONOTONIC_COARSE) / XH_NS_PER_MS;
}

uint64_t xh_unix_time_us(void)
{
    return read_clock_ns(CLOCK_REALTIME) / 1000;
}

void xh_back_off(uint32_t round)
{
    if (round < SPIN_ROUNDS) {
        for (uint32_t spins = 1U << round; spins > 0; spins--)
            XH_RELAX_CPU();
    } else if (round < YIELD_ROUNDS) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NS}, NULL);
    }
}
