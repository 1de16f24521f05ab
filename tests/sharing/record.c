/* The byte form of a record, and its way through a channel. No device takes part. */
#include "support/os.h"

#include <crossheap/dma_buf.h>

/* Version 1, as commit da6fe73 wrote it. Released records look like this for good. */
static const uint8_t golden[] = {
    0x58, 0x48, 0x53, 0x52, 0x01, 0x00, 0x00, 0x00, 0xEA, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x10, 0x11,
    0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F, 0x20, 0x21, 0x22, 0x23,
    0x24, 0x25, 0x26, 0x27, 0x28, 0x29, 0x2A, 0x2B, 0x2C, 0x2D, 0x2E, 0x2F, 0x30, 0x31, 0x32, 0x33, 0x34, 0x35,
    0x36, 0x37, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x80, 0x00, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x03, 0x00, 0x00, 0x00, 0x00, 0x01, 0x05, 0x04, 0x03, 0x02, 0x01, 0x00, 0x00, 0x00,
    0x14, 0x00, 0x00, 0x00, 0x80, 0x07, 0x00, 0x00, 0x38, 0x04, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x02, 0x00,
    0x00, 0x00, 0x05, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x09, 0x00, 0x00, 0x00, 0x05, 0x00, 0x00, 0x00,
    0x02, 0x00, 0x00, 0x00, 0x08, 0x00, 0x00, 0x00, 0x17, 0x00, 0x00, 0x00, 0x25, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x05, 0x00, 0x00, 0x00, 0x04, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x25, 0x00, 0x00, 0x00,
    0x2B, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x1B, 0x00, 0x00, 0x00, 0x21, 0x00, 0x00, 0x00, 0x1A, 0x78, 0x5B, 0x88};

/* Packed from the tables in docs/wire-formats.md, with zlib's CRC-32. */
static const uint8_t golden_2[] = {
    0x58, 0x48, 0x53, 0x52, 0x02, 0x00, 0x00, 0x00, 0x1B, 0x01, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x10, 0x11, 0x12,
    0x13, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1A, 0x1B, 0x1C, 0x1D, 0x1E, 0x1F, 0x20, 0x21, 0x22, 0x23, 0x24, 0x25,
    0x26, 0x27, 0x28, 0x29, 0x2A, 0x2B, 0x2C, 0x2D, 0x2E, 0x2F, 0x30, 0x31, 0x32, 0x33, 0x34, 0x35, 0x36, 0x37, 0x02,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x31, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x03, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x80,
    0x07, 0x00, 0x00, 0x38, 0x04, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00,
    0x01, 0x00, 0x00, 0x00, 0x42, 0x00, 0x00, 0x00, 0x01, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x07, 0x00, 0x00, 0x00, 0x63, 0x2B, 0x9D, 0x3B, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00,
    0x00, 0x00, 0x4E, 0x56, 0x31, 0x32, 0x02, 0x00, 0x00, 0x00, 0x02, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0x00,
    0x10, 0x00, 0x00, 0x00, 0x10, 0x22, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x08, 0x00, 0x00,
    0x80, 0x08, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x1F, 0xD8, 0x3F, 0xDF};

enum {
    VERSION_AT = 4,
    HANDLE_TYPE_AT = 12,
    KIND_AT = 56,
    DEDICATED_AT = 80,
    VIEW_FORMAT_COUNT_AT = 154,
    PLANE_COUNT_AT = 234,
    PITCH_AT = 262,
    KEYED_MUTEX_AT = 278,
};

static xh_share_record golden_record(void)
{
    xh_share_record record = {
        .handle_type = XH_HANDLE_OPAQUE_FD,
        .kind = XH_KIND_TEXTURE,
        .memory_size = 0x100800000,
        .offset = 0x10000,
        .memory_type = 3,
        .castable = true,
        .buffer = {0x0102030405, XH_BUFFER_VERTEX | XH_BUFFER_UNIFORM},
        .texture = {1920, 1080, 1, 2, 5, 1, XH_FORMAT_RGBA8_UNORM, XH_TEXTURE_SAMPLED | XH_TEXTURE_RENDER_TARGET,
                    XH_DIMENSION_2D},
        .vulkan = {8, 0x17, 37, 0, 5, 4, 2, {37, 43}},
        .d3d12 = {27, 0x21},
    };
    for (uint8_t i = 0; i < 16; i++) {
        record.device.device_uuid[i] = (uint8_t)(0x10 + i);
        record.device.driver_uuid[i] = (uint8_t)(0x20 + i);
        record.device.luid[i % 8] = (uint8_t)(0x30 + i % 8);
    }
    return record;
}

static void assert_golden(const xh_share_record *record)
{
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    assert_ok(xh_encode_record(record, bytes, &size));
    assert_int_equal(size, sizeof golden);
    assert_same_bytes(bytes, golden, size);
}

static void version_one_keeps_its_bytes(void **state)
{
    (void)state;
    xh_share_record record = golden_record();
    assert_golden(&record);
    assert_ok(xh_decode_record(golden, sizeof golden, 77, &record));
    assert_int_equal(record.handle, 77);
    assert_golden(&record);
}

#define assert_same_field(a, b, field) assert_memory_equal(&(a).field, &(b).field, sizeof(a).field)

static void assert_same_record(xh_share_record a, xh_share_record b)
{
    assert_true(a.handle_type == b.handle_type && a.kind == b.kind && a.memory_size == b.memory_size &&
                a.offset == b.offset && a.memory_type == b.memory_type && a.dedicated == b.dedicated &&
                a.castable == b.castable && a.buffer.size == b.buffer.size && a.buffer.usage == b.buffer.usage &&
                a.keyed_mutex == b.keyed_mutex && a.name == b.name);
    assert_same_field(a, b, device);
    assert_same_field(a, b, texture);
    assert_same_field(a, b, vulkan);
    assert_same_field(a, b, d3d12);
    assert_same_field(a, b, dma_buf);
}

static void version_one_opens_whole(void **state)
{
    (void)state;
    /* What follows it in a channel's message must not be taken for the later fields. */
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    memcpy(memset(bytes, 0xFF, sizeof bytes), golden, sizeof golden);
    xh_share_record record;
    memset(&record, 1, sizeof record);
    assert_ok(xh_decode_record(bytes, sizeof bytes, 77, &record));
    assert_same_record(record, golden_record());
}

static void version_two_holds_a_dma_buf_picture(void **state)
{
    (void)state;
    const xh_share_record picture = {
        .handle_type = XH_HANDLE_DMA_BUF,
        .device = golden_record().device,
        .kind = XH_KIND_TEXTURE,
        .memory_size = 0x310000,
        .memory_type = 3,
        .dedicated = true,
        .texture = {1920, 1080, 1, 1, 1, 1, XH_FORMAT_NV12, XH_TEXTURE_SAMPLED, XH_DIMENSION_2D},
        .vulkan = {0, 7, 1000156003},
        .dma_buf = {XH_FOURCC('N', 'V', '1', '2'), 2, UINT64_C(0x0100000000000002), {4096, 0x221000}, {2048, 2176}},
    };
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    assert_ok(xh_encode_record(&picture, bytes, &size));
    assert_int_equal(size, sizeof golden_2);
    assert_same_bytes(bytes, golden_2, size);
    xh_share_record record;
    assert_ok(xh_decode_record(golden_2, sizeof golden_2, 77, &record));
    assert_same_record(record, picture);
    for (size = 0; size < sizeof golden_2; size++)
        assert_fails(xh_decode_record(golden_2, size, 77, &record), XH_ERROR_INVALID_RECORD, "truncated");
}

static void a_kmt_handle_or_a_name_passes_no_channel(void **state)
{
    (void)state;
    xh_share_record texture = {XH_HANDLE_D3D11_TEXTURE_KMT, open_other_handle(), .kind = XH_KIND_TEXTURE,
                               .texture = {.width = 4, .height = 4, .format = XH_FORMAT_BGRA8_UNORM},
                               .keyed_mutex = true};
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    size_t size = 0;
    xh_share_record record;
    assert_ok(xh_encode_record(&texture, bytes, &size));
    assert_ok(xh_decode_record(bytes, size, texture.handle, &record));
    assert_same_record(record, texture);
    xh_close_record(&record);
    assert_true(is_open(texture.handle));
    close_handle(texture.handle);

    xh_channel sender, receiver;
    open_channels(&sender, &receiver);
    assert_fails(xh_send_record(&sender, &texture), XH_ERROR_UNSUPPORTED, "KMT");
    texture.name = L"picture";
    assert_fails(xh_send_record(&sender, &texture), XH_ERROR_INVALID_RECORD, "not opened by name");
    texture.handle_type = XH_HANDLE_D3D11_TEXTURE;
    assert_fails(xh_send_record(&sender, &texture), XH_ERROR_UNSUPPORTED, "record.name");
    xh_close_channel(&sender), xh_close_channel(&receiver);
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    for (size_t size = 0; size < sizeof golden; size++) {
        uint8_t *bytes = checked_calloc(size + (size == 0), 1);
        memcpy(bytes, golden, size);
        xh_share_record record = golden_record();
        assert_fails(xh_decode_record(bytes, size, 5, &record), XH_ERROR_INVALID_RECORD, "truncated");
        assert_int_equal(record.handle_type, XH_HANDLE_NONE);
        free(bytes);
    }
}

static void every_flipped_bit_is_refused(void **state)
{
    (void)state;
    for (size_t bit = 0; bit < sizeof golden * 8; bit++) {
        uint8_t bytes[sizeof golden];
        memcpy(bytes, golden, sizeof bytes);
        bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        const bool is_newer = bit > VERSION_AT * 8 && bit < (VERSION_AT + 4) * 8;
        xh_share_record record;
        assert_fails(xh_decode_record(bytes, sizeof bytes, 5, &record),
                     is_newer ? XH_ERROR_NEWER_VERSION : XH_ERROR_INVALID_RECORD, "record");
    }
}

static xh_result decode_changed(const uint8_t *original, size_t size, size_t at, uint8_t value)
{
    uint8_t bytes[XH_MAX_RECORD_BYTES];
    const size_t checksum_at = size - 4;
    memcpy(bytes, original, size);
    bytes[at] = value;
    uint32_t crc = UINT32_MAX;
    for (size_t bit = 0; bit < checksum_at * 8; bit++)
        crc = (crc >> 1) ^ (((crc ^ (uint32_t)(bytes[bit / 8] >> bit % 8)) & 1) * 0xEDB88320);
    for (size_t i = 0; i < 4; i++)
        bytes[checksum_at + i] = (uint8_t)(~crc >> (8 * i));
    xh_share_record record;
    return xh_decode_record(bytes, size, 5, &record);
}

#define decode_with(at, value) decode_changed(golden, sizeof golden, at, value)
#define decode_2_with(at, value) decode_changed(golden_2, sizeof golden_2, at, value)

static void a_right_checksum_proves_nothing_else(void **state)
{
    (void)state;
    assert_ok(decode_with(KIND_AT, XH_KIND_TEXTURE));
    assert_fails(decode_with(VERSION_AT, 3), XH_ERROR_NEWER_VERSION, "version 3");
    assert_fails(decode_with(VERSION_AT, 2), XH_ERROR_INVALID_RECORD, "length");
    assert_fails(decode_with(KIND_AT, 9), XH_ERROR_INVALID_RECORD, "record.kind");
    assert_fails(decode_with(DEDICATED_AT, 2), XH_ERROR_INVALID_RECORD, "record.dedicated");
    assert_fails(decode_with(DEDICATED_AT, 1), XH_ERROR_INVALID_RECORD, "record.offset");
    assert_fails(decode_with(VIEW_FORMAT_COUNT_AT, 17), XH_ERROR_INVALID_RECORD, "view_format_count");
    assert_ok(decode_2_with(PLANE_COUNT_AT, 1));
    assert_fails(decode_2_with(PLANE_COUNT_AT, 5), XH_ERROR_INVALID_RECORD, "plane_count");
    assert_fails(decode_2_with(PLANE_COUNT_AT, 3), XH_ERROR_INVALID_RECORD, "pitch");
    assert_fails(decode_2_with(PITCH_AT + 3, 0x80), XH_ERROR_INVALID_RECORD, "pitch");
    assert_fails(decode_2_with(HANDLE_TYPE_AT, XH_HANDLE_OPAQUE_FD), XH_ERROR_INVALID_RECORD, "record.dma_buf");
    assert_fails(decode_2_with(KEYED_MUTEX_AT, 1), XH_ERROR_INVALID_RECORD, "has none");
    assert_fails(decode_2_with(KEYED_MUTEX_AT, 2), XH_ERROR_INVALID_RECORD, "neither 0 nor 1");
}

static void records_and_handles_arrive_in_order(void **state)
{
    (void)state;
    xh_channel sender, receiver;
    open_channels(&sender, &receiver);
    const uint32_t handles = count_open_handles();
    xh_share_record memory = golden_record();
    memory.handle = open_other_handle();
    const xh_share_record fence = {.handle_type = XH_HANDLE_CPU_FENCE, .handle = memory.handle};
    assert_ok(xh_send_record(&sender, &memory));
    assert_ok(xh_send_record(&sender, &fence));

    xh_share_record first, second;
    assert_ok(xh_receive_record(&receiver, &first));
    assert_ok(xh_receive_record(&receiver, &second));
    assert_golden(&first);
    assert_int_equal(second.handle_type, XH_HANDLE_CPU_FENCE);
    assert_int_equal(count_open_handles(), handles + 3);
    xh_close_record(&memory), xh_close_record(&first), xh_close_record(&second);
    xh_close_record(&second), xh_close_record(NULL);
    assert_int_equal(count_open_handles(), handles);
    close_handle(sender.connection), close_handle(receiver.connection);
}

static void a_silent_or_gone_peer_is_reported(void **state)
{
    (void)state;
    xh_channel sender, receiver;
    open_channels(&sender, &receiver);
    receiver.timeout_ns = 5 * MILLISECOND;
    xh_share_record sent = golden_record();
    sent.handle = open_other_handle();
    xh_share_record record;
    assert_fails(xh_receive_record(&receiver, &record), XH_ERROR_TIMEOUT, "timeout_ns");
    assert_ok(xh_send_record(&sender, &sent));
    assert_ok(xh_receive_record(&receiver, &record));
    xh_close_record(&record);

    close_handle(receiver.connection);
    const uint32_t handles = count_open_handles();
    assert_fails(xh_send_record(&sender, &sent), XH_ERROR_SYSTEM, "");
    assert_fails(xh_receive_record(&sender, &record), XH_ERROR_SYSTEM, "");
    assert_int_equal(count_open_handles(), handles);
    xh_close_record(&sent);
    close_handle(sender.connection);
}

static void a_broken_message_leaves_no_handle(void **state)
{
    (void)state;
    xh_channel sender, receiver;
    open_channels(&sender, &receiver);
    receiver.timeout_ns = 5 * MILLISECOND;
    const uint32_t handles = count_open_handles();
    xh_share_record record;
    send_bytes(&sender, golden, 100);
    assert_fails(xh_receive_record(&receiver, &record), XH_ERROR_INVALID_RECORD, "truncated");

    record = golden_record();
    record.handle = open_other_handle();
    close_handle(record.handle);
    record.handle += 400;
    assert_fails(xh_send_record(&sender, &record), XH_ERROR_INVALID_HANDLE, "handle");
#ifndef _WIN32
    /* A stray byte shifts the next record, whose descriptor still arrives. */
    record.handle = open_other_handle();
    send_bytes(&sender, "?", 1);
    assert_ok(xh_send_record(&sender, &record));
    xh_close_record(&record);
    assert_fails(xh_receive_record(&receiver, &record), XH_ERROR_INVALID_RECORD, "XHSR");
#endif
    assert_int_equal(count_open_handles(), handles);
    close_handle(sender.connection), close_handle(receiver.connection);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_one_keeps_its_bytes),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(every_flipped_bit_is_refused),
        cmocka_unit_test(a_right_checksum_proves_nothing_else),
        cmocka_unit_test(records_and_handles_arrive_in_order),
        cmocka_unit_test(a_silent_or_gone_peer_is_reported),
        cmocka_unit_test(a_broken_message_leaves_no_handle),
        cmocka_unit_test(version_one_opens_whole),
        cmocka_unit_test(version_two_holds_a_dma_buf_picture),
        cmocka_unit_test(a_kmt_handle_or_a_name_passes_no_channel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
