/* Importing a picture whose planes are in one dma-buf or in several. */
#ifndef XH_VULKAN_DMA_BUF_IMPORT_H
#define XH_VULKAN_DMA_BUF_IMPORT_H

#include "common/share/dma_buf.h"

/* It borrows one handle for each plane, or with null `handles` the record's for all. The record is consistent. */
xh_result xh_vk_import_picture(xh_allocator *allocator, const xh_share_record *record, const xh_os_handle *handles,
                               const xh_allocation_desc *desc, xh_allocation **allocation);

#endif
