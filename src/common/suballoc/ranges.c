#include "common/suballoc/ranges.h"

#include "common/util/host.h"

enum {
    MIN_CHUNK_RECORDS = 32,
    MAX_CHUNK_RECORDS = 512, /* keeps the pause of one allocation short */
};

/* Its records follow, from the next multiple of their size. */
struct xh_record_chunk {
    xh_record_chunk *next;
    size_t count;
};

static xh_range *record_at(const xh_ranges *ranges, xh_record_chunk *chunk, size_t index)
{
    const uintptr_t end_of_header = (uintptr_t)(chunk + 1);
    char *records = (char *)(chunk + 1) + (xh_align_up(end_of_header, ranges->record_size) - end_of_header);
    return (xh_range *)(records + index * ranges->record_size);
}

void xh_ranges_init(xh_ranges *ranges, xh_algorithm algorithm, size_t record_size, const xh_host_allocator *host)
{
    ranges->algorithm = algorithm;
    /* On whole cache lines, a record is fetched in fewer misses and shares none with another thread's. */
    ranges->record_size = (size_t)2 << xh_highest_bit(record_size - 1);
    ranges->bin_count = XH_BIN_COUNT;
    ranges->host = host;
}

void xh_ranges_visit_records(const xh_ranges *ranges, void (*visit)(xh_range *record, const xh_host_allocator *host))
{
    for (xh_record_chunk *chunk = ranges->chunks; chunk != NULL; chunk = chunk->next) {
        for (size_t i = 0; i < chunk->count; i++)
            visit(record_at(ranges, chunk, i), ranges->host);
    }
}

void xh_ranges_clear(xh_ranges *ranges)
{
    while (ranges->chunks != NULL) {
        xh_record_chunk *chunk = ranges->chunks;
        ranges->chunks = chunk->next;
        xh_host_free(ranges->host, chunk);
    }
    xh_host_free(ranges->host, ranges->tlsf);
    ranges->tlsf = NULL;
    ranges->spare_records = NULL;
    ranges->used_records = 0;
}

static xh_tlsf *new_tlsf(const xh_host_allocator *host, uint32_t count)
{
    xh_tlsf *tlsf = xh_host_allocate_partly_zeroed(host, sizeof *tlsf, offsetof(xh_tlsf, first));
    if (tlsf == NULL)
        return NULL;
    for (uint32_t bin = 0; bin < count; bin++)
        tlsf->first[bin] = &tlsf->end;
    return tlsf;
}

bool xh_ranges_add_records(xh_ranges *ranges)
{
    if (ranges->tlsf == NULL && ranges->algorithm == XH_ALGORITHM_GENERAL) {
        ranges->tlsf = new_tlsf(ranges->host, ranges->bin_count);
        if (ranges->tlsf == NULL)
            return false;
    }
    const size_t count = (size_t)xh_min(xh_max(ranges->used_records, MIN_CHUNK_RECORDS), MAX_CHUNK_RECORDS);
    xh_record_chunk *chunk = xh_host_allocate(ranges->host, sizeof *chunk + (count + 1) * ranges->record_size);
    if (chunk == NULL)
        return false;
    chunk->next = ranges->chunks;
    ranges->chunks = chunk;
    ranges->used_records += count;
    chunk->count = count;
    for (size_t i = count; i-- > 0;)
        xh_ranges_free_record(ranges, record_at(ranges, chunk, i));
    return true;
}

/* Spans. */

void xh_ranges_add_span(xh_ranges *ranges, xh_span *span, uint64_t size)
{
    span->head = (xh_range){.after = &span->tail, .span = span};
    span->tail = (xh_range){.offset = size, .before = &span->head, .span = span};
    span->newest = &span->head;
    span->top = &span->tail;
    if (ranges->algorithm == XH_ALGORITHM_GENERAL)
        xh_tlsf_insert(ranges->tlsf, &span->head, size);
}

xh_range *xh_ranges_add_allocated_span(xh_ranges *ranges, xh_span *span, uint64_t size)
{
    xh_ranges_add_span(ranges, span, size);
    return ranges->algorithm == XH_ALGORITHM_GENERAL ? xh_ranges_allocate_at(ranges, &span->head, 0, size)
                                                     : xh_ranges_allocate_linear(ranges, span, size, 1, false);
}

void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span)
{
    if (ranges->algorithm == XH_ALGORITHM_GENERAL)
        xh_tlsf_remove(ranges->tlsf, &span->head);
}

/* The general algorithm. */

xh_range *xh_ranges_allocate_at(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size)
{
    xh_tlsf *tlsf = ranges->tlsf;
    const uint64_t padding = offset - xh_range_end(before);
    const uint64_t rest = before->free_size - padding - size;
    xh_tlsf_remove(tlsf, before);
    xh_tlsf_insert(tlsf, before, padding);
    xh_range *range = xh_link_range(ranges, before, offset, size);
    xh_tlsf_insert(tlsf, range, rest);
    return range;
}

static bool fits_after(const xh_range *before, uint64_t size, uint64_t alignment)
{
    return xh_align_up(xh_range_end(before), alignment) - xh_range_end(before) + size <= before->free_size;
}

static xh_range *search_free_lists(const xh_tlsf *tlsf, uint64_t size, uint64_t alignment, size_t limit)
{
    const uint32_t sure_bin = xh_find_filled_bin(tlsf, xh_bin_of(size + (alignment - 1) - 1) + 1);
    if (sure_bin != 0)
        return tlsf->first[sure_bin];
    for (uint32_t bin = xh_find_filled_bin(tlsf, xh_bin_of(size)); bin != 0; bin = xh_find_filled_bin(tlsf, bin + 1)) {
        for (xh_range *before = tlsf->first[bin]; before != &tlsf->end; before = before->next) {
            if (fits_after(before, size, alignment))
                return before;
            if (--limit == 0)
                return NULL;
        }
    }
    return NULL;
}

xh_range *xh_ranges_allocate(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit)
{
    xh_range *range = xh_ranges_allocate_first(ranges, size, alignment);
    if (XH_LIKELY(range != NULL))
        return range;
    xh_range *before = search_free_lists(ranges->tlsf, size, alignment, search_limit);
    return before != NULL ? xh_ranges_allocate_at(ranges, before, xh_align_up(xh_range_end(before), alignment), size)
                          : NULL;
}

/* The linear algorithm. */

static xh_range *allocate_after(xh_ranges *ranges, xh_range *before, uint64_t size, uint64_t alignment)
{
    const uint64_t offset = xh_align_up(xh_range_end(before), alignment);
    return xh_range_fits(offset, size, before->after->offset) ? xh_link_range(ranges, before, offset, size) : NULL;
}

static xh_range *allocate_from_top(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment)
{
    if (size > span->top->offset)
        return NULL;
    const uint64_t offset = xh_align_down(span->top->offset - size, alignment);
    if (offset < xh_range_end(span->top->before))
        return NULL;
    span->top = xh_link_range(ranges, span->top->before, offset, size);
    return span->top;
}

static xh_range *allocate_from_below(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment)
{
    xh_range *range = allocate_after(ranges, span->newest, size, alignment);
    if (range == NULL) {
        /* Wrap around; or, if all that had wrapped is gone again, go on where the older ranges end. */
        range = allocate_after(ranges, span->newest != &span->head ? &span->head : span->top->before, size, alignment);
    }
    if (range != NULL)
        span->newest = range;
    return range;
}

xh_range *xh_ranges_allocate_linear(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment, bool from_top)
{
    return from_top ? allocate_from_top(ranges, span, size, alignment)
                    : allocate_from_below(ranges, span, size, alignment);
}

void xh_ranges_free_linear(xh_ranges *ranges, xh_span *span, xh_range *range)
{
    span->newest = span->newest == range ? range->before : span->newest;
    span->top = span->top == range ? range->after : span->top;
    xh_unlink_range(ranges, range);
}

/* Exchanging records. */

void xh_range_replace(xh_range *range, xh_range *record)
{
    xh_span *span = range->span;
    *record = *range;
    record->before->after = record;
    record->after->before = record;
    if (record->free_size != 0) {
        *record->listed_at = record;
        record->next->listed_at = &record->next;
    }
    span->newest = span->newest == range ? record : span->newest;
    span->top = span->top == range ? record : span->top;
}

void xh_range_swap(xh_range *a, xh_range *b)
{
    xh_range temporary;
    xh_range_replace(a, &temporary);
    xh_range_replace(b, a);
    xh_range_replace(&temporary, b);
}
