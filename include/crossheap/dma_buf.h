/* Pictures in dma-bufs, as Linux passes them between cameras, decoders, PipeWire, Wayland and EGL. Each is an ordinary
 * 2D texture, which xh_acquire and xh_release hand over with a sync file or its implicit fence. See docs/dma-buf.md.
 *
 * Every call that takes an allocator gives XH_ERROR_UNSUPPORTED unless the device has VK_EXT_external_memory_dma_buf,
 * VK_EXT_image_drm_format_modifier and VK_EXT_queue_family_foreign on. D3D12 on vkd3d imports colour pictures. */
#ifndef CROSSHEAP_DMA_BUF_H
#define CROSSHEAP_DMA_BUF_H

#include "share.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The values of drm_fourcc.h, whose own names work too. XH_FOURCC('N', 'V', '1', '2') is DRM_FORMAT_NV12. */
#define XH_FOURCC(a, b, c, d) ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)
#define XH_MODIFIER_LINEAR UINT64_C(0)
#define XH_MODIFIER_INVALID UINT64_C(0x00FFFFFFFFFFFFFF)

typedef struct xh_dma_buf_plane {
    int fd;
    uint32_t offset;
    uint32_t pitch;
} xh_dma_buf_plane;

typedef struct xh_dma_buf {
    uint32_t width, height;
    uint32_t fourcc;
    uint32_t plane_count; /* the format's planes, and any that the modifier adds */
    uint64_t modifier;
    xh_dma_buf_plane planes[XH_MAX_DMA_BUF_PLANES]; /* in one buffer or in several */
} xh_dma_buf;

/* Opens another program's picture as a texture with this usage; 0 means sampled. It only borrows the descriptors. The
 * producer holds the texture first, so call xh_acquire next. The caller frees it with xh_free. `desc` may be null; its
 * name and user data count. Fails as xh_import does, and with:
 *   XH_ERROR_UNSUPPORTED_FORMAT  the device lacks this fourcc with this modifier and usage, cannot follow these
 *                                offsets and pitches, or cannot have the planes in separate buffers
 *   XH_ERROR_INVALID_ARGUMENT    the width or height is 0, or is odd where the format halves its chroma
 *   XH_ERROR_INVALID_RECORD      the number of planes is not the modifier's, or a pitch is shorter than a row
 *   XH_ERROR_OUT_OF_RANGE        a plane reaches past the end of its buffer
 * Any thread. */
XH_API xh_result xh_import_dma_buf(xh_allocator *allocator, const xh_dma_buf *picture, xh_texture_usage usage,
                                   const xh_allocation_desc *desc, xh_allocation **allocation);

typedef struct xh_dma_buf_desc {
    uint32_t width, height;
    uint32_t fourcc;
    xh_texture_usage usage; /* Default: sampled */
    /* Those that the consumer accepts. The driver chooses among the ones that it can export. Default: linear */
    const uint64_t *modifiers;
    uint32_t modifier_count;
} xh_dma_buf_desc;

/* Creates a texture in a dma-buf, which this side holds first. xh_export_dma_buf describes it to other programs, and
 * xh_export and xh_share work too. The caller frees it with xh_free. `desc` may be null, and is taken as shared. Fails
 * as xh_create_texture does; XH_ERROR_UNSUPPORTED_FORMAT if none of the modifiers will do. Any thread. */
XH_API xh_result xh_create_dma_buf(xh_allocator *allocator, const xh_dma_buf_desc *picture,
                                   const xh_allocation_desc *desc, xh_allocation **allocation);

/* Describes a texture of xh_create_dma_buf; XH_ERROR_NOT_SHARED for any other. All planes name one new descriptor,
 * which the caller closes with xh_close_dma_buf. After a failure the picture is empty. Any thread. */
XH_API xh_result xh_export_dma_buf(xh_allocation *allocation, xh_dma_buf *picture);

/* Closes each of a picture's descriptors once, and empties it. Null and empty ones are ignored. Never fails. Any
 * thread. */
XH_API void xh_close_dma_buf(xh_dma_buf *picture);

typedef struct xh_dma_buf_format {
    uint32_t fourcc;
    uint32_t plane_count;
    uint64_t modifier;
    xh_format format; /* of the texture; XH_FORMAT_UNKNOWN if only Vulkan has a name for it */
    bool can_import;
    bool can_export;
    bool can_separate_planes; /* an import may have its planes in different buffers */
} xh_dma_buf_format;

/* Lists each pair of fourcc and modifier that the device can import or export with this usage; 0 means sampled. It
 * writes up to `capacity` of them, and sets `count` to how many there are. `formats` may be null if `capacity` is 0.
 * Any thread. */
XH_API xh_result xh_list_dma_buf_formats(xh_allocator *allocator, xh_texture_usage usage, xh_dma_buf_format *formats,
                                         uint32_t capacity, uint32_t *count);

#ifdef __cplusplus
}
#endif

#endif
