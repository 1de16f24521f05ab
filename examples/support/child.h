/* Runs this program again as a child, which ends with its parent at the latest. */
#ifndef SUPPORT_CHILD_H
#define SUPPORT_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct child {
    uint32_t id;
    intptr_t process, job;
    FILE *output; /* its standard output; null unless it was started */
} child;

/* The arguments end with a null, and hold no spaces or quotes. At most 8. */
bool child_start(child *c, const char *const *arguments);

/* Stops all its threads, or lets them go on. */
bool child_freeze(const child *c, bool frozen);

/* Kills it with no warning, and waits until it is gone. False if it had ended by itself, or never started. */
bool child_kill(child *c);

uint32_t own_process_id(void);

#endif
