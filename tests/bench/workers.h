/* Threads that last for a whole case, as an engine's workers do, and start each job together. */
#ifndef BENCH_WORKERS_H
#define BENCH_WORKERS_H

#include <stdint.h>

enum {
    MAX_WORKERS = 16
};

typedef struct worker_pool worker_pool;
typedef void worker_job(void *context, uint32_t thread);

worker_pool *start_workers(uint32_t size);
void stop_workers(worker_pool *self);

/* Runs the job on every thread, and gives the seconds from the first one's start to the last one's end. */
double run_workers(worker_pool *self, worker_job *job, void *context);

#endif
