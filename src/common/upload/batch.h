/* Sending the uploader's batches. All of these need its mutex. */
#ifndef XH_COMMON_UPLOAD_BATCH_H
#define XH_COMMON_UPLOAD_BATCH_H

#include "common/upload/uploader.h"

bool xh_has_unsent(const xh_uploader *uploader);

/* Whether this thread may send batches in a call that does not ask for it. */
bool xh_may_send_unasked(const xh_uploader *uploader);

/* Sends what is queued so far. New resources stay on the copy queue, and all stay claimed. */
xh_result xh_send_batches(xh_uploader *uploader);

/* The whole of xh_submit_uploads, but for running callbacks. */
xh_result xh_send_all(xh_uploader *uploader);

/* Whether the GPU has enough of the uploader's work that nothing is gained by sending more now. */
bool xh_has_backlog(const xh_uploader *uploader);

/* A failure leaves all queued, to be reported by the next call that cannot do without a submit. */
void xh_send_if_due(xh_uploader *uploader);

xh_result xh_record_batch(xh_uploader *uploader, xh_command_list list);

/* Gives up all that is not sent. */
void xh_drop_unsent(xh_uploader *uploader);

#endif
