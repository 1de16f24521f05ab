/* Any bytes are either refused as a share record, or are one that encodes to the same bytes and is safe to import. */
#include "input.h"

#include "faults/support/subject.h"

#include <string.h>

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
    DEMAND(length <= size && memcmp(again, bytes, length) == 0);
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
        const size_t at = take_byte(in) % size;
        bytes[at] ^= take_byte(in);
    }
    reseal(bytes, size);
    xh_allocation *view = NULL;
    if (decodes(bytes, size, honest->handle, &altered) && describes_same_memory(honest, &altered) &&
        accepted(xh_import(allocator, &altered, NULL, &view)))
        DEMAND(xh_get_info(view).offset + xh_get_info(view).size <= honest->memory_size);
    xh_free(view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    xh_share_record record;
    decodes(data, size, 0, &record);

    input in = {data, size};
    subject device = subject_open(take_byte(&in) % subject_count());
    xh_allocator *allocator = NULL;
    DEMAND(device.api->create_allocator(&device, &(xh_allocator_settings){0}, &allocator) == XH_OK);
    const xh_allocation_desc shared = {.shared = true};
    const xh_texture_desc texture = {.width = 64, .height = 64, .mips = 2, .format = XH_FORMAT_RGBA8_UNORM};
    const uint8_t kind = take_byte(&in) % 3;
    xh_allocation *original = NULL;
    const xh_result result = kind == 0   ? xh_create_buffer(allocator, &(xh_buffer_desc){4096}, &shared, &original)
                             : kind == 1 ? xh_create_texture(allocator, &texture, &shared, &original)
                                         : xh_allocate(allocator, &(xh_requirements){65536}, &shared, &original);
    if (accepted(result) && accepted(xh_export(original, &record))) {
        alter_and_import(&in, allocator, &record);
        xh_close_record(&record);
    }
    xh_free(original);
    DEMAND(xh_destroy_allocator(allocator) == 0 && device.driver->violations == 0);
    device.api->close(&device);
    return 0;
}
