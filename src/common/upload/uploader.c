/* The uploader's life, and the calls that submit. */
#include "common/upload/uploader.h"

#include "common/upload/batch.h"
#include "common/upload/plan.h"
#include "common/upload/reserve.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define DEFAULT_STAGING_SIZE (64 * XH_MIB)
#define MIN_STAGING_SIZE XH_MIB
/* Enough pages for several threads to write while the GPU copies from others. */
#define PAGE_COUNT 16
#define PAGE_GRANULE (64 * XH_KIB)
#define MAX_PAGE_SIZE (16 * XH_MIB)
/* How often the destructor repeats a submit that fails. */
#define LAST_SUBMIT_ATTEMPTS 100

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

/* For another call that needs a resource's transfers out of the way. If that call submits to `queue`, it has asked. */
static xh_result carry_out(xh_executor *executor, uint64_t value, const xh_executor *queue)
{
    (void)value;
    xh_uploader *uploader = (xh_uploader *)executor;
    if (uploader->is_manual)
        return XH_FAIL(XH_ERROR_IN_USE, "a manual uploader has transfers of it: call xh_submit_uploads first");
    xh_result result = XH_OK;
    for (int role = 0; role < XH_ROLE_COUNT && result == XH_OK; role++) {
        const xh_queue *own = uploader->limits.queues[role];
        if (own != NULL && &own->executor != queue)
            result = xh_check_unasked_submit(own);
    }
    return result == XH_OK ? xh_submit_uploads(uploader, NULL) : result;
}

static void cancel(xh_executor *executor, const xh_allocation *allocation)
{
    xh_uploader *uploader = (xh_uploader *)executor;
    xh_mutex_lock(&uploader->mutex);
    xh_unplan_resource(uploader, allocation);
    const xh_ticket sent = uploader->tickets[XH_ROLE_MAIN];
    xh_mutex_unlock(&uploader->mutex);
    (void)xh_await(sent, xh_main_queue(uploader)->settings.timeout_ns);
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
                             .page_size = xh_min(xh_align_down(size / PAGE_COUNT, PAGE_GRANULE), MAX_PAGE_SIZE),
                             .staging_size = size};
    /* No two chunks share a cache line or an atom, so each can be written and flushed on its own. */
    created->staging.alignment =
        xh_max(xh_max(desc->queue->offset_alignment, allocator->device.atom_size), XH_CACHE_LINE);
    created->staging.allocator = allocator;
    created->executor.carry_out = carry_out;
    created->executor.cancel = cancel;
    created->is_manual = desc->manual;
    for (int role = 0; role < XH_ROLE_COUNT; role++)
        xh_retain_queue(created->limits.queues[role]);
    created->open.serial = 1;
    xh_mutex_init(&created->mutex);
    xh_condition_init(&created->changed);
    *uploader = created;
    return XH_OK;
}

xh_result xh_submit_uploads(xh_uploader *uploader, xh_ticket *ticket)
{
    if (ticket != NULL)
        *ticket = (xh_ticket){0};
    if (uploader == NULL)
        return XH_FAIL_NULL("uploader");
    xh_mutex_lock(&uploader->mutex);
    const xh_result result = xh_send_all(uploader);
    if (result == XH_OK && ticket != NULL)
        *ticket = uploader->tickets[XH_ROLE_MAIN];
    xh_wake_sleepers(uploader);
    xh_mutex_unlock(&uploader->mutex);
    if (result == XH_OK)
        xh_catch_up(xh_main_queue(uploader));
    return result;
}

xh_result xh_record_uploads(xh_uploader *uploader, xh_command_list list)
{
    if (uploader == NULL)
        return XH_FAIL_NULL("uploader");
    if (!uploader->is_manual)
        return XH_FAIL(XH_ERROR_CONFLICT, "the uploader submits on its own: create it with `manual` to record");
    xh_mutex_lock(&uploader->mutex);
    const xh_result result = xh_record_batch(uploader, list);
    xh_mutex_unlock(&uploader->mutex);
    return result;
}

static void free_batch(const xh_host_allocator *host, const xh_batch *batch)
{
    for (int role = 0; role < XH_ROLE_COUNT; role++) {
        xh_host_free(host, batch->plans[role].phases.items);
        xh_host_free(host, batch->plans[role].barriers.items);
        xh_host_free(host, batch->plans[role].copies.items);
    }
}

static void submit_the_rest(xh_uploader *uploader)
{
    xh_result result = xh_submit_uploads(uploader, NULL);
    for (uint32_t round = 0; result != XH_OK && result != XH_ERROR_DEVICE_LOST && round < LAST_SUBMIT_ATTEMPTS;
         round++) {
        xh_back_off(round);
        result = xh_submit_uploads(uploader, NULL);
    }
    if (result == XH_OK)
        return;
    if (result != XH_ERROR_DEVICE_LOST)
        xh_log(uploader->allocator, XH_LOG_ERROR, "an uploader was destroyed, and its last submit failed: %s",
               xh_last_error());
    xh_mutex_lock(&uploader->mutex);
    xh_drop_unsent(uploader);
    xh_mutex_unlock(&uploader->mutex);
}

void xh_destroy_uploader(xh_uploader *uploader)
{
    if (uploader == NULL)
        return;
    if (uploader->reservations != NULL)
        xh_log(uploader->allocator, XH_LOG_WARNING,
               "an uploader was destroyed with stagings that were not committed, or captures that were not released");
    while (uploader->reservations != NULL) {
        if (uploader->reservations->chunk.is_readback)
            xh_release_capture(&(xh_capture){.reservation = uploader->reservations});
        else
            xh_cancel_staging(&(xh_staging){.reservation = uploader->reservations});
    }
    submit_the_rest(uploader);
    xh_retire_executor(&uploader->executor);
    for (int role = 0; role < XH_ROLE_COUNT; role++) {
        xh_drain((xh_ticket){uploader->limits.queues[role], uploader->tickets[role].value});
        xh_reclaim_ranges(&uploader->staging, &uploader->in_flight[role]);
    }
    xh_destroy_staging_memory(&uploader->staging);
    for (int role = 0; role < XH_ROLE_COUNT; role++)
        xh_release_queue(uploader->limits.queues[role]);
    const xh_host_allocator *host = uploader->host;
    free_batch(host, &uploader->open);
    free_batch(host, &uploader->sealed);
    xh_host_free(host, uploader->claims.items);
    xh_host_free(host, uploader->claim_indices.slots);
    xh_host_free(host, uploader->open_claims.items);
    xh_condition_destroy(&uploader->changed);
    xh_mutex_destroy(&uploader->mutex);
    xh_host_free(host, uploader);
}
