#include "thread.h"

#include "test.h"

#include <windows.h>

struct test_thread {
    HANDLE handle;
    void (*run)(void *context);
    void *context;
};

struct test_mutex {
    SRWLOCK lock;
};

static DWORD WINAPI enter(void *context)
{
    const test_thread *thread = context;
    thread->run(thread->context);
    return 0;
}

test_thread *thread_start(void (*run)(void *context), void *context)
{
    test_thread *thread = checked_calloc(1, sizeof *thread);
    thread->run = run;
    thread->context = context;
    thread->handle = CreateThread(NULL, 0, enter, thread, 0, NULL);
    assert_non_null(thread->handle);
    return thread;
}

void thread_join(test_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    free(thread);
}

void thread_yield(void)
{
    SwitchToThread();
}

test_mutex *mutex_create(void)
{
    test_mutex *mutex = checked_calloc(1, sizeof *mutex);
    InitializeSRWLock(&mutex->lock);
    return mutex;
}

void mutex_destroy(test_mutex *mutex)
{
    free(mutex);
}

void mutex_lock(test_mutex *mutex)
{
    AcquireSRWLockExclusive(&mutex->lock);
}

void mutex_unlock(test_mutex *mutex)
{
    ReleaseSRWLockExclusive(&mutex->lock);
}

int64_t counter_add(int64_t *counter, int64_t amount)
{
    return InterlockedExchangeAdd64(counter, amount) + amount;
}
