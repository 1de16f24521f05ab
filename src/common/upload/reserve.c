#include "common/upload/reserve.h"

#include "common/upload/batch.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

/* The least size of a page, so that small chunks never take a memory object each. */
#define MIN_PAGE_SIZE (64 * XH_KIB)
/* Another thread's open staging may never close, since it can have been handed to the thread that waits for it. */
#define STAGING_PATIENCE_NS (2 * (uint64_t)XH_NS_PER_SECOND)

/* One thread's search for a range. */
typedef struct search {
    uint64_t size;
    bool is_readback;
    bool can_split;
    xh_result growth;      /* why no page can be created, if the driver has refused one */
    uint64_t refused_size; /* of that page */
    uint64_t deadline_ns;
    uint64_t closed_reservations; /* when patience_ns was set */
    uint64_t patience_ns;
} search;

void xh_wake_sleepers(xh_uploader *uploader)
{
    if (uploader->sleepers != 0)
        xh_condition_wake_all(&uploader->changed);
}

void xh_end_writing(xh_uploader *uploader)
{
    uploader->writers--;
    xh_wake_sleepers(uploader);
}

void xh_list_reservation(xh_reservation *reservation)
{
    xh_uploader *uploader = reservation->uploader;
    reservation->next = uploader->reservations;
    if (reservation->next != NULL)
        reservation->next->previous = reservation;
    uploader->reservations = reservation;
}

void xh_unlist_reservation(xh_reservation *reservation)
{
    xh_uploader *uploader = reservation->uploader;
    *(reservation->previous != NULL ? &reservation->previous->next : &uploader->reservations) = reservation->next;
    if (reservation->next != NULL)
        reservation->next->previous = reservation->previous;
    uploader->closed_reservations++;
    xh_wake_sleepers(uploader);
}

static uint64_t reserved_size(const xh_uploader *uploader, const xh_chunk *chunk)
{
    const uint64_t alignment = uploader->staging.alignment;
    const uint64_t size = xh_align_up(chunk->size, alignment);
    /* A range of all the staging memory starts at 0, and so needs no room to shift. */
    return chunk->needs_thirds ? xh_min(size + 2 * alignment, xh_max(size, uploader->limits.staging_size)) : size;
}

static void reclaim(xh_uploader *uploader)
{
    for (int role = 0; role < XH_ROLE_COUNT; role++) {
        if (uploader->in_flight[role].first != NULL)
            xh_poll_queue(uploader->limits.queues[role]);
        xh_reclaim_ranges(&uploader->staging, &uploader->in_flight[role]);
    }
}

/* Releases the mutex while the driver works. */
static void destroy_pages(xh_uploader *uploader, xh_staging_page *pages)
{
    if (pages == NULL)
        return;
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_staging_pages(uploader->allocator, pages);
    xh_mutex_lock(&uploader->mutex);
}

/* Adds a page, in place of empty ones if need be, and takes the range from it. Releases the mutex meanwhile. */
static xh_result grow(xh_uploader *uploader, search *wanted, uint64_t size, xh_staging_range **range)
{
    xh_staging_memory *memory = &uploader->staging;
    const uint64_t limit = uploader->limits.staging_size;
    xh_staging_page *evicted = xh_evict_staging_pages(memory, limit - xh_min(size, limit));
    memory->page_bytes += size;
    uploader->writers++;
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_staging_pages(uploader->allocator, evicted);
    xh_staging_page *page = NULL;
    wanted->growth = xh_create_staging_page(uploader->allocator, size, wanted->is_readback, &page);
    xh_mutex_lock(&uploader->mutex);
    xh_end_writing(uploader);
    if (wanted->growth != XH_OK) {
        memory->page_bytes -= size;
        wanted->refused_size = size;
        return wanted->growth == XH_ERROR_DEVICE_LOST ? wanted->growth : XH_OK;
    }
    page->next = memory->pages;
    memory->pages = page;
    const xh_result result = xh_take_staging_range(memory, page, wanted->size, wanted->is_readback, range);
    if (result != XH_OK)
        destroy_pages(uploader, xh_evict_unused_pages(memory));
    return result;
}

/* The size of a new page within staging_size, or 0. Large ones come in whole multiples, so that pictures of about one
 * size can share them. */
static uint64_t next_page_size(const xh_uploader *uploader, const search *wanted)
{
    const xh_transfer_limits *limits = &uploader->limits;
    uint64_t kept = uploader->staging.page_bytes;
    for (const xh_staging_page *page = uploader->staging.pages; page != NULL; page = page->next)
        kept -= page->used_bytes == 0 ? page->size : 0;
    const uint64_t left = limits->staging_size - xh_min(kept, limits->staging_size);
    const uint64_t pages = (wanted->size + limits->page_size - 1) / limits->page_size;
    const uint64_t size = xh_min(pages * limits->page_size, left);
    return size >= wanted->size ? size : 0;
}

static bool has_page_for(const xh_uploader *uploader, const search *wanted)
{
    const xh_staging_page *page = uploader->staging.pages;
    while (page != NULL && (page->is_readback != wanted->is_readback || page->size < wanted->size))
        page = page->next;
    return page != NULL;
}

static xh_result wait_for_gpu(xh_uploader *uploader, xh_ticket ticket)
{
    xh_mutex_unlock(&uploader->mutex);
    const xh_result result = xh_wait_ticket(ticket, ticket.queue->settings.timeout_ns);
    xh_mutex_lock(&uploader->mutex);
    return result == XH_OK ? XH_OK : XH_FAIL(result, "waiting for staging memory: %s", xh_last_error());
}

static xh_result sleep_until(xh_uploader *uploader, search *wanted, uint64_t wake_ns)
{
    const uint64_t timeout = xh_main_queue(uploader)->settings.timeout_ns;
    if (wanted->deadline_ns == 0)
        wanted->deadline_ns = xh_deadline_after(timeout);
    if (xh_time_until(wanted->deadline_ns) == 0)
        return XH_FAIL(XH_ERROR_TIMEOUT, "other threads held the staging memory for %" PRIu64 " ns",
                       xh_wait_time(timeout));
    const uint64_t end = xh_min(wanted->deadline_ns, wake_ns);
    uploader->sleepers++;
    xh_condition_wait(&uploader->changed, &uploader->mutex, end == UINT64_MAX ? end : xh_time_until(end));
    uploader->sleepers--;
    return XH_OK;
}

/* A thread with stagings of its own does not wait for other threads' stagings, as they may be waiting for its. */
static bool should_wait_for_stagings(const xh_uploader *uploader, search *wanted)
{
    bool has_foreign = false;
    for (const xh_reservation *each = uploader->reservations; each != NULL; each = each->next) {
        if (each->range != NULL && each->thread == xh_this_thread())
            return false;
        has_foreign |= each->range != NULL;
    }
    if (wanted->patience_ns == 0 || wanted->closed_reservations != uploader->closed_reservations) {
        wanted->closed_reservations = uploader->closed_reservations;
        wanted->patience_ns = xh_deadline_after(STAGING_PATIENCE_NS);
    }
    return has_foreign && xh_time_until(wanted->patience_ns) != 0;
}

static xh_result refuse(const xh_uploader *uploader, uint64_t size, uint64_t used)
{
    const bool could_send = !uploader->is_manual && (xh_has_unsent(uploader) || uploader->reservations == NULL);
    for (int role = 0; role < XH_ROLE_COUNT && could_send; role++) {
        if (xh_check_unasked_submit(uploader->limits.queues[role]) != XH_OK)
            return XH_FAIL(XH_ERROR_CONFLICT, "the staging memory is full, so %s", xh_last_error());
    }
    return XH_FAIL(XH_ERROR_NO_SPACE,
                   "open stagings, captures that are lent out and unsubmitted transfers hold %" PRIu64
                   " bytes of staging_size %" PRIu64 ", and %" PRIu64 " more are needed",
                   used, uploader->limits.staging_size, size);
}

/* When memory is short, the empty pages that do not suit this search make way for one that does. */
static bool give_up_empty_pages(xh_uploader *uploader, search *wanted)
{
    xh_staging_page *empty = xh_evict_staging_pages(&uploader->staging, 0);
    if (empty == NULL)
        return false;
    destroy_pages(uploader, empty);
    wanted->growth = XH_OK;
    return true;
}

/* A page was refused. If memory is only short, a smaller page may fit, and then a smaller chunk. */
static xh_result make_do_with_less(xh_uploader *uploader, search *wanted, xh_staging_range **range)
{
    const uint64_t least = xh_max(wanted->size, MIN_PAGE_SIZE);
    if (wanted->growth == XH_ERROR_OUT_OF_DEVICE_MEMORY) {
        if (give_up_empty_pages(uploader, wanted))
            return XH_OK;
        if (least < wanted->refused_size)
            return grow(uploader, wanted, least, range);
        if (wanted->can_split && wanted->size > MIN_PAGE_SIZE)
            return XH_ERROR_NO_SPACE;
    }
    return XH_FAIL(wanted->growth, "no staging memory: %s", xh_last_error());
}

/* Nothing will free any staging memory by itself. */
static xh_result search_at_standstill(xh_uploader *uploader, search *wanted, xh_staging_range **range)
{
    if (wanted->growth != XH_OK)
        return make_do_with_less(uploader, wanted, range);
    if (wanted->can_split)
        return XH_ERROR_NO_SPACE;
    /* Enough is free, but in the wrong places. The extra page goes once it is empty. */
    if (uploader->staging.used_bytes + wanted->size <= uploader->limits.staging_size)
        return grow(uploader, wanted, xh_max(wanted->size, MIN_PAGE_SIZE), range);
    if (should_wait_for_stagings(uploader, wanted))
        return sleep_until(uploader, wanted, wanted->patience_ns);
    return refuse(uploader, wanted->size, uploader->staging.used_bytes);
}

/* Gives a range, or does one thing that brings one nearer and leaves *range null. */
static xh_result search_once(xh_uploader *uploader, search *wanted, xh_staging_range **range)
{
    xh_staging_memory *memory = &uploader->staging;
    reclaim(uploader);
    xh_send_if_due(uploader);
    xh_staging_page *extra = xh_evict_staging_pages(memory, uploader->limits.staging_size);
    if (extra != NULL) {
        destroy_pages(uploader, extra);
        return XH_OK;
    }
    const xh_result result = xh_take_staging_range(memory, NULL, wanted->size, wanted->is_readback, range);
    if (result != XH_ERROR_NO_SPACE)
        return result;
    const uint64_t page_size = wanted->growth == XH_OK ? next_page_size(uploader, wanted) : 0;
    if (page_size != 0)
        return grow(uploader, wanted, page_size, range);
    if (wanted->growth != XH_OK && wanted->growth != XH_ERROR_OUT_OF_DEVICE_MEMORY && !has_page_for(uploader, wanted))
        return make_do_with_less(uploader, wanted, range);
    const xh_staging_range *oldest = uploader->in_flight[XH_ROLE_COPY].first;
    oldest = oldest != NULL ? oldest : uploader->in_flight[XH_ROLE_MAIN].first;
    if (xh_has_unsent(uploader) && xh_may_send_unasked(uploader) && (oldest == NULL || !xh_has_backlog(uploader)))
        return xh_send_batches(uploader);
    if (oldest != NULL)
        return wait_for_gpu(uploader, oldest->ticket);
    if (uploader->writers != 0)
        return sleep_until(uploader, wanted, UINT64_MAX);
    return search_at_standstill(uploader, wanted, range);
}

xh_result xh_reserve_staging(xh_uploader *uploader, const xh_chunk *chunk, bool can_split, xh_staging_range **range)
{
    search wanted = {.size = reserved_size(uploader, chunk), .is_readback = chunk->is_readback, .can_split = can_split};
    xh_mutex_lock(&uploader->mutex);
    xh_staging_page *current = uploader->staging.current[chunk->is_readback];
    *range = NULL;
    xh_result result = XH_OK;
    if (current != NULL && uploader->staging.page_bytes <= uploader->limits.staging_size)
        result = xh_take_staging_range(&uploader->staging, current, wanted.size, wanted.is_readback, range);
    result = result != XH_ERROR_NO_SPACE ? result : XH_OK;
    while (result == XH_OK && *range == NULL)
        result = search_once(uploader, &wanted, range);
    uploader->writers += result == XH_OK;
    xh_mutex_unlock(&uploader->mutex);
    if (result != XH_OK)
        return result;
    (*range)->length = xh_align_up(chunk->size, uploader->staging.alignment);
    while (chunk->needs_thirds && (*range)->offset % 3 != 0)
        (*range)->offset += uploader->staging.alignment;
    return result;
}

xh_result xh_check_transfer_fits(xh_uploader *uploader, const xh_transfer *transfer)
{
    if (xh_may_send_unasked(uploader))
        return XH_OK;
    xh_transfer rest = *transfer;
    uint64_t size = 0;
    for (xh_chunk chunk; xh_next_chunk(&rest, &chunk);)
        size += reserved_size(uploader, &chunk);
    xh_mutex_lock(&uploader->mutex);
    const uint64_t used = uploader->staging.used_bytes - uploader->staging.submitted_bytes;
    const xh_result result = used + size <= uploader->limits.staging_size ? XH_OK : refuse(uploader, size, used);
    xh_mutex_unlock(&uploader->mutex);
    return result;
}

uint64_t xh_trim_uploader(xh_uploader *uploader)
{
    if (uploader == NULL)
        return 0;
    xh_catch_up(xh_main_queue(uploader));
    xh_mutex_lock(&uploader->mutex);
    reclaim(uploader);
    const uint64_t before = uploader->staging.page_bytes;
    xh_staging_page *evicted = xh_evict_staging_pages(&uploader->staging, 0);
    const uint64_t freed = before - uploader->staging.page_bytes;
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_staging_pages(uploader->allocator, evicted);
    return freed;
}
