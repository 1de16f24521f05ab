#include "common/util/host.h"

#include <stdlib.h>
#include <string.h>

#include "common/util/error.h"

static void *allocate_with_malloc(void *context, size_t size)
{
    (void)context;
    return malloc(size);
}

static void free_with_free(void *context, void *memory)
{
    (void)context;
    free(memory);
}

const xh_host_allocator xh_general_heap = {allocate_with_malloc, free_with_free, NULL};

xh_result xh_resolve_host(const xh_host_allocator *given, xh_host_allocator *host)
{
    if ((given->allocate == NULL) != (given->free == NULL))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "host.allocate and host.free must be given together");
    *host = given->allocate != NULL ? *given : xh_general_heap;
    return XH_OK;
}

void *xh_host_allocate(const xh_host_allocator *host, size_t size)
{
    return xh_host_allocate_partly_zeroed(host, size, size);
}

void *xh_host_allocate_partly_zeroed(const xh_host_allocator *host, size_t size, size_t zeroed_size)
{
    void *memory = host->allocate(host->context, size != 0 ? size : 1);
    if (memory == NULL) {
        xh_set_error("out of host memory, asking for %" PRIu64 " bytes", (uint64_t)size);
        return NULL;
    }
    return memset(memory, 0, zeroed_size);
}

void *xh_host_allocate_array(const xh_host_allocator *host, size_t count, size_t item_size)
{
    if (item_size != 0 && count > SIZE_MAX / item_size) {
        xh_set_error("out of host memory, asking for %" PRIu64 " items", (uint64_t)count);
        return NULL;
    }
    return xh_host_allocate(host, count * item_size);
}

char *xh_host_copy_text(const xh_host_allocator *host, const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = xh_host_allocate(host, size);
    return copy != NULL ? memcpy(copy, text, size) : NULL;
}

void xh_host_free(const xh_host_allocator *host, void *memory)
{
    if (memory != NULL)
        host->free(host->context, memory);
}
