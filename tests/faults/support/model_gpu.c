/* The model's operations that reach a queue or a second allocator. Each waits for its own work. */
#include "model.h"

enum {
    BATCH = 12
};

static bool finish(model *m)
{
    xh_ticket ticket = {0};
    return EXPECT(m, xh_submit_uploads(m->world->uploader, &ticket) == XH_OK) &&
           EXPECT(m, xh_wait_ticket(ticket, XH_WAIT_FOREVER) == XH_OK);
}

static bool can_hold_stamp(const model *m, const entry *it)
{
    /* D3D12's upload and readback heaps are copied in one direction only. */
    const bool one_way = m->world->info->api == XH_API_D3D12 && (it->info.properties & XH_MEMORY_HOST_VISIBLE);
    return it->allocation && !it->loose && (it->info.mappable || !one_way) && it->info.kind == XH_KIND_BUFFER &&
           it->info.size >= 2 * STAMP_BYTES;
}

static void upload_stamp(model *m, entry *it)
{
    xh_uploader *uploader = m->world->uploader;
    const uint64_t stamp = rng_next(&m->random);
    const xh_buffer_transfer at_end = {it->info.size - STAMP_BYTES};
    const bool sent = SUCCEEDS(m, xh_upload_buffer(uploader, it->allocation, NULL, &stamp, STAMP_BYTES)) &&
                      SUCCEEDS(m, xh_upload_buffer(uploader, it->allocation, &at_end, &stamp, STAMP_BYTES));
    it->stamp = sent ? stamp : 0;
}

static void free_after_ticket(model *m, uint32_t slot)
{
    const entry *it = &m->entries[slot];
    xh_ticket ticket = {0};
    if (!it->allocation || it->alias || !SUCCEEDS(m, xh_submit_uploads(m->world->uploader, &ticket)) ||
        !SUCCEEDS(m, xh_free_after(ticket, it->allocation)))
        return;
    model_forget(m, slot);
}

/* Stamps go to the GPU and earlier ones come back, so memory that the CPU cannot reach is checked too. */
void model_transfer(model *m, uint32_t slot)
{
    xh_uploader *uploader = m->world->uploader;
    entry *batch = &m->entries[slot % (MODEL_SLOTS - BATCH)];
    uint64_t found[BATCH][2] = {0};
    bool asked[BATCH] = {0};
    for (size_t i = 0; i < BATCH; i++) {
        entry *it = &batch[i];
        if (!can_hold_stamp(m, it))
            continue;
        if (!it->stamp || one_in(m, 4))
            upload_stamp(m, it);
        const xh_buffer_transfer at_end = {it->info.size - STAMP_BYTES};
        asked[i] = it->stamp &&
                   SUCCEEDS(m, xh_read_back_buffer(uploader, it->allocation, NULL, &found[i][0], STAMP_BYTES)) &&
                   SUCCEEDS(m, xh_read_back_buffer(uploader, it->allocation, &at_end, &found[i][1], STAMP_BYTES));
    }
    free_after_ticket(m, (uint32_t)(batch - m->entries));
    if (!finish(m))
        return;
    for (size_t i = 1; i < BATCH; i++) {
        CHECK(m, !asked[i] || (found[i][0] == batch[i].stamp && found[i][1] == batch[i].stamp));
        m->transfers += asked[i];
    }
    xh_trim_uploader(uploader);
}

void model_run_frames(model *m, uint32_t slot)
{
    xh_frame_ring *ring = NULL;
    if (m->world->device.lacks_coherent_buffers ||
        !SUCCEEDS(m, xh_create_frame_ring(&(xh_frame_ring_desc){m->world->queue, 64 * KIB}, &ring)))
        return;
    for (uint32_t frame = 0; frame < 6; frame++, slot = (slot + 1) % MODEL_SLOTS) {
        const uint64_t size = rng_size(&m->random, 1, 24 * KIB);
        xh_frame_data data;
        if (SUCCEEDS(m, xh_frame_allocate(ring, size, 0, &data))) {
            CHECK(m, data.offset % 16 == 0 && data.offset + size <= 64 * KIB);
            memset(data.data, 0xF5, size);
        }
        const entry *it = &m->entries[slot];
        if (it->allocation && !it->alias && SUCCEEDS(m, xh_free_after_frame(ring, it->allocation)))
            model_forget(m, slot);
        (void)SUCCEEDS(m, xh_flush_frame(ring));
        (void)SUCCEEDS(m, xh_end_frame(ring, NULL));
    }
    xh_destroy_frame_ring(ring);
}

void model_share(model *m, uint32_t slot)
{
    const world *w = m->world;
    const xh_texture_desc texture = {.width = 1 + slot, .height = 16, .format = XH_FORMAT_RGBA8_UNORM};
    xh_allocation *own = NULL, *view = NULL;
    if (!w->device.can_share ||
        !SUCCEEDS(m, xh_create_texture(w->allocator, &texture, &(xh_allocation_desc){.shared = true}, &own)))
        return;
    CHECK(m, xh_get_info(own).shared && xh_get_info(own).placement == XH_PLACEMENT_DEDICATED);
    if (SUCCEEDS(m, xh_share(own, w->allocator, &view)))
        CHECK(m, xh_get_info(view).size == xh_get_info(own).size);
    xh_free(slot % 2 ? own : view);
    xh_free(slot % 2 ? view : own);
}
