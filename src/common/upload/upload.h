/* What the calls that queue transfers share with stagings, captures and copies. */
#ifndef XH_COMMON_UPLOAD_UPLOAD_H
#define XH_COMMON_UPLOAD_UPLOAD_H

#include "common/upload/uploader.h"

/* Checks the uploader and the handle, and begins an access that the caller ends with xh_end_access. */
xh_result xh_begin_transfer(const xh_uploader *uploader, xh_allocation *allocation, bool is_readback);

/* Refuses a resource that cannot be used now, and waits for the work on it that the uploader's queue would not. */
xh_result xh_order_transfer(const xh_uploader *uploader, const xh_chunk *chunk);

/* Whether only the CPU can write this resource. */
bool xh_is_written_in_place(const xh_uploader *uploader, const xh_allocation *allocation);

/* Writes such a buffer, after the queue's earlier work. */
xh_result xh_write_in_order(const xh_uploader *uploader, const xh_chunk *chunk, const void *data);

/* Fills a chunk's range from `source` or plans its readback to `destination`, of which either or both may be null, and
 * ends the writing. After a failure the range is freed. */
xh_result xh_queue_chunk(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *range, const void *source,
                         void *destination);

/* Refuses a chunk that must lie in one range, and is larger than all the staging memory. */
xh_result xh_check_unsplit_size(const xh_uploader *uploader, const xh_chunk *chunk);

/* Makes a filled range visible to the GPU. */
xh_result xh_flush_range(const xh_staging_range *range);

#endif
