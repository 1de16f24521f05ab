#include "thread.h"

#include "test.h"

#include <pthread.h>
#include <sched.h>

struct test_thread {
    pthread_t handle;
    void (*run)(void *context);
    void *context;
};

struct test_mutex {
    pthread_mutex_t lock;
};

static void *enter(void *context)
{
    const test_thread *thread = context;
    thread->run(thread->context);
    return NULL;
}

test_thread *thread_start(void (*run)(void *context), void *context)
{
    test_thread *thread = checked_calloc(1, sizeof *thread);
    thread->run = run;
    thread->context = context;
    assert_int_equal(pthread_create(&thread->handle, NULL, enter, thread), 0);
    return thread;
}

void thread_join(test_thread *thread)
{
    pthread_join(thread->handle, NULL);
    free(thread);
}

void thread_yield(void)
{
    sched_yield();
}

test_mutex *mutex_create(void)
{
    test_mutex *mutex = checked_calloc(1, sizeof *mutex);
    pthread_mutex_init(&mutex->lock, NULL);
    return mutex;
}

void mutex_destroy(test_mutex *mutex)
{
    pthread_mutex_destroy(&mutex->lock);
    free(mutex);
}

void mutex_lock(test_mutex *mutex)
{
    pthread_mutex_lock(&mutex->lock);
}

void mutex_unlock(test_mutex *mutex)
{
    pthread_mutex_unlock(&mutex->lock);
}

int64_t counter_add(int64_t *counter, int64_t amount)
{
    return __atomic_add_fetch(counter, amount, __ATOMIC_RELAXED);
}
