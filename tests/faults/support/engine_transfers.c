/* The engine model's uploads, readbacks, stagings and access by the CPU. */
#include "engine.h"

/* Part of an asset: bytes of a buffer, or whole rows of a texture. */
typedef struct region {
    size_t offset, size;
    xh_buffer_transfer buffer;
    xh_texture_transfer texture;
} region;

static region pick_region(worker *w, const asset *a, bool is_whole)
{
    const size_t unit = a->is_texture ? TEXTURE_SIDE : 1;
    const size_t count = a->size / unit;
    const size_t first = is_whole ? 0 : rng_below(&w->random, count);
    const size_t length = is_whole ? count : rng_size(&w->random, 1, count - first);
    /* Half of the transfers leave the state to crossheap, which must then know it or refuse. So do all of a shared
     * texture, which on D3D12 decays between submits. */
    const xh_state before = chance(w, 2) && !a->is_shared ? a->state : XH_STATE_AUTO;
    return (region){
        first * unit, length * unit, {first}, {.y = (uint32_t)first, .height = (uint32_t)length, .before = before}};
}

static bool is_in_manual_uploader(const worker *w, const asset *a)
{
    return w->is_manual && (a->unsubmitted & 2) != 0;
}

/* The refusals that the documentation allows. */
static bool is_queued(worker *w, const asset *a, uint32_t uploader, xh_state before, xh_result result)
{
    const bool is_manual = uploader == 1 && w->is_manual;
    const bool is_d3d12 = w->engine->device.api->api == XH_API_D3D12;
    const bool may_refuse =
        (result == XH_ERROR_IN_USE && ((a->unsubmitted & ~(1U << uploader)) != 0 || is_in_manual_uploader(w, a))) ||
        (result == XH_ERROR_INVALID_ARGUMENT && a->is_texture && before == XH_STATE_AUTO && !a->is_told) ||
        (result == XH_ERROR_NO_SPACE && is_manual) ||
        (result == XH_ERROR_UNSUPPORTED && is_manual && is_d3d12 && a->is_mappable);
    return TRIES(w, result, may_refuse, result);
}

void op_upload(worker *w, asset *a)
{
    static const xh_state states[] = {XH_STATE_READ, XH_STATE_READ, XH_STATE_COMMON, XH_STATE_COPY_SOURCE};
    const uint32_t uploader = chance(w, 4);
    region r = pick_region(w, a, !a->is_filled || chance(w, 8));
    r.texture.after = !a->is_filled || chance(w, 4) ? states[rng_below(&w->random, COUNT_OF(states))] : XH_STATE_AUTO;
    uint8_t *data = random_bytes(rng_next(&w->random), r.size);
    const xh_result result = a->is_texture
                                 ? xh_upload_texture(w->uploaders[uploader], a->allocation, &r.texture, data, r.size)
                                 : xh_upload_buffer(w->uploaders[uploader], a->allocation, &r.buffer, data, r.size);
    if (is_queued(w, a, uploader, r.texture.before, result)) {
        memcpy(a->bytes + r.offset, data, r.size);
        a->is_filled = true;
        a->unsubmitted |= 1U << uploader;
        a->state = r.texture.after != XH_STATE_AUTO ? r.texture.after : a->state;
    }
    free(data);
}

static void read_back(worker *w, asset *a, uint32_t uploader, region r)
{
    if (w->read_count == ENGINE_READS)
        op_finish(w, NULL);
    uint8_t *data = checked_calloc(2, r.size);
    const xh_result result = a->is_texture
                                 ? xh_read_back_texture(w->uploaders[uploader], a->allocation, &r.texture, data, r.size)
                                 : xh_read_back_buffer(w->uploaders[uploader], a->allocation, &r.buffer, data, r.size);
    if (!is_queued(w, a, uploader, r.texture.before, result)) {
        free(data);
        return;
    }
    w->reads[w->read_count++] = (pending_read){memcpy(data + r.size, a->bytes + r.offset, r.size), data, NULL, r.size};
    a->unsubmitted |= 1U << uploader;
}

void op_read_back(worker *w, asset *a)
{
    if (a->is_filled)
        read_back(w, a, chance(w, 4), pick_region(w, a, chance(w, 4)));
}

void op_capture(worker *w, asset *a)
{
    if (!a->is_filled || a->is_texture || a->size > 2 * KIB || w->read_count == ENGINE_READS ||
        (a->is_mappable && w->engine->device.api->api == XH_API_D3D12))
        return;
    xh_capture capture;
    if (!is_queued(w, a, 0, XH_STATE_AUTO, xh_capture_buffer(w->uploaders[0], a->allocation, NULL, a->size, &capture)))
        return;
    a->unsubmitted |= 1;
    if (chance(w, 4)) {
        xh_release_capture(&capture);
        return;
    }
    uint8_t *data = checked_calloc(2, a->size);
    w->reads[w->read_count++] = (pending_read){memcpy(data + a->size, a->bytes, a->size), data, NULL, a->size, capture};
}

void op_copy(worker *w, asset *a)
{
    asset *source = &w->assets[rng_below(&w->random, ENGINE_ASSETS)];
    const bool is_one_way = (a->is_mappable || source->is_mappable) && w->engine->device.api->api == XH_API_D3D12;
    if (!a->is_filled || !source->is_filled || a->is_texture != source->is_texture || is_one_way ||
        (a == source && a->is_texture))
        return;
    const region to = pick_region(w, a, false);
    if (to.size > source->size)
        return;
    const size_t unit = a->is_texture ? TEXTURE_SIDE : 1;
    const size_t first = rng_below(&w->random, (source->size - to.size) / unit + 1);
    const xh_texture_transfer rows = {.y = (uint32_t)first, .height = to.texture.height, .before = source->state};
    const xh_result result =
        a->is_texture ? xh_copy_texture(w->uploaders[0], a->allocation, &to.texture, source->allocation, &rows)
                      : xh_copy_buffer(w->uploaders[0], a->allocation, &to.buffer, source->allocation,
                                       &(xh_buffer_transfer){first}, to.size);
    if (is_queued(w, result == XH_ERROR_IN_USE && (source->unsubmitted & 2) ? source : a, 0, to.texture.before,
                  result)) {
        memmove(a->bytes + to.offset, source->bytes + first * unit, to.size);
        a->unsubmitted |= 1;
        source->unsubmitted |= 1;
    }
}

static void close_staging(worker *w, open_staging *s, bool commits)
{
    asset *a = s->target;
    if (commits && a && is_queued(w, a, s->uploader, a->state, xh_commit_staging(&s->staging))) {
        memcpy(a->bytes + s->offset, s->bytes, s->size);
        a->unsubmitted |= 1U << s->uploader;
    } else if (commits && !a) {
        (void)HOLDS(w, xh_commit_staging(&s->staging) == XH_ERROR_FREED);
    }
    xh_cancel_staging(&s->staging);
    free(s->bytes);
    *s = (open_staging){0};
}

void op_stage(worker *w, asset *a)
{
    open_staging *s = &w->stagings[rng_below(&w->random, ENGINE_STAGINGS)];
    if (s->bytes) {
        close_staging(w, s, !chance(w, 4));
        return;
    }
    if (!a->is_filled || a->size > 32 * KIB)
        return;
    const uint32_t uploader = chance(w, 4);
    const region r = pick_region(w, a, false);
    xh_staging staging;
    const xh_result result = a->is_texture
                                 ? xh_stage_texture(w->uploaders[uploader], a->allocation, &r.texture, &staging)
                                 : xh_stage_buffer(w->uploaders[uploader], a->allocation, &r.buffer, r.size, &staging);
    if (!is_queued(w, a, uploader, r.texture.before, result))
        return;
    *s = (open_staging){staging, a, uploader, r.offset, random_bytes(rng_next(&w->random), r.size), r.size};
    const size_t row = a->is_texture ? TEXTURE_SIDE : r.size;
    for (size_t i = 0; i < r.size / row; i++)
        memcpy((uint8_t *)staging.data + i * staging.row_pitch, s->bytes + i * row, row);
}

void op_touch(worker *w, asset *a)
{
    if (!a->is_mappable || !a->is_filled)
        return;
    const region r = pick_region(w, a, false);
    const bool may_refuse = is_in_manual_uploader(w, a);
    uint8_t *data = random_bytes(rng_next(&w->random), r.size);
    uint8_t *mapped = NULL;
    const uint64_t way = rng_below(&w->random, 3);
    if (way != 0)
        wait_for_own_work(w, a);
    if (way == 0 && TRIES(w, xh_read(a->allocation, r.offset, data, r.size), may_refuse, XH_ERROR_IN_USE)) {
        (void)HOLDS(w, memcmp(data, a->bytes + r.offset, r.size) == 0);
        w->totals.checked_reads++;
    } else if (way == 1 && TRIES(w, xh_write(a->allocation, r.offset, data, r.size), may_refuse, XH_ERROR_IN_USE)) {
        memcpy(a->bytes + r.offset, data, r.size);
    } else if (way == 2 && TRIES(w, xh_map(a->allocation, (void **)&mapped), may_refuse, XH_ERROR_IN_USE)) {
        memcpy(mapped + r.offset, memcpy(a->bytes + r.offset, data, r.size), r.size);
        (void)MUST(w, xh_flush(a->allocation, r.offset, r.size));
        (void)MUST(w, xh_unmap(a->allocation));
    }
    free(data);
}

void op_record(worker *w, asset *a)
{
    (void)a;
    if (w->is_manual && !w->recorded && MUST(w, xh_begin_commands(w->engine->queue, &w->recorded)))
        (void)MUST(
            w, xh_record_uploads(w->uploaders[1], (xh_command_list){w->engine->device.api->api, w->recorded->native}));
}

static void submit_own_list(worker *w)
{
    if (w->recorded)
        (void)MUST(w, xh_submit_commands(w->engine->queue, w->recorded, NULL, &(xh_ticket){0}));
    w->recorded = NULL;
}

static void note_submitted(worker *w, uint32_t uploader)
{
    for (asset *a = w->assets; a < w->assets + ENGINE_ASSETS; a++)
        a->unsubmitted &= ~(1U << uploader);
}

static xh_ticket submit(worker *w, uint32_t uploader)
{
    xh_ticket ticket = {0};
    if (uploader == 1)
        submit_own_list(w);
    (void)MUST(w, xh_submit_uploads(w->uploaders[uploader], &ticket));
    note_submitted(w, uploader);
    return ticket;
}

void op_submit(worker *w, asset *a)
{
    (void)a;
    (void)submit(w, chance(w, 2));
}

void op_finish(worker *w, asset *a)
{
    (void)a;
    xh_ticket ticket = {0};
    (void)submit(w, 0);
    (void)submit(w, 1);
    if (!MUST(w, xh_signal_queue(w->engine->queue, &ticket)) || !MUST(w, xh_wait_ticket(ticket, XH_WAIT_FOREVER)))
        return;
    for (pending_read *p = w->reads; p < w->reads + w->read_count; p++) {
        if (p->buffer)
            (void)MUST(w, xh_read(p->buffer, 0, p->actual, p->size));
        if (p->capture.reservation && MUST(w, xh_wait_capture(&p->capture, XH_NO_WAIT)))
            memcpy(p->actual, p->capture.data, p->size);
        xh_release_capture(&p->capture);
        (void)HOLDS(w, memcmp(p->actual, p->expected, p->size) == 0);
        xh_free(p->buffer);
        free(p->actual);
    }
    w->totals.checked_reads += w->read_count;
    w->read_count = 0;
}

void check_every_asset(worker *w)
{
    op_finish(w, NULL);
    for (asset *a = w->assets; a < w->assets + ENGINE_ASSETS; a++) {
        region r = {.size = a->size, .texture = {.before = a->state}};
        if (a->is_filled)
            read_back(w, a, 0, r);
    }
    op_finish(w, NULL);
}

void close_uploader(worker *w, uint32_t index)
{
    for (open_staging *s = w->stagings; s < w->stagings + ENGINE_STAGINGS; s++) {
        if (s->bytes && s->uploader == index)
            close_staging(w, s, false);
    }
    if (index == 1)
        submit_own_list(w);
}

void open_own_uploader(worker *w)
{
    w->is_manual = chance(w, 2);
    const xh_uploader_desc desc = {w->engine->queue, !w->is_manual && chance(w, 2) ? w->engine->copy_queue : NULL, MIB,
                                   w->is_manual};
    (void)MUST(w, xh_create_uploader(&desc, &w->uploaders[1]));
}

void op_replace_uploader(worker *w, asset *a)
{
    (void)a;
    close_uploader(w, 1);
    xh_destroy_uploader(w->uploaders[1]);
    note_submitted(w, 1);
    open_own_uploader(w);
}
