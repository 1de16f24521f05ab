/* The calls that queue transfers. */
#include "common/upload/upload.h"

#include "common/allocation/raw_access.h"
#include "common/pool/label.h"
#include "common/upload/batch.h"
#include "common/upload/delivery.h"
#include "common/upload/reserve.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"
#include "crossheap/mapping.h"

/* Chunks are not split below this to fit the free ranges of staging memory. */
#define MIN_CHUNK_SIZE (4 * XH_KIB)

static bool is_mappable_buffer(const xh_allocation *allocation)
{
    return allocation->kind == XH_KIND_BUFFER && (allocation->traits & XH_TRAIT_MAPPABLE) != 0;
}

static bool only_cpu_can(const xh_uploader *uploader, const xh_allocation *allocation, bool is_written)
{
    return is_mappable_buffer(allocation) && xh_check_copy(xh_main_queue(uploader), allocation, is_written) != XH_OK;
}

bool xh_is_written_in_place(const xh_uploader *uploader, const xh_allocation *allocation)
{
    return only_cpu_can(uploader, allocation, true);
}

xh_result xh_begin_transfer(const xh_uploader *uploader, xh_allocation *allocation, bool is_readback)
{
    const xh_result result = uploader != NULL ? xh_check_handle(allocation, is_readback ? "read back" : "upload to")
                                              : XH_FAIL_NULL("uploader");
    if (result == XH_OK)
        (void)xh_begin_access(allocation, true);
    return result;
}

xh_result xh_order_transfer(const xh_uploader *uploader, const xh_chunk *chunk)
{
    const xh_allocation *allocation = chunk->allocation;
    xh_result result = xh_check_usable(allocation);
    if (result == XH_OK && !chunk->is_readback)
        result = xh_check_writable(allocation);
    if (result != XH_OK || !xh_may_have_pending(allocation, xh_load_u32(&allocation->status)))
        return result;
    if (!chunk->is_readback && only_cpu_can(uploader, allocation, false))
        result = xh_finish_pending(allocation, XH_PENDING_CPU_READ, NULL);
    return result == XH_OK ? xh_finish_pending(allocation, XH_PENDING_ON_GPU, &xh_main_queue(uploader)->executor)
                           : result;
}

xh_result xh_check_unsplit_size(const xh_uploader *uploader, const xh_chunk *chunk)
{
    if (chunk->size <= uploader->limits.staging_size)
        return XH_OK;
    return XH_FAIL(XH_ERROR_TOO_LARGE, "a %s of %" PRIu64 " bytes is more than staging_size, %" PRIu64,
                   chunk->is_readback ? "capture" : "staging", chunk->size, uploader->limits.staging_size);
}

xh_result xh_flush_range(const xh_staging_range *range)
{
    return range->page->is_coherent ? XH_OK
                                    : xh_flush_unchecked(range->page->buffer, range->offset, range->length, false);
}

static xh_result wait_for_earlier_work(const xh_uploader *uploader)
{
    xh_queue *queue = xh_main_queue(uploader);
    if (uploader->is_manual)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "a manual uploader cannot record that; use xh_write");
    xh_ticket ticket = {0};
    xh_result result = xh_check_unasked_submit(queue);
    if (result == XH_OK)
        result = xh_signal_queue(queue, &ticket);
    return result == XH_OK ? xh_wait_ticket(ticket, queue->settings.timeout_ns) : result;
}

xh_result xh_write_in_order(const xh_uploader *uploader, const xh_chunk *chunk, const void *data)
{
    const xh_result result = xh_is_private(chunk->allocation) ? XH_OK : wait_for_earlier_work(uploader);
    if (result != XH_OK)
        return XH_FAIL(result, "the GPU cannot copy to %s, so the CPU must write it after the queue's work: %s",
                       xh_label_of(chunk->allocation), xh_last_error());
    return xh_write(chunk->allocation, chunk->offset, data, (size_t)chunk->size);
}

/* With no command that can name the buffer yet, writing it at once gives the same result as a copy on the queue. The
 * transfers of a manual uploader take effect at a later point that the caller can see. */
static bool can_write_unnoticed(const xh_uploader *uploader, const xh_allocation *buffer)
{
    return is_mappable_buffer(buffer) && !uploader->is_manual && xh_is_private(buffer) &&
           !xh_has_pending(buffer, XH_PENDING_ANY_ACCESS);
}

/* The caller's memory: one of the two is null. */
typedef struct user_data {
    const uint8_t *source;
    uint8_t *destination;
} user_data;

xh_result xh_queue_chunk(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *range, const void *source,
                         void *destination)
{
    xh_result result = XH_OK;
    if (source != NULL) {
        xh_copy_volume(xh_range_data(range), chunk->staged, (const uint8_t *)source + chunk->data_offset, chunk->data,
                       chunk->volume, range->page->streams);
        xh_clear_depth_padding(chunk, xh_range_data(range));
        result = xh_flush_range(range);
    }
    xh_mutex_lock(&uploader->mutex);
    if (result == XH_OK)
        result = xh_plan_and_deliver(uploader, chunk, range, destination);
    xh_staging_page *unused = NULL;
    if (result == XH_OK) {
        xh_send_if_due(uploader);
    } else if (range != NULL) {
        range->is_lent = false;
        xh_free_staging_range(&uploader->staging, range);
        unused = xh_evict_unused_pages(&uploader->staging);
    }
    if (range != NULL)
        xh_end_writing(uploader);
    xh_mutex_unlock(&uploader->mutex);
    xh_destroy_staging_pages(uploader->allocator, unused);
    return result;
}

static xh_result queue_chunks(xh_uploader *uploader, xh_transfer *transfer, user_data data)
{
    xh_result result = xh_check_transfer_fits(uploader, transfer);
    while (result == XH_OK && !transfer->is_done) {
        xh_transfer rest = *transfer;
        xh_chunk chunk;
        (void)xh_next_chunk(&rest, &chunk);
        const bool can_split = chunk.size > MIN_CHUNK_SIZE && chunk.size <= transfer->chunk_size;
        xh_staging_range *range = NULL;
        result = xh_reserve_staging(uploader, &chunk, can_split, &range);
        if (result == XH_ERROR_NO_SPACE && can_split) {
            transfer->chunk_size = chunk.size / 2;
            result = XH_OK;
        } else if (result == XH_OK) {
            *transfer = rest;
            result = xh_queue_chunk(uploader, &chunk, range, data.source, data.destination);
        }
    }
    return result;
}

static xh_result queue_transfer(xh_uploader *uploader, xh_transfer *transfer, user_data data)
{
    const xh_chunk *whole = &transfer->whole;
    if (transfer->is_done)
        return XH_OK;
    const xh_result result = xh_order_transfer(uploader, whole);
    if (result != XH_OK)
        return result;
    /* Where it can, the GPU copies a readback: that fixes its moment, and the CPU reads no uncached memory. */
    if (whole->is_readback && only_cpu_can(uploader, whole->allocation, false))
        return xh_queue_chunk(uploader, whole, NULL, NULL, data.destination);
    if (!whole->is_readback &&
        (can_write_unnoticed(uploader, whole->allocation) || xh_is_written_in_place(uploader, whole->allocation)))
        return xh_write_in_order(uploader, whole, data.source);
    return queue_chunks(uploader, transfer, data);
}

static xh_result begin_call(const xh_uploader *uploader, xh_allocation *allocation, user_data data, size_t size,
                            bool is_readback)
{
    if (uploader != NULL && data.source == NULL && data.destination == NULL && size != 0)
        return XH_FAIL_NULL("data");
    return xh_begin_transfer(uploader, allocation, is_readback);
}

static xh_result transfer_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *desc,
                                 user_data data, size_t size, bool is_readback)
{
    xh_result result = begin_call(uploader, buffer, data, size, is_readback);
    if (result != XH_OK)
        return result;
    xh_transfer transfer;
    result = xh_start_buffer_transfer(&uploader->limits, buffer, desc, size, is_readback, &transfer);
    if (result == XH_OK)
        result = queue_transfer(uploader, &transfer, data);
    xh_end_access(buffer, false);
    return result;
}

static xh_result transfer_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *desc,
                                  user_data data, size_t size, bool is_readback)
{
    xh_result result = begin_call(uploader, texture, data, size, is_readback);
    if (result != XH_OK)
        return result;
    xh_transfer transfer;
    /* Capped, so that no size is taken for XH_WHOLE_SIZE. */
    result =
        xh_start_texture_transfer(&uploader->limits, texture, desc, xh_min(size, XH_MAX_SIZE), is_readback, &transfer);
    if (result == XH_OK)
        result = queue_transfer(uploader, &transfer, data);
    xh_end_access(texture, false);
    return result;
}

xh_result xh_upload_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                           const void *data, size_t size)
{
    return transfer_buffer(uploader, buffer, transfer, (user_data){.source = data}, size, false);
}

xh_result xh_upload_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                            const void *data, size_t size)
{
    return transfer_texture(uploader, texture, transfer, (user_data){.source = data}, size, false);
}

xh_result xh_read_back_buffer(xh_uploader *uploader, xh_allocation *buffer, const xh_buffer_transfer *transfer,
                              void *data, size_t size)
{
    return transfer_buffer(uploader, buffer, transfer, (user_data){.destination = data}, size, true);
}

xh_result xh_read_back_texture(xh_uploader *uploader, xh_allocation *texture, const xh_texture_transfer *transfer,
                               void *data, size_t size)
{
    return transfer_texture(uploader, texture, transfer, (user_data){.destination = data}, size, true);
}
