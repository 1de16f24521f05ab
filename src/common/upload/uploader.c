/* The uploader's life, and the sending of its batches. */
#include "common/upload/uploader.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define DEFAULT_STAGING_SIZE (64 * XH_MIB)
#define MIN_STAGING_SIZE XH_MIB
/* Enough pages for several threads to write while the GPU copies from others. */
#define PAGES_IN_RING 16
#define PAGE_GRANULE (64 * XH_KIB)
#define MAX_PAGE_SIZE (16 * XH_MIB)
/* A batch goes once it has a page's worth of bytes, so that the GPU copies while the CPU writes. But each ends in a
 * barrier that drains the GPU, so behind a backlog it grows to several pages. */
#define BACKLOG_SUBMITS 2
#define PAGES_BEHIND_BACKLOG 4
#define COPIES_PER_BATCH 4096

static xh_result check_desc(const xh_uploader_desc *desc)
{
    if (desc == NULL || desc->queue == NULL)
        return XH_FAIL_NULL(desc == NULL ? "desc" : "desc.queue");
    if (desc->staging_size != 0 && desc->staging_size < MIN_STAGING_SIZE)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "staging_size is %" PRIu64 ", below 1 MiB", desc->staging_size);
    if (desc->copy_queue != NULL && desc->copy_queue->allocator != desc->queue->allocator)
        return XH_FAIL(XH_ERROR_CONFLICT, "queue and copy_queue belong to different allocators");
    if (desc->copy_queue != NULL && desc->manual)
        return XH_FAIL(XH_ERROR_CONFLICT, "a manual uploader records into one list, so it can have no copy_queue");
    return XH_OK;
}

xh_result xh_create_uploader(const xh_uploader_desc *desc, xh_uploader **uploader)
{
    if (uploader == NULL)
        return XH_FAIL_NULL("uploader");
    *uploader = NULL;
    const xh_result result = check_desc(desc);
    if (result != XH_OK)
        return result;
    xh_allocator *allocator = desc->queue->allocator;
    xh_uploader *created = xh_host_allocate(&allocator->settings.host, sizeof(*created));
    if (created == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const uint64_t size = desc->staging_size != 0 ? xh_min(desc->staging_size, XH_MAX_SIZE / 2) : DEFAULT_STAGING_SIZE;
    created->allocator = allocator;
    created->host = &allocator->settings.host;
    created->limits =
        (xh_transfer_limits){.queues = {desc->copy_queue != desc->queue ? desc->copy_queue : NULL, desc->queue},
                             .page_size = xh_min(xh_align_down(size / PAGES_IN_RING, PAGE_GRANULE), MAX_PAGE_SIZE),
                             .staging_size = size};
    /* No two pieces share a cache line or an atom, so each can be written and flushed on its own. */
    created->alignment = xh_max(xh_max(desc->queue->offset_alignment, allocator->device.atom_size), XH_CACHE_LINE);
    created->is_manual = desc->manual;
    created->open.serial = 1;
    xh_mutex_init(&created->mutex);
    xh_condition_init(&created->changed);
    *uploader = created;
    return XH_OK;
}

static void clear_script(xh_script *script)
{
    script->phases.count = script->barriers.count = script->copies.count = 0;
}

static bool is_empty_batch(const xh_batch *batch)
{
    return xh_is_empty_script(&batch->scripts[XH_ROUTE_COPY]) && xh_is_empty_script(&batch->scripts[XH_ROUTE_MAIN]) &&
           !batch->needs_ticket;
}

bool xh_has_unsent(const xh_uploader *uploader)
{
    return !is_empty_batch(&uploader->sealed) || !is_empty_batch(&uploader->open);
}

static void drop_batch(xh_batch *batch)
{
    clear_script(&batch->scripts[XH_ROUTE_COPY]);
    clear_script(&batch->scripts[XH_ROUTE_MAIN]);
    xh_drop_deliveries(&batch->deliveries);
    batch->bytes = 0;
    batch->acquires = batch->needs_ticket = false;
}

static void drop_unsent(xh_uploader *uploader)
{
    drop_batch(&uploader->sealed);
    drop_batch(&uploader->open);
    xh_release_claims(uploader, true);
    for (xh_page *page = uploader->pages; page != NULL; page = page->next)
        page->unsent[XH_ROUTE_COPY] = page->unsent[XH_ROUTE_MAIN] = 0;
}

static xh_result send_script(xh_uploader *uploader, xh_batch *batch, xh_route route)
{
    xh_script *script = &batch->scripts[route];
    const bool is_main = route == XH_ROUTE_MAIN;
    xh_queue *queue = uploader->limits.queues[route];
    xh_commands *commands = NULL;
    if (!xh_is_empty_script(script)) {
        const xh_result result = xh_begin_commands(queue, &commands);
        if (result != XH_OK)
            return result;
        xh_record_script(script, commands);
    } else if (!is_main || !batch->needs_ticket) {
        return XH_OK;
    }
    const xh_submit after_copies = {.after = uploader->tickets[XH_ROUTE_COPY]};
    xh_ticket ticket;
    const xh_result result =
        xh_submit_commands(queue, commands, is_main && batch->acquires ? &after_copies : NULL, &ticket);
    if (result != XH_OK)
        return result;
    clear_script(script);
    uploader->tickets[route] = ticket;
    for (xh_page *page = uploader->pages; page != NULL; page = page->next) {
        if (page->unsent[route] != 0 && page->unsent[route] <= batch->serial) {
            page->unsent[route] = 0;
            page->tickets[route] = ticket;
        }
    }
    if (is_main)
        xh_add_callbacks(ticket, &batch->deliveries);
    return XH_OK;
}

static xh_result send_sealed(xh_uploader *uploader)
{
    xh_batch *batch = &uploader->sealed;
    if (is_empty_batch(batch))
        return XH_OK;
    xh_result result = send_script(uploader, batch, XH_ROUTE_COPY);
    if (result == XH_OK)
        result = send_script(uploader, batch, XH_ROUTE_MAIN);
    if (result == XH_OK) {
        uploader->last_sent = batch->serial;
        drop_batch(batch);
    }
    return result;
}

xh_result xh_send_batches(xh_uploader *uploader, bool hands_over)
{
    xh_result result = send_sealed(uploader);
    if (result == XH_OK)
        result = xh_plan_ending(uploader, hands_over);
    if (result == XH_OK && !is_empty_batch(&uploader->open)) {
        const xh_batch spare = uploader->sealed;
        uploader->sealed = uploader->open;
        uploader->open = spare;
        uploader->open.serial = uploader->sealed.serial + 1;
        result = send_sealed(uploader);
    }
    if (result == XH_ERROR_DEVICE_LOST) {
        /* So that no later submit can pass for a success. */
        xh_store_u32(&uploader->limits.queues[XH_ROUTE_MAIN]->is_lost, 1);
        drop_unsent(uploader);
    }
    return result;
}

bool xh_has_backlog(const xh_uploader *uploader)
{
    for (int route = 0; route < XH_ROUTE_COUNT; route++) {
        const xh_ticket last = uploader->tickets[route];
        if (last.queue != NULL && last.value >= xh_load_u64(&last.queue->completed) + BACKLOG_SUBMITS)
            return true;
    }
    return false;
}

void xh_send_if_due(xh_uploader *uploader)
{
    const xh_batch *batch = &uploader->open;
    const uint64_t page_size = uploader->limits.page_size;
    const uint32_t copies = batch->scripts[XH_ROUTE_COPY].copies.count + batch->scripts[XH_ROUTE_MAIN].copies.count;
    const bool is_due = copies >= COPIES_PER_BATCH || batch->bytes >= PAGES_BEHIND_BACKLOG * page_size ||
                        (batch->bytes >= page_size && !xh_has_backlog(uploader));
    if (is_due && !uploader->is_manual)
        (void)xh_send_batches(uploader, false);
}

xh_result xh_submit_uploads(xh_uploader *uploader, xh_ticket *ticket)
{
    if (ticket != NULL)
        *ticket = (xh_ticket){0};
    if (uploader == NULL)
        return XH_FAIL_NULL("uploader");
    xh_queue *queue = uploader->limits.queues[XH_ROUTE_MAIN];
    xh_mutex_lock(&uploader->mutex);
    xh_result result = xh_send_batches(uploader, true);
    if (result == XH_OK)
        xh_release_claims(uploader, false);
    if (result == XH_OK && xh_load_u32(&queue->is_lost) != 0)
        result = XH_FAIL(XH_ERROR_DEVICE_LOST, "the queue's device is lost");
    if (result == XH_OK && ticket != NULL)
        *ticket = uploader->tickets[XH_ROUTE_MAIN];
    xh_mutex_unlock(&uploader->mutex);
    if (result == XH_OK)
        xh_catch_up(queue);
    return result;
}

static xh_result record_locked(xh_uploader *uploader, xh_command_list list)
{
    if (!is_empty_batch(&uploader->sealed))
        return XH_FAIL(XH_ERROR_IN_USE, "a submit has failed, and its transfers must go first: call xh_submit_uploads");
    xh_commands *commands = NULL;
    xh_result result = xh_borrow_commands(uploader->limits.queues[XH_ROUTE_MAIN], list, &commands);
    if (result != XH_OK)
        return result;
    xh_batch *batch = &uploader->open;
    result = xh_plan_ending(uploader, true);
    if (result == XH_OK)
        result = xh_announce_script(&batch->scripts[XH_ROUTE_MAIN], commands);
    if (result == XH_OK)
        xh_record_script(&batch->scripts[XH_ROUTE_MAIN], commands);
    const xh_result recorded = xh_close_commands(commands);
    if (result != XH_OK || recorded != XH_OK)
        return result != XH_OK ? result : recorded;
    batch->needs_ticket = !is_empty_batch(batch);
    clear_script(&batch->scripts[XH_ROUTE_MAIN]);
    batch->serial++;
    xh_release_claims(uploader, false);
    return XH_OK;
}

xh_result xh_record_uploads(xh_uploader *uploader, xh_command_list list)
{
    if (uploader == NULL)
        return XH_FAIL_NULL("uploader");
    if (!uploader->is_manual)
        return XH_FAIL(XH_ERROR_CONFLICT, "the uploader submits on its own: create it with `manual` to record");
    xh_mutex_lock(&uploader->mutex);
    const xh_result result = record_locked(uploader, list);
    xh_mutex_unlock(&uploader->mutex);
    return result;
}

static void free_batch(const xh_host_allocator *host, const xh_batch *batch)
{
    for (int route = 0; route < XH_ROUTE_COUNT; route++) {
        xh_host_free(host, batch->scripts[route].phases.items);
        xh_host_free(host, batch->scripts[route].barriers.items);
        xh_host_free(host, batch->scripts[route].copies.items);
    }
}

void xh_destroy_uploader(xh_uploader *uploader)
{
    if (uploader == NULL)
        return;
    const xh_host_allocator *host = uploader->host;
    if (uploader->claims.count != 0 || uploader->reservations != NULL)
        xh_log(uploader->allocator, XH_LOG_WARNING, "an uploader was destroyed with transfers that were not submitted");
    while (uploader->reservations != NULL)
        xh_cancel_staging(&(xh_staging){.reservation = uploader->reservations});
    /* A list that the caller recorded may be running, and reading staging memory. */
    xh_ticket last = uploader->tickets[XH_ROUTE_MAIN];
    if (uploader->open.needs_ticket || uploader->sealed.needs_ticket)
        (void)xh_signal_queue(uploader->limits.queues[XH_ROUTE_MAIN], &last);
    xh_drain(uploader->tickets[XH_ROUTE_COPY]);
    xh_drain(last.queue != NULL ? last : uploader->tickets[XH_ROUTE_MAIN]);
    drop_unsent(uploader);
    xh_destroy_pages(uploader, uploader->pages);
    free_batch(host, &uploader->open);
    free_batch(host, &uploader->sealed);
    xh_host_free(host, uploader->claims.items);
    xh_host_free(host, uploader->claim_indices.slots);
    xh_host_free(host, uploader->open_claims.items);
    xh_host_free(host, uploader->last_mapped_reads.slots);
    xh_condition_destroy(&uploader->changed);
    xh_mutex_destroy(&uploader->mutex);
    xh_host_free(host, uploader);
}
