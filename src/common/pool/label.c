#include "common/pool/label.h"

#include <stdio.h>

#include "common/util/error.h"

/* A longer name is cut, which leaves room for the rest of a message. */
#define LABEL_SIZE (XH_MESSAGE_SIZE / 2)

/* Not on the caller's stack, where an array would give each fast path that can fail a stack protector. */
static XH_THREAD_LOCAL char labels[2][LABEL_SIZE];
static XH_THREAD_LOCAL uint32_t label_count;

const char *xh_label_of(const xh_allocation *allocation)
{
    char *label = labels[label_count++ % 2];
    const char *name = xh_name_of(allocation);
    const xh_texture_shape *texture = &allocation->shape.texture;
    const uint64_t size = allocation->size;
    if (name[0] != '\0')
        (void)snprintf(label, LABEL_SIZE, "\"%.*s\"", (int)(LABEL_SIZE - sizeof "\"\""), name);
    else if (allocation->kind == XH_KIND_MEMORY)
        (void)snprintf(label, LABEL_SIZE, "unnamed memory of %" PRIu64 " bytes", size);
    else if (allocation->kind == XH_KIND_BUFFER)
        (void)snprintf(label, LABEL_SIZE, "an unnamed buffer of %" PRIu64 " bytes", size);
    else if ((allocation->traits & XH_TRAIT_WRAPPED) != 0) /* its bytes are unknown */
        (void)snprintf(label, LABEL_SIZE, "an unnamed %" PRIu32 "x%" PRIu32 " texture", texture->width,
                       texture->height);
    else
        (void)snprintf(label, LABEL_SIZE, "an unnamed %" PRIu32 "x%" PRIu32 " texture of %" PRIu64 " bytes",
                       texture->width, texture->height, size);
    return label;
}

const char *xh_label_of_pool(const xh_pool_config *pool)
{
    char *label = labels[label_count++ % 2];
    if (pool->name[0] != '\0')
        (void)snprintf(label, LABEL_SIZE, "the pool \"%.*s\"", (int)(LABEL_SIZE - sizeof "the pool \"\""), pool->name);
    else
        (void)snprintf(label, LABEL_SIZE, "an unnamed pool in memory type %" PRIu32, pool->memory_type);
    return label;
}
