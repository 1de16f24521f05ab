#include "common/upload/staging_memory.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "common/util/host.h"

/* Where the CPU can write all of the device's memory, that is the place for uploads: a driver supplies it many times
 * faster than the host's, which it must pin page by page. A small window into it is left to per-frame data. */
static bool can_map_all_device_memory(const xh_device_info *device)
{
    uint64_t largest = 0;
    uint64_t largest_mappable = 0;
    for (uint32_t i = 0; i < device->memory_type_count; i++) {
        const xh_memory_properties properties = device->memory_types[i].properties;
        const uint64_t size =
            (properties & XH_MEMORY_DEVICE_LOCAL) != 0 ? device->heaps[device->memory_types[i].heap].size : 0;
        largest = xh_max(largest, size);
        largest_mappable = xh_max(largest_mappable, (properties & XH_MEMORY_HOST_VISIBLE) != 0 ? size : 0);
    }
    return largest_mappable == largest;
}

xh_result xh_create_staging_page(xh_allocator *allocator, uint64_t size, bool is_readback, xh_staging_page **page)
{
    *page = NULL;
    xh_staging_page *created = xh_host_allocate(&allocator->settings.host, sizeof(*created));
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_virtual_desc space = {.size = size, .single_threaded = true, .host = allocator->settings.host};
    const bool is_on_device = !is_readback && can_map_all_device_memory(&allocator->device.info);
    /* Dedicated, or the blocks around the pages would take more memory than staging_size allows. */
    const xh_allocation_desc desc = {.access = is_readback ? XH_ACCESS_READ : XH_ACCESS_WRITE,
                                     .location = is_on_device ? XH_LOCATION_DEVICE : XH_LOCATION_AUTO,
                                     .placement = XH_PLACEMENT_DEDICATED,
                                     .mapped = true,
                                     .name = is_readback ? "readback staging" : "upload staging"};
    xh_result result = xh_create_virtual(&space, &created->space);
    if (result == XH_OK)
        result = xh_create_buffer(allocator, &(xh_buffer_desc){.size = size}, &desc, &created->buffer);
    if (result != XH_OK) {
        xh_destroy_staging_pages(allocator, created);
        return result;
    }
    const xh_allocation_info info = xh_get_info(created->buffer);
    const xh_memory_properties shared_cache = XH_MEMORY_DEVICE_LOCAL | XH_MEMORY_HOST_CACHED;
    created->data = info.mapped;
    created->size = size;
    created->is_readback = is_readback;
    created->is_coherent = (info.properties & XH_MEMORY_HOST_COHERENT) != 0;
    /* A GPU that shares the CPU's caches reads the data fastest from there. */
    created->streams = (info.properties & shared_cache) != shared_cache;
    *page = created;
    return XH_OK;
}

void xh_destroy_staging_pages(const xh_allocator *allocator, xh_staging_page *first)
{
    while (first != NULL) {
        xh_staging_page *next = first->next;
        xh_free(first->buffer);
        xh_destroy_virtual(first->space);
        xh_host_free(&allocator->settings.host, first);
        first = next;
    }
}

static xh_staging_page *evict(xh_staging_memory *memory, uint64_t target, uint64_t last_batch)
{
    xh_staging_page *evicted = NULL;
    for (xh_staging_page **link = &memory->pages; *link != NULL && memory->page_bytes > target;) {
        xh_staging_page *page = *link;
        if (page->used_bytes != 0 || page->last_batch > last_batch) {
            link = &page->next;
            continue;
        }
        if (memory->current[page->is_readback] == page)
            memory->current[page->is_readback] = NULL;
        memory->page_bytes -= page->size;
        *link = page->next;
        page->next = evicted;
        evicted = page;
    }
    return evicted;
}

xh_staging_page *xh_evict_staging_pages(xh_staging_memory *memory, uint64_t target)
{
    return evict(memory, target, UINT64_MAX);
}

xh_staging_page *xh_evict_unused_pages(xh_staging_memory *memory)
{
    return evict(memory, 0, 0);
}

static xh_result take_from(xh_staging_page *page, bool is_readback, xh_staging_range *range)
{
    if (page == NULL || page->is_readback != is_readback || page->size - page->used_bytes < range->size)
        return XH_ERROR_NO_SPACE;
    range->page = page;
    return xh_virtual_allocate(page->space, &(xh_virtual_request){.size = range->size}, &range->handle, &range->offset);
}

xh_result xh_take_staging_range(xh_staging_memory *memory, xh_staging_page *page, uint64_t size, bool is_readback,
                                xh_staging_range **range)
{
    *range = NULL;
    if (memory->spare_ranges == NULL)
        memory->spare_ranges = xh_host_allocate(&memory->allocator->settings.host, sizeof(xh_staging_range));
    xh_staging_range *taken = memory->spare_ranges;
    if (taken == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    taken->size = size;
    xh_result result = take_from(page != NULL ? page : memory->current[is_readback], is_readback, taken);
    for (xh_staging_page *each = memory->pages; page == NULL && each != NULL && result == XH_ERROR_NO_SPACE;
         each = each->next)
        result = take_from(each, is_readback, taken);
    if (result != XH_OK)
        return result;
    memory->spare_ranges = taken->next;
    taken->next = NULL;
    taken->ticket = (xh_ticket){0};
    taken->page->used_bytes += size;
    memory->used_bytes += size;
    /* A range that fills a page leaves the small ones their place. */
    if (taken->page->used_bytes < taken->page->size)
        memory->current[is_readback] = taken->page;
    *range = taken;
    return XH_OK;
}

void xh_free_staging_range(xh_staging_memory *memory, xh_staging_range *range)
{
    range->is_retired = range->is_lent;
    if (range->is_lent)
        return;
    xh_virtual_free(range->page->space, range->handle);
    range->page->used_bytes -= range->size;
    memory->used_bytes -= range->size;
    range->next = memory->spare_ranges;
    memory->spare_ranges = range;
}

void xh_return_lent_range(xh_staging_memory *memory, xh_staging_range *range)
{
    range->is_lent = false;
    if (range->is_retired)
        xh_free_staging_range(memory, range);
}

void xh_append_range(xh_range_list *list, xh_staging_range *range)
{
    *(list->first != NULL ? &list->last->next : &list->first) = range;
    list->last = range;
    range->next = NULL;
}

static xh_staging_range *pop_range(xh_range_list *list)
{
    xh_staging_range *range = list->first;
    list->first = range->next;
    return range;
}

void xh_submit_ranges(xh_staging_memory *memory, xh_range_list *in_flight, xh_range_list *ranges, xh_ticket ticket)
{
    while (ranges->first != NULL) {
        xh_staging_range *range = pop_range(ranges);
        range->ticket = ticket;
        memory->submitted_bytes += range->size;
        xh_append_range(in_flight, range);
    }
}

void xh_reclaim_ranges(xh_staging_memory *memory, xh_range_list *in_flight)
{
    while (in_flight->first != NULL && xh_is_known_complete(in_flight->first->ticket) &&
           xh_load_u32(&in_flight->first->is_undelivered) == 0) {
        memory->submitted_bytes -= in_flight->first->size;
        xh_free_staging_range(memory, pop_range(in_flight));
    }
}

void xh_drop_ranges(xh_staging_memory *memory, xh_range_list *ranges)
{
    while (ranges->first != NULL)
        xh_free_staging_range(memory, pop_range(ranges));
}

void xh_destroy_staging_memory(xh_staging_memory *memory)
{
    xh_destroy_staging_pages(memory->allocator, memory->pages);
    while (memory->spare_ranges != NULL) {
        xh_staging_range *next = memory->spare_ranges->next;
        xh_host_free(&memory->allocator->settings.host, memory->spare_ranges);
        memory->spare_ranges = next;
    }
}
