/* Sub-allocation, with no thought of devices or threads: spans of address space, and the ranges taken from them. */
#ifndef XH_COMMON_RANGES_H
#define XH_COMMON_RANGES_H

#include "common/suballoc/bins.h"
#include "crossheap/virtual.h"

/* Its ranges stand in address order between two empty ones. */
struct xh_span {
    xh_range head;
    xh_range tail;    /* its offset is the size of the span */
    xh_range *newest; /* linear: the last range taken from below, or the head */
    xh_range *top;    /* linear: the last range taken from the top, or the tail */
};

enum {
    XH_QUICK_SEARCH = 16, /* as a limit of xh_ranges_take: constant time */
    XH_SPARE_LOOK_AHEAD = 8,
    XH_CROWDED_RANGES = 4096, /* from here on, a record is likely to have left the processor's own caches */
};

typedef struct xh_record_chunk xh_record_chunk;

/* One set of bins serves all spans, so the time does not grow with their number. */
typedef struct xh_ranges {
    xh_algorithm algorithm;
    xh_bins *bins; /* comes with the first records, so an unused pool is small */
    xh_range *spare_records;
    xh_range *recent_spares[XH_SPARE_LOOK_AHEAD]; /* only for prefetching */
    size_t used_records;
    size_t record_count; /* less those in stashes */
    size_t record_size;
    uint32_t era;       /* how often it was cleared */
    uint32_t bin_count; /* that are set up */
    xh_record_chunk *chunks;
    const xh_host_allocator *host;
} xh_ranges;

static inline uint64_t xh_span_size(const xh_span *span)
{
    return span->tail.offset;
}

static inline bool xh_span_is_empty(const xh_span *span)
{
    return span->head.after == &span->tail;
}

/* The range that follows `range` by address, or null. Start from &span->head. */
static inline xh_range *xh_next_taken(const xh_range *range)
{
    return range->after->after != NULL ? range->after : NULL;
}

/* `ranges` starts from {0}. Fresh records are zeroed; reused ones keep the owner's bytes. */
void xh_ranges_init(xh_ranges *ranges, xh_algorithm algorithm, size_t record_size, const xh_host_allocator *host);

/* Saves setting up bins, if no span and no request will be larger. Call it before the first xh_ranges_prepare. */
static inline void xh_ranges_limit_size(xh_ranges *ranges, uint64_t max_size)
{
    ranges->bin_count = xh_bin_holding(max_size) + 1;
}

/* Frees all records. Spans that are still in it are forgotten, and it can be used again. */
void xh_ranges_clear(xh_ranges *ranges);

bool xh_ranges_add_records(xh_ranges *ranges);

/* Every call below that adds or takes needs this first; it is the only one that allocates, and false if that failed. */
static inline bool xh_ranges_prepare(xh_ranges *ranges)
{
    return XH_LIKELY(ranges->spare_records != NULL) || xh_ranges_add_records(ranges);
}

/* A record that is in no span, and its return. */
static XH_ALWAYS_INLINE xh_range *xh_ranges_take_record(xh_ranges *ranges)
{
    xh_range *record = ranges->spare_records;
    ranges->spare_records = record->next;
    ranges->used_records++;
    XH_PREFETCH(record->after);
    return record;
}

static XH_ALWAYS_INLINE void xh_ranges_give_record(xh_ranges *ranges, xh_range *record)
{
    record->next = ranges->spare_records;
    ranges->spare_records = record;
    /* Following `next` alone would wait for memory at each record, so `after` points some way further down. */
    xh_range **recent = &ranges->recent_spares[--ranges->used_records % XH_SPARE_LOOK_AHEAD];
    record->after = *recent;
    *recent = record;
}

/* Spare records that are set aside for one thread. Processors fetch the records next to those in use, so threads whose
 * records stand among each other's slow each other down. Start from {0}. */
typedef struct xh_stash {
    xh_range *records;
    size_t count;
    uint32_t era;
} xh_stash;

/* Exchanges the spare records for the stash's, so that calls take from and give to those, until it is closed again.
 * Gives false and does nothing where that would let spare records pile up. */
bool xh_open_stash(xh_ranges *ranges, xh_stash *stash, bool will_give);
void xh_close_stash(xh_ranges *ranges, xh_stash *stash);

void xh_ranges_add_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* Adds a span as one taken range. Once that is given back, remove the span at once. */
xh_range *xh_ranges_add_taken_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* The span must be empty. */
void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span);

/* Puts a new record in the order of addresses, and in no bin. */
static XH_ALWAYS_INLINE xh_range *xh_link_range(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size)
{
    xh_range *range = xh_ranges_take_record(ranges);
    xh_range *after = before->after;
    range->offset = offset;
    range->size = size;
    range->before = before;
    range->after = after;
    range->span = before->span;
    after->before = range;
    before->after = range;
    return range;
}

static XH_ALWAYS_INLINE void xh_unlink_range(xh_ranges *ranges, xh_range *range)
{
    xh_range *before = range->before;
    xh_range *after = range->after;
    before->after = after;
    after->before = before;
    xh_ranges_give_record(ranges, range);
}

/* General: takes [offset, offset + size), which must lie within the gap that follows `before`. */
xh_range *xh_ranges_take_at(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size);

/* General: takes from the first gap of the best bin, or gives null if there is none or it does not suit. A rest of up
 * to `max_sliver` is set aside. So is a little padding if it `is_often_padded`, which spares a guess. */
static XH_ALWAYS_INLINE xh_range *xh_ranges_take_first(xh_ranges *ranges, uint64_t size, uint64_t alignment,
                                                       uint64_t max_sliver, bool is_often_padded)
{
    xh_bins *bins = ranges->bins;
    const uint32_t bin = xh_find_best_bin(bins, size);
    xh_range *before = bins->first[bin];
    const uint64_t offset = xh_align_up(xh_range_end(before), alignment);
    const uint64_t padding = offset - xh_range_end(before);
    if (XH_UNLIKELY(padding + size > before->gap))
        return NULL;
    const uint64_t rest = before->gap - padding - size;
    xh_unlist_from(bins, before, bin);
    if (is_often_padded && XH_LIKELY(padding <= size / XH_SLIVER_SHARE))
        xh_list_sliver(bins, before, padding);
    else if (XH_LIKELY(padding == 0))
        xh_list_no_gap(bins, before);
    else
        xh_list_gap(bins, before, padding);
    xh_range *range = xh_link_range(ranges, before, offset, size);
    xh_list_gap_or_sliver(bins, range, rest, max_sliver);
    return range;
}

/* General: takes from any span, or gives null. If no bin is sure to fit, up to `search_limit` gaps that might are tried
 * one by one. */
xh_range *xh_ranges_take(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit);

/* Lets searches find the gaps that were set aside as slivers. */
void xh_ranges_offer_slivers(xh_ranges *ranges);

/* Start to fetch the records that giving a range back writes to; and, for the range before it, the rest of them. */
static XH_ALWAYS_INLINE void xh_prefetch_bin_neighbours(const xh_range *range)
{
    XH_PREFETCH(range->next);
    XH_PREFETCH(range->listed_at);
}

static XH_ALWAYS_INLINE void xh_prefetch_neighbours(const xh_range *range)
{
    XH_PREFETCH(range->before);
    XH_PREFETCH(range->after);
    xh_prefetch_bin_neighbours(range);
}

/* General: the range and its gap join the gap before it. */
static XH_ALWAYS_INLINE void xh_ranges_give(xh_ranges *ranges, xh_range *range)
{
    xh_bins *bins = ranges->bins;
    xh_range *before = range->before;
    const uint64_t gap = before->gap + range->size + range->gap;
    xh_unlist_gap(bins, range);
    xh_unlist_gap(bins, before);
    xh_list_gap(bins, before, gap);
    xh_unlink_range(ranges, range);
}

/* Linear: takes from one span, or gives null. */
xh_range *xh_ranges_take_linear(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment, bool from_top);
void xh_ranges_give_linear(xh_ranges *ranges, xh_span *span, xh_range *range);

/* Either algorithm. */
static XH_ALWAYS_INLINE void xh_ranges_give_to(xh_ranges *ranges, xh_span *span, xh_range *range)
{
    if (XH_LIKELY(ranges->algorithm == XH_ALGORITHM_GENERAL))
        xh_ranges_give(ranges, range);
    else
        xh_ranges_give_linear(ranges, span, range);
}

/* Puts `record`, which is in no span, in the place of `range`, which then is in none. */
void xh_range_replace(xh_range *range, xh_range *record);

/* Two ranges change places: span, offset, size and neighbours. */
void xh_range_swap(xh_range *a, xh_range *b);

#endif
