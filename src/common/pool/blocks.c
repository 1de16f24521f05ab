#include "common/pool/blocks.h"

#include "common/util/error.h"
#include "common/util/host.h"

xh_memory_order xh_block_order_locked(const xh_pool *pool, uint64_t size)
{
    const xh_pool_config *config = &pool->config;
    return (xh_memory_order){
        .memory_type = config->memory_type,
        .size = xh_align_up(size, xh_block_granularity(config)),
        .alignment = config->allocator->device.block_granularity,
        .contents = config->contents,
        .priority = pool->priority,
        .map = config->is_mapped,
        .options = config->options,
    };
}

static void destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    (memory->destroy != NULL ? memory->destroy : allocator->backend->destroy_memory)(allocator, memory);
}

static xh_result create_slice_memory(xh_block *block, xh_memory_order order)
{
    const xh_buffer_usage usage = block->pool->config.slice_usage;
    xh_allocator *allocator = block->allocator;
    const xh_backend *backend = allocator->backend;
    xh_request request = {.kind = XH_KIND_BUFFER, .shape.buffer = {.size = order.size, .usage = usage}};
    xh_result result = xh_prepare(allocator, &request);
    if (result != XH_OK)
        return result;
    order.size = request.requirements.size;
    order.owner = &request;
    result = backend->create_memory(allocator, &order, &block->memory);
    const bool has_memory = result == XH_OK;
    if (has_memory)
        result = backend->attach(allocator, &request, &block->memory, order.memory_type, 0);
    if (result == XH_OK && order.map && allocator->device.maps_resources) {
        void *data = NULL;
        result = backend->map_buffer(allocator, request.resource, order.memory_type, &data);
        block->memory.mapped = data;
    }
    if (result != XH_OK) {
        xh_abandon(allocator, &request);
        if (has_memory)
            destroy_memory(allocator, &block->memory);
        return result;
    }
    block->buffer = request.resource;
    block->buffer_address = backend->gpu_address(allocator, block->buffer, usage);
    return XH_OK;
}

static void announce(const xh_block *block, bool created)
{
    const xh_allocator_settings *settings = &block->allocator->settings;
    if (settings->on_block != NULL) {
        const xh_block_event event = {created, block->memory_type, xh_span_size(&block->span), block->memory.handle};
        settings->on_block(settings->context, &event);
    }
}

static xh_result create_memory(xh_block *block, const xh_memory_order *order)
{
    xh_allocator *allocator = block->allocator;
    if (block->pool->config.holds_slices)
        return create_slice_memory(block, *order);
    if (order->owner != NULL && order->owner->supply != NULL)
        return order->owner->supply(allocator, order, &block->memory);
    return allocator->backend->create_memory(allocator, order, &block->memory);
}

/* One slow call, as when the thread was preempted, can only double the estimate. */
static void note_driver_time(const xh_block *block, uint64_t ns)
{
    xh_atomic_u64 *estimate = &block->allocator->pools->ns_per_mib[block->heap];
    const uint64_t measured = ns / (xh_driver_work(xh_span_size(&block->span)) / XH_MIB) + 1;
    const uint64_t before = xh_load_u64(estimate);
    xh_store_u64(estimate, before != 0 ? xh_min(measured, 2 * before) : measured);
}

uint64_t xh_expected_driver_ns(const xh_pool *pool, uint64_t size)
{
    return xh_load_u64(&pool->config.allocator->pools->ns_per_mib[pool->config.heap]) * (xh_driver_work(size) / XH_MIB);
}

xh_result xh_create_block(xh_pool *pool, const xh_memory_order *order, xh_budget_rule rule, xh_block **block)
{
    const xh_pool_config *config = &pool->config;
    xh_allocator *allocator = config->allocator;
    if (order->size > xh_max_memory_size(config))
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap %" PRIu32 " cannot supply %" PRIu64 " bytes in one piece",
                       config->heap, order->size);
    xh_result result = xh_charge(allocator, config->heap, order->size, rule);
    if (result != XH_OK)
        return result;
    xh_block *created = xh_host_allocate(&allocator->settings.host, sizeof *created);
    if (created != NULL) {
        created->span.tail.offset = order->size;
        created->pool = pool;
        created->allocator = allocator;
        created->memory_type = config->memory_type;
        created->heap = config->heap;
        created->properties = config->properties;
        xh_store_u32(&created->is_draining, 1);
    }
    const uint64_t start_ns = xh_now_ns();
    result = created != NULL ? create_memory(created, order) : XH_ERROR_OUT_OF_HOST_MEMORY;
    if (result != XH_OK) {
        xh_host_free(&allocator->settings.host, created);
        xh_refund(allocator, config->heap, order->size);
        return result;
    }
    if (order->owner == NULL)
        note_driver_time(created, xh_now_ns() - start_ns);
    announce(created, true);
    *block = created;
    return XH_OK;
}

uint64_t xh_destroy_blocks(xh_block *first)
{
    uint64_t bytes = 0;
    for (xh_block *block = first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        xh_allocator *allocator = block->allocator;
        const uint64_t size = xh_span_size(&block->span);
        announce(block, false);
        if (block->buffer != 0) {
            if (block->memory.mapped != NULL && allocator->device.maps_resources)
                allocator->backend->unmap_buffer(allocator, block->buffer, block->memory_type);
            allocator->backend->destroy_resource(allocator, XH_KIND_BUFFER, block->buffer);
        }
        destroy_memory(allocator, &block->memory);
        xh_refund(allocator, block->heap, size);
        xh_host_free(&allocator->settings.host, block);
        bytes += size;
    }
    return bytes;
}

xh_range *xh_insert_block_locked(xh_pool *pool, xh_block *block)
{
    xh_block_list *list = block->is_dedicated ? &pool->dedicated : &pool->blocks;
    const uint64_t size = xh_span_size(&block->span);
    block->id = pool->next_block_id++;
    block->previous = NULL;
    block->next = list->first;
    if (list->first != NULL)
        list->first->previous = block;
    list->first = block;
    list->count++;
    list->bytes += size;
    if (block->is_dedicated) {
        block->allocation_count = 1;
        return xh_ranges_add_allocated_span(&pool->ranges, &block->span, size);
    }
    pool->empty_bytes += size;
    pool->contended_flushes = 0;
    xh_ranges_add_span(&pool->ranges, &block->span, size);
    return NULL;
}

void xh_remove_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted)
{
    xh_block_list *list = block->is_dedicated ? &pool->dedicated : &pool->blocks;
    const uint64_t size = xh_span_size(&block->span);
    if (pool->current == block)
        pool->current = NULL;
    xh_ranges_remove_span(&pool->ranges, &block->span);
    *(block->previous != NULL ? &block->previous->next : &list->first) = block->next;
    if (block->next != NULL)
        block->next->previous = block->previous;
    list->count--;
    list->bytes -= size;
    pool->empty_bytes -= block->is_dedicated ? 0 : size;
    block->next = *unwanted;
    *unwanted = block;
}
