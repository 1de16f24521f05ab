#include "trial.h"

#include "system.h"

#include <stdio.h>
#include <string.h>

enum {
    /* No multiple of any tile's size, so two drivers that disagree on the layout scramble the picture. */
    WIDTH = 332,
    HEIGHT = 188,
    MAX_BYTES = WIDTH * HEIGHT * 8,
    FRAMES = 2, /* the second shows a reader that keeps the first in a cache */
};

typedef struct side {
    const endpoint *end;
    xh_allocation *resource;
    xh_fence *fence;
} side;

typedef struct trial {
    side writer, reader;
    bool is_shared;
    xh_texture_desc texture; /* with no format for a buffer */
    size_t size;
    uint64_t fence_value;
    outcome outcome;
} trial;

/* Static, since a readback that timed out may still arrive. */
static uint8_t sent[MAX_BYTES], received[MAX_BYTES];

#define TRY(t, call) succeeded((t), (call), #call)

static bool succeeded(trial *t, xh_result result, const char *call)
{
    if (result == XH_OK)
        return true;
    t->outcome.verdict = result == XH_ERROR_TIMEOUT ? STUCK : BROKEN;
    snprintf(t->outcome.reason, sizeof t->outcome.reason, "%.*s gave %s: %s", (int)strcspn(call, "("), call,
             xh_result_name(result), xh_last_error());
    return false;
}

static void describe_resource(trial *t, xh_format format)
{
    const xh_format_info *info = xh_get_format_info(format);
    if (!info) {
        t->size = MAX_BYTES;
        return;
    }
    for (uint32_t i = 0; i < info->plane_count; i++) {
        const xh_plane_info plane = info->planes[i];
        t->size += (size_t)(WIDTH / plane.width_divisor / info->block_width) *
                   (size_t)(HEIGHT / plane.height_divisor / info->block_height) * plane.block_bytes;
    }
    t->texture = (xh_texture_desc){.width = WIDTH, .height = HEIGHT, .format = format, .usage = XH_TEXTURE_SAMPLED};
    if (!info->is_compressed && info->plane_count == 1)
        t->texture.usage |= info->has_depth ? XH_TEXTURE_DEPTH_STENCIL : XH_TEXTURE_RENDER_TARGET;
}

static bool is_promised(trial *t)
{
    xh_allocator *first = t->writer.end->allocator, *second = t->reader.end->allocator;
    xh_result result = XH_OK;
    if (t->texture.format && t->is_shared)
        result = xh_can_share_texture(first, second, &t->texture, NULL);
    else if (t->texture.format)
        result = xh_choose_texture_memory(first, &t->texture, NULL, &(xh_memory_choice){0});
    else if (t->is_shared)
        result = xh_can_share_buffer(first, second, &(xh_buffer_desc){.size = t->size}, NULL);
    if (result == XH_OK)
        return true;
    t->outcome.verdict = REFUSED;
    snprintf(t->outcome.reason, sizeof t->outcome.reason, "%s: %s", xh_result_name(result), xh_last_error());
    return false;
}

static bool create_private(trial *t)
{
    xh_allocator *allocator = t->writer.end->allocator;
    const xh_buffer_desc buffer = {.size = t->size};
    const bool created = t->texture.format
                             ? TRY(t, xh_create_texture(allocator, &t->texture, NULL, &t->writer.resource))
                             : TRY(t, xh_create_buffer(allocator, &buffer, NULL, &t->writer.resource));
    t->reader.resource = t->writer.resource;
    return created;
}

static bool create_shared_buffer(trial *t)
{
    const xh_buffer_desc buffer = {.size = t->size};
    xh_share_support support;
    if (!TRY(t, xh_can_share_buffer(t->writer.end->allocator, t->reader.end->allocator, &buffer, &support)))
        return false;
    side *creator = support.first_can_create ? &t->writer : &t->reader;
    side *importer = support.first_can_create ? &t->reader : &t->writer;
    const xh_allocation_desc shared = {.shared = true};
    return TRY(t, xh_create_buffer(creator->end->allocator, &buffer, &shared, &creator->resource)) &&
           TRY(t, xh_share(creator->resource, importer->end->allocator, &importer->resource));
}

static bool create_shared(trial *t)
{
    xh_allocator *first = t->writer.end->allocator, *second = t->reader.end->allocator;
    if (!TRY(t, xh_create_fence_pair(first, second, NULL, &t->writer.fence, &t->reader.fence)))
        return false;
    t->outcome.fence = xh_is_gpu_fence(t->reader.fence) ? "GPU" : "CPU";
    if (!t->texture.format)
        return create_shared_buffer(t);
    return TRY(t, xh_create_texture_pair(first, second, &t->texture, NULL, &t->writer.resource, &t->reader.resource));
}

/* No two trials send the same bytes, so what an earlier one left in the memory cannot pass. */
static void make_up_bytes(const trial *t)
{
    static uint32_t state;
    for (size_t i = 0; i < t->size; i++) {
        state = state * 1664525U + 1013904223U;
        sent[i] = (uint8_t)(state >> 24);
    }
    /* A copy need not keep a depth outside 0 to 1. */
    for (size_t i = 3; t->texture.format == XH_FORMAT_D32_FLOAT && i < t->size; i += 4)
        sent[i] = 0x3E;
}

static bool write_frame(trial *t)
{
    xh_uploader *uploader = t->writer.end->uploader;
    make_up_bytes(t);
    return (t->texture.format ? TRY(t, xh_upload_texture(uploader, t->writer.resource, NULL, sent, t->size))
                              : TRY(t, xh_upload_buffer(uploader, t->writer.resource, NULL, sent, t->size))) &&
           TRY(t, xh_submit_uploads(uploader, NULL));
}

static bool hand_over(trial *t, const side *from, const side *to)
{
    if (!t->is_shared)
        return true;
    const xh_handover_item given = {.allocation = from->resource}, taken = {.allocation = to->resource};
    const uint64_t value = ++t->fence_value;
    const xh_handover_desc release = {&given, 1, .fence = from->fence, .value = value, .timeout_ns = TRIAL_TIMEOUT_NS};
    const xh_handover_desc acquire = {&taken, 1, .fence = to->fence, .value = value, .timeout_ns = TRIAL_TIMEOUT_NS};
    return TRY(t, xh_release(from->end->queue, &release)) && TRY(t, xh_acquire(to->end->queue, &acquire));
}

static bool finish_transfers(trial *t, const endpoint *end)
{
    xh_ticket ticket;
    return TRY(t, xh_submit_uploads(end->uploader, NULL)) && TRY(t, xh_signal_queue(end->queue, &ticket)) &&
           TRY(t, xh_wait_ticket(ticket, TRIAL_TIMEOUT_NS));
}

static bool read_frame(trial *t)
{
    xh_uploader *uploader = t->reader.end->uploader;
    memset(received, 0, t->size);
    return (t->texture.format ? TRY(t, xh_read_back_texture(uploader, t->reader.resource, NULL, received, t->size))
                              : TRY(t, xh_read_back_buffer(uploader, t->reader.resource, NULL, received, t->size))) &&
           finish_transfers(t, t->reader.end);
}

static bool frame_matches(trial *t, int frame)
{
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < t->size; i++)
        if (sent[i] != received[i] && wrong++ == 0)
            first = i;
    if (wrong == 0)
        return true;
    t->outcome.verdict = BROKEN;
    snprintf(t->outcome.reason, sizeof t->outcome.reason, "%zu of %zu bytes of frame %d are wrong, from byte %zu on",
             wrong, t->size, frame, first);
    return false;
}

static void send_frames(trial *t)
{
    bool going = true;
    for (int frame = 1; going && frame <= FRAMES; frame++)
        going = (frame == 1 || hand_over(t, &t->reader, &t->writer)) && write_frame(t) &&
                hand_over(t, &t->writer, &t->reader) && read_frame(t) && frame_matches(t, frame);
}

/* The first failure is the one to report, unless the GPU then turns out to be stuck. */
static bool gpu_has_finished(trial *t)
{
    const outcome before = t->outcome;
    if (t->outcome.verdict != STUCK && finish_transfers(t, t->writer.end))
        finish_transfers(t, t->reader.end);
    if (t->outcome.verdict == STUCK)
        return false;
    if (before.verdict != WORKS)
        t->outcome = before;
    return true;
}

static void clean_up(trial *t)
{
    if (!gpu_has_finished(t))
        return;
    xh_destroy_fence(t->reader.fence);
    xh_destroy_fence(t->writer.fence);
    if (t->is_shared)
        xh_free(t->reader.resource);
    xh_free(t->writer.resource);
}

outcome run_trial(const endpoint *writer, const endpoint *reader, xh_format format)
{
    trial t = {.writer.end = writer, .reader.end = reader, .is_shared = writer != reader};
    describe_resource(&t, format);
    if (!is_promised(&t))
        return t.outcome;
    if (t.is_shared ? create_shared(&t) : create_private(&t))
        send_frames(&t);
    clean_up(&t);
    return t.outcome;
}

static bool stream_frame(trial *t, xh_sender *sender, xh_receiver *receiver, int number)
{
    xh_stream_frame frame;
    if (!TRY(t, xh_begin_send(sender, &t->texture, 1, &frame)))
        return false;
    t->writer.resource = frame.textures[0];
    if (!write_frame(t) || !TRY(t, xh_end_send(sender, &frame)) ||
        !TRY(t, xh_begin_receive(receiver, TRIAL_TIMEOUT_NS, &frame)))
        return false;
    t->reader.resource = frame.textures[0];
    return read_frame(t) && frame_matches(t, number) && TRY(t, xh_end_receive(receiver, &frame));
}

static const char *route_name(xh_stream_route route)
{
    if (route == XH_STREAM_SHARED)
        return "shared";
    if (route == XH_STREAM_DMA_BUF)
        return "dma-buf";
    return route == XH_STREAM_HOST_PAGES ? "pages" : "copies";
}

outcome run_stream_trial(const endpoint *writer, const endpoint *reader)
{
    trial t = {.writer.end = writer, .reader.end = reader};
    describe_resource(&t, XH_FORMAT_RGBA8_UNORM);
    char name[64];
    snprintf(name, sizeof name, "crossheap-check %lu", process_id());
    const xh_sender_desc desc = {.name = name, .mode = XH_SEND_EVERY_FRAME, .timeout_ns = TRIAL_TIMEOUT_NS};
    xh_sender *sender = NULL;
    xh_receiver *receiver = NULL;
    bool going = TRY(&t, xh_open_sender(writer->queue, &desc, &sender)) &&
                 TRY(&t, xh_open_receiver(reader->queue, &(xh_receiver_desc){.name = name}, &receiver));
    for (int frame = 1; going && frame <= FRAMES; frame++)
        going = stream_frame(&t, sender, receiver, frame);
    if (going)
        t.outcome.route = route_name(xh_get_receiver_link(receiver).route);
    if (gpu_has_finished(&t)) {
        xh_close_receiver(receiver);
        xh_close_sender(sender);
    }
    return t.outcome;
}
