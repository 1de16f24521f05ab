/* Threads that last for a whole case, as an engine's workers do, and start each job together. */
#ifndef BENCH_CREW_H
#define BENCH_CREW_H

#include <stdint.h>

enum {
    MAX_CREW = 16
};

typedef struct crew crew;
typedef void crew_job(void *context, uint32_t member);

crew *hire_crew(uint32_t size);
void dismiss_crew(crew *self);

/* Runs the job on every member, and gives the seconds from the first one's start to the last one's end. */
double run_crew(crew *self, crew_job *job, void *context);

#endif
