/* A dma-buf of plain memory, which stands in for a camera's or a decoder's. It needs access to /dev/udmabuf. */
#ifndef INTEROP_UDMABUF_H
#define INTEROP_UDMABUF_H

#include <stddef.h>

/* One that starts with a copy of these bytes, and ends on a page. On failure, prints the cause and returns -1. */
int udmabuf_create(const void *bytes, size_t size);

#endif
