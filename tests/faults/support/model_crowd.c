/* Thousands of small allocations beside the model's entries, which come and go in bulk. Only so do thread
 * caches overflow, and blocks drain. */
#include "model.h"

static void join(model *m, member *it)
{
    const uint64_t size = rng_size(&m->random, STAMP_BYTES, one_in(m, 64) ? 2 * MIB : 32 * KIB);
    const world *w = m->world;
    const bool is_stamped = one_in(m, 4);
    const xh_allocation_desc desc = {.access = w->crowd_access,
                                     .placement = one_in(m, 16) ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO,
                                     .name = one_in(m, 64) ? "one of many" : NULL,
                                     .pinned = is_stamped || w->threaded};
    const bool is_bare = desc.access == XH_ACCESS_NONE && desc.placement == XH_PLACEMENT_AUTO && one_in(m, 16);
    const xh_requirements needs = {size, 256, .contents = XH_CONTENTS_BUFFERS};
    const xh_buffer_desc buffer = {size, XH_BUFFER_VERTEX};
    if (it->allocation || !SUCCEEDS(m, is_bare ? xh_allocate(w->allocator, &needs, &desc, &it->allocation)
                                               : xh_create_buffer(w->allocator, &buffer, &desc, &it->allocation)))
        return;
    const xh_allocation_info info = xh_get_info(it->allocation);
    CHECK(m, info.size == size);
    const uint64_t stamp = rng_next(&m->random);
    const bool has_stamp = is_stamped && info.mappable && SUCCEEDS(m, xh_write(it->allocation, 0, &stamp, STAMP_BYTES));
    *it = (member){it->allocation, size, has_stamp ? stamp : 0, info.heap};
    /* Some runs of defragmentation copy nothing, so only what has no stamp may move. */
    xh_set_pinned(it->allocation, is_stamped);
    m->expected[it->heap].allocation_count++;
    m->expected[it->heap].allocation_bytes += size;
    m->member_count++;
}

static void leave(model *m, member *it)
{
    uint64_t stamp = 0;
    if (!it->allocation)
        return;
    if (it->stamp && SUCCEEDS(m, xh_read(it->allocation, 0, &stamp, STAMP_BYTES)))
        CHECK(m, stamp == it->stamp);
    xh_free(it->allocation);
    m->expected[it->heap].allocation_count--;
    m->expected[it->heap].allocation_bytes -= it->size;
    m->member_count--;
    *it = (member){0};
}

void model_surge(model *m, uint32_t slot)
{
    const uint32_t size = m->world->crowd_size;
    if (m->member_count < size * (UINT64_C(2) + slot % 2) / 4) {
        for (uint32_t i = 0; i < size; i++)
            join(m, &m->crowd[i]);
        return;
    }
    const bool is_scattered = !one_in(m, 4);
    const uint64_t start = rng_below(&m->random, size), count = rng_size(&m->random, size / 8, 2 * (uint64_t)size);
    for (uint64_t i = 0; i < count; i++)
        leave(m, &m->crowd[is_scattered ? rng_below(&m->random, size) : (start + i) % size]);
}

void model_stir(model *m, uint32_t slot)
{
    member *it = &m->crowd[rng_below(&m->random, m->world->crowd_size)];
    (slot % 2 ? join : leave)(m, it);
}

void model_disperse(model *m)
{
    for (uint32_t i = 0; i < m->world->crowd_size; i++)
        leave(m, &m->crowd[i]);
}

static int by_place(const void *left, const void *right)
{
    const extent *a = left, *b = right;
    if (a->memory != b->memory)
        return a->memory < b->memory ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

void model_check_crowds(model *const *models, size_t count)
{
    const world *w = models[0]->world;
    extent *all = checked_calloc(count * (w->crowd_size + MODEL_SLOTS), sizeof *all), *end = all;
    for (model *const *m = models; m < models + count; m++) {
        memcpy(end, (*m)->extents, sizeof(*m)->extents);
        end += MODEL_SLOTS;
        for (const member *it = (*m)->crowd; it < (*m)->crowd + w->crowd_size; it++) {
            if (!it->allocation)
                continue;
            const xh_allocation_info info = xh_get_info(it->allocation);
            CHECK(*m, info.size == it->size && info.offset + info.size <= info.block_size);
            *end++ = (extent){w->device.api->memory_of(it->allocation), info.offset, info.offset + info.size};
        }
    }
    qsort(all, (size_t)(end - all), sizeof *all, by_place);
    for (const extent *it = all + 1; it < end; it++)
        CHECK(models[0], !it->memory || it->memory != it[-1].memory || it[-1].end <= it->start);
    free(all);
}
