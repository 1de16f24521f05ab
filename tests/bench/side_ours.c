/* crossheap's side, with default settings but for the callback that counts its blocks. */
#include "side.h"

#include <inttypes.h>
#include <stdalign.h>

/* Null where the defaults do, as a user would write it. */
static const xh_allocation_desc *allocation_desc(const our_side *self, const step *request, xh_allocation_desc *storage)
{
    if (!self->base.desc.named)
        return self->allocation.pool || self->allocation.placement ? &self->allocation : NULL;
    *storage = self->allocation;
    storage->name = name_of(request);
    return storage;
}

static void acquire_memory(side *base, const step *request, slot *into)
{
    const our_side *self = (our_side *)base;
    xh_allocation_desc storage;
    const xh_allocation_desc *desc = allocation_desc(self, request, &storage);
    const xh_requirements requirements = {
        .size = request->size, .alignment = UINT64_C(1) << request->alignment_log2, .memory_types = base->memory_types};
    xh_allocation *allocation;
    const xh_result result = xh_allocate(self->allocator, &requirements, desc, &allocation);
    if (result != XH_OK)
        check_xh(result);
    into->allocation = allocation;
}

static void acquire_portable(side *base, const step *request, slot *into)
{
    const our_side *self = (our_side *)base;
    xh_allocation_desc storage;
    const xh_allocation_desc *desc = allocation_desc(self, request, &storage);
    xh_allocation *allocation;
    xh_result result;
    if (request->kind == STEP_BUFFER) {
        const xh_buffer_desc buffer = {.size = request->size, .usage = buffer_usages[request->variant].portable};
        result = xh_create_buffer(self->allocator, &buffer, desc, &allocation);
    } else {
        const xh_texture_desc texture = {.width = request->width,
                                         .height = request->height,
                                         .mips = request->mips,
                                         .format = texture_formats[request->variant].portable};
        result = xh_create_texture(self->allocator, &texture, desc, &allocation);
    }
    if (result != XH_OK)
        check_xh(result);
    into->allocation = allocation;
}

static void acquire_native(side *base, const step *request, slot *into)
{
    const our_side *self = (our_side *)base;
    xh_allocation_desc storage;
    const xh_allocation_desc *desc = allocation_desc(self, request, &storage);
    xh_allocation *allocation;
    xh_result result;
    if (request->kind == STEP_BUFFER) {
        const VkBufferCreateInfo info = buffer_info(request);
        result = xh_vk_create_buffer(self->allocator, &info, desc, &allocation);
    } else {
        const VkImageCreateInfo info = image_info(request);
        result = xh_vk_create_image(self->allocator, &info, desc, &allocation);
    }
    if (result != XH_OK)
        check_xh(result);
    into->allocation = allocation;
}

static void release_allocation(side *base, slot *held)
{
    (void)base;
    xh_free(held->allocation);
}

static place locate_allocation(side *base, const slot *held)
{
    (void)base;
    const xh_allocation_info info = xh_get_info(held->allocation);
    return (place){(uint64_t)xh_vk_memory(held->allocation), info.offset, info.size};
}

static void close_allocator(side *base)
{
    const uint64_t leaks = xh_destroy_allocator(our_allocator(base));
    if (leaks > 0)
        fail("crossheap still counts %" PRIu64 " allocations after all were freed", leaks);
}

static void acquire_range(side *base, const step *request, slot *into)
{
    const xh_virtual_request wanted = {.size = request->size, .alignment = UINT64_C(1) << request->alignment_log2};
    xh_virtual_range *range;
    uint64_t offset;
    const xh_result result = xh_virtual_allocate(((our_side *)base)->space, &wanted, &range, &offset);
    if (result != XH_OK)
        check_xh(result);
    into->allocation = range;
}

static void release_range(side *base, slot *held)
{
    xh_virtual_free(((our_side *)base)->space, held->allocation);
}

static place locate_range(side *base, const slot *held)
{
    (void)base;
    const xh_virtual_info info = xh_virtual_get_info(held->allocation);
    return (place){0, info.offset, info.size};
}

static void close_space(side *base)
{
    xh_destroy_virtual(((our_side *)base)->space);
}

static void open_space(our_side *self)
{
    const xh_virtual_desc desc = {.size = self->base.desc.space,
                                  .single_threaded = self->base.desc.style == STYLE_VIRTUAL};
    check_xh(xh_create_virtual(&desc, &self->space));
    self->base.acquire = acquire_range;
    self->base.release = release_range;
    self->base.locate = locate_range;
    self->base.close = close_space;
}

static void on_block(void *self, const xh_block_event *event)
{
    count_block(self, event->created ? (int64_t)event->size : -(int64_t)event->size);
}

static void *on_allocate(void *meter, size_t size)
{
    return counted_allocate(meter, size, alignof(max_align_t));
}

static void on_free(void *meter, void *memory)
{
    counted_free(meter, memory);
}

xh_allocator_settings prepare_our_side(our_side *self)
{
    side *base = &self->base;
    base->acquire = base->desc.style == STYLE_MEMORY ? acquire_memory : acquire_portable;
    base->release = release_allocation;
    base->close = close_allocator;
    if (base->desc.style == STYLE_SLICE)
        self->allocation.placement = XH_PLACEMENT_SLICE;
    xh_allocator_settings settings = {.context = base, .on_block = on_block};
    if (base->desc.count_host)
        settings.host = (xh_host_allocator){on_allocate, on_free, &base->host};
    return settings;
}

static void open_allocator(our_side *self)
{
    side *base = &self->base;
    xh_vk_allocator_desc desc = vulkan_allocator_desc(base->device);
    desc.settings = prepare_our_side(self);
    /* VMA hands its callbacks on to the driver, so the driver's share is counted here too. */
    desc.driver_callbacks = base->desc.count_host ? &base->host_callbacks : NULL;
    check_xh(xh_vk_create_allocator(&desc, &self->allocator));
    base->locate = locate_allocation;
    if (base->desc.style == STYLE_NATIVE)
        base->acquire = acquire_native;
    if (base->desc.pooled)
        check_xh(xh_create_pool(self->allocator, &(xh_pool_desc){.memory_types = base->memory_types},
                                &self->allocation.pool));
}

side *open_ours(const bench *run, const side_desc *desc)
{
    our_side *self = new_side(run, desc, sizeof *self, "crossheap");
    if (self->base.desc.space)
        open_space(self);
    else
        open_allocator(self);
    return &self->base;
}
