/* The last step of a readback: a callback that copies a piece out to the caller. */
#include "common/upload/uploader.h"
#include "common/util/error.h"
#include "crossheap/mapping.h"

typedef struct delivery {
    xh_callback callback;
    xh_uploader *uploader;
    xh_piece piece;
    xh_room room;
    uint8_t *data;
    bool is_mapped_read;
} delivery;

static xh_result copy_out(const delivery *readback)
{
    const xh_piece *piece = &readback->piece;
    const xh_page *page = readback->room.page;
    if (page == NULL)
        return xh_read(piece->allocation, piece->offset, readback->data, (size_t)piece->size);
    const xh_result result =
        page->is_coherent ? XH_OK : xh_invalidate(page->buffer, readback->room.offset, piece->size);
    if (result == XH_OK)
        xh_copy_volume(readback->data, piece->data, page->data + readback->room.offset, piece->staged, piece->volume,
                       false);
    return result;
}

static void finish(delivery *readback)
{
    xh_uploader *uploader = readback->uploader;
    if (readback->is_mapped_read)
        xh_add_u32(&uploader->mapped_reads_done, 1);
    if (readback->room.page != NULL)
        xh_add_u32(&readback->room.page->undelivered, UINT32_MAX);
    xh_host_free(uploader->host, readback);
}

static xh_result deliver(xh_callback *callback, bool is_last_chance)
{
    delivery *readback = (delivery *)callback;
    const bool is_lost = xh_load_u32(&readback->uploader->limits.queues[XH_ROUTE_MAIN]->is_lost) != 0;
    const xh_result result = is_lost ? XH_OK : copy_out(readback);
    if (result == XH_OK || is_last_chance)
        finish(readback);
    return result;
}

void xh_drop_deliveries(xh_callback_list *deliveries)
{
    while (deliveries->first != NULL) {
        delivery *readback = (delivery *)deliveries->first;
        deliveries->first = readback->callback.next;
        finish(readback);
    }
}

static void number_mapped_read(xh_uploader *uploader, const xh_allocation *buffer)
{
    const uint32_t number = xh_add_u32(&uploader->mapped_reads_queued, 1) + 1;
    uint32_t *last = xh_find_in_table(&uploader->last_mapped_reads, (uintptr_t)buffer);
    if (last != NULL)
        *last = number;
    else
        xh_add_to_table(&uploader->last_mapped_reads, (uintptr_t)buffer, number);
}

static bool has_mapped_reads(const xh_uploader *uploader)
{
    return xh_load_u32(&uploader->mapped_reads_done) != xh_load_u32(&uploader->mapped_reads_queued);
}

xh_result xh_plan_readback(xh_uploader *uploader, const xh_piece *piece, xh_room room, uint8_t *data)
{
    const bool is_mapped_read = (piece->allocation->traits & XH_TRAIT_MAPPABLE) != 0;
    if (!has_mapped_reads(uploader))
        xh_clear_table(uploader->host, &uploader->last_mapped_reads);
    if (is_mapped_read && !xh_reserve_table(uploader->host, &uploader->last_mapped_reads))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    delivery *readback = xh_host_allocate(uploader->host, sizeof(*readback));
    if (readback == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_result result = xh_plan_piece(uploader, piece, room);
    if (result != XH_OK) {
        xh_host_free(uploader->host, readback);
        return result;
    }
    *readback = (delivery){{.run = deliver}, uploader, *piece, room, data + piece->data_offset, is_mapped_read};
    if (is_mapped_read)
        number_mapped_read(uploader, piece->allocation);
    if (room.page != NULL)
        xh_add_u32(&room.page->undelivered, 1);
    xh_join_callbacks(&uploader->open.deliveries, &(xh_callback_list){&readback->callback, &readback->callback});
    return XH_OK;
}

xh_result xh_finish_reads_of(xh_uploader *uploader, const xh_allocation *buffer)
{
    if (!has_mapped_reads(uploader))
        return XH_OK;
    xh_mutex_lock(&uploader->mutex);
    const uint32_t *last = xh_find_in_table(&uploader->last_mapped_reads, (uintptr_t)buffer);
    const bool is_being_read = last != NULL && (int32_t)(*last - xh_load_u32(&uploader->mapped_reads_done)) > 0;
    xh_result result = XH_OK;
    if (is_being_read && !uploader->is_manual)
        result = xh_send_batches(uploader, false);
    else if (is_being_read && (uploader->open.deliveries.first != NULL || uploader->sealed.deliveries.first != NULL))
        result = XH_FAIL(XH_ERROR_IN_USE, "\"%s\" is written in place, so its readback must be submitted first",
                         xh_name_of(buffer));
    const xh_ticket ticket = uploader->tickets[XH_ROUTE_MAIN];
    xh_mutex_unlock(&uploader->mutex);
    if (result != XH_OK || !is_being_read)
        return result;
    return xh_wait_ticket(ticket, uploader->limits.queues[XH_ROUTE_MAIN]->settings.timeout_ns);
}
