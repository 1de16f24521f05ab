/* Other programs' ways to read a linear dma-buf picture. Each writes its planes tightly packed, and asserts its own
 * success. */
#ifndef DMA_BUF_CONSUMERS_H
#define DMA_BUF_CONSUMERS_H

#include "sharing/support/linear_pictures.h"

typedef void consumer(const picture_shape *shape, const xh_dma_buf *picture, uint8_t *packed);

consumer read_with_egl, read_with_gstreamer;

#endif
