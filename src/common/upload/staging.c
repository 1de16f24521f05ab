/* Open stagings: staging memory that the caller fills. Nothing of one reaches its resource before it is committed. */
#include "common/os/platform_stream.h"
#include "common/upload/batch.h"
#include "common/upload/delivery.h"
#include "common/upload/reserve.h"
#include "common/upload/upload.h"
#include "common/util/error.h"

static void *data_of(xh_reservation *reservation)
{
    return reservation->range != NULL ? (void *)xh_range_data(reservation->range) : reservation + 1;
}

static xh_result reserve(xh_uploader *uploader, const xh_chunk *chunk, xh_reservation **opened)
{
    const bool is_in_place = xh_is_written_in_place(uploader, chunk->allocation);
    xh_reservation *reservation = xh_host_allocate_partly_zeroed(
        uploader->host, sizeof(*reservation) + (is_in_place ? (size_t)chunk->size : 0), sizeof(*reservation));
    if (reservation == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *reservation = (xh_reservation){.uploader = uploader,
                                    .chunk = *chunk,
                                    .noted_state = xh_noted_state(chunk->allocation),
                                    .thread = xh_this_thread()};
    xh_result result = xh_add_pending(&reservation->pending, chunk->allocation, XH_PENDING_STAGING, NULL);
    if (result == XH_OK && !is_in_place) {
        result = xh_reserve_staging(uploader, chunk, false, &reservation->range);
        if (result != XH_OK)
            xh_withdraw_pending(&reservation->pending);
    }
    if (result == XH_OK)
        *opened = reservation;
    else
        xh_host_free(uploader->host, reservation);
    return result;
}

/* Other transfers can come before the commit and change a texture's state. So the one that the staging names is noted
 * now, and the commit starts from whichever is noted then. */
static void note_named_state(xh_reservation *reservation)
{
    xh_chunk *chunk = &reservation->chunk;
    if (chunk->allocation->kind != XH_KIND_TEXTURE || chunk->before <= XH_STATE_UNDEFINED)
        return;
    if (!xh_has_pending(chunk->allocation, XH_PENDING_QUEUED))
        xh_note_state(chunk->allocation, xh_resolve_before(chunk->allocation, chunk->before, chunk->coverage).state);
    chunk->before = XH_STATE_AUTO;
}

static xh_result open_staging(xh_uploader *uploader, const xh_chunk *chunk, xh_staging *staging)
{
    xh_reservation *reservation = NULL;
    xh_result result = xh_check_unsplit_size(uploader, chunk);
    if (result == XH_OK)
        result = xh_check_usable(chunk->allocation);
    if (result == XH_OK)
        result = xh_check_writable(chunk->allocation);
    if (result == XH_OK)
        result = reserve(uploader, chunk, &reservation);
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&uploader->mutex);
    note_named_state(reservation);
    xh_list_reservation(reservation);
    if (reservation->range != NULL)
        xh_end_writing(uploader);
    xh_mutex_unlock(&uploader->mutex);
    *staging = (xh_staging){data_of(reservation), chunk->size, chunk->staged.row, chunk->staged.slice, reservation};
    return XH_OK;
}

static xh_result begin_call(const xh_uploader *uploader, xh_allocation *allocation, xh_staging *staging)
{
    if (staging == NULL)
        return XH_FAIL_NULL("staging");
    *staging = (xh_staging){0};
    return xh_begin_transfer(uploader, allocation, false);
}

xh_result xh_stage_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer, size_t size,
                          xh_staging *staging)
{
    xh_result result = begin_call(uploader, buffer, staging);
    if (result != XH_OK)
        return result;
    xh_transfer started;
    result = size != 0 ? xh_start_buffer_transfer(&uploader->limits, buffer, transfer, size, false, &started)
                       : XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "size is 0");
    if (result == XH_OK)
        result = open_staging(uploader, &started.whole, staging);
    xh_end_access(buffer, false);
    return result;
}

xh_result xh_stage_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                           xh_staging *staging)
{
    xh_result result = begin_call(uploader, texture, staging);
    if (result != XH_OK)
        return result;
    xh_transfer started;
    result = xh_start_texture_transfer(&uploader->limits, texture, transfer, XH_WHOLE_SIZE, false, &started);
    if (result == XH_OK)
        result = open_staging(uploader, &started.whole, staging);
    xh_end_access(texture, false);
    return result;
}

static void close_staging(xh_staging *staging)
{
    xh_reservation *reservation = staging->reservation;
    xh_remove_pending(&reservation->pending);
    xh_host_free(reservation->uploader->host, reservation);
    *staging = (xh_staging){0};
}

static xh_result commit(xh_reservation *reservation)
{
    xh_uploader *uploader = reservation->uploader;
    xh_chunk chunk = reservation->chunk;
    xh_staging_range *range = reservation->range;
    if (range != NULL)
        xh_clear_depth_padding(&chunk, xh_range_data(range));
    xh_result result = xh_order_transfer(uploader, &chunk);
    if (result == XH_OK)
        result = range != NULL ? xh_flush_range(range) : xh_write_in_order(uploader, &chunk, data_of(reservation));
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&uploader->mutex);
    /* Another transfer has come between, so the resource is no longer new. */
    if (chunk.before == XH_STATE_UNDEFINED && xh_noted_state(chunk.allocation) != reservation->noted_state)
        chunk.before = XH_STATE_AUTO;
    if (range != NULL)
        result = xh_plan_and_deliver(uploader, &chunk, range, NULL);
    if (result == XH_OK) {
        xh_unlist_reservation(reservation);
        xh_send_if_due(uploader);
    }
    xh_mutex_unlock(&uploader->mutex);
    return result;
}

xh_result xh_commit_staging(xh_staging *staging)
{
    if (staging == NULL || staging->reservation == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "staging is null or not open");
    xh_end_streaming();
    /* The staging's own record keeps a freed resource in being, and keeps any from moving. */
    xh_result result = xh_check_handle(staging->reservation->chunk.allocation, "upload to");
    if (result == XH_OK)
        result = commit(staging->reservation);
    if (result == XH_OK)
        close_staging(staging);
    return result;
}

void xh_cancel_staging(xh_staging *staging)
{
    if (staging == NULL || staging->reservation == NULL)
        return;
    xh_uploader *uploader = staging->reservation->uploader;
    xh_mutex_lock(&uploader->mutex);
    if (staging->reservation->range != NULL)
        xh_free_staging_range(&uploader->staging, staging->reservation->range);
    xh_unlist_reservation(staging->reservation);
    xh_mutex_unlock(&uploader->mutex);
    close_staging(staging);
}
