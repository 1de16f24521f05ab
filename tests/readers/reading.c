/* OpenGL or CUDA, whichever is linked, reads what Vulkan and D3D12 export. */
#include "interop/reader.h"
#include "sharing/support/side.h"

#include <time.h>

#define assert_reader(call) ((call) ? (void)0 : fail_because_of_reader(#call))

static const xh_allocation_desc shared = {.shared = true};
static const xh_texture_desc picture = {.width = 45, .height = 23, .format = XH_FORMAT_RGBA8_UNORM};

typedef struct pair {
    side writer;
    reader *reader;
    uint64_t value;
} pair;

static void fail_because_of_reader(const char *call)
{
    fail_msg("%s: %s", call, reader_error());
}

static pair open_pair(fixture *r)
{
    const xh_device_id device = xh_get_device_id(r->allocator);
    bool absent = false;
    pair p = {.reader = reader_open(&device, &absent)};
    skip_unless(!absent, reader_error());
    assert_reader(p.reader != NULL);
    p.writer = open_side(r);
    assert_reader(reader_create_fence(p.reader, r->allocator, &p.writer.fence));
    return p;
}

static void close_pair(pair *p)
{
    reader_close(p->reader);
    close_side(&p->writer);
}

static void give_to_reader(pair *p, xh_allocation *allocation)
{
    release_from(&p->writer, allocation, XH_STATE_COMMON, ++p->value);
    assert_reader(reader_acquire(p->reader, p->writer.fence, p->value));
}

static void take_from_reader(pair *p, xh_allocation *allocation)
{
    assert_reader(reader_release(p->reader, p->writer.fence, ++p->value));
    assert_ok(xh_wait_fence(p->writer.fence, p->value, 10000 * MILLISECOND));
    acquire_into(&p->writer, allocation, XH_STATE_COMMON, p->value);
}

/* Frees `expected`. */
static void assert_reads(pair *p, uint32_t mip, uint8_t *expected, size_t size)
{
    uint8_t *actual = checked_calloc(size, 1);
    assert_reader(reader_read(p->reader, mip, actual, size));
    assert_same_bytes(actual, expected, size);
    free(actual);
    free(expected);
}

/* A read may change a NaN or a denormal, so the exponents of floats stay in the middle of their range. */
static uint8_t *random_texels(xh_format format, uint64_t seed, size_t size)
{
    uint8_t *bytes = random_bytes(seed, size);
    for (size_t i = 1; (format == XH_FORMAT_RGBA16_FLOAT || format == XH_FORMAT_RGBA32_FLOAT) && i < size; i += 2)
        bytes[i] = (uint8_t)((bytes[i] & ~0x40) | 0x20);
    return bytes;
}

/* One import sees every later frame, which a copy would not. */
static void pass_texture(pair *p, const xh_texture_desc *wanted)
{
    fixture *r = p->writer.fixture;
    xh_allocation *texture = fixture_texture(r, wanted, &shared);
    const xh_texture_desc desc = xh_get_texture_desc(texture);
    assert_reader(reader_share(p->reader, texture));
    for (int frame = 0; frame < 3; frame++) {
        uint8_t *mips[16] = {0};
        size_t layer_sizes[16] = {0};
        for (uint32_t mip = 0; mip < desc.mips; mip++) {
            const size_t size = layer_sizes[mip] = fixture_subresource_size(&desc, (fixture_subresource){.mip = mip});
            mips[mip] = random_texels(desc.format, p->value * 16 + mip, size * desc.layers);
            for (uint32_t layer = 0; layer < desc.layers; layer++)
                fixture_write_texture(r, texture, (fixture_subresource){.mip = mip, .layer = layer},
                                      mips[mip] + layer * size);
        }
        give_to_reader(p, texture);
        for (uint32_t mip = 0; mip < desc.mips; mip++)
            assert_reads(p, mip, mips[mip], layer_sizes[mip] * desc.layers);
        take_from_reader(p, texture);
    }
    reader_drop(p->reader);
    fixture_wait(r);
    xh_free(texture);
}

static void assert_refuses(pair *p, const xh_texture_desc *desc)
{
    xh_allocation *texture = fixture_texture(p->writer.fixture, desc, &shared);
    assert_false(reader_share(p->reader, texture));
    assert_contains(reader_error(), "format or shape");
    xh_free(texture);
}

static void pass_textures(fixture *r, const xh_texture_desc *descs, size_t count)
{
    pair p = open_pair(r);
    for (size_t i = 0; i < count; i++) {
        const bool is_flat = descs[i].layers <= 1 && descs[i].depth <= 1 && descs[i].dimension != XH_DIMENSION_CUBE;
        if (is_flat || reader_takes_layers(p.reader))
            pass_texture(&p, &descs[i]);
        else
            assert_refuses(&p, &descs[i]);
    }
    close_pair(&p);
}

static void textures_of_each_format_arrive(fixture *r)
{
    const xh_texture_desc descs[] = {
        picture,
        {.width = 1, .height = 1, .format = XH_FORMAT_RGBA8_SRGB},
        {.width = 333, .height = 77, .format = XH_FORMAT_R8_UNORM},
        {.width = 31, .height = 130, .format = XH_FORMAT_RG8_UNORM},
        {.width = 129, .height = 65, .format = XH_FORMAT_RGBA16_FLOAT},
        {.width = 64, .height = 64, .format = XH_FORMAT_R32_UINT},
        {.width = 19, .height = 7, .format = XH_FORMAT_RGBA32_FLOAT},
    };
    pass_textures(r, descs, COUNT_OF(descs));
}

static void targets_and_storage_textures_arrive(fixture *r)
{
    const xh_texture_desc descs[] = {
        {.width = 1280, .height = 720, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_RENDER_TARGET},
        {.width = 257, .height = 99, .format = XH_FORMAT_RGBA8_UNORM, .usage = XH_TEXTURE_STORAGE},
        {.width = 640,
         .height = 481,
         .format = XH_FORMAT_RGBA8_UNORM,
         .usage = XH_TEXTURE_SAMPLED | XH_TEXTURE_STORAGE | XH_TEXTURE_RENDER_TARGET},
    };
    pass_textures(r, descs, COUNT_OF(descs));
}

static void mips_arrive(fixture *r)
{
    const xh_texture_desc descs[] = {
        {.width = 201, .height = 75, .mips = XH_ALL_MIPS, .format = XH_FORMAT_RGBA8_UNORM},
    };
    pass_textures(r, descs, COUNT_OF(descs));
}

static void layers_arrive_or_are_refused(fixture *r)
{
    const xh_texture_desc descs[] = {
        {.width = 45, .height = 23, .layers = 3, .mips = 3, .format = XH_FORMAT_RGBA8_UNORM},
        {.width = 24, .height = 24, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM, .dimension = XH_DIMENSION_CUBE},
        {.width = 100, .height = 100, .layers = 12, .format = XH_FORMAT_RG8_UNORM, .dimension = XH_DIMENSION_CUBE},
        {.width = 21, .height = 10, .depth = 5, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM},
    };
    pass_textures(r, descs, COUNT_OF(descs));
}

static xh_allocation *create_buffer(fixture *r, size_t size)
{
    return fixture_buffer(r, size + READER_SPARE_BYTES, XH_BUFFER_STORAGE, &shared);
}

static void buffers_arrive(fixture *r)
{
    const size_t sizes[] = {4, 1001, 3 * MIB + 20};
    pair p = open_pair(r);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        xh_allocation *buffer = create_buffer(r, sizes[i]);
        assert_reader(reader_share(p.reader, buffer));
        for (int frame = 0; frame < 3; frame++) {
            uint8_t *bytes = random_bytes(p.value, sizes[i]);
            fixture_write_buffer(r, buffer, 0, bytes, sizes[i]);
            give_to_reader(&p, buffer);
            assert_reads(&p, 0, bytes, sizes[i]);
            take_from_reader(&p, buffer);
        }
        reader_drop(p.reader);
        fixture_wait(r);
        xh_free(buffer);
    }
    close_pair(&p);
}

static void the_memory_outlives_its_exporter(fixture *r)
{
    pair p = open_pair(r);
    xh_allocation *buffer = create_buffer(r, MIB);
    uint8_t *bytes = random_bytes(1, MIB);
    fixture_write_buffer(r, buffer, 0, bytes, MIB);
    assert_reader(reader_share(p.reader, buffer));
    give_to_reader(&p, buffer);
    fixture_wait(r);
    xh_free(buffer);
    assert_reads(&p, 0, bytes, MIB);
    close_pair(&p);
}

typedef struct late_write {
    const side *writer;
    xh_uploader *uploader;
    xh_allocation *buffer;
    xh_result result;
} late_write;

static void write_late(void *context)
{
    late_write *late = context;
    uint8_t *bytes = random_bytes(2, MIB);
    nanosleep(&(struct timespec){.tv_nsec = 100 * MILLISECOND}, NULL);
    const xh_handover_item item = {.allocation = late->buffer};
    const xh_handover_desc handover = {&item, 1, .fence = late->writer->fence, .value = 1};
    late->result = xh_upload_buffer(late->uploader, late->buffer, NULL, bytes, MIB);
    if (late->result == XH_OK)
        late->result = xh_submit_uploads(late->uploader, NULL);
    if (late->result == XH_OK)
        late->result = xh_release(late->writer->queue, &handover);
    if (late->result != XH_OK)
        (void)xh_signal_fence(handover.fence, handover.value);
    free(bytes);
}

/* Elsewhere the fixture has waited for its copies, so only this shows that the fence holds the reader back. */
static void the_reader_waits_for_a_late_writer(fixture *r)
{
    pair p = open_pair(r);
    late_write late = {.writer = &p.writer, .buffer = create_buffer(r, MIB)};
    assert_ok(xh_create_uploader(&(xh_uploader_desc){.queue = p.writer.queue}, &late.uploader));
    assert_reader(reader_share(p.reader, late.buffer));
    uint8_t *expected = random_bytes(2, MIB), *actual = checked_calloc(MIB, 1);
    test_thread *thread = thread_start(write_late, &late);
    const bool was_read = reader_acquire(p.reader, p.writer.fence, 1) && reader_read(p.reader, 0, actual, MIB);
    thread_join(thread);
    assert_int_equal(late.result, XH_OK);
    assert_reader(was_read);
    assert_same_bytes(actual, expected, MIB);
    free(expected), free(actual);
    xh_destroy_uploader(late.uploader);
    close_pair(&p);
    xh_free(late.buffer);
}

static void no_descriptor_is_left_open(fixture *r)
{
    pair p = open_pair(r);
    pass_texture(&p, &picture); /* a driver opens files of its own at first use */
    const uint32_t before = count_open_handles();
    pass_texture(&p, &picture);
    assert_refuses(&p, &(xh_texture_desc){.width = 8, .height = 8, .format = XH_FORMAT_R16_UINT});
    assert_int_equal(count_open_handles(), before);
    close_pair(&p);
}

static void another_device_is_not_taken(fixture *r)
{
    pair p = open_pair(r);
    close_pair(&p);
    xh_device_id device = xh_get_device_id(r->allocator);
    device.device_uuid[15] ^= 1;
    bool absent = false;
    assert_null(reader_open(&device, &absent));
    assert_true(absent);
    assert_contains(reader_error(), "UUID");
}

/* vkd3d shares no buffers. */
FIXTURE_MAIN(FIXTURE_TEST(textures_of_each_format_arrive), FIXTURE_TEST(targets_and_storage_textures_arrive),
             FIXTURE_TEST(mips_arrive), FIXTURE_TEST(layers_arrive_or_are_refused), VULKAN_TEST(buffers_arrive),
             VULKAN_TEST(the_memory_outlives_its_exporter), VULKAN_TEST(the_reader_waits_for_a_late_writer),
             FIXTURE_TEST(no_descriptor_is_left_open), VULKAN_TEST(another_device_is_not_taken))
