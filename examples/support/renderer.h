/* A small program's whole GPU: a device of either API, crossheap on top of it, and a painter. */
#ifndef SUPPORT_RENDERER_H
#define SUPPORT_RENDERER_H

#include "painter.h"

typedef struct renderer {
    vulkan_device *vulkan; /* one of these two is null */
    d3d12_device *d3d12;
    const char *device_name;
    xh_allocator *allocator;
    xh_queue *queue;
    xh_uploader *uploader;
    painter *painter;
} renderer;

/* Opens the best device. False on failure, which it prints; close it then too. */
bool renderer_open(renderer *r, xh_api api);
void renderer_close(renderer *r);

/* Reads a texture back, and gives how many of its pixels differ from the painter's pattern; all of them on failure. */
uint64_t renderer_count_wrong(const renderer *r, xh_allocation *texture, uint64_t seed);

#endif
