/* The uploader's staging memory: pages that are created as needed, and the ranges taken from them. Each range is freed
 * on its own, so a slow writer keeps only its own bytes. The uploader's mutex guards all of it. */
#ifndef XH_COMMON_UPLOAD_STAGING_MEMORY_H
#define XH_COMMON_UPLOAD_STAGING_MEMORY_H

#include "common/queue/queue.h"
#include "crossheap/virtual.h"

typedef struct xh_staging_page xh_staging_page;
struct xh_staging_page {
    /* Fixed at creation. */
    xh_allocation *buffer;
    uint8_t *data;
    uint64_t size;
    bool is_readback;
    bool is_coherent;
    bool streams; /* write it past the CPU's caches */

    xh_virtual *space;
    uint64_t used_bytes;
    uint64_t last_batch; /* the serial of the last one that used it; 0 if none has */
    xh_staging_page *next;
};

typedef struct xh_staging_range xh_staging_range;
struct xh_staging_range {
    xh_staging_page *page;
    xh_virtual_range *handle;
    uint64_t size;   /* that is taken from the page */
    uint64_t offset; /* of the bytes that the chunk uses, within those */
    uint64_t length;
    xh_ticket ticket; /* once it is submitted */
    xh_atomic_u32 is_undelivered;
    bool is_lent;    /* to the caller, so that freeing it only sets is_retired */
    bool is_retired; /* the loan alone keeps it */
    xh_staging_range *next;
};

typedef struct xh_range_list {
    xh_staging_range *first;
    xh_staging_range *last;
} xh_range_list;

typedef struct xh_staging_memory {
    xh_allocator *allocator;
    uint64_t alignment;
    xh_staging_page *pages;
    xh_staging_page *current[2]; /* that served last, by is_readback */
    uint64_t page_bytes;         /* with those being created */
    uint64_t used_bytes;
    uint64_t submitted_bytes; /* of those */
    xh_staging_range *spare_ranges;
} xh_staging_memory;

static inline uint8_t *xh_range_data(const xh_staging_range *range)
{
    return range->page->data + range->offset;
}

/* These two call the driver, and so run without the mutex. */
xh_result xh_create_staging_page(xh_allocator *allocator, uint64_t size, bool is_readback, xh_staging_page **page);
void xh_destroy_staging_pages(const xh_allocator *allocator, xh_staging_page *first);

/* Takes empty pages out until there are no more than `target` bytes, and gives them as a list. */
xh_staging_page *xh_evict_staging_pages(xh_staging_memory *memory, uint64_t target);

/* The same for the empty pages that no batch has ever used. */
xh_staging_page *xh_evict_unused_pages(xh_staging_memory *memory);

/* Takes `size` bytes, a multiple of the alignment, from a page, or from any if that is null. XH_ERROR_NO_SPACE sets no
 * message. */
xh_result xh_take_staging_range(xh_staging_memory *memory, xh_staging_page *page, uint64_t size, bool is_readback,
                                xh_staging_range **range);
void xh_free_staging_range(xh_staging_memory *memory, xh_staging_range *range);

void xh_return_lent_range(xh_staging_memory *memory, xh_staging_range *range);

void xh_append_range(xh_range_list *list, xh_staging_range *range);

/* Moves ranges to the end of a queue's list of those in flight. */
void xh_submit_ranges(xh_staging_memory *memory, xh_range_list *in_flight, xh_range_list *ranges, xh_ticket ticket);

/* Frees the ranges at the front of such a list that the GPU and the CPU have finished with. */
void xh_reclaim_ranges(xh_staging_memory *memory, xh_range_list *in_flight);

/* Frees the ranges of a batch that will never be submitted. */
void xh_drop_ranges(xh_staging_memory *memory, xh_range_list *ranges);

/* No range may be taken. */
void xh_destroy_staging_memory(xh_staging_memory *memory);

#endif
