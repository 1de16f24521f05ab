#include "side.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

void gauge_add(gauge *meter, int64_t bytes)
{
    const int64_t now = atomic_fetch_add(&meter->now, bytes) + bytes;
    int64_t peak = atomic_load(&meter->peak);
    while (now > peak && !atomic_compare_exchange_weak(&meter->peak, &peak, now)) {
    }
}

void count_block(side *self, int64_t bytes)
{
    gauge_add(&self->reserved, bytes);
    gauge_add(&self->blocks, bytes > 0 ? 1 : -1);
}

void *counted_allocate(gauge *meter, size_t size, size_t alignment)
{
    void *memory = memalign(alignment, size);
    gauge_add(meter, (int64_t)malloc_usable_size(memory));
    return memory;
}

void counted_free(gauge *meter, void *memory)
{
    gauge_add(meter, -(int64_t)malloc_usable_size(memory));
    free(memory);
}

static VKAPI_ATTR void *VKAPI_CALL on_allocate(void *meter, size_t size, size_t alignment,
                                               VkSystemAllocationScope scope)
{
    (void)scope;
    return counted_allocate(meter, size, alignment);
}

static VKAPI_ATTR void VKAPI_CALL on_free(void *meter, void *memory)
{
    counted_free(meter, memory);
}

static VKAPI_ATTR void *VKAPI_CALL on_reallocate(void *meter, void *old, size_t size, size_t alignment,
                                                 VkSystemAllocationScope scope)
{
    void *memory = size ? on_allocate(meter, size, alignment, scope) : NULL;
    if (memory && old)
        memcpy(memory, old, size < malloc_usable_size(old) ? size : malloc_usable_size(old));
    if (memory || !size)
        counted_free(meter, old);
    return memory;
}

void *new_side(const bench *run, const side_desc *desc, size_t size, const char *name)
{
    side *self = allocate_array(1, size);
    self->name = name;
    make_names();
    if (desc)
        self->desc = *desc;
    self->device = run->device;
    self->memory_types = common_memory_types(run);
    self->host_callbacks = (VkAllocationCallbacks){
        .pUserData = &self->host, .pfnAllocation = on_allocate, .pfnReallocation = on_reallocate, .pfnFree = on_free};
    return self;
}

side *open_side(const bench *run, role who, const side_desc *desc)
{
    return who == OURS ? open_ours(run, desc) : who == THEIRS ? open_theirs(run, desc) : open_driver(run, desc);
}

side *open_baseline(const bench *run, const side_desc *desc)
{
    side_desc unnamed = *desc;
    unnamed.named = false;
    return desc->named ? open_ours(run, &unnamed) : open_driver(run, desc);
}

void close_side(side *self)
{
    if (self)
        self->close(self);
    free(self);
}
