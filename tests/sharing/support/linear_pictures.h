/* Linear dma-buf pictures as the CPU makes and reads them. Linux only. Each function asserts its own success. */
#ifndef SHARING_LINEAR_PICTURES_H
#define SHARING_LINEAR_PICTURES_H

#include "pictures.h"

/* Gives a new dma-buf that holds these bytes. */
typedef int dma_buf_maker(const void *bytes, size_t size);

/* A picture in the foreign layout. Each plane has a descriptor of its own, also where they are in one buffer. */
xh_dma_buf produce_picture(dma_buf_maker *make, const picture_shape *shape, uint64_t seed, bool separates_planes);

/* On a real kernel it first waits for the implicit fence. */
void read_with_mmap(const picture_shape *shape, const xh_dma_buf *picture, uint8_t *packed);
void check_with_mmap(const picture_shape *shape, const xh_dma_buf *picture, uint64_t seed);

#endif
