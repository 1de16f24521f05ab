/* Moving bytes to and from the GPU, in the same way on both APIs. */
#include "fixture_backend.h"

enum {
    ROW_ALIGNMENT = 256 /* D3D12's demand, and a multiple of every block's size */
};

void fixture_submit(fixture *r)
{
    fixture_expect_gpu_work();
    r->backend->submit(r);
}

void fixture_wait(fixture *r)
{
    r->backend->wait(r);
}

static fixture_resource resource_of(const fixture *r, const xh_allocation *allocation, uint64_t offset)
{
    const xh_allocation_info info = xh_get_info(allocation);
    assert_int_not_equal(info.kind, XH_KIND_MEMORY);
    fixture_resource resource = r->backend->resource(allocation);
    resource.offset = info.buffer_offset + offset;
    resource.size = info.kind == XH_KIND_BUFFER ? info.size : 0;
    resource.texture = xh_get_texture_desc(allocation);
    return resource;
}

static void copy_buffer(fixture *r, const fixture_resource *to, const fixture_resource *from, uint64_t size)
{
    r->backend->begin(r);
    r->backend->copy_buffer(r, to, from, size);
    fixture_submit(r);
}

bool fixture_copy_arrives(fixture *r)
{
    static const char text[] = "the GPU has run";
    const fixture_staging from = r->backend->create_staging(r, sizeof text, false);
    const fixture_staging to = r->backend->create_staging(r, sizeof text, true);
    memcpy(from.bytes, text, sizeof text);
    memset(to.bytes, 0, sizeof text);
    r->backend->begin(r);
    r->backend->copy_buffer(r, &to.buffer, &from.buffer, sizeof text);
    r->backend->submit(r);
    const bool arrived = memcmp(to.bytes, text, sizeof text) == 0;
    r->backend->destroy_staging(r, &to);
    r->backend->destroy_staging(r, &from);
    return arrived;
}

static void write_buffer(fixture *r, const fixture_resource *buffer, const void *data, size_t size)
{
    const fixture_staging staging = r->backend->create_staging(r, size, false);
    memcpy(staging.bytes, data, size);
    copy_buffer(r, buffer, &staging.buffer, size);
    r->backend->destroy_staging(r, &staging);
}

static void read_buffer(fixture *r, const fixture_resource *buffer, void *data, size_t size)
{
    const fixture_staging staging = r->backend->create_staging(r, size, true);
    copy_buffer(r, &staging.buffer, buffer, size);
    memcpy(data, staging.bytes, size);
    r->backend->destroy_staging(r, &staging);
}

void fixture_copy_buffer(fixture *r, xh_allocation *to, uint64_t to_offset, xh_allocation *from, uint64_t from_offset,
                         uint64_t size)
{
    const fixture_resource target = resource_of(r, to, to_offset), source = resource_of(r, from, from_offset);
    copy_buffer(r, &target, &source, size);
}

void fixture_write_buffer(fixture *r, xh_allocation *buffer, uint64_t offset, const void *data, size_t size)
{
    const fixture_resource resource = resource_of(r, buffer, offset);
    write_buffer(r, &resource, data, size);
}

void fixture_read_buffer(fixture *r, xh_allocation *buffer, uint64_t offset, void *data, size_t size)
{
    fixture_need_gpu_results(r);
    const fixture_resource resource = resource_of(r, buffer, offset);
    read_buffer(r, &resource, data, size);
}

static uint32_t mip_side(uint32_t side, uint32_t mip)
{
    return side >> mip ? side >> mip : 1;
}

static fixture_footprint footprint_of(const xh_texture_desc *texture, fixture_subresource part)
{
    const xh_format_info *format = xh_get_format_info(texture->format);
    assert_non_null(format);
    fixture_footprint footprint = {.part = part,
                                   .width = mip_side(texture->width, part.mip),
                                   .height = mip_side(texture->height, part.mip),
                                   .depth = mip_side(texture->depth, part.mip),
                                   .block_width = format->block_width,
                                   .block_height = format->block_height,
                                   .block_bytes = part.stencil ? 1 : format->block_bytes};
    footprint.rows = (footprint.height + format->block_height - 1) / format->block_height;
    footprint.row_bytes = (footprint.width + format->block_width - 1) / format->block_width * footprint.block_bytes;
    footprint.row_pitch = (footprint.row_bytes + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    return footprint;
}

size_t fixture_subresource_size(const xh_texture_desc *texture, fixture_subresource part)
{
    const fixture_footprint footprint = footprint_of(texture, part);
    return (size_t)footprint.row_bytes * footprint.rows * footprint.depth;
}

/* Copies `input` to the subresource if it is given, else the subresource to `output`. */
static void copy_texture(fixture *r, const fixture_resource *texture, fixture_subresource part, const uint8_t *input,
                         uint8_t *output)
{
    const fixture_footprint footprint = footprint_of(&texture->texture, part);
    const size_t rows = (size_t)footprint.rows * footprint.depth;
    const fixture_staging staging = r->backend->create_staging(r, rows * footprint.row_pitch, !input);
    for (size_t row = 0; input && row < rows; row++)
        memcpy(staging.bytes + row * footprint.row_pitch, input + row * footprint.row_bytes, footprint.row_bytes);
    r->backend->begin(r);
    r->backend->copy_texture(r, texture, &footprint, &staging.buffer, input != NULL);
    fixture_submit(r);
    for (size_t row = 0; output && row < rows; row++)
        memcpy(output + row * footprint.row_bytes, staging.bytes + row * footprint.row_pitch, footprint.row_bytes);
    r->backend->destroy_staging(r, &staging);
}

void fixture_write_texture(fixture *r, xh_allocation *texture, fixture_subresource part, const void *data)
{
    const fixture_resource resource = resource_of(r, texture, 0);
    copy_texture(r, &resource, part, data, NULL);
}

void fixture_read_texture(fixture *r, xh_allocation *texture, fixture_subresource part, void *data)
{
    fixture_need_gpu_results(r);
    const fixture_resource resource = resource_of(r, texture, 0);
    copy_texture(r, &resource, part, NULL, data);
}

/* Copies of 32-bit depth keep only floats from 0 to 1, or the low 24 bits. */
static void keep_valid_depths(xh_format format, uint8_t *bytes, size_t size)
{
    const xh_format_info *info = xh_get_format_info(format);
    for (size_t at = 0; info->has_depth && info->block_bytes == 4 && at + 4 <= size; at += 4)
        bytes[at + 3] = format == XH_FORMAT_D24_UNORM_S8_UINT ? 0 : 0x3E;
}

static void visit_subresource(fixture *r, const fixture_resource *texture, fixture_subresource part, uint64_t seed,
                              bool writing)
{
    const xh_format format = texture->texture.format;
    const size_t size = fixture_subresource_size(&texture->texture, part);
    uint8_t *expected = random_bytes(seed ^ (uint64_t)(part.layer * 32 + part.mip) << 40, size);
    keep_valid_depths(format, expected, size);
    if (writing) {
        copy_texture(r, texture, part, expected, NULL);
    } else {
        uint8_t *actual = checked_calloc(size, 1);
        copy_texture(r, texture, part, NULL, actual);
        if (format == XH_FORMAT_D24_UNORM_S8_UINT)
            keep_valid_depths(format, actual, size);
        assert_same_bytes(actual, expected, size);
        free(actual);
    }
    free(expected);
}

/* Fills or checks a resource, through `mappable` if that is given. */
static void visit(fixture *r, const fixture_resource *resource, xh_allocation *mappable, uint64_t seed, bool writing)
{
    for (uint32_t layer = 0; layer < resource->texture.layers; layer++)
        for (uint32_t mip = 0; mip < resource->texture.mips; mip++)
            visit_subresource(r, resource, (fixture_subresource){.mip = mip, .layer = layer}, seed, writing);
    assert_true(resource->texture.layers * resource->texture.mips > 0 || resource->size > 0);
    if (resource->size == 0)
        return;

    const size_t size = (size_t)resource->size;
    uint8_t *expected = random_bytes(seed, size), *actual = checked_calloc(size, 1);
    if (mappable)
        assert_ok(writing ? xh_write(mappable, 0, expected, size) : xh_read(mappable, 0, actual, size));
    else if (writing)
        write_buffer(r, resource, expected, size);
    else
        read_buffer(r, resource, actual, size);
    if (!writing)
        assert_same_bytes(actual, expected, size);
    free(actual);
    free(expected);
}

void fixture_fill(fixture *r, xh_allocation *allocation, uint64_t seed)
{
    const fixture_resource resource = resource_of(r, allocation, 0);
    visit(r, &resource, xh_get_info(allocation).mappable ? allocation : NULL, seed, true);
}

void fixture_check(fixture *r, xh_allocation *allocation, uint64_t seed)
{
    const fixture_resource resource = resource_of(r, allocation, 0);
    visit(r, &resource, xh_get_info(allocation).mappable ? allocation : NULL, seed, false);
}

void fixture_fill_native(fixture *r, const fixture_resource *resource, uint64_t seed)
{
    visit(r, resource, NULL, seed, true);
}

void fixture_check_native(fixture *r, const fixture_resource *resource, uint64_t seed)
{
    visit(r, resource, NULL, seed, false);
}

void fixture_fetch_handle(const xh_allocation *allocation)
{
    bool has_one = false;
#if XH_VULKAN
    has_one = xh_vk_image(allocation) != VK_NULL_HANDLE || xh_vk_buffer(allocation) != VK_NULL_HANDLE;
#endif
#if XH_D3D12
    has_one = has_one || xh_d3d12_resource(allocation) != NULL;
#endif
    assert_true(has_one);
}
