/* Sending bytes from one device to another through one resource, and checking that they arrive. */
#ifndef CHECK_TRIAL_H
#define CHECK_TRIAL_H

#include "adapter.h"

#define TRIAL_TIMEOUT_NS UINT64_C(20000000000)

typedef enum verdict {
    WORKS,
    REFUSED, /* crossheap said beforehand that it cannot be done */
    BROKEN,  /* it said that it can, and then a call failed or the bytes were wrong */
    STUCK,   /* likewise, and the GPU has not finished, so nothing more can be tried or freed */
} verdict;

typedef struct outcome {
    verdict verdict;
    char reason[384];
    const char *fence; /* "GPU" or "CPU"; null if none was used */
    const char *route; /* of a stream */
} outcome;

/* With XH_FORMAT_UNKNOWN it tries a buffer. With one endpoint as both sides, the resource is not shared. */
outcome run_trial(const endpoint *writer, const endpoint *reader, xh_format format);

/* The same through a frame stream, which also has routes between different adapters. */
outcome run_stream_trial(const endpoint *writer, const endpoint *reader);

#endif
