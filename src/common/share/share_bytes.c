/* The byte form of a share record, and its way to another process. docs/wire-formats.md lays it out. */
#include "common/share/share.h"

#include <string.h>

#include "common/util/error.h"

enum {
    MAGIC = 0x52534858, /* "XHSR" */
    NEWEST_VERSION = 2,
    VERSION_AT = 4,
    LENGTH_AT = 8,
    FIELDS_AT = 12,
    CHECKSUM_BYTES = 4,
};

/* Where the fields end and the checksum starts, by version. Each version has those of the one before, and more. */
static const uint16_t checksum_at[NEWEST_VERSION + 1] = {[1] = 230, [2] = 279};

/* `count` little-endian integers of `width` bytes. */
typedef struct field {
    uint16_t offset;
    uint8_t width;
    uint8_t count;
} field;

#define FIELD(member, width, count)                                                                                    \
    {                                                                                                                  \
        offsetof(xh_share_record, member), width, count                                                                \
    }

/* A stored format: any change here is a new version. */
static const field fields[] = {
    FIELD(handle_type, 4, 1),
    FIELD(device.device_uuid, 1, 16),
    FIELD(device.driver_uuid, 1, 16),
    FIELD(device.luid, 1, 8),
    FIELD(kind, 4, 1),
    FIELD(memory_size, 8, 1),
    FIELD(offset, 8, 1),
    FIELD(memory_type, 4, 1),
    FIELD(dedicated, 1, 1),
    FIELD(castable, 1, 1),
    FIELD(buffer.size, 8, 1),
    FIELD(buffer.usage, 4, 1),
    FIELD(texture.width, 4, 1),
    FIELD(texture.height, 4, 1),
    FIELD(texture.depth, 4, 1),
    FIELD(texture.layers, 4, 1),
    FIELD(texture.mips, 4, 1),
    FIELD(texture.samples, 4, 1),
    FIELD(texture.format, 4, 1),
    FIELD(texture.usage, 4, 1),
    FIELD(texture.dimension, 4, 1),
    FIELD(vulkan.flags, 4, 1),
    FIELD(vulkan.usage, 4, 1),
    FIELD(vulkan.format, 4, 1),
    FIELD(vulkan.tiling, 4, 1),
    FIELD(vulkan.queue_families, 4, 1),
    FIELD(vulkan.stencil_usage, 4, 1),
    FIELD(vulkan.view_format_count, 4, 1),
    FIELD(vulkan.view_formats, 4, XH_MAX_VIEW_FORMATS),
    FIELD(d3d12.format, 4, 1),
    FIELD(d3d12.flags, 4, 1),
    /* Version 2. */
    FIELD(dma_buf.fourcc, 4, 1),
    FIELD(dma_buf.plane_count, 4, 1),
    FIELD(dma_buf.modifier, 8, 1),
    FIELD(dma_buf.offsets, 4, XH_MAX_DMA_BUF_PLANES),
    FIELD(dma_buf.pitches, 4, XH_MAX_DMA_BUF_PLANES),
    FIELD(keyed_mutex, 1, 1),
};

_Static_assert(sizeof(xh_handle_type) == 4 && sizeof(xh_kind) == 4 && sizeof(xh_format) == 4 &&
                   sizeof(xh_dimension) == 4 && sizeof(bool) == 1,
               "the table gives each member's width in memory too");

static void put(uint8_t *bytes, uint32_t width, uint64_t value)
{
    for (uint32_t i = 0; i < width; i++)
        bytes[i] = (uint8_t)(value >> (8 * i));
}

static uint64_t get(const uint8_t *bytes, uint32_t width)
{
    uint64_t value = 0;
    for (uint32_t i = 0; i < width; i++)
        value |= (uint64_t)bytes[i] << (8 * i);
    return value;
}

/* Between the machine's byte order and little-endian, which is the same step in both directions. */
static void copy_integer(uint8_t *to, const uint8_t *from, uint32_t width)
{
    const uint16_t one = 1;
    const bool is_little_endian = *(const uint8_t *)&one == 1;
    for (uint32_t i = 0; i < width; i++)
        to[i] = from[is_little_endian ? i : width - 1 - i];
}

/* The CRC-32 of zlib and PNG. */
static uint32_t checksum(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = (crc >> 1) ^ ((crc & 1) != 0 ? UINT32_C(0xEDB88320) : 0);
    }
    return ~crc;
}

/* The oldest that can hold the record, so that a peer with an older crossheap reads all that it could use. */
static uint32_t version_for(const xh_share_record *record)
{
    return xh_is_dma_buf_picture(record) || record->keyed_mutex || record->handle_type > XH_HANDLE_CPU_FENCE ? 2 : 1;
}

xh_result xh_encode_record(const xh_share_record *record, uint8_t bytes[XH_MAX_RECORD_BYTES], size_t *size)
{
    if (bytes == NULL || size == NULL)
        return XH_FAIL_NULL(bytes == NULL ? "bytes" : "size");
    *size = 0;
    const xh_result result = xh_check_record(record);
    if (result != XH_OK)
        return result;
    if (record->name != NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "record.name has no byte form: send it with your own data");
    const uint32_t version = version_for(record);
    const size_t end = checksum_at[version];
    put(bytes, 4, MAGIC);
    put(bytes + VERSION_AT, 4, version);
    put(bytes + LENGTH_AT, 4, end + CHECKSUM_BYTES);
    uint8_t *next = bytes + FIELDS_AT;
    for (const field *f = fields; next < bytes + end; f++) {
        for (size_t i = 0; i < f->count; i++, next += f->width)
            copy_integer(next, (const uint8_t *)record + f->offset + i * f->width, f->width);
    }
    put(bytes + end, CHECKSUM_BYTES, checksum(bytes, end));
    *size = end + CHECKSUM_BYTES;
    return XH_OK;
}

static xh_result check_envelope(const uint8_t *bytes, size_t size)
{
    if (size < FIELDS_AT)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is truncated: size is %zu", size);
    if (get(bytes, 4) != MAGIC)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the bytes are no share record: they do not start with \"XHSR\"");
    const uint64_t version = get(bytes + VERSION_AT, 4);
    if (version > NEWEST_VERSION)
        return XH_FAIL(XH_ERROR_NEWER_VERSION, "the record has version %" PRIu64 ", and this crossheap reads up to %d",
                       version, NEWEST_VERSION);
    const size_t end = checksum_at[version], length = end + CHECKSUM_BYTES;
    if (version == 0 || get(bytes + LENGTH_AT, 4) != length)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is corrupt: its version or length is impossible");
    if (size < length)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is truncated: size is %zu of %zu", size, length);
    if (get(bytes + end, CHECKSUM_BYTES) != checksum(bytes, end))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "the record is corrupt: its checksum is wrong");
    return XH_OK;
}

static bool holds_a_bool(const xh_share_record *record, size_t offset)
{
    return ((const uint8_t *)record)[offset] <= 1;
}

xh_result xh_decode_record(const void *bytes, size_t size, xh_os_handle handle, xh_share_record *record)
{
    if (record == NULL)
        return XH_FAIL_NULL("record");
    *record = (xh_share_record){0};
    if (bytes == NULL)
        return XH_FAIL_NULL("bytes");
    const xh_result result = check_envelope(bytes, size);
    if (result != XH_OK)
        return result;

    xh_share_record read = {.handle = handle};
    const uint8_t *next = (const uint8_t *)bytes + FIELDS_AT;
    const uint64_t version = get((const uint8_t *)bytes + VERSION_AT, 4);
    const uint8_t *end = (const uint8_t *)bytes + checksum_at[version];
    for (const field *f = fields; next < end; f++) {
        for (size_t i = 0; i < f->count; i++, next += f->width)
            copy_integer((uint8_t *)&read + f->offset + i * f->width, next, f->width);
    }
    if (!holds_a_bool(&read, offsetof(xh_share_record, dedicated)) ||
        !holds_a_bool(&read, offsetof(xh_share_record, castable)) ||
        !holds_a_bool(&read, offsetof(xh_share_record, keyed_mutex)))
        return XH_FAIL(XH_ERROR_INVALID_RECORD,
                       "record.dedicated, record.castable or record.keyed_mutex is neither 0 nor 1");
    if (xh_check_record(&read) != XH_OK)
        return XH_ERROR_INVALID_RECORD;
    if (version < version_for(&read))
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.handle_type is newer than the record's version");
    *record = read;
    return XH_OK;
}

xh_result xh_send_record(const xh_channel *channel, const xh_share_record *record)
{
    if (channel == NULL)
        return XH_FAIL_NULL("channel");
    uint8_t bytes[XH_MAX_RECORD_BYTES] = {0};
    size_t size = 0;
    const xh_result result = xh_encode_record(record, bytes, &size);
    if (result != XH_OK)
        return result;
    if (!xh_has_closable_handle(record))
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "a KMT handle cannot be duplicated: send its value with xh_encode_record's bytes");
    return xh_send_message(channel, bytes, record->handle,
                           xh_deadline_after(xh_timeout_or_default(channel->timeout_ns)));
}

xh_result xh_receive_record(const xh_channel *channel, xh_share_record *record)
{
    if (record == NULL)
        return XH_FAIL_NULL("record");
    *record = (xh_share_record){0};
    if (channel == NULL)
        return XH_FAIL_NULL("channel");
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    xh_os_handle handle = 0;
    xh_result result =
        xh_receive_message(channel, bytes, &handle, xh_deadline_after(xh_timeout_or_default(channel->timeout_ns)));
    if (result != XH_OK)
        return result;
    result = xh_decode_record(bytes, sizeof bytes, handle, record);
    if (result == XH_OK && !xh_has_closable_handle(record)) {
        *record = xh_empty_record;
        result = XH_FAIL(XH_ERROR_INVALID_RECORD, "record.handle_type is a KMT type, which no channel carries");
    }
    if (result != XH_OK)
        xh_close_handle(handle);
    return result;
}

void xh_close_channel(xh_channel *channel)
{
    if (channel == NULL || channel->connection <= 0)
        return;
    xh_close_connection(channel->connection);
    channel->connection = -1;
}
