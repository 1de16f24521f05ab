#include "thread.h"

#include "test.h"

typedef struct worker {
    void (*run)(void *context, uint32_t index);
    void *context;
    uint32_t index;
    test_thread *thread;
} worker;

static void run_worker(void *context)
{
    const worker *self = context;
    self->run(self->context, self->index);
}

void run_on_threads(uint32_t count, void (*run)(void *context, uint32_t index), void *context)
{
    worker *workers = checked_calloc(count, sizeof *workers);
    for (uint32_t i = 0; i < count; i++) {
        workers[i] = (worker){.run = run, .context = context, .index = i};
        workers[i].thread = thread_start(run_worker, &workers[i]);
    }
    for (uint32_t i = 0; i < count; i++)
        thread_join(workers[i].thread);
    free(workers);
}
