/* What dma-buf pictures ask of a backend. */
#ifndef XH_COMMON_DMA_BUF_H
#define XH_COMMON_DMA_BUF_H

#include "common/share/share.h"
#include "crossheap/dma_buf.h"

/* Where a list goes. It counts all, and keeps what fits. */
typedef struct xh_dma_buf_list {
    xh_dma_buf_format *formats;
    uint32_t capacity;
    uint32_t count;
    bool is_for_vkd3d; /* which only imports, and only colour */
} xh_dma_buf_list;

/* Each takes the allocator whose table this is. A started record has the fourcc, and a checked description in RGBA8
 * or in the format that the fourcc was chosen for. */
struct xh_dma_buf_backend {
    /* Whether the device has all that pictures need. */
    xh_result (*check)(xh_allocator *allocator);
    /* 0 if the format has none. An sRGB format has that of its linear twin. */
    uint32_t (*fourcc_of)(xh_format format);
    /* Gives a started record the format of its fourcc, and its native create info. */
    xh_result (*complete)(xh_share_record *record);
    xh_result (*list)(xh_allocator *allocator, const xh_share_record *started, xh_dma_buf_list *list);
    /* These two take a completed record. */
    xh_result (*create)(xh_allocator *allocator, xh_share_record *record, const uint64_t *modifiers,
                        uint32_t modifier_count, const xh_allocation_desc *desc, xh_allocation **allocation);
    /* For planes in separate buffers. It borrows a handle for each. */
    xh_result (*import)(xh_allocator *allocator, const xh_share_record *record, const xh_os_handle *handles,
                        const xh_allocation_desc *desc, xh_allocation **allocation);
};

/* Whether the device has all that pictures need. */
xh_result xh_check_dma_bufs(xh_allocator *allocator);

/* As xh_create_dma_buf, for a linear picture that is described as a texture, with its defaults filled in. */
xh_result xh_create_linear_dma_buf(xh_allocator *allocator, const xh_texture_desc *texture,
                                   const xh_allocation_desc *desc, xh_allocation **allocation);

/* Whether it is a portable format with one plane. */
static inline bool xh_is_colour_format(xh_format format)
{
    const xh_format_info *info = xh_format_info_of(format);
    return info != NULL && info->plane_count == 1;
}

#endif
