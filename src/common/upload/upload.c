/* The calls that queue transfers. */
#include "common/os/platform_stream.h"
#include "common/upload/uploader.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "crossheap/mapping.h"

static bool is_mappable(const xh_allocation *buffer)
{
    return buffer->kind == XH_KIND_BUFFER && (buffer->traits & XH_TRAIT_MAPPABLE) != 0;
}

static xh_result flush_room(xh_room room, uint64_t size)
{
    return room.page->is_coherent ? XH_OK : xh_flush(room.page->buffer, room.offset, size);
}

/* Follows the planning of a piece, and releases the mutex. */
static xh_result finish_piece(xh_uploader *uploader, xh_room room, xh_result result)
{
    if (result == XH_OK) {
        xh_leave_room(uploader, room);
        xh_send_if_due(uploader);
    }
    xh_mutex_unlock(&uploader->mutex);
    if (result != XH_OK)
        xh_give_up_room(uploader, room);
    return result;
}

static xh_result upload_piece(xh_uploader *uploader, const xh_piece *piece, const uint8_t *data)
{
    xh_room room;
    xh_result result = xh_take_room(uploader, piece, &room);
    if (result != XH_OK)
        return result;
    xh_copy_volume(room.page->data + room.offset, piece->staged, data + piece->data_offset, piece->data, piece->volume,
                   room.page->streams);
    result = flush_room(room, piece->size);
    xh_mutex_lock(&uploader->mutex);
    if (result == XH_OK)
        result = xh_plan_piece(uploader, piece, room);
    return finish_piece(uploader, room, result);
}

static xh_result read_back_piece(xh_uploader *uploader, const xh_piece *piece, uint8_t *data, bool is_staged)
{
    xh_room room = {0};
    xh_result result = is_staged ? xh_take_room(uploader, piece, &room) : XH_OK;
    if (result != XH_OK)
        return result;
    xh_mutex_lock(&uploader->mutex);
    result = xh_plan_readback(uploader, piece, room, data);
    return finish_piece(uploader, room, result);
}

static xh_result upload(xh_uploader *uploader, xh_transfer *transfer, const void *data)
{
    xh_result result = XH_OK;
    for (xh_piece piece; result == XH_OK && xh_next_piece(transfer, &piece);)
        result = upload_piece(uploader, &piece, data);
    return result;
}

static xh_result read_back(xh_uploader *uploader, xh_transfer *transfer, void *data)
{
    xh_result result = XH_OK;
    for (xh_piece piece; result == XH_OK && xh_next_piece(transfer, &piece);)
        result = read_back_piece(uploader, &piece, data, true);
    return result;
}

static xh_result check_call(const xh_uploader *uploader, const void *data, size_t size)
{
    if (uploader == NULL || (data == NULL && size != 0))
        return XH_FAIL_NULL(uploader == NULL ? "uploader" : "data");
    return XH_OK;
}

/* So that no size is taken for XH_WHOLE_SIZE. */
static uint64_t data_size(size_t size)
{
    return xh_min(size, XH_MAX_SIZE);
}

xh_result xh_upload_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                           const void *data, size_t size)
{
    xh_transfer started;
    xh_result result = check_call(uploader, data, size);
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&uploader->limits, buffer, transfer, size, false, &started);
    if (result != XH_OK || size == 0)
        return result;
    if (!is_mappable(buffer))
        return upload(uploader, &started, data);
    result = xh_finish_reads_of(uploader, buffer);
    return result == XH_OK ? xh_write(buffer, started.whole.offset, data, size) : result;
}

xh_result xh_upload_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                            const void *data, size_t size)
{
    xh_transfer started;
    xh_result result = check_call(uploader, data, size);
    if (result == XH_OK)
        result = xh_start_texture_transfer(&uploader->limits, texture, transfer, data_size(size), false, &started);
    return result == XH_OK ? upload(uploader, &started, data) : result;
}

xh_result xh_read_back_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                              void *data, size_t size)
{
    xh_transfer started;
    xh_result result = check_call(uploader, data, size);
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&uploader->limits, buffer, transfer, size, true, &started);
    if (result != XH_OK || size == 0)
        return result;
    /* A copy by the GPU fixes the moment of the reading, and spares the CPU from reading uncached memory. */
    if (xh_check_copy(uploader->limits.queues[XH_ROUTE_MAIN], buffer, false) == XH_OK)
        return read_back(uploader, &started, data);
    return read_back_piece(uploader, &started.whole, data, false);
}

xh_result xh_read_back_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                               void *data, size_t size)
{
    xh_transfer started;
    xh_result result = check_call(uploader, data, size);
    if (result == XH_OK)
        result = xh_start_texture_transfer(&uploader->limits, texture, transfer, data_size(size), true, &started);
    return result == XH_OK ? read_back(uploader, &started, data) : result;
}

/* Stagings. */

static xh_result find_memory(xh_reservation *reservation, void **data)
{
    xh_uploader *uploader = reservation->uploader;
    const xh_piece *piece = &reservation->piece;
    if (is_mappable(piece->allocation)) {
        xh_result result = xh_finish_reads_of(uploader, piece->allocation);
        if (result == XH_OK)
            result = xh_map(piece->allocation, data);
        if (result == XH_OK)
            *data = (uint8_t *)*data + piece->offset;
        return result;
    }
    if (piece->size > uploader->limits.staging_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "a staging of %" PRIu64 " bytes is more than staging_size, %" PRIu64,
                       piece->size, uploader->limits.staging_size);
    xh_room room;
    const xh_result result = xh_take_room(uploader, piece, &room);
    if (result == XH_OK) {
        reservation->room = room;
        *data = room.page->data + room.offset;
    }
    return result;
}

static xh_result stage(xh_uploader *uploader, const xh_piece *piece, xh_staging *staging)
{
    xh_reservation *reservation = xh_host_allocate(uploader->host, sizeof(*reservation));
    if (reservation == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *reservation = (xh_reservation){.uploader = uploader, .piece = *piece, .thread = xh_this_thread()};
    void *data = NULL;
    const xh_result result = find_memory(reservation, &data);
    if (result != XH_OK) {
        xh_host_free(uploader->host, reservation);
        return result;
    }
    xh_mutex_lock(&uploader->mutex);
    reservation->next = uploader->reservations;
    if (reservation->next != NULL)
        reservation->next->previous = reservation;
    uploader->reservations = reservation;
    /* A sleeper may have taken this piece for one that will soon be written. */
    xh_wake_sleepers(uploader);
    xh_mutex_unlock(&uploader->mutex);
    *staging = (xh_staging){data, piece->size, piece->staged.row, piece->staged.slice, reservation};
    return XH_OK;
}

static xh_result check_staging_call(const xh_uploader *uploader, xh_staging *staging)
{
    if (staging == NULL)
        return XH_FAIL_NULL("staging");
    *staging = (xh_staging){0};
    return uploader != NULL ? XH_OK : XH_FAIL_NULL("uploader");
}

xh_result xh_stage_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer, size_t size,
                          xh_staging *staging)
{
    xh_transfer started;
    xh_result result = check_staging_call(uploader, staging);
    if (result == XH_OK && size == 0)
        result = XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "size is 0");
    if (result == XH_OK)
        result = xh_start_buffer_transfer(&uploader->limits, buffer, transfer, size, false, &started);
    return result == XH_OK ? stage(uploader, &started.whole, staging) : result;
}

xh_result xh_stage_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                           xh_staging *staging)
{
    xh_transfer started;
    xh_result result = check_staging_call(uploader, staging);
    if (result == XH_OK)
        result = xh_start_texture_transfer(&uploader->limits, texture, transfer, XH_WHOLE_SIZE, false, &started);
    return result == XH_OK ? stage(uploader, &started.whole, staging) : result;
}

static xh_result end_staging(xh_staging *staging, bool commits)
{
    xh_reservation *reservation = staging->reservation;
    xh_uploader *uploader = reservation->uploader;
    const bool is_staged = reservation->room.page != NULL;
    xh_mutex_lock(&uploader->mutex);
    const xh_result result =
        commits && is_staged ? xh_plan_piece(uploader, &reservation->piece, reservation->room) : XH_OK;
    if (result == XH_OK) {
        *(reservation->previous != NULL ? &reservation->previous->next : &uploader->reservations) = reservation->next;
        if (reservation->next != NULL)
            reservation->next->previous = reservation->previous;
        xh_leave_room(uploader, reservation->room);
        if (commits)
            xh_send_if_due(uploader);
    }
    xh_mutex_unlock(&uploader->mutex);
    if (result != XH_OK)
        return result;
    if (!is_staged)
        (void)xh_unmap(reservation->piece.allocation);
    xh_host_free(uploader->host, reservation);
    *staging = (xh_staging){0};
    return XH_OK;
}

xh_result xh_commit_staging(xh_staging *staging)
{
    if (staging == NULL || staging->reservation == NULL)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "staging is null or not open");
    const xh_piece *piece = &staging->reservation->piece;
    const xh_room room = staging->reservation->room;
    xh_result result = xh_check_handle(piece->allocation, "upload to");
    xh_end_streaming();
    if (result == XH_OK)
        result =
            room.page != NULL ? flush_room(room, piece->size) : xh_flush(piece->allocation, piece->offset, piece->size);
    return result == XH_OK ? end_staging(staging, true) : result;
}

void xh_cancel_staging(xh_staging *staging)
{
    if (staging != NULL && staging->reservation != NULL)
        (void)end_staging(staging, false);
}
