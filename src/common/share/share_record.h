/* What makes a share record consistent, and which devices may use it. */
#ifndef XH_COMMON_SHARE_RECORD_H
#define XH_COMMON_SHARE_RECORD_H

#include "common/allocation/handle.h"
#include "crossheap/share.h"

/* To copy from, which is faster than clearing a record in place. */
extern const xh_share_record xh_empty_record;

static inline bool xh_is_fence_type(xh_handle_type type)
{
    return type >= XH_HANDLE_TIMELINE_FD;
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
