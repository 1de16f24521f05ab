#include "counting_host.h"

#include "thread.h"

#include <stdlib.h>
#include <string.h>

/* Each block starts with its size, padded to keep malloc's alignment. */
enum {
    HEADER_BYTES = 16
};

static void *allocate(void *context, size_t size)
{
    counting_host *host = context;
    const int64_t call = counter_add(&host->calls, 1);
    if (call >= host->refuse_first && call <= host->refuse_last) {
        counter_add(&host->refusals, 1);
        return NULL;
    }
    uint8_t *block = size <= SIZE_MAX - HEADER_BYTES ? malloc(HEADER_BYTES + size) : NULL;
    if (!block)
        return NULL;
    memcpy(block, &size, sizeof size);
    /* Fresh pages are zero, which would hide a field that is never set. */
    memset(block + HEADER_BYTES, 0xA5, size);
    counter_add(&host->live, 1);
    counter_add(&host->live_bytes, (int64_t)size);
    return block + HEADER_BYTES;
}

static void release(void *context, void *memory)
{
    counting_host *host = context;
    uint8_t *block = (uint8_t *)memory - HEADER_BYTES;
    size_t size;
    memcpy(&size, block, sizeof size);
    counter_add(&host->live, -1);
    counter_add(&host->live_bytes, -(int64_t)size);
    free(block);
}

xh_host_allocator counting_host_allocator(counting_host *host)
{
    return (xh_host_allocator){.allocate = allocate, .free = release, .context = host};
}

void counting_host_refuse(counting_host *host, int64_t skipped, int64_t count)
{
    host->refuse_first = host->calls + skipped + 1;
    host->refuse_last = host->calls + skipped + count;
}
