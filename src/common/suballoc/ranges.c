#include "common/suballoc/ranges.h"

#include "common/util/host.h"

enum {
    MIN_CHUNK_RECORDS = 32,
    MAX_CHUNK_RECORDS = 512, /* keeps the pause of one allocation short */
    PLENTY_OF_RECORDS = 2 * MAX_CHUNK_RECORDS,
};

/* Its records follow, from the next multiple of their size. */
struct xh_record_chunk {
    xh_record_chunk *next;
};

void xh_ranges_init(xh_ranges *ranges, xh_algorithm algorithm, size_t record_size, const xh_host_allocator *host)
{
    ranges->algorithm = algorithm;
    /* On whole cache lines, a record is fetched in fewer misses and shares none with another thread's. */
    ranges->record_size = (size_t)2 << xh_highest_bit(record_size - 1);
    ranges->bin_count = XH_BIN_COUNT;
    ranges->host = host;
}

void xh_ranges_clear(xh_ranges *ranges)
{
    while (ranges->chunks != NULL) {
        xh_record_chunk *chunk = ranges->chunks;
        ranges->chunks = chunk->next;
        xh_host_free(ranges->host, chunk);
    }
    xh_host_free(ranges->host, ranges->bins);
    ranges->bins = NULL;
    ranges->spare_records = NULL;
    ranges->used_records = 0;
    ranges->record_count = 0;
    ranges->era++;
}

static xh_bins *new_bins(const xh_host_allocator *host, uint32_t count)
{
    xh_bins *bins = xh_host_allocate_partly_zeroed(host, sizeof *bins, offsetof(xh_bins, first));
    if (bins == NULL)
        return NULL;
    for (uint32_t bin = 0; bin < count; bin++)
        bins->first[bin] = &bins->end;
    bins->first[XH_SLIVER_BIN] = &bins->end;
    return bins;
}

bool xh_ranges_add_records(xh_ranges *ranges)
{
    if (ranges->bins == NULL && ranges->algorithm == XH_ALGORITHM_GENERAL) {
        ranges->bins = new_bins(ranges->host, ranges->bin_count);
        if (ranges->bins == NULL)
            return false;
    }
    const size_t count = (size_t)xh_min(xh_max(ranges->used_records, MIN_CHUNK_RECORDS), MAX_CHUNK_RECORDS);
    xh_record_chunk *chunk = xh_host_allocate(ranges->host, sizeof *chunk + (count + 1) * ranges->record_size);
    if (chunk == NULL)
        return false;
    chunk->next = ranges->chunks;
    ranges->chunks = chunk;
    ranges->used_records += count;
    ranges->record_count += count;
    const uintptr_t end_of_header = (uintptr_t)(chunk + 1);
    char *records = (char *)(chunk + 1) + (xh_align_up(end_of_header, ranges->record_size) - end_of_header);
    for (size_t i = count; i-- > 0;)
        xh_ranges_give_record(ranges, (xh_range *)(records + i * ranges->record_size));
    return true;
}

static size_t spare_count(const xh_ranges *ranges)
{
    return ranges->record_count - ranges->used_records;
}

void xh_close_stash(xh_ranges *ranges, xh_stash *stash)
{
    const xh_stash spares = {ranges->spare_records, spare_count(ranges), ranges->era};
    ranges->spare_records = stash->records;
    ranges->record_count = ranges->used_records + stash->count;
    *stash = spares;
}

bool xh_open_stash(xh_ranges *ranges, xh_stash *stash, bool will_give)
{
    if (stash->era != ranges->era)
        *stash = (xh_stash){.era = ranges->era};
    /* Where one thread frees what another takes, the records go round through the common list. */
    if (will_give ? stash->count >= PLENTY_OF_RECORDS : stash->count == 0 && spare_count(ranges) >= PLENTY_OF_RECORDS)
        return false;
    xh_close_stash(ranges, stash);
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
        xh_list_gap(ranges->bins, &span->head, size);
}

xh_range *xh_ranges_add_taken_span(xh_ranges *ranges, xh_span *span, uint64_t size)
{
    xh_ranges_add_span(ranges, span, size);
    return ranges->algorithm == XH_ALGORITHM_GENERAL ? xh_ranges_take_at(ranges, &span->head, 0, size)
                                                     : xh_ranges_take_linear(ranges, span, size, 1, false);
}

void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span)
{
    if (ranges->algorithm == XH_ALGORITHM_GENERAL)
        xh_unlist_gap(ranges->bins, &span->head);
}

/* The general algorithm. */

xh_range *xh_ranges_take_at(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size)
{
    xh_bins *bins = ranges->bins;
    const uint64_t padding = offset - xh_range_end(before);
    const uint64_t rest = before->gap - padding - size;
    xh_unlist_gap(bins, before);
    xh_list_gap(bins, before, padding);
    xh_range *range = xh_link_range(ranges, before, offset, size);
    xh_list_gap(bins, range, rest);
    return range;
}

static bool gap_holds(const xh_range *before, uint64_t size, uint64_t alignment)
{
    return xh_align_up(xh_range_end(before), alignment) - xh_range_end(before) + size <= before->gap;
}

static xh_range *search_gap(const xh_bins *bins, uint64_t size, uint64_t alignment, size_t limit)
{
    const uint32_t sure_bin = xh_find_filled_bin(bins, xh_bin_holding(size + (alignment - 1) - 1) + 1);
    if (sure_bin != 0)
        return bins->first[sure_bin];
    for (uint32_t bin = xh_find_filled_bin(bins, xh_bin_holding(size)); bin != 0;
         bin = xh_find_filled_bin(bins, bin + 1)) {
        for (xh_range *before = bins->first[bin]; before != &bins->end; before = before->next) {
            if (gap_holds(before, size, alignment))
                return before;
            if (--limit == 0)
                return NULL;
        }
    }
    return NULL;
}

xh_range *xh_ranges_take(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit)
{
    xh_range *range = xh_ranges_take_first(ranges, size, alignment, 0, false);
    if (XH_LIKELY(range != NULL))
        return range;
    xh_range *before = search_gap(ranges->bins, size, alignment, search_limit);
    return before != NULL ? xh_ranges_take_at(ranges, before, xh_align_up(xh_range_end(before), alignment), size)
                          : NULL;
}

void xh_ranges_offer_slivers(xh_ranges *ranges)
{
    xh_bins *bins = ranges->bins;
    while (bins != NULL && bins->first[XH_SLIVER_BIN] != &bins->end) {
        xh_range *before = bins->first[XH_SLIVER_BIN];
        xh_unlist_gap(bins, before);
        xh_list_gap(bins, before, before->gap);
    }
}

/* The linear algorithm. */

static xh_range *take_after(xh_ranges *ranges, xh_range *before, uint64_t size, uint64_t alignment)
{
    const uint64_t offset = xh_align_up(xh_range_end(before), alignment);
    return xh_range_fits(offset, size, before->after->offset) ? xh_link_range(ranges, before, offset, size) : NULL;
}

static xh_range *take_from_top(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment)
{
    if (size > span->top->offset)
        return NULL;
    const uint64_t offset = xh_align_down(span->top->offset - size, alignment);
    if (offset < xh_range_end(span->top->before))
        return NULL;
    span->top = xh_link_range(ranges, span->top->before, offset, size);
    return span->top;
}

static xh_range *take_from_below(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment)
{
    xh_range *range = take_after(ranges, span->newest, size, alignment);
    if (range == NULL) {
        /* Wrap around; or, if all that had wrapped is gone again, go on where the older ranges end. */
        range = take_after(ranges, span->newest != &span->head ? &span->head : span->top->before, size, alignment);
    }
    if (range != NULL)
        span->newest = range;
    return range;
}

xh_range *xh_ranges_take_linear(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment, bool from_top)
{
    return from_top ? take_from_top(ranges, span, size, alignment) : take_from_below(ranges, span, size, alignment);
}

void xh_ranges_give_linear(xh_ranges *ranges, xh_span *span, xh_range *range)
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
    if (record->gap != 0) {
        *record->listed_at = record;
        record->next->listed_at = &record->next;
    }
    span->newest = span->newest == range ? record : span->newest;
    span->top = span->top == range ? record : span->top;
}

void xh_range_swap(xh_range *a, xh_range *b)
{
    xh_range stand_in;
    xh_range_replace(a, &stand_in);
    xh_range_replace(b, a);
    xh_range_replace(&stand_in, b);
}
