/* Sub-allocation, with no thought of devices or threads: spans of address space, cut into ranges. */
#ifndef XH_COMMON_RANGES_H
#define XH_COMMON_RANGES_H

#include "common/arithmetic.h"
#include "crossheap/virtual.h"

typedef struct xh_span xh_span;
typedef struct xh_range xh_range;

/* The start of a record of the owner's, whose other bytes this layer never touches. */
struct xh_range {
    uint64_t offset;
    uint64_t size;
    xh_range *before; /* neighbours by address */
    xh_range *after;
    xh_range **listed_at; /* the pointer to it in a list of free ranges; null while it is taken */
    union {
        xh_range *next; /* in whichever list holds it */
        void *user_data;
    };
    xh_span *span;
};

/* Its ranges stand in address order between two empty, taken ones. A linear span lists only taken ranges. */
struct xh_span {
    xh_range head;
    xh_range tail;    /* its offset is the size of the span */
    xh_range *newest; /* linear: the last range taken from below, or the head */
    xh_range *top;    /* linear: the last range taken from the top, or the tail */
    uint64_t taken_count;
};

enum {
    XH_BIN_STEP_BITS = 5,
    XH_BIN_WORDS = 31, /* sizes under 2^64 reach step 1919, and rounding up reaches 1920 */
    XH_BIN_COUNT = XH_BIN_WORDS * 64,
    XH_QUICK_SEARCH = 16, /* as a limit of xh_ranges_take: constant time */
};

typedef struct xh_record_chunk xh_record_chunk;

/* For XH_ALGORITHM_GENERAL this is two-level segregated fit (Masmano, Ripoll, Crespo and Real, 2004) with one set of
 * bins for all spans, so the time does not grow with their number. */
typedef struct xh_ranges {
    xh_algorithm algorithm;
    uint32_t used_words; /* bit i: filled_bins[i] may not be 0. A search clears the bits that it finds stale */
    xh_range *spare_records;
    size_t spare_count;
    size_t record_size;
    size_t record_count;
    xh_record_chunk *chunks;
    const xh_host_allocator *host;
    uint64_t filled_bins[XH_BIN_WORDS];
    xh_range *bins[XH_BIN_COUNT]; /* last, and not set until there are records: an unused pool never touches them */
} xh_ranges;

static inline bool xh_range_is_free(const xh_range *range)
{
    return range->listed_at != NULL;
}

static inline uint64_t xh_span_size(const xh_span *span)
{
    return span->tail.offset;
}

/* The taken range that follows `range` by address, or null. Start from &span->head. */
static inline xh_range *xh_next_taken(const xh_range *range)
{
    xh_range *next = range->after;
    if (xh_range_is_free(next))
        next = next->after;
    return next->after != NULL ? next : NULL;
}

/* `ranges` must be zeroed up to its bins. Fresh records are zeroed; reused ones keep the owner's bytes. */
void xh_ranges_init(xh_ranges *ranges, xh_algorithm algorithm, size_t record_size, const xh_host_allocator *host);

/* Frees all records. Spans that are still in it are forgotten, and it can be used again. */
void xh_ranges_clear(xh_ranges *ranges);

bool xh_ranges_add_records(xh_ranges *ranges);

/* Every call below that adds or takes needs this first; it is the only one that allocates, and false if that failed. */
static inline bool xh_ranges_prepare(xh_ranges *ranges)
{
    return XH_LIKELY(ranges->spare_count >= 3) || xh_ranges_add_records(ranges);
}

/* A record that is in no span, and its return. */
xh_range *xh_ranges_take_record(xh_ranges *ranges);
void xh_ranges_give_record(xh_ranges *ranges, xh_range *record);

void xh_ranges_add_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* Adds a span as one taken range. Once that is given back, remove the span at once. */
xh_range *xh_ranges_add_taken_span(xh_ranges *ranges, xh_span *span, uint64_t size);

/* The span must have no taken range. */
void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span);

/* General: takes from any span, or gives null. If no bin is sure to fit, up to `search_limit` free ranges that might
 * are tried one by one. */
xh_range *xh_ranges_take(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit);

/* General: takes [offset, offset + size), which must lie within the free range `gap`. */
xh_range *xh_ranges_take_at(xh_ranges *ranges, xh_range *gap, uint64_t offset, uint64_t size);

/* Linear: takes from one span, or gives null. */
xh_range *xh_ranges_take_linear(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment, bool from_top);

void xh_ranges_give(xh_ranges *ranges, xh_range *range);

/* Puts `record`, which is in no span, in the place of the taken `range`, which then is in none. */
void xh_range_replace(xh_range *range, xh_range *record);

/* Two taken ranges change places: span, offset, size and neighbours. */
void xh_range_swap(xh_range *a, xh_range *b);

/* For tests: null, or the invariant that the span or the bins break. */
const char *xh_ranges_check(const xh_ranges *ranges, const xh_span *span);

#endif
