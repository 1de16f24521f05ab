/* The CPU's last step of a chunk, once the GPU is done: copying a readback out, or dropping a stale cache. */
#ifndef XH_COMMON_UPLOAD_DELIVERY_H
#define XH_COMMON_UPLOAD_DELIVERY_H

#include "common/upload/uploader.h"

/* xh_plan_chunk, with such a step if the chunk needs one. A readback goes to `data`, or stays in its range if that is
 * null; without a range it is read in place. Needs the mutex. */
xh_result xh_plan_and_deliver(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *range, uint8_t *data);

/* Makes the deliveries of a batch that will never be sent do nothing but end. */
void xh_cancel_deliveries(const xh_callback_list *deliveries);

#endif
