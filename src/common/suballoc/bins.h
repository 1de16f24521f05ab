/* Taken ranges, listed by the size of the gap that follows each. This is two-level segregated fit (Masmano, Ripoll,
 * Crespo and Real, 2004), except that a gap has no record of its own. So there are no cases to tell apart when gaps
 * merge or split, and no branch to guess wrongly. */
#ifndef XH_COMMON_BINS_H
#define XH_COMMON_BINS_H

#include "common/util/arithmetic.h"

typedef struct xh_span xh_span;
typedef struct xh_range xh_range;

/* The start of a record of the owner's, whose other bytes this layer never touches. One cache line. */
struct xh_range {
    uint64_t offset;
    uint64_t size;
    uint64_t gap;     /* the free bytes from its end to the next range; 0 in a linear span, which lists nothing */
    xh_range *before; /* neighbours by address */
    xh_range *after;
    xh_range **listed_at; /* the pointer to it in its bin */
    xh_range *next;       /* in its bin, or among the spare records */
    union {
        xh_span *span;   /* a new range has that of the one before it */
        void *user_data; /* for an owner with one span */
    };
};

enum {
    XH_BIN_STEP_BITS = 5,
    XH_BIN_WORDS = 31, /* sizes under 2^64 reach step 1919, and rounding up reaches 1920 */
    XH_BIN_COUNT = XH_BIN_WORDS * 64,
    XH_SLIVER_SHARE = 4,          /* a gap is a sliver up to this share of the range beside it */
    XH_SLIVER_BIN = XH_BIN_COUNT, /* gaps of any size that searches pass by; its bits mean nothing */
};

typedef struct xh_bins {
    xh_range end; /* ends every list. Its gap is 0, and its links take stores that nothing reads */
    uint64_t filled[XH_BIN_WORDS + 1];
    xh_range *first[XH_BIN_COUNT + 1]; /* bin 0 stays empty: ranges with no gap only point at it */
} xh_bins;

static inline uint64_t xh_range_end(const xh_range *range)
{
    return range->offset + range->size;
}

static inline uint32_t xh_bin_holding(uint64_t gap)
{
    return xh_size_step(gap, XH_BIN_STEP_BITS);
}

static XH_ALWAYS_INLINE void xh_push_gap(xh_bins *bins, xh_range *range, uint64_t gap, uint32_t bin)
{
    xh_range *first = bins->first[bin];
    first->listed_at = &range->next;
    range->gap = gap;
    range->next = first;
    range->listed_at = &bins->first[bin];
    bins->first[bin] = range;
    bins->first[0] = &bins->end;
}

static XH_ALWAYS_INLINE void xh_list_gap_in(xh_bins *bins, xh_range *range, uint64_t gap, uint32_t bin)
{
    xh_push_gap(bins, range, gap, bin);
    bins->filled[bin / 64] |= UINT64_C(1) << (bin % 64);
}

/* Gives a range that is in no bin its gap. */
static XH_ALWAYS_INLINE void xh_list_gap(xh_bins *bins, xh_range *range, uint64_t gap)
{
    xh_list_gap_in(bins, range, gap, xh_bin_holding(gap));
}

/* The same, but a gap of up to `max_sliver` is set aside until it merges with another. */
static XH_ALWAYS_INLINE void xh_list_gap_or_sliver(xh_bins *bins, xh_range *range, uint64_t gap, uint64_t max_sliver)
{
    const uint32_t sliver_bin = XH_SLIVER_BIN & (0U - (gap - 1 < max_sliver));
    xh_list_gap_in(bins, range, gap, (uint32_t)xh_max(xh_bin_holding(gap), sliver_bin));
}

/* The same for a sliver or a gap of 0, with no branch between them. */
static XH_ALWAYS_INLINE void xh_list_sliver(xh_bins *bins, xh_range *range, uint64_t gap)
{
    xh_push_gap(bins, range, gap, XH_SLIVER_BIN & (0U - (gap != 0)));
}

/* The same for a gap of 0. */
static XH_ALWAYS_INLINE void xh_list_no_gap(xh_bins *bins, xh_range *range)
{
    range->gap = 0;
    range->next = &bins->end;
    range->listed_at = &bins->first[0];
}

/* `bin` is the one that it is the first of, or else 0. */
static XH_ALWAYS_INLINE void xh_unlist_from(xh_bins *bins, const xh_range *range, uint64_t bin)
{
    xh_range *next = range->next;
    xh_range **listed_at = range->listed_at;
    *listed_at = next;
    next->listed_at = listed_at;
    bins->filled[bin / 64] &= ~((uint64_t)(next == &bins->end) << (bin % 64));
}

static XH_ALWAYS_INLINE void xh_unlist_gap(xh_bins *bins, const xh_range *range)
{
    const uint64_t bin = ((uintptr_t)range->listed_at - (uintptr_t)bins->first) / sizeof(xh_range *);
    xh_unlist_from(bins, range, bin & (0 - (uint64_t)(bin < XH_BIN_COUNT)));
}

/* The first filled bin from `bin` on, or 0. `bin` is not 0, whose bit means nothing. */
static XH_ALWAYS_INLINE uint32_t xh_find_filled_bin(const xh_bins *bins, uint32_t bin)
{
    const uint64_t same_word = bins->filled[bin / 64] >> (bin % 64);
    if (XH_LIKELY(same_word != 0))
        return bin + xh_lowest_bit(same_word);
    for (uint32_t word = bin / 64 + 1; word < XH_BIN_WORDS; word++) {
        if (bins->filled[word] != 0)
            return word * 64 + xh_lowest_bit(bins->filled[word]);
    }
    return 0;
}

/* The bin whose first gap fits a size best, or 0. The size's own bin counts if its first gap is large enough: sizes
 * repeat, and the hole that one left is the best fit for the next. That is a toss-up, so it takes no branch. */
static XH_ALWAYS_INLINE uint32_t xh_find_best_bin(const xh_bins *bins, uint64_t size)
{
    const uint32_t own_bin = xh_bin_holding(size);
    return xh_find_filled_bin(bins, own_bin + (bins->first[own_bin]->gap < size));
}

#endif
