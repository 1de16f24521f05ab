#include "linear_pictures.h"

#include <errno.h>
#include <linux/dma-buf.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

xh_dma_buf produce_picture(dma_buf_maker *make, const picture_shape *shape, uint64_t seed, bool separates_planes)
{
    static uint8_t bytes[FOREIGN_BYTES];
    xh_dma_buf picture = foreign_layout(shape);
    for (uint32_t i = 0; i < shape->plane_count; i++) {
        memset(bytes, 0xEE, sizeof bytes);
        for (uint32_t plane = 0; plane < shape->plane_count; plane++) {
            if (plane == i || !separates_planes)
                place_plane(shape, seed, &picture, plane, bytes);
        }
        picture.planes[i].fd = i == 0 || separates_planes ? make(bytes, sizeof bytes) : dup(picture.planes[0].fd);
        assert_true(picture.planes[i].fd >= 0);
    }
    return picture;
}

/* A simulated dma-buf lacks the call, and so does qemu. */
static void tell_kernel(int dma_buf, uint64_t flags)
{
    assert_true(ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &(struct dma_buf_sync){flags}) == 0 || errno == ENOTTY ||
                errno == ENOSYS);
}

void read_with_mmap(const picture_shape *shape, const xh_dma_buf *picture, uint8_t *packed)
{
    for (uint32_t i = 0; i < shape->plane_count; i++) {
        const xh_dma_buf_plane *plane = &picture->planes[i];
        const size_t size = (size_t)lseek(plane->fd, 0, SEEK_END), row = row_size(&shape->planes[i]);
        uint8_t *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, plane->fd, 0);
        assert_true(bytes != MAP_FAILED);
        assert_true(plane->offset + (size_t)plane->pitch * shape->planes[i].height <= size);
        tell_kernel(plane->fd, DMA_BUF_SYNC_READ);
        for (size_t y = 0; y < shape->planes[i].height; y++, packed += row)
            memcpy(packed, bytes + plane->offset + y * plane->pitch, row);
        tell_kernel(plane->fd, DMA_BUF_SYNC_READ | DMA_BUF_SYNC_END);
        munmap(bytes, size);
    }
}

void check_with_mmap(const picture_shape *shape, const xh_dma_buf *picture, uint64_t seed)
{
    uint8_t packed[MOST_PICTURE_BYTES];
    read_with_mmap(shape, picture, packed);
    assert_picture(shape, seed, packed);
}
