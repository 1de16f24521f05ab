/* Portable buffers and textures of every usage, shape and format hold what the GPU copies into them. */
#include "support/checks.h"

static void buffers_of_every_usage_hold_their_bytes(fixture *r)
{
    static const xh_access accesses[] = {XH_ACCESS_NONE, XH_ACCESS_WRITE, XH_ACCESS_WRITE_OR_STAGE};
    xh_allocation *buffers[8 * COUNT_OF(accesses)];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const xh_buffer_usage usage = 1U << (i % 8);
        xh_access access = accesses[i / 8];
        if (usage & (XH_BUFFER_STORAGE | XH_BUFFER_COPY_DESTINATION))
            access = XH_ACCESS_NONE;
        buffers[i] = fixture_buffer(r, 1000 + i, usage, &(xh_allocation_desc){.access = access});
        assert_int_equal(xh_get_buffer_desc(buffers[i]).size, 1000 + i);
        assert_int_equal(xh_get_buffer_desc(buffers[i]).usage & usage, usage);
        assert_int_equal(xh_get_info(buffers[i]).kind, XH_KIND_BUFFER);
        fixture_fill(r, buffers[i], i);
    }
    xh_allocation *copy = fixture_buffer(r, 2000, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        uint8_t actual[1000], *expected = random_bytes(i, sizeof actual);
        fixture_copy_buffer(r, copy, i, buffers[i], 0, sizeof actual);
        fixture_read_buffer(r, copy, i, actual, sizeof actual);
        assert_same_bytes(actual, expected, sizeof actual);
        free(expected);
    }
    assert_disjoint(r, buffers, COUNT_OF(buffers));
    free_all(buffers, COUNT_OF(buffers));
    xh_free(copy);
}

static void buffers_of_awkward_sizes_hold_their_bytes(fixture *r)
{
    static const uint64_t sizes[] = {1, 2, 3, 255, 256, 257, 65535, 65536, 65537, 4 * MIB - 1, 4 * MIB + 1};
    xh_allocation *buffers[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        buffers[i] = fixture_buffer(r, sizes[i], XH_BUFFER_VERTEX, NULL);
        assert_int_equal(xh_get_info(buffers[i]).size, sizes[i]);
        fixture_fill(r, buffers[i], i);
    }
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        fixture_check(r, buffers[i], i);
    free_all(buffers, COUNT_OF(buffers));
}

static void textures_of_every_shape_hold_their_texels(fixture *r)
{
    static const xh_texture_desc shapes[] = {
        {.width = 1, .height = 1},
        {.width = 300, .dimension = XH_DIMENSION_1D},
        {.width = 64, .layers = 3, .mips = XH_ALL_MIPS, .dimension = XH_DIMENSION_1D},
        {.width = 257, .height = 33},
        {.width = 100, .height = 37, .mips = XH_ALL_MIPS},
        {.width = 31, .height = 17, .layers = 5, .mips = 2},
        {.width = 16, .height = 9, .depth = 7, .mips = XH_ALL_MIPS},
        {.width = 8, .height = 8, .depth = 1, .dimension = XH_DIMENSION_3D},
        {.width = 32, .height = 32, .mips = 3, .dimension = XH_DIMENSION_CUBE},
        {.width = 8, .height = 8, .layers = 12, .dimension = XH_DIMENSION_CUBE},
        {.width = 64, .height = 64, .usage = XH_TEXTURE_STORAGE},
        {.width = 200, .height = 100, .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_SAMPLED},
    };
    xh_allocation *textures[2 * COUNT_OF(shapes)];
    for (size_t i = 0; i < COUNT_OF(textures); i++) {
        xh_texture_desc shape = shapes[i / 2];
        shape.format = XH_FORMAT_RGBA8_UNORM;
        const xh_placement placement = i % 2 ? XH_PLACEMENT_DEDICATED : XH_PLACEMENT_SUBALLOCATED;
        textures[i] = fixture_texture(r, &shape, &(xh_allocation_desc){.placement = placement});
        const xh_allocation_info info = xh_get_info(textures[i]);
        assert_int_equal(info.kind, XH_KIND_TEXTURE);
        assert_int_equal(info.placement, placement);
        assert_false(info.mappable);
        fixture_fill(r, textures[i], i);
    }
    for (size_t i = 0; i < COUNT_OF(textures); i++)
        fixture_check(r, textures[i], i);
    assert_disjoint(r, textures, COUNT_OF(textures));
    free_all(textures, COUNT_OF(textures));
}

static void a_description_comes_back_with_its_defaults(fixture *r)
{
    xh_allocation *flat = fixture_texture(
        r, &(xh_texture_desc){.width = 100, .height = 37, .mips = XH_ALL_MIPS, .format = XH_FORMAT_R8_UNORM}, NULL);
    const xh_texture_desc expected = {100, 37, 1, 1, 7, 1, XH_FORMAT_R8_UNORM, XH_TEXTURE_SAMPLED, XH_DIMENSION_2D};
    const xh_texture_desc actual = xh_get_texture_desc(flat);
    assert_memory_equal(&actual, &expected, sizeof actual);
    assert_int_equal(xh_get_buffer_desc(flat).size, 0);

    xh_allocation *cube = fixture_texture(
        r, &(xh_texture_desc){.width = 4, .height = 4, .format = XH_FORMAT_R8_UNORM, .dimension = XH_DIMENSION_CUBE},
        NULL);
    assert_int_equal(xh_get_texture_desc(cube).layers, 6);
    assert_int_equal(xh_get_texture_desc(cube).dimension, XH_DIMENSION_CUBE);
    xh_free(cube);
    xh_free(flat);
}

/* A device may lack either depth-stencil format, and on Vulkan the BC ones. vkd3d 1.2 lacks RGB9E5. */
static bool may_be_missing(const fixture *r, xh_format format)
{
    if (format > XH_FORMAT_BC7_SRGB) /* video, mobile and 16-bit formats */
        return true;
    if (xh_get_format_info(format)->is_compressed)
        return r->vulkan && !(r->vulkan->features & VULKAN_BC);
    if (format == XH_FORMAT_RGB9E5_FLOAT)
        return r->d3d12 && !on_windows_itself();
    return xh_get_format_info(format)->has_stencil;
}

static void every_format_holds_its_texels(fixture *r)
{
    xh_allocation *textures[XH_FORMAT_COUNT] = {0};
    for (xh_format format = XH_FORMAT_R8_UNORM; format < XH_FORMAT_COUNT; format++) {
        const xh_format_info *info = xh_get_format_info(format);
        const xh_texture_desc desc = {.width = 20,
                                      .height = 12,
                                      .mips = 3,
                                      .format = format,
                                      .usage = info->has_depth ? XH_TEXTURE_DEPTH_STENCIL : XH_TEXTURE_SAMPLED};
        const xh_result result = xh_create_texture(r->allocator, &desc, NULL, &textures[format]);
        if (result == XH_ERROR_UNSUPPORTED_FORMAT && may_be_missing(r, format))
            continue;
        assert_ok(result);
        assert_int_equal(xh_get_texture_desc(textures[format]).format, format);
    }
    assert_disjoint(r, textures, COUNT_OF(textures));
    for (int pass = 0; pass < 2; pass++) {
        for (xh_format format = XH_FORMAT_R8_UNORM; format < XH_FORMAT_COUNT; format++) {
            /* vkd3d cannot copy the planes of a depth-stencil texture. */
            if (textures[format] && (r->vulkan || on_windows_itself() || !xh_get_format_info(format)->has_stencil))
                (pass == 0 ? fixture_fill : fixture_check)(r, textures[format], format);
        }
    }
    free_all(textures, COUNT_OF(textures));
}

static void multisampled_and_transient_targets_leave_their_neighbours_alone(fixture *r)
{
    static const xh_texture_desc targets[] = {
        {.samples = 4, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET},
        {.samples = 4, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_DEPTH_STENCIL},
        {.format = XH_FORMAT_RGBA16_FLOAT, .usage = XH_TEXTURE_RENDER_TARGET | XH_TEXTURE_TRANSIENT},
    };
    xh_allocation *all[2 * COUNT_OF(targets)];
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        xh_texture_desc target = targets[i];
        target.width = 320;
        target.height = 200;
        all[2 * i] = fixture_buffer(r, 5000, 0, NULL);
        all[2 * i + 1] = fixture_texture(r, &target, NULL);
        const xh_texture_desc actual = xh_get_texture_desc(all[2 * i + 1]);
        assert_int_equal(actual.samples, target.samples ? target.samples : 1);
        assert_true(xh_get_info(all[2 * i + 1]).size >= 320 * 200 * 4 * (uint64_t)actual.samples);
    }
    assert_disjoint(r, all, COUNT_OF(all));
    free_all(all, COUNT_OF(all));
}

static xh_allocation *random_resource(fixture *r, rng *random)
{
    const xh_allocation_desc desc = {.alignment = rng_below(random, 4) ? 0 : UINT64_C(1) << rng_below(random, 17)};
    xh_allocation *allocation;
    if (rng_below(random, 2)) {
        allocation = fixture_buffer(r, rng_size(random, 1, 256 * KIB), XH_BUFFER_STORAGE, &desc);
    } else {
        const xh_texture_desc texture = {.width = (uint32_t)rng_size(random, 1, 200),
                                         .height = (uint32_t)rng_size(random, 1, 200),
                                         .format = rng_below(random, 2) ? XH_FORMAT_R8_UINT : XH_FORMAT_RGBA16_UINT};
        allocation = fixture_texture(r, &texture, &desc);
    }
    assert_int_equal(xh_get_info(allocation).offset % (desc.alignment ? desc.alignment : 1), 0);
    return allocation;
}

static void churning_buffers_and_textures_never_damages_one(fixture *r)
{
    xh_allocation *live[48] = {0};
    uint64_t seeds[COUNT_OF(live)] = {0};
    rng random = {2024};
    for (uint64_t step = 0; step < 200; step++) {
        const uint64_t slot = rng_below(&random, COUNT_OF(live));
        if (live[slot])
            fixture_check(r, live[slot], seeds[slot]);
        xh_free(live[slot]);
        live[slot] = random_resource(r, &random);
        seeds[slot] = step;
        fixture_fill(r, live[slot], step);
        assert_disjoint(r, live, COUNT_OF(live));
    }
    for (size_t slot = 0; slot < COUNT_OF(live); slot++)
        if (live[slot])
            fixture_check(r, live[slot], seeds[slot]);
    free_all(live, COUNT_OF(live));
}

static void buffers_have_distinct_addresses_where_the_device_has_any(fixture *r)
{
    const xh_buffer_desc desc = {.size = 4 * KIB, .usage = XH_BUFFER_STORAGE | XH_BUFFER_ADDRESS};
    const bool expected = r->d3d12 || (r->vulkan->features & VULKAN_DEVICE_ADDRESS);
    assert_int_equal(xh_get_device_info(r->allocator)->has_addresses, expected);
    xh_allocation *buffers[2];
    if (!expected) {
        assert_fails(xh_create_buffer(r->allocator, &desc, NULL, buffers), XH_ERROR_UNSUPPORTED, "usage");
        return;
    }
    buffers[0] = fixture_buffer(r, desc.size, desc.usage, NULL);
    buffers[1] = fixture_buffer(r, desc.size, desc.usage, &(xh_allocation_desc){.placement = XH_PLACEMENT_DEDICATED});
    const uint64_t first = xh_gpu_address(buffers[0]), second = xh_gpu_address(buffers[1]);
    assert_true(first != 0 && second != 0);
    assert_true(first + desc.size <= second || second + desc.size <= first);
    free_all(buffers, 2);
}

FIXTURE_MAIN_EVERY_VERSION(FIXTURE_TEST(buffers_of_every_usage_hold_their_bytes),
                           FIXTURE_TEST(buffers_of_awkward_sizes_hold_their_bytes),
                           FIXTURE_TEST(textures_of_every_shape_hold_their_texels),
                           FIXTURE_TEST(a_description_comes_back_with_its_defaults),
                           FIXTURE_TEST(every_format_holds_its_texels),
                           FIXTURE_TEST(multisampled_and_transient_targets_leave_their_neighbours_alone),
                           FIXTURE_TEST(churning_buffers_and_textures_never_damages_one),
                           FIXTURE_TEST(buffers_have_distinct_addresses_where_the_device_has_any))
