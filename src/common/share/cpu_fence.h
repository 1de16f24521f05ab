/* The fence of drivers that cannot share one: a value in a page that every side has mapped. */
#ifndef XH_COMMON_CPU_FENCE_H
#define XH_COMMON_CPU_FENCE_H

#include "common/share/fence.h"

/* These two set `cpu`, and the first `handle` too. */
xh_result xh_create_cpu_fence(xh_fence *fence, uint64_t initial_value);
xh_result xh_open_cpu_fence(xh_fence *fence, xh_os_handle borrowed);
uint64_t xh_cpu_fence_value(const xh_cpu_fence *cpu);
/* Never lowers it. */
void xh_raise_cpu_fence(xh_cpu_fence *cpu, uint64_t value);
bool xh_await_cpu_fence(xh_cpu_fence *cpu, uint64_t value, uint64_t timeout_ns);

/* Values that a release passes without signalling them. All sides see these, so with three sides one can tell that its
 * wait was ended by the wrong peer. */
void xh_note_skipped_values(xh_cpu_fence *cpu, xh_value_range values);
bool xh_was_value_skipped(const xh_cpu_fence *cpu, uint64_t value);

#endif
