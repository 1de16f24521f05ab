/* What makes a share record consistent, and which devices may use it. */
#ifndef XH_COMMON_SHARE_RECORD_H
#define XH_COMMON_SHARE_RECORD_H

#include "common/allocation/handle.h"
#include "crossheap/share.h"

/* To copy from, which is faster than clearing a record in place. */
extern const xh_share_record xh_empty_record;

static inline bool xh_is_fence_type(xh_handle_type type)
{
    return type >= XH_HANDLE_TIMELINE_FD && type <= XH_HANDLE_CPU_FENCE;
}

/* Whether `handle` is one that is duplicated and closed. A KMT handle is only a number. */
static inline bool xh_has_closable_handle(const xh_share_record *record)
{
    return record->handle_type != XH_HANDLE_NONE && record->handle_type != XH_HANDLE_D3D11_TEXTURE_KMT &&
           record->name == NULL;
}

static inline bool xh_is_dma_buf_picture(const xh_share_record *record)
{
    return record->dma_buf.plane_count != 0;
}

/* Whether a dma-buf could hold a texture of this shape. */
static inline bool xh_is_plain_2d(const xh_texture_desc *texture)
{
    return texture->depth <= 1 && texture->layers <= 1 && texture->mips <= 1 && texture->samples <= 1 &&
           (texture->dimension == XH_DIMENSION_AUTO || texture->dimension == XH_DIMENSION_2D);
}

/* Whether the importer must repeat the exporter's size, memory type and dedication. */
static inline bool xh_is_opaque_type(xh_handle_type type)
{
    return type == XH_HANDLE_OPAQUE_FD || type == XH_HANDLE_OPAQUE_WIN32;
}

const char *xh_handle_type_name(xh_handle_type type);

/* Whether a record agrees with itself, whatever the device. */
xh_result xh_check_record(const xh_share_record *record);

/* Whether a record's handle can be used on this device. */
xh_result xh_check_device(const xh_share_record *record, const xh_device_id *own);

/* Whether two identities name one device and driver: by their UUIDs where both have them, else by their LUIDs. */
bool xh_is_same_device(const xh_device_id *first, const xh_device_id *second);

/* Starts a request from the portable description of a record's buffer or texture. */
xh_result xh_describe_record(const xh_share_record *record, xh_request *request);

/* Starts a request from the size, layers, mips, samples and dimension of a texture, with a format that fits any. */
xh_result xh_describe_extent(const xh_texture_desc *texture, xh_request *request);

/* Gives a shape that came from the native create info the record's own dimension and usage, unless that is more than
 * `native_field` allows. */
xh_result xh_narrow_to_record(xh_texture_shape *shape, uint8_t dimension, const xh_share_record *record,
                              const char *native_field);

/* Turns the result of checking a record's description into that of an import. */
xh_result xh_blame_record(xh_result result);

#endif
