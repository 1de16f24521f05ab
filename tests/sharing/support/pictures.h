/* Seeded pictures in RGBA8, NV12 and P010, and their way through the uploader. Each function asserts its own success.
 */
#ifndef SHARING_PICTURES_H
#define SHARING_PICTURES_H

#include "support/os.h"

#include <crossheap/crossheap.h>

enum {
    PICTURE_WIDTH = 104,
    PICTURE_HEIGHT = 60,
    MOST_PICTURE_BYTES = PICTURE_WIDTH * PICTURE_HEIGHT * 4,
};

typedef struct plane_shape {
    uint32_t width, height, texel_bytes;
    uint32_t fourcc; /* of the plane on its own */
} plane_shape;

typedef struct picture_shape {
    uint32_t fourcc;
    xh_format format;
    uint32_t plane_count;
    plane_shape planes[2];
} picture_shape;

extern const picture_shape rgba8, nv12, p010;

/* Packed bytes hold plane after plane, with no padding. */
size_t packed_size(const picture_shape *shape);
size_t row_size(const plane_shape *plane);
void invent_picture(const picture_shape *shape, uint64_t seed, uint8_t packed[MOST_PICTURE_BYTES]);
void assert_picture(const picture_shape *shape, uint64_t seed, const uint8_t *packed);

xh_texture_desc texture_of(const picture_shape *shape);

/* Both wait for the queue. */
void upload_picture(xh_queue *queue, xh_allocation *texture, const picture_shape *shape, uint64_t seed);
void check_picture(xh_queue *queue, xh_allocation *texture, const picture_shape *shape, uint64_t seed);

/* One frame of a stream. The receiver's call gives the route that it came by. */
void send_picture(xh_sender *sender, xh_queue *queue, const picture_shape *shape, uint64_t seed);
xh_stream_route receive_picture(xh_receiver *receiver, xh_queue *queue, const picture_shape *shape, uint64_t seed);

/* A linear layout that no driver would choose, with descriptors of -1. It fits FOREIGN_BYTES. */
#define FOREIGN_BYTES (128 * 1024)
xh_dma_buf foreign_layout(const picture_shape *shape);
/* Writes one plane's rows into the bytes of its buffer. */
void place_plane(const picture_shape *shape, uint64_t seed, const xh_dma_buf *picture, uint32_t plane, uint8_t *buffer);

#define PICTURE_PATIENCE_NS (60000 * MILLISECOND)
/* The hand-over of one texture, with any further fields. */
#define HANDOVER(texture, ...) (&(xh_handover_desc){&(xh_handover_item){texture}, 1, __VA_ARGS__})
#define IMPLICITLY(texture) HANDOVER(texture, .timeout_ns = PICTURE_PATIENCE_NS)

/* cmocka tests that get a shape as their state. */
/* clang-format off */
#define WITH(shape, test) {#shape " " #test, test, NULL, NULL, (void *)&(shape)}
/* clang-format on */
#define WITH_VIDEO(test) WITH(nv12, test), WITH(p010, test)
#define WITH_ALL(test) WITH(rgba8, test), WITH_VIDEO(test)

#endif
