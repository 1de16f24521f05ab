/* The staging ring: pages that are created as needed, up to staging_size for both directions together. */
#include "common/upload/uploader.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

/* One thread's search for a page. */
typedef struct search {
    uint64_t size;
    bool is_readback;
    xh_result growth; /* why no page can be created, if the driver has refused one */
    uint64_t start_ns;
} search;

const void *xh_this_thread(void)
{
    static XH_THREAD_LOCAL char mark;
    return &mark;
}

static bool is_complete(xh_ticket ticket)
{
    return ticket.queue == NULL || ticket.value <= xh_load_u64(&ticket.queue->completed);
}

/* Whether only the GPU, or a delivery, keeps it from being idle. */
static bool is_settled(const xh_page *page)
{
    return page->writers == 0 && page->unsent[XH_ROUTE_COPY] == 0 && page->unsent[XH_ROUTE_MAIN] == 0;
}

static bool is_idle(const xh_page *page)
{
    return is_settled(page) && is_complete(page->tickets[XH_ROUTE_COPY]) && is_complete(page->tickets[XH_ROUTE_MAIN]) &&
           xh_load_u32(&page->undelivered) == 0;
}

static bool suits(const xh_page *page, const search *wanted)
{
    return page->is_readback == wanted->is_readback && page->size >= wanted->size;
}

static void poll_queues(const xh_uploader *uploader)
{
    for (int route = 0; route < XH_ROUTE_COUNT; route++) {
        if (uploader->limits.queues[route] != NULL)
            xh_poll_queue(uploader->limits.queues[route]);
    }
}

void xh_wake_sleepers(xh_uploader *uploader)
{
    if (uploader->sleepers != 0)
        xh_condition_wake_all(&uploader->changed);
}

static xh_result create_page(const xh_uploader *uploader, uint64_t size, bool is_readback, xh_page **created)
{
    xh_page *page = xh_host_allocate(uploader->host, sizeof(*page));
    if (page == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    /* Dedicated, or the blocks around the pages would take more memory than staging_size allows. */
    const xh_allocation_desc desc = {.access = is_readback ? XH_ACCESS_READ : XH_ACCESS_WRITE,
                                     .placement = XH_PLACEMENT_DEDICATED,
                                     .mapped = true,
                                     .name = is_readback ? "readback staging" : "upload staging"};
    const xh_result result =
        xh_create_buffer(uploader->allocator, &(xh_buffer_desc){.size = size}, &desc, &page->buffer);
    if (result != XH_OK) {
        xh_host_free(uploader->host, page);
        return result;
    }
    const xh_allocation_info info = xh_get_info(page->buffer);
    const xh_memory_properties shared_cache = XH_MEMORY_DEVICE_LOCAL | XH_MEMORY_HOST_CACHED;
    page->data = info.mapped;
    page->size = size;
    page->is_readback = is_readback;
    page->is_coherent = (info.properties & XH_MEMORY_HOST_COHERENT) != 0;
    /* A GPU that shares the CPU's caches reads the data fastest from there. */
    page->streams = (info.properties & shared_cache) != shared_cache;
    *created = page;
    return XH_OK;
}

void xh_destroy_pages(const xh_uploader *uploader, xh_page *first)
{
    while (first != NULL) {
        xh_page *next = first->next;
        xh_free(first->buffer);
        xh_host_free(uploader->host, first);
        first = next;
    }
}

static xh_page *unlink_page(xh_uploader *uploader, xh_page **link, xh_page *next)
{
    xh_page *page = *link;
    if (uploader->current[page->is_readback] == page)
        uploader->current[page->is_readback] = NULL;
    uploader->page_bytes -= page->size;
    *link = page->next;
    page->next = next;
    return page;
}

/* Takes idle pages out of the ring until it has no more than `target` bytes. */
static xh_page *evict(xh_uploader *uploader, uint64_t target)
{
    xh_page *evicted = NULL;
    for (xh_page **link = &uploader->pages; *link != NULL && uploader->page_bytes > target;) {
        if (is_idle(*link))
            evicted = unlink_page(uploader, link, evicted);
        else
            link = &(*link)->next;
    }
    return evicted;
}

/* Adds a page, in place of idle ones if need be. The mutex is released while the driver works. */
static xh_result grow(xh_uploader *uploader, uint64_t size, bool is_readback, xh_page **page)
{
    xh_page *evicted = evict(uploader, uploader->limits.staging_size - size);
    uploader->page_bytes += size;
    uploader->growers++;
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_pages(uploader, evicted);
    const xh_result result = create_page(uploader, size, is_readback, page);
    xh_mutex_lock(&uploader->mutex);
    uploader->growers--;
    if (result == XH_OK) {
        (*page)->next = uploader->pages;
        uploader->pages = *page;
    } else {
        uploader->page_bytes -= size;
    }
    xh_wake_sleepers(uploader);
    return result;
}

typedef struct survey {
    xh_page *idle;      /* the smallest that suits; of equals, the warmest */
    xh_page *in_flight; /* the oldest */
    uint64_t idle_bytes;
    uint32_t writers;
    bool any_suits;
} survey;

static survey survey_pages(const xh_uploader *uploader, const search *wanted)
{
    survey found = {0};
    for (xh_page *page = uploader->pages; page != NULL; page = page->next) {
        found.writers += page->writers;
        found.any_suits |= suits(page, wanted);
        if (is_idle(page)) {
            found.idle_bytes += page->size;
            const xh_page *best = found.idle;
            if (suits(page, wanted) && (best == NULL || page->size < best->size ||
                                        (page->size == best->size && page->last_batch > best->last_batch)))
                found.idle = page;
        } else if (is_settled(page) && (found.in_flight == NULL || page->last_batch < found.in_flight->last_batch)) {
            found.in_flight = page;
        }
    }
    return found;
}

static xh_result wait_for_gpu(xh_uploader *uploader, const xh_page *page)
{
    const xh_ticket tickets[XH_ROUTE_COUNT] = {page->tickets[XH_ROUTE_COPY], page->tickets[XH_ROUTE_MAIN]};
    xh_mutex_unlock(&uploader->mutex);
    xh_result result = XH_OK;
    for (int route = 0; route < XH_ROUTE_COUNT && result == XH_OK; route++) {
        if (tickets[route].queue != NULL)
            result = xh_wait_ticket(tickets[route], tickets[route].queue->settings.timeout_ns);
    }
    xh_mutex_lock(&uploader->mutex);
    return result == XH_OK ? XH_OK : XH_FAIL(result, "waiting for staging memory: %s", xh_last_error());
}

/* A thread with stagings of its own must not wait for other threads' stagings, as they may be waiting for its. */
static bool can_wait_for_writers(const xh_uploader *uploader, uint32_t writers)
{
    uint32_t reserved = 0;
    bool has_own = false;
    for (const xh_reservation *each = uploader->reservations; each != NULL; each = each->next) {
        reserved += each->room.page != NULL;
        has_own |= each->room.page != NULL && each->thread == xh_this_thread();
    }
    return uploader->growers != 0 || writers > (has_own ? reserved : 0);
}

static xh_result wait_for_writers(xh_uploader *uploader, search *wanted)
{
    const uint64_t timeout = xh_wait_time(uploader->limits.queues[XH_ROUTE_MAIN]->settings.timeout_ns);
    const uint64_t now = xh_now_ns();
    if (wanted->start_ns == 0)
        wanted->start_ns = now;
    if (now - wanted->start_ns >= timeout)
        return XH_FAIL(XH_ERROR_TIMEOUT, "other threads held the staging memory for %" PRIu64 " ns", timeout);
    uploader->sleepers++;
    xh_condition_wait(&uploader->changed, &uploader->mutex,
                      timeout == XH_WAIT_FOREVER ? timeout : timeout - (now - wanted->start_ns));
    uploader->sleepers--;
    return XH_OK;
}

/* Gives an empty page, or does one thing that brings one nearer and leaves *page null. */
static xh_result search_once(xh_uploader *uploader, search *wanted, xh_page **page)
{
    const xh_transfer_limits *limits = &uploader->limits;
    poll_queues(uploader);
    xh_send_if_due(uploader);
    const survey found = survey_pages(uploader, wanted);
    *page = found.idle;
    if (*page != NULL)
        return XH_OK;
    /* Large pages come in whole multiples, so that pictures of about one size can share them. */
    const uint64_t pages = (wanted->size + limits->page_size - 1) / limits->page_size;
    const uint64_t size = xh_min(pages * limits->page_size, limits->staging_size);
    if (wanted->growth == XH_OK && uploader->page_bytes - found.idle_bytes + size <= limits->staging_size) {
        wanted->growth = grow(uploader, size, wanted->is_readback, page);
        return wanted->growth == XH_ERROR_DEVICE_LOST ? wanted->growth : XH_OK;
    }
    if (wanted->growth != XH_OK && !found.any_suits)
        return XH_FAIL(wanted->growth, "no staging memory: %s", xh_last_error());
    if (!uploader->is_manual && xh_has_unsent(uploader) && (found.in_flight == NULL || !xh_has_backlog(uploader)))
        return xh_send_batches(uploader, false);
    if (found.in_flight != NULL)
        return wait_for_gpu(uploader, found.in_flight);
    if (can_wait_for_writers(uploader, found.writers))
        return wait_for_writers(uploader, wanted);
    if (wanted->growth != XH_OK)
        return XH_FAIL(wanted->growth, "no staging memory: %s", xh_last_error());
    return XH_FAIL(XH_ERROR_NO_SPACE,
                   "open stagings and unsubmitted transfers leave no %" PRIu64 " bytes of staging_size %" PRIu64,
                   wanted->size, limits->staging_size);
}

static uint64_t start_in(const xh_uploader *uploader, const xh_page *page, const xh_piece *piece)
{
    uint64_t start = page->used;
    while (piece->needs_thirds && start % 3 != 0)
        start += uploader->alignment;
    return start;
}

xh_result xh_take_room(xh_uploader *uploader, const xh_piece *piece, xh_room *room)
{
    search wanted = {.size = piece->size, .is_readback = piece->is_readback};
    xh_result result = XH_OK;
    xh_mutex_lock(&uploader->mutex);
    xh_page *page = uploader->current[piece->is_readback];
    while (result == XH_OK && (page == NULL || start_in(uploader, page, piece) + piece->size > page->size)) {
        result = search_once(uploader, &wanted, &page);
        if (page != NULL)
            page->used = 0;
        else
            page = uploader->current[piece->is_readback];
    }
    if (result == XH_OK) {
        *room = (xh_room){page, start_in(uploader, page, piece)};
        page->used = xh_align_up(room->offset + piece->size, uploader->alignment);
        page->writers++;
        /* A piece that takes a page to itself leaves the small ones their place. */
        if (page->used < page->size)
            uploader->current[piece->is_readback] = page;
    }
    xh_mutex_unlock(&uploader->mutex);
    return result;
}

void xh_leave_room(xh_uploader *uploader, xh_room room)
{
    if (room.page != NULL) {
        room.page->writers--;
        xh_wake_sleepers(uploader);
    }
}

void xh_give_up_room(xh_uploader *uploader, xh_room room)
{
    xh_page *unused = NULL;
    xh_mutex_lock(&uploader->mutex);
    xh_leave_room(uploader, room);
    if (room.page != NULL && room.page->writers == 0 && room.page->last_batch == 0) {
        xh_page **link = &uploader->pages;
        while (*link != room.page)
            link = &(*link)->next;
        unused = unlink_page(uploader, link, NULL);
    }
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_pages(uploader, unused);
}

uint64_t xh_trim_uploader(xh_uploader *uploader)
{
    if (uploader == NULL)
        return 0;
    xh_catch_up(uploader->limits.queues[XH_ROUTE_MAIN]);
    poll_queues(uploader);
    xh_mutex_lock(&uploader->mutex);
    const uint64_t before = uploader->page_bytes;
    xh_page *evicted = evict(uploader, 0);
    const uint64_t freed = before - uploader->page_bytes;
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_pages(uploader, evicted);
    return freed;
}
