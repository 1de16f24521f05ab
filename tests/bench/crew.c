#include "crew.h"

#include "bench.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct member {
    crew *crew;
    pthread_t thread;
    double start;
    double end;
} member;

struct crew {
    uint32_t size;
    pthread_barrier_t gate;
    crew_job *job; /* null to end */
    void *context;
    member members[MAX_CREW];
};

static void *serve(void *context)
{
    member *self = context;
    crew *team = self->crew;
    for (;;) {
        pthread_barrier_wait(&team->gate);
        if (!team->job)
            return NULL;
        self->start = seconds_now();
        team->job(team->context, (uint32_t)(self - team->members));
        self->end = seconds_now();
        pthread_barrier_wait(&team->gate);
    }
}

crew *hire_crew(uint32_t size)
{
    crew *self = allocate_array(1, sizeof *self);
    self->size = size;
    pthread_barrier_init(&self->gate, NULL, size + 1);
    for (member *next = self->members; next < self->members + size; next++) {
        next->crew = self;
        if (pthread_create(&next->thread, NULL, serve, next) != 0)
            fail("cannot start a thread");
    }
    return self;
}

void dismiss_crew(crew *self)
{
    self->job = NULL;
    pthread_barrier_wait(&self->gate);
    for (uint32_t i = 0; i < self->size; i++)
        pthread_join(self->members[i].thread, NULL);
    pthread_barrier_destroy(&self->gate);
    free(self);
}

double run_crew(crew *self, crew_job *job, void *context)
{
    self->job = job;
    self->context = context;
    pthread_barrier_wait(&self->gate);
    pthread_barrier_wait(&self->gate);
    double start = INFINITY, end = 0;
    for (uint32_t i = 0; i < self->size; i++) {
        start = fmin(start, self->members[i].start);
        end = fmax(end, self->members[i].end);
    }
    return end - start;
}
