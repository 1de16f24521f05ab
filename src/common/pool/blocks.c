/* Blocks on their way from the driver into a pool, and back. */
#include "common/pool/pool.h"
#include "common/util/error.h"
#include "common/util/host.h"

xh_memory_order xh_block_order_locked(const xh_pool *pool, uint64_t size)
{
    const xh_device_traits *device = &pool->allocator->device;
    return (xh_memory_order){
        .memory_type = pool->memory_type,
        .size = xh_align_up(size, xh_block_granularity(pool)),
        .alignment = device->block_granularity,
        .contents = pool->contents,
        .priority = pool->priority,
        .map = (pool->properties & XH_MEMORY_HOST_VISIBLE) != 0,
        .options = pool->options,
    };
}

static void destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    (memory->destroy != NULL ? memory->destroy : allocator->backend->destroy_memory)(allocator, memory);
}

static xh_result create_slice_memory(xh_block *block, xh_memory_order order)
{
    const xh_pool *pool = block->pool;
    xh_allocator *allocator = pool->allocator;
    const xh_backend *backend = allocator->backend;
    xh_request request = {.kind = XH_KIND_BUFFER, .shape.buffer = {.size = order.size, .usage = pool->slice_usage}};
    xh_result result = xh_prepare(allocator, &request);
    if (result != XH_OK)
        return result;
    order.size = request.needs.size;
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
    block->buffer_address = backend->gpu_address(allocator, block->buffer, pool->slice_usage);
    return XH_OK;
}

static void announce(const xh_block *block, bool created)
{
    const xh_allocator_settings *settings = &block->pool->allocator->settings;
    if (settings->on_block != NULL) {
        const xh_block_event event = {created, block->pool->memory_type, xh_span_size(&block->span),
                                      block->memory.handle};
        settings->on_block(settings->context, &event);
    }
}

static xh_result create_memory(xh_block *block, const xh_memory_order *order)
{
    xh_allocator *allocator = block->pool->allocator;
    if (block->pool->holds_slices)
        return create_slice_memory(block, *order);
    if (order->owner != NULL && order->owner->supply != NULL)
        return order->owner->supply(allocator, order, &block->memory);
    return allocator->backend->create_memory(allocator, order, &block->memory);
}

xh_result xh_create_block(xh_pool *pool, const xh_memory_order *order, xh_budget_rule rule, xh_block **block)
{
    xh_allocator *allocator = pool->allocator;
    if (order->size > xh_max_memory_size(pool))
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "heap %" PRIu32 " cannot supply %" PRIu64 " bytes in one piece",
                       pool->heap, order->size);
    xh_result result = xh_charge(allocator, pool->heap, order->size, rule);
    if (result != XH_OK)
        return result;
    xh_block *created = xh_host_allocate(&allocator->settings.host, sizeof *created);
    if (created != NULL) {
        created->pool = pool;
        created->span.tail.offset = order->size;
    }
    result = created != NULL ? create_memory(created, order) : XH_ERROR_OUT_OF_HOST_MEMORY;
    if (result != XH_OK) {
        xh_host_free(&allocator->settings.host, created);
        xh_refund(allocator, pool->heap, order->size);
        return result;
    }
    announce(created, true);
    *block = created;
    return XH_OK;
}

uint64_t xh_destroy_blocks(xh_block *first)
{
    uint64_t bytes = 0;
    for (xh_block *block = first, *next = NULL; block != NULL; block = next) {
        next = block->next;
        xh_pool *pool = block->pool;
        xh_allocator *allocator = pool->allocator;
        const uint64_t size = xh_span_size(&block->span);
        announce(block, false);
        if (block->buffer != 0) {
            if (block->memory.mapped != NULL && allocator->device.maps_resources)
                allocator->backend->unmap_buffer(allocator, block->buffer, pool->memory_type);
            allocator->backend->destroy_resource(allocator, XH_KIND_BUFFER, block->buffer);
        }
        destroy_memory(allocator, &block->memory);
        xh_refund(allocator, pool->heap, size);
        xh_host_free(&allocator->settings.host, block);
        bytes += size;
    }
    return bytes;
}

xh_range *xh_insert_block_locked(xh_pool *pool, xh_block *block, uint64_t size)
{
    xh_block_list *list = block->is_dedicated ? &pool->dedicated : &pool->blocks;
    block->id = pool->next_block_id++;
    block->previous = NULL;
    block->next = list->first;
    if (list->first != NULL)
        list->first->previous = block;
    list->first = block;
    list->count++;
    list->bytes += size;
    block->taken_count = block->is_dedicated;
    if (block->is_dedicated)
        return xh_ranges_add_taken_span(&pool->ranges, &block->span, size);
    pool->squeezes = 0;
    xh_fit_shelves_locked(pool);
    xh_ranges_add_span(&pool->ranges, &block->span, size);
    return NULL;
}

void xh_remove_block_locked(xh_pool *pool, xh_block *block, xh_block **unwanted)
{
    xh_block_list *list = block->is_dedicated ? &pool->dedicated : &pool->blocks;
    const uint64_t size = xh_span_size(&block->span);
    if (block->counts_as_empty)
        xh_add_u64(&pool->allocator->heaps[pool->heap].empty_bytes, 0 - size);
    if (pool->current == block)
        pool->current = NULL;
    xh_ranges_remove_span(&pool->ranges, &block->span);
    *(block->previous != NULL ? &block->previous->next : &list->first) = block->next;
    if (block->next != NULL)
        block->next->previous = block->previous;
    list->count--;
    list->bytes -= size;
    pool->top_up_bytes -= block->is_dedicated ? 0 : xh_min(size, pool->top_up_bytes);
    block->next = *unwanted;
    *unwanted = block;
}

typedef struct stock {
    xh_block *blocks;
    uint32_t count;
    uint64_t bytes;
} stock;

/* Says whether the stock is enough. If not, orders one more block and counts it as pending. */
static bool is_stocked_locked(xh_pool *pool, const stock *made, uint64_t free_bytes, uint32_t block_count,
                              xh_memory_order *order)
{
    const uint64_t free_now = pool->blocks.bytes - pool->taken_bytes + made->bytes;
    if (free_now >= free_bytes && pool->blocks.count + made->count >= block_count)
        return true;
    *order = xh_block_order_locked(pool, xh_plan_reserve_locked(pool, free_bytes - xh_min(free_now, free_bytes)));
    pool->pending_blocks++;
    return false;
}

static xh_result insert_stock_locked(xh_pool *pool, stock *made)
{
    for (uint32_t inserted = 0; made->blocks != NULL; inserted++) {
        if (!xh_ranges_prepare(&pool->ranges)) {
            for (; inserted > 0; inserted--)
                xh_remove_block_locked(pool, pool->blocks.first, &made->blocks);
            return XH_ERROR_OUT_OF_HOST_MEMORY;
        }
        xh_block *block = made->blocks;
        made->blocks = block->next;
        xh_insert_block_locked(pool, block, xh_span_size(&block->span));
    }
    return XH_OK;
}

xh_result xh_stock_pool(xh_pool *pool, uint64_t free_bytes, uint32_t block_count, xh_budget_rule rule)
{
    stock made = {0};
    xh_memory_order order;
    xh_result result = XH_OK;
    xh_acquire_lock(&pool->lock);
    while (result == XH_OK && !is_stocked_locked(pool, &made, free_bytes, block_count, &order)) {
        const bool is_full = pool->blocks.count + pool->pending_blocks > pool->max_blocks;
        made.count++;
        xh_release_lock(&pool->lock);
        xh_block *block = NULL;
        result = is_full ? XH_FAIL(XH_ERROR_NO_SPACE, "the pool's max_blocks is %" PRIu32, pool->max_blocks)
                         : xh_create_block(pool, &order, rule, &block);
        if (result == XH_OK) {
            block->next = made.blocks;
            made.blocks = block;
            made.bytes += order.size;
        }
        xh_acquire_lock(&pool->lock);
    }
    pool->pending_blocks -= made.count;
    if (result == XH_OK)
        result = insert_stock_locked(pool, &made);
    if (result == XH_OK && free_bytes != 0)
        pool->floor_bytes = xh_max(pool->floor_bytes, pool->taken_bytes + free_bytes);
    xh_release_lock(&pool->lock);
    xh_destroy_blocks(made.blocks);
    return result;
}
