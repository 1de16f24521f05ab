/* Times single calls that can be repeated at will. */
#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include "bench.h"

typedef void timed_call(void *context);

/* Sets the row's figures to each side's median time for a call. Calls may be null. */
void compare_calls(const bench *run, timed_call *const calls[ROLES], void *context, row *result);

#endif
