#include "model.h"

#include "upload_fixture.h"

/* A box in blocks, and the pitches of the caller's memory. */
typedef struct region {
    xh_texture_transfer transfer;
    size_t origin[3], extent[3];
    size_t block_bytes, row_pitch, slice_pitch, size;
} region;

static uint32_t texels_of(const model *m, uint32_t mip, int axis)
{
    const xh_plane_info *plane = &m->format->planes[m->plane];
    const uint32_t extents[] = {m->desc.width / plane->width_divisor, m->desc.height / plane->height_divisor,
                                m->desc.depth};
    return extents[axis] >> mip != 0 ? extents[axis] >> mip : 1;
}

static uint32_t side_of(const model *m, int axis)
{
    return axis == 0 ? m->format->block_width : axis == 1 ? m->format->block_height : m->format->block_depth;
}

static size_t blocks_of(const model *m, uint32_t mip, int axis)
{
    return (texels_of(m, mip, axis) + side_of(m, axis) - 1) / side_of(m, axis);
}

static size_t block_bytes_of(const model *m)
{
    return m->format->planes[m->plane].block_bytes;
}

static size_t mip_size(const model *m, uint32_t mip)
{
    return blocks_of(m, mip, 0) * blocks_of(m, mip, 1) * blocks_of(m, mip, 2) * block_bytes_of(m);
}

static size_t offset_of(const model *m, uint32_t layer, uint32_t mip)
{
    size_t offset = 0;
    for (uint32_t i = 0; i < layer * m->desc.mips + mip; i++)
        offset += mip_size(m, i % m->desc.mips);
    return offset;
}

static bool has_24_bit_depth(const model *m)
{
    return m->format != NULL && !m->stencil && (strstr(m->format->name, "D24") || strstr(m->format->name, "R24"));
}

/* A float depth must lie between 0 and 1, and the top byte of a 24-bit one is undefined. */
static void make_legal(const model *m, uint8_t *bytes, size_t size)
{
    if (m->format == NULL || !m->format->has_depth || block_bytes_of(m) != 4)
        return;
    const uint8_t top = has_24_bit_depth(m) ? 0 : 0x3E;
    for (size_t i = 3; i < size; i += 4)
        bytes[i] = top;
}

model model_of_plane(xh_allocation *texture, const xh_format_info *format, uint32_t plane, uint64_t seed)
{
    model m = {.allocation = texture, .desc = xh_get_texture_desc(texture), .format = format, .plane = plane};
    m.stencil = format != NULL && format->has_stencil && plane + 1 == format->plane_count;
    m.size = format != NULL ? offset_of(&m, m.desc.layers, 0) : (size_t)xh_get_info(texture).size;
    m.bytes = random_bytes(seed, m.size);
    make_legal(&m, m.bytes, m.size);
    return m;
}

model model_of(xh_allocation *allocation, uint64_t seed)
{
    return model_of_plane(allocation, xh_get_format_info(xh_get_texture_desc(allocation).format), 0, seed);
}

model model_of_stencil(xh_allocation *texture, uint64_t seed)
{
    return model_of_plane(texture, xh_get_format_info(xh_get_texture_desc(texture).format), 1, seed);
}

void model_free(model *m)
{
    xh_free(m->allocation);
    free(m->bytes);
}

xh_result model_upload(xh_uploader *uploader, const model *m, xh_state before, xh_state after)
{
    if (m->desc.width == 0)
        return xh_upload_buffer(uploader, m->allocation, &(xh_buffer_transfer){0, before, after}, m->bytes, m->size);
    const xh_texture_transfer all = {.mips = XH_ALL_MIPS, .plane = m->plane, .before = before, .after = after};
    return xh_upload_texture(uploader, m->allocation, &all, m->bytes, m->size);
}

static region random_region(const model *m, rng *random)
{
    region r = {.transfer = {.mip = (uint32_t)rng_below(random, m->desc.mips),
                             .layer = (uint32_t)rng_below(random, m->desc.layers),
                             .plane = m->plane},
                .block_bytes = block_bytes_of(m)};
    xh_texture_transfer *transfer = &r.transfer;
    transfer->layers = 1 + (uint32_t)rng_below(random, m->desc.layers - transfer->layer);
    uint32_t *const origins[] = {&transfer->x, &transfer->y, &transfer->z};
    uint32_t *const extents[] = {&transfer->width, &transfer->height, &transfer->depth};
    for (int axis = 0; axis < 3; axis++) {
        const size_t blocks = blocks_of(m, transfer->mip, axis);
        const bool is_whole = rng_below(random, 4) == 0;
        r.origin[axis] = is_whole ? 0 : rng_below(random, blocks);
        r.extent[axis] = is_whole ? blocks : 1 + rng_below(random, blocks - r.origin[axis]);
        *origins[axis] = (uint32_t)r.origin[axis] * side_of(m, axis);
        const uint32_t to_edge = rng_below(random, 2) == 0 ? 0 : texels_of(m, transfer->mip, axis) - *origins[axis];
        *extents[axis] =
            r.origin[axis] + r.extent[axis] == blocks ? to_edge : (uint32_t)r.extent[axis] * side_of(m, axis);
    }
    const size_t row_bytes = r.extent[0] * r.block_bytes;
    const bool is_tight = rng_below(random, 3) == 0;
    r.row_pitch = row_bytes + (is_tight ? 0 : rng_below(random, 70));
    r.slice_pitch = r.row_pitch * r.extent[1] + (is_tight ? 0 : rng_below(random, 70));
    transfer->row_pitch = is_tight ? 0 : r.row_pitch;
    transfer->slice_pitch = is_tight ? 0 : r.slice_pitch;
    r.size = (transfer->layers * r.extent[2] - 1) * r.slice_pitch + (r.extent[1] - 1) * r.row_pitch + row_bytes;
    return r;
}

static void exchange(const model *m, const region *r, uint8_t *data, bool to_model)
{
    const uint32_t mip = r->transfer.mip;
    for (uint32_t layer = 0; layer < r->transfer.layers; layer++) {
        uint8_t *first = m->bytes + offset_of(m, r->transfer.layer + layer, mip);
        for (size_t z = 0; z < r->extent[2]; z++) {
            for (size_t y = 0; y < r->extent[1]; y++) {
                const size_t row = (r->origin[2] + z) * blocks_of(m, mip, 1) + r->origin[1] + y;
                uint8_t *inside = first + (row * blocks_of(m, mip, 0) + r->origin[0]) * r->block_bytes;
                uint8_t *outside = data + (layer * r->extent[2] + z) * r->slice_pitch + y * r->row_pitch;
                memcpy(to_model ? inside : outside, to_model ? outside : inside, r->extent[0] * r->block_bytes);
            }
        }
    }
}

xh_result model_scribble(xh_uploader *uploader, model *m, rng *random)
{
    if (m->desc.width == 0) {
        const size_t offset = rng_below(random, m->size);
        const size_t size = rng_size(random, 1, m->size - offset);
        rng_fill(random, m->bytes + offset, size);
        return xh_upload_buffer(uploader, m->allocation, &(xh_buffer_transfer){.offset = offset}, m->bytes + offset,
                                size);
    }
    const region r = random_region(m, random);
    uint8_t *data = random_bytes(rng_next(random), r.size);
    exchange(m, &r, data, true);
    const xh_result result = xh_upload_texture(uploader, m->allocation, &r.transfer, data, r.size);
    free(data);
    return result;
}

xh_result model_probe(xh_uploader *uploader, const model *m, rng *random, probe *p)
{
    if (m->desc.width == 0) {
        const size_t offset = rng_below(random, m->size);
        const size_t size = rng_size(random, 1, m->size - offset);
        *p = (probe){random_bytes(1, size), random_bytes(1, size), size};
        memcpy(p->expected, m->bytes + offset, size);
        return xh_read_back_buffer(uploader, m->allocation, &(xh_buffer_transfer){.offset = offset}, p->actual, size);
    }
    const region r = random_region(m, random);
    *p = (probe){random_bytes(1, r.size), random_bytes(1, r.size), r.size};
    exchange(m, &r, p->expected, false);
    return xh_read_back_texture(uploader, m->allocation, &r.transfer, p->actual, r.size);
}

void probe_check(probe *p)
{
    assert_same_bytes(p->actual, p->expected, p->size);
    free(p->actual);
    free(p->expected);
}

static void check_and_free(const model *m, uint8_t *actual)
{
    if (has_24_bit_depth(m))
        make_legal(m, actual, m->size);
    assert_same_bytes(actual, m->bytes, m->size);
    free(actual);
}

void model_check(xh_uploader *uploader, const model *m)
{
    uint8_t *actual = checked_calloc(1, m->size);
    const xh_texture_transfer all = {.mips = XH_ALL_MIPS, .stencil = m->stencil, .plane = m->stencil ? 0 : m->plane};
    if (m->desc.width == 0)
        assert_ok(xh_read_back_buffer(uploader, m->allocation, NULL, actual, m->size));
    else
        assert_ok(xh_read_back_texture(uploader, m->allocation, &all, actual, m->size));
    finish_uploads(uploader);
    check_and_free(m, actual);
}

void model_check_on_fixture(fixture *r, const model *m)
{
    uint8_t *actual = checked_calloc(1, m->size);
    if (m->desc.width == 0 && xh_get_info(m->allocation).mappable)
        assert_ok(xh_read(m->allocation, 0, actual, m->size));
    else if (m->desc.width == 0)
        fixture_read_buffer(r, m->allocation, 0, actual, m->size);
    for (uint32_t layer = 0; layer < m->desc.layers; layer++) {
        for (uint32_t mip = 0; mip < m->desc.mips; mip++)
            fixture_read_texture(r, m->allocation, (fixture_subresource){mip, layer, m->stencil},
                                 actual + offset_of(m, layer, mip));
    }
    check_and_free(m, actual);
}
