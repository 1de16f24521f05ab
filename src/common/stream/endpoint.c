#include "common/stream/endpoint.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/allocation/describe.h"
#include "common/share/dma_buf.h"
#include "common/share/fence.h"
#include "common/share/share_record.h"
#include "common/stream/pages.h"
#include "common/util/error.h"

enum {
    PROBE_BYTES = 64 * 1024,
    SIGNAL_ATTEMPTS = 8,
};

void xh_set_reason(xh_reason *reason, const char *format, ...)
{
    xh_reason made;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    xh_tidy_message(made.text);
    memcpy(reason->text, made.text, strlen(made.text) + 1);
}

static xh_result check_desc(const xh_queue *queue, const xh_endpoint_desc *desc)
{
    if (queue == NULL || desc->name == NULL)
        return XH_FAIL_NULL(queue == NULL ? "queue" : "desc.name");
    const size_t length = strlen(desc->name);
    if (length == 0 || length > XH_MAX_STREAM_NAME)
        return XH_FAIL(length == 0 ? XH_ERROR_INVALID_ARGUMENT : XH_ERROR_TOO_LARGE,
                       "desc.name has %zu bytes, and must have from 1 to %d", length, XH_MAX_STREAM_NAME);
    if (desc->no_copies && desc->no_sharing)
        return XH_FAIL(XH_ERROR_CONFLICT, "desc.no_copies and desc.no_sharing together leave no route");
    return XH_OK;
}

/* Asks about the plainest texture. One of another shape may still be refused, and then goes through pages. */
static xh_result probe_sharing(xh_endpoint *end)
{
    const xh_texture_desc plain = {.width = 64, .height = 64, .format = XH_FORMAT_RGBA8_UNORM};
    const xh_share_backend *sharing = xh_sharing_of(end->allocator);
    xh_share_record record = {.kind = XH_KIND_TEXTURE};
    xh_request request;
    xh_result result = xh_can_share_texture(end->allocator, end->allocator, &plain, NULL);
    if (result == XH_OK)
        result = xh_describe_texture(&plain, &request);
    if (result == XH_OK) {
        record.texture = xh_texture_desc_of(&request.shape.texture);
        result = sharing->plan(end->allocator, &request, &record);
    }
    if (result == XH_OK)
        result = xh_find_gpu_fence_type(end->allocator, end->allocator, &end->fence_type);
    if (result != XH_OK) {
        xh_set_reason(&end->obstacle, "%s", xh_last_error());
        return xh_is_refusal(result) ? XH_OK : result;
    }
    end->capabilities.routes |= 1U << XH_STREAM_SHARED;
    end->capabilities.created_type = record.handle_type;
    end->capabilities.device = xh_get_device_id(end->allocator);
    for (int type = XH_HANDLE_NONE + 1; type < XH_HANDLE_CPU_FENCE; type++) {
        if (sharing->accepts(end->allocator, (xh_handle_type)type) == XH_OK)
            end->capabilities.accepted_types |= 1U << type;
    }
    return XH_OK;
}

/* Only a trial tells, as a driver that imports host memory may still refuse pages that are shared. */
static xh_result probe_pages(xh_endpoint *end)
{
    end->capabilities.routes |= 1U << XH_STREAM_COPIES;
    const xh_share_backend *sharing = xh_sharing_of(end->allocator);
    if (sharing->import_pages == NULL)
        return XH_OK;
    xh_pages pages;
    xh_allocation *buffer = NULL;
    const xh_result result = xh_create_pages(PROBE_BYTES, &pages);
    if (result == XH_OK && sharing->import_pages(end->allocator, pages.data, pages.size, &buffer) == XH_OK)
        end->capabilities.routes |= 1U << XH_STREAM_HOST_PAGES;
    xh_free(buffer);
    xh_close_pages(&pages);
    return result;
}

xh_result xh_open_endpoint(xh_queue *queue, const xh_endpoint_desc *desc, xh_endpoint *end)
{
    xh_result result = check_desc(queue, desc);
    if (result != XH_OK)
        return result;
    *end = (xh_endpoint){.queue = queue,
                         .allocator = queue->allocator,
                         .host = &queue->allocator->settings.host,
                         .on_free = desc->on_free,
                         .context = desc->context,
                         .obstacle = {"desc.no_sharing is set"}};
    memcpy(end->name, desc->name, strlen(desc->name));
    if (!desc->no_sharing)
        result = probe_sharing(end);
    if (result == XH_OK && !desc->no_copies)
        result = probe_pages(end);
    if (!desc->no_copies && xh_has_route(&end->capabilities, XH_STREAM_SHARED) &&
        xh_check_dma_bufs(end->allocator) == XH_OK)
        end->capabilities.routes |= 1U << XH_STREAM_DMA_BUF;
    if (result == XH_OK && end->capabilities.routes == 0)
        result = XH_FAIL(XH_ERROR_UNSUPPORTED, "desc.no_copies is set, but %s", end->obstacle.text);
    if (result == XH_OK)
        result = xh_open_waiter(&end->waiter);
    if (result == XH_OK)
        xh_retain_queue(queue);
    return result;
}

void xh_close_endpoint(xh_endpoint *end)
{
    xh_close_waiter(&end->waiter);
    xh_release_queue(end->queue);
}

xh_os_handle xh_give_handle(xh_endpoint *end)
{
    /* The first call that it prompts makes the waiter right. */
    if (!end->has_given_handle)
        xh_set_alarm(&end->waiter, 0);
    end->has_given_handle = true;
    return end->waiter.handle;
}

void xh_drain_endpoint(const xh_endpoint *end)
{
    xh_ticket ticket = {0};
    xh_result result = xh_signal_queue(end->queue, &ticket);
    for (int attempt = 1; result != XH_OK && result != XH_ERROR_DEVICE_LOST && attempt < SIGNAL_ATTEMPTS; attempt++)
        result = xh_signal_queue(end->queue, &ticket);
    xh_drain((xh_ticket){end->queue, xh_load_u64(&end->queue->submitted)});
}

bool xh_can_open(const xh_capabilities *importer, uint32_t handle_type, const xh_device_id *creator)
{
    if (handle_type >= XH_HANDLE_CPU_FENCE || (importer->accepted_types >> handle_type & 1) == 0)
        return false;
    const xh_share_record record = {.handle_type = (xh_handle_type)handle_type, .device = *creator};
    return xh_check_device(&record, &importer->device) == XH_OK;
}
