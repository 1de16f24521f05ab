#include "pictures.h"

#include "support/random.h"

#define FULL PICTURE_WIDTH, PICTURE_HEIGHT
#define HALF PICTURE_WIDTH / 2, PICTURE_HEIGHT / 2

const picture_shape rgba8 = {
    XH_FOURCC('A', 'B', '2', '4'), XH_FORMAT_RGBA8_UNORM, 1, {{FULL, 4, XH_FOURCC('A', 'B', '2', '4')}}};
const picture_shape nv12 = {XH_FOURCC('N', 'V', '1', '2'),
                            XH_FORMAT_NV12,
                            2,
                            {{FULL, 1, XH_FOURCC('R', '8', ' ', ' ')}, {HALF, 2, XH_FOURCC('G', 'R', '8', '8')}}};
const picture_shape p010 = {XH_FOURCC('P', '0', '1', '0'),
                            XH_FORMAT_P010,
                            2,
                            {{FULL, 2, XH_FOURCC('R', '1', '6', ' ')}, {HALF, 4, XH_FOURCC('G', 'R', '3', '2')}}};

size_t row_size(const plane_shape *plane)
{
    return (size_t)plane->width * plane->texel_bytes;
}

size_t packed_size(const picture_shape *shape)
{
    size_t size = 0;
    for (uint32_t i = 0; i < shape->plane_count; i++)
        size += row_size(&shape->planes[i]) * shape->planes[i].height;
    return size;
}

void invent_picture(const picture_shape *shape, uint64_t seed, uint8_t packed[MOST_PICTURE_BYTES])
{
    rng_fill(&(rng){seed}, packed, MOST_PICTURE_BYTES);
    for (size_t i = 0; shape->format == XH_FORMAT_P010 && i < MOST_PICTURE_BYTES; i += 2)
        packed[i] &= 0xC0; /* the low six bits are padding */
}

void assert_picture(const picture_shape *shape, uint64_t seed, const uint8_t *packed)
{
    uint8_t expected[MOST_PICTURE_BYTES];
    invent_picture(shape, seed, expected);
    assert_same_bytes(packed, expected, packed_size(shape));
}

xh_texture_desc texture_of(const picture_shape *shape)
{
    return (xh_texture_desc){
        .width = PICTURE_WIDTH, .height = PICTURE_HEIGHT, .format = shape->format, .usage = XH_TEXTURE_SAMPLED};
}

static void transfer(xh_queue *queue, xh_allocation *texture, uint8_t *packed, size_t size, bool is_upload)
{
    xh_uploader *uploader = NULL;
    xh_ticket ticket;
    assert_ok(xh_create_uploader(&(xh_uploader_desc){queue, .staging_size = MIB}, &uploader));
    assert_ok(is_upload ? xh_upload_texture(uploader, texture, NULL, packed, size)
                        : xh_read_back_texture(uploader, texture, NULL, packed, size));
    assert_ok(xh_submit_uploads(uploader, &ticket));
    assert_ok(xh_wait_ticket(ticket, PICTURE_PATIENCE_NS));
    xh_destroy_uploader(uploader);
}

void upload_picture(xh_queue *queue, xh_allocation *texture, const picture_shape *shape, uint64_t seed)
{
    uint8_t packed[MOST_PICTURE_BYTES];
    invent_picture(shape, seed, packed);
    transfer(queue, texture, packed, packed_size(shape), true);
}

void check_picture(xh_queue *queue, xh_allocation *texture, const picture_shape *shape, uint64_t seed)
{
    uint8_t packed[MOST_PICTURE_BYTES] = {0};
    transfer(queue, texture, packed, packed_size(shape), false);
    assert_picture(shape, seed, packed);
}

void send_picture(xh_sender *sender, xh_queue *queue, const picture_shape *shape, uint64_t seed)
{
    const xh_texture_desc texture = texture_of(shape);
    xh_stream_frame frame;
    assert_ok(xh_begin_send(sender, &texture, 1, &frame));
    upload_picture(queue, frame.textures[0], shape, seed);
    assert_ok(xh_end_send(sender, &frame));
}

xh_stream_route receive_picture(xh_receiver *receiver, xh_queue *queue, const picture_shape *shape, uint64_t seed)
{
    xh_stream_frame frame;
    assert_ok(xh_begin_receive(receiver, PICTURE_PATIENCE_NS, &frame));
    assert_int_equal(xh_get_texture_desc(frame.textures[0]).format, shape->format);
    check_picture(queue, frame.textures[0], shape, seed);
    assert_ok(xh_end_receive(receiver, &frame));
    return xh_get_receiver_link(receiver).route;
}

xh_dma_buf foreign_layout(const picture_shape *shape)
{
    return (xh_dma_buf){
        FULL, shape->fourcc, shape->plane_count, XH_MODIFIER_LINEAR, {{-1, 4352, 576}, {-1, 54784, 640}}};
}

void place_plane(const picture_shape *shape, uint64_t seed, const xh_dma_buf *picture, uint32_t plane, uint8_t *buffer)
{
    uint8_t packed[MOST_PICTURE_BYTES];
    invent_picture(shape, seed, packed);
    const uint8_t *rows = packed + plane * row_size(&shape->planes[0]) * shape->planes[0].height;
    const size_t row = row_size(&shape->planes[plane]);
    for (size_t y = 0; y < shape->planes[plane].height; y++)
        memcpy(buffer + picture->planes[plane].offset + y * picture->planes[plane].pitch, rows + y * row, row);
}
