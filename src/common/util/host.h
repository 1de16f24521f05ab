/* The CPU memory that crossheap keeps its books in. */
#ifndef XH_COMMON_HOST_H
#define XH_COMMON_HOST_H

#include "crossheap/base.h"

/* malloc and free. */
extern const xh_host_allocator xh_general_heap;

/* Checks the user's pair of callbacks, and fills in malloc and free where both are null. */
xh_result xh_resolve_host(const xh_host_allocator *given, xh_host_allocator *host);

/* Zeroed memory. On failure they set the error message and return null: pass on XH_ERROR_OUT_OF_HOST_MEMORY. */
void *xh_host_allocate(const xh_host_allocator *host, size_t size);
void *xh_host_allocate_partly_zeroed(const xh_host_allocator *host, size_t size, size_t zeroed_size);
void *xh_host_allocate_array(const xh_host_allocator *host, size_t count, size_t item_size);
char *xh_host_copy_text(const xh_host_allocator *host, const char *text);

/* Null is ignored. */
void xh_host_free(const xh_host_allocator *host, void *memory);

#endif
