/* Sub-allocation, with no thought of devices or threads: spans of address space, and the ranges allocated from them. */
#ifndef XH_COMMON_RANGES_H
#define XH_COMMON_RANGES_H

#include "common/suballoc/tlsf.h"
#include "crossheap/virtual.h"

/* Its ranges stand in address order between two empty ones. */
struct xh_span {
    xh_range head;
    xh_range tail;    /* its offset is the size of the span */
    xh_range *newest; /* linear: the last range allocated from below, or the head */
    xh_range *top;    /* linear: the last range allocated from the top, or the tail */
};

enum {
    XH_SHORT_SEARCH = 16, /* as the search limit of xh_ranges_allocate: constant time */
    XH_SPARE_LOOK_AHEAD = 8,
};

typedef struct xh_record_chunk xh_record_chunk;

/* One set of free lists serves all spans, so the time does not grow with their number. */
typedef struct xh_ranges {
    xh_algorithm algorithm;
    xh_tlsf *tlsf; /* comes with the first records, so an unused pool is small */
    xh_range *spare_records;
    xh_range *recent_spares[XH_SPARE_LOOK_AHEAD]; /* only for prefetching */
    size_t used_records;
    size_t record_size;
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
static inline xh_range *xh_next_range(const xh_range *range)
{
    return range->after->after != NULL ? range->after : NULL;
}

/* `ranges` starts from {0}. Fresh records are zeroed; reused ones keep the owner's bytes. */
void xh_ranges_init(xh_ranges *ranges, xh_algorithm algorithm, size_t record_size, const xh_host_allocator *host);

/* Saves setting up bins, if no span and no request will be larger. Call it before the first xh_ranges_prepare. */
static inline void xh_ranges_limit_size(xh_ranges *ranges, uint64_t max_size)
{
    ranges->bin_count = xh_bin_of(max_size) + 1;
}

/* Calls `visit` for every record, in use or spare. */
void xh_ranges_visit_records(const xh_ranges *ranges, void (*visit)(xh_range *record, const xh_host_allocator *host));

/* Frees all records. Spans that are still in it are forgotten, and it can be used again. */
void xh_ranges_clear(xh_ranges *ranges);

bool xh_ranges_add_records(xh_ranges *ranges);

/* Every call below that adds a span or allocates needs this first. False if host memory ran out. */
static inline bool xh_ranges_prepare(xh_ranges *ranges)
{
    return XH_LIKELY(ranges->spare_records != NULL) || xh_ranges_add_records(ranges);
}

/* A record that is in no span, and its return. */
static XH_ALWAYS_INLINE xh_range *xh_ranges_new_record(xh_ranges *ranges)
{
    xh_range *record = ranges->spare_records;
    ranges->spare_records = record->next;
    ranges->used_records++;
    XH_PREFETCH(record->after);
    return record;
}

static XH_ALWAYS_INLINE void xh_ranges_free_record(xh_ranges *ranges, xh_range *record)
{
    record->next = ranges->spare_records;
    ranges->spare_records = record;
    /* Following `next` alone would wait for memory at each record, so `after` points some way further down. */
    xh_range **recent = &ranges->recent_spares[--ranges->used_records % XH_SPARE_LOOK_AHEAD];
    record->after = *recent;
    *recent = record;
}

void xh_ranges_add_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* Adds a span as one allocated range. Once that is freed, remove the span at once. */
xh_range *xh_ranges_add_allocated_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* The span must be empty. */
void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span);

/* Puts a new record in the order of addresses, and in no free list. */
static XH_ALWAYS_INLINE xh_range *xh_link_range(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size)
{
    xh_range *range = xh_ranges_new_record(ranges);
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
    xh_ranges_free_record(ranges, range);
}

/* General: allocates [offset, offset + size), which must lie within the free range after `before`. */
xh_range *xh_ranges_allocate_at(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size);

/* General: allocates from the first free range of the best bin, or gives null if there is none or it does not fit. */
static XH_ALWAYS_INLINE xh_range *xh_ranges_allocate_first(xh_ranges *ranges, uint64_t size, uint64_t alignment)
{
    xh_tlsf *tlsf = ranges->tlsf;
    const uint32_t bin = xh_find_best_bin(tlsf, size);
    xh_range *before = tlsf->first[bin];
    const uint64_t offset = xh_align_up(xh_range_end(before), alignment);
    const uint64_t padding = offset - xh_range_end(before);
    if (XH_UNLIKELY(padding + size > before->free_size))
        return NULL;
    const uint64_t rest = before->free_size - padding - size;
    xh_tlsf_remove_from(tlsf, before, bin);
    if (XH_LIKELY(padding == 0))
        xh_tlsf_insert_full(tlsf, before);
    else
        xh_tlsf_insert(tlsf, before, padding);
    xh_range *range = xh_link_range(ranges, before, offset, size);
    xh_tlsf_insert(tlsf, range, rest);
    return range;
}

/* General: allocates from any span, or gives null. If no bin is sure to fit, up to `search_limit` free ranges that
 * might are tried one by one. */
xh_range *xh_ranges_allocate(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit);

/* These prefetch the records that freeing a range writes to. */
static XH_ALWAYS_INLINE void xh_prefetch_list_neighbours(const xh_range *range)
{
    XH_PREFETCH(range->next);
    XH_PREFETCH(range->listed_at);
}

static XH_ALWAYS_INLINE void xh_prefetch_neighbours(const xh_range *range)
{
    XH_PREFETCH(range->before);
    XH_PREFETCH(range->after);
    xh_prefetch_list_neighbours(range);
}

/* General: coalesces the range with the free ranges on both sides. */
static XH_ALWAYS_INLINE void xh_ranges_free(xh_ranges *ranges, xh_range *range)
{
    xh_tlsf *tlsf = ranges->tlsf;
    xh_range *before = range->before;
    const uint64_t free_size = before->free_size + range->size + range->free_size;
    xh_tlsf_remove(tlsf, range);
    xh_tlsf_remove(tlsf, before);
    xh_tlsf_insert(tlsf, before, free_size);
    xh_unlink_range(ranges, range);
}

/* Linear: allocates from one span, or gives null. */
xh_range *xh_ranges_allocate_linear(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment, bool from_top);
void xh_ranges_free_linear(xh_ranges *ranges, xh_span *span, xh_range *range);

/* Either algorithm. */
static XH_ALWAYS_INLINE void xh_ranges_free_in(xh_ranges *ranges, xh_span *span, xh_range *range)
{
    if (XH_LIKELY(ranges->algorithm == XH_ALGORITHM_GENERAL))
        xh_ranges_free(ranges, range);
    else
        xh_ranges_free_linear(ranges, span, range);
}

/* Puts `record`, which is in no span, in the place of `range`, which then is in none. */
void xh_range_replace(xh_range *range, xh_range *record);

/* Two ranges change places: span, offset, size and neighbours. */
void xh_range_swap(xh_range *a, xh_range *b);

#endif
