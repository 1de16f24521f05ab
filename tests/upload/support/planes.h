/* Every plane of a texture of any native format, up and back. */
#ifndef UPLOAD_SUPPORT_PLANES_H
#define UPLOAD_SUPPORT_PLANES_H

#include "model.h"

/* Fills each plane, changes and reads `regions` random boxes of each, and asserts all the bytes. The texture ends in
 * XH_STATE_COPY_SOURCE. The caller frees the models with free_planes, and with them the texture. */
void exercise_planes(xh_uploader *uploader, xh_allocation *texture, const xh_format_info *format, uint32_t regions,
                     model planes[XH_MAX_PLANES]);
void free_planes(model planes[XH_MAX_PLANES]);

/* Whether it can only be one 2D image of an even size. */
bool is_video(const xh_format_info *format);

#endif
