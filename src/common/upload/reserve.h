/* Finding staging memory for a chunk: in a page, in a new one, after a submit, or after a wait. */
#ifndef XH_COMMON_UPLOAD_RESERVE_H
#define XH_COMMON_UPLOAD_RESERVE_H

#include "common/upload/uploader.h"

/* Takes the mutex, and may submit and wait. The caller then counts as a writer until xh_end_writing. With `can_split`,
 * XH_ERROR_NO_SPACE may only mean that smaller chunks are needed. */
xh_result xh_reserve_staging(xh_uploader *uploader, const xh_chunk *chunk, bool can_split, xh_staging_range **range);

/* Refuses a transfer whose chunks cannot all be queued, where no submit can come between them. Takes the mutex. */
xh_result xh_check_transfer_fits(xh_uploader *uploader, const xh_transfer *transfer);

/* These need the mutex. */
void xh_list_reservation(xh_reservation *reservation);
void xh_unlist_reservation(xh_reservation *reservation);
void xh_end_writing(xh_uploader *uploader);
void xh_wake_sleepers(xh_uploader *uploader);

#endif
