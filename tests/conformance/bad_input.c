/* Bad input gets its own result and a message that names the field, and changes nothing. */
#include "support/checks.h"

#define INVALID XH_ERROR_INVALID_ARGUMENT
#define RGBA XH_FORMAT_RGBA8_UNORM

/* Stands in an output handle, which a failed call must set to null. */
static xh_allocation *stale_handle(void)
{
    static uint64_t something;
    return (xh_allocation *)(void *)&something;
}

static void assert_nothing_happened(const fixture *r, const xh_allocation *output)
{
    assert_null(output);
    assert_int_equal(all_counts(r).block_count, 0);
    assert_int_equal(all_counts(r).allocation_count, 0);
}

static void bad_buffers_are_refused(fixture *r)
{
    static const struct {
        xh_buffer_desc buffer;
        xh_result result;
        const char *field;
    } cases[] = {
        {{.size = 0}, INVALID, "size"},
        {{.size = UINT64_MAX}, XH_ERROR_TOO_LARGE, "size"},
        {{.size = UINT64_MAX - 7}, XH_ERROR_TOO_LARGE, "size"},
        {{.size = UINT64_C(1) << 63}, XH_ERROR_TOO_LARGE, "size"},
        {{.size = UINT64_C(1) << 50}, XH_ERROR_TOO_LARGE, "size"},
        {{.size = 16, .usage = 1U << 30}, INVALID, "usage"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const xh_buffer_desc *buffer = &cases[i].buffer;
        xh_allocation *output = stale_handle();
        assert_fails(xh_create_buffer(r->allocator, buffer, NULL, &output), cases[i].result, cases[i].field);
        assert_fails(xh_choose_buffer_memory(r->allocator, buffer, NULL, &(xh_memory_choice){0}), cases[i].result,
                     cases[i].field);
        assert_fails(
            xh_create_buffer(r->allocator, buffer, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE}, &output),
            cases[i].result, cases[i].field);
        assert_nothing_happened(r, output);
    }
}

static void bad_textures_are_refused(fixture *r)
{
    static const struct {
        xh_texture_desc texture;
        xh_result result;
        const char *field;
    } cases[] = {
        {{0, 4, .format = RGBA}, INVALID, "width"},
        {{4, 0, .format = RGBA}, INVALID, "height"},
        {{4, 4}, XH_ERROR_UNSUPPORTED_FORMAT, "format"},
        {{4, 4, .format = XH_FORMAT_COUNT}, XH_ERROR_UNSUPPORTED_FORMAT, "format"},
        {{4, 4, .format = RGBA, .usage = 1U << 30}, INVALID, "usage"},
        {{4, 4, .format = RGBA, .dimension = (xh_dimension)7}, INVALID, "dimension"},
        {{4, 4, .mips = 4, .format = RGBA}, INVALID, "mips"},
        {{4, 4, .samples = 3, .format = RGBA, .usage = XH_TEXTURE_RENDER_TARGET}, INVALID, "samples"},
        {{UINT32_MAX, 4, .format = RGBA}, XH_ERROR_TOO_LARGE, "width"},
        {{4, 1U << 20, .format = RGBA}, XH_ERROR_TOO_LARGE, "height"},
        {{4, 4, 1U << 16, .format = RGBA}, XH_ERROR_TOO_LARGE, "depth"},
        {{4, 4, .layers = (1U << 16) + 1, .format = RGBA}, XH_ERROR_TOO_LARGE, "layers"},
        {{16384, 16384, .layers = 2048, .format = XH_FORMAT_RGBA32_FLOAT}, XH_ERROR_TOO_LARGE, ""},
        {{4, 4, .format = RGBA, .dimension = XH_DIMENSION_1D}, XH_ERROR_CONFLICT, "height"},
        {{4, 4, 4, .format = RGBA, .dimension = XH_DIMENSION_2D}, XH_ERROR_CONFLICT, "depth"},
        {{4, 4, 4, .layers = 2, .format = RGBA}, XH_ERROR_CONFLICT, "layers"},
        {{4, 8, .format = RGBA, .dimension = XH_DIMENSION_CUBE}, XH_ERROR_CONFLICT, "height"},
        {{4, 4, .layers = 7, .format = RGBA, .dimension = XH_DIMENSION_CUBE}, XH_ERROR_CONFLICT, "layers"},
        {{4, 4, .mips = 2, .samples = 4, .format = RGBA, .usage = XH_TEXTURE_RENDER_TARGET}, XH_ERROR_CONFLICT, "mips"},
        {{4, 4, .format = RGBA, .usage = XH_TEXTURE_TRANSIENT}, XH_ERROR_CONFLICT, "usage"},
        {{4, 4, .format = XH_FORMAT_BC1_UNORM, .usage = XH_TEXTURE_RENDER_TARGET}, XH_ERROR_UNSUPPORTED_FORMAT, "BC1"},
        {{4, 4, .format = XH_FORMAT_BC7_SRGB, .usage = XH_TEXTURE_STORAGE}, XH_ERROR_UNSUPPORTED_FORMAT, "BC7"},
        {{4, 4, .format = RGBA, .usage = XH_TEXTURE_DEPTH_STENCIL}, XH_ERROR_UNSUPPORTED_FORMAT, "RGBA8"},
        {{4, 4, .format = XH_FORMAT_D32_FLOAT, .usage = XH_TEXTURE_RENDER_TARGET}, XH_ERROR_UNSUPPORTED_FORMAT, "D32"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const xh_texture_desc *texture = &cases[i].texture;
        xh_allocation *output = stale_handle();
        assert_fails(xh_create_texture(r->allocator, texture, NULL, &output), cases[i].result, cases[i].field);
        assert_fails(xh_choose_texture_memory(r->allocator, texture, NULL, &(xh_memory_choice){0}), cases[i].result,
                     cases[i].field);
        assert_nothing_happened(r, output);
    }
}

static void bad_requirements_are_refused(fixture *r)
{
    static const struct {
        xh_requirements requirements;
        xh_result result;
        const char *field;
    } cases[] = {
        {{0, .contents = XH_CONTENTS_BUFFERS}, INVALID, "size"},
        {{UINT64_MAX - 7, 256, .contents = XH_CONTENTS_BUFFERS}, XH_ERROR_TOO_LARGE, "size"},
        {{1024, 48, .contents = XH_CONTENTS_BUFFERS}, INVALID, "alignment"},
        {{1024, .contents = (xh_contents)7}, INVALID, "contents"},
        {{1024, .memory_types = 1U << 31, .contents = XH_CONTENTS_BUFFERS}, XH_ERROR_NO_SUITABLE_MEMORY, "types"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        xh_allocation *output = stale_handle();
        assert_fails(xh_allocate(r->allocator, &cases[i].requirements, NULL, &output), cases[i].result, cases[i].field);
        assert_nothing_happened(r, output);
    }
}

static void bad_allocation_descriptions_are_refused(fixture *r)
{
    static const struct {
        xh_allocation_desc desc;
        xh_result result;
        const char *field;
    } cases[] = {
        {{.access = (xh_access)9}, INVALID, "access"},
        {{.location = (xh_location)9}, INVALID, "location"},
        {{.placement = (xh_placement)9}, INVALID, "placement"},
        {{.priority = (xh_priority)3}, INVALID, "priority"},
        {{.required = 1U << 30}, INVALID, "required"},
        {{.preferred = 1U << 30}, INVALID, "preferred"},
        {{.alignment = 48}, INVALID, "alignment"},
        {{.alignment = UINT64_MAX}, INVALID, "alignment"},
        {{.shared = true, .placement = XH_PLACEMENT_SUBALLOCATED}, XH_ERROR_CONFLICT, "shared"},
        {{.shared = true, .placement = XH_PLACEMENT_SLICE}, XH_ERROR_CONFLICT, ""},
        {{.no_new_block = true, .placement = XH_PLACEMENT_DEDICATED}, XH_ERROR_CONFLICT, "no_new_block"},
        {{.avoided = 0x200}, XH_ERROR_INVALID_ARGUMENT, "avoided"},
        {{.from_top = true}, XH_ERROR_CONFLICT, "from_top"},
    };
    const xh_texture_desc texture = {4, 4, .format = RGBA};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const xh_allocation_desc *desc = &cases[i].desc;
        xh_allocation *output = stale_handle();
        assert_fails(try_buffer(r, KIB, desc, &output), cases[i].result, cases[i].field);
        assert_fails(try_memory(r, KIB, desc, &output), cases[i].result, cases[i].field);
        assert_fails(xh_create_texture(r->allocator, &texture, desc, &output), cases[i].result, cases[i].field);
        assert_nothing_happened(r, output);
    }
    xh_allocation *output;
    assert_fails(xh_create_texture(r->allocator, &texture, &(xh_allocation_desc){.access = XH_ACCESS_READ}, &output),
                 XH_ERROR_NOT_MAPPABLE, "access");
    assert_fails(
        xh_create_texture(r->allocator, &texture, &(xh_allocation_desc){.placement = XH_PLACEMENT_SLICE}, &output),
        XH_ERROR_CONFLICT, "placement");
}

static void a_huge_alignment_never_makes_a_huge_block(fixture *r)
{
    for (uint32_t bits = 24; bits < 64; bits++) {
        xh_allocation *memory;
        const xh_result result = try_memory(r, KIB, &(xh_allocation_desc){.alignment = UINT64_C(1) << bits}, &memory);
        if (result == XH_OK)
            assert_int_equal(xh_get_info(memory).offset % (UINT64_C(1) << bits), 0);
        else
            assert_fails(result, XH_ERROR_TOO_LARGE, "alignment");
        assert_true(all_counts(r).block_bytes <= 128 * MIB);
        xh_free(memory);
    }
}

static void an_error_names_the_allocation(fixture *r)
{
    xh_allocation *buffer;
    xh_allocation_desc desc = {.no_new_block = true, .name = "terrain %s"};
    assert_fails(try_buffer(r, KIB, &desc, &buffer), XH_ERROR_NO_SPACE, "terrain %s");
    desc.name = "two\nlines";
    assert_fails(try_buffer(r, KIB, &desc, &buffer), XH_ERROR_NO_SPACE, "no_new_block");
    char long_name[5000] = {0};
    desc.name = memset(long_name, 'x', sizeof long_name - 1);
    assert_fails(try_buffer(r, KIB, &desc, &buffer), XH_ERROR_NO_SPACE, "no_new_block");
}

static void null_pointers_are_refused_or_ignored(fixture *r)
{
    const xh_buffer_desc buffer = {.size = KIB};
    xh_allocation *output = stale_handle();
    void *data;
    assert_fails(xh_create_buffer(NULL, &buffer, NULL, &output), INVALID, "allocator");
    assert_fails(xh_create_buffer(r->allocator, NULL, NULL, &output), INVALID, "buffer");
    assert_fails(xh_create_buffer(r->allocator, &buffer, NULL, NULL), INVALID, "allocation");
    assert_fails(xh_create_texture(r->allocator, NULL, NULL, &output), INVALID, "texture");
    assert_fails(xh_allocate(r->allocator, NULL, NULL, &output), INVALID, "requirements");
    assert_fails(xh_choose_buffer_memory(r->allocator, &buffer, NULL, NULL), INVALID, "choice");
    assert_fails(xh_create_pool(r->allocator, &(xh_pool_desc){0}, NULL), INVALID, "pool");
    assert_fails(xh_map(NULL, &data), INVALID, "allocation");
    assert_fails(xh_unmap(NULL), INVALID, "allocation");
    assert_fails(xh_write(NULL, 0, "x", 1), INVALID, "allocation");
    assert_fails(xh_flush(NULL, 0, 1), INVALID, "allocation");
    assert_fails(xh_flush_ranges(NULL, 1), INVALID, "ranges");
    assert_fails(xh_set_name(NULL, "x"), INVALID, "allocation");
    assert_nothing_happened(r, output);

    xh_free(NULL);
    xh_reset_pool(NULL);
    xh_set_user_data(NULL, r);
    xh_set_pinned(NULL, true);
    xh_refresh_budget(NULL);
    assert_ok(xh_destroy_pool(NULL));
    assert_int_equal(xh_destroy_allocator(NULL), 0);
    assert_int_equal(xh_trim(NULL), 0);
    assert_int_equal(xh_gpu_address(NULL), 0);
    assert_int_equal(xh_get_info(NULL).size, 0);
    assert_int_equal(xh_get_texture_desc(NULL).width, 0);
    assert_int_equal(xh_get_counts(NULL, 0).block_count, 0);
    assert_int_equal(xh_get_counts(r->allocator, XH_MAX_HEAPS).block_count, 0);
    assert_int_equal(xh_get_budget(r->allocator, XH_MAX_HEAPS).budget, 0);
    assert_null(xh_get_device_info(NULL));
}

static void bad_settings_are_refused(fixture *r)
{
    xh_allocator *allocator = r->allocator;
    const xh_host_allocator half = {.allocate = counting_host_allocator(&r->host).allocate};
    assert_fails(fixture_create_allocator(r, &(xh_allocator_settings){.host = half}, &allocator), INVALID, "host");
    assert_null(allocator);
    assert_fails(fixture_create_allocator(r, &(xh_allocator_settings){.debug.guard_bytes = 65537}, &allocator),
                 XH_ERROR_TOO_LARGE, "guard_bytes");
}

FIXTURE_MAIN(FIXTURE_TEST(bad_buffers_are_refused), FIXTURE_TEST(bad_textures_are_refused),
             FIXTURE_TEST(bad_requirements_are_refused), FIXTURE_TEST(bad_allocation_descriptions_are_refused),
             FIXTURE_TEST(a_huge_alignment_never_makes_a_huge_block), FIXTURE_TEST(an_error_names_the_allocation),
             FIXTURE_TEST(null_pointers_are_refused_or_ignored), FIXTURE_TEST(bad_settings_are_refused))
