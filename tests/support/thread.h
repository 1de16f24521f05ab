/* Threads for tests. cmocka's assertions work on the main thread alone: workers record, the test asserts. */
#ifndef SUPPORT_THREAD_H
#define SUPPORT_THREAD_H

#include <stdint.h>

typedef struct test_thread test_thread;
typedef struct test_mutex test_mutex;

test_thread *thread_start(void (*run)(void *context), void *context);
void thread_join(test_thread *thread);
void thread_yield(void);

/* Runs `run` on `count` threads at once, each with its own index, and waits for them all. */
void run_on_threads(uint32_t count, void (*run)(void *context, uint32_t index), void *context);

test_mutex *mutex_create(void);
void mutex_destroy(test_mutex *mutex);
void mutex_lock(test_mutex *mutex);
void mutex_unlock(test_mutex *mutex);

/* Adds atomically and returns the new value. It orders nothing else, so it hides no race from ThreadSanitizer. */
int64_t counter_add(int64_t *counter, int64_t amount);

#endif
