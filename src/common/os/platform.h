/* All that depends on the compiler or the operating system. */
#ifndef XH_COMMON_PLATFORM_H
#define XH_COMMON_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/os/platform_compiler.h"

#ifdef _WIN32
/* An SRWLOCK and a CONDITION_VARIABLE are one pointer each, which keeps windows.h out of this header. */
typedef struct xh_mutex {
    void *native;
} xh_mutex;
typedef struct xh_condition {
    void *native;
} xh_condition;
#else
#include <pthread.h>
typedef struct xh_mutex {
    pthread_mutex_t native;
} xh_mutex;
typedef struct xh_condition {
    pthread_cond_t native;
} xh_condition;
#endif

/* A lock that sleeps, for what may be held long. None of these calls can fail. */
void xh_mutex_init(xh_mutex *mutex);
void xh_mutex_destroy(xh_mutex *mutex);
void xh_mutex_lock(xh_mutex *mutex);
void xh_mutex_unlock(xh_mutex *mutex);

void xh_condition_init(xh_condition *condition);
void xh_condition_destroy(xh_condition *condition);
/* May return early, so the caller checks its predicate and its deadline again. UINT64_MAX waits without a limit. */
void xh_condition_wait(xh_condition *condition, xh_mutex *mutex, uint64_t timeout_ns);
void xh_condition_wake_all(xh_condition *condition);

#define XH_NS_PER_MS 1000000
#define XH_NS_PER_SECOND 1000000000

/* Monotonic clocks. The coarse one ticks every few milliseconds and costs next to nothing. */
uint64_t xh_now_ns(void);
uint64_t xh_coarse_now_ms(void);

/* The wall clock, in microseconds since 1970 UTC. It can be set back, so it is no use for timeouts. */
uint64_t xh_unix_time_us(void);

/* How long a caller's timeout lets a wait last. XH_NO_WAIT is 1 ns, which a driver or the system would round up to a
 * tick of its clock, so it becomes 0. */
static inline uint64_t xh_wait_time(uint64_t timeout_ns)
{
    return timeout_ns > 1 ? timeout_ns : 0;
}

static inline uint64_t xh_deadline_after(uint64_t timeout_ns)
{
    const uint64_t now = xh_now_ns();
    return timeout_ns < UINT64_MAX - now ? now + xh_wait_time(timeout_ns) : UINT64_MAX;
}

static inline uint64_t xh_time_until(uint64_t deadline_ns)
{
    const uint64_t now = xh_now_ns();
    return deadline_ns > now ? deadline_ns - now : 0;
}

/* One step of waiting for another thread. Rising rounds first spin, then yield, then sleep, so that a holder of lower
 * priority gets to run. */
void xh_back_off(uint32_t round);

/* A lock for short sections: one atomic operation to take and a plain store to give back. Zero is unlocked. */
typedef struct xh_lock {
    xh_atomic_u32 held;
} xh_lock;

static inline bool xh_try_lock(xh_lock *lock)
{
    return xh_exchange_u32(&lock->held, 1) == 0;
}

static inline void xh_acquire_lock(xh_lock *lock)
{
    uint32_t round = 0;
    while (XH_UNLIKELY(!xh_try_lock(lock))) {
        do {
            xh_back_off(round++);
        } while (xh_load_u32(&lock->held) != 0);
    }
}

static inline void xh_release_lock(xh_lock *lock)
{
    xh_store_u32(&lock->held, 0);
}

#endif
