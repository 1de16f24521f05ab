/* Captures: readbacks whose staging memory is lent to the caller. */
#include "common/upload/reserve.h"
#include "common/upload/upload.h"
#include "common/util/error.h"

static xh_result queue_capture(xh_reservation *reservation)
{
    xh_uploader *uploader = reservation->uploader;
    xh_staging_range *range = NULL;
    xh_result result = xh_reserve_staging(uploader, &reservation->chunk, false, &range);
    if (result != XH_OK)
        return result;
    range->is_lent = true;
    /* Read before the chunk is queued, so that it never counts a submit that came after. */
    xh_mutex_lock(&uploader->mutex);
    reservation->submit_count = uploader->submit_count;
    xh_mutex_unlock(&uploader->mutex);
    result = xh_queue_chunk(uploader, &reservation->chunk, range, NULL, NULL);
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&uploader->mutex);
    reservation->range = range;
    xh_list_reservation(reservation);
    xh_mutex_unlock(&uploader->mutex);
    return XH_OK;
}

static xh_result open_capture(xh_uploader *uploader, const xh_chunk *chunk, xh_capture *capture)
{
    xh_result result = xh_check_unsplit_size(uploader, chunk);
    if (result == XH_OK)
        result = xh_check_copy(xh_main_queue(uploader), chunk->allocation, false);
    if (result == XH_OK)
        result = xh_order_transfer(uploader, chunk);
    if (result != XH_OK)
        return result;
    xh_reservation *reservation = xh_host_allocate(uploader->host, sizeof(*reservation));
    if (reservation == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *reservation = (xh_reservation){.uploader = uploader, .chunk = *chunk, .thread = xh_this_thread()};
    result = queue_capture(reservation);
    if (result == XH_OK)
        *capture = (xh_capture){NULL, chunk->size, chunk->staged.row, chunk->staged.slice, reservation};
    else
        xh_host_free(uploader->host, reservation);
    return result;
}

static xh_result begin_call(const xh_uploader *uploader, xh_allocation *allocation, xh_capture *capture)
{
    if (capture == NULL)
        return XH_FAIL_NULL("capture");
    *capture = (xh_capture){0};
    return xh_begin_transfer(uploader, allocation, true);
}

xh_result xh_capture_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                            size_t size, xh_capture *capture)
{
    xh_result result = begin_call(uploader, buffer, capture);
    if (result != XH_OK)
        return result;
    xh_transfer started;
    result = size != 0 ? xh_start_buffer_transfer(&uploader->limits, buffer, transfer, size, true, &started)
                       : XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "size is 0");
    if (result == XH_OK)
        result = open_capture(uploader, &started.whole, capture);
    xh_end_access(buffer, false);
    return result;
}

xh_result xh_capture_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                             xh_capture *capture)
{
    xh_result result = begin_call(uploader, texture, capture);
    if (result != XH_OK)
        return result;
    xh_transfer started;
    result = xh_start_texture_transfer(&uploader->limits, texture, transfer, XH_WHOLE_SIZE, true, &started);
    if (result == XH_OK)
        result = open_capture(uploader, &started.whole, capture);
    xh_end_access(texture, false);
    return result;
}

xh_result xh_wait_capture(xh_capture *capture, uint64_t timeout_ns)
{
    if (capture == NULL || capture->reservation == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "capture is null or not open");
    const xh_reservation *reservation = capture->reservation;
    xh_uploader *uploader = reservation->uploader;
    xh_mutex_lock(&uploader->mutex);
    const xh_ticket ticket = reservation->range->ticket;
    /* Whether the uploader has sent it by itself depends on sizes and timing, and so does not count. */
    const bool is_submitted = ticket.queue != NULL && uploader->submit_count != reservation->submit_count;
    xh_mutex_unlock(&uploader->mutex);
    if (xh_load_u32(&xh_main_queue(uploader)->is_lost) != 0)
        return XH_FAIL(XH_ERROR_DEVICE_LOST, "the queue's device is lost");
    if (!is_submitted)
        return XH_FAIL(XH_ERROR_IN_USE, "the capture is still queued: call xh_submit_uploads first");
    const xh_result result = xh_wait_ticket(ticket, timeout_ns);
    if (result == XH_OK)
        capture->data = xh_range_data(reservation->range);
    return result;
}

void xh_release_capture(xh_capture *capture)
{
    if (capture == NULL || capture->reservation == NULL)
        return;
    xh_uploader *uploader = capture->reservation->uploader;
    xh_mutex_lock(&uploader->mutex);
    xh_return_lent_range(&uploader->staging, capture->reservation->range);
    xh_unlist_reservation(capture->reservation);
    xh_mutex_unlock(&uploader->mutex);
    xh_host_free(uploader->host, capture->reservation);
    *capture = (xh_capture){0};
}
