/* Any bytes are either refused as a share record, or are one that encodes to the same bytes and is safe to import. */
#include "input.h"

#include "faults/support/sim_fixture.h"
#include "sim/vulkan.h"

#include <string.h>

enum {
    VERSION_AT = 4,
    FIELDS_AT = 12,
    VERSION_2_FIELDS_AT = 230,
    CHECKSUM_BYTES = 4,
};

static bool decodes(const uint8_t *bytes, size_t size, xh_os_handle handle, xh_share_record *record)
{
    const xh_result result = xh_decode_record(bytes, size, handle, record);
    if (!accepted(result)) {
        DEMAND(result == XH_ERROR_INVALID_RECORD || result == XH_ERROR_NEWER_VERSION);
        DEMAND(record->handle_type == XH_HANDLE_NONE);
        return false;
    }
    uint8_t again[XH_MAX_RECORD_BYTES];
    size_t length = 0;
    DEMAND(xh_encode_record(record, again, &length) == XH_OK);
    /* One of version 2 that needs none of its fields goes back to version 1. */
    const size_t start = again[VERSION_AT] == bytes[VERSION_AT] ? 0 : FIELDS_AT;
    DEMAND(length <= size && memcmp(again + start, bytes + start, length - CHECKSUM_BYTES - start) == 0);
    return true;
}

/* A record ends with its CRC-32. No fuzzer would guess that, and so none would get to the fields. */
static void reseal(uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < 8 * (size - 4); bit++)
        crc = crc >> 1 ^ ((crc ^ (uint32_t)bytes[bit / 8] >> bit % 8) & 1 ? 0xEDB88320 : 0);
    for (size_t i = 0; i < 4; i++)
        bytes[size - 4 + i] = (uint8_t)(~crc >> 8 * i);
}

/* Nothing but the driver could tell that a record lies about these. */
static bool describes_same_memory(const xh_share_record *a, const xh_share_record *b)
{
    return a->handle_type == b->handle_type && a->memory_size == b->memory_size && a->memory_type == b->memory_type &&
           a->dedicated == b->dedicated;
}

static void alter_and_import(input *in, xh_allocator *allocator, const xh_share_record *honest)
{
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    xh_share_record altered;
    DEMAND(xh_encode_record(honest, bytes, &size) == XH_OK);
    for (uint32_t changes = 1 + take_byte(in) % 8U; changes > 0; changes--) {
        const size_t start = size > UINT8_MAX && take_byte(in) % 4 != 3 ? VERSION_2_FIELDS_AT : 0;
        const size_t at = start + take_byte(in) % (size - start);
        bytes[at] ^= take_byte(in);
    }
    reseal(bytes, size);
    xh_allocation *view = NULL;
    if (decodes(bytes, size, honest->handle, &altered) && describes_same_memory(honest, &altered) &&
        accepted(xh_import(allocator, &altered, NULL, &view)) && honest->dma_buf.plane_count == 0)
        DEMAND(xh_get_info(view).offset + xh_get_info(view).size <= honest->memory_size);
    xh_free(view);
}

static xh_result create_picture(input *in, xh_allocator *allocator, xh_allocation **picture)
{
    const uint32_t fourccs[] = {XH_FOURCC('N', 'V', '1', '2'), XH_FOURCC('A', 'R', '2', '4'),
                                XH_FOURCC('P', '0', '1', '0'), XH_FOURCC('Y', 'U', '1', '2')};
    const uint64_t modifiers[] = {XH_MODIFIER_LINEAR, SIM_VK_TILED, SIM_VK_COMPRESSED};
    xh_dma_buf_desc desc = {64, 48, fourccs[take_byte(in) % 4], .modifiers = modifiers};
    desc.modifier_count = 1 + take_byte(in) % 3U;
    return xh_create_dma_buf(allocator, &desc, NULL, picture);
}

/* The simulated driver objects to any plane that leaves its buffer. */
static void alter_and_import_planes(input *in, xh_allocator *allocator, xh_allocation *original)
{
    xh_allocation *other = NULL, *view = NULL;
    xh_dma_buf pictures[2] = {{0}};
    if (accepted(xh_export_dma_buf(original, &pictures[0])) && accepted(create_picture(in, allocator, &other)) &&
        accepted(xh_export_dma_buf(other, &pictures[1]))) {
        xh_dma_buf altered = pictures[0];
        xh_dma_buf_plane *plane = &altered.planes[take_byte(in) % XH_MAX_DMA_BUF_PLANES];
        uint32_t *fields[] = {&plane->offset, &plane->pitch, &altered.width, &altered.height, &altered.plane_count};
        plane->fd = pictures[take_bool(in)].planes[0].fd;
        for (size_t i = 0; i < sizeof fields / sizeof fields[0]; i++)
            *fields[i] ^= take_u32(in);
        (void)accepted(xh_import_dma_buf(allocator, &altered, 0, NULL, &view));
    }
    xh_close_dma_buf(&pictures[0]), xh_close_dma_buf(&pictures[1]);
    xh_free(view), xh_free(other);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    xh_share_record record;
    decodes(data, size, 0, &record);

    input in = {data, size};
    sim_fixture device = sim_fixture_open(take_byte(&in) % sim_fixture_count());
    xh_allocator *allocator = NULL;
    DEMAND(device.api->create_allocator(&device, &(xh_allocator_settings){0}, &allocator) == XH_OK);
    const xh_allocation_desc shared = {.shared = true};
    const xh_texture_desc texture = {.width = 64, .height = 64, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM};
    const uint32_t kind = take_byte(&in) % (device.has_dma_bufs ? 5U : 3U);
    xh_allocation *original = NULL;
    const xh_result result = kind == 0   ? xh_create_buffer(allocator, &(xh_buffer_desc){4096}, &shared, &original)
                             : kind == 1 ? xh_create_texture(allocator, &texture, &shared, &original)
                             : kind == 2 ? xh_allocate(allocator, &(xh_requirements){65536}, &shared, &original)
                                         : create_picture(&in, allocator, &original);
    if (accepted(result) && kind == 4) {
        alter_and_import_planes(&in, allocator, original);
    } else if (accepted(result) && accepted(xh_export(original, &record))) {
        alter_and_import(&in, allocator, &record);
        xh_close_record(&record);
    }
    xh_free(original);
    DEMAND(xh_destroy_allocator(allocator) == 0 && device.driver->violations == 0);
    device.api->close(&device);
    return 0;
}
