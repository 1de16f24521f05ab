/* A host allocator that counts, and fails on demand. Any thread may use it. */
#ifndef SUPPORT_COUNTING_HOST_H
#define SUPPORT_COUNTING_HOST_H

#include <crossheap/base.h>

/* Start from all zero. Read and write the fields while no other thread is allocating. */
typedef struct counting_host {
    int64_t calls; /* to allocate, refused ones included */
    int64_t live;
    int64_t live_bytes;
    int64_t refusals;
    int64_t refuse_first; /* the first and last call to refuse, counted from 1 */
    int64_t refuse_last;
} counting_host;

xh_host_allocator counting_host_allocator(counting_host *host);

/* Lets `skipped` more calls succeed, then refuses `count`. A count of 0 ends all refusals; INT32_MAX is for good. */
void counting_host_refuse(counting_host *host, int64_t skipped, int64_t count);

#endif
