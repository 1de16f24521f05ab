/* The model's operations on single allocations and on pools. */
#include "model.h"

#include "common/util/arithmetic.h"

#define SPECIAL_MEMORY                                                                                                 \
    (XH_MEMORY_LAZY | XH_MEMORY_PROTECTED | XH_MEMORY_DEVICE_COHERENT | XH_MEMORY_DEVICE_UNCACHED | XH_MEMORY_EXOTIC)

typedef struct wish {
    xh_kind kind;
    xh_buffer_desc buffer;
    xh_texture_desc texture;
    xh_requirements memory;
    xh_allocation_desc desc;
    xh_contents contents;
    uint32_t pool;
} wish;

static uint64_t draw_size(model *m)
{
    return rng_size(&m->random, 1, one_in(m, 200) ? 96 * MIB : one_in(m, 8) ? 4 * MIB : 64 * KIB);
}

static xh_texture_desc draw_texture(model *m)
{
    static const xh_format formats[] = {XH_FORMAT_R8_UNORM, XH_FORMAT_RGBA8_UNORM, XH_FORMAT_RGBA16_FLOAT,
                                        XH_FORMAT_BC1_UNORM};
    const uint64_t most = one_in(m, 16) ? 256 : 32;
    xh_texture_desc texture = {.format = formats[rng_below(&m->random, 4)]};
    texture.width = 4 * (uint32_t)rng_size(&m->random, 1, most);
    texture.height = 4 * (uint32_t)rng_size(&m->random, 1, most);
    texture.mips = one_in(m, 4) ? XH_ALL_MIPS : 1;
    texture.layers = one_in(m, 8) ? 3 : 1;
    texture.usage =
        texture.format != XH_FORMAT_BC1_UNORM && one_in(m, 4) ? XH_TEXTURE_RENDER_TARGET : XH_TEXTURE_SAMPLED;
    return texture;
}

static void draw_rarities(model *m, wish *it)
{
    xh_allocation_desc *desc = &it->desc;
    const bool sliced = desc->placement == XH_PLACEMENT_SLICE;
    desc->alignment = one_in(m, 2) ? UINT64_C(1) << rng_below(&m->random, one_in(m, 8) ? 23 : 13) : 0;
    desc->within_budget = one_in(m, 8);
    desc->no_new_block = desc->placement != XH_PLACEMENT_DEDICATED && one_in(m, 8);
    desc->can_alias = !sliced && one_in(m, 3);
    desc->pinned = one_in(m, 8);
    desc->name = one_in(m, 3) ? "a name" : NULL;
    if (desc->pool)
        return;
    desc->location = (xh_location)rng_below(&m->random, 3);
    desc->required = one_in(m, 4) ? (xh_memory_properties)1 << rng_below(&m->random, 4) : 0;
    desc->preferred = one_in(m, 4) ? (xh_memory_properties)rng_below(&m->random, 16) : 0;
    desc->memory_types = one_in(m, 4) ? (uint32_t)rng_next(&m->random) : 0;
    if (desc->placement == XH_PLACEMENT_AUTO && !desc->no_new_block && one_in(m, 32))
        desc->priority = one_in(m, 2) ? XH_PRIORITY_LOW : XH_PRIORITY_HIGHEST;
}

static wish draw_wish(model *m)
{
    static const xh_buffer_usage usages[] = {0, XH_BUFFER_VERTEX | XH_BUFFER_INDEX, XH_BUFFER_UNIFORM,
                                             XH_BUFFER_STORAGE};
    const uint32_t index = (uint32_t)rng_below(&m->random, 4 * MODEL_POOLS);
    const model_pool *pool = index < MODEL_POOLS && m->pools[index].pool ? &m->pools[index] : NULL;
    wish it = {.kind = one_in(m, 2)   ? XH_KIND_BUFFER
                       : one_in(m, 2) ? XH_KIND_TEXTURE
                                      : XH_KIND_MEMORY,
               .contents = XH_CONTENTS_BUFFERS,
               .pool = pool ? index : MODEL_POOLS};
    if (pool) {
        it.desc.pool = pool->pool;
        it.desc.from_top = pool->desc.algorithm == XH_ALGORITHM_LINEAR && pool->desc.max_blocks == 1 && one_in(m, 4);
        it.kind = pool->kind == XH_KIND_MEMORY ? it.kind : pool->kind;
    } else {
        it.desc.placement = one_in(m, 64)  ? XH_PLACEMENT_DEDICATED
                            : one_in(m, 4) ? XH_PLACEMENT_SUBALLOCATED
                                           : XH_PLACEMENT_AUTO;
    }
    if (it.kind == XH_KIND_BUFFER) {
        it.buffer.size = draw_size(m);
        it.buffer.usage = pool ? XH_BUFFER_VERTEX : usages[rng_below(&m->random, 4)];
        it.desc.access = pool ? XH_ACCESS_NONE : (xh_access)rng_below(&m->random, 4);
        it.desc.mapped = it.desc.access && one_in(m, 4);
        it.desc.placement = !pool && one_in(m, 4) ? XH_PLACEMENT_SLICE : it.desc.placement;
    } else if (it.kind == XH_KIND_TEXTURE) {
        it.texture = draw_texture(m);
        it.texture.usage = pool ? XH_TEXTURE_SAMPLED : it.texture.usage;
        it.contents = it.texture.usage == XH_TEXTURE_SAMPLED ? XH_CONTENTS_TEXTURES : XH_CONTENTS_TARGETS;
    } else {
        const bool any_allowed = m->world->info->api == XH_API_VULKAN;
        it.contents = (xh_contents)(any_allowed ? rng_below(&m->random, 4) : 1 + rng_below(&m->random, 3));
        it.memory = (xh_requirements){draw_size(m), .contents = it.contents};
        it.memory.alignment = UINT64_C(1) << rng_below(&m->random, 13);
    }
    if (one_in(m, 4))
        draw_rarities(m, &it);
    it.desc.can_alias &= !pool || !pool->desc.slices;
    return it;
}

static bool suits(const wish *it, uint32_t type, xh_memory_properties properties)
{
    const bool must_map = it->desc.access == XH_ACCESS_WRITE || it->desc.access == XH_ACCESS_READ;
    const xh_memory_properties required = it->desc.required | (must_map ? XH_MEMORY_HOST_VISIBLE : 0U);
    return (!it->desc.memory_types || (it->desc.memory_types >> type & 1)) && (properties & required) == required &&
           !(properties & SPECIAL_MEMORY);
}

/* On Vulkan, where a resource takes any type of a heap, memory has run out only if no suitable heap has room. */
static bool some_heap_has_room(const world *w, const wish *it)
{
    const uint64_t size =
        4 * MIB + it->buffer.size + it->memory.size + UINT64_C(48) * it->texture.width * it->texture.height;
    for (uint32_t type = 0; type < w->info->memory_type_count && w->info->api == XH_API_VULKAN; type++) {
        const uint32_t heap = w->info->memory_types[type].heap;
        const uint64_t limit =
            w->settings.heap_caps[heap] ? w->settings.heap_caps[heap] : w->device.driver->heap_limits[heap];
        if (suits(it, type, w->info->memory_types[type].properties) &&
            w->device.driver->heap_bytes[heap] + size <= limit)
            return true;
    }
    return false;
}

static void explain_failure(model *m, const wish *it, xh_result result)
{
    const xh_allocation_desc *desc = &it->desc;
    const bool demanding = desc->required || desc->memory_types;
    if (result == XH_ERROR_NO_SUITABLE_MEMORY)
        CHECK(m, demanding || desc->pool || (desc->access && it->buffer.usage == XH_BUFFER_STORAGE));
    else if (result == XH_ERROR_NO_SPACE)
        CHECK(m, desc->no_new_block || (desc->pool && m->pools[it->pool].desc.max_blocks));
    else if (result == XH_ERROR_OVER_BUDGET)
        CHECK(m, desc->within_budget);
    else if (result == XH_ERROR_TOO_LARGE)
        CHECK(m, desc->pool && m->pools[it->pool].desc.block_size);
    else if (result == XH_ERROR_OUT_OF_DEVICE_MEMORY && !m->fault_armed && !m->world->threaded && !desc->pool)
        CHECK(m, !some_heap_has_room(m->world, it));
    else
        (void)SUCCEEDS(m, result);
}

static bool are_apart(const model *m, const extent *a, const extent *b, xh_memory_properties properties)
{
    const bool same_tiling =
        a->contents && b->contents && (a->contents == XH_CONTENTS_BUFFERS) == (b->contents == XH_CONTENTS_BUFFERS);
    const bool incoherent = (properties & (XH_MEMORY_HOST_VISIBLE | XH_MEMORY_HOST_COHERENT)) == XH_MEMORY_HOST_VISIBLE;
    const uint64_t page =
        xh_max(same_tiling ? 1 : m->world->device.granularity, incoherent ? m->world->device.atom : 1);
    return xh_align_up(a->end, page) <= b->start || xh_align_up(b->end, page) <= a->start;
}

void model_locate(model *m, uint32_t slot)
{
    entry *it = &m->entries[slot];
    extent *place = &m->extents[slot];
    it->info = xh_get_info(it->allocation);
    place->memory = m->world->device.api->memory_of(it->allocation);
    place->start = it->info.offset;
    place->end = it->info.offset + it->info.size;
    CHECK(m, place->end <= it->info.block_size && place->start % it->alignment == 0);
    CHECK(m, it->info.placement != XH_PLACEMENT_DEDICATED || place->start == 0);
    for (const extent *other = m->extents; other < m->extents + MODEL_SLOTS && place->memory; other++) {
        if (other->memory == place->memory && other != place)
            CHECK(m, it->info.placement != XH_PLACEMENT_DEDICATED && are_apart(m, place, other, it->info.properties));
    }
}

static void check_wish(model *m, const wish *it, const xh_allocation_info *info)
{
    const xh_allocation_desc *desc = &it->desc;
    const xh_memory_type_info *type = &m->world->info->memory_types[info->memory_type];
    CHECK(m, info->kind == it->kind && info->pool == desc->pool && info->user_data == desc->user_data);
    CHECK(m, it->kind == XH_KIND_TEXTURE || info->size == it->buffer.size + it->memory.size);
    CHECK(m, info->heap == type->heap && info->properties == type->properties);
    CHECK(m, suits(it, info->memory_type, info->properties));
    CHECK(m, desc->placement == XH_PLACEMENT_AUTO || info->placement == desc->placement);
    CHECK(m, strcmp(info->name, desc->name ? desc->name : "") == 0);
    if (desc->access == XH_ACCESS_WRITE || desc->access == XH_ACCESS_READ)
        CHECK(m, info->mappable);
    else if (desc->access == XH_ACCESS_NONE && !desc->pool && !desc->required && !desc->preferred)
        CHECK(m, !info->mappable);
    CHECK(m, (info->mapped != NULL) == (desc->mapped && info->mappable));
    if (!desc->pool)
        return;
    const xh_pool_desc *bounds = &m->pools[it->pool].desc;
    const xh_pool_info pool = xh_get_pool_info(desc->pool);
    CHECK(m, pool.memory_type == info->memory_type && pool.counts.block_count >= bounds->min_blocks);
    CHECK(m, !bounds->max_blocks || pool.counts.block_count <= bounds->max_blocks);
}

void model_allocate(model *m, uint32_t slot)
{
    const world *w = m->world;
    entry *made = &m->entries[slot];
    wish it = draw_wish(m);
    it.desc.user_data = made;
    it.desc.pinned |= w->threaded;
    const uint64_t created = w->threaded ? 0 : w->device.driver->memories_created;
    xh_allocation *allocation = NULL;
    const xh_result result =
        it.kind == XH_KIND_BUFFER    ? xh_create_buffer(w->allocator, &it.buffer, &it.desc, &allocation)
        : it.kind == XH_KIND_TEXTURE ? xh_create_texture(w->allocator, &it.texture, &it.desc, &allocation)
                                     : xh_allocate(w->allocator, &it.memory, &it.desc, &allocation);
    CHECK(m, w->threaded || !it.desc.no_new_block || w->device.driver->memories_created == created);
    if (result != XH_OK) {
        explain_failure(m, &it, result);
        return;
    }
    const uint64_t of_pool = it.desc.pool ? m->pools[it.pool].desc.alignment : 0;
    *made = (entry){allocation, .alignment = xh_max(xh_max(it.desc.alignment, it.memory.alignment), xh_max(of_pool, 1)),
                    .pool = it.pool, .can_alias = it.desc.can_alias && it.contents == XH_CONTENTS_BUFFERS,
                    .pinned = it.desc.pinned};
    m->extents[slot].contents = it.contents;
    model_locate(m, slot);
    check_wish(m, &it, &made->info);
    m->expected[made->info.heap].allocation_count++;
    m->expected[made->info.heap].allocation_bytes += made->info.size;
    m->allocations++;
}

void model_forget(model *m, uint32_t slot)
{
    const entry *it = &m->entries[slot];
    m->expected[it->info.heap].allocation_count--;
    m->expected[it->info.heap].allocation_bytes -= it->info.size;
    m->entries[slot] = (entry){0};
    m->extents[slot] = (extent){0};
}

static void check_stamp(model *m, const entry *it)
{
    uint64_t first = 0, last = 0;
    if (it->stamp && !it->loose && it->info.mappable && SUCCEEDS(m, xh_read(it->allocation, 0, &first, STAMP_BYTES)) &&
        SUCCEEDS(m, xh_read(it->allocation, it->info.size - STAMP_BYTES, &last, STAMP_BYTES)))
        CHECK(m, first == it->stamp && last == it->stamp);
}

void model_free(model *m, uint32_t slot)
{
    const entry *it = &m->entries[slot];
    if (!it->allocation)
        return;
    check_stamp(m, it);
    const int64_t host_calls = m->world->threaded ? 0 : m->world->host.calls;
    xh_free(slot % 2 ? it->alias : it->allocation);
    xh_free(slot % 2 ? it->allocation : it->alias);
    CHECK(m, m->world->threaded || m->world->host.calls == host_calls);
    model_forget(m, slot);
}

static void write_stamp(model *m, entry *it)
{
    const uint64_t stamp = rng_next(&m->random), end = it->info.size - STAMP_BYTES;
    void *data = NULL;
    it->stamp = 0;
    if (!SUCCEEDS(m, xh_write(it->allocation, 0, &stamp, STAMP_BYTES)) || !SUCCEEDS(m, xh_map(it->allocation, &data)))
        return;
    memcpy((uint8_t *)data + end, &stamp, STAMP_BYTES);
    if (SUCCEEDS(m, xh_flush(it->allocation, end, STAMP_BYTES)))
        it->stamp = stamp;
    (void)SUCCEEDS(m, xh_unmap(it->allocation));
}

void model_touch(model *m, uint32_t slot)
{
    entry *it = &m->entries[slot];
    if (!it->allocation || it->loose)
        return;
    CHECK(m, xh_get_info(it->allocation).user_data == it);
    check_stamp(m, it);
    if (it->info.mappable && it->info.kind == XH_KIND_BUFFER && it->info.size >= 2 * STAMP_BYTES)
        write_stamp(m, it);
    if (one_in(m, 16))
        (void)SUCCEEDS(m, xh_set_name(it->allocation, one_in(m, 2) ? "another name" : NULL));
    if (one_in(m, 16) && !m->world->threaded) {
        it->pinned = one_in(m, 4);
        xh_set_pinned(it->allocation, it->pinned);
    }
}

void model_alias(model *m, uint32_t slot)
{
    for (uint32_t tried = 0; tried < 16 && !m->entries[slot].can_alias; tried++)
        slot = (slot + 1) % MODEL_SLOTS;
    entry *it = &m->entries[slot];
    if (!it->can_alias || it->loose)
        return;
    xh_free(it->alias);
    it->alias = NULL;
    const xh_buffer_desc buffer = {rng_size(&m->random, 1, it->info.size)};
    sim_allow_aliasing(true);
    const xh_result result = xh_alias_buffer(it->allocation, 0, &buffer, &it->alias);
    sim_allow_aliasing(false);
    /* The driver may want more bytes, more alignment or another type than this memory happens to have. */
    if (result != XH_ERROR_OUT_OF_RANGE && result != XH_ERROR_INVALID_ARGUMENT && result != XH_ERROR_CONFLICT &&
        SUCCEEDS(m, result))
        CHECK(m, m->world->device.api->memory_of(it->alias) == m->extents[slot].memory &&
                     xh_get_info(it->alias).offset == it->info.offset);
}

static void create_pool(model *m, model_pool *made)
{
    static const xh_buffer_desc buffer = {256, XH_BUFFER_VERTEX};
    static const xh_texture_desc texture = {.width = 4, .height = 4, .format = XH_FORMAT_RGBA8_UNORM};
    const bool can_mix = m->world->info->api == XH_API_VULKAN;
    made->kind = (xh_kind)(can_mix ? rng_below(&m->random, 3) : 1 + rng_below(&m->random, 2));
    xh_pool_desc *desc = &made->desc;
    *desc = (xh_pool_desc){.buffer = made->kind == XH_KIND_BUFFER ? &buffer : NULL,
                           .texture = made->kind == XH_KIND_TEXTURE ? &texture : NULL};
    desc->algorithm = one_in(m, 2) ? XH_ALGORITHM_LINEAR : XH_ALGORITHM_GENERAL;
    desc->access = desc->buffer ? (xh_access)rng_below(&m->random, 3) : XH_ACCESS_NONE;
    desc->slices = desc->buffer && one_in(m, 2);
    desc->alignment = one_in(m, 4) ? UINT64_C(1) << rng_below(&m->random, 14) : 0;
    if (!one_in(m, 3)) {
        desc->block_size = 64 * KIB * rng_size(&m->random, 1, 128);
        desc->min_blocks = (uint32_t)rng_below(&m->random, 2);
        desc->max_blocks = (uint32_t)rng_below(&m->random, 4);
    }
    (void)SUCCEEDS(m, xh_create_pool(m->world->allocator, desc, &made->pool));
}

/* A run of defragmentation may hold the pool, and counts as a user of it. */
static void empty_pool_beside_others(model *m, uint32_t index)
{
    for (uint32_t slot = 0; slot < MODEL_SLOTS; slot++) {
        if (m->entries[slot].pool == index)
            model_free(m, slot);
    }
    const xh_result result = xh_destroy_pool(m->pools[index].pool);
    if (result != XH_ERROR_IN_USE && SUCCEEDS(m, result))
        m->pools[index].pool = NULL;
}

void model_change_pool(model *m, uint32_t slot)
{
    const uint32_t index = slot % MODEL_POOLS;
    model_pool *it = &m->pools[index];
    if (!it->pool) {
        create_pool(m, it);
        return;
    }
    if (m->world->threaded) {
        empty_pool_beside_others(m, index);
        return;
    }
    xh_counts expected = {0};
    const xh_counts counts = xh_get_pool_info(it->pool).counts;
    for (slot = 0; slot < MODEL_SLOTS; slot++) {
        if (m->entries[slot].allocation && m->entries[slot].pool == index) {
            expected.allocation_count++;
            expected.allocation_bytes += m->entries[slot].info.size;
            xh_free(m->entries[slot].alias);
            model_forget(m, slot);
        }
    }
    CHECK(m,
          counts.allocation_count == expected.allocation_count && counts.allocation_bytes == expected.allocation_bytes);
    if (expected.allocation_count > 0)
        CHECK(m, xh_destroy_pool(it->pool) == XH_ERROR_IN_USE);
    xh_reset_pool(it->pool);
    if (one_in(m, 2) && SUCCEEDS(m, xh_destroy_pool(it->pool)))
        it->pool = NULL;
}
