/* The free lists of TLSF, the two-level segregated fit of Masmano, Ripoll, Crespo and Real (2004).
 *
 * One thing differs from the paper: a free range has no record of its own. Each allocated range stores the size of the
 * free range that follows it, and stands in the free list for that size. Splitting and coalescing then have no special
 * cases, and so no branches to mispredict. */
#ifndef XH_COMMON_TLSF_H
#define XH_COMMON_TLSF_H

#include "common/util/arithmetic.h"

typedef struct xh_span xh_span;
typedef struct xh_range xh_range;

/* An allocated range. It is the first cache line of the owner's record, whose other bytes this layer never touches. */
struct xh_range {
    uint64_t offset;
    uint64_t size;
    uint64_t free_size; /* of the free range after it. Always 0 in a linear span, which has no free lists */
    xh_range *before;   /* neighbours by address */
    xh_range *after;
    xh_range **listed_at; /* the pointer to it in its free list */
    xh_range *next;       /* in its free list, or among the spare records */
    union {
        xh_span *span;   /* a new range inherits it from the one before */
        void *user_data; /* for an owner with one span */
    };
};

enum {
    XH_BIN_STEP_BITS = 5, /* the second level: 32 bins for each power of two */
    XH_BIN_WORDS = 31,    /* sizes under 2^64 reach bin 1919, and rounding up reaches 1920 */
    XH_BIN_COUNT = XH_BIN_WORDS * 64,
};

/* One free list for each bin of sizes. */
typedef struct xh_tlsf {
    xh_range end;                  /* ends every list. Its free_size is 0, and nothing reads its links */
    uint64_t filled[XH_BIN_WORDS]; /* a bit for each list that is not empty; that of bin 0 means nothing */
    xh_range *first[XH_BIN_COUNT]; /* bin 0 stays empty: ranges with nothing free after them only point at it */
} xh_tlsf;

static inline uint64_t xh_range_end(const xh_range *range)
{
    return range->offset + range->size;
}

static inline uint32_t xh_bin_of(uint64_t size)
{
    return xh_size_step(size, XH_BIN_STEP_BITS);
}

/* Sets the free size of a range that is in no list, and lists it. */
static XH_ALWAYS_INLINE void xh_tlsf_insert(xh_tlsf *tlsf, xh_range *range, uint64_t free_size)
{
    const uint32_t bin = xh_bin_of(free_size);
    xh_range *first = tlsf->first[bin];
    first->listed_at = &range->next;
    range->free_size = free_size;
    range->next = first;
    range->listed_at = &tlsf->first[bin];
    tlsf->first[bin] = range;
    tlsf->first[0] = &tlsf->end;
    tlsf->filled[bin / 64] |= UINT64_C(1) << (bin % 64);
}

/* The same for a free size of 0. */
static XH_ALWAYS_INLINE void xh_tlsf_insert_full(xh_tlsf *tlsf, xh_range *range)
{
    range->free_size = 0;
    range->next = &tlsf->end;
    range->listed_at = &tlsf->first[0];
}

/* `bin` is the one whose list starts with the range, or 0 if it is not the first of any. */
static XH_ALWAYS_INLINE void xh_tlsf_remove_from(xh_tlsf *tlsf, const xh_range *range, uint64_t bin)
{
    xh_range *next = range->next;
    xh_range **listed_at = range->listed_at;
    *listed_at = next;
    next->listed_at = listed_at;
    tlsf->filled[bin / 64] &= ~((uint64_t)(next == &tlsf->end) << (bin % 64));
}

static XH_ALWAYS_INLINE void xh_tlsf_remove(xh_tlsf *tlsf, const xh_range *range)
{
    const uint64_t bin = ((uintptr_t)range->listed_at - (uintptr_t)tlsf->first) / sizeof(xh_range *);
    xh_tlsf_remove_from(tlsf, range, bin & (0 - (uint64_t)(bin < XH_BIN_COUNT)));
}

/* The first bin from `bin` on whose list is not empty, or 0. `bin` is not 0. */
static XH_ALWAYS_INLINE uint32_t xh_find_filled_bin(const xh_tlsf *tlsf, uint32_t bin)
{
    const uint64_t rest_of_word = tlsf->filled[bin / 64] >> (bin % 64);
    if (XH_LIKELY(rest_of_word != 0))
        return bin + xh_lowest_bit(rest_of_word);
    for (uint32_t word = bin / 64 + 1; word < XH_BIN_WORDS; word++) {
        if (tlsf->filled[word] != 0)
            return word * 64 + xh_lowest_bit(tlsf->filled[word]);
    }
    return 0;
}

/* The bin whose first free range fits a size best, or 0. The size's own bin counts if its first range is large enough,
 * because sizes repeat: the range that one resource left is the best fit for the next. */
static XH_ALWAYS_INLINE uint32_t xh_find_best_bin(const xh_tlsf *tlsf, uint64_t size)
{
    const uint32_t own_bin = xh_bin_of(size);
    return xh_find_filled_bin(tlsf, own_bin + (tlsf->first[own_bin]->free_size < size));
}

#endif
