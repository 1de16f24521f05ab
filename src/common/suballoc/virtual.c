#include "common/suballoc/virtual.h"

#include "common/util/error.h"
#include "common/util/host.h"
#include "common/util/version.h"

/* With so many ranges, a record has probably left the processor's own caches by the time that it is freed. */
#define MIN_RANGES_FOR_QUEUE 4096

xh_result xh_create_virtual_versioned(uint32_t header_version, const xh_virtual_desc *desc, xh_virtual **space)
{
    if (space == NULL)
        return XH_FAIL_NULL("space");
    *space = NULL;
    if (xh_check_version(header_version) != XH_OK)
        return XH_ERROR_VERSION_MISMATCH;
    if (desc == NULL)
        return XH_FAIL_NULL("desc");
    if (desc->size == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.size is 0");
    if (desc->size > XH_MAX_SIZE)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "desc.size is %" PRIu64 ", above 2^63", desc->size);
    if ((uint32_t)desc->algorithm > XH_ALGORITHM_LINEAR)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.algorithm has the unknown value %d", (int)desc->algorithm);
    xh_host_allocator host;
    const xh_result result = xh_resolve_host(&desc->host, &host);
    if (result != XH_OK)
        return result;

    xh_virtual *created = xh_host_allocate(&host, sizeof *created);
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    created->host = host;
    created->single_threaded = desc->single_threaded;
    xh_ranges_init(&created->ranges, desc->algorithm, sizeof(xh_virtual_range), &created->host);
    if (!xh_ranges_prepare(&created->ranges)) {
        xh_destroy_virtual(created);
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    }
    xh_ranges_add_span(&created->ranges, &created->span, desc->size);
    *space = created;
    return XH_OK;
}

void xh_destroy_virtual(xh_virtual *space)
{
    if (space == NULL)
        return;
    const xh_host_allocator host = space->host;
    xh_ranges_clear(&space->ranges);
    xh_host_free(&host, space);
}

static XH_NEVER_INLINE xh_result reject_request(const xh_virtual *space, const xh_virtual_request *request)
{
    if (space == NULL || request == NULL)
        return XH_FAIL_NULL(space == NULL ? "space" : "request");
    if (request->size == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "request.size is 0");
    if (!xh_is_power_of_two_or_zero(request->alignment))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "request.alignment is %" PRIu64 ", not a power of two",
                       request->alignment);
    if (request->size > xh_span_size(&space->span))
        return XH_FAIL(XH_ERROR_TOO_LARGE, "request.size is %" PRIu64 ", and the whole space has %" PRIu64,
                       request->size, xh_span_size(&space->span));
    return XH_FAIL(XH_ERROR_CONFLICT, "request.from_top needs XH_ALGORITHM_LINEAR");
}

static XH_ALWAYS_INLINE bool is_valid_request(const xh_virtual *space, const xh_virtual_request *request)
{
    return space != NULL && request != NULL && request->size - 1 < xh_span_size(&space->span) &&
           xh_is_power_of_two_or_zero(request->alignment) &&
           (!request->from_top || space->ranges.algorithm == XH_ALGORITHM_LINEAR);
}

static XH_ALWAYS_INLINE void free_locked(xh_virtual *space, xh_range *range)
{
    space->allocated_units -= range->size;
    xh_ranges_free_in(&space->ranges, &space->span, range);
}

static void drain_queue_locked(xh_virtual *space)
{
    for (uint32_t i = 0; i < XH_FREE_QUEUE_LENGTH; i++) {
        if (space->free_queue[i] != NULL)
            free_locked(space, space->free_queue[i]);
        space->free_queue[i] = NULL;
    }
}

void xh_settle_and_lock_virtual(xh_virtual *space)
{
    xh_lock_virtual(space);
    drain_queue_locked(space);
}

static XH_ALWAYS_INLINE void hand_out_locked(xh_virtual *space, xh_range *found, const xh_virtual_request *request,
                                             xh_virtual_range **range, uint64_t *offset)
{
    found->user_data = request->user_data;
    space->allocated_units += found->size;
    *range = (xh_virtual_range *)found;
    if (offset != NULL)
        *offset = found->offset;
}

static xh_range *allocate_lowest_locked(xh_virtual *space, uint64_t size, uint64_t alignment)
{
    drain_queue_locked(space);
    for (xh_range *before = &space->span.head; before != &space->span.tail; before = before->after) {
        const uint64_t offset = xh_align_up(xh_range_end(before), alignment);
        if (xh_range_fits(offset - xh_range_end(before), size, before->free_size))
            return xh_ranges_allocate_at(&space->ranges, before, offset, size);
    }
    return NULL;
}

static xh_range *allocate_locked(xh_virtual *space, const xh_virtual_request *request, size_t search_limit)
{
    const uint64_t alignment = xh_max(request->alignment, 1);
    if (request->lowest && space->ranges.algorithm == XH_ALGORITHM_GENERAL)
        return allocate_lowest_locked(space, request->size, alignment);
    return space->ranges.algorithm == XH_ALGORITHM_GENERAL
               ? xh_ranges_allocate(&space->ranges, request->size, alignment, search_limit)
               : xh_ranges_allocate_linear(&space->ranges, &space->span, request->size, alignment, request->from_top);
}

static XH_NEVER_INLINE xh_result allocate_slowly(xh_virtual *space, const xh_virtual_request *request,
                                                 xh_virtual_range **range, uint64_t *offset)
{
    *range = NULL;
    if (!is_valid_request(space, request))
        return reject_request(space, request);
    xh_lock_virtual(space);
    const bool has_record = xh_ranges_prepare(&space->ranges);
    xh_range *found = has_record ? allocate_locked(space, request, XH_SHORT_SEARCH) : NULL;
    if (has_record && found == NULL) {
        /* Before the search that tries every free range, since the one that fits may still be in the queue. */
        drain_queue_locked(space);
        found = allocate_locked(space, request, SIZE_MAX);
    }
    if (found != NULL)
        hand_out_locked(space, found, request, range, offset);
    xh_unlock_virtual(space);
    if (found != NULL || !has_record)
        return has_record ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
    return XH_FAIL(XH_ERROR_NO_SPACE, "no free range holds request.size %" PRIu64 " at alignment %" PRIu64,
                   request->size, request->alignment);
}

xh_result xh_virtual_allocate(xh_virtual *space, const xh_virtual_request *request, xh_virtual_range **range,
                              uint64_t *offset)
{
    if (XH_UNLIKELY(range == NULL))
        return XH_FAIL_NULL("range");
    /* The usual case: the first free range that is tried will do. */
    if (XH_LIKELY(is_valid_request(space, request) && space->ranges.algorithm == XH_ALGORITHM_GENERAL &&
                  !request->lowest && (space->single_threaded || xh_try_lock(&space->lock)))) {
        xh_range *found = XH_LIKELY(space->ranges.spare_records != NULL)
                              ? xh_ranges_allocate_first(&space->ranges, request->size, xh_max(request->alignment, 1))
                              : NULL;
        if (XH_LIKELY(found != NULL))
            hand_out_locked(space, found, request, range, offset);
        xh_unlock_virtual(space);
        if (XH_LIKELY(found != NULL))
            return XH_OK;
    }
    return allocate_slowly(space, request, range, offset);
}

/* Queues a range, and gives the one whose turn has come, or null. Each step fetches what the next will touch. */
static XH_ALWAYS_INLINE xh_range *queue_free_locked(xh_virtual *space, xh_range *range)
{
    const uint32_t oldest = space->oldest_in_queue;
    xh_range *due = space->free_queue[oldest];
    space->free_queue[oldest] = range;
    space->oldest_in_queue = (oldest + 1) % XH_FREE_QUEUE_LENGTH;
    XH_PREFETCH(range);
    const xh_range *halfway = space->free_queue[(oldest + 5) % XH_FREE_QUEUE_LENGTH];
    if (halfway != NULL)
        xh_prefetch_neighbours(halfway);
    const xh_range *nearly_due = space->free_queue[(oldest + 2) % XH_FREE_QUEUE_LENGTH];
    if (nearly_due != NULL)
        xh_prefetch_list_neighbours(nearly_due->before);
    return due;
}

static XH_NEVER_INLINE void drain_queue_and_unlock(xh_virtual *space)
{
    drain_queue_locked(space);
    xh_unlock_virtual(space);
}

/* The general algorithm. Its one call comes last, so that it saves no registers. */
static XH_ALWAYS_INLINE void free_and_unlock(xh_virtual *space, xh_range *range)
{
    const size_t count = space->ranges.used_records;
    xh_range *due = count >= MIN_RANGES_FOR_QUEUE ? queue_free_locked(space, range) : range;
    if (XH_LIKELY(due != NULL)) {
        space->allocated_units -= due->size;
        xh_ranges_free(&space->ranges, due);
    }
    /* The queue goes out of use here, and a range that stayed in it would never be coalesced. */
    if (XH_UNLIKELY(count == MIN_RANGES_FOR_QUEUE && due != NULL))
        drain_queue_and_unlock(space);
    else
        xh_unlock_virtual(space);
}

static XH_NEVER_INLINE void free_slowly(xh_virtual *space, xh_range *range)
{
    xh_lock_virtual(space);
    if (space->ranges.algorithm == XH_ALGORITHM_GENERAL) {
        free_and_unlock(space, range);
    } else {
        free_locked(space, range);
        xh_unlock_virtual(space);
    }
}

void xh_virtual_free(xh_virtual *space, xh_virtual_range *range)
{
    if (XH_UNLIKELY(space == NULL))
        return;
    if (XH_UNLIKELY(range == NULL))
        return;
    if (XH_LIKELY(space->ranges.algorithm == XH_ALGORITHM_GENERAL &&
                  (space->single_threaded || xh_try_lock(&space->lock))))
        free_and_unlock(space, &range->range);
    else
        free_slowly(space, &range->range);
}

void xh_virtual_reset(xh_virtual *space)
{
    if (space == NULL)
        return;
    xh_settle_and_lock_virtual(space);
    while (!xh_span_is_empty(&space->span))
        free_locked(space, space->span.head.after);
    xh_unlock_virtual(space);
}

xh_virtual_info xh_virtual_get_info(const xh_virtual_range *range)
{
    if (range == NULL)
        return (xh_virtual_info){0};
    return (xh_virtual_info){range->range.offset, range->range.size, range->range.user_data};
}

void xh_virtual_set_user_data(xh_virtual *space, xh_virtual_range *range, void *user_data)
{
    if (space == NULL || range == NULL)
        return;
    xh_lock_virtual(space);
    range->range.user_data = user_data;
    xh_unlock_virtual(space);
}

xh_counts xh_virtual_get_counts(xh_virtual *space)
{
    if (space == NULL)
        return (xh_counts){0};
    xh_settle_and_lock_virtual(space);
    const xh_counts counts = {1, xh_span_size(&space->span), space->ranges.used_records, space->allocated_units};
    xh_unlock_virtual(space);
    return counts;
}
