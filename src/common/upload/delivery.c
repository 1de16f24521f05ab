#include "common/upload/delivery.h"

#include <string.h>

#include "common/allocation/raw_access.h"
#include "common/upload/plan.h"
#include "common/util/arithmetic.h"

/* A chunk this large would only push other data out of the caches. */
#define MIN_STREAMED_SIZE (2 * XH_MIB)

typedef struct delivery {
    xh_callback callback;
    xh_pending pending; /* if it touches the resource itself */
    const xh_queue *queue;
    xh_chunk chunk;
    xh_staging_range *range; /* of a staged readback */
    uint8_t *data;
    bool is_cancelled;
} delivery;

static xh_result copy_out(const delivery *done)
{
    const xh_chunk *chunk = &done->chunk;
    const xh_staging_range *range = done->range;
    if (range != NULL) {
        const xh_result result = xh_flush_unchecked(range->page->buffer, range->offset, range->length, true);
        if (result == XH_OK && done->data != NULL)
            xh_copy_volume(done->data, chunk->data, xh_range_data(range), chunk->staged, chunk->volume,
                           chunk->size >= MIN_STREAMED_SIZE);
        return result;
    }
    uint8_t *source = NULL;
    xh_result result = xh_flush_unchecked(chunk->allocation, chunk->offset, chunk->size, true);
    if (result == XH_OK && chunk->is_readback)
        result = xh_reach(chunk->allocation, &source);
    if (source != NULL)
        memcpy(done->data, source + chunk->offset, (size_t)chunk->size);
    return result;
}

static xh_result deliver(xh_callback *callback, bool is_last_chance)
{
    delivery *done = (delivery *)callback;
    const xh_result result = done->is_cancelled || xh_load_u32(&done->queue->is_lost) != 0 ? XH_OK : copy_out(done);
    if (result != XH_OK && !is_last_chance)
        return result;
    if (done->range != NULL)
        xh_store_u32(&done->range->is_undelivered, 0);
    if (callback->pending != NULL)
        xh_remove_pending(callback->pending);
    xh_host_free(&done->queue->allocator->settings.host, done);
    return result;
}

void xh_cancel_deliveries(const xh_callback_list *deliveries)
{
    for (xh_callback *callback = deliveries->first; callback != NULL; callback = callback->next) {
        delivery *cancelled = (delivery *)callback;
        if (cancelled->range != NULL)
            xh_store_u32(&cancelled->range->is_undelivered, 0);
        cancelled->range = NULL;
        cancelled->is_cancelled = true;
    }
}

/* The CPU's cache may hold the bytes from before an upload, and a flush of their neighbours would write them back. */
static bool leaves_stale_cache(const xh_allocation *allocation)
{
    return allocation->kind == XH_KIND_BUFFER && (allocation->traits & XH_TRAIT_MAPPABLE) != 0 &&
           (xh_get_info(allocation).properties & XH_MEMORY_HOST_COHERENT) == 0;
}

xh_result xh_plan_and_deliver(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *range, uint8_t *data)
{
    if (!chunk->is_readback && !leaves_stale_cache(chunk->allocation))
        return xh_plan_chunk(uploader, chunk, range);
    delivery *planned = xh_host_allocate(uploader->host, sizeof(*planned));
    if (planned == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const bool is_staged_readback = chunk->is_readback && range != NULL;
    *planned = (delivery){.callback = {.run = deliver},
                          .queue = xh_main_queue(uploader),
                          .chunk = *chunk,
                          .range = is_staged_readback ? range : NULL,
                          .data = data != NULL ? data + chunk->data_offset : NULL};
    xh_result result = XH_OK;
    if (!is_staged_readback) {
        const xh_pending_kind kind = chunk->is_readback ? XH_PENDING_CPU_READ : XH_PENDING_INVALIDATE;
        result = xh_add_pending(&planned->pending, chunk->allocation, kind, &uploader->executor);
        planned->callback.pending = result == XH_OK ? &planned->pending : NULL;
    }
    if (result == XH_OK)
        result = xh_plan_chunk(uploader, chunk, range);
    if (result != XH_OK) {
        if (planned->callback.pending != NULL)
            xh_withdraw_pending(&planned->pending);
        xh_host_free(uploader->host, planned);
        return result;
    }
    if (is_staged_readback)
        xh_store_u32(&range->is_undelivered, 1);
    xh_join_callbacks(&uploader->open.deliveries, &(xh_callback_list){&planned->callback, &planned->callback});
    return XH_OK;
}
