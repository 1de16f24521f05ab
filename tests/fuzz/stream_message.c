/* Any packet is either refused as a stream's message, or is one that encodes again and keeps within its limits. */
#include "input.h"

#include "common/stream/control.h"
#include "common/stream/protocol.h"

#include <string.h>

static void decode(const xh_packet *packet)
{
    xh_message message, again;
    const xh_result result = xh_decode_message(packet, &message);
    if (result != XH_OK) {
        DEMAND((result == XH_ERROR_INVALID_RECORD || result == XH_ERROR_NEWER_VERSION) && xh_last_error()[0] != '\0');
        return;
    }
    DEMAND(message.kind >= XH_MESSAGE_HELLO && message.kind <= XH_MESSAGE_VERDICT &&
           message.index < XH_SLOT_TABLE_SIZE);
    DEMAND(message.record_count + message.has_pages == packet->handle_count);
    DEMAND(strlen(message.name) <= XH_MAX_STREAM_NAME && !strchr(message.reason, '\n'));
    for (uint32_t i = 0; i < message.shape.count; i++)
        DEMAND(xh_get_format_info(message.shape.textures[i].format) != NULL && message.shape.textures[i].mips > 0);
    xh_packet encoded;
    DEMAND(xh_encode_message(&message, &encoded) == XH_OK && encoded.size <= packet->size);
    DEMAND(xh_decode_message(&encoded, &again) == XH_OK && xh_is_same_shape(&message.shape, &again.shape));
    DEMAND(memcmp(encoded.handles, packet->handles, packet->handle_count * sizeof *packet->handles) == 0);
}

/* No fuzzer would guess a record's checksum, so this starts from a message that is right. */
static xh_message take_message(input *in)
{
    xh_message message = {
        .kind = (xh_message_kind)(XH_MESSAGE_HELLO + take_byte(in) % XH_MESSAGE_VERDICT), .name = "game", .serial = 1};
    const bool has_records = take_byte(in) % 2 == 0 || message.kind == XH_MESSAGE_TRIAL;
    const bool has_dma_bufs = message.kind == XH_MESSAGE_TRIAL || (message.kind == XH_MESSAGE_SLOT && take_bool(in));
    const xh_texture_desc picture = {.width = 64, .height = 32, .format = XH_FORMAT_RGBA8_UNORM};
    const xh_texture_desc textures[] = {picture, picture, picture, has_dma_bufs ? picture : take_texture(in)};
    if (message.kind == XH_MESSAGE_BYE)
        return message;
    if (message.kind <= XH_MESSAGE_WELCOME) {
        message.records[0].handle_type = XH_HANDLE_TIMELINE_FD;
        message.record_count = has_records;
        message.has_pages = message.kind == XH_MESSAGE_WELCOME;
        return message;
    }
    if (!accepted(xh_describe_frame(textures, 1 + take_byte(in) % XH_MAX_FRAME_TEXTURES, &message.shape)))
        DEMAND(xh_describe_frame(textures, 1, &message.shape) == XH_OK);
    message.record_count = has_records && message.kind != XH_MESSAGE_REQUEST && message.kind != XH_MESSAGE_VERDICT
                               ? message.shape.count
                               : 0;
    for (uint32_t i = 0; i < message.record_count; i++) {
        message.records[i] = (xh_share_record){XH_HANDLE_OPAQUE_FD, 10 + i, .kind = XH_KIND_TEXTURE,
                                               .memory_size = 65536, .texture = message.shape.textures[i]};
        if (has_dma_bufs) {
            message.records[i].handle_type = XH_HANDLE_DMA_BUF;
            message.records[i].dma_buf = (xh_dma_buf_facts){XH_FOURCC('A', 'B', '2', '4'), 1, .pitches = {256}};
        }
    }
    message.has_pages = !has_records && message.kind == XH_MESSAGE_SLOT;
    message.route = !has_records ? XH_STREAM_COPIES : has_dma_bufs ? XH_STREAM_DMA_BUF : XH_STREAM_SHARED;
    return message;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    xh_packet packet = {(uint32_t)(size < XH_MAX_PACKET_BYTES ? size : XH_MAX_PACKET_BYTES), (uint32_t)(size % 5)};
    if (size > 0)
        memcpy(packet.bytes, data, packet.size);
    decode(&packet);

    input in = {data, size};
    const xh_message honest = take_message(&in);
    xh_message decoded;
    DEMAND(xh_encode_message(&honest, &packet) == XH_OK && xh_decode_message(&packet, &decoded) == XH_OK);
    for (uint32_t changes = 1 + take_byte(&in) % 8U; changes > 0; changes--) {
        const uint32_t at = take_byte(&in) + (take_bool(&in) ? 256U * take_byte(&in) : 0);
        packet.bytes[at % packet.size] ^= take_byte(&in);
    }
    packet.size = (packet.size + take_u32(&in)) % (XH_MAX_PACKET_BYTES + 1);
    packet.handle_count = (packet.handle_count + take_byte(&in)) % (XH_MAX_PACKET_HANDLES + 1);
    decode(&packet);
    return 0;
}
