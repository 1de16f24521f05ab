/* Creating pictures in dma-bufs, and the backend's table for them. */
#ifndef XH_VULKAN_DMA_BUF_H
#define XH_VULKAN_DMA_BUF_H

#include "common/share/dma_buf.h"

extern const xh_dma_buf_backend xh_vk_dma_bufs;

#endif
