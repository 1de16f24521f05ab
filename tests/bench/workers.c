#include "workers.h"

#include "bench.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct worker {
    worker_pool *pool;
    pthread_t thread;
    double start;
    double end;
} worker;

struct worker_pool {
    uint32_t size;
    pthread_barrier_t barrier;
    worker_job *job; /* null to end */
    void *context;
    worker threads[MAX_WORKERS];
};

static void *serve(void *context)
{
    worker *self = context;
    worker_pool *pool = self->pool;
    for (;;) {
        pthread_barrier_wait(&pool->barrier);
        if (!pool->job)
            return NULL;
        self->start = seconds_now();
        pool->job(pool->context, (uint32_t)(self - pool->threads));
        self->end = seconds_now();
        pthread_barrier_wait(&pool->barrier);
    }
}

worker_pool *start_workers(uint32_t size)
{
    worker_pool *self = allocate_array(1, sizeof *self);
    self->size = size;
    pthread_barrier_init(&self->barrier, NULL, size + 1);
    for (worker *next = self->threads; next < self->threads + size; next++) {
        next->pool = self;
        if (pthread_create(&next->thread, NULL, serve, next) != 0)
            fail("cannot start a thread");
    }
    return self;
}

void stop_workers(worker_pool *self)
{
    self->job = NULL;
    pthread_barrier_wait(&self->barrier);
    for (uint32_t i = 0; i < self->size; i++)
        pthread_join(self->threads[i].thread, NULL);
    pthread_barrier_destroy(&self->barrier);
    free(self);
}

double run_workers(worker_pool *self, worker_job *job, void *context)
{
    self->job = job;
    self->context = context;
    pthread_barrier_wait(&self->barrier);
    pthread_barrier_wait(&self->barrier);
    double start = INFINITY, end = 0;
    for (uint32_t i = 0; i < self->size; i++) {
        start = fmin(start, self->threads[i].start);
        end = fmax(end, self->threads[i].end);
    }
    return end - start;
}
