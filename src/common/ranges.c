#include "common/ranges.h"

#include <string.h>

#include "common/host.h"

enum {
    MIN_CHUNK_RECORDS = 32,
    MAX_CHUNK_RECORDS = 512, /* keeps the pause of one allocation short */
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
    ranges->host = host;
}

void xh_ranges_clear(xh_ranges *ranges)
{
    while (ranges->chunks != NULL) {
        xh_record_chunk *chunk = ranges->chunks;
        ranges->chunks = chunk->next;
        xh_host_free(ranges->host, chunk);
    }
    ranges->spare_records = NULL;
    ranges->spare_count = 0;
    ranges->record_count = 0;
    ranges->used_words = 0;
    memset(ranges->filled_bins, 0, sizeof ranges->filled_bins);
}

xh_range *xh_ranges_take_record(xh_ranges *ranges)
{
    xh_range *record = ranges->spare_records;
    ranges->spare_records = record->next;
    ranges->spare_count--;
    return record;
}

void xh_ranges_give_record(xh_ranges *ranges, xh_range *record)
{
    record->next = ranges->spare_records;
    ranges->spare_records = record;
    ranges->spare_count++;
}

bool xh_ranges_add_records(xh_ranges *ranges)
{
    const size_t count = (size_t)xh_min(xh_max(ranges->record_count, MIN_CHUNK_RECORDS), MAX_CHUNK_RECORDS);
    xh_record_chunk *chunk = xh_host_allocate(ranges->host, sizeof *chunk + (count + 1) * ranges->record_size);
    if (chunk == NULL)
        return false;
    if (ranges->chunks == NULL)
        memset(ranges->bins, 0, sizeof ranges->bins);
    chunk->next = ranges->chunks;
    ranges->chunks = chunk;
    ranges->record_count += count;
    const uintptr_t end_of_header = (uintptr_t)(chunk + 1);
    char *records = (char *)(chunk + 1) + (xh_align_up(end_of_header, ranges->record_size) - end_of_header);
    for (size_t i = count; i-- > 0;)
        xh_ranges_give_record(ranges, (xh_range *)(records + i * ranges->record_size));
    return true;
}

static uint32_t bin_holding(uint64_t size)
{
    return xh_size_step(size, XH_BIN_STEP_BITS);
}

/* The first bin whose every range has at least this size. */
static uint32_t bin_promising(uint64_t size)
{
    return bin_holding(size - 1) + 1;
}

static XH_ALWAYS_INLINE void list_free(xh_ranges *ranges, xh_range *range)
{
    const uint32_t bin = bin_holding(range->size);
    xh_range *first = ranges->bins[bin];
    /* With no first range the store goes to this one and is overwritten, which saves a branch that is hard to guess. */
    (first != NULL ? first : range)->listed_at = &range->next;
    range->next = first;
    range->listed_at = &ranges->bins[bin];
    ranges->bins[bin] = range;
    ranges->filled_bins[bin / 64] |= UINT64_C(1) << (bin % 64);
    ranges->used_words |= 1U << (bin / 64);
}

static XH_ALWAYS_INLINE void unlist_from(xh_ranges *ranges, xh_range *range, uint32_t bin)
{
    xh_range *next = range->next;
    *range->listed_at = next;
    (next != NULL ? next : range)->listed_at = range->listed_at;
    ranges->filled_bins[bin / 64] ^= (uint64_t)(ranges->bins[bin] == NULL) << (bin % 64);
}

static XH_ALWAYS_INLINE void unlist_free(xh_ranges *ranges, xh_range *range)
{
    unlist_from(ranges, range, bin_holding(range->size));
}

/* The first filled bin from `bin` on, or XH_BIN_COUNT. */
static XH_ALWAYS_INLINE uint32_t find_filled_bin(xh_ranges *ranges, uint32_t bin)
{
    const uint64_t near = ranges->filled_bins[bin / 64] >> (bin % 64);
    if (XH_LIKELY(near != 0))
        return bin + xh_lowest_bit(near);
    for (uint32_t later_words = ranges->used_words & (~1U << (bin / 64)); later_words != 0;
         later_words &= later_words - 1) {
        const uint32_t word = xh_lowest_bit(later_words);
        if (ranges->filled_bins[word] != 0)
            return word * 64 + xh_lowest_bit(ranges->filled_bins[word]);
        ranges->used_words &= ~(1U << word);
    }
    return XH_BIN_COUNT;
}

static XH_ALWAYS_INLINE xh_range *insert_after(xh_ranges *ranges, xh_range *before, uint64_t offset, uint64_t size)
{
    xh_range *range = xh_ranges_take_record(ranges);
    range->offset = offset;
    range->size = size;
    range->before = before;
    range->after = before->after;
    range->listed_at = NULL;
    range->span = before->span;
    before->after->before = range;
    before->after = range;
    return range;
}

static XH_ALWAYS_INLINE void discard(xh_ranges *ranges, xh_range *range)
{
    range->before->after = range->after;
    range->after->before = range->before;
    xh_ranges_give_record(ranges, range);
}

static void start_span(xh_span *span, uint64_t size)
{
    span->head = (xh_range){.after = &span->tail, .span = span};
    span->tail = (xh_range){.offset = size, .before = &span->head, .span = span};
    span->newest = &span->head;
    span->top = &span->tail;
    span->taken_count = 0;
}

void xh_ranges_add_span(xh_ranges *ranges, xh_span *span, uint64_t size)
{
    start_span(span, size);
    if (ranges->algorithm == XH_ALGORITHM_GENERAL)
        list_free(ranges, insert_after(ranges, &span->head, 0, size));
}

xh_range *xh_ranges_add_taken_span(xh_ranges *ranges, xh_span *span, uint64_t size)
{
    start_span(span, size);
    span->taken_count = 1;
    return insert_after(ranges, &span->head, 0, size);
}

void xh_ranges_remove_span(xh_ranges *ranges, xh_span *span)
{
    xh_range *whole = span->head.after;
    if (xh_range_is_free(whole)) {
        unlist_free(ranges, whole);
        discard(ranges, whole);
    }
}

/* Cuts an unlisted free range down to its first `size` bytes, which are then taken. */
static XH_ALWAYS_INLINE xh_range *take_front(xh_ranges *ranges, xh_range *gap, uint64_t size)
{
    const uint64_t rest = gap->size - size;
    gap->listed_at = NULL;
    gap->size = size;
    gap->span->taken_count++;
    if (rest != 0)
        list_free(ranges, insert_after(ranges, gap, gap->offset + size, rest));
    return gap;
}

xh_range *xh_ranges_take_at(xh_ranges *ranges, xh_range *gap, uint64_t offset, uint64_t size)
{
    unlist_free(ranges, gap);
    if (offset != gap->offset) {
        list_free(ranges, insert_after(ranges, gap->before, gap->offset, offset - gap->offset));
        gap->size -= offset - gap->offset;
        gap->offset = offset;
    }
    return take_front(ranges, gap, size);
}

static bool can_hold(const xh_range *gap, uint64_t size, uint64_t alignment)
{
    return gap != NULL && xh_align_up(gap->offset, alignment) - gap->offset + size <= gap->size;
}

static xh_range *search_gap(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t limit)
{
    const uint32_t sure_bin = find_filled_bin(ranges, bin_promising(size + (alignment - 1)));
    if (sure_bin != XH_BIN_COUNT)
        return ranges->bins[sure_bin];
    for (uint32_t bin = find_filled_bin(ranges, bin_holding(size)); bin != XH_BIN_COUNT;
         bin = find_filled_bin(ranges, bin + 1)) {
        for (xh_range *gap = ranges->bins[bin]; gap != NULL; gap = gap->next) {
            if (can_hold(gap, size, alignment))
                return gap;
            if (--limit == 0)
                return NULL;
        }
    }
    return NULL;
}

/* For a first candidate that is missing or not aligned. */
static XH_NEVER_INLINE xh_range *take_with_care(xh_ranges *ranges, xh_range *gap, uint64_t size, uint64_t alignment,
                                                size_t search_limit)
{
    if (!can_hold(gap, size, alignment))
        gap = search_gap(ranges, size, alignment, search_limit);
    return gap != NULL ? xh_ranges_take_at(ranges, gap, xh_align_up(gap->offset, alignment), size) : NULL;
}

xh_range *xh_ranges_take(xh_ranges *ranges, uint64_t size, uint64_t alignment, size_t search_limit)
{
    /* The size's own bin counts if its first range is large enough: sizes repeat, and the hole that one left is the
     * best fit for the next. That is a toss-up, so it is worked out with no branch. */
    static const xh_range nothing = {0};
    const uint32_t own_bin = bin_holding(size);
    const xh_range *own = ranges->bins[own_bin] != NULL ? ranges->bins[own_bin] : &nothing;
    const uint32_t bin = find_filled_bin(ranges, own_bin + (own->size < size));
    xh_range *gap = XH_LIKELY(bin != XH_BIN_COUNT) ? ranges->bins[bin] : NULL;
    if (XH_UNLIKELY(gap == NULL || (gap->offset & (alignment - 1)) != 0))
        return take_with_care(ranges, gap, size, alignment, search_limit);
    unlist_from(ranges, gap, bin);
    return take_front(ranges, gap, size);
}

static uint64_t end_of(const xh_range *range)
{
    return range->offset + range->size;
}

static xh_range *take_after(xh_ranges *ranges, xh_range *before, uint64_t size, uint64_t alignment)
{
    const uint64_t offset = xh_align_up(end_of(before), alignment);
    return xh_range_fits(offset, size, before->after->offset) ? insert_after(ranges, before, offset, size) : NULL;
}

static xh_range *take_from_top(xh_ranges *ranges, xh_span *span, uint64_t size, uint64_t alignment)
{
    if (size > span->top->offset)
        return NULL;
    const uint64_t offset = xh_align_down(span->top->offset - size, alignment);
    if (offset < end_of(span->top->before))
        return NULL;
    span->top = insert_after(ranges, span->top->before, offset, size);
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
    xh_range *range =
        from_top ? take_from_top(ranges, span, size, alignment) : take_from_below(ranges, span, size, alignment);
    span->taken_count += range != NULL;
    return range;
}

void xh_ranges_give(xh_ranges *ranges, xh_range *range)
{
    xh_range *before = range->before;
    xh_range *after = range->after;
    xh_span *span = range->span;
    span->taken_count--;
    if (ranges->algorithm == XH_ALGORITHM_LINEAR) {
        span->newest = span->newest == range ? before : span->newest;
        span->top = span->top == range ? after : span->top;
        discard(ranges, range);
        return;
    }
    if (xh_range_is_free(before)) {
        unlist_free(ranges, before);
        range->offset = before->offset;
        range->size += before->size;
        discard(ranges, before);
    }
    if (xh_range_is_free(after)) {
        unlist_free(ranges, after);
        range->size += after->size;
        discard(ranges, after);
    }
    list_free(ranges, range);
}

void xh_range_replace(xh_range *range, xh_range *record)
{
    xh_span *span = range->span;
    record->offset = range->offset;
    record->size = range->size;
    record->before = range->before;
    record->after = range->after;
    record->listed_at = NULL;
    record->span = span;
    record->before->after = record;
    record->after->before = record;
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

static const char *check_bins(const xh_ranges *ranges)
{
    for (uint32_t bin = 0; bin < XH_BIN_COUNT; bin++) {
        if ((ranges->bins[bin] != NULL) != ((ranges->filled_bins[bin / 64] >> (bin % 64) & 1) != 0))
            return "a bin's bit is wrong";
        if (ranges->filled_bins[bin / 64] != 0 && (ranges->used_words >> (bin / 64) & 1) == 0)
            return "a word's bit is wrong";
        for (xh_range *const *link = &ranges->bins[bin]; *link != NULL; link = &(*link)->next) {
            if ((*link)->listed_at != link || bin_holding((*link)->size) != bin)
                return "a free range is in the wrong list";
        }
    }
    return NULL;
}

const char *xh_ranges_check(const xh_ranges *ranges, const xh_span *span)
{
    uint64_t taken_count = 0;
    for (const xh_range *range = &span->head; range != &span->tail; range = range->after) {
        const xh_range *after = range->after;
        if (after->before != range || after->span != span)
            return "neighbours disagree";
        if (end_of(range) > after->offset)
            return "ranges overlap";
        if (ranges->algorithm == XH_ALGORITHM_GENERAL && end_of(range) != after->offset)
            return "space is lost";
        if (xh_range_is_free(range) && (xh_range_is_free(after) || *range->listed_at != range))
            return "a free range is not merged, or not listed";
        taken_count += range != &span->head && !xh_range_is_free(range);
    }
    return taken_count != span->taken_count ? "the count of taken ranges is wrong" : check_bins(ranges);
}
