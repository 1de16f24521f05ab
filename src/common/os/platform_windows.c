/* The platform interface on Windows. */
#include "common/os/platform.h"

#include <windows.h>

enum {
    SPIN_ROUNDS = 10,
    YIELD_ROUNDS = 1000, /* many, since the shortest sleep lasts a whole timer tick */
};

_Static_assert(sizeof(SRWLOCK) == sizeof(xh_mutex), "xh_mutex stands for an SRWLOCK");
_Static_assert(sizeof(CONDITION_VARIABLE) == sizeof(xh_condition), "xh_condition stands for a CONDITION_VARIABLE");

void xh_mutex_init(xh_mutex *mutex)
{
    InitializeSRWLock((SRWLOCK *)mutex);
}

void xh_mutex_destroy(xh_mutex *mutex)
{
    (void)mutex;
}

void xh_mutex_lock(xh_mutex *mutex)
{
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void xh_mutex_unlock(xh_mutex *mutex)
{
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void xh_condition_init(xh_condition *condition)
{
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void xh_condition_destroy(xh_condition *condition)
{
    (void)condition;
}

void xh_condition_wait(xh_condition *condition, xh_mutex *mutex, uint64_t timeout_ns)
{
    const uint64_t timeout_ms = timeout_ns / XH_NS_PER_MS + 1;
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                              timeout_ms < INFINITE ? (DWORD)timeout_ms : INFINITE, 0);
}

void xh_condition_wake_all(xh_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

uint64_t xh_now_ns(void)
{
    LARGE_INTEGER counter;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    const uint64_t ticks = (uint64_t)counter.QuadPart;
    const uint64_t per_second = (uint64_t)frequency.QuadPart;
    return ticks / per_second * XH_NS_PER_SECOND + ticks % per_second * XH_NS_PER_SECOND / per_second;
}

uint64_t xh_coarse_now_ms(void)
{
    return GetTickCount64();
}

uint64_t xh_unix_time_us(void)
{
    /* A FILETIME counts tenths of a microsecond since 1601. */
    const uint64_t from_1601_to_1970_us = UINT64_C(11644473600000000);
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) / 10 - from_1601_to_1970_us;
}

void xh_back_off(uint32_t round)
{
    if (round < SPIN_ROUNDS) {
        for (uint32_t spins = 1U << round; spins > 0; spins--)
            XH_RELAX_CPU();
    } else if (round < YIELD_ROUNDS) {
        SwitchToThread();
    } else {
        Sleep(1);
    }
}
